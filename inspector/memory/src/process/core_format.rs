//! The headers and notes of a core, laid out as the kernel's are, so that GDB and LLDB read them.

use std::os::unix::ffi::OsStrExt;

use object::elf;

use super::Process;
use crate::elf::header::{MAGIC, Segment};
use crate::elf::{PAGE, notes};
use crate::{Arch, Machine};

const SIGSTOP: u16 = 19;

/// Integers in our own byte order, which is that of any process we can attach to.
struct Encoder {
    is_wide: bool,
    bytes: Vec<u8>,
}

impl Encoder {
    fn new(arch: Arch) -> Encoder {
        Encoder { is_wide: arch.pointer_size == 8, bytes: Vec::new() }
    }

    fn raw(&mut self, bytes: &[u8]) -> &mut Encoder {
        self.bytes.extend_from_slice(bytes);
        self
    }

    fn u16(&mut self, value: u16) -> &mut Encoder {
        self.raw(&value.to_ne_bytes())
    }

    fn u32(&mut self, value: u32) -> &mut Encoder {
        self.raw(&value.to_ne_bytes())
    }

    fn word(&mut self, value: u64) -> &mut Encoder {
        if self.is_wide { self.raw(&value.to_ne_bytes()) } else { self.u32(value as u32) }
    }

    fn pad_to(&mut self, len: usize) -> &mut Encoder {
        self.bytes.resize(len, 0);
        self
    }

    fn align(&mut self, to: usize) -> &mut Encoder {
        self.pad_to(self.bytes.len().next_multiple_of(to))
    }

    /// A field of `size` bytes that ends with a zero.
    fn text(&mut self, text: &str, size: usize) -> &mut Encoder {
        let end = self.bytes.len() + size;
        self.raw(&text.as_bytes()[..text.len().min(size - 1)]).pad_to(end)
    }

    fn note(&mut self, owner: &[u8], kind: u32, data: &[u8]) {
        self.u32(owner.len() as u32 + 1).u32(data.len() as u32).u32(kind);
        self.raw(owner).raw(&[0]).align(4).raw(data).align(4);
    }
}

/// The sizes of the file header, a program header and a section header.
fn sizes(arch: Arch) -> (u16, u16, u16) {
    if arch.pointer_size == 8 { (64, 56, 64) } else { (52, 32, 40) }
}

pub(super) fn table_offset(arch: Arch) -> u64 {
    u64::from(sizes(arch).0 + sizes(arch).2)
}

pub(super) fn table_size(arch: Arch, count: usize) -> u64 {
    u64::from(sizes(arch).1) * count as u64
}

/// The file header, and after it the section header that holds a count too large for it.
pub(super) fn file_header(arch: Arch, table_offset: u64, count: usize) -> Vec<u8> {
    let (own_size, segment_size, section_size) = sizes(arch);
    let machine = match arch.machine {
        Machine::X86_64 => elf::EM_X86_64,
        Machine::X86 => elf::EM_386,
        Machine::Aarch64 => elf::EM_AARCH64,
        Machine::Other => elf::EM_NONE,
    };
    let overflows = count >= usize::from(elf::PN_XNUM);
    let mut out = Encoder::new(arch);
    out.raw(MAGIC)
        .raw(&[arch.pointer_size / 4, if cfg!(target_endian = "little") { 1 } else { 2 }, 1])
        .pad_to(16);
    out.u16(elf::ET_CORE.0).u16(machine.0).u32(1).word(0).word(table_offset);
    out.word(if overflows { own_size.into() } else { 0 }).u32(0).u16(own_size);
    out.u16(segment_size)
        .u16(count.min(elf::PN_XNUM.into()) as u16)
        .u16(section_size)
        .u16(overflows.into())
        .u16(0);
    out.u32(0).u32(0).word(0).word(0).word(0).word(1).u32(0).u32(count as u32).word(0).word(0);
    out.bytes
}

pub(super) fn table(arch: Arch, segments: &[Segment]) -> Vec<u8> {
    let mut out = Encoder::new(arch);
    for segment in segments {
        let may = segment.permissions;
        let flags = u32::from(may.read) << 2 | u32::from(may.write) << 1 | u32::from(may.execute);
        out.u32(segment.kind.0);
        if out.is_wide {
            out.u32(flags);
        }
        out.word(segment.offset)
            .word(segment.address)
            .word(0)
            .word(segment.file_size)
            .word(segment.memory_size);
        if !out.is_wide {
            out.u32(flags);
        }
        out.word(segment.align);
    }
    out.bytes
}

pub(super) fn notes(process: &Process) -> Vec<u8> {
    let (facts, arch) = (&process.facts, process.facts.arch);
    let command_line = facts.command_line.as_deref().unwrap_or_default();
    let mut out = Encoder::new(arch);

    let mut info = Encoder::new(arch);
    info.raw(&[3, b'T'])
        .pad_to(if out.is_wide { 24 } else { 12 })
        .u32(facts.pid.unwrap_or(0))
        .raw(&[0; 12]);
    info.text(facts.threads[0].name.as_deref().unwrap_or_default(), notes::NAME_SIZE);
    out.note(b"CORE", notes::PRPSINFO, &info.text(command_line, notes::ARGUMENTS_SIZE).bytes);
    out.note(notes::ROOKSCOPE, notes::ROOKSCOPE_COMMAND_LINE, command_line.as_bytes());

    for (stopped, thread) in process.threads.iter().zip(&facts.threads) {
        for (kind, bytes) in &stopped.register_sets {
            match *kind {
                notes::PRSTATUS => {
                    let (id_at, registers_at) = notes::status_offsets(arch);
                    let mut status = Encoder::new(arch);
                    status
                        .u32(SIGSTOP.into())
                        .pad_to(12)
                        .u16(SIGSTOP)
                        .pad_to(id_at)
                        .u32(stopped.id);
                    status.pad_to(registers_at).raw(bytes).u32(1).align(arch.word());
                    out.note(b"CORE", *kind, &status.bytes);
                    out.note(
                        notes::ROOKSCOPE,
                        notes::ROOKSCOPE_THREAD_NAME,
                        thread.name.as_deref().unwrap_or_default().as_bytes(),
                    );
                }
                notes::FPREGSET => out.note(b"CORE", *kind, bytes),
                _ => out.note(b"LINUX", *kind, bytes),
            }
        }
    }

    let mut auxv = Encoder::new(arch);
    for &(key, value) in facts.auxv.iter().chain(&[(0, 0)]) {
        auxv.word(key).word(value);
    }
    out.note(b"CORE", notes::AUXV, &auxv.bytes);

    let files = || process.mappings.iter().filter_map(|mapping| mapping.file.as_ref());
    let mut list = Encoder::new(arch);
    list.word(files().count() as u64).word(PAGE);
    for file in files() {
        list.word(file.range.start).word(file.range.end).word(file.offset / PAGE);
    }
    for file in files() {
        list.raw(file.path.as_os_str().as_bytes()).raw(if file.deleted {
            b" (deleted)\0"
        } else {
            b"\0"
        });
    }
    out.note(b"CORE", notes::FILE, &list.bytes);
    out.bytes
}
