//! `rookscope TARGET`: the interactive inspector, or into a pipe an overview.

use crate::outcome::{Error, Result, Status};
use crate::output::Output;
use crate::target::{TargetArguments, TargetOptions, Viewpoint};
use crate::{layouts, overview};
use rookscope_memory::Options;
use rookscope_schema::Diagnostics;
use rookscope_symbols::Symbols;
use rookscope_tui::{Host, Start};
use rookscope_values::Inspector;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::SystemTime;

pub(crate) fn run(
    arguments: TargetArguments,
    viewpoint: Viewpoint,
    baseline: Option<OsString>,
    out: &mut Output,
) -> Result {
    let is_dumb = std::env::var_os("TERM").is_some_and(|terminal| terminal == "dumb");
    if !std::io::stdout().is_terminal() || !std::io::stdin().is_terminal() || is_dumb {
        if baseline.is_some() {
            return Err(Error::new(
                "--baseline needs a terminal. `rookscope diff OLD NEW` prints what grew",
            ));
        }
        let opened = arguments.open()?.seen_from(viewpoint)?;
        overview::write(out, &opened.inspector, opened.thread)?;
        out.flush()?;
        return opened.confirm().map(|()| Status::Fine);
    }
    let TargetArguments { target, options } = arguments;
    // A process must not stand still for as long as somebody looks at it.
    let memory = Options { copy_process: true, ..options.memory_options() };
    let opened = options.open_with(&target, &memory)?.seen_from(viewpoint)?;
    let baseline = baseline.map(|old| options.open_with(&old, &memory)).transpose()?;
    let start = Start {
        inspector: opened.inspector.clone(),
        baseline: baseline.map(|old| old.inspector.clone()),
        thread: opened.thread.unwrap_or(0),
        frame: viewpoint.frame,
        host: Arc::new(Reader { target, options, memory }),
    };
    drop(opened);
    rookscope_tui::run(start)
        .map_err(|error| Error::new(format_args!("cannot use the terminal: {error}")))?;
    Ok(Status::Fine)
}

/// Reads the target and the layouts again. It prints nothing, for the inspector has the terminal.
struct Reader {
    target: OsString,
    options: TargetOptions,
    memory: Options,
}

impl Host for Reader {
    fn reopen(&self) -> std::result::Result<Inspector, String> {
        let target = rookscope_memory::open(&self.target, &self.memory)
            .map_err(|error| error.to_string())?;
        self.relayout(Arc::new(Symbols::new(target, &self.memory)))
    }

    fn relayout(&self, symbols: Arc<Symbols>) -> std::result::Result<Inspector, String> {
        let load = || -> Result<Inspector> {
            let mut parsed = layouts::parse(&self.options.layouts, true)?;
            parsed.diagnostics.retain(|diagnostic| diagnostic.is_error);
            Diagnostics::result(parsed.diagnostics)?;
            Ok(Inspector::with_symbols(symbols, parsed.schema)?)
        };
        load().map_err(|error| match error {
            Error::Message(text) | Error::Rendered(text) => text,
            Error::PipeClosed => String::new(),
        })
    }

    fn layout_times(&self) -> Vec<SystemTime> {
        let files = layouts::expand(&self.options.layouts).unwrap_or_default();
        files.iter().filter_map(|file| file.metadata().ok()?.modified().ok()).collect()
    }
}
