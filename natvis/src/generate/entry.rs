//! The `Type` entries of one layout: one for each way to write it.

use super::choices::Choices;
use super::names::Head;
use super::xml::Element;
use super::{Obstacle, Outcome, cannot};
use rookscope_schema::plan::{Body, Child, Guard, LayoutPlan, Plan};
use rookscope_schema::{Expr, Span, Views};
use std::collections::BTreeSet;

/// Past this many fallbacks for one layout, `either` becomes an intrinsic, which MIEngine lacks.
const READABLE_WAYS: usize = 4;
/// Past this many, the layout is left out.
const MAX_WAYS: usize = 64;

/// The contents of one `Type` element.
pub(super) struct Variant {
    pub(super) views: Views,
    /// Variants with equal preferences cannot both parse.
    pub(super) preference: Vec<usize>,
    pub(super) elements: Vec<Element>,
}

/// The state of writing an entry.
pub(super) struct Entry<'a> {
    pub(super) plan: &'a Plan,
    pub(super) head: &'a Head,
    /// The view that this entry is for.
    pub(super) view: Option<String>,
    pub(super) choices: Choices,
    pub(super) prefer_intrinsics: bool,
    /// Whether a field that Natvis cannot say shows that, rather than cost the entry.
    pub(super) spare_fields: bool,
    pub(super) intrinsics: Vec<Element>,
    pub(super) intrinsics_named: usize,
    /// Each `either` that has an intrinsic, and the call of it.
    pub(super) eithers: Vec<(String, Expr)>,
    pub(super) inlining: usize,
    /// The statement being written, for a warning that has no better place.
    pub(super) span: Span,
    pub(super) warnings: Vec<Obstacle>,
}

impl<'a> Entry<'a> {
    pub(super) fn new(plan: &'a Plan, head: &'a Head, span: Span) -> Self {
        Self {
            plan,
            head,
            view: None,
            choices: Choices::default(),
            prefer_intrinsics: false,
            spare_fields: false,
            intrinsics: Vec::new(),
            intrinsics_named: 0,
            eithers: Vec::new(),
            inlining: 0,
            span,
            warnings: Vec::new(),
        }
    }

    /// `called` are the member functions that some layout calls on a value.
    pub(super) fn variants(
        &mut self,
        layout: &LayoutPlan,
        called: &BTreeSet<&str>,
    ) -> Outcome<Vec<Variant>> {
        // A `size` or `check` reaches into many elements, so a view of one takes its own entry.
        let mut special = BTreeSet::new();
        views_of_facts(&layout.body, &mut special);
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
            let mut write = |entry: &mut Self| entry.contents(layout, called);
            (self.prefer_intrinsics, self.spare_fields) = (false, false);
            let mut ways = self.each_way(&mut write);
            let is_few = |ways: &Vec<(Vec<usize>, _)>| {
                ways.iter().map(|(preference, _)| preference).collect::<BTreeSet<_>>().len()
                    <= READABLE_WAYS
            };
            if !ways.as_ref().is_ok_and(is_few) {
                self.prefer_intrinsics = true;
                ways = self.each_way(&mut write);
            }
            if ways.is_err() {
                self.spare_fields = true;
                ways = self.each_way(&mut write);
            }
            let variant =
                |(preference, elements)| Variant { views: views.clone(), preference, elements };
            variants.extend(ways?.into_iter().map(variant));
        }
        Ok(variants)
    }

    fn contents(&mut self, layout: &LayoutPlan, called: &BTreeSet<&str>) -> Outcome<Vec<Element>> {
        self.intrinsics.clear();
        self.eithers.clear();
        self.intrinsics_named = 0;
        for function in called {
            let methods = layout.methods.iter().filter(|m| m.name == *function && m.arity == 0);
            let bodies: Vec<_> = methods.map(|method| method.body.clone()).collect();
            if !bodies.is_empty()
                && let Err(obstacle) = self.define(function, &bodies)
            {
                self.warnings.push(obstacle.costing(&format!("`{function}()`")));
            }
        }
        let pointer = self.smart_pointer(&layout.body)?;
        let body = self.body(&layout.body, false)?;
        Ok(self.intrinsics.drain(..).chain(pointer).chain(body).collect())
    }

    /// What `write` gives for each combination of the choices that it makes, best first.
    pub(super) fn each_way<T: PartialEq>(
        &mut self,
        mut write: impl FnMut(&mut Self) -> Outcome<T>,
    ) -> Outcome<Vec<(Vec<usize>, T)>> {
        let outer = std::mem::take(&mut self.choices);
        let mut ways: Vec<(Vec<usize>, T)> = Vec::new();
        let mut obstacle = None;
        let mut finished = false;
        for _ in 0..MAX_WAYS {
            match write(self) {
                Ok(way) => {
                    if let Some(passed) = obstacle.take().filter(|_| ways.is_empty()) {
                        self.warnings.push(Obstacle::costing(passed, "this alternative"));
                    }
                    if ways.iter().all(|(_, known)| *known != way) {
                        ways.push((self.choices.preference(), way));
                    }
                }
                Err(found) => _ = obstacle.get_or_insert(found),
            }
            finished = !self.choices.advance();
            if finished {
                break;
            }
        }
        self.choices = outer;
        match obstacle {
            Some(obstacle) if ways.is_empty() => Err(obstacle),
            _ if finished => Ok(ways),
            _ => {
                cannot(&self.span, format!("its alternatives combine in more than {MAX_WAYS} ways"))
            }
        }
    }

    /// The elements of one statement, with its prefixes. `write` gets the terms of its condition,
    /// which start with `first`.
    pub(super) fn guarded(
        &mut self,
        guard: &Guard,
        first: &[Expr],
        mut write: impl FnMut(&mut Self, Vec<Expr>) -> Outcome<Vec<Element>>,
    ) -> Outcome<Vec<Element>> {
        let mut write = |entry: &mut Self| {
            let own = entry.spell_some(guard.condition.as_ref())?;
            let elements = write(entry, first.iter().cloned().chain(own).collect())?;
            Ok(elements.into_iter().map(|element| element.in_views(&guard.views)).collect())
        };
        if !guard.optional {
            return write(self);
        }
        // An entry with the wrong choice would still parse, without this element. So the choices
        // are made here: each spelling is an optional element, and `either` is an intrinsic.
        let outer = std::mem::replace(&mut self.prefer_intrinsics, true);
        let ways: Outcome<Vec<(_, Vec<Element>)>> = self.each_way(write);
        self.prefer_intrinsics = outer;
        let ways = ways.unwrap_or_else(|obstacle| {
            self.warnings.push(obstacle.costing("this statement"));
            Vec::new()
        });
        if ways.iter().any(|(preference, _)| *preference != ways[0].0) {
            let message = "Natvis shows this statement once for each alternative that binds";
            self.warnings.push(Obstacle { span: guard.span.clone(), message: message.into() });
        }
        let mut elements = Vec::new();
        for element in ways.into_iter().flat_map(|(_, way)| way).map(Element::optional) {
            if !elements.contains(&element) {
                elements.push(element);
            }
        }
        Ok(elements)
    }
}

fn views_of_facts(body: &Body, views: &mut BTreeSet<String>) {
    let mut guards: Vec<_> = body.checks.iter().map(|check| &check.guard).collect();
    let counts = body.sizes.iter().chain(&body.capacities).chain(&body.pointers);
    guards.extend(counts.map(|count| &count.guard));
    for child in &body.children {
        match &child.item {
            Child::Group { body, .. } => views_of_facts(body, views),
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
