//! Arrays at the end of a record, which may be longer than their type says.

use rookscope_symbols::{Kind, TypeId};

use super::*;

/// `struct Tail { char kind; char text[count]; }`.
fn tail(program: &mut Program, count: Option<u64>) -> TypeId {
    let element = program.primitive("char");
    let text = program.derived(Kind::Array { element, count });
    program.structure("Tail", &[("kind", element), ("text", text)])
}

/// Adds a global that points at `bytes`, as a `ty`.
fn point_at(program: &mut Program, name: &str, ty: TypeId, bytes: &[u8]) {
    let object = program.allocate(program.array(program.primitive("char"), 32));
    program.memory.write(object, bytes);
    let pointer = program.global(name, program.pointer(ty));
    program.memory.write_word(pointer, object);
}

#[test]
fn text_in_a_last_member_runs_on_to_its_nul() {
    for count in [None, Some(0), Some(1)] {
        let mut program = Program::default();
        let tail = tail(&mut program, count);
        let outer = program.structure("Outer", &[("id", program.primitive("char")), ("end", tail)]);
        point_at(&mut program, "g_tail", tail, b"Anorth");
        point_at(&mut program, "g_outer", outer, b"BAnorth");
        let inspector = inspect(program, "layout Outer { field inner = end; }");
        for expression in ["g_tail->text", "g_outer->end.text", "g_outer->inner.text"] {
            assert_eq!(line(&inspector, expression), r#""north""#, "{expression}");
        }
        let object = value(&inspector, "*g_tail");
        assert_eq!(json(&inspector, &object), r#"{"kind":65,"text":"north"}"#);
        let is_north = inspector.condition(r#"text == "north""#).unwrap();
        assert!(matches!(is_north.holds(&object), Ok(true)));
    }
}

#[test]
fn an_array_of_one_character_does_not_run_into_its_neighbour() {
    let mut program = Program::default();
    let tail = tail(&mut program, Some(1));
    let pair = program.structure("Pair", &[("first", tail), ("second", tail)]);
    let derived = program.record("Derived").base(tail).member("more", tail).finish();
    let (two, boxed) = (program.array(tail, 2), program.structure("Box", &[("held", tail)]));
    let span = program.structure("Span", &[("data", program.pointer(tail))]);
    let boxes = program.array(boxed, 2);
    for (name, ty) in [("tail", tail), ("pair", pair), ("derived", derived), ("two", two)] {
        point_at(&mut program, name, ty, b"AaBbCc");
    }
    point_at(&mut program, "boxes", boxes, b"AaBbCc");
    let variable = program.global("g_variable", tail);
    program.memory.write(variable, b"AaBb");
    let at = program.global("g_span", span);
    program.memory.write_word(at, variable);
    let layouts = "layout Box { expand held; }
        layout Span { for i in 0..1 { yield data[i]; } field other = *(data + 0); }";
    let inspector = inspect(program, layouts);
    for object in [
        "g_variable",
        "pair->first",
        "*derived",
        "(*two)[0]",
        "**two",
        "tail[0]",
        "(*boxes)[0]",
        "g_span[0]",
        "g_span.other",
    ] {
        assert_eq!(line(&inspector, &format!("({object}).text")), r#""a""#, "{object}");
        let whole = json(&inspector, &value(&inspector, object));
        assert!(whole.starts_with(r#"{"kind":65,"text":"a""#), "{object}: {whole}");
    }
    for whole in ["*pair", "*two", "*boxes", "tail as [2]", "g_span"] {
        let exported = json(&inspector, &value(&inspector, whole));
        assert!(exported.contains(r#""text":"a""#), "{whole}: {exported}");
    }
}

#[test]
fn a_member_without_a_length_is_no_finding() {
    let mut program = Program::default();
    let element = program.primitive("int");
    let items = program.derived(Kind::Array { element, count: None });
    let packet = program.structure("Packet", &[("count", element), ("items", items)]);
    point_at(&mut program, "g_packet", packet, &[1]);
    let inspector = inspect(program, "");
    let (printed, has_failure) = print(&inspector, "*g_packet");
    assert!(!has_failure && printed.contains("<its length is not known"), "{printed}");
    assert!(print(&inspector, "g_packet->items").1);
    assert!(json(&inspector, &value(&inspector, "*g_packet")).contains("$error"));
}
