//! One value in a target. The classes in `_values.py` read it step by step, as Python uses it.

use crate::error::{exception, read_error};
use crate::terms::in_python_terms;
use crate::work;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};
use rookscope_session::{Progress, Session};
use rookscope_symbols::Character;
use rookscope_values::{Failure, Inspector, Integer, Key, Limits, Role, Row, Shape, Value};
use std::io::{self, Write};
use std::sync::Arc;

/// Reading this many items takes less time than starting a thread for them.
const FEW_ITEMS: u64 = 256;

#[pyclass(frozen, module = "rookscope._native")]
pub(crate) struct Node {
    session: Arc<Session>,
    value: Value,
}

/// An item's key.
#[derive(IntoPyObject)]
enum Name {
    Value(Node),
    Label(String),
}

/// An address and a number of items.
type Run = (u64, u64);
type Entry = (Option<Name>, Node);
type Entries<'a> = Box<dyn Iterator<Item = PyResult<Entry>> + 'a>;

impl Node {
    pub(crate) fn new(session: &Arc<Session>, value: &Value) -> Node {
        Node { session: session.clone(), value: session.inspector().resolve(value) }
    }

    fn inspector(&self) -> &Inspector {
        self.session.inspector()
    }

    /// Returns `result` unless the target has changed, which may have made it wrong.
    fn checked<T>(&self, result: PyResult<T>) -> PyResult<T> {
        self.session.check_unchanged_cheaply().map_err(exception).and(result)
    }

    fn child(&self, value: &Value) -> Node {
        Node::new(&self.session, value)
    }

    fn error(&self, failure: Failure) -> PyErr {
        read_error(&failure, self.value.address())
    }

    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Node, &Progress) -> PyResult<T> + Send + 'static,
    ) -> PyResult<T> {
        let node = self.child(&self.value);
        self.checked(work::run(py, move |progress| work(&node, progress)))
    }

    /// The shape of what the value stands for, seen through smart pointers and other wrappers.
    fn content(&self) -> PyResult<Shape<'_>> {
        self.inspector().content(&self.value).map_err(|failure| self.error(failure))
    }

    fn entries(&self, start: u64) -> PyResult<Entries<'_>> {
        Ok(match self.content()? {
            Shape::Array(all) => {
                Box::new((start..all.len()).map(move |at| Ok((None, self.child(&all.get(at))))))
            }
            Shape::Record(members) | Shape::Variant { fields: members, .. }
                if members.is_tuple() =>
            {
                Box::new(members.skip(start as usize).map(|(_, it)| Ok((None, self.child(&it)))))
            }
            Shape::Layout(view) => {
                let mut items = view.items();
                items.skip_to(start);
                Box::new(items.map(|item| {
                    let item = item.map_err(|failure| self.error(failure))?;
                    let name = item.key.map(|key| match key {
                        Key::Value(key) => Name::Value(self.child(&key)),
                        Key::Label(pieces) => Name::Label(self.inspector().join(&pieces)),
                    });
                    Ok((name, self.child(&item.value)))
                }))
            }
            _ => Box::new(std::iter::empty()),
        })
    }

    /// Up to `limit` items. A batch ends before a damaged item, so that the next batch raises its error.
    fn batch(&self, start: u64, limit: u64) -> PyResult<Vec<Entry>> {
        let mut batch = Vec::new();
        for entry in self.entries(start)?.take(limit as usize) {
            match entry {
                Ok(entry) => batch.push(entry),
                Err(error) if batch.is_empty() => return Err(error),
                Err(_) => break,
            }
        }
        Ok(batch)
    }

    fn json(&self, progress: &Progress) -> PyResult<(Vec<u8>, bool)> {
        let mut buffer = Buffer::default();
        let has_errors = self
            .session
            .export(&self.type_name(), &self.value, &mut buffer, progress)
            .map_err(exception)?;
        Ok((buffer.0, has_errors))
    }

    /// The items' addresses, as runs of adjacent items, and one item as a sample of their type.
    fn runs(&self, progress: &Progress) -> PyResult<(Vec<Run>, Option<Value>)> {
        let whole = match self.content()? {
            Shape::Array(elements) => Some(elements),
            Shape::Layout(view) => view.contiguous(),
            _ => return Err(not_plain()),
        };
        if let Some(elements) = whole.filter(|it| !it.is_empty()) {
            let first = elements.get(0);
            return Ok((
                vec![(first.address().ok_or_else(not_plain)?, elements.len())],
                Some(first),
            ));
        }
        let (mut runs, mut sample) = (Vec::new(), None::<Value>);
        for entry in self.entries(0)? {
            work::check(progress)?;
            let (None, item) = entry? else { return Err(not_plain()) };
            let is_alike = sample.get_or_insert_with(|| item.value.clone()).ty == item.value.ty;
            runs.push((item.value.address().filter(|_| is_alike).ok_or_else(not_plain)?, 1));
        }
        Ok((runs, sample))
    }
}

