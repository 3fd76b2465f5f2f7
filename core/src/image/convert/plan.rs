//! Matches the program's types with an image's, by name. The result has one `Step` for each pair of
//! types, which says where the parts of the program's type lie in a stored value.

use crate::image::compare::{differs, same_types};
use crate::image::describe::Description;
use crate::image::types::{Argument, Field, Kind, Type, TypeIndex, TypeTable, Variant};
use std::collections::{HashMap, VecDeque};

/// What a type's `#[reflect(...)]` attributes say about reading it.
#[derive(Debug)]
pub struct Rules {
    /// Only the fields and variants that have an alias or a default.
    pub members: &'static [MemberRule],
    /// The positions of the generic arguments that must not change.
    pub exact_arguments: &'static [usize],
    /// Whether a field is left out of images.
    pub skips_a_field: bool,
}

/// The attributes of one field or variant.
#[derive(Debug)]
pub struct MemberRule {
    /// Empty in a struct.
    pub variant: &'static str,
    /// Empty for the variant itself.
    pub field: &'static str,
    /// Its earlier names.
    pub aliases: &'static [&'static str],
    /// Whether an image may lack it.
    pub has_default: bool,
}

impl Rules {
    pub(in crate::image) const NONE: Rules =
        Rules { members: &[], exact_arguments: &[], skips_a_field: false };

    /// A member's aliases, and whether it has a default.
    fn of(&self, variant: &str, field: &str) -> (&'static [&'static str], bool) {
        let rule = self.members.iter().find(|rule| (rule.variant, rule.field) == (variant, field));
        rule.map_or((&[], false), |rule| (rule.aliases, rule.has_default))
    }
}

/// The steps, of which the first is the root's.
pub(super) struct Plan(pub(super) Vec<Step>);

/// How to read one stored type as one of the program's.
pub(super) struct Step {
    pub(super) stored_type: TypeIndex,
    pub(super) stored_size: u64,
    /// Whether the stored bytes are those of the program's type, so that a plain one can be copied.
    pub(super) unchanged: bool,
    pub(super) parts: Parts,
}

pub(super) enum Parts {
    /// A number, a `bool`, a `char` or a string. Only an integer can be signed.
    None { signed: bool },
    /// One for each of the program's fields; `None` where the image lacks it.
    Fields(Vec<Option<Part>>),
    /// The stored variants that the program still has, in order of their tags.
    Variants { tag_size: u64, variants: Vec<VariantStep> },
    /// The step of an array's, a sequence's or a pointer's elements.
    Elements(usize),
    /// A slot of a map or set.
    Entries { key: Part, value: Part, stride: u64 },
}

/// Where a value lies in the stored value that holds it, and its step.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) offset: u64,
    pub(super) step: usize,
}

pub(super) struct VariantStep {
    pub(super) tag: u64,
    /// Its position in the program's enum.
    pub(super) position: usize,
    pub(super) step: usize,
}

/// The bits that a tag of `size` bytes has for this variant.
pub(super) fn tag_bits(variant: &Variant, size: u64) -> u64 {
    variant.discriminant as u64 & u64::MAX >> (64 - 8 * size)
}

struct Planner<'a> {
    program: &'a Description,
    stored: &'a TypeTable,
    steps: Vec<Step>,
    /// The step of each pair of the program's type and the stored one.
    known: HashMap<(TypeIndex, TypeIndex), usize>,
    /// The steps whose parts are still to be matched, with the path that first led to each.
    pending: VecDeque<(usize, String, TypeIndex)>,
}

type Planned<T> = Result<T, String>;

impl Plan {
    pub(super) fn new(program: &Description, stored: &TypeTable) -> Planned<Plan> {
        let (steps, known, pending) = Default::default();
        let mut planner = Planner { program, stored, steps, known, pending };
        planner.step_for("root".into(), program.types.root, stored.root);
        while let Some((step, path, ours)) = planner.pending.pop_front() {
            if planner.known.len() > program.types.pair_limit() {
                return Err("its types unfold without end".into());
            }
            let theirs = planner.steps[step].stored_type;
            planner.check_exact_arguments(&path, ours, theirs)?;
            let (parts, unmoved) = planner.match_types(&path, ours, theirs)?;
            let unchanged = unmoved && program.types[ours].size == stored[theirs].size;
            planner.steps[step] = Step { parts, unchanged, ..planner.steps[step] };
        }
        let mut plan = Plan(planner.steps);
        plan.propagate_changes();
        Ok(plan)
    }

