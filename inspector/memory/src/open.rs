//! Recognises a target by its content.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use object::elf::{ET_CORE, ET_REL};

use crate::address_space::{AddressSpaceBuilder, Backing};
use crate::dump::Dump;
use crate::elf::header::Header;
use crate::finder::{FileFinder, inside_bundle};
use crate::untagged::ignoring_tags;
use crate::{
    Arch, Cause, Facts, Kind, MappedFile, OpenError, Permissions, Region, Target, cabinet,
    compressed, elf, image, macho, minidump, pe, process,
};

/// How to open a target. Fill in the rest with `..Options::default()`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The program, if it is not where the dump says. With `raw`, the program whose types the file has.
    pub exe: Option<PathBuf>,
    /// A copy of the root folder of the machine that the dump is from, or just a folder of its files.
    pub sysroot: Option<PathBuf>,
    /// More folders with programs, libraries and debug files.
    pub symbols: Vec<PathBuf>,
    /// Where files that are not found may be downloaded from: see [`Options::with_servers`].
    pub servers: crate::Servers,
    /// Take the file as memory at address 0, whatever it holds.
    pub raw: bool,
    /// Copy a live process and let it run on at once. Otherwise it is stopped until the target is dropped.
    pub copy_process: bool,
    /// Make that copy in a temporary file. It takes no memory, but stops the process for longer.
    pub copy_to_file: bool,
}

/// Opens `pid:N`, or a file: a core, minidump, image, program or debug file, compressed or not.
pub fn open(spec: impl AsRef<OsStr>, options: &Options) -> Result<Arc<dyn Target>, OpenError> {
    if let Some(sysroot) = options.sysroot.as_ref().filter(|sysroot| !sysroot.is_dir()) {
        return Err(OpenError::format(
            sysroot,
            "no such folder. Check the path given to --sysroot",
        ));
    }
    if let Some(pid) = process_id(spec.as_ref())? {
        if options.raw {
            return Err(OpenError::Process(
                "--raw reads a file, not a process. Leave it out".to_owned(),
            ));
        }
        return process::open(pid, options).map(ignoring_tags);
    }
    let path = &*inside_bundle(Path::new(spec.as_ref()));
    let mut file = MappedFile::open(path).map_err(|error| OpenError::io(path, error))?;
    let finder = FileFinder { options, dump: path, written: file.modified(), process: None };
    let mut warning = None;
    if !options.raw {
        file = cabinet::unpack_target(file, path).map_err(|error| OpenError::io(path, error))?;
    }
    if !options.raw && compressed::is_compressed(&file) {
        let unpacked = compressed::unpack(&file, path, compressed::MAX_UNPACKED, |start| {
            recognise(start).is_some()
        });
        require_not_shrunk(&file, path)?;
        let unpacked = unpacked?;
        (file, warning) = (unpacked.file, unpacked.warning);
    }
    let file = Arc::new(file);
    let (whole, format) = (file.clone(), recognise(&file));
    let dump = match format {
        _ if options.raw => open_at_address_zero(Kind::Raw, file, &finder),
        Some(Format::Image) => open_at_address_zero(Kind::Image, file.clone(), &finder)
            .and_then(|dump| image::complete(dump, &file, path)),
        Some(Format::Elf) => open_elf(file, &finder),
        Some(Format::Minidump) => minidump::open(file, &finder),
        Some(Format::UserDump) => minidump::user_dump::open(file, &finder),
        Some(Format::MachO) => macho::open(file, &finder),
        Some(Format::Pe) => pe::open(file, path),
        Some(Format::Pdb) => Ok(pe::open_pdb(path)),
        None => Err(OpenError::format(path, describe_unknown(&file))),
    };
    require_not_shrunk(&whole, path)?;
    let mut dump = dump?;
    dump.facts.path = Some(path.to_owned());
    dump.facts.warnings.splice(..0, warning);
    Ok(ignoring_tags(Arc::new(dump)))
}

/// Opens `pid:N` without stopping it, so that its modules' files can be read first. The target has
/// no threads, and its memory keeps changing. `None` for a file, or where [`open`] would fail too.
pub fn open_running(spec: &OsStr, options: &Options) -> Option<Arc<dyn Target>> {
    process::open_running(process_id(spec).ok()??, options).ok()
}

