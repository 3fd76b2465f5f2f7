//! A read or write that the system refused: through a null or wild pointer, to read-only memory, or
//! past the end of a mapped file.

use rookscope_memory::{Cause as Missing, CrashRecord};
use rookscope_values::{Message, message};

use super::freed;
use crate::code::{Access, Flow, Origin, register_name};
use crate::event::{Kind, accesses, is_forbidden};
use crate::naming::Pointer;
use crate::scene::Scene;
use crate::{Cause, Confidence, Finding};

/// No system maps the addresses below this.
pub(super) const NEAR_NULL: u64 = 0x1_0000;
/// How far from its argument a function such as `memcpy` is taken to have faulted at once.
const NEAR_ARGUMENT: u64 = 4096;

/// The access that faulted, as far as the dump shows it.
pub(super) struct Fault {
    pub(super) address: u64,
    /// `None` if the instruction cannot be read.
    pub(super) access: Option<Access>,
    pub(super) is_write: Option<bool>,
    pub(super) origin: Origin,
    /// The pointer that was used, by its name in the program.
    pub(super) pointer: Option<Pointer>,
    /// The pointer was chosen by its value alone, so another with that value may have been used.
    is_guessed: bool,
}

impl Fault {
    fn of(scene: &Scene) -> Option<Fault> {
        let (target, frame, reported) = (scene.target, scene.event.at.frame, scene.event.address);
        let made =
            scene.registers().map(|registers| accesses(target, registers)).unwrap_or_default();
        // x86 reports no address for one that is outside the address space, and Windows reports -1.
        let reported =
            reported.filter(|&it| it != u64::MAX || made.iter().any(|made| made.0 == it));
        let faulted = made.iter().find(|(start, access)| match reported {
            Some(reported) => {
                target.arch().untagged(reported).wrapping_sub(*start) < access.size.max(64)
            }
            None => is_forbidden(target, *start, access.is_write),
        });
        let address = reported.or(faulted.map(|it| it.0))?;
        let access = faulted.map(|it| it.1);
        let site = scene.site(frame);
        let origin = site.as_ref().zip(access).map(|(site, access)| site.address(access.address));
        let mut origin = origin.unwrap_or_default();

        let namer = scene.namer(frame);
        let mut pointer = namer.pointer(&origin);
        if pointer.is_none()
            && let Some((argument, named)) = only_argument_near(scene, address)
        {
            (origin, pointer) = (argument, Some(named));
        }
        let is_guessed = pointer.is_none();
        let mentioned =
            || site.iter().flat_map(|site| site.constant_addresses()).collect::<Vec<_>>();
        let pointer = pointer.or_else(|| namer.only_pointer_to(address, &mentioned()));
        let is_write = match target.crash().map(|crash| &crash.record) {
            Some(CrashRecord::Exception(parameters)) => parameters.first().map(|&kind| kind == 1),
            _ => access.map(|access| access.is_write),
        };
        Some(Fault {
            address,
            access,
            is_write,
            origin,
            is_guessed: is_guessed && pointer.is_some(),
            pointer,
        })
    }

    /// The value of the pointer, before any offset was added to it.
    pub(super) fn pointer_value(&self) -> u64 {
        self.pointer
            .as_ref()
            .and_then(Pointer::value)
            .or(self.origin.base().value)
            .unwrap_or(self.address)
    }

