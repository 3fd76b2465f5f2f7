//! [`Heap`]: the stages run on one target, and what is known of each block.

use crate::allocators::blocks::{self, Node};
use crate::allocators::described::Findings;
use crate::allocators::inventory::Inventory;
use crate::graph::builder::{self, HeapGraph};
use crate::graph::contents::{Content, Form};
use crate::graph::edges::{EdgeKind, Graph, NONE};
use crate::graph::roots::{Root, Roots};
use crate::graph::traversal::{Inputs, for_each_word};
use crate::inference::Inferred;
use crate::ownership::tree::Tree;
use crate::queries::sites::Sites;
use crate::{AllocatorSummary, Cancelled, Coverage, Path, Progress, Usage};
use rayon::prelude::*;
use rookscope_symbols::TypeId;
use rookscope_values::{Inspector, Value};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// The blocks of a target, and who holds them.
///
/// [`Heap::analyse`] lists the blocks and links them, which is most of the work. The other methods
/// are queries on that. Any figure may be partial, so show [`Heap::coverage`] beside it.
pub struct Heap {
    pub(crate) inspector: Arc<Inspector>,
    pub(crate) inventory: Inventory,
    pub(crate) roots: Roots,
    pub(crate) graph: HeapGraph,
    /// For the blocks that are reached, and for those that are leaked.
    pub(crate) inferred: [OnceLock<Inferred>; 2],
    /// `None` if every block has one edge, so that there is nothing to rank.
    pub(crate) ranked: OnceLock<Option<Graph>>,
    pub(crate) tree: OnceLock<Tree>,
    pub(crate) unreached: OnceLock<Vec<Node>>,
    pub(crate) leaked_pointers: OnceLock<Vec<(Node, Node)>>,
    pub(crate) leak_caveats: OnceLock<Vec<String>>,
    pub(crate) sites: OnceLock<Sites>,
}

/// What is known about one block.
#[derive(Clone)]
pub struct BlockInfo {
    /// The address of the payload, which is what the program was given.
    pub address: u64,
    pub size: u64,
    /// The address of the header, or of the malloc block that holds the payload.
    pub start: u64,
    /// The header of the allocator that the block belongs to.
    pub header: Option<Value>,
    pub tag: String,
    /// The type of the object in it, or of the container whose items it holds.
    pub type_name: Option<String>,
    /// Whether that type comes from the block's contents, since no typed path reaches it.
    pub is_inferred: bool,
    /// The object in it.
    pub object: Option<Value>,
    /// Whether no root reaches it. This is never set when part of the heap is missing from the dump.
    pub is_leaked: bool,
    /// If no root is seen to reach it, the reasons why it may be in use all the same.
    pub caveats: Vec<String>,
    /// Whether somewhere between it and its root is a word that only looks like a pointer.
    pub is_guessed: bool,
    /// Itself, and all that is reached only through it.
    pub retained: Usage,
}

impl Heap {
    /// Lists the target's blocks, and finds the edges between them.
    pub fn analyse(inspector: Arc<Inspector>, progress: &Progress) -> Result<Heap, Cancelled> {
        let (mut allocators, mut unbound) = (Vec::new(), Findings::default());
        for allocator in inspector.allocators() {
            match allocator {
                Ok(allocator) => allocators.push(allocator),
                Err(cause) => unbound.add_unbound(&cause),
            }
        }
        let (inventory, mut roots) = rayon::join(
            || Inventory::take(&inspector, &allocators, progress),
            || Roots::find(&inspector),
        );
        let mut inventory = inventory?;
        inventory.add_findings(unbound);
        roots.add_tasks(&inspector, &crate::Tasks::among(&inspector, &inventory, progress)?);
        let graph = builder::build(&inspector, &allocators, &mut inventory, &roots, progress)?;
        drop(allocators);
        inventory.notes.extend(crate::searched::notes(&**inspector.target()));
        let (inferred, ranked, tree, sites) = Default::default();
        let (unreached, leaked_pointers, leak_caveats) = Default::default();
        Ok(Heap {
            inspector,
            inventory,
            roots,
            graph,
            inferred,
            ranked,
            tree,
            unreached,
            leaked_pointers,
            leak_caveats,
            sites,
        })
    }

