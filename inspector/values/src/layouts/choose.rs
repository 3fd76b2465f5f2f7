//! Chooses the layout of a type: the first that matches it, or one of its bases, and binds.

use std::collections::BTreeMap;

use foldhash::HashSet;
use rookscope_memory::ByteOrder;
use rookscope_schema::Pattern;
use rookscope_symbols::{Kind, TypeId};

use crate::base::{LayoutId, lock};
use crate::bind::{BindError, Binder, View};
use crate::catalog::{MatchingLayout, Origin};
use crate::eval::FastReader;
use crate::layouts::Layouts;
use crate::types::{Member, Repr, Route, Subobject, TypeInfo};

/// The layout that a type is shown with.
pub(crate) struct ChosenLayout {
    pub(crate) layout: LayoutId,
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
    /// The members of the derived class that are not in that base.
    pub(crate) members: Vec<Member>,
}

impl Layouts {
    /// The layouts that have been chosen so far: the user's first, then by file and pattern.
    pub(crate) fn used(&self) -> Vec<UsedLayout> {
        let mut used = BTreeMap::<_, HashSet<_>>::new();
        for (_, ChosenLayout { layout, ty, pattern, .. }) in &self.choices {
            let file = pattern.span.position().map_or("", |(file, ..)| file);
            let key = (self.catalog.bound(*layout).is_built_in, file, pattern.name.to_string());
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

    /// The layout of the type `ty`, whose `info` the caller has at hand, in a view.
    #[inline]
    pub(crate) fn choice(&self, info: &TypeInfo, ty: TypeId, view: u16) -> Option<&ChosenLayout> {
        let position = match info.choice.get() {
            Some(&known) if view == 0 => known,
            _ => self.choose_once(info, ty, view),
        };
        Some(&self.choices[position?])
    }

    /// No lock is held while binding, so two threads may both bind; one result is kept.
    #[cold]
    fn choose_once(&self, info: &TypeInfo, ty: TypeId, view: u16) -> Option<usize> {
        if view == 0 {
            let chosen = self.choose(ty, None);
            return *info.choice.get_or_init(|| chosen);
        }
        if let Some(&known) = lock(&self.view_choices).get(&(ty, view)) {
            return known;
        }
        let name = self.catalog.view_name(view);
        let chosen = self.choose(ty, Some(&name));
        *lock(&self.view_choices).entry((ty, view)).or_insert(chosen)
    }

    fn choose(&self, ty: TypeId, view: Option<&str>) -> Option<usize> {
        // Its name matches the patterns of what it refers to, which is what gets the layout.
        if let Kind::Reference(_) = self.symbols.ty(self.types.info(ty).stripped).kind {
            return None;
        }
        let mut errors = Vec::new();
        let mut choice = self.first_that_binds(ty, view, false, &mut errors);
        if choice.is_none() && errors.iter().any(|error| error.is_omitted) {
            choice = self.first_that_binds(ty, view, true, &mut Vec::new());
        }
        if choice.is_none()
            && let Some(error) = BindError::most_useful(errors)
        {
            self.warn_that_none_binds(ty, &error);
        }
        choice.map(|choice| self.choices.push(choice))
    }

    /// With `is_partial`, a child that needs a type which the debug info lacks is shown as an
    /// error.
    fn first_that_binds(
        &self,
        ty: TypeId,
        view: Option<&str>,
        is_partial: bool,
        errors: &mut Vec<BindError>,
    ) -> Option<ChosenLayout> {
        let bind = if is_partial { Binder::partial_layout } else { Binder::layout };
        let stripped = self.types.info(ty).stripped;
        for (class, found) in self.layouts_to_try(ty) {
            if !found.layout.views.admit(view) {
                continue;
            }
            let body = &found.layout.body;
            match bind(&self.catalog, &self.memory, body, found.subject, View::One(view)) {
                Ok((layout, notes)) => {
                    let is_wanted = found.origin != Origin::Superseded;
                    for note in notes.iter().filter(|note| is_wanted && !note.is_error) {
                        self.warnings.add_about_layout(self.symbols.type_name(stripped), note);
                    }
                    return Some(ChosenLayout {
                        layout: self.catalog.keep(layout),
                        inherited: class.map(|base| self.inherited(ty, base)),
                        ty: stripped,
                        pattern: found.pattern.clone(),
                    });
                }
                Err(_) if found.origin == Origin::Superseded => {}
                Err(error) => errors.push(error),
            }
        }
        None
    }

    /// The layouts to try, in order, each with the base class that it is for, if any. The user's
    /// layout for a base comes before a built-in one for the class itself.
    fn layouts_to_try(&self, ty: TypeId) -> Vec<(Option<Subobject>, MatchingLayout<'_>)> {
        let mut all: Vec<_> = self.catalog.matching(ty).into_iter().map(|it| (None, it)).collect();
        for base in self.types.class_and_bases(ty).into_iter().skip(1) {
            let found = self.catalog.matching(base.ty).into_iter().filter(|it| !it.pattern.exact);
            all.extend(found.map(|it| (Some(base.clone()), it)));
        }
        all.sort_by_key(|(_, found)| found.origin);
        all
    }

    fn warn_that_none_binds(&self, ty: TypeId, why: &BindError) {
        let described = self.symbols.ty(self.types.info(ty).stripped);
        let (name, place) = (&described.name, why.diagnostic.span.location());
        let cause = &why.diagnostic.message;
        let is_built_in =
            self.layouts_to_try(ty).iter().all(|(_, found)| found.origin != Origin::User);
        // The user cannot mend a built-in layout, and needs one line for all instantiations.
        self.warnings.add_about_type(if !is_built_in {
            format!("'{name}' is shown raw, since no layout binds: {place}: {cause}")
        } else if why.lacks_definition || why.is_omitted {
            without_arguments(&format!("'{name}' is shown raw: {cause}"))
        } else {
            let name = without_arguments(name);
            format!("'{name}' is shown raw: its built-in layout does not fit this version")
        });
    }

    fn inherited(&self, derived: TypeId, base: Subobject) -> Inherited {
        let inside = self.types.class_and_bases(base.ty);
        let is_outside = |member: &&Member| inside.iter().all(|it| it.ty != member.owner);
        let members = self.types.members_of(derived).iter().filter(is_outside).cloned().collect();
        Inherited { ty: base.ty, route: base.route, members }
    }

    /// The fast path for a type's values, if its layout has one.
    pub(crate) fn fast_reader(&self, ty: TypeId) -> Option<FastReader<'_>> {
        let info = self.types.info(ty);
        if info.repr != (Repr::Record { has_vtable: false })
            || self.memory.arch.byte_order != ByteOrder::Little
        {
            return None;
        }
        let choice = self.choice(info, ty, 0).filter(|it| it.inherited.is_none())?;
        FastReader::new(&self.types, self.catalog.bound(choice.layout))
    }
}

/// The text with `…` in place of each list of template arguments.
fn without_arguments(text: &str) -> String {
    let (mut short, mut depth) = (String::new(), 0_usize);
    for letter in text.chars() {
        match (letter, depth) {
            ('<', 0) => short += "<…>",
            (_, 0) => short.push(letter),
            _ => {}
        }
        depth = (depth + usize::from(letter == '<')).saturating_sub(usize::from(letter == '>'));
    }
    short
}
