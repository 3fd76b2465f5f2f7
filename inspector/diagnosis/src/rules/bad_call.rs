//! A call that reached no function: through a bad function pointer or vtable, or of a pure virtual
//! function.

use rookscope_memory::{CrashRecord, Machine};
use rookscope_values::{Message, message};

use super::access::{NEAR_NULL, as_text, describe};
use super::freed;
use crate::code::{Convention, Flow, Origin, Site, Step};
use crate::event::{Kind, is_forbidden};
use crate::functions::plain;
use crate::scene::Scene;
use crate::{Cause, Confidence, Finding};

/// A slot of a vtable.
struct Slot {
    class: Message,
    function: Message,
}

/// The slot from which a call's target was read, if it is one of a class that has debug info.
fn vtable_slot(scene: &Scene, target: &Origin) -> Option<Slot> {
    let Step::Load { address, .. } = &target.step else { return None };
    let vtable = address.base().value?;
    let (class, _) = scene.symbols.cpp_vtable_type(vtable)?;
    let slot = address.value?.checked_sub(vtable)? / scene.word();
    let function = scene
        .symbols
        .virtual_function(class, slot)
        .unwrap_or(format!("the function in slot {slot}"));
    Some(Slot {
        class: Message::own(scene.symbols.type_name(class)),
        function: Message::own(function),
    })
}

fn target_of(site: &Site) -> Option<Origin> {
    match site.instruction().flow {
        Flow::Call(operand) | Flow::Jump(operand) if operand.as_constant().is_none() => {
            Some(site.operand(operand))
        }
        _ => None,
    }
}

pub(super) fn pure_virtual_call(scene: &Scene) -> Option<Finding> {
    let handler = scene.frame_in(&["cxa_pure_virtual", "purecall"])?;
    let caller = scene.caller(handler.number).map_or(handler.number, |caller| caller.number);
    let slot = scene.site(caller).and_then(|site| vtable_slot(scene, &target_of(&site)?));
    Some(pure_virtual_finding(scene, slot, caller))
}

fn pure_virtual_finding(scene: &Scene, slot: Option<Slot>, caller: usize) -> Finding {
    let constructing =
        scene.frames.iter().filter(|it| it.number >= caller && it.is_own).find_map(|frame| {
            let name = plain(frame.frame.function.as_deref()?);
            let (class, method) = name.rsplit_once("::")?;
            (class.rsplit("::").next() == Some(method.trim_start_matches('~')))
                .then(|| (Message::own(class), frame))
        });
    let summary = match (slot, &constructing) {
        (Some(Slot { class, function }), _) => {
            message!("Pure virtual call: the program called {} on an object that was only a {}.", function, class)
        }
        (None, Some((class, _))) => message!("Pure virtual call, on an object that was only a {}.", class),
        (None, None) => "Pure virtual call: an object was used during its construction or after its destruction.".into(),
    };
    let mut finding = scene.finding(Cause::PureVirtualCall, Confidence::Certain, summary);
    finding.at = scene.at(caller);
    finding.evidence.extend(constructing.map(|(_, frame)| {
        message!(
            "{} was running, during which the object does not have its derived class.",
            frame.function()
        )
    }));
    finding
}

/// Whether the thread has arrived at an address that holds no code.
pub(super) fn is_lost(scene: &Scene) -> bool {
    let is_fetch = matches!(scene.target.crash().map(|it| &it.record), Some(CrashRecord::Exception(kind)) if kind.first() == Some(&8));
    scene.event.kind == Kind::BadAccess
        && scene.registers().is_some_and(|it| is_fetch || scene.event.address == Some(it.pc))
}

/// A call that reached no code.
struct Call {
    /// The innermost frame that made it or led to it.
    frame: usize,
    destination: u64,
    origin: Option<Origin>,
    /// The function that made it, if that did so as its last step and so has no frame.
    jumper: Option<Message>,
}

