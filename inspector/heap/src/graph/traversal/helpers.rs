//! Shares the elements of a long array among threads, with the result that one thread would get.
//!
//! The array is cut into slices, which the traversal and its helpers take in turns. A helper changes
//! nothing: it runs a traversal of its own, and writes a [`Log`] of what that would have done. The
//! traversal applies each log when it comes to the slice, which is much less work than reading it.
//!
//! A log is void if its slice has damage, or leads to something that an earlier slice has visited.
//! The traversal then reads the rest of the array alone.

use super::typed::Context;
use super::{Deferred, Edge, EdgeKind, GLOBALS, GUESSES, Inputs, Pointee, SCANNED, STORAGE};
use super::{Spot, TIER, Trail, Traversal, Visitor};
use crate::Progress;
use crate::allocators::blocks::Node;
use crate::graph::contents::Content;
use crate::problem::ProblemKind;
use rookscope_symbols::TypeId;
use rookscope_values::{Elements, Message, Value};
use std::ops::Range;
use std::sync::{Mutex, mpsc};

/// With more helpers, the traversal could not apply their logs as fast as they come.
const MAX_HELPERS: usize = 3;
/// A log with a longer list is void. Its slice may well lead to a long array that can be shared instead.
const MAX_LOGGED: usize = 1 << 17;
/// As large as that of a main thread, on which the limits of nesting are based.
const STACK: usize = 8 << 20;

/// The way in which the elements of a long array are divided among threads.
#[derive(Clone, Copy)]
pub(crate) struct Sharing {
    pub(crate) helpers: usize,
    /// The number of elements in a helper's slice.
    pub(crate) slice: u64,
    /// A shorter array is not worth starting threads for.
    pub(crate) min_length: u64,
}

impl Sharing {
    pub(crate) const NONE: Self = Self { helpers: 0, slice: 1, min_length: u64::MAX };

    pub(crate) fn for_this_machine() -> Self {
        let helpers = (rayon::current_num_threads() - 1).min(MAX_HELPERS);
        Self { helpers, slice: 1 << 11, min_length: 1 << 15 }
    }

    /// The slices of one thread, in order. The traversal is number 0. It also applies the logs, so
    /// its slices shrink with each further helper.
    fn slices(self, thread: usize, length: u64) -> impl Iterator<Item = Range<u64>> {
        let own = (self.slice * (MAX_HELPERS - self.helpers) as u64 * 7 / 16).max(1);
        let (start, size) = match thread as u64 {
            0 => (0, own),
            helper => (own + (helper - 1) * self.slice, self.slice),
        };
        let round = own + self.helpers as u64 * self.slice;
        (start..length).step_by(round as usize).map(move |start| start..length.min(start + size))
    }
}

/// What visiting one slice would do. Only the order within each list matters.
#[derive(Default)]
struct Log {
    edges: Vec<(Node, Node, EdgeKind)>,
    contents: Vec<(Node, Content)>,
    storage: Vec<Node>,
    covered: Vec<Range<u64>>,
    plain_data: Vec<(u64, u64)>,
    sound: Vec<(Spot, u64)>,
    pools: Vec<Spot>,
    unlisted: Vec<(u64, u64, bool)>,
    arrays: Vec<(u64, u64, TypeId)>,
    /// The work that was put off, each with its holder and whether it is quiet.
    deep: Vec<(Value, Node, bool)>,
    pointers: Vec<(Pointee, Node, bool)>,
    records_without_layout: Vec<TypeId>,
    spent: u64,
}

/// A helper's visitor.
struct Logger<'i> {
    inputs: Inputs<'i>,
    log: Log,
    /// Cancelled once the log is void.
    progress: &'i Progress,
}

