//! A fast path for the commonest layouts: strings, arrays and owning pointers.
//!
//! It serves a layout whose precomputation gives all that the layout needs, and an object with
//! nothing wrong. For any other it gives nothing, and the caller asks a
//! [`LayoutView`](crate::LayoutView).

use rookscope_memory::Window;
use rookscope_symbols::TypeId;

use crate::base::{Elements, Text};
use crate::bound::{
    BoundChild, BoundExpr, BoundLayout, Conditional, Form, NodeId, Operand, Precomputation, Slots,
    constant,
};
use crate::types::{Repr, Types};

/// Reads the objects of one type without an evaluator. Each thread needs its own.
pub struct FastReader<'i> {
    precomputation: &'i Precomputation,
    slots: Slots,
    checks: Vec<Guarded>,
    size: Guarded,
    capacity: Guarded,
    stride: Option<u64>,
    owns: Guarded,
    content_plan: ContentPlan,
    ignored: Vec<&'i [String]>,
    is_built_in: bool,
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

/// How to get the [`FastContent`] from the precomputed slots.
enum ContentPlan {
    Text { address: Operand, units: Operand, unit_size: u8 },
    Items { first: Operand, count: Operand, stride: u64, item: BoundExpr },
    Object { address: Guarded, ty: TypeId, is_exact: bool },
}

/// A layout that is no more than a pointer which owns its object, unless it is null.
#[derive(Clone, Copy)]
pub struct OwningPointer {
    offset: u64,
    ty: TypeId,
    is_exact: bool,
}

impl OwningPointer {
    /// As [`FastReader::read`], in a few instructions.
    #[inline(always)]
    pub fn read(self, this: u64, window: &Window) -> Option<FastRead> {
        let OwningPointer { offset, ty, is_exact } = self;
        let word = window.bytes_at(this)?.get(offset as usize..)?.first_chunk()?;
        let owns = Some(u64::from_le_bytes(*word)).filter(|&address| address != 0);
        let content = owns.map_or(FastContent::Nothing, |address| FastContent::Object {
            ty,
            address,
            is_exact,
        });
        Some(FastRead { owns, storage: None, unused: 0, content })
    }
}

/// What the fast path found in a sound object.
pub struct FastRead {
    /// The address that its `owns` statement gives.
    pub owns: Option<u64>,
    /// Its capacity in bytes.
    pub storage: Option<u64>,
    /// The bytes of that capacity that hold nothing.
    pub unused: u64,
    pub content: FastContent,
}

/// What an object contains. The bytes of text and items are known to be readable.
pub enum FastContent {
    Nothing,
    Text(Text),
    Items(Elements),
    /// The object that it expands to. Unless `is_exact`, a vtable may give that another type.
    Object {
        ty: TypeId,
        address: u64,
        is_exact: bool,
    },
}

impl<'i> FastReader<'i> {
    /// None if the layout needs anything that the fast path lacks.
    pub(crate) fn new(types: &Types, layout: &'i BoundLayout) -> Option<Self> {
        let (code, precomputation) = (&layout.code, &layout.code.precomputation);
        let result = |id| precomputation.result(code, id);
        let guarded = |condition: Option<NodeId>, value| {
            let condition = condition.map_or(Some(constant(1)), result)?;
            Some(Guarded { condition, value: result(value)? })
        };
        let only = |statements: &[Conditional<NodeId>]| match statements {
            [] => Some(Guarded { condition: constant(0), value: constant(0) }),
            [only] => guarded(only.condition, only.item),
            _ => None,
        };
        let content_plan = match (&layout.texts[..], &layout.children[..]) {
            (
                [
                    Conditional {
                        condition: None,
                        item: BoundExpr { node, form: Form::Run(units), format, .. },
                    },
                ],
                [],
            ) => {
                let unit_size = format.unit_size()?;
                ContentPlan::Text { address: result(*node)?, units: result(*units)?, unit_size }
            }
            ([], [Conditional { condition: None, item: BoundChild::Walk(walk) }]) => {
                let (start, end) = walk.range?;
                let output = walk.outputs.first().filter(|output| output.key.is_none())?;
                // Natvis's `ArrayItems` has a limit that only repeats the end of its range.
                let is_unlimited =
                    walk.limits.iter().all(|it| it.condition.is_none() && it.item == end);
                (code.constant(start) == Some(0) && is_unlimited).then_some(())?;
                let (first, stride) =
                    (result(walk.first_packed?)?, walk.item_stride.filter(|&it| it > 0)?);
                ContentPlan::Items { first, count: result(end)?, stride, item: output.value }
            }
            ([], [Conditional { condition, item: BoundChild::Expand(expr) }]) => {
                let is_record = matches!(types.info(expr.ty).repr, Repr::Record { .. });
                (is_record && expr.form == Form::Stored && expr.format.is_plain()).then_some(())?;
                let is_exact = expr.format.exact || expr.format.static_type;
                ContentPlan::Object {
                    address: guarded(*condition, expr.node)?,
                    ty: expr.ty,
                    is_exact,
                }
            }
            _ => return None,
        };
        let stride = match &layout.strides[..] {
            _ if !layout.bit_strides.is_empty() => return None,
            [] => layout.default_stride(types),
            [Conditional { condition: None, item }] => {
                Some(code.constant(*item).filter(|&it| it as i64 >= 0)?)
            }
            _ => return None,
        };
        let mut ignored = Vec::new();
        for ignore in &layout.ignores {
            if ignore.condition.map_or(Some(1), |id| code.constant(id))? != 0 {
                ignored.push(&ignore.item[..]);
            }
        }
        let checks = layout.checks.iter().map(|check| guarded(check.condition, check.item.0));
        Some(FastReader {
            precomputation,
            slots: Slots::default(),
            checks: checks.collect::<Option<_>>()?,
            size: only(&layout.sizes)?,
            capacity: only(&layout.capacities)?,
            stride,
            owns: only(&layout.owns).filter(|_| layout.owns_each.is_empty())?,
            content_plan,
            ignored,
            is_built_in: layout.is_built_in,
        })
    }

