//! Any name from debug info can be read and printed.
#![no_main]

use rookscope_schema::TypeName;

libfuzzer_sys::fuzz_target!(|text: &str| drop(TypeName::from_debug_name(text).to_string()));
