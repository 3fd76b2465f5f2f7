//! Uses only the first release's API, and is built against both that and today's crates.
//!
//! `write FILE` stores a value, and `write-core FILE` its core containers alone. `read FILE` opens one in every way, and prints what it finds, before
//! and after changing it. `crash` aborts with the value on the heap.

use rookscope_core::{
    image, Allocator, Array, Buffer, Deque, Image, Map, Reflect, Set, Shared, StableHash, String,
    Tag, Unique,
};
use rookscope_extras::{
    BTree, Best, Bloom, Bounds, BucketMap, FixedArray, Octree, PerfectMap, Strip, Track,
};

#[derive(Reflect, StableHash, Clone, Debug, PartialEq, Eq)]
#[repr(C)]
struct Cell(i16, u64);

#[derive(Reflect, Clone, Debug)]
#[repr(u8)]
enum Order {
    Wait = 3,
    Say(bool, String),
}

#[derive(Reflect, Clone, Debug)]
#[repr(C)]
enum Slot<T> {
    Empty,
    Full { mark: char, value: T },
}

/// It does not say that its keys can be hashed, which the derive must go on accepting.
#[derive(Reflect, Clone, Debug)]
#[repr(C)]
struct Index<K>(Map<K, Set<u32>>);

#[derive(Reflect, Clone, Debug)]
#[repr(C, align(64))]
#[reflect(check = |core| core.numbers.is_sorted())]
struct Core {
    numbers: Array<i32>,
    by_name: Index<String>,
    by_cell: Map<Cell, f64>,
    orders: Deque<Order>,
    slots: Buffer<Slot<u128>>,
    boxed: Unique<[u8; 3]>,
    shared: [Shared<String>; 2],
}

#[derive(Reflect, Clone, Debug)]
#[repr(C)]
struct World {
    core: Core,
    tree: BTree<u64, u32>,
    buckets: BucketMap<u32, u32>,
    perfect: PerfectMap<u32, u32>,
    bloom: Bloom,
    track: Track<u32>,
    fixed: FixedArray<u8, 3>,
    octree: Octree<[f32; 3]>,
    strip: Strip<u8>,
    best: Best<u32>,
}

fn core() -> Core {
    let (name, mut ids) = (Shared::new(String::from("größe")), Set::new());
    (0..300).for_each(|id| _ = ids.insert(id));
    ids.retain(|id| id % 7 == 0);
    let mut numbers = Array::with_capacity_in(9, &Allocator::arena(999));
    numbers.extend([-1, 2, 3]);
    Core {
        numbers,
        by_name: Index([("orc".into(), ids), ("elf".into(), Set::new())].into()),
        by_cell: (0..40).map(|n| (Cell(-n, 1 << 40), n.into())).collect(),
        orders: [Order::Wait, Order::Say(true, "now".into())].into(),
        slots: [Slot::Empty, Slot::Full { mark: '€', value: u128::MAX }].into_iter().collect(),
        boxed: Unique::new([1, 2, 3]),
        shared: [name.clone(), name],
    }
}

fn world() -> World {
    let pairs = || (0..500u32).map(|n| (n * 211 % 500, n));
    let mut world = World {
        core: core(),
        tree: pairs().map(|(key, value)| (key.into(), value)).collect(),
        buckets: pairs().collect(),
        perfect: PerfectMap::new(pairs()).unwrap(),
        bloom: Bloom::new(100, 0.01),
        track: Track::new((0..100).map(|n| ((n * n) as f32 / 20.0, n))),
        fixed: FixedArray::new(),
        octree: Octree::new(Bounds::around([0.0; 3], 9.0), 2),
        strip: Strip::new(),
        best: Best::new(2, 1),
    };
    (0..500).step_by(3).for_each(|key| _ = world.tree.remove(&key));
    (0..200u32).for_each(|key| world.bloom.insert(&key));
    for n in 0..3 {
        world.fixed.push(n).unwrap();
        world.octree.insert([n.into(); 3]);
        world.strip.insert(n.into(), n);
        world.best.insert(n.into());
    }
    world
}

fn print(world: &World) {
    println!("{world:?}");
    let core = &world.core;
    println!("{} {}", core.by_name.0["orc"].contains(&7), core.by_cell[&Cell(-5, 1 << 40)]);
    for key in 0..510u32 {
        let range = world.tree.range(key.into()..u64::from(key) + 9).count();
        let found = (world.tree.get(&key.into()), world.buckets.get(&key), world.perfect.get(&key));
        let sampled = (world.bloom.may_contain(&key), world.track.sample(key as f32));
        println!("{range} {found:?} {sampled:?}");
    }
}

#[unsafe(no_mangle)]
static mut CORE: *const Core = std::ptr::null();

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &*arguments[0] {
        "write" => image::write(&arguments[1], &world()).unwrap(),
        "write-core" => image::write(&arguments[1], &core()).unwrap(),
        "read" => {
            let path = &arguments[1];
            let images =
                unsafe { [Image::load(path), Image::map(path), Image::map_unchecked(path)] };
            for mut image in images.map(Result::<Image<World>, _>::unwrap) {
                print(image.root());
                let tree = image.edit().field(|world| &world.tree).make_mut();
                (0..500)
                    .step_by(2)
                    .for_each(|key| _ = tree.remove(&key).or(tree.insert(key + 3, 0)));
                print(image.root());
            }
        }
        _ => {
            let core = Box::leak(Box::new(Tag::new("Client").scope(core)));
            let usage = Tag::new("Client").usage();
            let counted = format!("{{\"blocks\": {}, \"bytes\": {}}}", usage.blocks, usage.bytes);
            std::fs::write("truth.json", counted).unwrap();
            unsafe { (&raw mut CORE).write_volatile(core) };
            std::process::abort();
        }
    }
}
