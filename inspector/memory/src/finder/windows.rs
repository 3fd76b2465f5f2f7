//! Where PDBs are looked for, and how Microsoft's symbol stores are laid out.

use std::path::{Path, PathBuf};

use super::{Candidate, FileFinder, existing, folder_of};
use crate::{CodeViewId, Module, cabinet};

/// A store marks a compressed file by an underscore in place of the last letter of its name.
pub(super) fn compressed_name(name: &str) -> String {
    let mut name = name.to_owned();
    name.pop();
    name + "_"
}

/// The paths under which a symbol store keeps one build of a file. A large store has a second
/// tier of folders, named after the first two letters of the file.
fn in_store(store: &Path, name: &str, key: &str) -> Vec<PathBuf> {
    // A store that was made on Windows may be read where case matters.
    let spellings = [(name.to_owned(), key.to_owned()), (name.to_lowercase(), key.to_lowercase())];
    let paths = spellings.into_iter().flat_map(|(name, key)| {
        let inside = Path::new(&name).join(key).join(&name);
        let tier: String = name.chars().take(2).collect();
        [store.join(&inside), store.join(tier).join(&inside), store.join(&name)]
    });
    let compressed = |path: &PathBuf| {
        path.with_file_name(compressed_name(
            &path.file_name().unwrap_or_default().to_string_lossy(),
        ))
    };
    paths.flat_map(|path| [path.clone(), compressed(&path)]).collect()
}

impl FileFinder<'_> {
    /// A Windows program or library in the symbol stores under `--symbols`. `key` identifies its build.
    pub(crate) fn in_symbol_stores(
        &self,
        name: &str,
        key: &str,
    ) -> impl Iterator<Item = Candidate> + use<> {
        let paths = self.options.symbols.iter().flat_map(|store| in_store(store, name, key));
        self.unpacking(paths.collect(), name)
    }

    /// The files that may be the PDB which a module names as `id`.
    pub fn pdbs(
        &self,
        module: &Module,
        id: &CodeViewId,
    ) -> impl Iterator<Item = Candidate> + use<> {
        let given = self.options.symbols.iter().chain(&self.options.sysroot).map(PathBuf::as_path);
        let beside = module.file.as_deref().into_iter().chain([self.dump]).map(folder_of);
        let mut paths = Vec::new();
        for folder in given.chain(beside) {
            paths.extend(in_store(folder, id.file_name(), &id.to_string()));
            // `--symbols` may name the file itself.
            paths.extend((module.is_main && folder.is_file()).then(|| folder.to_owned()));
        }
        paths.extend(module.file.as_ref().map(|file| file.with_extension("pdb")));
        // Opening a path on another machine's share would contact that machine.
        let is_remote = id.pdb_path.starts_with(r"\\") || id.pdb_path.starts_with("//");
        paths.extend((!is_remote).then(|| id.pdb_path.clone().into()));
        self.unpacking(paths, id.file_name())
    }

    /// The files at `paths`, with each cabinet replaced by its member `name`. Last comes that
    /// member of the cabinet which held the dump.
    fn unpacking(
        &self,
        paths: Vec<PathBuf>,
        name: &str,
    ) -> impl Iterator<Item = Candidate> + use<> {
        let around_dump =
            existing(vec![self.dump.to_owned()]).filter(|it| it.file.starts_with(cabinet::MAGIC));
        let name = name.to_owned();
        existing(paths).chain(around_dump).filter_map(move |it| it.unpacked(&name))
    }
}
