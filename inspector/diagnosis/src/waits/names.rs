//! Finds the variable that a thread waits on.

use super::{WaitKind, Waiting};
use rookscope_heap::{Met, Name, Search};
use rookscope_symbols::{Kind, Language, Stack, Symbols, TypeId};
use rookscope_values::Inspector;
use std::collections::BTreeMap;

/// How many values each of the searches looks at.
const BUDGET: u64 = 100_000;

/// The types that are waited on, by the last part of their names. The kind is for a wait whose
/// functions have no names.
const TYPES: &[(&str, WaitKind)] = &[
    ("pthread_mutex_t", WaitKind::Mutex),
    ("mtx_t", WaitKind::Mutex),
    ("mutex", WaitKind::Mutex),
    ("recursive_mutex", WaitKind::Mutex),
    ("timed_mutex", WaitKind::Mutex),
    ("recursive_timed_mutex", WaitKind::Mutex),
    ("Mutex", WaitKind::Futex),
    ("ReentrantMutex", WaitKind::Futex),
    ("ReentrantLock", WaitKind::Futex),
    ("CRITICAL_SECTION", WaitKind::Mutex),
    ("_RTL_CRITICAL_SECTION", WaitKind::Mutex),
    ("pthread_rwlock_t", WaitKind::Futex),
    ("shared_mutex", WaitKind::Futex),
    ("shared_timed_mutex", WaitKind::Futex),
    ("RwLock", WaitKind::Futex),
    ("pthread_cond_t", WaitKind::ConditionVariable),
    ("cnd_t", WaitKind::ConditionVariable),
    ("condition_variable", WaitKind::ConditionVariable),
    ("condition_variable_any", WaitKind::ConditionVariable),
    ("Condvar", WaitKind::ConditionVariable),
    ("sem_t", WaitKind::Semaphore),
    ("counting_semaphore", WaitKind::Semaphore),
    ("pthread_barrier_t", WaitKind::Barrier),
    ("barrier", WaitKind::Barrier),
    ("latch", WaitKind::Barrier),
    ("Barrier", WaitKind::Barrier),
    ("pthread_once_t", WaitKind::Once),
    ("once_flag", WaitKind::Once),
    ("Once", WaitKind::Once),
    ("OnceLock", WaitKind::Once),
    ("LazyLock", WaitKind::Once),
    ("atomic", WaitKind::Futex),
];
/// The members in which Rust's locks keep what they protect. That may hold further locks.
const PROTECTED: [&str; 2] = ["data", "value"];

/// A type's name without its scope and its template arguments.
pub(super) fn stem(type_name: &str) -> &str {
    let template = type_name.split('<').next().unwrap_or_default();
    template.rsplit("::").next().unwrap_or_default()
}

/// If objects of this type are waited on, how.
fn waited_on(symbols: &Symbols, mut ty: TypeId) -> Option<WaitKind> {
    loop {
        let described = symbols.ty(ty);
        let listed = TYPES.iter().find(|(name, _)| *name == stem(&described.name));
        match (&described.kind, listed) {
            (Kind::Typedef(_) | Kind::Record(_), Some(&(_, kind))) => return Some(kind),
            (&Kind::Typedef(inner) | &Kind::Qualified { target: inner, .. }, _) => ty = inner,
            _ => return None,
        }
    }
}

/// Whether `address` is in the object at `start`, and not in what that protects.
pub(super) fn is_in_lock(inspector: &Inspector, (start, ty): (u64, TypeId), address: u64) -> bool {
    let symbols = inspector.symbols();
    let holds = |start: u64, ty| address.wrapping_sub(start) < Search::size_of(symbols, ty);
    let described = symbols.ty(symbols.strip(ty));
    let is_protected = |member: &rookscope_values::Member| {
        PROTECTED.contains(&member.name.as_str())
            && member.offset().is_some_and(|offset| holds(start.wrapping_add(offset), member.ty))
    };
    holds(start, ty)
        && !(described.language == Language::Rust
            && inspector.members_of(ty).iter().any(is_protected))
}

/// What has been found for one address.
struct Found {
    name: Name,
    object: (u64, TypeId),
    kind: Option<WaitKind>,
}

/// Fills in each wait's name and object. All waits on one address get the same name, so a global is
/// preferred, then a local of a thread that waits for no lock, which is more often the owner's.
pub(super) fn find(inspector: &Inspector, stacks: &[&Stack], all: &mut [Option<Waiting>]) {
    let symbols = inspector.symbols();
    let addresses = all.iter().flatten().filter_map(|it| it.blocked.address);
    let mut found: BTreeMap<u64, Option<Found>> = addresses.map(|at| (at, None)).collect();
    let waits_for_lock =
        |thread: usize| all[thread].as_ref().is_some_and(|it| it.blocked.kind.is_lock());
    let mut search = Search::new(inspector, |ty| waited_on(symbols, ty).is_some());
    for round in 0..5 {
        let open = found.iter().filter(|(_, found)| found.is_none());
        let open: Vec<_> = open.map(|(&address, _)| address).collect();
        if open.is_empty() {
            break;
        }
        search.restart(BUDGET, open.clone());
        match round {
            // This spares a large program the reading of all its globals.
            0 => open.iter().for_each(|&address| search.add_global_at(address)),
            1 => search.add_globals(),
            _ => {
                let threads = stacks.iter().enumerate();
                let threads =
                    threads.filter(|(it, _)| round == 4 || waits_for_lock(*it) == (round == 3));
                threads.for_each(|(thread, stack)| search.add_locals(thread, stack, round < 4));
            }
        }
        let mut left = open.len();
        while left > 0
            && let Some(met) = search.next()
        {
            left -= note(inspector, &met, &open, &mut found);
            // A guard points to its lock, but is no name for it.
            if !super::guards::is_guard(symbols.type_name(symbols.strip(met.value.ty))) {
                search.enter(&met);
            }
        }
    }
    for waiting in all.iter_mut().flatten() {
        let Some(address) = waiting.blocked.address else { continue };
        let Some(Found { name, object, kind }) = &found[&address] else {
            waiting.name = Name::of_symbol(symbols, address);
            continue;
        };
        (waiting.name, waiting.object) = (Some(name.clone()), Some(*object));
        // Rust's barrier is made of a mutex and a condition variable.
        if waiting.blocked.kind == WaitKind::Futex || *kind == Some(WaitKind::Barrier) {
            waiting.blocked.kind = kind.unwrap_or(WaitKind::Futex);
        }
    }
}

/// Takes a value for the name of each `open` address that it holds: the outermost object of a type
/// that is waited on or, failing that, the innermost of any type. Returns how many names are final now.
fn note(
    inspector: &Inspector,
    met: &Met,
    open: &[u64],
    found: &mut BTreeMap<u64, Option<Found>>,
) -> usize {
    let Some(start) = met.value.address() else { return 0 };
    let (object, symbols) = ((start, met.value.ty), inspector.symbols());
    let size = |ty| Search::size_of(symbols, ty);
    let inside = open[open.partition_point(|&address| address < start)..].iter();
    let mut settled = 0;
    for &address in inside.take_while(|&&address| address - start < size(object.1)) {
        let kind = waited_on(symbols, object.1).filter(|_| is_in_lock(inspector, object, address));
        let known = found.entry(address).or_default();
        let is_better = |known: &Found| {
            known.kind.is_none() && (kind.is_some() || size(object.1) < size(known.object.1))
        };
        if known.as_ref().is_none_or(is_better) {
            settled += usize::from(kind.is_some());
            *known = Some(Found { name: met.name(), object, kind });
        }
    }
    settled
}
