//! A record's raw members, with its bases and anonymous members flattened.

use foldhash::HashMap;
use rookscope_symbols::{Base, BaseOffset, TypeId, VirtualBase};

use crate::class::Repr;
use crate::failure::Result;
use crate::memory::BitField;
use crate::value::Place;
use crate::{Failure, Format, Inspector, Value};

/// Damaged debug info could otherwise multiply bases without end.
const MAX_PARTS: usize = 1 << 16;

/// From an object's address to that of a part.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Route {
    /// Each adds an offset, then asks the object there where a virtual base is.
    pub(crate) hops: Vec<(u64, VirtualBase)>,
    pub(crate) offset: u64,
}

impl Route {
    fn plus(&self, offset: u64) -> Route {
        Route { hops: self.hops.clone(), offset: self.offset.wrapping_add(offset) }
    }

    pub(crate) fn to(&self, base: &Base) -> Route {
        match base.offset {
            BaseOffset::Fixed(offset) => self.plus(offset),
            BaseOffset::Virtual(hop) => {
                Route { hops: [&self.hops[..], &[(self.offset, hop)]].concat(), offset: 0 }
            }
        }
    }
}

/// A class, or one of its direct or indirect bases.
pub(crate) struct Ancestor {
    /// Stripped.
    pub(crate) ty: TypeId,
    pub(crate) route: Route,
}

/// A raw member.
#[derive(Clone, Debug)]
pub struct Member {
    /// `Base::name` if another member hides it. A base that is only declared has its type's name.
    pub name: String,
    pub ty: TypeId,
    pub in_union: bool,
    /// As declared; none for a base that is only declared.
    pub(crate) own_name: Option<String>,
    /// The class that declares it.
    pub(crate) owner: TypeId,
    pub(crate) route: Route,
    pub(crate) bits: Option<BitField>,
}

impl Member {
    /// In bytes. None for a bit field or a member of a virtual base.
    pub fn offset(&self) -> Option<u64> {
        (self.route.hops.is_empty() && self.bits.is_none()).then_some(self.route.offset)
    }
}

/// The members of one object, with their values.
#[derive(Clone)]
pub struct Members<'i> {
    pub(crate) inspector: &'i Inspector,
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
        let (member, inspector) = (self.rest.next()?, self.inspector);
        let place = inspector.follow(&member.route, self.address).and_then(|address| {
            let Some(field) = member.bits else { return Ok(Place::Memory(address)) };
            let signed = inspector.class(member.ty).is_signed();
            inspector.read_bits(address, field, signed).map(Place::Word)
        });
        let format = Format { in_union: self.format.in_union | member.in_union, ..self.format };
        Some((member, Value::new(member.ty, format, place)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rest.size_hint()
    }
}

impl ExactSizeIterator for Members<'_> {}

impl Inspector {
    /// A record's members: those of its bases first, and no vtable pointer.
    pub fn members_of(&self, ty: TypeId) -> &[Member] {
        let class = self.class(self.class(ty).bare);
        class.members.get_or_init(|| {
            let mut members = Vec::new();
            let mut lineage = Vec::new();
            self.visit_lineage(class.bare, &Route::default(), true, &mut lineage, &mut 0);
            for Ancestor { ty, route } in lineage {
                if self.class(ty).repr != Repr::Declared {
                    self.collect_members(ty, ty, &route, false, &mut members);
                } else if ty != class.bare {
                    let name = self.symbols.type_name(ty).to_owned();
                    let (own_name, bits) = (None, None);
                    let in_union = false;
                    members.push(Member { name, ty, in_union, own_name, owner: ty, route, bits });
                }
            }
            self.qualify_hidden(&mut members);
            members
        })
    }

