//! Parked fibers: unwinds a stack from the registers that a layout gives, and rejects stale contexts.
//!
//! A context keeps its registers after its fiber was resumed, and even after it has ended.

use super::search::{MAX_FRAMES, own_modules};
use super::{Task, TaskFrame, TaskKind, own_type, stack_scan};
use crate::allocators::inventory::Inventory;
use crate::graph::roots::is_system_library;
use crate::ranges::Ranges;
use rookscope_memory::{Machine, Registers, Thread};
use rookscope_symbols::{Kind, Stack, Symbols, TypeId};
use rookscope_values::{Child, FiberLayout, Inspector, Item, Key, Shape, Value};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A layout gives no more registers than this.
const MAX_REGISTERS: usize = 128;
/// How much of a module is searched for the name of an import.
const MAX_IMPORT_BYTES: u64 = 16 << 20;
/// The functions that a new fiber's first function returns to.
const FIBER_STARTS: [&str; 2] = ["make_fcontext", "makecontext"];
/// Where a fiber of Boost.Fiber stays from its end until it is joined.
const BOOST_FIBER_END: &str = "boost::fibers::scheduler::terminate";
/// On x86-64, glibc's `__start_context` has no public symbol. It starts with `mov %rbx, %rsp`.
const START_CONTEXT: [&[u8]; 2] =
    [&[0x48, 0x89, 0xdc], &[0xf3, 0x0f, 0x1e, 0xfa, 0x48, 0x89, 0xdc]];
/// How far into `__start_context` its last call returns to.
const START_CONTEXT_LENGTH: u64 = 128;

pub(super) fn are_possible(inspector: &Inspector) -> bool {
    let symbols = inspector.symbols();
    let has = |path| own_type(symbols, path).is_some();
    inspector.describes_fibers()
        || has("boost::context::fiber")
        || has("boost::context::continuation")
        || stack_scan::boost_start(symbols).is_some()
        // Many programs have the type only for their signal handlers.
        || has("ucontext_t") && own_modules(symbols).any(|it| may_make_contexts(symbols, it))
}

/// Whether a module has or imports `makecontext`. The names of its imports lie near its start.
fn may_make_contexts(symbols: &Symbols, module: usize) -> bool {
    const NAME: &str = "makecontext";
    let (target, base) = (symbols.target(), symbols.modules()[module].base);
    let end = target.region_at(base).map_or(base, |region| region.range.end);
    let mut start = vec![0; (end - base).min(MAX_IMPORT_BYTES) as usize];
    target.read(base, &mut start).is_err()
        || start.windows(NAME.len()).any(|bytes| bytes == NAME.as_bytes())
        || symbols.symbol_address(module, NAME).is_some()
}

pub(super) fn is_fiber(inspector: &Inspector, ty: TypeId) -> bool {
    !layouts_of(inspector, ty).is_empty()
}

fn layouts_of(inspector: &Inspector, ty: TypeId) -> Vec<FiberLayout> {
    let symbols = inspector.symbols();
    match symbols.ty(symbols.strip(ty)).kind {
        Kind::Record(_) => inspector.fiber_layouts(ty),
        _ => Vec::new(),
    }
}

/// A register's DWARF number.
fn register_number(machine: Machine, name: &str) -> Option<u16> {
    let numbered = |prefix, all: Range<u16>| {
        name.strip_prefix(prefix)?.parse().ok().filter(|number| all.contains(number))
    };
    let among = |names: [&str; 8]| names.iter().position(|it| *it == name).map(|it| it as u16);
    match machine {
        Machine::X86_64 => among(["rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"])
            .or_else(|| numbered('r', 8..16)),
        Machine::X86 => among(["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"]),
        Machine::Aarch64 => numbered('x', 0..31),
        Machine::Other => None,
    }
}