    /// What was done with the pointer, as the end of a sentence: `the program read its member bones`.
    pub(super) fn deed(&self, scene: &Scene) -> Message {
        let pointer = self.pointer.as_ref();
        let instruction =
            scene.registers().and_then(|it| crate::code::Instruction::at(scene.target, it.pc));
        let is_call =
            instruction.is_some_and(|it| matches!(it.flow, Flow::Call(_) | Flow::Jump(_)));
        let part = pointer.and_then(|pointer| scene.namer(0).reached(pointer));
        let verb = match self.is_write {
            Some(true) => "wrote to",
            Some(false) => "read",
            None => "used",
        };
        // The outermost function of the library is the one that the program called.
        let library = scene
            .runtime_frames()
            .last()
            .filter(|it| it.frame.function.is_some() && scene.own_frame(0).is_some());
        let actor = library.map_or("the program".into(), |frame| frame.function());
        match part {
            _ if pointer.is_some_and(Pointer::is_vtable) => {
                "the program called a virtual function through it".into()
            }
            Some(part) => message!("{} {} its {}", actor, verb, part),
            None if is_call => "the program made a call through it".into(),
            None => message!("{} {} what it points at", actor, verb),
        }
    }

    /// A finding with the expression, and with the evidence that every bad access has.
    pub(super) fn finding(
        &self,
        scene: &Scene,
        cause: Cause,
        confidence: Confidence,
        summary: Message,
    ) -> Finding {
        let mut finding = scene.finding(cause, confidence, summary);
        finding.expression = self.pointer.as_ref().map(Pointer::expression);
        finding.evidence.extend(self.passed_by_caller(scene));
        finding.evidence.extend(self.instruction(scene));
        if self.is_guessed {
            finding.evidence.push("The expression was found by its value, as the code does not show where the address came from.".into());
        }
        finding
    }

    /// What the caller's code calls the pointer, if it is an argument.
    fn passed_by_caller(&self, scene: &Scene) -> Option<Message> {
        let caller = scene.own_frame(scene.own_frame(0)?.number + 1)?;
        let (inner, outer) =
            (self.pointer.as_ref()?, scene.namer(caller.number).pointer(&self.origin)?);
        let is_same_pointer = outer.offset() == inner.offset()
            || inner.value().is_some_and(|it| it != 0 && outer.value() == Some(0));
        (is_same_pointer
            && outer.expression() != inner.expression()
            && outer.is_vtable() == inner.is_vtable()
            && !outer.is_variable()
            && !outer.is_result())
        .then(|| {
            message!("It comes from {} in the caller, {}.", outer.expression(), caller.function())
        })
    }

    fn instruction(&self, scene: &Scene) -> Option<Message> {
        let (access, machine) = (self.access?, scene.target.arch().machine);
        let verb = if access.is_write { "writes" } else { "reads" };
        let size = match access.size {
            0 => String::new(),
            1 => "1 byte ".into(),
            size => format!("{size} bytes "),
        };
        let operand = access.address.describe(machine);
        let mut sentence = Message::own(format_args!("The instruction {verb} {size}at {operand}"));
        let registers =
            access.address.base.into_iter().chain(access.address.index.map(|it| it.register));
        for register in registers {
            let (name, value) =
                (Message::own(register_name(machine, register)), scene.registers()?.get(register)?);
            sentence.push(if value == 0 {
                message!(", and {} is 0", name)
            } else {
                message!(", and {} is {value:#x}", name)
            });
        }
        sentence.push(".");
        Some(sentence)
    }
}

/// For a fault inside a library: the one pointer near `address` that the program passed to it.
fn only_argument_near(scene: &Scene, address: u64) -> Option<(Origin, Pointer)> {
    let own = scene.own_frame(0)?.number;
    let site = scene.site(own)?;
    matches!(site.instruction().flow, Flow::Call(_)).then_some(())?;
    let mut near = (0..3).filter_map(|nth| {
        let origin = site.argument(nth)?;
        let pointer = scene.namer(own).pointer(&origin).filter(|it| !it.is_variable())?;
        let value =
            origin.value.or_else(|| pointer.value()?.checked_add_signed(pointer.offset()?))?;
        (address.abs_diff(value) < NEAR_ARGUMENT).then_some((origin, pointer))
    });
    let first = near.next()?;
    near.all(|other| other.1.expression() == first.1.expression()).then_some(first)
}

