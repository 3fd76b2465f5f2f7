//! `rookscope import`: prints a Natvis file as a layout.

use crate::layouts;
use crate::outcome::{Result, Status};
use crate::output::{self, Output};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The Natvis file. What cannot be imported is named on standard error
    #[arg(value_name = "FILE.natvis")]
    file: PathBuf,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let text = rookscope_natvis::decode(&layouts::read(&arguments.file)?);
    let imported = rookscope_natvis::import(&arguments.file.to_string_lossy(), &text)?;
    imported.warnings.iter().for_each(output::rendered);
    // The printer escapes control characters in the language's own way.
    write!(out.raw(), "{}", imported.file)?;
    Ok(Status::Fine)
}
