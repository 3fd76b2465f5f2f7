//! Turns layouts into a Natvis file, a GDB script and an LLDB script.

use crate::{Error, Result};
use rookscope_schema::{Diagnostic, Schema, plan};
use rookscope_values::builtin;
use std::path::{Path, PathBuf};

/// Which files to generate.
pub struct Request<'a> {
    /// The generated files' name, without an ending.
    pub name: &'a str,
    /// The user's own layout files. Warnings about built-in ones are dropped, as the user cannot act on them.
    pub inputs: &'a [PathBuf],
    pub with_natvis: bool,
    /// Whether the scripts also get the layouts of the C++ and Rust standard libraries.
    pub with_standard: bool,
}

pub struct Generated {
    /// Each file's name and text.
    pub files: Vec<(String, String)>,
    pub warnings: Vec<Diagnostic>,
}

impl Request<'_> {
    pub fn generate(&self, schema: &Schema) -> Result<Generated> {
        let &Request { name, inputs, with_natvis, with_standard } = self;
        let mut plan = plan::lower(schema).map_err(Error::Layouts)?;
        let (mut files, mut warnings) = (Vec::new(), Vec::new());
        if with_natvis {
            let natvis = rookscope_natvis::generate(&plan, name);
            files.push((format!("{name}.natvis"), natvis.text));
            warnings
                .extend(natvis.warnings.into_iter().filter(|warning| concerns(warning, inputs)));
        }
        // These go only into the scripts, because Visual Studio has its own Natvis for them.
        if with_standard {
            plan.extend(plan::lower(&Schema::new(builtin::standard())).map_err(Error::Layouts)?);
        }
        files.push((format!("{name}_gdb.py"), rookscope_gdb::generate(&plan, name)));
        files.push((format!("{name}_lldb.py"), rookscope_lldb::generate(&plan, name)));
        Ok(Generated { files, warnings })
    }
}

fn concerns(warning: &Diagnostic, inputs: &[PathBuf]) -> bool {
    let is_input = |file: &str| inputs.iter().any(|input| input.to_string_lossy() == file);
    warning.span.position().is_none_or(|(file, ..)| is_input(file))
}

/// The name for the generated files: that of the first input or, if there is none, of the built-in
/// layouts that were asked for.
pub fn default_name(paths: &[PathBuf], with_core: bool) -> String {
    let built_in = if with_core { "rookscope_core" } else { "rookscope_std" };
    paths.first().map_or(built_in.to_owned(), |first| module_name(&stem(first)))
}

fn stem(path: &Path) -> String {
    // `.` and `..` have a name only once they are resolved.
    let resolved = path.canonicalize().unwrap_or_default();
    path.file_stem().or(resolved.file_stem()).unwrap_or_default().to_string_lossy().into_owned()
}

/// LLDB imports a script as a Python module, so its name has to be an identifier.
pub fn module_name(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| !c.is_ascii_digit()) { name } else { format!("_{name}") }
}
