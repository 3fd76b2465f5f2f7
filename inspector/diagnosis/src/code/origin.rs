//! Follows a value backwards through a function, and on into its callers.
//!
//! At a crash the registers hold only the last step of `squad.rig->skin->bones`. The instructions
//! before it show the others: this register was loaded from 8 bytes past that one, and so on. Where
//! two paths through the function disagree, the origin is unknown.

use std::cell::Cell;
use std::rc::Rc;

use rookscope_memory::{Registers, Target};
use rookscope_symbols::{FrameKind, Stack, Symbols};

use super::function::{Function, Reach};
use super::{Convention, Flow, Instruction, Operand, Register, Sum, Width};

/// How many registers and stack slots are followed for one question.
const MAX_STEPS: u32 = 120;
/// A register that points at most this far above the stack pointer points into the frame.
const MAX_FRAME_SIZE: u64 = 16 << 20;
/// The most instructions in a stub that only jumps to a function of another module.
const MAX_STUB: u64 = 5;
/// A bit beside those of the registers: a function was called, and may have changed any memory.
const CALLED: u64 = 1 << 63;

/// A value, and how the program came by it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub(crate) value: Option<u64>,
    /// The places through which it was copied, the latest first. Any of them may be a variable.
    pub(crate) holders: Vec<Holder>,
    pub(crate) step: Step,
}

/// A place in a frame that held a value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Holder {
    /// A register, just before the instruction at `pc`.
    Register {
        frame: usize,
        register: Register,
        pc: u64,
    },
    Stack {
        address: u64,
    },
}

/// The operation that made a value.
#[derive(Clone, Debug, Default)]
pub(crate) enum Step {
    #[default]
    Unknown,
    /// With `is_recent`, nothing was called between this load and the crash.
    Load { address: Box<Origin>, size: u64, is_recent: bool },
    /// The sum of the offset and of each term times its factor. A constant has no terms.
    Sum { terms: Vec<(Origin, u64)>, offset: u64 },
    /// The result of a call, with the function's address and its first two arguments.
    Result { function: Option<u64>, arguments: Vec<Origin> },
}

impl Origin {
    /// The pointer to which offsets and indexes were added to make this address.
    pub(crate) fn base(&self) -> &Origin {
        let Step::Sum { terms, .. } = &self.step else { return self };
        let unscaled = terms.iter().filter(|term| term.1 == 1).map(|term| &term.0);
        // Of two registers that were added, the index is the smaller.
        let larger = unscaled
            .reduce(|first, second| if second.value > first.value { second } else { first });
        larger.map_or(self, Origin::base)
    }

    /// The load that gave the pointer in this address, then the one that gave its own, and so on.
    /// Each is its address, and whether it is recent.
    pub(crate) fn loads(&self) -> impl Iterator<Item = (&Origin, bool)> {
        fn load(origin: &Origin) -> Option<(&Origin, bool)> {
            match &origin.base().step {
                Step::Load { address, is_recent, .. } => Some((address, *is_recent)),
                _ => None,
            }
        }
        std::iter::successors(load(self), |(address, _)| load(address))
    }

    /// Adds what is known of the value that this one is a copy of, unless that contradicts it.
    fn copied_from(mut self, source: Origin, width: Width) -> Origin {
        let extended = source.value.map(|value| width.extend(value));
        if self.value.zip(extended).is_some_and(|(ours, theirs)| ours != theirs) {
            return self;
        }
        self.holders.extend(source.holders);
        Origin { value: self.value.or(extended), holders: self.holders, step: source.step }
    }
}

/// The instruction at which a frame stands: the one that was interrupted, or a call.
pub(crate) struct Site<'a> {
    symbols: &'a Symbols,
    stack: &'a Stack,
    frame: usize,
    registers: &'a Registers,
    function: Function,
    /// Whether the first instruction of `function` is where it is entered.
    has_entry: bool,
    position: usize,
    steps_left: Rc<Cell<u32>>,
}

