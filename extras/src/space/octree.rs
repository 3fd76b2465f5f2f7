use rookscope_core::{Array, Reflect};
use std::ops::Deref;
use std::{array, fmt, iter, mem};

/// A position in space.
pub type Point = [f32; 3];

/// A box along the axes. Its faces belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[repr(C)]
pub struct Bounds {
    /// The lowest corner.
    pub min: Point,
    /// The highest corner.
    pub max: Point,
}

impl Bounds {
    /// The cube that reaches `radius` from `centre` along each axis.
    pub fn around(centre: Point, radius: f32) -> Bounds {
        Bounds { min: centre.map(|x| x - radius), max: centre.map(|x| x + radius) }
    }

    /// Whether the two have a point in common.
    #[inline]
    pub fn overlaps(&self, other: &Bounds) -> bool {
        (0..3).all(|axis| self.min[axis] <= other.max[axis] && other.min[axis] <= self.max[axis])
    }

    fn encloses(&self, other: &Bounds) -> bool {
        (0..3).all(|axis| self.min[axis] <= other.min[axis] && other.max[axis] <= self.max[axis])
    }

    fn octant(&self, index: usize) -> Bounds {
        let centre = |axis: usize| self.min[axis].midpoint(self.max[axis]);
        let is_high = |axis: usize| index >> axis & 1 == 1;
        Bounds {
            min: array::from_fn(|axis| if is_high(axis) { centre(axis) } else { self.min[axis] }),
            max: array::from_fn(|axis| if is_high(axis) { self.max[axis] } else { centre(axis) }),
        }
    }
}

/// Tells an [`Octree`] where an element is. The answers must not change while it is in the tree.
pub trait Located {
    /// The point by which radius queries find it.
    fn location(&self) -> Point;

    /// A box around all of it, its location included. By default it is only that point.
    fn bounds(&self) -> Bounds {
        Bounds::around(self.location(), 0.0)
    }

    /// Whether a point within its bounds is inside it. By default all are.
    fn contains(&self, _point: Point) -> bool {
        true
    }
}

impl Located for Point {
    fn location(&self) -> Point {
        *self
    }
}

/// Elements in one array, which it reads as, under a tree of nodes that hold their indices. Each is
/// in the smallest node that encloses it, or in the root. To move one, remove and insert it.
#[derive(Clone, Reflect)]
#[repr(C)]
#[reflect(check = Self::is_a_tree)]
pub struct Octree<T> {
    elements: Array<T>,
    /// The root, then blocks of eight children.
    nodes: Array<Node>,
    limit: u32,
}

#[derive(Clone, Reflect)]
#[repr(C)]
struct Node {
    bounds: Bounds,
    /// The first child, or zero.
    children: u32,
    indices: Array<u32>,
}

/// Nodes at this depth do not split, or many elements at one point would split them for ever.
const MAX_DEPTH: usize = 16;

impl<T> Octree<T> {
    /// An empty tree over `bounds`, whose nodes split once they hold more than `limit` elements.
    pub fn new(bounds: Bounds, limit: u32) -> Self {
        Octree {
            elements: Array::new(),
            nodes: [Node { bounds, children: 0, indices: Array::new() }].into(),
            limit,
        }
    }

    fn is_a_tree(&self) -> bool {
        let mut has_parent = vec![false; self.nodes.len() / 8];
        let mut adopt = |parent: usize, first: usize| {
            first > parent
                && first % 8 == 1
                && !has_parent.get_mut(first / 8).is_none_or(|has| mem::replace(has, true))
        };
        self.nodes.len() % 8 == 1
            && self.nodes.iter().enumerate().all(|(index, node)| {
                (node.children == 0 || adopt(index, node.children as usize))
                    && node.indices.iter().all(|&element| (element as usize) < self.elements.len())
            })
    }
}

impl<T: Located> Octree<T> {
    fn children(&self, node: usize) -> std::ops::Range<usize> {
        let first = self.nodes[node].children as usize;
        first..if first == 0 { 0 } else { first + 8 }
    }

