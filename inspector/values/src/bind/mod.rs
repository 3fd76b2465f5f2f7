//! Binds a layout, an allocator or a command's expression to concrete types.
//!
//! The [`Binder`] goes through the checked syntax tree once. Names become offsets and constants,
//! C++'s implicit conversions become explicit, and each expression becomes a [`TypedExpr`]: a node
//! of the code that is being built, with its type. The result is a
//! [`BoundLayout`](crate::bound::BoundLayout), or a [`BindError`] that names the place.
//! `statements` and `walks` handle statements, and the other files each handle one kind of
//! expression.

mod calls;
mod command;
mod convert;
mod dynamic;
mod names;
mod operators;
mod overloads;
mod statements;
mod strings;
mod types;
mod variants;
mod walks;

pub use command::Evaluated;
pub(crate) use command::Navigator;

use rookscope_schema::{CastStyle, Diagnostic, Expr, ExprKind, Integer, Shown, Span, TypeName};
use rookscope_symbols::{Symbols, TypeId};

use self::command::Command;
use crate::base::{BitField, Failure, Format, Room, wrap};
use crate::bound::{BoundExpr, Builder, Form, NodeId, Op};
use crate::catalog::{Catalog, Subject};
use crate::memory::Memory;
use crate::types::{Repr, TypeInfo, Types};

/// Bounds on an expression once the member functions and smart pointers in it are inlined.
const MAX_DEPTH: usize = 200;
const MAX_STEPS: usize = 1_000_000;

/// Which views' statements are bound.
#[derive(Clone, Copy)]
pub(crate) enum View<'v> {
    One(Option<&'v str>),
    All,
}

/// Why something does not bind.
pub(crate) struct BindError {
    pub(crate) diagnostic: Diagnostic,
    /// The cause is a type that the debug info only declares, not a mistake in the expression.
    pub(crate) lacks_definition: bool,
    /// It names a type or a qualified constant that the compiler may have left out as unused.
    pub(crate) is_omitted: bool,
    /// In a command: the expression is sound, but a value on the way to its result is not.
    failure: Option<Failure>,
}

impl BindError {
    /// Of the reasons why several alternatives do not bind, the one that helps the user most.
    pub(crate) fn most_useful(all: Vec<BindError>) -> Option<BindError> {
        all.into_iter().min_by_key(|mistake| (!mistake.lacks_definition, !mistake.is_omitted))
    }
}

impl From<Diagnostic> for BindError {
    fn from(diagnostic: Diagnostic) -> Self {
        BindError { diagnostic, lacks_definition: false, is_omitted: false, failure: None }
    }
}

type BindResult<T = TypedExpr> = Result<T, BindError>;

/// An expression that has been bound: a node of the code, with its type.
#[derive(Clone, Copy)]
struct TypedExpr {
    ty: TypeId,
    node: NodeId,
    /// What the node's word stands for. It is never [`Form::Run`].
    form: Form,
    /// If it is a bit field, where that lies. The node is then the address of its first byte.
    bits: Option<BitField>,
    /// The object or, for a computed pointer, its target is a member or a base, so its static type
    /// is its dynamic one.
    exact: bool,
    /// It was reached through a reference, so a `*` in front of it is accepted, as Rust programmers
    /// write one.
    is_referent: bool,
    /// It is a last member such as `char data[1]`, which runs on past the end of its class.
    is_flexible: bool,
    /// The room of the object or, for a computed pointer, of its target. For a record, `Tail`
    /// means that it ends where `this` does, whose room is known only when the layout runs.
    room: Room,
    /// It was cast from a pointer to 16-bit units, which `wchar_t` only is on Windows.
    has_16_bit_units: bool,
    /// In a command: the position of the value that was found for it, which may have a format of
    /// its own.
    child: Option<usize>,
}

impl TypedExpr {
    fn computed(ty: TypeId, node: NodeId) -> TypedExpr {
        TypedExpr {
            ty,
            node,
            form: Form::Computed,
            bits: None,
            exact: false,
            is_referent: false,
            is_flexible: false,
            room: Room::Open,
            has_16_bit_units: false,
            child: None,
        }
    }