impl<'i> Visitor<'i> for Logger<'i> {
    const FAST_PATH: bool = true;
    const PARTIAL: bool = true;

    #[inline(always)]
    fn edge(&mut self, Edge { from, to, by, .. }: Edge) {
        self.log.edges.push((from, to, by));
        self.void_if(self.log.edges.len() > MAX_LOGGED);
    }

    fn enters(&mut self, _: Node, _: Node) -> bool {
        true
    }

    fn watches(&self, ty: TypeId) -> bool {
        self.inputs.is_pool(ty)
    }

    fn instance(&mut self, spot: Spot, _: &Trail) {
        self.log.pools.push(spot);
    }

    #[inline(always)]
    fn sound(&mut self, spot: Spot, unused: u64, _: &Trail) {
        self.log.sound.push((spot, unused));
    }

    #[inline(always)]
    fn typed(&mut self, block: Node, content: Content) {
        self.log.contents.push((block, content));
        self.void_if(self.log.contents.len() > MAX_LOGGED);
    }

    #[inline(always)]
    fn storage(&mut self, block: Node) {
        self.log.storage.push(block);
    }

    #[inline(always)]
    fn covered(&mut self, words: Range<u64>) {
        self.log.covered.push(words);
        self.void_if(self.log.covered.len() > MAX_LOGGED);
    }

    #[inline(always)]
    fn plain_data(&mut self, start: u64, size: u64) {
        self.log.plain_data.push((start, size));
        self.void_if(self.log.plain_data.len() > MAX_LOGGED);
    }

    fn unlisted(&mut self, address: u64, size: u64, is_owned: bool) {
        self.log.unlisted.push((address, size, is_owned));
        self.void_if(self.log.unlisted.len() > MAX_LOGGED);
    }

    fn failed(&mut self, _: u64) {
        self.void_if(true);
    }

    fn problem(
        &mut self,
        _: ProblemKind,
        _: Spot,
        _: Option<u64>,
        _: impl FnOnce() -> Message,
        _: &Trail,
    ) {
        self.void_if(true);
    }

    fn gave_up(&mut self) {
        self.void_if(true);
    }
}

impl Logger<'_> {
    #[inline(always)]
    fn void_if(&self, is_void: bool) {
        if is_void {
            self.progress.cancel();
        }
    }
}

impl Traversal<'_, Logger<'_>> {
    /// The log of the slice that was just visited, unless it is void. `next` is an empty one.
    fn take_log(&mut self, budget_before: u64, records_before: usize, next: Log) -> Option<Log> {
        fn bare<T>(deferred: Deferred<T>) -> (T, Node, bool) {
            (deferred.what, deferred.holder, deferred.is_quiet)
        }
        let mut log = std::mem::replace(&mut self.visitor.log, next);
        log.arrays.extend(self.arrays.drain());
        log.deep.extend(self.deep.drain(..).map(bare));
        log.pointers.extend(self.pointers.drain(..).map(bare));
        log.records_without_layout.extend(&self.types.records_without_layout()[records_before..]);
        log.spent = budget_before - self.budget;
        (!self.progress.is_cancelled() && self.freed_seen == 0).then_some(log)
    }
}

