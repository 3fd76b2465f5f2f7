//! A layout file prints to text that parses to the same tree, and lowers and generates or is refused.
#![no_main]

use rookscope_schema::{Schema, parse, plan};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let file = match parse("fuzz.layout", text) {
        Ok(file) => file,
        Err(mistakes) => return drop(mistakes.to_string()),
    };
    let printed = file.to_string();
    let again = parse("printed.layout", &printed).unwrap_or_else(|mistakes| panic!("{mistakes}"));
    assert!(again == file, "prints as another tree:\n{printed}");
    match plan::lower(&Schema::new(vec![file])) {
        Ok(plan) => {
            rookscope_natvis::generate(&plan, "fuzz");
            rookscope_gdb::generate(&plan, "fuzz");
            rookscope_lldb::generate(&plan, "fuzz");
        }
        Err(mistakes) => drop(mistakes.to_string()),
    }
});
