//! All the memory of a target, heap or not, in a few rows.

use crate::{Heap, Row, Usage};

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
        for allocator in self.allocators() {
            let free = Usage::block(allocator.free_bytes.unwrap_or(0)).bytes;
            overhead = overhead.saturating_sub(free);
            rows.push(Row::new(format!("free, but kept by {}", allocator.name), bytes(free)));
        }
        rows.extend([
            Row::new("headers, and arenas' unused space", bytes(overhead)),
            Row::new("stacks", stacks),
            Row::new("programs and libraries", modules),
            Row::new("mapped files", files),
            Row::new("other anonymous memory", other),
        ]);
        rows.retain(|row| row.bytes > 0);
        rows
    }
}
