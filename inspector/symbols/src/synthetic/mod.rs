//! Builds a crashed program in memory, so that a unit test needs no compiler and no core.
//!
//! A [`Program`] collects types (`types`), variables and frames (this file), and the bytes of a
//! [`TargetBuilder`]. [`Program::build`] gives the [`Symbols`] that the crates above work on; `reader`
//! answers their questions in place of a debug format. A mistake in a test panics.
//!
//! ```
//! use rookscope_symbols::synthetic::Program;
//!
//! let mut program = Program::default();
//! let int = program.primitive("int");
//! let link = program.pointer(program.declare("Node"));
//! let node = program.structure("Node", &[("value", int), ("next", link)]);
//! let (head, tail) = (program.global("g_head", node), program.allocate(node));
//! program.set(head, node, &[("value", 1), ("next", tail)]);
//! program.thread();
//! program.call("main");
//! let cursor = program.local("cursor", link);
//! program.memory.write_word(cursor, tail);
//!
//! let symbols = program.build();
//! assert_eq!(symbols.target().read_pointer(head + 8), Ok(tail));
//! assert_eq!(symbols.variable(&symbols.globals_named("g_head")[0], None).ty, node);
//! let stack = symbols.stack(&symbols.target().threads()[0]);
//! assert_eq!(symbols.locals(&stack, 0)[0].variable.name, "cursor");
//! ```

mod reader;
mod types;

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
pub use rookscope_memory::synthetic::TargetBuilder;
use rookscope_memory::{Arch, Options, Permissions};
pub use types::RecordBuilder;

use crate::format::{Definition, Symbol};
use crate::{Language, Local, Location, Symbols, TypeId, Variable};
use reader::{Call, Contents};

/// Modules lie from here upwards, and stacks from [`STACKS`]. Tests may map anything from
/// `0x5000_0000` up.
const MODULES: u64 = 0x0100_0000;
const MODULE_SPACING: u64 = 0x0100_0000;
const CODE_SIZE: u64 = 0x1_0000;
const DATA_SIZE: u64 = 0x10_0000;
const ALLOCATIONS: std::ops::Range<u64> = 0x2000_0000..0x3000_0000;
const STACKS: u64 = 0x4000_0000;
const STACK_SIZE: u64 = 0x1_0000;
/// The bytes of code that each call is given.
const CALL_SIZE: u64 = 16;

/// A program under construction. The ids of its types are valid in the [`Symbols`] that it builds.
///
/// Types, globals and functions go into the module that was added last: the program itself, until
/// [`library`](Self::library) is called.
pub struct Program {
    /// For writing bytes, and for mappings of the test's own.
    pub memory: TargetBuilder,
    /// The language of the types that are defined from now on. At first it is C++.
    pub language: Language,
    /// Holds the types until the target exists.
    types: Symbols,
    /// The bodies of the records and enums.
    definitions: HashMap<TypeId, Definition>,
    modules: Vec<Contents>,
    /// The end of the globals of the last module.
    data_end: u64,
    /// The end of the objects that [`Self::allocate`] has placed.
    allocated_end: u64,
    /// For each thread, its calls, outermost first.
    threads: Vec<Vec<Call>>,
}

impl Default for Program {
    /// An empty program for Linux on x86-64.
    fn default() -> Self {
        Program::new(Arch::X86_64)
    }
}

impl Program {
    /// An empty program, with no libraries or threads.
    pub fn new(arch: Arch) -> Program {
        let memory = TargetBuilder::new(arch);
        let mut program = Program {
            types: Symbols::new(memory.build(), &Options::default()),
            memory,
            language: Language::Cpp,
            definitions: HashMap::default(),
            modules: Vec::new(),
            data_end: 0,
            allocated_end: ALLOCATIONS.start,
            threads: Vec::new(),
        };
        program.library("/synthetic/program");
        program
    }

    /// Starts a library, with mappings for its code and its data. Returns its position among the modules.
    pub fn library(&mut self, path: &str) -> usize {
        let base = MODULES + MODULE_SPACING * self.modules.len() as u64;
        let (data, end) = (base + CODE_SIZE, base + CODE_SIZE + DATA_SIZE);
        self.memory.module(path, base..end);
        for (range, write) in [(base..data, false), (data..end, true)] {
            let file_offset = range.start - base;
            let region = self.memory.map(range);
            region.permissions = Permissions { read: true, write, execute: !write };
            (region.file, region.file_offset) = (Some(Path::new(path).into()), file_offset);
        }
        self.data_end = data;
        self.modules.push(Contents { code_end: base, ..Contents::default() });
        self.module()
    }

    fn module(&self) -> usize {
        self.modules.len() - 1
    }

    fn contents(&mut self) -> &mut Contents {
        self.modules.last_mut().expect("the program is a module")
    }

