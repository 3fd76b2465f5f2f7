//! The options of every command that reads a target, and the session that they open.

use crate::outcome::Result;
use crate::output::{self, Output};
use crate::progress_bar::{download_bar, with_progress};
use rookscope_memory::{Facts, Options};
use rookscope_session::heap::Analysis;
use rookscope_session::{Inputs, Scope, Session, WarningKind};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A target and how to read it.
#[derive(clap::Args, Debug)]
pub(crate) struct TargetArguments {
    /// A core, minidump, image, executable or debug file, or pid:N
    pub(crate) target: OsString,
    #[command(flatten)]
    pub(crate) options: TargetOptions,
}

impl TargetArguments {
    /// A live process is copied and let go, unless the user says to keep it stopped.
    pub(crate) fn open(&self) -> Result<Opened> {
        Opened::new(self.options.inputs(&self.target))
    }

    /// For a command that reads little. A live process stays stopped, since a copy would take longer.
    /// The output is then held back, so that the process does not wait for a pager.
    pub(crate) fn open_in_place(&self, out: &mut Output) -> Result<Opened> {
        let mut inputs = self.options.inputs(&self.target);
        inputs.options.copy_process = false;
        let opened = Opened::new(inputs)?;
        if opened.facts().stopped_since.is_some() && !self.options.keep_stopped {
            out.hold_back();
        }
        Ok(opened)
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
    /// Another folder with debug files and libraries, or the URL of a symbol server; repeatable
    #[arg(long, value_name = "DIR|URL", help_heading = HEADING)]
    pub(crate) symbols: Vec<PathBuf>,
    /// Also ask the symbol servers in DEBUGINFOD_URLS and _NT_SYMBOL_PATH
    #[arg(long, help_heading = HEADING)]
    pub(crate) download: bool,
    /// A copy of the root folder of the machine that the dump is from
    #[arg(long, value_name = "DIR", help_heading = HEADING)]
    pub(crate) sysroot: Option<PathBuf>,
    /// A folder with the source files, if they are not where the debug info says; repeatable
    #[arg(long = "source", value_name = "DIR", help_heading = HEADING)]
    pub(crate) sources: Vec<PathBuf>,
    /// Read the file as memory at address 0, with the types of --exe
    #[arg(long, help_heading = HEADING)]
    pub(crate) raw: bool,
    /// Keep a live process stopped while it is read, and take no memory for a copy
    #[arg(long, help_heading = HEADING)]
    pub(crate) keep_stopped: bool,
}

/// Whose locals and thread-locals are seen.
#[derive(clap::Args, Clone, Copy, Debug)]
pub(crate) struct ScopeOptions {
    /// The thread, by its number in `threads` or its ID [default: the crashed or main one]
    #[arg(long, value_name = "N", help_heading = HEADING)]
    pub(crate) thread: Option<u64>,
    /// The frame whose locals are seen [default: the innermost that has the name]
    #[arg(long, value_name = "N", help_heading = HEADING)]
    pub(crate) frame: Option<usize>,
}

impl ScopeOptions {
    pub(crate) fn resolve(self, session: &Session) -> Result<Scope> {
        Ok(session.scope(self.thread, self.frame)?)
    }
}

const HEADING: &str = "Reading the target";

impl TargetOptions {
    pub(crate) fn inputs(&self, target: &OsStr) -> Inputs {
        let options = Options {
            exe: self.exe.clone(),
            sysroot: self.sysroot.clone(),
            symbols: self.symbols.clone(),
            raw: self.raw,
            copy_process: !self.keep_stopped,
            copy_to_file: self.keep_stopped,
            ..Options::default()
        };
        let options = options.with_servers(self.download);
        options.servers.watch(Some(Arc::new(download_bar())));
        Inputs {
            target: target.into(),
            layouts: self.layouts.clone(),
            sources: self.sources.clone(),
            options,
        }
    }
}

/// A session whose warnings go to standard error.
///
/// They are printed after opening, after the heap is analysed, and when this is dropped. So they come
/// before the error that ends a command. The second member is when a process was stopped, if it
/// stays stopped and the user is to be told for how long.
pub(crate) struct Opened(Arc<Session>, Option<Instant>);

impl Opened {
    /// Opens a target. A live process that is not copied stays stopped until the result is dropped.
    pub(crate) fn new(inputs: Inputs) -> Result<Opened> {
        // A script that reads one value does not expect a note each time.
        let is_told = inputs.options.copy_to_file || std::io::stderr().is_terminal();
        rookscope_values::builtin::parse_ahead();
        let session = Session::open(inputs)?;
        let Facts { paused, stopped_since, .. } = *session.facts();
        paused.into_iter().for_each(print_pause);
        let opened = Opened(session, stopped_since.filter(|_| is_told));
        opened.print_warnings();
        Ok(opened)
    }

    /// Analyses the heap, behind a progress bar.
    pub(crate) fn analyse(&self) -> Result<Analysis> {
        let analysis = with_progress(|progress| self.0.heap(progress))?;
        self.print_warnings();
        Ok(analysis)
    }

    pub(crate) fn print_warnings(&self) {
        // Two targets of one program have most of their warnings in common.
        static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let mut printed = PRINTED.lock().unwrap_or_else(PoisonError::into_inner);
        for warning in
            self.0.take_warnings().into_iter().filter(|it| printed.insert(it.text.clone()))
        {
            match warning.kind {
                WarningKind::LayoutFile => output::labelled(warning),
                _ => output::warn(warning),
            }
        }
    }
}

impl Deref for Opened {
    type Target = Arc<Session>;

    fn deref(&self) -> &Arc<Session> {
        &self.0
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        self.print_warnings();
        self.1.into_iter().for_each(|stopped_at| print_pause(stopped_at.elapsed()));
    }
}

pub(crate) fn print_pause(pause: Duration) {
    output::note(format_args!(
        "the process was paused for {} ms",
        pause.as_micros().div_ceil(1000)
    ));
}
