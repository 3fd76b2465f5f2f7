//! The contents of the `Expand` of an entry for MIEngine.

use super::{Part, as_utf32, is_own_object, is_terminated, with_style_only};
use crate::build::{bare_name, binary, constant, expr, name, number, unary};
use crate::generate::Translated;
use crate::generate::body::{SharedTerms, label_of};
use crate::generate::conditions::{not, to_i64};
use crate::generate::custom_list::{Bound, MAX_ITEMS};
use crate::generate::display::{is_unconditional, shown};
use crate::generate::entry::EntryWriter;
use crate::generate::steps::substitute;
use crate::generate::walk::{Item, least, length};
use crate::generate::xml::Element;
use rookscope_schema::plan::{Body, Child, Guarded, Step};
use rookscope_schema::{BinaryOp, Expr, ExprKind, Format, Key, Shown, Source, UnaryOp};

const ITEMS_MISSING: &str = "items not shown";

impl EntryWriter<'_> {
    pub(super) fn miengine_children(
        &mut self,
        body: &Body,
        shared: &SharedTerms,
    ) -> Translated<Vec<Part>> {
        let mut parts = Vec::new();
        // How many items the earlier walks have, if that is a constant.
        let mut items_before = Some(0);
        for child in &body.children {
            let written = self.miengine_statement(&child.guard, |writer| {
                writer.miengine_child(child, shared, items_before)
            });
            parts.extend(match (written, &child.item) {
                (Ok(written), _) => written,
                (Err(reason), _) if !self.replace_unsupported_fields => return Err(reason),
                (_, Child::Field { name, .. }) => vec![Part::note(&format!("{name} not shown"))],
                _ => vec![Part::note(ITEMS_MISSING)],
            });
            if let Child::Walk(walk) = &child.item
                && is_unconditional(&child.guard)
            {
                let is_fixed = walk.steps.iter().all(|step| matches!(step, Step::Yield { .. }));
                items_before = items_before.filter(|_| is_fixed).map(|n| n + walk.steps.len());
            }
        }
        Ok(parts.into_iter().map(|part| part.when(shared.checks_pass())).collect())
    }

    fn miengine_child(
        &mut self,
        child: &Guarded<Child>,
        shared: &SharedTerms,
        items_before: Option<usize>,
    ) -> Translated<Vec<Part>> {
        Ok(match &child.item {
            Child::Field { name, value } => field(name, &self.translate_shown(value)?),
            Child::Expand(value) => expand(&self.translate_shown(value)?),
            Child::Group { name, .. } => vec![Part::note(&format!("{name} not shown"))],
            Child::Walk(walk) => {
                let (steps, bound) = self.translate_walk(walk, &child.guard, shared)?;
                items_before
                    .and_then(|first| collection(&steps, bound.as_ref(), first))
                    .unwrap_or_else(|| vec![Part::note(ITEMS_MISSING)])
            }
        })
    }
}

fn field(label: &str, value: &Shown) -> Vec<Part> {
    let Some((wide, is_wide)) = as_utf32(value) else { return items(label, value) };
    let forms = [(&wide, is_wide.clone()), (value, not(is_wide))].into_iter();
    let with = |(value, when): (_, Expr)| {
        items(label, value).into_iter().map(move |part| part.when([when.clone()]))
    };
    forms.flat_map(with).collect()
}

/// One `Item`, or two for a string with a length: for where it ends there, and where it does not.
fn items(label: &str, value: &Shown) -> Vec<Part> {
    let item = |label: &str| {
        let element = Element::leaf("Item", shown(&with_style_only(value)));
        Part::new(element.with("Name", label_of(label)), [value.value.clone()])
    };
    if value.format.length.is_none() {
        return vec![item(label)];
    }
    let inexact = item(&format!("{label} (length ignored)"));
    match is_terminated(value) {
        Some(terminated) => {
            let unterminated = not(terminated.clone());
            vec![item(label).when([terminated]), inexact.when([unterminated])]
        }
        None => vec![inexact],
    }
}

fn expand(value: &Shown) -> Vec<Part> {
    if is_own_object(value) {
        // MIEngine adds a "[Raw View]" of its own.
        return Vec::new();
    }
    let Some(length) = value.format.length.as_deref() else {
        let element = Element::leaf("ExpandedItem", shown(&with_style_only(value)));
        return vec![Part::new(element, [value.value.clone()])];
    };
    let (object, index) = (Box::new(value.value.clone()), Box::new(name("$i")));
    let element =
        Shown { value: expr(ExprKind::Index { object, index }), format: Format::default() };
    vec![index_list(length.clone(), &element, value.value.clone())]
}

