//! Fills every specialised container, says what each holds in `truth.json`, and aborts.
//!
//! The end-to-end tests compare the inspector, GDB and LLDB with that file. Those that can be stored
//! are also in `stored.img`, which is mapped.

use rookscope_core::{Image, Reflect, String, Tag, image};
use rookscope_extras::{
    BTree, Best, Bloom, Bounds, BucketMap, FixedArray, Octree, PerfectMap, Queue, Strip, Table,
    Track,
};
use serde_json::{Value, json};
use std::{fs, ptr};

#[derive(Reflect)]
#[repr(C)]
struct Stored {
    fixed: FixedArray<u16, 6>,
    unused: FixedArray<u32, 2>,
    ordered: BTree<u64, String>,
    no_order: BTree<u32, u8, 7>,
    buckets: BucketMap<u32, i32, 7>,
    perfect: PerfectMap<String, u32>,
    octree: Octree<[f32; 3]>,
    strip: Strip<i32>,
    track: Track<i16>,
    best: Best<u32>,
    bloom: Bloom,
}

const POINTS: [[f32; 3]; 3] = [[20.5, 0.5, 0.5], [-1.5; 3], [2.5; 3]];

fn stored() -> Stored {
    let mut stored = Stored {
        fixed: FixedArray::new(),
        unused: FixedArray::new(),
        ordered: (0..40).map(|n| (n * 17 % 40, format!("v{n}").into())).collect(),
        no_order: BTree::new(),
        buckets: (0..30).map(|n| (n * 3, -(n as i32))).collect(),
        perfect: PerfectMap::new(
            ["orc", "elf", "imp", "ent"].map(String::from).into_iter().zip(1..),
        )
        .unwrap(),
        octree: Octree::new(Bounds::around([0.0; 3], 8.0), 2),
        strip: Strip::new(),
        track: Track::new((0..15).map(|n| (f32::from(n) + 0.5, n * -3))),
        best: Best::new(2, 3),
        bloom: Bloom::new(50, 0.01),
    };
    // One byte of the second is that of the sentinel.
    [7, 0x00FF, 9].into_iter().for_each(|value| stored.fixed.push(value).unwrap());
    (10..25).for_each(|key| _ = stored.ordered.remove(&key));
    POINTS.into_iter().for_each(|point| _ = stored.octree.insert(point));
    [(4.5, 1), (-2.5, 2), (9.5, 3)].into_iter().for_each(|(x, id)| _ = stored.strip.insert(x, id));
    stored.strip.set_enabled(1, false);
    (0..9).for_each(|n| stored.best.insert(n));
    (0..40).for_each(|n| stored.bloom.insert(&n));
    stored
}

fn json_of(stored: &Stored) -> Value {
    let cube = |min: f32, max: f32| json!({"min": ([min; 3]), "max": ([max; 3])});
    let entry = |(x, enabled, object)| json!({"x": x, "enabled": enabled, "object": object});
    json!({
        "fixed": *stored.fixed,
        "unused": *stored.unused,
        "ordered": stored.ordered.iter().map(|(key, value)| json!([key, **value])).collect::<Value>(),
        "no_order": Vec::from_iter(stored.no_order.iter()),
        "buckets": Vec::from_iter(stored.buckets.iter()),
        "perfect": stored.perfect.iter().map(|(key, value)| json!([**key, value])).collect::<Value>(),
        "octree": [[cube(-8.0, 8.0), POINTS[0]], [cube(-8.0, 0.0), POINTS[1]], [cube(0.0, 8.0), POINTS[2]]],
        "strip": stored.strip.iter().map(entry).collect::<Value>(),
        "track": Vec::from_iter(stored.track.iter()),
        "best": {"kept": stored.best.known(), "spare": [6, 5, 4]},
        "bloom": {"fill": stored.bloom.fill(), "estimated_rate": stored.bloom.estimated_rate()},
    })
}

#[unsafe(no_mangle)]
static mut ON_HEAP: *const Stored = ptr::null();
#[unsafe(no_mangle)]
static mut IN_IMAGE: *const Stored = ptr::null();
#[unsafe(no_mangle)]
static mut JOBS: *const Queue<String> = ptr::null();
#[unsafe(no_mangle)]
static mut UNITS: *const Table<i32> = ptr::null();

fn main() {
    let _scope = Tag::new("Extras").enter();
    let on_heap = &*Box::leak(Box::new(stored()));
    image::write("stored.img", on_heap).unwrap();
    // SAFETY: nothing changes the file.
    let in_image = Box::leak(Box::new(unsafe { Image::map("stored.img") }.unwrap())).root();

    // The jobs lie across the wrap.
    let jobs = Box::leak(Box::new(Queue::<String>::new(4)));
    for job in ["a", "b", "c", "d", "e", "f"] {
        if jobs.len() == 3 {
            jobs.pop();
        }
        jobs.push(job.into()).unwrap();
    }

    let units = Box::leak(Box::new(Table::new()));
    let by_parity = units.add_query("by parity", |row: &i32| *row as u64 % 2);
    let by_value = units.add_query("by value", |row| *row as u64);
    let ids = [10, 11, 12, 13].map(|row| units.insert(row));
    units.remove(ids[1]);
    (0..40).for_each(|_| _ = units.select(by_parity, 0));
    _ = units.select(by_value, 0);

    let truth = json!({
        "*ON_HEAP": json_of(on_heap),
        "*IN_IMAGE": json_of(in_image),
        "*JOBS": ["d", "e", "f"],
        "*UNITS": units.iter().map(|(id, row)| (ids.iter().position(|&made| made == id), row)).collect::<Vec<_>>(),
    });
    fs::write("truth.json", truth.to_string()).unwrap();
    // SAFETY: there is only one thread.
    unsafe {
        (&raw mut ON_HEAP).write_volatile(on_heap);
        (&raw mut IN_IMAGE).write_volatile(in_image);
        (&raw mut JOBS).write_volatile(jobs);
        (&raw mut UNITS).write_volatile(units);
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
