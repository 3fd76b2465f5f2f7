//! Each specialised container, as `ours`, beside what a user would pick instead, as `peer`.

use divan::{Bencher, black_box};
use rookscope_core::{StableHasher, stable_hash};
use rookscope_extras::*;
use std::hash::BuildHasherDefault;

type HashMap = hashbrown::HashMap<u64, u64, BuildHasherDefault<StableHasher>>;

fn main() {
    divan::main();
}

fn random(n: u64) -> u64 {
    stable_hash(&[n; 2])
}

/// Two benchmarks that each build a subject, and then time a sum of `$work` over `$count` steps. The
/// steps go on from one sample to the next, so that a large subject is not served from the cache.
macro_rules! compare {
    ($name:ident, $count:expr, $($side:ident = $subject:expr => |$it:ident, $n:ident| $work:expr;)*) => {
        mod $name {
            use super::*;
            $(#[divan::bench(sample_count = 200, max_time = 2)]
            fn $side(bencher: Bencher) {
                let (mut subject, mut steps) = ($subject, 0u64..);
                bencher.bench_local(|| {
                    let $it = black_box(&mut subject);
                    steps.by_ref().take($count).map(|$n| $work).fold(0u64, u64::wrapping_add)
                });
            })*
        }
    };
}

fn pairs(len: u64) -> impl Iterator<Item = (u64, u64)> {
    (0..len).map(|n| (random(n), n))
}

const MILLION: u64 = 1_000_000;

compare!(queue_push_and_pop, 10_000,
    ours = Queue::new(1024) => |queue, n| queue.push(n).ok().and_then(|()| queue.pop()).unwrap();
    peer = crossbeam_queue::ArrayQueue::new(1024) => |queue, n| queue.push(n).ok().and_then(|()| queue.pop()).unwrap();
);

fn small_array(n: u64) -> FixedArray<u32, 6> {
    let mut array = FixedArray::new();
    (0..(random(n) % 16).saturating_sub(11)).for_each(|value| array.push(value as u32).unwrap());
    array
}

compare!(fixed_array_sum_mostly_empty, 100_000,
    ours = Vec::from_iter((0..MILLION).map(small_array)) => |arrays, n| arrays[(n % MILLION) as usize].iter().sum::<u32>().into();
    peer = Vec::from_iter((0..MILLION).map(|n| small_array(n).to_vec())) => |arrays, n| arrays[(n % MILLION) as usize].iter().sum::<u32>().into();
);

fn point(n: u64) -> Point {
    [0, 20, 40].map(|shift| ((random(n) >> shift) % 1000) as f32 - 500.0)
}

fn octree() -> Octree<Point> {
    let mut tree = Octree::new(Bounds::around([0.0; 3], 500.0), 16);
    (0..100_000).for_each(|n| _ = tree.insert(point(n)));
    tree
}

compare!(octree_radius, 20,
    ours = octree() => |tree, n| tree.within(point(n), 30.0).count() as u64;
    peer = octree().to_vec() => |points, n| {
        let centre = point(n);
        points.iter().filter(|at| (0..3).map(|axis| (at[axis] - centre[axis]).powi(2)).sum::<f32>() <= 900.0).count() as u64
    };
);

struct Actor {
    x: f32,
    speed: f32,
    enabled: bool,
    _rest: [u8; 240],
}

fn actors() -> impl Iterator<Item = Actor> {
    let speed = |n| (random(n) % 100) as f32 / 200.0;
    (0..20_000).map(move |n| Actor {
        x: n as f32 * 10.0,
        speed: speed(n),
        enabled: n % 4 == 0,
        _rest: [0; 240],
    })
}

fn strip() -> Strip<Actor> {
    let mut strip = Strip::new();
    for actor in actors() {
        let (enabled, index) = (actor.enabled, strip.insert(actor.x, actor));
        strip.set_enabled(index, enabled);
    }
    strip
}

compare!(strip_frame, 1,
    ours = strip() => |strip, n| {
        strip.resort(|actor| { actor.x += actor.speed; actor.x });
        strip.range(n as f32..n as f32 + 2000.0).count() as u64
    };
    peer = Vec::from_iter(actors().map(Box::new)) => |actors, n| {
        actors.iter_mut().filter(|actor| actor.enabled).for_each(|actor| actor.x += actor.speed);
        actors.sort_by(|a, b| a.x.total_cmp(&b.x));
        let visible = &actors[actors.partition_point(|actor| actor.x < n as f32)..];
        visible.iter().take_while(|actor| actor.x < n as f32 + 2000.0).filter(|actor| actor.enabled).count() as u64
    };
);

