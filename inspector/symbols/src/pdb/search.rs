//! Finds a module's PDB, and checks that it is the one that the linker wrote with it.

use std::path::{Path, PathBuf};

use rookscope_memory::{CodeViewId, Kind, Machine, Module};

use super::file::Pdb;
use crate::Symbols;

const AMD64: u16 = 0x8664;

/// Warns of a PDB that cannot be used, and of a program that has none.
pub(super) fn find(symbols: &Symbols, module: &Module) -> Option<Pdb> {
    let Some(wanted) = &module.code_view else { return without_identity(symbols, module) };
    let mut refused = None;
    for path in candidates(symbols, module, wanted).into_iter().filter(|path| path.is_file()) {
        let problem = match Pdb::open(&path) {
            Ok(pdb) if (pdb.id.guid, pdb.id.age) == (wanted.guid, wanted.age) => return Some(pdb),
            Ok(pdb) => format!(
                "it is from another build. Its GUID and age are {}, and {} has {wanted}",
                pdb.id,
                module.name()
            ),
            Err(problem) => problem,
        };
        refused.get_or_insert(format!("{} is not used: {problem}", path.display()));
    }
    let missing = || {
        let (name, owner) = (file_name(wanted), module.name());
        module.is_main.then(|| format!("{name} ({wanted}) was not found, so the types, variables and lines of {owner} are unknown"))
    };
    let problem = refused.or_else(missing)?;
    symbols.warn(format!("{problem}. Put the matching PDB beside the dump, or pass its folder or symbol store as --symbols"));
    None
}

fn without_identity(symbols: &Symbols, module: &Module) -> Option<Pdb> {
    // The module's file may be a PDB itself, if that is all that the user gave.
    let is_alone = matches!(symbols.target.kind(), Kind::Program | Kind::Raw) && module.base == 0;
    let problem = match &module.file {
        Some(path) if is_alone => match Pdb::open(path) {
            Ok(pdb) if pdb.machine == AMD64 || symbols.target.arch().machine != Machine::X86_64 => {
                return Some(pdb);
            }
            Ok(_) => format!("{} is not for x64. Pass its program instead", path.display()),
            Err(problem) => format!("{} cannot be read: {problem}. Copy it again", path.display()),
        },
        // The target has said that the program is missing.
        None => return None,
        Some(_) if !module.is_main => return None,
        Some(_) => format!(
            "{} names no PDB, so its types, variables and lines are unknown. Link it with /DEBUG",
            module.name()
        ),
    };
    symbols.warn(problem);
    None
}

fn file_name(id: &CodeViewId) -> &str {
    id.pdb_path.rsplit(['/', '\\']).next().unwrap_or_default()
}

fn candidates(symbols: &Symbols, module: &Module, id: &CodeViewId) -> Vec<PathBuf> {
    let (name, options) = (file_name(id), &symbols.options);
    let beside = [module.file.as_deref(), symbols.target.facts().path.as_deref()]
        .into_iter()
        .flatten()
        .filter_map(Path::parent);
    let folders =
        options.symbols.iter().chain(&options.sysroot).map(PathBuf::as_path).chain(beside);
    let mut paths = Vec::new();
    for folder in folders {
        // A store made on Windows may be read where case matters.
        for (name, key) in [
            (name.to_owned(), id.to_string()),
            (name.to_lowercase(), id.to_string().to_lowercase()),
        ] {
            let in_store = Path::new(&name).join(key).join(&name);
            let tier: String = name.chars().take(2).collect();
            paths.extend([
                folder.join(&in_store),
                folder.join(tier).join(&in_store),
                folder.join(&name),
            ]);
        }
        // `--symbols` may name the file itself.
        paths.extend((module.is_main && folder.is_file()).then(|| folder.to_owned()));
    }
    paths.extend(module.file.as_ref().map(|file| file.with_extension("pdb")));
    // A path to another machine's share is not followed.
    paths.extend(
        (!id.pdb_path.starts_with(r"\\") && !id.pdb_path.starts_with("//"))
            .then(|| id.pdb_path.clone().into()),
    );
    paths
}
