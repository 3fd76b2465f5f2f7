//! The schema and the generators. Each result comes with its warnings.

use crate::error::in_layout;
use crate::work;
use pyo3::prelude::*;
use rookscope_front::generate::{Request, default_name, module_name};
use rookscope_front::layouts;
use rookscope_schema::Schema;
use rookscope_values::builtin;
use std::path::PathBuf;

type Warned<T> = PyResult<(T, Vec<String>)>;

pub(crate) fn load(paths: &[PathBuf], with_core: bool) -> Warned<Schema> {
    let mut warnings = Vec::new();
    let parsed = layouts::parse(paths, with_core).map_err(|error| in_layout(error.0))?;
    let schema = parsed.accept(|warning| warnings.push(warning.to_string())).map_err(in_layout)?;
    Ok((schema, warnings))
}

fn load_whole(paths: &[PathBuf], core: bool) -> Warned<Schema> {
    let (mut schema, warnings) = load(paths, core)?;
    schema.files.extend(core.then(builtin::core).into_iter().flatten());
    Ok((schema, warnings))
}

#[pyfunction]
pub(crate) fn schema(py: Python<'_>, paths: Vec<PathBuf>, core: bool) -> Warned<String> {
    work::run(py, move |_| {
        let (schema, warnings) = load_whole(&paths, core)?;
        Ok((serde_json::to_string(&schema).map_err(in_layout)?, warnings))
    })
}

#[pyfunction]
pub(crate) fn generate(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    name: Option<String>,
    core: bool,
    standard: bool,
) -> Warned<Vec<(String, String)>> {
    work::run(py, move |_| {
        let name = name.map_or_else(|| default_name(&paths, core), |it| module_name(&it));
        let (schema, mut warnings) = load_whole(&paths, core)?;
        let inputs = &layouts::expand(&paths).unwrap_or_default();
        let request = Request { name: &name, inputs, with_natvis: true, with_standard: standard };
        let generated = request.generate(&schema).map_err(in_layout)?;
        warnings.extend(generated.warnings.iter().map(ToString::to_string));
        Ok((generated.files, warnings))
    })
}
