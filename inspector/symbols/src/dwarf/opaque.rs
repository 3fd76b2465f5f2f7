//! Finds which of several namesakes a C unit means by a struct that it only declares.
//!
//! C lets each file have its own `struct entry`, so the name does not decide. A header does. If the
//! header has a typedef of the struct or a record that points to it, then every unit that uses that
//! typedef or record describes it, with the header's path and line. In the unit that defines the
//! struct, the description leads to the definition.

use foldhash::HashSet;

use super::Context;
use super::die::{Die, DieRef, is_record};
use super::index::{Entry, kind};
use super::outline::end_of;
use crate::format::DebugInfo;
use crate::lock;
use crate::types::MAX_SAMPLED;

impl Context<'_> {
    /// The unit with the definition that `declaration` stands for. None if the module has no
    /// namesakes to choose from, or if the headers lead to none of them or to several.
    pub(super) fn defining_unit(&self, declaration: &Die<'_>) -> Option<u64> {
        let (units, name) = (&self.info.units, declaration.name()?);
        self.has_namesakes(&name).then_some(())?;
        let defining: HashSet<_> = self
            .records_called(&name)
            .flat_map(|entry| entry.copies())
            .map(|copy| copy.unit)
            .collect();

        let root = units.root(declaration.at().unit)?;
        let mut found = Vec::new();
        for witness in root.children(|tag| tag == gimli::DW_TAG_typedef || is_record(tag)) {
            if record_used_by(&witness, &name).is_none_or(|it| it.at() != declaration.at()) {
                continue;
            }
            let Some((own_name, place)) = witness.name().zip(place_of(&witness)) else { continue };
            let copies = self.index().with_stem(&own_name).flat_map(|entry| entry.copies());
            let copies = copies.filter(|copy: &DieRef| defining.contains(&copy.unit));
            for copy in copies.filter_map(|copy| units.die(copy)) {
                if copy.tag() == witness.tag()
                    && let Some(definition) = record_used_by(&copy, &name)
                    && !definition.flag(gimli::DW_AT_declaration)
                    && place_of(&copy).as_ref() == Some(&place)
                {
                    found.push(definition);
                }
            }
        }
        // A definition in a header has a copy in each unit that uses it.
        let identity = |it: &Die<'_>| (place_of(it), it.number(gimli::DW_AT_byte_size));
        let first = found.iter().min_by_key(|it| it.at().unit)?;
        let wanted = identity(first);
        found.iter().all(|it| identity(it) == wanted).then_some(())?;
        self.info.unit_of(first.at().into())
    }

    fn records_called<'n>(&'n self, name: &'n str) -> impl Iterator<Item = Entry<'n>> {
        self.index().with_stem(name).filter(|entry| entry.kind() == kind::RECORD)
    }

    /// Whether records of this name are defined in several places. The index has one entry for
    /// all that agree in size and line, so their files are compared too.
    fn has_namesakes(&self, name: &str) -> bool {
        if let Some(&known) = lock(&self.info.has_namesakes).get(name) {
            return known;
        }
        let has_several_files = |entry: Entry<'_>| {
            let copies: Vec<_> = entry.copies().collect();
            let sampled = copies.iter().step_by(copies.len().div_ceil(MAX_SAMPLED).max(1));
            let mut places = sampled.filter_map(|&copy| place_of(&self.info.units.die(copy)?));
            copies.len() > 1 && places.next().is_some_and(|first| places.any(|it| it != first))
        };
        let answer = self.records_called(name).nth(1).is_some()
            || self.records_called(name).any(has_several_files);
        lock(&self.info.has_namesakes).insert(name.into(), answer);
        answer
    }
}

/// The record called `name` to which a typedef, or a member of a record, leads.
fn record_used_by<'a>(user: &Die<'a>, name: &str) -> Option<Die<'a>> {
    let is_it = |die: &Die<'_>| is_record(die.tag()) && die.name().is_some_and(|it| it == name);
    let holder = match user.tag() {
        gimli::DW_TAG_typedef => match end_of(user)? {
            end if is_it(&end) => return Some(end),
            // A struct without a name of its own is known by its typedef.
            end if !end.has(gimli::DW_AT_name) => end,
            _ => return None,
        },
        _ => user.clone(),
    };
    let members = holder.children(|tag| tag == gimli::DW_TAG_member);
    members.filter_map(|member| end_of(&member)).find(is_it)
}

/// The file and line of a declaration. Units in different folders spell one path differently.
fn place_of(die: &Die<'_>) -> Option<(Vec<String>, u64)> {
    let source = die.source(gimli::DW_AT_decl_file, gimli::DW_AT_decl_line)?;
    let mut path = Vec::<String>::new();
    for part in source.file.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || path.pop_if(|last| last != "..").is_none() {
            path.push(part.into());
        }
    }
    Some((path, source.line))
}
