//! Evaluates the expression that a user gives to a command such as `print`.
//!
//! The binder handles it like a layout's expression, except that `x.name` and `x[key]` also look
//! through layouts and dynamic types. That takes reading values, which the binder cannot do, so it
//! asks [`Navigation`].

mod navigate;
mod search;

pub(crate) use navigate::Navigation;
pub(crate) use search::is_or_derives_from;
pub use search::{Condition, ConditionError};

use rookscope_memory::Thread;
use rookscope_schema::{Diagnostics, Schema, Shown, parse_command, plan};

use crate::bind::{Binder, Evaluated};
use crate::catalog::builtin;
use crate::value::Reader;

/// Parses an expression, and inlines the functions that it calls.
fn lower(schema: &Schema, text: &str) -> Result<Shown, Diagnostics> {
    let command = parse_command(text)?;
    // Without files of the user's, the built-in functions are parsed only if there may be a call.
    if schema.files.is_empty() && text.contains('(') {
        Ok(plan::lower_command(&command, &Schema::new(builtin::core_functions().collect()))?)
    } else {
        Ok(plan::lower_command(&command, schema)?)
    }
}

/// See [`Inspector::evaluate`](crate::Inspector::evaluate). `schema` holds the user's functions.
pub(crate) fn evaluate(
    reader: &Reader,
    schema: &Schema,
    text: &str,
    thread: Option<&Thread>,
    frame: Option<usize>,
) -> Result<Evaluated, Diagnostics> {
    let shown = lower(schema, text)?;
    let thread = thread.or(reader.memory.target.threads().first());
    let (catalog, navigation) = (&reader.layouts.catalog, Navigation { reader });
    Ok(Binder::evaluate(catalog, &reader.memory, &navigation, &shown, thread, frame)?)
}
