//! A short way through the commonest layouts: strings, arrays and owning pointers.
//!
//! It serves a layout whose [prologue](crate::prologue) computes all that it needs, and an object
//! with nothing wrong. For any other, it gives nothing, and [`Laid`](crate::Laid) has the answer.

use rookscope_memory::{ByteOrder, Window};
use rookscope_symbols::TypeId;

use crate::body::{Body, Form, Part, Show, When};
use crate::class::Repr;
use crate::code::Id;
use crate::prologue::{Operand, Prologue, Slots, constant};
use crate::value::Place;
use crate::{Elements, Format, Inspector, Text, Value};

/// A layout that can be read at a glance.
pub struct Simple<'i> {
    prologue: &'i Prologue,
    slots: Slots,
    checks: Vec<Guarded>,
    size: Guarded,
    capacity: Guarded,
    stride: Option<u64>,
    owns: Guarded,
    source: Source,
    ignored: Vec<&'i [String]>,
}

/// What a statement gives, if its condition holds.
#[derive(Clone, Copy)]
struct Guarded {
    condition: Operand,
    value: Operand,
}

impl Guarded {
    #[inline(always)]
    fn read(&self, slots: &Slots) -> Option<u64> {
        (self.condition.read(slots) != 0).then(|| self.value.read(slots))
    }
}

enum Source {
    Text { address: Operand, units: Operand, unit_size: u8 },
    Items { first: Operand, count: Operand, stride: u64, item: Show },
    Object { address: Guarded, ty: TypeId, is_exact: bool },
}

/// What a sound object holds.
pub struct Glance {
    pub owns: Option<u64>,
    /// Its capacity in bytes.
    pub storage: Option<u64>,
    pub content: Content,
}

/// Text and items are readable.
pub enum Content {
    Nothing,
    Text(Text),
    Items(Elements),
    /// What it expands to. Unless it is exact, a vtable may give it another type.
    Object {
        ty: TypeId,
        address: u64,
        is_exact: bool,
    },
}

impl Inspector {
    /// The layout of this type's values, where those are [plain](Value::plain_address).
    pub fn simple(&self, ty: TypeId) -> Option<Simple<'_>> {
        let class = self.class(ty);
        if class.repr != (Repr::Record { has_vtable: false })
            || self.arch.byte_order != ByteOrder::Little
        {
            return None;
        }
        let choice = self.choice(class, ty, 0).filter(|it| it.inherited.is_none())?;
        Simple::new(self, &self.bodies[choice.body as usize])
    }
}

impl<'i> Simple<'i> {
    fn new(inspector: &Inspector, body: &'i Body) -> Option<Self> {
        let (code, prologue) = (&body.code, &body.code.prologue);
        let result = |id| prologue.result(code, id);
        let guarded = |condition: Option<Id>, value| {
            let condition = condition.map_or(Some(constant(1)), result)?;
            Some(Guarded { condition, value: result(value)? })
        };
        let only = |statements: &[When<Id>]| match statements {
            [] => Some(Guarded { condition: constant(0), value: constant(0) }),
            [only] => guarded(only.condition, only.item),
            _ => None,
        };
        let source = match (&body.texts[..], &body.parts[..]) {
            (
                [
                    When {
                        condition: None,
                        item: Show { node, form: Form::Run(units), format, .. },
                    },
                ],
                [],
            ) => {
                let unit_size = format.unit_size()?;
                Source::Text { address: result(*node)?, units: result(*units)?, unit_size }
            }
            ([], [When { condition: None, item: Part::Walk(walk) }]) => {
                let (start, end) = walk.range?;
                let output = walk.outputs.first().filter(|output| output.key.is_none())?;
                (code.constant(start) == Some(0) && walk.limits.is_empty()).then_some(())?;
                let (first, stride) =
                    (result(walk.packed_from?)?, walk.slope.filter(|&it| it > 0)?);
                Source::Items { first, count: result(end)?, stride, item: output.value }
            }
            ([], [When { condition, item: Part::Expand(show) }]) => {
                let is_record = matches!(inspector.class(show.ty).repr, Repr::Record { .. });
                (is_record && show.form == Form::Stored && show.format.is_plain()).then_some(())?;
                let is_exact = show.format.exact || show.format.static_type;
                Source::Object { address: guarded(*condition, show.node)?, ty: show.ty, is_exact }
            }
            _ => return None,
        };
        let stride = match &body.strides[..] {
            [] => body.default_stride(inspector),
            [When { condition: None, item }] => {
                Some(code.constant(*item).filter(|&it| it as i64 >= 0)?)
            }
            _ => return None,
        };
        let mut ignored = Vec::new();
        for ignore in &body.ignores {
            if ignore.condition.map_or(Some(1), |id| code.constant(id))? != 0 {
                ignored.push(&ignore.item[..]);
            }
        }
        let checks = body.checks.iter().map(|check| guarded(check.condition, check.item.0));
        Some(Simple {
            prologue,
            slots: Slots::default(),
            checks: checks.collect::<Option<_>>()?,
            size: only(&body.sizes)?,
            capacity: only(&body.capacities)?,
            stride,
            owns: only(&body.owns)?,
            source,
            ignored,
        })
    }

    /// As [`Laid::ignored`](crate::Laid::ignored).
    pub fn ignored(&self) -> &[&'i [String]] {
        &self.ignored
    }

    #[inline(always)]
    pub fn glance(&self, this: u64, window: &Window) -> Option<Glance> {
        let slots = &self.slots;
        if !self.prologue.run(this, window.bytes_at(this)?, slots)
            || self.checks.iter().any(|check| check.read(slots) == Some(0))
        {
            return None;
        }
        let (size, capacity) = (self.size.read(slots), self.capacity.read(slots));
        let most = capacity.unwrap_or(i64::MAX as u64);
        if most > i64::MAX as u64 || size.is_some_and(|size| size > most) {
            return None;
        }
        let content = match &self.source {
            Source::Text { address, units, unit_size } => {
                let (address, units, unit_size) =
                    (address.read(slots), units.read(slots), *unit_size);
                let is_readable = window.has(address, units.checked_mul(unit_size.into())?);
                is_readable.then_some(Content::Text(Text { address, units, unit_size }))?
            }
            Source::Items { first, count, stride, item } => {
                let (address, count, stride) = (first.read(slots), count.read(slots), *stride);
                let is_sound = size.is_none_or(|size| size == count)
                    && (count == 0 || window.has(address, count.checked_mul(stride)?));
                let (element, format) = (item.ty, item.format);
                is_sound.then_some(Content::Items(Elements {
                    element,
                    address,
                    count,
                    stride,
                    format,
                }))?
            }
            &Source::Object { address, ty, is_exact } => address
                .read(slots)
                .map_or(Content::Nothing, |address| Content::Object { ty, address, is_exact }),
        };
        let storage = capacity.zip(self.stride).map(|(units, stride)| units.saturating_mul(stride));
        Some(Glance { owns: self.owns.read(slots), storage, content })
    }
}

impl Format {
    /// Whether it leaves the choice of a layout, and of what a pointer shows, as they are.
    #[inline]
    pub(crate) fn is_plain(self) -> bool {
        !self.raw && !self.no_address && self.view == 0
    }
}

impl Value {
    /// Its address, if it is one object in the target that is shown by its type's usual layout.
    #[inline]
    pub fn plain_address(&self) -> Option<u64> {
        self.address().filter(|_| matches!(self.place, Place::Memory(_)) && self.format.is_plain())
    }
}
