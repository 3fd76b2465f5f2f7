//! Reads integers and floats, from the target or from scratch memory.

use std::ops::Range;

use rookscope_memory::{ByteOrder, Cause, Fault};
use rookscope_symbols::{FloatFormat, Location, Variable, VirtualBase};

use crate::base::{BitField, Failure, Message, Result, SCRATCH_TAG, is_scratch, wrap};
use crate::memory::Memory;
use crate::message;

const SCRATCH_OFFSET_BITS: u32 = 24;

/// Bytes that are not in the target's memory: a variable in registers, or a string literal.
pub(crate) struct Scratch {
    pub(crate) bytes: Vec<u8>,
    /// The ranges of `bytes` that the compiler did not keep.
    pub(crate) missing: Vec<Range<usize>>,
    /// What a read of a missing byte, or past the end, fails with.
    pub(crate) failure: Failure,
}

impl Memory {
    /// Returns the made-up address at which the bytes can be read from now on.
    pub(crate) fn add_scratch(&self, scratch: Scratch) -> u64 {
        SCRATCH_TAG << 48 | (self.scratch.push(scratch) as u64) << SCRATCH_OFFSET_BITS
    }

    /// The longest run of bytes from `address` that can be borrowed. It is never empty.
    #[inline]
    pub(crate) fn run_at(&self, address: u64) -> Result<&[u8]> {
        self.target.bytes_at(address).map_or_else(|| self.scratch_at(address), Ok)
    }

    fn scratch_holding(&self, address: u64) -> Option<&Scratch> {
        let index = (address << 16 >> 16 >> SCRATCH_OFFSET_BITS) as usize;
        is_scratch(address).then(|| self.scratch.get(index))?
    }

    /// Whether the first byte at `address` can be read or, in scratch memory, whether any can.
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

    /// Reads the integer at `address` from `run`, the bytes that start there. The caller must mask
    /// the bits above its size.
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

    /// Reads a float of any format. Wider ones are rounded to a double.
    pub(crate) fn read_float(&self, address: u64, format: FloatFormat, size: u8) -> Result<f64> {
        Ok(match (format, size) {
            (FloatFormat::Ieee, 4) => f32::from_bits(self.read_word(address, 4)? as u32).into(),
            (FloatFormat::Ieee, 8) => f64::from_bits(self.read_word(address, 8)?),
            (FloatFormat::Ieee, 2) => decode_float(self.read_wide(address, 2)?, 5, 10),
            (FloatFormat::Ieee, 16) => decode_float(self.read_wide(address, 16)?, 15, 112),
            (FloatFormat::Brain, _) => decode_float(self.read_wide(address, 2)?, 8, 7),
            (FloatFormat::X87, _) => {
                // This format stores the leading one. Without that bit it is like the IEEE formats.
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

    /// Fails unless `length` bytes can be read. A range that starts in the program's memory and
    /// leaves it is corrupt; `what` begins that message. A gap in the dump is only unreadable.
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

impl Memory {
    /// The address of a virtual base of the object at `object`.
    pub(crate) fn virtual_base(&self, base: VirtualBase, object: u64) -> Result<u64> {
        self.run_at(object)?;
        if let Some(found) = self.symbols.virtual_base(base, object) {
            return Ok(found);
        }
        // Read the table again for its fault, which tells a wild pointer from a gap in the dump.
        let (pointer, distance) = match base {
            VirtualBase::BeforeVtable(distance) => (object, distance.wrapping_neg()),
            VirtualBase::InTable { pointer_offset, slot } => {
                (object.wrapping_add(pointer_offset), slot.wrapping_mul(4))
            }
            VirtualBase::Unknown => {
                return Err(Failure::error("the debug info does not say where a virtual base is"));
            }
        };
        self.run_at(self.read_word(pointer, self.arch.pointer_size)?.wrapping_add(distance))?;
        Err(Failure::error("the vtable that locates a virtual base cannot be read"))
    }

    /// The address of a variable. One that is not in memory is copied to scratch memory.
    pub(crate) fn address_of(&self, variable: &Variable) -> u64 {
        let (bytes, missing, failure) = match variable.location.clone() {
            Location::Address(address) => return address,
            Location::Bytes { bytes, missing } => (bytes, missing, Failure::optimized_out()),
            Location::OptimizedOut => (Vec::new(), Vec::new(), Failure::optimized_out()),
            Location::Unavailable(why) => {
                (Vec::new(), Vec::new(), Failure::error(Message::own(why)))
            }
        };
        self.add_scratch(Scratch { bytes, missing, failure })
    }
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
