//! The two traits that a format of programs or of debug info implements, and the types that they exchange.
//!
//! Each module has a [`Binary`], which may have [`DebugInfo`]. All addresses here are those of the
//! running program, not those in the file. A method that a format cannot answer has a default.

use std::cell::Cell;

use rookscope_memory::{Registers, Thread};

use crate::stack::{Activation, MachineFrame};
use crate::{Kind, Local, Source, Symbols, TemplateArgument, TypeId, Variable};

/// A format's own handle for a type, variable or function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Token(pub(crate) u64);

/// A type that was found by name.
pub(crate) struct Named {
    pub(crate) name: String,
    pub(crate) token: Token,
}

/// The body of a type that was entered with [`Arena::deferred`](crate::types::Arena::deferred).
#[derive(Clone)]
pub(crate) struct Definition {
    pub(crate) kind: Kind,
    pub(crate) size: Option<u64>,
    pub(crate) align: Alignment,
}

/// What the debug info says about a type's alignment.
#[derive(Clone, Copy)]
pub(crate) enum Alignment {
    Stated(u64),
    /// It is worked out from the members, some of which may ask for this much.
    AtLeast(u64),
}

impl Alignment {
    pub(crate) const NATURAL: Alignment = Alignment::AtLeast(1);

    pub(crate) fn least(self) -> u64 {
        let (Alignment::Stated(bytes) | Alignment::AtLeast(bytes)) = self;
        bytes
    }
}

/// A type's structure in brief, for comparing two descriptions: see `types::identity`.
///
/// A typedef of a record has the record's outline.
#[derive(Clone, Default)]
pub(crate) struct Outline {
    /// The hash of its unqualified name, without template arguments.
    pub(crate) name: u64,
    /// The hash of its size, and of its members' names, places and types, except for `parts`.
    /// None if the type is only declared.
    pub(crate) shape: Option<u64>,
    /// The records and enums that its bases and members are, or hold, in order.
    pub(crate) parts: Vec<Token>,
    /// The same for its template arguments.
    pub(crate) arguments: Vec<Token>,
    /// What each member that is a pointer points to; `None` for `void`. A format that lists these
    /// leaves them out of `shape` and `parts`.
    pub(crate) pointees: Vec<Option<Pointee>>,
}

/// The target of a pointer in an [`Outline`].
#[derive(Clone, Copy)]
pub(crate) struct Pointee {
    /// The hash of the further pointers and arrays, and of the base type if it ends in one.
    pub(crate) path: u64,
    /// The record or enum that it ends in.
    pub(crate) end: Option<Token>,
}

/// Where a global's value is kept. When a name has several entries, an earlier variant is
/// preferred.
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
    /// The demangled name. A function's has no parameters.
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
    /// Where the vtable ends.
    pub(crate) end: u64,
    /// The class's description in the vtable's module, if the vtable leads straight to it.
    pub(crate) token: Option<Token>,
    /// The optimiser may have merged other vtables into this one, and dropped their symbols.
    pub(crate) may_hide_others: bool,
}

/// A Rust type, and a trait for which it has a vtable.
pub(crate) struct TraitVtable {
    pub(crate) ty: TypeId,
    /// The trait's qualified name.
    pub(crate) trait_name: String,
    /// The debug info gives this vtable no address, so the optimiser either removed it or merged
    /// it with another. It would look like the one that was asked about.
    pub(crate) is_lookalike: bool,
}

/// What unwind tables say about an activation.
pub(crate) struct Step {
    /// The stack pointer before the call that made it.
    pub(crate) cfa: Option<u64>,
    pub(crate) caller: Caller,
    /// This is the kernel's frame for a signal handler, so its caller was interrupted rather than
    /// making a call.
    pub(crate) is_signal: bool,
}

impl Step {
    /// The caller cannot be found, for this reason.
    pub(crate) fn unknown(why: &str) -> Step {
        Step { cfa: None, caller: Caller::Unknown(why.into()), is_signal: false }
    }
}

pub(crate) enum Caller {
    /// The caller's registers. Only those whose values are known are set; the stack pointer always
    /// is.
    At(Registers),
    /// This is the thread's first function.
    None,
    /// The caller's frame could not be found. The text tells the user why.
    Unknown(String),
}