    /// What the figures leave out, and why. This includes the reason of every coverage that is not complete.
    pub fn notes(&self) -> &[String] {
        &self.inventory.notes
    }

    /// The allocators that were found, each with its coverage.
    pub fn allocators(&self) -> &[AllocatorSummary] {
        &self.inventory.allocators
    }

    /// Whether every block is known, and if not, the worst reason why.
    pub fn coverage(&self) -> &Coverage {
        &self.inventory.coverage
    }

    /// Whether part of the heap is missing from the dump. If so, what only that part holds looks leaked.
    pub fn has_gaps(&self) -> bool {
        matches!(self.coverage(), Coverage::Missing(_))
    }

    /// Whether `address` is in memory that malloc has free, so that a pointer to it dangles.
    pub fn is_freed(&self, address: u64) -> bool {
        self.inventory.is_freed(address)
    }

    /// How many reachable containers are corrupt or own freed memory. [`Heap::audit`] names them.
    pub fn corrupt_containers(&self) -> usize {
        self.graph.checks.corrupt_count
    }

    pub(crate) fn inputs(&self) -> Inputs<'_> {
        Inputs { inspector: &self.inspector, inventory: &self.inventory, roots: &self.roots }
    }

    pub(crate) fn is_block(&self, node: Node) -> bool {
        (node as usize) < self.inventory.blocks.len()
    }

    /// The variable that a node stands for.
    pub(crate) fn variable(&self, node: Node) -> Option<&Root> {
        self.roots.variables.get((node as usize).checked_sub(self.inventory.blocks.len())?)
    }

    /// The variable that holds `address`, or else the block. A fiber's locals lie in a block.
    pub(crate) fn holder_at(&self, address: u64) -> Option<Node> {
        let blocks = &self.inventory.blocks;
        let variable = self.roots.variable_at(address).map(|index| (blocks.len() + index) as Node);
        variable.or_else(|| blocks.find(address))
    }

    pub(crate) fn bytes_of_value(&self, value: &Value) -> Option<Range<u64>> {
        let (symbols, start) = (self.inspector.symbols(), value.address()?);
        let size = symbols.ty(symbols.strip(value.ty)).size?;
        Some(start..start.saturating_add(size.saturating_mul(value.length().unwrap_or(1))))
    }

    /// The payload of a block, or the bytes of a variable.
    pub(crate) fn bytes_of_node(&self, node: Node) -> Option<Range<u64>> {
        match self.inventory.blocks.get(node as usize) {
            Some(block) => Some(block.payload()..block.end()),
            None => self.bytes_of_value(self.variable(node)?.value.as_ref()?),
        }
    }

    /// The size of all blocks.
    pub(crate) fn total(&self) -> Usage {
        blocks::total(&self.inventory.blocks)
    }

    /// Whether an allocator lists the block, and no root reaches it.
    pub(crate) fn is_unreached(&self, block: Node) -> bool {
        self.graph.edges.parent[block as usize] == NONE
            && !self.inventory.unlisted.contains(self.inventory.blocks[block as usize].start())
    }

    /// The blocks that no root reaches, in order.
    pub(crate) fn unreached(&self) -> impl Iterator<Item = Node> {
        self.unreached_list().iter().copied()
    }

    fn unreached_list(&self) -> &[Node] {
        let find = || self.inventory.blocks.matching(|block| self.is_unreached(block));
        self.unreached.get_or_init(find)
    }

    /// Each unreached block, with each other such block that one of its words points to.
    pub(crate) fn leaked_pointers(&self) -> &[(Node, Node)] {
        let in_blocks = |blocks: &[Node]| {
            let mut found = Vec::new();
            for &from in blocks {
                let bytes = self.bytes_of_node(from).unwrap_or_default();
                for_each_word(
                    &**self.inspector.target(),
                    &self.inventory.blocks,
                    bytes,
                    |_, to| {
                        if to != from && self.is_unreached(to) && found.last() != Some(&(from, to))
                        {
                            found.push((from, to));
                        }
                    },
                );
            }
            found
        };
        let find = || self.unreached_list().par_chunks(1 << 10).flat_map_iter(in_blocks).collect();
        self.leaked_pointers.get_or_init(find)
    }

    /// The size of a block. That of a root is nothing.
    pub(crate) fn usage(&self, node: Node) -> Usage {
        let block = self.inventory.blocks.get(node as usize);
        block.map_or(Usage::default(), |block| Usage::block(block.size()))
    }

    pub(crate) fn content_name(&self, Content { ty, form, .. }: Content) -> String {
        self.type_name(ty) + if form == Form::Characters { "[]" } else { "" }
    }

    /// A pointer to what a block holds, by its address.
    pub(crate) fn pointer_to(&self, block: Node) -> Path {
        let payload = self.inventory.blocks[block as usize].payload();
        match (self.object_in(block), self.content(block)) {
            (Some(it), _) => Path::pointer(&self.type_name(it.ty), it.address().unwrap_or(payload)),
            (None, Some(Content { ty, form: Form::Characters, .. })) => {
                Path::pointer(&self.type_name(ty), payload)
            }
            _ => Path::pointer("void", payload),
        }
    }

    /// The object in a block by its address, or else a pointer to the block.
    pub(crate) fn expression_for(&self, block: Node) -> Path {
        let object = self.object_in(block).and_then(|it| Path::object(&self.inspector, &it));
        object.unwrap_or_else(|| self.pointer_to(block))
    }

    pub(crate) fn type_name(&self, ty: TypeId) -> String {
        let symbols = self.inspector.symbols();
        let stripped = symbols.type_name(symbols.strip(ty));
        // `typedef struct { … } Name;` has no other name.
        let is_unnamed = stripped.is_empty() || stripped.ends_with([')', '}']);
        if is_unnamed { symbols.type_name(ty) } else { stripped }.to_owned()
    }

    /// The blocks from `block` up to its root, on its best path.
    pub(crate) fn ancestors(&self, block: Node) -> impl Iterator<Item = Node> {
        let above = |&node: &Node| self.ranked().parent.get(node as usize).copied();
        std::iter::successors(Some(block), above)
            .take_while(|&node| (node as usize) < self.inventory.blocks.len())
    }

    /// The block that holds `address`, in its payload or in its header.
    pub fn block_at(&self, address: u64) -> Option<BlockInfo> {
        let index = self.inventory.blocks.find(address)?;
        let block = self.inventory.blocks[index as usize];
        let tag = self.inventory.tags.get(block.tag());
        let header = tag.header.map(|(ty, size)| Value::at(ty, block.payload().wrapping_sub(size)));
        let is_unreached = self.is_unreached(index);
        Some(BlockInfo {
            address: block.payload(),
            size: block.size(),
            start: header.as_ref().and_then(Value::address).unwrap_or(u64::MAX).min(block.start()),
            header,
            tag: tag.name,
            type_name: self.content(index).map(|content| self.content_name(content)),
            is_inferred: self.content(index).is_some_and(|content| content.is_inferred),
            object: self.object_in(index),
            is_leaked: is_unreached && !self.has_gaps(),
            caveats: if is_unreached { self.leak_caveats().to_vec() } else { Vec::new() },
            is_guessed: self
                .ancestors(index)
                .any(|node| self.ranked().kind(node) == EdgeKind::Guess),
            retained: self.retained(index),
        })
    }
}
