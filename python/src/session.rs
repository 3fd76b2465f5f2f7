//! An open target. Each method is one command, and returns that command's JSON.

use crate::error::Error;
use crate::node::Node;
use crate::terms::in_python_terms;
use crate::work;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rookscope_memory::Options;
use rookscope_session::heap::{Analysis, Budget, By, KnownLeaks, Leaks, Search};
use rookscope_session::tasks::Locals;
use rookscope_session::threads::{CrashJson, Frames};
use rookscope_session::{Inputs, Progress, Result};
use serde::Serialize;
use serde_json::json;
use std::path::PathBuf;
use std::sync::Arc;

#[pyclass(frozen, module = "rookscope._native")]
pub(crate) struct Session(Arc<rookscope_session::Session>);

pub(crate) fn to_json(result: &impl Serialize) -> String {
    serde_json::to_string(result).expect("every result has only strings for keys")
}

fn with_caveats(table: rookscope_session::heap::Table) -> (String, Vec<String>) {
    (to_json(&table), table.caveats.into_iter().map(in_python_terms).collect())
}

fn grouping(by: &str) -> PyResult<By> {
    by.parse::<By>().map_err(PyValueError::new_err)
}

impl Session {
    /// Analyses the heap unless that has been done, and asks a question about it.
    fn ask_heap<T: Send + 'static>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(&Analysis, &Progress) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let session = self.0.clone();
        work::ask(py, move |progress| question(&session.heap(progress)?, progress))
    }

    /// The answer's JSON and its caveats. Raises if leaks cannot be known.
    fn ask_leaks(
        &self,
        py: Python<'_>,
        question: impl FnOnce(&KnownLeaks) -> Result<String> + Send + 'static,
    ) -> PyResult<(String, Vec<String>)> {
        self.ask_heap(py, |heap, _| match heap.leaks()? {
            Leaks::Known(leaks) => {
                let caveats = leaks.caveats().into_iter().map(in_python_terms).collect();
                Ok(Ok((question(&leaks)?, caveats)))
            }
            Leaks::Unknowable(why) => {
                Ok(Err(Error::new_err(format!("leaks cannot be known: {}", in_python_terms(why)))))
            }
        })?
    }
}

#[pymethods]
impl Session {
    #[new]
    #[allow(clippy::too_many_arguments, reason = "they are those of `rookscope.open`")]
    fn new(
        py: Python<'_>,
        target: PathBuf,
        layouts: Vec<PathBuf>,
        exe: Option<PathBuf>,
        symbols: Vec<PathBuf>,
        sysroot: Option<PathBuf>,
        flags: (bool, bool),
        sources: Vec<PathBuf>,
        download: bool,
    ) -> PyResult<Self> {
        let (raw, keep_stopped) = flags;
        // A live process is copied, because it cannot stay stopped for as long as Python keeps a value.
        let options = Options {
            exe,
            sysroot,
            symbols,
            raw,
            copy_process: true,
            copy_to_file: keep_stopped,
            ..Options::default()
        };
        let options = options.with_servers(download);
        let inputs = Inputs { target: target.into(), layouts, sources, options };
        work::ask(py, move |_| {
            let session = rookscope_session::Session::open(inputs)?;
            session.check_unchanged().map(|()| Session(session))
        })
    }

    fn evaluate(
        &self,
        py: Python<'_>,
        expression: String,
        thread: Option<u64>,
        frame: Option<usize>,
    ) -> PyResult<Node> {
        let session = self.0.clone();
        work::ask(py, move |_| {
            let found = session.evaluate(&expression, session.scope(thread, frame)?)?;
            Ok(Node::new(&session, &found.value))
        })
    }

    fn globals(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        let session = self.0.clone();
        work::ask(py, move |_| {
            let names = session.globals().iter().map(|global| global.name.clone()).collect();
            session.check_unchanged().map(|()| names)
        })
    }

