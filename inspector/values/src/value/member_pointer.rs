//! Decodes C++ pointers to members, which are no addresses.
//!
//! | ABI | To data | To a function |
//! |---|---|---|
//! | Itanium | An offset; -1 is null | The code's address, or 1 + an offset in the vtable; then what to add to `this` |
//! | Itanium on ARM | The same | The second word is doubled, and its low bit marks a virtual function |
//! | Microsoft | A 32-bit offset; -1 is null. With virtual bases, an index that is -1 for null comes last | The address of the code or of a thunk; then adjustments |

use rookscope_memory::{Machine, Os};
use rookscope_symbols::{Kind, TypeId};

use crate::base::{Failure, Result, wrap};
use crate::types::{Member, Repr, TypeInfo};
use crate::value::Reader;

impl Reader {
    /// The member that the pointer at `address` names, such as `&Point::x`. None if it is null.
    pub(crate) fn member_pointer(
        &self,
        pointer: &TypeInfo,
        address: u64,
    ) -> Result<Option<String>> {
        let Kind::MemberPointer { class, target } = self.symbols.ty(pointer.stripped).kind else {
            return Err(Failure::error("the debug info does not say what this is"));
        };
        let (class, target) = (self.types.info(class).stripped, self.types.info(target).stripped);
        let size = pointer.size.unwrap_or(0);
        if self.types.info(class).repr == Repr::Declared {
            self.warnings.add_about_type(self.types.only_declared(class));
        }
        match self.symbols.ty(target).kind {
            Kind::Function { .. } => self.member_function(class, address, size),
            _ => self.data_member(class, target, address, size),
        }
    }

    fn data_member(
        &self,
        class: TypeId,
        target: TypeId,
        address: u64,
        size: u64,
    ) -> Result<Option<String>> {
        let class_name = self.symbols.type_name(class);
        let offset = if self.memory.arch.os == Os::Windows && size > 4 {
            // This also reads MinGW's 64-bit offset, whose upper half is 0, or -1 for null.
            match self.read_signed(address.wrapping_add(size - 4), 4)? {
                -1 => return Ok(None),
                0 => self.read_signed(address, 4)?,
                _ => return Ok(Some(format!("a member of a virtual base of {class_name}"))),
            }
        } else {
            self.read_signed(address, size.clamp(1, 8) as u8)?
        };
        if offset == -1 {
            return Ok(None);
        }
        let at_offset = || {
            let members = self.types.members_of(class).iter();
            members.filter(|member| member.offset().is_some_and(|it| it as i64 == offset))
        };
        // The members of a union, and empty members, share an offset.
        let has_type = |it: &&Member| self.symbols.is_same(it.ty, target);
        let names: Vec<_> = at_offset()
            .filter(has_type)
            .filter_map(|it| {
                Some(format!("&{}::{}", self.symbols.type_name(it.owner), it.own_name.as_ref()?))
            })
            .collect();
        Ok(Some(match names.is_empty() {
            true => format!("the member at offset {offset} of {class_name}"),
            false => names.join(" or "),
        }))
    }

    fn member_function(&self, class: TypeId, address: u64, size: u64) -> Result<Option<String>> {
        let word = self.memory.arch.pointer_size;
        let first = self.memory.read_word(address, word)?;
        let function = self.symbols.symbol_at(first).filter(|symbol| symbol.address == first);
        if size == 2 * u64::from(word) && function.is_none() {
            let second = self.read_signed(address.wrapping_add(word.into()), word)?;
            // No vtable is as large as this, and no code lies below it.
            let is_offset = first < 1 << 16;
            let is_x86 = matches!(self.memory.arch.machine, Machine::X86 | Machine::X86_64);
            if is_offset && first % 2 == 1 {
                return Ok(Some(self.virtual_function(class, second, first / u64::from(word))));
            } else if is_offset && second % 2 != 0 && !is_x86 && self.memory.arch.os != Os::Windows
            {
                let slot = first / u64::from(word);
                return Ok(Some(self.virtual_function(class, second >> 1, slot)));
            }
        }
        Ok(match function {
            _ if first == 0 => None,
            Some(function) => Some(format!("&{}", function.name)),
            None => Some(format!("the function at {first:#x}")),
        })
    }

    /// Names the function in a slot of the vtable that `class` has at `offset`.
    fn virtual_function(&self, class: TypeId, offset: i64, slot: u64) -> String {
        let mut sharing_the_vtable = self
            .types
            .class_and_bases(class)
            .into_iter()
            .filter(|base| base.route.hops.is_empty() && base.route.offset as i64 == offset);
        let declared = sharing_the_vtable.find_map(|base| {
            let name = self.symbols.virtual_function(base.ty, slot)?;
            Some(format!("&{}::{name}", self.symbols.type_name(base.ty)))
        });
        declared.unwrap_or_else(|| {
            let class = self.symbols.type_name(class);
            format!(
                "the virtual function in slot {slot} of the vtable at offset {offset} of {class}"
            )
        })
    }

    fn read_signed(&self, address: u64, size: u8) -> Result<i64> {
        Ok(wrap(self.memory.read_word(address, size)?, size * 8, true) as i64)
    }
}