pub(super) fn bad_access(scene: &Scene) -> Option<Finding> {
    matches!(scene.event.kind, Kind::BadAccess | Kind::Bus).then_some(())?;
    let fault = Fault::of(scene)?;
    freed::use_after_free(scene, &fault)
        .or_else(|| null_dereference(scene, &fault))
        .or_else(|| write_to_read_only(scene, &fault))
        .or_else(|| freed::returned_to_system(scene, &fault))
        .or_else(|| wild_pointer(scene, &fault))
}

fn null_dereference(scene: &Scene, fault: &Fault) -> Option<Finding> {
    let (address, value) = (fault.address, fault.pointer_value());
    let is_null = value == 0 && (fault.pointer.is_some() || address < NEAR_NULL);
    (is_null || address < NEAR_NULL).then_some(())?;
    let summary = match &fault.pointer {
        Some(pointer) if is_null => {
            message!("Null pointer: {} is null, and {}.", pointer.subject(), fault.deed(scene))
        }
        Some(pointer) => {
            message!(
                "Null pointer: {} is {value:#x}, which is just past null, and {}.",
                pointer.subject(),
                fault.deed(scene)
            )
        }
        None => message!(
            "Null pointer: the program used address {address:#x}, which is null or just past it."
        ),
    };
    // A small number in a pointer's place may also be a leftover or a marker.
    let passed_null = || {
        let caller = scene.own_frame(scene.own_frame(0)?.number + 1)?;
        scene.namer(caller.number).pointer(&fault.origin)?.value()
    };
    let is_certain = is_null || address == 0 || passed_null() == Some(0);
    let confidence = if is_certain { Confidence::Certain } else { Confidence::Likely };
    let mut finding = fault.finding(scene, Cause::NullDereference, confidence, summary);
    finding.evidence.extend(freed::unchecked(scene, &fault.origin));
    Some(finding)
}

fn write_to_read_only(scene: &Scene, fault: &Fault) -> Option<Finding> {
    let region = scene.target.region_at(fault.address)?;
    (region.permissions.read && !region.permissions.write && fault.is_write != Some(false))
        .then_some(())?;
    let summary = match &fault.pointer {
        Some(pointer) if pointer.is_variable() => {
            message!(
                "Write to read-only memory: the program wrote to {}, which is constant.",
                pointer.expression()
            )
        }
        Some(pointer) => message!(
            "Write to read-only memory: {} points there, and {}.",
            pointer.subject(),
            fault.deed(scene)
        ),
        None => message!("Write to read-only memory, at {}.", Message::address(fault.address)),
    };
    // A write that runs off the end of a buffer stops at whatever lies next.
    let ran_into = fault.address == region.range.start
        && scene
            .target
            .region_at(fault.address.wrapping_sub(1))
            .is_some_and(|it| it.permissions.write);
    let is_certain =
        fault.is_write.is_some() && !ran_into && (region.dumped || region.file.is_some());
    let confidence = if is_certain { Confidence::Certain } else { Confidence::Likely };
    let mut finding = fault.finding(scene, Cause::WriteToReadOnly, confidence, summary);
    finding.evidence.push(message!(
        "{} is {}.",
        Message::address(fault.address),
        describe(scene, fault.address)
    ));
    Some(finding)
}

