//! `rookscope lint`: checks layouts, by themselves and against a program.

use crate::outcome::{Result, Status};
use crate::output::{self, Output};
use rookscope_schema::Diagnostic;
use rookscope_session::lint::{LayoutProblem, lint};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// .layout or .natvis files, or folders of them
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Bind each layout to each instantiation in this program, library or debug file
    #[arg(long, value_name = "FILE")]
    exe: Option<PathBuf>,
    /// Another folder with debug files; repeatable
    #[arg(long, value_name = "DIR", requires = "exe")]
    symbols: Vec<PathBuf>,
    /// Exit with 1 for warnings too, such as a layout that matches nothing
    #[arg(long)]
    strict: bool,
    /// Write the problems as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let found = lint(&arguments.files, arguments.exe.as_deref(), &arguments.symbols, output::warn)?;
    if arguments.json {
        out.json(&found.to_json())?;
    } else if !found.problems.is_empty() {
        found.problems.iter().try_for_each(|problem| write_problem(problem, out))?;
        let against = found.types.map(|count| format!(" against {}", counted(count, "type")));
        out.line(format_args!(
            "{}{}: {}, {}",
            counted(found.layouts, "layout"),
            against.unwrap_or_default(),
            counted(found.errors(), "error"),
            counted(found.warnings(), "warning")
        ))?;
    }
    Ok(Status::found_if(found.errors() > 0 || (arguments.strict && found.warnings() > 0)))
}

fn write_problem(problem: &LayoutProblem, out: &mut Output) -> Result<()> {
    let Diagnostic { span, message, is_error, .. } = &problem.diagnostic;
    // A warning gets only one line, since a library's file may have a hundred layouts that match nothing.
    if !is_error {
        return out.line(format_args!("{}: warning: {message}", span.location()));
    }
    problem.diagnostic.to_string().lines().try_for_each(|line| out.line(line))?;
    if let Some((first, others)) = problem.types.split_first() {
        let more = (!others.is_empty()).then(|| format!(" and {} more", others.len()));
        out.line(format_args!("note: this affects {first}{}", more.unwrap_or_default()))?;
    }
    out.line("")
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
