//! `Array` beside `Vec`, and `Map` beside hashbrown with the same hash and beside `std`'s map.

use divan::{Bencher, black_box};
use rookscope_core::{Array, Map, StableHasher};
use std::hash::BuildHasherDefault;

type Hashbrown = hashbrown::HashMap<u64, u64, BuildHasherDefault<StableHasher>>;
type Std = std::collections::HashMap<u64, u64>;
type Ours = Map<u64, u64>;

const SIZES: [u64; 2] = [1_000, 1_000_000];

fn main() {
    divan::main();
}

/// Scattered keys; even `n` are in the maps, and odd ones are not.
fn key(n: u64) -> u64 {
    let bits = n.wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits ^ bits >> 31
}

macro_rules! sequence_benches {
    ($($name:ident: $Type:ty),*) => {
        mod push {
            use super::*;
            $(#[divan::bench(args = SIZES)]
            fn $name(len: u64) -> $Type {
                let mut values = <$Type>::new();
                for value in 0..black_box(len) {
                    values.push(value);
                }
                values
            })*
        }

        mod iterate {
            use super::*;
            $(#[divan::bench(args = SIZES)]
            fn $name(bencher: Bencher, len: u64) {
                let values: $Type = (0..len).collect();
                bencher.bench(|| black_box(&values).iter().sum::<u64>());
            })*
        }
    };
}

sequence_benches!(array: Array<u64>, vec: Vec<u64>);

macro_rules! look_up_benches {
    ($group:ident, $parity:literal, $($name:ident: $Type:ty),*) => {
        mod $group {
            use super::*;
            $(#[divan::bench(args = SIZES, max_time = 2)]
            fn $name(bencher: Bencher, len: u64) {
                let map: $Type = (0..len).map(|n| (key(2 * n), n)).collect();
                // In another order than they were inserted.
                let keys: Vec<u64> = (0..len).map(|n| key(2 * (n * 7919 % len) + $parity)).collect();
                bencher.bench(|| {
                    let (map, mut sum) = (black_box(&map), 0);
                    for key in &keys {
                        if let Some(value) = map.get(key) {
                            sum += value;
                        }
                    }
                    sum
                });
            })*
        }
    };
}

look_up_benches!(hit, 0, map: Ours, hashbrown: Hashbrown, std: Std);
look_up_benches!(miss, 1, map: Ours, hashbrown: Hashbrown, std: Std);

mod insert {
    use super::*;

    macro_rules! insert_benches {
        ($($name:ident: $Type:ty),*) => {$(
            #[divan::bench(args = SIZES, max_time = 2)]
            fn $name(len: u64) -> $Type {
                let mut map = <$Type>::default();
                for n in 0..black_box(len) {
                    map.insert(key(n), n);
                }
                map
            }
        )*};
    }

    insert_benches!(map: Ours, hashbrown: Hashbrown);
}

/// Copies a map entry by entry. In its own order that crowds a table that is still growing.
#[divan::bench_group(sample_count = 3)]
mod refill {
    use super::*;

    const LEN: u64 = 11_200_000;

    fn fill(mut map: Ours, entries: impl Iterator<Item = (u64, u64)>) -> Ours {
        entries.for_each(|(key, value)| _ = map.insert(key, value));
        map
    }

    #[divan::bench]
    fn from_a_range() -> Ours {
        fill(Map::new(), (0..LEN).zip(0..))
    }

    #[divan::bench(args = [false, true])]
    fn from_a_map_with_reserving(bencher: Bencher, reserve: bool) {
        let (source, capacity) = (from_a_range(), if reserve { LEN as usize } else { 0 });
        bencher.bench(|| fill(Map::with_capacity(capacity), source.iter().map(|(&k, &v)| (k, v))));
    }
}
