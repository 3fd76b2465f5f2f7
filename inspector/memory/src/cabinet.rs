//! Unpacks Microsoft's cabinets: the `.cab` in which a dump arrives, and a store's `.pd_` or `.dl_`.

use std::io::{self, Cursor, Read};
use std::path::Path;

use crate::{Arch, MappedFile};

pub(crate) const MAGIC: &[u8] = b"MSCF";

/// Unpacks the member to which `rank` gives the lowest number, into a temporary file that has no
/// name. `rank` gets each member's name without its folder, and gives `None` if it is not wanted.
pub(crate) fn unpack(
    bytes: &[u8],
    path: &Path,
    rank: impl Fn(&str) -> Option<u8>,
) -> io::Result<Option<MappedFile>> {
    let mut cabinet = cab::Cabinet::new(Cursor::new(bytes))?;
    let members = cabinet.folder_entries().flat_map(|folder| folder.file_entries());
    let ranked = members.filter_map(|member| {
        let name = member.name().rsplit(['/', '\\']).next()?.to_lowercase();
        Some((
            rank(&name)?,
            std::cmp::Reverse(member.uncompressed_size()),
            member.name().to_owned(),
        ))
    });
    let Some((_, size, name)) = ranked.min() else { return Ok(None) };
    if holds_its_members(bytes) != Some(true) {
        return Err(io::Error::other(
            "it is truncated or damaged, or continues in another cabinet",
        ));
    }
    let mut output = tempfile::tempfile()?;
    let size = u64::from(size.0);
    if io::copy(&mut cabinet.read_file(&name)?.take(size), &mut output)? < size {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    MappedFile::new(&output, path).map(Some)
}

/// Whether each member lies within the data of its folder. The `cab` crate panics if one does not.
fn holds_its_members(bytes: &[u8]) -> Option<bool> {
    const CONTINUED: usize = 3;
    const HAS_RESERVE: usize = 4;
    let field = |offset, size| Arch::X86_64.uint_at(bytes, offset, size).map(|it| it as usize);
    let flags = field(30, 2).filter(|flags| flags & CONTINUED == 0)?;
    let (first_folder, folder_reserve, block_reserve) = match flags & HAS_RESERVE {
        0 => (36, 0, 0),
        _ => (40 + field(36, 2)?, field(38, 1)?, field(39, 1)?),
    };
    // Folders share no blocks, so this bounds the work on a damaged file.
    let mut blocks_left = bytes.len() / 8;
    let mut sizes = Vec::new();
    for folder in (first_folder..).step_by(8 + folder_reserve).take(field(26, 2)?) {
        let (mut block, mut size) = (field(folder, 4)?, 0);
        for _ in 0..field(folder + 4, 2)? {
            blocks_left = blocks_left.checked_sub(1)?;
            let (stored, unpacked) = (field(block + 4, 2)?, field(block + 6, 2)?);
            let is_compressed = field(folder + 6, 2)? & 0xf != 0;
            size += Some(unpacked).filter(|_| is_compressed || stored == unpacked)?;
            block += 8 + block_reserve + stored;
        }
        (block <= bytes.len()).then(|| sizes.push(size))?;
    }
    let mut member = field(16, 4)?;
    for _ in 0..field(28, 2)? {
        if field(member, 4)? + field(member + 4, 4)? > *sizes.get(field(member + 8, 2)?)? {
            return Some(false);
        }
        member += 17 + bytes.get(member + 16..)?.iter().position(|&byte| byte == 0)?;
    }
    Some(true)
}

/// Maps a file. If it is a cabinet, this maps the member that would be opened as a target.
pub fn open_unpacked(path: &Path) -> io::Result<MappedFile> {
    unpack_target(MappedFile::open(path)?, path)
}

/// `file` itself, or if it is a cabinet its dump, or else its PDB, or else its largest member.
pub(crate) fn unpack_target(file: MappedFile, path: &Path) -> io::Result<MappedFile> {
    if !file.starts_with(MAGIC) {
        return Ok(file);
    }
    let rank = |name: &str| {
        Some(if name.ends_with("dmp") { 0 } else { 2 - u8::from(name.ends_with(".pdb")) })
    };
    unpack(&file, path, rank)
        .and_then(|member| member.ok_or_else(|| io::Error::other("it is empty")))
        .map_err(|error| io::Error::other(format!("the cabinet cannot be unpacked: {error}")))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn packed() -> Vec<u8> {
        let mut builder = cab::CabinetBuilder::new();
        let folder = builder.add_folder(cab::CompressionType::MsZip);
        folder.add_file("Report.wer");
        folder.add_file(r"dumps\Game.DMP");
        let mut writer = builder.build(Cursor::new(Vec::new())).unwrap();
        for content in [&[1; 40_000][..], b"the dump"] {
            writer.next_file().unwrap().unwrap().write_all(content).unwrap();
        }
        writer.finish().unwrap().into_inner()
    }

    fn dump_in(bytes: &[u8]) -> io::Result<Option<MappedFile>> {
        unpack(bytes, Path::new("a.cab"), |name| (name == "game.dmp").then_some(0))
    }

    #[test]
    fn a_member_is_found_by_its_name_in_any_case_and_folder() {
        assert_eq!(*dump_in(&packed()).unwrap().unwrap(), *b"the dump");
    }

    #[test]
    fn no_damaged_byte_or_truncation_causes_a_panic() {
        let whole = packed();
        for at in 0..whole.len() {
            assert!(!matches!(dump_in(&whole[..at]), Ok(Some(_))), "cut at {at}");
            for value in [0, 1, 0x7f, 0xff] {
                let mut damaged = whole.clone();
                damaged[at] = value;
                let _ = dump_in(&damaged);
            }
        }
    }
}
