//! Built-in functions, and what other layouts offer: member functions and `pointer`.

use rookscope_schema::plan::{INDEX_METHOD, LayoutPlan};
use rookscope_schema::{Expr, ExprKind, TypeName};
use rookscope_symbols::TypeId;

use super::{Binder, Bound, Mistake, Scope, Typed};
use crate::body::Form;
use crate::code::{Conversion, Function, Op};
use crate::members::Route;

impl<'i> Binder<'i> {
    pub(super) fn call(&mut self, name: &str, arguments: &[Expr]) -> Bound {
        match (name, arguments) {
            ("base", [object, position]) => self.base(object, position),
            ("dynamic", [pointer, vtable]) => {
                let (address, vtable) = (self.address(pointer)?, self.address(vtable)?);
                Ok(Typed { form: Form::Dynamic(vtable), ..Typed::stored(TypeId::UNKNOWN, address) })
            }
            ("nameof", [Expr { kind: ExprKind::Capture(capture), .. }]) => {
                let name = self.substituted(&TypeName::Capture(capture.clone()))?;
                Ok(self.string(&name.to_string(), "char"))
            }
            ("__log2", [number]) => {
                let number = self.then(number, Self::promoted)?;
                let unsigned = crate::code::Width { signed: false, ..self.width_of(number.ty) };
                let bits = self.code.add(Op::Wrap(number.node, unsigned));
                let node = self.code.add(Op::Convert(bits, Conversion::Log2));
                Ok(Typed::computed(self.primitive("int"), node))
            }
            ("__findNonNull", [array, count]) => {
                let ((array, element), count) =
                    (self.then(array, Self::pointer)?, self.integer(count)?);
                let size @ 1..=8 = self.class(element).width() else {
                    return self.wrong("this takes an array of pointers");
                };
                let node =
                    self.code.add(Op::Call(Function::FindNonNull { size }, [array, array, count]));
                Ok(Typed::computed(self.primitive("int"), node))
            }
            _ => self.string_function(name, arguments),
        }
    }

    fn base(&mut self, object: &Expr, position: &Expr) -> Bound {
        let (object, position) = (self.expr(object)?, self.integer(position)?);
        let Some(position) = self.code.code.constant(position) else {
            return self.wrong("the number of a base must be a constant");
        };
        self.size_of(object.ty)?;
        let record = self.inspector.symbols.ty(self.class(object.ty).bare).as_record();
        let Some(base) = record.and_then(|record| record.bases.get(position as usize)) else {
            return self.wrong(format!("'{}' has no base {position}", self.name_of(object.ty)));
        };
        let address = self.follow(&Route::default().to(base), object.node);
        Ok(Typed { exact: true, ..Typed::stored(base.ty, address) })
    }

    /// Tries `bind` in the scope of each layout of an object or of its bases, until one binds.
    fn in_layouts_of(
        &mut self,
        object: Typed,
        parameters: &[Typed],
        mut bind: impl FnMut(&mut Self, &'i LayoutPlan) -> Option<Bound>,
    ) -> Option<Bound> {
        let (inspector, mut mistakes) = (self.inspector, Vec::new());
        if object.form != Form::Stored {
            return None;
        }
        for (at, ancestor) in inspector.lineage(object.ty).into_iter().enumerate() {
            let found = inspector.matching(if at == 0 { object.ty } else { ancestor.ty });
            for found in found.into_iter().filter(|found| at == 0 || !found.pattern.exact) {
                let address = self.follow(&ancestor.route, object.node);
                let this = Some(Typed { exact: true, ..Typed::stored(ancestor.ty, address) });
                let inner = Scope { subject: found.subject, this, parameters: parameters.to_vec() };
                let outer = std::mem::replace(&mut self.scope, inner);
                let bound = bind(self, found.layout);
                self.scope = outer;
                match bound {
                    Some(Err(mistake)) => mistakes.push(mistake),
                    None => {}
                    bound => return bound,
                }
            }
        }
        Mistake::most_telling(mistakes).map(Err)
    }

    pub(super) fn method(&mut self, object: &Expr, name: &str, arguments: &[Expr]) -> Bound {
        let object = self.expr(object)?;
        let arguments: Vec<_> = arguments.iter().map(|it| self.expr(it)).collect::<Bound<_>>()?;
        let mut others = Vec::new();
        let bound = self.in_layouts_of(object, &arguments, |binder, layout| {
            others.extend(layout.methods.iter().map(|method| &method.name));
            let method =
                layout.methods.iter().find(|it| it.name == name && it.arity == arguments.len())?;
            Some(binder.expr(&method.body))
        });
        bound.or_else(|| self.implied_method(object, name, &arguments)).unwrap_or_else(|| {
            let message =
                format!("no layout of '{}' has this function '{name}'", self.name_of(object.ty));
            Err(self.diagnostic(message).suggesting(name, others).into())
        })
    }

    /// `size()` and the like, which follow from the statements of the object's layout.
    fn implied_method(&mut self, object: Typed, name: &str, arguments: &[Typed]) -> Option<Bound> {
        self.in_layouts_of(object, arguments, |binder, layout| {
            Some(binder.expr(&layout.implied_method(name, arguments.len())?.body))
        })
    }

    /// The item at a position, if the object's layout has random access.
    pub(super) fn item_by_layout(&mut self, object: Typed, index: &Expr) -> Option<Bound> {
        match self.expr(index) {
            Ok(index) => self.implied_method(object, INDEX_METHOD, &[index]),
            Err(mistake) => Some(Err(mistake)),
        }
    }

    /// What the `pointer` statements of an object's layout give; null if none applies.
    pub(super) fn smart_pointer(&mut self, object: Typed) -> Bound {
        let bound = self.in_layouts_of(object, &[], |binder, layout| {
            let mut result: Option<Typed> = None;
            for statement in
                layout.body.pointers.iter().rev().filter(|it| it.guard.views.admit(None))
            {
                let mut bind = || {
                    let pointer = binder.then(&statement.item, Self::scalar)?;
                    let Some(condition) = &statement.guard.condition else { return Ok(pointer) };
                    let condition = binder.condition(condition)?;
                    let otherwise =
                        result.map_or_else(|| binder.code.constant(0), |later| later.node);
                    let node =
                        binder.code.add(Op::Select { condition, then: pointer.node, otherwise });
                    Ok(Typed::computed(pointer.ty, node))
                };
                match bind() {
                    Ok(pointer) => result = Some(pointer),
                    Err(_) if statement.guard.optional => {}
                    Err(mistake) => return Some(Err(mistake)),
                }
            }
            result.map(Ok)
        });
        bound.unwrap_or_else(|| {
            self.wrong(format!("this is '{}', not a number or a pointer", self.name_of(object.ty)))
        })
    }
}
