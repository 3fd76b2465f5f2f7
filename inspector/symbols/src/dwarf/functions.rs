//! Which unit, function and inlined calls an address lies in. Addresses here are the file's.

use std::ops::Range;

use gimli::{Abbreviation, DwTag};

use super::DwarfInfo;
use super::die::{Cursor, Die};
use super::units::Unit;
use crate::ranges::RangeMap;

/// How deep blocks and inlined calls may lie in each other.
pub(super) const MAX_BLOCKS: usize = 1024;

impl<'a> Die<'a> {
    /// The addresses of its code. A function is entered at the start of the first.
    pub(super) fn ranges(&self) -> impl Iterator<Item = Range<u64>> + use<'a> {
        let unit = self.unit;
        let ranges = unit
            .part
            .all()
            .die_ranges(&unit.raw, &self.entry)
            .into_iter()
            .flatten()
            .map_while(Result::ok);
        ranges.filter(|range| !unit.is_discarded(range.begin)).map(|range| range.begin..range.end)
    }

    pub(super) fn has_code(&self) -> bool {
        self.has(gimli::DW_AT_low_pc) || self.has(gimli::DW_AT_ranges)
    }

    pub(super) fn covers(&self, address: u64) -> bool {
        self.ranges().any(|range| range.contains(&address))
    }

    /// Every entry within it that is `wanted`, leaving out all within those that are `closed`.
    pub(super) fn descendants(
        &self,
        wanted: impl Fn(&Abbreviation) -> bool,
        closed: impl Fn(&Abbreviation) -> bool,
    ) -> Vec<Die<'a>> {
        let mut found = Vec::new();
        let mut scan = || {
            let mut cursor = Cursor::new(self.unit, self.end)?;
            let mut depth = usize::from(self.entry.has_children);
            while depth > 0 {
                let offset = cursor.offset();
                let Some(abbreviation) = cursor.raw.read_abbreviation().ok()? else {
                    depth -= 1;
                    continue;
                };
                if wanted(abbreviation) {
                    found.push(Die::read(self.units, self.unit, offset)?);
                }
                if closed(abbreviation) {
                    cursor.skip(abbreviation)?;
                } else {
                    cursor.raw.skip_attributes(abbreviation.attributes()).ok()?;
                    depth += usize::from(abbreviation.has_children());
                }
            }
            Some(())
        };
        // What precedes the damage still holds.
        let _ = scan();
        found
    }
}

fn has(abbreviation: &Abbreviation, name: gimli::DwAt) -> bool {
    abbreviation.attributes().iter().any(|spec| spec.name() == name)
}

fn is_block(tag: DwTag) -> bool {
    matches!(tag, gimli::DW_TAG_lexical_block | gimli::DW_TAG_try_block | gimli::DW_TAG_catch_block)
}

impl DwarfInfo {
    /// The unit with the entries for the code at `address`.
    pub(super) fn unit_at(&self, address: u64) -> Option<&Unit> {
        // The table is quick to read, but some compilers leave their units out of it.
        let listed = self.listed_units.get_or_init(|| self.units.listed_ranges()).get(address);
        let scan = || {
            let roots = self.units.with_code().filter_map(|unit| self.units.root(unit.index));
            roots.flat_map(|root| root.ranges().zip(std::iter::repeat(root.unit.index))).collect()
        };
        let index = listed.or_else(|| self.all_units.get_or_init(scan).get(address))?;
        self.units.get(self.units.splits.get(&index).copied().unwrap_or(index))
    }

    /// The function, not inlined, whose code is at `address`.
    pub(super) fn function_at(&self, address: u64) -> Option<Die<'_>> {
        let unit = self.unit_at(address)?;
        let functions: &RangeMap<_> = unit.functions.get_or_init(|| {
            let is_function = |entry: &Abbreviation| entry.tag() == gimli::DW_TAG_subprogram;
            let wanted = |entry: &Abbreviation| {
                is_function(entry)
                    && (has(entry, gimli::DW_AT_low_pc) || has(entry, gimli::DW_AT_ranges))
            };
            let closed =
                |entry: &Abbreviation| is_function(entry) && has(entry, gimli::DW_AT_declaration);
            let all = self
                .units
                .root(unit.index)
                .map(|root| root.descendants(wanted, closed))
                .unwrap_or_default();
            all.iter()
                .flat_map(|function| function.ranges().zip(std::iter::repeat(function.at())))
                .collect()
        });
        self.units.die(functions.get(address)?)
    }

    /// The inlined calls at `address`, innermost first, and last the function that they are in.
    pub(super) fn functions_at(&self, address: u64) -> Vec<Die<'_>> {
        let mut functions: Vec<_> = self.function_at(address).into_iter().collect();
        while let Some(outer) = functions.last().filter(|_| functions.len() < MAX_BLOCKS) {
            let inlined = |block: &Die<'_>| {
                let mut calls = block.children(|tag| tag == gimli::DW_TAG_inlined_subroutine);
                calls.find(|call| call.covers(address)).map(|call| call.at())
            };
            let Some(inner) = blocks_at(outer, address).iter().find_map(inlined) else { break };
            let Some(inner) = self.units.die(inner) else { break };
            functions.push(inner);
        }
        functions.reverse();
        functions
    }
}

/// A function, and then the blocks of it that hold `address`, each before those within it.
pub(super) fn blocks_at<'a>(function: &Die<'a>, address: u64) -> Vec<Die<'a>> {
    let mut blocks = vec![function.clone()];
    let mut next = 0;
    while let Some(outer) = blocks.get(next).filter(|_| next < MAX_BLOCKS) {
        // A block without addresses was merged into the one around it.
        let inner =
            outer.children(is_block).filter(|block| !block.has_code() || block.covers(address));
        blocks.extend(inner);
        next += 1;
    }
    blocks
}
