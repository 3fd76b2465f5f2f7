//! A record's raw members, with its bases and anonymous members flattened.

use foldhash::HashMap;
use rookscope_symbols::{Base, BaseOffset, Language, TypeId, VirtualBase};

use crate::base::BitField;
use crate::types::{Repr, Types};

/// The most members or bases of one class. Damaged debug info could otherwise multiply them without
/// end.
const MAX_PARTS: usize = 1 << 16;
/// How many last members, each inside the one before, are searched for an array at the end.
const MAX_NESTING: usize = 64;

/// How to get from an object's address to that of a member or a base.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Route {
    /// One for each virtual base on the way: add the offset, then look up the base in the object
    /// there.
    pub(crate) hops: Vec<(u64, VirtualBase)>,
    /// What to add after the hops.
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
#[derive(Clone)]
pub(crate) struct Subobject {
    /// The class, without typedefs and qualifiers.
    pub(crate) ty: TypeId,
    pub(crate) route: Route,
}

/// A data member as the debug info describes it, whatever a layout makes of it.
#[derive(Clone, Debug)]
pub struct Member {
    /// `Base::name` if another member hides it. A base that is only declared has its type's name.
    pub name: String,
    pub ty: TypeId,
    pub in_union: bool,
    /// The name as it was declared. None for a base that is only declared.
    pub(crate) own_name: Option<String>,
    /// The class that declares it.
    pub(crate) owner: TypeId,
    pub(crate) route: Route,
    pub(crate) bits: Option<BitField>,
    /// No member of the record starts after it.
    pub(crate) is_last: bool,
}

impl Member {
    /// Its offset in bytes. None for a bit field or a member of a virtual base.
    pub fn offset(&self) -> Option<u64> {
        (self.route.hops.is_empty() && self.bits.is_none()).then_some(self.route.offset)
    }
}

/// Virtual bases lie after the other members, so a class that has one has no known last member.
fn mark_last(members: &mut [Member]) {
    if members.iter().all(|member| member.route.hops.is_empty()) {
        let last = members.iter().map(|member| member.route.offset).max();
        members.iter_mut().for_each(|member| member.is_last = Some(member.route.offset) == last);
    }
}

impl Types {
    /// A record's members: those of its bases first, and no vtable pointer.
    pub(crate) fn members_of(&self, ty: TypeId) -> &[Member] {
        let info = self.info(self.info(ty).stripped);
        info.members.get_or_init(|| {
            let mut members = Vec::new();
            let mut class_and_bases = Vec::new();
            self.visit_bases(info.stripped, &Route::default(), true, &mut class_and_bases, &mut 0);
            for Subobject { ty, route } in class_and_bases {
                if self.info(ty).repr != Repr::Declared {
                    self.collect_members(ty, ty, &route, false, &mut members);
                } else if ty != info.stripped {
                    let name = self.symbols.type_name(ty).to_owned();
                    let (own_name, bits) = (None, None);
                    let (in_union, is_last, owner) = (false, false, ty);
                    members.push(Member {
                        name,
                        ty,
                        in_union,
                        own_name,
                        owner,
                        route,
                        bits,
                        is_last,
                    });
                }
            }
            self.remove_stale_locals(info.stripped, &mut members);
            self.qualify_hidden(&mut members);
            mark_last(&mut members);
            members
        })
    }

    /// The offset and type of the array, such as `char text[1]`, in which a record ends. It may be
    /// the end of a last member.
    pub(crate) fn tail_of(&self, whole: TypeId) -> Option<(u64, TypeId)> {
        let (mut offset, mut ty) = (0_u64, whole);
        for _ in 0..MAX_NESTING {
            let Repr::Record { .. } = self.info(ty).repr else { break };
            let last = self.members_of(ty).iter().rfind(|member| member.is_last)?;
            (offset, ty) = (offset.checked_add(last.offset()?)?, last.ty);
        }
        (ty != whole && self.info(ty).is_short_array()).then_some((offset, ty))
    }

    /// A class, then its bases, depth first.
    pub(crate) fn class_and_bases(&self, ty: TypeId) -> Vec<Subobject> {
        let mut all = Vec::new();
        self.visit_bases(self.info(ty).stripped, &Route::default(), false, &mut all, &mut 0);
        all
    }

    /// The way from a class to one of its bases, or to itself.
    pub(crate) fn route_to(&self, derived: TypeId, base: TypeId) -> Option<Route> {
        let base = self.info(base).stripped;
        let is_it = |it: &Subobject| self.symbols.is_same(it.ty, base);
        self.class_and_bases(derived).into_iter().find(is_it).map(|found| found.route)
    }

    fn visit_bases(
        &self,
        ty: TypeId,
        route: &Route,
        bases_first: bool,
        all: &mut Vec<Subobject>,
        visits: &mut usize,
    ) {
        *visits += 1;
        if !bases_first {
            all.push(Subobject { ty, route: route.clone() });
        }
        for base in self.symbols.ty(ty).as_record().iter().flat_map(|record| &record.bases) {
            let base_type = self.info(base.ty).stripped;
            let is_virtual = |route: &Route| !route.hops.is_empty() && route.offset == 0;
            let is_shared = matches!(base.offset, BaseOffset::Virtual(_))
                && all.iter().any(|seen| seen.ty == base_type && is_virtual(&seen.route));
            if !is_shared && *visits < MAX_PARTS {
                self.visit_bases(base_type, &route.to(base), bases_first, all, visits);
            }
        }
        if bases_first {
            all.push(Subobject { ty, route: route.clone() });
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
                self.collect_members(owner, self.info(member.ty).stripped, &route, in_union, all);
                continue;
            };
            let shift = (member.bit_offset % 8) as u8;
            let bits = member.bit_size.map(|width| BitField { shift, width: width.min(64) as u8 });
            // A bit field is read as one word, so one that is wider cannot be shown.
            let ty = if member.bit_size > Some(64) { TypeId::UNKNOWN } else { member.ty };
            let own_name = Some(name.clone());
            all.push(Member { name, ty, in_union, own_name, owner, route, bits, is_last: false });
        }
    }

    /// Gives each member a name of its own. The plain name stays with one that hides all the
    /// others.
    fn qualify_hidden(&self, members: &mut [Member]) {
        let mut namesakes = HashMap::<String, Vec<usize>>::default();
        for (at, member) in members.iter().enumerate() {
            namesakes.entry(member.name.clone()).or_default().push(at);
        }
        for (name, places) in namesakes.iter().filter(|(_, places)| places.len() > 1) {
            let Some((&last, earlier)) = places.split_last() else { continue };
            let class_and_bases = self.class_and_bases(members[last].owner);
            let is_hidden =
                |&at: &usize| class_and_bases[1..].iter().any(|it| it.ty == members[at].owner);
            let hidden = if earlier.iter().all(is_hidden) { earlier } else { places };
            let mut uses = HashMap::<TypeId, usize>::default();
            for &at in hidden {
                let owner = members[at].owner;
                let count = uses.entry(owner).and_modify(|count| *count += 1).or_insert(1);
                let suffix = if *count > 1 { format!("#{count}") } else { String::new() };
                members[at].name = match self.symbols.ty(owner) {
                    // Rust has no bases, but a future may keep two locals of one name.
                    it if it.language == Language::Rust => format!("{name}{suffix}"),
                    it => format!("{}::{name}{suffix}", it.name),
                };
            }
        }
    }
}
