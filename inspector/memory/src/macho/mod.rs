//! Apple's files: Mach-O programs, libraries, debug files and cores.
//!
//! `header` reads the load commands, and picks one architecture out of a universal file. `program`
//! lays a file out as the loader would, with the pointers that `fixups` decodes. `core` reads a
//! core, and `apple_dump` finds the files of the modules that a core or a minidump lists.

pub(crate) mod apple_dump;
mod core;
mod fixups;
mod header;
mod program;

use std::sync::Arc;

pub use header::slice_with_uuid;
use header::slices;
use object::macho::{MH_CORE, MH_OBJECT};

use crate::dump::Dump;
use crate::{FileFinder, Machine, MappedFile, OpenError};

/// The first bytes of a 64-bit file, and of the two forms of a universal one.
pub(crate) const MAGICS: [&[u8]; 3] =
    [b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\xca\xfe\xba\xbf"];

pub(crate) fn open(file: Arc<MappedFile>, finder: &FileFinder) -> Result<Dump, OpenError> {
    let refuse = |problem| Err(OpenError::format(finder.dump, problem));
    let all = slices(&file);
    match all.iter().min_by_key(|header| header.arch.machine != Machine::Aarch64) {
        None => refuse("its Mach-O header is damaged or truncated, or is not for 64 bits"),
        Some(header) if header.kind == MH_CORE => core::open(file, header, finder),
        Some(header) if header.kind == MH_OBJECT => {
            refuse("it is an object file. Pass the program that it is linked into")
        }
        Some(header) => {
            let mut dump = program::open(&file, header, finder.dump);
            dump.facts.warnings.extend((all.len() > 1).then(|| {
                format!(
                    "this is a universal file, and its {} part is read. For another, extract it with lipo.",
                    header.arch
                )
            }));
            Ok(dump)
        }
    }
}

/// A UUID as Apple's tools write it.
fn uuid_text(uuid: &[u8]) -> String {
    let mut text = crate::hex(uuid).to_uppercase();
    if uuid.len() == 16 {
        [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
    }
    text
}
