//! Finds the layout of a type.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rookscope_memory::Os;
use rookscope_schema::pattern::{self, Capture};
use rookscope_schema::plan::{LayoutPlan, Plan};
use rookscope_schema::{Diagnostic, Pattern, Span, TypeName};
use rookscope_symbols::{Kind, Language, TypeId};

use crate::bind::{Binder, Mistake, Subject, View};
use crate::body::{Body, BodyId};
use crate::class::Class;
use crate::inspector::lock;
use crate::members::{Ancestor, Route};
use crate::search::Aliases;
use crate::{Inspector, Member, builtin};

/// Layouts that were lowered together.
pub(crate) struct Library {
    pub(crate) plan: Plan,
    is_built_in: bool,
    /// The patterns in the order in which they are tried, each with its layout.
    ranked: Vec<(Pattern, usize)>,
    /// Positions in `ranked`. Patterns without a stem are under the empty one.
    by_stem: HashMap<String, Vec<usize>>,
}

impl Library {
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
        Library { plan, is_built_in, ranked, by_stem }
    }

    fn patterns(
        &self,
        stem: Option<&str>,
    ) -> impl Iterator<Item = (&Library, &Pattern, usize)> + use<'_> {
        let with_stem = |stem| self.by_stem.get(stem).into_iter().flatten().copied();
        let mut ranks: Vec<_> = with_stem("").chain(stem.into_iter().flat_map(with_stem)).collect();
        ranks.sort_unstable();
        ranks.into_iter().map(move |rank| (self, &self.ranked[rank].0, self.ranked[rank].1))
    }
}

/// A layout whose pattern matches a type.
pub(crate) struct Match<'i> {
    pub(crate) layout: &'i LayoutPlan,
    /// Of the layout in its plan.
    position: usize,
    pub(crate) pattern: &'i Pattern,
    pub(crate) subject: Subject,
}

/// The layout that a type is shown with.
pub(crate) struct Choice {
    pub(crate) body: BodyId,
    pub(crate) inherited: Option<Inherited>,
    /// The type, without typedefs, and the pattern that matched it.
    ty: TypeId,
    pattern: Pattern,
}

/// A pattern whose layout has been chosen for at least one type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UsedLayout {
    pub pattern: String,
    pub file: String,
    pub is_built_in: bool,
    /// For how many types it was chosen.
    pub types: usize,
}

/// The base that has the layout.
pub(crate) struct Inherited {
    pub(crate) ty: TypeId,
    pub(crate) route: Route,
    /// Those outside that base.
    pub(crate) members: Vec<Member>,
}

/// How one layout binds to one type.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Unless it is built in, a position in the plan's layouts.
    pub layout: usize,
    pub pattern: Span,
    pub is_built_in: bool,
    /// If it binds, why each `optional` statement that was dropped does not.
    pub result: Result<Vec<Diagnostic>, Diagnostic>,
}

impl Inspector {
    /// Binds every layout that matches a type, in the order in which they are tried, for all views.
    pub fn lint(&self, ty: TypeId) -> Vec<Outcome> {
        let outcome = |Match { layout, position, pattern, subject }: Match| {
            let is_built_in = subject.is_built_in;
            let bound = Binder::layout(self, &layout.body, subject, View::All);
            let result = bound.map(|(_, dropped)| dropped).map_err(|mistake| mistake.diagnostic);
            Outcome { layout: position, pattern: pattern.span.clone(), is_built_in, result }
        };
        self.matching(ty).into_iter().map(outcome).collect()
    }

    /// The layouts that have been chosen so far: the user's first, then by file and pattern.
    pub fn layouts_used(&self) -> Vec<UsedLayout> {
        let mut used = BTreeMap::<_, HashSet<_>>::new();
        for (_, Choice { body, ty, pattern, .. }) in &self.choices {
            let file = pattern.span.position().map_or("", |(file, ..)| file);
            let key = (self.bodies[*body as usize].is_built_in, file, pattern.name.to_string());
            used.entry(key).or_default().insert(ty);
        }
        let used = used.into_iter().map(|((is_built_in, file, pattern), types)| UsedLayout {
            pattern,
            file: file.to_owned(),
            is_built_in,
            types: types.len(),
        });
        used.collect()
    }

    /// The typedefs that lead to a type, outermost first, and then the type, with their names.
    pub(crate) fn names_of(&self, ty: TypeId) -> Vec<TypeName> {
        let parsed = |id| TypeName::from_debug_name(self.symbols.type_name(id));
        let (mut names, mut at) = (Vec::new(), ty);
        loop {
            at = match self.symbols.ty(at).kind {
                Kind::Typedef(target) => {
                    names.push(parsed(at));
                    target
                }
                Kind::Qualified { target, .. } => target,
                _ => break,
            };
        }
        names.push(parsed(self.class(ty).bare));
        names
    }

