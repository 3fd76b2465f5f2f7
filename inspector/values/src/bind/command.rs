//! A command's expression, which also sees locals and looks through layouts.
//!
//! It has no variables, so any part of it can be evaluated as soon as it is bound. That is how a
//! name can depend on a dynamic type, or an index on a container's keys.

use rookscope_memory::Thread;
use rookscope_schema::{BinaryOp, Diagnostic, Expr, ExprKind, Shown, UnaryOp};
use rookscope_symbols::{Location, Stack, TypeId, Variable};

use super::{BindError, BindResult, Binder, TypedExpr, View};
use crate::base::{Failure, Format, Place, Value};
use crate::bound::{BoundExpr, Code, Form};
use crate::catalog::{Catalog, Subject};
use crate::memory::Memory;

/// Reads values for a command's expression. A value that fails is its own child.
pub(crate) trait Navigator {
    /// The value of an expression that has no `this` and no variables.
    fn evaluate(&self, code: &Code, expr: &BoundExpr) -> Value;
    /// The same object, through references, as its dynamic type.
    fn resolve(&self, value: &Value) -> Value;
    /// `value.name`. If there is none, the names that there are.
    fn child_named(&self, value: &Value, name: &str) -> Result<Value, Vec<String>>;
    /// `value[index]`, or `value[#index]`. If there is none, why not.
    fn child_at(&self, value: &Value, index: &Value, by_position: bool) -> Result<Value, String>;
    /// Whether a value, or what it expands to, is a container.
    fn has_items(&self, value: &Value) -> bool;
    /// The text of a string, or of the one that a wrapper stands for. None for any other value.
    fn text(&self, value: &Value) -> Result<Option<String>, Failure>;
    /// `*value`, for a wrapper whose layout has no `pointer` statement.
    fn unwrapped(&self, value: &Value) -> Option<Value>;
}

/// What the binder knows only while it binds a command.
pub(super) struct Command<'i> {
    navigator: &'i dyn Navigator,
    thread: Option<&'i Thread>,
    stack: Option<Stack>,
    /// The frame that was asked for.
    chosen: Option<usize>,
    /// The frame of the first local that was used.
    used: Option<usize>,
    /// The values that were found through layouts. A `TypedExpr` names one by its position.
    children: Vec<Value>,
    /// The object whose members and fields are seen in place of locals.
    object: Option<&'i Value>,
}

impl<'i> Binder<'i> {
    pub(crate) fn evaluate(
        catalog: &'i Catalog,
        memory: &'i Memory,
        navigator: &'i dyn Navigator,
        shown: &Shown,
        thread: Option<&'i Thread>,
        frame: Option<usize>,
    ) -> Result<Evaluated, Diagnostic> {
        let subject = Subject { ty: TypeId::VOID, captures: Vec::new(), is_built_in: false };
        let mut binder = Binder::new(catalog, memory, subject, View::One(None));
        binder.command = Some(Command {
            navigator,
            thread,
            stack: None,
            chosen: frame,
            used: None,
            children: Vec::new(),
            object: None,
        });
        let value = match binder.then(&shown.value, |binder, typed| binder.result(typed, shown)) {
            Ok(value) => value,
            Err(BindError { failure: Some(failure), .. }) => Value::failed(failure),
            Err(mistake) => return Err(mistake.diagnostic),
        };
        Ok(Evaluated { value, frame: binder.command.and_then(|command| command.used) })
    }

