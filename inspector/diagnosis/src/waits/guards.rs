//! Finds the frames that have a guard of a lock.
//!
//! A guard is evidence, not proof. Debug info goes on listing a Rust guard that was moved or dropped,
//! and a C++ guard that is not constructed yet. A temporary guard has no variable at all.

use super::names::{is_in_lock, stem};
use super::{Guard, Holder, WaitKind, Waiting};
use rookscope_heap::Search;
use rookscope_symbols::{Kind, Language, Stack, Symbols, TemplateArgument, TypeId};
use rookscope_values::{Inspector, Shape, Value};

/// The types of guards, and whether each only reads.
const TYPES: &[(&str, bool)] = &[
    ("lock_guard", false),
    ("unique_lock", false),
    ("scoped_lock", false),
    ("shared_lock", true),
    ("MutexGuard", false),
    ("MappedMutexGuard", false),
    ("ArcMutexGuard", false),
    ("ReentrantMutexGuard", false),
    ("ReentrantLockGuard", false),
    ("RwLockWriteGuard", false),
    ("MappedRwLockWriteGuard", false),
    ("RwLockUpgradableReadGuard", false),
    ("RwLockReadGuard", true),
    ("MappedRwLockReadGuard", true),
];
/// The members that say whether a C++ guard has locked its mutex.
const OWNS: [&str; 4] = ["_M_owns", "__owns_", "_Owns", "is_locked"];
/// How many frames of a thread are searched, and how many values of one local.
const MAX_FRAMES: usize = 500;
const MAX_VALUES: usize = 200;
/// How much of a thread's stack is searched for the address of a lock.
const MAX_STACK_BYTES: u64 = 1 << 20;

pub(super) fn is_guard(type_name: &str) -> bool {
    TYPES.iter().any(|(name, _)| *name == stem(type_name))
}

/// A guard in some frame.
struct Found {
    thread: usize,
    guard: Guard,
    ty: TypeId,
    only_reads: bool,
    /// What it points to. There is nothing if it was optimised out.
    locks: Vec<(u64, TypeId)>,
}

/// The guards of all threads.
pub(super) struct Guards<'a> {
    inspector: &'a Inspector,
    stacks: &'a [&'a Stack],
    waits: &'a [Option<Waiting>],
    found: Vec<Found>,
    /// The references among the locals of Rust code: the thread, the address unless it was optimised
    /// out, and the type referred to.
    borrows: Vec<(usize, Option<u64>, TypeId)>,
}

/// A guard's type, whether it only reads, and the address and type of each of its locks.
type HeldGuard = (TypeId, bool, Vec<(u64, TypeId)>);

