//! [`Symbols`]: a target's modules, each read when it is first needed.

use std::sync::{Arc, Mutex, OnceLock};

use rookscope_memory::{FileFinder, Module, Options, Os, Target};

use crate::abi::Abi;
use crate::format::{Binary, DebugInfo, Symbol};
use crate::types::{Arena, OutlineCache, VtableCache};
use crate::{lock, object_file, pdb};

#[derive(Default)]
pub(crate) struct LazyModule {
    binary: OnceLock<Option<Box<dyn Binary>>>,
    debug_info: OnceLock<Option<Box<dyn DebugInfo>>>,
}

impl LazyModule {
    /// Makes `binary` the module's, so that no file is opened for it.
    pub(crate) fn supply(&mut self, binary: Box<dyn Binary>) {
        self.binary = Some(binary).into();
    }

    pub(crate) fn debug_info_is_loaded(&self) -> bool {
        self.debug_info.get().is_some()
    }
}

/// The types, variables and frames of one target.
pub struct Symbols {
    pub(crate) target: Arc<dyn Target>,
    options: Options,
    pub(crate) abi: Abi,
    /// See [`Facts::code_mask`](rookscope_memory::Facts::code_mask).
    pub(crate) code_mask: u64,
    pub(crate) types: Arena,
    pub(crate) modules: Vec<LazyModule>,
    pub(crate) vtables: VtableCache,
    pub(crate) outlines: OutlineCache,
    /// The debug files in `options.symbols`, by build ID.
    pub(crate) given_files: OnceLock<foldhash::HashMap<Vec<u8>, std::path::PathBuf>>,
    /// The modules' positions, in order of address.
    by_address: Vec<usize>,
    warnings: Mutex<Warnings>,
}

#[derive(Default)]
struct Warnings {
    all: Vec<String>,
    taken: usize,
}

impl Symbols {
    /// Prepares to read a target's debug info, without reading any yet. `options` are those that
    /// the target was opened with.
    pub fn new(target: Arc<dyn Target>, options: &Options) -> Symbols {
        let modules = target.modules();
        let mut by_address: Vec<_> = (0..modules.len()).collect();
        by_address.sort_by_key(|&module| modules[module].base);
        Symbols {
            options: options.clone(),
            abi: Abi::of(target.arch()),
            code_mask: target.facts().code_mask(),
            types: Arena::new(),
            modules: modules.iter().map(|_| LazyModule::default()).collect(),
            vtables: VtableCache::default(),
            outlines: OutlineCache::default(),
            given_files: OnceLock::new(),
            by_address,
            warnings: Mutex::default(),
            target,
        }
    }

    /// Finds, downloads and indexes the debug info of every module now, and not on first use.
    pub fn read_all(&self) {
        let modules = (0..self.modules.len()).filter_map(|module| self.debug_info(module));
        modules.for_each(|info| info.build_index(self));
    }

    /// For a later state of the same process. What was read is kept, unless the modules have changed.
    pub fn for_later(self, target: Arc<dyn Target>) -> Symbols {
        let later = Symbols::new(target, &self.options);
        if later.modules() != self.modules() {
            return later;
        }
        let Symbols { types, modules, given_files, warnings, .. } = self;
        Symbols { types, modules, given_files, warnings, ..later }
    }

    /// The target that this describes.
    pub fn target(&self) -> &Arc<dyn Target> {
        &self.target
    }

    /// The program, first, and its libraries.
    pub fn modules(&self) -> &[Module] {
        self.target.modules()
    }

    /// The position of the module that holds `address`.
    pub fn module_at(&self, address: u64) -> Option<usize> {
        let modules = self.modules();
        let after = self.by_address.partition_point(|&module| modules[module].base <= address);
        let module = self.by_address[after.checked_sub(1)?];
        modules[module].contains(address).then_some(module)
    }

    /// Whether a module has debug info. This reads it.
    pub fn has_debug_info(&self, module: usize) -> bool {
        self.debug_info(module).is_some()
    }

    /// The function or object that holds `address`. It needs no debug info.
    pub fn symbol_at(&self, address: u64) -> Option<Symbol> {
        let address = self.unsigned(address);
        self.binary(self.module_at(address)?)?.symbol_at(self, address)
    }

    /// A pointer to a function or a vtable, without the signature that AArch64 may have given it.
    #[inline]
    pub fn unsigned(&self, pointer: u64) -> u64 {
        pointer & self.code_mask
    }

    /// The address of a module's symbol, named as the linker spells it. It needs no debug info.
    pub fn symbol_address(&self, module: usize, name: &str) -> Option<u64> {
        self.binary(module)?.symbol_address(self, name)
    }

    /// As [`Self::symbol_address`], among the symbols that the module offers to the others. That
    /// table is much smaller.
    pub fn exported_address(&self, module: usize, name: &str) -> Option<u64> {
        self.binary(module)?.exported_address(name)
    }

    /// What the user should know and has not been told yet. Warnings arise as debug info is read,
    /// so ask after the work, and also after a failure.
    pub fn take_warnings(&self) -> Vec<String> {
        self.options.servers.take_warnings().into_iter().for_each(|it| self.warn(it));
        let mut warnings = lock(&self.warnings);
        let count = warnings.all.len();
        let first = std::mem::replace(&mut warnings.taken, count);
        warnings.all[first..].to_vec()
    }

    pub(crate) fn finder(&self) -> FileFinder<'_> {
        FileFinder::new(&*self.target, &self.options)
    }

    pub(crate) fn warn(&self, warning: String) {
        let mut warnings = lock(&self.warnings);
        if !warnings.all.contains(&warning) {
            warnings.all.push(warning);
        }
    }

    pub(crate) fn binary(&self, module: usize) -> Option<&dyn Binary> {
        let open = || match self.target.arch().os {
            _ if self.target.kind() == rookscope_memory::Kind::Image => {
                Some(Box::new(crate::image::Image) as Box<dyn Binary>)
            }
            Os::Linux | Os::Apple => object_file::open(self, module),
            Os::Windows => pdb::open(self, module),
        };
        self.modules.get(module)?.binary.get_or_init(open).as_deref()
    }

    pub(crate) fn debug_info(&self, module: usize) -> Option<&dyn DebugInfo> {
        let load = || self.binary(module)?.load_debug_info(self);
        self.modules.get(module)?.debug_info.get_or_init(load).as_deref()
    }

    /// The positions of all modules, starting with `first`.
    pub(crate) fn modules_from(&self, first: usize) -> impl Iterator<Item = usize> + use<> {
        std::iter::once(first).chain((0..self.modules.len()).filter(move |&module| module != first))
    }

    pub(crate) fn read_word(&self, address: u64) -> Option<u64> {
        self.target.read_pointer(address).ok()
    }

    pub(crate) fn read_signed_word(&self, address: u64) -> Option<i64> {
        let unused = 64 - 8 * self.abi.pointer_size;
        Some(((self.read_word(address)? << unused) as i64) >> unused)
    }
}
