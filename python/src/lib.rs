//! `rookscope._native`: the few calls on which the package in `python/rookscope` builds its classes.
#![cfg(feature = "module")]

mod error;
mod layouts;
mod node;
mod plain;
mod session;
mod work;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<session::Session>()?;
    module.add_class::<node::Node>()?;
    module.add_function(wrap_pyfunction!(layouts::schema, module)?)?;
    module.add_function(wrap_pyfunction!(layouts::generate, module)?)
}
