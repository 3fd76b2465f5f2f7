//! A unit's source files, and which line each instruction comes from.

use gimli::AttributeValue;

use super::Reader;
use super::die::Die;
use super::units::{Unit, Units};
use crate::Source;

#[derive(Default)]
pub(super) struct Lines {
    program: Option<gimli::IncompleteLineProgram<Reader>>,
    folder: String,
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
            Some(Lines { program, folder })
        };
        Some((unit, unit.lines.get_or_init(|| read().unwrap_or_default())))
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
        let holder = self.holder(file)?;
        let file = self.units.file_name(holder.unit, holder.number(file)?)?;
        Some(Source { file, line: self.holder(line)?.number(line)? })
    }
}
