//! Calls of functions whose parameters have types: converting arguments, and choosing an overload
//! as C++ does.

use rookscope_schema::{Expr, Overload, TypeName};
use rookscope_symbols::TypeId;

use super::{BindError, BindResult, Binder, TypedExpr};
use crate::types::Repr;

/// What it takes to pass an argument. The overload with the least sum wins.
const EXACT: u32 = 0;
const PROMOTION: u32 = 1;
const CONVERSION: u32 = 2;
/// A parameter with no type takes whatever the others do not.
const UNTYPED: u32 = 3;

/// An overload that accepts the arguments, as far as the debug info can tell.
struct Candidate<'e> {
    overload: &'e Overload,
    cost: u32,
    types: Vec<Option<TypeId>>,
    /// Why the type of a parameter was not found. That parameter is taken to fit exactly.
    unknown: Option<BindError>,
}

impl Binder<'_> {
    /// An argument as its parameter's type. It stays as it is if it has that type already, so that
    /// its address can still be taken.
    pub(super) fn argument_as(&mut self, to: &TypeName, operand: &Expr) -> BindResult {
        let value = self.expr(operand)?;
        match self.required_type(to) {
            Ok(ty) if self.is_same_type(value.ty, ty) => Ok(value),
            Ok(ty) => self.cast(value, ty, true).or(Ok(value)),
            Err(mistake) => {
                if self.is_integer(value.ty) || self.is_float(value.ty) {
                    self.caveat("an argument is not converted", mistake.diagnostic);
                }
                Ok(value)
            }
        }
    }

    pub(super) fn overloaded(&mut self, arguments: &[Expr], overloads: &[Overload]) -> BindResult {
        let arguments: Vec<_> =
            arguments.iter().map(|it| self.expr(it)).collect::<BindResult<_>>()?;
        let mut candidates: Vec<_> =
            overloads.iter().filter_map(|it| self.candidate(it, &arguments)).collect();
        candidates.sort_by_key(|it| (it.cost, it.unknown.is_some()));

        let (mut candidates, mut mistakes) = (candidates.into_iter(), Vec::new());
        while let Some(best) = candidates.next() {
            match self.expr(&best.overload.body) {
                Ok(result) => return self.if_unambiguous(best, result, candidates),
                Err(mistake) if best.overload.optional || best.unknown.is_some() => {
                    mistakes.push(mistake)
                }
                Err(mistake) => return Err(mistake),
            }
        }
        let types: Vec<_> = arguments.iter().map(|it| self.name_of(it.ty)).collect();
        let none = || self.fail(format!("no overload takes '{}'", types.join("', '")));
        BindError::most_useful(mistakes).map_or_else(none, Err)
    }

    /// The result of the best overload, unless another might be meant and gives something else.
    fn if_unambiguous<'e>(
        &mut self,
        best: Candidate,
        result: TypedExpr,
        others: impl Iterator<Item = Candidate<'e>>,
    ) -> BindResult {
        for other in others {
            let ties =
                other.cost == best.cost && other.unknown.is_none() && other.types != best.types;
            if (ties || best.unknown.is_some())
                && let Ok(rival) = self.expr(&other.overload.body)
                && !(rival.node == result.node && self.is_same_type(rival.ty, result.ty))
            {
                let ambiguous = || self.fail("this call is ambiguous: two overloads fit as well");
                return best.unknown.map_or_else(ambiguous, Err);
            }
        }
        Ok(result)
    }

    fn candidate<'e>(
        &mut self,
        overload: &'e Overload,
        values: &[TypedExpr],
    ) -> Option<Candidate<'e>> {
        let mut candidate = Candidate { overload, cost: 0, types: Vec::new(), unknown: None };
        for (name, &value) in overload.parameters.iter().zip(values) {
            let ty = match name.as_ref().map(|name| self.required_type(name)) {
                Some(Ok(ty)) => {
                    candidate.cost += self.cost_of_passing(value, ty)?;
                    Some(self.canonical(ty))
                }
                Some(Err(mistake)) => {
                    candidate.unknown = Some(mistake);
                    None
                }
                None => {
                    candidate.cost += UNTYPED;
                    None
                }
            };
            candidate.types.push(ty);
        }
        Some(candidate)
    }

    /// `None` if C++ has no implicit conversion.
    fn cost_of_passing(&self, value: TypedExpr, to: TypeId) -> Option<u32> {
        let (from, target) = (self.info(value.ty), self.info(to));
        let is_number = self.is_integer(value.ty) || self.is_float(value.ty);
        let is_base = |derived, base| self.types.route_to(derived, base).is_some();
        if self.is_same_type(value.ty, to) {
            return Some(EXACT);
        }
        match (from.repr, target.repr) {
            (Repr::Pointer(from) | Repr::Array { element: from, .. }, Repr::Pointer(to)) => {
                let is_null = self.code.code.constant(value.node) == Some(0)
                    && self.info(from).repr == Repr::Void;
                let converts = is_null || self.info(to).repr == Repr::Void || is_base(from, to);
                if self.is_same_type(from, to) {
                    Some(EXACT)
                } else {
                    converts.then_some(CONVERSION)
                }
            }
            (Repr::Integer { .. }, Repr::Pointer(_)) => {
                (self.code.code.constant(value.node) == Some(0)).then_some(CONVERSION)
            }
            (Repr::Pointer(_) | Repr::Array { .. }, Repr::Bool) => Some(CONVERSION),
            (Repr::Float(_), Repr::Float(_)) if target.width() == 8 && from.width() < 8 => {
                Some(PROMOTION)
            }
            (_, Repr::Integer { signed: true, character: None })
                if self.is_integer(value.ty)
                    && target.width() == 4
                    && (from.width() < 4 || matches!(from.repr, Repr::Enum { .. })) =>
            {
                Some(PROMOTION)
            }
            (_, Repr::Bool | Repr::Integer { .. } | Repr::Float(_)) => {
                is_number.then_some(CONVERSION)
            }
            _ => (from.is_record() && is_base(value.ty, to)).then_some(CONVERSION),
        }
    }

    fn is_same_type(&self, a: TypeId, b: TypeId) -> bool {
        let (a, b) = (self.canonical(a), self.canonical(b));
        match (self.pointee(a), self.pointee(b)) {
            (Some(a), Some(b)) => self.is_same_type(a, b),
            _ if self.info(a).is_record() => {
                a == b || self.info(a).size == self.info(b).size && self.symbols.is_same(a, b)
            }
            _ => a == b || self.name_of(a) == self.name_of(b),
        }
    }

    /// One type for all that behave alike: `long`, `long long` and `int64_t`, for example.
    fn canonical(&self, ty: TypeId) -> TypeId {
        let (info, symbols) = (self.info(ty), self.symbols);
        match info.repr {
            Repr::Integer { signed, character: None } => {
                symbols.integer(info.width().into(), signed)
            }
            Repr::Pointer(target) if self.pointee(target).is_none() => {
                symbols.pointer_to(self.canonical(target))
            }
            _ => info.stripped,
        }
    }
}
