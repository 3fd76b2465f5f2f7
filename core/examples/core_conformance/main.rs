//! Puts every container, nested, on the heap, in an arena, in a segment and in a mapped image, says
//! what they hold in `truth.json` and what the tags count in `tags.json`, and aborts.
//!
//! The end-to-end tests compare the inspector, GDB and LLDB with those files. With `--corrupt`, it
//! first damages the containers of `DAMAGED`.

mod json;

use json::{Json, record};
use rookscope_core::{
    Allocator, Array, Buffer, Deque, Image, Map, Optional, Reflect, Set, Shared, StableHash,
    String, Tag, TaggedHeap, Unique, image,
};
use serde_json::{Value, json};
use std::num::NonZero;
use std::time::Duration;
use std::{fs, ptr};

#[global_allocator]
static ALLOCATOR: TaggedHeap = TaggedHeap;

record!(
    #[derive(StableHash, PartialEq, Eq)]
    Cell { x: i32, y: i32 }
);
record!(#[repr(align(64))] Line { first: u8, rest: Array<u16> });
record!(Node { name: String, children: Array<Node> });

#[derive(Reflect, Clone, Copy, Debug)]
#[repr(i8)]
enum Side {
    Left = -1,
    Right = 1,
}

impl Json for Side {
    fn json(&self) -> Value {
        json!(format!("{self:?}"))
    }
}

#[derive(Reflect)]
#[repr(u8)]
enum Order {
    Wait,
    Attack { target: u32, shout: String },
}

impl Json for Order {
    fn json(&self) -> Value {
        match self {
            Order::Wait => json!("Wait"),
            Order::Attack { target, shout } => {
                json!({"Attack": {"target": target, "shout": shout.json()}})
            }
        }
    }
}

record!(Nothing {});

record!(World {
    points: Array<[f32; 2]>,
    colours: Map<u8, [u16; 3]>,
    nothings: Array<Nothing>,
    number: Shared<u16>,
    tiles: Array<i32>,
    empty: Array<u64>,
    rows: Array<Array<f32>>,
    title: String,
    blank: String,
    ids: Set<u32>,
    no_ids: Set<u32>,
    spawns: Map<String, Set<u32>>,
    sides: Map<u8, Side>,
    cells: Map<Cell, i64>,
    lines: Map<u16, Line>,
    events: Deque<String>,
    no_events: Deque<bool>,
    flags: Buffer<bool>,
    tree: Unique<Node>,
    textures: Array<Shared<Node>>,
    nickname: Optional<String>,
    targets: Array<Optional<u16>>,
    id: NonZero<u32>,
    steps: Array<NonZero<i16>>,
    cooldown: Duration,
});

record!(Damaged { counted: Array<i32>, freed: String, table: Map<u32, u32>, whole: Array<i32> });

fn world(allocator: &Allocator) -> World {
    macro_rules! filled {
        ($Container:ident, $items:expr) => {{
            let mut container = $Container::with_capacity_in(0, allocator);
            container.extend($items);
            container
        }};
    }
    let text = |text: &str| filled!(String, [text]);
    let leaf = |name: &str| Node { name: text(name), children: Array::new() };

    let mut ids = filled!(Set, 0..56u32);
    ids.retain(|id| id % 3 != 0);
    // The ring wraps, and its first element is in the middle of a block.
    let mut events = Deque::with_block_size(4);
    events.reserve_in(0, allocator);
    events.extend(["d", "e", "f", "g", "h"].map(text));
    ["c", "b", "a"].into_iter().for_each(|name| events.push_front(text(name)));
    let stone = Shared::new_in(leaf("stone"), allocator);
    let branch = Node { name: text("branch"), children: filled!(Array, [leaf("leaf")]) };
    World {
        points: filled!(Array, [[0.5, 1.5], [2.5, -3.5]]),
        colours: filled!(Map, [(1, [2, 3, 4])]),
        nothings: filled!(Array, [Nothing {}, Nothing {}]),
        number: Shared::new_in(7, allocator),
        tiles: filled!(Array, (0..40).map(|n| n * n - 20)),
        empty: filled!(Array, [0; 0]),
        rows: filled!(Array, [filled!(Array, [0.5, -1.25]), Array::new()]),
        title: text("Größe \"7\" 日本"),
        blank: String::new(),
        ids,
        no_ids: Set::new(),
        spawns: filled!(Map, [(text("orc"), filled!(Set, [3, 1])), (text("elf"), Set::new())]),
        sides: filled!(Map, [(1, Side::Left), (200, Side::Right)]),
        cells: filled!(Map, (0..20).map(|n| (Cell { x: n, y: -n }, i64::from(n) << 40))),
        lines: filled!(Map, (0..3).map(|n| (n, Line { first: 7, rest: filled!(Array, 0..n) }))),
        events,
        no_events: Deque::new(),
        flags: Buffer::from_fn_in(3, |index| index != 1, allocator),
        tree: Unique::new_in(
            Node { name: text("root"), children: filled!(Array, [branch]) },
            allocator,
        ),
        textures: filled!(Array, [stone.clone(), Shared::new_in(leaf("moss"), allocator), stone]),
        nickname: Optional::Some(text("rook")),
        targets: filled!(Array, [Optional::Some(0), Optional::None, Optional::Some(300)]),
        id: NonZero::<u32>::MAX,
        steps: filled!(Array, [NonZero::<i16>::MIN]),
        cooldown: Duration::new(90, 250),
    }
}

macro_rules! globals {
    ($($name:ident: $Type:ty),*) => {$(
        #[unsafe(no_mangle)]
        static mut $name: *const $Type = ptr::null();
    )*};
}

globals!(ON_HEAP: World, IN_ARENA: World, IN_SEGMENT: World, IN_IMAGE: World, EDITED: World, IMAGE: Image<Array<u32>>, MIXED: Mixed, ENUMS: Enums, DAMAGED: Damaged);

/// Overwrites a container's bytes at `offset`, as a wild write would.
fn overwrite<C>(container: &mut C, offset: usize, value: i32) {
    // SAFETY: the offset lies in the container, which is never used again.
    unsafe { ptr::from_mut(container).byte_add(offset).cast::<i32>().write_volatile(value) }
}

fn damaged() -> &'static Damaged {
    let damaged = Box::leak(Box::new(Damaged {
        counted: [1, 2].into(),
        freed: "gone".into(),
        table: [(1, 2)].into(),
        whole: [3].into(),
    }));
    overwrite(&mut damaged.counted, 12, 2_000_000_000);
    overwrite(&mut damaged.table, 24, 0xFFFF);
    // SAFETY: the string is never used again.
    unsafe { ptr::drop_in_place(&raw mut damaged.freed) };
    damaged
}

