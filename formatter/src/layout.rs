//! Layouts, as `binder.py` and `walks.py` take them. What only the heap commands use is left out.

use crate::expression::{Encoder, location};
use crate::json::{Json, comment, list};
use rookscope_schema::plan::{
    Body, Child, Guard, Guarded, IMPLIED_METHODS, LayoutPlan, Method, Step,
};
use rookscope_schema::{Expr, Key, Source, Views};

type Entries = Vec<(&'static str, Json)>;

/// One element of the script's list of layouts, under its comments and patterns.
pub(crate) fn entry(layout: &LayoutPlan) -> String {
    let place = layout.patterns.first().map(|first| location(&first.span)).unwrap_or_default();
    let file = place.rsplitn(3, ':').last().unwrap_or_default().to_owned();
    let encoder = Encoder { file };
    let mut entries = vec![("file", Json::from(&encoder.file))];
    entries.extend(layout.is_fallback.then_some(("built_in", true.into())));
    entries.extend(views(&layout.views));
    let implied = IMPLIED_METHODS.iter().filter_map(|it| layout.implied_method(it.0, it.1));
    for (key, methods) in [("methods", &layout.methods), ("implied", &implied.collect())] {
        if !methods.is_empty() {
            entries.push((key, Json::Lines(methods.iter().map(|it| encoder.method(it)).collect())));
        }
    }
    entries.push(("body", encoder.body(&layout.body)));

    let names: Vec<_> = layout.patterns.iter().map(|pattern| pattern.name.to_string()).collect();
    let heading = format!("layout {}", names.join(" | "));
    let comments = layout.comments.iter().chain([&heading]);
    let comments: String =
        comments.map(|line| format!("        # {}\n", comment(line.trim()))).collect();
    format!("{comments}        r'''{}''',\n", Json::Object(entries).block(2))
}

fn views(views: &Views) -> Entries {
    let lists = [("only", &views.only), ("except", &views.except)].into_iter();
    let given = lists.filter(|(_, names)| !names.is_empty());
    given.map(|(key, names)| (key, names.iter().collect())).collect()
}

impl Encoder {
    fn method(&self, method: &Method) -> Json {
        Json::Object(vec![
            ("name", (&method.name).into()),
            ("arity", method.arity.into()),
            ("value", self.expression(&method.body)),
        ])
    }

    fn statement(&self, kind: &str, guard: &Guard, content: Entries) -> Json {
        let mut entries = vec![("is", kind.into()), ("at", self.place(&guard.span))];
        entries.extend(guard.optional.then_some(("optional", true.into())));
        entries.extend(views(&guard.views));
        entries.extend(guard.condition.as_ref().map(|test| ("if", self.expression(test))));
        entries.extend(content);
        Json::Object(entries)
    }

    fn valued<T>(&self, kind: &str, all: &[Guarded<T>], value: fn(&Self, &T) -> Json) -> Vec<Json> {
        let statement = |each: &Guarded<T>| {
            self.statement(kind, &each.guard, vec![("value", value(self, &each.item))])
        };
        all.iter().map(statement).collect()
    }

    fn body(&self, body: &Body) -> Json {
        let mut lines = Vec::new();
        for Guarded { guard, item } in &body.checks {
            let holds = self.expression(&item.holds);
            let content = vec![("message", (&item.message).into()), ("value", holds)];
            lines.push(self.statement("check", guard, content));
        }
        lines.extend(self.valued("summary", &body.summaries, Self::template));
        lines.extend(self.valued("text", &body.texts, Self::shown));
        lines.extend(self.valued("size", &body.sizes, Self::expression));
        lines.extend(self.valued("capacity", &body.capacities, Self::expression));
        lines.extend(self.valued("pointer", &body.pointers, Self::expression));
        lines.extend(body.children.iter().map(|child| self.child(child)));
        Json::Lines(lines)
    }

    fn child(&self, Guarded { guard, item }: &Guarded<Child>) -> Json {
        let (kind, content) = match item {
            Child::Field { name, value } => {
                ("field", vec![("name", name.into()), ("value", self.shown(value))])
            }
            Child::Group { name, body } => {
                ("group", vec![("name", name.into()), ("body", self.body(body))])
            }
            Child::Expand(value) => ("expand", vec![("value", self.shown(value))]),
            Child::Walk(walk) => {
                let limits = Json::Lines(self.valued("limit", &walk.limits, Self::expression));
                ("walk", vec![("limits", limits), ("steps", self.steps(&walk.steps))])
            }
        };
        self.statement(kind, guard, content)
    }

    fn steps(&self, steps: &[Step]) -> Json {
        Json::Lines(steps.iter().filter_map(|step| self.step(step)).collect())
    }

    fn step(&self, step: &Step) -> Option<Json> {
        let sub = |operand: &Expr| self.expression(operand);
        Some(match step {
            Step::Var { name, value } => list!["var", name, sub(value)],
            Step::Assign { name, value } => list!["assign", name, sub(value)],
            Step::If { condition, then, otherwise } => {
                list!["if", sub(condition), self.steps(then), self.steps(otherwise)]
            }
            Step::While { condition, body } => list!["while", sub(condition), self.steps(body)],
            Step::For { variable, source, body } => {
                let body = self.steps(body);
                match source {
                    Source::Range { start, end } => {
                        list!["range", variable, sub(start), sub(end), body]
                    }
                    Source::List { head, next, end } => {
                        list!["list", variable, sub(head), sub(next), end.as_ref().map(sub), body]
                    }
                    Source::Tree { root, left, right, nil } => {
                        let nil = nil.as_ref().map(sub);
                        list!["tree", variable, sub(root), sub(left), sub(right), nil, body]
                    }
                }
            }
            Step::Break => list!["break"],
            Step::Yield { key: None, value } => list!["yield", self.shown(value)],
            Step::Yield { key: Some(Key::Value(key)), value } => {
                list!["yield", self.shown(value), self.shown(key)]
            }
            Step::Yield { key: Some(Key::Label(label)), value } => {
                list!["yield", self.shown(value), self.template(label)]
            }
            Step::Block { .. } => return None,
        })
    }
}
