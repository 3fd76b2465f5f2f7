//! [`Inspector`], the crate's entry point. Each method hands its work to one of the folders.

use std::io::{self, Write};
use std::sync::Arc;

use rookscope_memory::{Options, Target, Thread};
use rookscope_schema::plan::{self, Plan};
use rookscope_schema::{Diagnostic, Diagnostics, Schema};
use rookscope_symbols::{Symbols, TypeId, Variable};

use crate::base::{Failure, Message, Piece, Text, Value};
use crate::bind::Evaluated;
use crate::catalog::builtin;
use crate::command;
use crate::eval::FastReader;
use crate::layouts::{Allocator, BindOutcome, Layouts, Lint, Outline, UsedLayout};
use crate::render::{Limits, Rows, Tree, export, join, line};
use crate::types::Member;
use crate::value::{LayoutView, Reader, Shape};

/// Shows a target's values through layouts.
///
/// It remembers which layout each type has, so keep one for as long as the target is open. Threads
/// may share it.
///
/// ```
/// use rookscope_schema::{Schema, parse};
/// use rookscope_symbols::synthetic::Program;
/// use rookscope_values::Inspector;
///
/// let mut program = Program::default();
/// let int = program.primitive("int");
/// let range = program.structure("Range", &[("first", int), ("last", int)]);
/// let address = program.global("g_range", range);
/// program.set(address, range, &[("first", 2), ("last", 4)]);
///
/// let file = parse("range.layout", "layout Range { for i in first..last + 1 { yield i; } }")?;
/// let inspector = Inspector::with_symbols(program.build(), Schema::new(vec![file]))?;
/// let value = inspector.evaluate("g_range", None, None)?.value;
/// assert_eq!(inspector.line(&value), "size=3");
///
/// let mut json = Vec::new();
/// inspector.export(&value, &mut json).unwrap();
/// assert_eq!(json, b"[2,3,4]");
/// # Ok::<(), rookscope_schema::Diagnostics>(())
/// ```
pub struct Inspector {
    pub(crate) reader: Reader,
    /// The user's files, whose functions a command may call.
    schema: Schema,
}

/// Opening, and what was opened.
impl Inspector {
    /// `schema` holds the user's files; the built-in layouts are added.
    pub fn new(
        target: Arc<dyn Target>,
        options: &Options,
        schema: Schema,
    ) -> Result<Self, Diagnostics> {
        Self::with_symbols(Arc::new(Symbols::new(target, options)), schema)
    }

    /// As [`Self::new`], for symbols that exist already.
    pub fn with_symbols(symbols: Arc<Symbols>, schema: Schema) -> Result<Self, Diagnostics> {
        Self::with_libraries(symbols, schema, |_| true)
    }

    /// As [`Self::with_symbols`], with the layouts of only those built-in libraries that `is_on`
    /// accepts.
    pub fn with_libraries(
        symbols: Arc<Symbols>,
        mut schema: Schema,
        is_on: impl Fn(&builtin::Library) -> bool,
    ) -> Result<Self, Diagnostics> {
        if !schema.files.is_empty() {
            schema.files.extend(builtin::core_functions());
        }
        let is_on = builtin::libraries().iter().map(is_on).collect();
        let layouts = Layouts::new(symbols, plan::lower(&schema)?, is_on);
        Ok(Inspector { reader: Reader::new(layouts), schema })
    }

    /// The memory, mappings and threads that it reads.
    pub fn target(&self) -> &Arc<dyn Target> {
        &self.reader.memory.target
    }

    /// The target's types, variables and frames.
    pub fn symbols(&self) -> &Symbols {
        &self.reader.symbols
    }

    /// The symbols, for another inspector with other layouts.
    pub fn shared_symbols(&self) -> Arc<Symbols> {
        self.reader.symbols.clone()
    }

    /// The user's layouts and allocators.
    pub fn plan(&self) -> &Plan {
        &self.reader.layouts.catalog.user.plan
    }

