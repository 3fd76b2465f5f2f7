//! Writes the contents of a `Type` or a `Synthetic`: its checks, size and children.

use super::Translated;
use super::conditions::{all, at_least_zero, boolean, not, not_negative, to_i64};
use super::display::{failure, is_unconditional, shown};
use super::entry::{Dialect, EntryWriter};
use super::xml::Element;
use crate::build::{binary, conditional, join, name, number};
use rookscope_schema::plan::{Body, Child, Guard, Guarded, Walk};
use rookscope_schema::{BinaryOp, Expr, Views};

/// The first of several statements that applies, as one translated expression.
#[derive(Clone)]
pub(super) struct Selected {
    pub(super) value: Expr,
    /// The condition that any of them applies. `None` if one always does.
    pub(super) when: Option<Expr>,
}

impl Selected {
    /// The condition that `holds` is true, or that no statement applies.
    fn implies(&self, holds: Expr) -> Expr {
        implication(self.when.clone(), holds)
    }

    /// The value, or `fallback` where no statement applies.
    pub(super) fn or(&self, fallback: Expr) -> Expr {
        match &self.when {
            Some(when) => conditional(when.clone(), to_i64(self.value.clone()), fallback),
            None => self.value.clone(),
        }
    }
}

/// A child's `Name`, which may not be empty.
pub(super) fn label_of(name: &str) -> &str {
    if name.is_empty() { " " } else { name }
}

fn implication(premise: Option<Expr>, holds: Expr) -> Expr {
    match premise {
        Some(premise) => binary(not(premise), BinaryOp::Or, boolean(holds)),
        None => holds,
    }
}

/// The translated expressions that several elements of one body repeat.
pub(super) struct SharedTerms {
    /// The layout's checks and the language's own, with their messages.
    pub(super) checks: Vec<(Expr, String)>,
    pub(super) size: Option<Selected>,
    pub(super) capacity: Option<Selected>,
    /// The number of items, where there is no `size` but no need to walk either.
    pub(super) count: Option<Selected>,
    /// Whether one walk yields all the items, so that `size` is its length.
    pub(super) one_walk: bool,
    /// The items of the walks written so far, from which the next walk's are numbered.
    pub(super) items_before: Option<Expr>,
}

impl SharedTerms {
    /// The terms of the condition under which there are children.
    pub(super) fn checks_pass(&self) -> Vec<Expr> {
        self.checks.iter().map(|(holds, _)| holds.clone()).collect()
    }
}

