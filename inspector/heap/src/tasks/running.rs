//! Tells whether a coroutine or a future is running on a thread.
//!
//! Its own memory does not say: while it runs, it still records where it was last suspended.

use super::search::MAX_FRAMES;
use rookscope_symbols::{Location, Stack, Symbols};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::ops::Range;

/// Only this much of a frame is searched for the address of what it runs.
const MAX_FRAME_BYTES: u64 = 1 << 16;

/// The frames of all threads, by the name of their function.
pub(super) struct Running<'a> {
    symbols: &'a Symbols,
    frames: FxHashMap<String, Vec<ThreadFrame<'a>>>,
}

struct ThreadFrame<'a> {
    stack: &'a Stack,
    number: usize,
    addresses: OnceCell<Vec<u64>>,
}

impl<'a> Running<'a> {
    pub(super) fn new(symbols: &'a Symbols, stacks: &'a [Stack]) -> Self {
        let mut frames = FxHashMap::<_, Vec<_>>::default();
        for stack in stacks {
            for number in 0..stack.len().min(MAX_FRAMES) {
                let Some(name) = symbols.frame(stack, number).and_then(|it| it.function) else {
                    continue;
                };
                let frame = ThreadFrame { stack, number, addresses: OnceCell::new() };
                frames.entry(name).or_default().push(frame);
            }
        }
        Running { symbols, frames }
    }

    /// Whether a thread is in `function`, on behalf of the state that lies in `extent`.
    pub(super) fn has(&self, function: &str, extent: Range<u64>) -> bool {
        self.frames.get(function).into_iter().flatten().any(|frame| {
            let addresses = frame.addresses.get_or_init(|| self.addresses_in(frame));
            addresses.iter().any(|address| extent.contains(address))
        })
    }

    /// Where a frame keeps the locals that are not on its stack. If the debug info places none, any
    /// word of its registers and its stack may be that address.
    fn addresses_in(&self, &ThreadFrame { stack, number, .. }: &ThreadFrame) -> Vec<u64> {
        let (symbols, target) = (self.symbols, self.symbols.target());
        let Some(registers) = symbols.registers(stack, number) else { return Vec::new() };
        let end = symbols.frame_base(stack, number).unwrap_or(registers.sp);
        let own = registers.sp..end.min(registers.sp.saturating_add(MAX_FRAME_BYTES));
        let placed = symbols.locals(stack, number).into_iter().filter_map(|local| {
            let Location::Address(address) = local.variable.location else { return None };
            (!own.contains(&address)).then_some(address)
        });
        let placed: Vec<_> = placed.collect();
        if !placed.is_empty() {
            return placed;
        }
        let words = own.step_by(target.arch().pointer_size.into());
        let words = words.filter_map(|address| target.read_pointer(address).ok());
        words.chain(registers.iter().map(|(_, value)| value as u64)).collect()
    }
}
