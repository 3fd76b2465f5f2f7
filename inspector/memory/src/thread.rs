//! Threads, their registers, and what ended the program.

use std::fmt;

use crate::Machine;

/// A thread's registers, by the DWARF numbers of the target's machine, on Windows too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    /// The instruction pointer. 0 where the target records no registers.
    pub pc: u64,
    /// The stack pointer.
    pub sp: u64,
    values: Vec<(u16, u128)>,
}

impl Registers {
    /// A register, or the low half of a vector register.
    pub fn get(&self, number: u16) -> Option<u64> {
        self.wide(number).map(|value| value as u64)
    }

    /// A register of up to 128 bits.
    pub fn wide(&self, number: u16) -> Option<u128> {
        self.iter().find(|entry| entry.0 == number).map(|entry| entry.1)
    }

    /// Gives a register a value.
    pub fn set(&mut self, number: u16, value: u128) {
        self.values.retain(|entry| entry.0 != number);
        self.values.push((number, value));
    }

    /// Every known register, general and vector, with its number.
    pub fn iter(&self) -> impl Iterator<Item = (u16, u128)> + '_ {
        self.values.iter().copied()
    }

    /// Whether the target records no registers for this thread.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Only an instruction pointer and a stack pointer.
    pub fn with_pc_and_sp(machine: Machine, pc: u64, sp: u64) -> Registers {
        let numbered =
            |(pc_number, sp_number)| vec![(pc_number, pc.into()), (sp_number, sp.into())];
        Registers { pc, sp, values: pc_and_sp_numbers(machine).map(numbered).unwrap_or_default() }
    }

    /// Fills in `pc` and `sp` from the numbered registers.
    pub(crate) fn find_pc_and_sp(&mut self, machine: Machine) {
        if let Some((pc, sp)) = pc_and_sp_numbers(machine) {
            (self.pc, self.sp) = (self.get(pc).unwrap_or(0), self.get(sp).unwrap_or(0));
        }
    }
}

fn pc_and_sp_numbers(machine: Machine) -> Option<(u16, u16)> {
    match machine {
        Machine::X86_64 => Some((16, 7)),
        Machine::X86 => Some((8, 4)),
        Machine::Aarch64 => Some((32, 31)),
        Machine::Other => None,
    }
}

/// One thread.
#[derive(Clone, Debug, Default)]
pub struct Thread {
    /// The operating system's ID.
    pub id: u64,
    /// Its name, where the target records one.
    pub name: Option<String>,
    /// Its registers.
    pub registers: Registers,
    /// `fs_base`, the base of `gs` on 32-bit x86, `tpidr_el0`, or on Windows the address of the TEB.
    pub thread_pointer: Option<u64>,
}

/// The signal or exception that ended the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Crash {
    /// The signal's number or the exception's code.
    pub code: u32,
    /// Such as `SIGSEGV` or `EXCEPTION_ACCESS_VIOLATION_WRITE`.
    pub name: String,
    /// Such as `address not mapped`.
    pub detail: Option<String>,
    /// The address whose access faulted.
    pub address: Option<u64>,
    /// The ID of the thread that it struck.
    pub thread: u64,
    /// What else the system recorded about it.
    pub record: CrashRecord,
}

/// The part of a [`Crash`] that depends on the operating system.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum CrashRecord {
    /// Nothing more is known.
    #[default]
    None,
    /// Linux's `siginfo`.
    Signal {
        /// `si_code`, which is positive if the kernel raised the signal.
        code: i32,
        /// The ID of the process that sent it, if one did.
        sender: Option<u32>,
    },
    /// The parameters of a Windows exception.
    Exception(Vec<u64>),
}

impl fmt::Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if let Some(detail) = &self.detail {
            write!(f, " ({detail})")?;
        }
        self.address.map_or(Ok(()), |address| write!(f, " at {address:#x}"))
    }
}
