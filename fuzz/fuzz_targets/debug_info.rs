//! Damaged DWARF, a damaged PDB or an image's damaged types make answers absent, and no worse.
#![no_main]

use rookscope_fuzz::{Sample, pick, samples};
use std::sync::LazyLock;

static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(samples);

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&SAMPLES), |input: &[u8]| {
    let &[sample, command, ref changes @ ..] = input else { return };
    pick(&SAMPLES, sample).reopen_damaged(command, changes);
});