    /// Clears `unchanged` for each step that has a changed part.
    fn propagate_changes(&mut self) {
        let mut found_more = true;
        while std::mem::take(&mut found_more) {
            for step in (0..self.0.len()).rev() {
                let is_changed = |part: usize| !self.0[part].unchanged;
                let has_changed_part = match &self.0[step].parts {
                    Parts::Fields(fields) => {
                        fields.iter().flatten().any(|part| is_changed(part.step))
                    }
                    Parts::Elements(element) => is_changed(*element),
                    _ => false,
                };
                found_more |= has_changed_part && std::mem::take(&mut self.0[step].unchanged);
            }
        }
    }
}

/// The last word of the name of one of this crate's containers.
fn container(ty: &Type) -> Option<&str> {
    let is_container =
        matches!(ty.kind, Kind::Struct(_)) && ty.name.starts_with("rookscope_core::");
    ty.name.rsplit("::").next().filter(|_| is_container)
}

fn field<'a>(ty: &'a Type, name: &str) -> Option<&'a Field> {
    let Kind::Struct(fields) = &ty.kind else { return None };
    fields.iter().find(|field| field.name == name)
}

fn type_argument(ty: &Type, position: usize) -> Option<TypeIndex> {
    match ty.arguments.get(position)? {
        Argument::Type(index) => Some(*index),
        Argument::Value(_) => None,
    }
}

/// The key, the value and the size of a slot of a map or set.
fn slot<'a>(types: &'a TypeTable, table: &'a Type) -> Option<(&'a Field, &'a Field, u64)> {
    let map = field(table, "map").map_or(table, |map| &types[map.ty]);
    let pair = &types[type_argument(&types[field(map, "elements")?.ty], 0)?];
    Some((field(pair, "key")?, field(pair, "value")?, pair.size))
}

/// Whether every value of the scalar `stored` is also one of `ours`.
fn widens(stored: &Type, ours: &Type) -> bool {
    match (&stored.kind, &ours.kind) {
        (Kind::Unsigned, Kind::Signed) => stored.size < ours.size,
        (stored_kind, our_kind) => stored_kind == our_kind && stored.size <= ours.size,
    }
}

