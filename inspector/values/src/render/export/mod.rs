//! Streams a value as JSON.
//!
//! The `Exporter` goes through each value's shape. Since large containers mostly hold numbers and
//! strings, `items` and `runs` have fast paths that write those straight from memory.

mod items;
mod json;
mod runs;

use std::io::{self, Write};

use foldhash::{HashMap, HashSet};
use rookscope_memory::Window;
use rookscope_symbols::{Character, Language, TypeId};

use self::json::Json;
use crate::base::{Failure, Format, Message, Piece, Place, Text, Value, invalid_text, wrap};
use crate::bound::BoundChild;
use crate::eval::FastReader;
use crate::message;
use crate::render::{Line, MAX_DEPTH, too_deep};
use crate::types::{Repr, TypeInfo};
use crate::value::{Child, LayoutView, Members, Reader, Shape};

/// An object's address, and the number of its layout or the complement of the number of its type.
type Identity = (u64, u32);

/// The first text that was not valid. Its path is put together on the way out of the containers
/// around it, so that valid text pays nothing for it.
struct InvalidText {
    text: Text,
    /// The steps from the container that was left last.
    path: String,
    /// How many more there were.
    others: u64,
    /// How many incidents came before it.
    incident: u64,
}

struct Exporter<'i, 'o> {
    reader: &'i Reader,
    json: Json<'o>,
    depth: usize,
    path: Vec<Identity>,
    /// The objects that were found to lie on a cycle. Each is written only once, or a densely
    /// linked graph would be written once for every path through it.
    on_cycles: HashSet<Identity>,
    has_failure: bool,
    /// How many failures and invalid texts there have been. While it stays the same, nothing about a
    /// child needs a second look.
    incidents: u64,
    invalid: Option<InvalidText>,
    window: Window<'i>,
    fast_readers: HashMap<TypeId, Option<FastReader<'i>>>,
}

/// Writes all of a value, and returns whether any part is an `$error`. A warning calls it `name`.
pub(crate) fn export(
    reader: &Reader,
    name: &str,
    value: &Value,
    out: &mut dyn Write,
) -> io::Result<bool> {
    let mut exporter = Exporter {
        reader,
        json: Json::new(out),
        depth: 0,
        path: Vec::new(),
        on_cycles: HashSet::default(),
        has_failure: false,
        incidents: 0,
        invalid: None,
        window: Window::new(&*reader.memory.target),
        fast_readers: HashMap::default(),
    };
    exporter.value(value)?;
    exporter.json.flush()?;
    if let Some(InvalidText { text, path, others, .. }) = exporter.invalid {
        let mut warning = invalid_text(&text, Some(Message::own(format_args!("{name}{path}"))));
        if others > 0 {
            warning.push(message!(", there and in {} more", Message::own(others)));
        }
        reader.warnings.add_about_value(warning);
    }
    Ok(exporter.has_failure)
}

impl Exporter<'_, '_> {
    #[cold]
    fn fail(&mut self, failure: &Failure) -> io::Result<()> {
        (self.has_failure, self.incidents) = (true, self.incidents + 1);
        self.json.raw("{\"$error\":");
        self.json.string(&failure.to_string());
        self.json.raw("}");
        Ok(())
    }

    #[cold]
    fn note_invalid(&mut self, text: Text) {
        let incident = self.incidents;
        self.incidents += 1;
        match &mut self.invalid {
            Some(first) => first.others += 1,
            None => {
                self.invalid = Some(InvalidText { text, path: String::new(), others: 0, incident })
            }
        }
    }

    /// Call after writing a child, with the number of incidents before it. If the first invalid text
    /// was in the child, `step` joins its path.
    #[inline(always)]
    fn leave_child(&mut self, earlier: u64, step: impl FnOnce() -> String) {
        if self.incidents != earlier
            && let Some(invalid) = self.invalid.as_mut().filter(|it| it.incident >= earlier)
        {
            invalid.path.insert_str(0, &step());
        }
    }

    /// Whether values of this type are integers of at most one word that no layout describes.
    #[inline]
    fn is_plain_integer(&self, info: &TypeInfo, ty: TypeId, view: u16) -> bool {
        matches!(info.repr, Repr::Integer { character: None, .. })
            && info.width() <= 8
            && self.reader.layouts.choice(info, ty, view).is_none()
    }