    fn stored(ty: TypeId, address: NodeId) -> TypedExpr {
        TypedExpr { form: Form::Stored, ..TypedExpr::computed(ty, address) }
    }
}

/// What names mean in one layout or member function.
struct Scope {
    subject: Subject,
    this: Option<TypedExpr>,
    parameters: Vec<TypedExpr>,
}

/// The state of binding one layout, allocator or command.
pub(crate) struct Binder<'i> {
    symbols: &'i Symbols,
    types: &'i Types,
    memory: &'i Memory,
    catalog: &'i Catalog,
    code: Builder,
    scope: Scope,
    variables: Vec<(String, TypedExpr)>,
    command: Option<Command<'i>>,
    view: View<'i>,
    /// Why each `optional` statement that was dropped does not bind.
    dropped: Vec<Diagnostic>,
    /// Warnings that what was bound may not show all, or just what, its author meant.
    caveats: Vec<Diagnostic>,
    /// Whether a child that needs an omitted type becomes an error in place of the whole layout.
    is_partial: bool,
    /// Where the expression that is being bound is.
    span: Span,
    depth: usize,
    steps: usize,
}

impl<'i> Binder<'i> {
    fn new(catalog: &'i Catalog, memory: &'i Memory, subject: Subject, view: View<'i>) -> Self {
        let ty = subject.ty;
        let mut binder = Binder {
            symbols: &catalog.types.symbols,
            types: &catalog.types,
            memory,
            catalog,
            code: Builder::default(),
            scope: Scope { subject, this: None, parameters: Vec::new() },
            variables: Vec::new(),
            command: None,
            view,
            dropped: Vec::new(),
            caveats: Vec::new(),
            is_partial: false,
            span: Span::default(),
            depth: 0,
            steps: 0,
        };
        binder.set_this(ty);
        binder
    }

    fn set_this(&mut self, ty: TypeId) {
        let this = TypedExpr::stored(ty, self.code.add(Op::This));
        let this = TypedExpr { exact: true, room: Room::Tail, ..this };
        self.scope.this = (ty != TypeId::VOID).then_some(this);
    }

