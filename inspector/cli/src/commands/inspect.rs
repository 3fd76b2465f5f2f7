//! `rookscope TARGET`.

use crate::outcome::{Result, Status};
use crate::output::Output;
use crate::overview;
use crate::target::TargetArguments;

pub(crate) fn run(arguments: TargetArguments, out: &mut Output) -> Result {
    let opened = arguments.open()?;
    overview::write(out, &opened.inspector, opened.thread)?;
    out.flush()?;
    opened.confirm().map(|()| Status::Fine)
}