impl<'i, V: Visitor<'i>> Traversal<'i, V> {
    /// Visits as many of the first `length` elements as can be shared, and returns how many that was.
    pub(super) fn visit_with_helpers(
        &mut self,
        elements: &Elements,
        length: u64,
        at: Context,
    ) -> u64 {
        let sharing = self.sharing;
        // Helpers lack the blocks' states, which are needed once guesses are followed, and to tell
        // whether a local was moved from.
        let is_plain = self.tier != GUESSES && (self.tier == GLOBALS || !self.is_root(at.holder));
        if length < sharing.min_length || sharing.helpers == 0 || !is_plain {
            return 0;
        }
        let (inputs, tier, budget, active) =
            (self.inputs, self.tier, self.budget, &self.active.clone());
        let stops: Vec<_> = (0..sharing.helpers).map(|_| Progress::default()).collect();
        // Logs are used again, because fresh memory is slow to touch.
        let emptied = Mutex::new(Vec::new());
        let help = |thread: usize, logs: mpsc::SyncSender<Log>| {
            let progress = &stops[thread - 1];
            let logger = Logger { inputs, log: Log::default(), progress };
            let mut helper = Traversal::new(inputs, logger, progress);
            (helper.tier, helper.budget, helper.active) = (tier, budget, active.clone());
            sharing.slices(thread, length).try_for_each(|slice| {
                let before = (helper.budget, helper.types.records_without_layout().len());
                helper.visit_elements(elements, slice, at, &Trail::default());
                let next = emptied.lock().ok()?.pop().unwrap_or_default();
                logs.send(helper.take_log(before.0, before.1, next)?).ok()
            })
        };
        // The helpers have the other cores, so arrays inside this one are not shared.
        self.sharing = Sharing::NONE;
        let done = std::thread::scope(|scope| {
            let start = |thread| {
                let (sender, logs) = mpsc::sync_channel(4);
                // If no thread starts, the channel closes, as it does after a void log.
                let builder = std::thread::Builder::new().stack_size(STACK);
                _ = builder.spawn_scoped(scope, move || help(thread, sender));
                (sharing.slices(thread, length), logs)
            };
            let mut helpers: Vec<_> = (1..=sharing.helpers).map(start).collect();
            let stopped_at = sharing.slices(0, length).find_map(|own| {
                self.visit_elements(elements, own, at, &Trail::default());
                helpers.iter_mut().find_map(|(slices, logs)| {
                    let slice = slices.next()?;
                    let mut log = self.report_progress().then(|| logs.recv().ok()).flatten();
                    let is_applied = log.as_mut().is_some_and(|log| self.apply(log));
                    if is_applied && let Ok(mut emptied) = emptied.lock() {
                        emptied.extend(log);
                    }
                    (!is_applied).then_some(slice.start)
                })
            });
            stops.iter().for_each(Progress::cancel);
            stopped_at.unwrap_or(length)
        });
        self.sharing = sharing;
        done
    }

    /// Does what a helper logged, and empties the log, unless this traversal would have done otherwise.
    fn apply(&mut self, log: &mut Log) -> bool {
        if log.spent > self.budget
            || log.covered.iter().any(|words| self.covered.contains(words.start))
            || log.arrays.iter().any(|array| self.arrays.contains(array))
        {
            return false;
        }
        let trail = Trail::default();
        self.budget -= log.spent;
        self.arrays.extend(log.arrays.drain(..));
        for (from, to, by) in log.edges.drain(..) {
            if by != EdgeKind::Guess {
                self.link(from, to, by, false, &trail);
            } else if self.state[to as usize] & TIER == 0 {
                self.guesses.push((from, to));
            }
        }
        log.contents.drain(..).for_each(|(block, content)| self.typed(block, content));
        log.storage.drain(..).for_each(|block| self.state[block as usize] |= SCANNED | STORAGE);
        log.covered.drain(..).for_each(|words| self.cover_words(words));
        log.plain_data.drain(..).for_each(|(start, size)| self.mark_data(start, size));
        log.sound.drain(..).for_each(|(spot, unused)| self.visitor.sound(spot, unused, &trail));
        log.pools.drain(..).for_each(|spot| self.visitor.instance(spot, &trail));
        for (address, size, is_owned) in log.unlisted.drain(..) {
            self.visitor.unlisted(address, size, is_owned);
        }
        log.records_without_layout.drain(..).for_each(|ty| _ = self.traits(ty));
        fn deferred<'i, T>((what, holder, is_quiet): (T, Node, bool)) -> Deferred<'i, T> {
            Deferred { what, holder, is_quiet, trail: Trail::default() }
        }
        self.deep.extend(log.deep.drain(..).map(deferred));
        self.pointers.extend(log.pointers.drain(..).map(deferred));
        true
    }
}
