//! Immediate dominators by Semi-NCA, without recursion, in flat arrays.

use crate::allocators::blocks::Node;

pub(crate) const NONE: Node = Node::MAX;

/// A graph as a spanning tree and its other edges, which in a heap are few.
#[derive(Default)]
pub(crate) struct Graph {
    /// [`NONE`] for the top and for what cannot be reached.
    pub(crate) parent: Vec<Node>,
    /// `(to, from)`, sorted.
    pub(crate) extra: Vec<(Node, Node)>,
}

/// Every node's successors.
pub(crate) struct Successors {
    ends: Vec<u32>,
    targets: Vec<Node>,
}

impl Successors {
    pub(crate) fn of(&self, node: Node) -> &[Node] {
        let start = node.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.targets[start as usize..self.ends[node as usize] as usize]
    }
}

/// The dominator tree of the nodes that can be reached.
pub(crate) struct Dominators {
    /// Each node comes after its dominator; the top is first.
    pub(crate) order: Vec<Node>,
    /// By position in `order`, the position of the immediate dominator.
    pub(crate) above: Vec<u32>,
}

impl Graph {
    pub(crate) fn successors(&self) -> Successors {
        let tree = || (0..).zip(self.parent.iter().copied()).filter(|edge| edge.1 != NONE);
        let edges = || tree().chain(self.extra.iter().copied());
        let mut ends = vec![0u32; self.parent.len()];
        edges().for_each(|(_, from)| ends[from as usize] += 1);
        let mut total = 0;
        ends.iter_mut().for_each(|count| total += std::mem::replace(count, total));
        let mut targets = vec![0; total as usize];
        for (to, from) in edges() {
            targets[ends[from as usize] as usize] = to;
            ends[from as usize] += 1;
        }
        Successors { ends, targets }
    }

    /// Each node's position in depth-first order, the nodes in that order, and their parents' positions.
    fn search(&self, top: Node) -> (Vec<u32>, Vec<Node>, Vec<u32>) {
        let successors = self.successors();
        let count = self.parent.len();
        let mut position = vec![NONE; count];
        let (mut order, mut above) = (Vec::with_capacity(count), Vec::with_capacity(count));
        position[top as usize] = 0;
        order.push(top);
        above.push(0);
        // For each node on the current path, how many of its successors were tried.
        let mut tried = vec![0u32];
        let mut current = 0;
        while let Some(next) = tried.last_mut() {
            let Some(&node) = successors.of(order[current as usize]).get(*next as usize) else {
                tried.pop();
                current = above[current as usize];
                continue;
            };
            *next += 1;
            if position[node as usize] == NONE {
                above.push(std::mem::replace(&mut current, order.len() as u32));
                position[node as usize] = current;
                order.push(node);
                tried.push(0);
            }
        }
        (position, order, above)
    }

    pub(crate) fn dominators(&self, top: Node) -> Dominators {
        let (position, order, mut above) = self.search(top);
        let mut semi: Vec<u32> = (0..order.len() as u32).collect();
        // The least semidominator between a node and its `ancestor`, which paths are compressed to.
        let mut least = semi.clone();
        let mut ancestor = above.clone();
        let mut path = Vec::new();
        for at in (1..order.len()).rev() {
            let node = order[at];
            let others = &self.extra[self.extra.partition_point(|edge| edge.0 < node)..];
            let others = others.iter().take_while(|edge| edge.0 == node).map(|edge| edge.1);
            for from in others.chain([self.parent[node as usize]]) {
                let from = position[from as usize] as usize;
                if from == NONE as usize {
                    continue;
                }
                let mut upper = from;
                while upper > at && ancestor[upper] as usize > at {
                    path.push(upper as u32);
                    upper = ancestor[upper] as usize;
                }
                while let Some(lower) = path.pop().map(|lower| lower as usize) {
                    least[lower] = least[lower].min(least[upper]);
                    ancestor[lower] = ancestor[upper];
                    upper = lower;
                }
                semi[at] = semi[at].min(least[from]);
            }
            least[at] = semi[at];
        }
        for at in 1..order.len() {
            while above[at] > semi[at] {
                above[at] = above[above[at] as usize];
            }
        }
        Dominators { order, above }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_petgraph() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let count = random.u32(2..60);
            let parent =
                (0..count).map(|node| if node == 0 { NONE } else { random.u32(..node) }).collect();
            let extra =
                (0..random.u32(..2 * count)).map(|_| (random.u32(1..count), random.u32(..count)));
            let mut graph = Graph { parent, extra: extra.collect() };
            graph.extra.sort_unstable();
            let successors = graph.successors();
            let edges =
                (0..count).flat_map(|from| successors.of(from).iter().map(move |&to| (from, to)));
            let peer = petgraph::Graph::<(), ()>::from_edges(edges);
            let expected = petgraph::algo::dominators::simple_fast(&peer, 0.into());
            let Dominators { order, above } = graph.dominators(0);
            assert_eq!(order.len(), count as usize);
            for (at, &node) in order.iter().enumerate().skip(1) {
                assert_eq!(
                    expected.immediate_dominator(node.into()),
                    Some(order[above[at] as usize].into()),
                    "seed {seed}"
                );
            }
        }
    }

    #[test]
    fn a_long_doubly_linked_list_needs_no_stack() {
        let count = 1_000_000;
        let parent = (0..count).map(|node: Node| node.wrapping_sub(1)).collect();
        let graph = Graph { parent, extra: (1..count - 1).map(|node| (node, node + 1)).collect() };
        assert!(graph.dominators(0).above[1..].iter().copied().eq(0..count - 1));
    }
}
