//! malloc's heaps are walked and analysed, whatever was written over them.
#![no_main]

use rookscope_fuzz::{Sample, exercise, pick, samples};
use rookscope_values::Inspector;
use std::sync::{Arc, LazyLock};

static OPENED: LazyLock<Vec<(Arc<Inspector>, Sample)>> =
    LazyLock::new(|| samples().into_iter().map(|it| (it.open().unwrap(), it)).collect());

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&OPENED), |input: &[u8]| {
    let &[sample, command, ref changes @ ..] = input else { return };
    let (inspector, sample) = pick(&OPENED, sample);
    sample.victim.damaged(&sample.locations, changes, || exercise::heap(inspector, command));
});
