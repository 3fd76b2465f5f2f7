//! Finds the function that a call means, and writes its body out in place of the call.

use super::inline::{Binding, Definition, Inliner, MAX_NAMES};
use super::{BUILT_IN_FUNCTIONS, DYNAMIC_FUNCTIONS, OVERRIDABLE_FUNCTIONS};
use crate::{CastStyle, Diagnostic, Expr, ExprKind, Overload, Span, TypeName, UnaryOp};
use std::rc::Rc;

impl<'a> Inliner<'a> {
    /// Inlines a call whose arguments are already resolved.
    pub(super) fn call(&mut self, name: &str, arguments: Vec<Expr>, span: &Span) -> Expr {
        let at = |kind| Expr { kind, span: span.clone() };
        let signature = (name, arguments.len());
        let found = self.definitions(name, arguments.len(), span);
        if !found.is_empty() {
            return self.overloads(&found, arguments, span);
        }
        let own = self.members.iter().any(|it| it.function.name == name);
        let is_inherited = !own && self.functions.member_names.contains(name);
        let name = name.to_owned();
        if BUILT_IN_FUNCTIONS.contains(&signature)
            || OVERRIDABLE_FUNCTIONS.contains(&signature) && !is_inherited
        {
            self.check_arguments(&name, &arguments, span);
            return at(ExprKind::Call { name, arguments });
        }
        if is_inherited {
            let this = at(ExprKind::Unary {
                op: UnaryOp::Dereference,
                operand: Box::new(at(ExprKind::This)),
            });
            return at(ExprKind::Method { object: Box::new(this), name, arguments });
        }
        // `size_t(n)` and the like are casts.
        if let ([operand], true) = (&arguments[..], name.ends_with("_t")) {
            let (to, operand) = (Box::new(TypeName::plain(name)), Box::new(operand.clone()));
            return at(ExprKind::Cast { style: CastStyle::Plain, to, operand });
        }
        self.unknown_function(&name, arguments.len(), span);
        at(ExprKind::Null)
    }

    /// Reports an argument of a built-in function that can be seen to be wrong without types.
    fn check_arguments(&mut self, name: &str, arguments: &[Expr], span: &Span) {
        let is_dynamic = |kind: &ExprKind| matches!(kind, ExprKind::Call { name, .. } if DYNAMIC_FUNCTIONS.contains(&&name[..]));
        let Some(last) = arguments.last() else { return };
        match (name, &last.kind) {
            ("nameof", ExprKind::Capture(_)) => {}
            ("nameof", _) if !last.any(&is_dynamic) => self.mistake(
                span,
                "'nameof' takes a capture, such as '$T', or an object from 'dynamic' or the like",
            ),
            ("holds" | "dynamic_instance", kind) if !matches!(kind, ExprKind::String(_)) => {
                self.mistake(span, format!("the last argument of '{name}' is a name in quotes"));
            }
            _ => {}
        }
    }

