//! Streams a value as JSON.

mod items;
mod json;
mod runs;

use std::io::{self, Write};

use foldhash::{HashMap, HashSet};
use rookscope_memory::Window;
use rookscope_symbols::{Character, Language, TypeId};

use self::json::Json;
use crate::body::Part;
use crate::class::{Class, Repr};
use crate::memory::wrap;
use crate::value::Place;
use crate::warnings::invalid_text;
use crate::{
    Child, Failure, Inspector, Laid, Members, Message, Piece, Shape, Simple, Text, Value, message,
};

/// How deep values may nest.
pub const MAX_DEPTH: usize = 500;

pub(crate) fn too_deep() -> Failure {
    Failure::error(message!("values nest more than {} deep", Message::own(MAX_DEPTH)))
}

/// An object's address, and the body or, counted from the top, the type through which it is seen.
type Identity = (u64, u32);

/// The first text that was not valid. Its path is put together on the way out of the containers
/// around it, so that valid text pays nothing for it.
struct InvalidText {
    text: Text,
    /// The steps from the container that was left last.
    path: String,
    /// How many more there were.
    others: u64,
}

struct Exporter<'i, 'o> {
    inspector: &'i Inspector,
    json: Json<'o>,
    depth: usize,
    path: Vec<Identity>,
    /// What was found to lie on a cycle. Written once each, a tangle of them stays small.
    on_cycles: HashSet<Identity>,
    failures: u64,
    invalid: Option<InvalidText>,
    window: Window<'i>,
    simple: HashMap<TypeId, Option<Simple<'i>>>,
}

impl Inspector {
    /// Writes a value whole, without a final newline. Returns whether any part is an `$error`.
    pub fn export(&self, value: &Value, out: &mut dyn Write) -> io::Result<bool> {
        self.export_named(&format!("({})", self.symbols.type_name(value.ty)), value, out)
    }

    /// As [`Self::export`]. A warning about the value calls it `name`, rather than by its type.
    pub fn export_named(&self, name: &str, value: &Value, out: &mut dyn Write) -> io::Result<bool> {
        let mut exporter = Exporter {
            inspector: self,
            json: Json::new(out),
            depth: 0,
            path: Vec::new(),
            on_cycles: HashSet::default(),
            failures: 0,
            invalid: None,
            window: Window::new(&*self.target),
            simple: HashMap::default(),
        };
        exporter.value(value)?;
        exporter.json.flush()?;
        if let Some(InvalidText { text, path, others }) = exporter.invalid {
            let mut warning = invalid_text(&text, Some(Message::own(format_args!("{name}{path}"))));
            if others > 0 {
                warning.push(message!(", there and in {} more", Message::own(others)));
            }
            self.warn_about_value(warning);
        }
        Ok(exporter.failures > 0)
    }
}

impl Exporter<'_, '_> {
    #[cold]
    fn fail(&mut self, failure: &Failure) -> io::Result<()> {
        self.failures += 1;
        self.json.raw("{\"$error\":");
        self.json.string(&failure.to_string());
        self.json.raw("}");
        Ok(())
    }

    #[cold]
    fn note_invalid(&mut self, text: Text) {
        match &mut self.invalid {
            Some(first) => first.others += 1,
            None => self.invalid = Some(InvalidText { text, path: String::new(), others: 0 }),
        }
    }

    /// Follows the writing of a child. If the first invalid text was in it, `step` joins its path.
    #[inline(always)]
    fn leave_child(&mut self, was_valid: bool, step: impl FnOnce() -> String) {
        if was_valid && let Some(invalid) = &mut self.invalid {
            invalid.path.insert_str(0, &step());
        }
    }

    /// Whether values of this class are integers of one word that no layout describes.
    #[inline]
    fn is_plain_integer(&self, class: &Class, ty: TypeId, view: u16) -> bool {
        matches!(class.repr, Repr::Integer { character: None, .. })
            && class.width() <= 8
            && self.inspector.choice(class, ty, view).is_none()
    }

