//! `CustomListItems`: any walk, with counters that make sure that it ends.

use super::conditions::{i64_literal, not, to_i64};
use super::display::{failure, shown};

use super::steps::{flatten, in_steps, substitute};
use super::variables::{Names, placeholder, simplify};
use super::walk::label;
use super::xml::Element;
use crate::build::{binary, conditional, constant, name, number, rewrite};
use rookscope_schema::plan::Step;
use rookscope_schema::{BinaryOp, Expr, ExprKind, Source};
use std::collections::BTreeMap;

/// Where a walk that has no size, and could go round for ever, is cut off.
pub(super) const MAX_ITEMS: u64 = 10_000_000;
/// The most iterations, of all loops together, between two items.
const MAX_STEPS: u64 = 1_000_000;
/// The path from the root to a node is kept in the bits of one variable.
const MAX_TREE_DEPTH: u64 = 62;

/// How many items a walk may yield.
pub(super) struct Bound {
    pub(super) items: Expr,
    /// Whether that can be given as its `Size`.
    pub(super) is_length: bool,
    /// Whether fewer items are a sign of damage.
    pub(super) is_exact: bool,
}

struct Writer {
    names: Names,
    variables: Vec<Element>,
    /// The name in the Natvis of each variable of the plan.
    renamed: BTreeMap<String, String>,
    /// The names of the variables that count iterations and items.
    steps: String,
    items: String,
    first: Option<Expr>,
    /// The condition that the bound allows another item.
    has_room: Option<Expr>,
    /// Whether a loop's condition is not enough to keep the items within the bound.
    guard_items: bool,
    /// Whether only declarations have been written so far.
    at_top: bool,
    loops: usize,
}

/// `first` is the number of the first item, if it is not 0.
pub(super) fn list(mut steps: Vec<Step>, bound: Option<Bound>, first: Option<Expr>) -> Element {
    simplify(&mut steps);
    let all_steps = flatten(&steps);
    let yields = all_steps.iter().filter(|step| matches!(step, Step::Yield { .. })).count();
    let has_loops =
        all_steps.iter().any(|step| matches!(step, Step::While { .. } | Step::For { .. }));
    let may_cycle = all_steps.iter().any(|step| {
        matches!(
            step,
            Step::While { .. }
                | Step::For { source: Source::List { .. } | Source::Tree { .. }, .. }
        )
    });
    let guard_items = yields > 1 || steps.iter().any(|step| !is_loop_or_variable(step));

    let expressions = in_steps(&mut steps);
    let mut names = Names::avoiding(
        expressions.iter().map(|e| &**e).chain(bound.iter().map(|b| &b.items)).chain(&first),
    );
    let (step_count, items) = (names.fresh("steps"), names.fresh("items"));
    let most = bound
        .as_ref()
        .map(|b| to_i64(b.items.clone()))
        .or((may_cycle || first.is_some()).then(|| number(MAX_ITEMS)));
    let mut writer = Writer {
        has_room: most.map(|most| binary(name(&items), BinaryOp::Less, most)),
        names,
        variables: Vec::new(),
        renamed: BTreeMap::new(),
        steps: if has_loops { step_count } else { String::new() },
        items,
        guard_items,
        first,
        at_top: true,
        loops: 0,
    };
    if has_loops {
        writer.variables.push(variable(&writer.steps, &number(0)));
    }
    if writer.has_room.is_some() {
        writer.variables.push(variable(&writer.items, &i64_literal(0)));
    }
    let mut code = writer.block(&steps);
    match (&bound, writer.has_room.clone()) {
        (Some(bound), has_room) if bound.is_exact => {
            code.push(message_item("corrupt", "fewer items than its size").when(has_room));
        }
        (None, Some(has_room)) if may_cycle => {
            code.push(message_item("error", "too many items").when([not(has_room)]))
        }
        _ => {}
    }
    let size = bound.filter(|bound| bound.is_exact).map(|bound| Element::leaf("Size", bound.items));
    Element::new("CustomListItems").holding(writer.variables).holding(size).holding(code)
}

fn is_loop_or_variable(step: &Step) -> bool {
    matches!(step, Step::Var { .. } | Step::While { .. } | Step::For { .. })
}

fn variable(name: &str, initial: &Expr) -> Element {
    Element::new("Variable").with("Name", name).with("InitialValue", initial)
}

fn exec(code: String) -> Element {
    Element::leaf("Exec", code)
}

