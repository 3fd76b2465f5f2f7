//! Writes the `Type` entries of one layout: one for each view and each combination of choices.

use super::choices::Choices;
use super::names::EntryName;
use super::xml::Element;
use super::{Translated, Unsupported, unsupported};
use rookscope_schema::plan::{Body, Child, Guard, LayoutPlan, Plan};
use rookscope_schema::{Expr, Span, Views};
use std::collections::BTreeSet;

/// If a layout would need more entries than this, its `either`s become intrinsics instead.
const MAX_FALLBACK_ENTRIES: usize = 4;
/// If a layout still has more combinations of choices than this, it is left out.
const MAX_COMBINATIONS: usize = 64;

/// The contents of one `Type` element.
pub(super) struct Variant {
    pub(super) views: Views,
    /// Ranks the variants that can parse for the same type. Two with equal preferences cannot.
    pub(super) preference: Vec<usize>,
    pub(super) elements: Vec<Element>,
}

/// The engine that an entry is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    VisualStudio,
    MiEngine,
}

/// The state of writing an entry.
pub(super) struct EntryWriter<'a> {
    pub(super) plan: &'a Plan,
    pub(super) name: &'a EntryName,
    pub(super) dialect: Dialect,
    /// The view that this entry is for.
    pub(super) view: Option<String>,
    pub(super) choices: Choices,
    /// Whether an `either` becomes an intrinsic, and not a choice between entries.
    pub(super) prefer_intrinsics: bool,
    /// Whether a field with no Natvis form shows an error message. If not, it fails the whole entry.
    pub(super) replace_unsupported_fields: bool,
    pub(super) intrinsics: Vec<Element>,
    pub(super) intrinsics_named: usize,
    /// Each `either` that has an intrinsic, and the call of it.
    pub(super) eithers: Vec<(String, Expr)>,
    /// How many calls of member functions are being inlined, one inside the other.
    pub(super) inlining: usize,
    /// The statement being written, for a warning that has no better place.
    pub(super) span: Span,
    pub(super) warnings: Vec<Unsupported>,
}

impl<'a> EntryWriter<'a> {
    pub(super) fn new(plan: &'a Plan, name: &'a EntryName, span: Span) -> Self {
        Self {
            plan,
            name,
            dialect: Dialect::VisualStudio,
            view: None,
            choices: Choices::default(),
            prefer_intrinsics: false,
            replace_unsupported_fields: false,
            intrinsics: Vec::new(),
            intrinsics_named: 0,
            eithers: Vec::new(),
            inlining: 0,
            span,
            warnings: Vec::new(),
        }
    }

    /// Every entry for the layout, best first. `called` are the member functions that some layout calls on a value.
    pub(super) fn variants(
        &mut self,
        layout: &LayoutPlan,
        called: &BTreeSet<&str>,
    ) -> Translated<Vec<Variant>> {
        // A `size` or `check` is repeated in many elements, so a view that changes one needs an
        // entry of its own.
        let mut special = BTreeSet::new();
        views_of_shared_terms(&layout.body, &mut special);
        special.retain(|view| layout.views.admit(Some(view)));
        let mut rest = layout.views.clone();
        rest.only.retain(|view| !special.contains(view));
        rest.except.extend(special.iter().cloned());
        let mut cases = Vec::new();
        if layout.views.only.is_empty() || !rest.only.is_empty() {
            cases.push((None, rest));
        }
        for view in special {
            cases.push((Some(view.clone()), Views { only: vec![view], except: Vec::new() }));
        }

        let mut variants = Vec::new();
        for (view, views) in cases {
            self.view = view;
            let mut write = |writer: &mut Self| writer.contents(layout, called);
            (self.prefer_intrinsics, self.replace_unsupported_fields) = (false, false);
            let mut versions = self.each_combination(&mut write);
            let is_few = |versions: &Vec<(Vec<usize>, _)>| {
                versions.iter().map(|(preference, _)| preference).collect::<BTreeSet<_>>().len()
                    <= MAX_FALLBACK_ENTRIES
            };
            if !versions.as_ref().is_ok_and(is_few) {
                self.prefer_intrinsics = true;
                versions = self.each_combination(&mut write);
            }
            if versions.is_err() {
                self.replace_unsupported_fields = true;
                versions = self.each_combination(&mut write);
            }
            let variant =
                |(preference, elements)| Variant { views: views.clone(), preference, elements };
            variants.extend(versions?.into_iter().map(variant));
        }
        Ok(variants)
    }