    /// As [`LayoutView::ignored`](crate::LayoutView::ignored).
    pub fn ignored(&self) -> &[&'i [String]] {
        &self.ignored
    }

    /// Whether it is a user's layout that expands to an object only in some cases.
    pub fn may_lack_a_case(&self) -> bool {
        !self.is_built_in
            && matches!(self.content_plan, ContentPlan::Object { address, .. } if address.condition != constant(1))
    }

    /// The layout as an [`OwningPointer`], if that is all that it is.
    pub fn owning_pointer(&self) -> Option<OwningPointer> {
        let ContentPlan::Object { address, ty, is_exact } = self.content_plan else { return None };
        let offset_of = |it: Guarded| self.precomputation.word_unless_zero(it.value, it.condition);
        let offset = offset_of(address).filter(|&offset| offset_of(self.owns) == Some(offset))?;
        let has_size = [self.size, self.capacity].iter().any(|it| it.condition != constant(0));
        (self.checks.is_empty() && !has_size).then_some(OwningPointer { offset, ty, is_exact })
    }

    /// Reads the object at `this`. None if anything is wrong with it, which its view then reports.
    #[inline(always)]
    pub fn read(&self, this: u64, window: &Window) -> Option<FastRead> {
        let slots = &self.slots;
        if !self.precomputation.run(this, window.bytes_at(this)?, slots)
            || self.checks.iter().any(|check| check.read(slots) == Some(0))
        {
            return None;
        }
        let (size, capacity) = (self.size.read(slots), self.capacity.read(slots));
        let most = capacity.unwrap_or(i64::MAX as u64);
        if most > i64::MAX as u64 || size.is_some_and(|size| size > most) {
            return None;
        }
        let content =
            match &self.content_plan {
                ContentPlan::Text { address, units, unit_size } => {
                    let (address, units, unit_size) =
                        (address.read(slots), units.read(slots), *unit_size);
                    let is_readable = window.has(address, units.checked_mul(unit_size.into())?);
                    is_readable.then_some(FastContent::Text(Text { address, units, unit_size }))?
                }
                ContentPlan::Items { first, count, stride, item } => {
                    let (address, count, stride) = (first.read(slots), count.read(slots), *stride);
                    let is_sound = size.is_none_or(|size| size == count)
                        && (count == 0 || window.has(address, count.checked_mul(stride)?));
                    let (element, format) = (item.ty, item.format);
                    is_sound.then_some(FastContent::Items(Elements {
                        element,
                        address,
                        count,
                        stride,
                        format,
                    }))?
                }
                &ContentPlan::Object { address, ty, is_exact } => {
                    address.read(slots).map_or(FastContent::Nothing, |address| {
                        FastContent::Object { ty, address, is_exact }
                    })
                }
            };
        let storage = capacity.zip(self.stride).map(|(units, stride)| units.saturating_mul(stride));
        let used = size.unwrap_or(match &content {
            FastContent::Text(text) => text.units,
            FastContent::Items(items) => items.count,
            _ => 0,
        });
        let unused =
            capacity.unwrap_or(0).saturating_sub(used).saturating_mul(self.stride.unwrap_or(0));
        Some(FastRead { owns: self.owns.read(slots), storage, unused, content })
    }
}
