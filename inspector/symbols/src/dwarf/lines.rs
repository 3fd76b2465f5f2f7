//! A unit's source files, and which line each instruction comes from.

use std::sync::OnceLock;

use gimli::AttributeValue;

use super::Reader;
use super::die::Die;
use super::units::{Unit, Units};
use crate::{Checksum, Source};

#[derive(Default)]
pub(super) struct Lines {
    program: Option<gimli::IncompleteLineProgram<Reader>>,
    folder: String,
    rows: OnceLock<Vec<LineRow>>,
}

/// The line of the instructions from `address` to the next row. 0 where a run of code ends.
struct LineRow {
    address: u64,
    file: u32,
    line: u32,
}

/// Of several rows at one address, the last describes the instruction. The others mark statements
/// that were optimised away, or the start of an inlined function.
fn read_rows(unit: &Unit, program: gimli::IncompleteLineProgram<Reader>) -> Vec<LineRow> {
    let (mut all, mut sequence) = (Vec::new(), Vec::<LineRow>::new());
    let mut rows = program.rows();
    while let Ok(Some((_, row))) = rows.next_row() {
        let line =
            if row.end_sequence() { 0 } else { row.line().map_or(0, |line| line.get() as u32) };
        if line == 0 && !row.end_sequence() {
            continue;
        }
        sequence.pop_if(|last| last.address == row.address());
        sequence.push(LineRow { address: row.address(), file: row.file_index() as u32, line });
        if row.end_sequence() {
            let is_kept = !unit.is_discarded(sequence[0].address);
            all.extend(sequence.drain(..).filter(|_| is_kept));
        }
    }
    all.sort_by_key(|row| (row.address, row.line != 0));
    all
}

impl Units {
    /// The unit that has the line table of `unit`, and that table.
    fn lines<'a>(&'a self, unit: &'a Unit) -> Option<(&'a Unit, &'a Lines)> {
        let unit = unit.skeleton.map_or(Some(unit), |skeleton| self.get(skeleton))?;
        let read = || {
            let root = self.root(unit.index)?;
            let AttributeValue::DebugLineRef(offset) = root.value(gimli::DW_AT_stmt_list)? else {
                return None;
            };
            let program = unit
                .part
                .all()
                .debug_line
                .program(offset, unit.raw.header.address_size(), None, None)
                .ok();
            let folder =
                String::from_utf8_lossy(root.string(gimli::DW_AT_comp_dir).unwrap_or_default())
                    .into();
            Some(Lines { program, folder, rows: OnceLock::new() })
        };
        Some((unit, unit.lines.get_or_init(|| read().unwrap_or_default())))
    }

    /// The line of the instruction at an address of the file.
    pub(super) fn line_at(&self, unit: &Unit, address: u64) -> Option<Source> {
        let (unit, lines) = self.lines(unit)?;
        let rows = lines.rows.get_or_init(|| {
            lines.program.clone().map(|program| read_rows(unit, program)).unwrap_or_default()
        });
        let row = rows[..rows.partition_point(|row| row.address <= address)]
            .last()
            .filter(|row| row.line != 0)?;
        Some(Source { file: self.file_name(unit, row.file.into())?, line: row.line.into() })
    }

    /// The addresses of the code at a line and column. This reads the unit's whole table.
    pub(super) fn code_at(
        &self,
        unit: &Unit,
        place: (u64, u64),
    ) -> Option<Vec<std::ops::Range<u64>>> {
        let mut rows = self.lines(unit)?.1.program.clone()?.rows();
        let (mut found, mut start) = (Vec::new(), None);
        while let Ok(Some((_, row))) = rows.next_row() {
            found.extend(start.take().map(|start| start..row.address()));
            let is_there = matches!(row.column(), gimli::ColumnType::Column(it) if it.get() == place.1)
                && row.line().is_some_and(|line| line.get() == place.0);
            start = (is_there && !row.end_sequence()).then(|| row.address());
        }
        Some(found)
    }

    pub(super) fn checksum(&self, unit: &Unit, file: &str) -> Option<Checksum> {
        let header = self.lines(unit)?.1.program.as_ref()?.header();
        let mut indexes = (0..=header.file_names().len() as u64).filter(|_| header.file_has_md5());
        let index = indexes.find(|&index| self.file_name(unit, index).as_deref() == Some(file))?;
        Some(*header.file(index)?.md5()).filter(|hash| *hash != [0; 16]).map(Checksum::Md5)
    }

    fn file_name(&self, unit: &Unit, index: u64) -> Option<String> {
        let (unit, lines) = self.lines(unit)?;
        let header = lines.program.as_ref()?.header();
        let file = header.file(index)?;
        let text = |value| unit.string(value).map(String::from_utf8_lossy);
        // Folder 0 is the compiler's own.
        let folder = file.directory(header).and_then(text).filter(|folder| *folder != lines.folder);
        let parts = [Some(lines.folder.as_str().into()), folder, Some(text(file.path_name())?)];
        Some(parts.into_iter().flatten().fold(String::new(), |path, part| {
            if path.is_empty() || part.starts_with('/') {
                part.into()
            } else {
                format!("{path}/{}", part.trim_start_matches("./"))
            }
        }))
    }
}

impl Die<'_> {
    /// The place that a pair of attributes gives, here or in the entries that this one completes.
    pub(super) fn source(&self, file: gimli::DwAt, line: gimli::DwAt) -> Option<Source> {
        let first_with = self.first_with(file)?;
        let file = self.units.file_name(first_with.unit, first_with.number(file)?)?;
        Some(Source { file, line: self.first_with(line)?.number(line)? })
    }
}
