//! Finds the `co_await` at which a C++ coroutine is suspended. This is for x86-64.
//!
//! The frame records only the number of the suspension point, and the debug info does not say which
//! line has which number. But the instruction that stores a number has the line of its `co_await`.

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};
use rookscope_memory::{Machine, Os, Target};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// No more of a function's code is read.
const MAX_CODE: u64 = 1 << 20;
/// How many instructions may lie between a number's load into a register and its store.
const MAX_DISTANCE: usize = 24;
/// How many instructions a resuming function may run before it reads the number.
const MAX_PROLOGUE: usize = 32;
/// The number follows the addresses of the two functions.
const MIN_OFFSET: u64 = 16;

/// Where a frame keeps the number of its suspension point.
#[derive(Clone, Copy)]
pub(super) struct Index {
    pub(super) offset: u64,
    pub(super) size: u64,
}

/// An instruction that belongs to one suspension point.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub(super) number: u64,
    pub(super) address: u64,
    /// The DWARF number of the register that points to the frame.
    pub(super) register: u16,
    /// The optimiser merged the stores of several points, and this is only the way to that store.
    pub(super) is_guessed: bool,
}

/// A coroutine's instructions.
pub(super) struct Code(Vec<Instruction>);

impl Code {
    pub(super) fn read(target: &dyn Target, ranges: &[Range<u64>]) -> Code {
        let (arch, mut all) = (target.arch(), Vec::new());
        for range in
            ranges.iter().filter(|_| arch.machine == Machine::X86_64 && arch.os != Os::Windows)
        {
            let room = MAX_CODE.saturating_sub(all.len() as u64);
            let mut bytes = vec![0; range.end.saturating_sub(range.start).min(room) as usize];
            if target.read(range.start, &mut bytes).is_ok() {
                all.extend(Decoder::with_ip(64, &bytes, range.start, DecoderOptions::NONE));
            }
        }
        Code(all)
    }

    /// For a frame without a type: the byte that the resuming function reads before it first branches.
    pub(super) fn index(&self) -> Option<Index> {
        let prologue = self.0.iter().take(MAX_PROLOGUE).take_while(|it| !leaves(it));
        let mut reads = prologue.filter(|it| {
            let is_read = it.op1_kind() == OpKind::Memory
                || matches!(it.mnemonic(), Mnemonic::Cmp | Mnemonic::Test);
            is_read && it.memory_size().size() == 1 && frame_register(it).is_some()
        });
        Some(Index { offset: reads.next()?.memory_displacement64(), size: 1 })
    }

    pub(super) fn sites(&self, index: Index) -> Vec<Site> {
        let positions: FxHashMap<_, _> = self.0.iter().map(Instruction::ip).zip(0..).collect();
        let mut found = Vec::new();
        for (position, load) in self.0.iter().enumerate() {
            let Some(value) = constant(load) else { continue };
            let way = match load.op0_kind() {
                OpKind::Memory => Some((load, load.ip())),
                _ => self.store_after(position, &positions, index),
            };
            let Some((store, last_own)) = way else { continue };
            let Some((shift, register)) = stored_index(store, index) else { continue };
            let number = value >> shift & u64::MAX >> (64 - 8 * index.size.clamp(1, 8));
            found.push((
                Site { number, address: store.ip(), register, is_guessed: false },
                last_own,
            ));
        }
        let mut numbers = FxHashMap::<u64, (u64, bool)>::default();
        for (site, _) in &found {
            let (first, is_merged) = numbers.entry(site.address).or_insert((site.number, false));
            *is_merged |= *first != site.number;
        }
        let settle = |(site, last_own): (Site, u64)| match numbers[&site.address].1 {
            true => Site { address: last_own, is_guessed: true, ..site },
            false => site,
        };
        found.into_iter().map(settle).collect()
    }

    /// The instructions that run after the one at `address` without a branch, and those that lie
    /// before it, nearest first.
    pub(super) fn around(&self, address: u64) -> [Vec<u64>; 2] {
        let position = self.0.iter().position(|it| it.ip() == address).unwrap_or(self.0.len());
        let (before, after) = self.0.split_at(position);
        let goes_on = |it: &&Instruction| it.mnemonic() == Mnemonic::Call || !leaves(it);
        let after = after.iter().take(MAX_DISTANCE).take_while(goes_on);
        let before = before.iter().rev().take(MAX_DISTANCE);
        [after.map(Instruction::ip).collect(), before.map(Instruction::ip).collect()]
    }

    /// The store into the index of the register that is loaded at `position`. With it comes the last
    /// instruction on the way there that other suspension points do not share.
    fn store_after(
        &self,
        mut position: usize,
        positions: &FxHashMap<u64, usize>,
        index: Index,
    ) -> Option<(&Instruction, u64)> {
        let (register, mut last_own) =
            (self.0[position].op0_register().full_register(), self.0[position].ip());
        let is_it =
            |kind, named: Register| kind == OpKind::Register && named.full_register() == register;
        let mut has_jumped = false;
        for _ in 0..MAX_DISTANCE {
            position += 1;
            let next = self.0.get(position)?;
            if stored_index(next, index).is_some() && is_it(next.op1_kind(), next.op1_register()) {
                return Some((next, last_own));
            }
            let only_reads =
                matches!(next.mnemonic(), Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Push);
            if is_it(next.op0_kind(), next.op0_register()) && !only_reads
                || matches!(next.mnemonic(), Mnemonic::Call | Mnemonic::Ret | Mnemonic::Ud2)
            {
                return None;
            }
            if !has_jumped {
                last_own = next.ip();
            }
            if next.mnemonic() == Mnemonic::Jmp {
                position = positions.get(&next.near_branch_target())?.checked_sub(1)?;
                has_jumped = true;
            }
        }
        None
    }
}

fn leaves(instruction: &Instruction) -> bool {
    instruction.op0_kind() == OpKind::NearBranch64
        || matches!(instruction.mnemonic(), Mnemonic::Jmp | Mnemonic::Call | Mnemonic::Ret)
}

/// The constant that an instruction puts into its first operand.
fn constant(instruction: &Instruction) -> Option<u64> {
    let is_same = instruction.op0_kind() == OpKind::Register
        && instruction.op0_register() == instruction.op1_register();
    match instruction.mnemonic() {
        Mnemonic::Mov => instruction.try_immediate(1).ok(),
        Mnemonic::Xor if is_same => Some(0),
        _ => None,
    }
}

/// If an instruction's operand may be a member of the frame, the DWARF number of its base register.
fn frame_register(instruction: &Instruction) -> Option<u16> {
    use Register::*;
    let by_number = [RAX, RDX, RCX, RBX, RSI, RDI, RBP, None, R8, R9, R10, R11, R12, R13, R14, R15];
    let base = instruction.memory_base();
    let is_member = base != None
        && instruction.memory_index() == None
        && (MIN_OFFSET..1 << 31).contains(&instruction.memory_displacement64());
    by_number.iter().position(|&it| it == base && is_member).map(|number| number as u16)
}

/// If an instruction stores over the index: at which bit of its value that starts, and the base register.
fn stored_index(store: &Instruction, index: Index) -> Option<(u64, u16)> {
    let is_store = store.mnemonic() == Mnemonic::Mov && store.op0_kind() == OpKind::Memory;
    let before = index.offset.checked_sub(store.memory_displacement64()).filter(|_| is_store)?;
    let covers = before < 8 && before + index.size <= store.memory_size().size() as u64;
    Some((8 * before, frame_register(store).filter(|_| covers)?))
}
