//! `rookscope TARGET`: the terminal inspector, or an overview if there is no terminal.

use crate::outcome::{Error, Result, Status};
use crate::output::Output;
use crate::overview;
use crate::target::{Opened, ScopeOptions, TargetArguments};
use rookscope_session::LayoutWatcher;
use rookscope_tui::Start;
use std::ffi::OsString;
use std::io::IsTerminal;

pub(crate) fn run(
    arguments: TargetArguments,
    scope: ScopeOptions,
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
        let session = arguments.open_in_place(out)?;
        overview::write(&session, scope.resolve(&session)?, out)?;
        out.flush()?;
        session.check_unchanged()?;
        return Ok(Status::Fine);
    }
    let open = |target: &OsString| -> Result<_> {
        let mut inputs = arguments.options.inputs(target);
        // A live process is copied, because it must not stay stopped while somebody looks at it.
        inputs.options.copy_process = true;
        let (servers, session) = (inputs.options.servers.clone(), Opened::new(inputs)?);
        // The largest download gets its bar. Later ones are silent, since they would spoil the screen.
        if !servers.is_empty() {
            session.symbols().has_debug_info(0);
        }
        servers.watch(None);
        Ok(session.clone())
    };
    let watcher = LayoutWatcher::new(&arguments.options.layouts);
    let session = open(&arguments.target)?;
    let scope = scope.resolve(&session)?;
    let baseline = baseline.as_ref().map(open).transpose()?;
    rookscope_tui::run(Start { session, baseline, scope, watcher })
        .map_err(|error| Error::new(format_args!("cannot use the terminal: {error}")))?;
    Ok(Status::Fine)
}
