//! Questions about types that several modules ask.

use rookscope_symbols::{BaseOffset, Character, Kind, Record, Symbols, TypeId};

/// Bounds every descent into members, bases and template arguments.
pub(crate) const MAX_DEPTH: usize = 16;

/// A type that claims to be larger is damaged.
const MAX_SIZE: u64 = 1 << 40;

/// Each method looks through typedefs and qualifiers.
pub(crate) trait TypeQuestions {
    fn kind_of(&self, ty: TypeId) -> &Kind;
    fn record_of(&self, ty: TypeId) -> Option<&Record>;
    /// None unless it is known and above zero.
    fn size_of(&self, ty: TypeId) -> Option<u64>;
    fn align_of(&self, ty: TypeId) -> u64;
    /// Whether it is `void` or an integer of one byte, which is how a container erases its items' type.
    fn is_byte(&self, ty: TypeId) -> bool;
    /// Whether strings are made of it.
    fn is_character(&self, ty: TypeId) -> bool;
    /// Whether it is a class without data, such as most allocators and comparisons.
    fn is_stateless(&self, ty: TypeId) -> bool;
    /// Whether `derived` is `base`, or has it as a base at its very start.
    fn starts_with(&self, derived: TypeId, base: TypeId) -> bool;
}

impl TypeQuestions for Symbols {
    fn kind_of(&self, ty: TypeId) -> &Kind {
        &self.ty(self.strip(ty)).kind
    }

    fn record_of(&self, ty: TypeId) -> Option<&Record> {
        self.ty(self.strip(ty)).as_record()
    }

    fn size_of(&self, ty: TypeId) -> Option<u64> {
        self.ty(self.strip(ty)).size.filter(|size| (1..=MAX_SIZE).contains(size))
    }

    fn align_of(&self, ty: TypeId) -> u64 {
        self.ty(self.strip(ty)).align.max(1)
    }

    fn is_byte(&self, ty: TypeId) -> bool {
        match self.kind_of(ty) {
            Kind::Void => true,
            Kind::Integer { .. } => self.size_of(ty) == Some(1),
            Kind::Enum(enumeration) => {
                enumeration.enumerators.is_empty() && self.size_of(ty) == Some(1)
            }
            _ => false,
        }
    }

    fn is_character(&self, ty: TypeId) -> bool {
        matches!(self.kind_of(ty), Kind::Integer { character: Some(it), .. } if *it != Character::Rust)
    }

    fn is_stateless(&self, ty: TypeId) -> bool {
        let has_data = |it| self.record_of(it).is_none_or(|record| !record.members.is_empty());
        self.record_of(ty).is_some_and(|record| !record.is_declaration && record.variants.is_none())
            && self.size_of(ty) <= Some(1)
            && !has_data(ty)
            && !leading_bases(self, ty).into_iter().any(has_data)
    }

    fn starts_with(&self, derived: TypeId, base: TypeId) -> bool {
        self.is_same(derived, base)
            || leading_bases(self, derived).into_iter().any(|it| self.is_same(it, base))
    }
}

/// The direct and indirect bases at offset 0.
fn leading_bases(symbols: &Symbols, ty: TypeId) -> Vec<TypeId> {
    let (mut all, mut next) = (vec![ty], 0);
    while next < all.len().min(4 * MAX_DEPTH) {
        let bases = symbols.record_of(all[next]).into_iter().flat_map(|record| &record.bases);
        all.extend(bases.filter(|base| base.offset == BaseOffset::Fixed(0)).map(|base| base.ty));
        next += 1;
    }
    all.split_off(1)
}
