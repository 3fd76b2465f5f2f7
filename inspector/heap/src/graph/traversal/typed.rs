//! Following members, arrays and raw pointers.

use super::fast_path::Location;
use super::type_cache::{Contents, TypeTraits};
use super::{Deferred, EdgeKind, GLOBALS, Pointee, SCANNED, Spot, Step, Trail, Traversal, Visitor};
use crate::allocators::blocks::{Block, Node};
use crate::allocators::described::is_damage;
use crate::graph::contents::{Content, Form};
use crate::graph::edges::NONE;
use crate::problem::ProblemKind;
use crate::searched::readable_length;
use rookscope_symbols::{Kind, TypeId};
use rookscope_values::{Elements, Inspector, Members, Shape, Value};
use std::ops::Range;

/// A child at this depth is deferred, so that a long chain of containers needs no deep call stack.
pub(super) const RECURSION: u32 = 24;
/// Members cannot be deferred. Only damaged debug info nests them this deep.
pub(super) const MAX_NESTING: u32 = 128;
/// An array with more elements than this is visited only once, and counts against the budget.
pub(super) const LONG_RUN: u64 = 32;

/// Where a value is met.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    /// The block or root that it is in.
    pub(super) holder: Node,
    pub(super) depth: u32,
    /// Whether it is among a container's raw members. There, only the layout knows what in a union or an array is alive.
    pub(super) in_container: bool,
    /// Whether that layout may have no case for this value, as with a tagged union that it describes in part.
    pub(super) may_lack_case: bool,
    /// Whether problems go unreported, as they do below a corrupt value or a guess.
    pub(super) is_quiet: bool,
    /// Among a container's raw members, the block that its layout has led into.
    pub(super) shown: Node,
    /// Whether it is a field that a layout computes.
    pub(super) is_computed: bool,
    /// What is left of the `ignore` paths that lead here.
    pub(super) ignored: &'a [&'a [String]],
}

impl Context<'_> {
    pub(super) fn new(holder: Node, depth: u32, is_quiet: bool) -> Self {
        Self {
            holder,
            depth,
            in_container: false,
            may_lack_case: false,
            is_quiet,
            shown: NONE,
            is_computed: false,
            ignored: &[],
        }
    }

    fn location(self) -> Location {
        Location { holder: self.holder, depth: self.depth as u16, is_quiet: self.is_quiet }
    }
}

/// How many of an array's elements lie before the first byte that cannot be read.
///
/// A damaged length can be anything, so this is what bounds a loop over them.
pub(crate) fn readable_count(inspector: &Inspector, elements: &Elements) -> u64 {
    if elements.len() < 2 {
        return elements.len();
    }
    let (start, second) = (elements.address(), elements.get(1).address());
    let stride = second.map_or(0, |second| second.wrapping_sub(start)) as i64;
    let target = &**inspector.target();
    match stride {
        0 => 1,
        // Elements that go down in memory end with their mapping.
        ..0 => target.region_at(start).map_or(0, |region| {
            ((start - region.range.start) / stride.unsigned_abs() + 1).min(elements.len())
        }),
        _ => {
            let size = elements.len().saturating_mul(stride as u64);
            readable_length(target, start, size).div_ceil(stride as u64)
        }
    }
}

