//! Synthetic programs with a glibc heap, for the unit tests of every stage.

use crate::{Heap, Leaks, Progress};
use rookscope_symbols::TypeId;
use rookscope_symbols::synthetic::Program;
use rookscope_values::Inspector;
use std::ops::Range;
use std::sync::Arc;

/// Where the main arena's chunks lie. Like a real heap, it is above every 32-bit number.
pub(crate) const HEAP: Range<u64> = 0x5555_0000_0000..0x5555_0004_0000;
const MAPPINGS: u64 = 0x7f00_0000_0000;
const PAGE: u64 = 4096;

/// Layouts for the types of [`Containers`].
pub(crate) const LAYOUTS: &str = r#"
    layout Vector<$T> { size length; capacity room; owns items; for i in 0..length { yield items[i]; } }
    layout String { size length; capacity room; owns bytes; text bytes, length; }
    layout Box<$T> { owns object if object; expand *object if object; }
"#;

/// The minor versions of glibc at which its structures changed in ways that these tests model.
const ATTACHED_THREADS: u32 = 23;
const FAST_CHUNKS_FLAG: u32 = 27;
const NO_FAST_BINS: u32 = 43;

/// A 64-bit program with one thread, whose heap is written as one version of glibc would.
pub(crate) struct Sample {
    pub(crate) program: Program,
    version: u32,
    /// The address of each chunk, its size, and whether it is free.
    chunks: Vec<(u64, u64, bool)>,
    mappings: Vec<Range<u64>>,
    /// Words that are written over the heap after malloc has written its own.
    overwritten: Vec<(u64, u64)>,
    /// What is added to malloc's count of the main arena's memory, and to that of its mapped blocks.
    pub(crate) miscounts: (u64, u64),
}

impl Default for Sample {
    fn default() -> Self {
        Self::on_glibc(36)
    }
}

impl Sample {
    /// A program on glibc 2.`version`.
    pub(crate) fn on_glibc(version: u32) -> Self {
        let mut program = Program::default();
        program.memory.map(HEAP);
        program.thread();
        program.call("main");
        let (chunks, mappings, overwritten) = Default::default();
        Self { program, version, chunks, mappings, overwritten, miscounts: (0, 0) }
    }

    fn top(&self) -> u64 {
        self.chunks.last().map_or(HEAP.start, |(chunk, size, _)| chunk + size)
    }

    pub(crate) fn malloc(&mut self, size: u64) -> u64 {
        let chunk = self.top();
        self.chunks.push((chunk, (size + 8).next_multiple_of(16).max(32), false));
        chunk + 16
    }

    /// Puts a block into the unsorted bin. Its neighbours must stay in use.
    pub(crate) fn free(&mut self, block: u64) {
        self.chunks.iter_mut().find(|chunk| chunk.0 + 16 == block).unwrap().2 = true;
    }

    /// A block in a mapping of its own.
    pub(crate) fn malloc_pages(&mut self, pages: u64) -> u64 {
        let start = self.mappings.last().map_or(MAPPINGS, |last| last.end);
        let size = pages * PAGE - if self.version >= NO_FAST_BINS { 16 } else { 0 };
        self.mappings.push(start..start + pages * PAGE);
        self.program.memory.map(start..start + pages * PAGE);
        self.write(start, &[0, size | 2]);
        start + 16
    }

    pub(crate) fn write(&mut self, address: u64, words: &[u64]) {
        self.program.memory.write_words(address, words);
    }

    /// Damages a word, even one that malloc writes.
    pub(crate) fn overwrite(&mut self, address: u64, word: u64) {
        self.overwritten.push((address, word));
    }

    /// Adds a global that starts with these words, and returns its address.
    pub(crate) fn global(&mut self, name: &str, ty: TypeId, words: &[u64]) -> u64 {
        let address = self.program.global(name, ty);
        self.write(address, words);
        address
    }

    /// Adds a global `void*`.
    pub(crate) fn hold(&mut self, name: &str, block: u64) {
        self.global(name, self.program.pointer(TypeId::VOID), &[block]);
    }

