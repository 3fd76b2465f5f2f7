//! Checks the user's layouts against each instantiation in a program.
//!
//! A layout that does not bind is reported only if a user would lose something by it. Files often
//! hold one layout for each version of a library, or for each kind of argument, and only one of
//! those is meant to bind.

use rookscope_schema::plan::{Body, Child, Guarded};
use rookscope_schema::{Diagnostic, Pattern, Span, TypeName, Views, near_miss, pattern};
use rookscope_symbols::{TypeCandidate, TypeId};
use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::bind::{Binder, View};
use crate::catalog::{MatchingLayout, Subject};
use crate::layouts::Layouts;

/// What is wrong with a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingKind {
    /// It names a member or type that is not there.
    DoesNotBind,
    /// The program has no type that it describes.
    MatchesNothing,
    /// It binds, but another layout is chosen for every type that it binds to.
    Shadowed,
    /// It binds, but may not show all, or just what, its author meant.
    Caveat,
}

/// One thing to mend.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What is wrong.
    pub kind: FindingKind,
    /// The place in the layout, and the cause for the first of `types`.
    pub diagnostic: Diagnostic,
    /// The instantiations that it affects, in order of name.
    pub types: Vec<String>,
}

/// The result of [`Inspector::lint_program`](crate::Inspector::lint_program).
#[derive(Clone, Debug, Default)]
pub struct Lint {
    /// In the order of the files and their lines.
    pub findings: Vec<Finding>,
    /// How many of the program's types a layout matches.
    pub types: usize,
}

/// How one layout binds to one type.
pub struct BindOutcome {
    /// A position in the layouts of its plan.
    layout: usize,
    pattern: Span,
    /// If it binds, the binder's notes: optional statements that were dropped, and warnings.
    pub result: Result<Vec<Diagnostic>, Diagnostic>,
}

/// The program's records, by name.
struct Records(Vec<(TypeName, TypeCandidate)>);

impl Layouts {
    /// Binds the user's layouts and allocators to each type of the program that they match.
    pub(crate) fn lint_program(&self) -> Lint {
        let records = self.symbols.records(0).into_iter();
        let records = Records(records.map(|r| (TypeName::from_debug_name(&r.name), r)).collect());
        let layouts = &self.catalog.user.plan.layouts;

        let patterns = layouts.iter().flat_map(|layout| &layout.patterns);
        let mut tried = Vec::new();
        for (name, ty) in self.candidates(&records, patterns) {
            let outcomes = self.bind_all(ty, false);
            tried.extend((!outcomes.is_empty()).then_some((name, ty, outcomes)));
        }
        let all = || tried.iter().flat_map(|(.., outcomes)| outcomes);
        let matched: HashSet<_> = all().map(|outcome| outcome.layout).collect();
        let of_use: HashSet<_> = all().filter(|o| o.result.is_ok()).map(|o| o.layout).collect();

        let mut lint = Lint { findings: Vec::new(), types: tried.len() };
        for (name, ty, outcomes) in &tried {
            let chosen = outcomes.iter().find_map(|outcome| outcome.result.as_ref().ok());
            for caveat in chosen.into_iter().flatten().filter(|note| !note.is_error) {
                lint.add(FindingKind::Caveat, caveat, Some(name));
            }
            for (rank, outcome) in outcomes.iter().enumerate() {
                if let Err(why) = &outcome.result
                    && !self.is_excused(outcomes, rank, of_use.contains(&outcome.layout))
                {
                    let namesakes = Namesakes::of(self, (name, *ty), outcome.layout, &tried);
                    if let Some(caveat) = namesakes.caveat(name, &outcome.pattern, why) {
                        lint.add(FindingKind::Caveat, &caveat, Some(name));
                        continue;
                    }
                    let others = self.every_mistake(*ty, outcome.layout);
                    for mistake in std::iter::once(why.clone()).chain(others) {
                        let mistake = namesakes.with_place(name, mistake);
                        lint.add(FindingKind::DoesNotBind, &mistake, Some(name));
                    }
                }
            }
        }
        for (index, layout) in layouts.iter().enumerate() {
            if !matched.contains(&index) {
                let first = &layout.patterns[0];
                lint.add_unmatched(&first.span, &first.name, &records);
            }
        }
        for (index, layout) in layouts.iter().enumerate() {
            // Member functions are found in any layout, chosen or not.
            if layout.methods.is_empty() {
                lint.findings.extend(self.shadowed(index, &tried));
            }
        }
        self.lint_allocators(&records, &mut lint);
        // Nobody can mend Microsoft's file, and it names many types that no one program has. An entry
        // that does not bind is worth a warning, unless a built-in layout is there for the type.
        let has_built_in = |name: &String| {
            let ty = tried.iter().find(|it| it.0 == *name).map(|it| it.1);
            let mut found = ty.into_iter().flat_map(|ty| self.catalog.matching(ty));
            found.any(|it| it.subject.is_built_in)
        };
        lint.findings.retain_mut(|finding| {
            if !self.catalog.superseded.contains(&finding.diagnostic.span) {
                return true;
            }
            finding.diagnostic.is_error = false;
            finding.types.retain(|name| !has_built_in(name));
            finding.kind == FindingKind::DoesNotBind && !finding.types.is_empty()
        });
        lint.findings
            .sort_by(|a, b| a.diagnostic.span.position().cmp(&b.diagnostic.span.position()));
        lint
    }

