//! What a traversal has to do for each type, worked out when the type is first met.

use rookscope_symbols::{Kind, TypeId};
use rookscope_values::{Inspector, LayoutView};

/// What a value of some type can hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contents {
    /// Numbers that are each too small to be a pointer, or floats.
    NoPointers,
    /// As `NoPointers`, but with an array of such numbers, into which a pointer may have been copied.
    Numbers,
    /// Something that often holds a pointer that its type does not declare: a wide integer, bytes, a union.
    Opaque,
    /// A pointer or reference to this type.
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
    pub(super) is_record: bool,
    pub(super) is_character: bool,
    /// Whether the visitor wants to hear of each instance.
    pub(super) is_watched: bool,
    pub(super) has_vtable: bool,
}

impl TypeTraits {
    /// Whether it holds only numbers, in which no pointer is expected.
    #[inline]
    pub(super) fn is_numeric(self) -> bool {
        matches!(self.contents, Contents::NoPointers | Contents::Numbers)
    }
}

#[derive(Default)]
pub(super) struct TypeCache {
    /// By the index of a type.
    traits: Vec<Option<TypeTraits>>,
    /// By the number in a layout's `ignored_key`: the bits last seen, and what `leads_nowhere` said.
    leads_nowhere: Vec<Option<(u64, bool)>>,
    records_without_layout: Vec<TypeId>,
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

    pub(super) fn records_without_layout(&self) -> &[TypeId] {
        &self.records_without_layout
    }

    /// Whether a container's raw members, less those that its layout ignores, have nothing to follow.
    #[inline]
    pub(super) fn leads_nowhere(
        &mut self,
        view: &LayoutView,
        inspector: &Inspector,
        watches: &impl Fn(TypeId) -> bool,
    ) -> bool {
        let Some((number, bits)) = view.ignored_key() else { return false };
        if let Some(&Some((seen, answer))) = self.leads_nowhere.get(number)
            && seen == bits
        {
            return answer;
        }
        let ignored: Vec<_> = view.ignored().collect();
        let answer = self.members_lead_nowhere(view.ty(), &ignored, inspector, watches);
        self.leads_nowhere.resize(self.leads_nowhere.len().max(number + 1), None);
        self.leads_nowhere[number] = Some((bits, answer));
        answer
    }

    /// As [`Self::leads_nowhere`], for a container's type and the member paths that are ignored.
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
                    Contents::NoPointers | Contents::Numbers | Contents::Opaque => true,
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
        use Contents::*;
        let symbols = inspector.symbols();
        let word = u64::from(inspector.target().arch().pointer_size);
        let ty = symbols.ty(symbols.strip(id));
        let size = ty.size.unwrap_or(0);
        let is_watched = watches(id);
        let mut traits_of = |ty| self.of(ty, inspector, watches);
        let can_have_layout = matches!(ty.kind, Kind::Record(_) | Kind::Pointer(_));
        let contents = match &ty.kind {
            _ if can_have_layout && inspector.outline(id).is_some() => HasLayout,
            Kind::Pointer(target) | Kind::Reference(target) => Pointer(*target),
            Kind::Record(record) if is_watched || record.variants.is_some() => Compound,
            Kind::Record(record) if record.is_union && size >= word => Opaque,
            Kind::Record(_) => inspector.members_of(id).iter().fold(NoPointers, |whole, member| {
                let part = traits_of(member.ty);
                match (whole, part.contents) {
                    _ if part.is_watched => Compound,
                    (_, NoPointers) => whole,
                    (NoPointers | Numbers, Numbers) => Numbers,
                    (NoPointers | Numbers | Opaque, Numbers | Opaque) => Opaque,
                    _ => Compound,
                }
            }),
            Kind::Array { element, .. } => match traits_of(*element) {
                TypeTraits { is_watched: true, .. } => Compound,
                TypeTraits { contents: NoPointers, .. } if is_watched => Opaque,
                TypeTraits { contents: NoPointers, size: 1, .. } if size >= word => Opaque,
                TypeTraits { contents: NoPointers, .. } if size >= word => Numbers,
                TypeTraits { contents: same @ (NoPointers | Numbers | Opaque), .. } => same,
                _ => Compound,
            },
            Kind::Integer { .. } | Kind::Unknown if size >= word => Opaque,
            _ => NoPointers,
        };
        if ty.as_record().is_some() && contents != HasLayout {
            self.records_without_layout.push(id);
        }
        let traits = TypeTraits {
            contents,
            size,
            is_array: matches!(ty.kind, Kind::Array { .. }),
            is_record: ty.as_record().is_some(),
            is_character: matches!(ty.kind, Kind::Integer { character: Some(_), .. }),
            is_watched,
            has_vtable: ty.as_record().is_some_and(|record| record.has_vtable),
        };
        if self.traits.len() <= id.index() {
            self.traits.resize(id.index() + 1, None);
        }
        self.traits[id.index()] = Some(traits);
        traits
    }
}
