//! `rookscope schema`: prints the layouts' syntax tree as JSON.

use crate::outcome::{Result, Status};
use crate::output::{self, Output};
use rookscope_session::layouts;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// .layout or .natvis files, or folders of them
    #[arg(value_name = "FILE", required_unless_present = "core")]
    files: Vec<PathBuf>,
    /// Add the layouts of rookscope-core and rookscope-extras
    #[arg(long)]
    core: bool,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let (schema, warnings) = layouts::load_with_built_in(&arguments.files, arguments.core)?;
    warnings.iter().for_each(output::labelled);
    out.json(&schema)?;
    Ok(Status::Fine)
}
