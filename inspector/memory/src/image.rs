//! A rookscope image: the file at address 0, as a module whose debug info is its type table.

use std::path::Path;

use crate::dump::Dump;
use crate::{ByteOrder, MappedFile, Module, OpenError};

/// How an image starts. A 16-bit format version and the 64-bit size follow.
pub(crate) const MAGIC: &[u8] = b"ROOK\x89\n";

/// Checks the header of `file`, and makes an image of `dump`, which holds that file at address 0.
pub(crate) fn complete(mut dump: Dump, file: &MappedFile, path: &Path) -> Result<Dump, OpenError> {
    let refuse = |problem: String| Err(OpenError::format(path, problem));
    let len = file.len() as u64;
    let Some(header) = file.get(MAGIC.len()..16) else {
        return refuse("the image ends within its header. Copy it again".into());
    };
    let arch = &mut dump.facts.arch;
    if header[..2] == [0, 1] {
        arch.byte_order = ByteOrder::Big;
    }
    let (version, size) = (arch.uint(&header[..2]), arch.uint(&header[2..]));
    if version != 1 {
        return refuse(format!("the image has format version {version}. Use a newer rookscope"));
    }
    if arch.byte_order != ByteOrder::Little || cfg!(target_endian = "big") {
        return refuse(
            "only little-endian images, on little-endian hosts, can be inspected".into(),
        );
    }
    // The type table is at the end of an image, so a truncated one cannot be read at all.
    if size != len {
        let problem = if len < size { "is truncated" } else { "is damaged" };
        return refuse(format!(
            "the image {problem}: it should have {size} bytes, and has {len}. Copy it again"
        ));
    }
    dump.facts.modules.push(Module {
        path: path.into(),
        file: Some(path.into()),
        base: 0,
        size,
        bias: 0,
        build_id: None,
        code_view: None,
        is_main: true,
    });
    Ok(dump)
}