    fn facts(&self) -> String {
        let facts = self.0.facts();
        let mut modules = facts.modules.iter().map(|module| module.path.display().to_string());
        let (program, libraries) = (modules.next(), modules.collect::<Vec<_>>());
        to_json(&json!({
            "kind": facts.kind.to_string(), "arch": facts.arch.to_string(), "pid": facts.pid,
            "program": program, "libraries": libraries, "command": facts.command_line,
        }))
    }

    fn crash(&self) -> String {
        to_json(&self.0.target().crash().map(CrashJson::from))
    }

    fn explain(&self, py: Python<'_>) -> PyResult<String> {
        let session = self.0.clone();
        work::ask(py, move |progress| Ok(to_json(&session.explain(progress)?)))
    }

    fn stacks(
        &self,
        py: Python<'_>,
        thread: Option<u64>,
        frame: Option<usize>,
        locals: bool,
        group: bool,
    ) -> PyResult<String> {
        let (session, frames) = (self.0.clone(), frame.map_or(Frames::All, Frames::One));
        work::ask(py, move |progress| {
            let groups = session.thread_groups(session.chosen_threads(thread, frame)?, group);
            let stack = |thread| {
                progress.check()?;
                session.stack_with_wait(thread, frames, locals)
            };
            Ok(to_json(&groups.list(stack)?))
        })
    }

    fn deadlocks(&self, py: Python<'_>) -> PyResult<String> {
        let session = self.0.clone();
        work::ask(py, move |_| Ok(to_json(&session.deadlocks()?)))
    }

    fn tasks(&self, py: Python<'_>, locals: bool, group: bool) -> PyResult<String> {
        let (session, locals) = (self.0.clone(), if locals { Locals::All } else { Locals::Own });
        work::ask(py, move |progress| {
            let tasks = session.tasks(progress)?;
            let stack = |task| {
                progress.check()?;
                tasks.stack(task, locals)
            };
            Ok(to_json(&tasks.groups(group).list(stack)?))
        })
    }

    fn heap(&self, py: Python<'_>, by: &str, depth: usize) -> PyResult<String> {
        let by = grouping(by)?;
        self.ask_heap(py, move |heap, progress| {
            Ok(to_json(&heap.largest(by, depth, usize::MAX, progress)?))
        })
    }

    fn diff(&self, py: Python<'_>, earlier: &Session, by: &str, depth: usize) -> PyResult<String> {
        let (by, earlier) = (grouping(by)?, earlier.0.clone());
        self.ask_heap(py, move |heap, progress| {
            Ok(to_json(&heap.growth_since(&earlier.heap(progress)?, by, depth, progress)?))
        })
    }

    fn all_memory(&self, py: Python<'_>) -> PyResult<String> {
        self.ask_heap(py, |heap, _| Ok(to_json(&heap.all_memory()?)))
    }

    fn allocators(&self, py: Python<'_>) -> PyResult<String> {
        self.ask_heap(py, |heap, _| Ok(to_json(&heap.allocators())))
    }

    fn folded(&self, py: Python<'_>, by: &str, depth: Option<usize>) -> PyResult<Vec<String>> {
        let by = grouping(by)?;
        self.ask_heap(py, move |heap, _| heap.folded(by, depth))
    }

    /// Each budget is written as for the command: `Render=64MiB`.
    fn over_budget(&self, py: Python<'_>, budgets: Vec<String>) -> PyResult<String> {
        let budgets =
            budgets.iter().map(|text| text.parse::<Budget>().map_err(PyValueError::new_err));
        let budgets = budgets.collect::<PyResult<Vec<_>>>()?;
        let check = self.ask_heap(py, move |heap, _| heap.check_budgets(&budgets))?;
        match check.completeness.reason() {
            Some(why) if check.overruns.is_empty() => Err(Error::new_err(format!(
                "the budgets cannot be shown to be kept: {}",
                in_python_terms(why)
            ))),
            _ => Ok(to_json(&check)),
        }
    }

