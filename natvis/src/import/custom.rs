//! Translates `CustomListItems`, Natvis's small programs of variables and loops, into a walk.

use super::statements::{as_one, expressions, first_of, only_if, statement};
use super::text::{is_word, unquoted};
use super::xml::{self, commented, tag};
use super::{ImportResult, Importer, check_size, fail};
use crate::build::{bare_name, binary, expr, number, rewrite, unary};
use rookscope_schema::{BinaryOp, Expr, ExprKind, Span, Statement, StatementKind, UnaryOp};
use roxmltree::Node;

const COMPOUND: [BinaryOp; 10] = {
    use BinaryOp::*;
    [Add, Subtract, Multiply, Divide, Remainder, ShiftLeft, ShiftRight, BitAnd, BitOr, BitXor]
};

/// Code with its `++` and `--` taken out, since a layout's expressions have no side effects.
struct SideEffects {
    before: Vec<Statement>,
    text: String,
    after: Vec<Statement>,
}

impl SideEffects {
    fn new(text: &str, span: &Span) -> ImportResult<Self> {
        let mut found = Self { before: Vec::new(), text: String::new(), after: Vec::new() };
        let mut from = 0;
        for (at, c, _) in unquoted(text) {
            if at < from || !matches!(c, '+' | '-') || !text[at + 1..].starts_with(c) {
                continue;
            }
            let (left, right) = (text[from..at].trim_end(), text[at + 2..].trim_start());
            let stem = left.trim_end_matches(is_word);
            let rest = right.trim_start_matches(is_word);
            let (name, list, is_member) = match &left[stem.len()..] {
                "" => {
                    let is_member = rest.starts_with(['.', '[']) || rest.starts_with("->");
                    (&right[..right.len() - rest.len()], &mut found.before, is_member)
                }
                name => (name, &mut found.after, stem.ends_with('.') || stem.ends_with("->")),
            };
            if name.is_empty() || is_member || ["?", "&&", "||"].iter().any(|op| text.contains(op))
            {
                return fail(span, format!("`{c}{c}` must change a variable, unconditionally"));
            }
            let op = Some(if c == '+' { BinaryOp::Add } else { BinaryOp::Subtract });
            list.push(statement(
                StatementKind::Assign { name: name.into(), op, value: number(1) },
                span,
            ));
            found.text += &text[from..at];
            from = at + 2;
        }
        found.text += &text[from..];
        Ok(found)
    }

    fn around(self, middle: impl IntoIterator<Item = Statement>) -> Vec<Statement> {
        self.before.into_iter().chain(middle).chain(self.after).collect()
    }
}

/// The variable, the operator and the right side of `name op= value`.
fn assignment(text: &str) -> Option<(&str, Option<BinaryOp>, &str)> {
    let text = text.trim();
    let rest = text.trim_start_matches(is_word);
    let name = &text[..text.len() - rest.len()];
    let (symbol, value) = rest.split_once('=').filter(|(_, value)| !value.starts_with('='))?;
    let op = COMPOUND.into_iter().find(|op| op.symbol() == symbol.trim());
    (!name.is_empty() && (op.is_some() || symbol.trim().is_empty())).then_some((name, op, value))
}

fn negation(e: Expr) -> Expr {
    match e.kind {
        ExprKind::Unary { op: UnaryOp::Not, operand } => *operand,
        ExprKind::Binary { op: BinaryOp::Equal, left, right } => {
            binary(*left, BinaryOp::NotEqual, *right)
        }
        _ => unary(UnaryOp::Not, e),
    }
}

/// A loop that starts by deciding whether to break is a `while` with a condition.
fn repeat(condition: Option<Expr>, mut body: Vec<Statement>, span: &Span) -> Statement {
    let condition = condition.or_else(|| {
        let first = body.first().filter(|first| first.comments.is_empty())?;
        let stop = first.condition.clone().filter(|_| first.kind == StatementKind::Break)?;
        body.remove(0);
        Some(negation(stop))
    });
    let condition = condition.unwrap_or_else(|| expr(ExprKind::Bool(true)));
    statement(StatementKind::While { condition, body }, span)
}