    #[inline]
    fn value(&mut self, value: &Value) -> io::Result<()> {
        let class = self.inspector.class(value.ty);
        if let Place::Memory(address) = value.place
            && self.is_plain_integer(class, value.ty, value.format.view)
            && let Ok(word) = self.inspector.read_word(address, class.width())
        {
            self.json.word(wrap(word, class.width() * 8, class.is_signed()), class.is_signed());
            return Ok(());
        }
        if self.depth >= MAX_DEPTH {
            // Like a cycle, it would otherwise be met again by every other way down.
            self.on_cycles.extend(&self.path);
            return self.fail(&too_deep());
        }
        self.depth += 1;
        let written = match class.repr {
            Repr::Reference(_) => self.referent(value),
            Repr::Pointer(_) if value.format.no_address => self.referent(value),
            _ => self.shape(value),
        };
        self.depth -= 1;
        written
    }

    fn referent(&mut self, reference: &Value) -> io::Result<()> {
        let value = self.inspector.resolve(reference);
        let Some(address) = value.address() else { return self.shape(&value) };
        self.within((address, !(value.ty.index() as u32)), |exporter| exporter.shape(&value))
    }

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
        match self.inspector.with_layout(value, |laid| self.text_or_laid(laid)) {
            Some(Ok(written)) => written,
            Some(Err(failure)) => self.fail(&failure),
            None => self.any_shape(value),
        }
    }

    fn any_shape(&mut self, value: &Value) -> io::Result<()> {
        match &self.inspector.shape(value) {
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
                let ty = self.inspector.symbols.ty(self.inspector.class(value.ty).bare);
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
            Shape::Laid(laid) => return self.text_or_laid(laid),
        }
        Ok(())
    }

    #[inline]
    fn text_or_laid(&mut self, laid: &Laid) -> io::Result<()> {
        match laid.text() {
            Ok(Some(text)) => self.text(text),
            Ok(None) => self.within(laid.identity(), |exporter| exporter.laid(laid)),
            Err(failure) => self.fail(&failure),
        }
    }

    fn laid(&mut self, laid: &Laid) -> io::Result<()> {
        let body = laid.body;
        let is_empty_list = || {
            body.walks().next().is_some()
                && (laid.size.is_some() || !body.has_alternatives() && lone_value(laid).is_none())
        };
        if laid.has_items() || is_empty_list() {
            return match laid.contiguous() {
                Some(elements) => self.elements(&elements),
                None => self.items(laid),
            };
        }
        if let Some(mut inner) = laid.wrapped() {
            // A pointer's children are those of its object. An atomic pointer stays an address.
            inner.format.no_address |= !body.is_built_in
                && matches!(self.inspector.class(inner.ty).repr, Repr::Pointer(target) if self.inspector.class(target).is_record());
            return self.value(&inner);
        }
        let mut fields = laid.fields().peekable();
        if fields.peek().is_some() {
            return self.object(fields.filter_map(|child| match child {
                Child::Field { name, value } => Some((name, value)),
                _ => None,
            }));
        }
        if let Some(value) = lone_value(laid) {
            return self.value(&value);
        }
        let expands = body.parts.iter().any(|part| matches!(part.item, Part::Expand(_)));
        match if expands { Ok(None) } else { laid.summary() } {
            Err(failure) => self.fail(&failure),
            Ok(Some(summary)) => self.pieces(&summary),
            Ok(None) if expands || !body.texts.is_empty() => {
                self.json.raw("null");
                Ok(())
            }
            Ok(None) if laid.keeps_members() => {
                let format = crate::Format { raw: true, exact: true, ..laid.frame.format };
                self.value(&Value { ty: laid.ty(), format, place: Place::Memory(laid.address()) })
            }
            Ok(None) => self.object(std::iter::empty()),
        }
    }

    fn pieces(&mut self, pieces: &[Piece]) -> io::Result<()> {
        let line = self.inspector.join_checked(pieces);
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
            let was_valid = self.invalid.is_none();
            self.value(&value)?;
            self.leave_child(was_valid, || match name {
                "$base" => String::new(),
                _ => format!(".{name}"),
            });
        }
        self.json.raw("}");
        Ok(())
    }
}

/// What a tagged union holds when no child applies and its summary is just one value.
fn lone_value(laid: &Laid) -> Option<Value> {
    match &laid.summary().ok()??[..] {
        [Piece::Value(value)] if !laid.keeps_members() => Some(value.clone()),
        _ => None,
    }
}