    /// The node for element `index`, and its depth.
    fn node_for(&self, index: usize) -> (usize, usize) {
        let bounds = self.elements[index].bounds();
        let child = |&node: &usize| {
            self.children(node).find(|&child| self.nodes[child].bounds.encloses(&bounds))
        };
        iter::successors(Some(0), child).zip(0..).last().unwrap_or_default()
    }

    /// Adds an element, and returns its index.
    pub fn insert(&mut self, element: T) -> usize {
        self.elements.push(element);
        self.link(self.elements.len() - 1);
        self.elements.len() - 1
    }

    fn link(&mut self, index: usize) {
        let (home, depth) = self.node_for(index);
        let first_child = self.nodes.len() as u32;
        let node = &mut self.nodes[home];
        node.indices.push(index as u32);
        if node.children == 0 && node.indices.len() > self.limit as usize && depth < MAX_DEPTH {
            let (bounds, indices) = (node.bounds, mem::take(&mut node.indices));
            node.children = first_child;
            self.nodes.extend((0..8).map(|octant| Node {
                bounds: bounds.octant(octant),
                children: 0,
                indices: Array::new(),
            }));
            indices.into_iter().for_each(|index| self.link(index as usize));
        }
    }

    fn unlink(&mut self, index: usize) {
        let (home, _) = self.node_for(index);
        self.nodes[home].indices.retain(|&other| other as usize != index);
    }

    /// Removes element `index`; the last element gets that index. Panics if there is none.
    #[track_caller]
    pub fn swap_remove(&mut self, index: usize) -> T {
        self.unlink(index);
        self.unlink(self.elements.len() - 1);
        let element = self.elements.swap_remove(index);
        if index < self.elements.len() {
            self.link(index);
        }
        element
    }

    /// The elements whose bounds overlap `region`, with their indices.
    pub fn candidates(&self, region: Bounds) -> impl Iterator<Item = (usize, &T)> {
        let mut pending = Vec::with_capacity(32);
        pending.push(0);
        let nodes = iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(
                self.children(node).filter(|&child| self.nodes[child].bounds.overlaps(&region)),
            );
            Some(&self.nodes[node].indices)
        });
        let elements =
            nodes.flatten().map(|&index| (index as usize, &self.elements[index as usize]));
        elements.filter(move |(_, element)| element.bounds().overlaps(&region))
    }

    /// The elements that contain `point`.
    pub fn at(&self, point: Point) -> impl Iterator<Item = (usize, &T)> {
        self.candidates(Bounds::around(point, 0.0))
            .filter(move |(_, element)| element.contains(point))
    }

    /// The elements whose location is at most `radius` from `centre`.
    pub fn within(&self, centre: Point, radius: f32) -> impl Iterator<Item = (usize, &T)> {
        self.candidates(Bounds::around(centre, radius)).filter(move |(_, element)| {
            let location = element.location();
            (0..3).map(|axis| (location[axis] - centre[axis]).powi(2)).sum::<f32>()
                <= radius * radius
        })
    }

    /// The indices, lower first, of each two elements whose bounds overlap and that `collide`.
    pub fn colliding_pairs(
        &self,
        collide: impl Fn(&T, &T) -> bool + Copy,
    ) -> impl Iterator<Item = (usize, usize)> {
        self.elements.iter().enumerate().flat_map(move |(first, element)| {
            let hits = self
                .candidates(element.bounds())
                .filter(move |&(second, other)| first < second && collide(element, other));
            hits.map(move |(second, _)| (first, second))
        })
    }
}

impl<T> Deref for Octree<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.elements
    }
}

impl<T: fmt::Debug> fmt::Debug for Octree<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.elements.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_split_down_to_the_limit_and_no_further() {
        // Two points that the split of a node on this level is the first to part.
        let homes = |level: i32| {
            let mut tree = Octree::new(Bounds { min: [0.0; 3], max: [1.0; 3] }, 1);
            [0.25, 0.75]
                .map(|at| tree.insert([at * 0.5f32.powi(level); 3]))
                .map(|at| tree.node_for(at))
        };
        let [(first, depth), (second, _)] = homes(MAX_DEPTH as i32 - 1);
        assert!(first != second && depth == MAX_DEPTH);
        let [(first, depth), (second, _)] = homes(MAX_DEPTH as i32);
        assert!(first == second && depth == MAX_DEPTH);
    }
}
