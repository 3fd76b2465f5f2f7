//! Why an address is alive: what it is called, who points at its block, and the chain from a root.

use crate::allocators::blocks::Node;
use crate::graph::traversal::{Step, Trail, fills};
use crate::ownership::names::Request;
use crate::{BlockInfo, Cancelled, Heap, Link, Path, Progress};
use rookscope_values::{Shape, Value};
use std::ops::Range;

/// Of a longer chain, this many links at each end are kept.
const CHAIN_ENDS: usize = 16;

/// Why an address is alive, or that it is not.
pub struct Why {
    pub address: u64,
    pub block: Option<BlockInfo>,
    /// What sort of memory it is in.
    pub region: String,
    /// An expression for the value there, if its type is known or inferred.
    pub path: Option<Path>,
    /// The object to show: the block's, or the one at the address if the block holds several.
    pub object: Option<Value>,
    /// Set if the block's own object is only a small part of it.
    pub part: Option<Part>,
    /// From a root to the block.
    pub chain: Vec<Link>,
    /// How many links are left out of the middle of `chain`.
    pub skipped_links: u64,
    /// What points at the block or, if the address is in freed memory, into that.
    pub referrers: Vec<Link>,
    pub more_referrers: u64,
}

/// Where an address lies in a block that holds much more than the object at its start, as a pool's does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// In that first object, which has this size.
    First { size: u64 },
    /// In another object. The referrers are that object's, and not the block's.
    Other { type_name: String, size: u64 },
    /// In bytes that no type is known for.
    Untyped,
}

impl Heap {
    /// Traces `address` back to a root. This takes a search of memory for pointers to its block.
    pub fn why(&self, address: u64, progress: &Progress) -> Result<Why, Cancelled> {
        progress.begin("Tracing", 0)?;
        let address = address & self.inspector.target().facts().data_mask();
        let block = self.inventory.blocks.find(address);
        let reached = block.filter(|&block| self.tree().place(block).is_some());
        let mut ancestors: Vec<_> = reached.into_iter().flat_map(|it| self.ancestors(it)).collect();
        let skipped = ancestors.len().saturating_sub(2 * CHAIN_ENDS);
        if skipped > 0 {
            ancestors.drain(CHAIN_ENDS..CHAIN_ENDS + skipped);
        }
        let request = Request { blocks: ancestors, addresses: vec![address], ..Request::default() };
        let names = self.names(&request, progress)?;
        let links = names.blocks(&request.blocks);
        let mut chain: Vec<_> =
            request.blocks.iter().rev().map(|it| links[it].link.clone()).collect();
        // A wrapper and the container that it stands for have one name, and a block each.
        chain.dedup_by(|a, b| a.from == b.from && a.is_typed == b.is_typed);

        let (mut object, mut part, mut own) = (block.and_then(|it| self.object_in(it)), None, None);
        if let Some(first) = block.and_then(|it| self.small_first_object(it)) {
            part = Some(Part::First { size: first.end - first.start });
            if address >= first.end {
                object = names.value_at(address).map(|(value, _)| value);
                own = object.as_ref().and_then(|it| self.bytes_of_value(it));
                part =
                    Some(object.as_ref().zip(own.as_ref()).map_or(Part::Untyped, |(it, bytes)| {
                        Part::Other {
                            type_name: self.type_name(it.ty),
                            size: bytes.end - bytes.start,
                        }
                    }));
            }
        }

        let freed = self.inventory.freed.around(address).filter(|_| self.is_freed(address));
        let (mut referrers, more_referrers) = match (block, own.or(freed)) {
            (_, Some(bytes)) => self.pointers_to(bytes, progress)?,
            (Some(block), None) => self.referrers(block, progress)?,
            (None, None) => Default::default(),
        };
        if let Some(last) = chain.last_mut() {
            // Of the items that lead into the block, the one that leads to this object is wanted.
            if matches!(part, Some(Part::Other { .. }))
                && let key = last.from.key_of_all_items()
                && let Some(at) =
                    referrers.iter().position(|it| it.is_typed && it.from.key_of_all_items() == key)
            {
                referrers[..=at].rotate_right(1);
                last.from = referrers[0].from.clone();
            }
            let same = referrers.iter_mut().filter(|link| link.from == last.from);
            same.for_each(|link| link.is_typed = last.is_typed);
        }
        let region = match block {
            Some(_) => "the heap".into(),
            None if self.is_freed(address) => "memory that was freed".into(),
            None if self.inventory.arenas.contains(address) => {
                "an arena or pool, in none of its blocks".into()
            }
            None if self.inventory.managed.contains(address) => {
                "malloc's memory, in no block that is in use".into()
            }
            None => self.roots.describe(&self.inspector, address),
        };
        let starts_there = |value: &Value| value.address() == Some(address);
        let found = names.value_at(address).map(|it| self.part_at(it, address, starts_there));
        Ok(Why {
            address,
            block: self.block_at(address),
            region,
            path: found.map(|(_, trail)| trail.path(&self.inspector)),
            object,
            part,
            chain,
            skipped_links: skipped as u64,
            referrers,
            more_referrers,
        })
    }

    /// The bytes of a block's object, if they are at most half of the block and it has room for more.
    pub(super) fn small_first_object(&self, block: Node) -> Option<Range<u64>> {
        let (bytes, block) =
            (self.bytes_of_value(&self.object_in(block)?)?, self.inventory.blocks[block as usize]);
        let size = bytes.end - bytes.start;
        (size <= block.size() / 2 && !fills(block, block.payload(), size)).then_some(bytes)
    }

    /// Goes into the members and elements that hold `address`, until one `is_wanted` or has no parts.
    pub(super) fn part_at<'h>(
        &'h self,
        (mut value, mut trail): (Value, Trail<'h>),
        address: u64,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> (Value, Trail<'h>) {
        let holds =
            |part: &Value| self.bytes_of_value(part).is_some_and(|it| it.contains(&address));
        // Only damaged debug info nests members deeper than this.
        for _ in 0..128 {
            let part = match self.inspector.raw_shape(&value) {
                _ if is_wanted(&value) => None,
                Shape::Record(mut members) => members
                    .find(|(_, part)| holds(part))
                    .map(|(member, part)| (Step::Member(&member.name), part)),
                Shape::Array(elements) => self
                    .bytes_of_value(&elements.get(0))
                    .and_then(|it| address.checked_sub(it.start)?.checked_div(it.end - it.start))
                    .filter(|&index| index < elements.len())
                    .map(|index| (Step::Index(index), elements.get(index))),
                _ => None,
            };
            let Some((step, part)) = part else { break };
            (value, trail) = (part, trail.with(step));
        }
        (value, trail)
    }
}
