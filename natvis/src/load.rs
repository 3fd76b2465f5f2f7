//! The bytes of a `.layout` or `.natvis` file, as people save them.

use crate::{Imported, import};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use rookscope_schema::Diagnostics;

/// Reads a file of either format. It is Natvis if its name says so, or if it starts like XML.
pub fn load(name: &str, bytes: &[u8]) -> Result<Imported, Diagnostics> {
    let text = decode(bytes);
    if name.to_ascii_lowercase().ends_with(".natvis") || text.trim_start().starts_with('<') {
        return import(name, &text);
    }
    Ok(Imported { file: rookscope_schema::parse(name, &text)?, warnings: Vec::new() })
}

/// UTF-8, UTF-16 or Windows-1252, with or without a byte order mark, as text whose lines end in
/// `\n`. An XML declaration is ignored, since editors leave it as it is when they change the encoding.
pub fn decode(bytes: &[u8]) -> String {
    let (encoding, bytes) = match (Encoding::for_bom(bytes), bytes) {
        (Some((encoding, length)), _) => (Some(encoding), &bytes[length..]),
        // Both formats start with ASCII.
        (None, [0, 1..=0x7f, ..]) => (Some(UTF_16BE), bytes),
        (None, [1..=0x7f, 0, ..]) => (Some(UTF_16LE), bytes),
        (None, _) => (None, bytes),
    };
    let mut text = String::new();
    match encoding.filter(|encoding| [UTF_16BE, UTF_16LE].contains(encoding)) {
        Some(encoding) => text += &encoding.decode_without_bom_handling(bytes).0,
        // A file that several editors have saved can hold both.
        None => bytes.utf8_chunks().for_each(|chunk| {
            text += chunk.valid();
            text += &WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0;
        }),
    }
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}
