//! `rookscope TARGET`.

use crate::outcome::{Result, Status};
use crate::output::Output;
use crate::target::TargetArguments;

pub(crate) fn run(arguments: TargetArguments, out: &mut Output) -> Result {
    let opened = arguments.open()?;
    if let Some(crash) = opened.target.crash() {
        out.line(crash)?;
    }
    let (threads, modules) = (opened.target.threads(), opened.target.modules());
    out.line(format_args!("{} threads, {} modules", threads.len(), modules.len()))?;
    Ok(Status::Fine)
}