    /// Adds a global, full of zeros, with a symbol of the same name. Returns its address.
    pub fn global(&mut self, name: &str, ty: TypeId) -> u64 {
        let address = self.symbol(name, self.size_of(ty));
        let location = Location::Address(address);
        self.contents().globals.push(Variable { name: name.into(), ty, location });
        address
    }

    /// Adds `size` bytes of data that have a symbol and no debug info. Returns their address.
    pub fn symbol(&mut self, name: &str, size: u64) -> u64 {
        let (address, module) = (self.data_end.next_multiple_of(64), self.module());
        self.data_end = address + size.max(1);
        assert!(self.memory.facts.modules[module].contains(self.data_end), "no room for {name}");
        self.contents().symbols.push(Symbol { name: name.into(), address, size, module });
        address
    }

    /// Adds a vtable for a class. Returns the pointer that the class's objects start with.
    pub fn vtable(&mut self, class: TypeId) -> u64 {
        let word = self.types.abi.pointer_size;
        let name = self.types.type_name(class).to_owned();
        let pointer = self.symbol(&format!("vtable for {name}"), 3 * word) + 2 * word;
        self.contents().vtables.push((pointer, name));
        pointer
    }

    /// Makes `class` use the vtable of another, as a linker that folds identical data does.
    pub fn share_vtable(&mut self, class: TypeId, pointer: u64) {
        let name = self.types.type_name(class).to_owned();
        self.contents().vtables.push((pointer, name));
    }

    /// Finds room for an object, full of zeros, in anonymous memory that belongs to no malloc.
    pub fn allocate(&mut self, ty: TypeId) -> u64 {
        if self.allocated_end == ALLOCATIONS.start {
            self.memory.map(ALLOCATIONS);
        }
        let address = self.allocated_end.next_multiple_of(self.align_of(ty).max(16));
        self.allocated_end = address + self.size_of(ty).max(1);
        address
    }

    /// Writes integers, pointers or the bits of floats to members of the record at `address`.
    /// A name may be a path such as `inner.count`. Bit fields must be written through `memory`.
    pub fn set(&mut self, address: u64, record: TypeId, values: &[(&str, u64)]) {
        for &(path, value) in values {
            let (offset, ty) = self.member(record, path);
            self.memory.write_uint(address + offset, self.size_of(ty) as usize, value);
        }
    }

    /// Starts a thread with an empty stack. Returns its ID; the first is 1.
    pub fn thread(&mut self) -> u64 {
        self.threads.push(Vec::new());
        let top = self.stack_top();
        self.memory.map(top - STACK_SIZE..top);
        self.threads.len() as u64
    }

    fn stack_top(&self) -> u64 {
        STACKS + 2 * STACK_SIZE * self.threads.len() as u64
    }

    /// Makes the last thread call a function, which becomes its innermost frame.
    pub fn call(&mut self, function: &str) {
        let (start, top) = (self.contents().code_end, self.stack_top());
        self.contents().code_end += CALL_SIZE;
        let calls = self.threads.last_mut().expect("call `thread` before `call`");
        let caller = calls.last().map(|caller| (caller.pc, caller.sp));
        calls.push(Call {
            function: function.into(),
            pc: start + CALL_SIZE / 2,
            sp: caller.map_or(top, |(_, sp)| sp) - 16,
            caller,
            locals: Vec::new(),
        });
    }

    /// Adds a local variable, full of zeros, to the last call. Returns its address.
    pub fn local(&mut self, name: &str, ty: TypeId) -> u64 {
        let size = self.size_of(ty).next_multiple_of(16);
        let call = self.threads.last_mut().and_then(|calls| calls.last_mut());
        let call = call.expect("call `call` before `local`");
        call.sp -= size;
        let variable = Variable { name: name.into(), ty, location: Location::Address(call.sp) };
        call.locals.push(Local { variable, is_parameter: false });
        call.sp
    }

    /// The finished program. [`Symbols::target`] gives its memory.
    pub fn build(mut self) -> Arc<Symbols> {
        for (calls, id) in self.threads.iter().zip(1..) {
            let innermost = calls.last().expect("each thread needs a `call`");
            self.memory.thread(id, innermost.pc, innermost.sp);
        }
        let mut symbols = Symbols::new(self.memory.build(), &Options::default());
        symbols.types = self.types.types;
        for call in self.threads.into_iter().flatten() {
            let module = symbols.module_at(call.pc).expect("too many calls for one module");
            self.modules[module].calls.push(call);
        }
        for (module, mut contents) in self.modules.into_iter().enumerate() {
            contents.bodies = contents.types.iter().map(|id| self.definitions.remove(id)).collect();
            contents.outlines =
                (0..contents.types.len()).map(|it| contents.outline_of(&symbols, it)).collect();
            symbols.modules[module].supply(Box::new(Arc::new(contents)));
        }
        Arc::new(symbols)
    }
}
