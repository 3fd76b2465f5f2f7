//! Reads a value far enough to say what it is.

use std::fmt;

use rookscope_symbols::{Character, Kind, TypeId};

use crate::class::{Class, Repr};
use crate::failure::Result;
use crate::laid::Placed;
use crate::memory::{BitField, is_scratch};
use crate::value::Place;
use crate::{
    Failure, FailureKind, Format, Inspector, Laid, Members, Message, Text, Value, message,
};

/// What a value is.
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
    Record(Members<'i>),
    /// A Rust enum with data.
    Variant {
        name: &'i str,
        fields: Members<'i>,
        is_option: bool,
    },
    Laid(Laid<'i>),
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

/// The elements of a C array.
#[derive(Clone, Copy, Debug)]
pub struct Elements {
    pub element: TypeId,
    pub(crate) address: u64,
    pub(crate) count: u64,
    pub(crate) stride: u64,
    pub(crate) format: Format,
}

impl Elements {
    #[inline]
    pub fn address(&self) -> u64 {
        self.address
    }

    #[inline]
    pub fn len(&self) -> u64 {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline]
    pub fn get(&self, index: u64) -> Value {
        let address = self.address.wrapping_add(index.wrapping_mul(self.stride));
        Value { ty: self.element, format: self.format, place: Place::Memory(address) }
    }
}

/// Rust has references to references, and damaged debug info may have them without end.
const MAX_REFERENCES: usize = 16;

impl Inspector {
    /// The same object, through references and `no_address`, as its dynamic type.
    pub fn resolve(&self, value: &Value) -> Value {
        let mut value = value.clone();
        for _ in 0..MAX_REFERENCES {
            let (class, format) = (self.class(value.ty), value.format);
            match (class.repr, &value.place) {
                (_, Place::Run { .. } | Place::Body { .. } | Place::Failed(_)) => break,
                (Repr::Reference(target), place) => {
                    let place = self.word_at(place, self.arch.pointer_size).map(Place::Memory);
                    value = Value::new(target, Format { exact: false, ..format }, place);
                }
                (Repr::Pointer(_), _) if format.no_address => {
                    let Shape::Pointer { target: Some(target), .. } = self.raw_shape(&value) else {
                        break;
                    };
                    let format = Format { exact: false, no_address: false, ..format };
                    value = Value { format, ..target };
                }
                (Repr::Record { has_vtable: true } | Repr::Declared, &Place::Memory(address)) => {
                    if !format.exact
                        && !format.static_type
                        && let Some((ty, whole)) = self.symbols.dynamic_type(class.bare, address)
                        && ty != class.bare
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
    pub fn shape(&self, value: &Value) -> Shape<'_> {
        let resolved;
        let mut class = self.class(value.ty);
        let value = match class.repr {
            Repr::Reference(_)
            | Repr::Pointer(_)
            | Repr::Declared
            | Repr::Record { has_vtable: true } => {
                resolved = self.resolve(value);
                class = self.class(resolved.ty);
                &resolved
            }
            _ => value,
        };
        self.laid_shape(class, value).unwrap_or_else(Shape::Failed)
    }

    /// What tells an object from the others on a path, if it is one that can lie inside itself: its
    /// address, and the layout or, counted from the top, the type through which it is seen.
    pub(crate) fn identity(&self, value: &Value, shape: &Shape) -> Option<(u64, u32)> {
        match shape {
            Shape::Laid(laid) => Some(laid.identity()),
            // Records lead back to themselves through references.
            Shape::Record(_) => {
                let object = self.resolve(value);
                Some((object.address()?, !(self.class(object.ty).bare.index() as u32)))
            }
            _ => None,
        }
    }

    /// Lends the [`Laid`] that [`Self::shape`] would give, which is costly to move.
    ///
    /// None if there is no layout, or if finding it takes more than the value's type.
    #[inline(always)]
    pub fn with_layout<'i, T>(
        &'i self,
        value: &Value,
        work: impl FnOnce(&Laid<'i>) -> T,
    ) -> Option<Result<T>> {
        let mut laid = Laid::unverified(self, self.placed(value)?);
        Some(laid.verify().map(|()| work(&laid)))
    }

    /// The commonest case: an object in memory, whose own type has the layout.
    #[inline(always)]
    fn placed(&self, value: &Value) -> Option<Placed> {
        let (&Value { ty, format, .. }, class) = (value, self.class(value.ty));
        let Place::Memory(address) = value.place else { return None };
        let is_resolved = match class.repr {
            Repr::Record { has_vtable } => !has_vtable || format.exact,
            _ => false,
        };
        if format.raw || !is_resolved {
            return None;
        }
        let choice = self.choice(class, ty, format.view).filter(|it| it.inherited.is_none())?;
        Some(Placed { body: choice.body, ty, address, format })
    }

    fn verified(&self, placed: Placed) -> Result<Shape<'_>> {
        let mut laid = Laid::unverified(self, placed);
        laid.verify().map(|()| Shape::Laid(laid))
    }

    /// What a value is without its layout or its dynamic type. A reference is a pointer.
    pub fn raw_shape(&self, value: &Value) -> Shape<'_> {
        self.plain_shape(self.class(value.ty), value).unwrap_or_else(Shape::Failed)
    }

    #[inline]
    fn laid_shape(&self, class: &Class, value: &Value) -> Result<Shape<'_>> {
        let (ty, format) = (value.ty, value.format);
        let (address, choice) = match value.place {
            Place::Body { address, body, .. } if !format.raw => {
                return self.verified(Placed { body, ty, address, format });
            }
            Place::Memory(address)
                if !format.raw
                    && let Some(choice) = self.choice(class, ty, format.view) =>
            {
                (address, choice)
            }
            _ => return self.plain_shape(class, value),
        };
        let Some(inherited) = &choice.inherited else {
            return self.verified(Placed { body: choice.body, ty, address, format });
        };
        let base = self.follow(&inherited.route, address)?;
        if inherited.members.is_empty() {
            return self.verified(Placed {
                body: choice.body,
                ty: inherited.ty,
                address: base,
                format,
            });
        }
        self.run_at(address)?;
        let place = Place::Body { address: base, body: choice.body, is_group: false };
        let members = self.members_at(&inherited.members, address, format);
        Ok(Shape::Inherits { members, base: Value { ty: inherited.ty, format, place } })
    }

    fn plain_shape(&self, class: &Class, value: &Value) -> Result<Shape<'_>> {
        let (place, format) = (&value.place, value.format);
        if let &Place::Run { address, count } = place {
            return match format.unit_size().or(class.unit_size()) {
                Some(unit_size) if format.number_style().is_none() => {
                    self.counted_text(address, count, unit_size).map(Shape::Text)
                }
                _ => self.elements(value.ty, address, count, format),
            };
        }
        Ok(match class.repr {
            Repr::Bool => Shape::Bool(self.word_at(place, class.width().min(8))? != 0),
            Repr::Integer { character, .. } => {
                Shape::Integer(Integer { character, ..self.integer_at(class, place)? })
            }
            Repr::Float(encoding) => {
                let value = match *place {
                    Place::Word(bits) => f64::from_bits(bits),
                    _ => self.read_float(address_of(place)?, encoding, class.width())?,
                };
                Shape::Float { value, single: class.width() <= 4 }
            }
            Repr::Enum { .. } => {
                let number = self.integer_at(class, place)?;
                Shape::Enum { name: self.enumerator_name(class.bare, number), number }
            }
            Repr::Pointer(_) if class.is_member_pointer => {
                let &Place::Memory(address) = place else {
                    return Err(match place {
                        Place::Failed(failure) => failure.clone(),
                        _ => Failure::error("a pointer to a member cannot be computed"),
                    });
                };
                Shape::MemberPointer(self.member_pointer(class, address)?)
            }
            Repr::Pointer(target) | Repr::Reference(target) => self.pointer(
                target,
                self.word_at(place, class.width().min(self.arch.pointer_size))?,
                format,
            )?,
            Repr::Array { element, count } => {
                let (address, of) = (address_of(place)?, self.class(element));
                match format.unit_size().or(of.unit_size()) {
                    Some(unit_size) if !matches!(of.repr, Repr::Array { .. }) => {
                        let limit = class.size.map_or(u64::MAX, |size| size / u64::from(unit_size));
                        Shape::Text(self.terminated_text(address, limit, unit_size)?)
                    }
                    _ => {
                        let unknown = || Failure::error("its length is not known; add 'as [n]'");
                        self.elements(element, address, count.ok_or_else(unknown)?, format)?
                    }
                }
            }
            Repr::Record { .. } => {
                let (address, members) = (address_of(place)?, self.members_of(class.bare));
                // Of a variable in registers, any part may be there.
                if !members.is_empty() && class.size != Some(0) && !self.has_some_bytes(address) {
                    self.run_at(address)?;
                }
                Shape::Record(self.members_at(members, address, format))
            }
            Repr::Variants => self.variant(class, address_of(place)?, format)?,
            Repr::Function => Shape::Pointer { address: address_of(place)?, target: None },
            Repr::Declared => {
                address_of(place)?;
                if let Some(ambiguity) = self.symbols.ambiguity(class.bare) {
                    return Err(Failure::error(message!("{}", Message::own(ambiguity))));
                }
                self.warn(self.only_declared(class.bare));
                let name = self.symbols.type_name(class.bare);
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
            _ => self.read_word(address_of(place)?, size),
        }
    }

    #[inline]
    fn integer_at(&self, class: &Class, place: &Place) -> Result<Integer> {
        let (size, signed) = (class.width(), class.is_signed());
        let (bits, width) = match place {
            Place::Word(word) => (u128::from(*word), 64),
            _ if size > 8 => (self.read_wide(address_of(place)?, size)?, size * 8),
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
        let class = self.class(target);
        if let Some(unit_size) = format.unit_size().or(class.unit_size())
            && address != 0
        {
            return match self.terminated_text(address, u64::MAX, unit_size) {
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
        let has_target = address != 0 && !matches!(class.repr, Repr::Void | Repr::Function);
        let format =
            Format { exact: false, in_union: false, view: format.view, ..format.of_part() };
        let target = has_target.then(|| Value::new(target, format, Ok(Place::Memory(address))));
        Ok(Shape::Pointer { address, target })
    }

    fn elements(
        &self,
        element: TypeId,
        address: u64,
        count: u64,
        whole: Format,
    ) -> Result<Shape<'_>> {
        let undefined = || Failure::error(Message::own(self.only_declared(element)));
        let stride = self.class(element).size.ok_or_else(undefined)?;
        if stride == 0 && count > self.room.bits().min(crate::children::MAX_ITEMS) {
            return Err(Failure::error(message!(
                "{count} elements of no size are too many to show"
            )));
        }
        // Elements of which the dump has only some are shown, if there is an end to them.
        if let Err(failure) =
            self.check_extent(address, stride.saturating_mul(count), "the elements reach")
            && (failure.kind() == FailureKind::Corrupt
                || !self.has_some_bytes(address)
                || stride.saturating_mul(count) > self.room.bits())
        {
            return Err(failure);
        }
        let format = Format { view: whole.view, ..whole.of_part() };
        Ok(Shape::Array(Elements { element, address, count, stride, format }))
    }

    fn variant(&self, class: &Class, address: u64, format: Format) -> Result<Shape<'_>> {
        let ty = self.symbols.ty(class.bare);
        let no_variant = || {
            Failure::corrupt(message!("no variant of '{}' has this tag", Message::own(&ty.name)))
        };
        let all =
            ty.as_record().and_then(|record| record.variants.as_ref()).ok_or_else(no_variant)?;
        let tag = all.discriminant.as_ref().map_or(Ok(0), |tag| {
            let at = address.wrapping_add(tag.bit_offset / 8);
            let Some(width) = tag.bit_size else {
                return self.read_wide(at, self.class(tag.ty).width());
            };
            let field = BitField { shift: (tag.bit_offset % 8) as u8, width: width.min(64) as u8 };
            self.read_bits(at, field, false).map(u128::from)
        })?;
        let variant = &all.variants[all.select(tag).ok_or_else(no_variant)?];
        let members = self.members_of(variant.ty);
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
        &Place::Memory(address) | &Place::Run { address, .. } | &Place::Body { address, .. } => {
            Ok(address)
        }
        Place::Failed(failure) => Err(failure.clone()),
        Place::Word(_) => Err(Failure::error("the debug info does not say what this is")),
    }
}
