//! Use after free.
//!
//! Freed memory stays mapped, so using it does not fault. The fault comes a step later, on a pointer
//! that was read from it after malloc had put its own data there.

use rookscope_heap::{Heap, Progress};
use rookscope_values::{Message, message};

use super::access::{Fault, NEAR_NULL};
use super::listed;
use crate::code::Origin;
use crate::event::is_forbidden;
use crate::naming::path_text;
use crate::scene::Scene;
use crate::{Cause, Confidence, Finding};

/// A null pointer is an answer in itself, so for one the heap is analysed only if that is quick: if
/// the program has no more writable memory than this.
const SMALL_PROGRAM: u64 = 256 << 20;
/// How many other pointers to freed memory are named.
const MAX_POINTERS: usize = 6;
/// A block that malloc maps by itself is no farther than this from another mapping.
const MAX_GAP: u64 = 4 << 30;

fn is_small(scene: &Scene) -> bool {
    let writable = scene.target.regions().iter().filter(|it| it.permissions.write);
    writable.map(|it| it.range.end - it.range.start).fold(0, u64::saturating_add) <= SMALL_PROGRAM
}

fn may_be_heap(scene: &Scene, address: u64) -> bool {
    let stack = scene.registers().and_then(|it| scene.target.region_at(it.sp));
    scene.symbols.module_at(address).is_none()
        && !stack.is_some_and(|stack| stack.range.contains(&address))
}

/// The loads that led to an address and that may have read the heap, the latest first. Each is its
/// address, the value of the pointer in that, and whether it is recent.
fn heap_loads<'o>(scene: &Scene, origin: &'o Origin) -> Vec<(&'o Origin, Option<u64>, bool)> {
    let may_be_heap = |address| may_be_heap(scene, address);
    let namer = scene.namer(scene.event.at.frame);
    let loads = origin.loads().filter(|(address, _)| address.value.is_none_or(may_be_heap));
    let with_value = loads.map(|(address, is_recent)| {
        (address, address.base().value.or_else(|| namer.pointer(address)?.value()), is_recent)
    });
    with_value.filter(|(_, value, _)| value.is_none_or(may_be_heap)).collect()
}

pub(super) fn use_after_free(scene: &Scene, fault: &Fault) -> Option<Finding> {
    let mut finding = through_freed_memory(scene, &fault.origin, fault.pointer_value())?;
    finding.evidence.extend(
        fault.finding(scene, finding.cause, finding.confidence, Message::default()).evidence,
    );
    Some(finding)
}

/// The finding, if the pointer `bad`, which has this origin, was read from freed memory.
pub(super) fn through_freed_memory(scene: &Scene, origin: &Origin, bad: u64) -> Option<Finding> {
    let is_null = bad < NEAR_NULL;
    // After a call, the memory may have been freed since it was read. A null says nothing then.
    let mut loads = heap_loads(scene, origin);
    loads.retain(|&(_, value, is_recent)| value.is_some() && (is_recent || !is_null));
    if loads.is_empty() || is_null && !is_small(scene) {
        return None;
    }
    let heap = scene.subject.heap()?;
    // The earliest is the cause, and the others follow from it.
    let (address, freed, is_recent) = loads
        .into_iter()
        .rfind(|it| it.1.is_some_and(|it| heap.is_freed(scene.target.arch().untagged(it))))?;
    let (namer, freed) = (scene.namer(scene.event.at.frame), freed?);
    let pointer = namer.pointer(address);
    let summary = match &pointer {
        Some(pointer) => {
            let part =
                namer.reached(pointer).map_or("from there".into(), |part| message!("its {}", part));
            message!(
                "Use after free: {} points into freed memory, and the program read {}.",
                pointer.subject(),
                part
            )
        }
        None => message!(
            "Use after free: the program read a pointer from freed memory, at {}.",
            Message::address(freed)
        ),
    };
    let confidence = if is_recent { Confidence::Certain } else { Confidence::Likely };
    let mut finding = scene.finding(Cause::UseAfterFree, confidence, summary);
    finding.expression = pointer.map(|pointer| pointer.expression());
    finding.evidence.push(message!(
        "{} is free, and what was read from it led to the pointer {bad:#x}.",
        Message::address(freed)
    ));
    finding.evidence.extend(other_pointers(scene, Some(heap), freed, finding.expression.as_ref()));
    Some(finding)
}

