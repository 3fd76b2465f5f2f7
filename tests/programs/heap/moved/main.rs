//! Locals that were moved from or dropped, which debug info still lists.
use std::collections::HashMap;
use std::hint::black_box;

struct Scene {
    names: Vec<String>,
    index: HashMap<String, usize>,
}

fn main() {
    let names: Vec<String> = (0..50).map(|n| format!("a name with the number {n}")).collect();
    let index: HashMap<_, _> = names.iter().cloned().zip(0..).collect();
    let scene = Scene { names, index };
    let old = vec![String::from("dropped"); 40];
    let gone = vec![7u8; 50_000];
    drop(black_box(old));
    let newer = vec![u64::MAX; 120];
    drop(black_box(gone));
    let blocks = 2 + scene.names.len() + scene.index.len();
    std::fs::write("truth.json", format!("{{\"scene\": {blocks}}}")).unwrap();
    black_box((&scene, &newer));
    std::process::abort();
}
