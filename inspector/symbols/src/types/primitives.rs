//! Types made on demand, with the target's widths.

use rookscope_schema::TypeName;

use super::{Character, FloatFormat, Kind, Language, TypeId};
use crate::Symbols;

impl Symbols {
    /// A pointer to `target`.
    pub fn pointer_to(&self, target: TypeId) -> TypeId {
        self.types.derived(Kind::Pointer(target), None)
    }

    /// An array of `count` elements.
    pub fn array_of(&self, element: TypeId, count: u64) -> TypeId {
        self.types.derived(Kind::Array { element, count: Some(count) }, None)
    }

    /// C's integer type of `size` bytes: 1, 2, 4, 8, or else 16.
    pub fn integer(&self, size: u64, signed: bool) -> TypeId {
        let name = match size {
            1 => "char",
            2 => "short",
            4 => "int",
            8 if self.abi.long_size == 8 => "long",
            8 => "long long",
            _ => "__int128",
        };
        let sign = if signed { "signed" } else { "unsigned" };
        self.primitive(&format!("{sign} {name}")).unwrap_or(TypeId::UNKNOWN)
    }

    /// A built-in type of C, C++ or Rust in any spelling, or a standard alias such as `size_t` or
    /// `uint32_t`. It needs no debug info.
    pub fn primitive(&self, name: &str) -> Option<TypeId> {
        let name = TypeName::from_debug_name(name).to_string();
        if name == "void" {
            return Some(TypeId::VOID);
        }
        if let Some((kind, size)) = self.c_primitive(&name) {
            return Some(self.types.named(name, Language::C, kind, Some(size)));
        }
        if let Some((kind, size)) = self.rust_primitive(&name) {
            return Some(self.types.named(name, Language::Rust, kind, Some(size)));
        }
        let alias = name.strip_prefix("std::").unwrap_or(&name);
        let (size, signed) = match alias.strip_suffix("_t")? {
            "size" | "uintptr" => (self.abi.pointer_size, false),
            "ssize" | "ptrdiff" | "intptr" => (self.abi.pointer_size, true),
            sized => {
                let bits = sized.strip_prefix('u').unwrap_or(sized).strip_prefix("int")?;
                (bytes_in(bits).filter(|&size| size <= 8)?, !sized.starts_with('u'))
            }
        };
        Some(self.types.named(
            alias.into(),
            Language::C,
            Kind::Typedef(self.integer(size, signed)),
            None,
        ))
    }

    fn c_primitive(&self, name: &str) -> Option<(Kind, u64)> {
        let abi = &self.abi;
        let character =
            |which, signed, size| (Kind::Integer { signed, character: Some(which) }, size);
        let integer =
            |size| (Kind::Integer { signed: !name.starts_with("unsigned"), character: None }, size);
        Some(match name {
            "bool" | "_Bool" => (Kind::Bool, 1),
            "char" => character(Character::Char, abi.char_is_signed, 1),
            "char8_t" => character(Character::Char8, false, 1),
            "char16_t" => character(Character::Char16, false, 2),
            "char32_t" => character(Character::Char32, false, 4),
            "wchar_t" => character(
                Character::Wide,
                abi.char_is_signed && abi.wchar_size == 4,
                abi.wchar_size,
            ),
            "signed char" | "unsigned char" => integer(1),
            "short" | "unsigned short" => integer(2),
            "int" | "unsigned int" => integer(4),
            "long" | "unsigned long" => integer(abi.long_size),
            "long long" | "unsigned long long" => integer(8),
            "__int128" | "unsigned __int128" => integer(16),
            "float" => (Kind::Float(FloatFormat::Ieee), 4),
            "double" => (Kind::Float(FloatFormat::Ieee), 8),
            "long double" => (Kind::Float(abi.long_double.0), abi.long_double.1),
            _ => return None,
        })
    }

    fn rust_primitive(&self, name: &str) -> Option<(Kind, u64)> {
        let (letter, bits) = name.split_at_checked(1)?;
        let size = if bits == "size" { self.abi.pointer_size } else { bytes_in(bits)? };
        match (letter, bits) {
            ("i" | "u", _) => {
                Some((Kind::Integer { signed: letter == "i", character: None }, size))
            }
            ("f", "32" | "64") => Some((Kind::Float(FloatFormat::Ieee), size)),
            _ => None,
        }
    }
}

fn bytes_in(bits: &str) -> Option<u64> {
    ["8", "16", "32", "64", "128"].iter().position(|known| *known == bits).map(|power| 1 << power)
}
