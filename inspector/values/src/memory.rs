//! Reads the target's memory, and scratch memory.
//!
//! Variables in registers and string literals get made-up addresses that no program can have. So
//! every object has an address, and one evaluator serves them all.

use std::ops::Range;

use rookscope_memory::{ByteOrder, Cause, Fault};
use rookscope_symbols::FloatFormat;

use crate::failure::Result;
use crate::{Failure, Inspector, Message, message};

const SCRATCH_TAG: u64 = 0xA75C;
const SCRATCH_OFFSET_BITS: u32 = 24;

pub(crate) struct Scratch {
    pub(crate) bytes: Vec<u8>,
    pub(crate) missing: Vec<Range<usize>>,
    /// What reading any other byte gives.
    pub(crate) failure: Failure,
}

#[inline]
pub(crate) fn is_scratch(address: u64) -> bool {
    address >> 48 == SCRATCH_TAG
}

/// Keeps the low `bits` of a word, and extends them.
#[inline]
pub(crate) fn wrap(word: u64, bits: u8, signed: bool) -> u64 {
    let unused = 64 - u32::from(bits.clamp(1, 64));
    if signed { ((word << unused) as i64 >> unused) as u64 } else { word << unused >> unused }
}

impl Inspector {
    pub(crate) fn add_scratch(&self, scratch: Scratch) -> u64 {
        SCRATCH_TAG << 48 | (self.scratch.push(scratch) as u64) << SCRATCH_OFFSET_BITS
    }

    /// The bytes from `address` that can be borrowed at once; never none.
    #[inline]
    pub(crate) fn run_at(&self, address: u64) -> Result<&[u8]> {
        self.target.bytes_at(address).map_or_else(|| self.scratch_at(address), Ok)
    }

    fn scratch_holding(&self, address: u64) -> Option<&Scratch> {
        let index = (address << 16 >> 16 >> SCRATCH_OFFSET_BITS) as usize;
        is_scratch(address).then(|| self.scratch.get(index))?
    }

    /// Whether the object at `address` starts readably or, in scratch memory, has any bytes.
    pub(crate) fn has_some_bytes(&self, address: u64) -> bool {
        match self.scratch_holding(address) {
            Some(scratch) => !scratch.bytes.is_empty(),
            None => self.target.run_at(address).is_ok(),
        }
    }

    #[cold]
    pub(crate) fn scratch_at(&self, address: u64) -> Result<&[u8]> {
        let Some(scratch) = self.scratch_holding(address) else {
            return Ok(self.target.run_at(address)?);
        };
        let at = (address % (1 << SCRATCH_OFFSET_BITS)) as usize;
        let gaps = scratch.missing.iter().filter(|gap| gap.end > at).map(|gap| gap.start);
        let run = scratch.bytes.get(at..gaps.fold(scratch.bytes.len(), usize::min));
        run.filter(|run| !run.is_empty()).ok_or_else(|| scratch.failure.clone())
    }

