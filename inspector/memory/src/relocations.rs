//! Applies a loader's relocations, so that the pointers in a program file's data can be followed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::address_space::Backing;
use crate::{Arch, ByteOrder, MappedFile};

pub(crate) struct Relocations {
    arch: Arch,
    pointers: BTreeMap<u64, u64>,
    copied: usize,
}

impl Relocations {
    pub(crate) fn new(arch: Arch) -> Relocations {
        Relocations { arch, pointers: BTreeMap::new(), copied: 0 }
    }

    pub(crate) fn set(&mut self, address: u64, pointer: u64) {
        self.pointers.insert(address, pointer);
    }

    /// The bytes for `range`, which start at `offset` of `file`: a patched copy, if any pointer falls in it.
    pub(crate) fn apply(
        &mut self,
        file: &Arc<MappedFile>,
        offset: u64,
        range: &Range<u64>,
    ) -> Backing {
        let mut inside = self.pointers.range(range.clone()).peekable();
        if inside.peek().is_none() {
            return Backing::File(file.clone(), offset);
        }
        let rest = &file[offset.min(file.len() as u64) as usize..];
        // Sections do not overlap, so all copies together are no larger than the file.
        let len =
            (range.end - range.start).min(rest.len().min(file.len() - self.copied) as u64) as usize;
        self.copied += len;
        let (mut bytes, word) = (rest[..len].to_vec(), self.arch.word());
        for (address, pointer) in inside {
            let Some(slot) =
                bytes.get_mut((address - range.start) as usize..).and_then(|it| it.get_mut(..word))
            else {
                break;
            };
            slot.copy_from_slice(&pointer.to_le_bytes()[..word]);
            if self.arch.byte_order == ByteOrder::Big {
                slot.reverse();
            }
        }
        Backing::Buffer(bytes.into(), 0)
    }
}
