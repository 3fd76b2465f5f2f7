//! Rust's standard containers. `NAME` is drafted, and `NAME_2` must read right through that draft.

#[path = "../support/expect.rs"]
mod expect;

use std::collections::{BTreeMap, BinaryHeap, HashMap, LinkedList, VecDeque};

fn numbers(count: i32) -> impl Iterator<Item = i32> {
    (0..count).map(|i| (i * 7919 + 13) % 1009 + 1)
}

/// Collecting would leave no spare room.
fn pushed<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut vector = Vec::new();
    items.for_each(|item| vector.push(item));
    vector
}

fn main() {
    let mut truth = expect::Truth::default();
    let mut ring = VecDeque::with_capacity(20);
    ring.extend(numbers(15));
    ring.drain(..12);
    ring.extend(numbers(10));
    let mut text = String::with_capacity(100);
    text += "a text with room to grow, and an é";

    global!(truth, VEC: Vec<i32> = pushed(numbers(37)), |it| format!("{it:?}"));
    global!(truth, VEC_2: Vec<u8> = pushed(1..6), |it| format!("{it:?}"));
    global!(truth, STRING: String = text, |it| format!("{it:?}"));
    global!(truth, STRING_2: String = "short".into(), |it| format!("{it:?}"));
    global!(truth, RING: VecDeque<i32> = ring, |it| format!("{it:?}"));
    global!(truth, LIST: LinkedList<i32> = numbers(6).collect(), |it| format!("{it:?}"));
    global!(truth, LIST_2: LinkedList<u64> = [1, 2].into(), |it| format!("{it:?}"));
    global!(truth, HEAP: BinaryHeap<i32> = pushed(numbers(21)).into(), |it| format!("{it:?}"));
    global!(truth, TABLE: HashMap<i32, i32> = numbers(40).zip(1..).collect(), |_| "null");
    global!(truth, BTREE: BTreeMap<i32, i32> = numbers(40).zip(1..).collect(), |_| "null");
    truth.crash();
}
