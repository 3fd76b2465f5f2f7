//! Asks what the commands ask, and drops the answers.

use rookscope_session::heap::{By, Leaks};
use rookscope_session::threads::Frames;
use rookscope_session::{Inputs, Progress, Session};
use rookscope_values::{Inspector, Limits, Tree, Value};
use std::sync::Arc;

/// A damaged count can make a value rightly huge, so `export` has a reader that soon has enough.
const EXPORTED: usize = 1 << 16;
const FRAMES: Frames = Frames::Ends { inner: 50, outer: 0 };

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
fn threads(inspector: &Arc<Inspector>) {
    let session = Session::with_inspector(Inputs::default(), inspector.clone());
    for thread in 0..session.facts().threads.len() {
        session.own_frame(thread);
        session.stack(thread, FRAMES, true).unwrap();
    }
}

/// One of the commands that analyse the heap.
pub fn heap(inspector: &Arc<Inspector>, choice: u8) {
    let session = Session::with_inspector(Inputs::default(), inspector.clone());
    let progress = Progress::default();
    let heap = session.heap(&progress).unwrap();
    heap.all_memory().unwrap();
    match choice % 8 {
        by @ 0..4 => drop(heap.usage(By::ALL[usize::from(by)], 2)),
        4 => {
            let Leaks::Known(leaks) = heap.leaks().unwrap() else { return };
            for group in leaks.groups().unwrap().iter().take(2) {
                heap.why(group.address, &progress).unwrap();
            }
        }
        5 => drop(heap.verify(&progress)),
        6 => drop(heap.folded(By::Owner, None)),
        _ => {
            let options = rookscope_report::Options { with_values: choice & 8 == 0, thread: None };
            rookscope_report::html(&session, options, &progress).unwrap();
        }
    }
}
