//! Built-in functions, and what other layouts offer: member functions and `pointer`.

use rookscope_schema::plan::{DYNAMIC_FUNCTIONS, INDEX_METHOD, LayoutPlan};
use rookscope_schema::{Expr, ExprKind, TypeName};

use super::{BindError, BindResult, Binder, Scope, TypedExpr};
use crate::base::Width;
use crate::bound::{Conversion, Form, Function, Op};
use crate::types::Route;

impl<'i> Binder<'i> {
    pub(super) fn call(&mut self, name: &str, arguments: &[Expr]) -> BindResult {
        match (name, arguments) {
            ("base", [object, position]) => self.base(object, position),
            (_, [pointer, word, more @ ..]) if DYNAMIC_FUNCTIONS.contains(&name) => {
                self.dynamic(name, pointer, word, more)
            }
            ("holds", [object, Expr { kind: ExprKind::String(variant), .. }]) => {
                self.holds(object, variant)
            }
            ("nameof", [Expr { kind: ExprKind::Capture(capture), .. }]) => {
                let name = self.substituted(&TypeName::Capture(capture.clone()))?;
                Ok(self.string(&name.to_string(), "char"))
            }
            ("nameof", [object]) => self.dynamic_name(object),
            ("rustc_version", []) => match self.symbols.rustc_version(self.scope.subject.ty) {
                Some(minor) => Ok(self.constant(self.primitive("int"), minor.into())),
                None => self.fail("the debug info does not give a version of rustc for this type"),
            },
            ("bits", _) => self.fail("'bits' can only follow 'stride'"),
            ("each", _) => self.fail("'each' can only follow 'owns'"),
            ("__log2", [number]) => {
                let number = self.then(number, Self::promoted)?;
                let unsigned = Width { signed: false, ..self.width_of(number.ty) };
                let bits = self.code.add(Op::Wrap(number.node, unsigned));
                let node = self.code.add(Op::Convert(bits, Conversion::Log2));
                Ok(TypedExpr::computed(self.primitive("int"), node))
            }
            ("__findNonNull", [array, count]) => {
                let ((array, element), count) =
                    (self.then(array, Self::pointer)?, self.integer(count)?);
                let size @ 1..=8 = self.info(element).width() else {
                    return self.fail("this takes an array of pointers");
                };
                let node =
                    self.code.add(Op::Call(Function::FindNonNull { size }, [array, array, count]));
                Ok(TypedExpr::computed(self.primitive("int"), node))
            }
            _ => self.string_function(name, arguments),
        }
    }

    fn base(&mut self, object: &Expr, position: &Expr) -> BindResult {
        let (object, position) = (self.expr(object)?, self.integer(position)?);
        let Some(position) = self.code.code.constant(position) else {
            return self.fail("the number of a base must be a constant");
        };
        self.size_of(object.ty)?;
        let record = self.symbols.ty(self.info(object.ty).stripped).as_record();
        let Some(base) = record.and_then(|record| record.bases.get(position as usize)) else {
            return self.fail(format!("'{}' has no base {position}", self.name_of(object.ty)));
        };
        let address = self.follow(&Route::default().to(base), object.node);
        Ok(TypedExpr { exact: true, ..TypedExpr::stored(base.ty, address) })
    }

    /// Tries `bind` in the scope of each layout of an object or of its bases, until one binds.
    fn in_layouts_of(
        &mut self,
        object: TypedExpr,
        parameters: &[TypedExpr],
        mut bind: impl FnMut(&mut Self, &'i LayoutPlan) -> Option<BindResult>,
    ) -> Option<BindResult> {
        let (types, catalog, mut mistakes) = (self.types, self.catalog, Vec::new());
        if object.form != Form::Stored {
            return None;
        }
        for (at, ancestor) in types.class_and_bases(object.ty).into_iter().enumerate() {
            let found = catalog.matching(if at == 0 { object.ty } else { ancestor.ty });
            for found in found.into_iter().filter(|found| at == 0 || !found.pattern.exact) {
                let address = self.follow(&ancestor.route, object.node);
                let this =
                    Some(TypedExpr { exact: true, ..TypedExpr::stored(ancestor.ty, address) });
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
        BindError::most_useful(mistakes).map(Err)
    }

    pub(super) fn method(&mut self, object: &Expr, name: &str, arguments: &[Expr]) -> BindResult {
        let object = self.expr(object)?;
        let arguments: Vec<_> =
            arguments.iter().map(|it| self.expr(it)).collect::<BindResult<_>>()?;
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
    fn implied_method(
        &mut self,
        object: TypedExpr,
        name: &str,
        arguments: &[TypedExpr],
    ) -> Option<BindResult> {
        self.in_layouts_of(object, arguments, |binder, layout| {
            Some(binder.expr(&layout.implied_method(name, arguments.len())?.body))
        })
    }

    /// The item at a position, if the object's layout has random access.
    pub(super) fn item_by_layout(&mut self, object: TypedExpr, index: &Expr) -> Option<BindResult> {
        match self.expr(index) {
            Ok(index) => self.implied_method(object, INDEX_METHOD, &[index]),
            Err(mistake) => Some(Err(mistake)),
        }
    }

    /// What the `pointer` statements of an object's layout give; null if none applies.
    pub(super) fn smart_pointer(&mut self, object: TypedExpr) -> BindResult {
        let bound = self.in_layouts_of(object, &[], |binder, layout| {
            let mut result: Option<TypedExpr> = None;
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
                    Ok(TypedExpr::computed(pointer.ty, node))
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
            self.fail(format!("this is '{}', not a number or a pointer", self.name_of(object.ty)))
        })
    }
}