/// A jump that ends one function and starts another.
pub(crate) struct TailCall {
    /// The address after the jump.
    pub(crate) return_address: u64,
    pub(crate) target: u64,
}

/// One of the values that a call passes.
#[derive(Clone, Copy)]
pub(crate) enum Argument {
    Register(u16),
    /// A parameter that the optimiser stopped passing.
    Parameter(Token),
}

/// A program or library in one executable format: its symbols, vtables, unwind tables and
/// thread-local storage.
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

    /// The classes whose objects may hold this vtable pointer: several if their vtables were merged.
    fn vtable_classes(&self, _symbols: &Symbols, _pointer: u64) -> Vec<VtableClass> {
        Vec::new()
    }

    /// The symbols that start at `address`, as the linker spells them.
    fn symbols_starting_at(&self, _symbols: &Symbols, _address: u64) -> Vec<String> {
        Vec::new()
    }

    /// None if no unwind table covers the activation. `callee` is the one that it called.
    fn unwind(
        &self,
        _symbols: &Symbols,
        _frame: &Activation,
        _callee: Option<&Activation>,
    ) -> Option<Step> {
        None
    }

    /// How far at least the return address lies above the stack pointer, for a frame without unwind tables.
    fn least_frame_size(&self, _symbols: &Symbols, _address: u64) -> Option<u64> {
        None
    }

    /// How many bytes of arguments the function around `address` takes on the stack.
    fn stack_arguments(&self, _symbols: &Symbols, _address: u64) -> Option<u64> {
        None
    }

    /// The symbols of the thread-local variables, with their offsets in the module's storage.
    fn thread_locals(&self, _symbols: &Symbols) -> &[(String, u64)] {
        &[]
    }

    /// The offset of a thread-local variable that the module offers to the others.
    fn exported_thread_local(&self, _name: &str) -> Option<u64> {
        None
    }

    /// The offset of a thread-local, given the address of its initial value in the file.
    fn thread_local_at(&self, _address: u64) -> Option<u64> {
        None
    }

    /// Where a thread keeps the module's thread-local variables, or why that is not known.
    fn thread_storage(&self, _symbols: &Symbols, _thread: &Thread) -> Result<u64, &'static str> {
        Err("thread-local storage cannot be found in this kind of program")
    }
}

/// One module's debug info. Types go into `symbols.types`.
pub(crate) trait DebugInfo: Send + Sync {
    /// Builds the index of names now, if the format has one that is otherwise built on first use.
    fn build_index(&self, _symbols: &Symbols) {}

    /// The definitions with these stems: see [`Symbols::types_named`].
    fn types_named(&self, symbols: &Symbols, stems: &[&str]) -> Vec<Named>;

    /// Every record that is defined.
    fn records(&self, symbols: &Symbols) -> Vec<Named>;

    fn type_id(&self, symbols: &Symbols, token: Token) -> TypeId;

    /// Reads the body of a record or enum. To get the size of a member's type use
    /// `symbols.by_value`, which is safe if damaged debug info makes a type contain itself.
    fn define(&self, symbols: &Symbols, token: Token) -> Option<Definition>;

    /// The variables, constants and enumerators with these stems, or all of them.
    fn globals(&self, symbols: &Symbols, stems: Option<&[&str]>) -> Vec<GlobalEntry>;

    /// The type and place of a global. The caller fills in the name.
    fn global(&self, symbols: &Symbols, token: Token, thread: Option<&Thread>) -> Option<Variable>;

    /// A record's or enum's name as the debug info has it, if that is not as the source has it.
    fn recorded_name(&self, _token: Token) -> Option<String> {
        None
    }

    /// Where a global is declared.
    fn declared_at(&self, _token: Token) -> Option<Source> {
        None
    }

    /// Whether the debug info shows that the compiler or its runtime library made a global.
    fn is_generated(&self, _token: Token) -> bool {
        false
    }

    /// Whether the namespace with this whole path is inline.
    fn is_inline_namespace(&self, _symbols: &Symbols, _path: &[&str]) -> bool {
        false
    }

    /// The structure of a record, enum or typedef. Without one, a type is the same as no other.
    fn outline(&self, _token: Token) -> Option<Outline> {
        None
    }

