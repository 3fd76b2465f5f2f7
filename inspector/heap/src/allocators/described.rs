//! The blocks of the allocators that layouts describe.
//!
//! Such an allocator either iterates over its blocks, as a pool or an arena does, or has a header
//! `in malloc`: at the start of blocks that another allocator handed out.

use super::blocks::{Block, Tag};
use super::tags::{TagInfo, Tags};
use super::{AllocatorSummary, Coverage, MAX_PROBLEMS};
use crate::Usage;
use crate::problem::{Problem, ProblemKind};
use rayon::prelude::*;
use rookscope_memory::Cause;
use rookscope_schema::Diagnostic;
use rookscope_values::{
    Allocator, Failure, FailureKind, Inspector, Message, Shape, Value, message,
};
use rustc_hash::FxHashMap;

/// What reading the layouts' allocators has found, other than the blocks.
#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) summaries: Vec<AllocatorSummary>,
    pub(crate) problems: Vec<Problem>,
    /// The size of each kind of `in malloc` header that was found.
    pub(crate) header_sizes: Vec<u64>,
}

impl Findings {
    /// Adds to the figures of the allocator with this name.
    fn count(&mut self, name: &str, in_use: Usage, coverage: Coverage) {
        match self.summaries.iter_mut().find(|summary| summary.name == name) {
            Some(summary) => {
                summary.in_use += in_use;
                summary.coverage.lower_to(coverage);
            }
            None if in_use.blocks == 0 && coverage == Coverage::Complete => {}
            None => {
                let name = name.into();
                self.summaries.push(AllocatorSummary { name, in_use, free_bytes: None, coverage });
            }
        }
    }

    /// Records an allocator whose layout does not bind to the program.
    pub(crate) fn add_unbound(&mut self, cause: &Diagnostic) {
        let place = cause.span.location();
        let reason = format!("{place}: this allocator is left out: {}", cause.message);
        self.count(
            &format!("the allocator at {place}"),
            Usage::default(),
            Coverage::Unknown(reason),
        );
    }

    fn add_damage(&mut self, allocator: &str, address: u64, cause: Message) {
        let reason = format!("a header of allocator '{allocator}' is damaged");
        let message = message!("{}: {}", Message::own(&reason), cause);
        self.problems.push(Problem::at(ProblemKind::DamagedHeader, address, message));
        self.count(allocator, Usage::default(), Coverage::Disagrees(reason));
    }
}

/// Reads the blocks of one allocator that a layout describes.
pub(crate) struct LayoutAllocator<'a> {
    inspector: &'a Inspector,
    allocator: &'a Allocator<'a>,
    tags: &'a Tags,
    /// The tags met so far, by their type and bits and by whether the block has a header.
    known_tags: FxHashMap<(Option<(usize, u128)>, bool), Tag>,
}

impl<'a> LayoutAllocator<'a> {
    pub(crate) fn new(inspector: &'a Inspector, allocator: &'a Allocator, tags: &'a Tags) -> Self {
        Self { inspector, allocator, tags, known_tags: FxHashMap::default() }
    }

    fn tag(&mut self, block: &rookscope_values::AllocatorBlock) -> Tag {
        let (inspector, has_header) = (self.inspector, block.header.is_some());
        let header = self.allocator.header.filter(|_| has_header).map(|it| (it.ty, it.size));
        let stack_reader = (has_header && self.allocator.has_stack()).then_some(self.allocator.id);
        let number =
            |name, is_data| self.tags.number(TagInfo { name, is_data, header, stack_reader });
        let Some(tag) = &block.tag else {
            let entry = self.known_tags.entry((None, has_header));
            return *entry.or_insert_with(|| number(self.allocator.name.into(), false));
        };
        let shape = inspector.shape(tag);
        let named = || {
            let mut bare: Value = tag.clone();
            bare.format.bare = true;
            number(inspector.line(&bare), !is_constant(inspector, &shape))
        };
        let bits = match &shape {
            Shape::Integer(number) | Shape::Enum { number, .. } => number.bits,
            Shape::Text(text) if text.address != 0 => {
                u128::from(text.address) << 64 | u128::from(text.units)
            }
            _ => return named(),
        };
        *self.known_tags.entry((Some((tag.ty.index(), bits)), has_header)).or_insert_with(named)
    }

    /// If `outer` has this allocator's header, the block after it, and what is wrong with the header.
    fn block_inside(&mut self, outer: Block) -> Option<(Block, Option<Message>)> {
        let header = self.allocator.header_in(outer.payload(), outer.size())?;
        let found = match self.allocator.block_at(header) {
            Ok(found) => found,
            Err(failure) => return Some((outer, Some(failure.into()))),
        };
        let (size, room) = (found.size, outer.end().saturating_sub(found.address));
        let fault = (size > room)
            .then(|| message!("it claims {size} bytes, where malloc gave {}", Message::own(room)));
        Some((Block::new(outer.start(), found.address, size.min(room), self.tag(&found)), fault))
    }

    /// The block with this payload, if a header of this allocator comes before it.
    pub(crate) fn block_with_payload(&mut self, payload: u64) -> Option<Block> {
        let header = payload.checked_sub(self.allocator.header.as_ref()?.size)?;
        self.allocator.header_in(header, payload - header).filter(|&found| found == header)?;
        let found = self.allocator.block_at(header).ok()?;
        self.is_mapped(found.address, found.size)
            .then(|| Block::new(header, payload, found.size, self.tag(&found)))
    }

    fn is_mapped(&self, address: u64, size: u64) -> bool {
        let last = address
            .checked_add(size.saturating_sub(1))
            .map(|last| self.inspector.target().run_at(last));
        size == 0
            || last
                .is_some_and(|last| !matches!(last, Err(fault) if fault.cause == Cause::Unmapped))
    }

