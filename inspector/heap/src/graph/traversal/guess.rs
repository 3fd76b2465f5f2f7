//! Guesses: taking any aligned word whose value lies in a block for a pointer to that block.

use super::typed::LONG_RUN;
use super::{EdgeKind, Inputs, SCANNED, Step, TIER, Trail, Traversal, Visitor};
use crate::allocators::blocks::{BLOCKS_PER_TASK, Block, Blocks, Node};
use crate::graph::contents::Content;
use crate::graph::untyped_roots::Word;
use crate::searched::{are_zeros, for_each_run};
use crate::word_set::ones;
use rayon::prelude::*;
use rookscope_memory::{Arch, ByteOrder, Target, Window};
use rookscope_values::Value;
use std::ops::{Range, RangeInclusive};

/// The bits of a pointer below any tag.
const ADDRESS: u64 = (1 << 48) - 1;

/// Whether words have the size and byte order for which the searches have fast paths.
pub(super) fn is_usual(arch: Arch) -> bool {
    arch.pointer_size == 8 && arch.byte_order == ByteOrder::Little
}

/// Calls `each` with the address of every readable word in `range` that points into a block.
#[inline]
pub(crate) fn for_each_word(
    target: &dyn Target,
    blocks: &Blocks,
    range: Range<u64>,
    mut each: impl FnMut(u64, Node),
) {
    let mut latest = Node::MAX;
    for_each_candidate(target, blocks.span(), range, |address, value| {
        if let Some(block) = pointee(blocks, value, latest) {
            latest = block;
            each(address, block);
        }
    });
}

/// Calls `each` with the address and value of every readable word in `range` whose value is in `span`.
#[inline]
pub(crate) fn for_each_candidate(
    target: &dyn Target,
    span: RangeInclusive<u64>,
    range: Range<u64>,
    mut each: impl FnMut(u64, u64),
) {
    let arch = target.arch();
    let word = u64::from(arch.pointer_size);
    let is_usual = is_usual(arch);
    let start = range.start.saturating_add(word - 1) & !(word - 1);
    for_each_run(target, start..range.end, |mut at, run| {
        for part in run.chunks(256) {
            // Stacks and reserved memory are mostly zeros.
            if part.first_chunk::<256>().is_some_and(|it| are_zeros(it)) && !span.contains(&0) {
                at += 256;
                continue;
            }
            for bytes in part.chunks_exact(word as usize) {
                let value = arch.untagged(match bytes.first_chunk() {
                    Some(&bytes) if is_usual => u64::from_le_bytes(bytes),
                    _ => arch.uint(bytes),
                });
                if span.contains(&(value & ADDRESS)) {
                    each(at, value);
                }
                at += word;
            }
        }
    });
}

#[inline]
fn pointee(blocks: &Blocks, value: u64, near: Node) -> Option<Node> {
    let found = blocks.find_near(value & ADDRESS, near)?;
    // Under a tag in the high bits, only a block's own address counts.
    (value <= ADDRESS || blocks[found as usize].payload() == value & ADDRESS).then_some(found)
}

