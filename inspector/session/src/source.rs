//! Finds a frame's source file, checks that it is the one that was compiled, and cuts out some lines.

use crate::{Session, WarningKind};
use md5::Digest;
use rookscope_memory::MappedFile;
use rookscope_symbols::Checksum;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// How many lines are shown before and after the frame's own.
const CONTEXT: u64 = 2;
/// A longer line is cut, and a larger file is not read.
const MAX_LINE: usize = 200;
const MAX_FILE: usize = 64 << 20;

/// The lines around a frame's own.
#[derive(Clone, Debug, Serialize)]
pub struct SourceLines {
    /// Where the file was found.
    pub file: String,
    pub lines: Vec<SourceLine>,
    /// Why the lines may not be those that were compiled. The session has it as a warning too.
    pub warning: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SourceLine {
    pub number: u64,
    /// With spaces for tabs.
    pub text: String,
    /// Whether it is the frame's own line.
    #[serde(rename = "current")]
    pub is_current: bool,
}

impl SourceLines {
    /// Each line as it is shown: `> 41 | total += bones;`.
    pub fn numbered(&self) -> impl Iterator<Item = (String, &SourceLine)> {
        let width = self.lines.last().map_or(0, |last| last.number.to_string().len());
        self.lines.iter().map(move |line| {
            let mark = if line.is_current { '>' } else { ' ' };
            (format!("{mark} {:width$} | {}", line.number, line.text).trim_end().to_owned(), line)
        })
    }
}

impl Session {
    /// The source of a frame of the thread at this position. `None` if its file is not found.
    pub fn source_lines(&self, thread: usize, frame: usize) -> Option<SourceLines> {
        let (symbols, stack) = (self.symbols(), self.unwound(thread)?);
        let described = symbols.frame(stack, frame)?;
        let source = described.source?;
        let checksum = symbols.source_checksum(symbols.code_address(stack, frame)?, &source.file);

        let mut files =
            places(&source.file, &self.inputs().sources).into_iter().filter_map(|path| {
                let file = MappedFile::open(&path).ok().filter(|file| file.len() <= MAX_FILE)?;
                let is_same = checksum.as_ref().map(|checksum| has_checksum(&file, checksum));
                Some((path, file, is_same))
            });
        let first = files.next()?;
        let (path, file, is_same) = match first.2 {
            Some(false) => files.find(|it| it.2 == Some(true)).unwrap_or(first),
            _ => first,
        };
        let is_newer = || {
            let program = symbols.modules().get(described.module?)?.file.as_ref()?;
            Some(file.modified()? > program.metadata().ok()?.modified().ok()?)
        };
        let doubt = match is_same {
            Some(false) => Some("is not the file that was compiled: its checksum differs"),
            None if is_newer() == Some(true) => Some("is newer than the program"),
            _ => None,
        };
        let warning = doubt.map(|doubt| {
            format!("{} {doubt}, so its lines may be the wrong ones.", path.display())
        });
        self.warn(WarningKind::Target, &warning);
        let lines = lines_around(&file, source.line);
        (!lines.is_empty()).then(|| SourceLines {
            file: path.display().to_string(),
            lines,
            warning,
        })
    }
}

/// Where a recorded file may be: in each folder under ever shorter ends of its path, then as recorded.
fn places(recorded: &str, folders: &[PathBuf]) -> Vec<PathBuf> {
    let parts: Vec<_> =
        recorded.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    // What follows the last `..` or drive letter cannot lead out of a folder.
    let first =
        parts.iter().rposition(|part| *part == ".." || part.contains(':')).map_or(0, |at| at + 1);
    let ends = (first..parts.len()).map(|start| parts[start..].iter().collect::<PathBuf>());
    let in_folders = ends.flat_map(|end| folders.iter().map(move |folder| folder.join(&end)));
    // Opening a path that starts with two slashes would make Windows connect to another machine.
    let is_local = !recorded.replace('\\', "/").starts_with("//");
    in_folders.chain(is_local.then(|| Path::new(recorded).to_owned())).collect()
}

fn has_checksum(bytes: &[u8], checksum: &Checksum) -> bool {
    let matches = |bytes: &[u8]| match checksum {
        Checksum::Md5(wanted) => md5::Md5::digest(bytes)[..] == wanted[..],
        Checksum::Sha1(wanted) => sha1::Sha1::digest(bytes)[..] == wanted[..],
        Checksum::Sha256(wanted) => sha2::Sha256::digest(bytes)[..] == wanted[..],
    };
    // A checkout on another system has the same lines with other endings.
    let lines =
        || bytes.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let with_ending = |ending: &[u8]| lines().collect::<Vec<_>>().join(ending);
    matches(bytes) || matches(&with_ending(b"\n")) || matches(&with_ending(b"\r\n"))
}

/// Empty if the file is too short to have the line.
fn lines_around(file: &[u8], current: u64) -> Vec<SourceLine> {
    let all = (1..).zip(file.split_inclusive(|&byte| byte == b'\n'));
    let near = all
        .take_while(|it| it.0 <= current.saturating_add(CONTEXT))
        .skip_while(|it| it.0 + CONTEXT < current);
    let lines = near.map(|(number, bytes): (u64, _)| {
        let whole = String::from_utf8_lossy(bytes).trim_end().replace('\t', "    ");
        let mut text: String = whole.chars().take(MAX_LINE).collect();
        text.extend((text.len() < whole.len()).then_some('…'));
        SourceLine { number, text, is_current: number == current }
    });
    let lines: Vec<_> = lines.collect();
    if lines.iter().any(|line| line.is_current) { lines } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recorded_path_is_tried_by_its_ends_and_cannot_leave_the_folder() {
        let tried = |recorded| places(recorded, &["src".into()]);
        assert_eq!(
            tried("C:\\game\\a.cpp"),
            ["src/game/a.cpp", "src/a.cpp", "C:\\game\\a.cpp"].map(PathBuf::from)
        );
        assert_eq!(
            tried("/build/../../a.cpp"),
            ["src/a.cpp", "/build/../../a.cpp"].map(PathBuf::from)
        );
        assert_eq!(tried("\\\\host\\a.cpp"), ["src/host/a.cpp", "src/a.cpp"].map(PathBuf::from));
    }

    #[test]
    fn lines_are_cut_at_the_ends_of_the_file_and_of_the_limit() {
        let file = format!("a\r\n\tb\n{}\n", "c".repeat(MAX_LINE + 1));
        let texts = |line| {
            lines_around(file.as_bytes(), line).into_iter().map(|it| it.text).collect::<Vec<_>>()
        };
        assert_eq!(texts(1), ["a".into(), "    b".into(), "c".repeat(MAX_LINE) + "…"]);
        assert!(texts(4).is_empty());
    }

    #[test]
    fn line_endings_do_not_change_a_checksum() {
        let checksum = Checksum::Md5(md5::Md5::digest(b"a\r\nb\r\n").into());
        assert!(has_checksum(b"a\nb\n", &checksum) && !has_checksum(b"a\nc\n", &checksum));
    }
}