    /// Binds each layout that matches a type, in order, for all views.
    pub(crate) fn bind_all(&self, ty: TypeId, with_built_in: bool) -> Vec<BindOutcome> {
        let outcome = |MatchingLayout { layout, position, pattern, subject, .. }| {
            let bound =
                Binder::layout(&self.catalog, &self.memory, &layout.body, subject, View::All);
            let result = bound.map(|(_, notes)| notes).map_err(|error| error.diagnostic);
            BindOutcome { layout: position, pattern: pattern.span.clone(), result }
        };
        let found = self.catalog.matching(ty).into_iter();
        found.filter(|found| with_built_in || !found.subject.is_built_in).map(outcome).collect()
    }

    /// All the statements of a layout that do not bind. Binding stops at the first one unless it is
    /// optional, so this makes them all optional.
    fn every_mistake(&self, ty: TypeId, layout: usize) -> Vec<Diagnostic> {
        let mut body = self.catalog.user.plan.layouts[layout].body.clone();
        make_optional(&mut body);
        let found = self
            .catalog
            .matching(ty)
            .into_iter()
            .find(|found| std::ptr::eq(found.layout, &self.catalog.user.plan.layouts[layout]));
        let bound = found.and_then(|it| {
            Binder::layout(&self.catalog, &self.memory, &body, it.subject, View::All).ok()
        });
        bound.into_iter().flat_map(|(_, notes)| notes).filter(|note| note.is_error).collect()
    }

