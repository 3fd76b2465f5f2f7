//! Unwinds ARM64 frames. A function's table has one code for each instruction of its prologue.

use crate::Symbols;
use crate::format::Step;
use crate::pdb::cursor::Cursor;
use crate::pdb::image::{Function, PeImage};
use crate::stack::Activation;

const FP: u16 = 29;
const LR: u16 = 30;
const D8: u16 = 72;

/// What undoes one instruction of a prologue.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Undo {
    /// Loads one register or two from this far above the stack pointer, and then frees some bytes.
    Load {
        first: u16,
        second: Option<u16>,
        offset: u64,
        free: u64,
    },
    Free(u64),
    /// Sets the stack pointer to this far below the frame pointer.
    FromFramePointer(u64),
    Nothing,
    /// Loads the pair after that of the next code, from the next 16 bytes.
    NextPair,
    /// The end of this part's own prologue. What follows belongs to the function around it.
    EndOfPart,
}

fn load(first: u16, second: Option<u16>, offset: u64) -> Undo {
    Undo::Load { first, second, offset, free: 0 }
}

fn pop(first: u16, second: Option<u16>, free: u64) -> Undo {
    Undo::Load { first, second, offset: 0, free }
}

pub(super) fn step(symbols: &Symbols, image: PeImage, frame: &Activation) -> Option<Step> {
    let rva = image.rva(frame.at)?;
    let steps = match image.function_at(rva)? {
        Some(function) => remaining(image, &function, image.rva(frame.registers.pc)?)?,
        // Only a function that calls nothing may go without an entry.
        None if frame.is_interrupted() => Vec::new(),
        None => return None,
    };
    let (mut caller, mut sp) = (symbols.preserved(&frame.registers), frame.registers.sp);
    let mut link = frame.registers.get(LR);
    let mut undo = |step| {
        match step {
            Undo::Load { first, second, offset, free } => {
                for (number, at) in [first].into_iter().chain(second).zip([offset, offset + 8]) {
                    let value = symbols.read_word(sp.checked_add(at)?)?;
                    if number == LR { link = Some(value) } else { caller.set(number, value.into()) }
                }
                sp = sp.checked_add(free)?;
            }
            Undo::Free(size) => sp = sp.checked_add(size)?,
            Undo::FromFramePointer(offset) => sp = caller.get(FP)?.checked_sub(offset)?,
            _ => {}
        }
        Some(())
    };
    if steps.into_iter().try_for_each(&mut undo).is_none() {
        // After a scan, the frame pointer is unknown. Another scan can go on from there.
        return frame.registers.get(FP).map(|_| Step::unknown(super::UNREADABLE));
    }
    symbols.step_to(caller, link?, sp)
}

/// What has still to be undone when `pc` is the next instruction.
fn remaining(image: PeImage, function: &Function, pc: u32) -> Option<Vec<Undo>> {
    let (word, done) = (function.unwind_info, (pc - function.range.start) as usize / 4);
    let length = function.range.len() / 4;
    let (prologue, epilogues) = match word & 3 {
        0 => listed(image, word)?,
        1 => {
            let prologue = packed(word)?;
            let mut epilogue = prologue.clone();
            epilogue.retain(|step| !matches!(step, Undo::FromFramePointer(_) | Undo::Nothing));
            (prologue, vec![(None, epilogue)])
        }
        // A part of a function, with neither prologue nor epilogue.
        _ => return packed(word),
    };
    let own = |steps: &[Undo]| steps.iter().take_while(|&&step| step != Undo::EndOfPart).count();
    if done < own(&prologue) {
        return Some(prologue[own(&prologue) - done..].to_vec());
    }
    let in_epilogue = epilogues.into_iter().find_map(|(start, steps)| {
        let start = start.or(length.checked_sub(own(&steps) + 1))?;
        let done = done.checked_sub(start).filter(|&done| done <= own(&steps))?;
        Some(steps[done..].to_vec())
    });
    in_epilogue.or(Some(prologue))
}

/// An epilogue's steps, and the instruction at which it starts unless it ends the function.
type Epilogue = (Option<usize>, Vec<Undo>);

/// Reads the full record at `rva`.
fn listed(image: PeImage, rva: u32) -> Option<(Vec<Undo>, Vec<Epilogue>)> {
    let header = image.field(rva, 0, 4)?;
    let (count, words, scopes) = match (header >> 22 & 0x1f, header >> 27) {
        (0, 0) => (image.field(rva, 4, 2)?, image.field(rva, 6, 1)?, 8),
        (count, words) => (count, words, 4),
    };
    // With this flag there is one epilogue, and the count is the position of its first code.
    let is_single = header >> 21 & 1 == 1;
    let mut codes = vec![0; 4 * words as usize];
    let codes_at = rva.checked_add(scopes + if is_single { 0 } else { 4 * count })?;
    image.target.read(image.address(codes_at), &mut codes).ok()?;
    let from = |position: u32| decode(Cursor::at(&codes, position as usize));
    let epilogue = |index| {
        let scope = image.field(rva, scopes + 4 * index, 4)?;
        Some((Some(scope as usize & 0x3ffff), from(scope >> 22)?))
    };
    let epilogues = match is_single {
        true => vec![(None, from(count)?)],
        false => (0..count.min(1024)).map(epilogue).collect::<Option<_>>()?,
    };
    Some((from(0)?, epilogues))
}

