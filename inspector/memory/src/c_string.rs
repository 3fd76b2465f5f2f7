//! Strings in files that end at a zero byte.

/// The bytes before the first zero, or all of them if there is none.
pub(crate) fn until_zero(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}
