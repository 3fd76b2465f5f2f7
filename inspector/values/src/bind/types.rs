//! Names of types, and a pattern's captures.

use rookscope_schema::TypeName;
use rookscope_schema::pattern::{self, Capture};
use rookscope_symbols::{TemplateArgument, TypeId};

use super::{BindResult, Binder, TypedExpr};
use crate::types::Repr;

/// `name` as seen from inside `scope`.
fn inside(scope: &TypeName, name: &TypeName) -> Option<TypeName> {
    let TypeName::Named { scope: own, name, arguments } = name else { return None };
    let scope = match own {
        Some(own) => inside(scope, own)?,
        None if name.is_empty() => return None,
        None => scope.clone(),
    };
    Some(TypeName::Named {
        scope: Some(Box::new(scope)),
        name: name.clone(),
        arguments: arguments.clone(),
    })
}

/// Without the `::` at its start.
fn unrooted(name: &TypeName) -> TypeName {
    let TypeName::Named { scope: Some(scope), name, arguments } = name else { return name.clone() };
    let scope = (scope.as_plain() != Some("")).then(|| Box::new(unrooted(scope)));
    TypeName::Named { scope, name: name.clone(), arguments: arguments.clone() }
}

impl<'i> Binder<'i> {
    /// A reference is taken as a pointer, which is how it is stored.
    pub(super) fn type_named(&mut self, name: &TypeName) -> BindResult<TypeId> {
        let symbols = self.symbols;
        match name {
            TypeName::Capture(capture) => self.captured_type(capture),
            TypeName::Const(inner) => self.type_named(inner),
            TypeName::Pointer(inner) if matches!(**inner, TypeName::Function { .. }) => {
                Ok(symbols.pointer_to(TypeId::VOID))
            }
            TypeName::Pointer(inner) | TypeName::Reference(inner) => {
                Ok(symbols.pointer_to(self.type_named(inner)?))
            }
            TypeName::Array { element, length } => {
                let count =
                    match length.as_deref().map(|length| self.substituted(length)).transpose()? {
                        Some(TypeName::Integer(count @ 0..)) => count as u64,
                        None => 0,
                        _ => return self.fail("an array's length must be a number"),
                    };
                Ok(symbols.array_of(self.type_named(element)?, count))
            }
            TypeName::Decltype(value) => Ok(self.expr(value)?.ty),
            TypeName::Named { .. } | TypeName::Opaque(_) => self.plain_type(name),
            _ => self.fail(format!("'{name}' is not a type that can be used here")),
        }
    }

    /// The type or, if it is a C++ reference, what it refers to.
    pub(super) fn referent_type(&mut self, name: &TypeName) -> BindResult<TypeId> {
        match name {
            TypeName::Reference(inner) => self.type_named(inner),
            _ => self.type_named(name),
        }
    }

    fn plain_type(&mut self, name: &TypeName) -> BindResult<TypeId> {
        if let Some(found) = self.type_nearby(name) {
            return Ok(found);
        }
        let full = self.substituted(name)?;
        if let Some(found) = self.global_type(&full, true) {
            return Ok(found);
        }
        if let Some(found) = self.types.type_near(self.scope.subject.ty, &full) {
            return Ok(found);
        }
        // Its scope may be a typedef, or may inherit it.
        if let TypeName::Named { scope: Some(scope), name, arguments: None } = name
            && let Ok(owner) = self.type_named(scope)
        {
            if self.info(owner).repr == Repr::Declared {
                return self.undefined(owner);
            }
            if let Some(found) = self.symbols.nested_type(owner, name) {
                return Ok(found);
            }
        }
        let written = full.to_string();
        let message = format!("the debug info has no type '{written}'");
        if self.sees_through_layouts() {
            let records = self.symbols.records(0).into_iter().map(|it| it.name);
            let near_miss = self.diagnostic(message.clone()).suggesting(&written, records);
            if near_miss.help.is_some() {
                return Err(near_miss.into());
            }
        }
        self.fail(format!(
            "{message}; if the program never uses it, compile with -fno-eliminate-unused-debug-types"
        ))
    }

