//! Finds a child by name, key or position, as commands do: through layouts and dynamic types.

use crate::base::{Failure, Format, Value};
use crate::bind::Navigator;
use crate::bound::{BoundExpr, Code};
use crate::eval::Evaluator;
use crate::render::{join, line};
use crate::value::{Child, Item, Key, LayoutView, MAX_WRAPPERS, Members, Reader, Shape};

/// Finds children for the binder.
pub(crate) struct Navigation<'i> {
    pub(crate) reader: &'i Reader,
}

/// A key, in the form in which keys are compared.
#[derive(PartialEq)]
enum Comparable {
    Number(i128),
    Float(f64),
    Text(String),
}

fn member_named(members: Members, name: &str, others: &mut Vec<String>) -> Option<Value> {
    others.extend(members.clone().map(|(member, _)| member.name.clone()));
    members.into_iter().find(|(member, _)| member.name == name).map(|(_, value)| value)
}

impl Navigator for Navigation<'_> {
    fn evaluate(&self, code: &Code, expr: &BoundExpr) -> Value {
        let Reader { types, memory, .. } = self.reader;
        Evaluator::new(types, memory, code, 0, Format::default()).value(expr, &[])
    }

    fn resolve(&self, value: &Value) -> Value {
        self.reader.resolve(value)
    }

    fn has_items(&self, value: &Value) -> bool {
        let Shape::Layout(view) = self.reader.shape(value) else { return false };
        let is_container = |value| match self.reader.shape(&value) {
            Shape::Layout(inner) => inner.has_items() || !inner.layout.texts.is_empty(),
            shape => matches!(shape, Shape::Array(_)),
        };
        view.has_items() || view.expansion().is_some_and(is_container)
    }

    fn text(&self, value: &Value) -> Result<Option<String>, Failure> {
        let Shape::Text(text) = self.reader.content(value)? else { return Ok(None) };
        Ok(Some(self.reader.memory.decode(&text, u64::MAX)?.0))
    }

    fn unwrapped(&self, value: &Value) -> Option<Value> {
        match self.reader.shape(value) {
            Shape::Failed(failure) => Some(Value::failed(failure)),
            shape => self.inside(shape),
        }
    }

    fn child_named(&self, value: &Value, name: &str) -> Result<Value, Vec<String>> {
        let (mut value, mut others) = (self.resolve(value), Vec::new());
        for _ in 0..=MAX_WRAPPERS {
            if !value.is_group()
                && let Shape::Record(members) = self.reader.raw_shape(&value)
                && let Some(member) = member_named(members, name, &mut others)
            {
                return Ok(member);
            }
            let shape = self.reader.shape(&value);
            match &shape {
                Shape::Failed(failure) => return Ok(Value::failed(failure.clone())),
                Shape::Layout(view) => {
                    for child in view.fields() {
                        let Child::Field { name: label, value } = child else { continue };
                        // Natvis's habit is to call a field `[size]`.
                        if label.trim_matches(['[', ']']) == name {
                            return Ok(value);
                        }
                        others.push(label.to_owned());
                    }
                }
                Shape::Variant { name: variant, .. } if *variant == name => return Ok(value),
                Shape::Variant { fields, .. } => {
                    if let Some(field) = member_named(fields.clone(), name, &mut others) {
                        return Ok(field);
                    }
                }
                _ => {}
            }
            let Some(inner) = self.inside(shape) else { break };
            value = self.resolve(&inner);
        }
        Err(others)
    }

    fn child_at(&self, value: &Value, index: &Value, by_position: bool) -> Result<Value, String> {
        let mut value = value.clone();
        let wanted = match self.comparable(index) {
            Ok(wanted) => wanted,
            Err(failure) => return Ok(Value::failed(failure)),
        };
        let absent = |count: Option<u64>| {
            let count = count.map(|count| format!("; it has {count}")).unwrap_or_default();
            format!("there is no item [{}]{count}", line(self.reader, index))
        };
        let position = match wanted {
            Comparable::Number(number) => u64::try_from(number).ok(),
            _ => None,
        };
        let within = |count| position.filter(|&at| at < count).ok_or_else(|| absent(Some(count)));
        for _ in 0..=MAX_WRAPPERS {
            let shape = self.reader.shape(&value);
            let text = match &shape {
                Shape::Failed(failure) => Err(failure.clone()),
                Shape::Array(elements) => return Ok(elements.get(within(elements.len())?)),
                Shape::Layout(view) if view.has_items() => {
                    let found = self.item(view, &wanted, position, by_position);
                    let found = found.unwrap_or_else(|failure| Some(Value::failed(failure)));
                    return found.ok_or_else(|| absent(view.size));
                }
                Shape::Layout(view) => {
                    let is_it =
                        |label: &str| matches!(&wanted, Comparable::Text(text) if text == label);
                    for child in view.fields() {
                        if let Child::Field { name, value } = child
                            && is_it(name)
                        {
                            return Ok(value);
                        }
                    }
                    view.text()
                }
                Shape::Text(text) => Ok(Some(*text)),
                _ => Ok(None),
            };
            match text {
                Err(failure) => return Ok(Value::failed(failure)),
                Ok(Some(text)) => {
                    let size = u64::from(text.unit_size);
                    let name = ["char", "char16_t", "char32_t"][size.ilog2() as usize];
                    let ty = self.reader.symbols.primitive(name).ok_or_else(|| absent(None))?;
                    return Ok(Value::at(ty, text.address + within(text.units)? * size));
                }
                Ok(None) => {}
            }
            let Some(inner) = self.inside(shape) else { break };
            value = inner;
        }
        Err(format!("'{}' has no items", self.reader.symbols.type_name(value.ty)))
    }
}

