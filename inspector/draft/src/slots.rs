//! Flattens a record, through its bases and nested members, into the scalars and arrays that it is made of.

use std::ops::Range;

use rookscope_memory::Target;
use rookscope_symbols::{BaseOffset, Kind, Member, Symbols, TypeId, Variants};
use rookscope_values::Inspector;

use crate::hints::Role;
use crate::types::{MAX_DEPTH, TypeQuestions};

/// Flattening stops after this many members and bases.
const MAX_VISITS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Step {
    Member(String),
    /// The direct base at this position. It is used only where a member's name is ambiguous.
    Base(usize),
}

/// The way from an object to one of its members.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Path(Vec<Step>);

impl Path {
    fn with(&self, steps: impl IntoIterator<Item = Step>) -> Path {
        Path(self.0.iter().cloned().chain(steps).collect())
    }

    /// The member as an expression, starting from a pointer or else from `this`.
    pub(crate) fn expression(&self, pointer: Option<&str>) -> String {
        let mut text = format!("*{}", pointer.unwrap_or("this"));
        for (at, step) in self.0.iter().enumerate() {
            text = match (step, at, pointer) {
                (Step::Member(name), 0, None) => name.clone(),
                (Step::Member(name), 0, Some(pointer)) => format!("{pointer}->{name}"),
                (Step::Member(name), ..) => format!("{text}.{name}"),
                (Step::Base(position), ..) => format!("base({text}, {position})"),
            };
        }
        text
    }

    /// The names with which the path starts, up to the first step through a base.
    pub(crate) fn leading_names(&self) -> Vec<&str> {
        self.0.iter().map_while(Step::name).collect()
    }

    fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(Step::name)
    }
}