    /// A named type, if it can be found without reading every library.
    pub(super) fn type_nearby(&mut self, name: &TypeName) -> Option<TypeId> {
        let is_simple = matches!(name, TypeName::Named { scope, arguments: None, .. }
            if scope.as_ref().is_none_or(|scope| scope.as_plain() == Some("std")));
        if is_simple && let Some(primitive) = self.symbols.primitive(&name.to_string()) {
            return Some(primitive);
        }
        self.type_in_scope(name).or_else(|| {
            let full = self.substituted(name).ok()?;
            self.global_type(&full, false)
        })
    }

    /// A type that is named from `this`, a capture or a `decltype`.
    pub(super) fn type_in_scope(&mut self, name: &TypeName) -> Option<TypeId> {
        let symbols = self.symbols;
        match name {
            TypeName::Capture(_) | TypeName::Decltype(_) => self.type_named(name).ok(),
            TypeName::Named { scope: Some(scope), name, arguments: None } => {
                symbols.nested_type(self.type_in_scope(scope)?, name)
            }
            TypeName::Named { scope: None, name: plain, arguments: None } if !plain.is_empty() => {
                let this = self.scope.this?.ty;
                symbols.nested_type(this, plain).or_else(|| Some(self.class_called(this, name)?.ty))
            }
            _ => None,
        }
    }

    /// The type that a name means in the scopes around `this`. Unless `anywhere`, only the program
    /// and the modules of the layout's type are read.
    fn global_type(&self, name: &TypeName, anywhere: bool) -> Option<TypeId> {
        let origin = Some(self.scope.subject.ty).filter(|&ty| ty != TypeId::VOID);
        // Modules are searched together, so that a name which two of them define is not taken from
        // the first.
        let mut near = origin.map(|ty| self.symbols.modules_of_type(ty)).unwrap_or_default();
        near.extend((!near.contains(&0)).then_some(0));
        let others = self.modules(anywhere).into_iter().filter(|module| !near.contains(module));
        let (runtime, libraries): (Vec<_>, Vec<_>) =
            others.partition(|&it| self.types.is_c_runtime(it));
        let groups = || [&near[..], &libraries].into_iter().chain(runtime.chunks(1));
        let relative = self.enclosing_scopes().into_iter().filter_map(|scope| inside(&scope, name));
        relative.chain([unrooted(name)]).find_map(|full| {
            groups().find_map(|modules| self.types.type_in(&full, modules, origin))
        })
    }

    /// The module that defines `this`, the program and, if `all`, the other libraries. Only
    /// commands see the C runtime, whose private names would stand in for those that a layout
    /// misses.
    pub(super) fn modules(&self, all: bool) -> Vec<usize> {
        let symbols = self.symbols;
        let home = symbols.module_of_type(self.scope.subject.ty).unwrap_or(0);
        if all && self.sees_through_layouts() {
            return (0..symbols.modules().len()).collect();
        }
        let count =
            if all && !self.scope.subject.is_built_in { symbols.modules().len() } else { 1 };
        let is_other = |&module: &usize| module != home && !self.types.is_c_runtime(module);
        [home].into_iter().chain((0..count).filter(is_other)).collect()
    }

    /// The class of `this`, then the classes and namespaces around it.
    pub(super) fn enclosing_scopes(&self) -> Vec<TypeName> {
        let own = self.scope.this.map(|this| TypeName::from_debug_name(self.name_of(this.ty)));
        let outer = |name: &TypeName| match name {
            TypeName::Named { scope, .. } => scope.as_deref().cloned(),
            _ => None,
        };
        std::iter::successors(own, outer).collect()
    }

