//! Folds the threads, or the tasks, that have equal stacks.

use crate::{Result, Session};
use serde::Serialize;
use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

/// The positions of threads or tasks, in the groups that they are listed in.
#[derive(Default)]
pub struct Groups {
    pub all: Vec<Vec<usize>>,
    is_folded: bool,
}

/// A thread or a task. If it was folded with its equals, `group` has the numbers of them all.
#[derive(Serialize)]
pub struct Listed<T> {
    #[serde(flatten)]
    first: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<Vec<usize>>,
}

impl Groups {
    pub(crate) fn new<K: Hash + Eq>(
        all: Range<usize>,
        fold: bool,
        key: impl Fn(usize) -> K,
    ) -> Self {
        let all = if fold { group_by(all, key) } else { all.map(|it| vec![it]).collect() };
        Groups { all, is_folded: fold }
    }

    /// The first of each group, as JSON has it.
    pub fn list<T>(&self, read: impl Fn(usize) -> Result<T>) -> Result<Vec<Listed<T>>> {
        let listed = |group: &Vec<usize>| {
            let numbers = self.is_folded.then(|| group.iter().map(|it| it + 1).collect());
            Ok(Listed { first: read(group[0])?, group: numbers })
        };
        self.all.iter().map(listed).collect()
    }
}

impl Session {
    /// With `fold`, the threads that are at the same instruction in every frame form a group. The
    /// thread that crashed stays alone.
    pub fn thread_groups(&self, threads: Range<usize>, fold: bool) -> Groups {
        Groups::new(threads, fold, |thread| {
            let stack = self.unwound(thread);
            let pcs = (0..).map_while(|frame| Some(self.symbols().registers(stack?, frame)?.pc));
            (pcs.collect::<Vec<_>>(), self.crash_in(thread).is_some())
        })
    }
}

/// Puts together the positions that have the same key, in order of their first.
pub(crate) fn group_by<K: Hash + Eq>(
    all: Range<usize>,
    key: impl Fn(usize) -> K,
) -> Vec<Vec<usize>> {
    let (mut groups, mut by_key) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for position in all {
        let group = *by_key.entry(key(position)).or_insert(groups.len());
        groups.resize_with(groups.len().max(group + 1), Vec::new);
        groups[group].push(position);
    }
    groups
}

/// Positions as numbers from 1, with runs shortened: `2-5, 8`.
pub fn numbers(positions: &[usize]) -> String {
    let runs = positions.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, _, .., last] => format!("{}-{}", first + 1, last + 1),
        _ => run.iter().map(|it| (it + 1).to_string()).collect::<Vec<_>>().join(", "),
    });
    runs.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_runs_of_three_or_more_are_shortened() {
        assert_eq!(super::numbers(&[1, 2, 3, 4, 7, 9, 10]), "2-5, 8, 10, 11");
    }
}
