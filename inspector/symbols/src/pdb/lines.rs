//! Source lines. A function's table has the lines of its own text; each inlined call has a table of its own.

use std::ops::Range;

use super::cursor::Cursor;
use super::info::PdbInfo;
use super::scopes::Scope;
use super::symbol::SectionOffset;
use crate::{Checksum, Source};

const LINES: u32 = 0xf2;
const FILES: u32 = 0xf4;
const INLINED_FUNCTIONS: u32 = 0xf6;
/// Lines that tell a debugger how to step, and are in no file.
const MARKERS: [u32; 3] = [0, 0xfe_efee, 0xf0_0f00];

/// A stretch of an inlined call's code.
pub(super) struct InlineRow {
    /// From the start of the function that it was inlined into.
    pub(super) code: Range<u32>,
    /// From the callee's first line.
    line: i64,
    /// The source file, if it is not the one in which the callee is defined.
    file: Option<u32>,
}

/// Decodes the binary annotations that list an inlined call's code and lines.
pub(super) fn inline_rows(mut program: Cursor) -> Vec<InlineRow> {
    let mut rows: Vec<InlineRow> = Vec::new();
    let (mut offset, mut line, mut file, mut is_open) = (0u32, 0, None, false);
    let signed =
        |value: u32| if value & 1 == 0 { i64::from(value >> 1) } else { -i64::from(value >> 1) };
    while let (Some(operation @ 1..), Some(operand)) =
        (compressed(&mut program), compressed(&mut program))
    {
        // How far to advance, and then the length of the row that starts there, if one does.
        let (advance, length) = match operation {
            3 => (operand, Some(None)),
            4 => (operand, None),
            11 => (operand & 0xf, Some(None)),
            12 => (compressed(&mut program).unwrap_or(0), Some(Some(operand))),
            _ => {
                match operation {
                    1 => offset = operand,
                    5 => file = Some(operand),
                    6 => line += signed(operand),
                    _ => {}
                }
                continue;
            }
        };
        line += if operation == 11 { signed(operand >> 4) } else { 0 };
        offset = offset.saturating_add(advance);
        if let Some(last) = rows.last_mut().filter(|_| is_open) {
            last.code.end = offset;
        }
        is_open = length == Some(None);
        rows.extend(length.map(|length| InlineRow {
            code: offset..offset.saturating_add(length.unwrap_or(0)),
            line,
            file,
        }));
    }
    rows
}

fn compressed(program: &mut Cursor) -> Option<u32> {
    let first = program.u8()?;
    let (high, more) = match first.leading_ones() {
        0 => (first, 0),
        1 => (first & 0x3f, 1),
        2 => (first & 0x1f, 3),
        _ => return None,
    };
    Some(program.take(more)?.iter().fold(high.into(), |value, &byte| value << 8 | u32::from(byte)))
}

impl PdbInfo {
    /// The line of `scope`'s own source that the code at `rva` belongs to.
    pub(super) fn line_in(&self, scope: Scope, rva: u32) -> Option<Source> {
        let (file, line) = match scope.site() {
            None => self
                .subsections(scope.unit, LINES)
                .find_map(|table| self.line_in_table(table, rva))?,
            Some(site) => {
                let offset = rva.checked_sub(self.start_of(scope)?)?;
                let row = inline_rows(site.annotations)
                    .into_iter()
                    .find(|row| row.code.contains(&offset))?;
                let (file, first) = self
                    .subsections(scope.unit, INLINED_FUNCTIONS)
                    .find_map(|list| callee_start(list, site.callee))?;
                (row.file.unwrap_or(file), u32::try_from(i64::from(first) + row.line).ok()?)
            }
        };
        let name = self.subsections(scope.unit, FILES).next()?.skip(file as usize)?.u32()?;
        Some(Source { file: self.pdb.string(name)?.into(), line: line.into() })
            .filter(|_| line != 0)
    }

    pub(super) fn checksum(&self, unit: usize, file: &str) -> Option<Checksum> {
        let mut files = self.subsections(unit, FILES).next()?;
        loop {
            let (name, size, kind) = (files.u32()?, usize::from(files.u8()?), files.u8()?);
            let hash = files.take(size)?;
            files.take((6 + size).wrapping_neg() % 4);
            if self.pdb.string(name).is_some_and(|name| name == file) {
                return match kind {
                    1 => hash.try_into().ok().map(Checksum::Md5),
                    2 => hash.try_into().ok().map(Checksum::Sha1),
                    3 => hash.try_into().ok().map(Checksum::Sha256),
                    _ => None,
                };
            }
        }
    }

    pub(super) fn call_site(&self, scope: Scope) -> Option<Source> {
        let first =
            inline_rows(scope.site()?.annotations).into_iter().find(|row| !row.code.is_empty())?;
        self.line_in(self.parent(scope)?, self.start_of(scope)?.checked_add(first.code.start)?)
    }

    fn subsections(&self, unit: usize, wanted: u32) -> impl Iterator<Item = Cursor<'_>> {
        let mut rest = Cursor(self.pdb.unit_lines(unit));
        let next = move || {
            let (kind, size) = (rest.u32()?, rest.u32()? as usize);
            let body = rest.take(size)?;
            rest.take(size.wrapping_neg() % 4);
            Some((kind, Cursor(body)))
        };
        std::iter::from_fn(next).filter(move |(kind, _)| *kind == wanted).map(|(_, body)| body)
    }

    /// The file and line of the last entry at or before `rva`, if the table covers it.
    fn line_in_table(&self, mut table: Cursor, rva: u32) -> Option<(u32, u32)> {
        let offset = rva.checked_sub(self.pdb.rva(SectionOffset::read(&mut table)?)?)?;
        (offset < table.skip(2)?.u32()?).then_some(())?;
        let mut best = None;
        while let (Some(file), Some(count), Some(size)) = (table.u32(), table.u32(), table.u32()) {
            let mut entries = Cursor(table.take((size as usize).checked_sub(12)?)?);
            for (start, line) in
                (0..count).map_while(|_| Some((entries.u32()?, entries.u32()? & 0xff_ffff)))
            {
                if start <= offset
                    && !MARKERS.contains(&line)
                    && best.is_none_or(|(nearest, _, _)| nearest <= start)
                {
                    best = Some((start, file, line));
                }
            }
        }
        best.map(|(_, file, line)| (file, line))
    }
}

/// The file and line at which an inlined function is defined.
fn callee_start(mut list: Cursor, callee: u32) -> Option<(u32, u32)> {
    let has_more_files = list.u32()? == 1;
    loop {
        let (id, file, line) = (list.u32()?, list.u32()?, list.u32()?);
        if id == callee {
            return Some((file, line));
        }
        let more = if has_more_files { list.u32()? } else { 0 };
        list.skip(4 * more as usize)?;
    }
}
