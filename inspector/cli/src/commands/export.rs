//! `rookscope export`: writes all of one value as JSON.

use crate::outcome::{Result, Status};
use crate::output::{self, Output};
use crate::target::{ScopeOptions, TargetArguments};
use rookscope_session::Progress;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    #[command(flatten)]
    scope: ScopeOptions,
    /// A C++ expression that also sees through layouts
    #[arg(value_name = "EXPR", allow_negative_numbers = true)]
    expression: String,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let session = arguments.target.open_in_place(out)?;
    let value = session.evaluate(&arguments.expression, arguments.scope.resolve(&session)?)?.value;
    let has_errors =
        session.export(&arguments.expression, &value, out.raw(), &Progress::default())?;
    out.line("")?;
    drop(session);
    out.release()?;
    if has_errors {
        output::warn(r#"some parts could not be read; each is written as {"$error": ...}"#);
    }
    Ok(Status::found_if(has_errors))
}
