//! Shares out what an owner retains among its parts.
//!
//! The blocks that hold the parts stay with the owner. What hangs below those in the dominator tree
//! falls into *branches*: whole subtrees, each of which can only be entered at its top. A branch
//! belongs to a part if nothing else leads to it, directly or through other branches. Otherwise it is
//! shared, and gets a row of its own. So the work is in proportion to the parts and the branches,
//! however much lies below them.

use super::parts::{Parts, Targets};
use super::tree::Place;
use crate::allocators::blocks::Node;
use crate::graph::contents::Form;
use crate::graph::edges::EdgeKind;
use crate::graph::traversal::Trail;
use crate::{Heap, Usage};
use rookscope_values::Value;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow::Continue;

/// How many of those that share a block are named.
pub(super) const MAX_SHARERS: usize = 100;

/// What a row below an owner stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claimant {
    /// A part, by its position among the owner's parts.
    Part(u32),
    /// A block that is shared, or that only a word without a type leads to.
    Block(Node),
    /// The owner itself. This has no row.
    Owner,
}

/// One row below an owner.
pub(super) struct Share {
    pub(super) claimant: Claimant,
    pub(super) usage: Usage,
    /// Its branches, in order.
    pub(super) tops: Vec<Place>,
    /// If it is shared, some of those that lead to it, and how many more there are.
    pub(super) sharers: (Vec<Claimant>, u64),
}

/// Whose a branch is. Any lower mark is a position in [`Claims::claimants`].
type Mark = u32;
const UNCLAIMED: Mark = Mark::MAX;
const SHARED: Mark = Mark::MAX - 1;

/// The branches of one owner, and who leads to each.
#[derive(Default)]
struct Claims {
    branches: Vec<Place>,
    claimants: Vec<Claimant>,
    /// The edges from claimants to branches, and from branch to branch. Both are sorted by source.
    direct: Vec<(Mark, u32)>,
    between: Vec<(u32, u32)>,
    marks: Vec<Mark>,
}

/// The value that an owner's parts come from.
pub(super) struct Opened<'a, 'h> {
    pub(super) value: Option<(Value, Trail<'h>)>,
    pub(super) holder: Node,
    /// The subtrees that the owner retains, in order.
    pub(super) tops: &'a [Place],
}

impl Heap {
    /// The `most` largest rows below an owner, largest first, and how many there are in all.
    pub(super) fn divide<'h>(
        &'h self,
        owner: &Opened<'_, 'h>,
        most: usize,
        targets: &mut Targets<'h>,
    ) -> (Vec<Share>, usize) {
        let mut claims = self.claims_of_parts(owner, targets);
        self.add_other_edges(owner, &mut claims);
        claims.spread();
        self.largest_shares(&claims, most)
    }

