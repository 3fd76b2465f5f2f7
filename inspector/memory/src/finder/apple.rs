//! Apple's bundles: the folders in which programs and their debug files are kept.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Candidate, FileFinder, existing, folder_of};
use crate::Module;

const DWARF_FOLDER: &str = "Contents/Resources/DWARF";

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it == extension)
}

/// The Mach-O file in a `.app`, `.framework` or `.dSYM` folder. Any other path stands for itself.
pub(crate) fn inside_bundle(path: &Path) -> PathBuf {
    let named = path.file_prefix().into_iter().chain(path.file_stem()).flat_map(|name| {
        [DWARF_FOLDER, "Contents/MacOS", ""].map(|folder| path.join(folder).join(name))
    });
    let is_bundle = ["app", "framework", "dSYM"].iter().any(|it| has_extension(path, it));
    let mut files = named.chain(entries(path.join(DWARF_FOLDER)));
    files.find(|file| is_bundle && file.is_file()).unwrap_or_else(|| path.to_owned())
}

impl FileFinder<'_> {
    /// The files in `.dSYM` bundles that may hold a module's DWARF.
    pub fn dsym_files(&self, module: &Module) -> impl Iterator<Item = Candidate> + use<> {
        let files = module.file.as_deref().into_iter().chain(self.options.exe.as_deref());
        // Xcode puts the bundle beside the `.app` or `.framework`, not beside the file in it.
        let beside = files.flat_map(|file| {
            let is_bundle = |it: &&Path| has_extension(it, "app") || has_extension(it, "framework");
            [file].into_iter().chain(file.ancestors().filter(is_bundle)).map(folder_of)
        });
        let given = self.options.symbols.iter().map(PathBuf::as_path);
        let bundles = given.chain(beside).chain([folder_of(self.dump)]).flat_map(|folder| {
            let inside = [folder.to_owned(), folder.join("dSYMs")].into_iter().flat_map(entries);
            [folder.to_owned()].into_iter().chain(inside).filter(|it| has_extension(it, "dSYM"))
        });
        let mut paths: Vec<_> = bundles.flat_map(|it| entries(it.join(DWARF_FOLDER))).collect();
        // A program may have been renamed, but a dump has too many libraries to try each file for each.
        let is_named = |path: &PathBuf| path.file_name() == module.path.file_name();
        paths.retain(|path| module.is_main || is_named(path));
        let (named, others) = paths.into_iter().partition(is_named);
        existing(named).chain(existing(others).map(Candidate::unnamed))
    }
}
