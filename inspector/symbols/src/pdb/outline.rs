//! Summarises a type record so that it can be compared with others: see `types::identity`.

use super::cursor::RawRecord;
use super::info::{Handle, PdbInfo};
use super::type_stream::{self, Field, TagKind};
use crate::format::{Outline, Token};
use crate::names;
use crate::types::{MAX_DEPTH, fingerprint};

impl PdbInfo {
    /// Follows a type through qualifiers, pointers and arrays. Returns the hash of what was on the
    /// way, and the class, union or enum that it ends in.
    fn follow(&self, mut index: u32) -> Option<(u64, Option<u32>)> {
        let mut path = 0;
        for _ in 0..MAX_DEPTH {
            let Some(RawRecord { kind, mut body, .. }) = self.pdb.types().get(index) else {
                return Some((fingerprint((path, index)), None));
            };
            if self.pdb.types().tag(index).is_some() {
                return Some((path, Some(self.defined(index).map_or(index, |it| it.0))));
            }
            index = body.u32()?;
            match kind {
                type_stream::MODIFIER | type_stream::ALIAS => {}
                type_stream::POINTER => path = fingerprint((path, kind)),
                type_stream::ARRAY => path = fingerprint((path, kind, body.skip(4)?.size()?)),
                type_stream::BIT_FIELD => path = fingerprint((path, kind, body.u16()?)),
                _ => return Some((fingerprint((path, kind)), None)),
            }
        }
        None
    }

    /// None if the record is damaged.
    pub(super) fn outline_of(&self, index: u32) -> Option<Outline> {
        let token = |index| Token::from(Handle::Type(index));
        let mut outline = Outline::default();
        let tag = match self.follow(index)? {
            (0, Some(end)) => self.pdb.types().tag(end)?,
            (path, end) => {
                outline.parts.extend(end.map(token));
                return Some(Outline { shape: Some(path), ..outline });
            }
        };
        outline.name = fingerprint(names::last_stem(&tag.name));
        if tag.is_forward {
            return Some(outline);
        }
        // A PDB does not link a template to its arguments, but the unique name spells them out in
        // full, with the function or the unit that each is private to.
        let is_template = tag.name.contains('<');
        let underlying = if let TagKind::Enum { underlying } = tag.kind { underlying } else { 0 };
        let unique_name = tag.unique_name.as_ref().filter(|_| is_template);
        let mut shape = fingerprint((tag.size, underlying, unique_name));
        for field in self.pdb.types().fields(tag.fields) {
            let (name, ty, place) = match field {
                Field::Member { name, ty, offset } => (name, ty, offset.into()),
                Field::Base { ty, offset } => ("".into(), ty, offset.into()),
                Field::VirtualBase { ty, slot, .. } => ("".into(), ty, -i128::from(slot)),
                Field::Enumerator { name, value } => (name, 0, value),
                Field::Damaged => return None,
                _ => continue,
            };
            let (path, end) = self.follow(ty)?;
            shape = fingerprint((shape, name, place, path));
            outline.parts.extend(end.map(token));
        }
        Some(Outline { shape: Some(shape), ..outline })
    }

    /// The class around a class or enum. A PDB only says so in the outer one's list of nested types.
    pub(super) fn class_around(&self, index: u32) -> Option<u32> {
        let (types, inner) = (self.pdb.types(), self.pdb.types().tag(index)?);
        let last = names::segments(&inner.name).pop()?;
        let outer = inner.name.strip_suffix(last)?.strip_suffix("::")?;
        let lists_it = |&outer: &u32| {
            let mut fields = types.tag(outer).into_iter().flat_map(|tag| types.fields(tag.fields));
            fields.any(|field| {
                matches!(field, Field::Nested { name, ty }
                    if name == last && self.defined(ty).is_some_and(|it| it.0 == index))
            })
        };
        let namesakes = self.type_index().definitions_named(&self.pdb, outer);
        let by_unit = || {
            only(
                namesakes
                    .iter()
                    .copied()
                    .filter(|&it| self.private_unit(it) == self.private_unit(index)),
            )
        };
        only(namesakes.iter().copied())
            .or_else(|| namesakes.iter().copied().find(lists_it))
            .or_else(by_unit)
    }

    /// The unit that a type is private to: the number that stands for its anonymous namespace.
    pub(super) fn private_unit(&self, index: u32) -> Option<u64> {
        let unique_name = self.pdb.types().tag(index)?.unique_name?;
        u64::from_str_radix(unique_name.split_once("?A0x")?.1.split('@').next()?, 16).ok()
    }
}

/// The item, if there is exactly one.
pub(super) fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
