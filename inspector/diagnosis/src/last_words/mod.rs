//! Reads what a program left behind as it gave up.
//!
//! The runtimes' own structures are read by their documented layouts, since their debug info is
//! rarely installed. Each is checked by a marker before it is believed.

mod itanium;
mod microsoft;
mod panic;

pub(crate) use panic::{panic_text, unwinding_panic_text};
use rookscope_memory::{Os, Target};
use rookscope_symbols::TypeId;
use rookscope_values::{Shape, Value};

use crate::scene::Scene;

/// A longer text is cut.
const MAX_TEXT: usize = 4096;
/// How many members of an exception are read.
const MAX_MEMBERS: usize = 64;
/// How much of the stack, from its innermost end, is searched for a runtime's records.
const MAX_STACK: u64 = 64 << 10;

/// A C++ exception.
pub(crate) struct Exception {
    /// Its dynamic type, and then its bases. Empty if the dump lacks them.
    pub(crate) types: Vec<String>,
    /// The text that it holds.
    pub(crate) text: Option<String>,
    /// The object on one line, if its type has debug info.
    pub(crate) value: Option<String>,
}

impl Exception {
    pub(crate) fn is_a(&self, class: &str) -> bool {
        self.types.iter().any(|name| name == class)
    }

    /// Completes what the runtime's records gave, from the program's debug info.
    fn new(scene: &Scene, types: Vec<String>, object: u64, text: Option<String>) -> Exception {
        let is_needed = |name: &&String| text.is_none() || !name.starts_with("std::");
        let ty = types.first().filter(is_needed).and_then(|name| scene.symbols.find_type(name));
        let ty = ty.filter(|_| scene.target.is_readable(object, 1));
        let text = text.or_else(|| text_in(scene, ty?, object));
        Exception {
            types,
            text,
            value: ty.and_then(|ty| line_of(scene, &Value::exactly(ty, object))),
        }
    }
}

/// An object on one line, without the bases that only the standard library's debug info describes.
fn line_of(scene: &Scene, object: &Value) -> Option<String> {
    let inspector = scene.inspector;
    if !matches!(inspector.shape(object), Shape::Record(_)) {
        return Some(inspector.line(object));
    }
    let members = inspector.rows(object).take(MAX_MEMBERS).filter_map(|row| {
        let value = row.value.ok().filter(|it| !matches!(inspector.shape(it), Shape::Failed(_)))?;
        Some(format!("{} = {}", row.name, inspector.line(&value)))
    });
    let members: Vec<_> = members.collect();
    (!members.is_empty()).then(|| format!("{{{}}}", members.join(", ")))
}

/// The text that an object is, or else that of the first of its members to have any.
fn text_in(scene: &Scene, ty: TypeId, address: u64) -> Option<String> {
    let inspector = scene.inspector;
    let text = |value: &Value| match inspector.content(value) {
        Ok(Shape::Text(text)) => {
            inspector.read_text(&text, MAX_TEXT as u64).ok().filter(|it| !it.is_empty())
        }
        _ => itanium::text_of_standard_error(scene, value),
    };
    let object = Value::exactly(ty, address);
    text(&object).or_else(|| {
        inspector.rows(&object).take(MAX_MEMBERS).find_map(|row| text(&row.value.ok()?))
    })
}

pub(crate) fn exception(scene: &Scene) -> Option<Exception> {
    match scene.target.arch().os {
        Os::Windows => microsoft::exception(scene),
        _ => itanium::exception(scene),
    }
}

/// The last thing that glibc printed before it called `abort`.
pub(crate) fn abort_message(scene: &Scene) -> Option<String> {
    let symbols = scene.symbols;
    let mut modules: Vec<_> = scene.runtime_frames().filter_map(|it| it.frame.module).collect();
    modules.dedup();
    let variable =
        modules.into_iter().find_map(|module| symbols.symbol_address(module, "__abort_msg"))?;
    // The text follows the size of its buffer.
    c_string(scene.target, scene.target.read_pointer(variable).ok()?.checked_add(4)?)
}

/// The string at `address`, if it looks like text.
pub(crate) fn c_string(target: &dyn Target, address: u64) -> Option<String> {
    as_text(&String::from_utf8_lossy(&target.read_c_string(address, MAX_TEXT).ok()?))
}

/// As [`c_string`], for UTF-16.
pub(crate) fn wide_string(target: &dyn Target, address: u64) -> Option<String> {
    let units =
        (0..MAX_TEXT as u64).map_while(|at| target.read_uint(address.checked_add(2 * at)?, 2).ok());
    let units: Vec<_> = units.map(|unit| unit as u16).take_while(|&unit| unit != 0).collect();
    as_text(&String::from_utf16_lossy(&units))
}

/// `None` if it is empty, or mostly not printable. A message may quote a few bytes of anything.
fn as_text(text: &str) -> Option<String> {
    let is_odd =
        |c: &char| *c == char::REPLACEMENT_CHARACTER || c.is_control() && !c.is_whitespace();
    let text = text.trim_end();
    (4 * text.chars().filter(is_odd).count() < text.chars().count()).then(|| text.to_owned())
}

/// The registers at the event, and then the words of the stack, innermost first.
fn thread_words<'a>(scene: &Scene<'a>) -> impl Iterator<Item = u64> + use<'a> {
    let registers =
        scene.registers().into_iter().flat_map(|it| it.iter().map(|(_, value)| value as u64));
    let start = scene.registers().map_or(0, |registers| registers.sp);
    registers.chain(scene.words(start..start.saturating_add(MAX_STACK)))
}
