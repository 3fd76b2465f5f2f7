//! Runs a walk from one `yield` to the next, and stops one that would never end.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;

use crate::base::{Failure, Result};
use crate::bound::{Instruction, Link, Output, Walk};
use crate::eval::{Evaluator, Visited};
use crate::message;

/// How many iterations its loops may take for one item. A `for` ends by itself, and may have to
/// cross a large table that is nearly empty, so its iterations count for less.
const MAX_WHILE_TURNS: u32 = 1 << 22;
const FOR_TURNS_PER_WHILE_TURN: u32 = 32;
const MAX_TURNS: u32 = MAX_WHILE_TURNS * FOR_TURNS_PER_WHILE_TURN;

#[derive(Clone, Default)]
struct Traversal {
    visited: Visited,
    ancestors: Vec<u64>,
}

/// What is needed to detect that a `while` loop yields with the same variables as before, which is
/// a cycle.
#[derive(Clone)]
enum History {
    /// While some variable only rises or only falls, no state can repeat.
    Monotonic { last: Vec<u64>, rising: u64, falling: u64, yields: u64 },
    /// Otherwise, a fingerprint of each state so far.
    States(HashSet<u128>),
}

/// A walk in progress. It can be paused after any item.
#[derive(Clone)]
pub(crate) struct WalkRunner<'i> {
    walk: &'i Walk,
    next: usize,
    pub(crate) locals: Vec<u64>,
    traversals: Vec<Traversal>,
    history: History,
    /// How often its loops have turned, for all items together.
    turns: u64,
    /// The most that they may turn for one item.
    pub(crate) max_turns: u32,
}

impl<'i> WalkRunner<'i> {
    pub(crate) fn new(walk: &'i Walk) -> Self {
        WalkRunner {
            walk,
            next: 0,
            locals: vec![0; walk.locals],
            traversals: vec![Traversal::default(); walk.traversals],
            history: History::Monotonic { last: Vec::new(), rising: !0, falling: !0, yields: 0 },
            turns: 0,
            max_turns: MAX_TURNS,
        }
    }