impl Planner<'_> {
    fn add_step(&mut self, stored_type: TypeIndex, parts: Parts) -> usize {
        let stored_size = self.stored[stored_type].size;
        self.steps.push(Step { stored_type, stored_size, unchanged: false, parts });
        self.steps.len() - 1
    }

    fn step_for(&mut self, path: String, ours: TypeIndex, theirs: TypeIndex) -> usize {
        if let Some(&step) = self.known.get(&(ours, theirs)) {
            return step;
        }
        let step = self.add_step(theirs, Parts::None { signed: false });
        self.known.insert((ours, theirs), step);
        self.pending.push_back((step, path, ours));
        step
    }

    fn part_for(&mut self, path: String, ours: &Field, theirs: &Field) -> Part {
        Part { offset: theirs.offset, step: self.step_for(path, ours.ty, theirs.ty) }
    }

    fn check_exact_arguments(&self, path: &str, ours: TypeIndex, theirs: TypeIndex) -> Planned<()> {
        let (types, stored) = (&self.program.types, self.stored);
        for &position in self.program.rules(ours).exact_arguments {
            let (our_argument, their_argument) = type_argument(&types[ours], position)
                .zip(type_argument(&stored[theirs], position))
                .ok_or_else(|| differs(path, types, ours, stored, theirs))?;
            let name = types.name(our_argument);
            same_types(&name, types, our_argument, stored, their_argument).map_err(|problem| {
                format!("the contents of `{path}` depend on its `{name}`, which must not change: {problem}")
            })?;
        }
        Ok(())
    }

    /// Returns the parts, and whether each lies where the program has it.
    fn match_types(
        &mut self,
        path: &str,
        ours: TypeIndex,
        theirs: TypeIndex,
    ) -> Planned<(Parts, bool)> {
        let (types, stored) = (&self.program.types, self.stored);
        let (here, there, rules) = (&types[ours], &stored[theirs], self.program.rules(ours));
        let differs = || differs(path, types, ours, stored, theirs);
        let mut elements = |suffix| {
            let (ours, theirs) =
                type_argument(here, 0).zip(type_argument(there, 0)).ok_or_else(differs)?;
            Ok::<_, String>(Parts::Elements(self.step_for(format!("{path}{suffix}"), ours, theirs)))
        };
        if container(here) != container(there) {
            return Err(differs());
        }
        Ok(match (container(here), &here.kind, &there.kind) {
            (Some("String"), ..) => (Parts::None { signed: false }, false),
            (Some(name @ ("Map" | "Set")), ..) => {
                let ((our_key, our_value, _), (key, value, stride)) =
                    slot(types, here).zip(slot(stored, there)).ok_or_else(differs)?;
                let key_suffix = if name == "Map" { "[key]" } else { "[]" };
                let key = self.part_for(format!("{path}{key_suffix}"), our_key, key);
                let value = self.part_for(format!("{path}[value]"), our_value, value);
                (Parts::Entries { key, value, stride }, false)
            }
            (Some(_), ..) => (elements("[]")?, false),
            (_, Kind::Array, Kind::Array) if here.arguments[1] == there.arguments[1] => {
                (elements("[]")?, true)
            }
            (_, Kind::Struct(ours), Kind::Struct(theirs)) => {
                let parts = self.match_fields(path, rules, "", ours, theirs)?;
                let mut offsets = parts.iter().map(|part| part.map(|part| part.offset));
                let unmoved = ours.iter().all(|field| offsets.next() == Some(Some(field.offset)));
                (Parts::Fields(parts), unmoved)
            }
            (_, Kind::Enum { variants, .. }, Kind::Enum { tag, variants: their_variants }) => {
                let tag_size = stored[*tag].size;
                let mut steps = Vec::new();
                for (position, variant) in variants.iter().enumerate() {
                    let (path, name) = (format!("{path}.{}", variant.name), &*variant.name);
                    for stored_name in rules.of(name, "").0.iter().chain([&name]) {
                        let Some(old) = their_variants.iter().find(|old| old.name == *stored_name)
                        else {
                            continue;
                        };
                        let parts =
                            self.match_fields(&path, rules, name, &variant.fields, &old.fields)?;
                        let step = self.add_step(theirs, Parts::Fields(parts));
                        steps.push(VariantStep { tag: tag_bits(old, tag_size), position, step });
                    }
                }
                steps.sort_by_key(|variant| variant.tag);
                (Parts::Variants { tag_size, variants: steps }, false)
            }
            (_, Kind::Unsigned | Kind::Signed | Kind::Float | Kind::Bool | Kind::Char, _)
                if widens(there, here) =>
            {
                (Parts::None { signed: there.kind == Kind::Signed }, true)
            }
            _ => return Err(differs()),
        })
    }

    fn match_fields(
        &mut self,
        path: &str,
        rules: &Rules,
        variant: &str,
        ours: &[Field],
        theirs: &[Field],
    ) -> Planned<Vec<Option<Part>>> {
        let match_field = |field: &Field| {
            let (aliases, has_default) = rules.of(variant, &field.name);
            let mut found =
                theirs.iter().filter(|old| old.name == field.name || aliases.contains(&&*old.name));
            let own_path = format!("{path}.{}", field.name);
            match (found.next(), found.next()) {
                (Some(old), None) => Ok(Some(self.part_for(own_path, field, old))),
                (Some(first), Some(second)) => Err(format!(
                    "it has both `{path}.{}` and `{path}.{}`, and `{own_path}` stands for either",
                    first.name, second.name
                )),
                (None, _) if has_default => Ok(None),
                (None, _) => Err(format!(
                    "it lacks field `{own_path}`: mark that `#[reflect(default)]`, or give it an alias"
                )),
            }
        };
        ours.iter().map(match_field).collect()
    }
}
