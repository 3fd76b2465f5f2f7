//! Runs `rookscope gen` from a build script, and embeds the results in the program, so that GDB and
//! Visual Studio show your containers with nothing loaded by hand.
//!
//! In `build.rs`:
//!
//! ```no_run
//! rookscope_build::Visualizers::new().layouts("src").with_core().generate();
//! ```
//!
//! Once, in `main.rs` or `lib.rs`:
//!
//! ```text
//! include!(concat!(env!("OUT_DIR"), "/rookscope_visualizers.rs"));
//! ```
//!
//! That file is an empty module whose `#[debugger_visualizer]` attributes name the generated files. It
//! is needed because the attribute takes only a literal path.
#![deny(missing_docs)]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, path};

/// What to generate. Paths are relative to the package's folder.
#[derive(Clone, Debug, Default)]
#[must_use = "nothing happens until `generate` is called"]
pub struct Visualizers {
    layouts: Vec<PathBuf>,
    flags: Vec<String>,
    output_directory: Option<PathBuf>,
}

impl Visualizers {
    /// Starts with no layouts.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a `.layout` or `.natvis` file, or a folder of them.
    pub fn layouts(mut self, path: impl AsRef<Path>) -> Self {
        self.layouts.push(path.as_ref().into());
        self
    }

    /// Adds the layouts of `rookscope-core` and `rookscope-extras`, as `gen --core` does. Yours need them
    /// to call `len()` or `data()` on one of those containers.
    pub fn with_core(mut self) -> Self {
        self.flags.push("--core".into());
        self
    }

    /// Adds the layouts of the standard libraries, as `gen --std` does.
    pub fn with_std(mut self) -> Self {
        self.flags.push("--std".into());
        self
    }

    /// Adds the built-in layouts of one library, such as `"smallvec"`, as `gen --library` does.
    pub fn with_library(mut self, name: &str) -> Self {
        self.flags.push(format!("--library={name}"));
        self
    }

    /// Writes the files here, in place of `OUT_DIR`. LLDB's script cannot be embedded, and this gives it
    /// a path that does not change.
    pub fn output_directory(mut self, path: impl AsRef<Path>) -> Self {
        self.output_directory = Some(path.as_ref().into());
        self
    }

    /// Generates the files, named after the package, and has Cargo do so again when a layout changes.
    /// The command is `ROOKSCOPE_EXECUTABLE` if that variable is set, and otherwise `rookscope` on `PATH`.
    ///
    /// If it is missing or a layout has a mistake, Cargo shows the error and the build fails.
    pub fn generate(self) {
        if let Err(error) = self.try_generate() {
            error.lines().for_each(|line| println!("cargo::error={line}"));
        }
    }

    fn try_generate(self) -> Result<(), String> {
        let from_cargo = |name| env::var(name).map_err(|error| format!("{name}: {error}"));
        let name = from_cargo("CARGO_PKG_NAME")?.replace('-', "_");
        let out_dir = PathBuf::from(from_cargo("OUT_DIR")?);
        let folder = path::absolute(self.output_directory.as_ref().unwrap_or(&out_dir))
            .map_err(|error| format!("the output directory: {error}"))?;

        println!("cargo::rerun-if-env-changed=ROOKSCOPE_EXECUTABLE");
        let chosen = env::var_os("ROOKSCOPE_EXECUTABLE").map(PathBuf::from);
        for input in self.layouts.iter().chain(chosen.iter().filter(|path| path.is_file())) {
            println!("cargo::rerun-if-changed={}", input.display());
        }
        let mut command = Command::new(chosen.unwrap_or("rookscope".into()));
        command.args(["gen", "--name", &name, "-o"]).arg(&folder).args(self.flags);
        let output = command.arg("--").args(self.layouts).output().map_err(|error| {
            let program = command.get_program().display();
            format!("cannot run `{program}`: {error}. Put it on PATH, or set ROOKSCOPE_EXECUTABLE")
        })?;
        let messages = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            return Err(format!("`rookscope gen` failed ({}):\n{messages}", output.status));
        }
        messages.lines().for_each(|line| println!("cargo::warning={line}"));

        let [natvis, gdb] = [".natvis", "_gdb.py"].map(|end| folder.join(format!("{name}{end}")));
        let module = format!(
            "#[debugger_visualizer(natvis_file = {:?})]\n\
             #[debugger_visualizer(gdb_script_file = {:?})]\n\
             mod rookscope_visualizers {{}}\n",
            natvis.to_string_lossy(),
            gdb.to_string_lossy(),
        );
        let path = out_dir.join("rookscope_visualizers.rs");
        fs::write(&path, module).map_err(|error| format!("{}: {error}", path.display()))
    }
}