impl Navigation<'_> {
    /// Where a search for a child goes on: in what a wrapper stands for, or else in the one value
    /// that a pointer, a layout or a Rust variant leads to.
    fn inside(&self, shape: Shape) -> Option<Value> {
        shape.wrapped().or_else(|| match shape {
            Shape::Pointer { target, .. } => target,
            Shape::Layout(view) => view.expansion().or_else(|| view.pointer()),
            Shape::Variant { mut fields, .. } if fields.is_tuple() && fields.len() == 1 => {
                fields.next().map(|(_, value)| value)
            }
            _ => None,
        })
    }

    fn item(
        &self,
        view: &LayoutView,
        wanted: &Comparable,
        position: Option<u64>,
        by_position: bool,
    ) -> Result<Option<Value>, Failure> {
        let is_keyed = match view.items().next().transpose()? {
            Some(Item { key: Some(Key::Value(_)), .. }) => true,
            Some(Item { key: Some(Key::Label(_)), .. }) => position.is_none(),
            _ => false,
        };
        let mut items = view.items();
        if by_position || !is_keyed {
            let Some(position) = position else { return Ok(None) };
            items.skip_to(position);
            return Ok(items.next().transpose()?.map(|item| item.value));
        }
        // A key that cannot be read may be the one that is wanted.
        let mut unread = None;
        for item in items {
            let Item { key, value, .. } = item?;
            let key = match key {
                Some(Key::Value(key)) if matches!(wanted, Comparable::Text(_)) => {
                    self.as_text(&key)
                }
                Some(Key::Value(key)) => self.comparable(&key),
                Some(Key::Label(pieces)) => Ok(Comparable::Text(join(self.reader, &pieces, None))),
                None => continue,
            };
            match key {
                Ok(key) if key == *wanted => return Ok(Some(value)),
                Ok(_) => {}
                Err(failure) => unread = unread.or(Some(failure)),
            }
        }
        unread.map_or(Ok(None), Err)
    }

    fn comparable(&self, value: &Value) -> Result<Comparable, Failure> {
        Ok(match self.reader.shape(value) {
            Shape::Bool(flag) => Comparable::Number(flag.into()),
            Shape::Integer(number) | Shape::Enum { number, .. } => {
                Comparable::Number(number.bits as i128)
            }
            Shape::Pointer { address, .. } => Comparable::Number(address.into()),
            Shape::Float { value, .. } if value.fract() == 0.0 && value.abs() < 1e30 => {
                Comparable::Number(value as i128)
            }
            // As it is printed, so that `0.1` finds the float that shows so.
            Shape::Float { value, single: true } => {
                Comparable::Float((value as f32).to_string().parse().unwrap_or(value))
            }
            Shape::Float { value, .. } => Comparable::Float(value),
            _ => self.as_text(value)?,
        })
    }

    /// A string's text, or any other value's one-line form.
    fn as_text(&self, value: &Value) -> Result<Comparable, Failure> {
        let text = match self.reader.shape(value) {
            Shape::Failed(failure) => return Err(failure),
            Shape::Text(text) => Some(text),
            Shape::Layout(view) => view.text()?,
            _ => None,
        };
        Ok(Comparable::Text(match text {
            Some(text) => self.reader.memory.decode(&text, u64::MAX)?.0,
            None => {
                let format = Format { style: None, bare: true, ..value.format };
                line(self.reader, &Value { format, ..value.clone() })
            }
        }))
    }
}
