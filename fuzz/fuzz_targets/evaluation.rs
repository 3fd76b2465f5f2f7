//! Any layouts that parse are bound to a real program's types and run, or are refused.
#![no_main]

use rookscope_fuzz::{Sample, exercise, pick, samples};
use rookscope_schema::{Schema, parse};
use rookscope_values::Inspector;
use std::sync::{Arc, LazyLock};

static OPENED: LazyLock<Vec<(Arc<Inspector>, Sample)>> =
    LazyLock::new(|| samples().into_iter().map(|it| (it.open().unwrap(), it)).collect());

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&OPENED), |input: &[u8]| {
    let &[sample, ref text @ ..] = input else { return };
    let (opened, sample) = pick(&OPENED, sample);
    let Ok(file) = parse("fuzz.layout", &String::from_utf8_lossy(text)) else { return };
    if let Ok(inspector) = Inspector::with_symbols(opened.shared_symbols(), Schema::new(vec![file]))
    {
        exercise::expressions(&inspector, &sample.expressions);
    }
});
