use super::Pair;
use crate::reduce;
use rookscope_core::{Buffer, Map, Reflect, StableHash, stable_hash};
use std::borrow::Borrow;
use std::fmt;

/// A map that is built once, has no empty slot, and finds any key with one probe.
///
/// Keys are hashed into small groups, and each group gets the first seed that sends all its keys to
/// slots that are still free.
#[derive(Clone, Reflect)]
#[repr(C)]
#[reflect(exact(K))]
pub struct PerfectMap<K, V> {
    seeds: Buffer<u32>,
    pairs: Buffer<Pair<K, V>>,
}

/// Two different keys have the same 64-bit hash, so no seed can part them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HashCollision;

impl fmt::Display for HashCollision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("two different keys have the same hash")
    }
}

impl std::error::Error for HashCollision {}

const KEYS_PER_GROUP: usize = 3;

#[inline]
fn slot(hash: u64, seed: u32, len: usize) -> usize {
    let seeded = hash ^ u64::from(seed).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    reduce(seeded.wrapping_mul(0xBF58_476D_1CE4_E5B9), len as u64) as usize
}

/// A seed for each group of hashes, such that no two hashes share a slot.
fn find_seeds(hashes: &[u64]) -> Result<Buffer<u32>, HashCollision> {
    let mut seeds = Buffer::from_fn(hashes.len().div_ceil(KEYS_PER_GROUP), |_| 0);
    let group_count = seeds.len() as u64;
    let mut sorted = hashes.to_vec();
    sorted.sort_unstable();
    if sorted.windows(2).any(|pair| pair[0] == pair[1]) {
        return Err(HashCollision);
    }
    // Large groups go first, while most slots are free.
    let mut groups: Vec<_> =
        sorted.chunk_by(|&a, &b| reduce(a, group_count) == reduce(b, group_count)).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let mut taken = vec![false; hashes.len()];
    for group in groups {
        let fits = |&seed: &u32| {
            let slots = group.iter().map(|&hash| slot(hash, seed, hashes.len()));
            let placed = slots
                .clone()
                .take_while(|&slot| !std::mem::replace(&mut taken[slot], true))
                .count();
            if placed < group.len() {
                slots.take(placed).for_each(|slot| taken[slot] = false);
            }
            placed == group.len()
        };
        seeds[reduce(group[0], group_count) as usize] =
            (0..u32::MAX).find(fits).ok_or(HashCollision)?;
    }
    Ok(seeds)
}

impl<K: StableHash + Eq, V> PerfectMap<K, V> {
    /// Builds the map. Of pairs with equal keys, the last counts.
    pub fn new(pairs: impl IntoIterator<Item = (K, V)>) -> Result<Self, HashCollision> {
        let distinct = Map::from_iter(pairs);
        let hashes: Vec<u64> = distinct.keys().map(stable_hash).collect();
        let mut map = PerfectMap { seeds: find_seeds(&hashes)?, pairs: Buffer::new() };
        let slots = hashes.iter().map(|&hash| map.slot_of(hash, hashes.len()));
        let mut placed: Vec<_> = slots.zip(distinct).collect();
        placed.sort_unstable_by_key(|&(slot, _)| slot);
        map.pairs = placed.into_iter().map(|(_, (key, value))| Pair { key, value }).collect();
        Ok(map)
    }

    #[inline]
    fn slot_of(&self, hash: u64, len: usize) -> Option<usize> {
        Some(slot(hash, *self.seeds.get(reduce(hash, self.seeds.len() as u64) as usize)?, len))
    }

    /// The value for `key`, which may be any borrowed form of a `K`.
    #[inline]
    pub fn get<Q: StableHash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        let pair = self.pairs.get(self.slot_of(stable_hash(key), self.len())?)?;
        (pair.key.borrow() == key).then_some(&pair.value)
    }
}

impl<K, V> PerfectMap<K, V> {
    /// The number of pairs.
    #[inline]
    pub fn len(&self) -> usize {
        self.pairs.len()
    }

    /// Whether there are no pairs.
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// The pairs, in an order that depends only on the keys.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &V)> {
        self.pairs.iter().map(|pair| (&pair.key, &pair.value))
    }
}

impl<K: fmt::Debug, V: fmt::Debug> fmt::Debug for PerfectMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
