//! The options of every command that reads a target, and opening one.

use crate::outcome::{Error, Result};
use crate::{layouts, output};
use rookscope_front::threads::find_thread;
use rookscope_memory::{Options, Target};
use rookscope_symbols::Symbols;
use rookscope_values::{Inspector, Value};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

/// A target and how to read it.
#[derive(clap::Args, Debug)]
pub(crate) struct TargetArguments {
    /// A core, minidump, image, executable or debug file, or pid:N
    pub(crate) target: OsString,
    #[command(flatten)]
    pub(crate) options: TargetOptions,
}

impl TargetArguments {
    pub(crate) fn open(&self) -> Result<Opened> {
        self.options.open(&self.target)
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
pub(crate) struct TargetOptions {
    /// A .layout or .natvis file, or a folder of them; repeatable
    #[arg(short, long = "layout", value_name = "FILE", help_heading = HEADING)]
    pub(crate) layouts: Vec<PathBuf>,
    /// The program, if it is not where the dump says
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    pub(crate) exe: Option<PathBuf>,
    /// Another folder with debug files and libraries; repeatable
    #[arg(long, value_name = "DIR", help_heading = HEADING)]
    pub(crate) symbols: Vec<PathBuf>,
    /// A copy of the root folder of the machine that the dump is from
    #[arg(long, value_name = "DIR", help_heading = HEADING)]
    pub(crate) sysroot: Option<PathBuf>,
    /// Read the file as memory at address 0, with the types of --exe
    #[arg(long, help_heading = HEADING)]
    pub(crate) raw: bool,
}

/// Whose locals and thread-locals are seen.
#[derive(clap::Args, Clone, Copy, Debug)]
pub(crate) struct Viewpoint {
    /// The thread, by its number in `threads` or its ID [default: the crashed or main one]
    #[arg(long, value_name = "N", help_heading = HEADING)]
    pub(crate) thread: Option<u64>,
    /// The frame whose locals are seen [default: the innermost that has the name]
    #[arg(long, value_name = "N", help_heading = HEADING)]
    pub(crate) frame: Option<usize>,
}

const HEADING: &str = "Reading the target";

impl TargetOptions {
    pub(crate) fn memory_options(&self) -> Options {
        Options {
            exe: self.exe.clone(),
            sysroot: self.sysroot.clone(),
            symbols: self.symbols.clone(),
            raw: self.raw,
            ..Options::default()
        }
    }

    /// Opens a target. A live process is stopped until the result is dropped.
    pub(crate) fn open(&self, spec: &OsStr) -> Result<Opened> {
        self.open_with(spec, &self.memory_options())
    }

    pub(crate) fn open_with(&self, spec: &OsStr, options: &Options) -> Result<Opened> {
        // First, so that a mistake in a layout stops no process.
        let schema = layouts::load(&self.layouts, true)?;
        let target = rookscope_memory::open(spec, options)?;
        target.warnings().iter().for_each(output::warn);
        let symbols = Arc::new(Symbols::new(target.clone(), options));
        let inspector = Arc::new(Inspector::with_symbols(symbols.clone(), schema)?);
        Ok(Opened { target, symbols, inspector, thread: None, frame: None })
    }
}

/// An open target. Dropping it prints the warnings that arose, so they come before any error.
pub(crate) struct Opened {
    pub(crate) target: Arc<dyn Target>,
    pub(crate) symbols: Arc<Symbols>,
    pub(crate) inspector: Arc<Inspector>,
    /// The position in `target.threads()` that `--thread` chose.
    pub(crate) thread: Option<usize>,
    frame: Option<usize>,
}

impl Opened {
    pub(crate) fn seen_from(mut self, Viewpoint { thread, frame }: Viewpoint) -> Result<Opened> {
        let threads = self.target.threads();
        self.thread = thread.map(|number| find_thread(threads, number)).transpose()?;
        self.frame = frame;
        Ok(self)
    }

    /// Evaluates with `--thread` and `--frame`. If that takes a local, also says from which frame.
    pub(crate) fn evaluate(&self, expression: &str) -> Result<(Value, Option<String>)> {
        let thread = self.target.threads().get(self.thread.unwrap_or(0));
        let evaluated = self.inspector.evaluate(expression, thread, self.frame);
        // A name may be unknown only because its debug info was cut off.
        let evaluated = evaluated.or_else(|mistake| self.confirm().and(Err(mistake.into())))?;
        let place = evaluated.frame.zip(thread).map(|(number, thread)| {
            let frame = self.symbols.frame(&self.symbols.stack(thread), number);
            let function = frame.and_then(|frame| frame.function);
            format!("frame {number}, {}", function.as_deref().unwrap_or("an unknown function"))
        });
        Ok((evaluated.value, place))
    }

    /// Call when the work is done: fails if what was read cannot be trusted.
    pub(crate) fn confirm(&self) -> Result<()> {
        confirm(&*self.target)
    }
}

pub(crate) fn confirm(target: &dyn Target) -> Result<()> {
    if target.has_exited() {
        return Err(Error::new(
            "the process has exited while it was being read, so the results may be wrong",
        ));
    }
    rookscope_memory::measure_files();
    Ok(rookscope_front::confirm()?)
}

impl Drop for Opened {
    fn drop(&mut self) {
        self.inspector.take_warnings().iter().for_each(output::warn);
    }
}
