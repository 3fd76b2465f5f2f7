//! Works out, from the calls that debug info lists, the functions that left by a tail call.

use foldhash::{HashMap, HashSet};
use rookscope_memory::{Registers, Thread};

use super::{Activation, FrameKind, MachineFrame};
use crate::Symbols;

/// How many tail calls are tried between one pair of functions.
const MAX_TRIES: usize = 1000;
const MAX_CHAIN: usize = 32;

struct TailCallSearch<'a> {
    symbols: &'a Symbols,
    goal: u64,
    tries: usize,
    path: Vec<u64>,
    found: Vec<Vec<u64>>,
}

impl TailCallSearch<'_> {
    /// Follows the tail calls of a function. It gives `None` if the target of any of them is
    /// unknown.
    fn visit(&mut self, function: u64) -> Option<()> {
        for call in self.symbols.debug_info_at(function)?.tail_calls(self.symbols, function)? {
            if self.path.contains(&call.return_address) {
                continue;
            }
            self.tries += 1;
            (self.tries < MAX_TRIES && self.path.len() < MAX_CHAIN).then_some(())?;
            self.path.push(call.return_address);
            match self.symbols.function_start(call.target)? {
                next if next == self.goal => self.found.push(self.path.clone()),
                next => self.visit(next)?,
            }
            self.path.pop();
        }
        Some(())
    }
}

impl Symbols {
    /// Where the function around `address` is entered.
    pub fn function_start(&self, address: u64) -> Option<u64> {
        let described = self.debug_info_at(address).and_then(|info| info.function_start(address));
        described.or_else(|| Some(self.symbol_at(address)?.address))
    }

    /// Every way from one function to another by tail calls, as the addresses after the jumps.
    pub(crate) fn tail_paths(&self, from: u64, goal: u64) -> Option<Vec<Vec<u64>>> {
        let mut search =
            TailCallSearch { symbols: self, goal, tries: 0, path: Vec::new(), found: Vec::new() };
        search.visit(from).map(|()| search.found)
    }

    /// The function that a frame called.
    pub(crate) fn called_by(&self, caller: MachineFrame<'_>) -> Option<u64> {
        self.function_start(self.debug_info_at(caller.activation().at)?.call_target(self, caller)?)
    }

    pub(super) fn with_tail_calls(
        &self,
        thread: &Thread,
        activations: Vec<Activation>,
    ) -> Vec<Activation> {
        let mut jumps = HashMap::default();
        // Recursion repeats a few pairs many times, and nearly all pairs have nothing between them.
        let mut direct = HashSet::default();
        for (position, callee) in activations.iter().enumerate() {
            let Some(caller) = MachineFrame { thread, outwards: &activations[position..] }.caller()
            else {
                break;
            };
            let pair = (callee.at, caller.activation().at);
            if callee.kind == FrameKind::Signal || direct.contains(&pair) {
                continue;
            }
            match self.jumps_between(caller, callee).filter(|found| !found.is_empty()) {
                Some(found) => drop(jumps.insert(position, found)),
                None => drop(direct.insert(pair)),
            }
        }
        let mut all = Vec::with_capacity(activations.len());
        for (position, activation) in activations.into_iter().enumerate() {
            all.push(activation);
            for pc in jumps.remove(&position).into_iter().flatten().rev() {
                // A tail call's registers and stack have been reused, so only its address is known.
                let mut registers = Registers::default();
                registers.pc = pc;
                all.push(Activation {
                    registers,
                    at: pc.wrapping_sub(1),
                    cfa: None,
                    kind: FrameKind::TailCall,
                    is_guessed: false,
                });
            }
        }
        all
    }

    /// The tail calls that must have been made, in order: those with which all paths start or end.
    fn jumps_between(&self, caller: MachineFrame<'_>, callee: &Activation) -> Option<Vec<u64>> {
        let (called, goal) = (self.called_by(caller)?, self.function_start(callee.at)?);
        let paths = self.tail_paths(Some(called).filter(|&called| called != goal)?, goal)?;
        let shortest = paths.iter().min_by_key(|path| path.len())?;
        let first = (0..shortest.len())
            .take_while(|&n| paths.iter().all(|path| path[n] == shortest[n]))
            .count();
        let from_end = |path: &[u64], n: usize| path[path.len() - 1 - n];
        let agree =
            |&n: &usize| paths.iter().all(|path| from_end(path, n) == from_end(shortest, n));
        let last = (0..shortest.len() - first).take_while(agree).count();
        Some([&shortest[..first], &shortest[shortest.len() - last..]].concat())
    }
}
