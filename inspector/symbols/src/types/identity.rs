//! Decides whether two descriptions are of one type.
//!
//! Every unit describes the types that it uses, so most types are described many times, and equal
//! descriptions must share an id. A name does not decide this: two files, functions or libraries
//! may each have an `Item`, and then each has its own `Box<Item>` and `Box<Item>::Node` too. So
//! descriptions are compared by structure: their own [`Outline`]s, then those of the types that
//! they hold, point to, take as template arguments or are nested in.

use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};

use super::arena::Body;
use super::{Kind, Language, TypeId, fingerprint};
use crate::format::{Outline, Token};
use crate::{Symbols, lock, names};

/// How many types are compared beyond those that a record refers to directly, nearest first.
/// Without a limit, one comparison could read most of a large program's debug info.
const MAX_COMPARED: usize = 128;
/// Past this many different types with one name and one outline, no more descriptions are merged.
const MAX_LOOKALIKES: u64 = 256;

/// One description of a type, in a module's debug info.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Description {
    pub(crate) module: usize,
    pub(crate) token: Token,
}

pub(crate) type OutlineCache = Mutex<HashMap<Description, Option<Arc<Outline>>>>;

/// How a `void *` member compares with a pointer to something else.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum VoidPointer {
    Differs,
    /// A C header often hides a private type in this way, as glibc's does in `FILE`. Both
    /// descriptions are then of the type that the name means.
    Matches,
}

/// What comparing two outlines shows.
enum Comparison {
    Different,
    /// They are the same if each of these pairs is.
    SameIf(Vec<(Description, Description)>),
}

impl Symbols {
    /// The id for a record or enum that a debug format has met: that of an earlier description of
    /// the same type, or else a new one.
    pub(crate) fn intern_definition(
        &self,
        name: String,
        language: Language,
        described: Description,
    ) -> TypeId {
        let Description { module, token } = described;
        let intern =
            |identity| self.types.deferred(name.clone(), language, identity, module, token);
        if !names::is_private(&name)
            && let Some(outline) = self.outline(described)
        {
            for variant in 0..MAX_LOOKALIKES {
                let id = intern(fingerprint((outline.shape, variant)));
                if self.description_of(id).is_some_and(|it| self.is_same_type(it, described)) {
                    self.types.note_module(id, module);
                    return id;
                }
            }
        }
        intern(fingerprint(described))
    }

    /// The description from which a record or enum is read.
    pub(crate) fn description_of(&self, id: TypeId) -> Option<Description> {
        match self.types.slot(id).body {
            Body::Deferred { module, token } => Some(Description { module, token }),
            Body::Known { .. } => None,
        }
    }

    /// Whether nothing tells two types apart. Unlike `==`, this also holds for the copies that
    /// several units have of a type in a header's anonymous namespace, and for two compilers' spellings.
    pub fn are_alike(&self, a: TypeId, b: TypeId) -> bool {
        let (a, b) = (self.strip(a), self.strip(b));
        let described = self.description_of(a).zip(self.description_of(b));
        a == b || described.is_some_and(|(a, b)| self.is_same_type(a, b))
    }

    /// Whether two ids are one type to the compiler, as far as the debug info shows: their names
    /// agree in any spelling, and they are [alike](Self::are_alike) or one is only declared.
    pub fn is_same(&self, a: TypeId, b: TypeId) -> bool {
        let (a, b) = (self.strip(a), self.strip(b));
        let (left, right) = (self.type_name(a), self.type_name(b));
        let is_declared = |id| self.types.slot(id).declared_in.get().is_some();
        let has_same_name =
            || names::stems(left) == names::stems(right) && names::matcher(left)(right);
        a == b || has_same_name() && (is_declared(a) || is_declared(b) || self.are_alike(a, b))
    }

    /// The record in which a type or a static member is declared.
    pub(crate) fn enclosing_record(&self, inner: Description) -> Option<Description> {
        Some(Description {
            token: self.debug_info(inner.module)?.enclosing_record(inner.token)?,
            ..inner
        })
    }

    /// Whether two descriptions agree, and so do those of the records around them.
    pub(crate) fn is_same_type(&self, a: Description, b: Description) -> bool {
        self.agree(a, b, VoidPointer::Differs)
    }

    pub(super) fn agree(&self, a: Description, b: Description, void: VoidPointer) -> bool {
        let outer = |&(a, b): &_| self.enclosing_record(a).zip(self.enclosing_record(b));
        let levels = std::iter::successors(Some((a, b)), outer).take(super::MAX_DEPTH);
        levels.take_while(|(a, b)| a != b).all(|(a, b)| self.has_same_structure(a, b, void))
    }