/// Elements that only Rust has, and that no image can hold.
struct Mixed {
    pairs: Map<(u8, u32), &'static str>,
    vectors: Array<Vec<i32>>,
}

struct Enums {
    options: Deque<Option<u32>>,
    orders: Array<Order>,
}

/// Fills `MIXED` and `ENUMS`. What the second holds goes in `enums.json`.
fn add_rust_elements(truth: &mut serde_json::Map<std::string::String, Value>) {
    let mixed = Mixed { pairs: [((1, 2), "one")].into(), vectors: [vec![4, 5], vec![]].into() };
    truth.insert(
        "*MIXED".into(),
        json!({"pairs": Vec::from_iter(&mixed.pairs), "vectors": mixed.vectors}),
    );

    let orders = [Order::Wait, Order::Attack { target: 5, shout: "now".into() }].into();
    let enums = Enums { options: [Some(3), None].into(), orders };
    let json = json!({"options": enums.options, "orders": enums.orders.json()});
    fs::write("enums.json", json.to_string()).unwrap();
    image::write("orders.img", &enums.orders).unwrap();
    // SAFETY: there is only one thread.
    unsafe {
        (&raw mut MIXED).write_volatile(Box::leak(Box::new(mixed)));
        (&raw mut ENUMS).write_volatile(Box::leak(Box::new(enums)));
    }
}

fn main() {
    let leak = |world| &*Box::leak(Box::new(world));
    let (arena, segment) = (Allocator::arena(4096), Allocator::segment(1 << 20));
    let on_heap = Tag::new("Heap").scope(|| leak(world(&Allocator::HEAP)));
    let in_arena = Tag::new("Arena").scope(|| leak(world(&arena)));
    let in_segment = Tag::new("Segment").scope(|| leak(world(&segment)));

    image::write("world.img", on_heap).unwrap();
    // SAFETY: nothing changes the file.
    let map = || Box::leak(Box::new(unsafe { Image::<World>::map("world.img") }.unwrap()));
    let (in_image, edited) = (map().root(), map());
    Tag::new("Edits").scope(|| {
        edited.edit().field(|world| &world.tiles).make_mut().truncate(3);
        edited.edit().field(|world| &world.spawns).value("elf").unwrap().make_mut().insert(9);
    });

    let mut truth = serde_json::Map::new();
    for (name, global, world) in [
        ("*ON_HEAP", &raw mut ON_HEAP, on_heap),
        ("*IN_ARENA", &raw mut IN_ARENA, in_arena),
        ("*IN_SEGMENT", &raw mut IN_SEGMENT, in_segment),
        ("*IN_IMAGE", &raw mut IN_IMAGE, in_image),
        ("*EDITED", &raw mut EDITED, edited.root()),
    ] {
        // SAFETY: there is only one thread.
        unsafe { global.write_volatile(world) };
        truth.insert(name.into(), world.json());
    }
    let numbers = Image::from_bytes(&image::to_bytes(&Array::from([1u32, 2])).unwrap()).unwrap();
    // SAFETY: there is only one thread.
    unsafe { (&raw mut IMAGE).write_volatile(Box::leak(Box::new(numbers))) };
    truth.insert("*IMAGE".into(), json!([1, 2]));
    add_rust_elements(&mut truth);
    fs::write("truth.json", serde_json::to_string(&truth).unwrap()).unwrap();

    let usage =
        |tag: Tag| (tag.name(), json!({"blocks": tag.usage().blocks, "bytes": tag.usage().bytes}));
    fs::write("tags.json", Tag::all().skip(1).map(usage).collect::<Value>().to_string()).unwrap();
    if std::env::args().any(|argument| argument == "--corrupt") {
        // SAFETY: there is only one thread.
        unsafe { (&raw mut DAMAGED).write_volatile(damaged()) };
    }
    if std::env::args().any(|argument| argument == "--dump-mapped-files") {
        fs::write("/proc/self/coredump_filter", "0x37").unwrap();
    }
    // On Windows, `abort` bypasses the filter that writes a dump.
    #[cfg(windows)]
    // SAFETY: none. This is the crash.
    unsafe {
        ptr::without_provenance_mut::<u8>(0x10).write_volatile(1);
    }
    std::process::abort();
}
