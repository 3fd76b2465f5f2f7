//! Builds a target in memory, so that a unit test needs no compiler and no core.
//!
//! This has bytes, mappings, modules and threads. `rookscope_symbols::synthetic::Program` adds
//! types, variables and frames. A mistake in a test, such as a write to an unmapped address, panics.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::address_space::{AddressSpaceBuilder, Backing};
use crate::dump::Dump;
use crate::{
    Arch, ByteOrder, Cause, Crash, Facts, Kind, Module, Permissions, Region, Registers, Target,
    Thread,
};

/// Up to this size a mapping is one run of bytes, as in a core. The unwritten end of a larger one
/// takes no memory.
const MAX_EAGER_BYTES: u64 = 4 << 20;

/// A core under construction.
///
/// ```
/// use rookscope_memory::{Cause, synthetic::TargetBuilder};
///
/// let mut core = TargetBuilder::default();
/// core.map(0x1000..0x3000);
/// core.write_word(0x1008, 42);
/// core.omit(0x2000..0x3000, Cause::Truncated);
/// let target = core.build();
/// assert_eq!(target.read_pointer(0x1008), Ok(42));
/// assert_eq!(target.read_pointer(0x2000).unwrap_err().cause, Cause::Truncated);
/// ```
#[derive(Clone)]
pub struct TargetBuilder {
    /// Set here whatever has no method: the kind, the command line, the auxiliary vector, warnings.
    pub facts: Facts,
    /// For each mapping's start, its bytes up to the last one that was written.
    written: BTreeMap<u64, Vec<u8>>,
    omitted: Vec<(Range<u64>, Cause)>,
}

impl Default for TargetBuilder {
    /// An empty core from Linux on x86-64.
    fn default() -> Self {
        TargetBuilder::new(Arch::X86_64)
    }
}

impl TargetBuilder {
    /// An empty core.
    pub fn new(arch: Arch) -> TargetBuilder {
        let facts = Facts::new(Kind::Core, arch);
        TargetBuilder { facts, written: BTreeMap::new(), omitted: Vec::new() }
    }

    /// Adds anonymous, writable memory full of zeros. Change the result for other permissions or a file.
    pub fn map(&mut self, range: Range<u64>) -> &mut Region {
        let regions = &mut self.facts.regions;
        let position = regions.partition_point(|region| region.range.end <= range.start);
        let is_free = regions.get(position).is_none_or(|next| range.end <= next.range.start);
        assert!(is_free, "{range:#x?} overlaps another mapping");
        regions.insert(position, Region::anonymous(range, Permissions::READ_WRITE, true));
        &mut regions[position]
    }

    /// Leaves memory out of the dump, so that reading it fails with `cause`.
    pub fn omit(&mut self, range: Range<u64>, cause: Cause) {
        self.omitted.push((range, cause));
    }

    /// Writes bytes, which must lie within one mapping.
    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        let holds = |range: &Range<u64>| {
            range.contains(&address) && bytes.len() as u64 <= range.end - address
        };
        let Some(region) = self.facts.regions.iter().find(|region| holds(&region.range)) else {
            panic!("no mapping holds the {} bytes at {address:#x}", bytes.len());
        };
        let start = (address - region.range.start) as usize;
        let content = self.written.entry(region.range.start).or_default();
        content.resize(content.len().max(start + bytes.len()), 0);
        content[start..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Writes the low `size` bytes of `value`, at most eight, in the target's byte order.
    pub fn write_uint(&mut self, address: u64, size: usize, value: u64) {
        match self.facts.arch.byte_order {
            ByteOrder::Little => self.write(address, &value.to_le_bytes()[..size]),
            ByteOrder::Big => self.write(address, &value.to_be_bytes()[8 - size..]),
        }
    }

    /// Writes a pointer, or an integer of a pointer's width.
    pub fn write_word(&mut self, address: u64, value: u64) {
        self.write_uint(address, self.facts.arch.word(), value);
    }

    /// Writes words one after the other.
    pub fn write_words(&mut self, address: u64, values: &[u64]) {
        let addresses = (address..).step_by(self.facts.arch.word());
        addresses.zip(values).for_each(|(address, &value)| self.write_word(address, value));
    }

    /// Lists a module as loaded at `range`, without mapping it. The first module is the program.
    pub fn module(&mut self, path: &str, range: Range<u64>) -> &mut Module {
        let position = self.facts.modules.len();
        self.facts.modules.push(Module {
            path: path.into(),
            base: range.start,
            size: range.end - range.start,
            bias: range.start,
            is_main: position == 0,
            ..Module::default()
        });
        &mut self.facts.modules[position]
    }

    /// Adds a thread with an instruction pointer and a stack pointer, and no other registers.
    pub fn thread(&mut self, id: u64, pc: u64, sp: u64) -> &mut Thread {
        let position = self.facts.threads.len();
        let registers = Registers::with_pc_and_sp(self.facts.arch.machine, pc, sp);
        self.facts.threads.push(Thread { id, registers, ..Thread::default() });
        &mut self.facts.threads[position]
    }

    /// Records that a thread, which should be the first, faulted at `address`.
    pub fn segfault(&mut self, thread: u64, address: u64) {
        let (name, detail) = ("SIGSEGV".into(), Some("address not mapped".into()));
        self.facts.crash = Some(Crash {
            code: 11,
            name,
            detail,
            address: Some(address),
            thread,
            record: Default::default(),
        });
    }

    /// The target as it is now. The builder can go on, to make a second state of the same program.
    pub fn build(&self) -> Arc<dyn Target> {
        let (mut facts, mut space) = (self.facts.clone(), AddressSpaceBuilder::default());
        for (range, cause) in &self.omitted {
            space.add(range.clone(), Backing::Missing(*cause));
        }
        for Region { range, dumped, .. } in &mut facts.regions {
            let mut bytes = self.written.get(&range.start).cloned().unwrap_or_default();
            let eager = (range.end - range.start).min(MAX_EAGER_BYTES) as usize;
            bytes.extend_from_slice(&vec![0; eager.saturating_sub(bytes.len())]);
            space.add(range.clone(), Backing::Buffer(bytes.into(), 0));
            space.add(range.clone(), Backing::Zeros);
            let overlaps = |gap: &Range<u64>| gap.start < range.end && range.start < gap.end;
            *dumped &= !self.omitted.iter().any(|(gap, _)| overlaps(gap));
        }
        Arc::new(Dump { facts, space: space.build(Cause::Unmapped) })
    }
}
