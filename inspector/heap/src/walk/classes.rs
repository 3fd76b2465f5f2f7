//! What the walk has to do for a type, worked out once.

use rookscope_symbols::{Kind, TypeId};
use rookscope_values::{Inspector, Laid};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// Cannot hold a pointer.
    Inert,
    /// May hold pointers that its type does not declare: a wide integer, bytes, a union.
    Opaque,
    Pointer(TypeId),
    /// A record, array or Rust enum with something to follow in it.
    Compound,
    Laid,
}

#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub(super) class: Class,
    pub(super) size: u64,
    pub(super) is_array: bool,
    pub(super) is_watched: bool,
    pub(super) has_vtable: bool,
}

impl Facts {
    /// Whether an array of these may hold a pointer, as any array of bytes may.
    #[inline]
    pub(super) fn may_point(self) -> bool {
        self.size == 1 || self.size > 0 && self.class != Class::Inert
    }
}

#[derive(Default)]
pub(super) struct Classes {
    facts: Vec<Option<Facts>>,
    /// By the number in a layout's `ignored_key`: the bits last seen, and what `is_idle` said.
    idle: Vec<Option<(u64, bool)>>,
}

impl Classes {
    #[inline]
    pub(super) fn of(
        &mut self,
        ty: TypeId,
        inspector: &Inspector,
        watches: &impl Fn(TypeId) -> bool,
    ) -> Facts {
        match self.facts.get(ty.index()) {
            Some(Some(facts)) => *facts,
            _ => self.learn(ty, inspector, watches),
        }
    }

    /// Whether a container's raw members, less those ignored, have nothing to follow.
    #[inline]
    pub(super) fn is_idle(
        &mut self,
        laid: &Laid,
        inspector: &Inspector,
        watches: &impl Fn(TypeId) -> bool,
    ) -> bool {
        let Some((number, bits)) = laid.ignored_key() else { return false };
        if let Some(&Some((seen, is_idle))) = self.idle.get(number)
            && seen == bits
        {
            return is_idle;
        }
        let ignored: Vec<_> = laid.ignored().collect();
        let is_idle = self.members_are_idle(laid.ty(), &ignored, inspector, watches);
        self.idle.resize(self.idle.len().max(number + 1), None);
        self.idle[number] = Some((bits, is_idle));
        is_idle
    }

    pub(super) fn members_are_idle(
        &mut self,
        ty: TypeId,
        ignored: &[&[String]],
        inspector: &Inspector,
        watches: &impl Fn(TypeId) -> bool,
    ) -> bool {
        inspector.members_of(ty).iter().all(|member| {
            let named = ignored.iter().filter(|path| path.first() == Some(&member.name));
            let below: Vec<_> = named.map(|path| &path[1..]).collect();
            let facts = self.of(member.ty, inspector, watches);
            member.in_union
                || facts.is_array
                || below.iter().any(|path| path.is_empty())
                || match facts.class {
                    Class::Inert | Class::Opaque => true,
                    Class::Compound => {
                        !below.is_empty()
                            && !facts.is_watched
                            && self.members_are_idle(member.ty, &below, inspector, watches)
                    }
                    Class::Pointer(_) | Class::Laid => false,
                }
        })
    }

    #[cold]
    fn learn(
        &mut self,
        id: TypeId,
        inspector: &Inspector,
        watches: &impl Fn(TypeId) -> bool,
    ) -> Facts {
        let symbols = inspector.symbols();
        let word = u64::from(inspector.target().arch().pointer_size);
        let ty = symbols.ty(symbols.strip(id));
        let size = ty.size.unwrap_or(0);
        let is_watched = ty.as_record().is_some() && watches(id);
        let mut class_of = |ty| self.of(ty, inspector, watches);
        let is_structured = matches!(ty.kind, Kind::Record(_) | Kind::Pointer(_));
        let class = match &ty.kind {
            _ if is_structured && inspector.outline(id).is_some() => Class::Laid,
            Kind::Pointer(target) | Kind::Reference(target) => Class::Pointer(*target),
            Kind::Record(record) if is_watched || record.variants.is_some() => Class::Compound,
            Kind::Record(record) if record.is_union && size >= word => Class::Opaque,
            Kind::Record(_) => {
                inspector.members_of(id).iter().fold(Class::Inert, |whole, member| {
                    match (whole, class_of(member.ty).class) {
                        (_, Class::Inert) => whole,
                        (Class::Inert | Class::Opaque, Class::Opaque) => Class::Opaque,
                        _ => Class::Compound,
                    }
                })
            }
            Kind::Array { element, .. } => match class_of(*element) {
                Facts { class: Class::Inert, size: 1, .. } if size >= word => Class::Opaque,
                Facts { class: class @ (Class::Inert | Class::Opaque), .. } => class,
                _ => Class::Compound,
            },
            Kind::Integer { .. } | Kind::Unknown if size >= word => Class::Opaque,
            _ => Class::Inert,
        };
        let has_vtable = ty.as_record().is_some_and(|record| record.has_vtable);
        let facts = Facts {
            class,
            size,
            is_array: matches!(ty.kind, Kind::Array { .. }),
            is_watched,
            has_vtable,
        };
        if self.facts.len() <= id.index() {
            self.facts.resize(id.index() + 1, None);
        }
        self.facts[id.index()] = Some(facts);
        facts
    }
}
