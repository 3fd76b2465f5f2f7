//! Loads, conversions and casts.

use rookscope_schema::{BinaryOp, CastStyle, Expr, TypeName};
use rookscope_symbols::{Kind, TypeId};

use super::{BindResult, Binder, TypedExpr};
use crate::base::{Room, Width};
use crate::bound::{Conversion, Form, NodeId, Op};
use crate::types::{Repr, Route};

impl Binder<'_> {
    pub(super) fn width_of(&self, ty: TypeId) -> Width {
        let info = self.info(ty);
        Width { bits: info.width().min(8) * 8, signed: info.is_signed() }
    }

    pub(super) fn is_integer(&self, ty: TypeId) -> bool {
        matches!(self.info(ty).repr, Repr::Bool | Repr::Integer { .. } | Repr::Enum { .. })
    }

    pub(super) fn is_float(&self, ty: TypeId) -> bool {
        matches!(self.info(ty).repr, Repr::Float(_))
    }

    pub(super) fn pointee(&self, ty: TypeId) -> Option<TypeId> {
        match self.info(ty).repr {
            Repr::Pointer(target) => Some(target),
            _ => None,
        }
    }

    fn load(&mut self, address: NodeId, size: u8, signed: bool) -> NodeId {
        self.code.add(Op::Load { address, offset: 0, size, signed })
    }

    /// What a reference refers to. Anything else stays as it is.
    pub(super) fn referent(&mut self, typed: TypedExpr) -> TypedExpr {
        let Repr::Reference(target) = self.info(typed.ty).repr else { return typed };
        let address = match typed.form {
            Form::Stored => self.load(typed.node, self.memory.arch.pointer_size, false),
            _ => typed.node,
        };
        TypedExpr { is_referent: true, ..TypedExpr::stored(target, self.untagged(address)) }
    }

    /// The address in a pointer. A pointer keeps its tag, but an object has one address however it is reached.
    pub(super) fn untagged(&mut self, left: NodeId) -> NodeId {
        if !self.memory.arch.has_tags() {
            return left;
        }
        let right = self.code.constant(self.memory.address_mask);
        self.code.add(Op::Integer { op: BinaryOp::BitAnd, width: Width::U64, left, right })
    }

    pub(super) fn address_of(&mut self, typed: TypedExpr) -> BindResult {
        if typed.form != Form::Stored || typed.bits.is_some() {
            return self.fail("this has no address");
        }
        let pointer = self.symbols.pointer_to(typed.ty);
        Ok(TypedExpr {
            exact: typed.exact,
            room: typed.room,
            ..TypedExpr::computed(pointer, typed.node)
        })
    }

    /// A number or pointer as a word. An array decays, and a smart pointer gives its `pointer`.
    pub(super) fn scalar(&mut self, typed: TypedExpr) -> BindResult {
        let (info, address) = (self.info(typed.ty), typed.node);
        let (size, signed) = (info.width(), info.is_signed());
        let node = match (typed.form, info.repr) {
            (Form::Computed, _) => return Ok(typed),
            (Form::Dynamic(..) | Form::TypeName(..) | Form::Run(_), _) => {
                return self.fail("'dynamic' can only be shown");
            }
            _ if let Some(field) = typed.bits => {
                self.code.add(Op::LoadBits { address, field, signed })
            }
            (_, Repr::Array { element, .. }) => {
                return self.address_of(TypedExpr::stored(element, address));
            }
            (_, Repr::Function) => return self.address_of(typed),
            (_, Repr::Float(format)) => self.code.add(Op::LoadFloat { address, format, size }),
            (_, Repr::Pointer(_) | Repr::Reference(_)) => {
                self.load(address, size.min(self.memory.arch.pointer_size), false)
            }
            // As in compiled code, a damaged bool keeps its bits, which lets a `check` see them.
            (_, Repr::Bool) => self.load(address, size.min(8), false),
            (_, Repr::Integer { .. } | Repr::Enum { .. }) if size > 8 => {
                return self.fail("expressions take at most 64 bits; cast this to a narrower type");
            }
            (_, Repr::Integer { .. } | Repr::Enum { .. }) => self.load(address, size, signed),
            _ => return self.smart_pointer(typed),
        };
        Ok(TypedExpr::computed(typed.ty, node))
    }

    /// The address in a pointer, and the type that it points at.
    pub(super) fn pointer(&mut self, typed: TypedExpr) -> BindResult<(NodeId, TypeId)> {
        let scalar = self.scalar(typed)?;
        match self.pointee(scalar.ty) {
            Some(target) => Ok((self.untagged(scalar.node), target)),
            None => self.fail(format!("this is '{}', not a pointer", self.name_of(typed.ty))),
        }
    }

    pub(super) fn integer(&mut self, expr: &Expr) -> BindResult<NodeId> {
        self.then(expr, |binder, typed| match binder.scalar(typed)? {
            scalar if binder.is_integer(scalar.ty) => Ok(scalar.node),
            _ => binder.fail(format!("this is '{}', not an integer", binder.name_of(typed.ty))),
        })
    }

    /// A pointer, or an integer that stands for one.
    pub(super) fn address(&mut self, expr: &Expr) -> BindResult<NodeId> {
        self.then(expr, |binder, typed| match binder.scalar(typed)? {
            scalar if binder.is_float(scalar.ty) => binder.fail("a float is not an address"),
            scalar => Ok(binder.untagged(scalar.node)),
        })
    }

    /// A word that is zero if the expression is false.
    pub(super) fn condition(&mut self, expr: &Expr) -> BindResult<NodeId> {
        self.then(expr, |binder, typed| binder.truth(typed))
    }

    fn truth(&mut self, typed: TypedExpr) -> BindResult<NodeId> {
        let scalar = self.scalar(typed)?;
        if !self.is_float(scalar.ty) {
            return Ok(scalar.node);
        }
        let right = self.code.constant(0f64.to_bits());
        Ok(self.code.add(Op::Float { op: BinaryOp::NotEqual, left: scalar.node, right }))
    }

    pub(super) fn is_nonzero(&mut self, left: NodeId) -> NodeId {
        let right = self.code.constant(0);
        self.code.add(Op::Integer { op: BinaryOp::NotEqual, width: Width::U64, left, right })
    }

    /// A scalar after C++'s integer promotions.
    pub(super) fn promoted(&mut self, typed: TypedExpr) -> BindResult {
        let scalar = self.scalar(typed)?;
        if !self.is_integer(scalar.ty) {
            return Ok(scalar);
        }
        let (symbols, info) = (self.symbols, self.info(scalar.ty));
        let Width { bits, signed } = self.width_of(scalar.ty);
        let bits_used = match &symbols.ty(info.stripped).kind {
            Kind::Enum(it) if bits == 32 && it.enumerators.iter().all(|it| it.value < 1 << 31) => {
                31
            }
            _ => typed.bits.map_or(bits, |field| field.width),
        };
        let ty = match bits_used {
            ..32 => symbols.integer(4, true),
            _ if matches!(info.repr, Repr::Integer { character: None, .. }) => scalar.ty,
            _ => symbols.integer(u64::from(bits / 8).next_power_of_two(), signed),
        };
        Ok(TypedExpr::computed(ty, scalar.node))
    }

    pub(super) fn follow(&mut self, route: &Route, mut address: NodeId) -> NodeId {
        for &(offset, base) in &route.hops {
            address = self.code.add(Op::Offset(address, offset));
            address = self.code.add(Op::VirtualBase(address, base));
        }
        self.code.add(Op::Offset(address, route.offset))
    }

    /// The address of the same object as a base or a derived class. None if they are unrelated.
    pub(super) fn related(
        &mut self,
        address: NodeId,
        from: TypeId,
        to: TypeId,
    ) -> BindResult<Option<NodeId>> {
        if !self.info(from).is_record() || !self.info(to).is_record() {
            return Ok(None);
        }
        if let Some(up) = self.types.route_to(from, to) {
            return Ok(Some(self.follow(&up, address)));
        }
        match self.types.route_to(to, from) {
            Some(Route { hops, offset }) if hops.is_empty() => {
                Ok(Some(self.code.add(Op::Offset(address, offset.wrapping_neg()))))
            }
            Some(_) => self.fail(format!(
                "'{}' is a virtual base, so it cannot be cast down",
                self.name_of(from)
            )),
            None => Ok(None),
        }
    }

    pub(super) fn written_cast(
        &mut self,
        style: CastStyle,
        to: &TypeName,
        operand: &Expr,
    ) -> BindResult {
        let (ty, adjust) = (self.required_type(to)?, style != CastStyle::Reinterpret);
        let operand = self.expr(operand)?;
        match to {
            TypeName::Reference(_) => self.same_object_as(operand, ty, adjust),
            _ => {
                let has_16_bit_units = self.has_16_bit_units(operand)
                    && matches!(to, TypeName::Pointer(unit) if unit.to_string().ends_with("wchar_t"));
                Ok(TypedExpr { has_16_bit_units, ..self.cast(operand, ty, adjust)? })
            }
        }
    }

    fn same_object_as(&mut self, object: TypedExpr, to: TypeId, adjust: bool) -> BindResult {
        let address = self.address_of(object)?.node;
        let moved = if adjust { self.related(address, object.ty, to)? } else { None };
        Ok(TypedExpr { exact: object.exact, ..TypedExpr::stored(to, moved.unwrap_or(address)) })
    }

    /// Converts a value to a type. With `adjust`, a pointer or reference to a class is moved to the
    /// base or derived class, as `static_cast` does.
    pub(super) fn cast(&mut self, from: TypedExpr, to: TypeId, adjust: bool) -> BindResult {
        let info = self.info(to);
        let impossible = |binder: &Self| {
            let (from, to) = (binder.name_of(from.ty), binder.name_of(to));
            binder.fail(format!("'{from}' cannot be converted to '{to}'"))
        };
        let node = match info.repr {
            Repr::Reference(target) => return self.same_object_as(from, target, adjust),
            Repr::Record { .. } | Repr::Variants | Repr::Declared if from.form == Form::Stored => {
                let Some(address) = self.related(from.node, from.ty, to)? else {
                    return impossible(self);
                };
                return Ok(TypedExpr { exact: true, ..TypedExpr::stored(to, address) });
            }
            Repr::Pointer(target) => {
                let scalar = self.scalar(from)?;
                let node = match self.pointee(scalar.ty) {
                    Some(source) if adjust => self.moved_pointer(scalar.node, source, target)?,
                    Some(_) => scalar.node,
                    None if self.is_float(scalar.ty) => return impossible(self),
                    None => self.code.add(Op::Wrap(scalar.node, self.width_of(to))),
                };
                // A library casts its raw storage, which has room for just one such object.
                let room = if self.scope.subject.is_built_in { Room::Closed } else { Room::Open };
                return Ok(TypedExpr {
                    exact: scalar.exact,
                    room,
                    ..TypedExpr::computed(to, node)
                });
            }
            Repr::Bool => {
                let truth = self.truth(from)?;
                self.is_nonzero(truth)
            }
            Repr::Integer { .. } | Repr::Enum { .. } if info.width() <= 8 => {
                let scalar = self.low_word(from)?;
                let node = match self.is_float(scalar.ty) {
                    true => self.code.add(Op::Convert(scalar.node, Conversion::ToInteger)),
                    false => scalar.node,
                };
                let (source, width) = (self.width_of(scalar.ty), self.width_of(to));
                let keeps_value =
                    source == width || source.bits < width.bits && (width.signed || !source.signed);
                match keeps_value && self.is_integer(scalar.ty) {
                    true => node,
                    false => self.code.add(Op::Wrap(node, width)),
                }
            }
            Repr::Float(_) => {
                let (scalar, single) = (self.scalar(from)?, info.width() <= 4);
                let conversion = match self.info(scalar.ty) {
                    source if self.is_integer(scalar.ty) => {
                        Conversion::ToFloat { signed: source.is_signed(), single }
                    }
                    _ if !self.is_float(scalar.ty) => return impossible(self),
                    _ if single => Conversion::ToSingle,
                    _ => return Ok(TypedExpr::computed(to, scalar.node)),
                };
                self.code.add(Op::Convert(scalar.node, conversion))
            }
            _ => return impossible(self),
        };
        Ok(TypedExpr::computed(to, node))
    }

    /// A scalar or, of a wider integer, its low 64 bits.
    fn low_word(&mut self, typed: TypedExpr) -> BindResult {
        let size = self.info(typed.ty).width();
        if !self.is_integer(typed.ty)
            || size <= 8
            || typed.form != Form::Stored
            || typed.bits.is_some()
        {
            return self.scalar(typed);
        }
        let is_big = self.memory.arch.byte_order == rookscope_memory::ByteOrder::Big;
        let low =
            self.code.add(Op::Offset(typed.node, if is_big { u64::from(size - 8) } else { 0 }));
        self.scalar(TypedExpr::stored(self.primitive("unsigned long long"), low))
    }

    /// Converts a pointer to one to a base or derived class. Null stays null.
    pub(super) fn moved_pointer(
        &mut self,
        pointer: NodeId,
        from: TypeId,
        to: TypeId,
    ) -> BindResult<NodeId> {
        Ok(match self.related(pointer, from, to)? {
            Some(then) if then != pointer => {
                self.code.add(Op::Select { condition: pointer, then, otherwise: pointer })
            }
            _ => pointer,
        })
    }
}