    /// Adds the blocks that the layout iterates over, for the instance at this address if it has any.
    ///
    /// Each block and each damaged header uses up one of `budget`, which all instances share.
    pub(crate) fn list(
        &mut self,
        instance: u64,
        blocks: &mut Vec<Block>,
        findings: &mut Findings,
        budget: &mut u64,
    ) {
        let (name, mut in_use, mut before) = (self.allocator.name, Usage::default(), None);
        for found in self.allocator.blocks(instance) {
            if *budget == 0 || findings.problems.len() >= MAX_PROBLEMS {
                let reason = format!("allocator '{name}' is too damaged to be read to its end");
                findings.count(name, Usage::default(), Coverage::Disagrees(reason));
                break;
            }
            *budget -= 1;
            let (address, mut cause) = match found {
                Ok(found) if self.is_mapped(found.address, found.size) => {
                    let (address, size) = (found.address, found.size);
                    blocks.push(Block::new(address, address, size, self.tag(&found)));
                    in_use += Usage::block(size);
                    before = Some(address).filter(|&at| self.is_mapped(at, 1));
                    continue;
                }
                Ok(rookscope_values::AllocatorBlock { header, size, .. }) => {
                    (header, message!("it claims {size} bytes, more than is there"))
                }
                Err(damage) if is_damage(&damage.failure) => (damage.header, damage.failure.into()),
                Err(damage) => {
                    let cause = damage.failure.cause();
                    let cause = cause.without_data();
                    let reason = format!("some blocks of allocator '{name}' are unknown: {cause}");
                    findings.count(name, Usage::default(), Coverage::Unknown(reason));
                    continue;
                }
            };
            if let Some(before) = before {
                cause.push(message!("; the block before it is at {}", Message::address(before)));
            }
            let address = address.filter(|&at| self.is_mapped(at, 1));
            findings.add_damage(name, address.or(before).unwrap_or(instance), cause);
        }
        findings.count(name, in_use, Coverage::Complete);
    }
}

/// Whether a tag is a name from the program's source: an enumerator, or text in static storage.
fn is_constant(inspector: &Inspector, tag: &Shape) -> bool {
    match tag {
        Shape::Enum { name, .. } => name.is_some(),
        Shape::Text(text) => inspector.symbols().module_at(text.address).is_some(),
        _ => false,
    }
}

/// Whether a failure is the program's fault, rather than something that the dump or the compiler left out.
pub(crate) fn is_damage(failure: &Failure) -> bool {
    match failure.kind() {
        FailureKind::Unreadable(fault) => fault.cause == Cause::Unmapped,
        FailureKind::OptimizedOut => false,
        _ => true,
    }
}

/// Describes the blocks on either side of the one at `index`, for the end of a message about it.
pub(crate) fn neighbours(blocks: &[Block], index: usize, tags: &Tags) -> Message {
    let mut all = Message::default();
    for (side, index) in [("before", index.checked_sub(1)), ("after", Some(index + 1))] {
        let Some(block) = index.and_then(|index| blocks.get(index)) else { continue };
        let TagInfo { name, is_data, .. } = tags.get(block.tag());
        all.push(message!(
            "; the block {} it is at {} ({} bytes, {})",
            side,
            Message::address(block.payload()),
            Message::own(block.size()),
            if is_data { Message::data(name) } else { Message::own(name) }
        ));
    }
    all
}

/// Who handed out the blocks in which headers are looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outer {
    Malloc,
    LayoutAllocator,
}

/// Replaces each block that starts with an `in malloc` header by the tagged block after that header.
pub(crate) fn read_headers(
    inspector: &Inspector,
    allocators: &[Allocator],
    tags: &Tags,
    (outer, blocks): (Outer, &mut [Block]),
    findings: &mut Findings,
) {
    const BATCH: usize = 1 << 14;
    // A header with no condition is in every block of malloc, and says nothing about a pool's.
    let has_condition = |allocator: &Allocator| {
        let plans = inspector.plan().allocators.iter().filter(|plan| plan.name == allocator.name);
        plans.flat_map(|plan| &plan.in_malloc).all(|search| search.condition.is_some())
    };
    let applies =
        |it: &&Allocator| it.is_in_malloc() && (outer == Outer::Malloc || has_condition(it));
    // A block gets the first header that is found in it, which moves its payload.
    let has_no_header = |block: &Block| block.start() == block.payload();
    for allocator in allocators.iter().filter(applies) {
        let batches = blocks.par_chunks_mut(BATCH).enumerate().map(|(batch, blocks)| {
            let mut reader = LayoutAllocator::new(inspector, allocator, tags);
            let (mut in_use, mut faults) = (Usage::default(), Vec::new());
            for (index, block) in blocks.iter_mut().enumerate().filter(|it| has_no_header(it.1)) {
                let Some((inner, fault)) = reader.block_inside(*block) else { continue };
                *block = inner;
                in_use += Usage::block(inner.size());
                let fault = fault.filter(|_| faults.len() < MAX_PROBLEMS);
                faults.extend(fault.map(|fault| (batch * BATCH + index, fault)));
            }
            (in_use, faults)
        });
        let (in_use, faults): (Vec<_>, Vec<_>) = batches.unzip();
        let in_use: Usage = in_use.into_iter().sum();
        findings.count(allocator.name, in_use, Coverage::Complete);
        findings
            .header_sizes
            .extend(allocator.header.filter(|_| in_use.blocks > 0).map(|it| it.size));
        for (index, mut fault) in faults.into_iter().flatten().take(MAX_PROBLEMS) {
            fault.push(neighbours(blocks, index, tags));
            findings.add_damage(allocator.name, blocks[index].payload(), fault);
        }
    }
}