impl Importer<'_> {
    pub(super) fn custom_list_items(&mut self, node: Node) -> ImportResult<Vec<Statement>> {
        let span = self.span(node);
        let is_variable = |s: &Statement| matches!(s.kind, StatementKind::Var { .. });
        let (variables, mut code): (Vec<_>, _) =
            self.code(node)?.into_iter().partition(is_variable);

        // A `Size` sees the variables' initial values, and a `limit` sees no variables.
        let mut limits = self.limits(node)?;
        for e in limits.iter_mut().flat_map(expressions) {
            for variable in variables.iter().rev() {
                let StatementKind::Var { name, value } = &variable.kind else { continue };
                *e = rewrite(e, &mut |e| (bare_name(e) == Some(name)).then(|| value.clone()));
                check_size(e)?;
            }
        }
        // A `Break` outside any loop ends the list.
        let in_loop =
            |step: Node| step.ancestors().any(|outer| matches!(tag(outer), "Loop" | "Skip"));
        if node.descendants().any(|step| tag(step) == "Break" && !in_loop(step)) {
            code.push(statement(StatementKind::Break, &span));
            code = vec![repeat(None, code, &span)];
        }
        Ok(vec![statement(StatementKind::Scope([limits, variables, code].concat()), &span)])
    }

    fn code(&mut self, parent: Node) -> ImportResult<Vec<Statement>> {
        let mut code = Vec::new();
        let mut steps = commented(parent, self.text).into_iter().peekable();
        let mut comments = Vec::new();
        while let Some((node, own)) = steps.next() {
            comments.extend(own);
            let span = self.span(node);
            let mut found = match tag(node) {
                "If" => {
                    let mut cases = vec![(self.condition(node)?, self.code(node)?)];
                    while let Some((branch, own)) =
                        steps.next_if(|(next, _)| matches!(tag(*next), "Elseif" | "Else"))
                    {
                        comments.extend(own);
                        cases.push((self.condition(branch)?, self.code(branch)?));
                    }
                    match &mut cases[..] {
                        [(when @ Some(_), body)] if matches!(&body[..], [only] if only.kind == StatementKind::Break) =>
                        {
                            vec![only_if(body.remove(0), when.take())]
                        }
                        _ => first_of(cases, &span),
                    }
                }
                "Loop" => vec![repeat(self.condition(node)?, self.code(node)?, &span)],
                // `Skip` only makes scrolling faster.
                "Size" | "Skip" => Vec::new(),
                _ => {
                    let steps = self.step(node, &span)?;
                    match self.condition(node)? {
                        None => steps,
                        condition => vec![only_if(as_one(steps, &span), condition)],
                    }
                }
            };
            if let Some(first) = found.first_mut() {
                first.comments.splice(..0, comments.drain(..));
            }
            code.extend(found);
        }
        Ok(code)
    }

    fn step(&mut self, node: Node, span: &Span) -> ImportResult<Vec<Statement>> {
        let kind = match tag(node) {
            "Variable" => {
                let (text, text_span) = self.required(node, "InitialValue")?;
                let value = self.expression(text, &text_span)?;
                StatementKind::Var { name: self.identifier(node)?.into(), value }
            }
            "Break" => StatementKind::Break,
            "Item" => {
                let effects = SideEffects::new(&xml::text(node), span)?;
                let value = self.shown(&effects.text, &self.text_span(node))?;
                let item = StatementKind::Yield { key: self.key(node)?, value };
                return Ok(effects.around([statement(item, span)]));
            }
            "Exec" => return self.exec(&xml::text(node), &self.text_span(node)),
            other => return fail(span, format!("`{other}` has no meaning in this place")),
        };
        Ok(vec![statement(kind, span)])
    }

    /// The assignments of an `Exec`, which commas separate.
    fn exec(&mut self, text: &str, span: &Span) -> ImportResult<Vec<Statement>> {
        let text = text.trim().trim_end_matches(';');
        let starts_statement = |rest: &str| {
            let first = rest.split(',').next().unwrap_or_default().trim();
            let steps = |op| first.strip_prefix(op).or(first.strip_suffix(op)).is_some();
            assignment(first).is_some() || steps("++") || steps("--")
        };
        let commas = unquoted(text)
            .into_iter()
            .filter(|&(_, c, depth)| matches!(c, ',' | ';') && depth == 0);
        let ends = commas.map(|(at, ..)| at).filter(|at| starts_statement(&text[at + 1..]));
        let mut code = Vec::new();
        let mut from = 0;
        for end in ends.chain([text.len()]) {
            let effects = SideEffects::new(&text[from..end], span)?;
            from = end + 1;
            // `a = b = 0` assigns from the right.
            let mut targets = Vec::new();
            let mut rest = effects.text.as_str();
            while let Some((name, op, value)) = assignment(rest) {
                targets.push((name.to_owned(), op));
                rest = value;
            }
            if rest.trim().is_empty() && targets.is_empty() {
                continue;
            }
            let mut value = self.expression(rest, span)?;
            let assignments = targets.into_iter().rev().map(|(name, op)| {
                let value = std::mem::replace(&mut value, crate::build::name(&name));
                statement(StatementKind::Assign { name, op, value }, span)
            });
            code.extend(effects.around(assignments));
        }
        Ok(code)
    }
}
