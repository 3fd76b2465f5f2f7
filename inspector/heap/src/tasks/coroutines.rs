//! Suspended C++20 coroutines, as GCC and clang lay them out.
//!
//! A frame starts with the addresses of the functions that resume and destroy it, and the first is
//! cleared when the coroutine ends. The promise comes next.

use super::fibers::is_code;
use super::running::Running;
use super::suspension_sites::{Code, Index, Site};
use super::{Task, TaskFrame, TaskKind, chains};
use crate::graph::roots::is_system_library;
use rookscope_symbols::{Coroutine, Local, Location, Source, Suspension, TypeId, Variable};
use rookscope_values::Inspector;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use std::rc::Rc;

/// Only this much of a frame is searched for pointers to other frames.
const MAX_FRAME_BYTES: u64 = 1 << 16;
/// GCC's number for the suspension before the first statement. Odd numbers mean destruction.
const GCC_INITIAL: u64 = 2;

pub(super) fn is_handle(type_name: &str) -> bool {
    let template = type_name.split('<').next().unwrap_or_default();
    template.starts_with("std::")
        && template.ends_with("::coroutine_handle")
        && type_name.ends_with('>')
}

/// What is the same for all frames of one coroutine.
struct Function {
    coroutine: Coroutine,
    index: Option<Index>,
    is_gcc: bool,
    promise_size: Option<u64>,
    /// For the number of a suspension point, its instruction and line.
    sites: FxHashMap<u64, (Site, Source)>,
}

struct Link {
    extent: Range<u64>,
    /// Where it may keep the handle of the coroutine that awaits it.
    promise: Range<u64>,
    is_started: Option<bool>,
}

/// The coroutines found so far.
pub(super) struct Coroutines<'a> {
    inspector: &'a Inspector,
    running: &'a Running<'a>,
    /// By the two addresses at the start of a frame.
    functions: FxHashMap<(u64, u64), Option<Rc<Function>>>,
    seen: FxHashSet<u64>,
    links: Vec<Link>,
    /// One for each link.
    frames: Vec<TaskFrame>,
}

impl<'a> Coroutines<'a> {
    pub(super) fn new(inspector: &'a Inspector, running: &'a Running<'a>) -> Self {
        let (functions, seen, links, frames) = Default::default();
        Coroutines { inspector, running, functions, seen, links, frames }
    }

    pub(super) fn frames(&self) -> &[TaskFrame] {
        &self.frames
    }

    /// Adds what is at `frame` if it is a suspended coroutine. `room` is the size of its block.
    pub(super) fn add(&mut self, frame: u64, room: Option<u64>) {
        self.try_add(frame, room);
    }

    fn try_add(&mut self, address: u64, room: Option<u64>) -> Option<()> {
        let (symbols, target) = (self.inspector.symbols(), self.inspector.target());
        let word = u64::from(target.arch().pointer_size);
        let resume = target.read_pointer(address).ok().filter(|&it| is_code(symbols, it))?;
        let destroy = target.read_pointer(address + word).ok().filter(|&it| it != resume)?;
        let function = self.function(resume, destroy)?;
        let Function { coroutine, index, is_gcc, .. } = &*function;
        let typed_size = coroutine.frame_type.and_then(|ty| symbols.ty(ty).size);
        let least = index.map_or(2 * word, |index| index.offset + index.size);
        let size = typed_size.or(room).unwrap_or(least);
        let extent = address..address.checked_add(size)?;
        let number =
            index.and_then(|it| target.read_uint(address + it.offset, it.size as usize).ok());
        if room.is_some_and(|room| room < size)
            || *is_gcc && number.is_some_and(|number| number % 2 == 1)
            || !self.seen.insert(address)
            || coroutine.name.as_ref().is_some_and(|name| self.running.has(name, extent.clone()))
        {
            return None;
        }
        let site = number.and_then(|number| function.sites.get(&number));
        let is_at_start = |source: &Source| Some(source) == coroutine.source.as_ref();
        let is_started = match number {
            Some(number) if *is_gcc => Some(number > GCC_INITIAL),
            Some(0) => site.map(|(_, source)| !is_at_start(source)),
            Some(_) => Some(true),
            None => None,
        };
        let (known_to_be_started, is_started) = (is_started, is_started != Some(false));
        let at = site.filter(|(site, _)| is_started && !site.is_guessed);
        let at = at.map(|(site, _)| (site.address, site.register));
        let mut locals = symbols.coroutine_locals(Suspension { resume, frame: address, site: at });
        if typed_size.is_none() || at.is_none() && is_started {
            locals.push(self.whole_frame(&extent));
        }
        let source = match is_started {
            true => site.map(|(_, source)| source.clone()),
            false => coroutine.source.clone(),
        };
        let mut frame = TaskFrame::suspended(coroutine.name.clone(), source, locals);
        frame.frame.pc = site.map_or(resume, |(site, _)| site.address);
        frame.frame.module = symbols.module_at(resume);
        frame.frame.is_guessed = is_started && site.is_some_and(|(site, _)| site.is_guessed);
        // A promise that asks for more alignment starts later.
        let promise_end = function
            .promise_size
            .map_or(extent.end, |size| (address + 2 * word).saturating_add(size).min(extent.end));
        self.links.push(Link {
            promise: address + 2 * word..promise_end,
            extent,
            is_started: known_to_be_started,
        });
        self.frames.push(frame);
        Some(())
    }