fn not_plain() -> PyErr {
    PyTypeError::new_err("this is no array of plain data. Use to_python()")
}

fn integer(py: Python<'_>, number: Integer) -> PyResult<Py<PyAny>> {
    if number.signed { (number.bits as i128).into_py_any(py) } else { number.bits.into_py_any(py) }
}

/// Collects an export. Running out of memory raises `MemoryError`, and does not abort the interpreter.
#[derive(Default)]
struct Buffer(Vec<u8>);

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[pymethods]
impl Node {
    fn type_name(&self) -> String {
        self.session.type_name(&self.value)
    }

    fn address(&self) -> Option<u64> {
        self.value.address()
    }

    fn line(&self, py: Python<'_>) -> PyResult<String> {
        self.checked(Ok(py.detach(|| self.inspector().line(&self.value))))
    }

    fn show(&self, py: Python<'_>, limit: Option<u64>, depth: Option<usize>) -> PyResult<String> {
        let limits = limit.map_or_else(Limits::default, Limits::with_items);
        let limits = Limits { depth: depth.unwrap_or(limits.depth), ..limits };
        self.run(py, move |node, _| {
            let tree = node.session.show("value", &node.value, &limits).map_err(exception)?;
            Ok(tree.to_string())
        })
    }

    fn take_warnings(&self) -> Vec<String> {
        self.session.take_warnings().into_iter().map(in_python_terms).collect()
    }

    /// The kind of Python class that it needs, and for a scalar its value.
    fn read(&self, py: Python<'_>) -> PyResult<(&'static str, Py<PyAny>)> {
        let read = || {
            Ok(match self.content()? {
                Shape::Bool(flag) => ("number", flag.into_py_any(py)?),
                Shape::Integer(number)
                    if number.character == Some(Character::Rust)
                        && let Some(character) = char::from_u32(number.bits as u32) =>
                {
                    ("text", character.into_py_any(py)?)
                }
                Shape::Enum { name: Some(name), number } => {
                    ("enum", (name, integer(py, number)?).into_py_any(py)?)
                }
                Shape::Integer(number) | Shape::Enum { number, .. } => {
                    ("number", integer(py, number)?)
                }
                Shape::Float { value, .. } => ("number", value.into_py_any(py)?),
                Shape::Pointer { address, target } => {
                    ("pointer", (address, target.map(|it| self.child(&it))).into_py_any(py)?)
                }
                Shape::Text(text) => {
                    let text = py.detach(|| self.inspector().read_text(&text, u64::MAX));
                    ("text", text.map_err(|it| self.error(it))?.into_py_any(py)?)
                }
                Shape::MemberPointer(Some(name)) => ("text", name.into_py_any(py)?),
                Shape::Array(_) => ("items", py.None()),
                Shape::Record(members) | Shape::Variant { fields: members, .. }
                    if members.len() > 0 && members.is_tuple() =>
                {
                    ("items", py.None())
                }
                Shape::Layout(view) if view.has_items() || matches!(view.size(), Ok(Some(0))) => {
                    ("items", py.None())
                }
                _ => ("record", py.None()),
            })
        };
        self.checked(read())
    }

