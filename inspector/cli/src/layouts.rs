//! Reading the layout files that the user names.

use crate::outcome::Result;
use crate::output;
pub(crate) use rookscope_front::layouts::*;
use rookscope_schema::Schema;
use std::path::PathBuf;

/// Parses files and folders, prints the warnings, and fails with the mistakes of all files.
pub(crate) fn load(paths: &[PathBuf], with_core: bool) -> Result<Schema> {
    Ok(parse(paths, with_core)?.accept(output::rendered)?)
}
