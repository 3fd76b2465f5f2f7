//! A PDB's identity, its sections, and the object files that it was linked from.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use rookscope_memory::{CodeViewId, MappedFile, Msf, Stream, open_unpacked};

use super::cursor::{Cursor, RawRecord, records};
use super::symbol::{self, SectionOffset};
use super::type_stream::TypeStream;
use super::unwind::x86::{self, FrameData};
use crate::Language;
use crate::ranges::RangeMap;

const INFO_STREAM: u16 = 1;
const TYPE_STREAM: u16 = 2;
const DEBUG_STREAM: u16 = 3;
const ID_STREAM: u16 = 4;

pub(super) struct Pdb {
    msf: Msf,
    pub(super) id: CodeViewId,
    /// The global and public symbols.
    pub(super) symbols: Stream,
    pub(super) units: Vec<Unit>,
    /// The relative address of each section.
    sections: Vec<u32>,
    /// If a tool moved code after linking, the tables from the image's addresses to the linker's, and back.
    moves: [Stream; 2],
    /// The streams of the newer and the older form of x86 frame data.
    frame_streams: [u16; 2],
    frame_data: OnceLock<RangeMap<FrameData>>,
    debug_stream: Stream,
    contribution_bytes: Range<usize>,
    contributions: OnceLock<Vec<(Range<u32>, u16)>>,
    types: OnceLock<TypeStream>,
    ids: OnceLock<TypeStream>,
    strings: OnceLock<Stream>,
}

/// One object file.
pub(super) struct Unit {
    number: u16,
    symbols_size: usize,
    lines_at: usize,
    lines_size: usize,
    /// It comes from Microsoft's C or C++ runtime library.
    pub(super) is_runtime: bool,
    stream: OnceLock<Stream>,
}

impl Pdb {
    pub(super) fn open(path: &Path) -> Result<Pdb, String> {
        Pdb::new(open_unpacked(path).map_err(|error| error.to_string())?, path)
    }

    /// The error says what is wrong with the file.
    pub(super) fn new(file: MappedFile, path: &Path) -> Result<Pdb, String> {
        Pdb::read(Msf::new(file)?, path).ok_or_else(|| "it is damaged".to_owned())
    }

    fn read(msf: Msf, path: &Path) -> Option<Pdb> {
        let guid = Cursor::at(&msf.stream(INFO_STREAM), 12).array()?;
        let debug_stream = msf.stream(DEBUG_STREAM);
        let mut header = Cursor::at(&debug_stream, 8);
        // Tools that add to a PDB raise the age in its first stream. This one stays that of the program.
        let age = header.u32()?;
        let symbols = msf.stream(header.skip(8)?.u16()?);
        header.skip(2)?;
        let mut size = || header.u32().map(|size| size as usize);
        let (units_size, contributions_size) = (size()?, size()?);
        let skipped = size()? + size()? + size()?;
        let (_, _, edit_size) = (size()?, size()?, size()?);
        let units = read_units(Cursor(header.skip(8)?.take(units_size)?));
        let contribution_bytes = 64 + units_size..64 + units_size + contributions_size;
        let extras = header.skip(contributions_size + skipped + edit_size)?;
        let extra = |index: usize| Cursor::at(extras.0, 2 * index).u16().unwrap_or(u16::MAX);
        let (moves, frame_streams) = ([3, 4].map(|it| msf.stream(extra(it))), [9, 0].map(extra));
        let section_headers = msf.stream(extra(if moves[1].is_empty() { 5 } else { 10 }));
        let sections = section_headers
            .chunks_exact(40)
            .filter_map(|section| Cursor::at(section, 12).u32())
            .collect();
        let id = CodeViewId { guid, age, pdb_path: path.display().to_string() };
        let (contributions, types, ids, strings) = Default::default();
        Some(Pdb {
            msf,
            id,
            moves,
            frame_streams,
            frame_data: OnceLock::new(),
            symbols,
            units,
            sections,
            debug_stream,
            contribution_bytes,
            contributions,
            types,
            ids,
            strings,
        })
    }

    pub(super) fn types(&self) -> &TypeStream {
        self.types.get_or_init(|| TypeStream::new(self.msf.stream(TYPE_STREAM)))
    }

    /// The records that name inlined functions.
    pub(super) fn ids(&self) -> &TypeStream {
        self.ids.get_or_init(|| TypeStream::new(self.msf.stream(ID_STREAM)))
    }

    /// The address of `place`, relative to the module's base. None for what the linker dropped.
    pub(super) fn rva(&self, place: SectionOffset) -> Option<u32> {
        self.sections.get(usize::from(place.section).checked_sub(1)?)?.checked_add(place.offset)
    }

    /// Where what the linker put at `rva` is in the image. All other addresses here are the linker's.
    pub(super) fn to_image(&self, rva: u32) -> Option<u32> {
        moved(&self.moves[1], rva)
    }

    /// Where the linker put what is at `rva` in the image.
    pub(super) fn to_linked(&self, rva: u32) -> Option<u32> {
        moved(&self.moves[0], rva)
    }

    pub(super) fn frame_data(&self) -> &RangeMap<FrameData> {
        self.frame_data.get_or_init(|| {
            let [newer, older] = self.frame_streams.map(|number| self.msf.stream(number));
            x86::read(&newer, &older)
        })
    }

