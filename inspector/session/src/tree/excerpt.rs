//! A bounded copy of the top of a value's tree, for a reader who cannot ask for more.

use super::Node;
use std::collections::VecDeque;

/// How much of a value an [`Excerpt`] holds.
#[derive(Clone, Copy, Debug)]
pub struct ExcerptLimits {
    /// Levels below the value.
    pub depth: usize,
    /// Items of each container. Members and fields do not count.
    pub items: usize,
    /// Members, fields and items in all.
    pub nodes: usize,
}

/// A node with some of its descendants.
#[derive(serde::Serialize)]
pub struct Excerpt {
    pub name: String,
    pub type_name: String,
    /// The one-line form.
    pub value: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_failed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Excerpt>,
    /// Whether the node has children that are not in `children`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_more: bool,
}

impl Excerpt {
    /// How many nodes it holds below its top.
    pub fn descendants(&self) -> usize {
        self.children.iter().map(|child| 1 + child.descendants()).sum()
    }

    fn without_children(node: &Node) -> Excerpt {
        Excerpt {
            name: node.name.clone(),
            type_name: node.type_name.clone(),
            value: node.summary.clone(),
            has_failed: node.has_failed,
            children: Vec::new(),
            has_more: node.can_open,
        }
    }
}

impl Node {
    /// Copies the top of the tree below this node. It goes level by level, so that one deep member
    /// does not use up the limit before its neighbours are seen.
    pub fn excerpt(&self, limits: ExcerptLimits) -> Excerpt {
        let (mut top, mut room) = (Excerpt::without_children(self), limits.nodes);
        let mut waiting = VecDeque::from([(&mut top, self.clone(), 0)]);
        while let Some((excerpt, node, depth)) = waiting.pop_front() {
            if node.can_open && depth < limits.depth && room > 0 {
                let (children, has_more) = node.first_children(limits.items, room);
                room -= children.len();
                excerpt.has_more = has_more;
                excerpt.children = children.iter().map(Excerpt::without_children).collect();
                let pairs = excerpt.children.iter_mut().zip(children);
                waiting.extend(pairs.map(|(excerpt, child)| (excerpt, child, depth + 1)));
            }
        }
        top
    }

    /// Up to `most` children, of which up to `most_items` are items, and whether any were left out.
    fn first_children(&self, most_items: usize, most: usize) -> (Vec<Node>, bool) {
        let Some(value) = self.value() else { return (Vec::new(), true) };
        let (mut rows, is_pointer) = (self.session.inspector().rows(value), self.is_pointer());
        let (mut children, mut items, mut has_more) = (Vec::new(), 0, false);
        while let Some(row) = rows.next() {
            if children.len() == most {
                return (children, true);
            }
            if row.is_item() && items == most_items {
                has_more = true;
                rows.skip_items();
            } else {
                items += usize::from(row.is_item());
                children.push(self.part(row, is_pointer));
            }
        }
        (children, has_more)
    }
}
