//! Which words of a core a value may be read from.

use object::{Object, ObjectSegment};
use rookscope_memory::Target;
use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

/// How much is taken to lie before and after the address in a pointer.
const POINTEE: (u64, u64) = (16, 96);
const MAX_REACHED: usize = 2048;

/// The offsets in `core` of the words of `object`, and of what it points to, nearest first.
pub fn reached(core: &[u8], target: &dyn Target, object: Range<u64>) -> Vec<usize> {
    let core = object::File::parse(core).unwrap();
    let segments: Vec<_> = core.segments().map(|it| (it.address(), it.file_range())).collect();
    let offset_of = |address: u64| {
        segments.iter().find_map(|&(start, (offset, size))| {
            Some((offset + address.checked_sub(start).filter(|&within| within < size)?) as usize)
        })
    };
    let word = u64::from(target.arch().pointer_size);
    let words = |range: Range<u64>| (range.start / word * word..range.end).step_by(word as usize);

    let mut pending: VecDeque<_> = words(object).collect();
    let (mut seen, mut locations) = (BTreeSet::new(), Vec::new());
    while let Some(address) = pending.pop_front().filter(|_| locations.len() < MAX_REACHED) {
        if let Some(offset) = offset_of(address).filter(|_| seen.insert(address)) {
            locations.push(offset);
            let pointer = target.read_pointer(address).unwrap();
            if target.region_at(pointer).is_some_and(|it| it.permissions.write) {
                pending.extend(words(pointer - POINTEE.0..pointer + POINTEE.1));
            }
        }
    }
    locations
}
