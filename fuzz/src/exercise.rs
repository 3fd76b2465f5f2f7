//! Asks what the commands ask, and drops the answers.

use rookscope_front::threads::ThreadJson;
use rookscope_heap::{By, Heap, Progress};
use rookscope_values::{Inspector, Limits, Tree, Value};
use std::sync::Arc;

/// A damaged count can make a value rightly huge, so `export` has a reader that soon has enough.
const EXPORTED: usize = 1 << 16;
const FRAMES: usize = 50;

/// The command that `choice` picks.
pub(crate) fn any(inspector: &Arc<Inspector>, texts: &[String], choice: u8) {
    for region in inspector.target().regions() {
        let _ = inspector.target().read(region.range.start, &mut [0; 64]);
        let _ = inspector.target().read_pointer(region.range.end.wrapping_sub(4));
    }
    match choice % 8 {
        0..3 => expressions(inspector, texts),
        3..6 => threads(inspector),
        6 => heap(inspector, choice / 8),
        _ => drop(inspector.lint_program()),
    }
}

/// `print` and `export`.
pub fn value(inspector: &Inspector, value: &Value) {
    inspector.line(value);
    inspector.tree("value", value, &Limits::default()).lines(Tree::COLUMNS);
    let _ = inspector.export(value, &mut &mut [0; EXPORTED][..]);
}

/// [`value`] for each.
pub fn expressions(inspector: &Inspector, texts: &[String]) {
    for text in texts {
        match inspector.evaluate(text, None, None) {
            Ok(evaluated) => value(inspector, &evaluated.value),
            Err(mistakes) => drop(mistakes.to_string()),
        }
    }
}

/// `threads --locals`.
fn threads(inspector: &Inspector) {
    let symbols = inspector.symbols();
    for thread in inspector.target().threads() {
        let stack = symbols.stack(thread);
        symbols.own_frame(&stack);
        ThreadJson::new(symbols, 1, &stack, 0..stack.len().min(FRAMES), Some(inspector));
    }
}

/// One of the commands that analyse the heap.
pub fn heap(inspector: &Arc<Inspector>, choice: u8) {
    let progress = Progress::default();
    let heap = Heap::analyse(inspector.clone(), &progress).unwrap();
    heap.overview();
    match choice % 8 {
        by @ 0..4 => drop(heap.report(By::ALL[usize::from(by)], 2)),
        4 => {
            for group in heap.leak_groups().iter().take(2) {
                heap.block_at(group.address);
                heap.why(group.address, &progress).unwrap();
            }
        }
        5 => drop(heap.survey(&progress)),
        6 => drop(heap.folded(3)),
        _ => drop(rookscope_report::Memory::gather(&heap, true, &progress)),
    }
}
