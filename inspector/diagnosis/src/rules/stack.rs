//! A stack that has run out, or that an overrun has overwritten.

use std::collections::HashMap;

use rookscope_heap::human_bytes;
use rookscope_values::{Message, message};

use super::access::as_text;
use super::bad_call::is_lost;
use super::listed;
use crate::code::{Flow, Instruction};
use crate::diagnosis::signature_name;
use crate::event::{Kind, is_forbidden};
use crate::scene::Scene;
use crate::{Cause, Confidence, Finding};

/// How far below the stack pointer a function or its check of the stack may reach.
const MAX_PROBE: u64 = 64 << 10;
/// The most by which one frame is taken to have overshot the stack.
const MAX_FRAME: u64 = 1 << 32;
/// A function that is on the stack this often is recursing.
const MIN_REPEATS: usize = 10;
/// How many functions of a cycle are named.
const MAX_NAMED: usize = 6;
/// Windows's reasons for ending a program whose stack cookie has changed.
const COOKIE_CHANGED: [u64; 2] = [0, 2];

pub(super) fn overflow(scene: &Scene) -> Option<Finding> {
    (scene.event.kind == Kind::StackOverflow || has_run_out(scene).is_some()).then_some(())?;
    let (symbols, first) = (scene.symbols, scene.event.at.frame);
    let mut finding = scene.finding(Cause::StackOverflow, Confidence::Certain, "Stack overflow.");
    let (largest, size) = largest_frame(scene).unzip();
    let sp_of = |frame| symbols.registers(scene.stack, frame).map(|it| it.sp);
    let used = sp_of(scene.stack.len().saturating_sub(1))
        .zip(sp_of(first))
        .map(|(top, sp)| top.wrapping_sub(sp));
    let used = used.filter(|&used| used < MAX_FRAME);
    let cycle = cycle(scene);

    if let Some((frame, size)) = largest
        .zip(size)
        .filter(|&(_, size)| size > MAX_PROBE && used.is_none_or(|used| size > used / 2))
    {
        let function = symbols
            .frame(scene.stack, frame)
            .and_then(|it| it.short_name())
            .unwrap_or("a function".into());
        let size = Message::own(human_bytes(size as i64));
        finding.summary = message!(
            "Stack overflow: the frame of {} takes at least {}.",
            Message::own(function),
            size
        );
        finding.at = scene.at(frame);
        finding.evidence.extend(largest_local(scene, frame));
    } else if let Some((_, count, _)) = cycle.first() {
        let names: Vec<_> =
            cycle.iter().take(MAX_NAMED).map(|(name, ..)| Message::own(name)).collect();
        let verb = if names.len() == 1 { "calls itself" } else { "call each other" };
        finding.summary = message!(
            "Stack overflow: {} {}, {} times over.",
            listed(&names),
            verb,
            Message::own(count)
        );
        finding.at = scene.at(cycle.iter().map(|it| it.2).min().unwrap_or(first));
        // The stack may run out in any function of the cycle, so the signature has them sorted.
        finding.signature = cycle.iter().map(|(name, ..)| name.clone()).collect();
        finding.signature.sort();
        finding.signature.truncate(MAX_NAMED);
    }
    let frames = Message::own(scene.stack.len() - first);
    finding.evidence.extend(used.map(|used| {
        message!(
            "The {} frames that were found take {}.",
            frames,
            Message::own(human_bytes(used as i64))
        )
    }));
    Some(finding)
}

/// Whether the fault is at the stack pointer, which has left the stack that its callers are on.
fn has_run_out(scene: &Scene) -> Option<()> {
    let (address, sp) = (
        scene.event.address.filter(|_| scene.event.kind == Kind::BadAccess)?,
        scene.registers()?.sp,
    );
    let is_stack = |address| scene.target.region_at(address).is_some_and(|it| it.permissions.write);
    let callers =
        scene.frames.iter().filter_map(|it| scene.symbols.registers(scene.stack, it.number));
    let inside = callers.map(|it| it.sp).find(|&it| it >= sp && is_stack(it))?;
    let lowest = scene.target.region_at(inside)?.range.start;
    let is_in_frame =
        (sp.saturating_sub(MAX_PROBE)..lowest).contains(&address) && inside - sp < MAX_FRAME;
    (is_in_frame && !is_lost(scene) && is_forbidden(scene.target, address, true)).then_some(())
}

/// The number and size of the largest of the innermost frames.
fn largest_frame(scene: &Scene) -> Option<(usize, u64)> {
    let sizes = scene.frames.iter().filter_map(|frame| {
        let extent = scene.extent(frame.number)?;
        Some((frame.number, extent.end.checked_sub(extent.start).filter(|&size| size < MAX_FRAME)?))
    });
    sizes.min_by_key(|&(_, size)| std::cmp::Reverse(size))
}