    /// What the user should know about symbols, layouts and values, and has not been told yet.
    pub fn take_warnings(&self) -> Vec<String> {
        let mut taken = self.symbols().take_warnings();
        taken.extend(self.reader.warnings.take_about_types());
        taken.extend(self.take_value_warnings().iter().map(Message::to_string));
        taken
    }

    /// Takes only the warnings about single values, whose names may hold keys.
    pub fn take_value_warnings(&self) -> Vec<Message> {
        self.reader.warnings.take_about_values()
    }
}

/// Finding a value, and reading it.
impl Inspector {
    /// Evaluates `expression as format`. A name is a local of `frame` or, without one, of the
    /// innermost frame that has it; failing that, a global. The default thread is the first.
    pub fn evaluate(
        &self,
        text: &str,
        thread: Option<&Thread>,
        frame: Option<usize>,
    ) -> Result<Evaluated, Diagnostics> {
        command::evaluate(&self.reader, &self.schema, text, thread, frame)
    }

    /// Prepares an expression that is to be tested on many objects.
    pub fn condition(&self, text: &str) -> Result<command::Condition<'_>, Diagnostics> {
        command::Condition::new(&self.reader, &self.schema, text)
    }

    /// Whether a layout's pattern matches a type or one of its bases. A plain name matches in any
    /// namespace, and with any template arguments.
    pub fn is_or_derives_from(&self, ty: TypeId, pattern: &rookscope_schema::TypeName) -> bool {
        command::is_or_derives_from(&self.reader, ty, pattern)
    }

    /// A variable's value, whether it is in memory or in registers.
    pub fn variable(&self, variable: &Variable) -> Value {
        Value::at(variable.ty, self.reader.memory.address_of(variable)).closed()
    }

    /// The offset and type of the array, such as `char text[1]`, in which a record ends.
    pub fn tail_of(&self, ty: TypeId) -> Option<(u64, TypeId)> {
        self.reader.types.tail_of(ty)
    }

    /// That array in an object. Its text runs on, unless the object is [closed](Value::closed).
    pub fn tail(&self, object: &Value) -> Option<Value> {
        let (offset, ty) = self.tail_of(object.ty)?;
        let mut tail = Value::at(ty, object.address()?.wrapping_add(offset));
        tail.format.room = object.format.room.of_member(true);
        Some(tail)
    }

    /// The object that a value denotes: what a reference refers to, as its dynamic type.
    #[inline]
    pub fn resolve(&self, value: &Value) -> Value {
        self.reader.resolve(value)
    }

    /// What a value is once it is [resolved](Self::resolve), through its layout if it has one.
    #[inline]
    pub fn shape(&self, value: &Value) -> Shape<'_> {
        self.reader.shape(value)
    }

    /// What a value is without its layout or its dynamic type. A reference is then a pointer.
    #[inline]
    pub fn raw_shape(&self, value: &Value) -> Shape<'_> {
        self.reader.raw_shape(value)
    }

    /// The shape of what a value stands for, through every [wrapper](Shape::wrapped).
    ///
    /// A layout that gives text becomes [`Shape::Text`], and [`Shape::Failed`] becomes the error.
    pub fn content(&self, value: &Value) -> Result<Shape<'_>, Failure> {
        self.reader.content(value)
    }

    /// Lends `work` the view that [`Self::shape`] would give, which is costly to move.
    ///
    /// None if there is no layout, or if finding it takes more than the value's type.
    #[inline(always)]
    pub fn with_layout<'i, T>(
        &'i self,
        value: &Value,
        work: impl FnOnce(&LayoutView<'i>) -> T,
    ) -> Option<Result<T, Failure>> {
        self.reader.with_layout(value, work)
    }

    /// Decodes about `max_units` from the start of a string. What is not valid becomes U+FFFD, with
    /// a warning.
    pub fn read_text(&self, text: &Text, max_units: u64) -> Result<String, Failure> {
        let (decoded, is_valid) = self.reader.memory.decode(text, max_units)?;
        if !is_valid {
            self.reader.warnings.add_invalid_text(text, None);
        }
        Ok(decoded)
    }
}

