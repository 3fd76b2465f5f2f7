use crate::for_seeds;
use rookscope_core::{StableHash, StableHasher, String};
use rookscope_extras::btree::Entry;
use rookscope_extras::{BTree, BucketMap, PerfectMap, Table};
use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};

/// Grows a map and its model, and then shrinks them.
macro_rules! random_map_steps {
    ($random:ident, $ours:ident, $model:ident, $compare:expr) => {
        for step in 0..1200 {
            let key = $random.below(300);
            if $random.below(1200) < step {
                assert_eq!($ours.remove(&key), $model.remove(&key));
            } else {
                assert_eq!($ours.insert(key, step), $model.insert(key, step));
            }
            let key = $random.below(300);
            assert_eq!(($ours.get(&key), $ours.len()), ($model.get(&key), $model.len()));
            if step % 16 == 0 {
                $compare
            }
        }
        for (key, value) in $model {
            assert_eq!($ours.remove(&key), Some(value));
        }
        assert!($ours.is_empty() && $ours.iter().next().is_none());
    };
}

fn btree_is_an_ordered_map<const N: usize>() {
    for_seeds("btree", |random| {
        let (mut ours, mut model) = (BTree::<u32, u32, N>::new(), BTreeMap::new());
        random_map_steps!(random, ours, model, {
            let (start, len) = (random.below(300), 1 + random.below(40));
            let mut bound =
                |key| [Included(key), Excluded(key), Unbounded][random.below(3) as usize];
            let range = (bound(start), bound(start + len));
            assert!(ours.iter().eq(&model) && ours.range(range).eq(model.range(range)));
            assert!(ours.iter().rev().eq(model.iter().rev()));
            assert_eq!(ours.range(start + 1..start).count() + ours.range(start..start).count(), 0);
            let (mut ours, mut model) = (ours.range(range), model.range(range));
            for _ in 0..50 {
                match random.below(2) {
                    0 => assert_eq!(ours.next(), model.next()),
                    _ => assert_eq!(ours.next_back(), model.next_back()),
                }
            }
        });
    });
}

#[test]
fn btree_is_an_ordered_map_at_every_width() {
    btree_is_an_ordered_map::<4>();
    btree_is_an_ordered_map::<5>();
    btree_is_an_ordered_map::<7>();
}

#[test]
fn btree_takes_keys_that_own_memory_and_has_entries() {
    for_seeds("btree of strings", |random| {
        let (mut ours, mut model) = (BTree::<String, u32>::new(), BTreeMap::<String, u32>::new());
        for step in 0..600 {
            let key = String::from(random.below(150).to_string());
            assert_eq!(ours.get_by(&*key), model.get(&key));
            match (random.below(600) < step, ours.entry(key.clone())) {
                (true, Entry::Occupied(entry)) if step % 2 == 0 => {
                    assert_eq!(Some(entry.remove_entry()), model.remove_entry(&key))
                }
                (true, _) => assert_eq!(ours.remove_by(&*key), model.remove(&key)),
                (false, entry) => assert_eq!(
                    entry.and_modify(|value| *value += 1).or_insert(step),
                    model.entry(key.clone()).and_modify(|value| *value += 1).or_insert(step)
                ),
            }
            if step % 16 == 0 {
                assert!(ours.iter().eq(&model));
                assert!(ours.range(..=key.clone()).rev().eq(model.range(..=key).rev()));
            }
        }
    });
}

#[test]
fn bucket_map_is_a_map() {
    for_seeds("bucket map", |random| {
        let (mut ours, mut model) = (BucketMap::<u32, u32>::new(), BTreeMap::new());
        random_map_steps!(
            random,
            ours,
            model,
            assert!(BTreeMap::from_iter(ours.iter()).into_iter().eq(&model))
        );
    });
}

#[test]
fn perfect_map_finds_its_keys_and_no_others() {
    for_seeds("perfect map", |random| {
        for len in [0, 1, 2, random.below(30), random.below(2000)] {
            let pairs: Vec<_> = (0..len).map(|value| (random.below(3000), value)).collect();
            let (ours, model) =
                (PerfectMap::new(pairs.clone()).unwrap(), BTreeMap::from_iter(pairs));
            assert!(
                ours.len() == model.len() && (0..3000).all(|key| ours.get(&key) == model.get(&key))
            );
        }
    });
    assert_eq!(PerfectMap::new([(String::from("orc"), 1)]).unwrap().get("orc"), Some(&1));
}

#[test]
fn perfect_map_refuses_keys_that_hash_alike() {
    #[derive(Debug, PartialEq, Eq)]
    struct Alike(u8);
    impl StableHash for Alike {
        fn stable_hash(&self, _: &mut StableHasher) {}
    }
    assert!(PerfectMap::new([(Alike(1), ()), (Alike(2), ())]).is_err());
}

#[test]
fn table_answers_as_a_scan_whether_indexed_or_not() {
    const KEYS: [fn(&u32) -> u64; 2] = [|row| u64::from(row % 5), |row| u64::from(row / 20)];
    for_seeds("table", |random| {
        let (mut ours, mut model) = (Table::new(), BTreeMap::new());
        let queries = KEYS.map(|key| ours.add_query("query", key));
        let mut ids = vec![ours.insert(0)];
        model.insert(ids[0], 0);
        for step in 0..600 {
            let (row, id) = (random.below(100), ids[random.below(ids.len() as u32) as usize]);
            match random.below(4) {
                0 => assert_eq!(ours.remove(id), model.remove(&id)),
                1 => assert_eq!(
                    ours.change(id, |old| *old = row),
                    model.get_mut(&id).map(|old| *old = row).is_some()
                ),
                _ => {
                    ids.push(ours.insert(row));
                    assert_eq!(model.insert(ids[ids.len() - 1], row), None);
                }
            }
            assert_eq!(ours.get(id), model.get(&id));
            // Each query has a hundred steps of use, and then a hundred of rest.
            let (active, key) = (step / 100 % 2, u64::from(random.below(5)));
            let expected = model
                .iter()
                .filter(|(_, row)| KEYS[active](row) == key)
                .map(|(&id, row)| (id, row));
            let mut found: Vec<_> = ours.select(queries[active], key).collect();
            found.sort_unstable();
            assert_eq!(found, Vec::from_iter(expected));
            assert_eq!(ours.is_indexed(queries[active]), step % 100 >= 31);
            if step % 100 == 99 {
                ours.tick();
                assert!(ours.is_indexed(queries[active]) && !ours.is_indexed(queries[1 - active]));
            }
        }
    });
}
