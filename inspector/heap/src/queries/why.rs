//! Why an address is alive: what it is called, who points at its block, and the chain from a root.

use crate::graph::traversal::{Step, Trail};
use crate::ownership::names::Request;
use crate::{BlockInfo, Cancelled, Heap, Link, Path, Progress};
use rookscope_values::{Shape, Value};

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
    /// From a root to the block.
    pub chain: Vec<Link>,
    /// How many links are left out of the middle of `chain`.
    pub skipped_links: u64,
    /// What points at the block or, if the address is in freed memory, into that.
    pub referrers: Vec<Link>,
    pub more_referrers: u64,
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
        let chain = names.blocks(&request.blocks);
        let freed = self.inventory.freed.around(address).filter(|_| self.is_freed(address));
        let (referrers, more_referrers) = match (block, freed) {
            (Some(block), _) => self.referrers(block, progress)?,
            (None, Some(freed)) => self.pointers_to(freed, progress)?,
            (None, None) => Default::default(),
        };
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
            chain: request.blocks.iter().rev().map(|block| chain[block].link.clone()).collect(),
            skipped_links: skipped as u64,
            referrers,
            more_referrers,
        })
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
