//! Finds a thread's copy of a module's thread-local variables.

use object::read::elf::{ElfFile as Parsed, FileHeader, ProgramHeader};
use rookscope_memory::{Machine, Module, Thread};

use super::ObjectFile;
use crate::Symbols;

/// The longest list of libraries or threads that is followed.
const MAX_LINKS: usize = 1 << 16;

/// The address, size and alignment of the template of the thread-local variables.
pub(super) fn template(file: &ObjectFile) -> Option<(u64, u64, u64)> {
    fn of<Elf: FileHeader>(file: &Parsed<'_, Elf>) -> Option<(u64, u64, u64)> {
        let endian = file.endian();
        let segment = file
            .elf_program_headers()
            .iter()
            .find(|segment| segment.p_type(endian) == object::elf::PT_TLS)?;
        Some((
            segment.p_vaddr(endian).into(),
            segment.p_memsz(endian).into(),
            segment.p_align(endian).into(),
        ))
    }
    match file.object()? {
        object::File::Elf32(file) => of(&file),
        object::File::Elf64(file) => of(&file),
        _ => None,
    }
}

/// The program's block lies where the ABI says: below the thread pointer on x86, above it on Arm.
pub(super) fn of_program(symbols: &Symbols, file: &ObjectFile, thread_pointer: u64) -> Option<u64> {
    let (address, size, align) = template(file)?;
    // The block keeps the template's position relative to its alignment.
    let mask = align.max(1) - 1;
    match symbols.target.arch().machine {
        Machine::X86_64 | Machine::X86 => {
            let padding = address.wrapping_add(size).wrapping_neg() & mask;
            thread_pointer.checked_sub(size.checked_add(padding)?)
        }
        Machine::Aarch64 => {
            thread_pointer.checked_add((address.wrapping_sub(16) & mask).checked_add(16)?)
        }
        Machine::Other => None,
    }
}

/// A library's block is wherever glibc's loader put it. glibc describes its structures to debuggers
/// in the `_thread_db` symbols, so this needs no debug info.
pub(super) fn of_library(
    symbols: &Symbols,
    library: &Module,
    thread_pointer: u64,
) -> Result<u64, &'static str> {
    const UNKNOWN: &str = "the loader's table of thread-local storage cannot be read";
    let word = symbols.abi.pointer_size;
    let is_arm = symbols.target.arch().machine == Machine::Aarch64;
    let read = |base: u64, offset: u64| symbols.read_word(base.wrapping_add(offset)).ok_or(UNKNOWN);
    let link_map = link_map_of(symbols, library).ok_or(UNKNOWN)?;
    let field =
        |name: &str| read(link_map, field_offset(symbols, "link_map", name).ok_or(UNKNOWN)?);

    // Small and negative numbers say that the block is not in the static area.
    let offset = field("l_tls_offset")?;
    if (1..1 << 31).contains(&offset) {
        return Ok(if is_arm {
            thread_pointer.wrapping_add(offset)
        } else {
            thread_pointer.wrapping_sub(offset)
        });
    }
    let id = field("l_tls_modid")?;
    let vector = read(thread_pointer, if is_arm { 0 } else { word })?;
    let length = read(vector, (2 * word).wrapping_neg())?;
    let block =
        if (1..=length).contains(&id) { read(vector, id.wrapping_mul(2 * word))? } else { 0 };
    // An unallocated block is 0 or -1.
    if block == 0 || block & 1 == 1 {
        return Err("this thread has not used the library's thread-local variables yet");
    }
    Ok(block)
}

/// GDB on 32-bit x86 and QEMU leave the thread pointer out of a core, but glibc lists its threads.
pub(super) fn thread_pointer(symbols: &Symbols, thread: &Thread) -> Option<u64> {
    let read_u32 = |address| symbols.target.read_uint(address, 4).ok();
    let (link, id) =
        (field_offset(symbols, "pthread", "list")?, field_offset(symbols, "pthread", "tid")?);
    let descriptor = ["_dl_stack_user", "_dl_stack_used"].into_iter().find_map(|list| {
        let in_loader = || {
            let loader = symbols.read_word(glibc_symbol(symbols, "__nptl_rtld_global")?)?;
            Some(loader.wrapping_add(field_offset(symbols, "rtld_global", list)?))
        };
        let head = in_loader().or_else(|| glibc_symbol(symbols, list))?;
        let links = std::iter::successors(Some(head), |&at| {
            symbols.read_word(at).filter(|&next| next != head)
        });
        let mut descriptors = links.skip(1).take(MAX_LINKS).map(|at| at.wrapping_sub(link));
        descriptors.find(|at| read_u32(at.wrapping_add(id)) == Some(thread.id))
    })?;
    match symbols.target.arch().machine {
        Machine::Aarch64 => {
            descriptor.checked_add(read_u32(glibc_symbol(symbols, "_thread_db_sizeof_pthread")?)?)
        }
        _ => Some(descriptor),
    }
}

fn field_offset(symbols: &Symbols, structure: &str, field: &str) -> Option<u64> {
    // Three numbers: the field's size, its count, and its offset.
    let description = glibc_symbol(symbols, &format!("_thread_db_{structure}_{field}"))?;
    symbols.target.read_uint(description.wrapping_add(8), 4).ok()
}

fn glibc_symbol(symbols: &Symbols, name: &str) -> Option<u64> {
    // A static program holds glibc itself.
    let is_glibc = |module: &Module| {
        module.is_main
            || ["libc.", "libc-", "libpthread", "ld-"]
                .iter()
                .any(|start| module.name().starts_with(start))
    };
    let mut modules = symbols.modules().iter().enumerate().filter(|(_, module)| is_glibc(module));
    modules.find_map(|(index, _)| symbols.symbol_address(index, name))
}

fn link_map_of(symbols: &Symbols, library: &Module) -> Option<u64> {
    let word = symbols.abi.pointer_size;
    let field = |map: u64, index: u64| symbols.read_word(map.wrapping_add(index * word));
    let first = field(glibc_symbol(symbols, "_r_debug")?, 1);
    let maps = std::iter::successors(first, |&map| field(map, 3).filter(|&next| next != 0));
    maps.take(MAX_LINKS).find(|&map| field(map, 2).is_some_and(|dynamic| library.contains(dynamic)))
}
