//! Reads an AArch64 target as its processor did, which ignores the top byte of an address.
//!
//! Android keeps a tag there in every heap pointer. Values keep their tags, as they did in the
//! program, so only the reads drop them.

use std::ops::Range;
use std::sync::Arc;

use crate::{Facts, Fault, Region, Target};

struct Untagged(Arc<dyn Target>);

/// `target`, made to ignore tags if its machine does.
pub(crate) fn ignoring_tags(target: Arc<dyn Target>) -> Arc<dyn Target> {
    if target.arch().has_tags() { Arc::new(Untagged(target)) } else { target }
}

impl Untagged {
    fn plain(&self, address: u64) -> u64 {
        address & self.0.facts().data_mask()
    }
}

impl Target for Untagged {
    fn facts(&self) -> &Facts {
        self.0.facts()
    }

    fn run_at(&self, address: u64) -> Result<&[u8], Fault> {
        self.0.run_at(self.plain(address)).map_err(|fault| Fault { address, ..fault })
    }

    fn is_readable(&self, address: u64, len: u64) -> bool {
        self.0.is_readable(self.plain(address), len)
    }

    fn past_zeros(&self, range: Range<u64>) -> u64 {
        let tag = range.start - self.plain(range.start);
        tag + self.0.past_zeros(range.start - tag..range.end.saturating_sub(tag))
    }

    fn region_at(&self, address: u64) -> Option<&Region> {
        self.0.region_at(self.plain(address))
    }

    fn has_exited(&self) -> bool {
        self.0.has_exited()
    }
}
