//! `rookscope._native`: the calls on which the package in `python/rookscope` builds its classes.
//!
//! Like every front end, this only passes arguments to the session crate and converts its results.
//!
//! - [`session`] has one method for each command. Its result crosses into Python as the command's JSON.
//! - [`node`] is one value, read lazily. [`plain`] describes arrays of plain data to NumPy.
//! - [`layouts`] has the functions that need no target.
//! - [`work`] runs anything long without the GIL, and [`error`] turns errors into exceptions, with
//!   their messages put in Python's [`terms`].
//!
//! A new command needs a method in [`session`], its signature in `_native.pyi`, and a documented method
//! of `Dump` in `_dump.py`.
#![cfg(feature = "module")]

mod error;
mod layouts;
mod node;
mod plain;
mod session;
mod terms;
mod work;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<session::Session>()?;
    module.add_class::<node::Node>()?;
    module.add_function(wrap_pyfunction!(session::snapshot, module)?)?;
    module.add_function(wrap_pyfunction!(layouts::schema, module)?)?;
    module.add_function(wrap_pyfunction!(layouts::generate, module)?)?;
    module.add_function(wrap_pyfunction!(layouts::lint, module)?)?;
    module.add_function(wrap_pyfunction!(layouts::import_natvis, module)?)
}