/// What a layout says of one fiber.
#[derive(Default)]
pub(super) struct Context {
    pub(super) pc: u64,
    pub(super) sp: u64,
    /// The other registers, by their DWARF numbers.
    pub(super) others: Vec<(u16, u64)>,
    pub(super) stack: Option<Range<u64>>,
    pub(super) id: Option<String>,
}

impl Context {
    /// `None` if the layout gives no `pc` or `sp`, or names another machine's registers.
    fn read(inspector: &Inspector, value: &Value) -> Option<Context> {
        let Shape::Layout(view) = inspector.shape(value) else { return None };
        let number = |value: &Value| match inspector.content(value).ok()? {
            Shape::Integer(number) => Some(number.bits as u64),
            Shape::Pointer { address, .. } => Some(address),
            Shape::Text(text) => Some(text.address),
            _ => None,
        };
        let arch = inspector.target().arch();
        let mask = u64::MAX >> (64 - 8 * u32::from(arch.pointer_size));
        let (mut context, mut stack, mut stack_size) = (Context::default(), None, None);
        for child in view.children().take(MAX_REGISTERS) {
            let (name, value) = match child {
                Child::Field { name, value } => (name.to_owned(), value),
                Child::Item(Item { key: Some(Key::Label(label)), value, .. }) => {
                    (inspector.join(&label), value)
                }
                _ => continue,
            };
            let word = || number(&value).map(|word| word & mask);
            match name.as_str() {
                "name" => context.id = Some(inspector.line(&value)),
                "pc" => context.pc = word()?,
                "sp" => context.sp = word()?,
                "stack" => stack = word(),
                "stack_size" => stack_size = word(),
                name => context.others.push((register_number(arch.machine, name)?, word()?)),
            }
        }
        let stack = stack.zip(stack_size).map(|(start, size)| start..start.saturating_add(size));
        context.stack = stack.filter(|stack| stack.contains(&context.sp));
        (context.pc != 0 && context.sp != 0).then_some(context)
    }
}

/// A context's stack, as far as it is the fiber's own.
struct Unwound {
    context: Context,
    stack: Stack,
    length: usize,
    is_started: bool,
    cut_short: Option<String>,
}

/// The fibers found so far.
pub(super) struct Fibers<'a> {
    inspector: &'a Inspector,
    inventory: &'a Inventory,
    threads: &'a [Stack],
    /// The memory of the threads' frames.
    in_use: Ranges,
    layouts: FxHashMap<TypeId, Vec<FiberLayout>>,
    /// For the stack pointer of each fiber, the position of its task.
    by_sp: FxHashMap<u64, usize>,
    /// Each task, and the positions of its frames.
    tasks: Vec<(Task, Range<usize>)>,
    frames: Vec<TaskFrame>,
}

impl<'a> Fibers<'a> {
    pub(super) fn new(
        inspector: &'a Inspector,
        inventory: &'a Inventory,
        threads: &'a [Stack],
    ) -> Self {
        let symbols = inspector.symbols();
        let extents = threads.iter().flat_map(|stack| {
            // A signal's frame may lead from one stack to another.
            let signals = symbols.signal_frames(stack);
            // Beyond the start of a fiber, the unwinder can only guess.
            let own = (0..stack.len())
                .take_while(move |&it| it == 0 || !is_fiber_start(symbols, stack, it));
            own.filter(move |it| signals.binary_search(it).is_err()).filter_map(move |it| {
                Some(symbols.registers(stack, it)?.sp..symbols.frame_base(stack, it)?)
            })
        });
        let in_use = Ranges::new(extents.filter(|extent| !extent.is_empty()).collect());
        let (layouts, by_sp, tasks, frames) = Default::default();
        Fibers { inspector, inventory, threads, in_use, layouts, by_sp, tasks, frames }
    }

    pub(super) fn frames(&self) -> &[TaskFrame] {
        &self.frames
    }

