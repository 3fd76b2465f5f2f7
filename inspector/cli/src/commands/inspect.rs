//! `rookscope TARGET`.

use crate::outcome::{Result, Status};
use crate::output::Output;
use crate::overview;
use crate::target::TargetArguments;

pub(crate) fn run(arguments: TargetArguments, out: &mut Output) -> Result {
    let opened = arguments.open()?;
    let symbols = &opened.symbols;
    let summarize =
        |variable: &rookscope_symbols::Variable| format!("({})", symbols.type_name(variable.ty));
    overview::write(out, symbols, opened.thread, &summarize)?;
    out.flush()?;
    opened.confirm().map(|()| Status::Fine)
}