    pub(crate) fn captures(
        &self,
        pattern: &Pattern,
        name: &TypeName,
        is_built_in: bool,
    ) -> Option<Vec<Capture>> {
        pattern::matches(&pattern.name, name, &Aliases { inspector: self, follow: !is_built_in })
    }

    pub(crate) fn matching(&self, ty: TypeId) -> Vec<Match<'_>> {
        let (mut found, names) = (Vec::<Match>::new(), self.names_of(ty));
        for (at, name) in names.iter().enumerate() {
            let stem = pattern::stem(name);
            let libraries = stem.into_iter().flat_map(builtin::libraries_for);
            let mut patterns: Vec<_> = self.user.patterns(stem).collect();
            for library in libraries {
                patterns.extend(library.patterns(stem));
            }
            patterns.sort_by_cached_key(|(library, it, _)| {
                (library.is_built_in, Reverse((pattern::specificity(&it.name), it.priority)))
            });
            for (library, pattern, position) in patterns {
                let (layout, is_built_in) = (&library.plan.layouts[position], library.is_built_in);
                if let Some(mut captures) = self.captures(pattern, name, is_built_in)
                    && found.iter().all(|earlier| !std::ptr::eq(earlier.layout, layout))
                {
                    // A typedef's template arguments are not those of the type that it names.
                    captures
                        .iter_mut()
                        .filter(|_| at + 1 < names.len())
                        .for_each(|it| it.route = None);
                    let subject = Subject { ty: self.class(ty).bare, captures, is_built_in };
                    found.push(Match { layout, position, pattern, subject });
                }
            }
        }
        found
    }

    #[inline]
    pub(crate) fn choice(&self, class: &Class, ty: TypeId, view: u16) -> Option<&Choice> {
        let position = match class.choice.get() {
            Some(&known) if view == 0 => known,
            _ => self.choose_once(class, ty, view),
        };
        Some(&self.choices[position?])
    }

    /// No lock is held while binding, so two threads may both bind; one result is kept.
    #[cold]
    fn choose_once(&self, class: &Class, ty: TypeId, view: u16) -> Option<usize> {
        if view == 0 {
            let chosen = self.choose(ty, None);
            return *class.choice.get_or_init(|| chosen);
        }
        if let Some(&known) = lock(&self.view_choices).get(&(ty, view)) {
            return known;
        }
        let name = lock(&self.views)[usize::from(view) - 1].clone();
        let chosen = self.choose(ty, Some(&name));
        *lock(&self.view_choices).entry((ty, view)).or_insert(chosen)
    }

    fn choose(&self, ty: TypeId, view: Option<&str>) -> Option<usize> {
        // Its name matches the patterns of what it refers to, which is what gets the layout.
        if let Kind::Reference(_) = self.symbols.ty(self.class(ty).bare).kind {
            return None;
        }
        let (mut mistakes, mut are_all_built_in) = (Vec::new(), true);
        for (at, ancestor) in self.lineage(ty).into_iter().enumerate() {
            let is_base = at > 0;
            for found in self.matching(if is_base { ancestor.ty } else { ty }) {
                let layout = found.layout;
                if is_base && found.pattern.exact || !layout.views.admit(view) {
                    continue;
                }
                are_all_built_in &= found.subject.is_built_in;
                match Binder::layout(self, &layout.body, found.subject, View::One(view)) {
                    Ok((body, _)) => {
                        let inherited = is_base.then(|| self.inherited(ty, ancestor));
                        let (body, pattern) = (self.keep(body), found.pattern.clone());
                        let ty = self.class(ty).bare;
                        return Some(self.choices.push(Choice { body, inherited, ty, pattern }));
                    }
                    Err(mistake) => mistakes.push(mistake),
                }
            }
        }
        if let Some(Diagnostic { span, message, .. }) =
            Mistake::most_telling(mistakes).map(|it| it.diagnostic)
        {
            let name = self.symbols.type_name(self.class(ty).bare);
            let is_cxx = self.symbols.ty(self.class(ty).bare).language == Language::Cpp;
            let remedy = match are_all_built_in && is_cxx && self.arch.os == Os::Windows {
                true => ". For Microsoft's standard library, give its STL.natvis with --layout",
                false => "",
            };
            self.warn(format!(
                "'{name}' is shown raw, since no layout binds: {}: {message}{remedy}",
                span.location()
            ));
        }
        None
    }

    pub(crate) fn keep(&self, body: Body) -> BodyId {
        self.bodies.push(body) as BodyId
    }

    fn inherited(&self, derived: TypeId, base: Ancestor) -> Inherited {
        let inside = self.lineage(base.ty);
        let is_outside = |member: &&Member| inside.iter().all(|it| it.ty != member.owner);
        let members = self.members_of(derived).iter().filter(is_outside).cloned().collect();
        Inherited { ty: base.ty, route: base.route, members }
    }
}
