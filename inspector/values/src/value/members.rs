//! The raw members of one object, with their values.

use crate::base::{Format, Place, Result, Value};
use crate::types::{Member, Route};
use crate::value::Reader;

/// The members of one object, with their values.
#[derive(Clone)]
pub struct Members<'i> {
    pub(crate) reader: &'i Reader,
    pub(crate) rest: std::slice::Iter<'i, Member>,
    pub(crate) address: u64,
    pub(crate) format: Format,
}

impl Members<'_> {
    /// Whether they are numbered, as in a Rust tuple.
    pub fn is_tuple(&self) -> bool {
        let is_numbered = |member: &Member| {
            member.name.strip_prefix("__").is_some_and(|number| number.parse::<u32>().is_ok())
        };
        self.rest.len() > 0 && self.rest.clone().all(is_numbered)
    }
}

impl<'i> Iterator for Members<'i> {
    type Item = (&'i Member, Value);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (member, reader) = (self.rest.next()?, self.reader);
        let place = reader.follow(&member.route, self.address).and_then(|address| {
            let Some(field) = member.bits else { return Ok(Place::Memory(address)) };
            let signed = reader.types.info(member.ty).is_signed();
            reader.memory.read_bits(address, field, signed).map(Place::Word)
        });
        let (in_union, room) = (self.format.in_union | member.in_union, self.format.room);
        let format = Format { in_union, room: room.of_member(member.is_last), ..self.format };
        Some((member, Value::new(member.ty, format, place)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rest.size_hint()
    }
}

impl ExactSizeIterator for Members<'_> {}

impl Reader {
    pub(crate) fn members_at<'i>(
        &'i self,
        members: &'i [Member],
        address: u64,
        whole: Format,
    ) -> Members<'i> {
        Members { reader: self, rest: members.iter(), address, format: whole.of_part() }
    }

    #[inline]
    pub(crate) fn follow(&self, route: &Route, mut address: u64) -> Result<u64> {
        for &(offset, base) in &route.hops {
            address = self.memory.virtual_base(base, address.wrapping_add(offset))?;
        }
        Ok(address.wrapping_add(route.offset))
    }
}
