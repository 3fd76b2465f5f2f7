//! The contents of a `Type` or a `Synthetic`.

use super::Outcome;
use super::display::{always, failure, shown};
use super::entry::Entry;
use super::logic::{all, at_least_zero, boolean, not, not_negative, wide};
use super::xml::Element;
use crate::build::{binary, conditional, join, name, number};
use rookscope_schema::plan::{Body, Child, Guard, Guarded, Walk};
use rookscope_schema::{BinaryOp, Expr, Views};

/// The first of several statements that applies, as one spelled expression.
#[derive(Clone)]
pub(super) struct Chosen {
    pub(super) value: Expr,
    /// Whether any applies, if that is in doubt.
    pub(super) when: Option<Expr>,
}

impl Chosen {
    /// A condition that `holds`, wherever the statement applies.
    fn implies(&self, holds: Expr) -> Expr {
        implication(self.when.clone(), holds)
    }

    pub(super) fn or(&self, fallback: Expr) -> Expr {
        match &self.when {
            Some(when) => conditional(when.clone(), wide(self.value.clone()), fallback),
            None => self.value.clone(),
        }
    }
}

fn implication(premise: Option<Expr>, holds: Expr) -> Expr {
    match premise {
        Some(premise) => binary(not(premise), BinaryOp::Or, boolean(holds)),
        None => holds,
    }
}

/// What the elements of one body share, spelled.
pub(super) struct Facts {
    /// The layout's checks and the language's own, with their messages.
    pub(super) checks: Vec<(Expr, String)>,
    pub(super) size: Option<Chosen>,
    pub(super) capacity: Option<Chosen>,
    /// The number of items, where there is no `size` but no need to walk either.
    pub(super) count: Option<Chosen>,
    /// Whether one walk yields all the items, so that `size` is its length.
    pub(super) one_walk: bool,
    /// The items of the walks written so far, from which the next walk's are numbered.
    pub(super) items_before: Option<Expr>,
}

impl Facts {
    /// The terms of the condition under which there are children.
    pub(super) fn sound(&self) -> Vec<Expr> {
        self.checks.iter().map(|(holds, _)| holds.clone()).collect()
    }
}

impl Entry<'_> {
    /// The `DisplayString`s, the `StringView`s and the `Expand`.
    pub(super) fn body(&mut self, body: &Body, is_group: bool) -> Outcome<Vec<Element>> {
        let mut facts = self.facts(body)?;
        let mut elements = self.display_strings(body, &facts)?;
        elements.extend(self.string_views(body, &facts)?);
        let mut children = Vec::new();
        for child in &body.children {
            children.extend(self.guarded(&child.guard, &facts.sound(), |entry, when| {
                entry.child(child, when, &facts)
            })?);
            if let Child::Walk(walk) = &child.item
                && always(&child.guard)
            {
                let length = self.length_of(walk)?.map(at_least_zero);
                facts.items_before =
                    join(BinaryOp::Add, facts.items_before.take().into_iter().chain(length));
            }
        }
        let keeps_raw_members = body.children.is_empty() && body.texts.is_empty() && !is_group;
        if keeps_raw_members && !facts.checks.is_empty() {
            children.push(Element::leaf("ExpandedItem", "*this,!").when(facts.sound()));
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
        facts: &Facts,
    ) -> Outcome<Vec<Element>> {
        let label = |name: &str| if name.is_empty() { " ".to_owned() } else { name.to_owned() };
        let element = match &child.item {
            Child::Field { name, value } => {
                let value = match self.spell_shown(value) {
                    Ok(value) => shown(&value),
                    Err(obstacle) if self.spare_fields && !child.guard.optional => {
                        self.warnings.push(obstacle.costing(&format!("the value of `{name}`")));
                        failure("error", "Natvis cannot show this")
                    }
                    Err(obstacle) => return Err(obstacle),
                };
                Element::leaf("Item", value).with("Name", label(name))
            }
            Child::Expand(value) => Element::leaf("ExpandedItem", shown(&self.spell_shown(value)?)),
            Child::Group { name, body } => {
                Element::new("Synthetic").with("Name", label(name)).holding(self.body(body, true)?)
            }
            Child::Walk(walk) => return self.walk(walk, &child.guard, when, facts),
        };
        Ok(vec![element.when(when)])
    }

    pub(super) fn smart_pointer(&mut self, body: &Body) -> Outcome<Option<Element>> {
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

    fn facts(&mut self, body: &Body) -> Outcome<Facts> {
        let mut checks = Vec::new();
        for check in &body.checks {
            if self.applies(&check.guard, &check.item.holds) {
                let premise = self.spell_some(check.guard.condition.as_ref())?;
                let holds = implication(premise, self.spell(&check.item.holds)?);
                checks.push((holds, check.item.message.clone()));
            }
        }
        let size = self.first_that_applies(&body.sizes, wide)?;
        let capacity = self.first_that_applies(&body.capacities, wide)?;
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
                let [used, room] = [size, capacity].map(|count| wide(count.value.clone()));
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
        let count = if size.is_none() { self.count(&walks)? } else { None };
        Ok(Facts { checks, size, capacity, count, one_walk: walks.len() == 1, items_before: None })
    }

    fn count(&mut self, walks: &[(&Guard, &Walk)]) -> Outcome<Option<Chosen>> {
        let mut lengths = Vec::new();
        for (guard, walk) in walks {
            if guard.optional || guard.views != Views::default() {
                return Ok(None);
            }
            let Some(value) = self.length_of(walk)?.map(at_least_zero) else { return Ok(None) };
            lengths.push(Chosen {
                value,
                when: self.spell_some(guard.condition.as_ref())?.map(boolean),
            });
        }
        if lengths.len() == 1 {
            return Ok(lengths.pop());
        }
        let conditions: Option<Vec<_>> = lengths.iter().map(|length| length.when.clone()).collect();
        let when = conditions.and_then(|conditions| join(BinaryOp::Or, conditions));
        let total = join(BinaryOp::Add, lengths.iter().map(|length| length.or(number(0))));
        Ok(total.map(|value| Chosen { value, when }))
    }

    /// Whether to write a statement that has no element of its own to carry its prefixes.
    fn applies(&mut self, guard: &Guard, what: &Expr) -> bool {
        let condition = guard.condition.as_ref().map(Expr::to_string).unwrap_or_default();
        guard.views.admit(self.view.as_deref())
            && (!guard.optional
                || self.choices.take(format!("{what} if {condition}"), 2, false) == 0)
    }

    /// `common` gives the alternatives one type, where there are several.
    pub(super) fn first_that_applies(
        &mut self,
        statements: &[Guarded<Expr>],
        common: fn(Expr) -> Expr,
    ) -> Outcome<Option<Chosen>> {
        let mut cases = Vec::new();
        for statement in statements {
            if self.applies(&statement.guard, &statement.item) {
                let when = self.spell_some(statement.guard.condition.as_ref())?.map(boolean);
                cases.push((when, self.spell(&statement.item)?));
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
        Ok(Some(Chosen { value, when }))
    }
}
