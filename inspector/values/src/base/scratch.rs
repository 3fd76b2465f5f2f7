//! The made-up addresses of scratch memory, which holds variables in registers and string literals.

/// The top 16 bits of each scratch address. No program has such addresses. It is the one high
/// bit that is no part of an AArch64 tag or signature.
pub(crate) const SCRATCH_TAG: u64 = 0x0080;

#[inline]
pub(crate) fn is_scratch(address: u64) -> bool {
    address >> 48 == SCRATCH_TAG
}
