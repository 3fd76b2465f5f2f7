//! Windows modules and their PDBs. `Pe` is one module, and `PdbInfo` its debug info.
//!
//! `search` picks the PDB. `file` reads the headers of its streams, and `type_stream`
//! and `symbol` decode their records with a `cursor`. `index` finds records by name, and `spelling`
//! turns their names into those of the source.
//!
//! | Question | Answered by |
//! |---|---|
//! | What is this type? | `types`, `records`, `arguments` for a template's, `outline` for comparing it |
//! | Where is this variable? | `globals`, or `locals` with `homes` |
//! | What code is at this address? | `scopes` and `lines`, or else `publics` |
//! | Who called it? | `unwind`, from the tables that `image` reads |
//! | Whose vtable is this? | `vtables` |
//!
//! The records are decoded here rather than by the `pdb2` crate, which panics on damaged ones, or
//! allocates whatever a count in them says.

mod arguments;
mod cursor;
mod file;
mod globals;
mod homes;
mod image;
mod index;
mod info;
mod lines;
mod locals;
mod outline;
mod publics;
mod records;
mod scopes;
mod search;
mod spelling;
mod symbol;
mod type_stream;
mod types;
mod unwind;
mod vtables;

use std::sync::{Arc, OnceLock};

use rookscope_memory::{Module, Thread};

use self::file::Pdb;
use self::image::PeImage;
use self::info::PdbInfo;
use self::publics::Publics;
pub use self::publics::demangle;
use crate::Symbols;
use crate::format::{Binary, DebugInfo, Step, Symbol, VtableClass};
use crate::stack::Activation;

struct Pe {
    index: usize,
    module: Module,
    info: OnceLock<Option<Arc<PdbInfo>>>,
    publics: OnceLock<Publics>,
}

pub(crate) fn open(symbols: &Symbols, index: usize) -> Option<Box<dyn Binary>> {
    let module = symbols.modules().get(index)?.clone();
    Some(Box::new(Pe { index, module, info: OnceLock::new(), publics: OnceLock::new() }))
}

impl Pe {
    fn info(&self, symbols: &Symbols) -> Option<&Arc<PdbInfo>> {
        let load = || {
            Some(Arc::new(PdbInfo::new(
                search::find(symbols, &self.module)?,
                self.index,
                self.module.base,
            )))
        };
        self.info.get_or_init(load).as_ref()
    }

    fn image<'a>(&self, symbols: &'a Symbols) -> PeImage<'a> {
        PeImage { target: &*symbols.target, base: self.module.base }
    }

    fn publics(&self, symbols: &Symbols) -> &Publics {
        let pdb: Option<&Pdb> = self.info(symbols).map(|info| &info.pdb);
        self.publics.get_or_init(|| {
            pdb.map_or_else(|| Publics::exported(self.image(symbols)), Publics::in_pdb)
        })
    }
}

impl Binary for Pe {
    fn load_debug_info(&self, symbols: &Symbols) -> Option<Box<dyn DebugInfo>> {
        Some(Box::new(self.info(symbols)?.clone()))
    }

    fn symbol_at(&self, symbols: &Symbols, address: u64) -> Option<Symbol> {
        let described = self.info(symbols).and_then(|info| {
            let rva = info.rva(address)?;
            let (name, range) =
                info.function_around(rva).or_else(|| info.variable_around(symbols, rva))?;
            Some((name, info.address(range.start)?, range))
        });
        let (name, address, range) = described.or_else(|| {
            let image = self.image(symbols);
            let (name, range) = self.publics(symbols).around(image.rva(address)?, image)?;
            Some((name, image.address(range.start), range))
        })?;
        Some(Symbol { name, address, size: range.len() as u64, module: self.index })
    }

    fn symbol_address(&self, symbols: &Symbols, name: &str) -> Option<u64> {
        Some(self.module.base.wrapping_add(self.publics(symbols).named(name)?.into()))
    }

    fn vtable_classes(&self, symbols: &Symbols, pointer: u64) -> Vec<VtableClass> {
        let Some((info, rva)) = self.info(symbols).zip(self.image(symbols).rva(pointer)) else {
            return Vec::new();
        };
        let names = self.publics(symbols).starting_at(rva);
        info.context(symbols).vtable_classes(self.image(symbols), pointer, names)
    }

    fn unwind(
        &self,
        symbols: &Symbols,
        frame: &Activation,
        callee: Option<&Activation>,
    ) -> Option<Step> {
        unwind::step(self, symbols, frame, callee)
    }

    fn least_frame_size(&self, symbols: &Symbols, address: u64) -> Option<u64> {
        let info = self.info(symbols)?;
        info.frame_size(info.rva(address)?)
    }

    fn stack_arguments(&self, symbols: &Symbols, address: u64) -> Option<u64> {
        let info = self.info(symbols)?;
        Some(info.pdb.frame_data().get(info.rva(address)?.into())?.parameters)
    }

    fn thread_storage(&self, symbols: &Symbols, thread: &Thread) -> Result<u64, &'static str> {
        let block = thread
            .thread_pointer
            .ok_or("the dump does not record the thread's environment block")?;
        self.image(symbols)
            .thread_storage(block)
            .ok_or("the dump does not hold the thread's storage")
    }
}
