//! What every reader relies on in a `Target`, on targets that are built in memory.

use rookscope_memory::synthetic::TargetBuilder;
use rookscope_memory::{Arch, ByteOrder, Cause, Fault, FileFinder, Module, Options, Window};

/// Two mappings that touch, of which the last page is not in the dump.
fn two_mappings() -> TargetBuilder {
    let mut core = TargetBuilder::default();
    core.map(0x1000..0x2000);
    core.map(0x2000..0x4000);
    core.omit(0x3000..0x4000, Cause::NotDumped);
    core
}

#[test]
fn a_value_may_straddle_two_mappings() {
    let mut core = two_mappings();
    core.write(0x1ffc, b"abcd");
    core.write(0x2000, b"efgh");
    let target = core.build();
    let word = u64::from_le_bytes(*b"abcdefgh");
    assert_eq!(target.read_pointer(0x1ffc), Ok(word));
    assert_eq!(target.read_c_string(0x1ffc, 100).unwrap(), b"abcdefgh");
    assert_eq!(target.read_c_string(0x1ffc, 5).unwrap(), b"abcde");
    let window = Window::new(&*target);
    assert_eq!(window.pointer_at(0x1ffc, target.arch()), Some(word));
    assert!(!window.has(0x1ffc, 8));
}

#[test]
fn missing_memory_is_a_fault_with_its_address_and_cause() {
    let mut core = two_mappings();
    core.write(0x2ffe, b"ab");
    let target = core.build();
    let omitted = Fault { address: 0x3000, cause: Cause::NotDumped };
    assert_eq!(target.read_pointer(0x2ffc), Err(omitted));
    assert_eq!(target.read_c_string(0x2ffe, 100), Err(omitted));
    assert_eq!(target.read_pointer(u64::MAX).unwrap_err().cause, Cause::Unmapped);
    assert!(target.is_readable(0x1000, 0x2000) && !target.is_readable(0x1000, 0x2001));
    let dumped = |address| target.region_at(address).map(|region| region.dumped);
    assert_eq!([0xfff, 0x1fff, 0x2000, 0x4000].map(dumped), [None, Some(true), Some(false), None]);
}

#[test]
fn a_search_skips_a_huge_mapping_that_holds_only_zeros() {
    let (mut core, range) = (TargetBuilder::default(), 1 << 32..1 << 44);
    core.map(range.clone());
    core.write_word(range.start, 1);
    let target = core.build();
    assert_eq!(target.past_zeros(range.clone()), range.start);
    assert_eq!(target.past_zeros(2 << 32..range.end), range.end);
    assert!(target.is_readable(range.start, range.end - range.start));
}

#[test]
fn width_and_byte_order_are_the_targets() {
    let arch = Arch { pointer_size: 4, byte_order: ByteOrder::Big, ..Arch::X86_64 };
    let mut core = TargetBuilder::new(arch);
    core.map(0x1000..0x2000);
    core.write(0x1000, &[1, 2, 3, 4, 5, 6, 7, 8]);
    assert_eq!(core.build().read_pointer(0x1000), Ok(0x0102_0304));
}

#[test]
fn debug_files_are_offered_by_id_before_name_and_only_if_regular() {
    let folder = tempfile::tempdir().unwrap();
    let expected = [".build-id/ab/cd.debug", "abcd/debuginfo", "linked", "game"];
    let paths = expected.map(|name| folder.path().join(name));
    for path in &paths {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "contents").unwrap();
    }
    std::fs::create_dir(folder.path().join("game.debug")).unwrap();

    let options = Options { symbols: vec![folder.path().into()], ..Options::default() };
    let (target, module) = (
        TargetBuilder::default().build(),
        Module { path: "/nowhere/game".into(), ..Module::default() },
    );
    let found = FileFinder::new(&*target, &options).debug_files(
        &module,
        Some(&[0xab, 0xcd]),
        Some("linked".as_ref()),
    );
    assert_eq!(found.map(|candidate| candidate.path).collect::<Vec<_>>(), paths);
}
