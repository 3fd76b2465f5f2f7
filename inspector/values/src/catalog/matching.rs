//! Finds the layouts whose patterns match a type, in the order in which they are tried.

use std::cmp::Reverse;

use foldhash::HashMap;
use rookscope_schema::pattern::{self, Capture};
use rookscope_schema::plan::{LayoutPlan, Plan};
use rookscope_schema::{Pattern, Span, TypeName};
use rookscope_symbols::{Kind, TypeId};

use crate::catalog::Catalog;
use crate::catalog::{builtin, superseded};
use crate::types::Aliases;

/// Layouts that were lowered together.
pub(crate) struct LayoutSet {
    pub(crate) plan: Plan,
    is_built_in: bool,
    /// The patterns in the order in which they are tried, each with its layout.
    ranked: Vec<(Pattern, usize)>,
    /// Positions in `ranked`. Patterns without a stem are under the empty one.
    by_stem: HashMap<String, Vec<usize>>,
}

impl LayoutSet {
    pub(crate) fn new(plan: Plan, is_built_in: bool) -> Self {
        let ranked: Vec<_> =
            plan.ranked().into_iter().map(|(it, layout)| (it.clone(), layout)).collect();
        let mut by_stem = HashMap::<_, Vec<_>>::default();
        for (rank, (pattern, _)) in ranked.iter().enumerate() {
            by_stem
                .entry(pattern::stem(&pattern.name).unwrap_or("").into())
                .or_default()
                .push(rank);
        }
        LayoutSet { plan, is_built_in, ranked, by_stem }
    }

    /// The patterns that may match a name with this stem, each with its layout's position.
    fn patterns(
        &self,
        stem: Option<&str>,
    ) -> impl Iterator<Item = (&LayoutSet, &Pattern, usize)> + use<'_> {
        let with_stem = |stem| self.by_stem.get(stem).into_iter().flatten().copied();
        let mut ranks: Vec<_> = with_stem("").chain(stem.into_iter().flat_map(with_stem)).collect();
        ranks.sort_unstable();
        ranks.into_iter().map(move |rank| (self, &self.ranked[rank].0, self.ranked[rank].1))
    }
}

/// Whose a layout is. Layouts are tried in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    User,
    BuiltIn,
    /// See [`Superseded`](super::Superseded).
    Superseded,
}

/// A layout whose pattern matches a type.
pub(crate) struct MatchingLayout<'i> {
    pub(crate) layout: &'i LayoutPlan,
    /// The layout's position in its plan.
    pub(crate) position: usize,
    pub(crate) pattern: &'i Pattern,
    pub(crate) subject: Subject,
    pub(crate) origin: Origin,
}

impl MatchingLayout<'_> {
    /// A built-in layout is lowered once for each stem of its patterns, so only its source identifies it.
    fn is(&self, layout: &LayoutPlan, is_built_in: bool) -> bool {
        let [own, other] = [self.layout, layout].map(|it| it.patterns.first().map(|it| &it.span));
        match is_built_in && self.origin == Origin::BuiltIn {
            true => own.and_then(Span::position) == other.and_then(Span::position),
            false => std::ptr::eq(self.layout, layout),
        }
    }
}

/// The type that a layout is bound to, and what its pattern captured.
#[derive(Clone)]
pub(crate) struct Subject {
    /// Stripped; `void` where there is none.
    pub(crate) ty: TypeId,
    pub(crate) captures: Vec<Capture>,
    /// A built-in layout names nothing in other modules, so those need not be read when it fails.
    pub(crate) is_built_in: bool,
}

impl Catalog {
    /// The typedefs that lead to a type, outermost first, and then the type, with their names.
    pub(crate) fn names_of(&self, ty: TypeId) -> Vec<TypeName> {
        let parsed = |id| TypeName::from_debug_name(self.types.symbols.type_name(id));
        let (mut names, mut at) = (Vec::new(), ty);
        loop {
            at = match self.types.symbols.ty(at).kind {
                Kind::Typedef(target) => {
                    names.push(parsed(at));
                    target
                }
                Kind::Qualified { target, .. } => target,
                _ => break,
            };
        }
        names.push(parsed(self.types.info(ty).stripped));
        names
    }

    /// Whether a user's pattern matches a type's name.
    pub(crate) fn matches(&self, pattern: &TypeName, name: &TypeName) -> bool {
        pattern::matches(pattern, name, &Aliases { types: &self.types, follow: true }).is_some()
    }

    /// What a pattern captures of a type's name. None if it does not match.
    pub(crate) fn captures(
        &self,
        pattern: &Pattern,
        name: &TypeName,
        is_built_in: bool,
    ) -> Option<Vec<Capture>> {
        pattern::matches(&pattern.name, name, &Aliases { types: &self.types, follow: !is_built_in })
    }

    /// The layouts that match a type or a typedef that leads to it. The user's come before the
    /// built-in ones. Among each, the outermost name is first, and then the most specific pattern.
    pub(crate) fn matching(&self, ty: TypeId) -> Vec<MatchingLayout<'_>> {
        let (mut found, names) = (Vec::<MatchingLayout>::new(), self.names_of(ty));
        for (at, name) in names.iter().enumerate() {
            let stem = pattern::stem(name);
            let mut patterns: Vec<_> = self.user.patterns(stem).collect();
            for set in builtin::sets_for(name, &self.is_on) {
                patterns.extend(set.patterns(stem));
            }
            patterns.sort_by_cached_key(|(set, it, _)| {
                (set.is_built_in, Reverse((pattern::specificity(&it.name), it.priority)))
            });
            for (set, pattern, position) in patterns {
                let (layout, is_built_in) = (&set.plan.layouts[position], set.is_built_in);
                let origin = match is_built_in {
                    true => Origin::BuiltIn,
                    false if !self.superseded.contains(&pattern.span) => Origin::User,
                    false if superseded::is_for_part(pattern) => continue,
                    false => Origin::Superseded,
                };
                if let Some(mut captures) = self.captures(pattern, name, is_built_in)
                    && found.iter().all(|earlier| !earlier.is(layout, is_built_in))
                {
                    // A typedef's template arguments are not those of the type that it names.
                    captures
                        .iter_mut()
                        .filter(|_| at + 1 < names.len())
                        .for_each(|it| it.route = None);
                    let subject =
                        Subject { ty: self.types.info(ty).stripped, captures, is_built_in };
                    found.push(MatchingLayout { layout, position, pattern, subject, origin });
                }
            }
        }
        found.sort_by_key(|it| it.origin);
        found
    }
}
