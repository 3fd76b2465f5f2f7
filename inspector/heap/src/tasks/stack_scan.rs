//! Finds the fibers that no typed pointer leads to, by marks in memory. This is for x86-64.
//!
//! Schedulers keep their fibers in intrusive lists, behind `void*`, or in a library without debug info.

use super::fibers::{Context, Fibers};
use super::own_type;
use crate::allocators::inventory::Inventory;
use crate::searched::{self, for_each_run};
use crate::{Cancelled, Progress};
use rookscope_memory::{Machine, Target};
use rookscope_symbols::Symbols;
use rookscope_values::Inspector;
use std::ops::Range;

/// A `ucontext_t` that glibc has filled in points, from this offset, to its own floating-point state.
const FPREGS: u64 = 224;
const FPREGS_MEMORY: u64 = 424;
/// No context and no stack is smaller.
const MIN_BLOCK: u64 = 900;
/// Boost.Fiber and Boost.Coroutine2 keep a fiber's handle within this many bytes above its stack.
const CONTROL_BYTES: u64 = 8192;

/// The code of Boost.Context's `make_fcontext`, to which each of its fibers returns in the end.
pub(super) fn boost_start(symbols: &Symbols) -> Option<Range<u64>> {
    let mut modules = symbols.modules().iter().enumerate();
    let start = modules.find_map(|(position, module)| {
        let may_have_it = module.is_main || module.name().contains("boost_context");
        symbols.symbol_address(may_have_it.then_some(position)?, "make_fcontext")
    })?;
    Some(start..start.saturating_add(symbols.symbol_at(start)?.size))
}

pub(super) fn scan(
    inspector: &Inspector,
    inventory: &Inventory,
    fibers: &mut Fibers,
    progress: &Progress,
) -> Result<(), Cancelled> {
    let (symbols, target) = (inspector.symbols(), &**inspector.target());
    let ucontext = own_type(symbols, "ucontext_t").map(|candidate| symbols.resolve(&candidate));
    let boost = boost_start(symbols).unwrap_or_default();
    if target.arch().machine != Machine::X86_64 || ucontext.is_none() && boost.is_empty() {
        return Ok(());
    }
    let blocks = inventory.blocks.iter().filter(|block| block.size() >= MIN_BLOCK);
    let blocks = blocks.map(|block| (block.payload()..block.end(), true));
    // Outside blocks, a saved context may be stale, so only the tops of Boost's stacks are looked for.
    let mapped = searched::regions(target).filter(|it| it.file.is_none() && !boost.is_empty());
    let mapped = mapped.flat_map(|region| inventory.managed.outside(region.range.clone()));
    for (range, is_block) in blocks.chain(mapped.map(|range| (range, false))) {
        progress.check()?;
        let (mut contexts, mut tops) = (Vec::new(), Vec::new());
        for_each_run(target, range.start.saturating_add(7) & !7..range.end, |start, run| {
            for (at, word) in (start..=u64::MAX).step_by(8).zip(run.as_chunks().0) {
                let word = u64::from_le_bytes(*word);
                if word == at.wrapping_add(FPREGS_MEMORY - FPREGS) && is_block {
                    contexts.push(at.wrapping_sub(FPREGS));
                } else if boost.contains(&word) {
                    tops.push(at);
                }
            }
        });
        for (ty, address) in contexts.into_iter().filter_map(|at| Some((ucontext?, at))) {
            fibers.add(ty, address);
        }
        // The first return address lies just above the copy that `make_fcontext` left in a register's slot.
        let mut bottom = range.start;
        for (position, &top) in tops.iter().enumerate() {
            if tops.get(position + 1).is_some_and(|next| next - top <= 128) {
                continue;
            }
            for slot in (top..range.end.min(top.saturating_add(CONTROL_BYTES))).step_by(8) {
                let handle = target.read_pointer(slot).ok().filter(|it| (bottom..top).contains(it));
                let contexts = handle.map(|it| pushed_by_boost(target, it)).unwrap_or_default();
                if !contexts.is_empty() && fibers.add_one_of(contexts, slot, true).is_some() {
                    break;
                }
            }
            bottom = top;
        }
    }
    Ok(())
}

/// The registers that a Boost.Context handle without a type may have saved, in each of the
/// arrangements that `fibers.layout` knows.
fn pushed_by_boost(target: &dyn Target, handle: u64) -> Vec<Context> {
    const REGISTERS: [u16; 6] = [12, 13, 14, 15, 3, 6];
    let read = |first: u64| {
        let sp = handle.checked_add(8 * (first + 7))?;
        let word = |index: u64| target.read_pointer(handle + 8 * (first + index)).ok();
        let others = REGISTERS.into_iter().zip(0..).map(|(number, at)| Some((number, word(at)?)));
        let others = others.collect::<Option<_>>()?;
        Some(Context { pc: word(6)?, sp, others, ..Context::default() })
    };
    [2, 1].into_iter().filter_map(read).collect()
}
