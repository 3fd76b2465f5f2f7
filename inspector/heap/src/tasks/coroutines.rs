//! Suspended C++20 coroutines, as GCC and clang lay them out.
//!
//! A frame starts with the addresses of the functions that resume and destroy it, and the first is
//! cleared when the coroutine ends. The promise comes next.

use super::fibers::is_module_code;
use super::running::Running;
use super::suspension_sites::{Code, Index, Site};
use super::{Task, TaskFrame, TaskKind, chains};
use crate::graph::roots::is_system_library;
use rookscope_symbols::{
    Coroutine, Local, Location, Source, Suspension, Symbols, TypeId, Variable,
};
use rookscope_values::Inspector;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use std::rc::Rc;

/// Only this much of a frame is searched for pointers to other frames.
const MAX_FRAME_BYTES: u64 = 1 << 16;
/// How far a chain is followed to see whether a pointer would close it.
const MAX_RING: usize = 1000;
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
        // No sum below overflows, since an index lies within 2 GiB of its frame.
        address.checked_add(1 << 32)?;
        let resume = target.read_pointer(address).ok().filter(|&it| is_module_code(symbols, it))?;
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
                let Some((site, source)) = with_line(symbols, &coroutine, &code, site) else {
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

    /// For each coroutine, the one that awaits it: the one that its promise points into.
    ///
    /// A promise may also point the other way, as the outermost one of Boost.Asio does. So a pointer
    /// counts at once only if the other coroutine has this one's handle among its locals.
    fn awaited_by(&self) -> Vec<Option<usize>> {
        let (target, links) = (self.inspector.target(), &self.links);
        let word = u64::from(target.arch().pointer_size);
        let mut by_address: Vec<_> = (0..links.len()).collect();
        by_address.sort_by_key(|&link| links[link].extent.start);
        // The frames that a range points into, each with whether that is a handle.
        let pointees = |range: Range<u64>| {
            let end = range.end.min(range.start.saturating_add(MAX_FRAME_BYTES));
            let slots = (range.start.next_multiple_of(word)..end).step_by(word as usize);
            slots.filter_map(|slot| {
                let address = target.read_pointer(slot).ok()?;
                let after = by_address.partition_point(|&it| links[it].extent.start <= address);
                let link = by_address[after.checked_sub(1)?];
                let Link { extent, promise, .. } = &links[link];
                extent
                    .contains(&address)
                    .then_some((link, [extent.start, promise.start].contains(&address)))
            })
        };
        let outer_of = |inner: usize| {
            let is_started = links[inner].is_started != Some(false);
            pointees(links[inner].promise.clone()).filter(move |it| is_started && it.0 != inner)
        };
        // Not every true pointer is confirmed: the outer frame may keep its handles in a container.
        let confirmed = |inner: usize| {
            let holds_it = |&outer: &usize| {
                pointees(links[outer].promise.end..links[outer].extent.end)
                    .any(|it| it == (inner, true))
            };
            outer_of(inner).map(|it| it.0).find(holds_it)
        };
        let mut awaited_by: Vec<_> = (0..links.len()).map(confirmed).collect();
        for inner in 0..links.len() {
            let closes_ring = |outer: usize| {
                let outwards = std::iter::successors(Some(outer), |&link| awaited_by[link]);
                outwards.take(MAX_RING).any(|link| link == inner)
            };
            let mut handles = outer_of(inner).filter(|it| it.1).map(|it| it.0);
            awaited_by[inner] = awaited_by[inner].or_else(|| handles.find(|&it| !closes_ring(it)));
        }
        awaited_by
    }

    pub(super) fn finish(self) -> Vec<Task> {
        let (links, awaited_by) = (&self.links, self.awaited_by());
        let task = |(chain, awaited_by): (Vec<usize>, _)| {
            let outermost = &links[chain[chain.len() - 1]];
            let frames = chain.iter().map(|&link| self.frames[link].clone()).collect();
            let task = Task::new(TaskKind::Coroutine, outermost.extent.start, frames);
            Task { is_started: outermost.is_started, awaited_by, ..task }
        };
        chains(&awaited_by).into_iter().map(task).collect()
    }
}

/// A site with the line of its `co_await`.
fn with_line(
    symbols: &Symbols,
    coroutine: &Coroutine,
    code: &Code,
    site: Site,
) -> Option<(Site, Source)> {
    // Inlined code may be that of another coroutine, which starts a frame of its own.
    let (source, _) = symbols
        .outer_line_at(site.address)
        .filter(|(_, is_inlined)| !is_inlined || site.is_guessed)?;
    let is_at_brace =
        |address: &u64| coroutine.at_closing_brace.iter().any(|it| it.contains(address));
    if !is_at_brace(&site.address) || Some(&source) == coroutine.source.as_ref() {
        return Some((site, source));
    }
    // Where a `co_await` initialises a variable, GCC gives the store the line of the closing brace. The
    // call of `await_suspend` that follows has the right one, unless it was optimised away.
    let other_line = |addresses: Vec<u64>| {
        addresses.into_iter().filter(|address| !is_at_brace(address)).find_map(|address| {
            // What is inlined has only the line of its call, which may be the brace again.
            let (other, is_inlined) = symbols.outer_line_at(address)?;
            (!is_inlined || other.line != source.line).then_some((address, other))
        })
    };
    let [after, before] = code.around(site.address);
    Some(match other_line(after) {
        Some((address, source)) => (Site { address, ..site }, source),
        None => {
            let (address, source) = other_line(before).unwrap_or((site.address, source));
            (Site { address, is_guessed: true, ..site }, source)
        }
    })
}
