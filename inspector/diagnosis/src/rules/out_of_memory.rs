//! An allocation that failed.

use rookscope_heap::{By, human_bytes};
use rookscope_values::{Message, message};

use super::exception::ended_by_exception;
use super::listed;
use crate::last_words::abort_message;
use crate::naming::path_text;
use crate::scene::Scene;
use crate::{Cause, Confidence, Finding};

/// They take the size first.
const OPERATORS: [&str; 5] = ["operator new", "operator new[]", "mi_new", "tc_new", "tc_newarray"];
/// They take an alignment and then the size.
const RUST_HANDLERS: [&str; 3] =
    ["alloc::raw_vec::handle_error", "alloc::alloc::handle_alloc_error", "std::alloc::rust_oom"];
const MAX_OWNERS: usize = 3;

pub(super) fn out_of_memory(scene: &Scene) -> Option<Finding> {
    let argument = |functions: &[&str], nth| {
        scene.calls_of(functions).iter().find_map(|call| call.argument(nth)?.value)
    };
    let mut finding = scene.finding(Cause::OutOfMemory, Confidence::Certain, "");
    let (frame, size) = if let Some(handler) = scene.frame_in(&RUST_HANDLERS[1..]) {
        (Some(handler), argument(&RUST_HANDLERS, 1).or_else(|| size_in_rust_frames(scene)))
    } else if let Some((thrower, confidence)) = ended_by_exception(scene) {
        let exception = scene.exception().filter(|it| it.is_a("std::bad_alloc"))?;
        (finding.confidence, finding.message) = (confidence, exception.text.clone());
        finding
            .evidence
            .push(message!("Nothing caught the {}.", Message::own(exception.types.first()?)));
        (scene.frame_in(&OPERATORS).or(thrower), argument(&OPERATORS, 0))
    } else {
        // A malloc that is written in C cannot throw, so its `operator new` aborts.
        let is_inside = scene.runtime_frames().any(|it| it.name == "abort")
            && !scene.calls_of(&OPERATORS).is_empty();
        let is_complaint = || {
            scene.runtime_frames().any(|it| it.name == "malloc") || abort_message(scene).is_some()
        };
        (is_inside && !is_complaint()).then_some(())?;
        finding.confidence = Confidence::Likely;
        (None, argument(&OPERATORS, 0))
    };
    finding.at = frame.map_or(finding.at, |frame| scene.at(frame.number + 1));
    finding.summary = match size.filter(|&size| size > 0) {
        Some(size) => {
            let rounded = human_bytes(i64::try_from(size).unwrap_or(i64::MAX));
            message!("Out of memory: the program asked for {size} bytes ({rounded}).")
        }
        None => "Out of memory: an allocation failed. Its size is no longer in the dump.".into(),
    };
    finding.evidence.extend(largest_owners(scene));
    Some(finding)
}

/// `rust_oom` keeps the failed request's `Layout` in its frame, as an alignment and a size.
fn size_in_rust_frames(scene: &Scene) -> Option<u64> {
    let extent = scene.extent(scene.frame_in(&["std::alloc::rust_oom"])?.number)?;
    let words: Vec<_> = scene.words(extent).take(8).collect();
    let is_layout = |pair: &&[u64]| pair[0].is_power_of_two() && pair[0] <= 4096 && pair[1] > 0;
    let mut layouts = words
        .windows(2)
        .filter(is_layout)
        .filter(|pair| scene.symbols.module_at(pair[1]).is_none());
    layouts.next().filter(|_| layouts.next().is_none()).map(|pair| pair[1])
}

fn largest_owners(scene: &Scene) -> Option<Message> {
    let heap = scene.subject.heap()?;
    let report = heap.report(By::Owner, 0);
    // What holds less than a hundredth of the heap does not explain its size.
    let large = report.rows.iter().filter(|row| row.bytes >= report.total.bytes / 100);
    let owners = large.take(MAX_OWNERS).map(|row| {
        let name = row.path.as_ref().map_or_else(|| Message::own(&row.name), path_text);
        message!("{} ({})", name, Message::own(human_bytes(row.bytes)))
    });
    let owners: Vec<_> = owners.collect();
    let bound = if heap.coverage().reason().is_some() { "at least " } else { "" };
    let total = Message::own(human_bytes(report.total.bytes));
    (!owners.is_empty()).then(|| {
        message!("The heap holds {}{}. Its largest owners: {}.", bound, total, listed(&owners))
    })
}
