//! A core, with its notes, is refused, or opens as a target that can be asked for each region.
#![no_main]

use rookscope_memory::{Options, open};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("core");
    std::fs::write(&path, bytes).unwrap();
    let options = Options { sysroot: Some(folder.path().to_owned()), ..Options::default() };
    match open(&path, &options) {
        Ok(target) => {
            for region in target.regions() {
                let _ = target.read(region.range.start, &mut [0; 64]);
                let _ = target.read_pointer(region.range.end.wrapping_sub(4));
            }
        }
        Err(error) => drop(error.to_string()),
    }
});
