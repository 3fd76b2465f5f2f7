//! The notes of a Linux core: threads, the signal, the command line and the mapped files.

use super::linux_dump::FileMapping;
use super::{registers, signal};
use crate::c_string::until_zero;
use crate::{Arch, Facts, Thread};

pub(crate) const PRSTATUS: u32 = 1;
pub(crate) const FPREGSET: u32 = 2;
pub(crate) const PRPSINFO: u32 = 3;
pub(crate) const AUXV: u32 = 6;
pub(crate) const I386_TLS: u32 = 0x200;
pub(crate) const ARM_TLS: u32 = 0x401;
const ARM_PAC_MASK: u32 = 0x406;
pub(crate) const FILE: u32 = 0x4649_4c45;
pub(crate) const PRXFPREG: u32 = 0x46e6_2b7f;
const SIGINFO: u32 = 0x5349_4749;
pub(super) const GNU_BUILD_ID: u32 = 3;

/// The owner of the notes that only `snapshot` writes. They hold what the kernel's notes have no
/// room for.
pub(crate) const ROOKSCOPE: &[u8] = b"ROOKSCOPE";
/// The name of the thread whose status came last.
pub(crate) const ROOKSCOPE_THREAD_NAME: u32 = 0x524b_0001;
/// The whole command line.
pub(crate) const ROOKSCOPE_COMMAND_LINE: u32 = 0x524b_0002;

/// `prpsinfo` ends with the program's name and the start of its command line.
pub(crate) const NAME_SIZE: usize = 16;
pub(crate) const ARGUMENTS_SIZE: usize = 80;

pub(crate) struct Note<'a> {
    pub(crate) owner: &'a [u8],
    pub(crate) kind: u32,
    pub(crate) data: &'a [u8],
}

/// The notes in `bytes`, up to the first that is damaged or cut.
pub(super) fn iterate(arch: Arch, mut bytes: &[u8], align: u64) -> impl Iterator<Item = Note<'_>> {
    let align = if align == 8 { 8 } else { 4 };
    std::iter::from_fn(move || {
        let field = |index: usize| arch.uint_at(bytes, 4 * index, 4);
        let (owner_size, size, kind) = (field(0)? as usize, field(1)? as usize, field(2)? as u32);
        let owner = bytes.get(12..)?.get(..owner_size)?;
        let start = (12 + owner_size).next_multiple_of(align);
        let data = bytes.get(start..)?.get(..size)?;
        bytes = bytes.get((start + size).next_multiple_of(align)..).unwrap_or_default();
        Some(Note { owner: until_zero(owner), kind, data })
    })
}

/// Where `prstatus` has the thread's ID, and its registers.
pub(crate) fn status_offsets(arch: Arch) -> (usize, usize) {
    if arch.pointer_size == 8 { (32, 112) } else { (24, 72) }
}

/// Records what `notes` say in `facts`, and returns the mapped files.
pub(crate) fn read<'a>(
    notes: impl Iterator<Item = Note<'a>>,
    facts: &mut Facts,
) -> Vec<FileMapping> {
    let arch = facts.arch;
    let (mut files, mut program_name) = (Vec::new(), None);
    // `gcore` gives every thread the signal that stopped one, and writes that one first.
    let (mut signal_number, mut signal_info) = (0, None);
    for Note { owner, kind, data } in notes {
        match (owner, kind, facts.threads.last_mut()) {
            (b"CORE", PRSTATUS, previous) => {
                let (id_at, registers_at) = status_offsets(arch);
                let Some(id) = arch.uint_at(data, id_at, 4) else { continue };
                if previous.is_none() {
                    signal_number = arch.uint_at(data, 12, 2).unwrap_or(0) as u32;
                }
                let mut thread = Thread { id, ..Thread::default() };
                registers::read_general(
                    arch,
                    data.get(registers_at..).unwrap_or_default(),
                    &mut thread,
                );
                facts.threads.push(thread);
            }
            (b"CORE", SIGINFO, _) => signal_info = signal_info.or(Some(data)),
            (b"CORE", AUXV, _) => {
                facts.auxv = arch.word_pairs(data).take_while(|entry| entry.0 != 0).collect()
            }
            (b"CORE", FILE, _) => files = read_files(arch, data).unwrap_or_default(),
            (b"CORE", PRPSINFO, _) => {
                // Four process IDs come before the name.
                let Some(tail) = data.len().checked_sub(16 + NAME_SIZE + ARGUMENTS_SIZE) else {
                    continue;
                };
                facts.pid = arch.uint_at(data, tail, 4).map(|pid| pid as u32);
                let (name, arguments) = data[tail + 16..].split_at(NAME_SIZE);
                program_name = text(name);
                facts.command_line = facts.command_line.take().or(text(arguments));
            }
            (ROOKSCOPE, ROOKSCOPE_COMMAND_LINE, _) => facts.command_line = text(data),
            (ROOKSCOPE, ROOKSCOPE_THREAD_NAME, Some(thread)) => thread.name = text(data),
            // The second word has the bits that a signature takes in a pointer to code.
            (b"LINUX", ARM_PAC_MASK, _) => {
                facts.address_bits =
                    arch.uint_at(data, 8, 8).map(|mask| mask.trailing_zeros().into())
            }
            (b"CORE" | b"LINUX", _, Some(thread)) => {
                registers::read_extra(arch, kind, data, thread)
            }
            _ => {}
        }
    }
    if let Some(first) = facts.threads.first() {
        facts.crash = signal::from_notes(arch, signal_number, signal_info, first.id);
    }
    if let Some(main) =
        facts.threads.iter().position(|thread| Some(thread.id) == facts.pid.map(u64::from))
    {
        facts.threads[main].name = facts.threads[main].name.take().or(program_name);
        if facts.crash.is_none() {
            facts.threads[..=main].rotate_right(1);
        }
    }
    files
}

fn read_files(arch: Arch, data: &[u8]) -> Option<Vec<FileMapping>> {
    let word = arch.word();
    let (count, unit) = arch.word_pairs(data).next()?;
    let (table, names) =
        data[2 * word..].split_at_checked(usize::try_from(count).ok()?.checked_mul(3 * word)?)?;
    let mappings = table.chunks_exact(3 * word).zip(names.split(|&byte| byte == 0)).filter_map(
        |(entry, name)| {
            let field = |index: usize| arch.uint(&entry[index * word..][..word]);
            FileMapping::new(field(0)..field(1), field(2).checked_mul(unit)?, name)
        },
    );
    Some(mappings.collect())
}

/// Joins arguments that each end with a zero.
pub(crate) fn command_line(arguments: &[u8]) -> String {
    String::from_utf8_lossy(arguments).replace('\0', " ").trim_end().to_owned()
}

fn text(bytes: &[u8]) -> Option<String> {
    Some(String::from_utf8_lossy(until_zero(bytes)).trim_end().to_owned())
        .filter(|text| !text.is_empty())
}
