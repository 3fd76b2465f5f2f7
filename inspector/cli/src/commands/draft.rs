//! `rookscope draft`: prints a layout for a value's type.

use crate::outcome::{Result, Status};
use crate::output::{self, Output};
use crate::progress_bar::with_progress;
use crate::target::{ScopeOptions, TargetArguments};
use rookscope_session::draft::Outcome;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    #[command(flatten)]
    scope: ScopeOptions,
    /// A container, or a pointer to one
    #[arg(value_name = "EXPR")]
    expression: String,
    /// Write JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let session = arguments.target.open()?;
    let value = session.evaluate(&arguments.expression, arguments.scope.resolve(&session)?)?.value;
    let draft = with_progress(|progress| session.draft(&value, progress))?;
    if arguments.json {
        out.json(&draft)?;
    } else {
        draft.layout().unwrap_or_default().lines().try_for_each(|line| out.line(line))?;
        out.flush()?;
        match &draft.outcome {
            Outcome::Sure { .. } => {}
            Outcome::Unsure { .. } => output::warn("this draft is unsure; its comments say why"),
            Outcome::Declined { reason } => {
                output::warn(format_args!("no layout for '{}': {reason}", arguments.expression));
            }
        }
    }
    Ok(Status::found_if(draft.layout().is_none()))
}
