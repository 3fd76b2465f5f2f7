//! Looks for a pointer among the values that a frame's variables lead to, through their layouts.

use std::collections::{HashSet, VecDeque};
use std::ops::ControlFlow;

use rookscope_symbols::{Kind, Location, Variable};
use rookscope_values::{self as values, Shape, Value};

use super::parts::{Object, Offset, Part, Role, role_of, size_of};
use super::{Expression, Namer, Pointer};

/// How many values one search looks at.
const MAX_VALUES: usize = 20_000;
/// How many frames of the program's own code it starts from, and how many globals.
const MAX_FRAMES: usize = 4;
const MAX_GLOBALS: usize = 64;

/// A pointer that a search met.
struct Met {
    pointer: Pointer,
    /// Where it is stored, unless that is a register.
    slot: Option<u64>,
}

impl Namer<'_> {
    /// The pointer that is stored at `slot`.
    pub(super) fn pointer_stored_at(&self, slot: u64) -> Option<Pointer> {
        let mut found = None;
        let is_done = |met: Met| {
            found = (met.slot == Some(slot)).then_some(met.pointer);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        self.search(self.frame_variables().flatten().collect(), Some(slot), is_done);
        found
    }

    /// The one pointer within reach whose target would hold `address`. `mentioned` has the addresses
    /// in the function's code, which lead to the globals that it uses.
    pub(crate) fn only_pointer_to(&self, address: u64, mentioned: &[u64]) -> Option<Pointer> {
        let globals = mentioned.iter().filter_map(|&address| self.global_at(address));
        let mut globals: Vec<_> = globals.take(MAX_GLOBALS).collect();
        for mut variables in self.frame_variables() {
            variables.append(&mut globals);
            let mut found = Vec::<Met>::new();
            let is_whole = self.search(variables, None, |mut met| {
                let offset = met.pointer.value().and_then(|value| address.checked_sub(value));
                let size = size_of(self.inspector, met.pointer.target.ty).unwrap_or(1);
                if let Some(offset) = offset.filter(|&offset| offset < size) {
                    met.pointer.offset.bytes = offset as i64;
                    let is_repeated =
                        met.slot.is_some() && found.iter().any(|it| it.slot == met.slot);
                    found.extend((!is_repeated).then_some(met));
                }
                ControlFlow::Continue(())
            });
            // Many pointers are null, so that value points to the culprit only if no other has it.
            let is_null = found.first().is_some_and(|met| met.pointer.value() == Some(0));
            if !found.is_empty() {
                return (!is_null || found.len() == 1 && is_whole)
                    .then(|| found.swap_remove(0).pointer);
            }
        }
        None
    }

    /// The expressions within reach of the frames that point into `range`.
    pub(crate) fn pointers_into(&self, range: std::ops::Range<u64>) -> Vec<values::Message> {
        let mut found = Vec::new();
        self.search(self.frame_variables().flatten().collect(), None, |met| {
            if met.pointer.value().is_some_and(|value| range.contains(&value)) {
                found.push(met.pointer.expression());
            }
            ControlFlow::Continue(())
        });
        found
    }

    fn frame_variables(&self) -> impl Iterator<Item = Vec<Variable>> {
        self.own_frames().take(MAX_FRAMES).map(|frame| self.locals(self.stack, frame).collect())
    }

    /// Shows `visit` each pointer, those with the shortest expressions first. Of an array, only the
    /// element that holds the `wanted` slot is visited, if one does. Returns whether it saw them all.
    fn search(
        &self,
        variables: Vec<Variable>,
        wanted: Option<u64>,
        mut visit: impl FnMut(Met) -> ControlFlow<()>,
    ) -> bool {
        let inspector = self.inspector;
        let has_value =
            |it: &&Variable| matches!(it.location, Location::Address(_) | Location::Bytes { .. });
        let roots = variables.iter().filter(has_value);
        let mut pending: VecDeque<_> =
            roots.map(|it| (Expression::new(&it.name), inspector.variable(it))).collect();
        let (mut followed, mut left) = (HashSet::new(), MAX_VALUES);
        while let Some((name, value)) = pending.pop_front() {
            if let Some(met) = self.as_pointer(&name, &value) {
                let Object { name, ty, address } = met.pointer.target.clone();
                if visit(met).is_break() {
                    return false;
                }
                let is_new = |&address: &u64| {
                    inspector.target().is_readable(address, 1) && followed.insert((address, ty))
                };
                pending
                    .extend(address.filter(is_new).map(|address| (name, Value::at(ty, address))));
            } else if let Some((index, element)) =
                wanted.and_then(|slot| self.element_around(&value, slot))
            {
                pending.push_front((name.index(Some(index as i64)), element));
            } else if !self.holds_only_numbers(&value) {
                for row in inspector.rows(&value).take(left) {
                    left -= 1;
                    let key = row.name.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
                    let name = match row.role {
                        values::Role::Named => name.member(&row.name),
                        values::Role::Position(index) => name.index(Some(index as i64)),
                        values::Role::Keyed(_) => name.key(key.unwrap_or(&row.name)),
                        values::Role::Pointee | values::Role::End => continue,
                    };
                    pending.extend(row.value.map(|value| (name, value)));
                }
            }
        }
        left > 0
    }

    /// A raw or smart pointer, or a reference.
    fn as_pointer(&self, name: &Expression, value: &Value) -> Option<Met> {
        let object = Object { name: name.clone(), ty: value.ty, address: value.address() };
        let part = match role_of(self.inspector, value.ty) {
            Some(Role::SmartPointer) => object.part_at(self.inspector, Offset::default())?,
            _ => Part { object, within: None, is_vtable_pointer: false },
        };
        let slot = part.object.address;
        let mut pointer = self.pointer_in(part).filter(|_| value.length().is_none())?;
        if slot.is_none()
            && let Shape::Pointer { address, .. } = self.inspector.raw_shape(value)
        {
            pointer.target.address = Some(address);
        }
        Some(Met { pointer, slot })
    }

    fn elements(&self, value: &Value) -> Option<values::Elements> {
        match self.inspector.shape(value) {
            Shape::Array(elements) => Some(elements),
            Shape::Layout(view) => view.contiguous(),
            _ => None,
        }
    }

    fn element_around(&self, value: &Value, address: u64) -> Option<(u64, Value)> {
        let elements = self.elements(value)?;
        let offset = address.checked_sub(elements.address())?;
        let index = offset.checked_div(size_of(self.inspector, elements.element)?)?;
        (index < elements.len()).then(|| (index, elements.get(index)))
    }

    fn holds_only_numbers(&self, value: &Value) -> bool {
        let symbols = self.inspector.symbols();
        self.elements(value).is_some_and(|elements| {
            let kind = &symbols.ty(symbols.strip(elements.element)).kind;
            matches!(kind, Kind::Bool | Kind::Integer { .. } | Kind::Float(_) | Kind::Enum(_))
        })
    }
}
