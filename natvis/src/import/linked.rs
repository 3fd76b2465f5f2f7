//! Translates `LinkedListItems` and `TreeItems` into `for` loops over a `list` or a `tree`.

use super::entry::views;
use super::intrinsic::is_fundamental;
use super::statements::{only_if, statement};
use super::xml::{self, children, flag, tag};
use super::{ImportResult, Importer};
use crate::build::{bare_name, binary, conditional, expr, member, name, rewrite, unary};
use crate::parts::in_item;
use rookscope_schema::{
    BinaryOp, Expr, ExprKind, Key, Piece, Source, Statement, StatementKind, TypeName, UnaryOp,
};
use roxmltree::Node;

const NODE: &str = "node";

/// Whether a name is written as constants and globals are.
fn may_be_global(name: &str) -> bool {
    let capital_after = |prefix| {
        name.strip_prefix(prefix).is_some_and(|rest: &str| rest.starts_with(char::is_uppercase))
    };
    name.starts_with("g_")
        || capital_after('k')
        || capital_after('g')
        || (name.len() > 2 && !name.contains(char::is_lowercase))
}

/// A type's name as seen from inside the class of `*node`, if it is written as typedefs are.
fn inside_node(name: &TypeName, node: &Expr) -> Option<TypeName> {
    let inner = |inner: &TypeName| inside_node(inner, node).map(Box::new);
    Some(match name {
        TypeName::Pointer(target) => TypeName::Pointer(inner(target)?),
        TypeName::Reference(target) => TypeName::Reference(inner(target)?),
        TypeName::Const(target) => TypeName::Const(inner(target)?),
        _ => {
            let is_typedef = |word: &&str| {
                let endings = ["type", "pointer", "reference", "ptr", "_t"];
                endings.iter().any(|ending| word.to_lowercase().ends_with(ending))
            };
            let word = name.as_plain().filter(is_typedef).filter(|_| !is_fundamental(name))?;
            let class = TypeName::Decltype(Box::new(unary(UnaryOp::Dereference, node.clone())));
            TypeName::Named { scope: Some(Box::new(class)), name: word.into(), arguments: None }
        }
    })
}

fn has_typedef_cast(e: &Expr) -> bool {
    let node = name(NODE);
    e.any(&|kind| matches!(kind, ExprKind::Cast { to, .. } if inside_node(to, &node).is_some()))
}

/// The embedded node that a circular list comes back to, if `head` is that node's `next` link.
///
/// Natvis can only end a list at a null pointer or by its size, so Visual Studio would show this
/// sentinel as an item and then go round for ever.
fn sentinel(head: &Expr, next: &Expr) -> Option<Expr> {
    fn without_casts(e: &Expr) -> &Expr {
        match &e.kind {
            ExprKind::Cast { operand, .. } => without_casts(operand),
            _ => e,
        }
    }
    match &without_casts(head).kind {
        ExprKind::Member { object, arrow: false, name, .. }
            if bare_name(without_casts(next)) == Some(name) =>
        {
            Some(unary(UnaryOp::AddressOf, (**object).clone()))
        }
        _ => None,
    }
}

