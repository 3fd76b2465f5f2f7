//! An open target and its reports, which cross into Python as the command's JSON.

use crate::error::{Error, ExpressionError, OpenError, confirmed, in_layout};
use crate::node::Node;
use crate::work::{self, Interrupt};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rookscope_front::threads::{CrashJson, ThreadJson, find_thread};
use rookscope_heap::{By, Cancelled, Heap, Progress};
use rookscope_memory::Options;
use rookscope_values::Inspector;
use serde_json::json;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

#[pyclass(frozen, module = "rookscope._native")]
pub(crate) struct Session(Arc<State>);

struct State {
    inspector: Arc<Inspector>,
    heap: OnceLock<Heap>,
    warnings: Mutex<Vec<String>>,
}

fn cancelled(error: Cancelled) -> PyErr {
    Error::new_err(error.to_string())
}

fn grouping(by: &str) -> PyResult<By> {
    by.parse::<By>().map_err(|error| PyValueError::new_err(error.to_string()))
}

impl State {
    fn heap(&self, progress: &Progress) -> PyResult<&Heap> {
        if let Some(heap) = self.heap.get() {
            return Ok(heap);
        }
        let heap = Heap::analyse(self.inspector.clone(), progress).map_err(cancelled)?;
        heap.notes().iter().for_each(|note| self.warn(note));
        Ok(self.heap.get_or_init(|| heap))
    }

    fn warn(&self, warning: &str) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning.to_owned());
    }
}

impl Session {
    fn report(
        &self,
        py: Python<'_>,
        make: impl FnOnce(&State, &Interrupt) -> PyResult<serde_json::Value> + Send + 'static,
    ) -> PyResult<String> {
        let state = self.0.clone();
        confirmed(work::run(py, move |interrupt| Ok(make(&state, interrupt)?.to_string())))
    }
}

#[pymethods]
impl Session {
    #[new]
    fn new(
        py: Python<'_>,
        target: PathBuf,
        layouts: Vec<PathBuf>,
        exe: Option<PathBuf>,
        symbols: Vec<PathBuf>,
        sysroot: Option<PathBuf>,
        raw: bool,
    ) -> PyResult<Self> {
        // Values live as long as Python likes, and a process cannot wait for that.
        let options = Options { exe, sysroot, symbols, raw, copy_process: true };
        confirmed(work::run(py, move |_| {
            let (schema, mut warnings) = crate::layouts::load(&layouts, true)?;
            let target = rookscope_memory::open(target, &options)
                .map_err(|error| OpenError::new_err(error.to_string()))?;
            warnings.extend(target.warnings().iter().cloned());
            let inspector = Arc::new(Inspector::new(target, &options, schema).map_err(in_layout)?);
            let state = State { inspector, heap: OnceLock::new(), warnings: Mutex::new(warnings) };
            Ok(Session(Arc::new(state)))
        }))
    }

    fn evaluate(
        &self,
        py: Python<'_>,
        expression: String,
        thread: Option<u64>,
        frame: Option<usize>,
    ) -> PyResult<Node> {
        let inspector = self.0.inspector.clone();
        confirmed(work::run(py, move |_| {
            let threads = inspector.target().threads();
            let position = thread.map(|number| find_thread(threads, number)).transpose();
            let position = position.map_err(|error| PyValueError::new_err(error.0))?;
            let evaluated = inspector
                .evaluate(&expression, position.map(|position| &threads[position]), frame)
                .map_err(|error| ExpressionError::new_err(error.to_string()))?;
            Ok(Node::new(&inspector, &evaluated.value))
        }))
    }

    fn globals(&self, py: Python<'_>) -> PyResult<String> {
        self.report(py, |state, _| {
            let globals = state.inspector.symbols().own_globals();
            Ok(globals.into_iter().map(|global| global.name).collect())
        })
    }

    fn crash(&self) -> String {
        json!(self.0.inspector.target().crash().map(CrashJson::from)).to_string()
    }

    fn threads(&self, py: Python<'_>) -> PyResult<String> {
        self.report(py, |state, interrupt| {
            let symbols = state.inspector.symbols();
            let describe = |(number, thread)| {
                interrupt.check()?;
                let stack = symbols.stack(thread);
                Ok(json!(ThreadJson::new(symbols, number, &stack, 0..stack.len(), None)))
            };
            (1..).zip(symbols.target().threads()).map(describe).collect()
        })
    }

    fn heap(&self, py: Python<'_>, by: &str, depth: usize) -> PyResult<String> {
        let by = grouping(by)?;
        self.report(py, move |state, it| {
            Ok(json!(state.heap(&it.progress)?.report(by, depth).rows))
        })
    }

    fn leaks(&self, py: Python<'_>, by: &str) -> PyResult<String> {
        let by = grouping(by)?;
        self.report(py, move |state, interrupt| {
            let heap = state.heap(&interrupt.progress)?;
            if heap.has_gaps() {
                return Err(Error::new_err(
                    "leaks cannot be told: the dump lacks part of the memory",
                ));
            }
            if !heap.is_complete() {
                state.warn("not every block is known, so some leaks may go unseen");
            }
            Ok(json!(heap.leaks(by).rows))
        })
    }

    fn survey(&self, py: Python<'_>) -> PyResult<String> {
        self.report(py, |state, Interrupt { progress, .. }| {
            let survey = state.heap(progress)?.survey(progress).map_err(cancelled)?;
            Ok(json!({ "slack": survey.slack.rows, "problems": survey.problems }))
        })
    }

    fn warnings(&self) -> Vec<String> {
        let mut all = self.0.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        all.extend(self.0.inspector.take_warnings());
        all.clone()
    }
}
