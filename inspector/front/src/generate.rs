//! The files that `gen` makes of layouts.

use rookscope_schema::{Diagnostic, Diagnostics, Schema, plan};
use rookscope_values::builtin;
use std::path::{Path, PathBuf};

pub struct Request<'a> {
    /// The files' stem.
    pub name: &'a str,
    /// The user's own layout files. Warnings about any other are not theirs to mend.
    pub inputs: &'a [PathBuf],
    pub with_natvis: bool,
    pub with_standard: bool,
}

pub struct Generated {
    /// Each file's name and text.
    pub files: Vec<(String, String)>,
    pub warnings: Vec<Diagnostic>,
}

impl Request<'_> {
    pub fn generate(&self, schema: &Schema) -> Result<Generated, Diagnostics> {
        let &Request { name, inputs, with_natvis, with_standard } = self;
        let mut plan = plan::lower(schema)?;
        let (mut files, mut warnings) = (Vec::new(), Vec::new());
        if with_natvis {
            let natvis = rookscope_natvis::generate(&plan, name);
            files.push((format!("{name}.natvis"), natvis.text));
            warnings
                .extend(natvis.warnings.into_iter().filter(|warning| concerns(warning, inputs)));
        }
        // Visual Studio has its own for the standard libraries.
        if with_standard {
            plan.extend(plan::lower(&Schema::new(builtin::standard()))?);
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

/// The stem for these files or, if there are none, for the built-in layouts that were asked for.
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