/// A last item that says why there are no more.
fn message_item(kind: &str, message: &str) -> Element {
    Element::leaf("Item", failure(kind, message)).with("Name", format!("[{kind}]"))
}

fn compare(variable: &str, op: BinaryOp, value: u64) -> Expr {
    binary(name(variable), op, number(value))
}

impl Writer {
    fn named(&self, e: &Expr) -> Expr {
        rewrite(e, &mut |e| match &e.kind {
            ExprKind::Local(local) => self.renamed.get(local).map(name),
            _ => None,
        })
    }

    /// Declares a variable that has the value `initial` from this point of the code on.
    fn declare(&mut self, wanted: &str, initial: &Expr, code: &mut Vec<Element>) -> String {
        let fresh = self.names.fresh(wanted);
        if self.at_top {
            self.variables.push(variable(&fresh, initial));
        } else {
            self.variables.push(variable(&fresh, &placeholder(initial)));
            code.push(exec(format!("{fresh} = {initial}")));
        }
        self.renamed.insert(wanted.to_owned(), fresh.clone());
        fresh
    }

    /// Declares a variable of the generator's own, which cannot clash with one of the layout's.
    fn helper(&mut self, wanted: &str, initial: &Expr, code: &mut Vec<Element>) -> String {
        self.declare(&format!("{wanted} helper"), initial, code)
    }

    fn block(&mut self, steps: &[Step]) -> Vec<Element> {
        let mut code = Vec::new();
        for step in steps {
            self.at_top &= matches!(step, Step::Var { .. } | Step::For { .. });
            match step {
                Step::Var { name, value } => _ = self.declare(name, &self.named(value), &mut code),
                Step::Assign { name, value } => {
                    let target = self.renamed.get(name).unwrap_or(name);
                    code.push(exec(format!("{target} = {}", self.named(value))));
                }
                Step::If { condition, then, otherwise } => {
                    let condition = self.named(condition);
                    code.push(Element::new("If").when([condition]).holding(self.block(then)));
                    if !otherwise.is_empty() {
                        code.push(Element::new("Else").holding(self.block(otherwise)));
                    }
                }
                Step::While { condition, body } => {
                    self.repeat(self.named(condition), &mut code, |writer| writer.block(body));
                }
                Step::For { variable, source, body } => {
                    self.each(variable, source, body, &mut code)
                }
                Step::Break => code.push(Element::new("Break")),
                Step::Yield { .. } => code.extend(self.item(step)),
                Step::Block { .. } => {}
            }
        }
        code
    }

    fn item(&self, step: &Step) -> Vec<Element> {
        let mut step = [step.clone()];
        in_steps(&mut step).into_iter().for_each(|e| *e = self.named(e));
        let [Step::Yield { key, value }] = &step else { return Vec::new() };
        let position =
            self.first.clone().map(|first| binary(first, BinaryOp::Add, name(&self.items)));
        let label =
            key.as_ref().map(label).or(position.map(|position| format!("[{{{position}}}]")));
        let item = Element::leaf("Item", shown(value)).with_some("Name", label);
        let mut code = vec![item];
        code.extend(self.has_room.is_some().then(|| exec(format!("{}++", self.items))));
        code.extend((!self.steps.is_empty()).then(|| exec(format!("{} = 0", self.steps))));
        match &self.has_room {
            Some(has_room) if self.guard_items => {
                vec![Element::new("If").when([has_room.clone()]).holding(code)]
            }
            _ => code,
        }
    }

    /// A loop that also ends when the items or the steps run out.
    fn repeat(
        &mut self,
        condition: Expr,
        code: &mut Vec<Element>,
        body: impl FnOnce(&mut Self) -> Vec<Element>,
    ) {
        self.at_top = false;
        let out_of_steps = compare(&self.steps, BinaryOp::GreaterEqual, MAX_STEPS);
        let mut iteration = vec![
            exec(format!("{}++", self.steps)),
            Element::new("Break").when([out_of_steps.clone()]),
        ];
        self.loops += 1;
        iteration.extend(body(self));
        self.loops -= 1;
        let terms = self.has_room.iter().cloned().chain([condition]);
        code.push(Element::new("Loop").when(terms).holding(iteration));
        code.push(match self.loops {
            0 => {
                let stop = [
                    message_item("error", "the walk is too long or too deep"),
                    Element::new("Break"),
                ];
                Element::new("If").when([out_of_steps]).holding(stop)
            }
            _ => Element::new("Break").when([out_of_steps]),
        });
    }

