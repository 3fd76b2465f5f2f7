//! Tests of the whole crate on synthetic programs, which need no compiler and no core.

mod bounds;
mod choosing;
mod fast_paths;
mod layers;
mod missing_memory;
mod precompute;
mod rows;
mod showing;
mod tails;

use rookscope_schema::{Schema, parse};
use rookscope_symbols::synthetic::Program;

use crate::memory::Memory;
use crate::{Inspector, Limits, Value};

/// Where tests map memory of their own.
const DATA: u64 = 0x5000_0000;
const PAGE: u64 = 0x1000;

fn inspect(program: Program, layouts: &str) -> Inspector {
    let file = parse("test.layout", layouts).unwrap();
    Inspector::with_symbols(program.build(), Schema::new(vec![file])).unwrap()
}

/// Makes the target count as this small, so that a walk soon reaches its bound.
fn shrink(inspector: &mut Inspector, bytes: u64) {
    let mut memory = Memory::new(inspector.shared_symbols());
    memory.size.bytes = bytes;
    inspector.reader.memory = memory.into();
    inspector.reader.layouts.memory = inspector.reader.memory.clone();
}

fn value(inspector: &Inspector, expression: &str) -> Value {
    inspector.evaluate(expression, None, None).unwrap().value
}

fn line(inspector: &Inspector, expression: &str) -> String {
    inspector.line(&value(inspector, expression))
}

/// What `print` writes, and whether it would report a failure.
fn print(inspector: &Inspector, expression: &str) -> (String, bool) {
    let tree = inspector.tree(expression, &value(inspector, expression), &Limits::default());
    (tree.to_string(), tree.has_failure())
}

fn json(inspector: &Inspector, value: &Value) -> String {
    let mut out = Vec::new();
    inspector.export(value, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}
