//! Enums whose debug info is easily misread.

use std::convert::Infallible;
use std::hint::black_box;

#[allow(dead_code)]
#[repr(i32)]
enum Signed {
    Low(u8) = -1,
    High(u8) = 200,
}

static NEGATIVE: Signed = Signed::Low(1);
static POSITIVE: Signed = Signed::High(2);
static ONLY_ERROR: Result<Infallible, u8> = Err(3);
static WIDE: Option<u128> = Some(1 << 100);

fn main() {
    black_box((&NEGATIVE, &POSITIVE, &ONLY_ERROR, &WIDE));
    std::process::abort();
}
