//! From a schema to a plan, collecting every mistake on the way.

use super::inline::{Binding, Definition, Inliner, Scope};
use super::{LayoutPlan, Method, Plan};
use crate::{Diagnostic, Diagnostics, Expr, ExprKind, Layout, Schema, Shown, StatementKind};
use std::collections::{BTreeSet, HashMap};

/// Every function of a schema, by name.
#[derive(Default)]
pub(super) struct Functions<'a> {
    /// Those outside layouts, each with the index of its file.
    pub(super) free: HashMap<&'a str, Vec<Definition<'a>>>,
    pub(super) member_names: BTreeSet<&'a str>,
}

impl<'a> Functions<'a> {
    fn of(schema: &'a Schema) -> Self {
        let mut functions = Functions::default();
        for (file, content) in schema.files.iter().enumerate() {
            for function in &content.functions {
                let definition = Definition {
                    function,
                    file,
                    optional: function.optional,
                    names: Scope::default(),
                };
                functions.free.entry(&function.name).or_default().push(definition);
            }
            for statement in content.layouts.iter().flat_map(|layout| &layout.body) {
                if let StatementKind::Fn(function) = &statement.kind {
                    functions.member_names.insert(&function.name);
                }
            }
        }
        functions
    }
}

/// Checks a schema and puts it in the form that readers use.
pub fn lower(schema: &Schema) -> Result<Plan, Diagnostics> {
    lower_parts(schema, true, |_| true)
}

/// As [`lower`], for the allocators and some layouts of a schema that is known to be right.
pub fn lower_some(
    schema: &Schema,
    is_wanted: impl Fn(&Layout) -> bool,
) -> Result<Plan, Diagnostics> {
    lower_parts(schema, false, is_wanted)
}

fn lower_parts(
    schema: &Schema,
    checks_functions: bool,
    is_wanted: impl Fn(&Layout) -> bool,
) -> Result<Plan, Diagnostics> {
    let functions = Functions::of(schema);
    let mut inliner = Inliner::new(&functions);
    let mut plan = Plan::default();
    for (index, file) in schema.files.iter().enumerate() {
        for function in file.functions.iter().filter(|_| checks_functions) {
            inliner.begin(index, None);
            let optional = function.optional;
            inliner.check_unused(Definition {
                function,
                file: index,
                optional,
                names: Scope::default(),
            });
        }
        for layout in file.layouts.iter().filter(|it| is_wanted(it)) {
            inliner.begin(index, Some(&layout.patterns));
            plan.layouts.push(inliner.layout(layout));
        }
        for allocator in &file.allocators {
            inliner.begin(index, Some(&allocator.instances));
            plan.allocators.push(inliner.allocator(allocator));
        }
    }
    let mut mistakes = inliner.mistakes;
    mistakes.sort_by(|a: &Diagnostic, b| a.span.position().cmp(&b.span.position()));
    Diagnostics::result(mistakes).map(|()| plan)
}

/// Prepares a command's expression, which may call the free functions of `schema`.
pub fn lower_command(command: &Shown, schema: &Schema) -> Result<Shown, Diagnostics> {
    let functions = Functions::of(schema);
    let mut inliner = Inliner::new(&functions);
    inliner.begin(usize::MAX, Some(&[]));
    let lowered = inliner.shown(command, &Scope::default());
    Diagnostics::result(inliner.mistakes).map(|()| lowered)
}

impl<'a> Inliner<'a> {
    fn layout(&mut self, layout: &'a Layout) -> LayoutPlan {
        // Member functions may be called above their declaration, and see the `let`s above it.
        let mut names = Scope::default();
        for statement in &layout.body {
            match &statement.kind {
                StatementKind::Let { name, value } => {
                    names = names.with(name, Binding::Let(value, names.clone()))
                }
                StatementKind::Fn(function) => {
                    let (file, optional) = (self.file, statement.optional);
                    self.members.push(Definition {
                        function,
                        file,
                        optional,
                        names: names.clone(),
                    });
                }
                _ => {}
            }
        }
        let signatures: BTreeSet<_> = self
            .members
            .iter()
            .map(|it| (&it.function.name, it.function.parameters.len()))
            .collect();
        let mut methods = Vec::new();
        for (name, arity) in signatures {
            let span =
                &layout.patterns.first().map(|pattern| pattern.span.clone()).unwrap_or_default();
            let parameter = |index| Expr { kind: ExprKind::Parameter(index), span: span.clone() };
            let body = self.call(name, (0..arity).map(parameter).collect(), span);
            methods.push(Method { name: name.clone(), arity, body });
        }
        LayoutPlan {
            comments: layout.comments.clone(),
            patterns: layout.patterns.clone(),
            views: layout.views.clone(),
            is_fallback: false,
            methods,
            body: self.body(&layout.body, &Scope::default(), true),
        }
    }
}