    fn claims_of_parts<'h>(&'h self, owner: &Opened<'_, 'h>, targets: &mut Targets<'h>) -> Claims {
        let (tree, mut claims) = (self.tree(), Claims::default());
        let mut holders = Vec::from_iter(tree.place(owner.holder));
        let retains = |block| tree.top_of(owner.tops, block).is_some();
        let mut position = 0;
        targets.forget();
        if let Some((value, trail)) = &owner.value {
            let parts = Parts { heap: self, retains: &retains };
            let _ = parts.of(value, owner.holder, trail, 0, &mut |part| {
                let (mark, before) = (claims.claimants.len() as Mark, claims.direct.len());
                if part.is_whole_block {
                    claims.direct.push((mark, part.holder));
                } else {
                    holders.extend(tree.place(part.holder).filter(|it| holders.last() != Some(it)));
                    for value in std::iter::once(&part.value).chain(&part.key) {
                        let found = targets.of(value, part.holder);
                        claims.direct.extend(found.iter().map(|&to| (mark, to)));
                    }
                }
                claims
                    .claimants
                    .extend((claims.direct.len() > before).then_some(Claimant::Part(position)));
                position = position.saturating_add(1);
                Continue(())
            });
        }
        holders.sort_unstable();
        let mut holders = holders.into_iter().peekable();
        for &top in owner.tops {
            let mut place = top;
            while place < tree.range(top).end {
                while holders.next_if(|&holder| holder < place).is_some() {}
                if holders.peek().is_some_and(|holder| tree.range(place).contains(holder)) {
                    place += 1;
                } else {
                    claims.branches.push(place);
                    place = tree.range(place).end;
                }
            }
        }
        // So far the targets are blocks. They mostly come in the order of the branches.
        let (branches, mut next) = (&claims.branches, 0);
        claims.direct.retain_mut(|(_, to)| {
            let Some(place) = tree.place(*to) else { return false };
            let found = match branches.get(next) {
                Some(&expected) if expected == place => Ok(next),
                _ => branches.binary_search(&place),
            };
            found.map(|at| (*to, next) = (at as u32, at + 1)).is_ok()
        });
        claims
    }

    /// Adds the edges between branches, and those from the owner's blocks that no part accounts for.
    fn add_other_edges(&self, opened: &Opened, claims: &mut Claims) {
        let (tree, graph) = (self.tree(), self.ranked());
        let mut is_hit = vec![false; claims.branches.len()];
        claims.direct.iter().for_each(|&(_, branch)| is_hit[branch as usize] = true);
        let owner = claims.claimants.len() as Mark;
        claims.claimants.push(Claimant::Owner);
        let mut guessed = Vec::new();
        for (branch, &place) in (0..).zip(&claims.branches) {
            let (block, mut is_held) = (tree.node(place), false);
            let others = graph.extra_to(block);
            if others.is_empty() {
                is_held = true;
            } else {
                let sources = others.iter().map(|edge| edge.from);
                for from in sources.chain([graph.parent[block as usize]]) {
                    match tree.top_of(&claims.branches, from) {
                        Some(other) if other as u32 == branch => {}
                        Some(other) => claims.between.push((other as u32, branch)),
                        None => is_held = true,
                    }
                }
            }
            if is_held && !is_hit[branch as usize] {
                // A word without a type is no part, but what it leads to needs a row all the same.
                let is_storage = || self.content(block).is_some_and(|it| it.form == Form::Items);
                if graph.kind(block) == EdgeKind::Guess && opened.tops != [place] && !is_storage() {
                    guessed.push(branch);
                } else {
                    claims.direct.push((owner, branch));
                }
            }
        }
        for branch in guessed {
            claims.direct.push((claims.claimants.len() as Mark, branch));
            claims.claimants.push(Claimant::Block(tree.node(claims.branches[branch as usize])));
        }
        claims.between.sort_unstable();
    }

    fn largest_shares(&self, claims: &Claims, most: usize) -> (Vec<Share>, usize) {
        let tree = self.tree();
        let (mut largest, mut count) = (BinaryHeap::new(), 0);
        // Of equal rows, the first stay. A shared branch is numbered after all the claimants.
        let mut offer = |usage: Usage, number: usize| {
            count += 1;
            let entry = Reverse((usage.bytes, usage.blocks, Reverse(number)));
            if largest.len() < most {
                largest.push(entry);
            } else if let Some(mut least) = largest.peek_mut().filter(|least| entry < **least) {
                *least = entry;
            }
        };
        let mut totals = vec![Usage::default(); claims.claimants.len()];
        for (branch, (&place, &mark)) in claims.branches.iter().zip(&claims.marks).enumerate() {
            match mark {
                UNCLAIMED => {}
                SHARED => offer(self.retained_at(place), claims.claimants.len() + branch),
                _ => totals[mark as usize] += self.retained_at(place),
            }
        }
        for (mark, usage) in totals.into_iter().enumerate() {
            if usage.blocks > 0 && claims.claimants[mark] != Claimant::Owner {
                offer(usage, mark);
            }
        }

        let claimant_of = |branch: u32| match claims.marks[branch as usize] {
            UNCLAIMED | SHARED => Claimant::Block(tree.node(claims.branches[branch as usize])),
            mark => claims.claimants[mark as usize],
        };
        let (mut shares, mut positions) = (Vec::new(), FxHashMap::default());
        for Reverse((bytes, blocks, Reverse(number))) in largest.into_sorted_vec() {
            let claimant = match number.checked_sub(claims.claimants.len()) {
                Some(branch) => claimant_of(branch as u32),
                None => claims.claimants[number],
            };
            positions.insert(number, shares.len());
            let (usage, sharers) = (Usage { blocks, bytes }, Default::default());
            shares.push(Share { claimant, usage, tops: Vec::new(), sharers });
        }
        let number_of = |branch: usize| match claims.marks[branch] {
            UNCLAIMED | SHARED => claims.claimants.len() + branch,
            mark => mark as usize,
        };
        for (branch, &place) in claims.branches.iter().enumerate() {
            if let Some(&at) = positions.get(&number_of(branch)) {
                shares[at].tops.push(place);
            }
        }
        let mut sharers = Vec::new();
        let share_of = |branch: u32| {
            let is_shared = claims.marks[branch as usize] == SHARED;
            is_shared.then(|| positions.get(&number_of(branch as usize)).copied()).flatten()
        };
        for &(mark, to) in &claims.direct {
            // An untyped word has no name to list among the sharers, so the owner that holds it is listed.
            let claimant =
                Some(claims.claimants[mark as usize]).filter(|it| matches!(it, Claimant::Part(_)));
            sharers.extend(share_of(to).map(|at| (at, claimant.unwrap_or(Claimant::Owner))));
        }
        for &(from, to) in &claims.between {
            sharers.extend(share_of(to).map(|at| (at, claimant_of(from))));
        }
        sharers.sort_unstable();
        sharers.dedup();
        for all in sharers.chunk_by(|a, b| a.0 == b.0) {
            let named = all.iter().take(MAX_SHARERS).map(|it| it.1).collect();
            shares[all[0].0].sharers = (named, all.len().saturating_sub(MAX_SHARERS) as u64);
        }
        (shares, count)
    }
}

impl Claims {
    /// Marks each branch with the one claimant that leads to it, or as shared. A mark changes at most twice.
    fn spread(&mut self) {
        self.marks = vec![UNCLAIMED; self.branches.len()];
        // For each branch, where its edges start in `between`.
        let mut starts = Vec::new();
        if !self.between.is_empty() {
            for (at, &(from, _)) in self.between.iter().enumerate() {
                starts.resize(from as usize + 1, at as u32);
            }
            starts.resize(self.branches.len() + 1, self.between.len() as u32);
        }
        let mut waiting = Vec::new();
        let offer = |marks: &mut [Mark], waiting: &mut Vec<u32>, branch: u32, mark: Mark| {
            let old = &mut marks[branch as usize];
            if *old != mark && *old != SHARED {
                *old = if *old == UNCLAIMED { mark } else { SHARED };
                waiting.extend((!starts.is_empty()).then_some(branch));
            }
        };
        for &(mark, branch) in &self.direct {
            offer(&mut self.marks, &mut waiting, branch, mark);
        }
        while let Some(branch) = waiting.pop().map(|branch| branch as usize) {
            let mark = self.marks[branch];
            for &(_, to) in &self.between[starts[branch] as usize..starts[branch + 1] as usize] {
                offer(&mut self.marks, &mut waiting, to, mark);
            }
        }
    }
}
