//! What a search for objects asks of each: whether its type is wanted, and whether a condition holds.

use rookscope_schema::{Diagnostics, Schema, Shown, TypeName, pattern};
use rookscope_symbols::TypeId;

use super::{Navigation, lower};
use crate::base::{Failure, Value};
use crate::bind::Binder;
use crate::value::{Reader, Shape};

/// An expression in which names are first those of an object's members and fields.
pub struct Condition<'i> {
    reader: &'i Reader,
    shown: Shown,
}

/// Why a condition gave no answer for an object.
pub enum ConditionError {
    /// It does not fit the object's type.
    Mistake(Diagnostics),
    /// What it needs could not be read.
    Unreadable(Failure),
}

impl<'i> Condition<'i> {
    pub(crate) fn new(
        reader: &'i Reader,
        schema: &Schema,
        text: &str,
    ) -> Result<Self, Diagnostics> {
        Ok(Self { reader, shown: lower(schema, text)? })
    }

    pub fn holds(&self, object: &Value) -> Result<bool, ConditionError> {
        let reader = self.reader;
        let (catalog, navigation) = (&reader.layouts.catalog, Navigation { reader });
        let value = Binder::test(catalog, &reader.memory, &navigation, &self.shown.value, object)
            .map_err(|mistake| ConditionError::Mistake(mistake.into()))?;
        match reader.shape(&value) {
            Shape::Failed(failure) => Err(ConditionError::Unreadable(failure)),
            shape => Ok(matches!(shape, Shape::Bool(true))),
        }
    }
}

/// Whether a layout's pattern matches a type, a typedef that leads to it, or one of its bases. A
/// plain name also matches in any namespace, and with any template arguments.
pub(crate) fn is_or_derives_from(reader: &Reader, ty: TypeId, wanted: &TypeName) -> bool {
    let catalog = &reader.layouts.catalog;
    let bases = reader.types.class_and_bases(ty).into_iter().map(|base| base.ty);
    std::iter::once(ty).chain(bases).flat_map(|ty| catalog.names_of(ty)).any(|name| {
        wanted.as_plain().is_some_and(|plain| pattern::stem(&name) == Some(plain))
            || catalog.matches(wanted, &name)
    })
}