    /// With the captures and `decltype`s written out.
    pub(super) fn substituted(&mut self, name: &TypeName) -> BindResult<TypeName> {
        Ok(match name {
            TypeName::Capture(capture) => self.capture(capture)?.value,
            TypeName::Decltype(value) => {
                let ty = self.expr(value)?.ty;
                TypeName::from_debug_name(self.name_of(self.info(ty).stripped))
            }
            _ => {
                let mut copy = name.clone();
                for part in copy.parts_mut() {
                    *part = self.substituted(part)?;
                }
                copy
            }
        })
    }

    pub(super) fn capture(&self, name: &str) -> BindResult<Capture> {
        match pattern::find(&self.scope.subject.captures, name) {
            Some(capture) => Ok(capture.clone()),
            None => self.fail(format!(
                "'{}' has no argument for '${name}'",
                self.name_of(self.scope.subject.ty)
            )),
        }
    }

    /// What the debug info says about a captured template argument, if it lists them all.
    fn argument(&self, capture: &Capture) -> Option<&'i TemplateArgument> {
        let (mut ty, mut found) = (self.scope.subject.ty, None);
        for &position in capture.route.as_ref()? {
            let &(_, argument) = self.types.spelled_arguments(ty)?.get(position)?;
            ty = if let TemplateArgument::Type(inner) = argument { *inner } else { TypeId::VOID };
            found = Some(argument);
        }
        found
    }

    fn captured_type(&mut self, name: &str) -> BindResult<TypeId> {
        let capture = self.capture(name)?;
        if let Some(&TemplateArgument::Type(ty)) = self.argument(&capture) {
            return Ok(ty);
        }
        if matches!(capture.value, TypeName::Integer(_) | TypeName::Bool(_)) {
            return self.fail(format!("'${name}' is the value {}, not a type", capture.value));
        }
        let (types, origin) = (self.types, self.scope.subject.ty);
        let linked = types.type_spelled_in(origin, &capture.value);
        if let Some(near) = linked.or_else(|| types.type_near(origin, &capture.value)) {
            return Ok(near);
        }
        // The name is the compiler's, so it is complete and means nothing inside `this`.
        let this = self.scope.this.take();
        let found = self.type_named(&capture.value);
        self.scope.this = this;
        found
    }

    pub(super) fn captured_value(&mut self, name: &str) -> BindResult<TypedExpr> {
        let capture = self.capture(name)?;
        let symbols = self.symbols;
        match (self.argument(&capture), &capture.value) {
            (Some(&TemplateArgument::Value { ty, value }), _)
                if self.is_integer(ty) || self.pointee(ty).is_some() =>
            {
                let number = self.constant(symbols.integer(8, true), value as u64);
                self.cast(number, ty, false)
            }
            (_, &TypeName::Bool(flag)) => Ok(self.constant(self.primitive("bool"), flag.into())),
            (_, &TypeName::Integer(value)) => {
                let size = if i32::try_from(value).is_ok() { 4 } else { 8 };
                Ok(self.constant(symbols.integer(size, i64::try_from(value).is_ok()), value as u64))
            }
            // `&Class::member`, which is parsed as Rust's reference is, stands for the offset.
            (_, TypeName::Named { name, arguments: Some(inner), .. })
                if name == "ref$"
                    && let [TypeName::Named { scope: Some(class), name, .. }] = &inner[..] =>
            {
                let at_zero = TypedExpr::stored(self.type_named(class)?, self.code.constant(0));
                match self.member(at_zero, name)? {
                    Some(member) => {
                        Ok(TypedExpr::computed(self.primitive("ptrdiff_t"), member.node))
                    }
                    None => self.fail(format!("'{class}' has no member '{name}'")),
                }
            }
            (
                None | Some(TemplateArgument::Other(_)),
                TypeName::Named { scope, name, arguments: None },
            ) if self.type_nearby(&capture.value).is_none() => self.name(scope.as_deref(), name),
            _ => self.fail(format!("'${name}' is '{}', not a value", capture.value)),
        }
    }
}