    /// The program's types that the patterns might match, in order of name.
    fn candidates<'a>(
        &self,
        records: &Records,
        patterns: impl Iterator<Item = &'a Pattern>,
    ) -> BTreeSet<(String, TypeId)> {
        let symbols = &self.symbols;
        let names: Vec<_> = patterns.map(|pattern| &pattern.name).collect();
        let stems: HashSet<_> = names.iter().map(|name| pattern::stem(name)).collect();
        let fits = |name| stems.contains(&None) || stems.contains(&pattern::stem(name));
        let mut found: Vec<_> =
            records.0.iter().filter(|r| fits(&r.0)).map(|r| r.1.clone()).collect();
        // Enums, typedefs, and the records that two units define differently.
        for path in names.into_iter().filter_map(path_of).collect::<BTreeSet<_>>() {
            found.extend(symbols.types_named(&path).take_while(|found| found.module == 0));
        }
        let types = found.iter().flat_map(|candidate| symbols.resolve_all(candidate));
        types.map(|ty| (symbols.type_name(ty).to_owned(), ty)).collect()
    }

    fn pattern_of(&self, outcome: &BindOutcome) -> Option<&Pattern> {
        let mut patterns = self.catalog.user.plan.layouts[outcome.layout].patterns.iter();
        patterns.find(|each| each.span.position() == outcome.pattern.position())
    }

    /// Reports a layout that is never chosen, unless its author meant it as a fallback.
    fn shadowed(
        &self,
        layout: usize,
        tried: &[(String, TypeId, Vec<BindOutcome>)],
    ) -> Option<Finding> {
        let views = |outcome: &BindOutcome| &self.catalog.user.plan.layouts[outcome.layout].views;
        let (mut first, mut types) = (None, Vec::new());
        for (name, _, outcomes) in tried {
            let mut binding = outcomes.iter().filter(|it| it.result.is_ok());
            let Some(own) = binding.clone().find(|it| it.layout == layout) else { continue };
            let has_its_views =
                |it: &&BindOutcome| views(it) == views(own) || *views(it) == Views::default();
            let winner = binding.find(has_its_views).filter(|it| it.layout != layout)?;
            let (own, winner) = (self.pattern_of(own)?, self.pattern_of(winner)?);
            if !is_fallback(own, winner) {
                first.get_or_insert((own, winner));
                types.push(name.clone());
            }
        }
        let (own, winner) = first?;
        let reason = match pattern::specificity(&own.name) < pattern::specificity(&winner.name) {
            true => "is more specific",
            false => "comes first",
        };
        let message = format!(
            "this layout is never used: for '{}', '{}' at {} {reason}",
            types[0],
            winner.name,
            winner.span.location()
        );
        let diagnostic = Diagnostic::warning(own.span.clone(), message);
        Some(Finding { kind: FindingKind::Shadowed, diagnostic, types })
    }

    /// Whether another layout stands in, as intended, for the one at `rank`, which does not bind.
    fn is_excused(&self, outcomes: &[BindOutcome], rank: usize, binds_elsewhere: bool) -> bool {
        let layout = |outcome: &BindOutcome| &self.catalog.user.plan.layouts[outcome.layout];
        let specificity =
            |outcome| self.pattern_of(outcome).map(|it| pattern::specificity(&it.name));
        let failed = &outcomes[rank];
        let view = layout(failed).views.only.first().map(String::as_str);
        outcomes.iter().enumerate().any(|(other_rank, other)| {
            let is_alternative = specificity(other) == specificity(failed)
                && layout(other).views == layout(failed).views;
            other.result.is_ok()
                && layout(other).views.admit(view)
                && (other_rank < rank || binds_elsewhere || is_alternative)
        })
    }

    fn lint_allocators(&self, records: &Records, lint: &mut Lint) {
        for plan in &self.catalog.user.plan.allocators {
            let bind = |ty, captures| {
                let subject = Subject { ty, captures, is_built_in: false };
                Binder::allocator(&self.catalog, &self.memory, plan, subject, true).err()
            };
            let Some(first) = plan.instances.first() else {
                let is_absent =
                    |name: &&TypeName| self.symbols.find_type(&name.to_string()).is_none();
                match (bind(TypeId::VOID, Vec::new()), plan.header.as_ref().filter(is_absent)) {
                    (Some(_), Some(header)) => lint.add_unmatched(&plan.span, header, records),
                    (Some(why), None) => lint.add(FindingKind::DoesNotBind, &why, None),
                    (None, _) => {}
                }
                continue;
            };
            let mut is_matched = false;
            for (name, ty) in self.candidates(records, plan.instances.iter()) {
                let actual = TypeName::from_debug_name(&name);
                let captures =
                    plan.instances.iter().find_map(|it| self.catalog.captures(it, &actual, false));
                is_matched |= captures.is_some();
                if let Some(why) = captures.and_then(|it| bind(self.symbols.strip(ty), it)) {
                    lint.add(FindingKind::DoesNotBind, &why, Some(&name));
                }
            }
            if !is_matched {
                lint.add_unmatched(&first.span, &first.name, records);
            }
        }
    }
}

/// How a type that a layout does not bind to relates to the others of its name.
#[derive(Default)]
struct Namesakes {
    /// Where the type is defined, if another of its name is defined elsewhere.
    place: Option<String>,
    /// Where one is defined that the layout binds to, if it binds to none from `place`.
    fitting: Option<String>,
}

impl Namesakes {
    /// `tried` is in order of name.
    fn of(
        layouts: &Layouts,
        (name, ty): (&String, TypeId),
        layout: usize,
        tried: &[(String, TypeId, Vec<BindOutcome>)],
    ) -> Self {
        let place_of = |ty| layouts.symbols.place_of_type(ty);
        let Some(own) = place_of(ty) else { return Namesakes::default() };
        let from = tried.partition_point(|it| it.0 < *name);
        let (mut has_other, mut fitting) = (false, Vec::new());
        for (_, other, outcomes) in tried[from..].iter().take_while(|it| it.0 == *name) {
            let Some(place) = place_of(*other) else { continue };
            has_other |= place != own;
            if outcomes.iter().any(|it| it.layout == layout && it.result.is_ok()) {
                fitting.push(place);
            }
        }
        let fitting = fitting.first().filter(|_| !fitting.contains(&own)).cloned();
        Namesakes { place: has_other.then_some(own), fitting }
    }

