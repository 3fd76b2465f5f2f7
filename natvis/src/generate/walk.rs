//! Writes a walk as the simplest of Natvis's collections that can express it.

use super::Translated;
use super::body::{Selected, SharedTerms};
use super::conditions::{all, to_i64};
use super::custom_list::{self, Bound};
use super::display::{shown, template};
use super::entry::EntryWriter;
use super::steps::{in_steps, is_local, substitute, uses};
use super::xml::Element;
use crate::build::{bare_name, binary, conditional, constant, name, number, rewrite};
use crate::parts::in_shown;
use rookscope_schema::plan::{Guard, Step, Walk};
use rookscope_schema::{BinaryOp, Expr, ExprKind, Key, Shown, Source, Views};

impl EntryWriter<'_> {
    /// The number of items of a walk, if it can be had without walking.
    pub(super) fn length_of(&mut self, walk: &Walk) -> Translated<Option<Expr>> {
        match walk.as_indexed() {
            Some(indexed) if walk.limits.is_empty() => {
                Ok(Some(length(&self.translate(indexed.start)?, &self.translate(indexed.end)?)))
            }
            _ if walk.limits.is_empty()
                && walk.steps.iter().all(|step| matches!(step, Step::Yield { .. })) =>
            {
                Ok(Some(number(walk.steps.len() as u64)))
            }
            _ => Ok(None),
        }
    }

    /// The steps with their expressions translated, and how many items they may yield.
    pub(super) fn translate_walk(
        &mut self,
        walk: &Walk,
        guard: &Guard,
        shared: &SharedTerms,
    ) -> Translated<(Vec<Step>, Option<Bound>)> {
        // The walk's element carries the prefixes that a limit shares with it.
        let mut limits = walk.limits.clone();
        for limit in &mut limits {
            limit.guard.optional &= !guard.optional;
            limit.guard.condition.take_if(|own| Some(&*own) == guard.condition.as_ref());
            if limit.guard.views == guard.views {
                limit.guard.views = Views::default();
            }
        }
        let limit = self.first_that_applies(&limits, to_i64)?;
        let mut steps = walk.steps.clone();
        for e in in_steps(&mut steps) {
            *e = self.translate(e)?;
        }
        Ok((steps, bound(shared, limit)))
    }

    pub(super) fn walk(
        &mut self,
        walk: &Walk,
        guard: &Guard,
        when: Vec<Expr>,
        shared: &SharedTerms,
    ) -> Translated<Element> {
        let (steps, bound) = self.translate_walk(walk, guard, shared)?;
        let first = shared.items_before.clone();
        if first.is_none()
            && let [Step::For { variable, source, body }] = &steps[..]
            && let [Step::Yield { key, value }] = &body[..]
        {
            let item = Item { variable, key: key.as_ref(), value };
            if let Source::Range { start, end } = source {
                if key.is_none() {
                    return Ok(item.indexed(start, end, bound.as_ref(), when));
                }
            } else if let Some(bound) = bound.as_ref().filter(|bound| bound.is_length)
                && let Some(linked) = item.linked(source, bound)
            {
                return Ok(linked.when(when));
            }
        }
        // This also takes lists and trees with no size, since only a loop of our own is sure to end.
        Ok(custom_list::list(steps, bound, first).when(when))
    }
}

/// Combines the body's `size` and the walk's `limit`.
fn bound(shared: &SharedTerms, limit: Option<Selected>) -> Option<Bound> {
    let endless = || number(custom_list::MAX_ITEMS);
    let size = shared.size.as_ref().map(|size| {
        let is_length = shared.one_walk && size.when.is_none();
        Bound { items: size.or(endless()), is_length, is_exact: is_length }
    });
    let Some(limit) = limit else { return size };
    let items = match size {
        Some(size) => least(size.items, limit.or(endless())),
        None => limit.or(endless()),
    };
    Some(Bound { items, is_length: limit.when.is_none(), is_exact: false })
}

pub(super) fn least(a: Expr, b: Expr) -> Expr {
    if a == b {
        return a;
    }
    let (a, b) = (to_i64(a), to_i64(b));
    conditional(binary(a.clone(), BinaryOp::Less, b.clone()), a, b)
}

pub(super) fn length(start: &Expr, end: &Expr) -> Expr {
    match constant(start) {
        Some(0) => end.clone(),
        _ => binary(to_i64(end.clone()), BinaryOp::Subtract, to_i64(start.clone())),
    }
}

/// The one `yield` of a loop.
pub(super) struct Item<'a> {
    pub(super) variable: &'a str,
    pub(super) key: Option<&'a Key>,
    pub(super) value: &'a Shown,
}