impl Importer<'_> {
    /// An expression that Natvis evaluates as a member of the node that `pointer` points at.
    fn on_node(&self, e: &Expr, pointer: &Expr) -> Expr {
        rewrite(e, &mut |e| {
            let pointer = Expr { span: e.span.clone(), ..pointer.clone() };
            let kind = match &e.kind {
                ExprKind::This => return Some(pointer),
                ExprKind::Call { name, arguments } if !self.is_global_function(name) => {
                    let arguments = arguments.iter().map(|e| self.on_node(e, &pointer)).collect();
                    let object = Box::new(unary(UnaryOp::Dereference, pointer));
                    ExprKind::Method { object, name: name.clone(), arguments }
                }
                // In `(count) - 1`, a plain name is taken for a member of the node, not for a type.
                ExprKind::Ambiguous { name, as_value, .. }
                    if name.as_plain().is_some_and(|n| !n.ends_with("_t")) =>
                {
                    return Some(self.on_node(as_value, &pointer));
                }
                ExprKind::Ambiguous { as_type, .. } => {
                    return Some(self.on_node(as_type, &pointer));
                }
                // A typedef of the node's class hides one of the container's. Each such cast doubles
                // its operand, so of nested ones only the innermost is treated so.
                ExprKind::Cast { style, to, operand }
                    if let Some(own) = inside_node(to, &pointer)
                        && !has_typedef_cast(operand) =>
                {
                    let operand = Box::new(self.on_node(operand, &pointer));
                    let cast = |to| Expr {
                        kind: ExprKind::Cast {
                            style: *style,
                            to: Box::new(to),
                            operand: operand.clone(),
                        },
                        span: e.span.clone(),
                    };
                    ExprKind::Either(vec![cast(own), cast((**to).clone())])
                }
                _ => {
                    let word = bare_name(e)?;
                    let own = member(pointer, true, word);
                    if !may_be_global(word) {
                        return Some(own);
                    }
                    ExprKind::Either(vec![own, e.clone()])
                }
            };
            Some(Expr { kind, span: e.span.clone() })
        })
    }

    /// The `Size` elements as `limit`s, since Visual Studio lets such a walk end with fewer items.
    pub(super) fn limits(&mut self, node: Node) -> ImportResult<Vec<Statement>> {
        let limit = |size| {
            let limit =
                statement(StatementKind::Limit(self.expression_in(size)?), &self.span(size));
            let optional = flag(size, "Optional") == Some(true);
            Ok(Statement { optional, views: views(size), ..only_if(limit, self.condition(size)?) })
        };
        children(node, "Size").into_iter().map(limit).collect()
    }

    /// An item's `Name`. `[{key}]` is a key, which can be looked up.
    pub(super) fn key(&mut self, item: Node) -> ImportResult<Option<Key>> {
        let Some((text, span)) = self.attribute(item, "Name") else { return Ok(None) };
        let label = self.template(text, &span)?;
        Ok(match &label[..] {
            [] => None,
            [Piece::Text(open), Piece::Value(key), Piece::Text(close)]
                if open == "[" && close == "]" =>
            {
                Some(Key::Value(key.clone()))
            }
            _ => Some(Key::Label(label)),
        })
    }

    pub(super) fn linked_items(&mut self, node: Node) -> ImportResult<Vec<Statement>> {
        let span = self.span(node);
        let variable = name(NODE);
        let value_node = self.child(node, "ValueNode")?;
        let text = xml::text(value_node);
        let text = if text.trim().is_empty() { "this" } else { &text };
        let mut value = self.shown(text, &self.text_span(value_node))?;
        let mut key = self.key(value_node)?;
        in_item(&mut key, &mut value).into_iter().for_each(|e| *e = self.on_node(e, &variable));
        let mut item = statement(StatementKind::Yield { key, value }, &span);
        let condition = self.condition(value_node)?;

        let head = self.expression_in(self.child(node, "HeadPointer")?)?;
        let mut end = None;
        if tag(node) == "LinkedListItems" && children(node, "Size").is_empty() {
            end = sentinel(&head, &self.expression_in(self.child(node, "NextPointer")?)?);
        }
        let mut link = |tag| {
            let link = self.expression_in(self.child(node, tag)?)?;
            Ok(self.on_node(&link, &variable))
        };
        let source = if tag(node) == "LinkedListItems" {
            let next = link("NextPointer")?;
            item = only_if(item, condition.map(|e| self.on_node(&e, &variable)));
            Source::List { head, next, end }
        } else {
            // A node that fails the condition is a leaf's sentinel: the walk does not enter it.
            let [root, left, right] =
                [head, link("LeftPointer")?, link("RightPointer")?].map(|pointer| {
                    let Some(condition) = &condition else { return pointer };
                    let is_node =
                        binary(pointer.clone(), BinaryOp::And, self.on_node(condition, &pointer));
                    conditional(is_node, pointer, expr(ExprKind::Null))
                });
            Source::Tree { root, left, right, nil: None }
        };
        let mut body = self.limits(node)?;
        body.push(statement(
            StatementKind::For { variable: NODE.into(), source, body: vec![item] },
            &span,
        ));
        Ok(body)
    }
}
