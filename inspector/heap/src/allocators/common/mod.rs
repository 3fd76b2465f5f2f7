//! What the scans of jemalloc, mimalloc, tcmalloc and musl's malloc have in common.
//!
//! Each finds its structures by their shape in [`Memory`], so it needs no symbols. It takes their
//! offsets from a [`Struct`] if there is debug info. It then enters its runs of equal blocks in
//! [`Slots`], strikes out those on its free lists, and what is left is in use.

mod memory;
mod slots;
mod structs;

pub(super) use memory::Memory;
pub(super) use slots::{Run, Slots};
pub(super) use structs::Struct;

use super::{Coverage, MallocHeap};

impl MallocHeap {
    /// Reports a problem that makes the list of blocks unreliable.
    pub(super) fn add_broken(&mut self, address: u64, message: impl Into<String>) {
        self.add_damage(address, message);
        self.mark_broken();
    }

    pub(super) fn mark_broken(&mut self) {
        if self.coverage == Coverage::Complete {
            self.coverage = Coverage::Disagrees(format!(
                "the structures of {} are damaged, or a thread was changing them",
                self.name
            ));
        }
    }

    /// Compares how many of `what` the scan found with the allocator's own count.
    pub(super) fn check_counter(&mut self, what: &str, found: u64, counter: Option<u64>) {
        if counter != Some(found) {
            self.coverage.lower_to(Coverage::Disagrees(format!(
                "{} has another count of {what} than the {found} found: it is damaged, a thread \
                 was changing it, or its version is not known",
                self.name
            )));
        }
    }

    /// The result for a malloc that is present, but whose structures match no known version.
    pub(super) fn of_unknown_version(name: &str, module: Option<usize>) -> Self {
        let reason = format!(
            "the structures of {name} match no known version, or are damaged or not in the dump"
        );
        Self { module, coverage: Coverage::Unknown(reason), ..Self::named(name) }
    }
}
