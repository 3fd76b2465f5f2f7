//! Translates `ArrayItems` and `IndexListItems` into `for` loops over a range.

use super::entry::views;
use super::statements::{first_of, only_if, statement, unused_name};
use super::xml::{self, children, flag};
use super::{ImportResult, Importer};
use crate::build::{binary, cast, conditional, constant, expr, join, name, number, rewrite};
use crate::parts::in_shown;
use rookscope_schema::{
    BinaryOp, Expr, ExprKind, Format, Key, Piece, Shown, Source, Span, Statement, StatementKind,
    TypeName, Views,
};
use roxmltree::Node;

/// A `Rank` that depends on the type becomes a case for each rank up to this one.
const VARIABLE_RANKS: u64 = 4;
const MAX_RANK: u64 = 32;

fn is_index(kind: &ExprKind) -> bool {
    matches!(kind, ExprKind::Capture(name) if name == "i")
}

fn with_index(e: &Expr, index: &Expr) -> Expr {
    rewrite(e, &mut |e| is_index(&e.kind).then(|| Expr { span: e.span.clone(), ..index.clone() }))
}

/// `e` with the number of a dimension for `$i`, and `$i == 0 ? rows : columns` simplified.
fn for_dimension(e: &Expr, dimension: u64) -> Expr {
    let mut e = with_index(e, &number(dimension));
    while let ExprKind::Conditional { condition, then, otherwise } = &e.kind {
        let holds = match &condition.kind {
            ExprKind::Binary { op: BinaryOp::Equal, left, right } => {
                constant(left).zip(constant(right)).map(|(left, right)| left == right)
            }
            _ => constant(condition).map(|value| value != 0),
        };
        let Some(holds) = holds else { break };
        e = if holds { (**then).clone() } else { (**otherwise).clone() };
    }
    e
}

/// A range alone would be empty if its end is negative. With a `limit` that is reported as damage.
fn range(variable: &str, end: Expr, body: Vec<Statement>, span: &Span) -> Vec<Statement> {
    let limit =
        constant(&end).is_none().then(|| statement(StatementKind::Limit(end.clone()), span));
    let source = Source::Range { start: number(0), end };
    let walk = statement(StatementKind::For { variable: variable.into(), source, body }, span);
    limit.into_iter().chain([walk]).collect()
}

/// The shape of an `ArrayItems`.
struct ArrayShape {
    size: Expr,
    lower_bound: Option<Expr>,
    column_major: bool,
}

impl ArrayShape {
    /// The items in the order of memory, labelled with their coordinates.
    fn walk(&self, rank: u64, pointer: &Shown, span: &Span) -> Vec<Statement> {
        let used = || [&self.size, &pointer.value].into_iter().chain(&self.lower_bound);
        let variable = unused_name("i", used());
        let mut body = Vec::new();
        let mut sizes: Vec<_> = (0..rank).map(|d| for_dimension(&self.size, d)).collect();
        if rank > 1 {
            for (dimension, size) in sizes.iter_mut().enumerate() {
                let extent = unused_name(&format!("extent{dimension}"), used());
                let value = std::mem::replace(size, name(&extent));
                body.push(statement(StatementKind::Let { name: extent, value }, span));
            }
        }
        let mut label = Vec::new();
        for dimension in 0..sizes.len() {
            let (before, after) = (&sizes[..dimension], &sizes[dimension + 1..]);
            let (faster, slower) =
                if self.column_major { (before, after) } else { (after, before) };
            let mut at = name(&variable);
            if let Some(stride) = join(BinaryOp::Multiply, faster.iter().cloned()) {
                at = binary(at, BinaryOp::Divide, stride);
            }
            if !slower.is_empty() {
                at = binary(at, BinaryOp::Remainder, sizes[dimension].clone());
            }
            let lower = self.lower_bound.as_ref().map(|e| for_dimension(e, dimension as u64));
            if let Some(lower) = lower.filter(|lower| constant(lower) != Some(0)) {
                at = binary(at, BinaryOp::Add, lower);
            }
            label.push(Piece::Text(if dimension == 0 { "[" } else { "," }.into()));
            label.push(Piece::Value(Shown { value: at, format: Format::default() }));
        }
        label.push(Piece::Text("]".into()));
        let is_plain =
            rank == 1 && self.lower_bound.as_ref().is_none_or(|e| constant(e) == Some(0));

        let (object, index) = (Box::new(pointer.value.clone()), Box::new(name(&variable)));
        let value =
            Expr { kind: ExprKind::Index { object, index }, span: pointer.value.span.clone() };
        let value = Shown { value, format: Format { length: None, ..pointer.format.clone() } };
        let item = StatementKind::Yield { key: (!is_plain).then_some(Key::Label(label)), value };
        // The product of two negative extents would pass for a size.
        for extent in sizes.iter().filter(|_| rank > 1) {
            let signed = cast(TypeName::plain("long long"), extent.clone());
            let limit = statement(StatementKind::Limit(extent.clone()), span);
            body.push(only_if(limit, Some(binary(signed, BinaryOp::Less, number(0)))));
        }
        let count = join(BinaryOp::Multiply, sizes).unwrap_or_else(|| number(0));
        body.extend(range(&variable, count, vec![statement(item, span)], span));
        body
    }
}