    /// The frame as an array of pointers. It stands in for the locals that are not described, so that
    /// the task is still charged for what they hold.
    fn whole_frame(&self, extent: &Range<u64>) -> Local {
        let symbols = self.inspector.symbols();
        let count = (extent.end - extent.start) / u64::from(symbols.target().arch().pointer_size);
        let ty = symbols.array_of(symbols.pointer_to(TypeId::VOID), count);
        let location = Location::Address(extent.start);
        Local { variable: Variable { name: "__frame".into(), ty, location }, is_parameter: false }
    }

    fn function(&mut self, resume: u64, destroy: u64) -> Option<Rc<Function>> {
        let symbols = self.inspector.symbols();
        let module = symbols.module_at(resume)?;
        if symbols.module_at(destroy) != Some(module)
            || is_system_library(&symbols.modules()[module])
        {
            return None;
        }
        let read = || {
            let coroutine = symbols.coroutine_at(resume)?;
            let code = Code::read(&**symbols.target(), &coroutine.code);
            let members = coroutine.frame_type.map(|ty| self.inspector.members_of(ty));
            let named =
                |names: [&str; 2]| members?.iter().find(|it| names.contains(&it.name.as_str()));
            let size_of = |ty| symbols.ty(symbols.strip(ty)).size;
            let member = named(["_Coro_resume_index", "__coro_index"]);
            let typed =
                member.and_then(|it| Some(Index { offset: it.offset()?, size: size_of(it.ty)? }));
            let index = typed
                .or_else(|| code.index())
                .filter(|index| index.offset < 1 << 31 && index.size <= 8);
            let mut sites = FxHashMap::<u64, (Site, Source)>::default();
            for site in index.map(|index| code.sites(index)).unwrap_or_default() {
                // Inlined code may be that of another coroutine, which starts a frame of its own.
                let line = symbols.outer_line_at(site.address);
                let Some((source, _)) =
                    line.filter(|(_, is_inlined)| !is_inlined || site.is_guessed)
                else {
                    continue;
                };
                let known = sites.entry(site.number).or_insert_with(|| (site, source.clone()));
                known.0.is_guessed |= known.1 != source;
            }
            let locals = symbols.coroutine_locals(Suspension { resume, frame: 0, site: None });
            let promise = locals.iter().find(|local| local.variable.name == "__promise");
            let promise_size = promise.and_then(|it| {
                let ty = symbols.ty(symbols.strip(it.variable.ty));
                Some(ty.size?.saturating_add(if ty.align > 16 { ty.align } else { 0 }))
            });
            let is_gcc = member.is_some_and(|it| it.name.starts_with("_Coro"));
            Some(Rc::new(Function { coroutine, index, is_gcc, promise_size, sites }))
        };
        self.functions.entry((resume, destroy)).or_insert_with(read).clone()
    }

    /// A coroutine is awaited by the one that its promise points to. If two promises point to each
    /// other, the one that awaits is the one with the other's handle among its locals.
    pub(super) fn finish(self) -> Vec<Task> {
        let (target, links) = (self.inspector.target(), &self.links);
        let word = usize::from(target.arch().pointer_size);
        let words = |range: &Range<u64>| {
            let end = range.end.min(range.start.saturating_add(MAX_FRAME_BYTES));
            (range.start..end).step_by(word).filter_map(|at| target.read_pointer(at).ok())
        };
        let mut by_address = FxHashMap::default();
        for (position, link) in links.iter().enumerate() {
            by_address.extend([(link.extent.start, position), (link.promise.start, position)]);
        }
        let awaited_by = |(position, link): (usize, &Link)| {
            let outer = words(&link.promise).filter_map(|word| by_address.get(&word).copied());
            let mut outer =
                outer.filter(|&outer| outer != position && link.is_started != Some(false));
            outer.find(|&outer| {
                let points_here =
                    |range| words(range).any(|it| by_address.get(&it) == Some(&position));
                let Link { promise, extent, .. } = &links[outer];
                let locals = promise.end.next_multiple_of(word as u64)..extent.end;
                !points_here(promise) || points_here(&locals)
            })
        };
        let awaited_by: Vec<_> = links.iter().enumerate().map(awaited_by).collect();
        let task = |(chain, awaited_by): (Vec<usize>, _)| {
            let outermost = &links[chain[chain.len() - 1]];
            let frames = chain.iter().map(|&link| self.frames[link].clone()).collect();
            let task = Task::new(TaskKind::Coroutine, outermost.extent.start, frames);
            Task { is_started: outermost.is_started, awaited_by, ..task }
        };
        chains(&awaited_by).into_iter().map(task).collect()
    }
}
