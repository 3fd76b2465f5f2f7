//! The rows of the table by owner: the roots, their members and items, and what those share.

use super::division::{Claimant, Opened, Share};
use super::names::{BlockName, Request};
use super::parts::{Parts, Targets};
use super::tree::Place;
use crate::allocators::blocks::Node;
use crate::graph::edges::EdgeKind;
use crate::graph::traversal::Trail;
use crate::{Cancelled, Heap, Path, Progress, Usage};
use rookscope_values::Value;
use rustc_hash::FxHashMap;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

/// A root, a member or item of one, or an object that several of those share. It comes with what it
/// retains: the blocks that would be unreachable without it.
#[derive(Clone)]
pub struct Owner {
    /// The text of `path`.
    pub name: String,
    pub path: Path,
    /// Where it lives, such as a function and a thread, if its name does not say.
    pub place: Option<String>,
    pub value: Option<Value>,
    pub retained: Usage,
    /// If it is a shared object, the owners that lead to it, and how many of those are not listed.
    pub shared_by: Vec<Path>,
    pub more_owners: u64,
    /// The block or root that its value is in. For a group of roots, it is the top node.
    holder: Node,
    /// The subtrees of the dominator tree that it retains, in order.
    tops: Arc<[Place]>,
}

/// The largest of the owners at one level.
#[derive(Default)]
pub struct Level {
    /// Largest first.
    pub owners: Vec<Owner>,
    /// How many smaller ones there are.
    pub left_out: usize,
}

/// A name that is known, or the block whose name is still to be found.
#[derive(Clone)]
pub(super) enum Name {
    Known(Path),
    OfBlock(Node),
}

/// An owner whose blocks have no names yet. Those of many are found together.
pub(crate) struct Draft {
    pub(super) name: Name,
    pub(super) place: Option<String>,
    pub(super) value: Option<Value>,
    pub(crate) retained: Usage,
    pub(super) sharers: (Vec<Name>, u64),
    pub(super) holder: Node,
    pub(super) tops: Vec<Place>,
    /// The owner above, whose key serves for a block that has only an address for a name.
    pub(super) above: Option<Path>,
}

/// Finds the owners below others. It keeps what it learns about types from one to the next.
pub(crate) struct Opener<'h> {
    heap: &'h Heap,
    targets: Targets<'h>,
    progress: &'h Progress,
}

impl Heap {
    /// The roots that retain something, and the objects that roots share, largest first.
    pub fn owners(&self) -> Vec<Owner> {
        self.level(None, usize::MAX, &Progress::default()).unwrap_or_default().owners
    }

    /// The `most` largest of [`Self::owners`].
    pub fn largest_owners(
        &self,
        most: usize,
        progress: &Progress,
    ) -> Result<Vec<Owner>, Cancelled> {
        Ok(self.level(None, most, progress)?.owners)
    }

    /// The `most` largest owners directly below `parent`, or among the roots. No two have a block in
    /// common, and what they leave of the parent is the parent's own.
    pub fn level(
        &self,
        parent: Option<&Owner>,
        most: usize,
        progress: &Progress,
    ) -> Result<Level, Cancelled> {
        let mut opener = Opener::new(self, progress);
        let (drafts, count) = opener.open(parent, most);
        Ok(Level { left_out: count - drafts.len(), owners: opener.finish(drafts)? })
    }
}

impl<'h> Opener<'h> {
    pub(crate) fn new(heap: &'h Heap, progress: &'h Progress) -> Self {
        Self { heap, targets: Targets::new(heap, progress), progress }
    }

    /// The `most` largest owners below `parent` or among the roots, and how many there are in all.
    pub(crate) fn open(&mut self, parent: Option<&Owner>, most: usize) -> (Vec<Draft>, usize) {
        let (heap, tree) = (self.heap, self.heap.tree());
        let Some(owner) = parent else { return heap.highest_rows(most) };
        if owner.holder == heap.ranked().top() {
            return heap.rows_of_group(&owner.tops, most);
        }
        let value = owner.value.clone().map(|value| (value, Trail::from(owner.path.clone())));
        let mut opened = Opened { value, holder: owner.holder, tops: &owner.tops };
        if let Some(block) = self.untyped_pointee(owner) {
            // An untyped pointer is seen through as a typed one is, by the type that its block has.
            let object = heap.object_in(block).and_then(|object| {
                let path = Path::object(&heap.inspector, &object)?.labelled(owner.path.key());
                Some((object, Trail::from(path)))
            });
            opened = Opened { value: object, holder: block, tops: &owner.tops };
        }
        let (shares, count) = heap.divide(&opened, most, &mut self.targets);

        let claimants = shares.iter().flat_map(|it| it.sharers.0.iter().chain([&it.claimant]));
        let mut parts: FxHashMap<u32, Option<(Value, Node, Path)>> = claimants
            .filter_map(|it| if let Claimant::Part(at) = it { Some((*at, None)) } else { None })
            .collect();
        if let (Some((value, trail)), Some(last)) = (&opened.value, parts.keys().max().copied()) {
            let retains = |block| tree.top_of(&owner.tops, block).is_some();
            let (listing, mut position) = (Parts { heap, retains: &retains }, 0);
            let _ = listing.of(value, opened.holder, trail, 0, &mut |part| {
                if let Some(entry) = parts.get_mut(&position) {
                    let path = (part.trail)().bounded(&part.value).path(&heap.inspector);
                    *entry = Some((part.value, part.holder, path));
                }
                position += 1;
                if position > last { Break(()) } else { Continue(()) }
            });
        }
        let part = |claimant| match claimant {
            Claimant::Part(at) => parts[&at].as_ref(),
            _ => None,
        };
        let name = |claimant| match claimant {
            Claimant::Block(block) => Name::OfBlock(block),
            _ => Name::Known(part(claimant).map_or(&owner.path, |it| &it.2).clone()),
        };
        let draft = |Share { claimant, usage, tops, sharers }| Draft {
            name: name(claimant),
            place: None,
            value: part(claimant).map(|it| it.0.clone()),
            retained: usage,
            sharers: (sharers.0.into_iter().map(name).collect(), sharers.1),
            holder: match claimant {
                Claimant::Block(block) => block,
                _ => part(claimant).map_or(opened.holder, |it| it.1),
            },
            tops,
            above: Some(owner.path.clone()),
        };
        (shares.into_iter().map(draft).collect(), count)
    }

