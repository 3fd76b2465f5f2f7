//! Evaluates the user's expressions, and shows or exports their values.

use crate::{Error, Progress, Result, Session};
use rookscope_symbols::Kind;
use rookscope_values::{Limits, Shape, Tree, Value};
use std::io::{self, Write};

/// Where an expression's names are looked up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    /// A position in the target's list of threads. The crashed or main thread is the first.
    pub thread: usize,
    /// The frame whose locals are seen. `None` means the innermost frame that has the name.
    pub frame: Option<usize>,
}

/// The value of an expression.
pub struct Evaluated {
    pub value: Value,
    /// If the expression used a local variable, its frame: `frame 3, tick`.
    pub frame: Option<String>,
}

impl Session {
    /// The scope for a thread as a user names it: by its number, counted from 1, or by its ID.
    pub fn scope(&self, thread: Option<u64>, frame: Option<usize>) -> Result<Scope> {
        let threads = &self.facts().threads;
        let thread = match thread {
            None => 0,
            Some(number) if (1..=threads.len() as u64).contains(&number) => number as usize - 1,
            Some(number) => (threads.iter().position(|thread| thread.id == number))
                .ok_or(Error::NoSuchThread { number, count: threads.len() })?,
        };
        Ok(Scope { thread, frame })
    }

    pub fn evaluate(&self, expression: &str, scope: Scope) -> Result<Evaluated> {
        let thread = self.facts().threads.get(scope.thread);
        let found = self.inspector().evaluate(expression, thread, scope.frame);
        let describe = |number| {
            let frame = self.unwound(scope.thread).and_then(|it| self.symbols().frame(it, number));
            let function = frame.and_then(|frame| frame.function);
            format!("frame {number}, {}", function.as_deref().unwrap_or("an unknown function"))
        };
        let evaluated =
            found.map(|it| Evaluated { value: it.value, frame: it.frame.map(describe) });
        self.checked(evaluated.map_err(Error::Expression))
    }

    /// The address that an expression stands for: a number, what a pointer holds, or the place of any
    /// other value.
    pub fn address_of(&self, expression: &str, scope: Scope) -> Result<u64> {
        let value = self.evaluate(expression, scope)?.value;
        let symbols = self.symbols();
        // A reference stands for its object. Only a reference is resolved, since for a base class that
        // would give the address of the derived object.
        let value = match symbols.ty(symbols.strip(value.ty)).kind {
            Kind::Reference(_) => self.inspector().resolve(&value),
            _ => value,
        };
        let is_pointer = matches!(symbols.ty(symbols.strip(value.ty)).kind, Kind::Pointer(_));
        let missing = |failure| Err(Error::NoAddress { expression: expression.into(), failure });
        self.checked(match (self.inspector().raw_shape(&value), value.address()) {
            (Shape::Pointer { address, .. }, _) => Ok(address),
            (Shape::Text(text), _) if is_pointer => Ok(text.address),
            (Shape::Integer(number), None) => Ok(number.bits as u64),
            (Shape::Failed(failure), None) => missing(Some(failure)),
            (_, Some(address)) => Ok(address),
            (_, None) => missing(None),
        })
    }

    /// The name of a value's type, with the length that `as [n]` gave it.
    pub fn type_name(&self, value: &Value) -> String {
        let name = self.symbols().type_name(value.ty);
        value.length().map_or_else(|| name.to_owned(), |length| format!("{name}[{length}]"))
    }

    /// As much of a value as `limits` allow, for people to read.
    pub fn show(&self, name: &str, value: &Value, limits: &Limits) -> Result<Tree> {
        self.checked(Ok(self.inspector().tree(name, value, limits)))
    }

    /// Writes all of a value as JSON. Returns whether some part of it could not be read. `name` is what
    /// warnings call the value.
    pub fn export(
        &self,
        name: &str,
        value: &Value,
        out: impl Write,
        progress: &Progress,
    ) -> Result<bool> {
        let has_errors =
            self.inspector().export_named(name, value, &mut Cancellable { out, progress });
        progress.check()?;
        self.checked(has_errors.map_err(Error::Output))
    }
}

/// A writer that fails once the work is cancelled, which ends the export.
struct Cancellable<'a, W> {
    out: W,
    progress: &'a Progress,
}

impl<W: Write> Write for Cancellable<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.progress.check().map_err(io::Error::other)?;
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