    /// Runs to the next output, whose expressions are then to be evaluated with `locals`.
    #[inline]
    pub(crate) fn advance(&mut self, evaluator: &Evaluator) -> Result<Option<&'i Output>> {
        let Some((output, watched)) = self.run(evaluator)? else { return Ok(None) };
        // A walk that yields rarely must not take the budget of one item again for each.
        if self.turns > MAX_TURNS.into() && self.turns / 2 > evaluator.memory.size.bits() {
            return Err(Failure::error(
                "the walk takes more steps than a target of this size needs",
            ));
        }
        if let Some(slots) = watched
            && !self.is_new_state(evaluator, slots.into())?
        {
            return Err(Failure::corrupt("the walk has a cycle"));
        }
        Ok(Some(&self.walk.outputs[output]))
    }

    fn run(&mut self, evaluator: &Evaluator) -> Result<Option<(usize, Option<u16>)>> {
        let mut turns = 0;
        while let Some(&instruction) = self.walk.program.get(self.next) {
            self.next += 1;
            match instruction {
                Instruction::Set { slot, value } => {
                    self.locals[usize::from(slot)] = evaluator.operand(value, &self.locals)?;
                }
                Instruction::JumpUnless { condition, to } => {
                    if evaluator.operand(condition, &self.locals)? == 0 {
                        self.next = to;
                    }
                }
                Instruction::Jump { to } => self.next = to,
                Instruction::Repeat { to, is_while } => {
                    self.next = to;
                    self.turns += 1;
                    turns += if is_while { FOR_TURNS_PER_WHILE_TURN } else { 1 };
                    if turns > self.max_turns {
                        return Err(Failure::error("the walk used up its steps for one item"));
                    }
                }
                Instruction::InRange { slot, exit } => {
                    let slot = usize::from(slot);
                    if self.locals[slot] as i64 >= self.locals[slot + 1] as i64 {
                        self.next = exit;
                    }
                }
                Instruction::Increment { slot } => {
                    let variable = &mut self.locals[usize::from(slot)];
                    *variable = variable.wrapping_add(1);
                }
                Instruction::Forget { traversal } => {
                    self.traversals[traversal] = Traversal::default()
                }
                Instruction::Visit { node, exit } => {
                    if !self.enter(evaluator, node, self.locals[usize::from(node.slot)], "list")? {
                        self.next = exit;
                    }
                }
                Instruction::Descend { node, left, exit } => {
                    let slot = usize::from(node.slot);
                    let mut at = self.locals[slot + 2];
                    while self.enter(evaluator, node, at, "tree")? {
                        self.traversals[node.traversal].ancestors.push(at);
                        self.locals[slot] = at;
                        at = evaluator.operand(left, &self.locals)?;
                    }
                    match self.traversals[node.traversal].ancestors.pop() {
                        Some(next) => self.locals[slot] = next,
                        None => self.next = exit,
                    }
                }
                Instruction::Yield { output, watched } => return Ok(Some((output, watched))),
            }
        }
        Ok(None)
    }

    /// Records a node as visited, and fails if it was before. Returns false for the end node.
    #[inline(always)]
    fn enter(
        &mut self,
        evaluator: &Evaluator,
        link: Link,
        node: u64,
        what: &'static str,
    ) -> Result<bool> {
        let plain =
            |word| if link.is_pointer { word & evaluator.memory.address_mask } else { word };
        if plain(node) == plain(self.locals[usize::from(link.slot) + 1])
            || link.is_pointer && node == 0
        {
            return Ok(false);
        }
        if link.is_pointer {
            // The top bits may hold a tag, which the layout masks.
            evaluator
                .run_at(node)
                .or_else(|wild| evaluator.run_at(node << 16 >> 16).or(Err(wild)))?;
        }
        match self.traversals[link.traversal].visited.insert(node) {
            true => Ok(true),
            false => Err(Failure::corrupt(message!("the {} has a cycle at {node:#x}", what))),
        }
    }

    fn is_new_state(&mut self, evaluator: &Evaluator, slots: usize) -> Result<bool> {
        if let History::Monotonic { last, rising, falling, yields } = &mut self.history {
            let (mut rose, mut fell) = (0, 0);
            for (slot, (&now, &before)) in
                self.locals[..slots].iter().zip(&*last).take(64).enumerate()
            {
                rose |= u64::from(now as i64 > before as i64) << slot;
                fell |= u64::from((now as i64) < before as i64) << slot;
            }
            if *yields > 0 {
                (*rising, *falling) = (*rising & rose, *falling & fell);
            }
            if *rising | *falling != 0 {
                last.clone_from(&self.locals);
                *yields += 1;
                return Ok(true);
            }
            self.history = History::States(WalkRunner::new(self.walk).states(evaluator, *yields)?);
        }
        let state = self.fingerprint(slots);
        let History::States(states) = &mut self.history else { return Ok(true) };
        Ok(states.insert(state))
    }

    /// The states of the first watched yields, found by running the walk again.
    fn states(mut self, evaluator: &Evaluator, yields: u64) -> Result<HashSet<u128>> {
        let mut states = HashSet::default();
        while (states.len() as u64) < yields
            && let Some((_, watched)) = self.run(evaluator)?
        {
            states.extend(watched.map(|slots| self.fingerprint(slots.into())));
        }
        Ok(states)
    }

    fn fingerprint(&self, slots: usize) -> u128 {
        let half = |seed| FixedState::with_seed(seed).hash_one((self.next, &self.locals[..slots]));
        u128::from(half(0x9E37_79B9_7F4A_7C15)) << 64 | u128::from(half(0xC2B2_AE3D_27D4_EB4F))
    }
}
