//! The members, items and fields that an owner's value shows, and the blocks that each leads to.

use crate::allocators::blocks::Node;
use crate::graph::traversal::{
    Edge, ITEMS_OF_CORRUPT, Step, Trail, Traversal, Visitor, fills, readable_count,
};
use crate::{Heap, Progress};
use rookscope_symbols::{Kind, TypeId};
use rookscope_values::{Child, Key, LayoutView, Members, Shape, Value};
use std::ops::ControlFlow::{self, Continue};

/// How many pointers and wrappers are looked through.
const MAX_WRAPPERS: u32 = 8;

/// One child of an owner's value.
pub(super) struct Part<'a, 'h> {
    pub(super) value: Value,
    /// The key of an item, which counts with it.
    pub(super) key: Option<Value>,
    /// The block or root that it is in.
    pub(super) holder: Node,
    /// Whether it is all of that block, so that the block is its own and not its container's.
    pub(super) is_whole_block: bool,
    pub(super) trail: &'a dyn Fn() -> Trail<'h>,
}

type Each<'e, 'h> = dyn FnMut(Part<'_, 'h>) -> ControlFlow<()> + 'e;

/// Lists the parts of one owner.
pub(super) struct Parts<'a, 'h> {
    pub(super) heap: &'h Heap,
    /// Whether the owner retains a block. Parts in other blocks are not its to share out.
    pub(super) retains: &'a dyn Fn(Node) -> bool,
}

