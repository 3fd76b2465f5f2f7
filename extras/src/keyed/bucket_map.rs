use crate::reduce;
use rookscope_core::{Buffer, Reflect, StableHash, stable_hash};
use std::{fmt, mem};

/// A hash table whose buckets are one cache line, so that most look-ups touch only one. A bucket
/// holds `N` pairs, which must fit in 56 bytes: three of 16 bytes, which is the default, or seven of 8.
#[derive(Clone, Reflect)]
#[repr(C)]
#[reflect(check = Self::counts_agree, exact(K))]
pub struct BucketMap<K, V, const N: usize = 3> {
    buckets: Buffer<Bucket<K, V, N>>,
    count: u32,
}

#[derive(Clone, Copy, Reflect)]
#[repr(C, align(64))]
struct Bucket<K, V, const N: usize> {
    keys: [K; N],
    values: [V; N],
    /// How many slots hold a pair. They come first.
    used: u8,
    /// How many keys found this bucket full, and lie further on.
    passed: u32,
}

impl<K, V, const N: usize> BucketMap<K, V, N> {
    /// An empty map. It does not allocate.
    pub const fn new() -> Self {
        const {
            assert!(
                N > 0 && size_of::<Bucket<K, V, N>>() == 64,
                "`N` pairs must fit in a cache line"
            )
        };
        BucketMap { buckets: Buffer::new(), count: 0 }
    }

    /// The number of pairs.
    pub fn len(&self) -> usize {
        self.count as usize
    }

    /// Whether there are no pairs.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The pairs, in an order that depends only on the sequence of operations.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.buckets
            .iter()
            .flat_map(|bucket| bucket.keys.iter().zip(&bucket.values).take(bucket.used.into()))
    }

    fn counts_agree(&self) -> bool {
        self.buckets.iter().all(|bucket| usize::from(bucket.used) <= N)
            && self.iter().count() == self.len()
    }
}

impl<K: Copy + Default + Eq + StableHash, V: Copy + Default, const N: usize> BucketMap<K, V, N> {
    /// The indices of all buckets, starting with the one that `key` hashes to.
    #[inline]
    fn probe(&self, key: &K) -> impl Iterator<Item = usize> + use<K, V, N> {
        let len = self.buckets.len();
        let home = reduce(stable_hash(key), len as u64) as usize;
        (home..home + len).map(move |index| if index < len { index } else { index - len })
    }

    #[inline]
    fn find(&self, key: &K) -> Option<(usize, usize)> {
        let buckets = &*self.buckets;
        for index in self.probe(key) {
            let bucket = &buckets[index];
            // Comparing all keys leaves one branch, which does not depend on the slot.
            let equal = (0..N)
                .fold(0u64, |equal, slot| equal | u64::from(bucket.keys[slot] == *key) << slot);
            let slot = equal.trailing_zeros() as usize;
            if slot < bucket.used.into() {
                return Some((index, slot));
            }
            if bucket.passed == 0 {
                break;
            }
        }
        None
    }

    /// The value for `key`.
    #[inline]
    pub fn get(&self, key: &K) -> Option<&V> {
        self.find(key).map(|(index, slot)| &self.buckets[index].values[slot])
    }

    /// The value for `key`, for writing.
    #[inline]
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.find(key).map(|(index, slot)| &mut self.buckets[index].values[slot])
    }

    /// Sets the value for `key`, and returns the one that was there.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        if let Some(old) = self.get_mut(&key) {
            return Some(mem::replace(old, value));
        }
        // Past two thirds full, too many keys would lie outside their bucket.
        if self.len() * 3 >= self.buckets.len() * N * 2 {
            let empty =
                Bucket { keys: [K::default(); N], values: [V::default(); N], used: 0, passed: 0 };
            let tag = self.buckets.allocation().header().map(|header| header.tag().enter());
            let mut grown = Self {
                buckets: Buffer::from_fn((self.buckets.len() * 2).max(1), |_| empty),
                count: 0,
            };
            drop(tag);
            self.iter().for_each(|(&key, &value)| grown.place(key, value));
            *self = grown;
        }
        self.place(key, value);
        None
    }

    fn place(&mut self, key: K, value: V) {
        self.count = self.count.checked_add(1).expect("capacity overflow");
        for index in self.probe(&key) {
            let bucket = &mut self.buckets[index];
            let slot = usize::from(bucket.used);
            if slot < N {
                (bucket.keys[slot], bucket.values[slot]) = (key, value);
                bucket.used += 1;
                return;
            }
            bucket.passed = bucket.passed.saturating_add(1);
        }
    }

    /// Removes the value for `key`.
    pub fn remove(&mut self, key: &K) -> Option<V> {
        let (found, slot) = self.find(key)?;
        for index in self.probe(key).take_while(|&index| index != found) {
            self.buckets[index].passed -= 1;
        }
        self.count -= 1;
        let bucket = &mut self.buckets[found];
        bucket.used -= 1;
        let last = usize::from(bucket.used);
        bucket.keys.swap(slot, last);
        bucket.values.swap(slot, last);
        bucket.keys[last] = K::default();
        Some(mem::take(&mut bucket.values[last]))
    }
}

impl<K, V, const N: usize> Default for BucketMap<K, V, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K, V, const N: usize> FromIterator<(K, V)> for BucketMap<K, V, N>
where
    K: Copy + Default + Eq + StableHash,
    V: Copy + Default,
{
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut map = Self::new();
        for (key, value) in pairs {
            map.insert(key, value);
        }
        map
    }
}

impl<K: fmt::Debug, V: fmt::Debug, const N: usize> fmt::Debug for BucketMap<K, V, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
