use crate::elements::{Element, Modelled, Nothing, Random, Tracked, calmly, owned, run, values};
use rookscope_core::map::Entry;
use rookscope_core::{Map, Set, StableHash, String, stable_hash};
use std::collections::{HashMap, HashSet};

struct MapModel<K, V>(Map<K, V>, HashMap<u32, u32>);

impl<K, V> Default for MapModel<K, V> {
    fn default() -> Self {
        MapModel(Map::new(), HashMap::new())
    }
}

fn contents<K: Element, V: Element>(map: &Map<K, V>) -> HashMap<u32, u32> {
    map.iter().map(|(key, value)| (key.value(), value.value())).collect()
}

impl<K: Element, V: Element> Modelled for MapModel<K, V> {
    fn step(&mut self, random: &mut Random) {
        let MapModel(ours, model) = self;
        let (key, value, count) = (K::pick(random), V::pick(random), random.below(24));
        match random.below(20) {
            0..=2 => {
                for key in (0..count).map(|_| K::pick(random)) {
                    assert_eq!(ours.remove(&K::new(key)).map(calm_value), model.remove(&key));
                }
            }
            3 | 4 => {
                let added: Vec<_> = (0..count).map(|_| (K::pick(random), value)).collect();
                model.extend(added.iter().copied());
                ours.extend(added.iter().map(|&(key, value)| (K::new(key), V::new(value))));
            }
            5 | 6 => match ours.entry(K::new(key)) {
                Entry::Occupied(entry) => {
                    assert_eq!(Some(owned(entry.remove())), model.remove(&key))
                }
                Entry::Vacant(entry) => {
                    assert_eq!(model.insert(key, value), None);
                    assert_eq!(entry.insert(V::new(value)).value(), value);
                }
            },
            7 => {
                model.retain(|kept, _| kept % 9 != key % 10);
                ours.retain(|kept, _| kept.clone().value() % 9 != key % 10);
            }
            8 => {
                let clone = ours.clone();
                assert!(clone == *ours);
                assert_eq!(values(clone.keys()), values(ours.keys()), "a clone keeps the order");
                if count % 2 == 0 {
                    *ours = clone;
                } else {
                    let first: Vec<_> = clone.into_values().take(count).map(owned).collect();
                    assert_eq!(first, values(ours.values().take(count)));
                }
            }
            9 => {
                let allocator = random.allocator();
                ours.reserve_in(count, &allocator);
                assert!(ours.capacity() >= model.len() + count);
                assert_eq!(ours.allocation().allocator(), allocator);
            }
            10 => ours.shrink_to(count),
            11 if count < 2 => {
                for (key, value) in ours.drain().take(count * 5) {
                    assert_eq!(model.remove(&key.value()), Some(value.value()));
                }
                model.clear();
            }
            12 => {
                model.values_mut().for_each(|old| *old = value);
                ours.values_mut().for_each(|old| *old = V::new(value));
            }
            _ => assert_eq!(
                ours.insert(K::new(key), V::new(value)).map(owned),
                model.insert(key, value)
            ),
        }
    }

    fn resynchronise(&mut self) {
        self.1 = contents(&self.0);
    }

    fn compare(&self) -> usize {
        let MapModel(ours, model) = self;
        assert_eq!(
            (&contents(ours), ours.len(), ours.iter().len()),
            (model, model.len(), model.len())
        );
        let mut random = Random(model.len() as u64);
        for key in (0..8).map(|_| K::pick(&mut random)) {
            assert_eq!(ours.get(&K::new(key)).map(V::value), model.get(&key).copied());
        }
        ours.len() * (usize::from(K::COUNTED) + usize::from(V::COUNTED))
    }
}

fn calm_value<E: Element>(element: E) -> u32 {
    calmly(|| owned(element))
}

#[test]
fn map_behaves_as_hash_map() {
    run::<MapModel<u32, u32>>();
    run::<MapModel<Tracked, Tracked>>();
    run::<MapModel<u32, Nothing>>();
    run::<MapModel<Nothing, Nothing>>();
}