    /// The named children: what the layout shows, or with `raw` the members.
    fn fields(&self, raw: bool) -> PyResult<Vec<(String, Node)>> {
        let mut value = self.value.clone();
        value.format.raw |= raw;
        if let Shape::Failed(failure) = self.inspector().shape(&value) {
            return self.checked(Err(self.error(failure)));
        }
        let mut rows = self.inspector().rows(&value);
        rows.skip_items();
        let is_cycle = |row: &Row| row.value.as_ref().is_err_and(Failure::is_cycle);
        let named =
            rows.filter(|row| matches!(row.role, Role::Named | Role::End) && !is_cycle(row));
        let fields =
            named.map(|row| Ok((row.name, self.child(&row.value.map_err(|it| self.error(it))?))));
        self.checked(fields.collect())
    }

    fn count(&self, py: Python<'_>) -> PyResult<u64> {
        let stated = match self.content()? {
            Shape::Array(elements) => Some(elements.len()),
            Shape::Layout(view) => match view.count(FEW_ITEMS).map_err(|it| self.error(it))? {
                FEW_ITEMS => None,
                count => Some(count),
            },
            _ => None,
        };
        if let Some(count) = stated {
            return self.checked(Ok(count));
        }
        self.run(py, |node, progress| {
            node.entries(0)?
                .try_fold(0, |count, entry| work::check(progress).and(entry).map(|_| count + 1))
        })
    }

    fn items(&self, py: Python<'_>, start: u64, limit: u64) -> PyResult<Vec<Entry>> {
        if start.saturating_add(limit) <= FEW_ITEMS {
            return self.checked(self.batch(start, limit));
        }
        self.run(py, move |node, _| node.batch(start, limit))
    }

    /// The first item whose key exports as this JSON.
    fn find(&self, py: Python<'_>, key: &str) -> PyResult<Option<Node>> {
        let wanted = serde_json::from_str::<serde_json::Value>(key)
            .map_err(|it| PyValueError::new_err(it.to_string()))?;
        self.run(py, move |node, progress| {
            let mut is_damaged = false;
            for entry in node.entries(0)? {
                work::check(progress)?;
                let (name, item) = entry?;
                let key = match name {
                    Some(Name::Value(key)) => {
                        let (json, has_errors) = key.json(progress)?;
                        is_damaged |= has_errors;
                        serde_json::from_slice(&json).unwrap_or_default()
                    }
                    Some(Name::Label(label)) => serde_json::Value::String(label),
                    None => continue,
                };
                let is_float = key.is_f64() || wanted.is_f64();
                if key == wanted || is_float && key.as_f64() == wanted.as_f64() {
                    return Ok(Some(item));
                }
            }
            match is_damaged {
                true => {
                    Err(node.error(Failure::error("a key that may be this one cannot be read")))
                }
                false => Ok(None),
            }
        })
    }

    fn export<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>, bool)> {
        let (json, has_errors) = self.run(py, Node::json)?;
        Ok((PyBytes::new(py, &json), has_errors))
    }

    /// The items' dtype, as JSON, and a copy of their bytes.
    fn array<'py>(&self, py: Python<'py>) -> PyResult<(String, Bound<'py, PyByteArray>)> {
        let (dtype, bytes) = self.run(py, |node, progress| {
            let (runs, Some(sample)) = node.runs(progress)? else {
                return Ok(("null".to_owned(), Vec::new()));
            };
            node.child(&sample).content()?;
            let (dtype, size) =
                crate::plain::dtype(node.inspector(), &sample, 0).ok_or_else(not_plain)?;
            let (target, mut bytes) = (node.session.target(), Vec::new());
            for (mut address, count) in runs {
                let end = address.saturating_add(count.saturating_mul(size));
                while address < end {
                    work::check(progress)?;
                    let run = target.run_at(address).map_err(|fault| node.error(fault.into()))?;
                    let run = &run[..(run.len() as u64).min(end - address) as usize];
                    bytes.try_reserve(run.len()).map_err(io::Error::from)?;
                    bytes.extend_from_slice(run);
                    address += run.len() as u64;
                }
            }
            Ok((dtype.to_string(), bytes))
        })?;
        Ok((dtype, PyByteArray::new(py, &bytes)))
    }
}
