//! Which class a vtable is for, under Microsoft's ABI.

use super::image::PeImage;
use super::info::{Context, Handle};
use super::publics::demangle;
use crate::format::VtableClass;
use crate::types::MAX_DEPTH;
use crate::{BaseOffset, Language, TypeId, names};

/// More bases than any class has, counted along every path.
const MAX_BASES: usize = 4096;

impl Context<'_> {
    /// `symbols` are the public names of the address `pointer`.
    pub(super) fn vtable_classes(
        &self,
        image: PeImage,
        pointer: u64,
        symbols: Vec<&str>,
    ) -> Vec<VtableClass> {
        let class = |found: Option<(u32, u32)>, symbol: &str| {
            let tag = found.and_then(|(index, _)| self.info.pdb.types().tag(index));
            VtableClass {
                name: tag.map_or_else(|| demangle(symbol), |tag| tag.source_name()),
                mangled: String::new(),
                offset_to_top: found.map_or(0, |(_, offset)| -i64::from(offset)),
                end: pointer,
                token: found.map(|(index, _)| Handle::Type(index).into()),
                may_hide_others: false,
            }
        };
        if let Some(found) = self.by_type_information(image, pointer) {
            return vec![class(Some(found), "")];
        }
        // Without RTTI, the linker folds identical vtables and keeps all their symbols.
        let vtables = symbols.into_iter().filter(|symbol| symbol.starts_with("??_7"));
        vtables.map(|symbol| class(self.by_symbol(symbol), symbol)).collect()
    }

    /// With RTTI, the word before a vtable leads to the vtable pointer's offset and the class's unique name.
    fn by_type_information(&self, image: PeImage, pointer: u64) -> Option<(u32, u32)> {
        let word = self.symbols.abi.pointer_size;
        let locator = image.rva(self.symbols.read_word(pointer.checked_sub(word)?)?)?;
        let field = |index: u32| image.field(locator, 4 * index, 4);
        let descriptor = match (field(0)?, word) {
            (1, 8) if field(5)? == locator => field(3)?,
            (0, 4) => image.rva(field(3)?.into())?,
            _ => return None,
        };
        let name = image
            .text(descriptor.checked_add(2 * word as u32)?)
            .filter(|name| name.starts_with(".?A"))?;
        Some((self.info.type_index().definition(&self.info.pdb, &name)?, field(1)?))
    }

    /// The symbol is `??_7`, the class, `6B`, and if the class has several vtables the base that this one is for.
    fn by_symbol(&self, symbol: &str) -> Option<(u32, u32)> {
        let rest = symbol.strip_prefix("??_7")?;
        let (index, base) = rest.match_indices("@6B").find_map(|(at, _)| {
            let defined = |sort| {
                self.info
                    .type_index()
                    .definition(&self.info.pdb, &format!(".?A{sort}{}", &rest[..=at]))
            };
            Some((defined('V').or_else(|| defined('U'))?, &rest[at + 3..]))
        })?;
        let mut pointers = Vec::new();
        self.vtable_pointers(
            self.type_id(index, Language::Cpp),
            0,
            &mut Vec::new(),
            &mut pointers,
            &mut 0,
        )?;
        let base = base.trim_start_matches("?$").split('@').next()?;
        pointers.retain(|(_, path)| {
            base.is_empty()
                || path
                    .iter()
                    .any(|&ty| names::stems(self.symbols.type_name(ty)).last() == Some(&base))
        });
        let [(offset, _)] = pointers.as_slice() else { return None };
        Some((index, u32::try_from(*offset).ok()?))
    }

    /// Collects the offset of each vtable pointer outside virtual bases, with the bases that lead to it.
    fn vtable_pointers(
        &self,
        ty: TypeId,
        offset: u64,
        path: &mut Vec<TypeId>,
        found: &mut Vec<(u64, Vec<TypeId>)>,
        visited: &mut usize,
    ) -> Option<()> {
        *visited += 1;
        let record = self
            .symbols
            .ty(self.symbols.strip(ty))
            .as_record()
            .filter(|_| *visited < MAX_BASES && path.len() < MAX_DEPTH)?;
        if record.members.iter().any(|member| member.is_vtable_pointer) {
            found.push((offset, if path.is_empty() { vec![ty] } else { path.clone() }));
        }
        for base in &record.bases {
            if let BaseOffset::Fixed(at) = base.offset {
                path.push(base.ty);
                self.vtable_pointers(base.ty, offset.checked_add(at)?, path, found, visited)?;
                path.pop();
            }
        }
        Some(())
    }
}
