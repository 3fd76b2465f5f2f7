//! One lazy value.

use crate::error::{confirmed, failed};
use crate::work::{self, Interrupt};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};
use rookscope_symbols::Character;
use rookscope_values::{Failure, Inspector, Integer, Key, Role, Shape, Value};
use std::io::{self, Write};
use std::sync::Arc;

/// Up to here, items are quicker read than handed to a thread.
const FEW_ITEMS: u64 = 256;
/// Of `expand`s within each other.
const MAX_WRAPPERS: usize = 64;

#[pyclass(frozen, module = "rookscope._native")]
pub(crate) struct Node {
    inspector: Arc<Inspector>,
    value: Value,
}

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
    pub(crate) fn new(inspector: &Arc<Inspector>, value: &Value) -> Node {
        Node { inspector: inspector.clone(), value: inspector.resolve(value) }
    }

    fn child(&self, value: &Value) -> Node {
        Node::new(&self.inspector, value)
    }

    fn error(&self, failure: Failure) -> PyErr {
        failed(&failure, self.value.address())
    }

    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Node, &Interrupt) -> PyResult<T> + Send + 'static,
    ) -> PyResult<T> {
        let node = self.child(&self.value);
        confirmed(work::run(py, move |interrupt| work(&node, interrupt)))
    }

    /// The shape of what it stands for: through `expand`s, and to a base with a layout.
    fn content(&self) -> PyResult<Shape<'_>> {
        let mut shape = self.inspector.shape(&self.value);
        for _ in 0..=MAX_WRAPPERS {
            let inner = match &shape {
                Shape::Failed(failure) => return Err(self.error(failure.clone())),
                Shape::Inherits { base, .. } => Some(base.clone()),
                Shape::Laid(laid) => match laid.text().map_err(|it| self.error(it))? {
                    Some(text) => return Ok(Shape::Text(text)),
                    None if laid.has_items() => None,
                    None => laid.expansion(),
                },
                Shape::Variant { fields, is_option: true, .. } => {
                    fields.clone().next().map(|it| it.1)
                }
                _ => None,
            };
            let Some(inner) = inner else { return Ok(shape) };
            shape = self.inspector.shape(&inner);
        }
        Err(self.error(Failure::error(format!("it expands more than {MAX_WRAPPERS} times"))))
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
            Shape::Laid(laid) => {
                let mut items = laid.items();
                items.skip_to(start);
                Box::new(items.map(|item| {
                    let item = item.map_err(|failure| self.error(failure))?;
                    let name = item.key.map(|key| match key {
                        Key::Value(key) => Name::Value(self.child(&key)),
                        Key::Label(pieces) => Name::Label(self.inspector.join(&pieces)),
                    });
                    Ok((name, self.child(&item.value)))
                }))
            }
            _ => Box::new(std::iter::empty()),
        })
    }

    /// What comes before a failure is handed over; the next batch starts with it.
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

    fn json(&self, interrupt: &Interrupt) -> PyResult<(Vec<u8>, bool)> {
        let mut sink = Sink { bytes: Vec::new(), interrupt };
        let has_errors = self.inspector.export(&self.value, &mut sink)?;
        Ok((sink.bytes, has_errors))
    }

    /// The addresses of the items, as runs of neighbours, and one item.
    fn runs(&self, interrupt: &Interrupt) -> PyResult<(Vec<Run>, Option<Value>)> {
        let whole = match self.content()? {
            Shape::Array(elements) => Some(elements),
            Shape::Laid(laid) => laid.contiguous(),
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
            interrupt.check()?;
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

struct Sink<'a> {
    bytes: Vec<u8>,
    interrupt: &'a Interrupt,
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.interrupt.check().map_err(|_| io::ErrorKind::Other)?;
        self.bytes.try_reserve(bytes.len())?;
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[pymethods]
impl Node {
    fn type_name(&self) -> String {
        let name = self.inspector.symbols().type_name(self.value.ty);
        self.value.length().map_or_else(|| name.to_string(), |length| format!("{name}[{length}]"))
    }

    fn address(&self) -> Option<u64> {
        self.value.address()
    }

    fn line(&self, py: Python<'_>) -> PyResult<String> {
        confirmed(Ok(py.detach(|| self.inspector.line(&self.value))))
    }

    /// Its kind, and what a scalar holds.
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
                    let text = py.detach(|| self.inspector.read_text(&text, u64::MAX));
                    ("text", text.map_err(|it| self.error(it))?.into_py_any(py)?)
                }
                Shape::Array(_) => ("items", py.None()),
                Shape::Record(members) | Shape::Variant { fields: members, .. }
                    if members.len() > 0 && members.is_tuple() =>
                {
                    ("items", py.None())
                }
                Shape::Laid(laid) if laid.has_items() || matches!(laid.size(), Ok(Some(0))) => {
                    ("items", py.None())
                }
                _ => ("record", py.None()),
            })
        };
        confirmed(read())
    }

    /// The named children: what the layout shows, or with `raw` the members.
    fn fields(&self, raw: bool) -> PyResult<Vec<(String, Node)>> {
        let mut value = self.value.clone();
        value.format.raw |= raw;
        if let Shape::Failed(failure) = self.inspector.shape(&value) {
            return confirmed(Err(self.error(failure)));
        }
        let mut rows = self.inspector.rows(&value);
        rows.skip_items();
        let named = rows.filter(|row| matches!(row.role, Role::Named | Role::End));
        let fields =
            named.map(|row| Ok((row.name, self.child(&row.value.map_err(|it| self.error(it))?))));
        confirmed(fields.collect())
    }

    fn count(&self, py: Python<'_>) -> PyResult<u64> {
        let stated = match self.content()? {
            Shape::Array(elements) => Some(elements.len()),
            Shape::Laid(laid) => match laid.count(FEW_ITEMS).map_err(|it| self.error(it))? {
                FEW_ITEMS => None,
                count => Some(count),
            },
            _ => None,
        };
        if let Some(count) = stated {
            return confirmed(Ok(count));
        }
        self.run(py, |node, interrupt| {
            node.entries(0)?
                .try_fold(0, |count, entry| interrupt.check().and(entry).map(|_| count + 1))
        })
    }

    fn items(&self, py: Python<'_>, start: u64, limit: u64) -> PyResult<Vec<Entry>> {
        if start.saturating_add(limit) <= FEW_ITEMS {
            return confirmed(self.batch(start, limit));
        }
        self.run(py, move |node, _| node.batch(start, limit))
    }

    /// The first item whose key exports as this JSON.
    fn find(&self, py: Python<'_>, key: &str) -> PyResult<Option<Node>> {
        let wanted = serde_json::from_str::<serde_json::Value>(key)
            .map_err(|it| PyValueError::new_err(it.to_string()))?;
        self.run(py, move |node, interrupt| {
            let mut is_damaged = false;
            for entry in node.entries(0)? {
                interrupt.check()?;
                let (name, item) = entry?;
                let key = match name {
                    Some(Name::Value(key)) => {
                        let (json, has_errors) = key.json(interrupt)?;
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
        let (dtype, bytes) = self.run(py, |node, interrupt| {
            let (runs, Some(sample)) = node.runs(interrupt)? else {
                return Ok(("null".to_owned(), Vec::new()));
            };
            node.child(&sample).content()?;
            let (dtype, size) =
                crate::plain::dtype(&node.inspector, &sample, 0).ok_or_else(not_plain)?;
            let (target, mut bytes) = (node.inspector.target(), Vec::new());
            for (mut address, count) in runs {
                let end = address.saturating_add(count.saturating_mul(size));
                while address < end {
                    interrupt.check()?;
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