impl EntryWriter<'_> {
    /// The `DisplayString`s, the `StringView`s and the `Expand`.
    pub(super) fn body(&mut self, body: &Body, is_group: bool) -> Translated<Vec<Element>> {
        let mut shared = self.shared_terms(body)?;
        let mut elements = self.display_strings(body, &shared)?;
        elements.extend(self.string_views(body, &shared)?);
        let mut children = Vec::new();
        for child in &body.children {
            children.extend(self.guarded(
                &child.guard,
                &shared.checks_pass(),
                |writer, when| writer.child(child, when, &shared),
            )?);
            if let Child::Walk(walk) = &child.item
                && is_unconditional(&child.guard)
            {
                let length = self.length_of(walk)?.map(at_least_zero);
                shared.items_before =
                    join(BinaryOp::Add, shared.items_before.take().into_iter().chain(length));
            }
        }
        let keeps_raw_members = body.children.is_empty() && body.texts.is_empty() && !is_group;
        if keeps_raw_members && !shared.checks.is_empty() {
            children.push(Element::leaf("ExpandedItem", "*this,!").when(shared.checks_pass()));
        }
        if !children.is_empty() || !(keeps_raw_members || is_group) {
            elements.push(Element::new("Expand").holding(children));
        }
        Ok(elements)
    }

    fn child(
        &mut self,
        child: &Guarded<Child>,
        when: Vec<Expr>,
        shared: &SharedTerms,
    ) -> Translated<Vec<Element>> {
        let element = match &child.item {
            Child::Field { name, value } => {
                let value = match self.translate_shown(value) {
                    Ok(value) => shown(&value),
                    Err(reason) if self.replace_unsupported_fields && !child.guard.optional => {
                        self.warnings.push(reason.omitting(&format!("the value of `{name}`")));
                        failure("error", "Natvis cannot show this")
                    }
                    Err(reason) => return Err(reason),
                };
                Element::leaf("Item", value).with("Name", label_of(name))
            }
            Child::Expand(value) => {
                Element::leaf("ExpandedItem", shown(&self.translate_shown(value)?))
            }
            Child::Group { name, body } => Element::new("Synthetic")
                .with("Name", label_of(name))
                .holding(self.body(body, true)?),
            Child::Walk(walk) => return Ok(vec![self.walk(walk, &child.guard, when, shared)?]),
        };
        Ok(vec![element.when(when)])
    }

    pub(super) fn smart_pointer(&mut self, body: &Body) -> Translated<Option<Element>> {
        let Some(pointer) = self.first_that_applies(&body.pointers, |e| e)? else {
            return Ok(None);
        };
        let value = match pointer.when {
            Some(when) => conditional(when, pointer.value, name("nullptr")),
            None => pointer.value,
        };
        let element = Element::leaf("SmartPointer", value).with("Usage", "Indexable");
        Ok(Some(element.with("DefaultExpansion", false)))
    }

    pub(super) fn shared_terms(&mut self, body: &Body) -> Translated<SharedTerms> {
        let mut checks = Vec::new();
        for check in &body.checks {
            if self.applies(&check.guard, &check.item.holds) {
                let premise = self.translate_optional(check.guard.condition.as_ref())?;
                let holds = implication(premise, self.translate(&check.item.holds)?);
                checks.push((holds, check.item.message.clone()));
            }
        }
        let size = self.first_that_applies(&body.sizes, to_i64)?;
        let capacity = self.first_that_applies(&body.capacities, to_i64)?;
        if let Some(size) = &size {
            let stated = |op, other: &Expr| {
                let term = binary(size.value.clone(), op, other.clone());
                let known = || checks.iter().map(|(holds, _)| holds.clone());
                all(known()) == all(known().chain([term]))
            };
            let within_capacity = capacity
                .as_ref()
                .is_some_and(|capacity| stated(BinaryOp::LessEqual, &capacity.value));
            let signed = within_capacity && stated(BinaryOp::GreaterEqual, &number(0));
            if let Some(holds) = not_negative(&size.value).filter(|_| !signed) {
                checks.push((size.implies(holds), "negative size".into()));
            }
            if let Some(capacity) = capacity.as_ref().filter(|_| !within_capacity) {
                let [used, room] = [size, capacity].map(|count| to_i64(count.value.clone()));
                let holds = size.implies(capacity.implies(binary(used, BinaryOp::LessEqual, room)));
                checks.push((holds, "size exceeds capacity".into()));
            }
        }
        let walks: Vec<_> = (body.children.iter())
            .filter_map(|child| match &child.item {
                Child::Walk(walk) => Some((&child.guard, walk)),
                _ => None,
            })
            .collect();
        for (guard, walk) in &walks {
            if !guard.optional
                && guard.views == Views::default()
                && let Some(limit) = self.first_that_applies(&walk.limits, to_i64)?
                && let Some(holds) = not_negative(&limit.value)
            {
                let premise = self.translate_optional(guard.condition.as_ref())?;
                let premise = premise.filter(|own| Some(boolean(own.clone())) != limit.when);
                let check = (implication(premise, limit.implies(holds)), "negative size".into());
                if !checks.contains(&check) {
                    checks.push(check);
                }
            }
        }
        let count = if size.is_none() { self.count(&walks)? } else { None };
        Ok(SharedTerms {
            checks,
            size,
            capacity,
            count,
            one_walk: walks.len() == 1,
            items_before: None,
        })
    }

    fn count(&mut self, walks: &[(&Guard, &Walk)]) -> Translated<Option<Selected>> {
        let mut lengths = Vec::new();
        for (guard, walk) in walks {
            if guard.optional || guard.views != Views::default() {
                return Ok(None);
            }
            let Some(value) = self.length_of(walk)?.map(at_least_zero) else { return Ok(None) };
            lengths.push(Selected {
                value,
                when: self.translate_optional(guard.condition.as_ref())?.map(boolean),
            });
        }
        if lengths.len() == 1 {
            return Ok(lengths.pop());
        }
        let conditions: Option<Vec<_>> = lengths.iter().map(|length| length.when.clone()).collect();
        let when = conditions.and_then(|conditions| join(BinaryOp::Or, conditions));
        let total = join(BinaryOp::Add, lengths.iter().map(|length| length.or(number(0))));
        Ok(total.map(|value| Selected { value, when }))
    }

    /// Whether to write a check, size or the like. These have no element of their own that could be
    /// `Optional` or in a view, so the entry is written both with and without them.
    fn applies(&mut self, guard: &Guard, what: &Expr) -> bool {
        let condition = guard.condition.as_ref().map(Expr::to_string).unwrap_or_default();
        guard.views.admit(self.view.as_deref())
            && (!guard.optional
                // MIEngine would show the entries with and without it together.
                || self.dialect == Dialect::MiEngine
                || self.choices.take(format!("{what} if {condition}"), 2, false) == 0)
    }

    /// Joins the statements into one `?:` expression. `common` casts its branches to one type.
    pub(super) fn first_that_applies(
        &mut self,
        statements: &[Guarded<Expr>],
        common: fn(Expr) -> Expr,
    ) -> Translated<Option<Selected>> {
        let mut cases = Vec::new();
        for statement in statements {
            if self.applies(&statement.guard, &statement.item) {
                let when =
                    self.translate_optional(statement.guard.condition.as_ref())?.map(boolean);
                cases.push((when, self.translate(&statement.item)?));
                if statement.guard.condition.is_none() {
                    break;
                }
            }
        }
        let conditions: Option<Vec<_>> = cases.iter().map(|(when, _)| when.clone()).collect();
        let when = conditions.and_then(|conditions| join(BinaryOp::Or, conditions));
        let Some((_, last)) = cases.pop() else { return Ok(None) };
        let last = if cases.is_empty() { last } else { common(last) };
        let value = cases.into_iter().rev().fold(last, |otherwise, (when, value)| match when {
            Some(when) => conditional(when, common(value), otherwise),
            None => value,
        });
        Ok(Some(Selected { value, when }))
    }
}