    fn is_typedef(&self, token: Token) -> bool;

    /// Whether a description comes from a C source file.
    fn is_c(&self, _token: Token) -> bool {
        false
    }

    /// A format may list a type or constant once although many units describe it. These are all
    /// the descriptions that `token`, whose name ends in `stem`, stands for.
    fn copies(&self, _symbols: &Symbols, token: Token, _stem: &str) -> Vec<Token> {
        vec![token]
    }

    /// The record in which a type, a static member or an enumerator is declared.
    fn enclosing_record(&self, _token: Token) -> Option<Token> {
        None
    }

    /// The name and version of the compiler that wrote a description.
    fn producer(&self, _token: Token) -> Option<String> {
        None
    }

    /// A number for the unit that a description belongs to. None if units share it.
    fn unit_of(&self, _token: Token) -> Option<u64> {
        None
    }

    /// See [`Symbols::virtual_function`].
    fn virtual_function(&self, _symbols: &Symbols, _record: Token, _slot: u64) -> Option<String> {
        None
    }

    /// Whether a record is the class with this [`VtableClass::mangled`] name.
    fn is_mangled_as(&self, _token: Token, _mangled: &str) -> bool {
        false
    }

    /// The record whose method is at `address`.
    fn method_owner(&self, _address: u64) -> Option<Token> {
        None
    }

    /// A function's own template arguments, if the format lists them.
    fn function_arguments(&self, _symbols: &Symbols, _function: Token) -> Vec<TemplateArgument> {
        Vec::new()
    }

    /// Whether a global comes from the same source file as the code at `address`.
    fn shares_unit(&self, _token: Token, _address: u64) -> bool {
        false
    }

    /// The Rust vtables that are, or may be, at this address.
    fn trait_vtables(&self, _symbols: &Symbols, _address: u64) -> Vec<TraitVtable> {
        Vec::new()
    }

    /// The inlined calls at `address`, innermost first, and last the function that they are in.
    fn functions_at(&self, _address: u64) -> Vec<Token> {
        Vec::new()
    }

    fn function_name(&self, _symbols: &Symbols, _function: Token) -> Option<String> {
        None
    }

    /// Where the function around `address` is entered.
    fn function_start(&self, _address: u64) -> Option<u64> {
        None
    }

    /// The place of the call that an inlined function stands for.
    fn inlined_at(&self, _function: Token) -> Option<Source> {
        None
    }

    fn line_at(&self, _address: u64) -> Option<Source> {
        None
    }

    /// The checksum of a file that the code at `address` was compiled from, if one is recorded.
    fn source_checksum(&self, _address: u64, _file: &str) -> Option<crate::Checksum> {
        None
    }

    /// The variables of one of the frame's functions, or those called `name`: see [`Symbols::locals`].
    fn locals(
        &self,
        _symbols: &Symbols,
        _frame: MachineFrame<'_>,
        _function: Token,
        _name: Option<&str>,
    ) -> Vec<Local> {
        Vec::new()
    }

    /// See [`Symbols::coroutine_at`].
    fn coroutine_at(&self, _symbols: &Symbols, _address: u64) -> Option<crate::Coroutine> {
        None
    }

    /// See [`Symbols::coroutine_locals`].
    fn coroutine_locals(&self, _symbols: &Symbols, _suspension: crate::Suspension) -> Vec<Local> {
        Vec::new()
    }

    /// See [`Symbols::variant_source`].
    fn variant_source(&self, _record: Token, _variant: &str) -> Option<Source> {
        None
    }

    /// The address that a frame called.
    fn call_target(&self, _symbols: &Symbols, _frame: MachineFrame<'_>) -> Option<u64> {
        None
    }

    /// The tail calls of the function at `start`. None unless all of them are known.
    fn tail_calls(&self, _symbols: &Symbols, _start: u64) -> Option<Vec<TailCall>> {
        None
    }

    /// The value of an argument in the call that a frame is making. Each further frame that is
    /// consulted uses up one of `lookups_left`.
    fn argument(
        &self,
        _symbols: &Symbols,
        _frame: MachineFrame<'_>,
        _argument: Argument,
        _detours: &Cell<u32>,
    ) -> Option<u64> {
        None
    }
}