impl<'a> Site<'a> {
    /// `None` if the frame's code cannot be read.
    pub(crate) fn of(symbols: &'a Symbols, stack: &'a Stack, frame: usize) -> Option<Site<'a>> {
        let (target, registers) = (&**symbols.target(), symbols.registers(stack, frame)?);
        let at = symbols.code_address(stack, frame)?;
        let whole = symbols.symbol_at(at).and_then(|symbol| {
            let function =
                Function::read(target, symbol.address..symbol.address.saturating_add(symbol.size));
            let position = function.position_of(at)?;
            // Data among the instructions would put the decoder out of step.
            let found = &function.instructions[position];
            let edge = if at == registers.pc { found.address } else { found.end };
            let is_cold_part =
                symbols.function_start(at).is_some_and(|start| start != symbol.address)
                    || symbol.name.contains(".cold");
            (edge == registers.pc).then_some((function, position, !is_cold_part))
        });
        let alone = || {
            let instruction = match at == registers.pc {
                true => Instruction::at(target, at),
                false => call_before(target, registers.pc),
            };
            Some((Function::new(vec![instruction?]), 0, false))
        };
        let (function, position, has_entry) = whole.or_else(alone)?;
        let steps_left = Rc::default();
        Some(Site { symbols, stack, frame, registers, function, has_entry, position, steps_left })
    }

    /// For a call that went nowhere: every register but the stack pointer is still the caller's.
    pub(crate) fn with_registers<'b>(self, registers: &'b Registers) -> Site<'b>
    where
        'a: 'b,
    {
        Site { registers, ..self }
    }

    /// For a call whose function has left no frame: the jump to `destination` with which that function
    /// ended. `frame` is the one that the jump arrived in.
    pub(crate) fn final_jump(&self, frame: usize, destination: u64) -> Option<Site<'a>> {
        let symbol = self.symbols.symbol_at(self.callee()?)?;
        let function = Function::read(
            self.target(),
            symbol.address..symbol.address.saturating_add(symbol.size),
        );
        let registers = self.symbols.registers(self.stack, frame)?;
        let mut site = Site { frame, has_entry: true, ..self.detached(function, 0, registers) };
        let positions = 0..site.function.instructions.len();
        let leads_there = |&position: &usize| {
            site.position = position;
            matches!(site.instruction().flow, Flow::Jump(it) if site.operand(it).value == Some(destination))
        };
        let all: Vec<_> = positions.filter(leads_there).collect();
        let [position] = all[..] else { return None };
        Some(Site { position, ..site })
    }

    pub(crate) fn instruction(&self) -> &Instruction {
        &self.function.instructions[self.position]
    }

    /// The origin of an address that the instruction uses.
    pub(crate) fn address(&self, sum: Sum) -> Origin {
        self.operand(Operand::Value(sum, self.word()))
    }

    /// The origin of one of the instruction's operands.
    pub(crate) fn operand(&self, operand: Operand) -> Origin {
        self.steps_left.set(MAX_STEPS);
        self.trace(operand, self.position, 0)
    }

    /// The origin of the nth integer or pointer that a call passes, counted from 0.
    pub(crate) fn argument(&self, nth: usize) -> Option<Origin> {
        let Convention { arguments, stack_pointer, .. } = self.convention();
        if arguments.is_empty() {
            let slot =
                Sum::register(stack_pointer).plus(self.word().bytes.checked_mul(nth as u64)?);
            return Some(self.operand(Operand::Memory(slot, self.word())));
        }
        Some(self.address(Sum::register(*arguments.get(nth)?)))
    }

    /// The function that a call goes to, past any stub.
    pub(crate) fn callee(&self) -> Option<u64> {
        self.steps_left.set(MAX_STEPS);
        self.callee_of(self.position, 0)
    }

    /// The addresses that are written out in the function's code, such as those of globals.
    pub(crate) fn constant_addresses(&self) -> impl Iterator<Item = u64> {
        let assigned = |it: &Instruction| {
            let sums = it
                .assignments
                .iter()
                .map(|(_, Operand::Value(sum, _) | Operand::Memory(sum, _))| *sum);
            sums.chain(it.accesses.iter().map(|access| access.address)).collect::<Vec<_>>()
        };
        let sums = self.function.instructions.iter().flat_map(assigned);
        sums.filter(|sum| sum.base.is_none()).map(|sum| sum.offset)
    }

    fn target(&self) -> &'a dyn Target {
        &**self.symbols.target()
    }

    fn convention(&self) -> Convention {
        Convention::of(self.target().arch())
    }

    fn word(&self) -> Width {
        Width::unsigned(self.target().arch().pointer_size.into())
    }

    fn take_step(&self) -> bool {
        self.steps_left.replace(self.steps_left.get().saturating_sub(1)) > 0
    }

    /// An operand of the instruction at `position`. `changed` has the registers written since.
    fn trace(&self, operand: Operand, position: usize, changed: u64) -> Origin {
        match operand {
            Operand::Value(sum, width) => {
                Origin::default().copied_from(self.sum(sum, position, changed), width)
            }
            Operand::Memory(sum, width) => self.load(sum, width, position, changed),
        }
    }

    fn sum(&self, sum: Sum, position: usize, changed: u64) -> Origin {
        if let Some(address) = self.stack_address(sum, changed) {
            return Origin { value: Some(address), ..Origin::default() };
        }
        if let Some(register) = sum.as_register() {
            return self.register(register, position, changed);
        }
        let term = |register, width| {
            self.trace(Operand::Value(Sum::register(register), width), position, changed)
        };
        let base = sum.base.map(|base| (term(base, Width::WHOLE), 1));
        let index = sum.index.map(|index| (term(index.register, index.width), index.scale));
        let terms: Vec<_> = base.into_iter().chain(index).collect();
        let value = terms.iter().try_fold(sum.offset, |total, (term, factor)| {
            Some(total.wrapping_add(term.value?.wrapping_mul(*factor)))
        });
        let value = value.map(|value| self.word().extend(value));
        Origin { value, holders: Vec::new(), step: Step::Sum { terms, offset: sum.offset } }
    }

    /// The address of a slot in the frame, if `sum` is one and its register has not changed.
    fn stack_address(&self, sum: Sum, changed: u64) -> Option<u64> {
        let Convention { stack_pointer, frame_pointer, .. } = self.convention();
        let base = sum.base.filter(|&base| sum.index.is_none() && changed >> base & 1 == 0)?;
        let value = self.registers.get(base)?;
        let is_frame = base == stack_pointer
            || base == frame_pointer
                && sum.offset != 0
                && value.wrapping_sub(self.registers.sp) < MAX_FRAME_SIZE;
        is_frame.then(|| self.word().extend(value.wrapping_add(sum.offset)))
    }

    fn load(&self, sum: Sum, width: Width, position: usize, changed: u64) -> Origin {
        let address = self.sum(sum, position, changed);
        let read = |address| self.target().read_uint(address, width.bytes as usize).ok();
        let value = address.value.and_then(read).map(|value| width.extend(value));
        let is_recent = changed & CALLED == 0;
        let step = Step::Load { address: address.into(), size: width.bytes, is_recent };
        let mut loaded = Origin { value, holders: Vec::new(), step };
        let Some(slot) = self.stack_address(sum, changed).filter(|_| self.take_step()) else {
            return loaded;
        };
        // A slot of the frame is a variable or a temporary, so look for what was put there.
        loaded.holders.push(Holder::Stack { address: slot });
        let overwrites = |it: &Instruction| {
            it.accesses.iter().any(|access| {
                let is_near = access.address.base == sum.base && access.address.index.is_none();
                access.is_write
                    && is_near
                    && sum.offset.wrapping_sub(access.address.offset) < access.size
            })
        };
        let reach = self.function.search_back(position, overwrites);
        let stored = reach.only().and_then(|store| {
            let (_, operand) =
                self.function.instructions[store].stores.iter().find(|it| it.0 == sum)?;
            Some(self.trace(*operand, store, self.also_changed(changed, &reach)))
        });
        match stored {
            Some(stored) => loaded.copied_from(stored, width),
            None => loaded,
        }
    }

    fn also_changed(&self, changed: u64, reach: &Reach) -> u64 {
        let instructions =
            reach.passed.iter().chain(&reach.found).map(|&at| &self.function.instructions[at]);
        instructions.fold(changed, |all, it| {
            all | it.writes | if matches!(it.flow, Flow::Call(_)) { CALLED } else { 0 }
        })
    }

    fn register(&self, register: Register, position: usize, changed: u64) -> Origin {
        let instructions = &self.function.instructions;
        let held_at = |pc| Holder::Register { frame: self.frame, register, pc };
        let mut origin = Origin {
            value: match changed >> register & 1 {
                0 => self.registers.get(register),
                _ => self.before_additions(register, position),
            },
            holders: vec![held_at(instructions[position].address)],
            step: Step::Unknown,
        };
        if !self.take_step() {
            return origin;
        }
        let reach = self.function.search_back(position, |it| it.writes(register));
        let is_argument =
            reach.found.is_empty() && reach.from_entry && !reach.from_elsewhere && self.has_entry;
        if reach.only().is_none() && !is_argument {
            return origin;
        }
        origin.value = origin.value.or_else(|| self.surviving_copy(register, &reach, changed));
        // Unoptimised code copies a value to its variable, and may go on using the register.
        let stores = reach.passed.iter().flat_map(|&at| &instructions[at].stores);
        let is_copy = |stored: &Operand| matches!(stored, Operand::Value(sum, _) if sum.as_register() == Some(register));
        let slots =
            stores.filter(|it| is_copy(&it.1)).filter_map(|it| self.stack_address(it.0, changed));
        origin.holders.extend(slots.map(|address| Holder::Stack { address }));

        let changed = self.also_changed(changed, &reach);
        let Some(definition) = reach.only() else {
            origin.holders.push(held_at(instructions[0].address));
            return origin
                .copied_from(self.passed_in(register, changed).unwrap_or_default(), Width::WHOLE);
        };
        let instruction = &instructions[definition];
        origin.holders.push(held_at(instruction.end));
        let assigned = instruction.assignments.iter().find(|it| it.0 == register);
        let source = match (assigned, instruction.flow) {
            (Some((_, operand)), _) => self.trace(*operand, definition, changed),
            (None, Flow::Call(_)) if register == 0 => self.result_of(definition, changed),
            _ => Origin::default(),
        };
        origin.copied_from(source, Width::WHOLE)
    }

    /// The value that a register had at `position`, if only constants have been added to it since.
    fn before_additions(&self, register: Register, position: usize) -> Option<u64> {
        let since = self.function.straight_run(position..self.position)?;
        since.iter().filter(|it| it.writes(register)).try_fold(
            self.registers.get(register)?,
            |value, it| match it.assignments.iter().find(|it| it.0 == register)?.1 {
                Operand::Value(Sum { base, index: None, offset }, width)
                    if base == Some(register) =>
                {
                    Some(width.extend(value.wrapping_sub(offset)))
                }
                _ => None,
            },
        )
    }

    /// The value of a register that has been overwritten, if another still has a copy of it.
    fn surviving_copy(&self, register: Register, reach: &Reach, changed: u64) -> Option<u64> {
        let copied = Operand::Value(Sum::register(register), self.word());
        reach.passed.iter().find_map(|&at| {
            let &(copy, _) =
                self.function.instructions[at].assignments.iter().find(|it| it.1 == copied)?;
            let is_last = || {
                self.function.search_back(self.position, |it| it.writes(copy)).only() == Some(at)
            };
            self.registers.get(copy).filter(|_| changed >> copy & 1 == 0 && is_last())
        })
    }

    fn result_of(&self, call: usize, changed: u64) -> Origin {
        let function = self.callee_of(call, changed);
        let registers = self.convention().arguments.iter().take(2);
        let arguments = registers.map(|&register| self.register(register, call, changed)).collect();
        Origin { step: Step::Result { function, arguments }, ..Origin::default() }
    }

    fn callee_of(&self, call: usize, changed: u64) -> Option<u64> {
        let Flow::Call(operand) = self.function.instructions[call].flow else { return None };
        let address = self.trace(operand, call, changed).value?;
        Some(self.past_stub(address).unwrap_or(address))
    }

    /// Where the code at `address` jumps, if it has no name of its own and does nothing else.
    fn past_stub(&self, address: u64) -> Option<u64> {
        if self.symbols.function_start(address).is_some() {
            return None;
        }
        let function = Function::read(self.target(), address..address.saturating_add(4 * MAX_STUB));
        let position = function.instructions.iter().position(|it| it.flow != Flow::Next)?;
        let Flow::Jump(operand) = function.instructions[position].flow else { return None };
        self.detached(function, position, &Registers::default()).trace(operand, position, 0).value
    }

    /// A site in code that no frame is running.
    fn detached<'b>(
        &self,
        function: Function,
        position: usize,
        registers: &'b Registers,
    ) -> Site<'b>
    where
        'a: 'b,
    {
        let (symbols, stack, frame) = (self.symbols, self.stack, self.frame);
        let steps_left = self.steps_left.clone();
        Site { symbols, stack, frame, registers, function, has_entry: false, position, steps_left }
    }

    /// The origin, in the caller, of an argument that arrived in `register`.
    fn passed_in(&self, register: Register, changed: u64) -> Option<Origin> {
        let (symbols, stack) = (self.symbols, self.stack);
        self.convention().arguments.contains(&register).then_some(())?;
        let kind = |frame| symbols.frame(stack, frame).map(|frame| frame.kind);
        let host = (self.frame..).find(|&frame| kind(frame) != Some(FrameKind::Inlined))?;
        let caller =
            Site { steps_left: self.steps_left.clone(), ..Site::of(symbols, stack, host + 1)? };
        // A function between the two that ended with a jump may have changed the arguments.
        let entry = self.function.instructions[0].address;
        let is_call = matches!(caller.instruction().flow, Flow::Call(_));
        (is_call && caller.callee_of(caller.position, 0).is_none_or(|callee| callee == entry))
            .then(|| caller.register(register, caller.position, changed & CALLED))
    }
}

