//! Drafts a layout for a value's type.

use crate::{Progress, Result, Session};
use rookscope_heap::BlockList;
use rookscope_values::Value;
use std::ops::Range;

pub use rookscope_draft::{Draft, Outcome};

struct Blocks(BlockList);

impl rookscope_draft::Blocks for Blocks {
    fn block_at(&self, address: u64) -> Option<Range<u64>> {
        self.0.payload_at(address)
    }

    fn is_freed(&self, address: u64) -> bool {
        self.0.is_freed(address)
    }
}

impl Session {
    /// A layout for the type of `value`, or of what it points at, from the instances in the target.
    pub fn draft(&self, value: &Value, progress: &Progress) -> Result<Draft> {
        let blocks = Blocks(BlockList::take(self.inspector(), progress)?);
        let is_cancelled = || progress.is_cancelled();
        let draft = rookscope_draft::draft(self.inspector(), value, &blocks, &is_cancelled);
        progress.check()?;
        self.checked(Ok(draft))
    }
}
