//! Runs the built-in functions that read memory: C's string functions, and `__findNonNull`.

use crate::base::{Failure, Result, wrap};
use crate::bound::Function;
use crate::eval::Evaluator;

/// `strstr` copies both of its strings, so their length is bounded.
const MAX_SEARCHED_UNITS: u64 = 1 << 20;

impl Evaluator<'_> {
    /// `limit` is the most elements to look at. Each loop also ends where readable memory does.
    pub(crate) fn call(
        &self,
        function: Function,
        first: u64,
        second: u64,
        limit: u64,
    ) -> Result<u64> {
        match function {
            Function::Length { unit_size } => self.memory.units_before_nul(first, unit_size, limit),
            Function::Compare { unit_size, ignores_case } => {
                let fold = |unit: u64| match u8::try_from(unit) {
                    Ok(byte) if ignores_case => byte.to_ascii_lowercase().into(),
                    _ => unit,
                };
                for index in 0..limit {
                    let a = fold(self.unit_at(first, index, unit_size)?);
                    let b = fold(self.unit_at(second, index, unit_size)?);
                    if a != b || a == 0 {
                        return Ok(a.cmp(&b) as i64 as u64);
                    }
                }
                Ok(0)
            }
            Function::FindUnit { unit_size, ends_at_nul } => {
                let wanted = wrap(second, unit_size * 8, false);
                for index in 0..limit {
                    match self.unit_at(first, index, unit_size)? {
                        unit if unit == wanted => return Ok(address_of(first, index, unit_size)),
                        0 if ends_at_nul => break,
                        _ => {}
                    }
                }
                Ok(0)
            }
            Function::FindText { unit_size } => self.find_text(first, second, unit_size),
            Function::FindNonNull { size } => {
                for index in 0..(limit as i64).max(0) as u64 {
                    if self.unit_at(first, index, size)? != 0 {
                        return Ok(index);
                    }
                }
                Ok(u64::MAX)
            }
        }
    }

    fn unit_at(&self, base: u64, index: u64, size: u8) -> Result<u64> {
        self.memory.read_word(address_of(base, index, size), size)
    }

    /// The address of the first occurrence, or null.
    fn find_text(&self, text: u64, wanted: u64, unit_size: u8) -> Result<u64> {
        let bytes = |address| {
            let units = self.memory.units_before_nul(address, unit_size, MAX_SEARCHED_UNITS + 1)?;
            if units > MAX_SEARCHED_UNITS {
                return Err(Failure::error("a string is too long to search"));
            }
            let mut bytes = vec![0; units as usize * usize::from(unit_size)];
            self.memory.read(address, &mut bytes).map(|()| bytes)
        };
        let (haystack, needle) = (bytes(text)?, bytes(wanted)?);
        let (finder, mut from) = (memchr::memmem::Finder::new(&needle), 0);
        while let Some(at) = haystack.get(from..).and_then(|rest| finder.find(rest)) {
            if (from + at).is_multiple_of(unit_size.into()) {
                return Ok(text.wrapping_add((from + at) as u64));
            }
            from = (from + at).next_multiple_of(unit_size.into());
        }
        Ok(0)
    }
}

fn address_of(base: u64, index: u64, size: u8) -> u64 {
    base.wrapping_add(index.wrapping_mul(size.into()))
}