    fn each(&mut self, variable: &str, source: &Source, body: &[Step], code: &mut Vec<Element>) {
        match source {
            Source::Range { start, end } => {
                let first = constant(start).map_or_else(|| to_i64(self.named(start)), i64_literal);
                let mut end = to_i64(self.named(end));
                let index = self.declare(variable, &first, code);
                if constant(&end).is_none() {
                    end = name(self.helper("end", &end, code));
                }
                self.repeat(binary(name(&index), BinaryOp::Less, end), code, |writer| {
                    writer.block(body).into_iter().chain([exec(format!("{index}++"))]).collect()
                });
            }
            Source::List { head, next, end } => {
                let node = self.declare(variable, &self.named(head), code);
                let end = end.as_ref().map(|end| self.named(end));
                self.repeat(is_node(name(&node), end.as_ref()), code, |writer| {
                    let advance = exec(format!("{node} = {}", writer.named(next)));
                    writer.block(body).into_iter().chain([advance]).collect()
                });
            }
            Source::Tree { root, left, right, nil } => {
                let nil = nil.as_ref().map(|nil| self.named(nil));
                let root = self.helper("root", &self.named(root), code);
                let node = self.declare(variable, &name(&root), code);
                let [left, right] = [left, right].map(|e| substitute(e, variable, &name(&node)));
                let links = [self.named(&left), self.named(&right)];
                self.in_order(&root, &node, links, nil.as_ref(), body, code);
            }
        }
    }

    /// Walks a tree in order. Natvis has no stack, so `path` has a leading 1, then a bit for each turn from the root, 1 for
    /// right; to go up, the walk follows the shortened path down again.
    fn in_order(
        &mut self,
        root: &str,
        node: &str,
        [left, right]: [Expr; 2],
        nil: Option<&Expr>,
        body: &[Step],
        code: &mut Vec<Element>,
    ) {
        let path = self.helper("path", &i64_literal(1), code);
        let bit = self.helper("bit", &i64_literal(0), code);
        let turned_right = |mask| binary(name(&path), BinaryOp::BitAnd, mask);
        let shallow = compare(&path, BinaryOp::Less, 1 << MAX_TREE_DEPTH);
        let has_path = compare(&path, BinaryOp::Greater, 0);
        let looping = |terms: Vec<Expr>, code: Vec<String>| {
            Element::new("Loop").when(terms).holding(code.into_iter().map(exec))
        };
        let descend = looping(
            vec![shallow.clone(), is_node(name(node), nil)],
            vec![format!("{node} = {left}"), format!("{path} = {path} * 2")],
        );
        let climb = looping(vec![turned_right(number(1))], vec![format!("{path} = {path} / 2")]);
        let top_bit = looping(
            vec![binary(
                name(&bit),
                BinaryOp::LessEqual,
                binary(name(&path), BinaryOp::Divide, number(2)),
            )],
            vec![format!("{bit} = {bit} * 2")],
        );
        let child = conditional(turned_right(name(&bit)), right.clone(), left.clone());
        let follow = looping(
            vec![compare(&bit, BinaryOp::Greater, 1)],
            vec![format!("{bit} = {bit} / 2"), format!("{node} = {child}")],
        );
        let too_deep = [exec(format!("{} = {MAX_STEPS}", self.steps)), Element::new("Break")];
        self.repeat(has_path.clone(), code, |writer| {
            let mut iteration = vec![
                descend,
                Element::new("If").when([is_node(name(node), nil)]).holding(too_deep),
                climb,
                exec(format!("{path} = {path} / 2")),
                Element::new("Break").when([not(has_path)]),
                exec(format!("{bit} = 1")),
                top_bit,
                exec(format!("{node} = {root}")),
                follow,
            ];
            iteration.extend(writer.block(body));
            iteration.extend(
                [format!("{node} = {right}"), format!("{path} = {path} * 2 + 1")].map(exec),
            );
            iteration
        });
    }
}

fn is_node(pointer: Expr, end: Option<&Expr>) -> Expr {
    let differs = |other| binary(pointer.clone(), BinaryOp::NotEqual, other);
    match end {
        Some(end) => binary(differs(number(0)), BinaryOp::And, differs(end.clone())),
        None => differs(number(0)),
    }
}