impl Step {
    fn name(&self) -> Option<&str> {
        if let Step::Member(name) = self { Some(name) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SlotKind {
    /// A pointer to this type.
    Pointer(TypeId),
    Integer {
        signed: bool,
    },
    /// A `bool`, a bit field of one bit, or an enum.
    Flag,
    /// An array of this type.
    Storage(TypeId),
    Other,
}

/// A member that is not a record.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub(crate) path: Path,
    /// For a part of a Rust enum, which a layout cannot name: its offset in the enum that `path` leads to.
    pub(crate) offset_in_enum: Option<u64>,
    /// The name that says most about it: the last one that is not just a wrapper's.
    pub(crate) name: String,
    pub(crate) kind: SlotKind,
    /// Where it lies in the object.
    pub(crate) bits: Range<u64>,
    /// A number for the innermost union member or enum variant that the slot lies in.
    pub(crate) alternative: Option<usize>,
    /// Whether it lies in the container's allocator, hash function or comparison.
    pub(crate) is_policy: bool,
}

impl Slot {
    pub(crate) fn offset(&self) -> u64 {
        self.bits.start / 8
    }

    pub(crate) fn size(&self) -> u64 {
        (self.bits.end - self.bits.start) / 8
    }

    pub(crate) fn pointee(&self) -> Option<TypeId> {
        if let SlotKind::Pointer(target) = self.kind { Some(target) } else { None }
    }

    pub(crate) fn is_integer(&self) -> bool {
        matches!(self.kind, SlotKind::Integer { .. })
    }

    pub(crate) fn overlaps(&self, other: &Slot) -> bool {
        self.bits.start < other.bits.end && other.bits.start < self.bits.end
    }

    pub(crate) fn suggests(&self, role: Role) -> bool {
        role.is_suggested_by(&self.name)
    }

    /// Whether it plays the same part in another instantiation as `other` does.
    pub(crate) fn corresponds_to(&self, other: &Slot) -> bool {
        (&self.path, self.offset_in_enum) == (&other.path, other.offset_in_enum)
            && self.name == other.name
            && std::mem::discriminant(&self.kind) == std::mem::discriminant(&other.kind)
    }

    /// The slot as an expression. In a Rust enum, a pointer is a `void*` and an array is its first byte.
    pub(crate) fn expression(&self, pointer: Option<&str>) -> String {
        let member = self.path.expression(pointer);
        let ty = match self.kind {
            SlotKind::Pointer(_) => "void*".into(),
            SlotKind::Storage(_) => "u8".into(),
            _ => format!("u{}", self.bits.end - self.bits.start),
        };
        match self.offset_in_enum {
            None => member,
            Some(0) => format!("*({ty}*)&{member}"),
            Some(offset) => format!("*({ty}*)((char*)&{member} + {offset})"),
        }
    }

    /// The slot as a comment names it.
    pub(crate) fn quoted(&self) -> String {
        let mut names: Vec<_> = self.path.names().collect();
        if self.offset_in_enum.is_some() && names.last() != Some(&self.name.as_str()) {
            names.push(&self.name);
        }
        format!("`{}`", names.join("."))
    }

    /// Its value in the object at `address`, sign-extended. An array or a float counts as 0.
    pub(crate) fn read(&self, target: &dyn Target, address: u64) -> Option<u64> {
        if matches!(self.kind, SlotKind::Storage(_) | SlotKind::Other) {
            return Some(0);
        }
        let (shift, width) = (self.bits.start % 8, self.bits.end - self.bits.start);
        let bytes = (shift + width).div_ceil(8) as usize;
        let word = target.read_uint(address.checked_add(self.offset())?, bytes).ok()?;
        let at_top = word >> shift << (64 - width);
        Some(match self.kind {
            SlotKind::Integer { signed: true } => (at_top as i64 >> (64 - width)) as u64,
            SlotKind::Pointer(_) => target.arch().untagged(at_top >> (64 - width)),
            _ => at_top >> (64 - width),
        })
    }
}

/// A record inside the object, or the object itself.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) path: Path,
    pub(crate) ty: TypeId,
    pub(crate) offset: u64,
    /// The positions of its slots.
    pub(crate) slots: Range<usize>,
}

/// A flattened record.
#[derive(Default)]
pub(crate) struct Flattened {
    pub(crate) slots: Vec<Slot>,
    /// A part comes after those inside it.
    pub(crate) parts: Vec<Part>,
}

/// `policies` are the types whose members say nothing about the items.
pub(crate) fn flatten(inspector: &Inspector, ty: TypeId, policies: &[TypeId]) -> Flattened {
    let symbols = inspector.symbols();
    let mut flattener =
        Flattener { inspector, symbols, policies, result: Flattened::default(), visits: 0 };
    flattener.value(ty, None, Place::default());
    flattener.result
}

/// Where the flattener is.
#[derive(Clone, Default)]
struct Place {
    path: Path,
    name: String,
    bit: u64,
    /// The offset of the outermost Rust enum around it. The path stops there.
    enum_start: Option<u64>,
    alternative: Option<usize>,
    is_policy: bool,
    depth: usize,
}

struct Flattener<'a> {
    inspector: &'a Inspector,
    symbols: &'a Symbols,
    policies: &'a [TypeId],
    result: Flattened,
    visits: usize,
}

