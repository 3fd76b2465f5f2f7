//! C++'s operators.

use rookscope_schema::{BinaryOp, Expr, UnaryOp};
use rookscope_symbols::{Language, TypeId};

use super::{BindResult, Binder, TypedExpr};
use crate::base::{Room, Width, is_comparison};
use crate::bound::{Conversion, Form, NodeId, Op};
use crate::types::Repr;

impl Binder<'_> {
    fn boolean(&self, node: NodeId) -> TypedExpr {
        TypedExpr::computed(self.primitive("bool"), node)
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: &Expr) -> BindResult {
        if op == UnaryOp::Not {
            let (left, right) = (self.condition(operand)?, self.code.constant(0));
            let node =
                self.code.add(Op::Integer { op: BinaryOp::Equal, width: Width::U64, left, right });
            return Ok(self.boolean(node));
        }
        let operand = self.expr(operand)?;
        let minus_one = self.constant(self.primitive("int"), u64::MAX);
        match op {
            UnaryOp::Dereference => self.dereference(operand),
            UnaryOp::AddressOf => self.address_of(operand),
            UnaryOp::Negate => self.arithmetic(BinaryOp::Multiply, operand, minus_one),
            UnaryOp::Complement => self.arithmetic(BinaryOp::BitXor, operand, minus_one),
            UnaryOp::Plus | UnaryOp::Not => self.promoted(operand),
        }
    }

    pub(super) fn dereference(&mut self, operand: TypedExpr) -> BindResult {
        match self.pointer(operand) {
            Ok((_, target)) if self.info(target).repr == Repr::Void => {
                self.fail("a 'void*' cannot be dereferenced; cast it first")
            }
            Ok((address, target)) => {
                let exact = operand.exact && operand.form == Form::Computed;
                let room = match operand.form {
                    Form::Computed => operand.room,
                    _ if matches!(self.info(operand.ty).repr, Repr::Array { .. }) => Room::Closed,
                    _ => Room::Open,
                };
                Ok(self.referent(TypedExpr { exact, room, ..TypedExpr::stored(target, address) }))
            }
            Err(_) if operand.is_referent => {
                Ok(self.referent(TypedExpr { is_referent: false, ..operand }))
            }
            Err(mistake) => self.unwrapped(operand).unwrap_or(Err(mistake)),
        }
    }

    pub(super) fn index(&mut self, object: &Expr, index: &Expr, by_position: bool) -> BindResult {
        let object = self.expr(object)?;
        let is_record =
            self.info(object.ty).is_record() || matches!(object.form, Form::Dynamic(..));
        // Rust has pointers with names of their own, and a layout may be written for those.
        let is_named_pointer = || {
            self.symbols.ty(self.info(object.ty).stripped).language == Language::Rust
                && self.pointee(object.ty).is_some()
                && !self.catalog.matching(object.ty).is_empty()
        };
        if !self.sees_through_layouts() || !is_record && !is_named_pointer() {
            return self.subscript(object, index);
        }
        self.item(object, index, by_position).or_else(|absent| match absent.failure {
            None if !by_position && self.has_no_items(object) => {
                self.subscript(object, index).or(Err(absent))
            }
            _ => Err(absent),
        })
    }

    fn subscript(&mut self, object: TypedExpr, index: &Expr) -> BindResult {
        let (base, element) = match self.pointer(object) {
            Ok(pointer) => pointer,
            Err(mistake) if self.sees_through_layouts() => return Err(mistake),
            Err(mistake) => return self.item_by_layout(object, index).unwrap_or(Err(mistake)),
        };
        let (index, stride) = (self.integer(index)?, self.size_of(element)?);
        let address = self.advanced(base, index, stride);
        Ok(self.referent(TypedExpr { room: Room::Closed, ..TypedExpr::stored(element, address) }))
    }

    fn advanced(&mut self, base: NodeId, index: NodeId, stride: u64) -> NodeId {
        let address = self.code.add(Op::Scaled { base, index, stride });
        if self.memory.arch.pointer_size < 8 {
            self.code.add(Op::WrapAddress(address))
        } else {
            address
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> BindResult {
        if let Some(result) = self.compare_texts(op, left, right) {
            return result;
        }
        if matches!(op, BinaryOp::And | BinaryOp::Or) {
            let (condition, right) = (self.condition(left)?, self.condition(right)?);
            let (right, decided) =
                (self.is_nonzero(right), self.code.constant((op == BinaryOp::Or).into()));
            let (then, otherwise) =
                if op == BinaryOp::Or { (decided, right) } else { (right, decided) };
            let node = self.code.add(Op::Select { condition, then, otherwise });
            return Ok(self.boolean(node));
        }
        let left = self.then(left, Self::promoted)?;
        let right = self.then(right, Self::promoted)?;
        match (op, self.pointee(left.ty), self.pointee(right.ty)) {
            (_, None, None) => self.arithmetic(op, left, right),
            (BinaryOp::Add, None, Some(target)) => self.pointer_plus(right, target, left, false),
            (BinaryOp::Add | BinaryOp::Subtract, Some(target), None) => {
                self.pointer_plus(left, target, right, op == BinaryOp::Subtract)
            }
            (BinaryOp::Subtract, Some(target), Some(_)) => {
                let (left, right) = (self.untagged(left.node), self.untagged(right.node));
                self.distance(left, right, target)
            }
            _ if is_comparison(op) => {
                let (left, right) = self.common_pointers(left, right)?;
                let (left, right) = (self.untagged(left.node), self.untagged(right.node));
                let node = self.code.add(Op::Integer { op, width: Width::U64, left, right });
                Ok(self.boolean(node))
            }
            // Natvis masks the tag bits of pointers without a cast.
            _ => {
                let word = self.primitive("uintptr_t");
                let (left, right) = (self.cast(left, word, false)?, self.cast(right, word, false)?);
                self.arithmetic(op, left, right)
            }
        }
    }

    fn stride_of(&self, target: TypeId) -> BindResult<u64> {
        if self.info(target).repr == Repr::Void { Ok(1) } else { self.size_of(target) }
    }

    fn pointer_plus(
        &mut self,
        pointer: TypedExpr,
        target: TypeId,
        count: TypedExpr,
        backwards: bool,
    ) -> BindResult {
        if !self.is_integer(count.ty) {
            return self.fail("only an integer can be added to a pointer");
        }
        let stride = self.stride_of(target)?;
        let stride = if backwards { stride.wrapping_neg() } else { stride };
        // `data + i` is an element, but `(Header*)payload - 1` is a header with its payload after it.
        let room = if backwards { Room::Open } else { Room::Closed };
        let address = self.advanced(pointer.node, count.node, stride);
        Ok(TypedExpr { room, ..TypedExpr::computed(pointer.ty, address) })
    }

    fn distance(&mut self, left: NodeId, right: NodeId, target: TypeId) -> BindResult {
        let (ty, stride) = (self.primitive("ptrdiff_t"), self.stride_of(target)?);
        let width = self.width_of(ty);
        let mut node = self.code.add(Op::Integer { op: BinaryOp::Subtract, width, left, right });
        if stride != 1 {
            let right = self.code.constant(stride);
            node = self.code.add(Op::Integer { op: BinaryOp::Divide, width, left: node, right });
        }
        Ok(TypedExpr::computed(ty, node))
    }

    /// Two scalars, of which one at least is a pointer, as pointers of one type.
    fn common_pointers(
        &mut self,
        left: TypedExpr,
        right: TypedExpr,
    ) -> BindResult<(TypedExpr, TypedExpr)> {
        let prefers_right = match (self.pointee(left.ty), self.pointee(right.ty)) {
            (Some(a), Some(b)) => {
                self.code.code.constant(left.node) == Some(0) && self.info(a).repr == Repr::Void
                    || self.info(a).is_record() && self.types.route_to(a, b).is_some()
            }
            (left, _) => left.is_none(),
        };
        let ty = if prefers_right { right.ty } else { left.ty };
        Ok((self.cast(left, ty, true)?, self.cast(right, ty, true)?))
    }

    /// Two promoted numbers after C++'s usual arithmetic conversions.
    fn common_numbers(
        &mut self,
        left: TypedExpr,
        right: TypedExpr,
    ) -> BindResult<(TypedExpr, TypedExpr)> {
        let rank = |typed: TypedExpr| {
            let info = self.info(typed.ty);
            (self.is_float(typed.ty), info.width(), !info.is_signed())
        };
        let ty = if rank(left) >= rank(right) { left.ty } else { right.ty };
        // A bit field may have a type that is wider than any expression's.
        let ty = if self.is_integer(ty) && self.info(ty).width() > 8 {
            self.symbols.integer(8, self.info(ty).is_signed())
        } else {
            ty
        };
        Ok((self.cast(left, ty, false)?, self.cast(right, ty, false)?))
    }

    fn arithmetic(&mut self, op: BinaryOp, left: TypedExpr, right: TypedExpr) -> BindResult {
        use BinaryOp::{Add, Divide, Multiply, ShiftLeft, ShiftRight, Subtract};
        let (left, right) = (self.promoted(left)?, self.promoted(right)?);
        let takes_floats = is_comparison(op) || matches!(op, Add | Subtract | Multiply | Divide);
        let is_fit = |ty| self.is_integer(ty) || takes_floats && self.is_float(ty);
        if let Some(unfit) = [left.ty, right.ty].into_iter().find(|&ty| !is_fit(ty)) {
            return self.fail(format!("this operator does not take '{}'", self.name_of(unfit)));
        }
        let is_shift = matches!(op, ShiftLeft | ShiftRight);
        let (left, right) =
            if is_shift { (left, right) } else { self.common_numbers(left, right)? };
        let (ty, left, right) = (left.ty, left.node, right.node);
        let mut node = match self.is_float(ty) {
            true => self.code.add(Op::Float { op, left, right }),
            false => self.code.add(Op::Integer { op, width: self.width_of(ty), left, right }),
        };
        if is_comparison(op) {
            return Ok(self.boolean(node));
        }
        if self.is_float(ty) && self.info(ty).width() <= 4 {
            node = self.code.add(Op::Convert(node, Conversion::ToSingle));
        }
        Ok(TypedExpr::computed(ty, node))
    }

    pub(super) fn conditional(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: &Expr,
    ) -> BindResult {
        let condition = self.condition(condition)?;
        let (a, b) = (self.expr(then)?, self.expr(otherwise)?);
        let is_same = self.info(a.ty).stripped == self.info(b.ty).stripped;
        let is_object = |typed: TypedExpr| typed.form == Form::Stored && typed.bits.is_none();
        let (a, b) = if is_same && is_object(a) && is_object(b) {
            (a, b)
        } else if is_same {
            (self.scalar(a)?, self.scalar(b)?)
        } else {
            let (a, b) = (self.promoted(a)?, self.promoted(b)?);
            match self.pointee(a.ty).or(self.pointee(b.ty)) {
                Some(_) => self.common_pointers(a, b)?,
                None => self.common_numbers(a, b)?,
            }
        };
        let node = self.code.add(Op::Select { condition, then: a.node, otherwise: b.node });
        Ok(TypedExpr { form: a.form, exact: a.exact && b.exact, ..TypedExpr::computed(a.ty, node) })
    }
}
