//! Names of values: members, static members, enumerators and globals.

use std::convert::Infallible;

use rookscope_memory::Thread;
use rookscope_schema::{Expr, TypeName, pattern};
use rookscope_symbols::{Global, Kind, Location, TypeId, Variable};

use super::{BindError, BindResult, Binder, TypedExpr};
use crate::base::{Room, wrap};
use crate::bound::Form;
use crate::types::{Repr, Subobject};

const KEEP_UNUSED: &str = "either the layout is for another version of the code, or the compiler \
    left out an unused constant or typedef, which -fno-eliminate-unused-debug-types keeps";

/// The last name of a path, without template arguments.
fn last_stem(name: &str) -> String {
    pattern::stem(&TypeName::from_debug_name(name)).unwrap_or(name).to_owned()
}

impl Binder<'_> {
    pub(super) fn name(&mut self, scope: Option<&TypeName>, name: &str) -> BindResult {
        if let Some(found) = self.value_in_scope(scope, name)? {
            return Ok(found);
        }
        let path = match scope {
            Some(scope) => format!("{}::{name}", self.substituted(scope)?),
            None => name.to_owned(),
        };
        let is_searched = scope.is_some() || !self.scope.subject.is_built_in;
        if is_searched && let Some(global) = self.global(&path, false)? {
            return Ok(global);
        }
        if let Some(scope) = scope
            && let Ok(owner) = self.type_named(scope)
        {
            let missing =
                |binder: &Self| BindError { is_omitted: true, ..binder.no_constant(owner, name) };
            return self.static_member(owner, name).ok_or_else(|| missing(self));
        }
        if is_searched && let Some(global) = self.global(&path, true)? {
            return Ok(global);
        }
        match self.scope.this {
            Some(this) if scope.is_none() => Err(self.no_constant(this.ty, name)),
            Some(_) if let Some(scope) = scope.filter(|it| it.as_plain() != Some("")) => {
                let omitted = self.diagnostic(format!("unknown name '{path}'; {KEEP_UNUSED}"));
                let is_omitted = self.substituted(scope).is_ok();
                Err(BindError { is_omitted, ..omitted.into() })
            }
            _ => self.unknown_name(&path),
        }
    }

    /// Says that a class lacks a name, which may be a constant that the compiler left out.
    fn no_constant(&self, owner: TypeId, name: &str) -> BindError {
        let Err(mut mistake) = self.no_member::<Infallible>(owner, name, &[]);
        let message = &mut mistake.diagnostic.message;
        if !mistake.lacks_definition && !self.scope.subject.is_built_in && !message.ends_with('?') {
            *message += &format!("; {KEEP_UNUSED}");
        }
        mistake
    }

    /// What a name means without searching the globals.
    fn value_in_scope(
        &mut self,
        scope: Option<&TypeName>,
        name: &str,
    ) -> BindResult<Option<TypedExpr>> {
        match (scope, self.scope.this) {
            (None, Some(this)) => self.member(this, name),
            (None, None) => self.local(name),
            (Some(scope), Some(this)) if let Some(base) = self.as_base(this, scope) => {
                self.member(base, name)
            }
            (Some(scope), _) => {
                Ok(self.type_in_scope(scope).and_then(|ty| self.static_member(ty, name)))
            }
        }
    }

    /// The object as the class, its own or a base, that a qualified name starts with.
    fn as_base(&mut self, object: TypedExpr, scope: &TypeName) -> Option<TypedExpr> {
        let (ty, route) = match self.class_called(object.ty, scope) {
            Some(base) => (base.ty, base.route),
            None => {
                let ty = self.type_seen_from(object, scope)?;
                (ty, self.types.route_to(object.ty, ty)?)
            }
        };
        Some(TypedExpr::stored(ty, self.follow(&route, object.node)))
    }

    /// As in C++, the name in `object.name::member` is looked up in the object's class first.
    fn type_seen_from(&mut self, object: TypedExpr, name: &TypeName) -> Option<TypeId> {
        let outer = self.scope.this.replace(object);
        let inside = self.type_nearby(name);
        self.scope.this = outer;
        inside.or_else(|| self.type_nearby(name))
    }

    /// The class, of a type and its bases, that has this name, qualified or not.
    pub(super) fn class_called(&self, ty: TypeId, name: &TypeName) -> Option<Subobject> {
        self.types.class_and_bases(ty).into_iter().find(|ancestor| match name.as_plain() {
            Some(plain) => last_stem(self.name_of(ancestor.ty)) == plain,
            None => !pattern::is_open(name) && self.types.is_called(ancestor.ty, name),
        })
    }

    pub(super) fn member_access(
        &mut self,
        object: &Expr,
        arrow: bool,
        scope: Option<&TypeName>,
        name: &str,
    ) -> BindResult {
        let name = &if name.starts_with(|it: char| it.is_ascii_digit()) {
            format!("__{name}")
        } else {
            name.into()
        };
        let mut object = self.expr(object)?;
        let is_pointer = self.pointee(object.ty).is_some();
        if arrow || is_pointer && self.sees_through_layouts() {
            object = self.dereference(object)?;
        }
        if let Some(scope) = scope {
            let Some(base) = self.as_base(object, scope) else {
                if self.type_seen_from(object, scope).is_none() {
                    self.required_type(scope)?;
                }
                return self
                    .fail(format!("'{scope}' is not a base of '{}'", self.name_of(object.ty)));
            };
            object = base;
        }
        if !self.is_group(object)
            && let Some(member) = self.member(object, name)?
        {
            return Ok(member);
        }
        if self.sees_through_layouts() {
            return self.child(object, name);
        }
        if is_pointer && !arrow {
            return self
                .fail(format!("'{}' is a pointer; write '->{name}'", self.name_of(object.ty)));
        }
        self.no_member(object.ty, name, &[])
    }

    /// A member of any kind: stored, static or an enumerator.
    pub(super) fn member(
        &mut self,
        object: TypedExpr,
        name: &str,
    ) -> BindResult<Option<TypedExpr>> {
        if object.form != Form::Stored || !self.info(object.ty).is_record() {
            return Ok(None);
        }
        if let Some(variant) = self.variant(object, name) {
            return Ok(Some(variant));
        }
        let members = self.types.members_of(object.ty);
        if let Some(member) = members.iter().find(|member| member.name == name) {
            let address = self.follow(&member.route, object.node);
            let is_short = self.info(member.ty).is_short_array();
            let is_last = members.iter().all(|other| other.route.offset <= member.route.offset);
            let room = match object.room {
                Room::Open if member.is_last && !is_short => Room::Open,
                room => room.of_member(member.is_last),
            };
            let typed = TypedExpr {
                bits: member.bits,
                exact: true,
                is_flexible: is_short && is_last,
                room,
                ..TypedExpr::stored(member.ty, address)
            };
            return Ok(Some(self.referent(typed)));
        }
        let namesakes = members.iter().filter(|member| member.own_name.as_deref() == Some(name));
        let namesakes: Vec<_> = namesakes.map(|member| format!("'{}'", member.name)).collect();
        if !namesakes.is_empty() {
            return self
                .fail(format!("'{name}' is ambiguous: it may be {}", namesakes.join(" or ")));
        }
        Ok(self.static_member(object.ty, name))
    }

    fn static_member(&mut self, owner: TypeId, name: &str) -> Option<TypedExpr> {
        let symbols = self.symbols;
        if let Kind::Enum(enumeration) = &symbols.ty(self.info(owner).stripped).kind {
            let found = enumeration.enumerators.iter().find(|it| it.name == name)?;
            return Some(self.constant(owner, found.value as u64));
        }
        Some(self.of_variable(&symbols.static_member(owner, name)?))
    }

    pub(super) fn no_member<T>(&self, ty: TypeId, name: &str, more: &[String]) -> BindResult<T> {
        let class_and_bases = self.types.class_and_bases(ty);
        if let Some(declared) =
            class_and_bases.iter().find(|it| self.info(it.ty).repr == Repr::Declared)
        {
            return self.undefined(declared.ty);
        }
        let members = self.types.members_of(ty).iter().map(|member| &member.name);
        let message = format!("'{}' has no member '{name}'", self.name_of(self.info(ty).stripped));
        Err(self.diagnostic(message).suggesting(name, members.chain(more)).into())
    }

    pub(super) fn of_variable(&mut self, variable: &Variable) -> TypedExpr {
        let info = self.info(variable.ty);
        if let Location::Bytes { bytes, missing } = &variable.location
            && self.is_integer(variable.ty)
            && missing.is_empty()
            && bytes.len() == usize::from(info.width())
            && bytes.len() <= 8
        {
            let word = wrap(self.memory.arch.uint(bytes), info.width() * 8, info.is_signed());
            return self.constant(variable.ty, word);
        }
        let address = self.code.constant(self.memory.address_of(variable));
        self.referent(TypedExpr { room: Room::Closed, ..TypedExpr::stored(variable.ty, address) })
    }

    /// Finds a global as a member function would. Unless `anywhere`, only the program and the
    /// module that defines `this` are searched.
    fn global(&mut self, path: &str, anywhere: bool) -> BindResult<Option<TypedExpr>> {
        if self.sees_through_layouts() {
            return if anywhere {
                self.command_global(path)
            } else {
                self.command_global_nearby(path)
            };
        }
        let (symbols, modules) = (self.symbols, self.modules(anywhere));
        let scopes = if path.starts_with("::") { Vec::new() } else { self.enclosing_scopes() };
        let paths = scopes.iter().map(|scope| format!("{scope}::{path}")).chain([path.to_owned()]);
        let mut found = paths.map(|path| symbols.globals_among(&path, modules.iter().copied()));
        let found = found.find(|found| !found.is_empty()).unwrap_or_default();
        self.only_global(path, &found, None)
    }

    pub(super) fn only_global(
        &mut self,
        path: &str,
        found: &[Global],
        thread: Option<&Thread>,
    ) -> BindResult<Option<TypedExpr>> {
        let symbols = self.symbols;
        let mut variables: Vec<_> = found.iter().map(|it| symbols.variable(it, thread)).collect();
        // A header's constant is there once for each file that includes it.
        variables.dedup_by(|a, b| a.ty == b.ty && a.location == b.location);
        if variables.len() > 1 {
            let described = |global: &Global| match symbols.declared_at(global) {
                Some(source) => format!("'{}' at {source}", global.name),
                None => format!("'{}'", global.name),
            };
            let all: Vec<_> = found.iter().take(8).map(described).collect();
            let mistake =
                self.diagnostic(format!("'{path}' is ambiguous: it may be {}", all.join(" or ")));
            return Err(mistake
                .with_help("qualify it, or choose a frame in its file with --frame")
                .into());
        }
        Ok(variables.first().map(|variable| self.of_variable(variable)))
    }

    /// Decides whether the name in `(name)-1` or `sizeof(name)` is a type or a value.
    pub(super) fn ambiguous(
        &mut self,
        name: &TypeName,
        as_type: &Expr,
        as_value: &Expr,
    ) -> BindResult {
        let is_value = match name {
            TypeName::Named { scope, name: last, arguments: None } => {
                // A command's locals are costly to find, so they come after its types.
                let is_member = self.scope.this.is_some()
                    && !matches!(self.value_in_scope(scope.as_deref(), last), Ok(None));
                is_member || self.is_value_rather_than_type(name, scope.as_deref(), last)
            }
            TypeName::Capture(capture) => self.captured_value(capture).is_ok(),
            _ => self.type_named(name).is_err() && self.expr(as_value).is_ok(),
        };
        self.expr(if is_value { as_value } else { as_type })
    }

    fn is_value_rather_than_type(
        &mut self,
        name: &TypeName,
        scope: Option<&TypeName>,
        last: &str,
    ) -> bool {
        let is_near_type = self.type_nearby(name).is_some();
        // Rust's primitives are short words, which C programs use for variables.
        if is_near_type
            && scope.is_none()
            && self.sees_through_layouts()
            && last.len() <= 4
            && last != "int"
        {
            return matches!(self.command_global_nearby(last), Ok(Some(_)));
        }
        !is_near_type && (self.name(scope, last).is_ok() || self.type_named(name).is_err())
    }
}
