//! Reads a value far enough to say what it is.

use std::fmt;

use rookscope_symbols::{Character, Kind, TypeId};

use crate::base::{
    BitField, Elements, Failure, FailureKind, Format, Message, Place, Result, Room, Text, Value,
    is_scratch,
};
use crate::message;
use crate::types::{Repr, TypeInfo};
use crate::value::{LayoutView, MAX_ITEMS, Members, ObjectWithLayout, Reader};

/// What a value is, with its data if it is a scalar and the way to its children if it is not.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "a box would cost an allocation for each item")]
pub enum Shape<'i> {
    Failed(Failure),
    Bool(bool),
    Integer(Integer),
    Float {
        value: f64,
        single: bool,
    },
    Enum {
        name: Option<&'i str>,
        number: Integer,
    },
    /// There is no `target` behind a null, `void` or function pointer.
    Pointer {
        address: u64,
        target: Option<Value>,
    },
    /// A C++ pointer to a member, as the member that it names: `&Point::x`. None if it is null.
    MemberPointer(Option<String>),
    Text(Text),
    Array(Elements),
    /// A struct, class or union with no layout.
    Record(Members<'i>),
    /// A Rust enum with data.
    Variant {
        name: &'i str,
        fields: Members<'i>,
        is_option: bool,
    },
    /// A value whose type has a layout.
    Layout(LayoutView<'i>),
    /// A class that adds `members` to a base with a layout.
    Inherits {
        members: Members<'i>,
        base: Value,
    },
}

/// An integer of up to 128 bits. It displays in decimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    /// Sign-extended, if signed.
    pub bits: u128,
    pub signed: bool,
    /// In bytes.
    pub size: u8,
    pub character: Option<Character>,
}

impl fmt::Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.signed { (self.bits as i128).fmt(f) } else { self.bits.fmt(f) }
    }
}

/// Rust has references to references, and damaged debug info may have them without end.
const MAX_REFERENCES: usize = 16;

impl Reader {
    /// The same object, through references and `no_address`, as its dynamic type.
    pub(crate) fn resolve(&self, value: &Value) -> Value {
        let mut value = value.clone();
        for _ in 0..MAX_REFERENCES {
            let (info, format) = (self.types.info(value.ty), value.format);
            match (info.repr, &value.place) {
                (_, Place::Run { .. } | Place::Layout { .. } | Place::Failed(_)) => break,
                (Repr::Reference(target), place) => {
                    let place = self
                        .word_at(place, self.memory.arch.pointer_size)
                        .map(|it| Place::Memory(it & self.memory.address_mask));
                    let format = Format { exact: false, room: Room::Open, ..format };
                    value = Value::new(target, format, place);
                }
                (Repr::Pointer(_), _) if format.no_address => {
                    let Shape::Pointer { target: Some(target), .. } = self.raw_shape(&value) else {
                        break;
                    };
                    let format =
                        Format { exact: false, no_address: false, room: Room::Open, ..format };
                    value = Value { format, ..target };
                }
                (Repr::Record { has_vtable: true } | Repr::Declared, &Place::Memory(address)) => {
                    if !format.exact
                        && !format.static_type
                        && let Some((ty, whole)) = self.symbols.dynamic_type(info.stripped, address)
                        && ty != info.stripped
                    {
                        value = Value { ty, format, place: Place::Memory(whole) };
                    }
                    value.format.exact = true;
                    break;
                }
                _ => break,
            }
        }
        value
    }

