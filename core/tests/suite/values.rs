//! `Unique` and `Shared`, and what all containers have in common.

use crate::elements::{Element, Modelled, Nothing, Random, Tracked, owned, run};
use rookscope_core::{Allocation, Array, Buffer, Deque, Map, Set, Shared, String, Unique};
use std::sync::Arc;

struct PointerModel<E> {
    shared: Vec<(Shared<E>, Arc<u32>)>,
    unique: Vec<(Unique<E>, u32)>,
}

impl<E> Default for PointerModel<E> {
    fn default() -> Self {
        PointerModel { shared: Vec::new(), unique: Vec::new() }
    }
}

impl<E: Element> Modelled for PointerModel<E> {
    fn step(&mut self, random: &mut Random) {
        let PointerModel { shared, unique } = self;
        let (value, index) = (E::pick(random), random.below(shared.len().max(1)));
        match random.below(10) {
            0 => unique.push((Unique::new_in(E::new(value), &random.allocator()), value)),
            1 => unique.extend(unique.last().cloned()),
            2 => drop(unique.pop()),
            3 => {
                if let Some((ours, model)) = unique.pop() {
                    assert_eq!(owned(Unique::into_inner(ours)), model);
                }
            }
            choice if choice == 4 || shared.is_empty() => {
                shared.push((Shared::new_in(E::new(value), &random.allocator()), Arc::new(value)));
            }
            5 | 6 => shared.push(shared[index].clone()),
            7 => {
                let (mut ours, mut model) = shared.swap_remove(index);
                assert_eq!(
                    Shared::get_mut(&mut ours).is_some(),
                    Arc::get_mut(&mut model).is_some()
                );
                *Arc::make_mut(&mut model) = value;
                *Shared::make_mut(&mut ours) = E::new(value);
                shared.push((ours, model));
            }
            8 => {
                let (ours, model) = shared.swap_remove(index);
                assert_eq!(Shared::try_unwrap(ours).ok().map(owned), Arc::try_unwrap(model).ok());
            }
            _ => drop(shared.swap_remove(index)),
        }
    }

    fn resynchronise(&mut self) {}

    fn compare(&self) -> usize {
        assert!(self.unique.iter().all(|(ours, model)| ours.value() == *model));
        for (ours, model) in &self.shared {
            assert_eq!(
                (ours.value(), Shared::strong_count(ours)),
                (**model, Arc::strong_count(model))
            );
        }
        let distinct: Set<_> =
            self.shared.iter().map(|(_, model)| Arc::as_ptr(model).addr()).collect();
        self.unique.len() + distinct.len()
    }
}

#[test]
fn unique_and_shared_behave_as_box_and_arc() {
    run::<PointerModel<Tracked>>();
    run::<PointerModel<Nothing>>();
}

#[test]
fn exactly_one_thread_gets_a_shared_value() {
    for _ in 0..50 {
        let owners = vec![Shared::new(Array::from([1, 2])); 4];
        let threads: Vec<_> = owners
            .into_iter()
            .map(|owner| std::thread::spawn(|| Shared::into_inner(owner)))
            .collect();
        let got: Vec<_> = threads.into_iter().filter_map(|thread| thread.join().unwrap()).collect();
        assert_eq!(got, [[1, 2]]);
    }
}

#[test]
fn sizes_are_fixed() {
    assert_eq!(
        [
            size_of::<Allocation>(),
            size_of::<Unique<u8>>(),
            size_of::<Shared<u8>>(),
            size_of::<Buffer<u8>>()
        ],
        [8; 4]
    );
    assert_eq!([size_of::<Array<Tracked>>(), size_of::<String>()], [24; 2]);
    assert_eq!(
        [size_of::<Map<u8, Tracked>>(), size_of::<Set<u8>>(), size_of::<Deque<u8>>()],
        [32; 3]
    );
}

#[test]
fn new_is_const_and_does_not_allocate() {
    type All = (Array<String>, Map<u8, String>, Set<u8>, Deque<String>, String);
    static EMPTY: All = (Array::new(), Map::new(), Set::new(), Deque::new(), String::new());
    assert_eq!(format!("{EMPTY:?}"), r#"([], {}, {}, [], "")"#);
    assert!(EMPTY.1.get(&1).is_none() && EMPTY.3.allocation().is_empty());
}

#[cfg(feature = "serde")]
#[test]
fn serde_forms_are_those_of_std() {
    type All = (Array<Unique<i8>>, Map<String, Set<u8>>, Deque<Shared<String>>, Buffer<bool>);
    let json = r#"[[1,-2],{"a":[3]},["x","y"],[true]]"#;
    let all: All = serde_json::from_str(json).unwrap();
    assert!(all.1["a"].contains(&3));
    assert_eq!(serde_json::to_string(&all).unwrap(), json);
}