    /// The one block that an owner leads to, if no type says what is in it.
    fn untyped_pointee(&self, owner: &Owner) -> Option<Node> {
        let (heap, tree) = (self.heap, self.heap.tree());
        let &[mut top] = &owner.tops[..] else { return None };
        if !heap.is_block(tree.node(top)) {
            let all = tree.range(top);
            top = Some(top + 1).filter(|&it| all.contains(&it) && tree.range(it).end == all.end)?;
        }
        let block = tree.node(top);
        let is_untyped = match &owner.value {
            None => true,
            Some(_) if block == owner.holder => false,
            Some(value) => {
                use rookscope_symbols::Kind;
                let symbols = heap.inspector.symbols();
                let kind = |ty| &symbols.ty(symbols.strip(ty)).kind;
                match kind(value.ty) {
                    Kind::Pointer(to) => {
                        !matches!(kind(*to), Kind::Record(it) if !it.is_declaration)
                            && !matches!(kind(*to), Kind::Pointer(_) | Kind::Array { .. })
                    }
                    Kind::Integer { .. } => true,
                    _ => false,
                }
            }
        };
        is_untyped.then_some(block)
    }

    /// Names the blocks that these drafts mention.
    pub(crate) fn finish(&self, drafts: Vec<Draft>) -> Result<Vec<Owner>, Cancelled> {
        let heap = self.heap;
        let mentioned = drafts.iter().flat_map(|it| it.sharers.0.iter().chain([&it.name]));
        let mut blocks: Vec<_> = mentioned
            .filter_map(|it| if let Name::OfBlock(block) = it { Some(*block) } else { None })
            .collect();
        blocks.sort_unstable();
        blocks.dedup();
        let request = Request { blocks, ..Request::default() };
        let found = heap.names(&request, self.progress)?;
        let mut names = found.blocks(&request.blocks);
        for (value, path) in names.values_mut().filter_map(|name| name.object.as_mut()) {
            *path = path.clone().or_shorter(&heap.inspector, value);
        }
        let holders = found.holders_of_words(&names);
        let path = |name: &Name| match name {
            Name::Known(path) => path.clone(),
            Name::OfBlock(block) => match &names[block] {
                BlockName { object: Some((_, path)), is_typed_path: true, .. } => path.clone(),
                BlockName { object: Some((_, path)), .. }
                    if heap.ranked().kind(*block) < EdgeKind::Interior =>
                {
                    path.clone()
                }
                other => other.link.from.clone(),
            },
        };
        let owner = |mut draft: Draft| {
            let mut own = path(&draft.name);
            if let Name::OfBlock(block) = draft.name {
                let BlockName { link, object, .. } = &names[&block];
                draft.value = object.clone().filter(|it| it.1 == own).map(|it| it.0);
                draft.place = link.place.clone();
                // A container that is the name of its storage lies outside that.
                let is_outside =
                    |value: &Value| heap.holder_at(value.address().unwrap_or(0)) != Some(block);
                if draft.value.as_ref().is_some_and(is_outside) {
                    draft.holder = heap.best_edge_to(block).0;
                }
                let holder =
                    holders.get(&heap.best_edge_to(block).0).filter(|_| link.from.is_word());
                if let (Some(holder), Some(place)) = (holder, &mut draft.place) {
                    *place += &format!(", behind {}", holder.without_keys());
                }
                if let (None, Some(above)) = (&draft.value, draft.above.as_ref().or(holder)) {
                    own = own.labelled(format!("{}.(untyped)", above.key()));
                }
            }
            Owner {
                name: own.to_string(),
                path: own,
                place: draft.place,
                value: draft.value,
                retained: draft.retained,
                shared_by: draft.sharers.0.iter().map(path).collect(),
                more_owners: draft.sharers.1,
                holder: draft.holder,
                tops: draft.tops.into(),
            }
        };
        Ok(drafts.into_iter().map(owner).collect())
    }
}
