//! Joins Python modules into the body of one function.

use std::collections::BTreeSet;

/// Imports between the modules are dropped, and the others are gathered at the top.
pub(crate) fn bundle<'a>(modules: impl Iterator<Item = &'a (&'a str, &'a str)>) -> String {
    let mut imports = BTreeSet::new();
    let mut body = String::new();
    for (name, source) in modules {
        body += &format!("\n    # ---- {name} ----\n");
        let mut lines = source.lines();
        let mut blank = false;
        while let Some(line) = lines.next() {
            if is_internal_import(line) {
                if line.ends_with('(') {
                    lines.by_ref().take_while(|line| *line != ")").for_each(drop);
                }
            } else if let Some((module, names)) = from_import(line) {
                imports
                    .extend(names.split(", ").map(|name| format!("from {module} import {name}")));
            } else if line.starts_with("import ") {
                imports.insert(line.to_owned());
            } else if line.is_empty() {
                blank = true;
            } else {
                body += &format!("{}    {line}\n", if blank { "\n" } else { "" });
                blank = false;
            }
        }
    }
    imports.iter().map(|line| format!("    {line}\n")).collect::<String>() + &body
}

fn is_internal_import(line: &str) -> bool {
    ["from .", "from rookscope_", "from __future__"].iter().any(|start| line.starts_with(start))
}

fn from_import(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("from ")?.split_once(" import ")
}

/// FNV-1a. Scripts with the same runtime share it in the debugger.
pub(crate) fn fingerprint(text: &str) -> u64 {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, mix)
}