impl Call {
    fn of(scene: &Scene) -> Option<Call> {
        let (registers, first) = (scene.registers()?, scene.event.at.frame);
        if !is_lost(scene) {
            // x86 refuses to go outside the address space, and stays at the call.
            (scene.event.kind == Kind::BadAccess && scene.target.arch().machine == Machine::X86_64)
                .then_some(())?;
            let origin = target_of(&scene.site(first)?)?;
            let destination = origin.value.filter(|&it| is_forbidden(scene.target, it, false))?;
            return Some(Call { frame: first, destination, origin: Some(origin), jumper: None });
        }
        let destination = registers.pc;
        let Some(caller) = scene.symbols.registers(scene.stack, first + 1) else {
            return Some(Call { frame: first, destination, origin: None, jumper: None });
        };
        // The call has pushed its return address, and changed nothing else.
        let mut before = registers.clone();
        before.sp = caller.sp;
        before.set(Convention::of(scene.target.arch()).stack_pointer, caller.sp.into());
        let direct =
            scene.site(first + 1).and_then(|site| target_of(&site.with_registers(&before)));
        let direct = direct.filter(|it| it.value.is_none_or(|it| it == destination));
        let jump = || scene.site(first + 1)?.final_jump(first, destination);
        let jump = direct.is_none().then(jump).flatten();
        let jumper = jump.as_ref().and_then(|it| scene.symbols.symbol_at(it.instruction().address));
        let origin = direct.or_else(|| target_of(&jump?));
        Some(Call {
            frame: first + 1,
            destination,
            origin,
            jumper: jumper.map(|it| Message::own(it.name)),
        })
    }
}

pub(super) fn bad_call(scene: &Scene) -> Option<Finding> {
    let Call { frame, destination, origin, jumper } = Call::of(scene)?;
    let (first, at) = (scene.event.at.frame, scene.at(frame));
    let origin = origin.as_ref();
    if let Some(finding) =
        origin.and_then(|origin| freed::through_freed_memory(scene, origin, destination))
    {
        return Some(Finding { at, ..finding });
    }
    let slot = origin.and_then(|origin| vtable_slot(scene, origin));
    if destination == 0 && slot.is_some() {
        // The handler of pure virtual functions is null if the program does not link it.
        return Some(Finding {
            confidence: Confidence::Likely,
            ..pure_virtual_finding(scene, slot, frame)
        });
    }

    let namer = scene.namer(first);
    let pointer = origin.and_then(|origin| namer.pointer(origin)).filter(|it| !it.is_variable());
    let vtable = origin
        .and_then(|origin| namer.pointer(origin.loads().next()?.0))
        .filter(|it| it.is_vtable());
    let value = match destination {
        0 => "null".into(),
        1..NEAR_NULL => message!("{destination:#x}"),
        _ => message!("{destination:#x}, which is {}", describe(scene, destination)),
    };
    let caller = scene
        .own_frame(frame)
        .or(scene.frames.iter().find(|it| it.number == frame && frame != first));
    let caller = caller.filter(|it| it.frame.function.is_some()).map(|caller| caller.function());
    let caller = jumper.clone().or(caller).unwrap_or("the program".into());
    let summary = match (&pointer, &vtable) {
        (Some(pointer), _) => {
            message!("Bad call: {} called {}, which is {}.", caller, pointer.expression(), value)
        }
        (None, Some(vtable)) => {
            let slot = Message::own(vtable.offset().unwrap_or(0) / scene.word() as i64);
            message!(
                "Bad call: {} called slot {} in the vtable of {}, which is {}.",
                caller,
                slot,
                vtable.expression(),
                value
            )
        }
        (None, None) => {
            message!("Bad call: {} went to an address that holds no code. It is {}.", caller, value)
        }
    };
    // Without the call in sight, a return to an overwritten address looks the same.
    let is_certain = origin.is_some_and(|origin| freed::is_from_memory_in_use(scene, origin));
    let confidence = if is_certain { Confidence::Certain } else { Confidence::Likely };
    let mut finding = Finding { at, ..scene.finding(Cause::BadCall, confidence, summary) };
    finding.expression = pointer.or(vtable).map(|pointer| pointer.expression());
    finding.evidence.extend(
        jumper.map(|it| {
            message!("The call was the last step of {}, which therefore has no frame.", it)
        }),
    );
    finding.evidence.extend(as_text(destination));
    Some(finding)
}
