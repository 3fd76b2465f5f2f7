//! A module's symbol table, by address and by name.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use object::{BinaryFormat, Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::ObjectFile;

pub(super) struct Entry {
    /// The address as the file has it, before the module's bias is added.
    pub(super) address: u64,
    pub(super) size: u64,
    pub(super) is_global: bool,
    name: Range<usize>,
}

pub(super) struct SymbolTable {
    file: Arc<ObjectFile>,
    /// The symbols in order of address. Among aliases, the name that is best to show comes last.
    entries: Vec<Entry>,
    by_name: OnceLock<Vec<u32>>,
    /// The names of the thread-local variables, with their offsets.
    pub(super) thread_locals: Vec<(String, u64)>,
}

fn end_at_next_symbol(entries: &mut [Entry]) {
    let mut next = u64::MAX;
    for aliases in entries.chunk_by_mut(|a, b| a.address == b.address).rev() {
        aliases.iter_mut().for_each(|entry| entry.size = entry.size.min(next - entry.address));
        next = aliases[0].address;
    }
}

impl SymbolTable {
    /// Reads `.dynsym` or `.symtab`. None if that is empty.
    pub(super) fn read(file: &Arc<ObjectFile>, dynamic: bool) -> Option<SymbolTable> {
        let object = file.object()?;
        let start = file.bytes().as_ptr() as usize;
        // Mach-O has one table, whose names have an underscore before them and no sizes.
        let is_mach_o = object.format() == BinaryFormat::MachO;
        let symbols =
            if dynamic && !is_mach_o { object.dynamic_symbols() } else { object.symbols() };
        let mut thread_locals = Vec::new();
        let entry = |symbol: object::Symbol<'_, '_>| {
            let section =
                symbol.section_index().filter(|_| !dynamic || !is_mach_o || symbol.is_global())?;
            let name = symbol.name_bytes().ok()?;
            let name = name.split(|&byte| byte == b'@').next()?;
            let name = name.strip_prefix(b"_").filter(|_| is_mach_o).unwrap_or(name);
            // `$x` and `$d` mark code and data on Arm.
            let is_named = name.first().is_some_and(|&first| first != b'$');
            let is_place =
                !matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File | SymbolKind::Tls);
            let offset = (name.as_ptr() as usize).checked_sub(start)?;
            let (address, is_global) = (symbol.address(), symbol.is_global());
            let size = match is_mach_o {
                true => {
                    let section = object.section_by_index(section).ok()?;
                    section.size().checked_sub(address.checked_sub(section.address())?)?
                }
                false => symbol.size(),
            };
            if symbol.kind() == SymbolKind::Tls && size > 0 && !is_mach_o {
                thread_locals.push((String::from_utf8_lossy(name).into_owned(), address));
            }
            (is_named && is_place).then(|| Entry {
                address,
                size,
                is_global,
                name: offset..offset + name.len(),
            })
        };
        let mut entries: Vec<_> = symbols.filter_map(entry).collect();
        entries.sort_unstable_by_key(|entry| {
            let underscores =
                file.bytes()[entry.name.clone()].iter().take_while(|&&byte| byte == b'_').count();
            (
                entry.address,
                entry.size > 0,
                entry.is_global,
                std::cmp::Reverse((underscores, entry.name.len(), entry.name.start)),
            )
        });
        if is_mach_o {
            end_at_next_symbol(&mut entries);
        }
        (!entries.is_empty()).then(|| SymbolTable {
            file: file.clone(),
            entries,
            by_name: OnceLock::new(),
            thread_locals,
        })
    }

    fn bytes(&self, entry: &Entry) -> &[u8] {
        &self.file.bytes()[entry.name.clone()]
    }

    pub(super) fn name(&self, entry: &Entry) -> String {
        String::from_utf8_lossy(self.bytes(entry)).into_owned()
    }

    /// The symbol that covers an address. One without a size covers only its first byte.
    pub(super) fn at(&self, address: u64) -> Option<&Entry> {
        let before =
            &self.entries[..self.entries.partition_point(|entry| entry.address <= address)];
        // Labels may lie between the address and the start of the symbol around it.
        before.iter().rev().take(64).find(|entry| address - entry.address < entry.size.max(1))
    }

    pub(super) fn starting_at(&self, address: u64) -> impl Iterator<Item = &Entry> {
        let first = self.entries.partition_point(|entry| entry.address < address);
        self.entries[first..].iter().take_while(move |entry| entry.address == address)
    }

    /// The symbol with this name, a global one if there is one.
    pub(super) fn named(&self, name: &str) -> Option<&Entry> {
        let entry = |index: &u32| &self.entries[*index as usize];
        let by_name = self.by_name.get_or_init(|| {
            let mut order: Vec<u32> = (0..self.entries.len() as u32).collect();
            order.sort_unstable_by_key(|index| (self.bytes(entry(index)), !entry(index).is_global));
            order
        });
        let first = by_name.partition_point(|index| self.bytes(entry(index)) < name.as_bytes());
        by_name.get(first).map(entry).filter(|found| self.bytes(found) == name.as_bytes())
    }
}
