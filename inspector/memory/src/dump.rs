//! A target that does not change: facts, and an address space made of files.

use std::ops::Range;
use std::sync::Arc;

use crate::address_space::{AddressSpace, AddressSpaceBuilder, Backing};
use crate::{Arch, Cause, Facts, Fault, Kind, MappedFile, Permissions, Region, Target};

pub(crate) struct Dump {
    pub(crate) facts: Facts,
    pub(crate) space: AddressSpace,
}

impl Dump {
    /// Records which regions `file`, the dump itself, holds in full.
    pub(crate) fn mark_dumped_regions(&mut self, file: &Arc<MappedFile>) {
        for region in &mut self.facts.regions {
            region.dumped = self.space.is_from(file, region.range.clone());
        }
    }
}

impl Target for Dump {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    #[inline]
    fn run_at(&self, address: u64) -> Result<&[u8], Fault> {
        self.space.run_at(address)
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), Fault> {
        self.space.read(address, buffer)
    }

    fn past_zeros(&self, range: Range<u64>) -> u64 {
        self.space.past_zeros(range)
    }

    fn is_readable(&self, address: u64, len: u64) -> bool {
        self.space.is_readable(address, len)
    }
}

/// A target whose memory is the given blocks, each with its address.
pub fn from_bytes(arch: Arch, blocks: impl IntoIterator<Item = (u64, Vec<u8>)>) -> Arc<dyn Target> {
    let (mut facts, mut space) = (Facts::new(Kind::Raw, arch), AddressSpaceBuilder::default());
    for (address, bytes) in blocks {
        let range = address..address.saturating_add(bytes.len() as u64);
        facts.regions.push(Region::anonymous(range.clone(), Permissions::READ_WRITE, true));
        space.add(range, Backing::Buffer(bytes.into(), 0));
    }
    facts.regions.sort_by_key(|region| region.range.start);
    Arc::new(Dump { facts, space: space.build(Cause::Unmapped) })
}

pub(crate) fn truncation_warning(kind: Kind, len: u64, whole: u64) -> String {
    format!(
        "the {kind} is truncated: {} of {whole} bytes ({:.0}%) are missing, and what they held is unreadable.",
        whole - len,
        ((whole - len) as f64 * 100.0 / whole as f64).ceil()
    )
}