impl<'i, V: Visitor<'i>> Traversal<'i, V> {
    #[inline]
    pub(super) fn traits(&mut self, ty: TypeId) -> TypeTraits {
        self.types.of(ty, self.inputs.inspector, &|ty| self.visitor.watches(ty))
    }

    pub(super) fn object(
        &mut self,
        value: &Value,
        holder: Node,
        is_quiet: bool,
        trail: &Trail<'i>,
    ) {
        self.visitor.object(value, trail);
        self.value(value, Context::new(holder, 0, is_quiet), trail);
    }

    /// Does the work that was put off, and all that it leads to.
    pub(super) fn drain(&mut self) {
        while self.step() {
            if let Some(Deferred { what, holder, is_quiet, trail }) = self.deep.pop() {
                self.value(&what, Context::new(holder, 0, is_quiet), &trail);
            } else if let Some(pointer) = self.pointers.pop_front() {
                self.follow(pointer);
            } else {
                return;
            }
        }
    }

    /// Whether this is the first visit to what starts at `address`.
    #[inline]
    pub(super) fn claim(&mut self, address: u64) -> bool {
        let is_first = self.covered.insert(address);
        if is_first {
            self.visitor.covered(address..address.saturating_add(self.word));
        }
        // A first member shares its word with the value whose layout is being followed.
        is_first || self.active.last().is_some_and(|outer| outer.0 == address)
    }

    #[inline(always)]
    pub(super) fn value(&mut self, value: &Value, at: Context, trail: &Trail<'i>) {
        let is_done = V::FAST_PATH
            && !at.in_container
            && at.ignored.is_empty()
            && value
                .plain_address()
                .is_some_and(|address| self.fast_path(value.ty, address, at.location()));
        if !is_done {
            self.any_value(value, at, trail);
        }
    }

    pub(super) fn any_value(&mut self, value: &Value, at: Context, trail: &Trail<'i>) {
        let inspector = self.inputs.inspector;
        let traits = self.traits(value.ty);
        let at = Context { depth: at.depth + 1, ..at };
        if traits.is_watched && value.address().is_some() && !value.is_group() {
            self.visitor.instance(Spot::of(value, at.holder), trail);
        }
        match traits.contents {
            _ if at.depth > MAX_NESTING => {}
            _ if value.length().is_some() => self.shaped(&inspector.shape(value), value, at, trail),
            Contents::NoPointers => {}
            _ if at.in_container && traits.is_array => self.opaque(value, traits.size, at, trail),
            Contents::Numbers if at.in_container => {}
            Contents::Numbers => {
                value.address().into_iter().for_each(|start| self.mark_data(start, traits.size))
            }
            Contents::Opaque => self.opaque(value, traits.size, at, trail),
            Contents::Pointer(target) => self.pointer(value, target, at, trail),
            Contents::Compound => self.shaped(&inspector.raw_shape(value), value, at, trail),
            Contents::HasLayout => self.with_layout(value, traits, at, trail),
        }
    }

    pub(super) fn shaped(
        &mut self,
        shape: &Shape<'i>,
        value: &Value,
        at: Context,
        trail: &Trail<'i>,
    ) {
        match shape {
            Shape::Record(members) => self.members(members.clone(), at, trail),
            // A global that leads to a future leaves the future's locals to be roots themselves.
            Shape::Variant { name, fields, .. }
                if self.tier == GLOBALS
                    && name.starts_with("Suspend")
                    && fields.clone().any(|it| self.inputs.roots.is_task_local(&it.1)) =>
            {
                let (roots, trail) = (self.inputs.roots, trail.then::<V>(|| Step::Member(name)));
                for (member, value) in fields.clone().filter(|it| !roots.is_task_local(&it.1)) {
                    self.value(&value, at, &trail.then::<V>(|| Step::Member(&member.name)));
                }
            }
            Shape::Variant { name, fields, .. } => {
                self.members(fields.clone(), at, &trail.then::<V>(|| Step::Member(name)));
                // What is left of another variant holds nothing alive.
                let size = self.traits(value.ty).size;
                value.address().into_iter().for_each(|start| self.cover(start, size));
            }
            Shape::Array(elements) => self.elements(elements, at, trail),
            Shape::Failed(failure)
                if is_damage(failure) && !at.is_quiet && value.length().is_some() =>
            {
                let (kind, spot) = (ProblemKind::CorruptValue, Spot::of(value, at.holder));
                self.visitor.problem(kind, spot, value.address(), || failure.into(), trail);
            }
            _ => {}
        }
    }

    pub(super) fn members(&mut self, members: Members<'i>, at: Context, trail: &Trail<'i>) {
        for (member, value) in members {
            let traits = self.traits(member.ty);
            if traits.contents == Contents::NoPointers {
                continue;
            }
            let named = at.ignored.iter().filter(|ignored| ignored.first() == Some(&member.name));
            if named.clone().any(|ignored| ignored.len() == 1) {
                value.address().into_iter().for_each(|start| self.cover(start, traits.size));
                continue;
            }
            let trail = trail.then::<V>(|| Step::Member(&member.name));
            if member.in_union {
                self.opaque(&value, traits.size, at, &trail);
            } else if at.ignored.is_empty() {
                self.value(&value, at, &trail);
            } else {
                let ignored: Vec<_> = named.map(|ignored| &ignored[1..]).collect();
                self.value(&value, Context { ignored: &ignored, ..at }, &trail);
            }
        }
    }

    /// Visits the elements of an array, or the items of a container that lie side by side.
    pub(super) fn elements(&mut self, elements: &Elements, at: Context, trail: &Trail<'i>) {
        let traits = self.traits(elements.element);
        if elements.is_empty() {
            return;
        }
        self.visitor.elements(elements, trail);
        let mut count = elements.len();
        if let Some(start) = elements.get(0).address() {
            // Bytes often hold pointers, and are guessed from at once. Other numbers seldom do.
            if traits.size == 0 || traits.is_numeric() && traits.size > 1 {
                return self.mark_data(start, count.saturating_mul(traits.size));
            }
            if count > LONG_RUN {
                if !self.arrays.insert((start, count, elements.element)) {
                    return;
                }
                count = readable_count(self.inputs.inspector, elements);
            }
            if traits.is_numeric() || traits.contents == Contents::Opaque && !traits.is_watched {
                let end = start.saturating_add(count.saturating_mul(traits.size));
                return self.guess_in(start..end, at.holder, &Trail::default());
            } else if !self.inputs.inspector.target().is_readable(start, traits.size) {
                return;
            }
        }
        if traits.is_numeric() || count > LONG_RUN && !self.spend(count) {
            return;
        }
        let at = Context::new(at.holder, at.depth, at.is_quiet);
        let done =
            if V::PARTIAL || V::NAMED { 0 } else { self.visit_with_helpers(elements, count, at) };
        self.visit_elements(elements, done..count, at, trail);
    }

    #[inline]
    pub(super) fn visit_elements(
        &mut self,
        elements: &Elements,
        indices: Range<u64>,
        at: Context,
        trail: &Trail<'i>,
    ) {
        let size = self.traits(elements.element).size;
        for index in indices {
            if !self.step() {
                return;
            }
            let element = elements.get(index);
            if V::PARTIAL
                && elements.len() > LONG_RUN
                && let Some(start) = element.address()
                && self.visitor.skips(start..start.saturating_add(size))
            {
                continue;
            }
            self.value(&element, at, &trail.then::<V>(|| Step::Index(index)));
        }
    }

    /// Notes that these bytes are text or numbers in use, for the search for hidden pointers.
    #[inline]
    pub(super) fn mark_data(&mut self, start: u64, size: u64) {
        self.visitor.plain_data(start, size);
        if V::HIDDEN_POINTERS {
            self.data.insert(start, size);
        }
    }

    #[inline(always)]
    pub(super) fn cover_words(&mut self, words: Range<u64>) {
        self.visitor.covered(words.clone());
        self.covered.insert_all(words);
    }

    /// Marks a value's words as accounted for. A size from damaged debug info can be anything.
    pub(super) fn cover(&mut self, start: u64, size: u64) {
        let target = &**self.inputs.inspector.target();
        let size = if size > 4096 { readable_length(target, start, size) } else { size };
        self.cover_words(start..start.saturating_add(size));
    }

    /// Guesses from a value whose type does not say whether it holds pointers.
    fn opaque(&mut self, value: &Value, size: u64, at: Context, trail: &Trail<'i>) {
        if let (false, Some(start)) = (at.in_container && !at.may_lack_case, value.address())
            && (size < LONG_RUN * self.word || self.arrays.insert((start, 0, value.ty)))
        {
            self.guess_in(start..start.saturating_add(size), at.holder, trail);
        }
    }

    fn pointer(&mut self, value: &Value, target: TypeId, at: Context, trail: &Trail<'i>) {
        let inspector = self.inputs.inspector;
        let address = match value.address() {
            Some(slot) if self.claim(slot) && !self.is_bookkeeping(slot) => {
                inspector.target().read_pointer(slot).unwrap_or(0)
            }
            Some(_) => 0,
            None => match inspector.raw_shape(value) {
                Shape::Pointer { address, .. } => address,
                Shape::Text(text) => text.address,
                _ => 0,
            },
        };
        let address = address & inspector.target().facts().data_mask();
        // A smart pointer's own members would only lead to the same block again.
        let shown = self.inputs.inventory.blocks.get(at.shown as usize);
        if address != 0 && !shown.is_some_and(|block| block.holds(address)) {
            let symbols = inspector.symbols();
            let is_reference =
                V::NAMED && matches!(symbols.ty(symbols.strip(value.ty)).kind, Kind::Reference(_));
            let trail =
                if is_reference { trail.clone() } else { trail.then::<V>(|| Step::Dereference) };
            self.pointers.push_back(Deferred {
                what: Pointee { address, ty: target, is_observed: at.is_computed },
                holder: at.holder,
                is_quiet: at.is_quiet,
                trail,
            });
        }
    }

    /// A pool's own pointers into its slots, such as its base or its free list, hold nothing alive.
    fn is_bookkeeping(&self, slot: u64) -> bool {
        let inventory = self.inputs.inventory;
        let leads_to_slots =
            |address| inventory.arenas.contains(address) || !inventory.managed.contains(address);
        !inventory.pool_pointers.is_empty()
            && inventory.pool_pointers.contains(&slot)
            && self.inputs.inspector.target().read_pointer(slot).is_ok_and(leads_to_slots)
    }

    /// A vtable gives an object's exact size, so the few bytes that malloc added are only stale.
    #[inline(always)]
    pub(super) fn cover_rounding(
        &mut self,
        holder: Node,
        traits: TypeTraits,
        address: Option<u64>,
    ) {
        if traits.has_vtable
            && let Some(block) = self.inputs.inventory.blocks.get(holder as usize)
            && address == Some(block.start())
            && block
                .size()
                .checked_sub(traits.size)
                .is_some_and(|added| added < traits.size.min(32))
        {
            self.cover_words(block.start() + traits.size..block.end());
        }
    }

    fn follow(&mut self, pointer: Deferred<'i, Pointee>) {
        let Deferred { what: Pointee { address, ty, is_observed }, mut holder, is_quiet, trail } =
            pointer;
        let inventory = self.inputs.inventory;
        let block = self.block_at(address);
        let is_dead = block.is_none()
            && (inventory.managed.contains(address) && !inventory.arenas.contains(address)
                || self.inputs.roots.stacks.dead.contains(address)
                || self.graph.is_some_and(|graph| graph.outside.get(&address) != Some(&holder)));
        let is_back = || {
            let variable = self.inputs.roots.variable_at(address);
            variable.is_some_and(|index| inventory.blocks.len() + index == holder as usize)
        };
        if is_dead || !V::REENTERS && is_back() {
            return;
        }
        let object = self.inputs.inspector.resolve(&Value::at(ty, address));
        let traits = self.traits(object.ty);
        let (start, size) = (object.address().unwrap_or(address), traits.size);
        if let Some(index) = block {
            let found = inventory.blocks[index as usize];
            let is_whole = traits.is_record && fills(found, start, size);
            let kind = match () {
                () if is_observed => EdgeKind::Observer,
                () if is_whole => EdgeKind::Pointer,
                () => EdgeKind::Interior,
            };
            self.link(holder, index, kind, false, &trail.pointer());
            let is_scanned = self.state.get(index as usize).is_some_and(|it| it & SCANNED != 0);
            // A pointer that has outlived its object may point at something of another type.
            if is_scanned || start.saturating_add(size) > found.end() || !self.enters(holder, index)
            {
                return;
            }
            if traits.is_character && index != holder {
                let text = Content::of(object.ty, Form::Characters);
                self.typed(index, Content { is_partial: true, ..text });
            } else if size > 1 && start == found.payload() {
                let content = Content::object(object.ty, 0);
                self.typed(index, Content { is_partial: !is_whole, ..content });
            }
            if index != holder && size > 0 && !traits.is_character {
                self.visitor.entered(index, &object, &trail.clone().bounded(&object));
            }
            holder = index;
        } else if self.inputs.inspector.target().is_readable(start, size.max(1)) {
            self.visitor.unlisted(start, size, false);
            if !traits.is_numeric() {
                self.visitor.outside(address, holder);
            }
        } else {
            return;
        }
        self.cover_rounding(holder, traits, object.address());
        let trail = trail.bounded(&object);
        self.object(&object, holder, is_quiet, &trail);
    }
}

/// Whether an object is all that a block holds, but for what an allocator adds in rounding up.
#[inline]
pub(crate) fn fills(block: Block, address: u64, size: u64) -> bool {
    address == block.payload() && block.size().saturating_sub(size) <= (size / 4).max(16)
}
