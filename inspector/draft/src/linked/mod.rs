//! Readings whose items lie in nodes: singly and doubly linked lists, and binary trees.
//!
//! `walk` follows a reading's links in one instance, `payload` finds the item in a node, `assess` weighs
//! what the walks showed, and `describe` writes the layout.

mod assess;
mod describe;
mod payload;
mod walk;

use std::rc::Rc;

use rookscope_symbols::TypeId;

use crate::reading::Candidate;
use crate::sample::{Instantiation, Sample};
use crate::slots::{Path, Slot, flatten};
use crate::types::TypeQuestions;
use payload::Payload;

/// A node with more links than this is not one of a list or a binary tree.
const MAX_LINKS: usize = 5;

/// The nodes that one of the container's pointers leads to, in one instantiation.
struct Nodes {
    /// The type that the links point at. It is often only the node's base class.
    ty: TypeId,
    /// The same links in the same order in every instantiation.
    links: Vec<Slot>,
    payload: Payload,
}

/// One reading. Each link is a position in [`Nodes::links`].
#[derive(Clone)]
struct Linked {
    /// The slot that leads to the nodes.
    head: usize,
    /// If the head points at a node without an item, the link from that to the first node or the root.
    past_header: Option<usize>,
    /// A list's next link, or a tree's left one.
    next: usize,
    /// A tree's right link. A list has none.
    right: Option<usize>,
    end: End,
    /// For each of the sample's instantiations.
    nodes: Rc<[Option<Nodes>]>,
}

/// What a link holds where there is no further node.
#[derive(Clone, PartialEq, Eq)]
enum End {
    Null,
    /// The address of this part of the container.
    Part(Path),
    /// The value of this slot.
    Pointer(usize),
    /// The first node: the list is a circle in which every node has an item.
    First,
}

/// The slot that points at the type's own kind, if that makes the type look like a node.
pub(crate) fn link_to_own_type(sample: &Sample) -> Option<usize> {
    let is_own = |ty| sample.symbols.is_same(ty, sample.named().ty);
    let links = sample.slots_where(|slot| slot.pointee().is_some_and(is_own));
    // The children of a node in a general tree are an array, which a count may follow.
    let has_count = sample.slots.iter().any(|slot| slot.suggests(crate::hints::Role::Count));
    links.first().copied().filter(|_| !has_count)
}

fn are_related(sample: &Sample, a: TypeId, b: TypeId) -> bool {
    sample.symbols.starts_with(a, b) || sample.symbols.starts_with(b, a)
}

fn nodes(sample: &Sample, of: &Instantiation, head: usize, like: Option<&Nodes>) -> Option<Nodes> {
    let ty = of.slot(head).ok()?.pointee().filter(|&ty| sample.symbols.size_of(ty).is_some())?;
    let mut links = flatten(sample.context.inspector, ty, &[]).slots;
    links.retain(|slot| slot.pointee().is_some_and(|target| are_related(sample, ty, target)));
    if let Some(like) = like {
        let corresponding = |link| links.iter().find(|it| it.corresponds_to(link)).cloned();
        links = like.links.iter().map(corresponding).collect::<Option<_>>()?;
    }
    if !(1..=MAX_LINKS).contains(&links.len()) || sample.symbols.is_same(ty, of.ty) {
        return None;
    }
    let payload = payload::find(sample, of, ty, &links)?;
    Some(Nodes { ty, links, payload })
}

pub(crate) fn candidates<'a>(sample: &'a Sample) -> Result<Vec<Candidate<'a>>, String> {
    let mut found = Vec::new();
    let mut budget = walk::MAX_STEPS;
    for head in sample.slots_where(|slot| slot.pointee().is_some()) {
        let Some(named) = nodes(sample, sample.named(), head, None) else { continue };
        let others: Vec<_> = sample.instantiations[1..]
            .iter()
            .map(|it| nodes(sample, it, head, Some(&named)))
            .collect();
        let (links, ends) = (0..named.links.len(), ends(sample, head, named.ty));
        let nodes: Rc<[_]> = [Some(named)].into_iter().chain(others).collect();
        let optional = || [None].into_iter().chain(links.clone().map(Some));
        for end in &ends {
            for past_header in optional() {
                for (next, right) in
                    links.clone().flat_map(|next| optional().map(move |it| (next, it)))
                {
                    let is_possible = match (right, end) {
                        (Some(right), _) => right != next && *end != End::First,
                        (None, _) => past_header.is_none_or(|it| it == next),
                    };
                    if is_possible && (past_header.is_some() || *end != End::Pointer(head)) {
                        let (end, nodes) = (end.clone(), nodes.clone());
                        let linked = Linked { head, past_header, next, right, end, nodes };
                        found.extend(assess::candidate(sample, linked, &mut budget));
                    }
                }
            }
        }
    }
    // If the budget ran out, the right reading may be one that was not finished, so none is chosen.
    match budget {
        0 => Err("it leads to too many nodes. Try a target in which it is smaller".into()),
        _ => Ok(found),
    }
}

fn ends(sample: &Sample, head: usize, node: TypeId) -> Vec<End> {
    let is_link = |slot: &Slot| slot.pointee().is_some_and(|ty| are_related(sample, ty, node));
    let pointers = sample.slots_where(is_link).into_iter().map(End::Pointer);
    let mut ends: Vec<_> = [End::Null, End::First].into_iter().chain(pointers).collect();
    // Of the parts that start at one address, the innermost comes first.
    let mut offsets = Vec::new();
    for part in &sample.named().parts {
        if (part.slots.contains(&head) || are_related(sample, part.ty, node))
            && !offsets.contains(&part.offset)
        {
            offsets.push(part.offset);
            ends.push(End::Part(part.path.clone()));
        }
    }
    ends
}
