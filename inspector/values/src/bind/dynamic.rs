//! The built-in functions that give an object whose type is known only at run time.

use rookscope_schema::{Expr, ExprKind};
use rookscope_symbols::TypeId;

use super::{BindResult, Binder, TypedExpr};
use crate::bound::Form;
use crate::types::TypeSource;

impl Binder<'_> {
    /// `name` is one of the [`DYNAMIC_FUNCTIONS`](rookscope_schema::plan::DYNAMIC_FUNCTIONS).
    pub(super) fn dynamic(
        &mut self,
        name: &str,
        pointer: &Expr,
        word: &Expr,
        more: &[Expr],
    ) -> BindResult {
        // The holder's name tells which trait is meant. If it has none, the pointer's type may.
        let target = self.expr(pointer).map(|it| self.pointee(it.ty))?;
        let has_trait = |&ty: &TypeId| self.name_of(ty).contains("dyn ");
        let subject = self.scope.subject.ty;
        let holder = [subject].into_iter().chain(target).find(has_trait).unwrap_or(subject);
        let source = match (name, more) {
            ("dynamic_class", []) => TypeSource::Class,
            ("dynamic_typeid", []) => TypeSource::TypeInfo,
            ("dynamic_argument", [position]) => {
                let position = self.integer(position)?;
                match self.code.code.constant(position).map(u32::try_from) {
                    Some(Ok(position)) => TypeSource::Argument(position),
                    _ => return self.fail("the number of a template argument must be a constant"),
                }
            }
            ("dynamic_instance", [Expr { kind: ExprKind::String(template), .. }]) => {
                TypeSource::Instance(self.types.template_number(template))
            }
            ("unsized", []) => {
                let (_, outer) = self.then(pointer, Self::pointer)?;
                let metadata = self.then(word, Self::scalar)?;
                match self.is_integer(metadata.ty) {
                    true => TypeSource::TailLength { outer },
                    false => TypeSource::TailVtable { holder, outer },
                }
            }
            _ => TypeSource::Vtable { holder },
        };
        let (address, word) = (self.address(pointer)?, self.address(word)?);
        let form = Form::Dynamic(word, source);
        Ok(TypedExpr { form, ..TypedExpr::stored(TypeId::UNKNOWN, address) })
    }

    /// `nameof(object)`, for such an object.
    pub(super) fn dynamic_name(&mut self, object: &Expr) -> BindResult {
        let object = self.expr(object)?;
        match object.form {
            Form::Dynamic(word, source) => {
                Ok(TypedExpr { form: Form::TypeName(word, source), ..object })
            }
            _ => self.fail("'nameof' takes a capture, or an object from 'dynamic' or the like"),
        }
    }
}
