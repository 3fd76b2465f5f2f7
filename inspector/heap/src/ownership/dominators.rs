//! Immediate dominators by Semi-NCA, without recursion, in flat arrays.

use crate::allocators::blocks::Node;
use crate::graph::edges::{Graph, NONE};

/// The dominator tree of the nodes that can be reached.
pub(crate) struct Dominators {
    /// Each node comes after its dominator; the top is first.
    pub(crate) order: Vec<Node>,
    /// By position in `order`, the position of the immediate dominator.
    pub(crate) above: Vec<u32>,
}

impl Graph {
    /// Each node's position in depth-first order, the nodes in that order, and their parents' positions.
    fn search(&self, top: Node) -> (Vec<u32>, Vec<Node>, Vec<u32>) {
        let successors = self.successors(|at| self.extra[at].to);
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
            for from in self.predecessors(node) {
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
    use crate::graph::edges::EdgeKind;

    fn graph(parents: Vec<Node>, extra: Vec<(Node, Node)>) -> Graph {
        let mut graph = Graph::new(parents.len());
        graph.parent = parents;
        extra.into_iter().for_each(|(to, from)| graph.add(from, to, EdgeKind::Pointer));
        graph.extra.sort_unstable();
        graph
    }

    #[test]
    fn agrees_with_petgraph() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let count = random.u32(2..60);
            let parent =
                (0..count).map(|node| if node == 0 { NONE } else { random.u32(..node) }).collect();
            let extra =
                (0..random.u32(..2 * count)).map(|_| (random.u32(1..count), random.u32(..count)));
            let graph = graph(parent, extra.collect());
            let successors = graph.successors(|at| graph.extra[at].to);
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
        let graph = graph(parent, (1..count - 1).map(|node| (node, node + 1)).collect());
        assert!(graph.dominators(0).above[1..].iter().copied().eq(0..count - 1));
    }
}
