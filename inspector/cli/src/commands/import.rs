//! `rookscope import`: prints a Natvis file as a layout.

use crate::outcome::{Result, Status};
use crate::output::{self, Output};
use rookscope_session::layouts;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The Natvis file. What cannot be imported is named on standard error
    #[arg(value_name = "FILE.natvis")]
    file: PathBuf,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let (layout, warnings) = layouts::import(&arguments.file)?;
    warnings.iter().for_each(output::labelled);
    // Control characters are already escaped, in the layout language's own way.
    out.raw().write_all(layout.as_bytes())?;
    Ok(Status::Fine)
}