fn wild_pointer(scene: &Scene, fault: &Fault) -> Option<Finding> {
    let (address, value) = (fault.address, fault.pointer_value());
    let place = describe(scene, address);
    // An access that the mappings allow has failed for another reason, such as its alignment.
    let is_allowed = scene.target.region_at(address).is_some_and(|it| it.dumped)
        && !is_forbidden(scene.target, address, fault.is_write == Some(true));
    let summary = match &fault.pointer {
        _ if is_allowed => message!(
            "Wild pointer: the system refused an access to {address:#x}, which is {}.",
            place
        ),
        Some(pointer)
            if value != address
                && !is_forbidden(scene.target, value, false)
                && scene.target.region_at(value).is_some() =>
        {
            message!(
                "Wild pointer: {} is valid, but {}, at {address:#x}, which is {}.",
                pointer.subject(),
                fault.deed(scene),
                place
            )
        }
        Some(pointer) => message!(
            "Wild pointer: {} is {value:#x}, which is {}, and {}.",
            pointer.subject(),
            place,
            fault.deed(scene)
        ),
        None => {
            message!("Wild pointer: the program used address {address:#x}, which is {}.", place)
        }
    };
    // Freed memory is the usual source of such a pointer, so that has to be ruled out.
    let is_certain = is_forbidden(scene.target, value, false) && freed::is_ruled_out(scene, fault);
    let confidence = if is_certain { Confidence::Certain } else { Confidence::Likely };
    let mut finding = fault.finding(scene, Cause::WildPointer, confidence, summary);
    finding.evidence.extend(as_text(value));
    Some(finding)
}

/// Says so if a pointer's bytes are text, which is what an overrun leaves behind.
pub(super) fn as_text(pointer: u64) -> Option<Message> {
    let bytes = pointer.to_le_bytes();
    let text = std::str::from_utf8(&bytes).ok()?.trim_end_matches('\0');
    // A few bytes of any address may happen to be printable.
    let is_text =
        |byte: u8| byte.is_ascii_alphanumeric() || text.len() > 6 && (b' '..=b'~').contains(&byte);
    (text.len() >= 4 && text.bytes().all(is_text)).then(|| {
        message!("The pointer's bytes are the text {text:?}, so a string may have overwritten it.")
    })
}

/// What sort of memory an address is in, as the end of a sentence.
pub(super) fn describe(scene: &Scene, address: u64) -> Message {
    let target = scene.target;
    let follows_mapping =
        target.region_at(address.wrapping_sub(64)).is_some_and(|it| it.permissions.read);
    let Some(region) = target.region_at(address) else {
        return match target.run_at(address).map_err(|fault| fault.cause) {
            Err(Missing::Unmapped) if follows_mapping => "just past the end of a mapping".into(),
            Err(Missing::Unmapped) => "not mapped".into(),
            _ => "not in the dump".into(),
        };
    };
    let file = region.file.as_ref().map(|file| Message::own(file.display()));
    match (file, scene.symbols.symbol_at(address)) {
        _ if !region.permissions.read => {
            "in a guard page or other memory that may not be accessed".into()
        }
        (Some(file), Some(symbol)) => message!("in {}, in {}", Message::own(symbol.name), file),
        (Some(file), None) if region.permissions.write => message!("in the data of {}", file),
        (Some(file), None) => message!("in a read-only part of {}", file),
        (None, _) if region.permissions.write => "in writable memory".into(),
        (None, _) => "in memory that is mapped read-only".into(),
    }
}

pub(super) fn bus_error(scene: &Scene) -> Option<Finding> {
    // Without an address, it is x86's fault for a wild pointer in the frame register.
    let address = scene.event.address.filter(|_| scene.event.kind == Kind::Bus)?;
    let fault = Fault::of(scene)?;
    let is_misaligned = scene.target.crash().is_some_and(|crash| {
        matches!(crash.record, CrashRecord::Signal { code: 1, .. }) || crash.code == 0x8000_0002
    });
    let region = scene.target.region_at(address).filter(|_| !is_misaligned);
    let file = region.and_then(|it| {
        Some((it.file.clone()?, it.file_offset.wrapping_add(address - it.range.start)))
    });
    let summary = match file {
        Some((file, offset)) => message!(
            "Bus error: the mapped file {} has no byte at offset {}. It shrank after it was mapped, or could not be read.",
            Message::own(file.display()),
            Message::own(offset)
        ),
        None if is_misaligned => message!("Bus error: the address {address:#x} is not aligned."),
        None => message!("Bus error: the system could not supply the page at {address:#x}."),
    };
    Some(fault.finding(scene, Cause::BusError, Confidence::Certain, summary))
}
