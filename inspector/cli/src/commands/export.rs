//! `rookscope export`.

use crate::outcome::{Result, Status};
use crate::output::{self, Output};
use crate::target::{TargetArguments, Viewpoint};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    #[command(flatten)]
    viewpoint: Viewpoint,
    /// A C++ expression that also sees through layouts
    #[arg(value_name = "EXPR", allow_negative_numbers = true)]
    expression: String,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let opened = arguments.target.open()?.seen_from(arguments.viewpoint)?;
    let (value, _) = opened.evaluate(&arguments.expression)?;
    let has_errors = opened.inspector.export(&value, out.raw())?;
    out.line("")?;
    out.flush()?;
    opened.confirm()?;
    if has_errors {
        output::warn(r#"some parts could not be read; each is written as {"$error": ...}"#);
    }
    Ok(Status::found_if(has_errors))
}
