//! How much of an allocator's memory is accounted for.

/// Whether the scan of an allocator can be trusted, and if not, why. The variants go from best to worst.
///
/// A reason is a clause in lower case that names the allocator, and holds no data of the program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Coverage {
    /// Every block was found, and the scan agrees with the allocator's own counters.
    #[default]
    Complete,
    /// The allocator, or this version of it, is not known, so its blocks are not listed.
    Unknown(String),
    /// The scan disagrees with the allocator's own counters, or passed over damage. Some blocks
    /// may be missing, or may be counted although they are free.
    Disagrees(String),
    /// Part of the heap is not in the dump. What only that part points to would look leaked.
    Missing(String),
}

impl Coverage {
    /// Why the coverage is not complete.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Complete => None,
            Self::Unknown(reason) | Self::Disagrees(reason) | Self::Missing(reason) => Some(reason),
        }
    }

    /// Becomes `other` if that is worse. Of two that are equally bad, the first stays.
    pub(crate) fn lower_to(&mut self, other: Coverage) {
        if other.severity() > self.severity() {
            *self = other;
        }
    }

    fn severity(&self) -> u8 {
        match self {
            Self::Complete => 0,
            Self::Unknown(_) => 1,
            Self::Disagrees(_) => 2,
            Self::Missing(_) => 3,
        }
    }
}

/// An allocator that was found in the target.
#[derive(Clone, Debug)]
pub struct AllocatorSummary {
    /// Such as `glibc malloc`, `jemalloc 5.3`, or the name of a layout's allocator.
    pub name: String,
    /// Its blocks in use, as it handed them out.
    pub in_use: crate::Usage,
    /// The free memory that it keeps from the system. `None` for a layout's allocator, which does not say.
    pub free_bytes: Option<u64>,
    pub coverage: Coverage,
}
