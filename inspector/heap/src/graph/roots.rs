//! Where ownership starts: variables, which have types, and memory that has none.

use crate::allocators::inventory::Inventory;
use crate::ranges::{Ranges, gaps};
use rookscope_memory::{Module, Target};
use rookscope_symbols::{Language, Location, Variable};
use rookscope_values::{Inspector, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// How far below the stack pointer a function may keep data.
const RED_ZONE: u64 = 128;
/// Frames past this many, in a runaway recursion, are only scanned.
const MAX_FRAMES: usize = 2000;

#[derive(Clone)]
pub(crate) struct Root {
    pub(crate) name: String,
    /// Whether `print` takes the name as it is. A local in another thread's registers has no such name.
    pub(crate) is_expression: bool,
    pub(crate) place: Option<String>,
    /// `None` for a word without a type.
    pub(crate) value: Option<Value>,
}

pub(crate) struct Roots {
    /// Globals and thread-locals, then locals.
    pub(crate) variables: Vec<Root>,
    pub(crate) first_local: usize,
    /// The variables in memory, in order of address, with their positions.
    extents: Vec<(Range<u64>, usize)>,
    /// Of each thread's stack, the part in use.
    pub(crate) stacks: Vec<Range<u64>>,
    pub(crate) below_stacks: Ranges,
}

/// The system's libraries hold little, and their debug info, where it is installed, is large.
fn is_system_library(module: &Module) -> bool {
    !module.is_main
        && ["/lib", "/usr/lib", "[vdso]"]
            .iter()
            .any(|start| module.path.to_string_lossy().starts_with(start))
}

/// An expression for the object at an address.
pub(crate) fn cast(inspector: &Inspector, value: &Value) -> Option<String> {
    let symbols = inspector.symbols();
    let (pointer, address) = (symbols.type_name(symbols.pointer_to(value.ty)), value.address()?);
    // Casts are C++, for Rust's types too.
    Some(match pointer.starts_with('*') {
        true => format!("(*({}*){address:#x})", symbols.type_name(value.ty)),
        false => format!("(*({pointer}){address:#x})"),
    })
}

impl Roots {
    pub(crate) fn find(inspector: &Inspector) -> Self {
        let (symbols, target) = (inspector.symbols(), inspector.target());
        let threads = target.threads();
        // Each with its place, and whether its name alone leads to it.
        let mut found: Vec<(Variable, Option<String>, bool)> = Vec::new();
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
        for (number, thread) in threads.iter().enumerate() {
            let stack = symbols.stack(thread);
            let start = found.len();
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
                // Rust's debug info still lists a local that was moved from; its heir comes later.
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
            variables.push(match cast(inspector, &value).filter(|_| !is_named) {
                Some(cast) => {
                    let place =
                        Some(place.map_or(name.clone(), |place| format!("{name} in {place}")));
                    Root { name: cast, is_expression: true, place, value: Some(value) }
                }
                None => Root { name, is_expression: is_named, place, value: Some(value) },
            });
        }
        name_borrowed_locals(inspector, &mut variables[first_local..]);
        extents.sort_by_key(|(range, _)| range.start);
        let (mut stacks, mut below) = (Vec::new(), Vec::new());
        for thread in threads {
            let region =
                target.region_at(thread.registers.sp).map_or(0..0, |region| region.range.clone());
            let lowest =
                thread.registers.sp.saturating_sub(RED_ZONE).clamp(region.start, region.end);
            stacks.push(lowest..region.end);
            // A stack that was cut from a larger mapping may have live data far below it.
            below.push(region.start.max(lowest.saturating_sub(8 << 20))..lowest);
        }
        Self { variables, first_local, extents, stacks, below_stacks: Ranges::new(below) }
    }

    /// The position of the variable that holds `address`.
    pub(crate) fn variable_at(&self, address: u64) -> Option<usize> {
        let before =
            self.extents.partition_point(|(range, _)| range.start <= address).checked_sub(1)?;
        let (range, index) = &self.extents[before];
        range.contains(&address).then_some(*index)
    }

    /// All that is writable and is neither malloc's, nor a block, nor below a stack pointer.
    /// Stacks come last, since they hold the most stale copies.
    pub(crate) fn untyped(&self, target: &dyn Target, inventory: &Inventory) -> Vec<Range<u64>> {
        let writable = crate::searched::regions(target);
        let own = writable.flat_map(|region| inventory.managed.outside(region.range.clone()));
        let own = own.flat_map(|range| inventory.malloc_globals.outside(range));
        let live = own.flat_map(|range| self.below_stacks.outside(range));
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
        self.stacks.iter().position(|stack| stack.contains(&address))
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
fn name_borrowed_locals(inspector: &Inspector, locals: &mut [Root]) {
    let referent =
        |root: &Root| Some((inspector.resolve(root.value.as_ref()?).address()?, root.name.clone()));
    let names: FxHashSet<_> = locals
        .iter()
        .filter(|root| root.is_expression && !root.name.starts_with('('))
        .filter_map(referent)
        .collect();
    for root in locals.iter_mut().filter(|root| root.name.starts_with('(')) {
        let Some((name, place)) = root.place.as_ref().and_then(|place| place.split_once(" in "))
        else {
            continue;
        };
        if root
            .value
            .as_ref()
            .and_then(Value::address)
            .is_some_and(|address| names.contains(&(address, name.to_owned())))
        {
            (root.name, root.place) = (name.to_owned(), Some(place.to_owned()));
        }
    }
}
