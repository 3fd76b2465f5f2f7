//! The roots that have no type: words on stacks, in registers, and in data without debug info.
//!
//! A program may have millions of such words. Those that lie in the same sort of place are one root.

use super::roots::Roots;
use crate::Path;
use crate::allocators::blocks::Node;
use rookscope_values::Inspector;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A word outside all blocks and variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    At(u64),
    Register { thread: usize, value: u64 },
}

impl Word {
    pub(crate) fn path(self) -> Path {
        match self {
            Word::At(address) => Path::word(address),
            Word::Register { value, .. } => Path::pointer("void", value),
        }
    }

    /// Where it is, in words.
    pub(crate) fn place(self, inspector: &Inspector, roots: &Roots) -> String {
        match self {
            Word::At(address) => roots.describe(inspector, address),
            Word::Register { thread, .. } => format!("a register of thread {}", thread + 1),
        }
    }
}

/// What the words of one root have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Area {
    Stacks,
    Registers,
    Symbol(u64),
    /// The data of a module that no symbol covers.
    Module(usize),
    MappedFile(u64),
    Anonymous,
}

pub(crate) struct UntypedRoot {
    area: Area,
    pub(crate) first: Word,
    /// How many words it has.
    pub(crate) count: u64,
}

impl UntypedRoot {
    /// Where its words are. This is the same in every run of a program.
    pub(crate) fn area(&self, inspector: &Inspector, roots: &Roots) -> String {
        match self.area {
            Area::Stacks => "threads' stacks".into(),
            Area::Registers => "threads' registers".into(),
            _ => self.first.place(inspector, roots),
        }
    }
}

#[derive(Default)]
pub(crate) struct UntypedRoots {
    pub(crate) all: Vec<UntypedRoot>,
    /// The word that leads to each block that one of these roots holds.
    pub(crate) words: FxHashMap<Node, Word>,
    by_area: FxHashMap<Area, usize>,
    /// The last symbol that was looked up, since words come in order of address.
    last_symbol: Range<u64>,
}

impl UntypedRoots {
    /// Records that `word` leads to `block`, and returns the position of its root.
    pub(crate) fn add(
        &mut self,
        inspector: &Inspector,
        roots: &Roots,
        word: Word,
        block: Node,
    ) -> usize {
        let area = match word {
            Word::At(address) => self.area_of(inspector, roots, address),
            Word::Register { .. } => Area::Registers,
        };
        let position = *self.by_area.entry(area).or_insert_with(|| {
            self.all.push(UntypedRoot { area, first: word, count: 0 });
            self.all.len() - 1
        });
        self.all[position].count += 1;
        self.words.insert(block, word);
        position
    }

    fn area_of(&mut self, inspector: &Inspector, roots: &Roots, address: u64) -> Area {
        let symbols = inspector.symbols();
        if self.last_symbol.contains(&address) {
            return Area::Symbol(self.last_symbol.start);
        }
        if roots.thread_of(address).is_some() {
            return Area::Stacks;
        }
        match symbols.module_at(address) {
            Some(module) => symbols.symbol_at(address).map_or(Area::Module(module), |symbol| {
                self.last_symbol = symbol.address..symbol.address.saturating_add(symbol.size);
                Area::Symbol(symbol.address)
            }),
            None => match inspector.target().region_at(address) {
                Some(region) if region.file.is_some() => Area::MappedFile(region.range.start),
                _ => Area::Anonymous,
            },
        }
    }
}