    pub(crate) fn read(&self, mut address: u64, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let run = self.run_at(address)?;
            let (head, rest) = buffer.split_at_mut(run.len().min(buffer.len()));
            head.copy_from_slice(&run[..head.len()]);
            address = address.wrapping_add(head.len() as u64);
            buffer = rest;
        }
        Ok(())
    }

    /// An unsigned integer of up to eight bytes.
    #[inline]
    pub(crate) fn read_word(&self, address: u64, size: u8) -> Result<u64> {
        Ok(wrap(self.word_in(self.run_at(address)?, address, size)?, size * 8, false))
    }

    /// The integer that starts the `run` at `address`. The bits above its size mean nothing.
    #[inline(always)]
    pub(crate) fn word_in(&self, run: &[u8], address: u64, size: u8) -> Result<u64> {
        match run.first_chunk() {
            Some(&bytes) if self.arch.byte_order == ByteOrder::Little => {
                Ok(u64::from_le_bytes(bytes))
            }
            _ => self.read_wide(address, size).map(|wide| wide as u64),
        }
    }

    /// An unsigned integer of up to sixteen bytes.
    pub(crate) fn read_wide(&self, address: u64, size: u8) -> Result<u128> {
        let bytes = &mut [0; 16][..usize::from(size.min(16))];
        self.read(address, bytes)?;
        if self.arch.byte_order == ByteOrder::Little {
            bytes.reverse();
        }
        Ok(bytes.iter().fold(0, |value, &byte| value << 8 | u128::from(byte)))
    }

    pub(crate) fn read_bits(&self, address: u64, field: BitField, signed: bool) -> Result<u64> {
        let end = field.shift + field.width;
        let bits = self.read_wide(address, end.div_ceil(8))?;
        let below = match self.arch.byte_order {
            ByteOrder::Little => field.shift,
            ByteOrder::Big => end.next_multiple_of(8) - end,
        };
        Ok(wrap((bits >> below) as u64, field.width, signed))
    }

    /// Wider formats are rounded to a double.
    pub(crate) fn read_float(&self, address: u64, format: FloatFormat, size: u8) -> Result<f64> {
        Ok(match (format, size) {
            (FloatFormat::Ieee, 4) => f32::from_bits(self.read_word(address, 4)? as u32).into(),
            (FloatFormat::Ieee, 8) => f64::from_bits(self.read_word(address, 8)?),
            (FloatFormat::Ieee, 2) => decode_float(self.read_wide(address, 2)?, 5, 10),
            (FloatFormat::Ieee, 16) => decode_float(self.read_wide(address, 16)?, 15, 112),
            (FloatFormat::Brain, _) => decode_float(self.read_wide(address, 2)?, 8, 7),
            (FloatFormat::X87, _) => {
                // Its leading one is stored; without that it is like the others.
                let bits = self.read_wide(address, 10)?;
                decode_float((bits >> 64 << 63) | (bits % (1 << 63)), 15, 63)
            }
            _ => {
                return Err(Failure::error(message!(
                    "no float format has {} bytes",
                    Message::own(size)
                )));
            }
        })
    }

    /// Fails unless `length` bytes can be read. What starts well but runs out of the program's
    /// memory is corrupt, and `what` names it.
    pub(crate) fn check_extent(&self, address: u64, length: u64, what: &'static str) -> Result<()> {
        if length == 0 || self.run_at(address)?.len() as u64 >= length {
            return Ok(());
        }
        if self.target.is_readable(address, length) {
            return Ok(());
        }
        let outside = || Failure::corrupt(message!("{} beyond the program's memory", what));
        let last = address.checked_add(length - 1).ok_or_else(outside)?;
        if !is_scratch(address) && self.target.run_at(last).is_err_and(is_unmapped) {
            return Err(outside());
        }
        let mut at = address;
        while at <= last {
            let run =
                self.run_at(at).map_err(|it| if it.is_unmapped() { outside() } else { it })?;
            at = at.checked_add(run.len() as u64).ok_or_else(outside)?;
        }
        Ok(())
    }
}

fn is_unmapped(fault: Fault) -> bool {
    fault.cause == Cause::Unmapped
}

/// Where a bit field lies, from its first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BitField {
    pub(crate) shift: u8,
    pub(crate) width: u8,
}

fn decode_float(bits: u128, exponent_bits: u32, fraction_bits: u32) -> f64 {
    let highest = (1 << exponent_bits) - 1;
    let exponent = (bits >> fraction_bits) as i32 & highest;
    let fraction = (bits % (1 << fraction_bits)) as f64 / 2f64.powi(fraction_bits as i32);
    let magnitude = if exponent == highest {
        if fraction == 0.0 { f64::INFINITY } else { f64::NAN }
    } else {
        // In two steps, since the power alone may be out of range where the product is not.
        let power = exponent.max(1) - highest / 2;
        let leading = f64::from(u8::from(exponent != 0));
        (leading + fraction) * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
    };
    if bits >> (exponent_bits + fraction_bits) & 1 == 1 { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_decode_as_the_hardware_does() {
        for value in [0.0, -1.5, 0.1, 5e-324, 1e300, f64::MAX, f64::NEG_INFINITY] {
            assert_eq!(decode_float(value.to_bits().into(), 11, 52), value);
        }
        assert!(decode_float(f64::NAN.to_bits().into(), 11, 52).is_nan());
        assert_eq!(decode_float(0xC100, 5, 10), -2.5);
    }
}
