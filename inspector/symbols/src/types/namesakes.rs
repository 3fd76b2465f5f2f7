//! Chooses among the types that share a name, or says that the name is ambiguous.
//!
//! The choice starts from an *origin*: the type whose layout uses the name. The rule is the same in
//! the generated scripts, and `docs/language.md` gives it.

use foldhash::HashSet;

use super::identity::{Description, VoidPointer};
use super::{Kind, TemplateArgument, TypeCandidate, TypeId};
use crate::{Symbols, names};

/// How many of the units that describe a type by one name, size and line are compared.
pub(crate) const MAX_SAMPLED: usize = 16;
/// How many of the types around another are searched.
const MAX_NEIGHBORS: usize = 256;
/// How many different types of one name are told apart.
const MAX_NAMESAKES: usize = 256;

/// Descriptions that are all of one type. The first stands for them.
pub(super) type Group = Vec<Description>;

impl Symbols {
    /// The one type among `candidates` that a name means when it is written for `origin`. None if
    /// none of them fits. If several do, the result is an [ambiguous type](Self::ambiguity).
    pub fn choose_type(
        &self,
        candidates: &[TypeCandidate],
        origin: Option<TypeId>,
    ) -> Option<TypeId> {
        let origin = origin.map(|origin| self.strip(origin));
        let mut groups = self.group_by_type(self.sample(candidates, origin));
        if let Some(origin) = origin.filter(|_| !groups.is_empty()) {
            let drop_others = |groups: &mut Vec<Group>, only_in_name| {
                let around = |ty| self.related_types(ty, only_in_name);
                let known = around(origin);
                groups.retain(|group| {
                    !self.uses_other_namesake(&around(self.id_of(group[0])), &known)
                });
                known
            };
            // Template arguments come first, since a member may be of another type with the same
            // name. Members still help where GCC leaves the arguments out.
            let mut known = drop_others(&mut groups, true);
            if groups.len() > 1 {
                known = drop_others(&mut groups, false);
            }
            let is_used = |group: &Group| {
                let ty = self.id_of(group[0]);
                known
                    .iter()
                    .any(|&it| self.type_name(it) == self.type_name(ty) && self.are_alike(it, ty))
            };
            prefer(&mut groups, is_used);
            self.prefer_neighbors(&mut groups, origin);
        }
        self.only_type(&candidates.first()?.name, &groups)
    }

    /// The first of `types` if they are all [alike](Self::are_alike), or else an ambiguous type.
    pub fn one_of(&self, types: &[TypeId]) -> Option<TypeId> {
        let &first = types.first()?;
        let described = types.iter().filter_map(|&ty| self.description_of(self.strip(ty)));
        let groups = self.group_by_type(described.collect());
        if groups.len() > 1 { self.only_type(self.type_name(first), &groups) } else { Some(first) }
    }

    /// If `id` stands for a name that several types have, a sentence that says so. Such a type is
    /// otherwise like a record that is only declared: pointers to it can be made, but not followed.
    pub fn ambiguity(&self, id: TypeId) -> Option<&str> {
        self.types.slot(self.strip(id)).ambiguity.get().map(String::as_str)
    }

    /// The types that `origin` is made of, nearest first: itself, its template arguments, the
    /// record around it, its bases and members, and so on through pointers.
    pub fn types_around(&self, origin: TypeId) -> Vec<TypeId> {
        self.related_types(origin, false)
    }

    /// With `only_in_name`, bases and members are left out.
    fn related_types(&self, origin: TypeId, only_in_name: bool) -> Vec<TypeId> {
        let (mut found, mut seen) = (vec![origin], HashSet::default());
        let mut next = 0;
        while let Some(&ty) = found.get(next).filter(|_| next < MAX_NEIGHBORS) {
            next += 1;
            let mut parts = Vec::new();
            match self.types.known_kind(ty).unwrap_or_else(|| &self.ty(ty).kind) {
                Kind::Pointer(inner)
                | Kind::Reference(inner)
                | Kind::Typedef(inner)
                | Kind::Qualified { target: inner, .. }
                | Kind::Array { element: inner, .. } => parts.push(*inner),
                Kind::Record(record) => {
                    parts.extend(record.template_arguments.iter().filter_map(|it| match it {
                        TemplateArgument::Type(ty) => Some(*ty),
                        _ => None,
                    }));
                    parts.extend(self.enclosing_type(ty));
                    if !only_in_name {
                        parts.extend(record.bases.iter().map(|base| base.ty));
                        parts.extend(record.members.iter().map(|member| member.ty));
                    }
                }
                _ => parts.extend(self.enclosing_type(ty)),
            }
            found.extend(parts.into_iter().filter(|&part| part != origin && seen.insert(part)));
        }
        found.truncate(MAX_NEIGHBORS);
        found
    }

