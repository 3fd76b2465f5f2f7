//! Following a layout: what it owns, then its items and fields, then its raw members.

use super::type_cache::{Contents, TypeTraits};
use super::typed::{Context, LONG_RUN, RECURSION, fills};
use super::{Arrival, Edge, ITEMS_OF_CORRUPT, STORAGE};
use super::{Deferred, EdgeKind, LOCALS, SCANNED, Spot, Step, Trail, Traversal, Visitor};
use crate::allocators::blocks::{Block, Node};
use crate::allocators::described::{is_damage, neighbours};
use crate::graph::contents::{Content, Form};
use crate::graph::edges::NONE;
use crate::problem::ProblemKind;
use rookscope_symbols::{Language, TypeId};
use rookscope_values::{Child, Failure, Key, LayoutView, Message, Shape, Value, message};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ops::Range;

/// The value whose layout's children are being visited.
struct Parent<'a> {
    at: Context<'a>,
    bytes: Range<u64>,
    /// Its type, if it is a container. That becomes the type of the blocks that hold its items.
    container: Option<TypeId>,
    /// The kind of the edges to the blocks that hold its children.
    kind: EdgeKind,
    /// The block that it was linked to last, so that one edge serves for all the items there.
    linked: Cell<Node>,
}

impl<'i, V: Visitor<'i>> Traversal<'i, V> {
    pub(super) fn with_layout(
        &mut self,
        value: &Value,
        traits: TypeTraits,
        at: Context,
        trail: &Trail<'i>,
    ) {
        let inspector = self.inputs.inspector;
        let address = value.address().unwrap_or(0);
        let is_tracked = value.address().is_some() && traits.size >= self.word;
        let is_active = || {
            self.active
                .iter()
                .rev()
                .take_while(|outer| outer.0 == address)
                .any(|outer| outer.1 == value.ty)
        };
        if !value.is_group() && (is_active() || is_tracked && !self.claim(address)) {
            return;
        }
        self.active.push((address, value.ty));
        let bytes = address..address.saturating_add(if is_tracked { traits.size } else { 0 });
        let freed_before = self.freed_seen;
        let outcome = inspector
            .with_layout(value, |view| self.layout(view, value, bytes.clone(), at, trail))
            .map_or_else(|| self.any_shape(value, bytes, at, trail), Result::flatten);
        if let Err(failure) = outcome {
            self.visitor.failed(address);
            // Its layout cannot be trusted, so keep alive whatever its members might point at.
            self.shaped(
                &inspector.raw_shape(value),
                value,
                Context::new(at.holder, at.depth, true),
                trail,
            );
            let was_dropped = self.freed_seen > freed_before && self.may_be_moved(value.ty);
            let may_repeat = !is_tracked && value.address().is_some() && !value.is_group();
            if is_damage(&failure)
                && !at.is_quiet
                && !was_dropped
                && (!may_repeat || self.reported.insert((address, value.ty)))
            {
                let (kind, spot) = (ProblemKind::CorruptValue, Spot::of(value, at.holder));
                self.visitor.problem(kind, spot, value.address(), || failure.into(), trail);
            }
        }
        self.active.pop();
    }

    #[inline(never)]
    fn any_shape(
        &mut self,
        value: &Value,
        bytes: Range<u64>,
        at: Context,
        trail: &Trail<'i>,
    ) -> Result<(), Failure> {
        match self.inputs.inspector.shape(value) {
            Shape::Layout(view) => return self.layout(&view, value, bytes, at, trail),
            Shape::Failed(failure) => return Err(failure),
            Shape::Inherits { members, base } => {
                self.value(&base, at, trail);
                self.members(members, at, trail);
            }
            shape => self.shaped(&shape, value, at, trail),
        }
        Ok(())
    }

    fn layout(
        &mut self,
        view: &LayoutView<'i>,
        value: &Value,
        bytes: Range<u64>,
        at: Context,
        trail: &Trail<'i>,
    ) -> Result<(), Failure> {
        let text = view.text()?;
        let has_items = view.has_items();
        let container = (text.is_some() || has_items).then(|| view.ty());
        let mut parent =
            Parent { at, bytes, container, kind: EdgeKind::Shown, linked: NONE.into() };
        let spot = Spot::of(value, at.holder);
        let mut owned = SmallVec::<[(Node, u64); 2]>::new();
        for address in view.owns() {
            let address = address?;
            // If another container owns this storage, this Rust local was moved into that one, or dropped.
            if self.may_be_moved(view.ty())
                && self.is_root(at.holder)
                && self
                    .block_at(address)
                    .is_some_and(|block| self.state[block as usize] & SCANNED != 0)
                && container.is_some()
            {
                self.cover(parent.bytes.start, parent.bytes.end - parent.bytes.start);
                return Ok(());
            }
            parent.kind = EdgeKind::Owned;
            if let Some(block) = self.own(view, value, address, &parent, trail) {
                owned.push((block, address));
            }
        }
        let mut count = 0;
        if let Some(text) = text {
            count = text.units;
            let size = text.units.saturating_mul(text.unit_size.into());
            self.enter(text.address, size, &parent, value, None, trail)?;
            self.mark_data(text.address, size);
        }
        if has_items {
            count = self.items(view, value, &parent, trail)?;
        }
        let parent = Parent { container: None, ..parent };
        let mut is_expanded = false;
        for child in view.fields() {
            match child {
                Child::Field { name, value } => {
                    // A field may show what is not there, such as the header of an empty block.
                    let to_field = trail.then::<V>(|| Trail::field(name, &value));
                    let _ = self.child(&value, &parent, &to_field, Some(trail));
                }
                Child::Expand(value) => {
                    is_expanded = true;
                    // Contents whose type cannot be told may still hold pointers.
                    if value.address().is_none()
                        && matches!(self.inputs.inspector.shape(&value), Shape::Failed(_))
                    {
                        self.guess_in(parent.bytes.clone(), at.holder, trail);
                    }
                    // An object that keeps a shared pointer to itself is the shortest cycle.
                    if V::PARTIAL && owned.iter().any(|&(block, _)| block == at.holder) {
                        let (from, by, arrival) = (at.holder, EdgeKind::Owned, Arrival::Equal);
                        self.visitor.edge(Edge { from, to: from, by, arrival, trail });
                    }
                    self.child(&value, &parent, &trail.then::<V>(|| Step::Expand), None)?
                }
                Child::Failed(_) | Child::Item(_) => {}
            }
        }
        let capacity = view.capacity().ok().flatten();
        let bytes_of = |units: Option<u64>| view.bytes_of(units?).ok().flatten();
        let used = view.size().ok().flatten().unwrap_or(count);
        match bytes_of(capacity.map(|capacity| capacity.saturating_sub(used))).unwrap_or(0) {
            unused if unused <= self.max_capacity => self.visitor.sound(spot, unused, trail),
            _ if at.is_quiet => {}
            _ => {
                let capacity = capacity.unwrap_or(0);
                let message = || {
                    message!(
                        "corrupt: its capacity of {capacity} is more than the program's memory"
                    )
                };
                let kind = ProblemKind::CorruptValue;
                self.visitor.problem(kind, spot, value.address(), message, trail);
            }
        }
        if container.is_some() {
            let storage = bytes_of(capacity);
            owned.iter().for_each(|&(block, address)| self.mark_scanned(block, address, storage));
        }
        if !value.is_group() {
            let in_container = !view.keeps_members();
            let watches = |ty| self.visitor.watches(ty);
            let may_lack_case = !view.is_built_in() && container.is_none() && !is_expanded;
            if !in_container
                || may_lack_case
                || !self.types.leads_nowhere(view, self.inputs.inspector, &watches)
            {
                let ignored: SmallVec<[_; 8]> = view.ignored().collect();
                let shown = if in_container { parent.linked.get() } else { NONE };
                let at = Context { in_container, may_lack_case, shown, ignored: &ignored, ..at };
                self.members(view.members(), at, trail);
            }
            if in_container {
                self.cover(parent.bytes.start, parent.bytes.end - parent.bytes.start);
            }
        }
        Ok(())
    }

    fn own(
        &mut self,
        view: &LayoutView<'i>,
        value: &Value,
        address: u64,
        parent: &Parent,
        trail: &Trail<'i>,
    ) -> Option<Node> {
        let (holder, inventory) = (parent.at.holder, self.inputs.inventory);
        let Some(block) = self.block_at(address) else {
            if self.note_if_freed(address) && !parent.at.is_quiet && !self.may_be_moved(view.ty()) {
                self.visitor.problem(
                    ProblemKind::OwnsFreedMemory,
                    Spot::of(value, holder),
                    Some(view.address()),
                    || message!("it owns the memory at {address:#x}, which is freed"),
                    trail,
                );
            }
            let units = view.capacity().ok().flatten().or_else(|| view.size().ok().flatten());
            // Of several blocks, none is known to be the one that the capacity describes.
            let stride = view.stride().ok().flatten().filter(|_| view.owns().nth(1).is_none());
            self.visitor.unlisted(
                address,
                units.unwrap_or(0).saturating_mul(stride.unwrap_or(0)),
                true,
            );
            return None;
        };
        // A smart pointer becomes an owner when it shows the object, which a weak one does not.
        if parent.container.is_some() || view.keeps_members() {
            self.link(holder, block, EdgeKind::Owned, false, trail);
            parent.linked.set(block);
        } else {
            self.link(holder, block, EdgeKind::Observer, false, trail);
        }
        let found = inventory.blocks[block as usize];
        if !parent.at.is_quiet && self.has_lost_header(found, address) {
            let message = || {
                message!(
                    "the header of its block, at {}, is overwritten{}",
                    Message::address(found.start()),
                    neighbours(&inventory.blocks, block as usize, &inventory.tags)
                )
            };
            let (kind, spot) = (ProblemKind::DamagedHeader, Spot::of(value, holder));
            self.visitor.problem(kind, spot, Some(found.start()), message, trail);
        }
        if let Some(ty) = parent.container
            && self.enters(holder, block)
        {
            self.typed(block, Content::of(ty, Form::Items));
            self.visitor.entered(block, value, trail);
        }
        Some(block)
    }

    /// A payload that starts one header's size into an untagged block has lost its header.
    #[inline(always)]
    pub(super) fn has_lost_header(&self, block: Block, payload: u64) -> bool {
        let sizes = &self.inputs.inventory.header_sizes;
        !sizes.is_empty() && block.tag() == 0 && sizes.contains(&(payload - block.start()))
    }

    /// Whether an address that is in no block is one that malloc took back.
    fn note_if_freed(&mut self, address: u64) -> bool {
        let inventory = self.inputs.inventory;
        // With every block known, the rest of malloc's memory is not the program's either.
        let is_freed = inventory.freed.contains(address)
            || inventory.coverage.reason().is_none()
                && inventory.managed.contains(address)
                && !inventory.arenas.contains(address);
        self.freed_seen += u64::from(is_freed);
        is_freed
    }

    /// Debug info still lists a Rust local that was moved from, and whose memory is since freed.
    fn may_be_moved(&self, ty: TypeId) -> bool {
        let symbols = self.inputs.inspector.symbols();
        self.tier == LOCALS && symbols.ty(symbols.strip(ty)).language == Language::Rust
    }

    /// Marks a container's storage as accounted for, so that its unused capacity holds nothing alive.
    #[inline(always)]
    pub(super) fn mark_scanned(&mut self, index: Node, address: u64, storage: Option<u64>) {
        let block = self.inputs.inventory.blocks[index as usize];
        match storage {
            // The storage was cut from a larger block that no allocator describes.
            Some(size)
                if block.tag() == 0
                    && block.size() > size.saturating_mul(2).saturating_add(4096) =>
            {
                self.cover_words(address..address.saturating_add(size).min(block.end()));
            }
            None if address != block.payload() => {}
            _ if V::PARTIAL => self.visitor.storage(index),
            _ => self.state[index as usize] |= SCANNED | STORAGE,
        }
    }

    fn items(
        &mut self,
        view: &LayoutView<'i>,
        value: &Value,
        parent: &Parent,
        trail: &Trail<'i>,
    ) -> Result<u64, Failure> {
        if let Some(elements) = view.contiguous() {
            let size = elements.len().saturating_mul(self.traits(elements.element).size);
            if let Some(start) = (size > 0).then(|| elements.get(0).address()).flatten() {
                let Some(holder) = self.enter(start, size, parent, value, None, trail)? else {
                    return Ok(elements.len());
                };
                let at = Context::new(holder, parent.at.depth, parent.at.is_quiet);
                if at.depth < RECURSION {
                    self.elements(&elements, at, trail);
                    return Ok(elements.len());
                }
            }
        }
        let (mut count, mut previous) = (0, None);
        let is_corrupt = self.graph.is_some_and(|graph| graph.corrupt.contains(&view.address()));
        for item in view.items() {
            let item = item?;
            let trail = trail.then::<V>(|| Trail::item(&item, &mut previous));
            self.child(&item.value, parent, &trail, None)?;
            if let Some(Key::Value(key)) = &item.key {
                // An expression cannot name a key.
                let in_memory = key.address().is_some();
                let trail =
                    if in_memory { trail.then::<V>(|| Step::At(key.clone())) } else { trail };
                self.child(key, parent, &trail, None)?;
            }
            count += 1;
            if !self.step() || is_corrupt && count >= ITEMS_OF_CORRUPT {
                break;
            }
            if count > LONG_RUN && !self.spend(1) {
                return Err(Failure::error(
                    "it was not followed to its end, since the containers so far have more items than the target has bits",
                ));
            }
        }
        Ok(count)
    }

    /// Visits a child. For a field, `field_of` is the trail to the value that has it.
    fn child(
        &mut self,
        value: &Value,
        parent: &Parent,
        trail: &Trail<'i>,
        field_of: Option<&Trail<'i>>,
    ) -> Result<(), Failure> {
        let is_inside =
            |value: &Value| value.address().is_none_or(|address| parent.bytes.contains(&address));
        let Context { holder, depth, is_quiet, .. } = parent.at;
        // A ring or a deque of numbers may hold a pointer across several of its items.
        let traits = self.traits(value.ty);
        if let (true, Some(address)) = (traits.is_numeric(), value.address()) {
            self.mark_data(address, traits.size);
        }
        // A first member that points at its own object seems to hold it, since they start together.
        if !V::REENTERS
            && value.address() == Some(parent.bytes.start)
            && parent.kind == EdgeKind::Owned
            && traits.size > parent.bytes.end - parent.bytes.start
        {
            return Ok(());
        }
        if is_inside(value) || value.is_group() {
            let is_computed = field_of.is_some() && value.address().is_none();
            self.value(
                value,
                Context { is_computed, ..Context::new(holder, depth, is_quiet) },
                trail,
            );
            return Ok(());
        }
        if V::FAST_PATH
            && traits.contents == Contents::NoPointers
            && field_of.is_none()
            && !traits.is_record
            && depth < RECURSION
            && let Some(address) = value.plain_address()
        {
            // A number holds no pointer to follow, so it is enough to link the block that it is in.
            return self
                .enter(address, traits.size, parent, value, Some(Role::Object), trail)
                .map(drop);
        }
        // An item that is a reference still has to be followed as one.
        let is_pointer = matches!(traits.contents, Contents::Pointer(_));
        let value = if is_pointer { value.clone() } else { self.inputs.inspector.resolve(value) };
        let traits = self.traits(value.ty);
        let size = traits.size.saturating_mul(value.length().unwrap_or(1));
        let holder = match value.address() {
            Some(address) => {
                // A field that can only be named by its address would not say who leads to the block.
                let edge = field_of.filter(|_| matches!(trail.start(), Some(Step::At(_))));
                let role = match field_of {
                    // A field may show one member of another object, such as a count of references.
                    Some(_) if value.length().is_none() && !self.fills_block(address, size) => {
                        Role::Detail
                    }
                    _ => Role::Object,
                };
                let trail = edge.unwrap_or(trail);
                let Some(holder) = self.enter(address, size, parent, &value, Some(role), trail)?
                else {
                    return Ok(());
                };
                holder
            }
            None => holder,
        };
        self.cover_rounding(holder, traits, value.address());
        let trail = trail.clone().bounded(&value);
        self.visitor.object(&value, &trail);
        if depth < RECURSION {
            self.value(&value, Context::new(holder, depth, is_quiet), &trail);
        } else {
            self.deep.push(Deferred { what: value, holder, is_quiet, trail });
        }
        Ok(())
    }

    fn fills_block(&mut self, address: u64, size: u64) -> bool {
        let blocks = &self.inputs.inventory.blocks;
        self.block_at(address).is_some_and(|index| fills(blocks[index as usize], address, size))
    }

    /// Links to the block in which a child lies. Returns the child's holder, unless the child is in a
    /// block that a partial traversal does not enter.
    ///
    /// Without a `role`, `value` is the container, and the bytes are its text or all its items.
    fn enter(
        &mut self,
        address: u64,
        size: u64,
        parent: &Parent,
        value: &Value,
        role: Option<Role>,
        trail: &Trail<'i>,
    ) -> Result<Option<Node>, Failure> {
        let (inventory, holder) = (self.inputs.inventory, parent.at.holder);
        if size == 0 || parent.bytes.contains(&address) {
            return Ok(Some(holder));
        }
        let Some(block) = self.block_at(address) else {
            self.inputs.inspector.target().run_at(address)?;
            self.note_if_freed(address);
            self.visitor.unlisted(address, size, false);
            return Ok(Some(holder));
        };
        if role == Some(Role::Detail) {
            if parent.linked.get() != block {
                self.link(holder, block, EdgeKind::Observer, false, trail);
            }
            return Ok(self.enters(holder, block).then_some(block));
        }
        if parent.linked.replace(block) != block {
            self.link(holder, block, parent.kind, false, trail);
        }
        let is_own_storage =
            block == holder && parent.container.is_some() && parent.kind == EdgeKind::Owned;
        if !is_own_storage && !self.enters(holder, block) {
            return Ok(None);
        }
        let payload = inventory.blocks[block as usize].payload();
        if block != holder && address >= payload {
            let content = match parent.container {
                Some(ty) => Content::of(ty, Form::Items),
                None => Content::object(value.ty, address - payload),
            };
            // A view may be met before the owner, whose type says more.
            self.typed(block, Content { is_partial: parent.kind != EdgeKind::Owned, ..content });
            self.visitor.entered(block, value, trail);
        }
        Ok(Some(block))
    }
}

/// What a child is to the block that it lies in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Object,
    /// A small part of something else.
    Detail,
}
