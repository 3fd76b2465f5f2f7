//! [`Inspector`]: a target, its symbols and the layouts, with what has been bound so far.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use rookscope_memory::{Arch, Options, Target, Thread};
use rookscope_schema::plan::{self, Plan};
use rookscope_schema::{Diagnostics, Schema, parse_command};
use rookscope_symbols::{Location, Symbols, TypeId, Variable};

use crate::bind::Binder;
use crate::body::Body;
use crate::choose::{Choice, Library};
use crate::class::Classes;
use crate::memory::Scratch;
use crate::room::Room;
use crate::warnings::Warnings;
use crate::{Failure, Message, Value, builtin};

/// Shows a target's values through layouts.
pub struct Inspector {
    pub(crate) target: Arc<dyn Target>,
    pub(crate) arch: Arch,
    pub(crate) symbols: Arc<Symbols>,
    schema: Schema,
    pub(crate) user: Library,
    pub(crate) classes: Classes,
    pub(crate) bodies: boxcar::Vec<Body>,
    pub(crate) choices: boxcar::Vec<Choice>,
    /// Positions in `choices`, for views other than the default.
    pub(crate) view_choices: Mutex<HashMap<(TypeId, u16), Option<usize>>>,
    pub(crate) views: Mutex<Vec<String>>,
    pub(crate) scratch: boxcar::Vec<Scratch>,
    pub(crate) room: Room,
    warnings: Mutex<Warnings>,
}

/// What a command's expression gives.
#[derive(Clone, Debug)]
pub struct Evaluated {
    pub value: Value,
    /// The frame whose locals it used, if it used any.
    pub frame: Option<usize>,
}

/// Locks a cache. One that another thread left by a panic is still consistent.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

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
    pub fn with_symbols(symbols: Arc<Symbols>, mut schema: Schema) -> Result<Self, Diagnostics> {
        if !schema.files.is_empty() {
            schema.files.extend(builtin::core_functions());
        }
        let user = Library::new(plan::lower(&schema)?, false);
        let target = symbols.target().clone();
        Ok(Inspector {
            arch: target.arch(),
            room: Room::of(&*target),
            target,
            symbols,
            schema,
            user,
            classes: Classes::default(),
            bodies: boxcar::Vec::new(),
            choices: boxcar::Vec::new(),
            view_choices: Mutex::default(),
            views: Mutex::default(),
            scratch: boxcar::Vec::new(),
            warnings: Mutex::default(),
        })
    }

    pub fn target(&self) -> &Arc<dyn Target> {
        &self.target
    }

    pub fn shared_symbols(&self) -> Arc<Symbols> {
        self.symbols.clone()
    }

    pub fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    /// The user's layouts and allocators.
    pub fn plan(&self) -> &Plan {
        &self.user.plan
    }

    /// What the user should know about symbols, layouts and values, and has not been told yet.
    pub fn take_warnings(&self) -> Vec<String> {
        let mut taken = self.symbols.take_warnings();
        taken.append(&mut lock(&self.warnings).about_types);
        taken.extend(self.take_value_warnings().iter().map(Message::to_string));
        taken
    }

    /// Takes only the warnings about single values, whose names may hold keys.
    pub fn take_value_warnings(&self) -> Vec<Message> {
        std::mem::take(&mut lock(&self.warnings).about_values)
    }

    pub(crate) fn warn(&self, warning: String) {
        lock(&self.warnings).add_about_type(warning);
    }

    pub(crate) fn warn_about_value(&self, warning: Message) {
        lock(&self.warnings).add_about_value(warning);
    }

    /// Evaluates `expression as format`. A name is a local of `frame` or, without one, of the
    /// innermost frame that has it; failing that, a global. The default thread is the first.
    pub fn evaluate(
        &self,
        text: &str,
        thread: Option<&Thread>,
        frame: Option<usize>,
    ) -> Result<Evaluated, Diagnostics> {
        let command = parse_command(text)?;
        let shown = if self.schema.files.is_empty() && text.contains('(') {
            plan::lower_command(&command, &Schema::new(builtin::core_functions().collect()))?
        } else {
            plan::lower_command(&command, &self.schema)?
        };
        let thread = thread.or(self.target.threads().first());
        Ok(Binder::evaluate(self, &shown, thread, frame)?)
    }

    /// A variable's value, wherever that is.
    pub fn variable(&self, variable: &Variable) -> Value {
        Value::at(variable.ty, self.address_of(variable))
    }

    pub(crate) fn address_of(&self, variable: &Variable) -> u64 {
        let (bytes, missing, failure) = match variable.location.clone() {
            Location::Address(address) => return address,
            Location::Bytes { bytes, missing } => (bytes, missing, Failure::optimized_out()),
            Location::OptimizedOut => (Vec::new(), Vec::new(), Failure::optimized_out()),
            Location::Unavailable(why) => {
                (Vec::new(), Vec::new(), Failure::error(Message::own(why)))
            }
        };
        self.add_scratch(Scratch { bytes, missing, failure })
    }

    /// The number by which a [`Format`](crate::Format) names a view.
    pub(crate) fn view_number(&self, name: &str) -> u16 {
        let mut views = lock(&self.views);
        let position = views.iter().position(|known| known == name).unwrap_or_else(|| {
            views.push(name.to_owned());
            views.len() - 1
        });
        u16::try_from(position + 1).unwrap_or(0)
    }
}
