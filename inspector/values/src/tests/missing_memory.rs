//! Memory that the dump lacks is never shown as data, and never called corrupt.

use rookscope_memory::Cause;

use super::*;

/// Each reads the second page of `data` in another way.
const LAYOUTS: [&str; 12] = [
    "for i in 0..2 { yield data[511 + i]; }",
    "for i in 0..2 { yield data[512 + i]; }",
    "for i in 0..2 { yield data[512 * i]; }",
    "for i in 0..data[512] { yield i; }",
    "if data[512] { for i in 0..2 { yield i; } }",
    "for i in 0..2 { yield data[i]; } field gap = 0; if data[512] { for i in 0..2 { yield i; } }",
    "size data[512]; for i in 0..2 { yield i; }",
    "check data[512] == 1, \"damaged\";",
    "size 2; for node in list(data, (long*)*node) { yield 1; }",
    "text (char*)data + 4090, 12;",
    "expand data + 511 as [2];",
    "expand *data if data[512];",
];

#[test]
fn every_way_of_reading_a_gap_says_what_is_missing() {
    for layout in LAYOUTS {
        for cause in [Cause::NotDumped, Cause::Truncated, Cause::FileMissing] {
            let mut program = Program::default();
            let data = program.pointer(program.primitive("long"));
            let holder = program.structure("Holder", &[("data", data)]);
            let address = program.global("g_holder", holder);
            program.memory.map(DATA..DATA + 2 * PAGE);
            program.memory.write_word(address, DATA);
            program.memory.write_word(DATA, DATA + PAGE);
            program.memory.omit(DATA + PAGE..DATA + 2 * PAGE, cause);
            let inspector = inspect(program, &format!("layout Holder {{ {layout} }}"));

            let (printed, has_failure) = print(&inspector, "g_holder");
            assert!(has_failure, "{layout}: {printed}");
            for shown in [printed, json(&inspector, &value(&inspector, "g_holder"))] {
                assert!(shown.contains(&format!("({cause})")), "{layout}: {shown}");
                assert!(
                    !shown.contains("corrupt") && !shown.contains("size=0"),
                    "{layout}: {shown}"
                );
            }
        }
    }
}
