use super::{Commas, Escaped, Label};
use crate::{
    File, Format, Function, Key, Pattern, Piece, Priority, Shown, Source, Statement,
    StatementKind as Kind, Views,
};
use std::fmt::{self, Display};

impl Display for File {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut started = !self.comments.is_empty();
        comments(&self.comments, 0, f)?;
        if started
            && self.functions.is_empty()
            && self.layouts.is_empty()
            && self.allocators.is_empty()
        {
            // Without a blank line, the comments would belong to the first item when parsed again.
            return writeln!(f);
        }
        let mut paragraph = |lines: &[String], f: &mut fmt::Formatter| {
            f.write_str(if std::mem::replace(&mut started, true) { "\n" } else { "" })?;
            comments(lines, 0, f)
        };
        for (index, function) in self.functions.iter().enumerate() {
            if index == 0 || !function.comments.is_empty() {
                paragraph(&function.comments, f)?;
            }
            writeln!(f, "{}{function};", if function.optional { "optional " } else { "" })?;
        }
        for layout in &self.layouts {
            paragraph(&layout.comments, f)?;
            write!(f, "{}layout {} ", layout.views, alternatives(&layout.patterns))?;
            block(&layout.body, 0, f)?;
            writeln!(f)?;
        }
        for allocator in &self.allocators {
            paragraph(&allocator.comments, f)?;
            write!(f, "allocator {}", allocator.name)?;
            allocator.header.iter().try_for_each(|header| write!(f, ": {header}"))?;
            if !allocator.instances.is_empty() {
                write!(f, " for {}", alternatives(&allocator.instances))?;
            }
            f.write_str(" ")?;
            block(&allocator.body, 0, f)?;
            writeln!(f)?;
        }
        Ok(())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parameter = |(index, name): (usize, &String)| match self.parameter_types.get(index) {
            Some(Some(ty)) => format!("{name}: {ty}"),
            _ => name.clone(),
        };
        let parameters: Vec<_> = self.parameters.iter().enumerate().map(parameter).collect();
        write!(f, "fn {}({}) = {}", self.name, Commas(&parameters), self.body)
    }
}

impl Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.name, if self.exact { " exact" } else { "" })?;
        match self.priority {
            Priority::Medium => Ok(()),
            other => write!(f, " priority({})", Priority::WORDS[other as usize].0),
        }
    }
}

impl Display for Views {
    /// As prefixes, each followed by a space.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (word, names) in [("only", &self.only), ("except", &self.except)] {
            let names: Vec<_> = names.iter().map(|name| Label(name)).collect();
            if !names.is_empty() {
                write!(f, "{word}({}) ", Commas(&names))?;
            }
        }
        Ok(())
    }
}

fn alternatives(patterns: &[Pattern]) -> String {
    let all: Vec<_> = patterns.iter().map(Pattern::to_string).collect();
    let fits = all.iter().map(|pattern| pattern.len() + 3).sum::<usize>() <= 90;
    all.join(if fits { " | " } else { "\n     | " })
}

fn comments(lines: &[String], indent: usize, f: &mut fmt::Formatter) -> fmt::Result {
    let mut lines = lines.iter().flat_map(|comment| comment.split('\n'));
    lines.try_for_each(|line| writeln!(f, "{:indent$}{}", "", format!("// {line}").trim_end()))
}

fn block(body: &[Statement], indent: usize, f: &mut fmt::Formatter) -> fmt::Result {
    if body.is_empty() {
        return f.write_str("{}");
    }
    writeln!(f, "{{")?;
    for inner in body {
        comments(&inner.comments, indent + 4, f)?;
        write!(f, "{:1$}", "", indent + 4)?;
        statement(inner, indent + 4, f)?;
        writeln!(f)?;
    }
    write!(f, "{:indent$}}}", "")
}

