//! Taking any word that lies in a block for a pointer to it.

use super::{EdgeKind, Inputs, Path, Pending, SCANNED, Step, TIER, Traversal, Visitor};
use crate::allocators::blocks::{Blocks, Node};
use crate::graph::roots::Root;
use crate::searched::LONG_SEARCH;
use rookscope_memory::{ByteOrder, Target};
use rookscope_values::Value;
use std::ops::Range;

/// The bits of a pointer below any tag.
const ADDRESS: u64 = (1 << 48) - 1;

/// Calls `each` with the address of every readable word in `range` that points into a block.
#[inline]
pub(crate) fn for_each_word(
    target: &dyn Target,
    blocks: &Blocks,
    range: Range<u64>,
    mut each: impl FnMut(u64, Node),
) {
    let mut latest = Node::MAX;
    for_each_candidate(target, blocks, range, |address, value| {
        if let Some(block) = pointee(blocks, value, latest) {
            latest = block;
            each(address, block);
        }
    });
}

/// Calls `each` with the address and value of every readable word in `range` that lies among the blocks.
#[inline]
fn for_each_candidate(
    target: &dyn Target,
    blocks: &Blocks,
    range: Range<u64>,
    mut each: impl FnMut(u64, u64),
) {
    let span = blocks.span();
    let arch = target.arch();
    let word = u64::from(arch.pointer_size);
    let mut at = range.start.saturating_add(word - 1) & !(word - 1);
    while at.saturating_add(word) <= range.end {
        if range.end - at > LONG_SEARCH
            && let later = target.past_zeros(at..range.end) & !(word - 1)
            && later > at
        {
            at = later;
            continue;
        }
        let Some(run) = target.bytes_at(at).filter(|run| run.len() as u64 >= word) else {
            // A dump leaves out whole mappings, or their ends.
            at = target.region_at(at).map_or(u64::MAX, |region| region.range.end);
            continue;
        };
        let run = &run[..(run.len() as u64).min(range.end - at).min(LONG_SEARCH) as usize];
        let is_usual = word == 8 && arch.byte_order == ByteOrder::Little;
        for bytes in run.chunks_exact(word as usize) {
            let value = match bytes.first_chunk() {
                Some(&bytes) if is_usual => u64::from_le_bytes(bytes),
                _ => arch.uint(bytes),
            };
            if span.contains(&(value & ADDRESS)) {
                each(at, value);
            }
            at += word;
        }
    }
}

#[inline]
fn pointee(blocks: &Blocks, value: u64, near: Node) -> Option<Node> {
    let found = blocks.find_near(value & ADDRESS, near)?;
    // Under a tag in the high bits, only a block's own address counts.
    (value <= ADDRESS || blocks[found as usize].payload() == value & ADDRESS).then_some(found)
}

