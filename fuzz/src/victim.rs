//! A file that is damaged as the fuzzer says, and mended afterwards.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Which location, in three bytes; how to change it, in one; and an operand.
const CHANGE: usize = 8;

pub struct Victim {
    pub intact: Vec<u8>,
    file: File,
    /// The size of the numbers that are changed.
    width: usize,
}

impl Victim {
    pub(crate) fn new(intact: &Path, copy: &Path, width: usize) -> Victim {
        let intact = fs::read(intact).unwrap();
        fs::write(copy, &intact).unwrap();
        let file = File::options().read(true).write(true).open(copy).unwrap();
        Victim { intact, file, width }
    }

    /// Runs `work` with `changes` made to the numbers at the offsets `locations`.
    ///
    /// If `work` never returns, the file stays damaged, and can be given to the command.
    pub fn damaged(&self, locations: &[usize], changes: &[u8], work: impl FnOnce()) {
        let width = self.width;
        let read = |offset: usize| {
            let mut bytes = [0; 8];
            self.file.read_exact_at(&mut bytes[..width], offset as u64).unwrap();
            u64::from_le_bytes(bytes)
        };
        let mut changed = Vec::new();
        for &[a, b, c, how, operand @ ..] in changes.as_chunks::<CHANGE>().0 {
            let location = u32::from_le_bytes([a, b, c, 0]) as usize % locations.len();
            let operand = u32::from_le_bytes(operand);
            let other = |index: usize| read(locations[index % locations.len()]);
            let (old, bits) = (other(location), 8 * width as u32);
            let (small, bit) = (operand as i8 as u64, 1u64 << ((operand >> 8) % bits));
            let new = match how % 10 {
                0 => operand as i32 as u64,
                1 => old & !0xff | u64::from(operand as u8),
                2 => old & !0xffff_ffff | u64::from(operand),
                3 => old ^ bit,
                4 => old.wrapping_add(small),
                5 => old.wrapping_add(small << 3),
                6 => bit.wrapping_add(small),
                7 => small,
                // Another sound pointer or reference is what makes cycles.
                8 => other(operand as usize),
                _ => other(location.wrapping_add(small as usize)),
            };
            self.file
                .write_all_at(&new.to_le_bytes()[..width], locations[location] as u64)
                .unwrap();
            changed.push(locations[location]);
        }
        work();
        for offset in changed {
            self.file.write_all_at(&self.intact[offset..][..width], offset as u64).unwrap();
        }
    }
}