/// Adds to the finding for a bad pointer whose own source is not known to be freed, if a running
/// function was given freed memory. A method that runs on a freed object is then the likely cause.
/// Any other argument is only evidence, since the function may have freed it and be done with it.
pub(super) fn with_freed_arguments(scene: &Scene, mut finding: Finding) -> Finding {
    let mut parameters = scene.namer(scene.event.at.frame).pointer_parameters();
    parameters.retain(|it| scene.target.region_at(it.2).is_some() && may_be_heap(scene, it.2));
    if parameters.is_empty() {
        return finding;
    }
    if !is_small(scene) {
        finding.evidence.push(
            "Whether the callers' arguments point into freed memory was not checked; `why` tells."
                .into(),
        );
        return finding;
    }
    let Some(heap) = scene.subject.heap() else { return finding };
    parameters.retain(|it| heap.is_freed(scene.target.arch().untagged(it.2)));
    let function =
        |number| scene.frames.iter().find(|it| it.number == number).map(|it| it.function());
    let named = |(frame, name, _): &(usize, String, u64)| {
        Some(message!("{} in {}", Message::own(name), function(*frame)?))
    };
    let names: Vec<_> = parameters.iter().filter_map(named).take(MAX_POINTERS).collect();
    if names.is_empty() {
        return finding;
    }
    finding.evidence.push(message!("Pointing into freed memory: {}.", listed(&names)));
    // The outermost is the cause, and the others follow from it.
    let object = parameters.iter().rfind(|it| it.1 == "this" || it.1 == "self");
    if let Some((frame, _, address)) = object.filter(|_| finding.confidence == Confidence::Likely)
        && let Some(method) = function(*frame)
    {
        let summary = message!(
            "Use after free: {} is running on an object that was freed, at {}.",
            method,
            Message::address(*address)
        );
        finding.evidence.insert(0, std::mem::replace(&mut finding.summary, summary));
        finding.cause = Cause::UseAfterFree;
        let referrers = heap.pointers_to(*address..address.saturating_add(1), &Progress::default());
        let others = referrers.iter().flat_map(|it| &it.0).filter(|it| it.is_typed);
        let others: Vec<_> = others.map(|it| path_text(&it.from)).take(MAX_POINTERS).collect();
        if !others.is_empty() {
            finding.evidence.push(message!("Still pointing at that object: {}.", listed(&others)));
        }
    }
    finding
}

/// A sentence that names what else points at a block that was freed.
pub(super) fn other_pointers(
    scene: &Scene,
    heap: Option<&Heap>,
    block: u64,
    known: Option<&Message>,
) -> Option<Message> {
    let mut names = scene.namer(scene.event.at.frame).pointers_into(block..block.saturating_add(1));
    let referrers =
        heap.and_then(|heap| heap.why(block, &Progress::default()).ok()).map(|why| why.referrers);
    names.extend(
        referrers.iter().flatten().filter(|link| link.is_typed).map(|link| path_text(&link.from)),
    );
    let mut seen = std::collections::HashSet::new();
    names.retain(|name| Some(name) != known && seen.insert(name.to_string()));
    names.truncate(MAX_POINTERS);
    (!names.is_empty()).then(|| message!("Still pointing there: {}.", listed(&names)))
}

/// malloc gives a large block its own mapping, and returns that to the system when it is freed.
pub(super) fn returned_to_system(scene: &Scene, fault: &Fault) -> Option<Finding> {
    let (value, target) = (fault.pointer_value(), scene.target);
    let is_gone = is_forbidden(target, value, false) && is_forbidden(target, fault.address, false);
    let is_block_start = [2 * scene.word(), 16].contains(&(value % 4096))
        && target.region_at(value).is_none()
        && is_among_mappings(scene, value);
    // Other mallocs keep the addresses, and only take the pages away.
    let is_kept = || {
        target.region_at(value).is_some()
            && scene.subject.heap().is_some_and(|heap| heap.is_freed(value))
    };
    (is_gone && (is_block_start || is_kept())).then_some(())?;
    let summary = match &fault.pointer {
        Some(pointer) => message!(
            "Use after free: {} points at a large block that seems to have been freed, and {}.",
            pointer.subject(),
            fault.deed(scene)
        ),
        None => message!(
            "Use after free: the program used a large block that seems to have been freed."
        ),
    };
    let mut finding = fault.finding(scene, Cause::UseAfterFree, Confidence::Likely, summary);
    finding.evidence.push(message!(
        "Nothing can be accessed at {value:#x}, which is where malloc would put such a block. It returns their memory to the system."
    ));
    finding.evidence.extend(other_pointers(scene, None, value, finding.expression.as_ref()));
    Some(finding)
}

fn is_among_mappings(scene: &Scene, address: u64) -> bool {
    let is_near = |edge: u64| edge.abs_diff(address) < MAX_GAP;
    scene.target.regions().iter().any(|it| is_near(it.range.start) || is_near(it.range.end))
}

/// Whether the dump shows that a bad pointer neither was read from freed memory nor points at any.
pub(super) fn is_ruled_out(scene: &Scene, fault: &Fault) -> bool {
    let is_traced = fault.origin.loads().next().is_some()
        || matches!(fault.origin.base().step, crate::code::Step::Sum { .. });
    is_traced
        && !is_among_mappings(scene, fault.pointer_value())
        && is_from_memory_in_use(scene, &fault.origin)
}

/// Whether every load from the heap that led to a value is known to have read a block in use.
pub(super) fn is_from_memory_in_use(scene: &Scene, origin: &Origin) -> bool {
    let may_analyse = origin.value != Some(0) || is_small(scene);
    let is_in_use = |address| {
        may_analyse && scene.subject.heap().is_some_and(|heap| heap.block_at(address).is_some())
    };
    heap_loads(scene, origin).iter().all(|(_, value, _)| value.is_some_and(is_in_use))
}

/// Says so if a null pointer was read from the heap, and the heap was too large to check.
pub(super) fn unchecked(scene: &Scene, origin: &Origin) -> Option<Message> {
    (!is_small(scene)).then_some(())?;
    let address = heap_loads(scene, origin).into_iter().find_map(|(_, value, _)| value)?;
    Some(message!(
        "The pointer was read from the heap at {}. Whether that is freed memory was not checked; `why` tells.",
        Message::address(address)
    ))
}
