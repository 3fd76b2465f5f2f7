//! The offsets of a structure's members, from debug info.

use rookscope_symbols::{Symbols, TypeId};

/// A structure of an allocator, as the debug info of the allocator's module describes it.
#[derive(Clone, Copy)]
pub(crate) struct Struct<'a> {
    symbols: &'a Symbols,
    ty: TypeId,
}

impl<'a> Struct<'a> {
    /// `path` is the structure's name after those of its namespaces.
    pub(crate) fn find(symbols: &'a Symbols, module: usize, path: &[&str]) -> Option<Self> {
        let found = symbols.types_named_in(module, path).next()?;
        Some(Self { symbols, ty: symbols.strip(symbols.resolve(&found)) })
    }

    /// Damaged debug info can give any size, so one that no allocator's structure has is refused.
    pub(crate) fn size(self) -> Option<u64> {
        self.symbols.ty(self.ty).size.filter(|size| (1..1 << 28).contains(size))
    }

    /// The offset in bytes of a member, such as `stats.curregs`.
    pub(crate) fn offset(self, path: &str) -> Option<u64> {
        Some(self.bit_offset(path)? / 8)
    }

    pub(crate) fn bit_offset(self, path: &str) -> Option<u64> {
        let found = path.split('.').try_fold((0, self), |(sum, outer), name| {
            outer.member(name, 4).map(|(offset, inner)| (sum + offset, inner))
        });
        Some(found?.0)
    }

    /// Looks into unions and structures that have no name, at most `depth` deep.
    fn member(self, name: &str, depth: u32) -> Option<(u64, Self)> {
        let members = &self.symbols.ty(self.ty).as_record()?.members;
        members.iter().filter(|member| member.bit_offset < 1 << 31).find_map(|member| {
            let inner = || Self { ty: self.symbols.strip(member.ty), ..self };
            let (offset, found) = match &member.name {
                Some(own) => (own == name).then(|| (0, inner()))?,
                None => inner().member(name, depth.checked_sub(1)?)?,
            };
            Some((member.bit_offset + offset, found))
        })
    }
}
