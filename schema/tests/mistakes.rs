//! Each mistake gets its message and its place, and no input does worse.

use rookscope_schema::{Diagnostics, MAX_FILE_SIZE, MAX_NESTING, Schema, TypeName, parse};

fn check(text: &str) -> Result<(), Diagnostics> {
    Schema::new(vec![parse("test.layout", text)?]).check()
}

/// `‸` marks where the only mistake is reported.
fn assert_mistake(marked: &str, message: &str) {
    let (before, after) = marked.split_once('‸').unwrap();
    let mistakes = check(&format!("{before}{after}")).expect_err(marked);
    let shown = mistakes.to_string();
    assert_eq!(mistakes.len(), 1, "{shown}");
    assert!(shown.contains(message), "{shown}");
    assert!(shown.contains(&format!("test.layout:1:{}\n", before.chars().count() + 1)), "{shown}");
}

#[test]
fn mistakes_in_statements() {
    for (statements, message) in [
        ("‸sumary \"a\";", "did you mean 'summary'?"),
        ("size a ‸b;", "expected ';', found 'b'"),
        ("size a +‸;", "expected an expression"),
        ("size 1 * ‸++a;", "no side effects"),
        ("size ‸n::f();", "cannot call into the program"),
        ("size ‸18446744073709551616;", "fits 64 bits"),
        ("size ‸09;", "not a number"),
        ("size ‸'ab';", "holds one character"),
        ("summary \"‸\\q\";", "unknown escape"),
        ("summary \"‸\\ud800\";", "not a Unicode character"),
        ("summary \"é‸}\";", "write '}}'"),
        ("field a = b as ‸hxe;", "did you mean 'hex'?"),
        ("field a = b as‸;", "expected a format"),
        ("check a‸;", "the message to show"),
        ("let a = 1 ‸if b;", "a declaration takes no 'if'"),
        ("for n in ‸list(a) { yield n; }", "write list(head, next)"),
        ("for n in ‸tree(a, b) { yield n; }", "write tree(root, left, right)"),
        ("for n ‸of a..b { yield n; }", "expected 'in'"),
        ("size ‸strln(a);", "did you mean 'strlen'?"),
        ("size ‸strlen(a, b);", "takes 1 argument, not 2"),
        ("size ‸$U;", "does not capture '$U'"),
        ("‸break;", "outside any loop"),
        ("‸limit 1;", "nothing to limit"),
        ("‸tag a;", "belongs in an allocator"),
        ("group g { ‸fn f() = 1; }", "a function goes directly in a layout"),
        ("for i in 0..1 { ‸field a = i; yield i; }", "cannot be inside a loop"),
        ("var a = 0; ‸size a; yield a;", "can depend on a 'var'"),
        ("var a = 0; ‸limit a; yield a;", "a limit cannot depend on a 'var'"),
        ("for i in 0..1 { optional ‸yield i; }", "a prefix goes on a whole walk"),
    ] {
        assert_mistake(&format!("layout A<$T> {{ {statements} }}"), message);
    }
}

#[test]
fn mistakes_in_items() {
    for (text, message) in [
        ("‸layuot A {}", "did you mean 'layout'?"),
        ("layout A ‸{ size a;", "never closed"),
        ("layout A priority(‸top) {}", "medium_high"),
        ("‸optional layout A {}", "'optional' goes before 'fn'"),
        ("‸/* layout A {}", "a comment that is never closed"),
        ("fn f(a) = ‸f(a); layout A { size f(1); }", "cannot recurse"),
        ("fn ‸f(a, a) = a; layout A { size f(1, 2); }", "two parameters are called 'a'"),
        ("allocator ‸a: H { in malloc; }", "needs a 'size'"),
        ("allocator ‸a: H { size s; }", "finds no blocks"),
        ("allocator ‸a { size s; block 1, 2; }", "has no header"),
        ("allocator a { ‸stack f, 2; block 1, 2; }", "'stack' needs a header"),
        ("allocator a { ‸in malloc; block 1, 2; }", "'in malloc' needs a header"),
        ("allocator a: H { size s; in malloc; ‸expand b; }", "belongs in a layout"),
    ] {
        assert_mistake(text, message);
    }
}