    /// Evaluates a condition on `object`, to a `bool` or a failure.
    pub(crate) fn test(
        catalog: &'i Catalog,
        memory: &'i Memory,
        navigator: &'i dyn Navigator,
        condition: &Expr,
        object: &'i Value,
    ) -> Result<Value, Diagnostic> {
        let subject = Subject { ty: TypeId::VOID, captures: Vec::new(), is_built_in: false };
        let mut binder = Binder::new(catalog, memory, subject, View::One(None));
        let (thread, stack, chosen, used, children) = Default::default();
        binder.command = Some(Command {
            navigator,
            thread,
            stack,
            chosen,
            used,
            children,
            object: Some(object),
        });
        let is_false = binder.unary(UnaryOp::Not, condition).and_then(|it| binder.value_of(it));
        match is_false {
            Ok(Value { place: Place::Word(word), ty, format }) => {
                Ok(Value { place: Place::Word((word == 0).into()), ty, format })
            }
            Ok(failed) => Ok(failed),
            Err(BindError { failure: Some(failure), .. }) => Ok(Value::failed(failure)),
            Err(mistake) => Err(mistake.diagnostic),
        }
    }

    /// In a condition on an object, `==` or `!=` between a string literal and any kind of string.
    pub(super) fn compare_texts(
        &mut self,
        op: BinaryOp,
        left: &Expr,
        right: &Expr,
    ) -> Option<BindResult> {
        self.command.as_ref()?.object.filter(|_| self.sees_through_layouts())?;
        let (literal, other) = match (op, &left.kind, &right.kind) {
            (BinaryOp::Equal | BinaryOp::NotEqual, ExprKind::String(literal), _) => {
                (literal, right)
            }
            (BinaryOp::Equal | BinaryOp::NotEqual, _, ExprKind::String(literal)) => (literal, left),
            _ => return None,
        };
        Some(self.then(other, Self::value_of).and_then(
            |value| match self.navigator().text(&value) {
                Ok(text) => {
                    let holds = (text.as_ref() == Some(literal)) == (op == BinaryOp::Equal);
                    Ok(self.constant(self.primitive("bool"), holds.into()))
                }
                Err(failure) => self.of_value(Value::failed(failure)),
            },
        ))
    }