impl Flattener<'_> {
    fn value(&mut self, ty: TypeId, bit_size: Option<u32>, place: Place) {
        let symbols = self.symbols;
        let whole = symbols.size_of(ty).unwrap_or(0).saturating_mul(8);
        let width = bit_size.map_or(whole, u64::from);
        let is_word = width > 0 && width.saturating_add(place.bit % 8) <= 64;
        let kind = match symbols.kind_of(ty) {
            Kind::Record(record) if !record.is_declaration && place.depth < MAX_DEPTH => {
                let first = self.result.slots.len();
                match &record.variants {
                    Some(variants) => self.variants(variants, &place),
                    None => self.members(ty, ty, &[], &place, place.bit),
                }
                if place.enum_start.is_none() {
                    let (slots, offset) = (first..self.result.slots.len(), place.bit / 8);
                    self.result.parts.push(Part { path: place.path, ty, offset, slots });
                }
                return;
            }
            &Kind::Pointer(target) if is_word => match symbols.kind_of(target) {
                Kind::Function { .. } => SlotKind::Other,
                _ => SlotKind::Pointer(symbols.strip(target)),
            },
            Kind::Integer { .. } if is_word && width == 1 => SlotKind::Flag,
            &Kind::Integer { signed, .. } if is_word => SlotKind::Integer { signed },
            Kind::Bool | Kind::Enum(_) if is_word => SlotKind::Flag,
            &Kind::Array { element, .. } => SlotKind::Storage(symbols.strip(element)),
            _ => SlotKind::Other,
        };
        self.push(kind, width, place);
    }

    fn push(&mut self, kind: SlotKind, width: u64, place: Place) {
        let Place { path, name, bit, enum_start, alternative, is_policy, .. } = place;
        let offset_in_enum = enum_start.map(|start| bit.saturating_sub(start) / 8);
        let bits = bit..bit.saturating_add(width);
        let slot = Slot { path, offset_in_enum, name, kind, bits, alternative, is_policy };
        self.result.slots.push(slot);
    }

    /// The members that `class` declares or inherits. It lies at `bit`, in the `holder` that is at `place`.
    fn members(&mut self, holder: TypeId, class: TypeId, bases: &[Step], place: &Place, bit: u64) {
        let Some(record) = self.symbols.record_of(class) else { return };
        let mut place = Place { depth: place.depth + 1, ..place.clone() };
        place.is_policy |= self.policies.contains(&self.symbols.strip(class));
        for (position, base) in record.bases.iter().enumerate() {
            self.visits += 1;
            if let BaseOffset::Fixed(offset) = base.offset
                && self.visits < MAX_VISITS
            {
                let bases = [bases, &[Step::Base(position)]].concat();
                let bit = bit.saturating_add(offset.saturating_mul(8));
                // Bases do not count as nesting, since a layout names inherited members directly.
                let place = Place { depth: place.depth - 1, ..place.clone() };
                self.members(holder, base.ty, &bases, &place, bit);
            }
        }
        for member in record.members.iter().filter(|it| !it.is_vtable_pointer) {
            self.visits += 1;
            if self.visits >= MAX_VISITS {
                return;
            }
            if record.is_union {
                place.alternative = Some(self.visits);
            }
            let bit = bit.saturating_add(member.bit_offset);
            match &member.name {
                None => self.members(holder, member.ty, bases, &place, bit),
                Some(name) => {
                    let inner = self.place_of(holder, (name, member), bases, &place, bit);
                    self.value(member.ty, member.bit_size, inner);
                }
            }
        }
    }

    fn place_of(
        &self,
        holder: TypeId,
        (name, member): (&str, &Member),
        bases: &[Step],
        outer: &Place,
        bit: u64,
    ) -> Place {
        let offset = member.bit_size.is_none().then_some((bit - outer.bit) / 8);
        let mut visible = self.inspector.members_of(holder).iter();
        let is_visible = visible.any(|it| it.name == name && it.offset() == offset);
        let bases = if is_visible { &[] } else { bases };
        let path = match outer.enum_start {
            Some(_) => outer.path.clone(),
            None => outer.path.with(bases.iter().cloned().chain([Step::Member(name.into())])),
        };
        // The only member of a wrapper, such as a compressed pair, keeps the wrapper's name.
        let is_wrapped = !outer.name.is_empty()
            && self.symbols.size_of(member.ty) == self.symbols.size_of(holder)
            && ![Role::Count, Role::Next].iter().any(|role| role.is_suggested_by(name));
        let name = if is_wrapped { outer.name.clone() } else { name.into() };
        Place { path, name, bit, ..outer.clone() }
    }

    /// A Rust enum is a union with a tag. In an `Option` of a pointer, the pointer is the tag.
    fn variants(&mut self, variants: &Variants, outer: &Place) {
        let place = Place { enum_start: outer.enum_start.or(Some(outer.bit)), ..outer.clone() };
        let first = self.result.slots.len();
        for variant in &variants.variants {
            self.visits += 1;
            let bit = place.bit.saturating_add(variant.offset.saturating_mul(8));
            let place = Place { alternative: Some(self.visits), bit, ..place.clone() };
            self.members(variant.ty, variant.ty, &[], &place, bit);
        }
        let Some(tag) = &variants.discriminant else { return };
        let bit = place.bit.saturating_add(tag.bit_offset);
        match &mut self.result.slots[first..] {
            [only] if only.bits.contains(&bit) => only.alternative = outer.alternative,
            slots if slots.iter().any(|slot| slot.bits.contains(&bit)) => {}
            _ => {
                if let Some(size @ ..=8) = self.symbols.size_of(tag.ty) {
                    self.push(SlotKind::Flag, 8 * size, Place { bit, ..place });
                }
            }
        }
    }
}