    /// The layout's own definitions, or else its file's, or else those of the other files.
    fn definitions(&mut self, name: &str, arity: usize, span: &Span) -> Vec<Definition<'a>> {
        let free = self.functions.free.get(name).map_or(&[][..], Vec::as_slice);
        let fits =
            |it: &&Definition| it.function.name == name && it.function.parameters.len() == arity;
        let mut found: Vec<_> = self.members.iter().filter(fits).cloned().collect();
        if found.is_empty() {
            found.extend(free.iter().filter(fits).filter(|it| it.file == self.file).cloned());
        }
        if found.is_empty() && !BUILT_IN_FUNCTIONS.contains(&(name, arity)) {
            found.extend(free.iter().filter(fits).cloned());
            let conflicts = |it: &Definition| {
                it.file != found[0].file && it.function.body != found[0].function.body
            };
            if found.iter().any(conflicts) {
                self.mistake(
                    span,
                    format!("several other files define '{name}', in different ways"),
                );
            }
        }
        found
    }

    /// Definitions with the same parameter types replace each other here. Among the rest only the
    /// types of the arguments can decide, so that is left to the readers.
    fn overloads(&mut self, found: &[Definition<'a>], arguments: Vec<Expr>, span: &Span) -> Expr {
        let mut signatures: Vec<Vec<&Definition<'a>>> = Vec::new();
        for definition in found.iter().rev() {
            let types = &definition.function.parameter_types;
            match signatures.iter_mut().find(|it| it[0].function.parameter_types == *types) {
                Some(later) if later.iter().all(|it| it.optional) => later.push(definition),
                Some(_) => {}
                None => signatures.push(vec![definition]),
            }
        }
        let mut overloads = Vec::new();
        for definitions in signatures {
            let parameters = self.parameter_types(definitions[0]);
            let converted = arguments.iter().zip(&parameters).map(|(value, to)| match to {
                Some(to) => {
                    let (to, operand) = (Box::new(to.clone()), Box::new(value.clone()));
                    let kind = ExprKind::Cast { style: CastStyle::Argument, to, operand };
                    Rc::new(Expr { kind, span: definitions[0].function.span.clone() })
                }
                None => Rc::new(value.clone()),
            });
            let converted: Vec<_> = converted.collect();
            let mut bodies: Vec<_> =
                definitions.iter().map(|it| self.expand(it, &converted, span)).collect();
            let body = match bodies.len() {
                1 => bodies.remove(0),
                _ => Expr { kind: ExprKind::Either(bodies), span: span.clone() },
            };
            let optional = definitions.iter().all(|it| it.optional);
            overloads.push(Overload { parameters, optional, body });
            if self.is_too_large() {
                break;
            }
        }
        match overloads.len() {
            1 => overloads.remove(0).body,
            _ => Expr { kind: ExprKind::Overloaded { arguments, overloads }, span: span.clone() },
        }
    }

    /// One for each parameter.
    fn parameter_types(&mut self, definition: &Definition<'a>) -> Vec<Option<TypeName>> {
        let function = definition.function;
        let mut types = function.parameter_types.clone();
        types.resize(function.parameters.len(), None);
        for name in types.iter_mut().flatten() {
            self.resolve_type(name, &definition.names, &function.span);
        }
        types
    }

    fn unknown_function(&mut self, name: &str, given: usize, span: &Span) {
        if self.mistakes.len() >= 500 {
            return;
        }
        let defined = self.members.iter().chain(self.functions.free.values().flatten());
        let known: Vec<_> = defined
            .map(|it| (it.function.name.as_str(), it.function.parameters.len()))
            .chain(BUILT_IN_FUNCTIONS)
            .chain(OVERRIDABLE_FUNCTIONS)
            .collect();
        let error = |message| Diagnostic::error(span.clone(), message);
        self.report(match known.iter().find(|(known, _)| *known == name) {
            Some((_, 1)) => error(format!("'{name}' takes 1 argument, not {given}")),
            Some((_, arity)) => error(format!("'{name}' takes {arity} arguments, not {given}")),
            None => error(format!("unknown function '{name}'"))
                .suggesting(name, known.iter().map(|(known, _)| *known).chain(["either"]))
                .with_help("expressions cannot call into the program; define it with 'fn'"),
        });
    }

    /// The body of one definition, with these arguments for its parameters.
    pub(super) fn expand(
        &mut self,
        definition: &Definition<'a>,
        arguments: &[Rc<Expr>],
        span: &Span,
    ) -> Expr {
        let function = definition.function;
        if self.calling.iter().any(|active| std::ptr::eq(*active, function)) {
            self.mistake(
                span,
                format!("'{}' calls itself, and functions cannot recurse", function.name),
            );
            return Expr { kind: ExprKind::Null, span: span.clone() };
        }
        let mut names = definition.names.clone();
        for (index, (name, argument)) in function.parameters.iter().zip(arguments).enumerate() {
            if index < MAX_NAMES && function.parameters[..index].contains(name) {
                self.mistake(&function.span, format!("two parameters are called '{name}'"));
            }
            self.declare(&mut names, name, Binding::Argument(argument.clone()), span);
        }
        self.calling.push(function);
        let caller = std::mem::replace(&mut self.file, definition.file);
        let body = self.expr(&function.body, &names);
        self.file = caller;
        self.calling.pop();
        body
    }
}