    /// Adds the object at `address` if it is a parked fiber, and returns the address of its task.
    pub(super) fn add(&mut self, ty: TypeId, address: u64) -> Option<u64> {
        let inspector = self.inspector;
        let layouts = self.layouts.entry(ty).or_insert_with(|| layouts_of(inspector, ty));
        let contexts = layouts.iter().filter_map(|it| Context::read(inspector, &it.at(address)));
        let contexts = contexts.collect();
        self.add_one_of(contexts, address, false)
    }

    /// Adds the reading of a context that gives the best stack. With `must_be_whole`, that has to
    /// reach the fiber's first function.
    pub(super) fn add_one_of(
        &mut self,
        contexts: Vec<Context>,
        address: u64,
        must_be_whole: bool,
    ) -> Option<u64> {
        if let Some(&known) = contexts.iter().find_map(|context| self.by_sp.get(&context.sp)) {
            // An engine's own object may name the fiber that a context inside it has given already.
            let task = &mut self.tasks[known].0;
            task.id = contexts.into_iter().find_map(|context| context.id).or(task.id.take());
            return Some(task.address);
        }
        let unwound = contexts.into_iter().filter_map(|context| self.unwind(context));
        let best = unwound.min_by_key(|it| (it.cut_short.is_some(), !it.is_started))?;
        if must_be_whole && best.cut_short.is_some() || self.is_running(&best) {
            return None;
        }
        let Unwound { context, stack, length, is_started, cut_short } = best;
        let (symbols, first) = (self.inspector.symbols(), self.frames.len());
        let innermost = symbols.code_address(&stack, 0);
        for number in 0..length {
            let Some(mut frame) = symbols.frame(&stack, number) else { break };
            if Some(frame.pc) == innermost {
                frame.pc = context.pc;
            }
            let is_system =
                frame.module.is_some_and(|it| is_system_library(&symbols.modules()[it]));
            let has_locals = is_started && !is_system;
            let locals = if has_locals { symbols.locals(&stack, number) } else { Vec::new() };
            self.frames.push(TaskFrame { frame, locals });
        }
        let task = Task::new(TaskKind::Fiber, address, Vec::new());
        self.tasks.push((
            Task { id: context.id, is_started: Some(is_started), cut_short, ..task },
            first..self.frames.len(),
        ));
        self.by_sp.insert(context.sp, self.tasks.len() - 1);
        Some(address)
    }

    /// `None` if the context holds no fiber, or one that has ended.
    fn unwind(&self, context: Context) -> Option<Unwound> {
        let (symbols, target) = (self.inspector.symbols(), self.inspector.target());
        let &Context { pc, sp, .. } = &context;
        if !is_module_code(symbols, pc)
            || target.bytes_at(sp).is_none()
            || self.inventory.is_freed(sp)
        {
            return None;
        }
        let is_started = symbols.symbol_at(pc).is_none_or(|symbol| symbol.address != pc);
        // The fiber is inside the call that parked it, which ends just before `pc`.
        let at = pc - u64::from(is_started);
        let mut registers = Registers::with_pc_and_sp(target.arch().machine, at, sp);
        context.others.iter().for_each(|&(number, value)| registers.set(number, value.into()));
        let stack = symbols.stack(&Thread { registers, ..Thread::default() });
        let (mut length, mut cut_short) = (stack.len(), stack.cut_short().map(String::from));
        if length > MAX_FRAMES {
            (length, cut_short) =
                (MAX_FRAMES, Some(format!("it has more than {MAX_FRAMES} frames")));
        }
        let unwound = length;
        for number in 1..unwound {
            let pc = symbols.registers(&stack, number)?.pc;
            if start_context_before(symbols, pc).is_some_and(|distance| distance > 0) {
                // The call that leaves an ended fiber has replaced its first return address.
                return None;
            }
            if symbols.symbol_at(pc).is_some_and(|symbol| symbol.name == BOOST_FIBER_END) {
                return None;
            }
            if is_fiber_start(symbols, &stack, number) {
                (length, cut_short) = (number, None);
                break;
            }
            if !is_module_code(symbols, pc) {
                length = number;
                break;
            }
        }
        let word = u64::from(target.arch().pointer_size);
        let last_base = length.checked_sub(1).and_then(|last| symbols.frame_base(&stack, last));
        if last_base.is_some_and(|base| target.read_pointer(base.wrapping_sub(word)) == Ok(0)) {
            // An engine's first function has nothing to return to.
            cut_short = None;
        }
        if !is_started {
            (length, cut_short) = (length.min(1), None);
        }
        Some(Unwound { context, stack, length, is_started, cut_short })
    }

