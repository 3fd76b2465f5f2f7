//! Evaluates the expression that a user gives to a command such as `print`.
//!
//! The binder handles it like a layout's expression, except that `x.name` and `x[key]` also look
//! through layouts and dynamic types. That takes reading values, which the binder cannot do, so it
//! asks [`Navigation`].

mod navigate;

pub(crate) use navigate::Navigation;

use rookscope_memory::Thread;
use rookscope_schema::{Diagnostics, Schema, parse_command, plan};

use crate::bind::{Binder, Evaluated};
use crate::catalog::builtin;
use crate::value::Reader;

/// See [`Inspector::evaluate`](crate::Inspector::evaluate). `schema` holds the user's functions.
pub(crate) fn evaluate(
    reader: &Reader,
    schema: &Schema,
    text: &str,
    thread: Option<&Thread>,
    frame: Option<usize>,
) -> Result<Evaluated, Diagnostics> {
    let command = parse_command(text)?;
    // Without files of the user's, the built-in functions are parsed only if there may be a call.
    let shown = if schema.files.is_empty() && text.contains('(') {
        plan::lower_command(&command, &Schema::new(builtin::core_functions().collect()))?
    } else {
        plan::lower_command(&command, schema)?
    };
    let thread = thread.or(reader.memory.target.threads().first());
    let (catalog, navigation) = (&reader.layouts.catalog, Navigation { reader });
    Ok(Binder::evaluate(catalog, &reader.memory, &navigation, &shown, thread, frame)?)
}