/// The call instruction that ends at a return address, in code whose function is not known.
fn call_before(target: &dyn Target, end: u64) -> Option<Instruction> {
    // The lengths of calls, the commonest first. The end of a longer one may look like a shorter one.
    let mut candidates = [5, 4, 6, 7, 3, 2]
        .into_iter()
        .filter_map(|length| Instruction::at(target, end.checked_sub(length)?));
    candidates.find(|it| it.end == end && matches!(it.flow, Flow::Call(_)))
}

/// What the function at `address` returns, if that is a constant and it does nothing else.
pub(crate) fn constant_result(target: &dyn Target, address: u64) -> Option<u64> {
    const MAX_BYTES: u64 = 48;
    let function = Function::read(target, address..address.saturating_add(MAX_BYTES));
    let mut result = None;
    for instruction in &function.instructions {
        match instruction.flow {
            Flow::Return => return result,
            Flow::Next if instruction.writes(0) => {
                let assigned = instruction.assignments.iter().find(|it| it.0 == 0);
                result = match assigned.map(|it| it.1) {
                    // AArch64 makes an address in two steps.
                    Some(Operand::Value(Sum { base: Some(0), index: None, offset }, _)) => {
                        result.map(|page: u64| page.wrapping_add(offset))
                    }
                    operand => operand.and_then(Operand::as_constant),
                };
            }
            Flow::Next => {}
            _ => return None,
        }
    }
    None
}
