//! Follows a linked reading in one instance.

use foldhash::HashSet;

use super::{End, Linked, Nodes, are_related};
use crate::sample::{Instance, Miss, Sample, require};
use crate::types::TypeQuestions;

/// How many nodes all the readings together may visit.
pub(super) const MAX_STEPS: u64 = 1 << 26;
/// A deeper tree is rejected. Without this limit, every long list would be walked again as a tree.
const MAX_TREE_DEPTH: usize = 10_000;
/// A tree may keep a node's colour in the lowest bits of its parent link.
const TAG_BITS: u64 = 3;

/// The nodes of one instance.
pub(super) struct Walked {
    /// In the order of their items.
    pub(super) nodes: Vec<u64>,
    /// The first node of a list, or the root of a tree.
    pub(super) start: u64,
    pub(super) end: u64,
    /// For each link, whether it always leads back to the node before, or to the parent.
    pub(super) leads_back: Vec<bool>,
    /// For each link, whether it ever leads to a node.
    pub(super) is_used: Vec<bool>,
    /// How many nodes are heap blocks of their own, of just the size that the node needs.
    pub(super) in_blocks: usize,
}

impl Linked {
    pub(super) fn nodes_of(&self, instance: &Instance) -> Result<&Nodes, Miss> {
        self.nodes[instance.instantiation].as_ref().ok_or(Miss::Inapplicable)
    }

    pub(super) fn walk(
        &self,
        sample: &Sample,
        instance: &Instance,
        budget: &mut u64,
    ) -> Result<Walked, Miss> {
        let (nodes, parts) = (self.nodes_of(instance)?, &sample.type_of(instance).parts);
        let link = |node, link: usize| {
            nodes.links[link]
                .read(sample.target, node)
                .ok_or(Miss::Refuted("a node cannot be read"))
        };
        let head = instance.value(self.head)?;
        let start = match self.past_header {
            Some(first) if head != 0 => link(head, first)?,
            _ => head,
        };
        let end = match &self.end {
            End::Null => 0,
            End::First => start,
            End::Pointer(slot) => instance.value(*slot)?,
            End::Part(path) => {
                let part = parts.iter().find(|it| it.path == *path).ok_or(Miss::Inapplicable)?;
                instance.address.wrapping_add(part.offset)
            }
        };
        let links = nodes.links.len();
        let (leads_back, is_used) = (vec![true; links], vec![false; links]);
        let mut walked =
            Walked { nodes: Vec::new(), start, end, leads_back, is_used, in_blocks: 0 };
        if start == 0 || start == end && self.end != End::First {
            return Ok(walked);
        }

        // A part of the container that has links of its own is never a node with an item.
        let headers = parts
            .iter()
            .filter(|it| it.slots.contains(&self.head) || are_related(sample, it.ty, nodes.ty));
        let mut seen: HashSet<u64> =
            headers.map(|it| instance.address.wrapping_add(it.offset)).collect();
        let mut enter = |walked: &mut Walked, node: u64, from: Option<u64>| {
            *budget = budget.checked_sub(1).ok_or(Miss::Inapplicable)?;
            require(node != 0, "a link is null before the end")?;
            require(seen.insert(node), "the links go round in a circle")?;
            walked.in_blocks += usize::from(check_node(sample, nodes, node)?);
            for at in 0..links {
                let target = link(node, at)?;
                walked.leads_back[at] &= from.is_none_or(|from| target & !TAG_BITS == from);
                walked.is_used[at] |= target != 0 && target != end;
            }
            Ok(())
        };
        let (mut node, mut from) = (start, None);
        let Some(right) = self.right else {
            while node != end || from.is_none() {
                enter(&mut walked, node, from)?;
                walked.nodes.push(node);
                (node, from) = (link(node, self.next)?, Some(node));
            }
            return Ok(walked);
        };
        let mut above = Vec::new();
        loop {
            while node != end {
                enter(&mut walked, node, from)?;
                require(above.len() < MAX_TREE_DEPTH, "the tree is too deep")?;
                above.push(node);
                (node, from) = (link(node, self.next)?, Some(node));
            }
            let Some(parent) = above.pop() else { return Ok(walked) };
            walked.nodes.push(parent);
            (node, from) = (link(parent, right)?, Some(parent));
        }
    }
}

/// Returns whether the node has a block of its own, of just its size.
fn check_node(sample: &Sample, nodes: &Nodes, node: u64) -> Result<bool, Miss> {
    let (blocks, payload) = (sample.context.blocks, &nodes.payload);
    require(node.is_multiple_of(sample.symbols.align_of(nodes.ty).min(4)), "a node is misaligned")?;
    let start = node.wrapping_add_signed(payload.start.min(0));
    let size = node.wrapping_add_signed(payload.end).wrapping_sub(start);
    require(sample.target.is_readable(start, size), "a node cannot be read")?;
    let Some(block) = blocks.block_at(node) else {
        return require(!blocks.is_freed(node), "a node is in freed memory").map(|()| false);
    };
    require(block.start <= start && size <= block.end - start, "a node does not fit in its block")?;
    Ok(block.start == start && block.end - start - size < 32.max(size / 4))
}