    fn info(&self, ty: TypeId) -> &'i TypeInfo {
        self.types.info(ty)
    }

    fn name_of(&self, ty: TypeId) -> &'i str {
        self.symbols.type_name(ty)
    }

    fn primitive(&self, name: &str) -> TypeId {
        self.symbols.primitive(name).unwrap_or(TypeId::UNKNOWN)
    }

    fn diagnostic(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.span.clone(), message)
    }

    /// Fails with this message, at the expression that is being bound.
    fn fail<T>(&self, message: impl Into<String>) -> BindResult<T> {
        Err(self.diagnostic(message).into())
    }

    fn undefined<T>(&self, ty: TypeId) -> BindResult<T> {
        let diagnostic = self.diagnostic(self.types.only_declared(ty));
        Err(BindError { lacks_definition: true, ..diagnostic.into() })
    }

    /// Notes what follows from a mistake that does not keep the layout from binding.
    fn caveat(&mut self, consequence: &str, cause: Diagnostic) {
        let caveat = Diagnostic::warning(cause.span, format!("{consequence}: {}", cause.message));
        let is_known = |it: &Diagnostic| it.message == caveat.message;
        if !self.scope.subject.is_built_in && !self.caveats.iter().any(is_known) {
            self.caveats.push(caveat);
        }
    }

    /// As [`Self::referent_type`], and notes if it is only the type itself that is missing.
    fn required_type(&mut self, name: &TypeName) -> BindResult<TypeId> {
        self.referent_type(name)
            .map_err(|mistake| BindError { is_omitted: self.substituted(name).is_ok(), ..mistake })
    }

    fn size_of(&self, ty: TypeId) -> BindResult<u64> {
        match self.info(ty) {
            TypeInfo { repr: Repr::Declared, .. } => self.undefined(ty),
            TypeInfo { size: Some(size), .. } => Ok(*size),
            _ => self.fail(format!("'{}' has no size", self.name_of(ty))),
        }
    }

    fn constant(&mut self, ty: TypeId, word: u64) -> TypedExpr {
        TypedExpr::computed(ty, self.code.constant(word))
    }

    fn amount(&mut self, amount: u64) -> TypedExpr {
        self.constant(self.primitive("size_t"), amount)
    }

    fn expr(&mut self, expr: &Expr) -> BindResult {
        self.then(expr, |_, typed| Ok(typed))
    }

    /// Binds an expression and passes it to `more`. Errors from either are placed at that
    /// expression.
    fn then<T>(
        &mut self,
        expr: &Expr,
        more: impl FnOnce(&mut Self, TypedExpr) -> BindResult<T>,
    ) -> BindResult<T> {
        let outer = std::mem::replace(&mut self.span, expr.span.clone());
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        let bound = if self.depth > MAX_DEPTH || self.steps > MAX_STEPS {
            self.fail("this grows too large once its member functions are written out")
        } else {
            self.kind(&expr.kind).and_then(|typed| more(self, typed))
        };
        (self.depth, self.span) = (self.depth - 1, outer);
        bound
    }

    fn kind(&mut self, kind: &ExprKind) -> BindResult {
        match kind {
            ExprKind::Name { scope, name } => self.name(scope.as_deref(), name),
            ExprKind::Capture(name) => self.captured_value(name),
            ExprKind::Member { object, arrow, scope, name } => {
                self.member_access(object, *arrow, scope.as_deref(), name)
            }
            ExprKind::Index { object, index } => self.index(object, index, false),
            ExprKind::Position { object, index } => self.index(object, index, true),
            ExprKind::Call { name, arguments } => self.call(name, arguments),
            ExprKind::Method { object, name, arguments } => self.method(object, name, arguments),
            ExprKind::Either(alternatives) => self.either(alternatives),
            ExprKind::Unary { op, operand } => self.unary(*op, operand),
            ExprKind::Binary { op, left, right } => self.binary(*op, left, right),
            ExprKind::Conditional { condition, then, otherwise } => {
                self.conditional(condition, then, otherwise)
            }
            ExprKind::Overloaded { arguments, overloads } => self.overloaded(arguments, overloads),
            ExprKind::Cast { style: CastStyle::Argument, to, operand } => {
                self.argument_as(to, operand)
            }
            ExprKind::Cast { style, to, operand } => self.written_cast(*style, to, operand),
            ExprKind::Ambiguous { name, as_type, as_value } => {
                self.ambiguous(name, as_type, as_value)
            }
            _ => self.leaf(kind),
        }
    }

    fn leaf(&mut self, kind: &ExprKind) -> BindResult {
        Ok(match *kind {
            ExprKind::Integer(literal) => {
                self.constant(self.type_of_literal(literal), literal.value)
            }
            ExprKind::Float { value, single: true } => {
                self.constant(self.primitive("float"), f64::from(value as f32).to_bits())
            }
            ExprKind::Float { value, .. } => {
                self.constant(self.primitive("double"), value.to_bits())
            }
            ExprKind::Char { value, wide } => {
                let ty = self.primitive(if wide { "char32_t" } else { "char" });
                let info = self.info(ty);
                self.constant(ty, wrap(value.into(), info.width() * 8, info.is_signed()))
            }
            ExprKind::String(ref text) => self.string(text, "char"),
            ExprKind::WideString { prefix: 'u', ref text } => self.string(text, "char16_t"),
            ExprKind::WideString { prefix: 'U', ref text } => self.string(text, "char32_t"),
            ExprKind::WideString { ref text, .. } => self.string(text, "wchar_t"),
            ExprKind::Bool(flag) => self.constant(self.primitive("bool"), flag.into()),
            ExprKind::Null => self.constant(self.symbols.pointer_to(TypeId::VOID), 0),
            ExprKind::This => match self.scope.this {
                Some(this) => self.address_of(this)?,
                None if self.command.is_some() => self.name(None, "this")?,
                None => return self.fail("there is no 'this' here"),
            },
            ExprKind::SizeOfType(ref name) => {
                let ty = self.required_type(name)?;
                self.amount(self.size_of(ty)?)
            }
            ExprKind::SizeOfValue(ref value) => {
                let ty = self.expr(value)?.ty;
                self.amount(self.size_of(ty)?)
            }
            ExprKind::AlignOf(ref name) => {
                let ty = self.required_type(name)?;
                self.size_of(ty)?;
                self.amount(self.symbols.ty(self.info(ty).stripped).align)
            }
            ExprKind::Local(ref name) => self.variable(name)?,
            ExprKind::Parameter(at) if at < self.scope.parameters.len() => {
                self.scope.parameters[at]
            }
            _ => return self.fail("this has no meaning here"),
        })
    }

    fn variable(&self, name: &str) -> BindResult {
        match self.variables.iter().rfind(|(known, _)| known == name) {
            Some(&(_, variable)) => Ok(variable),
            None => self.fail(format!("'{name}' has no value here")),
        }
    }

    fn type_of_literal(&self, literal: Integer) -> TypeId {
        let Integer { value, radix, unsigned, longs } = literal;
        for name in ["int", "long", "long long"].into_iter().skip(longs.into()) {
            let signed = self.primitive(name);
            let bits = u32::from(self.info(signed).width()) * 8;
            if !unsigned && value >> (bits - 1) == 0 {
                return signed;
            }
            if (unsigned || radix != 10) && value >> (bits - 1) >> 1 == 0 {
                return self.primitive(&format!("unsigned {name}"));
            }
        }
        self.primitive("unsigned long long")
    }

    fn either(&mut self, alternatives: &[Expr]) -> BindResult {
        let mut mistakes = Vec::new();
        for alternative in alternatives {
            match self.expr(alternative) {
                Err(mistake) if mistake.failure.is_none() => mistakes.push(mistake),
                other => return other,
            }
        }
        BindError::most_useful(mistakes).map_or_else(|| self.fail("there is no alternative"), Err)
    }

    fn shown(&mut self, shown: &Shown) -> BindResult<BoundExpr> {
        self.then(&shown.value, |binder, typed| binder.formatted(typed, &shown.format))
    }

    /// As [`Self::shown`], for an item or its key. A library's container gives each just its size.
    fn item_shown(&mut self, shown: &Shown) -> BindResult<BoundExpr> {
        let mut bound = self.shown(shown)?;
        if self.scope.subject.is_built_in {
            bound.format.room = Room::Closed;
        }
        Ok(bound)
    }

    fn formatted(
        &mut self,
        mut typed: TypedExpr,
        written: &rookscope_schema::Format,
    ) -> BindResult<BoundExpr> {
        let format = Format {
            style: self.encoding_of(typed, written.style),
            bare: written.bare,
            no_address: written.no_address,
            static_type: written.static_type,
            raw: written.raw,
            view: written.view.as_ref().map_or(0, |view| self.catalog.view_number(view)),
            exact: typed.exact && typed.form == Form::Stored,
            in_union: false,
            room: if typed.form == Form::Stored { typed.room } else { Room::Open },
        };
        if let Some(length) = &written.length {
            let (address, ty) = self.pointer(typed)?;
            if format.unit_size().is_none() {
                self.size_of(ty)?;
            }
            return Ok(BoundExpr {
                ty,
                node: address,
                form: Form::Run(self.integer(length)?),
                format,
            });
        }
        // `enum { kSize = 5 }` is an old way to write a constant, whose number is what is wanted.
        if matches!(self.info(typed.ty).repr, Repr::Enum { .. })
            && self.command.is_none()
            && format.style.is_none()
            && typed.form == Form::Computed
            && self.code.code.constant(typed.node).is_some()
            && !self.name_of(typed.ty).ends_with(|it: char| it.is_alphanumeric() || it == '_')
        {
            typed = self.promoted(typed)?;
        }
        let is_text = |element| format.style.is_none() && self.info(element).unit_size().is_some();
        let runs_on = match self.info(typed.ty).repr {
            Repr::Array { element, .. } if typed.is_flexible => {
                format.unit_size().is_some() || self.command.is_none() && is_text(element)
            }
            _ => false,
        };
        if runs_on || typed.bits.is_some() {
            typed = self.scalar(typed)?;
        }
        Ok(BoundExpr { ty: typed.ty, node: typed.node, form: typed.form, format })
    }
}
