//! A damaged image is refused, or can be read in full. The input says where to write which byte,
//! since hardly any other bytes would get past the table of types.
#![no_main]

use rookscope_core::{Array, Deque, Image, Map, Reflect, Shared, String, Unique, image};
use std::sync::LazyLock;

#[derive(Reflect, Debug)]
#[repr(u64)]
enum List {
    End,
    More(Shared<List>),
}

#[derive(Reflect, Debug)]
#[repr(C)]
struct Root {
    names: Array<String>,
    flags: Map<u8, bool>,
    queue: Deque<u16>,
    boxed: Unique<u32>,
    lists: [Shared<List>; 2],
}

static INTACT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut queue = Deque::with_block_size(2);
    queue.extend(0..5);
    let list = Shared::new(List::More(Shared::new(List::End)));
    let root = Root {
        names: Array::from(
            ["short", "a name that is too long to be kept inline"].map(String::from),
        ),
        flags: (0..20).map(|key| (key, key % 2 == 0)).collect(),
        queue,
        boxed: Unique::new(7),
        lists: [list.clone(), list],
    };
    image::to_bytes(&root).unwrap()
});

libfuzzer_sys::fuzz_target!(|damage: &[u8]| {
    let mut bytes = INTACT.clone();
    for &[low, high, byte] in damage.as_chunks().0 {
        bytes[usize::from(u16::from_le_bytes([low, high])) % INTACT.len()] = byte;
    }
    match Image::<Root>::from_bytes(&bytes) {
        Ok(image) => {
            let root = image.root();
            drop(format!("{root:?}"));
            assert_eq!(root.flags.iter().count(), root.flags.len());
            assert_eq!(root.queue.iter().count(), root.queue.len());
            assert!(root.names.iter().all(|name| str::from_utf8(name.as_bytes()).is_ok()));
        }
        Err(error) => drop(error.to_string()),
    }
});
