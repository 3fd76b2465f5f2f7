//! A minidump that Breakpad or Crashpad wrote on macOS or iOS.

use minidump::CodeView;

use super::Contents;
use crate::dump::Dump;
use crate::macho::apple_dump;
use crate::{FileFinder, Module, OpenError};

pub(super) fn complete(contents: Contents, finder: &FileFinder) -> Result<Dump, OpenError> {
    let Contents { mut facts, space, modules, .. } = contents;
    for (index, listed) in modules.iter().enumerate() {
        // The UUID is stored as a Windows GUID, whose first three fields are numbers.
        let build_id = match &listed.codeview_info {
            Some(CodeView::Pdb70(record)) => {
                let id = &record.signature;
                let numbers = [id.data2.to_be_bytes(), id.data3.to_be_bytes()];
                Some([&id.data1.to_be_bytes()[..], numbers.as_flattened(), &id.data4].concat())
            }
            _ => None,
        };
        facts.modules.push(Module {
            path: listed.name.as_str().into(),
            base: listed.raw.base_of_image,
            size: listed.raw.size_of_image.into(),
            bias: listed.raw.base_of_image,
            build_id,
            is_main: index == 0,
            ..Module::default()
        });
    }
    let mut dump = apple_dump::complete(facts, space, finder)?;
    super::warn_if_only_stacks(&mut dump);
    Ok(dump)
}
