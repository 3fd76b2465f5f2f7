//! A target's heap, analysed.

use crate::allocators::blocks::Node;
use crate::allocators::inventory::Inventory;
use crate::graph::builder::{GraphBuilder, HeapGraph};
use crate::graph::roots::{Root, Roots};
use crate::graph::traversal::{Inputs, Traversal};
use crate::ownership::dominators::NONE;
use crate::ownership::owners::Retention;
use crate::{AllocatorSummary, Cancelled, Progress, Row, Usage};
use rookscope_symbols::TypeId;
use rookscope_values::{Inspector, Value};
use std::sync::{Arc, OnceLock};

/// Pools may hold further pools; each level takes a walk.
const MAX_WALKS: usize = 4;

/// The blocks of a target, and who holds them.
pub struct Heap {
    pub(crate) inspector: Arc<Inspector>,
    pub(crate) inventory: Inventory,
    pub(crate) roots: Roots,
    pub(crate) links: HeapGraph,
    pub(crate) retention: OnceLock<Retention>,
    has_unknown_allocator: bool,
}

/// What is known about one block.
#[derive(Clone)]
pub struct BlockInfo {
    /// Of the payload.
    pub address: u64,
    pub size: u64,
    /// Of the header or the malloc block.
    pub start: u64,
    pub header: Option<Value>,
    pub tag: String,
    /// Of the object in it, or of the container whose items it holds.
    pub type_name: Option<String>,
    pub is_leaked: bool,
    /// Somewhere between it and its root is a word that only looks like a pointer.
    pub is_guessed: bool,
    /// Itself, and all that is reached only through it.
    pub retained: Usage,
}

impl Heap {
    pub fn analyse(inspector: Arc<Inspector>, progress: &Progress) -> Result<Heap, Cancelled> {
        let mut notes = Vec::from_iter(crate::searched::notes(&**inspector.target()));
        let mut allocators = Vec::new();
        for allocator in inspector.allocators() {
            match allocator {
                Ok(allocator) => allocators.push(allocator),
                Err(cause) => notes.push(format!(
                    "{}: this allocator is left out: {}",
                    cause.span.location(),
                    cause.message
                )),
            }
        }
        let (inventory, roots) = rayon::join(
            || Inventory::take(&inspector, &allocators, progress),
            || Roots::find(&inspector),
        );
        let mut inventory = inventory?;
        let (mut walks, mut has_unknown_allocator) = (0, false);
        let links = loop {
            let inputs = Inputs { inspector: &inspector, inventory: &inventory, roots: &roots };
            let mut builder =
                Traversal::new(inputs, GraphBuilder::new(inputs, &allocators), progress)
                    .run("Following pointers")?;
            let mut problems = Vec::new();
            let pool_pointers = builder.pool_pointers();
            let (mut pooled, unlisted) = builder.discoveries(&mut problems);
            pooled.retain(|new| {
                inventory
                    .blocks
                    .find(new.payload())
                    .is_none_or(|old| inventory.blocks[old as usize].size() != new.size())
            });
            walks += 1;
            let is_known = pool_pointers.iter().all(|slot| inventory.pool_pointers.contains(slot));
            if pooled.is_empty() && unlisted.is_empty() && is_known || walks == MAX_WALKS {
                let links = builder.finish();
                inventory.problems.append(&mut problems);
                break links;
            }
            drop(builder);
            has_unknown_allocator |= !unlisted.is_empty() && inventory.knows_malloc;
            inventory.add(pooled, unlisted);
            inventory.pool_pointers.extend(pool_pointers);
        };
        drop(allocators);
        if has_unknown_allocator {
            notes.push("some containers own memory from an allocator that is unknown: of that, only what the layouts reach is counted".into());
        }
        inventory.notes.append(&mut notes);
        Ok(Heap {
            inspector,
            inventory,
            roots,
            links,
            retention: OnceLock::new(),
            has_unknown_allocator,
        })
    }

    /// What the figures leave out, and why.
    pub fn notes(&self) -> &[String] {
        &self.inventory.notes
    }

    /// The allocators that were found, each with its coverage.
    pub fn allocators(&self) -> &[AllocatorSummary] {
        &self.inventory.allocators
    }

    /// Whether every block is known. If not, there may be leaks that cannot be seen.
    pub fn is_complete(&self) -> bool {
        let is_file = matches!(
            self.inspector.target().kind(),
            rookscope_memory::Kind::Image | rookscope_memory::Kind::Raw
        );
        is_file
            || self.inventory.knows_malloc && self.inventory.is_whole && !self.has_unknown_allocator
    }

    /// Whether part of the heap is missing from the dump. If so, what only that part holds looks leaked.
    pub fn has_gaps(&self) -> bool {
        !self.inventory.is_whole
    }

