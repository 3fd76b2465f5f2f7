//! Turns layouts into a Natvis file, a GDB script and an LLDB script.

use crate::{Error, Result};
use rookscope_schema::{Diagnostic, Schema, plan};
use rookscope_values::builtin::{self, Group, Library};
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
    /// The built-in libraries whose layouts the scripts also get, from [`library_names`].
    pub libraries: &'a [String],
}

pub struct Generated {
    /// Each file's name and text.
    pub files: Vec<(String, String)>,
    pub warnings: Vec<Diagnostic>,
}

impl Request<'_> {
    pub fn generate(&self, schema: &Schema) -> Result<Generated> {
        let &Request { name, inputs, with_natvis, with_standard, libraries } = self;
        if let Some(unknown) = libraries.iter().find(|it| library_names().all(|known| known != *it))
        {
            return Err(Error::UnknownLibrary(unknown.clone()));
        }
        let mut plan = plan::lower(schema).map_err(Error::Layouts)?;
        let (mut files, mut warnings) = (Vec::new(), Vec::new());
        if with_natvis {
            let natvis = rookscope_natvis::generate(&plan, name);
            files.push((format!("{name}.natvis"), natvis.text));
            warnings
                .extend(natvis.warnings.into_iter().filter(|warning| concerns(warning, inputs)));
        }
        // These go only into the scripts, because libraries bring their own Natvis for Visual Studio.
        let is_wanted = |it: &Library| {
            with_standard && it.group == Group::Standard
                || libraries.iter().any(|name| name == it.name)
        };
        for library in builtin::with_needs(is_wanted) {
            plan.extend(library.plan());
        }
        files.push((format!("{name}_gdb.py"), rookscope_gdb::generate(&plan, name)));
        files.push((format!("{name}_lldb.py"), rookscope_lldb::generate(&plan, name)));
        Ok(Generated { files, warnings })
    }
}

/// The built-in libraries that can be asked for by name.
pub fn library_names() -> impl Iterator<Item = &'static str> {
    builtin::libraries().iter().filter(|it| it.group != Group::Core).map(|it| it.name)
}

fn concerns(warning: &Diagnostic, inputs: &[PathBuf]) -> bool {
    let is_input = |file: &str| inputs.iter().any(|input| input.to_string_lossy() == file);
    warning.span.position().is_none_or(|(file, ..)| is_input(file))
}

/// The name for the generated files: that of the first input or, if there is none, of the built-in
/// layouts that were asked for.
pub fn default_name(paths: &[PathBuf], with_core: bool, libraries: &[String]) -> String {
    let built_in = if with_core { "core" } else { libraries.first().map_or("std", String::as_str) };
    module_name(&paths.first().map_or(format!("rookscope_{built_in}"), |first| stem(first)))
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
