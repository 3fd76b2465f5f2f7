//! `rookscope print`: shows values for people, within limits.

use crate::outcome::{Error, Result, Status};
use crate::output::{self, Output, Style};
use crate::target::{ScopeOptions, TargetArguments};
use rookscope_values::{Highlight, Limits, Omitted, Tree};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    #[command(flatten)]
    scope: ScopeOptions,
    /// C++ expressions that also see through layouts, such as 'g_world.groups["allies"]'
    #[arg(value_name = "EXPR", required = true, allow_negative_numbers = true)]
    expressions: Vec<String>,
    /// Items to show of each container
    #[arg(long, value_name = "N", default_value_t = Limits::default().items)]
    limit: u64,
    /// Levels to show below each value
    #[arg(long, value_name = "N", default_value_t = Limits::default().depth)]
    depth: usize,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let session = arguments.target.open_in_place(out)?;
    let scope = arguments.scope.resolve(&session)?;
    let limits = Limits { depth: arguments.depth, ..Limits::with_items(arguments.limit) };
    let (mut trees, mut mistakes) = (Vec::new(), Vec::new());
    for expression in &arguments.expressions {
        match session.evaluate(expression, scope).map_err(Error::from) {
            Ok(found) => {
                trees.push((session.show(expression, &found.value, &limits)?, found.frame))
            }
            Err(Error::Diagnostics(mistake)) => mistakes.push(mistake),
            Err(error) => return Err(error),
        }
    }
    drop(session);
    out.release()?;

    let columns =
        std::env::var("COLUMNS").ok().and_then(|it| it.parse().ok()).unwrap_or(Tree::COLUMNS);
    let mut omitted = Omitted::default();
    for (tree, frame) in &trees {
        for (number, line) in tree.lines(columns).into_iter().enumerate() {
            line.into_iter().try_for_each(|(highlight, text)| out.write(style(highlight), text))?;
            if let Some(frame) = frame.as_ref().filter(|_| number == 0) {
                out.write(Style::Faint, format_args!("  // in {frame}"))?;
            }
            out.line("")?;
        }
        omitted.amount |= tree.omitted().amount;
        omitted.depth |= tree.omitted().depth;
    }
    out.flush()?;
    let flags = [("--limit", omitted.amount), ("--depth", omitted.depth)];
    let flags: Vec<_> = flags.iter().filter(|flag| flag.1).map(|flag| flag.0).collect();
    if !flags.is_empty() {
        output::note(format_args!(
            "`...` stands for what was left out. Print a part, raise {}, or use `export`",
            flags.join(" and ")
        ));
    }
    if !mistakes.is_empty() {
        return Err(Error::Diagnostics(mistakes.join("\n\n")));
    }
    Ok(Status::found_if(trees.iter().any(|(tree, _)| tree.has_failure())))
}

fn style(highlight: Highlight) -> Style {
    match highlight {
        Highlight::Plain => Style::Plain,
        Highlight::Name => Style::Name,
        Highlight::Failure => Style::Error,
        Highlight::Gap => Style::Faint,
    }
}
