//! `rookscope gen`: writes a Natvis file and the debuggers' scripts from layouts.

use crate::outcome::{Error, Result, Status};
use crate::output::{self, Output};
use clap::builder::PossibleValuesParser;
use rookscope_session::generate::{Generated, Request, default_name, library_names, module_name};
use rookscope_session::{LayoutWatcher, files, layouts};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// .layout or .natvis files, or folders of them
    #[arg(value_name = "FILE", required_unless_present_any = ["core", "std", "libraries"])]
    files: Vec<PathBuf>,
    /// The folder for NAME.natvis, NAME_gdb.py and NAME_lldb.py
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// NAME [default: the first file's stem]
    #[arg(long, value_parser = parse_name)]
    name: Option<String>,
    /// Add the layouts of rookscope-core and rookscope-extras
    #[arg(long)]
    core: bool,
    /// Add the layouts of the C++ and Rust standard libraries
    #[arg(long)]
    std: bool,
    /// Add the built-in layouts of these libraries to the GDB and LLDB scripts
    #[arg(long = "library", value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(library_names()))]
    libraries: Vec<String>,
    /// Write nothing; exit with 1 if a file is missing or out of date
    #[arg(long)]
    check: bool,
    /// Keep running, and generate again whenever a layout file changes
    #[arg(long, conflicts_with = "check", requires = "files")]
    watch: bool,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    if arguments.watch {
        return watch(&arguments, out);
    }
    if !arguments.check {
        return write(&arguments, out).map(|_| Status::Fine);
    }
    let mut stale = arguments.generate()?;
    stale.retain(|(path, text)| !files::holds(path, text.as_bytes()));
    for (path, _) in &stale {
        let state = if path.exists() { "out of date" } else { "missing" };
        out.line(format_args!("{} is {state}; run again without --check", path.display()))?;
    }
    Ok(Status::found_if(!stale.is_empty()))
}

/// Returns whether any file had to change.
fn write(arguments: &Arguments, out: &mut Output) -> Result<bool> {
    let outputs = arguments.generate()?;
    let changed = files::write(&outputs)?;
    // This is printed after all are written, so that a closed pipe cannot leave some files old.
    for path in &changed {
        out.line(format_args!("wrote {}", path.display()))?;
    }
    out.flush()?;
    Ok(!changed.is_empty())
}

fn watch(arguments: &Arguments, out: &mut Output) -> Result {
    // A path that is wrong from the start is a mistake in the command, which no edit will fix.
    for path in layouts::expand(&arguments.files)? {
        layouts::read(&path)?;
    }
    let mut watcher = LayoutWatcher::new(&arguments.files);
    loop {
        match write(arguments, out) {
            Ok(true) => output::note("watching for changes; Ctrl-C stops"),
            Ok(false) => output::note("up to date, and watching for changes; Ctrl-C stops"),
            Err(Error::PipeClosed) => return Err(Error::PipeClosed),
            Err(error) => {
                error.report();
                output::note("the generated files stay as they were; watching for changes");
            }
        }
        watcher.wait();
    }
}

impl Arguments {
    /// The path and text of each file to be written.
    fn generate(&self) -> Result<Vec<(PathBuf, String)>> {
        let inputs = layouts::expand(&self.files)?;
        let (schema, warnings) = layouts::load_with_built_in(&inputs, self.core)?;
        warnings.iter().for_each(output::labelled);
        let libraries = &self.libraries;
        let name =
            &self.name.clone().unwrap_or_else(|| default_name(&self.files, self.core, libraries));
        let natvis = self.output.join(format!("{name}.natvis"));
        let is_the_only_input = matches!(&inputs[..], [only] if files::is_same_file(only, &natvis));
        let with_natvis = !is_the_only_input || self.core;
        let request =
            Request { name, inputs: &inputs, with_natvis, with_standard: self.std, libraries };
        let Generated { files: texts, warnings } = request.generate(&schema)?;
        warnings.iter().for_each(output::labelled);
        if !with_natvis {
            output::note(format_args!("{} is the input, and stays as it is", natvis.display()));
        }
        let outputs: Vec<_> =
            texts.into_iter().map(|(file, text)| (self.output.join(file), text)).collect();

        for (path, _) in &outputs {
            let what = if inputs.iter().any(|input| files::is_same_file(input, path)) {
                "is an input"
            } else if *path == natvis && !self.check && layouts::is_own_natvis(path) {
                "was not written by rookscope"
            } else {
                continue;
            };
            return Err(Error::new(format_args!(
                "{} {what}, and would be overwritten. Choose another --name, or another folder with -o",
                path.display()
            )));
        }
        Ok(outputs)
    }
}

fn parse_name(name: &str) -> std::result::Result<String, String> {
    let identifier = module_name(name);
    if identifier == name {
        return Ok(identifier);
    }
    Err(format!("LLDB needs a Python identifier, such as '{identifier}'"))
}
