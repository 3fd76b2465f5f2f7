//! Writes arrays of numbers, and strings, straight from memory.

use std::io;

use rookscope_memory::ByteOrder;
use rookscope_symbols::FloatFormat;

use super::Exporter;
use super::json::{Json, is_plain};
use crate::base::{Elements, Text, wrap};
use crate::types::Repr;

impl Exporter<'_, '_> {
    pub(super) fn elements(&mut self, elements: &Elements) -> io::Result<()> {
        let (reader, first) = (self.reader, elements.get(0));
        let info = reader.types.info(elements.element);
        let is_float = info.repr == Repr::Float(FloatFormat::Ieee)
            && reader.layouts.choice(info, first.ty, first.format.view).is_none();
        let is_direct = reader.memory.arch.byte_order == ByteOrder::Little
            && reader.memory.target.is_readable(elements.address, elements.count * elements.stride);
        let signed = info.is_signed();
        match elements.stride {
            4 if is_direct && is_float => self.scalars(elements, |json, bytes| {
                json.float(f32::from_le_bytes(bytes).into(), true);
            }),
            8 if is_direct && is_float => {
                self.scalars(elements, |json, bytes| json.float(f64::from_le_bytes(bytes), false))
            }
            size @ (1 | 2 | 4 | 8)
                if is_direct && self.is_plain_integer(info, first.ty, first.format.view) =>
            {
                match size {
                    1 => self.integers::<1>(elements, signed),
                    2 => self.integers::<2>(elements, signed),
                    4 => self.integers::<4>(elements, signed),
                    _ => self.integers::<8>(elements, signed),
                }
            }
            _ => self.array((0..elements.count).map(|index| elements.get(index))),
        }
    }

    fn integers<const SIZE: usize>(&mut self, elements: &Elements, signed: bool) -> io::Result<()> {
        self.scalars(elements, |json, bytes: [u8; SIZE]| {
            let mut word = [0; 8];
            word[..SIZE].copy_from_slice(&bytes);
            json.word(wrap(u64::from_le_bytes(word), SIZE as u8 * 8, signed), signed);
        })
    }

    /// Writes numbers a block at a time. They are copied first, so that a file that shrinks is
    /// noticed.
    fn scalars<const SIZE: usize>(
        &mut self,
        elements: &Elements,
        write: impl Fn(&mut Json, [u8; SIZE]),
    ) -> io::Result<()> {
        const BLOCK: usize = 256;
        let (mut block, mut separator) = ([[0; SIZE]; BLOCK], b'[');
        for start in (0..elements.count).step_by(BLOCK) {
            self.json.flush_if_full()?;
            let block = &mut block[..(elements.count - start).min(BLOCK as u64) as usize];
            let address = elements.address + start * SIZE as u64;
            if let Err(fault) = self.reader.memory.target.read(address, block.as_flattened_mut()) {
                self.json.buffer.push(std::mem::replace(&mut separator, b','));
                self.fail(&fault.into())?;
                break;
            }
            for &bytes in &*block {
                self.json.buffer.push(std::mem::replace(&mut separator, b','));
                write(&mut self.json, bytes);
            }
        }
        self.json.raw(if separator == b'[' { "[]" } else { "]" });
        Ok(())
    }

    pub(super) fn text(&mut self, mut text: Text) -> io::Result<()> {
        const SHORT: u64 = 1 << 12;
        self.json.raw("\"");
        if text.unit_size == 1
            && (1..SHORT).contains(&text.units)
            && let Some(run) = self.window.bytes_at(text.address)
            && let Some(bytes) = run.get(..text.units as usize)
            && is_plain(bytes)
        {
            self.json.buffer.extend_from_slice(bytes);
            text.units = 0;
        }
        let (whole, mut is_valid) = (text, true);
        while text.units > 0 {
            let mut decoded = String::new();
            // Part of the string may have been written, so a failure now ends the whole export.
            is_valid &= self
                .reader
                .memory
                .decode_some(&mut text, u64::MAX, &mut decoded)
                .map_err(io::Error::other)?;
            self.json.escaped(&decoded);
            self.json.flush_if_full()?;
        }
        if !is_valid {
            self.note_invalid(whole);
        }
        self.json.raw("\"");
        Ok(())
    }
}
