//! [`Session`]: opening a target, reading it again, and checking that it has not changed.

use crate::files::is_same_file;
use crate::heap::HeapCache;
use crate::warnings::WarningLog;
use crate::{Error, Result, Warning, WarningKind, layouts};
use rookscope_memory::{Facts, Options, Snapshot, Target, open_running};
use rookscope_schema::{Diagnostic, Schema};
use rookscope_symbols::{Global, Stack, Symbols};
use rookscope_values::{Inspector, Superseded};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// How often [`Session::check_unchanged_cheaply`] asks the file system for the files' sizes.
const FULL_CHECK_INTERVAL: Duration = Duration::from_millis(1);

/// What the user asked to open.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// A file, or `pid:N`.
    pub target: OsString,
    /// Layout files, and folders of them.
    pub layouts: Vec<PathBuf>,
    /// Folders with the source files, for those that are not where the debug info says.
    pub sources: Vec<PathBuf>,
    pub options: Options,
}

/// One reading of a target, through one version of the layouts.
///
/// A session's answers never change. To see a later state of a process or an edited layout, make a
/// new session with [`Session::reopen`] or [`Session::reload_layouts`].
///
/// ```no_run
/// # use rookscope_session::{Inputs, Progress, Scope, Session, heap::By};
/// let session = Session::open(Inputs { target: "core".into(), ..Inputs::default() })?;
/// let world = session.evaluate("g_world", Scope::default())?;
/// let tags = session.heap(&Progress::default())?.usage(By::Tag, 0)?;
/// # Ok::<(), rookscope_session::Error>(())
/// ```
pub struct Session {
    id: u64,
    inputs: Inputs,
    inspector: Arc<Inspector>,
    warnings: Mutex<WarningLog>,
    last_full_check: Mutex<Instant>,
    globals: OnceLock<Vec<Global>>,
    /// One for each thread.
    stacks: Vec<OnceLock<Stack>>,
    pub(crate) heap: HeapCache,
    pub(crate) waits: OnceLock<rookscope_diagnosis::waits::Waits>,
    pub(crate) tasks: OnceLock<rookscope_heap::Tasks>,
}

impl Session {
    /// Opens a target. Unless the options say to copy it, a live process stays stopped until the
    /// session is dropped.
    pub fn open(inputs: Inputs) -> Result<Arc<Session>> {
        // The layouts come first, so that a mistake in one does not stop a process for nothing.
        let layouts = layouts::load(&inputs.layouts, true)?;
        let Inputs { target, options, .. } = &inputs;
        // Debug info can take seconds to index or download, which a stopped process must not wait for.
        let running = (!options.copy_process).then(|| open_running(target, options)).flatten();
        let prepared = running.map(|running| Symbols::new(running, options));
        prepared.iter().for_each(Symbols::read_all);
        let target = rookscope_memory::open(target, options)?;
        let symbols = match prepared {
            Some(prepared) => prepared.for_later(target),
            None => Symbols::new(target, options),
        };
        Session::with_layouts(inputs, Arc::new(symbols), layouts)
    }