impl<'i, V: Visitor<'i>> Traversal<'i, V> {
    /// Notes the guesses in part of a typed value, for when all that has a type is done.
    pub(super) fn guess_in(&mut self, range: Range<u64>, holder: Node, trail: &Trail<'i>) {
        let Inputs { inspector, inventory, .. } = self.inputs;
        let size = range.end - range.start;
        if size > LONG_RUN * self.word && !self.spend(size.min(inventory.target_size) / self.word) {
            return;
        }
        if size != self.word || range.start & (self.word - 1) != 0 {
            self.mark_data(range.start, size);
        }
        let is_one_word = size == self.word && trail.start().is_some();
        for_each_word(&**inspector.target(), &inventory.blocks, range, |address, block| {
            if V::PARTIAL {
                // Each member of a union gives the same word again.
                if V::NAMED && !self.guessed.insert(address) {
                    return;
                }
                let to_word = || trail.then::<V>(|| Step::Word(address));
                let trail = if is_one_word { trail.clone() } else { to_word() };
                self.link(holder, block, EdgeKind::Guess, false, &trail);
            } else if self.state[block as usize] & TIER == 0 {
                self.guesses.push((holder, block));
            }
        });
    }

    /// Guesses from the blocks reached so far, then from the memory outside blocks and from the registers.
    pub(super) fn guess_everywhere(&mut self) {
        let Inputs { inspector, inventory, roots } = self.inputs;
        let target = &**inspector.target();
        let to_scan = self.blocks_to_scan();
        // From here on, `link` lists each block that it reaches for scanning.
        self.scan();
        let mut next = 0;
        for block in to_scan {
            self.pass_over(next..block as usize);
            next = block as usize + 1;
            self.unscanned.push(block);
            self.scan();
        }
        self.pass_over(next..self.state.len());
        let untyped = roots.untyped(target, inventory);
        for range in untyped.iter().cloned() {
            for_each_word(target, &inventory.blocks, range, |address, block| {
                if !self.covered.contains(address) && self.step() {
                    self.guess_from_root(Word::At(address), block);
                }
            });
        }
        for (thread, state) in target.threads().iter().enumerate() {
            for value in crate::graph::stacks::register_words(target, state) {
                if let Some(block) = pointee(&inventory.blocks, value, 0) {
                    self.guess_from_root(Word::Register { thread, value }, block);
                }
            }
        }
        if V::HIDDEN_POINTERS && !self.is_cancelled {
            self.follow_hidden_pointers(&untyped);
        }
    }

    /// Marks the blocks that have been reached as scanned.
    fn pass_over(&mut self, blocks: Range<usize>) {
        let mark = |state: &mut u8| *state |= if *state & TIER != 0 { SCANNED } else { 0 };
        self.state[blocks].iter_mut().for_each(mark);
    }

    /// The blocks that are reached and not scanned, less those in which all cores find no guess that
    /// matters. In most heaps that leaves few.
    fn blocks_to_scan(&self) -> Vec<Node> {
        let (target, blocks) = (&**self.inputs.inspector.target(), &self.inputs.inventory.blocks);
        let (span, states, covered) = (blocks.span(), &self.state[..], &self.covered);
        let (is_usual, hears_late_edges) = (is_usual(self.arch), V::LATE_EDGES);
        let tasks = blocks.par_chunks(BLOCKS_PER_TASK).enumerate();
        let in_task = |(task, part): (usize, &[Block])| {
            let (window, mut covered) = (Window::new(target), covered.reader());
            let mut may_matter = |index: Node, block: &Block| {
                let (start, count) = (block.payload(), block.size() / 8);
                if !is_usual || !(1..=64).contains(&count) || start % 8 != 0 {
                    return true;
                }
                let left = !covered.bits_from(start, count) & u64::MAX >> (64 - count);
                ones(left).any(|word| {
                    let bytes = window.bytes_at(start + 8 * word).and_then(<[u8]>::first_chunk);
                    let Some(value) = bytes.map(|&it| u64::from_le_bytes(it) & ADDRESS) else {
                        return true;
                    };
                    let to =
                        span.contains(&value).then(|| blocks.find_near(value, index)).flatten();
                    to.is_some_and(|to| hears_late_edges || states[to as usize] & TIER == 0)
                })
            };
            let mut found = Vec::new();
            for (index, block) in ((task * BLOCKS_PER_TASK) as Node..).zip(part) {
                let state = states[index as usize];
                if state & TIER != 0 && state & SCANNED == 0 && may_matter(index, block) {
                    found.push(index);
                }
            }
            found
        };
        tasks.flat_map_iter(in_task).collect()
    }

    /// Links a block from a word outside all blocks, unless the block has been reached.
    pub(super) fn guess_from_root(&mut self, word: Word, block: Node) {
        if self.state[block as usize] & TIER != 0 {
            return;
        }
        let Inputs { inventory, roots, .. } = self.inputs;
        let variable = match word {
            Word::At(address) => roots.variable_at(address),
            Word::Register { .. } => None,
        };
        let from = match variable {
            Some(index) => (inventory.blocks.len() + index) as Node,
            None => self.visitor.untyped_root(word, block),
        };
        self.guess(from, block);
        self.scan();
    }

    /// Scans the listed blocks, and those that their words lead to.
    pub(super) fn scan(&mut self) {
        let inventory = self.inputs.inventory;
        while self.step() {
            if let Some((from, to)) = self.guesses.pop() {
                self.guess(from, to);
                continue;
            }
            let Some(index) = self.unscanned.pop() else { return };
            if let Some(unreached) = self.unreached.clone() {
                self.search_late_block(index, &unreached);
            }
            let state = &mut self.state[index as usize];
            if std::mem::replace(state, *state | SCANNED) & SCANNED != 0 {
                continue;
            }
            let block = inventory.blocks[index as usize];
            self.scan_block(index, block.payload()..block.end());
        }
    }

    #[inline(always)]
    fn scan_block(&mut self, index: Node, range: Range<u64>) {
        let (target, blocks) = (&**self.inputs.inspector.target(), &self.inputs.inventory.blocks);
        for_each_candidate(target, blocks.span(), range, |address, value| {
            if !self.covered.contains(address)
                && let Some(to) = pointee(blocks, value, index)
            {
                self.guess(index, to);
            }
        });
    }

    /// Links by a guess. A block that starts with a vtable pointer has a type from there on.
    fn guess(&mut self, from: Node, to: Node) {
        if !self.link(from, to, EdgeKind::Guess, false, &Trail::default()) {
            return;
        }
        if let Some(object) = self.inputs.object_by_vtable(to) {
            self.typed(to, self.inputs.content_around(to, &object));
            // It may be a stale or half-built object that only looks alive.
            self.object(&object, to, true, &Trail::default());
            self.drain();
        }
    }
}

impl Inputs<'_> {
    /// What a block holds, given an object at its start. If that only wraps another in the same
    /// block, as the counts of a shared pointer do, the other is the content.
    pub(crate) fn content_around(&self, block: Node, object: &Value) -> Content {
        let (found, symbols) = (self.inventory.blocks[block as usize], self.inspector.symbols());
        let inner = self.inspector.outline(object.ty).and_then(|_| {
            let inner = self.inspector.resolve(&self.inspector.shape(object).wrapped()?);
            let offset = inner.address()?.checked_sub(found.payload())?;
            let is_record = symbols.ty(symbols.strip(inner.ty)).as_record().is_some();
            (is_record && (1..found.size()).contains(&offset)).then_some((inner.ty, offset))
        });
        let (ty, offset) = inner.unwrap_or((object.ty, 0));
        Content::object(ty, offset)
    }

    /// The object that a block holds, if it starts with a vtable pointer.
    pub(crate) fn object_by_vtable(&self, block: Node) -> Option<Value> {
        let (symbols, block) = (self.inspector.symbols(), self.inventory.blocks[block as usize]);
        let vtable = symbols.target().read_pointer(block.payload()).ok()?;
        symbols.module_at(vtable)?;
        let (ty, 0) = symbols.cpp_vtable_type(vtable)? else { return None };
        (symbols.ty(ty).size? <= block.size()).then(|| Value::at(ty, block.payload()))
    }
}
