//! The commands that work on layout files. Each returns its result together with its warnings.

use crate::terms::in_python_terms;
use crate::work;
use pyo3::prelude::*;
use rookscope_session::generate::{Request, default_name, module_name};
use rookscope_session::layouts;
use std::path::PathBuf;

type WithWarnings<T> = PyResult<(T, Vec<String>)>;

fn texts(warnings: impl IntoIterator<Item: ToString>) -> Vec<String> {
    warnings.into_iter().map(in_python_terms).collect()
}

#[pyfunction]
pub(crate) fn schema(py: Python<'_>, paths: Vec<PathBuf>, core: bool) -> WithWarnings<String> {
    work::ask(py, move |_| {
        let (schema, warnings) = layouts::load_with_built_in(&paths, core)?;
        Ok((crate::session::to_json(&schema), texts(warnings)))
    })
}

#[pyfunction]
pub(crate) fn generate(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    name: Option<String>,
    core: bool,
    standard: bool,
    libraries: Vec<String>,
) -> WithWarnings<Vec<(String, String)>> {
    work::ask(py, move |_| {
        let libraries = &libraries;
        let name =
            name.map_or_else(|| default_name(&paths, core, libraries), |it| module_name(&it));
        let inputs = &layouts::expand(&paths)?;
        let (schema, warnings) = layouts::load_with_built_in(inputs, core)?;
        let request =
            Request { name: &name, inputs, with_natvis: true, with_standard: standard, libraries };
        let generated = request.generate(&schema)?;
        Ok((generated.files, texts(warnings.iter().chain(&generated.warnings))))
    })
}

#[pyfunction]
pub(crate) fn lint(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    exe: Option<PathBuf>,
    symbols: Vec<PathBuf>,
) -> WithWarnings<String> {
    work::ask(py, move |_| {
        let mut warnings = Vec::new();
        let found = rookscope_session::lint::lint(&paths, exe.as_deref(), &symbols, |it| {
            warnings.push(it)
        })?;
        Ok((found.to_json().to_string(), texts(warnings)))
    })
}

#[pyfunction]
pub(crate) fn import_natvis(py: Python<'_>, path: PathBuf) -> WithWarnings<String> {
    work::ask(py, move |_| layouts::import(&path).map(|(text, warnings)| (text, texts(warnings))))
}