struct SetModel<E>(Set<E>, HashSet<u32>);

impl<E> Default for SetModel<E> {
    fn default() -> Self {
        SetModel(Set::new(), HashSet::new())
    }
}

impl<E: Element> Modelled for SetModel<E> {
    fn step(&mut self, random: &mut Random) {
        let SetModel(ours, model) = self;
        let value = E::pick(random) / 4;
        match random.below(8) {
            0 => assert_eq!(ours.remove(&E::new(value)), model.remove(&value)),
            1 => assert_eq!(ours.take(&E::new(value)).map(owned), model.take(&value)),
            2 => assert_eq!(ours.replace(E::new(value)).map(owned), model.replace(value)),
            3 => {
                let other_model: HashSet<_> =
                    (0..random.below(9)).map(|_| E::pick(random) / 4).collect();
                let other: Set<_> = other_model.iter().map(|&value| E::new(value)).collect();
                let relations =
                    (ours.is_subset(&other), ours.is_superset(&other), ours.is_disjoint(&other));
                assert_eq!(
                    relations,
                    (
                        model.is_subset(&other_model),
                        model.is_superset(&other_model),
                        model.is_disjoint(&other_model)
                    )
                );
                (*model, *ours) = match random.below(10) {
                    0 => (&*model & &other_model, &*ours & &other),
                    1..=3 => (&*model ^ &other_model, &*ours ^ &other),
                    4..=6 => (&*model - &other_model, &*ours - &other),
                    _ => (&*model | &other_model, &*ours | &other),
                };
            }
            4 => assert_eq!(ours.contains(&E::new(value)), model.contains(&value)),
            _ => assert_eq!(ours.insert(E::new(value)), model.insert(value)),
        }
    }

    fn resynchronise(&mut self) {
        self.1 = self.0.iter().map(E::value).collect();
    }

    fn compare(&self) -> usize {
        assert_eq!((&HashSet::from_iter(values(&self.0)), self.0.len()), (&self.1, self.1.len()));
        self.0.len() * usize::from(E::COUNTED)
    }
}

#[test]
fn set_behaves_as_hash_set() {
    run::<SetModel<u32>>();
    run::<SetModel<Tracked>>();
    run::<SetModel<Nothing>>();
}

#[test]
fn look_ups_take_a_borrowed_key_or_a_hash() {
    let map: Map<String, i32> = Map::from([("rook".into(), 1)]);
    assert_eq!((map.get("rook"), map.get("crow")), (Some(&1), None));
    assert_eq!(map.get_hashed(stable_hash("rook"), "rook"), Some(&1));
    assert!(Set::from([[1u8, 2, 3]]).contains(&[1u8, 2, 3][..]));
}

#[test]
fn endless_churn_does_not_grow_a_table() {
    let mut set: Set<u64> = (0..100).collect();
    for value in 100..50_000 {
        assert!(set.remove(&(value - 100)) && set.insert(value));
    }
    assert!(set.allocation().size() <= 256 * 9, "{}", set.allocation().size());
}

#[test]
fn only_keys_without_padding_compare_as_bytes() {
    #[derive(StableHash, PartialEq, Eq)]
    struct Dense(u32, [u16; 4]);
    #[derive(StableHash, PartialEq, Eq)]
    struct Padded(u8, u32);
    #[derive(StableHash, PartialEq, Eq)]
    struct Named<T>(T);

    assert!(Dense::BYTEWISE.holds() && Named::<Dense>::BYTEWISE.holds());
    assert!(!Padded::BYTEWISE.holds() && !Named::<String>::BYTEWISE.holds());
    let dense: Set<_> = (0..999).map(|n| Dense(7, [0, 0, 0, n])).collect();
    assert!((0..2000).all(|n| dense.contains(&Dense(7, [0, 0, 0, n])) == (n < 999)));
}
