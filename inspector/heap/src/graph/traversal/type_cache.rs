//! What the walk has to do for a type, worked out once.

use rookscope_symbols::{Kind, TypeId};
use rookscope_values::{Inspector, Laid};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    /// Cannot hold a pointer.
    NoPointers,
    /// May hold pointers that its type does not declare: a wide integer, bytes, a union.
    Opaque,
    Pointer(TypeId),
    /// A record, array or Rust enum with something to follow in it.
    Compound,
    HasLayout,
}

#[derive(Clone, Copy)]
pub(super) struct TypeTraits {
    pub(super) contents: Contents,
    pub(super) size: u64,
    pub(super) is_array: bool,
    pub(super) is_watched: bool,
    pub(super) has_vtable: bool,
}

impl TypeTraits {
    /// Whether an array of these may hold a pointer, as any array of bytes may.
    #[inline]
    pub(super) fn may_point(self) -> bool {
        self.size == 1 || self.size > 0 && self.contents != Contents::NoPointers
    }
}

#[derive(Default)]
pub(super) struct TypeCache {
    traits: Vec<Option<TypeTraits>>,
    /// By the number in a layout's `ignored_key`: the bits last seen, and what `leads_nowhere` said.
    idle: Vec<Option<(u64, bool)>>,
}

impl TypeCache {
    #[inline]
    pub(super) fn of(
        &mut self,
        ty: TypeId,
        inspector: &Inspector,
        watches: &impl Fn(TypeId) -> bool,
    ) -> TypeTraits {
        match self.traits.get(ty.index()) {
            Some(Some(traits)) => *traits,
            _ => self.learn(ty, inspector, watches),
        }
    }

    /// Whether a container's raw members, less those ignored, have nothing to follow.
    #[inline]
    pub(super) fn leads_nowhere(
        &mut self,
        laid: &Laid,
        inspector: &Inspector,
        watches: &impl Fn(TypeId) -> bool,
    ) -> bool {
        let Some((number, bits)) = laid.ignored_key() else { return false };
        if let Some(&Some((seen, leads_nowhere))) = self.idle.get(number)
            && seen == bits
        {
            return leads_nowhere;
        }
        let ignored: Vec<_> = laid.ignored().collect();
        let leads_nowhere = self.members_lead_nowhere(laid.ty(), &ignored, inspector, watches);
        self.idle.resize(self.idle.len().max(number + 1), None);
        self.idle[number] = Some((bits, leads_nowhere));
        leads_nowhere
    }

    pub(super) fn members_lead_nowhere(
        &mut self,
        ty: TypeId,
        ignored: &[&[String]],
        inspector: &Inspector,
        watches: &impl Fn(TypeId) -> bool,
    ) -> bool {
        inspector.members_of(ty).iter().all(|member| {
            let named = ignored.iter().filter(|path| path.first() == Some(&member.name));
            let below: Vec<_> = named.map(|path| &path[1..]).collect();
            let traits = self.of(member.ty, inspector, watches);
            member.in_union
                || traits.is_array
                || below.iter().any(|path| path.is_empty())
                || match traits.contents {
                    Contents::NoPointers | Contents::Opaque => true,
                    Contents::Compound => {
                        !below.is_empty()
                            && !traits.is_watched
                            && self.members_lead_nowhere(member.ty, &below, inspector, watches)
                    }
                    Contents::Pointer(_) | Contents::HasLayout => false,
                }
        })
    }

    #[cold]
    fn learn(
        &mut self,
        id: TypeId,
        inspector: &Inspector,
        watches: &impl Fn(TypeId) -> bool,
    ) -> TypeTraits {
        let symbols = inspector.symbols();
        let word = u64::from(inspector.target().arch().pointer_size);
        let ty = symbols.ty(symbols.strip(id));
        let size = ty.size.unwrap_or(0);
        let is_watched = ty.as_record().is_some() && watches(id);
        let mut traits_of = |ty| self.of(ty, inspector, watches);
        let is_structured = matches!(ty.kind, Kind::Record(_) | Kind::Pointer(_));
        let contents = match &ty.kind {
            _ if is_structured && inspector.outline(id).is_some() => Contents::HasLayout,
            Kind::Pointer(target) | Kind::Reference(target) => Contents::Pointer(*target),
            Kind::Record(record) if is_watched || record.variants.is_some() => Contents::Compound,
            Kind::Record(record) if record.is_union && size >= word => Contents::Opaque,
            Kind::Record(_) => {
                inspector.members_of(id).iter().fold(Contents::NoPointers, |whole, member| {
                    match (whole, traits_of(member.ty).contents) {
                        (_, Contents::NoPointers) => whole,
                        (Contents::NoPointers | Contents::Opaque, Contents::Opaque) => {
                            Contents::Opaque
                        }
                        _ => Contents::Compound,
                    }
                })
            }
            Kind::Array { element, .. } => match traits_of(*element) {
                TypeTraits { contents: Contents::NoPointers, size: 1, .. } if size >= word => {
                    Contents::Opaque
                }
                TypeTraits {
                    contents: contents @ (Contents::NoPointers | Contents::Opaque),
                    ..
                } => contents,
                _ => Contents::Compound,
            },
            Kind::Integer { .. } | Kind::Unknown if size >= word => Contents::Opaque,
            _ => Contents::NoPointers,
        };
        let has_vtable = ty.as_record().is_some_and(|record| record.has_vtable);
        let traits = TypeTraits {
            contents,
            size,
            is_array: matches!(ty.kind, Kind::Array { .. }),
            is_watched,
            has_vtable,
        };
        if self.traits.len() <= id.index() {
            self.traits.resize(id.index() + 1, None);
        }
        self.traits[id.index()] = Some(traits);
        traits
    }
}