    /// What a value is once it is resolved, by its layout if it has one.
    pub(crate) fn shape(&self, value: &Value) -> Shape<'_> {
        let resolved;
        let mut info = self.types.info(value.ty);
        let value = match info.repr {
            Repr::Reference(_)
            | Repr::Pointer(_)
            | Repr::Declared
            | Repr::Record { has_vtable: true } => {
                resolved = self.resolve(value);
                info = self.types.info(resolved.ty);
                &resolved
            }
            _ => value,
        };
        self.layout_shape(info, value).unwrap_or_else(Shape::Failed)
    }

    /// Identifies an object that could lie inside itself, so that a cycle is detected: its address,
    /// and the number of its layout or the complement of the number of its type.
    pub(crate) fn identity(&self, value: &Value, shape: &Shape) -> Option<(u64, u32)> {
        match shape {
            Shape::Layout(view) => Some(view.identity()),
            // Records lead back to themselves through references.
            Shape::Record(_) => {
                let object = self.resolve(value);
                Some((object.address()?, !(self.types.info(object.ty).stripped.index() as u32)))
            }
            _ => None,
        }
    }

    /// Lends the [`LayoutView`] that [`Self::shape`] would give, which is costly to move.
    ///
    /// None if there is no layout, or if finding it takes more than the value's type.
    #[inline(always)]
    pub(crate) fn with_layout<'i, T>(
        &'i self,
        value: &Value,
        work: impl FnOnce(&LayoutView<'i>) -> T,
    ) -> Option<Result<T>> {
        let mut view = LayoutView::unverified(self, self.object_with_layout(value)?);
        Some(view.verify().map(|()| work(&view)))
    }

    /// Finds the layout in the commonest case: an object in memory whose own static type has it.
    #[inline(always)]
    fn object_with_layout(&self, value: &Value) -> Option<ObjectWithLayout> {
        let (&Value { ty, format, .. }, info) = (value, self.types.info(value.ty));
        let Place::Memory(address) = value.place else { return None };
        let is_resolved = match info.repr {
            Repr::Record { has_vtable } => !has_vtable || format.exact,
            _ => false,
        };
        if format.raw || !is_resolved {
            return None;
        }
        let choice =
            self.layouts.choice(info, ty, format.view).filter(|it| it.inherited.is_none())?;
        Some(ObjectWithLayout { layout: choice.layout, ty, address, format })
    }

    fn verified(&self, object: ObjectWithLayout) -> Result<Shape<'_>> {
        let mut view = LayoutView::unverified(self, object);
        view.verify().map(|()| Shape::Layout(view))
    }

    /// What a value is without its layout or its dynamic type. A reference is a pointer.
    pub(crate) fn raw_shape(&self, value: &Value) -> Shape<'_> {
        self.plain_shape(self.types.info(value.ty), value).unwrap_or_else(Shape::Failed)
    }

    #[inline]
    fn layout_shape(&self, info: &TypeInfo, value: &Value) -> Result<Shape<'_>> {
        let (ty, format) = (value.ty, value.format);
        let (address, choice) = match value.place {
            Place::Layout { address, layout, .. } if !format.raw => {
                return self.verified(ObjectWithLayout { layout, ty, address, format });
            }
            Place::Memory(address)
                if !format.raw
                    && let Some(choice) = self.layouts.choice(info, ty, format.view) =>
            {
                (address, choice)
            }
            _ => return self.plain_shape(info, value),
        };
        let Some(inherited) = &choice.inherited else {
            return self.verified(ObjectWithLayout { layout: choice.layout, ty, address, format });
        };
        let base = self.follow(&inherited.route, address)?;
        if inherited.members.is_empty() {
            return self.verified(ObjectWithLayout {
                layout: choice.layout,
                ty: inherited.ty,
                address: base,
                format,
            });
        }
        self.memory.run_at(address)?;
        let place = Place::Layout { address: base, layout: choice.layout, is_group: false };
        let members = self.members_at(&inherited.members, address, format);
        let base_is_last = !inherited.members.iter().any(|member| member.is_last);
        let format = Format { room: format.room.of_member(base_is_last), ..format };
        Ok(Shape::Inherits { members, base: Value { ty: inherited.ty, format, place } })
    }

    fn plain_shape(&self, info: &TypeInfo, value: &Value) -> Result<Shape<'_>> {
        let (place, format) = (&value.place, value.format);
        if let &Place::Run { address, count } = place {
            return match format.unit_size().or(info.unit_size()) {
                Some(unit_size) if format.number_style().is_none() => {
                    self.memory.counted_text(address, count, unit_size).map(Shape::Text)
                }
                _ => self.elements(value.ty, address, count, format),
            };
        }
        Ok(match info.repr {
            Repr::Bool => Shape::Bool(self.word_at(place, info.width().min(8))? != 0),
            Repr::Integer { character, .. } => {
                Shape::Integer(Integer { character, ..self.integer_at(info, place)? })
            }
            Repr::Float(encoding) => {
                let value = match *place {
                    Place::Word(bits) => f64::from_bits(bits),
                    _ => self.memory.read_float(address_of(place)?, encoding, info.width())?,
                };
                Shape::Float { value, single: info.width() <= 4 }
            }
            Repr::Enum { .. } => {
                let number = self.integer_at(info, place)?;
                Shape::Enum { name: self.enumerator_name(info.stripped, number), number }
            }
            Repr::Pointer(_) if info.is_member_pointer => {
                let &Place::Memory(address) = place else {
                    return Err(match place {
                        Place::Failed(failure) => failure.clone(),
                        _ => Failure::error("a pointer to a member cannot be computed"),
                    });
                };
                Shape::MemberPointer(self.member_pointer(info, address)?)
            }
            Repr::Pointer(target) | Repr::Reference(target) => self.pointer(
                target,
                self.word_at(place, info.width().min(self.memory.arch.pointer_size))?,
                format,
            )?,
            Repr::Array { element, count } => {
                let (address, of) = (address_of(place)?, self.types.info(element));
                match format.unit_size().or(of.unit_size()) {
                    Some(unit_size) if !matches!(of.repr, Repr::Array { .. }) => {
                        let runs_on = format.room == Room::Tail && info.is_short_array();
                        let size = info.size.filter(|_| !runs_on);
                        let limit = size.map_or(u64::MAX, |size| size / u64::from(unit_size));
                        Shape::Text(self.memory.terminated_text(address, limit, unit_size)?)
                    }
                    _ => {
                        let count = count.ok_or_else(Failure::unknown_length)?;
                        self.elements(element, address, count, format)?
                    }
                }
            }
            Repr::Record { .. } => {
                let (address, members) = (address_of(place)?, self.types.members_of(info.stripped));
                // A variable in registers may lack its first member and still have others.
                if !members.is_empty()
                    && info.size != Some(0)
                    && !self.memory.has_some_bytes(address)
                {
                    self.memory.run_at(address)?;
                }
                Shape::Record(self.members_at(members, address, format))
            }
            Repr::Variants => self.variant(info, address_of(place)?, format)?,
            Repr::Function => Shape::Pointer { address: address_of(place)?, target: None },
            Repr::Declared => {
                address_of(place)?;
                if let Some(ambiguity) = self.symbols.ambiguity(info.stripped) {
                    return Err(Failure::error(Message::own(ambiguity)));
                }
                self.warnings.add_about_type(self.types.only_declared(info.stripped));
                let name = self.symbols.type_name(info.stripped);
                return Err(Failure::error(message!(
                    "the debug info only declares '{}'",
                    Message::own(name)
                )));
            }
            Repr::Void | Repr::Unknown => {
                address_of(place)?;
                return Err(Failure::error("the debug info does not say what this is"));
            }
        })
    }

    #[inline]
    fn word_at(&self, place: &Place, size: u8) -> Result<u64> {
        match *place {
            Place::Word(word) => Ok(word),
            _ => self.memory.read_word(address_of(place)?, size),
        }
    }

    #[inline]
    fn integer_at(&self, info: &TypeInfo, place: &Place) -> Result<Integer> {
        let (size, signed) = (info.width(), info.is_signed());
        let (bits, width) = match place {
            Place::Word(word) => (u128::from(*word), 64),
            _ if size > 8 => (self.memory.read_wide(address_of(place)?, size)?, size * 8),
            _ => (self.word_at(place, size)?.into(), size * 8),
        };
        let unused = 128 - width;
        let bits = if signed { ((bits << unused) as i128 >> unused) as u128 } else { bits };
        Ok(Integer { bits, signed, size, character: None })
    }

    fn enumerator_name(&self, ty: TypeId, number: Integer) -> Option<&str> {
        let Kind::Enum(enumeration) = &self.symbols.ty(ty).kind else { return None };
        let found = enumeration.enumerators.iter().find(|it| it.value as u128 == number.bits)?;
        Some(&found.name)
    }

    fn pointer(&self, target: TypeId, address: u64, format: Format) -> Result<Shape<'_>> {
        let (info, plain) = (self.types.info(target), address & self.memory.address_mask);
        if let Some(unit_size) = format.unit_size().or(info.unit_size())
            && address != 0
        {
            return match self.memory.terminated_text(plain, u64::MAX, unit_size) {
                // It is most likely not the member that is in use, which is no damage.
                Err(wild) if format.in_union && wild.is_unmapped() => {
                    Ok(Shape::Pointer { address, target: None })
                }
                text => text.map(Shape::Text),
            };
        }
        if is_scratch(address) {
            return Err(Failure::error("it is not in memory, so it has no address"));
        }
        let has_target = address != 0 && !matches!(info.repr, Repr::Void | Repr::Function);
        let format = Format {
            exact: false,
            in_union: false,
            room: Room::Open,
            view: format.view,
            ..format.of_part()
        };
        let target = has_target.then(|| Value::new(target, format, Ok(Place::Memory(plain))));
        Ok(Shape::Pointer { address, target })
    }

    fn elements(
        &self,
        element: TypeId,
        address: u64,
        count: u64,
        whole: Format,
    ) -> Result<Shape<'_>> {
        let undefined = || Failure::error(Message::own(self.types.only_declared(element)));
        let stride = self.types.info(element).size.ok_or_else(undefined)?;
        if stride == 0 && count > self.memory.size.bits().min(MAX_ITEMS) {
            return Err(Failure::error(message!(
                "{count} elements of no size are too many to show"
            )));
        }
        // Elements of which the dump has only some are shown, if there is an end to them.
        if let Err(failure) =
            self.memory.check_extent(address, stride.saturating_mul(count), "the elements reach")
            && (failure.kind() == FailureKind::Corrupt
                || !self.memory.has_some_bytes(address)
                || stride.saturating_mul(count) > self.memory.size.bits())
        {
            return Err(failure);
        }
        let format = Format { view: whole.view, room: Room::Closed, ..whole.of_part() };
        Ok(Shape::Array(Elements { element, address, count, stride, format }))
    }

    fn variant(&self, info: &TypeInfo, address: u64, format: Format) -> Result<Shape<'_>> {
        let ty = self.symbols.ty(info.stripped);
        let no_variant = || {
            Failure::corrupt(message!("no variant of '{}' has this tag", Message::own(&ty.name)))
        };
        let all =
            ty.as_record().and_then(|record| record.variants.as_ref()).ok_or_else(no_variant)?;
        let tag = all.discriminant.as_ref().map_or(Ok(0), |tag| {
            let at = address.wrapping_add(tag.bit_offset / 8);
            let Some(width) = tag.bit_size else {
                return self.memory.read_wide(at, self.types.info(tag.ty).width());
            };
            let field = BitField { shift: (tag.bit_offset % 8) as u8, width: width.min(64) as u8 };
            self.memory.read_bits(at, field, false).map(u128::from)
        })?;
        let variant = &all.variants[all.select(tag).ok_or_else(no_variant)?];
        let members = self.types.members_of(variant.ty);
        Ok(Shape::Variant {
            name: &variant.name,
            fields: self.members_at(members, address.wrapping_add(variant.offset), format),
            is_option: ty.name.starts_with("core::option::Option<"),
        })
    }
}

#[inline]
fn address_of(place: &Place) -> Result<u64> {
    match place {
        &Place::Memory(address) | &Place::Run { address, .. } | &Place::Layout { address, .. } => {
            Ok(address)
        }
        Place::Failed(failure) => Err(failure.clone()),
        Place::Word(_) => Err(Failure::error("the debug info does not say what this is")),
    }
}