const TRACKS: u64 = 50_000;

/// Keys of 48 bytes: a time, and a rotation, a position and a scale.
fn keys() -> impl Iterator<Item = (f32, [f32; 11])> {
    (0..128).map(|n| (n as f32, [n as f32; 11]))
}

compare!(track_cold, 10_000,
    ours = Vec::from_iter((0..TRACKS).map(|_| Track::new(keys()))) => |tracks, n| {
        tracks[(n % TRACKS) as usize].at((random(n) % 128) as f32).unwrap().1[0] as u64
    };
    peer = Vec::from_iter((0..TRACKS).map(|_| Vec::from_iter(keys()))) => |tracks, n| {
        let (keys, time) = (&tracks[(n % TRACKS) as usize], (random(n) % 128) as f32);
        keys[keys.partition_point(|key| key.0 <= time) - 1].1[0] as u64
    };
    // What no search can beat: reading a key whose position is known.
    no_search = Vec::from_iter((0..TRACKS).map(|_| Vec::from_iter(keys()))) => |tracks, n| {
        tracks[(n % TRACKS) as usize][random(n) as usize % 128].1[0] as u64
    };
);

fn bloom() -> Bloom {
    let mut bloom = Bloom::new(MILLION as usize, 0.01);
    pairs(MILLION).for_each(|(key, _)| bloom.insert(&key));
    bloom
}

compare!(bloom_miss, 10_000,
    ours = bloom() => |bloom, n| bloom.may_contain(&random(MILLION + n)).into();
    peer = HashMap::from_iter(pairs(MILLION)) => |map, n| map.contains_key(&random(MILLION + n)).into();
);

compare!(btree_hit, 10_000,
    ours = BTree::<u64, u64>::from_iter(pairs(MILLION)) => |map, n| *map.get(&random(n % MILLION)).unwrap();
    peer = {
        let mut map = std::collections::BTreeMap::new();
        map.extend(pairs(MILLION));
        map
    } => |map, n| map[&random(n % MILLION)];
);

compare!(perfect_map_hit, 10_000,
    ours = PerfectMap::new(pairs(1000)).unwrap() => |map, n| *map.get(&random(n % 1000)).unwrap();
    peer = HashMap::from_iter(pairs(1000)) => |map, n| map[&random(n % 1000)];
);

compare!(bucket_map_hit, 10_000,
    ours = BucketMap::<u64, u64>::from_iter(pairs(MILLION)) => |map, n| *map.get(&random(n % MILLION)).unwrap();
    peer = HashMap::from_iter(pairs(MILLION)) => |map, n| map[&random(n % MILLION)];
);

fn scores() -> Vec<u64> {
    (0..10_000).map(random).collect()
}

fn best() -> Best<u64> {
    let mut best = Best::new(10, 10);
    scores().into_iter().for_each(|score| best.insert(score));
    best
}

compare!(best_after_a_change, 100,
    ours = (scores(), best()) => |subject, n| {
        let ((scores, best), score) = (&mut *subject, random(MILLION + n));
        best.remove(&std::mem::replace(&mut scores[n as usize % 10_000], score));
        best.insert(score);
        best.get(|| scores.iter().copied())[9]
    };
    peer = scores() => |scores, n| {
        scores[n as usize % 10_000] = random(MILLION + n);
        let mut top = [0; 10];
        for &score in scores.iter() {
            if score > top[0] {
                top[0] = score;
                top.sort_unstable();
            }
        }
        top[0]
    };
);

fn table() -> (Table<u64>, QueryId) {
    let mut table = Table::new();
    scores().into_iter().for_each(|row| _ = table.insert(row));
    let query = table.add_query("by group", |row| row >> 54);
    (table, query)
}

compare!(table_select, 100,
    ours = table() => |subject, n| subject.0.select(subject.1, n % 1024).map(|(_, row)| row & 1).sum();
    peer = scores() => |rows, n| rows.iter().filter(|&row| row >> 54 == n % 1024).map(|row| row & 1).sum();
);
