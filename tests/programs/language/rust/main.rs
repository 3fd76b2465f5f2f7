//! Rust's enums as JSON, and layouts for Rust types.
#![allow(dead_code)]

#[path = "../../support/expect.rs"]
mod expect;

enum Plain {
    First,
    Second,
}

enum Message {
    Quit,
    Code(u16),
    Move { x: i32, y: i32 },
    Both(u8, bool),
}

struct Stack<T, const N: usize> {
    items: [T; N],
    len: usize,
}

struct Pair((u32, i64));

fn enums(truth: &mut expect::Truth) {
    global!(truth, PLAIN: Plain = Plain::Second, |_| r#""Second""#);
    global!(truth, QUIT: Message = Message::Quit, |_| r#""Quit""#);
    global!(truth, CODE: Message = Message::Code(7), |_| r#"{"Code": 7}"#);
    global!(truth, MOVE: Message = Message::Move { x: 1, y: -2 }, |_| r#"{"Move": {"x": 1, "y": -2}}"#);
    global!(truth, BOTH: Message = Message::Both(1, true), |_| r#"{"Both": [1, true]}"#);
    global!(truth, SOME: Option<u32> = Some(3), |_| 3);
    global!(truth, NONE: Option<u32> = None, |_| "null");
    global!(truth, NICHE: Option<bool> = None, |_| "null");
    global!(truth, SOME_NONE: Option<Option<u8>> = Some(None), |_| r#"{"Some": null}"#);
    global!(truth, FAILED: Result<u8, i64> = Err(-1), |_| r#"{"Err": -1}"#);
}

fn layouts(truth: &mut expect::Truth) {
    let stack = Stack { items: [7, 8, 9, 0], len: 3 };
    global!(truth, STACK: Stack<u32, 4> = stack, |s| format!("{:?}", &s.items[..s.len]));
    global!(truth, PAIR: Pair = Pair((1, -2)), |_| r#"{"first": 1, "second": -2, "wrapped": 4294967294}"#);
}

fn main() {
    let mut truth = expect::Truth::default();
    match std::env::args().nth(1).as_deref() {
        Some("enums") => enums(&mut truth),
        _ => layouts(&mut truth),
    }
    truth.crash()
}
