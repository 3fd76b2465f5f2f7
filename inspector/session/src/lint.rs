//! Checks layout files, by themselves and against the types of a program.

use crate::layouts::{self, Parsed};
use crate::session::check_unchanged;
use crate::{Error, Result};
use rookscope_memory::{Options, Os};
use rookscope_schema::{Diagnostic, Schema};
use rookscope_symbols::Symbols;
use rookscope_values::{FindingKind, Inspector};
use serde_json::json;
use std::path::{Path, PathBuf};

/// What `lint` found.
pub struct Lint {
    pub problems: Vec<LayoutProblem>,
    /// How many layouts the files have.
    pub layouts: usize,
    /// How many of the program's types they match. `None` if no types were looked at.
    pub types: Option<usize>,
}

/// A mistake in a layout, or something about it that deserves a warning.
pub struct LayoutProblem {
    /// The `kind` of the JSON, such as `does_not_bind`.
    pub kind: &'static str,
    pub diagnostic: Diagnostic,
    /// The types that it affects.
    pub types: Vec<String>,
}

/// Checks `files`, and with `exe` also binds each layout to each type that it matches there.
/// `warn` receives the warnings about the program's debug info.
pub fn lint(
    files: &[PathBuf],
    exe: Option<&Path>,
    symbols: &[PathBuf],
    warn: impl FnMut(String),
) -> Result<Lint> {
    let Parsed { schema, diagnostics } = layouts::parse(files, true)?;
    let of_source = |diagnostic: Diagnostic| {
        let kind = if diagnostic.is_error { "invalid" } else { "unsupported" };
        LayoutProblem { kind, diagnostic, types: Vec::new() }
    };
    let mut lint = Lint {
        problems: diagnostics.into_iter().map(of_source).collect(),
        layouts: schema.files.iter().map(|file| file.layouts.len()).sum(),
        types: None,
    };
    if let Some(exe) = exe.filter(|_| lint.errors() == 0) {
        let inspector = open_program(exe, symbols, schema, warn)?;
        lint.bind(&inspector);
        if inspector.target().arch().os == Os::Windows {
            lint.check_spelling(files, inspector.symbols())?;
        }
        check_unchanged(&**inspector.target())?;
    }
    Ok(lint)
}

fn open_program(
    exe: &Path,
    symbols: &[PathBuf],
    schema: Schema,
    warn: impl FnMut(String),
) -> Result<Inspector> {
    let options = Options { symbols: symbols.to_vec(), ..Options::default() }.with_servers(false);
    let target = rookscope_memory::open(exe, &options)?;
    let inspector = Inspector::new(target, &options, schema).map_err(Error::Layouts)?;
    let has_debug_info = inspector.symbols().has_debug_info(0);
    inspector.symbols().take_warnings().into_iter().for_each(warn);
    check_unchanged(&**inspector.target())?;
    if has_debug_info { Ok(inspector) } else { Err(Error::NoDebugInfo(exe.into())) }
}

impl Lint {
    pub fn errors(&self) -> usize {
        self.problems.iter().filter(|problem| problem.diagnostic.is_error).count()
    }

    pub fn warnings(&self) -> usize {
        self.problems.len() - self.errors()
    }

    /// The result of `lint --json`.
    pub fn to_json(&self) -> serde_json::Value {
        let problems: Vec<_> = self.problems.iter().map(LayoutProblem::to_json).collect();
        json!({
            "layouts": self.layouts, "types": self.types, "errors": self.errors(),
            "warnings": self.warnings(), "problems": problems,
        })
    }

    fn bind(&mut self, inspector: &Inspector) {
        let found = inspector.lint_program();
        self.types = Some(found.types);
        self.problems.extend(found.findings.into_iter().map(|finding| {
            let kind = match finding.kind {
                FindingKind::DoesNotBind => "does_not_bind",
                FindingKind::MatchesNothing => "matches_nothing",
                FindingKind::Shadowed => "shadowed",
                FindingKind::Caveat => "caveat",
            };
            LayoutProblem { kind, diagnostic: finding.diagnostic, types: finding.types }
        }));
    }

    /// Visual Studio is stricter than we are about how a Natvis file spells a type.
    fn check_spelling(&mut self, files: &[PathBuf], symbols: &Symbols) -> Result<()> {
        let records = symbols.records(0).into_iter();
        let names: Vec<_> = records.map(|it| symbols.recorded_name(symbols.resolve(&it))).collect();
        for path in layouts::expand(files)? {
            let text = rookscope_natvis::decode(&layouts::read(&path)?);
            let faults = rookscope_natvis::misspelled_types(&path.to_string_lossy(), &text, &names);
            let problem =
                |(diagnostic, types)| LayoutProblem { kind: "misspelled", diagnostic, types };
            self.problems.extend(faults.into_iter().map(problem));
        }
        Ok(())
    }
}

impl LayoutProblem {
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
