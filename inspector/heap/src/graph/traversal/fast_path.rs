//! A fast path through plain records and layouts that have a [`FastReader`], which hold most blocks.
//!
//! It does what [`typed`](super::typed) and [`layouts`](super::layouts) would, with less to look up.
//! It leaves anything unusual to those, and decides so before it has changed anything. The tests of
//! `graph` hold both to the same result.

use super::type_cache::Contents;
use super::typed::{Context, MAX_NESTING, RECURSION};
use super::{EdgeKind, LOCALS, Spot, Trail, Traversal, Visitor};
use crate::allocators::blocks::Node;
use crate::graph::contents::{Content, Form};
use rookscope_symbols::{Kind, TypeId};
use rookscope_values::{Elements, FastContent, FastRead, FastReader, OwningPointer, Value};
use std::ops::Range;

/// A [`Context`] outside any container's raw members, in one word.
#[derive(Clone, Copy)]
pub(super) struct Location {
    pub(super) holder: Node,
    pub(super) depth: u16,
    pub(super) is_quiet: bool,
}

impl Location {
    fn context(self) -> Context<'static> {
        Context::new(self.holder, self.depth.into(), self.is_quiet)
    }
}

/// How the fast path treats a type.
#[derive(Clone, Copy)]
enum Strategy {
    /// The type has not been met yet.
    Unknown,
    /// The type takes the general path.
    None,
    /// The range of [`Strategies::members`] that may hold pointers.
    Record { first: u32, end: u32 },
    /// The pointer, and the size of the object.
    Pointer(OwningPointer, u64),
    /// A position in [`Strategies::readers`], and the size of the object.
    Layout(u32, u64),
}

#[derive(Default)]
pub(super) struct Strategies<'i> {
    /// By the index of a type.
    of_types: Vec<Strategy>,
    /// The offsets and types of the members of all records.
    members: Vec<(u64, TypeId)>,
    readers: Vec<FastReader<'i>>,
}

