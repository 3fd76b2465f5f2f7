//! All the memory of a target, heap or not, in a few rows.

use crate::ranges::gaps;
use crate::searched::{self, for_each_run, readable_length};
use crate::{Heap, Row, Usage};
use std::ops::Range;

const PAGE: u64 = 4096;
/// Less unused memory than this gets no row of its own for being untouched.
const MIN_UNTOUCHED: i64 = 1 << 20;

impl Heap {
    /// Divides all the target's memory by its use. For all but the heap, `blocks` counts mappings.
    pub fn overview(&self) -> Vec<Row> {
        let (inventory, symbols) = (&self.inventory, self.inspector.symbols());
        let (mut in_use, mut outside_malloc) = (Usage::default(), Usage::default());
        for block in inventory.blocks.iter() {
            in_use += Usage::block(block.size());
            if !inventory.managed.contains(block.start()) {
                outside_malloc += Usage::block(block.size());
            }
        }
        let [mut managed, mut stacks, mut modules, mut files, mut other] = [Usage::default(); 5];
        // A mapping that cannot be touched only reserves addresses.
        let regions = symbols.target().regions().iter();
        for region in
            regions.filter(|it| it.permissions.write || it.file.is_some() && it.permissions.read)
        {
            let parts = inventory.managed.outside(region.range.clone());
            let outside: u64 = parts.iter().map(|part| part.end - part.start).sum();
            managed += Usage::block(region.range.end - region.range.start - outside);
            *match () {
                () if outside == 0 => continue,
                () if self.roots.thread_of(region.range.end - 1).is_some() => &mut stacks,
                () if symbols.module_at(region.range.start).is_some() => &mut modules,
                () if region.file.is_some() => &mut files,
                () => &mut other,
            } += Usage::block(outside);
        }
        other.bytes = other.bytes.saturating_sub(outside_malloc.bytes);

        let bytes = |bytes: i64| Usage { blocks: 0, bytes };
        let mut rows = vec![Row::new("heap blocks in use", in_use)];
        let mut overhead = managed.bytes.saturating_sub(in_use.bytes - outside_malloc.bytes);
        let spare = overhead;
        for allocator in self.allocators() {
            let free = Usage::block(allocator.free_bytes.unwrap_or(0)).bytes;
            overhead = overhead.saturating_sub(free);
            rows.push(Row::new(format!("free, but kept by {}", allocator.name), bytes(free)));
        }
        // Any page of zeros may be among those that are counted as free, so only the excess is sure.
        let untouched = (overhead >= MIN_UNTOUCHED)
            .then(|| {
                self.spare_zeros().saturating_sub(spare.saturating_sub(overhead)).min(overhead)
            })
            .filter(|&bytes| bytes >= MIN_UNTOUCHED)
            .unwrap_or(0);
        rows.extend([
            Row::new("headers, and arenas' unused space", bytes(overhead - untouched)),
            Row::new("reserved by malloc and all zeros, so probably not in RAM", bytes(untouched)),
            Row::new("stacks", stacks),
            Row::new("programs and libraries", modules),
            Row::new("mapped files", files),
            Row::new("other anonymous memory", other),
        ]);
        rows.retain(|row| row.bytes > 0);
        rows
    }

    /// The size of the pages that a malloc manages, and that hold no block and only zeros.
    fn spare_zeros(&self) -> i64 {
        let (target, blocks, mut zeros) = (&**self.inspector.target(), &*self.inventory.blocks, 0);
        let mut count = |gap: Range<u64>| {
            let start = gap.start.checked_next_multiple_of(PAGE).unwrap_or(u64::MAX);
            let size =
                readable_length(target, start, (gap.end / PAGE * PAGE).saturating_sub(start));
            let mut written = 0;
            for_each_run(target, start..start + size, |_, run| {
                let pages = run
                    .chunks(PAGE as usize)
                    .filter(|page| **page != [0; PAGE as usize][..page.len()]);
                written += pages.map(|page| page.len() as u64).sum::<u64>();
            });
            zeros += size - written;
        };
        for region in searched::regions(target) {
            let others = self.inventory.managed.outside(region.range.clone());
            for Range { mut start, end } in gaps(region.range.clone(), others.into_iter()) {
                let first = blocks.partition_point(|block| block.end() <= start);
                for block in blocks[first..].iter().take_while(|block| block.start() < end) {
                    count(start..block.start());
                    start = block.end();
                }
                count(start..end);
            }
        }
        Usage::block(zeros).bytes
    }
}
