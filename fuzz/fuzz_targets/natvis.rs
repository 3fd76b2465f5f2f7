//! A Natvis file is refused, or imports as layouts that print to text that parses.
#![no_main]

use rookscope_schema::{Schema, parse};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let imported = match rookscope_natvis::load("fuzz.natvis", bytes) {
        Ok(imported) => imported,
        Err(mistakes) => return drop(mistakes.to_string()),
    };
    for warning in &imported.warnings {
        drop(warning.to_string());
    }
    if let Err(mistakes) = parse("imported.layout", &imported.file.to_string()) {
        panic!("{mistakes}");
    }
    drop(Schema::new(vec![imported.file]).check());
});
