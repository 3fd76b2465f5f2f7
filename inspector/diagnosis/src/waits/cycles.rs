//! Works out which waits can never end.
//!
//! A thread is stuck if it waits without a timeout, and every thread that may hold what it waits for
//! is stuck too. One stuck holder would be enough to block it, but any one guard may be stale, so
//! every possible holder has to be stuck.

use super::{Deadlock, DeadlockShape, Wait, WaitKind};
use crate::Confidence;

/// Why a wait may end although its holders are stuck.
#[derive(Clone, Default)]
pub(super) struct Doubts {
    /// Another process may end it.
    pub(super) is_shared: bool,
    /// The threads that may hold the lock without a guard that is seen.
    pub(super) may_hold_unseen: Vec<usize>,
}

/// Marks the waits that are deadlocked, and returns the causes.
pub(super) fn find(
    waits: &mut [Option<Wait>],
    doubts: &[Doubts],
    are_all_listed: bool,
) -> Vec<Deadlock> {
    let is_owner_gone = |thread: usize| {
        let wait = waits[thread].as_ref();
        are_all_listed
            && !doubts[thread].is_shared
            && wait.is_some_and(|wait| wait.holders.iter().any(|it| it.thread.is_none()))
    };
    let holders =
        |thread: usize| waits[thread].iter().flat_map(|it| &it.holders).filter_map(|it| it.thread);
    let all = 0..waits.len();
    let is_untimed = |thread: usize| waits[thread].as_ref().is_some_and(|wait| !wait.has_timeout);
    let may_be_stuck = |it| is_untimed(it) && (holders(it).next().is_some() || is_owner_gone(it));
    let mut is_stuck: Vec<bool> = all.clone().map(may_be_stuck).collect();
    let mut waiters = vec![Vec::new(); waits.len()];
    for thread in all.clone() {
        let unseen = doubts[thread].may_hold_unseen.iter().copied();
        holders(thread).chain(unseen).for_each(|holder| waiters[holder].push(thread));
    }
    let mut free: Vec<_> = all.clone().filter(|&thread| !is_stuck[thread]).collect();
    while let Some(thread) = free.pop() {
        free.extend(waiters[thread].iter().filter(|&&it| std::mem::take(&mut is_stuck[it])));
    }

    let (mut deadlocks, mut is_visited) = (Vec::new(), vec![false; waits.len()]);
    for start in all.clone().filter(|&thread| is_stuck[thread]) {
        let (mut way, mut next) = (Vec::new(), Some(start));
        while let Some(thread) = next.filter(|&it| !std::mem::replace(&mut is_visited[it], true)) {
            way.push(thread);
            next = holders(thread).find(|&holder| holder != thread).or(holders(thread).next());
            next = next.filter(|_| !is_owner_gone(thread));
        }
        if let Some(first) = way.iter().position(|&thread| Some(thread) == next) {
            let mut threads = way.split_off(first);
            let lowest = (0..threads.len()).min_by_key(|&position| threads[position]);
            threads.rotate_left(lowest.unwrap_or(0));
            let mut edges = threads.iter().flat_map(|&it| &waits[it]).flat_map(|it| &it.holders);
            let is_recorded = edges.all(|holder| holder.is_recorded);
            let confidence = if is_recorded { Confidence::Certain } else { Confidence::Likely };
            deadlocks.push(Deadlock { shape: DeadlockShape::Cycle, threads, confidence });
        }
    }
    let likely = |shape, threads: Vec<_>| {
        (!threads.is_empty()).then_some(Deadlock { shape, threads, confidence: Confidence::Likely })
    };
    let abandoned = all.clone().filter(|&thread| is_stuck[thread] && is_owner_gone(thread));
    deadlocks.extend(likely(DeadlockShape::OwnerGone, abandoned.collect()));

    // A signal handler may post a semaphore or wake a futex.
    let needs_a_thread = |thread: usize| {
        let kind = waits[thread].as_ref().map(|wait| wait.kind);
        is_untimed(thread)
            && !matches!(kind, Some(WaitKind::Semaphore | WaitKind::Futex))
            && (kind == Some(WaitKind::Join) || !doubts[thread].is_shared)
    };
    if deadlocks.is_empty() && are_all_listed && all.clone().all(needs_a_thread) {
        let at_locks = all.filter(|&it| waits[it].as_ref().is_some_and(|wait| wait.kind.is_lock()));
        deadlocks.extend(likely(DeadlockShape::AllWaiting, at_locks.collect()));
        is_stuck.fill(!deadlocks.is_empty());
    }
    for (wait, is_stuck) in waits.iter_mut().zip(is_stuck) {
        wait.iter_mut().for_each(|wait| wait.is_deadlocked = is_stuck);
    }
    deadlocks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::waits::Holder;

    fn waits_for(threads: &[usize]) -> Option<Wait> {
        let is_recorded = threads.len() == 1;
        let holder =
            |&thread: &usize| Holder { thread: Some(thread), id: 0, is_recorded, guard: None };
        let (address, name, has_timeout, frame, is_deadlocked) = Default::default();
        let holders = threads.iter().map(holder).collect();
        Some(Wait {
            kind: WaitKind::Mutex,
            address,
            name,
            has_timeout,
            frame,
            holders,
            is_deadlocked,
        })
    }

    fn found(waits: &mut [Option<Wait>]) -> Vec<(Vec<usize>, Confidence)> {
        let all = find(waits, &vec![Doubts::default(); waits.len()], true);
        all.into_iter().map(|it| (it.threads, it.confidence)).collect()
    }

    #[test]
    fn a_thread_behind_a_cycle_is_stuck_but_no_part_of_it() {
        let mut waits = [waits_for(&[2]), waits_for(&[2]), waits_for(&[1]), None, waits_for(&[3])];
        assert_eq!(found(&mut waits), [(vec![1, 2], Confidence::Certain)]);
        let stuck = waits.map(|wait| wait.is_some_and(|wait| wait.is_deadlocked));
        assert_eq!(stuck, [true, true, true, false, false]);
    }

    #[test]
    fn one_timeout_breaks_a_cycle() {
        let mut waits =
            [waits_for(&[1]), waits_for(&[0]).map(|it| Wait { has_timeout: true, ..it })];
        assert_eq!(found(&mut waits), []);
    }

    #[test]
    fn a_cycle_through_guards_needs_every_holder_to_be_stuck() {
        assert_eq!(found(&mut [waits_for(&[1, 2]), waits_for(&[0]), None]), []);
        let mut waits = [waits_for(&[0, 1]), waits_for(&[0, 1]), None];
        assert_eq!(found(&mut waits), [(vec![0, 1], Confidence::Likely)]);
    }
}