/// The steps up to the code that ends them. None if there is a code that is not known.
fn decode(mut codes: Cursor) -> Option<Vec<Undo>> {
    let mut steps = Vec::new();
    while let Some(first) = codes.u8().filter(|&code| code != 0xe4) {
        let more = match first {
            0xc0..=0xdf | 0xe2 => 1,
            0xe0 => 3,
            _ => 0,
        };
        let push = |code, &byte: &u8| code << 8 | u64::from(byte);
        let code = codes.take(more)?.iter().fold(u64::from(first), push);
        let (low5, low6) = (8 * (code & 0x1f), 8 * (code & 0x3f));
        let (x, d) = (19 + (code >> 6 & 0xf) as u16, D8 + (code >> 6 & 7) as u16);
        steps.push(match first {
            0x00..=0x1f => Undo::Free(2 * low5),
            0x20..=0x3f => pop(19, Some(20), low5),
            0x40..=0x7f => load(FP, Some(LR), low6),
            0x80..=0xbf => pop(FP, Some(LR), low6 + 8),
            0xc0..=0xc7 => Undo::Free(16 * (code & 0x7ff)),
            0xc8..=0xcb => load(x, Some(x + 1), low6),
            0xcc..=0xcf => pop(x, Some(x + 1), low6 + 8),
            0xd0..=0xd3 => load(x, None, low6),
            0xd4..=0xd5 => pop(19 + (code >> 5 & 0xf) as u16, None, low5 + 8),
            0xd6..=0xd7 => load(19 + 2 * (d - D8), Some(LR), low6),
            0xd8..=0xd9 => load(d, Some(d + 1), low6),
            0xda..=0xdb => pop(d, Some(d + 1), low6 + 8),
            0xdc..=0xdd => load(d, None, low6),
            0xde => pop(D8 + (code >> 5 & 7) as u16, None, low5 + 8),
            0xe0 => Undo::Free(16 * (code & 0xff_ffff)),
            0xe1 => Undo::FromFramePointer(0),
            0xe2 => Undo::FromFramePointer(8 * (code & 0xff)),
            // The last signs the return address, whose signature is dropped in any case.
            0xe3 | 0xec | 0xfc => Undo::Nothing,
            0xe5 => Undo::EndOfPart,
            0xe6 => Undo::NextPair,
            _ => return None,
        });
    }
    for index in (0..steps.len()).rev() {
        if steps[index] == Undo::NextPair {
            let &Undo::Load { first, offset, .. } = steps.get(index + 1)? else { return None };
            let next = if first == 27 { D8 } else { first + 2 };
            steps[index] = load(next, Some(next + 1), offset + 16);
        }
    }
    Some(steps)
}

/// The steps of the standard prologue that one word describes, last instruction first.
fn packed(word: u32) -> Option<Vec<Undo>> {
    let field = |shift: u32, width: u32| (word >> shift & ((1 << width) - 1)) as u16;
    let (floats, chain) = (field(13, 3) + field(13, 3).min(1), field(21, 2));
    let mut integers: Vec<u16> = (19..19 + field(16, 4)).collect();
    integers.extend((chain == 1).then_some(LR));
    let floats: Vec<u16> = (D8..D8 + floats).collect();
    let homes = usize::from(field(20, 1));
    let saved = (8 * (integers.len() + floats.len() + 8 * homes) as u64).next_multiple_of(16);
    let locals = (16 * u64::from(field(23, 9))).checked_sub(saved)?;

    // Signing the return address is an instruction of the epilogue too, unlike `Nothing`.
    let mut steps = Vec::from_iter((chain == 2).then_some(Undo::Free(0)));
    let mut offset = 0;
    for pair in integers.chunks(2).chain(floats.chunks(2)) {
        let (first, second) = (pair[0], pair.get(1).copied());
        steps.push(if offset == 0 {
            pop(first, second, saved)
        } else {
            load(first, second, offset)
        });
        offset += 8 * pair.len() as u64;
    }
    // Four instructions store the parameters. If nothing else was saved, the first makes the room.
    let first_home = if offset == 0 { Undo::Free(saved) } else { Undo::Nothing };
    steps.extend([first_home, Undo::Nothing, Undo::Nothing, Undo::Nothing].repeat(homes));
    if chain >= 2 && locals <= 512 {
        steps.push(pop(FP, Some(LR), locals));
    } else {
        let parts = [locals.min(4080), locals.saturating_sub(4080)];
        steps.extend(parts.into_iter().filter(|&size| size > 0).map(Undo::Free));
        steps.extend((chain >= 2).then(|| load(FP, Some(LR), 0)));
    }
    steps.extend((chain >= 2).then_some(Undo::FromFramePointer(0)));
    steps.reverse();
    Some(steps)
}
