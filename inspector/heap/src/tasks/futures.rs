//! Rust's suspended futures.
//!
//! The future of an `async` function or block is an enum. It has a variant for each `await`, with the
//! locals that live across it, the future that is awaited, and last what the future was created with.

use super::running::Running;
use super::tokio::is_join_handle;
use super::{Search, Task, TaskFrame, TaskKind, chains};
use rookscope_symbols::{Kind, Local, Location, Source, Symbols, TypeId, Variable, Variant};
use rookscope_values::Inspector;
use rustc_hash::FxHashMap;

const AWAITED: &str = "__awaitee";
/// How many values of an awaited combinator are looked at, for the futures inside it.
const AWAITED_BUDGET: u64 = 100_000;
/// What lies behind these is shared, or is another task, and so is not part of what is awaited.
const SHARED: [&str; 5] = ["alloc::sync::", "alloc::rc::", "tokio::runtime::", "core::task::", "*"];

/// Splits a type's name into its scope, its last segment, and that segment's arguments.
fn split(type_name: &str) -> Option<(&str, &str, &str)> {
    let mut depth = 0usize;
    let mut last = 0;
    for (at, c) in type_name.char_indices() {
        match c {
            '<' | '(' | '[' => depth += 1,
            '>' if type_name[..at].ends_with('-') => {}
            '>' | ')' | ']' => depth = depth.checked_sub(1)?,
            ':' if depth == 0 => last = at + 1,
            _ => {}
        }
    }
    let (scope, rest) = type_name.split_at(last);
    let (segment, arguments) = rest.split_at(rest.find('<').unwrap_or(rest.len()));
    Some((scope, segment, arguments))
}

pub(super) fn is_future(type_name: &str) -> bool {
    let is_state = |segment: &str| {
        segment.starts_with("{async_fn_env#") || segment.starts_with("{async_block_env#")
    };
    type_name.contains("{async_")
        && !type_name.starts_with(['&', '*'])
        && split(type_name).is_some_and(|(_, segment, _)| is_state(segment))
}

/// The variant that the enum at `address` holds.
pub(super) fn state_of(symbols: &Symbols, ty: TypeId, address: u64) -> Option<&Variant> {
    let variants = symbols.ty(symbols.strip(ty)).as_record()?.variants.as_ref()?;
    let bits = match &variants.discriminant {
        Some(tag) => {
            let size = symbols.ty(symbols.strip(tag.ty)).size.filter(|&size| size <= 8)?;
            let at = address.checked_add(tag.bit_offset / 8)?;
            symbols.target().read_uint(at, size as usize).ok()?
        }
        None => 0,
    };
    variants.variants.get(variants.select(bits.into())?)
}

/// The type and address of a member of an object.
pub(super) fn member(
    inspector: &Inspector,
    (ty, at): (TypeId, u64),
    name: &str,
) -> Option<(TypeId, u64)> {
    let member = inspector.members_of(ty).iter().find(|member| member.name == name)?;
    Some((member.ty, at.checked_add(member.offset()?)?))
}

/// A task of an executor that is not complete.
#[derive(Clone, Copy)]
pub(super) struct Spawned {
    pub(super) kind: TaskKind,
    pub(super) address: u64,
    pub(super) id: Option<u64>,
    pub(super) is_running: bool,
    /// The type and address of its future.
    pub(super) future: (TypeId, u64),
}

struct Link {
    ty: TypeId,
    address: u64,
    is_started: bool,
    /// The task of an executor that holds it directly.
    spawned: Option<Spawned>,
    /// The futures of `async` code within what it awaits.
    awaited: Vec<(TypeId, u64)>,
    /// The type and address of what it awaits.
    awaited_value: Option<(TypeId, u64)>,
}

/// The futures found so far.
pub(super) struct Futures<'a> {
    inspector: &'a Inspector,
    running: &'a Running<'a>,
    inside_awaited: Search<'a>,
    sources: FxHashMap<TypeId, Option<Source>>,
    /// For each future that was met, its position if it is suspended.
    positions: FxHashMap<(TypeId, u64), Option<usize>>,
    links: Vec<Link>,
    /// One for each link.
    frames: Vec<TaskFrame>,
}

impl<'a> Futures<'a> {
    pub(super) fn new(inspector: &'a Inspector, running: &'a Running<'a>) -> Self {
        let symbols = inspector.symbols();
        let inside_awaited = Search::new(inspector, |ty| is_future(symbols.type_name(ty)));
        let (sources, positions, links, frames) = Default::default();
        Futures { inspector, running, inside_awaited, sources, positions, links, frames }
    }