    /// Writes the C library's data, and the header of every chunk.
    fn write_malloc(&mut self) {
        self.program.library("/lib/libc.so.6");
        let mapped_blocks = self.mappings.len() as u64 + self.miscounts.1;
        let mapped_bytes =
            self.mappings.iter().map(|it| it.end - it.start).sum::<u64>() + self.miscounts.1 * PAGE;
        let counters = self.program.symbol("mp_", 64);
        self.write(
            counters,
            &[mapped_blocks | 65536 << 32, mapped_blocks, mapped_bytes, mapped_bytes, HEAP.start],
        );

        let arena = self.program.symbol("main_arena", 2200);
        let bins = arena
            + match self.version {
                NO_FAST_BINS.. => 24,
                FAST_CHUNKS_FLAG.. => 112,
                _ => 104,
            };
        let top = self.top();
        self.write(bins - 16, &[top]);
        (0..127).map(|bin| bins + 16 * bin).for_each(|bin| self.write(bin, &[bin - 16; 2]));
        let size = HEAP.end - HEAP.start + self.miscounts.0;
        let attached: &[u64] = if self.version >= ATTACHED_THREADS { &[1] } else { &[] };
        self.write(bins + 127 * 16 + 16, &[&[arena, 0], attached, &[size, size]].concat());

        let (mut is_after_free, mut last_free) = (false, bins - 16);
        for (chunk, size, is_free) in [&self.chunks[..], &[(top, HEAP.end - top, false)]].concat() {
            self.write(chunk + 8, &[size | u64::from(!is_after_free)]);
            if is_free {
                self.write(chunk + size, &[size]);
                self.write(chunk + 16, &[bins - 16, last_free]);
                self.write(last_free + 16, &[chunk]);
                self.write(bins + 8, &[chunk]);
                last_free = chunk;
            }
            is_after_free = is_free;
        }
    }

    pub(crate) fn inspector(mut self, layouts: &str) -> Arc<Inspector> {
        self.write_malloc();
        for (address, word) in std::mem::take(&mut self.overwritten) {
            self.write(address, &[word]);
        }
        let schema = rookscope_schema::Schema::new(vec![
            rookscope_schema::parse("test.layout", layouts).unwrap(),
        ]);
        Arc::new(Inspector::with_symbols(self.program.build(), schema).unwrap())
    }

    pub(crate) fn analyse(self, layouts: &str) -> Heap {
        Heap::analyse(self.inspector(layouts), &Progress::default()).unwrap()
    }
}

/// Defines the types that [`LAYOUTS`] describes. A vector or a string is its storage, length and room.
pub(crate) trait Containers {
    fn vector(&mut self, item: TypeId, item_name: &str) -> TypeId;
    fn string(&mut self) -> TypeId;
    fn boxed(&mut self, object: TypeId, object_name: &str) -> TypeId;
}

impl Containers for Program {
    fn vector(&mut self, item: TypeId, item_name: &str) -> TypeId {
        let (items, count) = (self.pointer(item), self.primitive("unsigned long"));
        let record = self.record(&format!("Vector<{item_name}>")).type_argument(item);
        record.member("items", items).member("length", count).member("room", count).finish()
    }

    fn string(&mut self) -> TypeId {
        let (bytes, count) =
            (self.pointer(self.primitive("char")), self.primitive("unsigned long"));
        self.structure("String", &[("bytes", bytes), ("length", count), ("room", count)])
    }

    fn boxed(&mut self, object: TypeId, object_name: &str) -> TypeId {
        let pointer = self.pointer(object);
        self.record(&format!("Box<{object_name}>"))
            .type_argument(object)
            .member("object", pointer)
            .finish()
    }
}

impl Heap {
    /// The addresses of the leaked blocks, or why they cannot be told.
    pub(crate) fn leaked_addresses(&self) -> Result<Vec<u64>, String> {
        match self.find_leaks() {
            Leaks::Unknowable(reason) => Err(reason),
            Leaks::Known(_) => Ok(self
                .unreached()
                .map(|at| self.inventory.blocks[at as usize].payload())
                .collect()),
        }
    }
}