    pub(crate) fn inputs(&self) -> Inputs<'_> {
        Inputs { inspector: &self.inspector, inventory: &self.inventory, roots: &self.roots }
    }

    pub(crate) fn root(&self, node: Node) -> Option<&Root> {
        let index = (node as usize).checked_sub(self.inventory.blocks.len())?;
        let variables = &self.roots.variables;
        variables.get(index).or_else(|| self.links.words.get(index - variables.len()))
    }

    pub(crate) fn is_leaked(&self, block: Node) -> bool {
        self.links.graph.parent[block as usize] == NONE
            && !self.inventory.unlisted.contains(self.inventory.blocks[block as usize].start())
    }

    pub(crate) fn usage(&self, node: Node) -> Usage {
        self.inventory
            .blocks
            .get(node as usize)
            .map_or(Usage::default(), |block| Usage::block(block.size()))
    }

    pub(crate) fn type_of(&self, block: Node) -> Option<TypeId> {
        let known = Some(self.links.types[block as usize]).filter(|&ty| ty != TypeId::VOID);
        known.or_else(|| Some(self.inputs().object_by_vtable(block)?.ty))
    }

    pub(crate) fn type_name(&self, ty: TypeId) -> String {
        let symbols = self.inspector.symbols();
        let stripped = symbols.type_name(symbols.strip(ty));
        // `typedef struct { … } Name;` has no other name.
        if stripped.is_empty() || stripped.ends_with([')', '}']) {
            symbols.type_name(ty)
        } else {
            stripped
        }
        .to_owned()
    }

    /// The blocks from `block` up to its root, by the first link to each.
    pub(crate) fn ancestors(&self, block: Node) -> impl Iterator<Item = Node> {
        let above = |&node: &Node| self.links.graph.parent.get(node as usize).copied();
        std::iter::successors(Some(block), above)
            .take_while(|&node| (node as usize) < self.inventory.blocks.len())
    }

    /// The block that holds `address`, in its payload or in its header.
    pub fn block_at(&self, address: u64) -> Option<BlockInfo> {
        let index = self.inventory.blocks.find(address)?;
        let block = self.inventory.blocks[index as usize];
        let header = self
            .inspector
            .allocators()
            .into_iter()
            .flatten()
            .filter(|_| block.tag() != 0)
            .find_map(|allocator| {
                let header = allocator.header.as_ref()?;
                let start = block.payload().checked_sub(header.size)?;
                allocator
                    .block_at(start)
                    .ok()
                    .filter(|found| found.size == block.size())
                    .map(|_| Value::at(header.ty, start))
            });
        Some(BlockInfo {
            address: block.payload(),
            size: block.size(),
            start: header.as_ref().and_then(Value::address).unwrap_or(u64::MAX).min(block.start()),
            header,
            tag: self.inventory.tags.name(block.tag()),
            type_name: self.type_of(index).map(|ty| self.type_name(ty)),
            is_leaked: self.is_leaked(index),
            is_guessed: self.ancestors(index).any(|node| self.links.guessed[node as usize]),
            retained: self.retained(index),
        })
    }

    /// All the memory of the target, heap or not. For all but the heap, `blocks` counts mappings.
    pub fn overview(&self) -> Vec<Row> {
        let names = [
            "heap blocks in use",
            "free, but kept by malloc",
            "headers, and arenas' unused space",
            "stacks",
            "programs and libraries",
            "mapped files",
            "other anonymous memory",
        ];
        let mut usage = [Usage::default(); 7];
        let (inventory, symbols) = (&self.inventory, self.inspector.symbols());
        let mut elsewhere = 0;
        for block in inventory.blocks.iter() {
            usage[0] += Usage::block(block.size());
            elsewhere +=
                if inventory.managed.contains(block.start()) { 0 } else { block.size() as i64 };
        }
        usage[1].bytes = inventory.free_bytes as i64;
        // A mapping that cannot be touched only reserves addresses.
        for region in symbols
            .target()
            .regions()
            .iter()
            .filter(|it| it.permissions.write || it.file.is_some() && it.permissions.read)
        {
            let whole = Usage::block(region.range.end - region.range.start);
            let outside: u64 = inventory
                .managed
                .outside(region.range.clone())
                .iter()
                .map(|part| part.end - part.start)
                .sum();
            usage[2].bytes += whole.bytes - Usage::block(outside).bytes;
            let kind = match () {
                () if outside == 0 => continue,
                () if self.roots.thread_of(region.range.end - 1).is_some() => 3,
                () if symbols.module_at(region.range.start).is_some() => 4,
                () if region.file.is_some() => 5,
                () => 6,
            };
            usage[kind] += Usage::block(outside);
        }
        usage[2].bytes -= usage[0].bytes - elsewhere + usage[1].bytes;
        usage[6].bytes -= elsewhere;
        names
            .into_iter()
            .zip(usage)
            .filter(|(_, usage)| usage.bytes > 0)
            .map(|(name, usage)| Row::new(name, usage))
            .collect()
    }
}