    #[inline]
    fn value(&mut self, value: &Value) -> io::Result<()> {
        let info = self.reader.types.info(value.ty);
        if let Place::Memory(address) = value.place
            && self.is_plain_integer(info, value.ty, value.format.view)
            && let Ok(word) = self.reader.memory.read_word(address, info.width())
        {
            self.json.word(wrap(word, info.width() * 8, info.is_signed()), info.is_signed());
            return Ok(());
        }
        if self.depth >= MAX_DEPTH {
            // Treat the path as a cycle, or every other path to these objects would go as deep.
            self.on_cycles.extend(&self.path);
            return self.fail(&too_deep());
        }
        self.depth += 1;
        let written = match info.repr {
            Repr::Reference(_) => self.referent(value),
            Repr::Pointer(_) if value.format.no_address => self.referent(value),
            _ => self.shape(value),
        };
        self.depth -= 1;
        written
    }

    fn referent(&mut self, reference: &Value) -> io::Result<()> {
        let value = self.reader.resolve(reference);
        let Some(address) = value.address() else { return self.shape(&value) };
        self.within((address, !(value.ty.index() as u32)), |exporter| exporter.shape(&value))
    }

    /// Runs `write` with an object on the path, unless that closes a cycle.
    fn within(
        &mut self,
        identity: Identity,
        write: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let earlier = self.path.iter().position(|&outer| outer == identity);
        if earlier.is_some() || !self.on_cycles.is_empty() && self.on_cycles.contains(&identity) {
            self.on_cycles.extend(&self.path[earlier.unwrap_or(self.path.len())..]);
            let address = identity.0;
            return self.fail(&Failure::error(message!(
                "the object at {} is part of a cycle",
                Message::address(address)
            )));
        }
        self.path.push(identity);
        let written = write(self);
        self.path.pop();
        written
    }

    fn shape(&mut self, value: &Value) -> io::Result<()> {
        match self.reader.with_layout(value, |view| self.text_or_layout(view)) {
            Some(Ok(written)) => written,
            Some(Err(failure)) => self.fail(&failure),
            None => self.any_shape(value),
        }
    }

    fn any_shape(&mut self, value: &Value) -> io::Result<()> {
        match &self.reader.shape(value) {
            Shape::Failed(failure) => return self.fail(failure),
            Shape::Bool(flag) => self.json.raw(if *flag { "true" } else { "false" }),
            Shape::Enum { name: Some(name), .. } => self.json.string(name),
            Shape::Integer(number)
                if number.character == Some(Character::Rust)
                    && let Some(character) = char::from_u32(number.bits as u32) =>
            {
                self.json.string(character.encode_utf8(&mut [0; 4]));
            }
            Shape::Integer(number) | Shape::Enum { number, .. } => self.json.integer(*number),
            Shape::Float { value, single } => self.json.float(*value, *single),
            Shape::MemberPointer(Some(member)) => self.json.string(member),
            Shape::Pointer { address: 0, .. } | Shape::MemberPointer(None) => self.json.raw("null"),
            Shape::Pointer { address, .. } => self.json.raw(&format!("\"{address:#x}\"")),
            Shape::Text(text) => return self.text(*text),
            Shape::Array(elements) => return self.elements(elements),
            Shape::Record(members) => {
                let ty = self.reader.symbols.ty(self.reader.types.info(value.ty).stripped);
                return match ty.language == Language::Rust
                    && members.is_tuple()
                    && ty.name.starts_with('(')
                {
                    true => self.array(members.clone().map(|(_, value)| value)),
                    false => self.members(members.clone(), None),
                };
            }
            Shape::Variant { name, fields, is_option } => {
                return self.variant(name, fields.clone(), *is_option);
            }
            Shape::Inherits { members, base } => return self.members(members.clone(), Some(base)),
            Shape::Layout(view) => return self.text_or_layout(view),
        }
        Ok(())
    }

    #[inline]
    fn text_or_layout(&mut self, view: &LayoutView) -> io::Result<()> {
        match view.text() {
            Ok(Some(text)) => self.text(text),
            Ok(None) => self.within(view.identity(), |exporter| exporter.layout_view(view)),
            Err(failure) => self.fail(&failure),
        }
    }

