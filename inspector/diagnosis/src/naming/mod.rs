//! Turns the origin of a value into the source expression that held it.
//!
//! An [`Origin`] ends in registers and stack slots. The debug info says which variable each of them
//! was, and the variable's type says which member each offset is. That needs no memory, so it works
//! on the smallest dump. Where it fails, as inside a hash table, `search` looks through the values
//! that the frame's variables lead to.

mod expression;
mod parts;
mod search;
mod variables;

pub(crate) use expression::{Expression, path_text};
use parts::{Object, Offset, Part, Role, size_of};
use rookscope_symbols::{Kind, Stack, TypeId};
use rookscope_values::{Inspector, Message, Shape, Value, message};

use crate::code::{Origin, Step};
use crate::functions::last_segment;

/// The functions that give what a smart pointer points at.
const DEREFERENCES: [&str; 6] = ["operator->", "operator*", "get", "deref", "deref_mut", "as_ptr"];
/// The functions that give the item of a container at their second argument.
const SUBSCRIPTS: [&str; 4] = ["operator[]", "at", "index", "index_mut"];

/// An address, as a pointer of the program and what was added to it.
#[derive(Clone, Debug)]
pub(crate) struct Pointer {
    /// What held the pointer. `None` if the address is that of a variable.
    holder: Option<(Expression, Holding)>,
    /// What it points at, whose address is the pointer's value.
    target: Object,
    offset: Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Holding {
    Pointer,
    Reference,
    /// The expression is a container, and the pointer is to its items.
    Storage,
    /// The expression is an object, and the pointer is to its vtable.
    Vtable,
    /// The expression is a call.
    Result,
}

impl Pointer {
    /// The expression that held the pointer, or the variable whose address it is.
    pub(crate) fn expression(&self) -> Message {
        self.holder.as_ref().map_or(&self.target.name, |holder| &holder.0).text()
    }

    /// The pointer as the subject of a sentence.
    pub(crate) fn subject(&self) -> Message {
        let expression = self.expression();
        match self.holder.as_ref().map(|holder| holder.1) {
            Some(Holding::Pointer) => expression,
            Some(Holding::Reference) => message!("the reference {}", expression),
            Some(Holding::Storage) => message!("the pointer to the items of {}", expression),
            Some(Holding::Vtable) => message!("the vtable pointer of {}", expression),
            Some(Holding::Result) => message!("the result of {}", expression),
            None => message!("the address of {}", expression),
        }
    }

    pub(crate) fn value(&self) -> Option<u64> {
        self.target.address
    }

    pub(crate) fn is_vtable(&self) -> bool {
        self.holder.as_ref().is_some_and(|holder| holder.1 == Holding::Vtable)
    }

    /// Whether it is the address of a variable, rather than a value that something held.
    pub(crate) fn is_variable(&self) -> bool {
        self.holder.is_none()
    }

    /// Whether it is known only as the result of some function.
    pub(crate) fn is_result(&self) -> bool {
        self.holder.as_ref().is_some_and(|holder| holder.1 == Holding::Result)
    }

    /// How many bytes were added to it, if that is known.
    pub(crate) fn offset(&self) -> Option<i64> {
        self.offset.stride.is_none().then_some(self.offset.bytes)
    }

    fn is_exact(&self) -> bool {
        self.holder.as_ref().map_or(&self.target.name, |holder| &holder.0).is_exact
    }

    /// Fills in an unknown index or an unknown value, from the address that they add up to.
    fn ending_at(mut self, address: Option<u64>) -> Pointer {
        match (address, self.target.address, self.offset()) {
            (Some(address), Some(value), None) => {
                self.offset = Offset { bytes: address.wrapping_sub(value) as i64, stride: None };
            }
            (Some(address), _, Some(offset)) => {
                self.target.address = Some(address.wrapping_sub(offset as u64))
            }
            _ => {}
        }
        self
    }
}

/// Names values as the program's own code sees them, from one frame outwards.
#[derive(Clone, Copy)]
pub(crate) struct Namer<'a> {
    pub(crate) inspector: &'a Inspector,
    pub(crate) stack: &'a Stack,
    /// The variables of the frames before this one are not used.
    pub(crate) first_frame: usize,
}