    /// A session on a target that is already open, such as a synthetic one in a test.
    pub fn with_inspector(inputs: Inputs, inspector: Arc<Inspector>) -> Arc<Session> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut warnings = WarningLog::default();
        warnings.add(WarningKind::Target, inspector.target().warnings());
        Arc::new(Session {
            id: NEXT_ID.fetch_add(1, Relaxed),
            inputs,
            warnings: Mutex::new(warnings),
            last_full_check: Mutex::new(Instant::now()),
            globals: OnceLock::new(),
            stacks: inspector.target().threads().iter().map(|_| OnceLock::new()).collect(),
            heap: HeapCache::default(),
            waits: OnceLock::new(),
            tasks: OnceLock::new(),
            inspector,
        })
    }

    fn with_layouts(
        inputs: Inputs,
        symbols: Arc<Symbols>,
        (schema, mut warnings): (Schema, Vec<Diagnostic>),
    ) -> Result<Arc<Session>> {
        // What cannot be translated of Microsoft's own file is nothing that the user can act on.
        let layouts = schema.files.iter().flat_map(|file| &file.layouts);
        let superseded = Superseded::among(layouts.flat_map(|layout| &layout.patterns));
        warnings.retain(|warning| !superseded.contains(&warning.span));
        let inspector = Inspector::with_symbols(symbols, schema).map_err(Error::Layouts)?;
        let session = Session::with_inspector(inputs, Arc::new(inspector));
        session.warn(WarningKind::LayoutFile, warnings);
        Ok(session)
    }

    /// Reads the target and the layouts again.
    pub fn reopen(&self) -> Result<Arc<Session>> {
        Session::open(self.inputs.clone())
    }

    /// Reads the layouts again, and keeps the target and its debug info.
    pub fn reload_layouts(&self) -> Result<Arc<Session>> {
        let layouts = layouts::load(&self.inputs.layouts, true)?;
        let session =
            Session::with_layouts(self.inputs.clone(), self.inspector.shared_symbols(), layouts)?;
        // The debug info is not read again, so its warnings would not arise a second time.
        let earlier = self.warnings().into_iter();
        session.warn(WarningKind::Target, earlier.filter(|it| it.kind == WarningKind::Target));
        Ok(session)
    }

    /// A number that no other session in this process has.
    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// Fails if `output` is a layout file, the dump, the program or one of its libraries.
    pub fn check_is_no_input(&self, output: &Path) -> Result<()> {
        let mut files = layouts::expand(&self.inputs.layouts).unwrap_or_default();
        files.push(Path::new(&self.inputs.target).into());
        files.extend(self.inputs.options.exe.clone());
        for module in &self.facts().modules {
            files.push(module.path.clone());
            files.extend(module.file.clone());
        }
        let same = files.into_iter().find(|input| is_same_file(input, output));
        same.map_or(Ok(()), |input| Err(Error::WouldOverwrite(input)))
    }

    /// For reading values one step at a time. Call [`Session::check_unchanged`] before what was read
    /// is shown.
    pub fn inspector(&self) -> &Arc<Inspector> {
        &self.inspector
    }

    pub fn symbols(&self) -> &Symbols {
        self.inspector.symbols()
    }

    pub fn target(&self) -> &dyn Target {
        &**self.inspector.target()
    }

    /// What the target says about itself: its kind, modules, threads and crash.
    pub fn facts(&self) -> &Facts {
        self.target().facts()
    }

    /// The program's file name, or for a target without a program its own.
    pub fn program_name(&self) -> String {
        let facts = self.facts();
        let of_file = || Some(facts.path.as_ref()?.file_name()?.to_string_lossy().into_owned());
        let of_program = facts.modules.first().map(|program| program.name());
        of_program.or_else(of_file).unwrap_or_else(|| facts.kind.to_string())
    }

    /// The globals that the program's authors wrote, without those of system libraries.
    pub fn globals(&self) -> &[Global] {
        self.globals.get_or_init(|| self.symbols().own_globals())
    }

    /// The unwound stack of the thread at this position in the target's list.
    pub fn unwound(&self, thread: usize) -> Option<&Stack> {
        let unwind = || self.symbols().stack(&self.facts().threads[thread]);
        Some(self.stacks.get(thread)?.get_or_init(unwind))
    }

    /// Every warning so far. More arise as debug info is read, so ask after the work, even if it failed.
    pub fn warnings(&self) -> Vec<Warning> {
        self.updated_warnings().all()
    }

    /// The warnings that this method has not returned before.
    pub fn take_warnings(&self) -> Vec<Warning> {
        self.updated_warnings().take_new()
    }

    pub(crate) fn warn(&self, kind: WarningKind, texts: impl IntoIterator<Item: ToString>) {
        self.updated_warnings().add(kind, texts);
    }

    fn updated_warnings(&self) -> MutexGuard<'_, WarningLog> {
        let mut log = lock(&self.warnings);
        log.add(WarningKind::Target, self.symbols().take_warnings());
        log.add(WarningKind::Value, self.inspector.take_value_warnings());
        log.add(WarningKind::Binding, self.inspector.take_warnings());
        log
    }

    /// Fails if the process has exited or a file has shrunk, because bytes that were read since then
    /// may be false zeros. Every method that returns a `Result` makes this check itself.
    pub fn check_unchanged(&self) -> Result<()> {
        check_unchanged(self.target())
    }

    /// As [`Session::check_unchanged`], for a caller that checks after each of millions of small reads.
    pub fn check_unchanged_cheaply(&self) -> Result<()> {
        let mut last = lock(&self.last_full_check);
        if last.elapsed() < FULL_CHECK_INTERVAL {
            return check_known_changes();
        }
        self.check_unchanged().inspect(|()| *last = Instant::now())
    }

    /// Returns `result` if the target is unchanged. A change takes the place of any other error,
    /// because it may have caused that error.
    pub(crate) fn checked<T>(&self, result: Result<T>) -> Result<T> {
        self.check_unchanged().and(result)
    }
}

pub(crate) fn check_unchanged(target: &dyn Target) -> Result<()> {
    if target.has_exited() {
        return Err(Error::Exited);
    }
    rookscope_memory::measure_files();
    check_known_changes()
}

fn check_known_changes() -> Result<()> {
    rookscope_memory::shrunk_file().map_or(Ok(()), |path| Err(Error::Shrank(path)))
}

/// Locks a cache. Its contents are consistent even if another thread panicked while it held the lock.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes a core of the live process `pid:N`, which then runs on. With `keep_stopped` that takes no
/// memory, but the process stands still until the core is written.
pub fn snapshot(process: &OsStr, core: &Path, keep_stopped: bool) -> Result<Snapshot> {
    let pid = rookscope_memory::process_id(process)?;
    let pid = pid.ok_or_else(|| Error::NotAProcess(process.display().to_string()))?;
    Ok(rookscope_memory::snapshot(pid, core, keep_stopped)?)
}
