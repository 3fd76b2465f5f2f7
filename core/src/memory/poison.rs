//! Tells AddressSanitizer which bytes of a block hold no element. Without it, these do nothing.

#[cfg(asan)]
unsafe extern "C" {
    safe fn __asan_poison_memory_region(start: *const u8, size: usize);
    safe fn __asan_unpoison_memory_region(start: *const u8, size: usize);
}

/// Makes any access to the range a reported error.
#[inline(always)]
pub(crate) fn poison(_start: *const u8, _size: usize) {
    #[cfg(asan)]
    __asan_poison_memory_region(_start, _size);
}

/// Allows access to the range again.
#[inline(always)]
pub(crate) fn unpoison(_start: *const u8, _size: usize) {
    #[cfg(asan)]
    __asan_unpoison_memory_region(_start, _size);
}