    /// Whether a thread is on this stack, so that the context is from an earlier time.
    fn is_running(&self, unwound: &Unwound) -> bool {
        let Unwound { context, stack, length, cut_short, .. } = unwound;
        let symbols = self.inspector.symbols();
        let mut pointers = (0..*length).filter_map(|it| Some(symbols.registers(stack, it)?.sp));
        let block =
            self.inventory.blocks.find(context.sp).map(|it| self.inventory.blocks[it as usize]);
        let region = symbols.target().region_at(context.sp).map(|region| region.range.clone());
        // A block or a mapping may hold several stacks. So a thread that runs somewhere in it shows the
        // context to be stale only if the context's own stack could not be unwound.
        let around =
            block.map(|it| it.start()..it.end()).or(region).filter(|_| cut_short.is_some());
        let is_on = |extent: &Range<u64>| {
            self.threads.iter().any(|it| extent.contains(&it.thread().registers.sp))
        };
        pointers.any(|sp| self.in_use.contains(sp))
            || context.stack.as_ref().or(around.as_ref()).is_some_and(is_on)
    }

    pub(super) fn finish(self) -> Vec<Task> {
        let mut frames = self.frames.into_iter();
        let with_frames = |(task, own): (Task, Range<usize>)| Task {
            frames: frames.by_ref().take(own.len()).collect(),
            ..task
        };
        self.tasks.into_iter().map(with_frames).collect()
    }
}

/// Whether `address` lies in the code of a module. Unlike the unwinder, this does not accept other
/// executable memory, because it judges arbitrary words.
pub(super) fn is_module_code(symbols: &Symbols, address: u64) -> bool {
    // A dump may not say what the program could do with the pages that it leaves out.
    let region = || symbols.target().region_at(address);
    symbols.module_at(address).is_some()
        && region().is_none_or(|it| it.permissions.execute || !it.dumped && !it.permissions.write)
}

/// Whether a frame is that of the library's code to which a fiber's first function returns.
fn is_fiber_start(symbols: &Symbols, stack: &Stack, frame: usize) -> bool {
    let Some(&Registers { pc, .. }) = symbols.registers(stack, frame) else { return false };
    let symbol = symbols.symbol_at(pc.wrapping_sub(1));
    symbol.is_some_and(|symbol| FIBER_STARTS.iter().any(|start| symbol.name.ends_with(start)))
        || start_context_before(symbols, pc).is_some()
}

/// If `pc` is in glibc's `__start_context`, how far.
fn start_context_before(symbols: &Symbols, pc: u64) -> Option<u64> {
    let target = symbols.target();
    let symbol = symbols.symbol_at(pc);
    if target.arch().machine != Machine::X86_64
        || symbol.is_some_and(|symbol| symbol.name != "__start_context")
    {
        return None;
    }
    let is_start = |distance: &u64| {
        let code = target.bytes_at(pc.wrapping_sub(*distance)).unwrap_or_default();
        // It goes on with `mov (%rsp), %rdi`.
        let rest = START_CONTEXT.iter().find_map(|start| code.strip_prefix(*start));
        rest.is_some_and(|rest| rest.starts_with(&[0x48, 0x8b, 0x3c, 0x24]))
    };
    (0..START_CONTEXT_LENGTH).find(is_start)
}