    fn has_same_structure(&self, a: Description, b: Description, void: VoidPointer) -> bool {
        let (mut queue, mut seen) = (vec![(a, b)], HashSet::default());
        let (mut next, mut limit) = (0, 1);
        while let Some(&(a, b)) = queue.get(next).filter(|_| next < limit) {
            let Comparison::SameIf(parts) = self.compare_outlines(a, b, void) else { return false };
            queue.extend(parts.into_iter().filter(|&(a, b)| a != b && seen.insert((a, b))));
            if next == 0 {
                limit = queue.len() + MAX_COMPARED;
            }
            next += 1;
        }
        true
    }

    fn compare_outlines(&self, a: Description, b: Description, void: VoidPointer) -> Comparison {
        let (Some(left), Some(right)) = (self.outline(a), self.outline(b)) else {
            return Comparison::Different;
        };
        match (left.shape, right.shape) {
            _ if left.name != right.name => Comparison::Different,
            (Some(left_shape), Some(right_shape)) if left_shape != right_shape => {
                Comparison::Different
            }
            (Some(_), Some(_)) => {
                let pairs = |left: &[Token], right: &[Token]| -> Vec<_> {
                    let (left, right) = (left.iter(), right.iter());
                    let in_module = |of: Description| move |&token| Description { token, ..of };
                    left.map(in_module(a)).zip(right.map(in_module(b))).collect()
                };
                // GCC leaves the arguments of some templates out.
                let has_arguments = left.arguments.len() == right.arguments.len();
                let mut parts = if has_arguments {
                    pairs(&left.arguments, &right.arguments)
                } else {
                    Vec::new()
                };
                parts.extend(pairs(&left.parts, &right.parts));
                for pointees in left.pointees.iter().zip(&right.pointees) {
                    match pointees {
                        (Some(left), Some(right)) if left.path == right.path => {
                            parts.extend(pairs(left.end.as_slice(), right.end.as_slice()));
                        }
                        (None, None) => {}
                        (None, _) | (_, None) if void == VoidPointer::Matches => {}
                        _ => return Comparison::Different,
                    }
                }
                Comparison::SameIf(parts)
            }
            (None, None) if a.module == b.module => {
                match (self.defining_unit(a), self.defining_unit(b)) {
                    (left, right) if left == right => Comparison::SameIf(Vec::new()),
                    _ => self.compare_with_declaration(a, b),
                }
            }
            (None, _) => self.compare_with_declaration(a, b),
            (_, None) => self.compare_with_declaration(b, a),
        }
    }

    /// A declaration stands for what its own module defines by that name, or for anything if that is nothing.
    fn compare_with_declaration(&self, declared: Description, other: Description) -> Comparison {
        let Some(info) = self.debug_info(declared.module) else { return Comparison::Different };
        let slot = self.types.slot(info.type_id(self, declared.token));
        // Within a module, C++'s one-definition rule saves the search.
        if slot.language == Language::Cpp && declared.module == other.module {
            return Comparison::SameIf(Vec::new());
        }
        let namesakes = self.definitions_in(declared.module, &slot.name);
        let definitions: Vec<_> = match self.defining_unit(declared) {
            Some(unit) => {
                let copies = namesakes.iter().flat_map(|it| self.copies(it));
                copies.filter(|copy| info.unit_of(copy.token) == Some(unit)).collect()
            }
            // Two C structs may share their size and line, and so their entry among the names.
            None if slot.language == Language::C => {
                let (mut copies, mut shapes) = (self.sample(&namesakes, None), HashSet::default());
                copies.retain(|&copy| shapes.insert(self.outline(copy).and_then(|it| it.shape)));
                copies
            }
            None => namesakes.iter().map(|it| it.description()).collect(),
        };
        Comparison::SameIf(definitions.into_iter().map(|it| (it, other)).collect())
    }

    /// For a C declaration with several namesakes, the unit that is known to have its definition.
    fn defining_unit(&self, declared: Description) -> Option<u64> {
        let info = self.debug_info(declared.module).filter(|info| info.is_c(declared.token))?;
        let mut id = info.type_id(self, declared.token);
        while let Some(&(Kind::Typedef(target) | Kind::Qualified { target, .. })) =
            self.types.known_kind(id)
        {
            id = target;
        }
        self.types.slot(id).declared_in.get()?.unit
    }

    pub(super) fn outline(&self, described: Description) -> Option<Arc<Outline>> {
        if let Some(known) = lock(&self.outlines).get(&described) {
            return known.clone();
        }
        let outline = self.debug_info(described.module)?.outline(described.token).map(Arc::new);
        lock(&self.outlines).insert(described, outline.clone());
        outline
    }
}
