//! Reads machine code, to learn what an instruction did and where its operands came from.
//!
//! `x86` and `aarch64` translate a decoder's result into one [`Instruction`] type, which keeps only
//! what moves or computes an address. `function` links a function's instructions, and `origin`
//! follows a value backwards through them. Nothing is executed.

mod aarch64;
mod function;
mod origin;
mod x86;

pub(crate) use origin::{Holder, Origin, Site, Step, constant_result};
use rookscope_memory::{Arch, Machine, Os, Registers, Target};

/// A general register, by its DWARF number.
pub(crate) type Register = u16;

/// `base + index * scale + offset`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sum {
    pub(crate) base: Option<Register>,
    pub(crate) index: Option<Index>,
    pub(crate) offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Index {
    pub(crate) register: Register,
    pub(crate) scale: u64,
    pub(crate) width: Width,
}

/// How many bytes of a value count, and how they are extended to a whole register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Width {
    pub(crate) bytes: u64,
    pub(crate) is_signed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Value(Sum, Width),
    /// What lies at the address.
    Memory(Sum, Width),
}

/// One read or write of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    pub(crate) address: Sum,
    /// 0 if it is not known.
    pub(crate) size: u64,
    pub(crate) is_write: bool,
}

/// Which instruction runs next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Flow {
    #[default]
    Next,
    /// The next one, or the one at this address.
    Branch(u64),
    Jump(Operand),
    Call(Operand),
    Return,
    /// None: the instruction exists to stop the program.
    Trap,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Instruction {
    pub(crate) address: u64,
    pub(crate) end: u64,
    pub(crate) flow: Flow,
    pub(crate) accesses: Vec<Access>,
    /// A bit for each general register that it may change.
    pub(crate) writes: u64,
    /// The new values of those registers, where they are simple enough.
    pub(crate) assignments: Vec<(Register, Operand)>,
    /// The values that it copies to memory, after their addresses.
    pub(crate) stores: Vec<(Sum, Operand)>,
    pub(crate) divisor: Option<Operand>,
}

impl Instruction {
    /// `None` if the target lacks the bytes, or they are no instruction.
    pub(crate) fn at(target: &dyn Target, address: u64) -> Option<Instruction> {
        let mut bytes = [0; 15];
        let count = match target.read(address, &mut bytes) {
            Ok(()) => bytes.len(),
            Err(fault) => (fault.address.wrapping_sub(address) as usize).min(bytes.len()),
        };
        Instruction::decode(target.arch(), &bytes[..count], address)
    }

    fn decode(arch: Arch, bytes: &[u8], address: u64) -> Option<Instruction> {
        let mut instruction = match arch.machine {
            Machine::X86_64 => x86::decode(64, bytes, address),
            Machine::X86 => x86::decode(32, bytes, address),
            Machine::Aarch64 => aarch64::decode(bytes, address),
            Machine::Other => None,
        }?;
        if matches!(instruction.flow, Flow::Call(_)) {
            instruction.writes = Convention::of(arch).scratch;
        }
        Some(instruction)
    }

    pub(crate) fn writes(&self, register: Register) -> bool {
        self.writes >> register & 1 != 0
    }
}

impl Width {
    pub(crate) const WHOLE: Width = Width::unsigned(8);

    pub(crate) const fn unsigned(bytes: u64) -> Width {
        Width { bytes, is_signed: false }
    }

    const fn signed(bytes: u64) -> Width {
        Width { bytes, is_signed: true }
    }

    pub(crate) fn extend(self, value: u64) -> u64 {
        let unused = 64 - 8 * self.bytes.clamp(1, 8);
        match self.is_signed {
            true => ((value << unused) as i64 >> unused) as u64,
            false => value << unused >> unused,
        }
    }
}

impl Index {
    fn new(register: Register, scale: u64) -> Index {
        Index { register, scale, width: Width::WHOLE }
    }
}

impl Sum {
    fn constant(offset: u64) -> Sum {
        Sum { offset, ..Sum::default() }
    }

    fn register(register: Register) -> Sum {
        Sum { base: Some(register), ..Sum::default() }
    }

    fn plus(self, offset: u64) -> Sum {
        Sum { offset: self.offset.wrapping_add(offset), ..self }
    }

    fn as_register(self) -> Option<Register> {
        self.base.filter(|_| self.index.is_none() && self.offset == 0)
    }

    /// Its value, if the registers that it needs are known.
    pub(crate) fn evaluate(self, arch: Arch, registers: &Registers) -> Option<u64> {
        let base = self.base.map_or(Some(0), |base| registers.get(base))?;
        let index = self.index.map_or(Some(0), |index| {
            Some(index.width.extend(registers.get(index.register)?).wrapping_mul(index.scale))
        })?;
        let sum = base.wrapping_add(index).wrapping_add(self.offset);
        Some(Width::unsigned(arch.pointer_size.into()).extend(sum))
    }

    /// As an assembler writes it: `rax+rcx*8+16`.
    pub(crate) fn describe(self, machine: Machine) -> String {
        let name = |register| register_name(machine, register);
        let index = self.index.map(|index| match index.scale {
            1 => name(index.register),
            scale => format!("{}*{scale}", name(index.register)),
        });
        let registers: Vec<_> = self.base.map(name).into_iter().chain(index).collect();
        match (registers.join("+"), self.offset as i64) {
            (registers, offset) if registers.is_empty() => format!("{offset:#x}"),
            (registers, 0) => registers,
            (registers, offset) => format!("{registers}{offset:+}"),
        }
    }
}

impl Operand {
    fn constant(value: u64) -> Operand {
        Operand::Value(Sum::constant(value), Width::WHOLE)
    }

    pub(crate) fn as_constant(self) -> Option<u64> {
        match self {
            Operand::Value(Sum { base: None, index: None, offset }, _) => Some(offset),
            _ => None,
        }
    }
}

pub(crate) fn register_name(machine: Machine, register: Register) -> String {
    const X86_64: [&str; 8] = ["rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"];
    const X86: [&str; 8] = ["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"];
    match (machine, usize::from(register)) {
        (Machine::X86_64, number @ ..8) => X86_64[number].into(),
        (Machine::X86, number @ ..8) => X86[number].into(),
        (Machine::Aarch64, 31) => "sp".into(),
        (Machine::Aarch64, number) => format!("x{number}"),
        (_, number) => format!("r{number}"),
    }
}

/// The roles that a calling convention gives to registers. A result is in register 0 in all of them.
pub(crate) struct Convention {
    pub(crate) stack_pointer: Register,
    pub(crate) frame_pointer: Register,
    /// The registers that pass the first integer and pointer arguments.
    pub(crate) arguments: &'static [Register],
    /// A bit for each register that a call may change.
    scratch: u64,
}

impl Convention {
    pub(crate) fn of(arch: Arch) -> Convention {
        let (stack_pointer, frame_pointer, arguments, scratch): (_, _, &[Register], _) =
            match arch.machine {
                Machine::X86_64 if arch.os == Os::Windows => (7, 6, &[2, 1, 8, 9], 0xf07),
                Machine::X86_64 => (7, 6, &[5, 4, 1, 2, 8, 9], 0xf37),
                Machine::X86 => (4, 5, &[], 0b111),
                Machine::Aarch64 | Machine::Other => (31, 29, &[0, 1, 2, 3, 4, 5], 0x4007_ffff),
            };
        Convention { stack_pointer, frame_pointer, arguments, scratch }
    }
}

#[cfg(test)]
mod tests;