impl<'i, V: Visitor<'i>> Traversal<'i, V> {
    /// Visits the value if the fast path can, and says whether it did.
    #[inline(always)]
    pub(super) fn fast_path(&mut self, ty: TypeId, address: u64, at: Location) -> bool {
        let inner = Location { depth: at.depth + 1, ..at };
        match *self.strategies.of_types.get(ty.index()).unwrap_or(&Strategy::Unknown) {
            Strategy::None => false,
            _ if u32::from(inner.depth) > MAX_NESTING => false,
            Strategy::Record { first, end } => self.fast_record(first..end, address, inner),
            Strategy::Pointer(pointer, size) => {
                self.fast_pointer(pointer, ty, address, size, inner)
            }
            Strategy::Layout(reader, size) => self.fast_layout(reader, ty, address, size, inner),
            Strategy::Unknown => self.learn_strategy(ty, address, at),
        }
    }

    #[inline(never)]
    fn fast_record(&mut self, members: Range<u32>, address: u64, at: Location) -> bool {
        if !self.window.has(address, 1) {
            return false;
        }
        for position in members {
            let (offset, ty) = self.strategies.members[position as usize];
            self.object_at(ty, address.wrapping_add(offset), at);
        }
        true
    }

    #[inline(never)]
    fn fast_pointer(
        &mut self,
        pointer: OwningPointer,
        ty: TypeId,
        this: u64,
        size: u64,
        at: Location,
    ) -> bool {
        let Some(read) = pointer.read(this, &self.window) else { return false };
        self.read_layout(read, ty, this, size, at).is_some()
    }

    #[inline(never)]
    fn fast_layout(&mut self, reader: u32, ty: TypeId, this: u64, size: u64, at: Location) -> bool {
        let read = self.strategies.readers[reader as usize].read(this, &self.window);
        let Some(read) = read else { return false };
        self.read_layout(read, ty, this, size, at).is_some()
    }

    #[inline(always)]
    fn object_at(&mut self, ty: TypeId, address: u64, at: Location) {
        if !self.fast_path(ty, address, at) {
            self.any_value(&Value::exactly(ty, address), at.context(), &Trail::default());
        }
    }

    #[inline(always)]
    fn read_layout(
        &mut self,
        read: FastRead,
        ty: TypeId,
        this: u64,
        size: u64,
        at: Location,
    ) -> Option<()> {
        let blocks = &self.inputs.inventory.blocks;
        let bytes = this..this.checked_add(size)?;
        // A local may have been moved from.
        let is_local = self.tier == LOCALS && at.holder as usize >= blocks.len();
        if is_local
            || u32::from(at.depth) >= RECURSION
            || read.unused > self.max_capacity
            || self.covered.contains(this)
        {
            return None;
        }
        let spot = Spot { holder: at.holder, ty, address: this };
        let Some(owned) = read.owns else {
            let is_empty = match read.content {
                FastContent::Nothing => true,
                FastContent::Text(text) => text.units == 0 || bytes.contains(&text.address),
                FastContent::Items(items) => items.is_empty(),
                FastContent::Object { .. } => false,
            };
            if is_empty {
                self.cover_words(bytes);
                self.mark_text(&read.content);
                self.visitor.sound(spot, read.unused, &Trail::default());
            }
            return is_empty.then_some(());
        };
        let index = self.block_at(owned).filter(|&index| index != at.holder)?;
        let block = blocks[index as usize];
        let (held, start) = match read.content {
            FastContent::Nothing => return None,
            FastContent::Text(text) => (ty, text.address),
            FastContent::Items(items) => (ty, items.address()),
            FastContent::Object { ty, address, is_exact } => {
                self.whole_object(ty, address, is_exact)?
            }
        };
        if !(block.payload()..block.end()).contains(&start)
            || block.holds(this)
            || self.has_lost_header(block, owned)
        {
            return None;
        }
        self.cover_words(bytes);
        self.link(at.holder, index, EdgeKind::Owned, false, &Trail::default());
        if !self.enters(at.holder, index) {
            return Some(());
        }
        let content = match read.content {
            FastContent::Object { .. } => Content::object(held, start - block.payload()),
            _ => Content::of(held, Form::Items),
        };
        self.typed(index, content);
        let inside = Location { holder: index, ..at };
        match read.content {
            FastContent::Object { address, is_exact, .. } => {
                let traits = self.traits(held);
                self.cover_rounding(index, traits, Some(start));
                self.object_at(held, start, inside);
                if traits.has_vtable && !is_exact {
                    // This word is a vtable pointer, so the scan for guesses need not read it.
                    self.cover_words(address..address.saturating_add(self.word));
                }
                self.visitor.sound(spot, read.unused, &Trail::default());
                return Some(());
            }
            FastContent::Items(items) if let Some(size) = self.size_of_numbers(&items) => {
                self.mark_data(items.address(), items.len().saturating_mul(size))
            }
            FastContent::Items(items) => self.elements(&items, inside.context(), &Trail::default()),
            text => self.mark_text(&text),
        }
        self.visitor.sound(spot, read.unused, &Trail::default());
        self.mark_scanned(index, owned, read.storage);
        Some(())
    }

    /// The size of one item, if the items are numbers in which no pointer is guessed.
    #[inline(always)]
    fn size_of_numbers(&mut self, items: &Elements) -> Option<u64> {
        let traits = self.traits(items.element);
        (traits.is_numeric() && traits.size > 1).then_some(traits.size)
    }

    #[inline(always)]
    fn mark_text(&mut self, content: &FastContent) {
        if let FastContent::Text(text) = content {
            self.mark_data(text.address, text.units * u64::from(text.unit_size));
        }
    }

    /// The object's dynamic type, and where that starts.
    #[inline(always)]
    fn whole_object(&mut self, ty: TypeId, address: u64, is_exact: bool) -> Option<(TypeId, u64)> {
        let traits = self.traits(ty);
        if is_exact || !traits.has_vtable {
            return (traits.size > 0).then_some((ty, address));
        }
        let vtable = self.window.pointer_at(address, self.arch)?;
        let (ty, to_top) = self.inputs.inspector.symbols().cpp_vtable_type(vtable)?;
        Some((ty, address.checked_add_signed(to_top)?))
    }

    /// Chooses the type's strategy, and then does as [`Self::fast_path`].
    #[cold]
    #[inline(never)]
    fn learn_strategy(&mut self, ty: TypeId, address: u64, at: Location) -> bool {
        let strategy = self.find_strategy(ty).unwrap_or(Strategy::None);
        let strategies = &mut self.strategies.of_types;
        strategies.resize(strategies.len().max(ty.index() + 1), Strategy::Unknown);
        strategies[ty.index()] = strategy;
        self.fast_path(ty, address, at)
    }

    fn find_strategy(&mut self, ty: TypeId) -> Option<Strategy> {
        let (inspector, traits) = (self.inputs.inspector, self.traits(ty));
        let symbols = inspector.symbols();
        let Kind::Record(record) = &symbols.ty(symbols.strip(ty)).kind else { return None };
        if traits.is_watched || record.variants.is_some() || traits.size < self.word {
            return None;
        }
        match traits.contents {
            Contents::HasLayout => {
                let reader = inspector.fast_reader(ty)?;
                let watches = |ty| self.visitor.watches(ty);
                let leads_nowhere =
                    self.types.members_lead_nowhere(ty, reader.ignored(), inspector, &watches);
                leads_nowhere.then_some(())?;
                if let Some(pointer) = reader.owning_pointer() {
                    return Some(Strategy::Pointer(pointer, traits.size));
                }
                (!reader.may_lack_a_case()).then_some(())?;
                let position = self.strategies.readers.len().try_into().ok()?;
                self.strategies.readers.push(reader);
                Some(Strategy::Layout(position, traits.size))
            }
            Contents::Compound => {
                let members = inspector.members_of(ty).iter();
                let members = members
                    .filter(|member| self.traits(member.ty).contents != Contents::NoPointers);
                let placed = members.map(|it| Some((it.offset().filter(|_| !it.in_union)?, it.ty)));
                let placed: Vec<_> = placed.collect::<Option<_>>()?;
                let first = self.strategies.members.len().try_into().ok()?;
                self.strategies.members.extend(placed);
                Some(Strategy::Record {
                    first,
                    end: self.strategies.members.len().try_into().ok()?,
                })
            }
            _ => None,
        }
    }
}