    fn leaks(&self, py: Python<'_>, by: &str) -> PyResult<(String, Vec<String>)> {
        let by = grouping(by)?;
        self.ask_leaks(py, move |leaks| Ok(to_json(&leaks.table(by)?)))
    }

    fn leak_samples(&self, py: Python<'_>) -> PyResult<(String, Vec<String>)> {
        self.ask_leaks(py, |leaks| {
            let rows = leaks.groups()?.into_iter().map(|group| {
                json!({
                    "tag": group.tag, "type": group.type_name, "blocks": group.usage.blocks,
                    "bytes": group.usage.bytes, "smallest": group.sizes.0, "largest": group.sizes.1,
                    "address": format!("{:#x}", group.address), "sample": group.sample,
                    "object": group.object,
                })
            });
            Ok(to_json(&rows.collect::<Vec<_>>()))
        })
    }

    fn leak_cycles(&self, py: Python<'_>) -> PyResult<(String, Vec<String>)> {
        self.ask_leaks(py, |leaks| Ok(to_json(&leaks.cycles()?)))
    }

    fn find_objects(
        &self,
        py: Python<'_>,
        pattern: String,
        condition: Option<String>,
    ) -> PyResult<(String, Vec<String>)> {
        let search = Search::Objects { pattern, condition };
        self.ask_heap(py, move |heap, progress| {
            Ok(with_caveats(heap.find(&search, usize::MAX, progress)?))
        })
    }

    fn find_text(&self, py: Python<'_>, text: String) -> PyResult<String> {
        let search = Search::Text(text);
        self.ask_heap(py, move |heap, progress| {
            Ok(to_json(&heap.find(&search, usize::MAX, progress)?))
        })
    }

    fn slack(&self, py: Python<'_>) -> PyResult<(String, Vec<String>)> {
        self.ask_heap(py, |heap, progress| Ok(with_caveats(heap.slack(usize::MAX, progress)?)))
    }

    fn verify(&self, py: Python<'_>) -> PyResult<(String, Vec<String>)> {
        self.ask_heap(py, |heap, progress| {
            let found = heap.verify(progress)?;
            Ok((to_json(&found), found.caveats.into_iter().map(in_python_terms).collect()))
        })
    }

    fn why(
        &self,
        py: Python<'_>,
        expression: String,
        thread: Option<u64>,
        frame: Option<usize>,
    ) -> PyResult<String> {
        let session = self.0.clone();
        work::ask(py, move |progress| {
            let address = session.address_of(&expression, session.scope(thread, frame)?)?;
            Ok(session.heap(progress)?.why(address, progress)?.to_json().to_string())
        })
    }

    fn draft(
        &self,
        py: Python<'_>,
        expression: String,
        thread: Option<u64>,
        frame: Option<usize>,
    ) -> PyResult<String> {
        let session = self.0.clone();
        work::ask(py, move |progress| {
            let found = session.evaluate(&expression, session.scope(thread, frame)?)?;
            Ok(to_json(&session.draft(&found.value, progress)?))
        })
    }

    fn report(
        &self,
        py: Python<'_>,
        path: PathBuf,
        values: bool,
        thread: Option<u64>,
    ) -> PyResult<()> {
        let session = self.0.clone();
        let options = rookscope_report::Options { with_values: values, thread };
        work::ask(py, move |progress| rookscope_report::write(&session, &path, options, progress))
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings().into_iter().map(in_python_terms).collect()
    }

    fn take_warnings(&self) -> Vec<String> {
        self.0.take_warnings().into_iter().map(in_python_terms).collect()
    }
}

/// Returns the warnings.
#[pyfunction]
pub(crate) fn snapshot(
    py: Python<'_>,
    process: PathBuf,
    core: PathBuf,
    keep_stopped: bool,
) -> PyResult<Vec<String>> {
    let snapshot = work::ask(py, move |_| {
        rookscope_session::snapshot(process.as_os_str(), &core, keep_stopped)
    })?;
    Ok(snapshot.warnings.into_iter().map(in_python_terms).collect())
}
