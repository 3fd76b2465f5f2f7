//! A command's expression prints to text that parses to the same tree, or is refused.
#![no_main]

use rookscope_schema::parse_command;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let shown = match parse_command(text) {
        Ok(shown) => shown,
        Err(mistakes) => return drop(mistakes.to_string()),
    };
    let printed = shown.to_string();
    let again = parse_command(&printed).unwrap_or_else(|mistakes| panic!("{mistakes}"));
    assert!(again == shown, "prints as another tree: {printed}");
});
