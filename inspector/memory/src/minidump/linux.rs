//! A minidump of a Linux program, completed from its ELF files as a core is.

use minidump::CodeView;
use minidump::format::MINIDUMP_STREAM_TYPE as Stream;

use super::Contents;
use crate::dump::Dump;
use crate::elf::linux_dump::LinuxDump;
use crate::elf::notes;
use crate::finder::FileFinder;
use crate::{Module, OpenError, maps};

pub(super) fn complete(contents: Contents, finder: &FileFinder) -> Result<Dump, OpenError> {
    let Contents { dump, mut facts, space, modules } = contents;
    let stream = |kind: Stream| dump.get_raw_stream(kind as u32).unwrap_or_default();
    facts.auxv =
        facts.arch.word_pairs(stream(Stream::LinuxAuxv)).take_while(|entry| entry.0 != 0).collect();
    facts.command_line =
        Some(notes::command_line(stream(Stream::LinuxCmdLine))).filter(|line| !line.is_empty());
    let mappings = maps::parse(stream(Stream::LinuxMaps));
    facts.regions.splice(..0, mappings.iter().map(maps::Mapping::region));
    let files: Vec<_> = mappings.into_iter().filter_map(|mapping| mapping.file).collect();

    let listed = modules.iter().enumerate().filter_map(|(index, module)| {
        let base = module.raw.base_of_image;
        // Writers put a library's `SONAME` in place of its file's name.
        let mapped = files.binary_search_by_key(&base, |file| file.range.start).ok();
        let path = mapped
            .map_or_else(|| module.name.as_str().into(), |index| files[index].path.to_path_buf());
        let build_id = match &module.codeview_info {
            Some(CodeView::Elf(record)) => {
                Some(record.build_id.clone()).filter(|id| id.iter().any(|&byte| byte != 0))
            }
            _ => None,
        };
        let size = module.raw.size_of_image.into();
        let module = Module {
            path,
            base,
            size,
            bias: base,
            build_id,
            is_main: index == 0,
            ..Module::default()
        };
        // Only the vDSO has no folder.
        Some(module).filter(|module| module.is_main || module.path.has_root())
    });
    let mut dump = LinuxDump { listed: listed.collect(), facts, space, files }.complete(finder)?;
    super::warn_if_only_stacks(&mut dump);
    Ok(dump)
}
