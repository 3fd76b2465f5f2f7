//! Why an address is alive: what it is called, who points at its block, and the chain from a root.

use crate::allocators::blocks::Node;
use crate::graph::traversal::{Edge, EdgeKind, Step, Trail, Traversal, Visitor};
use crate::{BlockInfo, Cancelled, Heap, Path, Progress};
use rookscope_values::{Elements, Shape, Value};
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_REFERRERS: usize = 50;
/// Of a longer chain, this many links at each end are kept.
const CHAIN_ENDS: usize = 16;

/// Why an address is alive, or that it is not.
pub struct Why {
    pub address: u64,
    pub block: Option<BlockInfo>,
    /// What sort of memory it is in.
    pub region: String,
    /// An expression for the value there, if a type reaches it.
    pub path: Option<Path>,
    /// From a root to the block.
    pub chain: Vec<Link>,
    /// How many links are left out of the middle of `chain`.
    pub skipped_links: u64,
    pub referrers: Vec<Link>,
    pub more_referrers: u64,
}

/// What leads to a block.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Link {
    /// An expression that `print` accepts.
    pub from: Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// Whether a type or a layout says so. If not, it is a word that only looks like a pointer.
    #[serde(rename = "typed")]
    pub is_typed: bool,
}

/// The visitor that names the edges to one block and to its ancestors.
struct Tracer<'i> {
    heap: &'i Heap,
    address: u64,
    block: Option<Node>,
    /// The first link to each block of the chain.
    chain: FxHashMap<Node, Option<Link>>,
    value: Option<(Value, Trail<'i>)>,
    referrers: Vec<Link>,
    /// The holders that a layout links to the block. Its further items say nothing new.
    holders: FxHashSet<Node>,
    more_referrers: u64,
}

impl Heap {
    /// Traces `address` back to a root. This takes a traversal of the heap.
    pub fn why(&self, address: u64, progress: &Progress) -> Result<Why, Cancelled> {
        let block = self.inventory.blocks.find(address);
        let mut ancestors: Vec<_> =
            block.into_iter().flat_map(|block| self.ancestors(block)).collect();
        let skipped = ancestors.len().saturating_sub(2 * CHAIN_ENDS);
        if skipped > 0 {
            ancestors.drain(CHAIN_ENDS..CHAIN_ENDS + skipped);
        }
        let chain = ancestors.iter().map(|&block| (block, None)).collect();
        let tracer = Tracer {
            heap: self,
            address,
            block,
            chain,
            value: None,
            referrers: Vec::new(),
            holders: FxHashSet::default(),
            more_referrers: 0,
        };
        let mut tracer = Traversal::new(self.inputs(), tracer, progress).run("Tracing")?;
        if let Some(block) = block.filter(|&block| self.is_unreached(block)) {
            for other in self.unreached() {
                let mut points = false;
                self.unreached_from(other, |to| points |= to == block);
                if points {
                    let from =
                        Path::pointer("void", self.inventory.blocks[other as usize].payload());
                    tracer.refer(|_| Link {
                        from,
                        place: Some("a block that is leaked too".into()),
                        is_typed: false,
                    });
                }
            }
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
        Ok(Why {
            address,
            block: self.block_at(address),
            region,
            path: tracer
                .value
                .take()
                .map(|(value, trail)| tracer.innermost(value, trail).path(&self.inspector)),
            chain: ancestors.iter().rev().filter_map(|block| tracer.chain.remove(block)?).collect(),
            skipped_links: skipped as u64,
            referrers: tracer.referrers,
            more_referrers: tracer.more_referrers,
        })
    }
}

impl<'i> Tracer<'i> {
    /// How far into `value` the address lies, if it lies in it.
    fn offset_in(&self, value: &Value) -> Option<u64> {
        let symbols = self.heap.inspector.symbols();
        let offset = self.address.checked_sub(value.address()?)?;
        (offset < symbols.ty(symbols.strip(value.ty)).size?).then_some(offset)
    }

    fn element(&self, elements: &Elements) -> Option<u64> {
        let symbols = self.heap.inspector.symbols();
        let offset = self
            .address
            .checked_sub((!elements.is_empty()).then(|| elements.get(0).address())??)?;
        offset
            .checked_div(symbols.ty(symbols.strip(elements.element)).size?)
            .filter(|&index| index < elements.len())
    }

    /// The largest part of `value` that starts at the address, or else the smallest that holds it.
    fn innermost(&self, mut value: Value, mut trail: Trail<'i>) -> Trail<'i> {
        while self.offset_in(&value).is_some_and(|offset| offset > 0) {
            let part = match self.heap.inspector.raw_shape(&value) {
                Shape::Record(mut members) => members
                    .find(|(_, part)| self.offset_in(part).is_some())
                    .map(|(it, part)| (Step::Member(&it.name), part)),
                Shape::Array(elements) => {
                    self.element(&elements).map(|index| (Step::Index(index), elements.get(index)))
                }
                _ => None,
            };
            let Some((step, part)) = part else { break };
            (value, trail) = (part, trail.with(step));
        }
        trail
    }

    fn link(&self, edge: &Edge) -> Link {
        let Heap { inspector, inventory, roots, .. } = self.heap;
        let place = match (edge.trail.start(), inventory.blocks.get(edge.from as usize)) {
            (Some(Step::Register { thread, .. }), _) => {
                Some(format!("a register of thread {}", thread + 1))
            }
            (Some(Step::Word(_)), Some(block)) => {
                Some(format!("in the block at {:#x}", block.payload()))
            }
            (Some(Step::Word(address)), None) => Some(match roots.variable_at(*address) {
                Some(index) => format!("in {}", roots.variables[index].path),
                None => roots.describe(inspector, *address),
            }),
            _ => self.heap.root(edge.from).and_then(|root| root.place.clone()),
        };
        Link { from: edge.trail.path(inspector), place, is_typed: edge.by != EdgeKind::Guess }
    }

    fn refer(&mut self, link: impl FnOnce(&Self) -> Link) {
        if self.referrers.len() < MAX_REFERRERS {
            // Each member of a union gives the same word again.
            let link = link(self);
            if self.referrers.iter().all(|it| (&it.from, &it.place) != (&link.from, &link.place)) {
                self.referrers.push(link);
            }
        } else {
            self.more_referrers += 1;
        }
    }
}

impl<'i> Visitor<'i> for Tracer<'i> {
    const NAMED: bool = true;

    fn edge(&mut self, edge: Edge<'_, 'i>) {
        if edge.is_first && self.chain.contains_key(&edge.to) {
            self.chain.insert(edge.to, Some(self.link(&edge)));
        }
        if Some(edge.to) == self.block
            && (edge.by != EdgeKind::Layout || self.holders.insert(edge.from))
        {
            self.refer(|tracer| tracer.link(&edge));
        }
    }

    fn object(&mut self, value: &Value, trail: &Trail<'i>) {
        if self.value.is_none() && self.offset_in(value).is_some() {
            self.value = Some((value.clone(), trail.clone()));
        }
    }

    fn elements(&mut self, elements: &Elements, trail: &Trail<'i>) {
        if let Some(index) = self.element(elements).filter(|_| self.value.is_none()) {
            self.value = Some((elements.get(index), trail.with(Step::Index(index))));
        }
    }
}
