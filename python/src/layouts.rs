//! The schema and the generators. Each result comes with its warnings.

use crate::error::in_layout;
use crate::work;
use pyo3::prelude::*;
use rookscope_front::layouts;
use rookscope_schema::{Schema, plan};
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
        let name =
            name.map_or_else(|| layouts::default_name(&paths), |it| layouts::identifier(&it));
        let (schema, mut warnings) = load_whole(&paths, core)?;
        let mut plan = plan::lower(&schema).map_err(in_layout)?;
        let natvis = rookscope_natvis::generate(&plan, &name);
        let inputs = layouts::expand(&paths).unwrap_or_default();
        let own = natvis.warnings.iter().filter(|warning| layouts::concerns(warning, &inputs));
        warnings.extend(own.map(ToString::to_string));
        if standard {
            plan.extend(plan::lower(&Schema::new(builtin::standard())).map_err(in_layout)?);
        }
        let files = vec![
            (format!("{name}.natvis"), natvis.text),
            (format!("{name}_gdb.py"), rookscope_gdb::generate(&plan, &name)),
            (format!("{name}_lldb.py"), rookscope_lldb::generate(&plan, &name)),
        ];
        Ok((files, warnings))
    })
}
