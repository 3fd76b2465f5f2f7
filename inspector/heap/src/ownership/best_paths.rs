//! Chooses the path that names each block, whatever the order in which the traversal went.

use crate::Heap;
use crate::graph::edges::{EdgeKind, ExtraEdge, Graph, NONE};
use std::collections::VecDeque;

/// The rank of an edge to a block that has an edge of better standing. It serves only if that other
/// edge comes from something that the block itself holds.
const LAST_RESORT: usize = EdgeKind::ALL.len();

impl Heap {
    /// The graph of ownership. Each block's parent is on its best path, and no edge only borrows.
    pub(crate) fn ranked(&self) -> &Graph {
        let found = &self.graph.edges;
        let has_name = |root| self.variable(root).is_some_and(|it| it.path.label().is_none());
        let ranked =
            self.ranked.get_or_init(|| (!found.extra.is_empty()).then(|| rank(found, has_name)));
        ranked.as_ref().unwrap_or(found)
    }
}

/// Searches breadth first, and takes an edge of a worse kind only when none of a better kind is left.
/// Of equal paths, one from a root that `has_name` wins.
fn rank(found: &Graph, has_name: impl Fn(u32) -> bool) -> Graph {
    // An edge's number is its target if it is in the spanning tree. The numbers of the others follow.
    let count = found.parent.len() as u32;
    let edge = |number: u32| match number.checked_sub(count) {
        Some(at) => found.extra[at as usize],
        None => {
            ExtraEdge { to: number, from: found.parent[number as usize], kind: found.kind(number) }
        }
    };
    let mut standing: Vec<_> = (0..count).map(|node| found.kind(node).standing()).collect();
    for ExtraEdge { to, kind, .. } in &found.extra {
        standing[*to as usize] = standing[*to as usize].min(kind.standing());
    }

    let successors = found.successors(|at| count + at as u32);
    // For each node, the rank of the best edge to it that is waiting; 0 once it is reached.
    let mut waiting = vec![u8::MAX; count as usize];
    let mut queues: [VecDeque<u32>; LAST_RESORT + 1] = Default::default();
    // The edges that take the place of one in the spanning tree.
    let mut chosen = Vec::new();
    let mut roots = successors.of(found.top()).to_vec();
    roots.sort_by_key(|&root| !has_name(root));
    let mut node = found.top();
    while node != NONE {
        for &number in if node == found.top() { &roots } else { successors.of(node) } {
            let ExtraEdge { to, kind, .. } = edge(number);
            let is_borrow = kind.standing() > standing[to as usize];
            let rank = if is_borrow { LAST_RESORT } else { kind as usize };
            if rank + 1 < usize::from(waiting[to as usize]) {
                waiting[to as usize] = rank as u8 + 1;
                queues[rank].push_back(number);
            }
        }
        node = NONE;
        while let Some(number) = queues.iter_mut().find_map(VecDeque::pop_front) {
            let to = edge(number).to;
            if std::mem::take(&mut waiting[to as usize]) != 0 {
                chosen.extend(number.checked_sub(count));
                node = to;
                break;
            }
        }
    }
    drop((successors, waiting, standing));

    let mut ranked = found.clone();
    chosen.into_iter().for_each(|at| ranked.swap_with_parent(at as usize));
    ranked.drop_borrows();
    ranked
}