impl<'i, V: Visitor<'i>> Traversal<'i, V> {
    /// Notes the guesses in part of a typed value, for when all that has a type is done.
    pub(super) fn guess_in(&mut self, range: Range<u64>, holder: Node, path: &Path<'i>) {
        let Inputs { inspector, inventory, .. } = self.inputs;
        let is_one_word = range.end - range.start == self.word && path.start().is_some();
        for_each_word(&**inspector.target(), &inventory.blocks, range, |address, block| {
            let path =
                if is_one_word { path.clone() } else { path.then::<V>(|| Step::Word(address)) };
            if self.is_shallow || self.state[block as usize] & TIER != 0 {
                self.link(holder, block, EdgeKind::Guess, !self.is_shallow, &path);
            } else {
                self.guesses.push(Pending { what: block, holder, is_quiet: true, path });
            }
        });
    }

    pub(super) fn guess_everywhere(&mut self) {
        let Inputs { inspector, inventory, roots } = self.inputs;
        let target = &**inspector.target();
        // From here on, `link` lists each block that it reaches for scanning.
        for block in 0..self.state.len() {
            if self.state[block] & TIER != 0 && self.state[block] & SCANNED == 0 {
                self.unscanned.push(block as Node);
                self.scan();
            }
        }
        self.scan();
        for range in roots.untyped(target, inventory) {
            for_each_word(target, &inventory.blocks, range, |address, block| {
                if !self.covered.contains(address) && self.step() {
                    let variable = roots
                        .variable_at(address)
                        .map(|index| (inventory.blocks.len() + index) as Node);
                    let place = || roots.describe(inspector, address);
                    self.guess_from_root(variable, Step::Word(address), place, block);
                }
            });
        }
        for (thread, registers) in target.threads().iter().map(|it| &it.registers).enumerate() {
            for value in
                registers.iter().flat_map(|(_, value)| [value as u64, (value >> 64) as u64])
            {
                if let Some(block) = pointee(&inventory.blocks, value, 0) {
                    let place = || format!("a register of thread {}", thread + 1);
                    self.guess_from_root(None, Step::Register { thread, value }, place, block);
                }
            }
        }
    }

    fn guess_from_root(
        &mut self,
        variable: Option<Node>,
        step: Step<'i>,
        place: impl FnOnce() -> String,
        block: Node,
    ) {
        let is_new = self.state[block as usize] & TIER == 0;
        if !is_new && !V::NAMED {
            return;
        }
        let path = Path::default().with(step);
        let from = variable.unwrap_or(self.next_root);
        if is_new && variable.is_none() {
            let inspector = self.inputs.inspector;
            self.visitor.root(|| Root {
                name: path.spell(inspector),
                is_expression: true,
                place: Some(place()),
                value: None,
            });
            self.next_root += 1;
        }
        self.guess(from, block, true, &path);
        self.scan();
    }

    /// Scans the listed blocks, and those that their words lead to.
    fn scan(&mut self) {
        let inventory = self.inputs.inventory;
        while self.step() {
            if let Some(Pending { what, holder, path, .. }) = self.guesses.pop() {
                self.guess(holder, what, false, &path);
                continue;
            }
            let Some(index) = self.unscanned.pop() else { return };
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
        let (blocks, word) = (&self.inputs.inventory.blocks, self.word);
        let consider = |traversal: &mut Self, address: u64, value: u64| {
            if !traversal.covered.contains(address)
                && let Some(to) = pointee(blocks, value, index)
            {
                traversal.guess(
                    index,
                    to,
                    false,
                    &Path::default().then::<V>(|| Step::Word(address)),
                );
            }
        };
        let count = (range.end - range.start) >> word.trailing_zeros();
        if !(1..=64).contains(&count)
            || range.start & (word - 1) != 0
            || !self.window.has(range.start, count * word)
        {
            let target = &**self.inputs.inspector.target();
            return for_each_candidate(target, blocks, range, |at, value| {
                consider(self, at, value)
            });
        }
        // Of a small object with a type, few words are left to look at.
        let mut left = !self.covered.bits_from(range.start, count) & u64::MAX >> (64 - count);
        while left != 0 {
            let address = range.start + u64::from(left.trailing_zeros()) * word;
            left &= left - 1;
            let value = self.window.pointer_at(address, self.arch).unwrap_or(0);
            if blocks.span().contains(&(value & ADDRESS)) {
                consider(self, address, value);
            }
        }
    }

    /// Links by a guess. A block that starts with a vtable pointer has a type from there on.
    fn guess(&mut self, from: Node, to: Node, is_borrow: bool, path: &Path<'i>) {
        if !self.link(from, to, EdgeKind::Guess, is_borrow, path) {
            return;
        }
        if let Some(object) = self.inputs.object_by_vtable(to) {
            self.visitor.typed(to, object.ty);
            // It may be a stale or half-built object that only looks alive.
            self.object(&object, to, true, &path.then::<V>(|| Step::At(object.clone())));
            self.drain();
        }
    }
}

impl Inputs<'_> {
    /// The object that a block holds, if it starts with a vtable pointer.
    pub(crate) fn object_by_vtable(&self, block: Node) -> Option<Value> {
        let (symbols, block) = (self.inspector.symbols(), self.inventory.blocks[block as usize]);
        let vtable = symbols.target().read_pointer(block.payload()).ok()?;
        symbols.module_at(vtable)?;
        let (ty, 0) = symbols.cpp_vtable_type(vtable)? else { return None };
        (symbols.ty(ty).size? <= block.size()).then(|| Value::at(ty, block.payload()))
    }
}
