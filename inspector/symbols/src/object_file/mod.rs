//! ELF and Mach-O modules: what they tell without debug info, and where their DWARF is.
//!
//! `ObjectModule` is one module. `file` reads its sections, `symtab` its symbols, `vtables` the classes
//! of its vtables, `cfi` and `compact_unwind` its unwind tables, and `elf_tls` its thread-local storage.
//! `debug_files` picks the separate files with its DWARF. The `dwarf` module reads those as named
//! sections, whatever their format.

mod cfi;
mod compact_unwind;
mod debug_files;
mod elf_tls;
mod file;
mod symtab;
mod vtables;

use std::sync::{Arc, OnceLock};

pub(crate) use debug_files::DebugFiles;
pub(crate) use file::{Bytes, ObjectFile};
use rookscope_memory::{Module, Os, Thread, hex};
use symtab::SymbolTable;

use crate::format::{Binary, DebugInfo, Step, Symbol, VtableClass};
use crate::stack::Activation;
use crate::{Symbols, dwarf, names};

struct ObjectModule {
    index: usize,
    module: Module,
    /// The module's own file, if it was found.
    file: Option<Arc<ObjectFile>>,
    /// The file with the DWARF, which may be the same.
    debug_file: OnceLock<Option<Arc<ObjectFile>>>,
    exports: OnceLock<Option<SymbolTable>>,
    table: OnceLock<Option<SymbolTable>>,
    eh_frame: cfi::FdeIndex,
    debug_frame: cfi::FdeIndex,
}

pub(crate) fn open(symbols: &Symbols, index: usize) -> Option<Box<dyn Binary>> {
    let module = symbols.modules().get(index)?.clone();
    let file = match &module.file {
        Some(path) => ObjectFile::open(path, module.build_id.as_deref()),
        None => in_memory(symbols, &module),
    };
    let (debug_file, exports, table, eh_frame, debug_frame) = Default::default();
    Some(Box::new(ObjectModule {
        index,
        module,
        file: file.map(Arc::new),
        debug_file,
        exports,
        table,
        eh_frame,
        debug_frame,
    }))
}

/// The vDSO has no file, but the kernel maps the whole of it.
fn in_memory(symbols: &Symbols, module: &Module) -> Option<ObjectFile> {
    let region =
        symbols.target.region_at(module.base).filter(|_| module.path.as_os_str() == "[vdso]")?;
    let mut bytes = vec![0; (region.range.end - module.base).min(1 << 20) as usize];
    symbols.target.read(module.base, &mut bytes).ok()?;
    ObjectFile::new(&module.path, Box::new(bytes))
}

impl ObjectModule {
    fn debug_file(&self, symbols: &Symbols) -> Option<&Arc<ObjectFile>> {
        let find = || match &self.file {
            Some(file) if file.has_section(".debug_info") => Some(file.clone()),
            own => DebugFiles { symbols, module: &self.module }
                .separate_file(own.as_deref())
                .map(Arc::new),
        };
        self.debug_file.get_or_init(find).as_ref()
    }

    fn exports(&self) -> Option<&SymbolTable> {
        self.exports.get_or_init(|| SymbolTable::read(self.file.as_ref()?, true)).as_ref()
    }

    /// The fullest symbol table there is.
    fn table(&self, symbols: &Symbols) -> Option<&SymbolTable> {
        let full = |file: Option<&Arc<ObjectFile>>| SymbolTable::read(file?, false);
        let read = || full(self.file.as_ref()).or_else(|| full(self.debug_file(symbols)));
        self.table.get_or_init(read).as_ref().or_else(|| self.exports())
    }

    fn in_file(&self, address: u64) -> u64 {
        address.wrapping_sub(self.module.bias)
    }

    fn in_target(&self, address: u64) -> u64 {
        address.wrapping_add(self.module.bias)
    }

    fn warn_of_no_debug_info(&self, symbols: &Symbols) {
        let name = self.module.name();
        if symbols.target.arch().os == Os::Apple {
            return symbols.warn(format!(
                "{name} has no .dSYM bundle with its UUID, so its types, variables and lines are unknown. Build it \
                 with -g and run dsymutil on it (Xcode: DWARF with dSYM File), or pass the bundle as --symbols"
            ));
        }
        let id = self
            .module
            .build_id
            .as_ref()
            .map(|id| format!(" (build ID {})", hex(id)))
            .unwrap_or_default();
        symbols.warn(format!(
            "{name}{id} has no debug info, so its types, variables and lines are unknown. Build it with -g \
             (Cargo: `debug = true`), install its debug package, or pass --symbols with the folder of its debug file"
        ));
    }
}

