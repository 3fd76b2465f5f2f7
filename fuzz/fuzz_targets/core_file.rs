//! A core or minidump with damaged headers and notes is refused, or can be asked anything.
#![no_main]

use rookscope_fuzz::{Sample, pick, samples};
use std::sync::LazyLock;

static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(samples);

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&SAMPLES), |input: &[u8]| {
    let &[sample, command, ref changes @ ..] = input else { return };
    pick(&SAMPLES, sample).reopen_damaged(command, changes);
});