impl<'a> Guards<'a> {
    pub(super) fn find(
        inspector: &'a Inspector,
        stacks: &'a [&'a Stack],
        waits: &'a [Option<Waiting>],
    ) -> Self {
        let mut guards =
            Guards { inspector, stacks, waits, found: Vec::new(), borrows: Vec::new() };
        if waits.iter().flatten().any(|it| it.blocked.kind.is_lock()) {
            (0..stacks.len()).for_each(|thread| guards.add_thread(thread));
        }
        guards
    }

    fn add_thread(&mut self, thread: usize) {
        let (symbols, stack) = (self.inspector.symbols(), self.stacks[thread]);
        let waiting = self.waits[thread].as_ref().map(|it| &it.blocked);
        let (first, mut callee) = (self.found.len(), String::new());
        for number in 0..stack.len().min(MAX_FRAMES) {
            let Some(frame) = symbols.frame(stack, number) else { break };
            let function = frame.short_name().unwrap_or_else(|| "??".into());
            let is_own = symbols.is_own_code(&frame);
            // The waiting functions of a library have guards that they are about to hand out.
            let is_past_wait = is_own || self.found.len() > first || waiting.is_none();
            let is_system =
                frame.module.is_some_and(|it| !symbols.modules()[it].is_main) && !is_own;
            let locals =
                if is_past_wait && !is_system { symbols.locals(stack, number) } else { Vec::new() };
            for local in locals.into_iter().rev() {
                let described = symbols.ty(local.variable.ty);
                if let (Language::Rust, Kind::Reference(ty)) = (described.language, &described.kind)
                {
                    let referent =
                        self.inspector.resolve(&self.inspector.variable(&local.variable));
                    let address = referent.address();
                    self.borrows
                        .extend((is_own || address.is_some()).then_some((thread, address, *ty)));
                }
                for (ty, only_reads, locks) in
                    self.guards_in(self.inspector.variable(&local.variable))
                {
                    let is_awaited = |&lock: &_| {
                        waiting
                            .and_then(|it| it.address)
                            .is_some_and(|it| is_in_lock(self.inspector, lock, it))
                    };
                    let constructor = format!("::{}", stem(symbols.type_name(ty)));
                    if callee.ends_with(&constructor) && locks.iter().any(is_awaited) {
                        continue;
                    }
                    let (variable, is_certain) = (local.variable.name.clone(), !locks.is_empty());
                    let guard =
                        Guard { variable, function: function.clone(), frame: number, is_certain };
                    self.found.push(Found { thread, guard, ty, only_reads, locks });
                }
            }
            callee = frame.function.unwrap_or_default();
        }
        // A condition variable unlocks the mutex of the guard that it is given, most likely the latest.
        if waiting.is_some_and(|it| it.is_in_condition) && self.found.len() > first {
            let given = self.found.remove(first).locks;
            let is_copy = |it: &Found| it.thread == thread && it.locks == given;
            self.found.retain(|it| !is_copy(it));
        }
    }

    /// The guards that a value is or holds.
    fn guards_in(&self, value: Value) -> Vec<HeldGuard> {
        let symbols = self.inspector.symbols();
        let mut guards = Vec::new();
        self.for_each_part(value, |value, _| {
            let ty = symbols.strip(value.ty);
            let stem = stem(symbols.type_name(ty));
            let listed =
                TYPES.iter().find(|it| it.0 == stem && symbols.ty(ty).as_record().is_some());
            let Some(&(_, only_reads)) =
                listed.filter(|_| !symbols.type_name(ty).starts_with(['&', '*']))
            else {
                return true;
            };
            let (mut locks, mut owns) = (Vec::new(), true);
            self.for_each_part(value.clone(), |part, member| {
                match (self.inspector.raw_shape(part), &symbols.ty(symbols.strip(part.ty)).kind) {
                    (Shape::Bool(false), _) if OWNS.contains(&member) => owns = false,
                    (Shape::Pointer { address, .. }, &Kind::Pointer(to) | &Kind::Reference(to)) => {
                        locks.push((address, to))
                    }
                    _ => {}
                }
                member != "data"
            });
            // A C++ guard whose lock is optimised out is kept only if it reads: a lock records any other holder itself.
            if owns
                && (!locks.is_empty() || only_reads || symbols.ty(ty).language == Language::Rust)
            {
                guards.push((ty, only_reads, locks));
            }
            false
        });
        guards
    }

    /// Calls `enter` with a value and the name of its member, and again for its members if it says so.
    fn for_each_part(&self, value: Value, mut enter: impl FnMut(&Value, &str) -> bool) {
        let mut parts = vec![(value, "")];
        for _ in 0..MAX_VALUES {
            let Some((value, name)) = parts.pop() else { return };
            let symbols = self.inspector.symbols();
            if symbols.ty(symbols.strip(value.ty)).size.is_some()
                && enter(&value, name)
                && let Shape::Record(members) | Shape::Variant { fields: members, .. } =
                    self.inspector.raw_shape(&value)
            {
                let members = members.filter(|(member, _)| !member.in_union).take(MAX_VALUES);
                parts.extend(members.map(|(member, value)| (value, member.name.as_str())));
            }
        }
    }

    /// The threads that have a guard of the lock that is waited for.
    pub(super) fn holders(&self, waiting: &Waiting) -> Vec<Holder> {
        let (symbols, blocked) = (self.inspector.symbols(), &waiting.blocked);
        let Some(address) = blocked.address.filter(|_| blocked.kind.is_lock()) else {
            return Vec::new();
        };
        let fits = |found: &&Found| match found.guard.is_certain {
            true => found.locks.iter().any(|&lock| is_in_lock(self.inspector, lock, address)),
            false if symbols.ty(found.ty).language != Language::Rust => {
                blocked.kind != WaitKind::Mutex
            }
            false => {
                let is_for_rwlock = symbols.type_name(found.ty).contains("RwLock");
                is_for_rwlock == (blocked.kind != WaitKind::Mutex)
                    && waiting
                        .object
                        .is_none_or(|it| protected(symbols, it.1) == protected(symbols, found.ty))
            }
        };
        // Readers keep out another reader only while a writer waits its turn.
        let writer_waits = blocked.kind == WaitKind::ReadLock
            && self.waits.iter().flatten().any(|other| {
                let is_same = other.blocked.address == blocked.address
                    || other.object.is_some() && other.object == waiting.object;
                is_same && other.blocked.kind == WaitKind::WriteLock && !other.blocked.has_timeout
            });
        let blocks = |found: &&Found| {
            !found.only_reads || blocked.kind != WaitKind::ReadLock || writer_waits
        };
        let mut all: Vec<_> = self.found.iter().filter(fits).filter(blocks).collect();
        all.sort_by_key(|found| (found.thread, !found.guard.is_certain));
        all.dedup_by_key(|found| found.thread);
        let holder = |found: &Found| Holder {
            thread: Some(found.thread),
            id: self.stacks[found.thread].thread().id,
            is_recorded: false,
            guard: Some(found.guard.clone()),
        };
        all.into_iter().map(holder).collect()
    }

    /// The other threads that may have a guard which is not seen: those that borrow what the lock
    /// protects. If a thread seems to wait only for itself, the lock's address in a register or on a
    /// stack is enough.
    pub(super) fn users(&self, thread: usize, waiting: &Waiting) -> Vec<usize> {
        let (symbols, target) = (self.inspector.symbols(), self.inspector.target());
        let Waiting { blocked, object, .. } = waiting;
        let Some(address) =
            blocked.address.filter(|_| blocked.kind.is_lock() && blocked.owner.is_none())
        else {
            return Vec::new();
        };
        let (start, size) =
            object.map_or((address, 1), |it| (it.0, Search::size_of(symbols, it.1)));
        let extent = start..start.saturating_add(size);
        if !matches!(&self.holders(waiting)[..], [only] if only.thread == Some(thread)) {
            let is_protected = |&&(_, at, ty): &&(usize, Option<u64>, TypeId)| match (at, *object) {
                (Some(at), Some(object)) => {
                    extent.contains(&at)
                        && Search::size_of(symbols, ty) < size
                        && !is_in_lock(self.inspector, object, at)
                }
                (None, Some(object)) => protected(symbols, object.1) == Some(symbols.type_name(ty)),
                (_, None) => false,
            };
            return self.borrows.iter().filter(is_protected).map(|borrow| borrow.0).collect();
        }
        let has_address = |&other: &usize| {
            let stack = self.stacks[other];
            let registers = &stack.thread().registers;
            let outermost = stack.len().checked_sub(1).and_then(|it| symbols.registers(stack, it));
            let end =
                outermost.map_or(0, |it| it.sp).min(registers.sp.saturating_add(MAX_STACK_BYTES));
            let slots = (registers.sp..end).step_by(target.arch().pointer_size.into());
            let words = slots.filter_map(|at| target.read_pointer(at).ok());
            words.chain(registers.iter().map(|it| it.1 as u64)).any(|word| extent.contains(&word))
        };
        (0..self.stacks.len()).filter(|&other| other != thread).filter(has_address).collect()
    }
}

/// The type that a Rust lock or guard is for.
fn protected(symbols: &Symbols, ty: TypeId) -> Option<&str> {
    match symbols.ty(symbols.strip(ty)).as_record()?.template_arguments.last()? {
        &TemplateArgument::Type(ty) => Some(symbols.type_name(ty)),
        _ => None,
    }
}