fn largest_local(scene: &Scene, frame: usize) -> Option<Message> {
    let symbols = scene.symbols;
    let locals = symbols.locals(scene.stack, frame).into_iter().map(|local| local.variable);
    let (size, name) =
        locals.filter_map(|it| Some((symbols.ty(symbols.strip(it.ty)).size?, it.name))).max()?;
    (size > MAX_PROBE).then(|| {
        message!(
            "Its variable {} takes {}.",
            Message::own(name),
            Message::own(human_bytes(size as i64))
        )
    })
}

/// The functions that repeat, commonest first, each with its count and its innermost frame.
fn cycle(scene: &Scene) -> Vec<(String, usize, usize)> {
    let (symbols, stack) = (scene.symbols, scene.stack);
    // The frames are counted by their code first, because looking up a name costs far more.
    let mut by_code = HashMap::<(u64, usize), (usize, usize)>::new();
    let (mut previous, mut depth) = (None, 0);
    for number in scene.event.at.frame..stack.len() {
        let Some(registers) = symbols.registers(stack, number) else { break };
        depth = if previous == Some((registers.pc, registers.sp)) { depth + 1 } else { 0 };
        previous = Some((registers.pc, registers.sp));
        by_code.entry((registers.pc, depth)).or_insert((0, number)).0 += 1;
    }
    let most = by_code.values().map(|it| it.0).max().unwrap_or(0);
    let repeated = by_code.into_values().filter(|&(count, _)| count >= MIN_REPEATS.max(most / 16));
    let mut frames: Vec<_> = repeated
        .filter_map(|(count, number)| Some((symbols.frame(stack, number)?, count, number)))
        .collect();
    if frames.iter().any(|it| symbols.is_own_code(&it.0)) {
        frames.retain(|it| symbols.is_own_code(&it.0));
    }
    let mut by_name = HashMap::<String, (usize, usize)>::new();
    for (frame, count, number) in frames {
        let entry = by_name.entry(signature_name(symbols, &frame)).or_insert((0, number));
        *entry = (entry.0 + count, entry.1.min(number));
    }
    let mut cycle: Vec<_> =
        by_name.into_iter().map(|(name, (count, number))| (name, count, number)).collect();
    cycle.sort_by_key(|&(_, count, number)| (std::cmp::Reverse(count), number));
    cycle
}

pub(super) fn smashed(scene: &Scene) -> Option<Finding> {
    let checks =
        ["stack_chk_fail", "stack_chk_fail_local", "report_gsfailure", "security_check_cookie"];
    let check = scene.frames.iter().take(12).rfind(|frame| checks.contains(&frame.name.as_str()));
    let (frame, confidence, evidence) = match (check, scene.event.kind) {
        (Some(check), _) => (scene.caller(check.number), Confidence::Certain, None),
        (_, Kind::FastFail(reason)) if COOKIE_CHANGED.contains(&reason) => {
            (scene.own_frame(0), Confidence::Likely, None)
        }
        _ => {
            let (frame, address) = bad_return(scene)?;
            let evidence = as_text(address)
                .unwrap_or(message!("The return address is {address:#x}, which holds no code."));
            (frame.then(|| scene.frames.first()).flatten(), Confidence::Likely, Some(evidence))
        }
    };
    let summary = match frame {
        Some(frame) => message!(
            "Stack smashed: something wrote past the end of a local variable of {}.",
            frame.function()
        ),
        None => "Stack smashed: a function's frame was overwritten.".into(),
    };
    let mut finding = scene.finding(Cause::StackSmashed, confidence, summary);
    finding.evidence.push(evidence.unwrap_or(
        "The value that guards its return address had changed when it returned.".into(),
    ));
    finding.at = frame.and_then(|frame| scene.at(frame.number));
    // The callers' frames were overwritten, so the signature has only this function.
    finding.signature =
        Vec::from_iter(frame.map(|frame| signature_name(scene.symbols, &frame.frame)));
    Some(finding)
}

/// For a return to an address without code: whether the thread is still in the function, and the address.
fn bad_return(scene: &Scene) -> Option<(bool, u64)> {
    let (registers, target) = (scene.registers()?, scene.target);
    if is_lost(scene) {
        // A return leaves its address just below the stack pointer, and a call does not.
        let popped = target.read_pointer(registers.sp.wrapping_sub(scene.word())).ok()?;
        let has_caller = scene
            .site(scene.event.at.frame + 1)
            .is_some_and(|it| matches!(it.instruction().flow, Flow::Call(_)));
        return (popped == registers.pc && !has_caller).then_some((false, popped));
    }
    let is_return = scene.event.kind == Kind::BadAccess
        && Instruction::at(target, registers.pc)?.flow == Flow::Return;
    is_return.then_some((true, target.read_pointer(registers.sp).ok()?))
}
