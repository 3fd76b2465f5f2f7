//! A value is printed and exported through its layouts, whatever was written over it.
#![no_main]

use rookscope_fuzz::{Sample, exercise, pick, reached, samples};
use rookscope_values::{Inspector, Value};
use std::sync::{Arc, LazyLock};

struct Opened {
    sample: Sample,
    inspector: Arc<Inspector>,
    /// Each with the locations that it is read from.
    values: Vec<(Value, Vec<usize>)>,
}

impl Opened {
    fn new(sample: Sample) -> Opened {
        let inspector = sample.open().unwrap();
        let values = sample.expressions.iter().filter_map(|expression| {
            let value = inspector.evaluate(expression, None, None).ok()?.value;
            let (start, size) = (value.address()?, inspector.symbols().ty(value.ty).size?);
            let locations =
                reached(&sample.victim.intact, &**inspector.target(), start..start + size);
            (!locations.is_empty()).then_some((value, locations))
        });
        Opened { values: values.collect(), sample, inspector }
    }
}

static OPENED: LazyLock<Vec<Opened>> =
    LazyLock::new(|| samples().into_iter().map(Opened::new).collect());

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&OPENED), |input: &[u8]| {
    let &[sample, value, ref changes @ ..] = input else { return };
    let Opened { sample, inspector, values } = pick(&OPENED, sample);
    let (value, locations) = pick(values, value);
    sample.victim.damaged(locations, changes, || exercise::value(inspector, value));
});
