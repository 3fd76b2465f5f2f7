//! The seam between the type model and the formats of programs and their debug info.
//!
//! Each module has a [`Binary`], which may have [`DebugInfo`]. Addresses here are the target's,
//! not the file's. A question that a format cannot answer has a default.

use rookscope_memory::Thread;

use crate::{Kind, Source, Symbols, TypeId, Variable};

/// A format's own handle for a type, variable or function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Token(pub(crate) u64);

/// Something with a qualified name.
pub(crate) struct Named {
    pub(crate) name: String,
    pub(crate) token: Token,
}

/// The body of a type that was entered with [`Arena::deferred`](crate::types::Arena::deferred).
pub(crate) struct Definition {
    pub(crate) kind: Kind,
    pub(crate) size: Option<u64>,
    /// None to have it worked out from the members.
    pub(crate) align: Option<u64>,
}

/// How much the debug info knows about a global, most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Storage {
    Static,
    ThreadLocal,
    Constant,
    /// Declared here, and either defined elsewhere or optimised out.
    Declared,
}

pub(crate) struct GlobalEntry {
    pub(crate) name: String,
    pub(crate) token: Token,
    pub(crate) storage: Storage,
    /// Only the end of its path matched, which is enough for a Rust static.
    pub(crate) by_suffix: bool,
}

/// A function or object in a symbol table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Demangled; a function's is without its parameters.
    pub name: String,
    pub address: u64,
    pub size: u64,
    /// A position in [`Symbols::modules`].
    pub module: usize,
}

/// The class that a vtable belongs to.
pub(crate) struct VtableClass {
    pub(crate) name: String,
    /// The class's part of the vtable's symbol.
    pub(crate) mangled: String,
    pub(crate) offset_to_top: i64,
}

/// A program or library: what there is to know without debug info.
pub(crate) trait Binary: Send + Sync {
    /// Finds and reads the debug info, warning of what is wrong with it. Called at most once.
    fn load_debug_info(&self, symbols: &Symbols) -> Option<Box<dyn DebugInfo>>;

    fn symbol_at(&self, _symbols: &Symbols, _address: u64) -> Option<Symbol> {
        None
    }

    /// The address of the symbol with this name, as the linker spells it.
    fn symbol_address(&self, _symbols: &Symbols, _name: &str) -> Option<u64> {
        None
    }

    /// As [`Self::symbol_address`], among what the module offers to the others.
    fn exported_address(&self, _name: &str) -> Option<u64> {
        None
    }

    /// The names under which the module offers the object at `address` to the others.
    fn exported_names(&self, _address: u64) -> Vec<String> {
        Vec::new()
    }

    /// The class of the objects that hold this vtable pointer.
    fn vtable_class(&self, _symbols: &Symbols, _pointer: u64) -> Option<VtableClass> {
        None
    }

    /// Where a thread keeps the module's thread-local variables, or why that is not known.
    fn thread_storage(&self, _symbols: &Symbols, _thread: &Thread) -> Result<u64, &'static str> {
        Err("thread-local storage cannot be found in this kind of program")
    }
}

/// One module's debug info. Types go into `symbols.types`.
pub(crate) trait DebugInfo: Send + Sync {
    /// The definitions with these stems: see [`Symbols::types_named`].
    fn types_named(&self, symbols: &Symbols, stems: &[&str]) -> Vec<Named>;

    /// Every record that is defined.
    fn records(&self, symbols: &Symbols) -> Vec<Named>;

    fn type_id(&self, symbols: &Symbols, token: Token) -> TypeId;

    /// Reads a record or enum. For a part's size use `symbols.part`, which is safe from cycles.
    fn define(&self, symbols: &Symbols, token: Token) -> Option<Definition>;

    /// The variables, constants and enumerators with these stems, or all of them.
    fn globals(&self, symbols: &Symbols, stems: Option<&[&str]>) -> Vec<GlobalEntry>;

    /// The type and place of a global. The caller fills in the name.
    fn global(&self, symbols: &Symbols, token: Token, thread: Option<&Thread>) -> Option<Variable>;

    /// Where a global is declared.
    fn declared_at(&self, _token: Token) -> Option<Source> {
        None
    }

    fn is_inline_namespace(&self, _symbols: &Symbols, _name: &str) -> bool {
        false
    }

    /// Whether a record is the class with this [`VtableClass::mangled`] name.
    fn is_mangled_as(&self, _token: Token, _mangled: &str) -> bool {
        false
    }

    /// Whether a type or global comes from the same source file as the code at `address`.
    fn shares_unit(&self, _token: Token, _address: u64) -> bool {
        false
    }

    /// The type behind the Rust trait objects with this vtable.
    fn trait_object_type(&self, _symbols: &Symbols, _vtable: u64) -> Option<TypeId> {
        None
    }
}
