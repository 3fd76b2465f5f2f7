//! Sixteen control bytes, matched at once. The width is the same on every platform, because it
//! decides where a key goes, and so the iteration order and the bytes of an image.

pub(crate) const WIDTH: usize = 16;

/// The control byte of a slot that ends a probe. A full slot has the top seven bits of its hash.
pub(crate) const EMPTY: u8 = 0xFF;
/// The control byte of a free slot that a probe must pass over.
pub(crate) const DELETED: u8 = 0x80;

/// The slots of a group that matched, lowest first.
#[derive(Clone, Copy, Default)]
pub(crate) struct Matches(u32);

impl Matches {
    #[inline(always)]
    pub(crate) fn any(self) -> bool {
        self.0 != 0
    }
}

impl Iterator for Matches {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lowest = std::num::NonZeroU32::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(lowest as usize)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Group([u8; WIDTH]);

impl Group {
    /// # Safety
    /// `control` points to `WIDTH` initialised bytes.
    #[inline(always)]
    pub(crate) unsafe fn load(control: *const u8) -> Group {
        // SAFETY: the caller's promise.
        Group(unsafe { *control.cast() })
    }

    #[inline(always)]
    pub(crate) fn matching(self, byte: u8) -> Matches {
        Matches(native::equal(self.0, byte))
    }

    #[inline(always)]
    pub(crate) fn free(self) -> Matches {
        Matches(native::high_bits(self.0))
    }

    #[inline(always)]
    pub(crate) fn full(self) -> Matches {
        Matches(native::high_bits(self.0) ^ 0xFFFF)
    }
}

#[cfg(not(target_feature = "sse2"))]
use portable as native;

#[cfg(target_feature = "sse2")]
mod native {
    #[cfg(target_arch = "x86")]
    use std::arch::x86::*;
    #[cfg(target_arch = "x86_64")]
    use std::arch::x86_64::*;
    use std::mem::transmute;

    #[inline(always)]
    pub(super) fn equal(bytes: [u8; 16], byte: u8) -> u32 {
        // SAFETY: SSE2 is enabled, and any 16 bytes are a vector.
        unsafe {
            let bytes = transmute::<[u8; 16], __m128i>(bytes);
            _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte as i8))) as u32
        }
    }

    #[inline(always)]
    pub(super) fn high_bits(bytes: [u8; 16]) -> u32 {
        // SAFETY: as in `equal`.
        unsafe { _mm_movemask_epi8(transmute::<[u8; 16], __m128i>(bytes)) as u32 }
    }
}

#[cfg(any(test, not(target_feature = "sse2")))]
mod portable {
    const HIGH: u64 = 0x8080_8080_8080_8080;

    /// One bit for each byte whose high bit `select` sets.
    #[inline(always)]
    fn gather(bytes: [u8; 16], select: impl Fn(u64) -> u64) -> u32 {
        let both = u128::from_le_bytes(bytes);
        let pack = |word| ((select(word) & HIGH).wrapping_mul(0x0002_0408_1020_4081) >> 56) as u32;
        pack(both as u64) | pack((both >> 64) as u64) << 8
    }

    #[inline(always)]
    pub(super) fn equal(bytes: [u8; 16], byte: u8) -> u32 {
        gather(bytes, |word| {
            let difference = word ^ u64::from_ne_bytes([byte; 8]);
            !(((difference & !HIGH) + !HIGH) | difference)
        })
    }

    #[inline(always)]
    pub(super) fn high_bits(bytes: [u8; 16]) -> u32 {
        gather(bytes, |word| word)
    }
}

#[cfg(test)]
mod tests {
    use super::{native, portable};

    #[test]
    fn portable_and_native_matching_agree_with_a_plain_loop() {
        for seed in 0..20_000u64 {
            let near = seed as u8;
            let bytes: [u8; 16] = std::array::from_fn(|i| {
                near.wrapping_add([0, 1, 255, 128][crate::stable_hash(&(seed, i)) as usize % 4])
            });
            let mask =
                |test: &dyn Fn(u8) -> bool| (0..16).map(|i| u32::from(test(bytes[i])) << i).sum();
            let (equal, high): (u32, u32) = (mask(&|byte| byte == near), mask(&|byte| byte > 127));
            assert_eq!((portable::equal(bytes, near), portable::high_bits(bytes)), (equal, high));
            assert_eq!((native::equal(bytes, near), native::high_bits(bytes)), (equal, high));
        }
    }
}