#[test]
fn all_mistakes_of_a_file_are_reported_at_once() {
    let text = "layout A {\n size a\n capacity +;\n summary \"a;\n size b;\n}\nlayuot B {}\n";
    let shown = check(text).unwrap_err().to_string();
    let lines: Vec<_> = (1..=7).filter(|n| shown.contains(&format!("test.layout:{n}:"))).collect();
    assert_eq!(lines, [2, 3, 4, 7], "{shown}");
}

#[test]
fn a_files_size_is_limited() {
    assert!(check(&" ".repeat(MAX_FILE_SIZE)).is_ok());
    assert!(check(&" ".repeat(MAX_FILE_SIZE + 1)).unwrap_err().to_string().contains("16 MiB"));
}

/// A test thread's stack is a quarter of the main thread's, so this also bounds the stack.
#[test]
fn nesting_is_limited_in_every_form() {
    for (before, open, middle, close, after) in [
        ("size ", "(", "1", ")", ";"),
        ("size ", "!", "a", "", ";"),
        ("size ", "", "1", " + 1", ";"),
        ("size ", "", "a", ".b", ";"),
        ("size ", "a[", "1", "]", ";"),
        ("size ", "a ? 1 : ", "2", "", ";"),
        ("size ", "either(", "a", ")", ";"),
        ("size sizeof(", "A<", "int", ">", ");"),
        ("size sizeof(int", "", "", "*", ");"),
        ("", "{", "size a;", "}", ""),
        ("", "if a { size 1; } else ", "{ size 2; }", "", ""),
        ("", "for i in 0..1 {", "yield i;", "}", ""),
    ] {
        let nested = |n| {
            check(&format!(
                "layout A {{ {before}{}{middle}{}{after} }}",
                open.repeat(n),
                close.repeat(n)
            ))
        };
        assert!(nested(MAX_NESTING - 4).map_err(|it| it.to_string()).is_ok(), "{open}{close}");
        for depth in [MAX_NESTING + 1, 20_000] {
            assert!(nested(depth).is_err(), "{open}{close}");
        }
    }
}

#[test]
fn what_would_grow_exponentially_is_refused() {
    let lets: String = (0..60).map(|n| format!("let a{} = a{n} + a{n};", n + 1)).collect();
    let shown = check(&format!("layout A {{ {lets} size a60; }}")).unwrap_err().to_string();
    assert!(shown.contains("grows too large"), "{shown}");
    let shown =
        check(&format!("layout A {{ size {}1; }}", "(a)-".repeat(40))).unwrap_err().to_string();
    assert!(shown.contains("too many readings"), "{shown}");
}

#[test]
fn mutated_files_never_panic_and_print_back_if_they_parse() {
    let original: Vec<char> = include_str!("every_form.layout").chars().collect();
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let mut parsed = 0;
    for _ in 0..1000 {
        let mut text = original.clone();
        for _ in 0..=below(2) {
            let (at, from) = (below(text.len() - 12), below(original.len() - 12));
            let inserted = match below(8) {
                0 => &['é', '\0', '\r', '\\', '\u{2028}'][below(5)..][..1],
                _ => &original[from..from + below(6)],
            };
            text.splice(at..at + below(4), inserted.iter().copied());
        }
        let text = String::from_iter(text);
        let name: String = text.chars().skip(below(original.len())).take(30).collect();
        TypeName::from_debug_name(&name).to_string();
        match parse("test.layout", &text) {
            Err(mistakes) => assert!(mistakes.to_string().contains("test.layout:")),
            Ok(file) => {
                let printed = file.to_string();
                let again = parse("printed.layout", &printed).unwrap_or_else(|it| panic!("{it}"));
                assert!(again.to_string() == printed, "{text}\nprints as\n{printed}");
                Schema::new(vec![file]).check().map_err(|it| it.to_string()).ok();
                parsed += 1;
            }
        }
    }
    assert!(parsed > 50, "only {parsed} mutants parsed");
}
