//! The first level of owners: the roots, groups of like roots, and the objects that roots share.

use super::division::MAX_SHARERS;
use super::owners::{Draft, Name};
use super::tree::Place;
use crate::allocators::blocks::Node;
use crate::graph::untyped_roots::Word;
use crate::{Heap, Path, Usage};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// This many roots become one row if they are the same local of the same function, in many threads or tasks.
const MIN_GROUP: usize = 10;

/// Keeps the `most` largest rows, and returns how many there were.
fn keep_largest<T>(rows: &mut Vec<(Usage, Place, T)>, most: usize) -> usize {
    let count = rows.len();
    rows.sort_unstable_by_key(|(usage, place, _)| (Reverse((usage.bytes, usage.blocks)), *place));
    rows.truncate(most);
    count
}

impl Heap {
    /// The `most` largest rows of the first level, and how many there are in all.
    pub(super) fn highest_rows(&self, most: usize) -> (Vec<Draft>, usize) {
        let (tree, mut rows) = (self.tree(), Vec::new());
        let mut groups = FxHashMap::<&str, Vec<Place>>::default();
        for &place in &tree.highest {
            let usage = self.retained_at(place);
            match self.variable(tree.node(place)).and_then(|root| root.path.label()) {
                _ if usage.blocks == 0 => {}
                Some(label) => groups.entry(label).or_default().push(place),
                None => rows.push((usage, place, None)),
            }
        }
        for (&label, places) in &groups {
            let each = places.iter().map(|&place| (self.retained_at(place), place, None));
            match places.len() {
                ..MIN_GROUP => rows.extend(each),
                _ => rows.push((each.map(|row| row.0).sum(), places[0], Some(label))),
            }
        }
        let count = keep_largest(&mut rows, most);
        let draft = |(usage, place, label): (Usage, Place, Option<&str>)| match label {
            Some(label) => self.group_row(usage, label, &groups[label]),
            None => self.highest_row(usage, place),
        };
        (rows.into_iter().map(draft).collect(), count)
    }

    /// As [`Self::highest_rows`], for the roots of one group.
    pub(super) fn rows_of_group(&self, places: &[Place], most: usize) -> (Vec<Draft>, usize) {
        let mut rows = places.iter().map(|&place| (self.retained_at(place), place, ())).collect();
        let count = keep_largest(&mut rows, most);
        let draft = |(usage, place, ())| {
            let path = self.root_name(self.tree().node(place)).0;
            let name = Name::Known(path.labelled(format!("each {}", path.key())));
            Draft { name, ..self.highest_row(usage, place) }
        };
        (rows.into_iter().map(draft).collect(), count)
    }

    /// A group goes by a pointer to its first root, since that root's own name is for a row below.
    fn group_row(&self, retained: Usage, label: &str, places: &[Place]) -> Draft {
        let first = self.highest_row(retained, places[0]);
        let value = first.value.as_ref();
        let ty = value.map_or("void".into(), |value| self.type_name(value.ty));
        let path = Path::pointer(&ty, value.and_then(|value| value.address()).unwrap_or(0));
        Draft {
            name: Name::Known(path.labelled(label.into())),
            place: Some(format!("{} times {label}", places.len())),
            value: None,
            holder: self.ranked().top(),
            tops: places.to_vec(),
            ..first
        }
    }

    fn highest_row(&self, retained: Usage, place: Place) -> Draft {
        let (tree, mut sharers) = (self.tree(), Vec::new());
        let name = |node| match self.is_block(node) {
            true => Name::OfBlock(node),
            false => Name::Known(self.root_name(node).0),
        };
        let node = tree.node(place);
        if self.is_block(node) {
            let above = self.ranked().predecessors(node);
            let above = above.filter_map(|from| tree.top_of(&tree.highest, from));
            sharers.extend(above.map(|at| tree.node(tree.highest[at])).filter(|&it| it != node));
            sharers.sort_unstable_by_key(|&it| (self.is_block(it), it));
            sharers.dedup();
        }
        let more = sharers.len().saturating_sub(MAX_SHARERS) as u64;
        let variable = self.variable(node).filter(|root| root.is_expression);
        Draft {
            name: name(node),
            place: (!self.is_block(node)).then(|| self.root_name(node).1).flatten(),
            value: variable.and_then(|root| root.value.clone()),
            retained,
            sharers: (sharers.into_iter().take(MAX_SHARERS).map(name).collect(), more),
            holder: node,
            tops: vec![place],
            above: None,
        }
    }

    /// The name of a root, and where it lives.
    pub(crate) fn root_name(&self, root: Node) -> (Path, Option<String>) {
        let (inspector, roots) = (&self.inspector, &self.roots);
        let Some(variable) = self.variable(root) else {
            let index = root as usize - self.inventory.blocks.len() - roots.variables.len();
            let untyped = &self.graph.untyped_roots.all[index];
            let area = untyped.area(inspector, roots);
            let (path, place) = match (untyped.count, untyped.first) {
                (1, word) => (word.path(), word.place(inspector, roots)),
                // The word itself names the first row below.
                (count, Word::At(at)) => {
                    (Path::pointer("void*", at), format!("{count} words in {area}"))
                }
                (count, Word::Register { value, .. }) => {
                    (Path::pointer("char", value), format!("{count} of the {area}"))
                }
            };
            return (path.labelled(area), Some(place));
        };
        let tree = self.tree();
        let first = tree.place(root).and_then(|place| tree.range(place).nth(1));
        match first.filter(|_| !variable.is_expression) {
            // A local in another thread's registers has no expression, but its block has.
            Some(first) => {
                let address = self.inventory.blocks[tree.node(first) as usize].payload();
                let place = variable.place.as_deref().unwrap_or_default();
                let path = Path::pointer("void", address).labelled(variable.path.to_string());
                (path, Some(format!("{} in {place}", variable.path)))
            }
            None => (variable.path.clone(), variable.place.clone()),
        }
    }
}
