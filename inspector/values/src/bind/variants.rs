//! The variants of Rust's enums: `e.Some.0` and `holds(e, "Some")`.

use std::ops::RangeInclusive;

use rookscope_schema::{BinaryOp, Expr};
use rookscope_symbols::{Kind, TypeId, Variant, Variants};

use super::{BindResult, Binder, TypedExpr};
use crate::base::{Failure, Message, Width};
use crate::bound::{Form, NodeId, Op};
use crate::memory::Scratch;
use crate::message;

/// Each variant makes the expression one level deeper, and the evaluator recurses.
const MAX_VARIANTS: usize = 256;

impl<'i> Binder<'i> {
    fn variants_of(&self, ty: TypeId) -> Option<&'i Variants> {
        self.symbols.ty(self.info(ty).stripped).as_record()?.variants.as_ref()
    }

    /// The fields of a variant, whether or not the enum holds it. A command sees only the fields
    /// of the one that it does hold.
    pub(super) fn variant(&mut self, object: TypedExpr, name: &str) -> Option<TypedExpr> {
        let all = self.variants_of(object.ty).filter(|_| !self.sees_through_layouts())?;
        let variant = all.variants.iter().find(|it| it.name == name)?;
        let address = self.code.add(Op::Offset(object.node, variant.offset));
        Some(TypedExpr { exact: true, ..TypedExpr::stored(variant.ty, address) })
    }

    pub(super) fn holds(&mut self, object: &Expr, name: &str) -> BindResult {
        let object = self.expr(object)?;
        let message = format!("'{}' has no variant '{name}'", self.name_of(object.ty));
        let absent = self.diagnostic(message);
        let node = match (&self.symbols.ty(self.info(object.ty).stripped).kind, object.form) {
            (Kind::Enum(all), _) => {
                let Some(found) = all.enumerators.iter().find(|it| it.name == name) else {
                    let names = all.enumerators.iter().map(|it| &it.name);
                    return Err(absent.suggesting(name, names).into());
                };
                let number = self.scalar(object)?.node;
                self.compared(number, BinaryOp::Equal, found.value as u64)
            }
            (_, Form::Stored) if let Some(all) = self.variants_of(object.ty) => {
                let Some(found) = all.variants.iter().find(|it| it.name == name) else {
                    let names = all.variants.iter().map(|it| &it.name);
                    return Err(absent.suggesting(name, names).into());
                };
                self.is_variant(object, all, found)?
            }
            _ => return Err(absent.into()),
        };
        Ok(TypedExpr::computed(self.primitive("bool"), node))
    }

    fn is_variant(
        &mut self,
        object: TypedExpr,
        all: &Variants,
        wanted: &Variant,
    ) -> BindResult<NodeId> {
        let Some(tag) = &all.discriminant else { return Ok(self.code.constant(1)) };
        let size = self.info(tag.ty).width();
        if tag.bit_size.is_some()
            || !matches!(size, 1..=8 | 16)
            || all.variants.len() > MAX_VARIANTS
        {
            return self.fail("the tag of this enum cannot be read in an expression");
        }
        // A tag of 128 bits is read as its two halves.
        let is_big = self.memory.arch.byte_order == rookscope_memory::ByteOrder::Big;
        let mut half = |is_second: bool| {
            let offset = tag.bit_offset / 8 + if is_second && size == 16 { 8 } else { 0 };
            self.code.add(Op::Load {
                address: object.node,
                offset,
                size: size.min(8),
                signed: false,
            })
        };
        let (low, high) = (half(is_big), half(!is_big));
        let (high, every) = ((size == 16).then_some(high), all.variants.iter());
        let is_listed = self.is_among(low, high, every.clone().flat_map(|it| &it.values));
        // A variant with no values of its own takes all that the others leave.
        if wanted.values.is_empty() {
            return Ok(self.compared(is_listed, BinaryOp::Equal, 0));
        }
        let then = self.is_among(low, high, wanted.values.iter());
        if every.clone().any(|it| it.values.is_empty()) {
            return Ok(then);
        }
        let name = Message::own(self.name_of(object.ty));
        let failure = Failure::corrupt(message!("no variant of '{}' has this tag", name));
        let (bytes, missing) = Default::default();
        let address =
            self.code.constant(self.memory.add_scratch(Scratch { bytes, missing, failure }));
        let otherwise = self.code.add(Op::Load { address, offset: 0, size: 1, signed: false });
        Ok(self.code.add(Op::Select { condition: is_listed, then, otherwise }))
    }

    fn is_among<'r>(
        &mut self,
        low: NodeId,
        high: Option<NodeId>,
        ranges: impl Iterator<Item = &'r RangeInclusive<u128>>,
    ) -> NodeId {
        let mut is_listed = self.code.constant(0);
        for range in ranges {
            let (start, end) = (*range.start(), *range.end());
            let above = self.code.add(Op::Offset(low, (start as u64).wrapping_neg()));
            let mut is_in =
                self.compared(above, BinaryOp::LessEqual, end.wrapping_sub(start) as u64);
            if let Some(high) = high {
                let same_half = self.compared(high, BinaryOp::Equal, (start >> 64) as u64);
                is_in = self.combined(is_in, BinaryOp::BitAnd, same_half);
            }
            is_listed = self.combined(is_listed, BinaryOp::BitOr, is_in);
        }
        is_listed
    }

    fn compared(&mut self, left: NodeId, op: BinaryOp, number: u64) -> NodeId {
        let right = self.code.constant(number);
        self.combined(left, op, right)
    }

    fn combined(&mut self, left: NodeId, op: BinaryOp, right: NodeId) -> NodeId {
        self.code.add(Op::Integer { op, width: Width::U64, left, right })
    }
}