impl Binary for ObjectModule {
    fn load_debug_info(&self, symbols: &Symbols) -> Option<Box<dyn DebugInfo>> {
        let Some(file) = self.debug_file(symbols) else {
            // Most libraries have none, and the target reports a missing program itself.
            if self.module.is_main && self.file.is_some() {
                self.warn_of_no_debug_info(symbols);
            }
            return None;
        };
        dwarf::load(DebugFiles { symbols, module: &self.module }, self.index, file.clone())
    }

    fn symbol_at(&self, symbols: &Symbols, address: u64) -> Option<Symbol> {
        let table = self.table(symbols)?;
        let entry = table.at(self.in_file(address))?;
        let name = names::demangle(&table.name(entry));
        Some(Symbol {
            name,
            address: self.in_target(entry.address),
            size: entry.size,
            module: self.index,
        })
    }

    fn symbol_address(&self, symbols: &Symbols, name: &str) -> Option<u64> {
        self.exported_address(name)
            .or_else(|| Some(self.in_target(self.table(symbols)?.named(name)?.address)))
    }

    fn exported_address(&self, name: &str) -> Option<u64> {
        Some(self.in_target(self.exports()?.named(name)?.address))
    }

    fn exported_names(&self, address: u64) -> Vec<String> {
        let Some(exports) = self.exports() else { return Vec::new() };
        exports.starting_at(self.in_file(address)).map(|entry| exports.name(entry)).collect()
    }

    fn vtable_classes(&self, symbols: &Symbols, pointer: u64) -> Vec<VtableClass> {
        self.table(symbols)
            .and_then(|table| vtables::classes(self, symbols, table, pointer))
            .unwrap_or_default()
    }

    fn symbols_starting_at(&self, symbols: &Symbols, address: u64) -> Vec<String> {
        let Some(table) = self.table(symbols) else { return Vec::new() };
        table.starting_at(self.in_file(address)).map(|entry| table.name(entry)).collect()
    }

    fn unwind(
        &self,
        symbols: &Symbols,
        frame: &Activation,
        _: Option<&Activation>,
    ) -> Option<Step> {
        let unwinder =
            cfi::Unwinder { symbols, frame, roles: symbols.abi.registers?, bias: self.module.bias };
        let own = self.file.as_ref().and_then(|file| {
            // Only `.eh_frame` describes every instruction, but Apple's tools mostly leave it out.
            unwinder.by_eh_frame(file, &self.eh_frame).or_else(|| {
                compact_unwind::step(symbols, file.section(".unwind_info"), self.module.base, frame)
            })
        });
        own.or_else(|| {
            let file = self.file.as_ref().filter(|file| file.has_section(".debug_frame"));
            unwinder.by_debug_frame(file.or_else(|| self.debug_file(symbols))?, &self.debug_frame)
        })
    }

    fn thread_locals(&self, symbols: &Symbols) -> &[(String, u64)] {
        self.table(symbols).map_or(&[], |table| &table.thread_locals)
    }

    fn exported_thread_local(&self, name: &str) -> Option<u64> {
        self.exports()?.thread_locals.iter().find(|symbol| symbol.0 == name).map(|symbol| symbol.1)
    }

    fn thread_local_at(&self, address: u64) -> Option<u64> {
        let (start, size, _) = elf_tls::template(self.file.as_ref()?)?;
        address.checked_sub(start).filter(|&offset| offset < size)
    }

    fn thread_storage(&self, symbols: &Symbols, thread: &Thread) -> Result<u64, &'static str> {
        if symbols.target.arch().os == Os::Apple {
            return Err("thread-local variables are not read on Apple's systems");
        }
        let pointer = thread
            .thread_pointer
            .or_else(|| elf_tls::thread_pointer(symbols, thread))
            .ok_or("the target does not record the thread's thread pointer")?;
        if self.module.is_main {
            let file = self.file.as_ref().or_else(|| self.debug_file(symbols));
            file.and_then(|file| elf_tls::of_program(symbols, file, pointer))
                .ok_or("the program has no thread-local storage")
        } else {
            elf_tls::of_library(symbols, &self.module, pointer)
        }
    }
}
