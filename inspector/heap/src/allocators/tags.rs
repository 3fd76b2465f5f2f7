//! The names by which allocators' layouts sort blocks into groups.

use super::blocks::Tag;
use rookscope_symbols::TypeId;
use rookscope_values::AllocatorId;
use rustc_hash::FxHashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What the blocks with one [`Tag`] have in common. Tags of two allocators may share a name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct TagInfo {
    pub(crate) name: String,
    /// Whether the name is data of the program, rather than an enumerator, a constant or our own words.
    pub(crate) is_data: bool,
    /// The type and size of the header that comes before each block, if there is one.
    pub(crate) header: Option<(TypeId, u64)>,
    /// The allocator that reads the call stack in that header, if it has one.
    pub(crate) stack_reader: Option<AllocatorId>,
}

impl TagInfo {
    fn remark(name: &str) -> Self {
        Self { name: name.into(), is_data: false, header: None, stack_reader: None }
    }
}

/// Gives each distinct [`TagInfo`] a number. Threads that read headers share it.
pub(crate) struct Tags(Mutex<Table>);

struct Table {
    by_number: Vec<TagInfo>,
    numbers: FxHashMap<TagInfo, Tag>,
}

impl Default for Tags {
    fn default() -> Self {
        let by_number = vec![TagInfo::remark("(untagged)")];
        Self(Mutex::new(Table { by_number, numbers: FxHashMap::default() }))
    }
}

impl Tags {
    fn table(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn get(&self, tag: Tag) -> TagInfo {
        self.table().by_number[tag as usize].clone()
    }

    pub(crate) fn has_stacks(&self) -> bool {
        self.table().by_number.iter().any(|tag| tag.stack_reader.is_some())
    }

    /// The number of a tag. When the numbers run out, all further tags share the last one.
    pub(crate) fn number(&self, tag: TagInfo) -> Tag {
        let Table { by_number, numbers } = &mut *self.table();
        let is_full = by_number.len() >= Tag::MAX as usize && !numbers.contains_key(&tag);
        let tag = if is_full { TagInfo::remark("(other tags)") } else { tag };
        *numbers.entry(tag).or_insert_with_key(|tag| {
            by_number.push(tag.clone());
            (by_number.len() - 1) as Tag
        })
    }
}