/// Call this before reporting any other error, since a file that shrank may have caused that error.
fn require_not_shrunk(file: &MappedFile, path: &Path) -> Result<(), OpenError> {
    crate::measure_files();
    if file.has_shrunk() {
        return Err(OpenError::format(path, "it shrank while it was being read. Run again"));
    }
    Ok(())
}

/// The `N` of `pid:N`, or `None` if `spec` is a path.
pub fn process_id(spec: &OsStr) -> Result<Option<u32>, OpenError> {
    let Some(number) = spec.to_str().and_then(|spec| spec.strip_prefix("pid:")) else {
        return Ok(None);
    };
    match number.parse::<i32>() {
        Ok(pid @ 1..) => Ok(Some(pid as u32)),
        _ => Err(OpenError::Process(format!(
            "`{number}` is not a process ID. Write a number, as in pid:1234"
        ))),
    }
}

#[derive(Clone, Copy)]
enum Format {
    Elf,
    Image,
    MachO,
    Minidump,
    UserDump,
    Pe,
    Pdb,
}

fn recognise(start: &[u8]) -> Option<Format> {
    let formats = [
        (elf::header::MAGIC, Format::Elf),
        (image::MAGIC, Format::Image),
        (minidump::MAGIC, Format::Minidump),
        (minidump::user_dump::MAGIC, Format::UserDump),
        (pe::MAGIC, Format::Pe),
        (pe::PDB_MAGIC, Format::Pdb),
    ];
    let mut formats = formats.into_iter().chain(macho::MAGICS.map(|magic| (magic, Format::MachO)));
    formats.find(|(magic, _)| start.starts_with(magic)).map(|(_, format)| format)
}

fn describe_unknown(bytes: &[u8]) -> &'static str {
    match bytes {
        [] => {
            "the file is empty. If it should be a core, raise `ulimit -c` and check for free space"
        }
        [0x1f, 0x8b, ..] => "it is compressed with gzip. Unpack it with gunzip",
        [0xfd, b'7', b'z', b'X', b'Z', ..] => "it is compressed with xz. Unpack it with unxz",
        [0xce, 0xfa, 0xed, 0xfe, ..] => "it is a 32-bit Mach-O file. Only 64-bit ones can be read",
        _ if bytes.starts_with(b"PAGEDU") => {
            "it is a dump of the Windows kernel. Only dumps of programs can be read"
        }
        _ if bytes.starts_with(b"USERDUMP") => {
            "it is a 32-bit dump in WinDbg's older format. Open it there, and save it with `.dump /ma`"
        }
        _ if bytes.starts_with(b"ProblemType:") => {
            "it is an Apport report. Extract its CoreDump with apport-unpack"
        }
        _ => {
            "not a core, minidump, image, executable or debug file. \
             To read any file as memory at address 0, pass --raw and --exe PROGRAM"
        }
    }
}

fn open_elf(file: Arc<MappedFile>, finder: &FileFinder) -> Result<Dump, OpenError> {
    let refuse = |problem| Err(OpenError::format(finder.dump, problem));
    match Header::parse(&file) {
        Some(header) if header.kind == ET_CORE => elf::core::open(file, &header, finder),
        Some(header) if header.is_loadable() => elf::program::open(file, &header, finder.dump),
        Some(header) if header.kind == ET_REL => {
            refuse("it is an object file. Pass the program that it is linked into")
        }
        _ => refuse("its ELF header is damaged or truncated. Copy it again"),
    }
}

/// The file as memory at address 0.
fn open_at_address_zero(
    kind: Kind,
    file: Arc<MappedFile>,
    finder: &FileFinder,
) -> Result<Dump, OpenError> {
    let mut facts = Facts::new(kind, Arch::X86_64);
    if let Some(exe) = finder.options.exe.as_ref().filter(|_| kind == Kind::Raw) {
        let program =
            open(exe, &Options { symbols: finder.options.symbols.clone(), ..Options::default() })?;
        if program.kind() != Kind::Program {
            return Err(OpenError::format(
                exe,
                "not a program. With --raw, --exe names the program that has the types",
            ));
        }
        (facts.arch, facts.modules) = (program.arch(), program.modules().to_vec());
    }
    let (range, mut space) = (0..file.len() as u64, AddressSpaceBuilder::default());
    let region = Region::anonymous(range.clone(), Permissions::READ, true);
    facts.regions.push(Region { file: Some(finder.dump.into()), ..region });
    space.add(range, Backing::File(file, 0));
    Ok(Dump { facts, space: space.build(Cause::Unmapped) })
}