    fn layout_view(&mut self, view: &LayoutView) -> io::Result<()> {
        let layout = view.layout;
        let is_empty_list = || {
            layout.walks().next().is_some()
                && (view.size.is_some() || !layout.has_alternatives() && lone_value(view).is_none())
        };
        if view.has_items() || is_empty_list() {
            return match view.contiguous() {
                Some(elements) => self.elements(&elements),
                None => self.items(view),
            };
        }
        if let Some(mut inner) = view.wrapped() {
            // A pointer's children are those of its object. An atomic pointer stays an address.
            inner.format.no_address |= !layout.is_built_in
                && matches!(self.reader.types.info(inner.ty).repr, Repr::Pointer(target) if self.reader.types.info(target).is_record());
            return self.value(&inner);
        }
        let mut fields = view.fields().peekable();
        if fields.peek().is_some() {
            return self.object(fields.filter_map(|child| match child {
                Child::Field { name, value } => Some((name, value)),
                _ => None,
            }));
        }
        if let Some(value) = lone_value(view) {
            return self.value(&value);
        }
        let expands = layout.children.iter().any(|part| matches!(part.item, BoundChild::Expand(_)));
        match if expands { Ok(None) } else { view.summary() } {
            Err(failure) => self.fail(&failure),
            Ok(Some(summary)) => self.pieces(&summary),
            Ok(None) if expands || !layout.texts.is_empty() => {
                self.json.raw("null");
                Ok(())
            }
            Ok(None) if view.keeps_members() => {
                let format = Format { raw: true, exact: true, ..view.evaluator.format };
                self.value(&Value { ty: view.ty(), format, place: Place::Memory(view.address()) })
            }
            Ok(None) => self.object(std::iter::empty()),
        }
    }

    fn pieces(&mut self, pieces: &[Piece]) -> io::Result<()> {
        let line = Line::for_export(self.reader, pieces);
        if let Some(failure) = &line.failure {
            return self.fail(failure);
        }
        self.json.string(&line.text);
        if let Some(text) = line.invalid_text {
            self.note_invalid(text);
        }
        Ok(())
    }

    fn variant(&mut self, name: &str, mut fields: Members, is_option: bool) -> io::Result<()> {
        let is_tuple = fields.is_tuple();
        let only = if is_tuple && fields.len() == 1 { fields.next() } else { None };
        match only {
            Some((_, value)) if is_option => {
                let start = self.json.position();
                self.value(&value)?;
                if self.json.position() == start + 4 && self.json.buffer.ends_with(b"null") {
                    self.json.buffer.truncate(self.json.buffer.len() - 4);
                    self.json.raw("{\"Some\":null}");
                }
            }
            Some((_, value)) => self.object([(name, value)].into_iter())?,
            None if is_option => self.json.raw("null"),
            None if fields.len() == 0 => self.json.string(name),
            None => {
                self.json.raw("{");
                self.json.string(name);
                self.json.raw(":");
                match is_tuple {
                    true => self.array(fields.map(|(_, value)| value))?,
                    false => self.members(fields, None)?,
                }
                self.json.raw("}");
            }
        }
        Ok(())
    }

    fn members(&mut self, members: Members, base: Option<&Value>) -> io::Result<()> {
        let own = members.map(|(member, value)| (&member.name[..], value));
        self.object(own.chain(base.map(|base| ("$base", base.clone()))))
    }

    fn object<'n>(&mut self, entries: impl Iterator<Item = (&'n str, Value)>) -> io::Result<()> {
        self.json.raw("{");
        for (at, (name, value)) in entries.enumerate() {
            self.json.flush_if_full()?;
            if at > 0 {
                self.json.raw(",");
            }
            self.json.string(name);
            self.json.raw(":");
            let incidents = self.incidents;
            self.value(&value)?;
            self.leave_child(incidents, || match name {
                "$base" => String::new(),
                _ => format!(".{name}"),
            });
        }
        self.json.raw("}");
        Ok(())
    }
}

/// What a tagged union holds when no child applies and its summary is just one value.
fn lone_value(view: &LayoutView) -> Option<Value> {
    match &view.summary().ok()??[..] {
        [Piece::Value(value)] if !view.keeps_members() || view.layout.is_built_in => {
            Some(value.clone())
        }
        _ => None,
    }
}