    /// The object file that the code or data at `rva` came from.
    pub(super) fn unit_at(&self, rva: u32) -> Option<usize> {
        let all = self.contributions.get_or_init(|| self.read_contributions());
        let (range, unit) = all[..all.partition_point(|(range, _)| range.start <= rva)].last()?;
        range.contains(&rva).then_some(usize::from(*unit))
    }

    fn read_contributions(&self) -> Vec<(Range<u32>, u16)> {
        const LONG_FORM: u32 = 0xeffe_0000 + 20_140_516;
        let mut bytes = Cursor(&self.debug_stream[self.contribution_bytes.clone()]);
        let size = if bytes.u32() == Some(LONG_FORM) { 32 } else { 28 };
        let read = |entry| {
            let mut entry = Cursor(entry);
            let start =
                self.rva(SectionOffset { section: entry.u16()?, offset: entry.skip(2)?.u32()? })?;
            Some((start..start.checked_add(entry.u32()?)?, entry.skip(4)?.u16()?))
        };
        let mut all: Vec<_> =
            bytes.0.chunks_exact(size).filter_map(read).filter(|it| !it.0.is_empty()).collect();
        all.sort_unstable_by_key(|(range, _)| range.start);
        all
    }

    fn unit_bytes(&self, unit: usize, part: impl Fn(&Unit) -> Range<usize>) -> &[u8] {
        let bytes = self
            .units
            .get(unit)
            .and_then(|it| it.stream.get_or_init(|| self.msf.stream(it.number)).get(part(it)));
        bytes.unwrap_or_default()
    }

    /// A unit's symbols from `offset` on. The first is at 4.
    pub(super) fn unit_symbols(
        &self,
        unit: usize,
        offset: u32,
    ) -> impl Iterator<Item = RawRecord<'_>> + Clone {
        records(self.unit_bytes(unit, |unit| 0..unit.symbols_size), offset)
    }

    pub(super) fn unit_lines(&self, unit: usize) -> &[u8] {
        self.unit_bytes(unit, |unit| unit.lines_at..unit.lines_at + unit.lines_size)
    }

    pub(super) fn language_at(&self, rva: u32) -> Language {
        const RUST: u8 = 0x15;
        let compiled = |unit| {
            self.unit_symbols(unit, 4).take(4).find(|it| it.kind == symbol::COMPILE)?.body.u8()
        };
        if self.unit_at(rva).and_then(compiled) == Some(RUST) {
            Language::Rust
        } else {
            Language::Cpp
        }
    }

    /// An entry of the table of file names.
    pub(super) fn string(&self, offset: u32) -> Option<Cow<'_, str>> {
        let table = self.strings.get_or_init(|| self.named_stream("/names").unwrap_or_default());
        Cursor::at(table, 12 + offset as usize).text()
    }

    fn named_stream(&self, wanted: &str) -> Option<Stream> {
        let info = self.msf.stream(INFO_STREAM);
        let mut map = Cursor::at(&info, 28);
        let names_size = map.u32()? as usize;
        let names = map.take(names_size)?;
        let count = map.u32()?;
        map.skip(4)?;
        // Which buckets are in use, and which were.
        for _ in 0..2 {
            let words = map.u32()? as usize;
            map.skip(4 * words)?;
        }
        let mut entries = (0..count).map_while(|_| Some((map.u32()?, map.u32()?)));
        let found = entries.find(|entry| {
            Cursor::at(names, entry.0 as usize).text().is_some_and(|name| name == wanted)
        })?;
        Some(self.msf.stream(found.1.try_into().ok()?))
    }
}

/// Looks `rva` up in an OMAP table, whose entries say where each run of addresses went, or 0.
fn moved(table: &[u8], rva: u32) -> Option<u32> {
    if table.is_empty() {
        return Some(rva);
    }
    let (entries, _) = table.as_chunks::<8>();
    let entry = entries[..entries.partition_point(|it| Cursor(it).u32() <= Some(rva))].last()?;
    let mut entry = Cursor(entry);
    let (from, to) = (entry.u32()?, entry.u32().filter(|&to| to != 0)?);
    to.checked_add(rva.checked_sub(from)?)
}

fn is_runtime_library(path: &str) -> bool {
    const NAMES: [&str; 9] = [
        "libcmt",
        "libcpmt",
        "libconcrt",
        "libucrt",
        "libvcruntime",
        "msvcprt",
        "msvcrt",
        "ucrt",
        "vcruntime",
    ];
    let file = path.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
    // The debug build of each has a `d` after its name.
    let is_named = |name: &&str| matches!(file.strip_prefix(name), Some(".lib" | "d.lib"));
    NAMES.iter().any(is_named)
}

fn read_units(mut list: Cursor) -> Vec<Unit> {
    let read = || {
        let number = list.skip(34)?.u16()?;
        let (symbols_size, old_lines_size, lines_size) =
            (list.u32()? as usize, list.u32()? as usize, list.u32()? as usize);
        list.skip(16)?.text()?;
        let library = list.text()?;
        list.skip(list.0.len() % 4)?;
        Some(Unit {
            number,
            symbols_size,
            lines_at: symbols_size + old_lines_size,
            lines_size,
            is_runtime: is_runtime_library(&library),
            stream: OnceLock::new(),
        })
    };
    std::iter::from_fn(read).collect()
}