    /// A pattern cannot tell namesakes apart, so it is no error that a layout fits only one of them.
    fn caveat(&self, name: &str, pattern: &Span, why: &Diagnostic) -> Option<Diagnostic> {
        let (place, fitting) = self.place.as_ref().zip(self.fitting.as_ref())?;
        let message = format!(
            "this binds to the '{name}' of {fitting}, but not to that of {place}: {}",
            why.message
        );
        Some(Diagnostic::warning(pattern.clone(), message))
    }

    fn with_place(&self, name: &str, mut mistake: Diagnostic) -> Diagnostic {
        if let Some(place) = &self.place {
            mistake.message += &format!(" (for the '{name}' of {place})");
        }
        mistake
    }
}

impl Lint {
    /// One mistake is one finding, however many instantiations it breaks.
    fn add(&mut self, kind: FindingKind, why: &Diagnostic, ty: Option<&str>) {
        let is_same = |found: &Finding| {
            found.kind == kind && found.diagnostic.span.position() == why.span.position()
        };
        let at = self.findings.iter().position(is_same).unwrap_or_else(|| {
            let diagnostic = why.clone();
            self.findings.push(Finding { kind, diagnostic, types: vec![] });
            self.findings.len() - 1
        });
        let types = &mut self.findings[at].types;
        types.extend(ty.filter(|ty| types.last().is_none_or(|last| last != ty)).map(str::to_owned));
    }

    fn add_unmatched(&mut self, span: &Span, name: &TypeName, records: &Records) {
        let mut message = format!("'{name}' matches no type in the program");
        if let Some(near) = records.near(name) {
            message += &format!("; did you mean '{near}'?");
        }
        let diagnostic = Diagnostic::warning(span.clone(), message);
        self.findings.push(Finding {
            kind: FindingKind::MatchesNothing,
            diagnostic,
            types: vec![],
        });
    }
}

impl Records {
    /// A type in the same scope with nearly this name, or else one with this name in another scope.
    fn near(&self, name: &TypeName) -> Option<&str> {
        let path = path_of(name)?;
        let (stem, scope) = path.split_last()?;
        let (mut neighbours, mut namesake) = (BTreeMap::new(), None);
        for (other, record) in &self.0 {
            let Some(other_stem) = pattern::stem(other) else { continue };
            if other_stem.len().abs_diff(stem.len()) > 1 {
                continue;
            }
            if path_of(other).is_some_and(|other| other[..other.len() - 1] == *scope) {
                neighbours.entry(other_stem).or_insert(record.name.as_str());
            } else if other_stem == *stem && !record.name.starts_with("std::") {
                namesake = namesake.or(Some(record.name.as_str()));
            }
        }
        // The same name with other arguments is an instantiation that this program has no use for.
        if neighbours.contains_key(stem) {
            return None;
        }
        near_miss(stem, neighbours.keys()).map(|near| neighbours[near]).or(namesake)
    }
}

/// Whether the author of `own` evidently meant it to lose against `winner`.
fn is_fallback(own: &Pattern, winner: &Pattern) -> bool {
    let [file, winners_file] = [own, winner].map(|it| it.span.position().map(|(file, ..)| file));
    let is_more_general = pattern::specificity(&own.name) < pattern::specificity(&winner.name);
    // Natvis files repeat an entry in several spellings, of which Visual Studio accepts only one.
    let is_natvis = file.is_some_and(|file| file.to_lowercase().ends_with(".natvis"));
    own.priority < winner.priority
        || own.priority == winner.priority && file == winners_file && (is_more_general || is_natvis)
}

/// Makes each required statement optional, and removes those that already are.
fn make_optional(body: &mut Body) {
    fn each<T>(statements: &mut Vec<Guarded<T>>) {
        statements.retain_mut(|it| !std::mem::replace(&mut it.guard.optional, true));
    }
    each(&mut body.checks);
    each(&mut body.summaries);
    each(&mut body.texts);
    each(&mut body.ignores);
    each(&mut body.children);
    let Body { sizes, capacities, strides, pointers, owns, .. } = body;
    [sizes, capacities, strides, pointers, owns].into_iter().for_each(each);
    for child in &mut body.children {
        if let Child::Group { body, .. } = &mut child.item {
            make_optional(body);
        }
    }
}

/// The names of a type and its scopes, outermost first and without arguments.
fn path_of(name: &TypeName) -> Option<Vec<&str>> {
    let TypeName::Named { scope, name, .. } = name else { return None };
    let mut path = scope.as_deref().map_or(Some(Vec::new()), path_of)?;
    path.push(name);
    Some(path)
}