    fn contents(
        &mut self,
        layout: &LayoutPlan,
        called: &BTreeSet<&str>,
    ) -> Translated<Vec<Element>> {
        self.intrinsics.clear();
        self.eithers.clear();
        self.intrinsics_named = 0;
        for function in called {
            let methods = layout.methods.iter().filter(|m| m.name == *function && m.arity == 0);
            let bodies: Vec<_> = methods.map(|method| method.body.clone()).collect();
            if bodies.is_empty() {
                // The call may well be for another type, so no warning is due if this one fails.
                if let Some(implied) = layout.implied_method(function, 0) {
                    _ = self.define(function, &[implied.body]);
                }
            } else if let Err(reason) = self.define(function, &bodies) {
                self.warnings.push(reason.omitting(&format!("`{function}()`")));
            }
        }
        let pointer = self.smart_pointer(&layout.body)?;
        let body = self.body(&layout.body, false)?;
        Ok(self.intrinsics.drain(..).chain(pointer).chain(body).collect())
    }

    /// Calls `write` once for each combination of the choices that it makes. Returns the distinct
    /// results, best first, each with its [`Choices::preference`].
    pub(super) fn each_combination<T: PartialEq>(
        &mut self,
        mut write: impl FnMut(&mut Self) -> Translated<T>,
    ) -> Translated<Vec<(Vec<usize>, T)>> {
        let outer = std::mem::take(&mut self.choices);
        let mut versions: Vec<(Vec<usize>, T)> = Vec::new();
        let mut reason = None;
        let mut finished = false;
        for _ in 0..MAX_COMBINATIONS {
            match write(self) {
                Ok(version) => {
                    if let Some(passed) = reason.take().filter(|_| versions.is_empty()) {
                        self.warnings.push(Unsupported::omitting(passed, "this alternative"));
                    }
                    if versions.iter().all(|(_, known)| *known != version) {
                        versions.push((self.choices.preference(), version));
                    }
                }
                Err(found) => _ = reason.get_or_insert(found),
            }
            finished = !self.choices.advance();
            if finished {
                break;
            }
        }
        self.choices = outer;
        match reason {
            Some(reason) if versions.is_empty() => Err(reason),
            _ if finished => Ok(versions),
            _ => unsupported(
                &self.span,
                format!("its alternatives combine in more than {MAX_COMBINATIONS} ways"),
            ),
        }
    }

    /// Writes the elements of one statement, and applies its `optional`, `only` and `except`.
    /// `write` gets the terms of the statement's condition, after those of `first`.
    pub(super) fn guarded(
        &mut self,
        guard: &Guard,
        first: &[Expr],
        mut write: impl FnMut(&mut Self, Vec<Expr>) -> Translated<Vec<Element>>,
    ) -> Translated<Vec<Element>> {
        let mut write = |writer: &mut Self| {
            let own = writer.translate_optional(guard.condition.as_ref())?;
            let elements = write(writer, first.iter().cloned().chain(own).collect())?;
            Ok(elements.into_iter().map(|element| element.in_views(&guard.views)).collect())
        };
        if !guard.optional {
            return write(self);
        }
        // An entry with the wrong choice would still parse, without this element. So the choices
        // are made here: each spelling is an optional element, and `either` is an intrinsic.
        let outer = std::mem::replace(&mut self.prefer_intrinsics, true);
        let versions: Translated<Vec<(_, Vec<Element>)>> = self.each_combination(write);
        self.prefer_intrinsics = outer;
        let versions = versions.unwrap_or_else(|reason| {
            self.warnings.push(reason.omitting("this statement"));
            Vec::new()
        });
        if versions.iter().any(|(preference, _)| *preference != versions[0].0) {
            let message = "Natvis shows this statement once for each alternative that binds";
            self.warnings.push(Unsupported { span: guard.span.clone(), message: message.into() });
        }
        let mut elements = Vec::new();
        for element in versions.into_iter().flat_map(|(_, version)| version).map(Element::optional)
        {
            if !elements.contains(&element) {
                elements.push(element);
            }
        }
        Ok(elements)
    }
}

/// Collects the views that change a check, size, capacity, pointer or limit.
fn views_of_shared_terms(body: &Body, views: &mut BTreeSet<String>) {
    let mut guards: Vec<_> = body.checks.iter().map(|check| &check.guard).collect();
    let counts = body.sizes.iter().chain(&body.capacities).chain(&body.pointers);
    guards.extend(counts.map(|count| &count.guard));
    for child in &body.children {
        match &child.item {
            Child::Group { body, .. } => views_of_shared_terms(body, views),
            Child::Walk(walk) => {
                let limits = walk.limits.iter().map(|limit| &limit.guard);
                guards.extend(limits.filter(|guard| guard.views != child.guard.views));
            }
            _ => {}
        }
    }
    for guard in guards {
        views.extend(guard.views.only.iter().chain(&guard.views.except).cloned());
    }
}