    pub(crate) fn members_at<'i>(
        &'i self,
        members: &'i [Member],
        address: u64,
        whole: Format,
    ) -> Members<'i> {
        Members { inspector: self, rest: members.iter(), address, format: whole.of_part() }
    }

    /// A class, then its bases, depth first.
    pub(crate) fn lineage(&self, ty: TypeId) -> Vec<Ancestor> {
        let mut all = Vec::new();
        self.visit_lineage(self.class(ty).bare, &Route::default(), false, &mut all, &mut 0);
        all
    }

    /// The way from a class to one of its bases, or to itself.
    pub(crate) fn route_to(&self, derived: TypeId, base: TypeId) -> Option<Route> {
        let base = self.class(base).bare;
        let is_it = |it: &Ancestor| self.symbols.type_name(it.ty) == self.symbols.type_name(base);
        self.lineage(derived).into_iter().find(is_it).map(|found| found.route)
    }

    fn visit_lineage(
        &self,
        ty: TypeId,
        route: &Route,
        bases_first: bool,
        all: &mut Vec<Ancestor>,
        visits: &mut usize,
    ) {
        *visits += 1;
        if !bases_first {
            all.push(Ancestor { ty, route: route.clone() });
        }
        for base in self.symbols.ty(ty).as_record().iter().flat_map(|record| &record.bases) {
            let base_type = self.class(base.ty).bare;
            let is_virtual = |route: &Route| !route.hops.is_empty() && route.offset == 0;
            let is_shared = matches!(base.offset, BaseOffset::Virtual(_))
                && all.iter().any(|seen| seen.ty == base_type && is_virtual(&seen.route));
            if !is_shared && *visits < MAX_PARTS {
                self.visit_lineage(base_type, &route.to(base), bases_first, all, visits);
            }
        }
        if bases_first {
            all.push(Ancestor { ty, route: route.clone() });
        }
    }

    fn collect_members(
        &self,
        owner: TypeId,
        ty: TypeId,
        route: &Route,
        in_union: bool,
        all: &mut Vec<Member>,
    ) {
        let Some(record) = self.symbols.ty(ty).as_record() else { return };
        let in_union = in_union || record.is_union;
        for member in record.members.iter().filter(|member| !member.is_vtable_pointer) {
            if all.len() >= MAX_PARTS {
                return;
            }
            let route = route.plus(member.bit_offset / 8);
            let Some(name) = member.name.clone() else {
                self.collect_members(owner, self.class(member.ty).bare, &route, in_union, all);
                continue;
            };
            let shift = (member.bit_offset % 8) as u8;
            let bits = member.bit_size.map(|width| BitField { shift, width: width.min(64) as u8 });
            // A bit field is read as one word, so one that is wider cannot be shown.
            let ty = if member.bit_size > Some(64) { TypeId::UNKNOWN } else { member.ty };
            let own_name = Some(name.clone());
            all.push(Member { name, ty, in_union, own_name, owner, route, bits });
        }
    }

    /// Gives each member a name of its own. The plain name stays with one that hides all the others.
    fn qualify_hidden(&self, members: &mut [Member]) {
        let mut namesakes = HashMap::<String, Vec<usize>>::default();
        for (at, member) in members.iter().enumerate() {
            namesakes.entry(member.name.clone()).or_default().push(at);
        }
        for (name, places) in namesakes.iter().filter(|(_, places)| places.len() > 1) {
            let Some((&last, earlier)) = places.split_last() else { continue };
            let lineage = self.lineage(members[last].owner);
            let is_hidden = |&at: &usize| lineage[1..].iter().any(|it| it.ty == members[at].owner);
            let hidden = if earlier.iter().all(is_hidden) { earlier } else { places };
            let mut uses = HashMap::<TypeId, usize>::default();
            for &at in hidden {
                let owner = members[at].owner;
                let count = uses.entry(owner).and_modify(|count| *count += 1).or_insert(1);
                let suffix = if *count > 1 { format!("#{count}") } else { String::new() };
                members[at].name = format!("{}::{name}{suffix}", self.symbols.type_name(owner));
            }
        }
    }

    #[inline]
    pub(crate) fn follow(&self, route: &Route, mut address: u64) -> Result<u64> {
        for &(offset, base) in &route.hops {
            address = self.virtual_base(base, address.wrapping_add(offset))?;
        }
        Ok(address.wrapping_add(route.offset))
    }

    pub(crate) fn virtual_base(&self, base: VirtualBase, object: u64) -> Result<u64> {
        self.run_at(object)?;
        if let Some(found) = self.symbols.virtual_base(base, object) {
            return Ok(found);
        }
        // Read the table again for its fault, which tells a wild pointer from a gap in the dump.
        let (pointer, distance) = match base {
            VirtualBase::BeforeVtable(distance) => (object, distance.wrapping_neg()),
            VirtualBase::InTable { pointer_offset, slot } => {
                (object.wrapping_add(pointer_offset), slot.wrapping_mul(4))
            }
            VirtualBase::Unknown => {
                return Err(Failure::error("the debug info does not say where a virtual base is"));
            }
        };
        self.run_at(self.read_word(pointer, self.arch.pointer_size)?.wrapping_add(distance))?;
        Err(Failure::error("the vtable that locates a virtual base cannot be read"))
    }
}
