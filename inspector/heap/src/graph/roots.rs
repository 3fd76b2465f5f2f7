//! Where ownership starts: variables, which have types, and memory that has none.

use super::stacks::Stacks;
use crate::Path;
use crate::allocators::inventory::Inventory;
use crate::ranges::gaps;
use crate::tasks::{TaskFrame, Tasks};
use rookscope_memory::{Module, Target};
use rookscope_symbols::{Language, Location, Variable};
use rookscope_values::{Inspector, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// In a runaway recursion, frames past this many are only scanned for guesses.
const MAX_FRAMES: usize = 2000;

/// A variable that may lead into the heap.
#[derive(Clone)]
pub(crate) struct Root {
    pub(crate) path: Path,
    /// Whether `print` takes the path as it is. A local in another thread's registers has no such name.
    pub(crate) is_expression: bool,
    pub(crate) place: Option<String>,
    pub(crate) value: Option<Value>,
}

/// The program's variables, and where its stacks are.
pub(crate) struct Roots {
    /// Globals and thread-locals, then locals.
    pub(crate) variables: Vec<Root>,
    /// The position in `variables` of the first local.
    pub(crate) first_local: usize,
    /// The positions in `variables` at which the locals of each task and thread start.
    stack_starts: Vec<usize>,
    /// How many of the first locals are those of tasks.
    task_locals: usize,
    /// The variables in memory, in order of address, with their positions.
    extents: Vec<(Range<u64>, usize)>,
    pub(crate) stacks: Stacks,
    /// The numbers of the threads that have frames whose locals are not among `variables`.
    pub(crate) cut_stacks: Vec<usize>,
}

/// The variables of such a library are only scanned for guesses. They hold little, and their debug
/// info, where it is installed, is large.
pub(crate) fn is_system_library(module: &Module) -> bool {
    !module.is_main
        && ["/lib", "/usr/lib", "[vdso]"]
            .iter()
            .any(|start| module.path.to_string_lossy().starts_with(start))
}

/// A variable, its place, and whether its name alone leads to it in an expression.
type Found = (Variable, Option<String>, bool);

impl Roots {
    pub(crate) fn find(inspector: &Inspector) -> Self {
        let (symbols, target) = (inspector.symbols(), inspector.target());
        let threads = target.threads();
        let mut found: Vec<Found> = Vec::new();
        for (index, _) in
            symbols.modules().iter().enumerate().filter(|(_, it)| !is_system_library(it))
        {
            for global in symbols.globals(index) {
                if !global.is_thread_local() {
                    found.push((symbols.variable(&global, None), None, true));
                    continue;
                }
                for (number, thread) in threads.iter().enumerate() {
                    found.push((
                        symbols.variable(&global, Some(thread)),
                        Some(format!("thread {}", number + 1)),
                        number == 0,
                    ));
                }
            }
        }
        let mut seen = FxHashSet::default();
        found.retain(|(it, ..)| matches!(it.location, Location::Address(address) if seen.insert((address, it.ty))));
        let first_local = found.len();
        let mut uses = FxHashMap::<String, usize>::default();
        found
            .iter()
            .filter(|it| it.2)
            .for_each(|(it, ..)| *uses.entry(it.name.clone()).or_default() += 1);
        found.iter_mut().for_each(|(it, _, is_named)| *is_named &= uses.get(&it.name) == Some(&1));
        let (mut cut_stacks, mut stack_starts) = (Vec::new(), Vec::new());
        for (number, thread) in threads.iter().enumerate() {
            let stack = symbols.stack(thread);
            cut_stacks.extend(
                (stack.cut_short().is_some() || stack.len() > MAX_FRAMES).then_some(number + 1),
            );
            let start = found.len();
            stack_starts.push(start);
            let mut names = FxHashSet::default();
            for index in 0..stack.len().min(MAX_FRAMES) {
                let Some(frame) = symbols.frame(&stack, index) else { continue };
                if frame.module.is_some_and(|module| is_system_library(&symbols.modules()[module]))
                {
                    continue;
                }
                let place = format!(
                    "{}, thread {}, frame {index}",
                    frame.function.as_deref().unwrap_or("?"),
                    number + 1
                );
                let frame_start = found.len();
                for local in symbols.locals(&stack, index).into_iter().rev() {
                    if matches!(
                        local.variable.location,
                        Location::Address(_) | Location::Bytes { .. }
                    ) {
                        let is_named = number == 0 && names.insert(local.variable.name.clone());
                        found.push((local.variable, Some(place.clone()), is_named));
                    }
                }
                // Rust's debug info still lists a local that was moved from; the new owner is declared later.
                if found[frame_start..]
                    .iter()
                    .any(|(it, ..)| symbols.ty(it.ty).language == Language::Rust)
                {
                    found[frame_start..].reverse();
                }
            }
            // Callers own what their callees only borrow.
            found[start..].reverse();
        }
        name_borrowed_locals(inspector, &mut found[first_local..]);
        let mut extents = Vec::new();
        let mut variables = Vec::new();
        for (Variable { name, ty, location }, place, is_named) in found {
            let value = inspector.variable(&Variable { name: String::new(), ty, location });
            let size = symbols.ty(symbols.strip(ty)).size.unwrap_or(0);
            extents.extend(
                value
                    .address()
                    .map(|address| (address..address.saturating_add(size), variables.len())),
            );
            variables.push(match (!is_named).then(|| Path::object(inspector, &value)).flatten() {
                Some(path) => {
                    // Its thread and frame may be others in the next dump, but its function stays.
                    let function = place.as_ref().and_then(|it| it.rsplit_once(", thread "));
                    let path =
                        path.labelled(format!("{name} in {}", function.unwrap_or_default().0));
                    let place =
                        Some(place.map_or(name.clone(), |place| format!("{name} in {place}")));
                    Root { path, is_expression: true, place, value: Some(value) }
                }
                None => Root {
                    path: Path::variable(&name),
                    is_expression: is_named,
                    place,
                    value: Some(value),
                },
            });
        }
        extents.sort_by_key(|(range, _)| range.start);
        Self {
            variables,
            first_local,
            stack_starts,
            task_locals: 0,
            extents,
            stacks: Stacks::find(&**target),
            cut_stacks,
        }
    }

    /// Adds the locals of tasks. They come before those of the threads, which may lead to a task, or
    /// still list a value that was moved into one.
    pub(crate) fn add_tasks(&mut self, inspector: &Inspector, tasks: &Tasks) {
        let symbols = inspector.symbols();
        let (mut added, mut starts) = (Vec::new(), Vec::new());
        for (number, task) in (1..).zip(&tasks.all) {
            starts.push(self.first_local + added.len());
            // Callers own what their callees only borrow.
            for (index, TaskFrame { frame, locals }) in task.frames.iter().enumerate().rev() {
                let function = frame.function.as_deref().unwrap_or("?");
                for variable in locals.iter().map(|local| &local.variable) {
                    if matches!(variable.location, Location::Address(_) | Location::Bytes { .. }) {
                        let (name, value) = (&variable.name, inspector.variable(variable));
                        let object = Path::object(inspector, &value)
                            .map(|path| path.labelled(format!("{name} in {function}")));
                        added.push(Root {
                            is_expression: object.is_some(),
                            path: object.unwrap_or_else(|| Path::variable(name)),
                            place: Some(format!(
                                "task {number}, frame {index}, {function}: {name}"
                            )),
                            value: Some(value),
                        });
                    }
                }
            }
        }
        let (first, count) = (self.first_local, added.len());
        self.extents.iter_mut().filter(|it| it.1 >= first).for_each(|it| it.1 += count);
        for (index, value) in (first..).zip(added.iter().flat_map(|root| &root.value)) {
            let size = symbols.ty(symbols.strip(value.ty)).size.unwrap_or(0);
            self.extents.extend(value.address().map(|at| (at..at.saturating_add(size), index)));
        }
        self.extents.sort_by_key(|(range, _)| range.start);
        self.variables.splice(first..first, added);
        starts.extend(self.stack_starts.iter().map(|start| start + count));
        self.stack_starts = starts;
        self.task_locals = count;
    }

    /// Whether these positions are those of two locals, in different threads or tasks.
    pub(crate) fn are_on_different_stacks(&self, one: usize, other: usize) -> bool {
        let stack = |index: usize| self.stack_starts.partition_point(|&start| start <= index);
        one.min(other) >= self.first_local && stack(one) != stack(other)
    }

    /// Whether a value is the local of a task.
    pub(crate) fn is_task_local(&self, value: &Value) -> bool {
        let variable = value.address().and_then(|address| self.variable_at(address));
        variable.is_some_and(|index| index.wrapping_sub(self.first_local) < self.task_locals)
    }

    /// The position of the variable that holds `address`.
    pub(crate) fn variable_at(&self, address: u64) -> Option<usize> {
        let before =
            self.extents.partition_point(|(range, _)| range.start <= address).checked_sub(1)?;
        let (range, index) = &self.extents[before];
        range.contains(&address).then_some(*index)
    }

    /// The live memory outside the heap: all that is neither malloc's, nor a block, nor a dead stack.
    /// Stacks come last, since they hold the most stale copies.
    pub(crate) fn untyped(&self, target: &dyn Target, inventory: &Inventory) -> Vec<Range<u64>> {
        let regions = crate::searched::root_regions(target);
        let own = regions.flat_map(|region| inventory.managed.outside(region.range.clone()));
        let own = own.flat_map(|range| inventory.malloc_globals.outside(range));
        let live = own.flat_map(|range| self.stacks.dead.outside(range));
        let between = live.flat_map(|range| {
            let blocks = &inventory.blocks[inventory.blocks.first_after(range.start)..];
            gaps(range, blocks.iter().map(|block| block.start()..block.end()))
        });
        // Before an arena's first block may lie its links to others; after it lie freed blocks.
        let first_block = |start| {
            inventory
                .blocks
                .get(inventory.blocks.first_after(start))
                .map_or(start, |block| block.start())
        };
        let heads = inventory
            .arenas
            .iter()
            .map(|arena| arena.start..first_block(arena.start).min(arena.end));
        let mut all: Vec<_> = between.chain(heads).collect();
        all.sort_by_cached_key(|range| self.thread_of(range.start).is_some());
        all
    }

    /// The position of the thread on whose stack `address` is.
    pub(crate) fn thread_of(&self, address: u64) -> Option<usize> {
        self.stacks.in_use.iter().position(|stack| stack.contains(&address))
    }

    /// What sort of memory an address outside the heap is in.
    pub(crate) fn describe(&self, inspector: &Inspector, address: u64) -> String {
        let symbols = inspector.symbols();
        if let Some(thread) = self.thread_of(address) {
            return format!("the stack of thread {}", thread + 1);
        }
        if let Some(module) = symbols.module_at(address) {
            let symbol = symbols.symbol_at(address).map(|symbol| format!("{} in ", symbol.name));
            return format!("{}{}", symbol.unwrap_or_default(), symbols.modules()[module].name());
        }
        match inspector.target().region_at(address) {
            None => "no mapping".into(),
            Some(region) => region.file.as_ref().map_or("anonymous memory".into(), |file| {
                format!("the mapped file {}", file.display())
            }),
        }
    }
}

/// A local that an inner frame takes by reference under the same name can go by that name.
fn name_borrowed_locals(inspector: &Inspector, locals: &mut [Found]) {
    let referent = |(local, ..): &Found| {
        Some((inspector.resolve(&inspector.variable(local)).address()?, local.name.clone()))
    };
    let names: FxHashSet<_> = locals.iter().filter(|it| it.2).filter_map(referent).collect();
    for (local, _, is_named) in locals {
        *is_named |= matches!(local.location, Location::Address(at) if names.contains(&(at, local.name.clone())));
    }
}
