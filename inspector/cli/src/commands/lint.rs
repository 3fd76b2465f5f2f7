//! `rookscope lint`.

use crate::layouts::{self, Parsed};
use crate::outcome::{Error, Result, Status};
use crate::output::{self, Output};
use rookscope_memory::{Options, Os};
use rookscope_schema::{Diagnostic, Schema};
use rookscope_symbols::Symbols;
use rookscope_values::{FindingKind, Inspector};
use serde_json::json;
use std::path::{Path, PathBuf};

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

struct Problem {
    kind: &'static str,
    diagnostic: Diagnostic,
    types: Vec<String>,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let Parsed { schema, diagnostics } = layouts::parse(&arguments.files, true)?;
    let is_valid = !diagnostics.iter().any(|diagnostic| diagnostic.is_error);
    let of_source = |diagnostic: Diagnostic| {
        let kind = if diagnostic.is_error { "invalid" } else { "unsupported" };
        Problem { kind, diagnostic, types: Vec::new() }
    };
    let mut problems: Vec<_> = diagnostics.into_iter().map(of_source).collect();
    let types = match &arguments.exe {
        Some(exe) if is_valid => Some(bind(&schema, exe, &arguments, &mut problems)?),
        _ => None,
    };

    let layouts: usize = schema.files.iter().map(|file| file.layouts.len()).sum();
    let errors = problems.iter().filter(|problem| problem.diagnostic.is_error).count();
    let warnings = problems.len() - errors;
    if arguments.json {
        let problems: Vec<_> = problems.iter().map(Problem::to_json).collect();
        out.json(&json!({
            "layouts": layouts, "types": types, "errors": errors, "warnings": warnings,
            "problems": problems,
        }))?;
    } else {
        problems.iter().try_for_each(|problem| problem.write(out))?;
        let against = types.map(|n| format!(" against {}", counted(n, "type"))).unwrap_or_default();
        if !problems.is_empty() {
            out.line(format_args!(
                "{}{against}: {}, {}",
                counted(layouts, "layout"),
                counted(errors, "error"),
                counted(warnings, "warning")
            ))?;
        }
    }
    Ok(Status::found_if(errors > 0 || (arguments.strict && warnings > 0)))
}

/// Returns how many types the layouts match.
fn bind(
    schema: &Schema,
    exe: &Path,
    arguments: &Arguments,
    found: &mut Vec<Problem>,
) -> Result<usize> {
    let options = Options { symbols: arguments.symbols.clone(), ..Options::default() };
    let target = rookscope_memory::open(exe, &options)?;
    let inspector = Inspector::new(target, &options, schema.clone())?;
    let has_debug_info = inspector.symbols().has_debug_info(0);
    inspector.symbols().take_warnings().iter().for_each(output::warn);
    let confirm = || crate::target::confirm(&**inspector.target());
    if !has_debug_info {
        confirm()?;
        return Err(Error::new(format_args!(
            "{} has no debug info to check against. Build it with -g, or give --symbols",
            exe.display()
        )));
    }
    let lint = inspector.lint_program();
    found.extend(lint.findings.into_iter().map(|finding| {
        let kind = match finding.kind {
            FindingKind::DoesNotBind => "does_not_bind",
            FindingKind::MatchesNothing => "matches_nothing",
            FindingKind::Shadowed => "shadowed",
        };
        Problem { kind, diagnostic: finding.diagnostic, types: finding.types }
    }));
    if inspector.symbols().target().arch().os == Os::Windows {
        check_spelling(&arguments.files, inspector.symbols(), found)?;
    }
    confirm().map(|()| lint.types)
}

/// Visual Studio is stricter than we are about how a Natvis file spells a type.
fn check_spelling(files: &[PathBuf], symbols: &Symbols, found: &mut Vec<Problem>) -> Result<()> {
    let records = symbols.records(0).into_iter();
    let names: Vec<_> = records.map(|it| symbols.recorded_name(symbols.resolve(&it))).collect();
    for path in layouts::expand(files)? {
        let text = rookscope_natvis::decode(&layouts::read(&path)?);
        let faults = rookscope_natvis::misspelled_types(&path.to_string_lossy(), &text, &names);
        let problem = |(diagnostic, types)| Problem { kind: "misspelled", diagnostic, types };
        found.extend(faults.into_iter().map(problem));
    }
    Ok(())
}

impl Problem {
    fn write(&self, out: &mut Output) -> Result<()> {
        let Diagnostic { span, message, is_error, .. } = &self.diagnostic;
        // A library's file may have a hundred layouts that this program has no use for.
        if !is_error {
            return out.line(format_args!("{}: warning: {message}", span.location()));
        }
        self.diagnostic.to_string().lines().try_for_each(|line| out.line(line))?;
        if let Some((first, others)) = self.types.split_first() {
            let more = (!others.is_empty()).then(|| format!(" and {} more", others.len()));
            out.line(format_args!("note: this affects {first}{}", more.unwrap_or_default()))?;
        }
        out.line("")
    }

    fn to_json(&self) -> serde_json::Value {
        let position = self.diagnostic.span.position();
        json!({
            "severity": if self.diagnostic.is_error { "error" } else { "warning" },
            "kind": self.kind,
            "file": position.map(|at| at.0),
            "line": position.map(|at| at.1),
            "column": position.map(|at| at.2),
            "message": self.diagnostic.message,
            "help": self.diagnostic.help,
            "types": self.types,
        })
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
