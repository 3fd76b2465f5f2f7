//! `rookscope schema`.

use crate::layouts;
use crate::outcome::{Result, Status};
use crate::output::Output;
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
    let mut schema = layouts::load(&arguments.files, arguments.core)?;
    if arguments.core {
        schema.files.extend(rookscope_values::builtin::core());
    }
    out.json(&schema)?;
    Ok(Status::Fine)
}