/// `None` if the walk would need `CustomListItems`, which MIEngine ignores.
fn collection(steps: &[Step], bound: Option<&Bound>, first: usize) -> Option<Vec<Part>> {
    let [Step::For { variable, source, body }] = steps else {
        let numbered = (first..).zip(steps).map(|(position, step)| match step {
            Step::Yield { key: None, value } => {
                let within = |bound: &Bound| {
                    binary(number(position as u64), BinaryOp::Less, to_i64(bound.items.clone()))
                };
                let parts = field(&format!("[{position}]"), value).into_iter();
                Some(parts.map(|part| part.when(bound.map(within))).collect::<Vec<_>>())
            }
            _ => None,
        });
        return Some(numbered.collect::<Option<Vec<_>>>()?.concat());
    };
    // MIEngine numbers the items of each collection from 0.
    let ([Step::Yield { key, value }], 0) = (&body[..], first) else { return None };
    // MIEngine labels every item with its position, so show the object that also holds the key.
    let holder = key.as_ref().and_then(|key| holder_of(key, value));
    if holder.is_none() && value.format.length.is_some() {
        return None;
    }
    let note = (key.is_some() && holder.is_none()).then(|| Part::note("keys not shown"));
    let value = holder.unwrap_or_else(|| with_style_only(value));
    let items = match source {
        Source::Range { start, end } => indexed(variable, start, end, &value, bound),
        _ => linked(&Item { variable, key: None, value: &value }, source, bound)?,
    };
    Some(note.into_iter().chain([items]).collect())
}

/// The object of which both the key and the value are members.
fn holder_of(key: &Key, value: &Shown) -> Option<Shown> {
    let Key::Value(key) = key else { return None };
    let parent = |e: &Expr| match &e.kind {
        ExprKind::Member { object, arrow: true, .. } => {
            Some(unary(UnaryOp::Dereference, (**object).clone()))
        }
        ExprKind::Member { object, .. } => Some((**object).clone()),
        _ => None,
    };
    let holder =
        parent(&key.value).filter(|holder| Some(holder) == parent(&value.value).as_ref())?;
    Some(Shown { value: holder, format: Format::default() })
}

/// Never `ArrayItems`: for those MIEngine builds a cast from the name of the elements' type, which
/// fails if they are arrays, or if their type is local to a function.
fn indexed(variable: &str, start: &Expr, end: &Expr, value: &Shown, bound: Option<&Bound>) -> Part {
    let size = bound.into_iter().fold(length(start, end), |size, b| least(size, b.items.clone()));
    let index = match constant(start) {
        Some(0) => to_i64(name("$i")),
        _ => binary(to_i64(name("$i")), BinaryOp::Add, to_i64(start.clone())),
    };
    let element = Shown { value: substitute(&value.value, variable, &index), ..value.clone() };
    index_list(size, &element, substitute(&value.value, variable, &to_i64(number(0))))
}

/// `sample` binds if the element does, and does not use `$i`.
fn index_list(size: Expr, element: &Shown, sample: Expr) -> Part {
    // The cast is for a `uint8_t`, which GDB prints as a number and a character.
    let contents =
        [Element::leaf("Size", to_i64(size.clone())), Element::leaf("ValueNode", shown(element))];
    Part::new(Element::new("IndexListItems").holding(contents), [size, sample])
}

fn linked(item: &Item, source: &Source, bound: Option<&Bound>) -> Option<Part> {
    // A link has to be a member's name. MIEngine itself casts it to the type of the head.
    let link = |tag, mut e: &Expr| {
        while let ExprKind::Cast { operand, .. } = &e.kind {
            e = operand;
        }
        let member = item.on_node(e)?;
        bare_name(&member).filter(|name| *name != "this").map(|name| Element::leaf(tag, name))
    };
    let is_exact = bound.is_some_and(|bound| bound.is_exact);
    let (tag, head, links) = match source {
        // MIEngine knows no end node, so only an exact size stops it there.
        Source::List { head, next, end } if end.is_none() || is_exact => {
            ("LinkedListItems", head, vec![link("NextPointer", next)?])
        }
        // It fails on a tree that has fewer nodes than its `Size`, and would show nil nodes.
        Source::Tree { root, left, right, nil: None } if is_exact => {
            ("TreeItems", root, vec![link("LeftPointer", left)?, link("RightPointer", right)?])
        }
        _ => return None,
    };
    // Without a `Size`, it stops after 50 items and does not say so.
    let size = bound.map_or(number(MAX_ITEMS), |bound| to_i64(bound.items.clone()));
    let mut value = Shown { value: item.on_node(&item.value.value)?, ..item.value.clone() };
    if value.value == unary(UnaryOp::Dereference, name("this")) {
        value.value = name("this");
    }
    let element = Element::new(tag)
        .holding([Element::leaf("Size", size), Element::leaf("HeadPointer", head)])
        .holding(links)
        .holding([Element::leaf("ValueNode", shown(&value))]);
    Some(Part::new(element, [substitute(&item.value.value, item.variable, head)]))
}