    /// The record in which a record or enum is declared.
    pub fn enclosing_type(&self, id: TypeId) -> Option<TypeId> {
        Some(self.id_of(self.enclosing_record(self.description_of(id)?)?))
    }

    /// Whether a type, in `parts[0]`, has in its name another type than the one that the origin,
    /// in `known[0]`, uses under that name. Each list goes on with the types that its first is made of.
    fn uses_other_namesake(&self, parts: &[TypeId], known: &[TypeId]) -> bool {
        // As a template argument, clang writes a function's own type without the function.
        let spelling_in = |outer: TypeId, ty: TypeId| {
            let (outer, full_name) = (self.type_name(outer), self.type_name(ty));
            let short_name = names::segments(full_name).pop().unwrap_or_default();
            [full_name, short_name].into_iter().find(|name| names::has_path(outer, name))
        };
        let is_defined = |ty: &TypeId| self.description_of(*ty).is_some();
        parts.iter().copied().filter(is_defined).any(|part| {
            let spelling = spelling_in(parts[0], part);
            if !self.type_name(parts[0]).contains(names::last_stem(self.type_name(part))) {
                return false;
            }
            let is_namesake = |&other: &TypeId| {
                self.type_name(other) == self.type_name(part)
                    || spelling.is_some() && spelling_in(known[0], other) == spelling
            };
            let mut namesakes =
                known.iter().copied().filter(is_defined).filter(is_namesake).peekable();
            namesakes.peek().is_some() && !namesakes.any(|other| self.are_alike(other, part))
        })
    }

    /// Keeps the types from the units that also describe `origin`, or else from such modules.
    fn prefer_neighbors(&self, groups: &mut Vec<Group>, origin: TypeId) {
        let Some(own) = self.description_of(origin).filter(|_| groups.len() > 1) else { return };
        let (name, modules) = (self.type_name(origin), self.modules_of_type(origin));
        let mut copies = vec![own];
        if !names::is_private(name) {
            let namesakes = modules.iter().flat_map(|&module| self.definitions_in(module, name));
            copies.extend(namesakes.flat_map(|candidate| self.copies(&candidate)));
        }
        let shares_unit = |&member: &Description| {
            let is_beside = |&&copy: &&Description| self.same_unit(copy, member) == Some(true);
            copies.iter().filter(is_beside).any(|&copy| self.is_same_type(copy, own))
        };
        prefer(groups, |group| group.iter().any(shares_unit));
        prefer(groups, |group| group.iter().any(|member| modules.contains(&member.module)));
    }

    /// Whether two descriptions come from one unit. None if the debug info does not tell.
    pub(crate) fn same_unit(&self, a: Description, b: Description) -> Option<bool> {
        let unit = |it: Description| self.debug_info(it.module)?.unit_of(it.token);
        if a.module != b.module { Some(false) } else { Some(unit(a)? == unit(b)?) }
    }

    /// Every description that a candidate stands for.
    pub(super) fn copies(&self, candidate: &TypeCandidate) -> Vec<Description> {
        self.copies_of(candidate.description(), &candidate.name)
    }

    pub(crate) fn copies_of(&self, first: Description, name: &str) -> Vec<Description> {
        let Some(info) = self.debug_info(first.module) else { return Vec::new() };
        let tokens = info.copies(self, first.token, names::last_stem(name));
        tokens.into_iter().map(|token| Description { token, ..first }).collect()
    }

    /// The descriptions that are worth comparing: first those in the unit of `origin`, then some of the rest.
    pub(super) fn sample(
        &self,
        candidates: &[TypeCandidate],
        origin: Option<TypeId>,
    ) -> Vec<Description> {
        let own = origin.and_then(|origin| self.description_of(origin));
        let is_near =
            |&copy: &Description| own.is_some_and(|own| self.same_unit(own, copy) == Some(true));
        let (mut near, mut far) = (Vec::new(), Vec::<Description>::new());
        for candidate in candidates {
            let (beside, others): (Vec<_>, Vec<_>) =
                self.copies(candidate).into_iter().partition(is_near);
            near.extend(beside);
            far.extend(others.iter().step_by(others.len().div_ceil(MAX_SAMPLED).max(1)));
        }
        near.extend(far);
        near
    }

