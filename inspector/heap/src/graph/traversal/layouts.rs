//! Following a layout: what it owns, then its items and fields, then its raw members.

use super::type_cache::{Contents, TypeTraits};
use super::typed::{Context, RECURSION};
use super::{EdgeKind, LOCALS, Path, Pending, SCANNED, Step, Traversal, Visitor};
use crate::allocators::blocks::Node;
use crate::allocators::inventory::is_damage;
use rookscope_symbols::{Language, TypeId};
use rookscope_values::{Child, Failure, Key, Laid, Shape, Value};
use smallvec::SmallVec;
use std::ops::Range;

/// The laid-out value whose children are being walked.
struct Parent<'a> {
    at: Context<'a>,
    bytes: Range<u64>,
    /// Its type, if it is a container: the blocks that hold its items go by that.
    container: Option<TypeId>,
}

impl<'i, V: Visitor<'i>> Traversal<'i, V> {
    pub(super) fn laid_out(
        &mut self,
        value: &Value,
        traits: TypeTraits,
        at: Context,
        path: &Path<'i>,
    ) {
        let inspector = self.inputs.inspector;
        let address = value.address().unwrap_or(0);
        let is_tracked = value.address().is_some() && traits.size >= self.word;
        let is_walked = || {
            self.active
                .iter()
                .rev()
                .take_while(|outer| outer.0 == address)
                .any(|outer| outer.1 == value.ty)
        };
        if !value.is_group() && (is_walked() || is_tracked && !self.claim(address)) {
            return;
        }
        self.active.push((address, value.ty));
        let bytes = address..address.saturating_add(if is_tracked { traits.size } else { 0 });
        let freed_before = self.freed_seen;
        let outcome = inspector
            .with_layout(value, |laid| self.layout(laid, false, bytes.clone(), at, path))
            .map_or_else(|| self.any_shape(value, bytes, at, path), Result::flatten);
        if let Err(failure) = outcome {
            // Its layout cannot be trusted, so keep alive whatever its members might point at.
            self.shaped(
                &inspector.raw_shape(value),
                value,
                Context::new(at.holder, at.depth, true),
                path,
            );
            let was_dropped = self.freed_seen > freed_before && self.may_be_moved(value.ty);
            let may_repeat =
                V::NAMED && !is_tracked && value.address().is_some() && !value.is_group();
            if is_damage(&failure)
                && !at.is_quiet
                && !was_dropped
                && (!may_repeat || self.reported.insert((address, value.ty)))
            {
                self.visitor.problem(|| failure.to_string(), path);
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
        path: &Path<'i>,
    ) -> Result<(), Failure> {
        match self.inputs.inspector.shape(value) {
            Shape::Laid(laid) => return self.layout(&laid, value.is_group(), bytes, at, path),
            Shape::Failed(failure) => return Err(failure),
            Shape::Inherits { members, base } => {
                self.value(&base, at, path);
                self.members(members, at, path);
            }
            shape => self.shaped(&shape, value, at, path),
        }
        Ok(())
    }

    fn layout(
        &mut self,
        laid: &Laid<'i>,
        is_group: bool,
        bytes: Range<u64>,
        at: Context,
        path: &Path<'i>,
    ) -> Result<(), Failure> {
        let text = laid.text()?;
        let has_items = laid.has_items();
        let container = (text.is_some() || has_items).then(|| laid.ty());
        let parent = Parent { at, bytes, container };
        let mut owned = SmallVec::<[(Node, u64); 2]>::new();
        for address in laid.owns() {
            let address = address?;
            // Storage that another container has accounted for: this local was moved into that, or dropped.
            if self.may_be_moved(laid.ty())
                && at.holder as usize >= self.state.len()
                && self
                    .block_at(address)
                    .is_some_and(|block| self.state[block as usize] & SCANNED != 0)
                && container.is_some()
            {
                self.covered.insert_all(parent.bytes);
                return Ok(());
            }
            if let Some(block) = self.own(laid, address, &parent, path) {
                owned.push((block, address));
            }
        }
        let mut count = 0;
        if let Some(text) = text {
            count = text.units;
            let size = text.units.saturating_mul(text.unit_size.into());
            self.enter(text.address, size, &parent, None, path)?;
        }
        if has_items {
            count = self.items(laid, &parent, path)?;
        }
        let parent = Parent { container: None, ..parent };
        for child in laid.fields() {
            match child {
                Child::Field { name, value } => {
                    // A field may show what is not there, such as the header of an empty block.
                    let _ =
                        self.child(&value, &parent, &path.then::<V>(|| Path::field(name, &value)));
                }
                Child::Expand(value) => self.child(&value, &parent, path)?,
                Child::Failed(_) | Child::Item(_) => {}
            }
        }
        self.visitor.sound(laid, count, path);
        if container.is_some() && !owned.is_empty() && !self.is_shallow {
            let capacity = laid.capacity().ok().flatten().zip(laid.stride().ok().flatten());
            let storage = capacity.map(|(capacity, stride)| capacity.saturating_mul(stride));
            owned.iter().for_each(|&(block, address)| self.mark_scanned(block, address, storage));
        }
        if !is_group {
            let in_container = !laid.keeps_members();
            let watches = |ty| self.visitor.watches(ty);
            if !(in_container && self.types.leads_nowhere(laid, self.inputs.inspector, &watches)) {
                let ignored: SmallVec<[_; 8]> = laid.ignored().collect();
                let at = Context { in_container, ignored: &ignored, ..at };
                self.members(laid.members(), at, path);
            }
            if in_container {
                self.covered.insert_all(parent.bytes);
            }
        }
        Ok(())
    }

    fn own(
        &mut self,
        laid: &Laid<'i>,
        address: u64,
        parent: &Parent,
        path: &Path<'i>,
    ) -> Option<Node> {
        let Some(block) = self.block_at(address) else {
            if self.note_if_freed(address) && !parent.at.is_quiet && !self.may_be_moved(laid.ty()) {
                self.visitor.problem(
                    || format!("it owns the memory at {address:#x}, which is freed"),
                    path,
                );
            }
            let units = laid.capacity().ok().flatten().or_else(|| laid.size().ok().flatten());
            // Of several blocks, none is known to be the one that the capacity describes.
            let stride = laid.stride().ok().flatten().filter(|_| laid.owns().count() == 1);
            self.visitor.unlisted(
                address,
                units.unwrap_or(0).saturating_mul(stride.unwrap_or(0)),
                true,
            );
            return None;
        };
        self.link(parent.at.holder, block, EdgeKind::Layout, false, path);
        if !parent.at.is_quiet {
            self.visitor.owned(block, address, path);
        }
        parent.container.into_iter().for_each(|ty| self.visitor.typed(block, ty));
        Some(block)
    }

    /// Whether an address that is in no block is one that malloc took back.
    fn note_if_freed(&mut self, address: u64) -> bool {
        let inventory = self.inputs.inventory;
        let in_arena = || inventory.arenas.contains(address);
        let is_freed = inventory.is_whole && inventory.managed.contains(address) && !in_arena();
        self.freed_seen += u64::from(is_freed);
        is_freed
    }

    /// Debug info still lists a Rust local that was moved from, and whose memory is since freed.
    fn may_be_moved(&self, ty: TypeId) -> bool {
        let symbols = self.inputs.inspector.symbols();
        self.tier == LOCALS && symbols.ty(symbols.strip(ty)).language == Language::Rust
    }

    /// Marks a container's storage as accounted for, so that its unused capacity holds nothing alive.
    #[inline]
    pub(super) fn mark_scanned(&mut self, index: Node, address: u64, storage: Option<u64>) {
        let block = self.inputs.inventory.blocks[index as usize];
        match storage {
            // The storage was cut from a larger block that no allocator describes.
            Some(size)
                if block.tag() == 0
                    && block.size() > size.saturating_mul(2).saturating_add(4096) =>
            {
                self.covered.insert_all(address..address.saturating_add(size).min(block.end()));
            }
            None if address != block.payload() => {}
            _ => self.state[index as usize] |= SCANNED,
        }
    }

    fn items(&mut self, laid: &Laid<'i>, parent: &Parent, path: &Path<'i>) -> Result<u64, Failure> {
        if let Some(elements) = laid.contiguous() {
            let size = elements.len().saturating_mul(self.traits(elements.element).size);
            if let Some(start) = (size > 0).then(|| elements.get(0).address()).flatten() {
                let holder = self.enter(start, size, parent, None, path)?;
                let at = Context::new(holder, parent.at.depth, parent.at.is_quiet);
                if at.depth < RECURSION {
                    self.elements(&elements, at, path);
                    return Ok(elements.len());
                }
            }
        }
        let (mut count, mut previous) = (0, None);
        for item in laid.items() {
            let item = item?;
            let path = path.then::<V>(|| Path::item(&item, &mut previous));
            self.child(&item.value, parent, &path)?;
            if let Some(Key::Value(key)) = &item.key {
                // An expression cannot name a key.
                let in_memory = key.address().is_some();
                let path = if in_memory { path.then::<V>(|| Step::At(key.clone())) } else { path };
                self.child(key, parent, &path)?;
            }
            count += 1;
            if !self.step() {
                break;
            }
        }
        Ok(count)
    }

    fn child(&mut self, value: &Value, parent: &Parent, path: &Path<'i>) -> Result<(), Failure> {
        let is_inside =
            |value: &Value| value.address().is_none_or(|address| parent.bytes.contains(&address));
        let Context { holder, depth, is_quiet, .. } = parent.at;
        if is_inside(value) || value.is_group() {
            self.value(value, Context::new(holder, depth, is_quiet), path);
            return Ok(());
        }
        // An item that is a reference still has to be followed as one.
        let is_pointer = matches!(self.traits(value.ty).contents, Contents::Pointer(_));
        let value = if is_pointer { value.clone() } else { self.inputs.inspector.resolve(value) };
        let traits = self.traits(value.ty);
        let size = traits.size.saturating_mul(value.length().unwrap_or(1));
        let holder = match value.address() {
            Some(address) => self.enter(address, size, parent, Some(value.ty), path)?,
            None => holder,
        };
        self.cover_rounding(holder, traits, value.address());
        let path = path.clone().bounded(&value);
        self.visitor.object(&value, &path);
        if depth < RECURSION {
            self.value(&value, Context::new(holder, depth, is_quiet), &path);
        } else {
            self.deep.push(Pending { what: value, holder, is_quiet, path });
        }
        Ok(())
    }

    /// Links to the block in which a child lies, and returns the child's holder.
    fn enter(
        &mut self,
        address: u64,
        size: u64,
        parent: &Parent,
        ty: Option<TypeId>,
        path: &Path<'i>,
    ) -> Result<Node, Failure> {
        let (inventory, holder) = (self.inputs.inventory, parent.at.holder);
        if size == 0 || parent.bytes.contains(&address) {
            return Ok(holder);
        }
        let Some(block) = self.block_at(address) else {
            self.inputs.inspector.target().run_at(address)?;
            self.note_if_freed(address);
            self.visitor.unlisted(address, size, false);
            return Ok(holder);
        };
        self.link(holder, block, EdgeKind::Layout, false, path);
        let is_payload = address >= inventory.blocks[block as usize].payload();
        if let Some(ty) = parent.container.or(ty).filter(|_| block != holder && is_payload) {
            self.visitor.typed(block, ty);
        }
        Ok(block)
    }
}