    pub(super) fn frames(&self) -> &[TaskFrame] {
        &self.frames
    }

    pub(super) fn add_spawned(&mut self, task: Spawned) {
        let Spawned { is_running, future: (ty, address), .. } = task;
        let symbols = self.inspector.symbols();
        let ty = symbols.strip(ty);
        if is_running {
            self.positions.entry((ty, address)).or_default();
            return;
        }
        if is_future(symbols.type_name(ty)) {
            self.add(ty, address, true);
        } else if !self.positions.contains_key(&(ty, address)) {
            // A future that was written by hand, or a wrapper such as a `Box`.
            let location = Location::Address(address);
            let variable = Variable { name: "future".into(), ty, location };
            let awaited = self.futures_in(&variable);
            let locals = vec![Local { variable, is_parameter: false }];
            let frame = TaskFrame::suspended(Some(symbols.type_name(ty).into()), None, locals);
            let (is_started, spawned, awaited_value) = (true, None, None);
            self.push(
                Link { ty, address, is_started, spawned, awaited: awaited.clone(), awaited_value },
                frame,
            );
            awaited.into_iter().for_each(|(ty, address)| self.add(ty, address, true));
        }
        if let Some(&Some(position)) = self.positions.get(&(ty, address)) {
            self.links[position].spawned = Some(task);
        }
    }

    /// Adds a future, and those that it awaits. One that has not started can still be moved, so any
    /// copy of it may be stale: it counts only if it `is_spawned`, in a block of its own.
    pub(super) fn add(&mut self, ty: TypeId, address: u64, is_spawned: bool) {
        let mut next = vec![(self.inspector.symbols().strip(ty), address, is_spawned)];
        while let Some((ty, address, is_spawned)) = next.pop() {
            if !self.positions.contains_key(&(ty, address))
                && let Some((link, frame)) = self.read(ty, address, is_spawned)
            {
                next.extend(link.awaited.iter().rev().map(|&(ty, address)| (ty, address, false)));
                self.push(link, frame);
            }
        }
    }

    fn push(&mut self, link: Link, frame: TaskFrame) {
        self.positions.insert((link.ty, link.address), Some(self.links.len()));
        self.links.push(link);
        self.frames.push(frame);
    }

    fn read(&mut self, ty: TypeId, address: u64, is_spawned: bool) -> Option<(Link, TaskFrame)> {
        let symbols = self.inspector.symbols();
        let (state, described) = (state_of(symbols, ty, address)?, symbols.ty(ty));
        let state_name = split(symbols.type_name(state.ty))?.1;
        let is_started = state_name.starts_with("Suspend");
        let (scope, segment, arguments) = split(&described.name)?;
        let polled_by = format!("{scope}{}{arguments}", segment.replace("_env", ""));
        let is_queued = is_spawned && state_name == "Unresumed";
        if !is_started && !is_queued
            || self.running.has(&polled_by, address..address.checked_add(described.size?)?)
        {
            return None;
        }
        let is_function = segment.starts_with("{async_fn");
        let first_state = described.as_record()?.variants.as_ref()?.variants.first()?;
        let given = &symbols.ty(first_state.ty).as_record()?.members;
        let members = &symbols.ty(state.ty).as_record()?.members;
        let (mut locals, mut awaited) = (Vec::<Local>::new(), None);
        let own_count = members.len().saturating_sub(given.len());
        for (position, member) in members.iter().enumerate() {
            let Some(name) = member.name.clone() else { continue };
            let at = address.wrapping_add(state.offset).wrapping_add(member.bit_offset / 8);
            let is_parameter = given.iter().any(|it| it.name == member.name);
            // A function moves its arguments into locals when it starts, and leaves stale copies.
            let is_stale = is_function
                && is_started
                && position >= own_count
                && (locals.iter().any(|it| it.variable.name == name)
                    || !is_copied(symbols, member.ty));
            let is_temporary = name.strip_prefix("__").is_some_and(|it| it.parse::<u32>().is_ok());
            let variable = Variable { name, ty: member.ty, location: Location::Address(at) };
            if variable.name == AWAITED {
                awaited = Some(variable);
            } else if !(is_stale || is_temporary && is_copied(symbols, member.ty)) {
                locals.push(Local { variable, is_parameter });
            }
        }
        // rustc gives the variables of two calls of one macro the same place.
        locals.dedup_by(|a, b| {
            (&a.variable.name, &a.variable.location) == (&b.variable.name, &b.variable.location)
        });
        locals.sort_by_key(|local| !local.is_parameter);
        let inner = awaited.as_ref().map(|it| self.futures_in(it)).unwrap_or_default();
        let awaited_value = awaited.as_ref().and_then(|awaited| match awaited.location {
            Location::Address(address) => Some((awaited.ty, address)),
            _ => None,
        });
        // The awaited future is listed as a local, since it may hold what is being sent or read.
        // If it has `async` code inside, that gets a frame of its own instead.
        let awaited = awaited.filter(|it| inner.is_empty() && symbols.ty(it.ty).size != Some(0));
        locals.extend(awaited.map(|variable| Local { variable, is_parameter: false }));
        let source =
            self.sources.entry(state.ty).or_insert_with(|| symbols.variant_source(ty, state_name));
        let function = match is_function {
            true => format!("{}{arguments}", scope.trim_end_matches(':')),
            false => polled_by,
        };
        let link = Link { ty, address, is_started, spawned: None, awaited: inner, awaited_value };
        Some((link, TaskFrame::suspended(Some(function), source.clone(), locals)))
    }

