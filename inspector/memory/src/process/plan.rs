//! Which parts of a process have to be copied, and what stands in for the others.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::host_path;
use super::pages::{PageMap, Pages};
use crate::address_space::Backing;
use crate::maps::Mapping;
use crate::{Cause, MappedFile};

/// A larger mapping is not copied if it is of a file that can be read later, or was never touched.
const MAX_ALWAYS_COPIED: u64 = 256 << 20;

pub(super) struct MappingPlan {
    /// What is copied, in order of address.
    pub(super) parts: Vec<Range<u64>>,
    /// Where the other bytes come from.
    pub(super) rest: Backing,
}

/// Plans a process once before it is stopped and again afterwards, and opens each large file once.
pub(super) struct Planner {
    is_wanted: fn(&Mapping) -> bool,
    files: HashMap<Arc<Path>, Option<Arc<MappedFile>>>,
}

impl Planner {
    pub(super) fn new(is_wanted: fn(&Mapping) -> bool) -> Planner {
        Planner { is_wanted, files: HashMap::new() }
    }

    /// `folder` is that of the process under `/proc`.
    pub(super) fn plan(&mut self, folder: &Path, mappings: &[Mapping]) -> Vec<MappingPlan> {
        let pages = PageMap::open(folder);
        mappings.iter().map(|mapping| self.plan_one(folder, &pages, mapping)).collect()
    }

    fn plan_one(&mut self, folder: &Path, pages: &PageMap, mapping: &Mapping) -> MappingPlan {
        let (range, unmapped) = (mapping.range.clone(), Backing::Missing(Cause::Unmapped));
        let whole = Vec::from_iter(Some(range.clone()));
        let (parts, rest) = if !mapping.is_readable() {
            (Vec::new(), unmapped)
        } else if !(self.is_wanted)(mapping) {
            (Vec::new(), Backing::Missing(Cause::NotDumped))
        } else if mapping.is_anonymous {
            let parts = match mapping.used_kb.saturating_mul(1024) {
                0 => Vec::new(),
                // Finding the few untouched pages would take longer than copying them.
                used if used >= (range.end - range.start) / 8 * 7 => whole,
                _ => pages.runs(range, Pages::Touched),
            };
            (parts, Backing::Zeros)
        } else if let Some(file) = self.file_to_read_later(folder, mapping) {
            let has_changes = mapping.private_kb > 0;
            (if has_changes { pages.runs(range, Pages::Private) } else { Vec::new() }, file)
        } else {
            (whole, unmapped)
        };
        MappingPlan { parts, rest }
    }

    fn file_to_read_later(&mut self, folder: &Path, mapping: &Mapping) -> Option<Backing> {
        // What is under `/dev` is shared memory, which changes as fast as the process's own.
        let mapped = (mapping.file.as_ref())
            .filter(|file| is_large(mapping) && !file.deleted && !file.path.starts_with("/dev"))?;
        let open = || MappedFile::open(&host_path(folder, &mapped.path)).ok().map(Arc::new);
        let file = self.files.entry(mapped.path.clone()).or_insert_with(open);
        Some(Backing::File(file.clone()?, mapped.offset))
    }
}

pub(super) fn is_large(mapping: &Mapping) -> bool {
    mapping.range.end - mapping.range.start > MAX_ALWAYS_COPIED
}

/// Whether a mapping shows a file, such as a library's code, that the process has not changed and
/// cannot change. It can then be copied while the process still runs.
pub(super) fn is_constant(mapping: &Mapping) -> bool {
    mapping.file.is_some()
        && mapping.is_readable()
        && !(mapping.permissions.write || mapping.is_shared || mapping.private_kb > 0)
}
