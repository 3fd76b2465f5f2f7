//! What a target says about itself, apart from its bytes.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Arch, Crash, Machine, Thread};

/// The kinds of target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An ELF or Mach-O core.
    Core,
    /// A minidump, or another dump that Windows's tools write.
    Minidump,
    /// A live process, or a copy of one.
    Process,
    /// An executable, library or debug file: static data as it is before the program starts.
    Program,
    /// A rookscope image, at address 0.
    Image,
    /// Any file, at address 0.
    Raw,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kind::Core => "core",
            Kind::Minidump => "minidump",
            Kind::Process => "live process",
            Kind::Program => "program file",
            Kind::Image => "image",
            Kind::Raw => "raw file",
        })
    }
}

/// Everything about a target but its bytes. [`Target`](crate::Target)'s accessors describe the fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Facts {
    pub kind: Kind,
    pub arch: Arch,
    /// The file that was opened, unless the target is a process.
    pub path: Option<PathBuf>,
    pub pid: Option<u32>,
    /// For a copy of a process, how long the process was stopped.
    pub paused: Option<std::time::Duration>,
    /// For a process that stays stopped while it is open, since when.
    pub stopped_since: Option<std::time::Instant>,
    pub regions: Vec<Region>,
    pub modules: Vec<Module>,
    pub threads: Vec<Thread>,
    pub crash: Option<Crash>,
    pub command_line: Option<String>,
    pub auxv: Vec<(u64, u64)>,
    /// How wide an AArch64 address is, if the target records that.
    pub address_bits: Option<u64>,
    pub warnings: Vec<String>,
}

impl Facts {
    /// The facts of a target that has no mappings, modules or threads.
    pub fn new(kind: Kind, arch: Arch) -> Facts {
        Facts {
            kind,
            arch,
            path: None,
            pid: None,
            paused: None,
            stopped_since: None,
            regions: Vec::new(),
            modules: Vec::new(),
            threads: Vec::new(),
            crash: None,
            command_line: None,
            auxv: Vec::new(),
            address_bits: None,
            warnings: Vec::new(),
        }
    }

    /// The bits of a pointer to data that are its address. AArch64 keeps a tag in the top byte, and
    /// on a machine that records the width of its addresses, a signature below bit 55.
    #[inline]
    pub fn data_mask(&self) -> u64 {
        match self.recorded_address_bits().filter(|_| self.arch.has_tags()) {
            Some(bits) => ((1 << bits) - 1) | 1 << 55,
            None => self.arch.untagged(u64::MAX),
        }
    }

    fn recorded_address_bits(&self) -> Option<u64> {
        self.address_bits.filter(|bits| (36..=55).contains(bits))
    }

    /// The bits of a pointer to code that are its address. AArch64 may keep a signature in the others.
    pub fn code_mask(&self) -> u64 {
        // No code lies above the last mapping, so that is a safe width where none is recorded.
        let by_mappings = || {
            let ends = self.regions.iter().map(|region| region.range.end.saturating_sub(1));
            let highest = ends.chain(self.modules.iter().map(|it| it.base.saturating_add(it.size)));
            highest.max().map_or(48, |highest| u64::from(64 - highest.leading_zeros()).max(36))
        };
        match self.arch.machine {
            Machine::Aarch64 => {
                (1 << self.recorded_address_bits().unwrap_or_else(by_mappings).min(55)) - 1
            }
            _ => u64::MAX,
        }
    }

    pub(crate) fn auxv(&self, key: u64) -> Option<u64> {
        self.auxv.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }
}

/// What there is to say about a core that was written of a live process.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// How long the process was stopped.
    pub paused: std::time::Duration,
    /// What the user should know about the core, a sentence or two each.
    pub warnings: Vec<String>,
}

/// What the program could do with a mapping.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Permissions {
    pub read: bool,
    pub write: bool,
    pub execute: bool,
}

impl Permissions {
    pub(crate) const READ: Permissions = Permissions { read: true, write: false, execute: false };
    pub(crate) const READ_WRITE: Permissions =
        Permissions { read: true, write: true, execute: false };
}

/// One mapping of the address space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// Its addresses.
    pub range: Range<u64>,
    /// Read-only where the dump does not say.
    pub permissions: Permissions,
    /// The mapped file as the target names it. `None` for anonymous memory.
    pub file: Option<Arc<Path>>,
    /// Where in that file the mapping starts.
    pub file_offset: u64,
    /// Whether the target itself holds all of it. If not, it may still be readable from the file.
    pub dumped: bool,
}

impl Region {
    pub(crate) fn anonymous(range: Range<u64>, permissions: Permissions, dumped: bool) -> Region {
        Region { range, permissions, file: None, file_offset: 0, dumped }
    }
}

/// Which PDB belongs to a Windows module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeViewId {
    /// The GUID as stored: its first three fields are little-endian.
    pub guid: [u8; 16],
    /// How often that PDB had been written.
    pub age: u32,
    /// Where the linker wrote it.
    pub pdb_path: String,
}

impl CodeViewId {
    /// The last part of the PDB's path, whichever system's separators it has.
    pub fn file_name(&self) -> &str {
        self.pdb_path.rsplit(['/', '\\']).next().unwrap_or_default()
    }
}

/// Displays the GUID and age as a symbol store names its folders.
impl fmt::Display for CodeViewId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits =
            [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15].map(|index| self.guid[index]);
        write!(f, "{}{:X}", hex(&digits).to_uppercase(), self.age)
    }
}

/// A loaded program or library.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    /// The path as the target records it, without ` (deleted)`. `[vdso]` has no file: read it from memory.
    pub path: PathBuf,
    /// A file on this machine that was found to be the same build. It may be a debug file.
    pub file: Option<PathBuf>,
    /// The load address: where the file's first byte, its header, lies.
    pub base: u64,
    /// How far it extends from `base`, zero-filled data included.
    pub size: u64,
    /// ELF and Mach-O: what to add, wrapping, to an address in the file's tables. PE: the same as `base`.
    pub bias: u64,
    /// The GNU build ID or Apple's UUID: from the dump, or else from `file`.
    pub build_id: Option<Vec<u8>>,
    /// The PDB's identity: from the dump, or else from `file`.
    pub code_view: Option<CodeViewId>,
    /// Whether this is the program rather than a library.
    pub is_main: bool,
}

impl Module {
    /// The last part of the path, whichever system's separators it has.
    pub fn name(&self) -> String {
        self.path.to_string_lossy().rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
    }

    /// Whether `address` lies in this module.
    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.base) < self.size
    }
}

/// Lower-case hexadecimal, as build IDs are written.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
