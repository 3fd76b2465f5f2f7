//! malloc found its own data damaged, or crashed on it.

use rookscope_heap::{Heap, Problem, ProblemKind, Progress};
use rookscope_values::{Message, message};

use super::{freed, listed, quoted};
use crate::event::Kind;
use crate::last_words::abort_message;
use crate::naming::path_text;
use crate::scene::{Scene, SceneFrame};
use crate::{Cause, Confidence, Finding};

/// What glibc's complaints start with.
const COMPLAINTS: [&str; 16] = [
    "malloc",
    "free()",
    "realloc()",
    "double free",
    "corrupted ",
    "munmap_chunk()",
    "mremap_chunk()",
    "invalid fastbin",
    "invalid chunk size",
    "unaligned ",
    "int_mallinfo()",
    "__malloc_info()",
    "break adjusted",
    "tcache_",
    "*** Error in",
    "Fatal glibc error: malloc",
];
/// They take the block first.
const FREEING: [&str; 6] =
    ["free", "cfree", "realloc", "operator delete", "operator delete[]", "mi_free"];
const ALLOCATING: [&str; 7] = [
    "malloc",
    "calloc",
    "memalign",
    "aligned_alloc",
    "posix_memalign",
    "malloc_trim",
    "malloc_consolidate",
];
const LIBRARIES: [&str; 3] = ["libmimalloc", "libjemalloc", "libtcmalloc"];
/// Windows's reasons for ending a program whose heap is damaged.
const HEAP_FAILURES: [u64; 1] = [50];
const MAX_PROBLEMS: usize = 3;

fn is_in_malloc(scene: &Scene, frame: &SceneFrame) -> bool {
    let module =
        frame.frame.module.map(|module| scene.symbols.modules()[module].name()).unwrap_or_default();
    let name = frame.name.as_str();
    FREEING[..3].contains(&name)
        || ALLOCATING.contains(&name)
        || [
            "mi_",
            "je_",
            "tcmalloc::",
            "RtlpAllocateHeap",
            "RtlpFreeHeap",
            "RtlAllocateHeap",
            "RtlFreeHeap",
        ]
        .iter()
        .any(|it| name.starts_with(it))
        || LIBRARIES.iter().any(|library| module.starts_with(library))
}

pub(super) fn heap_corruption(scene: &Scene) -> Option<Finding> {
    let is_complaint = |text: &String| {
        COMPLAINTS.iter().any(|it| text.starts_with(it)) || text.contains(": malloc.c:")
    };
    let complaint = scene.gave_up().then(|| abort_message(scene)).flatten().filter(is_complaint);
    let inside = scene.runtime_frames().filter(|frame| is_in_malloc(scene, frame)).last();
    let (confidence, summary) = match (&complaint, scene.event.kind) {
        (Some(complaint), _) => {
            (Confidence::Certain, message!("Heap corruption: {}", quoted(complaint)))
        }
        (_, Kind::HeapCorruption) => {
            (Confidence::Certain, "Heap corruption: Windows found its heap damaged.".into())
        }
        (_, Kind::FastFail(reason)) if HEAP_FAILURES.contains(&reason) => {
            (Confidence::Certain, "Heap corruption: Windows found its heap damaged.".into())
        }
        _ if scene.event.kind == Kind::BadAccess
            || scene.gave_up() && scene.frame_in(&["abort"]).is_some() =>
        {
            (
                Confidence::Likely,
                message!(
                    "Heap corruption: the program died inside {}, whose data is damaged or which was given a bad pointer.",
                    inside.map(|it| if it.name.is_empty() {
                        "malloc".into()
                    } else {
                        it.function()
                    })?
                ),
            )
        }
        _ => return None,
    };
    let mut finding =
        Finding { message: complaint, ..scene.finding(Cause::HeapCorruption, confidence, summary) };
    let heap = scene.subject.heap();
    add_freed_block(scene, heap, &mut finding);
    if let Some(heap) = heap {
        let problems =
            heap.audit(&Progress::default()).map(|audit| audit.problems).unwrap_or_default();
        let damaged = problems.iter().filter(|it| {
            matches!(it.kind, ProblemKind::DamagedMalloc | ProblemKind::DamagedHeader)
        });
        for (problem, position) in damaged.zip(0..MAX_PROBLEMS) {
            finding.evidence.push(message!("In the heap, {}.", &problem.message));
            // One long overrun damages several headers, and starts before the first.
            finding
                .evidence
                .extend((position == 0).then(|| overrun_block(heap, problem)).flatten());
        }
    }
    Some(finding)
}

/// Names the block that was being freed, if the program's own code shows it.
fn add_freed_block(scene: &Scene, heap: Option<&Heap>, finding: &mut Finding) -> Option<()> {
    let site = scene.calls_of(&FREEING).into_iter().next()?;
    let origin = site.argument(0)?;
    let pointer = scene.namer(scene.event.at.frame).pointer(&origin)?;
    finding.expression = Some(pointer.expression());
    let block = origin.value.or(pointer.value());
    let freed = block.filter(|&block| heap.is_some_and(|heap| heap.is_freed(block)));
    let state = if freed.is_some() { ", which is already free" } else { "" };
    finding.evidence.push(message!("The program was freeing {}{}.", pointer.subject(), state));
    finding.evidence.extend(freed::other_pointers(
        scene,
        heap,
        freed?,
        finding.expression.as_ref(),
    ));
    Some(())
}

/// The block in use that lies just before a damaged header, and who owns it.
fn overrun_block(heap: &Heap, problem: &Problem) -> Option<Message> {
    const MAX_HEADER: u64 = 64;
    let damaged = problem.address?;
    let before =
        (1..=MAX_HEADER).filter_map(|distance| heap.block_at(damaged.checked_sub(distance)?));
    let block =
        before.into_iter().find(|block| block.address.saturating_add(block.size) <= damaged)?;
    let referrers = heap.why(block.address, &Progress::default()).ok()?.referrers;
    let owners: Vec<_> = referrers
        .iter()
        .filter(|link| link.is_typed)
        .take(3)
        .map(|link| path_text(&link.from))
        .collect();
    let owner = if owners.is_empty() {
        Message::default()
    } else {
        message!(", which {} points at,", listed(&owners))
    };
    let size = Message::own(block.size);
    Some(message!(
        "So the block of {} bytes at {}{} was probably overrun.",
        size,
        Message::address(block.address),
        owner
    ))
}