impl<'h> Parts<'_, 'h> {
    /// Calls `each` with the children of `value`, seen through pointers and wrappers.
    pub(super) fn of(
        &self,
        value: &Value,
        holder: Node,
        trail: &Trail<'h>,
        depth: u32,
        each: &mut Each<'_, 'h>,
    ) -> ControlFlow<()> {
        let inspector = &self.heap.inspector;
        let through = |inner: &Value, trail: &Trail<'h>, each: &mut Each<'_, 'h>| match self
            .holder_of(inner, self.block_of(value), holder)
        {
            Some(holder) if depth < MAX_WRAPPERS => self.of(inner, holder, trail, depth + 1, each),
            _ => Continue(()),
        };
        let symbols = inspector.symbols();
        if value.length().is_none()
            && matches!(symbols.ty(symbols.strip(value.ty)).kind, Kind::Reference(_))
        {
            return through(&inspector.resolve(value), trail, each);
        }
        let members = |members: Members<'h>, trail: &Trail<'h>, each: &mut Each<'_, 'h>| {
            members.filter(|(member, _)| !member.in_union).try_for_each(|(member, value)| {
                let trail = &|| trail.with(Step::Member(&member.name));
                each(Part { value, key: None, holder, is_whole_block: false, trail })
            })
        };
        match inspector.shape(value) {
            Shape::Pointer { address, target: Some(target) }
                if self.block_of(&target).is_some()
                    || self.heap.graph.outside.get(&address) == Some(&holder) =>
            {
                through(&target, &trail.with(Step::Dereference), each)
            }
            Shape::Record(all) => members(all, trail, each),
            Shape::Variant { name, fields, .. } => {
                members(fields, &trail.with(Step::Member(name)), each)
            }
            Shape::Inherits { members: own, base } => {
                members(own, trail, each)?;
                through(&base, trail, each)
            }
            Shape::Array(elements) if !self.is_plain(elements.element) => {
                (0..readable_count(inspector, &elements)).try_for_each(|index| {
                    let (value, trail) = (elements.get(index), &|| trail.with(Step::Index(index)));
                    each(Part { value, key: None, holder, is_whole_block: false, trail })
                })
            }
            Shape::Layout(view) if view.keeps_members() => members(view.members(), trail, each),
            // A container's fields describe its storage, which stays with the container, so only items count.
            Shape::Layout(view) if view.has_items() => self.items(&view, holder, trail, each),
            Shape::Layout(view) => view.fields().try_for_each(|child| match child {
                Child::Field { name, value: field } if !self.is_plain(field.ty) => {
                    let trail = &|| trail.with(Trail::field(name, &field));
                    self.child(&field, None, (self.block_of(value), holder), trail, each)
                }
                Child::Expand(inner) => through(&inner, trail, each),
                _ => Continue(()),
            }),
            _ => Continue(()),
        }
    }

    fn items(
        &self,
        view: &LayoutView<'h>,
        holder: Node,
        trail: &Trail<'h>,
        each: &mut Each<'_, 'h>,
    ) -> ControlFlow<()> {
        let home = self.heap.inventory.blocks.find(view.address());
        if let Some(elements) = view.contiguous() {
            let holder = self.holder_of(&elements.get(0), home, holder);
            let Some(holder) = holder.filter(|_| !self.is_plain(elements.element)) else {
                return Continue(());
            };
            return (0..elements.len()).try_for_each(|index| {
                let (value, trail) = (elements.get(index), &|| trail.with(Step::Index(index)));
                each(Part { value, key: None, holder, is_whole_block: false, trail })
            });
        }
        let is_corrupt = self.heap.graph.corrupt.contains(&view.address());
        let most = if is_corrupt { ITEMS_OF_CORRUPT as usize } else { usize::MAX };
        let mut previous = None;
        for item in view.items().map_while(Result::ok).take(most) {
            let key = if let Some(Key::Value(key)) = &item.key { Some(key.clone()) } else { None };
            if self.is_plain(item.value.ty) && key.as_ref().is_none_or(|key| self.is_plain(key.ty))
            {
                break;
            }
            let trail = &|| trail.with(Trail::item(&item, &mut previous.clone()));
            self.child(&item.value, key.clone(), (home, holder), trail, each)?;
            previous = key;
        }
        Continue(())
    }

    fn child(
        &self,
        value: &Value,
        key: Option<Value>,
        (home, outer): (Option<Node>, Node),
        trail: &dyn Fn() -> Trail<'h>,
        each: &mut Each<'_, 'h>,
    ) -> ControlFlow<()> {
        let Some(holder) = self.holder_of(value, home, outer) else { return Continue(()) };
        let is_whole_block = holder != outer && key.is_none() && {
            let (inspector, block) =
                (&self.heap.inspector, self.heap.inventory.blocks[holder as usize]);
            value.address() == Some(block.payload()) && {
                let symbols = inspector.symbols();
                let size = symbols.ty(symbols.strip(inspector.resolve(value).ty)).size.unwrap_or(0);
                size > block.size() / 2 && fills(block, block.payload(), size)
            }
        };
        each(Part { value: value.clone(), key, holder, is_whole_block, trail })
    }

    fn block_of(&self, value: &Value) -> Option<Node> {
        self.heap.inventory.blocks.find(value.address()?)
    }

    /// The holder of a child, whose parent is in the block `home` and counts as part of `outer`.
    fn holder_of(&self, child: &Value, home: Option<Node>, outer: Node) -> Option<Node> {
        match self.block_of(child) {
            Some(block) if Some(block) != home => (self.retains)(block).then_some(block),
            _ => Some(outer),
        }
    }

    /// Plain numbers lead nowhere, however many they are.
    fn is_plain(&self, ty: TypeId) -> bool {
        let symbols = self.heap.inspector.symbols();
        let kind = &symbols.ty(symbols.strip(ty)).kind;
        matches!(kind, Kind::Integer { .. } | Kind::Float(_) | Kind::Bool | Kind::Enum(_))
    }
}

/// Finds the blocks that values lead to directly, and have a share in.
pub(super) struct Targets<'h>(Traversal<'h, Direct<'h>>);

struct Direct<'h> {
    heap: &'h Heap,
    found: Vec<Node>,
}

impl<'h> Visitor<'h> for Direct<'h> {
    const FAST_PATH: bool = true;
    const PARTIAL: bool = true;
    // Otherwise a member that points at its own object would claim what its neighbours hold.
    const REENTERS: bool = false;

    fn edge(&mut self, Edge { from, to, by, .. }: Edge) {
        let graph = self.heap.ranked();
        if self.found.last() != Some(&to)
            && by.standing() <= graph.kind(to).standing()
            && graph.has_edge(from, to)
        {
            self.found.push(to);
        }
    }
}

impl<'h> Targets<'h> {
    pub(super) fn new(heap: &'h Heap, progress: &'h Progress) -> Self {
        let direct = Direct { heap, found: Vec::new() };
        Self(Traversal::partial(heap.inputs(), direct, progress, &heap.graph))
    }

    /// Each word is followed once, until this is called.
    pub(super) fn forget(&mut self) {
        self.0.forget();
    }

    pub(super) fn of(&mut self, value: &Value, holder: Node) -> &[Node] {
        self.0.visitor.found.clear();
        self.0.visit(value, holder, &Trail::default());
        &self.0.visitor.found
    }
}
