//! Cycles, wrappers, pointers to members, and the names in warnings.

use rookscope_memory::{Arch, Os};
use rookscope_symbols::Kind;

use super::*;
use crate::Shape;

#[test]
fn objects_that_refer_to_each_other_are_a_cycle_and_no_failure() {
    for layout in ["", "layout Node { field next = next; }", "layout Node { summary \"{next}\"; }"]
    {
        let mut program = Program::default();
        let link = program.derived(Kind::Reference(program.declare("Node")));
        let node = program.structure("Node", &[("next", link)]);
        let (first, second) = (program.global("g_first", node), program.global("g_second", node));
        program.memory.write_word(first, second);
        program.memory.write_word(second, first);
        let inspector = inspect(program, layout);
        let (printed, has_failure) = print(&inspector, "g_first");
        assert!(!has_failure && printed.contains("<cycle: "), "{printed}");
        assert_eq!(line(&inspector, "g_first").matches("<cycle: ").count(), 1);
    }
}

#[test]
fn a_wrapper_stands_for_what_it_expands_unless_it_has_items() {
    let mut program = Program::default();
    let int = program.primitive("int");
    let cell = program.structure("Cell", &[("value", int)]);
    let derived = program.record("Derived").base(cell).member("extra", int).finish();
    let list = program.structure("List", &[("cell", cell)]);
    let address = program.global("g_derived", derived);
    program.set(address, derived, &[("value", 7)]);
    program.global("g_list", list);
    let layouts = "layout Cell { expand value; } layout List { expand cell; yield 1; }";
    let inspector = inspect(program, layouts);
    let content = |name| inspector.content(&value(&inspector, name)).unwrap();
    assert!(matches!(content("g_derived"), Shape::Integer(number) if number.bits == 7));
    assert!(matches!(content("g_list"), Shape::Layout(list) if list.has_items()));
}

#[test]
fn of_several_expansions_the_container_is_the_content() {
    let mut program = Program::default();
    let int = program.primitive("int");
    let hasher = program.structure("Hasher", &[("seed", int)]);
    let entries = program.structure("Entries", &[("count", int)]);
    let table = program.structure("Table", &[("hasher", hasher), ("entries", entries)]);
    let first = program.global("g_tables", program.array(table, 2));
    program.set(first, table, &[("entries.count", 2)]);
    program.set(first + 8, table, &[("entries.count", u64::MAX)]);
    let layouts = "layout Table { expand hasher; expand entries; }
        layout Entries { limit count; for i in 0..count { yield i; } }";
    let inspector = inspect(program, layouts);
    let expected = r#"[[0,1],{"$error":"corrupt: negative size -1"}]"#;
    assert_eq!(json(&inspector, &value(&inspector, "g_tables")), expected);
}

#[test]
fn a_pointer_to_data_names_its_member() {
    for os in [Os::Linux, Os::Windows] {
        let mut program = Program::new(Arch { os, ..Arch::X86_64 });
        let int = program.primitive("int");
        let base = program.structure("Base", &[("x", int)]);
        let class = program.record("Point").base(base).member("y", int).finish();
        let pointer = program.derived(Kind::MemberPointer { class, target: int });
        let address = program.global("g_all", program.array(pointer, 4));
        program.memory.write_words(address, &[0, 4, u64::MAX, 2]);
        let inspector = inspect(program, "");
        let expected = r#"["&Base::x","&Point::y",null,"the member at offset 2 of Point"]"#;
        assert_eq!(json(&inspector, &value(&inspector, "g_all")), expected);
        assert_eq!(line(&inspector, "g_all[2]"), "nullptr");
    }
}

#[test]
fn a_warning_about_text_names_the_value() {
    let mut program = Program::default();
    let name = program.array(program.primitive("char"), 4);
    let user = program.structure("User", &[("name", name)]);
    let team = program.structure("Team", &[("users", program.array(user, 3))]);
    let address = program.global("g_team", team);
    program.memory.write(address, b"ada\0\xff\0\0\0\xfe");
    let inspector = inspect(program, "layout Team { for i in 0..3 { yield 40 + i => users[i]; } }");
    let subjects = || {
        let warnings = inspector.take_value_warnings();
        let subject = |text: &str| text.split('`').nth(1).unwrap().to_owned();
        let both = warnings.iter().map(|it| [it.as_str(), it.without_data()].map(subject));
        both.collect::<Vec<_>>()
    };

    print(&inspector, "g_team");
    assert_eq!(
        subjects(),
        [["g_team[41].name", "g_team….name"], ["g_team[42].name", "g_team….name"]]
    );
    inspector.export_named("g_team", &value(&inspector, "g_team"), &mut Vec::new()).unwrap();
    assert_eq!(subjects(), [["g_team[#1].name"; 2]]);
    line(&inspector, "g_team.users");
    assert!(inspector.take_warnings()[0].contains(&format!("{:#x}", address + 4)));
}

#[test]
fn a_union_with_no_case_says_so_and_exports_as_before() {
    let mut program = Program::default();
    let int = program.primitive("int");
    let tagged = program.structure("Tagged", &[("kind", int), ("n", int)]);
    let maybe = program.structure("Maybe", &[("has", int), ("n", int)]);
    let named = program.structure("Named", &[("inner", tagged)]);
    for (name, ty) in [("g_tagged", tagged), ("g_maybe", maybe), ("g_named", named)] {
        program.global(name, ty);
    }
    let layouts = r#"layout Tagged { summary "{n}" if kind == 1; expand n if kind == 2; }
        layout Maybe { expand n if has; }
        layout Named { summary "is {inner}"; }"#;
    let inspector = inspect(program, layouts);
    let (printed, has_failure) = print(&inspector, "g_tagged");
    assert!(!has_failure && printed.contains("<no case of its layout applies>"), "{printed}");
    assert_eq!(line(&inspector, "g_maybe"), "{}");
    assert_eq!(json(&inspector, &value(&inspector, "g_tagged")), "null");
    assert_eq!(json(&inspector, &value(&inspector, "g_named")), r#""is {}""#);
}
