//! Counts the free chunks on an arena's own lists, to check the scan of its chunks against.

use super::arenas::{Arena, BINS};
use super::chunks::FreeChunks;
use super::{FLAGS, Memory};
use crate::allocators::MallocHeap;
use rookscope_memory::Window;

/// The chunks in the bins, and the damage found on the way.
///
/// Each bin is a doubly linked ring. Every step checks the link back, so no chunk is met twice.
pub(super) fn count(memory: Memory, arena: &Arena) -> (FreeChunks, MallocHeap) {
    let (window, arch) = (Window::new(memory.words.target), memory.words.target.arch());
    let read =
        |chunk: u64, index: u64| window.pointer_at(chunk.checked_add(index * memory.word)?, arch);
    let (mut listed, mut damage) = (FreeChunks::default(), MallocHeap::default());
    for bin in 0..BINS {
        // A bin is used as a chunk whose links are the bin's two words.
        let head = arena.bins + bin * 2 * memory.word - memory.header();
        let mut at = head;
        loop {
            let next = read(at, 2).unwrap_or(0);
            if read(next, 3) != Some(at) {
                let is_missing =
                    read(next, 3).is_none() && memory.words.target.region_at(next).is_some();
                if !is_missing {
                    let message =
                        "a link between this freed block and the next on its list is overwritten";
                    damage.add_damage(at + memory.header(), message);
                }
                break;
            }
            if next == head {
                break;
            }
            listed = listed + FreeChunks { count: 1, bytes: read(next, 1).unwrap_or(0) & !FLAGS };
            at = next;
        }
    }
    (listed, damage)
}