    pub(super) fn group_by_type(&self, descriptions: Vec<Description>) -> Vec<Group> {
        let mut groups = Vec::<Group>::new();
        let void = |it: Description| match self
            .debug_info(it.module)
            .is_some_and(|info| info.is_c(it.token))
        {
            true => VoidPointer::Matches,
            false => VoidPointer::Differs,
        };
        for described in descriptions {
            match groups.iter().position(|group| self.agree(group[0], described, void(described))) {
                Some(known) => groups[known].push(described),
                None if groups.len() < MAX_NAMESAKES => groups.push(vec![described]),
                None => break,
            }
        }
        groups
    }

    /// The type of the only group, or else an ambiguous type.
    pub(super) fn only_type(&self, name: &str, groups: &[Group]) -> Option<TypeId> {
        let first = self.id_of(groups.first()?[0]);
        if groups.len() == 1 {
            return Some(first);
        }
        let mut places: Vec<_> =
            groups.iter().take(4).filter_map(|it| self.place_of(it[0])).collect();
        places.dedup();
        let places =
            if places.len() > 1 { format!(", in {}", places.join(" and ")) } else { String::new() };
        let count = groups.len();
        let message = format!(
            "the type '{name}' is ambiguous: the program has {count} different types of that name{places}; \
             to choose, cast with decltype(e), where e has the type that you mean"
        );
        Some(self.types.ambiguous(name.into(), self.types.slot(first).language, message))
    }

    /// The file and line at which a record or enum is defined, or else its module.
    pub fn place_of_type(&self, id: TypeId) -> Option<String> {
        self.place_of(self.description_of(self.strip(id))?)
    }

    /// The types that a candidate stands for. C units may agree on a struct's size and line and yet
    /// point to different types from it.
    pub fn resolve_all(&self, candidate: &TypeCandidate) -> Vec<TypeId> {
        let own = candidate.description();
        let mut all = vec![self.id_of(own)];
        if self.debug_info(own.module).is_some_and(|info| info.is_c(own.token)) {
            let copies = self.sample(std::slice::from_ref(candidate), None);
            all.extend(copies.into_iter().map(|copy| self.id_of(copy)));
        }
        all
    }

    /// The file and line of a definition, or else its module.
    fn place_of(&self, described: Description) -> Option<String> {
        let source = self.debug_info(described.module)?.declared_at(described.token);
        Some(source.map_or_else(|| self.modules()[described.module].name(), |it| it.to_string()))
    }

    pub(super) fn id_of(&self, described: Description) -> TypeId {
        let info = self.debug_info(described.module);
        info.map_or(TypeId::UNKNOWN, |info| info.type_id(self, described.token))
    }

    /// Of `members`, which are named as if they were declared in `owner`, the first that is
    /// declared in it rather than in a namesake of it.
    pub(crate) fn member_of(
        &self,
        owner: TypeId,
        mut members: Vec<Description>,
    ) -> Option<Description> {
        let own = self.description_of(owner)?;
        let is_private = names::is_private(self.type_name(owner));
        members.retain(|&member| !is_private || self.same_unit(own, member) != Some(false));
        members.sort_by_cached_key(|&member| self.same_unit(own, member) != Some(true));
        let is_inside = |&member: &Description| {
            self.enclosing_record(member).map(|it| self.is_same_type(it, own))
        };
        let members = &members[..members.len().min(MAX_NAMESAKES)];
        // A PDB does not say which record a static member belongs to, so there it must be the only one.
        let only =
            || Some(*members.first()?).filter(|it| members.len() == 1 && is_inside(it).is_none());
        members.iter().copied().find(|it| is_inside(it) == Some(true)).or_else(only)
    }
}

/// Drops the choices that are not `preferred`, unless that would drop them all.
pub(super) fn prefer<T>(choices: &mut Vec<T>, preferred: impl Fn(&T) -> bool) {
    if choices.len() > 1 && choices.iter().any(&preferred) {
        choices.retain(preferred);
    }
}
