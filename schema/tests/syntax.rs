//! What text parses to, and that printing gives it back.

use rookscope_schema::{Expr, ExprKind, File, parse, parse_command, parse_expression};

fn expression(text: &str) -> Expr {
    parse_expression(text).unwrap_or_else(|mistakes| panic!("{mistakes}"))
}

fn file(text: &str) -> File {
    parse("test.layout", text).unwrap_or_else(|mistakes| panic!("{mistakes}"))
}

const EVERY_FORM: &str = include_str!("every_form.layout");

#[test]
fn a_printed_file_parses_to_the_same_tree_and_prints_the_same() {
    let original = file(EVERY_FORM);
    let printed = original.to_string();
    assert_eq!(file(&printed), original, "{printed}");
    assert_eq!(file(&printed).to_string(), printed);
}

#[test]
fn a_file_of_comments_alone_keeps_them_when_printed() {
    let original = file("// Nothing yet.\n\n");
    assert_eq!(original.comments, ["Nothing yet."]);
    assert_eq!(file(&original.to_string()), original);
}

#[test]
fn the_tree_survives_json() {
    let original = file(EVERY_FORM);
    let json = serde_json::to_string(&original).unwrap();
    assert_eq!(serde_json::from_str::<File>(&json).unwrap(), original);
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    assert_eq!(file(&format!("\u{feff}{}", EVERY_FORM.replace('\n', "\r\n"))), file(EVERY_FORM));
}

#[test]
fn operators_bind_as_in_cxx() {
    let levels: [&[&str]; 10] = [
        &["*", "/", "%"],
        &["+", "-"],
        &["<<", ">>"],
        &["<", "<=", ">", ">="],
        &["==", "!="],
        &["&"],
        &["^"],
        &["|"],
        &["&&"],
        &["||"],
    ];
    let ranked =
        || levels.iter().enumerate().flat_map(|(n, ops)| ops.iter().map(move |op| (n, op)));
    for (first_level, first) in ranked() {
        for (second_level, second) in ranked() {
            let left = expression(&format!("(1 {first} 2) {second} 3"));
            let right = expression(&format!("1 {first} (2 {second} 3)"));
            let expected = if first_level <= second_level { &left } else { &right };
            assert_eq!(&expression(&format!("1 {first} 2 {second} 3")), expected);
            for tree in [left, right] {
                assert_eq!(expression(&tree.to_string()), tree);
            }
        }
    }
}

#[test]
fn other_forms_group_as_in_cxx() {
    for (text, meaning) in [
        ("-a.b[1]", "-((a.b)[1])"),
        ("*a->b + 1", "(*(a->b)) + 1"),
        ("(int)a / 2", "((int)a) / 2"),
        ("(T*)a + 1", "((T*)a) + 1"),
        ("!a == 1", "(!a) == 1"),
        ("a ? 1 : b ? 2 : 3", "a ? 1 : (b ? 2 : 3)"),
        ("a || b ? 1 : 2", "(a || b) ? 1 : 2"),
        ("sizeof a.b + 1", "(sizeof(a.b)) + 1"),
        ("a < b > c", "(a < b) > c"),
        ("pair.0.1", "pair.__0.__1"),
        ("p->f(1)", "(*p).f(1)"),
        ("static_cast<int>(a)", "(int)a"),
        ("int(a)", "(int)a"),
        ("1'000", "1_000"),
        ("a /* b */ + // c\n 1", "a + 1"),
    ] {
        assert_eq!(expression(text), expression(meaning), "{text}");
    }
}

#[test]
fn printing_keeps_tokens_apart_and_parentheses_that_matter() {
    for text in [
        "- -a",
        "+ +a",
        "a - -1",
        "a + +1",
        "a & &b",
        "a / *p",
        "& &a",
        "(*p).a",
        "(1).a",
        "(1.5).f()",
        "(-a)[0]",
        "(a ? b : c) ? 1 : 2",
        "(a ? 1 : 2) + 3",
        "((T*)p)->a",
        "(sizeof a) * 2",
        "sizeof(a + 1)",
        "sizeof &(a) + 3",
        "- -(a) * b",
        "(a)~(b) - 1",
        "sizeof -(int)(a) * 3",
        "1.0",
        "1e30",
        "0.1f",
        "0x10ull",
        "010",
        "0b11",
        "'\\''",
        "'\\0'",
        "'\\xff'",
        "L'\\u70cf'",
        "\"\\x01\" == \"\\0011\"",
        "\"a\\\"\\\\\\n\"",
        "A<B<int>>::c",
        "a.B::c",
        "$T::value",
        "(a)-1",
        "(a)*b + (c)&d",
        "2 * ((a)-1)",
        "-((a)*b)",
        "(a)(b)",
        "reinterpret_cast<T*>(p)",
    ] {
        let tree = expression(text);
        assert_eq!(expression(&tree.to_string()), tree, "{text} printed as {tree}");
    }
}

#[test]
fn a_name_in_parentheses_keeps_both_readings() {
    for (text, cast, value) in [
        ("(a)-1", "(a)-1", "a - 1"),
        ("(a)*b", "(a)*b", "a * b"),
        ("2 * (a)+b", "2 * (a)+b", "2 * a + b"),
        ("(n::a)&b", "(n::a)&b", "n::a & b"),
    ] {
        let ExprKind::Ambiguous { as_type, as_value, .. } = expression(text).kind else {
            panic!("{text} has one reading");
        };
        assert_eq!(as_type.to_string(), cast);
        assert_eq!(*as_value, expression(value));
    }
}

#[test]
fn what_can_only_be_read_one_way_is() {
    for text in ["(int)-1", "(a*)&b", "(a)b", "(a)(b)", "(a)~b", "(A<int>)*b"] {
        assert!(matches!(expression(text).kind, ExprKind::Cast { .. }), "{text}");
    }
    for text in
        ["(a)/b", "(a) && b", "(a) != b", "(a[1]) - 1", "(a.b)*c", "(this) - 1", "(a * b) - 1"]
    {
        assert!(matches!(expression(text).kind, ExprKind::Binary { .. }), "{text}");
    }
}

#[test]
fn only_commands_index_by_position() {
    assert!(matches!(parse_command("a[#1] as hex").unwrap().value.kind, ExprKind::Position { .. }));
    assert!(parse_expression("a[#1]").is_err());
}

#[test]
fn references_collapse() {
    assert_eq!(expression("(T & && &)x"), expression("(T&)x"));
}

#[test]
fn a_qualifier_is_no_name_unless_of_a_member() {
    for text in ["a | b * const", "a | b & volatile", "::const(a)"] {
        assert!(parse_command(text).is_err(), "{text}");
    }
    assert_eq!(expression("a * this->volatile").to_string(), "a * this->volatile");
}

#[test]
fn a_keyword_is_no_global_name() {
    for text in ["::sizeof(a)", "::alignof(a)", "::int(a)", "::true(a)", "::this"] {
        let shown = parse_command(text).unwrap_err().to_string();
        assert!(shown.contains("expected a name"), "{shown}");
    }
    assert_eq!(expression("::sizeof_a").to_string(), "::sizeof_a");
}
