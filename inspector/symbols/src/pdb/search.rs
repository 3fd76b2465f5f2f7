//! Finds a module's PDB, and checks that it is the one that the linker wrote with it.

use rookscope_memory::{Candidate, Kind, Module, Search, Wanted, first_match};

use super::file::Pdb;
use crate::Symbols;

/// Warns of a PDB that cannot be used, and of a program that has none.
pub(super) fn find(symbols: &Symbols, module: &Module) -> Option<Pdb> {
    let Some(wanted) = &module.code_view else { return without_identity(symbols, module) };
    let check = |candidate: Candidate| {
        let pdb = Pdb::new(candidate.file, &candidate.path)?;
        if (pdb.id.guid, pdb.id.age) == (wanted.guid, wanted.age) {
            return Ok(pdb);
        }
        let (found, owner) = (&pdb.id, module.name());
        Err(format!(
            "it is from another build. Its GUID and age are {found}, and {owner} has {wanted}"
        ))
    };
    let (finder, check) = (symbols.finder(), |candidate| Some(check(candidate)));
    let in_store = Wanted::InStore { name: wanted.file_name(), key: &wanted.to_string() };
    let problem = match finder.or_download(
        first_match(finder.pdbs(module, wanted), check),
        in_store,
        check,
    ) {
        Search::Found(pdb) => return Some(pdb),
        Search::Different(path, difference) => {
            format!("{} is not used: {difference}", path.display())
        }
        Search::Missing if module.is_main => format!(
            "{} ({wanted}) was not found, so the types, variables and lines of {} are unknown",
            wanted.file_name(),
            module.name()
        ),
        Search::Missing => return None,
    };
    symbols.warn(format!("{problem}. Put the matching PDB beside the dump, or pass its folder or symbol store as --symbols"));
    None
}

fn without_identity(symbols: &Symbols, module: &Module) -> Option<Pdb> {
    // The module's file may be a PDB itself, if that is all that the user gave.
    let is_alone = matches!(symbols.target.kind(), Kind::Program | Kind::Raw) && module.base == 0;
    let problem = match &module.file {
        Some(path) if is_alone => match Pdb::open(path) {
            Ok(pdb) => return Some(pdb),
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