/// Writing a value for people or programs.
impl Inspector {
    /// A value on one line. Control characters in quoted text are escaped; elsewhere they are not.
    pub fn line(&self, value: &Value) -> String {
        line(&self.reader, value)
    }

    /// As [`Self::line`]. A warning about the value calls it `name`, rather than by its address.
    pub fn named_line(&self, name: &str, value: &Value) -> String {
        join(&self.reader, &[Piece::Value(value.clone())], Some(name))
    }

    /// A summary or a label as text.
    pub fn join(&self, pieces: &[Piece]) -> String {
        join(&self.reader, pieces, None)
    }

    /// The children of a value. Those of a pointer are those of what it points at.
    pub fn rows(&self, value: &Value) -> Rows<'_> {
        Rows::new(&self.reader, value)
    }

    /// Reads as much of a value as `limits` allow. A pointer is followed only if it is the value
    /// itself.
    pub fn tree(&self, name: &str, value: &Value, limits: &Limits) -> Tree {
        Tree::new(&self.reader, name, value, limits)
    }

    /// Writes all of a value as JSON, without a final newline. Returns whether any part is an
    /// `$error`.
    pub fn export(&self, value: &Value, out: &mut dyn Write) -> io::Result<bool> {
        self.export_named(&format!("({})", self.symbols().type_name(value.ty)), value, out)
    }

    /// As [`Self::export`]. A warning about the value calls it `name`, rather than by its type.
    pub fn export_named(&self, name: &str, value: &Value, out: &mut dyn Write) -> io::Result<bool> {
        export(&self.reader, name, value, out)
    }
}

/// Types, and the layouts and allocators that describe them.
impl Inspector {
    /// A record's raw members: those of its bases first, and no vtable pointer.
    #[inline]
    pub fn members_of(&self, ty: TypeId) -> &[Member] {
        self.reader.types.members_of(ty)
    }

    /// What a type's layout can give for any of its values. None if it has no layout.
    pub fn outline(&self, ty: TypeId) -> Option<Outline> {
        self.reader.layouts.outline(ty)
    }

    /// The fast path for this type's values, if its layout is simple enough to have one. It serves
    /// those that have a [`Value::plain_address`].
    pub fn fast_reader(&self, ty: TypeId) -> Option<FastReader<'_>> {
        self.reader.layouts.fast_reader(ty)
    }

    /// The layouts that have been chosen so far: the user's first, then by file and pattern.
    pub fn layouts_used(&self) -> Vec<UsedLayout> {
        self.reader.layouts.used()
    }

    /// Binds every layout that matches a type, the built-in ones too, in the order in which they
    /// are tried.
    pub fn lint(&self, ty: TypeId) -> Vec<BindOutcome> {
        self.reader.layouts.bind_all(ty, true)
    }

    /// Binds the user's layouts and allocators to each type of the program that they match.
    pub fn lint_program(&self) -> Lint {
        self.reader.layouts.lint_program()
    }

    /// Each allocator once. One that is `for` a type has no walk here. Built-in ones that the
    /// program does not use are left out.
    pub fn allocators(&self) -> Vec<Result<Allocator<'_>, Diagnostic>> {
        self.reader.layouts.allocators()
    }

    /// Binds an allocator anew, as it was when it had this ID.
    pub fn allocator(&self, id: crate::AllocatorId) -> Option<Allocator<'_>> {
        self.reader.layouts.allocator(id)
    }

    /// Whether the user's layouts describe any fiber.
    pub fn describes_fibers(&self) -> bool {
        self.reader.layouts.describes_fibers()
    }

    /// The ways to read objects of this type as fibers. Each call binds them anew.
    pub fn fiber_layouts(&self, ty: TypeId) -> Vec<crate::FiberLayout> {
        self.reader.layouts.fiber_layouts(ty)
    }

    /// The allocators that are `for` this type. Each call binds them anew.
    pub fn allocators_for(&self, ty: TypeId) -> Vec<Result<Allocator<'_>, Diagnostic>> {
        self.reader.layouts.allocators_for(ty)
    }
}
