//! Which layout a type gets, and what `lint` says of those that it does not get.

use super::*;
use crate::{FindingKind, UsedLayout};

/// A `std::array<int, 2>` with libstdc++'s member, and two instantiations of `Box`.
fn program() -> Program {
    let mut program = Program::default();
    let (int, long) = (program.primitive("int"), program.primitive("long"));
    let elements = program.array(int, 2);
    let array = program.record("std::array<int, 2>").type_argument(int).value_argument(long, 2);
    let array = array.member("_M_elems", elements).finish();
    program.global("g_array", array);
    program.structure("Box<int>", &[("value", int)]);
    program.structure("Box<long>", &[("value", long)]);
    program
}

#[test]
fn a_users_layout_wins_over_a_more_specific_built_in_one() {
    let own = inspect(program(), "layout std::array<*> priority(low) { summary \"mine\"; }");
    assert_eq!(line(&own, "g_array"), "mine");
    let (pattern, file) = ("std::array<*>".into(), "test.layout".into());
    assert_eq!(own.layouts_used(), [UsedLayout { pattern, file, is_built_in: false, types: 1 }]);

    let stale = inspect(program(), "layout std::array<*> { size gone; }");
    assert_eq!(line(&stale, "g_array"), "size=2");
    assert!(stale.layouts_used()[0].is_built_in);
}

#[test]
fn a_users_layout_for_a_base_wins_over_a_built_in_one_for_the_class() {
    let mut program = Program::default();
    let int = program.primitive("int");
    let base = program.structure("Adapter", &[("c", int)]);
    let stack = program.record("std::stack<int>").base(base).finish();
    program.global("g_stack", stack);
    let inspector = inspect(program, "layout Adapter { summary \"mine\"; }");
    assert_eq!(line(&inspector, "g_stack"), "mine");
}

#[test]
fn a_built_in_layout_that_does_not_fit_gives_one_short_warning() {
    let mut program = Program::default();
    let int = program.primitive("int");
    for name in ["int", "long"] {
        let ty = program.structure(&format!("std::stack<{name}, Box<{name}> >"), &[("new", int)]);
        program.global(&format!("g_{name}"), ty);
    }
    let inspector = inspect(program, "");
    assert_eq!([line(&inspector, "g_int"), line(&inspector, "g_long")], ["{new = 0}"; 2]);
    let warning = "'std::stack<…>' is shown raw: its built-in layout does not fit this version";
    assert_eq!(inspector.take_warnings(), [warning]);
}

#[test]
fn a_library_can_be_switched_off() {
    let is_on = |library: &crate::builtin::Library| library.name != "std-cxx";
    let inspector = Inspector::with_libraries(program().build(), Schema::new(Vec::new()), is_on);
    assert!(line(&inspector.unwrap(), "g_array").starts_with("{_M_elems = "));
}

#[test]
fn a_field_that_needs_an_omitted_type_fails_alone_with_one_warning() {
    let mut program = program();
    for name in ["short", "char"] {
        let ty = program.structure(&format!("Box<{name}>"), &[("value", program.primitive("int"))]);
        program.global(&format!("g_{name}"), ty);
    }
    let text = "layout Box<*> { field value = value; field node = *(Node*)this; }";
    let inspector = inspect(program, text);
    for name in ["g_short", "g_char"] {
        assert!(line(&inspector, name).starts_with("{value = 0, node = <error: "));
    }
    assert_eq!(inspector.take_warnings().len(), 1);
}

#[test]
fn lint_reports_a_layout_that_is_never_chosen_unless_it_is_a_fallback() {
    for (headers, shadowed) in [
        (&["layout Box<*>", "layout Box<*>"][..], &[2][..]),
        (&["layout Box<*> priority(high)", "layout Box<$T>"], &[1]),
        (&["layout Box<*>", "only(short) layout Box<*>"], &[2]),
        (&["only(short) layout Box<*>", "layout Box<*>"], &[]),
        (&["layout Box<*>", "layout Box<*> priority(low)"], &[]),
        (&["layout Box<*>", "layout Box<int>"], &[]),
        (&["layout Box<*>", "layout Box<int>", "layout Box<long>"], &[]),
    ] {
        let text: Vec<_> = headers.iter().map(|it| format!("{it} {{ expand value; }}")).collect();
        let findings = inspect(program(), &text.join("\n")).lint_program().findings;
        assert!(findings.iter().all(|it| it.kind == FindingKind::Shadowed), "{findings:?}");
        let lines: Vec<_> =
            findings.iter().map(|it| it.diagnostic.span.position().unwrap().1).collect();
        assert_eq!(lines, shadowed, "{headers:?}");
    }
}