    fn navigator(&self) -> &'i dyn Navigator {
        self.command.as_ref().expect("only a command reads values").navigator
    }

    fn result(&mut self, typed: TypedExpr, shown: &Shown) -> BindResult<Value> {
        let show = self.formatted(typed, &shown.format)?;
        let value = self.navigator().evaluate(&self.code.code, &show);
        Ok(match self.found_value(typed) {
            Some(child) if shown.format == Default::default() => child.clone(),
            Some(child) if shown.format.length.is_none() => {
                let style = value.format.style.or(child.format.style);
                Value { format: Format { style, ..value.format }, ..child.clone() }
            }
            _ => value,
        })
    }

    /// Whether this is a command's own expression, not a layout's function that it calls.
    pub(super) fn sees_through_layouts(&self) -> bool {
        self.command.is_some() && self.scope.this.is_none()
    }

    fn found_value(&self, typed: TypedExpr) -> Option<&Value> {
        self.command.as_ref()?.children.get(typed.child?)
    }

    pub(super) fn is_group(&self, typed: TypedExpr) -> bool {
        self.found_value(typed).is_some_and(Value::is_group)
    }

    fn value_of(&mut self, typed: TypedExpr) -> BindResult<Value> {
        if let Some(child) = self.found_value(typed) {
            return Ok(child.clone());
        }
        let show = self.formatted(typed, &Default::default())?;
        Ok(self.navigator().evaluate(&self.code.code, &show))
    }

    fn of_value(&mut self, value: Value) -> BindResult {
        let value = self.navigator().resolve(&value);
        let mut typed = match value.place {
            Place::Failed(failure) => {
                let diagnostic = self.diagnostic(failure.to_string());
                return Err(BindError {
                    diagnostic,
                    lacks_definition: false,
                    is_omitted: false,
                    failure: Some(failure),
                });
            }
            Place::Word(word) => self.constant(value.ty, word),
            Place::Memory(address) | Place::Layout { address, .. } => {
                TypedExpr::stored(value.ty, self.code.constant(address))
            }
            Place::Run { address, count } => TypedExpr::stored(
                self.symbols.array_of(value.ty, count),
                self.code.constant(address),
            ),
        };
        if typed.form == Form::Stored {
            typed.room = value.format.room;
        }
        if let Some(command) = &mut self.command {
            typed.child = Some(command.children.len());
            command.children.push(value);
        }
        Ok(typed)
    }

    /// `object.name`, where the static type has no such member.
    pub(super) fn child(&mut self, object: TypedExpr, name: &str) -> BindResult {
        let value = self.value_of(object)?;
        match self.navigator().child_named(&value, name) {
            Ok(child) => self.of_value(child),
            Err(others) => self.no_member(self.navigator().resolve(&value).ty, name, &others),
        }
    }

    pub(super) fn item(
        &mut self,
        object: TypedExpr,
        index: &Expr,
        by_position: bool,
    ) -> BindResult {
        let (object, index) = (self.value_of(object)?, self.then(index, Self::value_of)?);
        match self.navigator().child_at(&object, &index, by_position) {
            Ok(item) => self.of_value(item),
            Err(why) => self.fail(why),
        }
    }

    /// Whether an index that finds no item may go through the object's `pointer` instead.
    pub(super) fn has_no_items(&mut self, object: TypedExpr) -> bool {
        self.value_of(object).is_ok_and(|value| !self.navigator().has_items(&value))
    }

    /// `*object`, for a wrapper whose layout has no `pointer`.
    pub(super) fn unwrapped(&mut self, object: TypedExpr) -> Option<BindResult> {
        let value = self.sees_through_layouts().then(|| self.value_of(object).ok())??;
        Some(self.of_value(self.navigator().unwrapped(&value)?))
    }

    fn stack(&mut self) -> Option<(&Stack, Option<usize>)> {
        let command = self.command.as_mut()?;
        let thread = command.thread?;
        let stack = command.stack.get_or_insert_with(|| self.symbols.stack(thread));
        Some((stack, command.chosen.or(command.used)))
    }

    fn in_frame(&mut self, frame: usize, variable: &Variable) -> TypedExpr {
        if let Some(command) = &mut self.command {
            command.used.get_or_insert(frame);
        }
        self.of_variable(variable)
    }

    /// A local, or a member of the chosen frame's `this`.
    pub(super) fn local(&mut self, name: &str) -> BindResult<Option<TypedExpr>> {
        if let Some(object) = self.command.as_ref().and_then(|command| command.object) {
            return match self.navigator().child_named(object, name) {
                Ok(child) => self.of_value(child).map(Some),
                Err(_) if matches!(name, "this" | "self") => {
                    self.of_value(object.clone()).and_then(|it| self.address_of(it)).map(Some)
                }
                Err(_) => Ok(None),
            };
        }
        let Some(frame) = self.command.as_ref().and_then(|command| command.chosen) else {
            return self.innermost_local(name);
        };
        let symbols = self.symbols;
        let Some((stack, _)) = self.stack() else { return Ok(None) };
        let count = stack.len();
        if frame >= count {
            return self.fail(format!("there is no frame {frame}; this thread has {count}"));
        }
        if let Some(variable) = symbols.local(stack, frame, name) {
            return Ok(Some(self.in_frame(frame, &variable)));
        }
        let Some(this) = symbols.local(stack, frame, "this") else { return Ok(None) };
        let pointer = self.of_variable(&this);
        let Ok(object) = self.dereference(pointer) else { return Ok(None) };
        let member = self.member(object, name)?;
        Ok(member.inspect(|_| _ = self.in_frame(frame, &this)))
    }

    /// In frames that nobody asked for, only the program's own locals, and only those with a
    /// value, hide its globals.
    fn innermost_local(&mut self, name: &str) -> BindResult<Option<TypedExpr>> {
        let (types, symbols) = (self.types, self.symbols);
        let Some(thread) = self.command.as_ref().and_then(|command| command.thread) else {
            return Ok(None);
        };
        let is_runtime = |module| types.is_c_runtime(module);
        if !symbols.may_have_local(thread, name, &is_runtime)
            && let Some(global) = self.command_global_nearby(name)?
        {
            return Ok(Some(global));
        }
        let Some((stack, used)) = self.stack() else { return Ok(None) };
        let is_own = |frame| {
            symbols.frame(stack, frame).is_some_and(|frame| {
                !frame.module.is_some_and(is_runtime)
                    && !frame.source.is_some_and(|it| it.is_third_party())
            })
        };
        let beside_earlier =
            used.and_then(|frame| Some((frame, symbols.local(stack, frame, name)?)));
        let found = beside_earlier.or_else(|| symbols.find_local(stack, name, &is_own));
        let has_value = |found: &(usize, Variable)| {
            matches!(found.1.location, Location::Address(_) | Location::Bytes { .. })
        };
        if !found.as_ref().is_some_and(has_value)
            && let Some(global) = self.command_global_nearby(name)?
        {
            return Ok(Some(global));
        }
        let found = found.or_else(|| symbols.find_local(self.stack()?.0, name, &|_| true));
        Ok(found.map(|(frame, variable)| self.in_frame(frame, &variable)))
    }

    /// One of the program's globals, unless a frame must say which is meant.
    pub(super) fn command_global_nearby(&mut self, path: &str) -> BindResult<Option<TypedExpr>> {
        let (thread, chosen) =
            self.command.as_ref().map_or((None, None), |it| (it.thread, it.chosen));
        match &self.symbols.globals_among(path, 0..1)[..] {
            [] => Ok(None),
            found @ [_] if chosen.is_none() => self.only_global(path, found, thread),
            _ => self.command_global(path),
        }
    }

    pub(super) fn command_global(&mut self, path: &str) -> BindResult<Option<TypedExpr>> {
        let symbols = self.symbols;
        let thread = self.command.as_ref().and_then(|command| command.thread);
        let found = match self.stack() {
            Some((stack, Some(frame))) => symbols.globals_seen_from(stack, frame, path),
            Some((stack, None)) => {
                // The innermost frames of a crash are usually the C library's.
                let is_own =
                    |&at: &usize| symbols.frame(stack, at).is_some_and(|it| it.module == Some(0));
                match (0..stack.len().min(64)).find(is_own) {
                    Some(frame) => symbols.globals_seen_from(stack, frame, path),
                    None => symbols.globals_named(path),
                }
            }
            None => symbols.globals_named(path),
        };
        self.only_global(path, &found, thread)
    }

    pub(super) fn unknown_name(&mut self, path: &str) -> BindResult {
        let symbols = self.symbols;
        let mistake = self.diagnostic(format!("unknown name '{path}'"));
        if self.scope.subject.is_built_in {
            return Err(mistake.into());
        }
        if !symbols.has_debug_info(0) {
            let help =
                "the program has no debug info; build it with -g, or pass --exe or --symbols";
            return Err(mistake.with_help(help).into());
        }
        let mut names = symbols.global_names(0);
        if let Some(object) = self.command.as_ref().and_then(|command| command.object) {
            names.extend(self.navigator().child_named(object, path).err().unwrap_or_default());
        }
        if let Some((stack, _)) = self.stack() {
            let locals = (0..stack.len().min(64)).flat_map(|frame| symbols.locals(stack, frame));
            names.extend(locals.map(|local| local.variable.name));
        }
        let suffix = format!("::{path}");
        Err(match names.iter().find(|name| name.ends_with(&suffix)) {
            Some(full) => self.diagnostic(format!("unknown name '{path}'; did you mean '{full}'?")),
            None => mistake.suggesting(path, names),
        }
        .into())
    }
}

/// What a command's expression gives.
#[derive(Clone, Debug)]
pub struct Evaluated {
    pub value: Value,
    /// The frame whose locals it used, if it used any.
    pub frame: Option<usize>,
}
