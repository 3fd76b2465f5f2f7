//! A function's instructions, and which of them can run before which.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use rookscope_memory::Target;

use super::{Flow, Instruction};

/// A longer function is not read.
const MAX_BYTES: u64 = 256 << 10;

pub(super) struct Function {
    /// In order of address.
    pub(super) instructions: Vec<Instruction>,
    /// For an address, the positions of the instructions that jump there.
    jumps: HashMap<u64, Vec<usize>>,
}

/// What a search backwards from an instruction met, by positions in the function.
#[derive(Default)]
pub(super) struct Reach {
    /// The last instruction of the wanted kind on each path.
    pub(super) found: Vec<usize>,
    /// The instructions between those and the start of the search.
    pub(super) passed: Vec<usize>,
    /// A path leads from the function's first instruction, and has none of the wanted kind.
    pub(super) from_entry: bool,
    /// A path starts where no jump is seen to lead, as at a `case` or a `catch`.
    pub(super) from_elsewhere: bool,
}

impl Function {
    /// Decodes from the start of `code`, as far as there are instructions.
    pub(super) fn read(target: &dyn Target, code: Range<u64>) -> Function {
        let end = code.end.min(code.start.saturating_add(MAX_BYTES));
        let next = |last: &Instruction| {
            (last.end > last.address && last.end < end)
                .then(|| Instruction::at(target, last.end))?
        };
        Function::new(std::iter::successors(Instruction::at(target, code.start), next).collect())
    }

    pub(super) fn new(instructions: Vec<Instruction>) -> Function {
        let mut jumps = HashMap::<u64, Vec<usize>>::new();
        for (position, instruction) in instructions.iter().enumerate() {
            let destination = match instruction.flow {
                Flow::Branch(address) => address,
                Flow::Jump(operand) if let Some(address) = operand.as_constant() => address,
                _ => continue,
            };
            jumps.entry(destination).or_default().push(position);
        }
        Function { instructions, jumps }
    }

    /// The position of the instruction that holds `address`.
    pub(super) fn position_of(&self, address: u64) -> Option<usize> {
        let position = self.instructions.partition_point(|it| it.end <= address);
        (self.instructions.get(position)?.address <= address).then_some(position)
    }

    /// The instructions at these positions, if the one after them can be reached only through them all.
    pub(super) fn straight_run(&self, positions: Range<usize>) -> Option<&[Instruction]> {
        let mut followers = positions.start + 1..=positions.end;
        self.instructions
            .get(positions)
            .filter(|_| followers.all(|at| self.predecessors(at) == [at - 1]))
    }

    fn predecessors(&self, position: usize) -> Vec<usize> {
        let mut all =
            self.jumps.get(&self.instructions[position].address).cloned().unwrap_or_default();
        let falls_through = |&before: &usize| {
            matches!(self.instructions[before].flow, Flow::Next | Flow::Branch(_) | Flow::Call(_))
        };
        all.extend(position.checked_sub(1).filter(falls_through));
        all
    }

    /// Follows every path backwards from the instruction at `start`, up to one that `is_wanted`.
    pub(super) fn search_back(
        &self,
        start: usize,
        is_wanted: impl Fn(&Instruction) -> bool,
    ) -> Reach {
        let (mut reach, mut seen, mut pending) = (Reach::default(), HashSet::new(), vec![start]);
        while let Some(position) = pending.pop() {
            let predecessors = self.predecessors(position);
            reach.from_entry |= position == 0;
            // The padding after a jump is never run.
            reach.from_elsewhere |=
                position != 0 && predecessors.is_empty() && !self.is_padding(position);
            for before in predecessors.into_iter().filter(|&before| seen.insert(before)) {
                if is_wanted(&self.instructions[before]) {
                    reach.found.push(before);
                } else {
                    reach.passed.push(before);
                    pending.push(before);
                }
            }
        }
        reach
    }

    /// Whether only instructions without an effect lie between here and the target of a jump.
    fn is_padding(&self, position: usize) -> bool {
        let has_effect =
            |it: &Instruction| it.writes != 0 || it.flow != Flow::Next || !it.accesses.is_empty();
        let is_target = |it: &Instruction| self.jumps.contains_key(&it.address);
        let mut rest = self.instructions[position..].iter();
        rest.find(|it| is_target(it) || has_effect(it)).is_some_and(is_target)
    }
}

impl Reach {
    /// The instruction of the wanted kind, if every path has the same one.
    pub(super) fn only(&self) -> Option<usize> {
        match self.found[..] {
            [only] if !self.from_entry && !self.from_elsewhere => Some(only),
            _ => None,
        }
    }
}