impl Item<'_> {
    /// `ArrayItems` if the item is `pointer[i]`, else `IndexListItems`.
    fn indexed(
        &self,
        start: &Expr,
        end: &Expr,
        bound: Option<&Bound>,
        mut when: Vec<Expr>,
    ) -> Element {
        let from_zero = constant(start) == Some(0);
        let mut size = length(start, end);
        if let Some(bound) = bound {
            size = least(size, bound.items.clone());
        }
        // A debugger would take a negative size for a huge one. `size` has been checked.
        if constant(&size).is_none() && !bound.is_some_and(|b| b.is_exact && b.items == size) {
            when.push(binary(to_i64(size.clone()), BinaryOp::Greater, number(0)));
        }
        let size = Element::leaf("Size", size);
        let offset = |base: Expr| match from_zero {
            true => base,
            false => binary(base, BinaryOp::Add, to_i64(start.clone())),
        };

        if let ExprKind::Index { object, index } = &self.value.value.kind
            && is_local(&index.kind, self.variable)
            && !uses(object, self.variable)
            && self.value.format.length.is_none()
            && !self.value.format.style.is_some_and(crate::specifiers::is_encoding)
        {
            // MIEngine appends an offset as text, which without parentheses joins the last operand.
            let value = name(format!("({})", offset((**object).clone())));
            let first = Shown { value, format: self.value.format.clone() };
            let pointer = Element::leaf("ValuePointer", shown(&first));
            return Element::new("ArrayItems").when(when).holding([size, pointer]);
        }
        let mut value = self.value.clone();
        for e in in_shown(&mut value) {
            *e = substitute(e, self.variable, &offset(to_i64(name("$i"))));
        }
        let node = Element::leaf("ValueNode", shown(&value));
        Element::new("IndexListItems").when(when).holding([size, node])
    }

    /// `LinkedListItems` or `TreeItems`, if the node is all that the links and the item need.
    fn linked(&self, source: &Source, bound: &Bound) -> Option<Element> {
        let link = |tag, e: &Expr| Some(Element::leaf(tag, self.on_node(e)?));
        let (tag, head, links, stop) = match source {
            Source::List { head, next, end } => {
                // Only an exact size stops the debugger before the end node.
                if end.is_some() && !bound.is_exact {
                    return None;
                }
                ("LinkedListItems", head, vec![link("NextPointer", next)?], None)
            }
            Source::Tree { root, left, right, nil } => {
                let links = vec![link("LeftPointer", left)?, link("RightPointer", right)?];
                let stop = match nil {
                    Some(nil) => Some(binary(name("this"), BinaryOp::NotEqual, self.on_node(nil)?)),
                    None => None,
                };
                ("TreeItems", root, links, stop)
            }
            Source::Range { .. } => return None,
        };
        let mut step = [Step::Yield { key: self.key.cloned(), value: self.value.clone() }];
        for e in in_steps(&mut step) {
            *e = self.on_node(e)?;
        }
        let [Step::Yield { key, value }] = &step else { return None };
        let node = Element::leaf("ValueNode", shown(value))
            .with_some("Name", key.as_ref().map(label))
            .with_some("Condition", all(stop));
        let size = Element::leaf("Size", &bound.items);
        let head = Element::leaf("HeadPointer", head);
        Some(Element::new(tag).holding([size, head]).holding(links).holding([node]))
    }

    /// Rewrites `e` for evaluation with the node as `this`. `None` if it may need the container.
    pub(super) fn on_node(&self, e: &Expr) -> Option<Expr> {
        let mut needs_container = false;
        let rewritten = rewrite(e, &mut |e| {
            // A plain type name may be a typedef in the container.
            let names_own_type = e.parts().1.is_some_and(super::names::may_be_nested);
            let is_member = bare_name(e).is_some_and(|name| {
                name != "nullptr" && name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            });
            needs_container |= names_own_type || is_member || e.kind == ExprKind::This;
            match &e.kind {
                ExprKind::Member { object, arrow: true, scope: None, name: member }
                    if is_local(&object.kind, self.variable) =>
                {
                    Some(name(member))
                }
                kind => is_local(kind, self.variable).then(|| name("this")),
            }
        });
        (!needs_container).then_some(rewritten)
    }
}

/// An item's `Name`.
pub(super) fn label(key: &Key) -> String {
    match key {
        Key::Value(key) => format!("[{{{}}}]", shown(key)),
        Key::Label(label) => template(label),
    }
}