impl Importer<'_> {
    /// One expression for the first `Size` that applies. It is 0 if none does.
    fn size(&mut self, node: Node) -> ImportResult<Expr> {
        self.child(node, "Size")?;
        let mut size: Option<Expr> = None;
        for element in children(node, "Size").into_iter().rev() {
            if views(element) != Views::default() {
                self.warn(
                    &self.span(element),
                    "a `Size` for some views is read as in the default view",
                );
                if !views(element).admit(None) {
                    continue;
                }
            }
            let mut value = self.expression_in(element)?;
            if let Some(condition) = self.condition(element)? {
                value = conditional(condition, value, size.clone().unwrap_or_else(|| number(0)));
            }
            size = Some(match size {
                Some(rest) if flag(element, "Optional") == Some(true) => {
                    Expr { span: value.span.clone(), ..expr(ExprKind::Either(vec![value, rest])) }
                }
                _ => value,
            });
        }
        Ok(size.unwrap_or_else(|| number(0)))
    }

    /// Each child of this kind, with its condition.
    fn cases(&mut self, node: Node, tag: &str) -> ImportResult<Vec<(Option<Expr>, Shown)>> {
        self.child(node, tag)?;
        let case = |element| Ok((self.condition(element)?, self.shown_in(element)?));
        children(node, tag).into_iter().map(case).collect()
    }

    pub(super) fn array_items(&mut self, node: Node) -> ImportResult<Vec<Statement>> {
        let span = self.span(node);
        let mut optional =
            |tag| children(node, tag).pop().map(|e| self.expression_in(e)).transpose();
        let (rank, lower_bound) = (optional("Rank")?, optional("LowerBound")?);
        let column_major =
            children(node, "Direction").iter().any(|e| xml::text(*e).trim() == "Backward");
        let shape = ArrayShape { size: self.size(node)?, lower_bound, column_major };
        let rank = rank.unwrap_or_else(|| number(1));
        let walk = |pointer: &Shown| match constant(&rank) {
            Some(rank @ 1..=MAX_RANK) => shape.walk(rank, pointer, &span),
            _ => {
                let is = |value| Some(binary(rank.clone(), BinaryOp::Equal, number(value)));
                let cases = (1..=VARIABLE_RANKS).map(|n| (is(n), shape.walk(n, pointer, &span)));
                let value = Shown { value: rank.clone(), format: Format::default() };
                let notice = StatementKind::Field { name: "[unsupported rank]".into(), value };
                first_of(cases.chain([(None, vec![statement(notice, &span)])]).collect(), &span)
            }
        };
        let pointers = self.cases(node, "ValuePointer")?.into_iter();
        Ok(first_of(
            pointers.map(|(condition, pointer)| (condition, walk(&pointer))).collect(),
            &span,
        ))
    }

    pub(super) fn index_list_items(&mut self, node: Node) -> ImportResult<Vec<Statement>> {
        let span = self.span(node);
        let size = self.size(node)?;
        let mut cases = self.cases(node, "ValueNode")?;
        let by_item = cases.iter().any(|(when, _)| when.as_ref().is_some_and(|e| e.any(&is_index)));
        let mut used: Vec<_> = (cases.iter_mut())
            .flat_map(|(when, value)| in_shown(value).into_iter().chain(when))
            .collect();
        let variable = unused_name("i", used.iter().map(|e| &**e));
        used.iter_mut().for_each(|e| **e = with_index(e, &name(&variable)));

        let walk = |body| range(&variable, size.clone(), body, &span);
        let items = cases.into_iter().map(|(condition, value)| {
            (condition, vec![statement(StatementKind::Yield { key: None, value }, &span)])
        });
        // A condition outside the loop leaves the walk its random access.
        Ok(match by_item {
            true => walk(first_of(items.collect(), &span)),
            false => {
                first_of(items.map(|(condition, item)| (condition, walk(item))).collect(), &span)
            }
        })
    }
}