impl Namer<'_> {
    /// The pointer in an address.
    pub(crate) fn pointer(&self, address: &Origin) -> Option<Pointer> {
        let traced = self.trace(address);
        if traced.as_ref().is_some_and(Pointer::is_exact) {
            return traced;
        }
        let base = address.base();
        let slot = match &base.step {
            Step::Load { address, .. } => address.value,
            _ => None,
        };
        let found = slot.and_then(|slot| self.pointer_stored_at(slot));
        let offset = Offset { bytes: 0, stride: Some(1) };
        let found = found.map(|found| Pointer { offset, ..found }.ending_at(address.value));
        found.or(traced)
    }

    /// The expression that held an integer.
    pub(crate) fn integer(&self, origin: &Origin) -> Option<Message> {
        let part = self.held_part(origin, &Some).or_else(|| self.loaded_part(origin))?;
        Some(part.object.name.text())
    }

    /// The part of its target that an address reaches: `member bones`, `element 3`.
    pub(crate) fn reached(&self, pointer: &Pointer) -> Option<Message> {
        let target = Object { name: Expression::new("").dereference(), ..pointer.target.clone() };
        let part = target.part_at(self.inspector, pointer.offset)?;
        let path = part.within.map_or(part.object.name, |(outer, _)| outer.name).text();
        let name = path.as_str();
        let (noun, name) = match (
            name.strip_prefix("->"),
            name.strip_prefix('[').and_then(|it| it.split_once(']')),
        ) {
            (Some(member), _) => ("member", member),
            (_, Some(("…", _))) => return None,
            (_, Some((index, ""))) => ("element", index),
            (_, Some(_)) => ("element", name),
            _ => return part.is_vtable_pointer.then(|| "vtable pointer".into()),
        };
        let has_data = path.as_str() != path.without_data();
        Some(message!(
            "{} {}",
            noun,
            if has_data { Message::data(name) } else { Message::own(name) }
        ))
    }

    fn trace(&self, origin: &Origin) -> Option<Pointer> {
        let held = || self.held_part(origin, &|part| self.pointer_in(part));
        let of_variable = || {
            let (target, bytes) = self.variable_around(origin.value?)?;
            Some(Pointer { holder: None, target, offset: Offset { bytes, stride: None } })
        };
        let computed = || match &origin.step {
            Step::Load { .. } => self.pointer_in(self.loaded_part(origin)?),
            Step::Sum { terms, offset } => self.sum(terms, *offset),
            Step::Result { function, arguments } => self.result((*function)?, arguments),
            Step::Unknown => None,
        };
        let pointer = held()
            .or_else(computed)
            .or_else(of_variable)
            .or_else(|| self.variable_behind(origin))?;
        Some(pointer.ending_at(origin.value))
    }

    fn loaded_part(&self, origin: &Origin) -> Option<Part> {
        let Step::Load { address, size, .. } = &origin.step else { return None };
        let Pointer { target, offset, .. } = self.trace(address)?;
        let part = target.part_at(self.inspector, offset)?;
        (part.is_vtable_pointer || size_of(self.inspector, part.object.ty) == Some(*size))
            .then_some(part)
    }

    /// The pointer that a part is, if it is one.
    fn pointer_in(&self, Part { object, within, is_vtable_pointer }: Part) -> Option<Pointer> {
        let symbols = self.inspector.symbols();
        let address = object.address.and_then(|at| self.inspector.target().read_pointer(at).ok());
        let (ty, holding) = match symbols.ty(symbols.strip(object.ty)).kind {
            _ if is_vtable_pointer => (TypeId::VOID, Holding::Vtable),
            Kind::Pointer(ty) => (ty, Holding::Pointer),
            Kind::Reference(ty) => (ty, Holding::Reference),
            _ => return None,
        };
        let (holder, name, holding) = match (within, holding) {
            (Some((outer, Role::SmartPointer)), _) => {
                (outer.name.clone(), outer.name.dereference(), Holding::Pointer)
            }
            // Which item it points at, or whether it is an item itself, only the layout can tell.
            (Some((outer, Role::Container)), _) => {
                (outer.name.clone().inexact(), outer.name.index(None), Holding::Storage)
            }
            (None, Holding::Reference) => (object.name.clone(), object.name, holding),
            (None, _) => (object.name.clone(), object.name.dereference(), holding),
        };
        let target = Object { name, ty, address };
        Some(Pointer { holder: Some((holder, holding)), target, offset: Offset::default() })
    }

    fn sum(&self, terms: &[(Origin, u64)], offset: u64) -> Option<Pointer> {
        let unscaled = terms.iter().enumerate().filter(|(_, term)| term.1 == 1);
        let mut pointers =
            unscaled.filter_map(|(position, term)| Some((position, self.trace(&term.0)?)));
        let (position, mut pointer) = pointers.next()?;
        pointer.offset.bytes = pointer.offset.bytes.wrapping_add(offset as i64);
        for (_, (term, factor)) in terms.iter().enumerate().filter(|(other, _)| *other != position)
        {
            match term.value {
                Some(value) => {
                    pointer.offset.bytes =
                        pointer.offset.bytes.wrapping_add(value.wrapping_mul(*factor) as i64);
                }
                None => pointer.offset.stride = Some(factor.wrapping_mul(scale_of(term)).max(1)),
            }
        }
        // Inside a container's storage, only the position within one item has a name.
        if pointer.holder.as_ref().is_some_and(|holder| holder.1 == Holding::Storage)
            && let Some(size @ 1..) =
                size_of(self.inspector, pointer.target.ty).map(|size| size as i64)
            && pointer.value() != Some(0)
        {
            let before = pointer.offset.bytes - pointer.offset.bytes.rem_euclid(size);
            let is_known = pointer.offset.stride.is_none();
            pointer.target.address =
                pointer.value().filter(|_| is_known).map(|it| it.wrapping_add_signed(before));
            pointer.offset = Offset { bytes: pointer.offset.bytes - before, stride: None };
        }
        Some(pointer)
    }

    /// What a call returned. Unoptimised code calls a function even for `->` and `[]`.
    fn result(&self, function: u64, arguments: &[Origin]) -> Option<Pointer> {
        let name = self.inspector.symbols().symbol_at(function)?.name;
        let method = &last_segment(&name)[..];
        let receiver = || {
            let Pointer { target, offset, .. } = self.trace(arguments.first()?)?;
            target.part_at(self.inspector, offset)
        };
        if (DEREFERENCES.contains(&method) || SUBSCRIPTS.contains(&method))
            && let Some(part) = receiver()
        {
            match &part.within {
                Some((_, Role::SmartPointer)) if DEREFERENCES.contains(&method) => {
                    return self.pointer_in(part);
                }
                Some((container, Role::Container)) if SUBSCRIPTS.contains(&method) => {
                    return self.item(container, arguments.get(1)?.value);
                }
                _ => {}
            }
        }
        // The name of an operator says nothing without its operand.
        (!method.starts_with("operator")).then_some(())?;
        let call = Expression::new(&format!("{method}(…)")).inexact();
        let target = Object { name: call.dereference(), ty: TypeId::VOID, address: None };
        Some(Pointer { holder: Some((call, Holding::Result)), target, offset: Offset::default() })
    }

    fn item(&self, container: &Object, index: Option<u64>) -> Option<Pointer> {
        let ty = *self.inspector.outline(container.ty)?.item_types.last()?;
        let in_array = || {
            let Shape::Layout(view) =
                self.inspector.shape(&Value::at(container.ty, container.address?))
            else {
                return None;
            };
            let (elements, index) = (view.contiguous()?, index?);
            let address = elements.get(index).address();
            (index < elements.len()).then(|| Object {
                name: container.name.index(Some(index as i64)),
                ty,
                address,
            })
        };
        let target = in_array().unwrap_or_else(|| Object {
            name: container.name.index(None),
            ty,
            address: None,
        });
        Some(Pointer {
            holder: Some((container.name.clone(), Holding::Storage)),
            target,
            offset: Offset::default(),
        })
    }
}

/// What an index is known to be a multiple of.
fn scale_of(index: &Origin) -> u64 {
    match &index.step {
        Step::Sum { terms, offset: 0 } if let [(inner, factor)] = &terms[..] => {
            factor.wrapping_mul(scale_of(inner))
        }
        _ => 1,
    }
}
