//! Finds the ends of strings in the target's memory, and decodes them.

use std::sync::PoisonError;

use rookscope_symbols::TypeId;

use crate::base::{Failure, Result, Text};
use crate::memory::{Memory, Scratch};

const CHUNK_UNITS: u64 = 1 << 14;

impl Memory {
    /// The address and length of a copy of a type's name in scratch memory.
    pub(crate) fn type_name(&self, ty: TypeId) -> (u64, u64) {
        let name = self.symbols.type_name(ty);
        let known = self.type_names.read().ok().and_then(|all| all.get(&ty).copied());
        let address = known.unwrap_or_else(|| {
            let failure = Failure::error("this reads past the end of a name");
            let copy = Scratch { bytes: name.into(), missing: Vec::new(), failure };
            let mut all = self.type_names.write().unwrap_or_else(PoisonError::into_inner);
            *all.entry(ty).or_insert_with(|| self.add_scratch(copy))
        });
        (address, name.len() as u64)
    }

    #[inline]
    pub(crate) fn counted_text(&self, address: u64, units: u64, unit_size: u8) -> Result<Text> {
        self.check_extent(address, units.saturating_mul(unit_size.into()), "the text reaches")?;
        Ok(Text { address, units, unit_size })
    }

    pub(crate) fn terminated_text(&self, address: u64, limit: u64, unit_size: u8) -> Result<Text> {
        Ok(Text { address, units: self.units_before_nul(address, unit_size, limit)?, unit_size })
    }

    pub(crate) fn units_before_nul(&self, address: u64, unit_size: u8, limit: u64) -> Result<u64> {
        let mut units = 0;
        while units < limit {
            let at = address.wrapping_add(units * u64::from(unit_size));
            if unit_size > 1 {
                if self.read_word(at, unit_size)? == 0 {
                    break;
                }
                units += 1;
                continue;
            }
            let run = self.run_at(at)?;
            let run = &run[..(run.len() as u64).min(limit - units) as usize];
            match memchr::memchr(0, run) {
                Some(end) => return Ok(units + end as u64),
                None => units += run.len() as u64,
            }
        }
        Ok(units)
    }

    /// Decodes about `max_units` from the start of a string, with U+FFFD for what is not valid.
    /// Also returns whether all of that was valid.
    pub(crate) fn decode(&self, text: &Text, max_units: u64) -> Result<(String, bool)> {
        let (mut rest, mut decoded, mut is_valid) = (*text, String::new(), true);
        while rest.units > 0 && text.units - rest.units < max_units {
            let wanted = max_units - (text.units - rest.units);
            is_valid &= self.decode_some(&mut rest, wanted, &mut decoded)?;
        }
        Ok((decoded, is_valid))
    }

    /// Moves a bounded part from the front of `text` to `decoded`, without splitting a character.
    /// Returns whether that part is valid.
    pub(crate) fn decode_some(
        &self,
        text: &mut Text,
        wanted: u64,
        decoded: &mut String,
    ) -> Result<bool> {
        let unit_size = usize::from(text.unit_size);
        let wanted = wanted.min(CHUNK_UNITS).min(text.units) as usize;
        let mut bytes = vec![0; (wanted as u64 + 3).min(text.units) as usize * unit_size];
        self.read(text.address, &mut bytes)?;
        let units = || bytes.chunks_exact(unit_size).map(|unit| self.arch.uint(unit) as u32);
        let continues = |unit: &u32| match unit_size {
            1 => unit & 0xC0 == 0x80,
            2 => (0xDC00..0xE000).contains(unit),
            _ => false,
        };
        let count = wanted + units().skip(wanted).take_while(continues).count();
        let mut is_valid = true;
        let mut push = |character: Option<char>| {
            is_valid &= character.is_some();
            decoded.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        };
        match unit_size {
            1 => bytes[..count].utf8_chunks().for_each(|chunk| {
                chunk.valid().chars().for_each(|character| push(Some(character)));
                if !chunk.invalid().is_empty() {
                    push(None);
                }
            }),
            2 => char::decode_utf16(units().take(count).map(|unit| unit as u16))
                .for_each(|character| push(character.ok())),
            _ => units().take(count).for_each(|unit| push(char::from_u32(unit))),
        }
        text.address = text.address.wrapping_add((count * unit_size) as u64);
        text.units -= count as u64;
        Ok(is_valid)
    }
}