    /// The futures of `async` code that an awaited value is or owns.
    fn futures_in(&mut self, awaited: &Variable) -> Vec<(TypeId, u64)> {
        let (symbols, search) = (self.inspector.symbols(), &mut self.inside_awaited);
        search.restart(AWAITED_BUDGET, Vec::new());
        search.add_variable(awaited, None);
        let mut found = Vec::new();
        while let Some(met) = search.next() {
            let ty = symbols.strip(met.value.ty);
            let name = symbols.type_name(ty);
            if is_future(name) {
                found.extend(met.value.address().map(|address| (ty, address)));
            } else if !SHARED.iter().any(|start| name.starts_with(start)) {
                search.enter(&met);
            }
        }
        found
    }

    pub(super) fn finish(self) -> Vec<Task> {
        let mut awaited_by = vec![None; self.links.len()];
        for (outer, link) in self.links.iter().enumerate() {
            for inner in link.awaited.iter().filter_map(|it| *self.positions.get(it)?) {
                if self.links[inner].spawned.is_none() {
                    awaited_by[inner].get_or_insert(outer);
                }
            }
        }
        let symbols = self.inspector.symbols();
        let task = |(chain, awaited_by): (Vec<usize>, _)| {
            let (innermost, outermost) =
                (&self.links[chain[0]], &self.links[chain[chain.len() - 1]]);
            let (kind, address) = match outermost.spawned {
                Some(task) => (task.kind, task.address),
                None => (TaskKind::Future, outermost.address),
            };
            let frames = chain.iter().map(|&link| self.frames[link].clone()).collect();
            Task {
                id: outermost.spawned.and_then(|it| it.id).map(|id| id.to_string()),
                is_started: Some(innermost.is_started),
                awaits: innermost.awaited_value.map(|it| symbols.type_name(it.0).into()),
                awaited_by,
                ..Task::new(kind, address, frames)
            }
        };
        let chains = chains(&awaited_by);
        let joined = |(chain, _): &(Vec<usize>, _)| {
            let (ty, address) = self.links[chain[0]].awaited_value?;
            let handle = is_join_handle(symbols.type_name(ty)).then_some(address)?;
            symbols.target().read_pointer(handle).ok()
        };
        let joiners =
            chains.iter().zip(0..).filter_map(|(it, position)| Some((joined(it)?, position)));
        let joiners: FxHashMap<u64, usize> = joiners.collect();
        let with_joiner = |task: Task| Task {
            awaited_by: task.awaited_by.or(joiners.get(&task.address).copied()),
            ..task
        };
        chains.into_iter().map(task).map(with_joiner).collect()
    }
}

/// Whether a value of this type stays valid after a move, as numbers and references do.
fn is_copied(symbols: &Symbols, ty: TypeId) -> bool {
    let ty = symbols.ty(symbols.strip(ty));
    ty.name.starts_with('&')
        || matches!(ty.kind, Kind::Bool | Kind::Integer { .. } | Kind::Float(_) | Kind::Enum(_))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_state_of_async_code_is_a_future() {
        assert!(is_future("app::job::{async_fn_env#0}"));
        assert!(is_future("app::{impl#1}::run::{async_block_env#2}<fn(u8) -> a::B, (c::D, u8)>"));
        assert!(!is_future("&mut app::job::{async_fn_env#0}"));
        assert!(!is_future("core::pin::Pin<&mut app::job::{async_fn_env#0}>"));
        assert!(!is_future("app::job::{async_fn_env#0}::Suspend0"));
        assert!(!is_future("app::job::{async_fn#0}::{closure_env#0}"));
    }
}