fn statement(it: &Statement, indent: usize, f: &mut fmt::Formatter) -> fmt::Result {
    write!(f, "{}{}", if it.optional { "optional " } else { "" }, it.views)?;
    let body = match &it.kind {
        Kind::Scope(body) => body,
        Kind::Group { name, body } => write!(f, "group {} ", Label(name)).map(|()| body)?,
        Kind::While { condition, body } => write!(f, "while {condition} ").map(|()| body)?,
        Kind::For { variable, source, body } => {
            write!(f, "for {variable} in {source} ").map(|()| body)?
        }
        Kind::If { condition, then, otherwise } if otherwise.is_empty() => {
            write!(f, "if {condition} ").map(|()| then)?
        }
        Kind::If { condition, then, otherwise } => {
            write!(f, "if {condition} ")?;
            block(then, indent, f)?;
            f.write_str(" else ")?;
            match &otherwise[..] {
                [only @ Statement { kind: Kind::If { .. }, optional: false, .. }]
                    if only.comments.is_empty() && only.views == Views::default() =>
                {
                    return statement(only, indent, f);
                }
                _ => otherwise,
            }
        }
        kind => {
            simple(kind, f)?;
            it.condition.iter().try_for_each(|condition| write!(f, " if {condition}"))?;
            return f.write_str(";");
        }
    };
    block(body, indent, f)
}

fn simple(kind: &Kind, f: &mut fmt::Formatter) -> fmt::Result {
    match kind {
        Kind::Let { name, value } => write!(f, "let {name} = {value}"),
        Kind::Var { name, value } => write!(f, "var {name} = {value}"),
        Kind::Assign { name, op, value } => {
            write!(f, "{name} {}= {value}", op.map_or("", |op| op.symbol()))
        }
        Kind::Fn(function) => function.fmt(f),
        Kind::Summary(pieces) => write!(f, "summary {}", quoted(pieces)),
        Kind::Text(Shown { value, format }) => {
            write!(f, "text {value}")?;
            format.length.iter().try_for_each(|length| write!(f, ", {length}"))?;
            Format { length: None, ..format.clone() }.fmt(f)
        }
        Kind::Size(value) => write!(f, "size {value}"),
        Kind::Capacity(value) => write!(f, "capacity {value}"),
        Kind::Limit(value) => write!(f, "limit {value}"),
        Kind::Stride(value) => write!(f, "stride {value}"),
        Kind::Owns(value) => write!(f, "owns {value}"),
        Kind::Pointer(value) => write!(f, "pointer {value}"),
        Kind::Check { holds, message } => write!(f, "check {holds}, \"{}\"", Escaped(message)),
        Kind::Ignore(path) => write!(f, "ignore {}", path.join(".")),
        Kind::Field { name, value } => write!(f, "field {} = {value}", Label(name)),
        Kind::Expand(value) => write!(f, "expand {value}"),
        Kind::Tag(value) => write!(f, "tag {value}"),
        Kind::Stack { pointer, count } => write!(f, "stack {pointer}, {count}"),
        Kind::Break => f.write_str("break"),
        Kind::Yield { key: None, value } => write!(f, "yield {}", unlabelled(value)),
        Kind::Yield { key: Some(Key::Value(key)), value } => {
            write!(f, "yield {} => {value}", unlabelled(key))
        }
        Kind::Yield { key: Some(Key::Label(key)), value } => {
            write!(f, "yield {} => {value}", quoted(key))
        }
        Kind::InMalloc { offset, until } => {
            f.write_str("in malloc")?;
            offset.iter().try_for_each(|offset| write!(f, " at {offset}"))?;
            until.iter().try_for_each(|until| write!(f, "..{until}"))
        }
        Kind::Block { address, size, tag } => {
            write!(f, "block {address}, {size}")?;
            tag.iter().try_for_each(|tag| write!(f, ", {tag}"))
        }
        Kind::Scope(_)
        | Kind::Group { .. }
        | Kind::While { .. }
        | Kind::For { .. }
        | Kind::If { .. } => Ok(()),
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let last = match self {
            Source::Range { start, end } => return write!(f, "{start}..{end}"),
            Source::List { head, next, end } => write!(f, "list({head}, {next}").map(|()| end)?,
            Source::Tree { root, left, right, nil } => {
                write!(f, "tree({root}, {left}, {right}").map(|()| nil)?
            }
        };
        last.iter().try_for_each(|last| write!(f, ", {last}"))?;
        f.write_str(")")
    }
}

/// The value of a `yield`, written so that it does not start with a quote, which begins a label.
fn unlabelled(Shown { value, format }: &Shown) -> String {
    let value = value.to_string();
    if value.starts_with('"') { format!("({value}){format}") } else { format!("{value}{format}") }
}

fn quoted(pieces: &[Piece]) -> String {
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => Escaped(&text.replace('{', "{{").replace('}', "}}")).to_string(),
        Piece::Value(value) => format!("{{{value}}}"),
    };
    format!("\"{}\"", pieces.iter().map(piece).collect::<String>())
}
