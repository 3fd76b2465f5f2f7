use crate::{for_seeds, modelled};
use rookscope_extras::{FixedArray, Queue};
use std::collections::VecDeque;
use std::rc::Rc;

#[test]
fn fixed_array_is_a_bounded_vec() {
    assert_eq!(size_of::<FixedArray<u16, 9>>(), 8);
    for_seeds("fixed array", |random| {
        let (mut ours, mut model) = (FixedArray::<u32, 9>::new(), Vec::new());
        for value in 0..300 {
            match random.below(20) {
                0 => (ours.clear(), model.clear()).0,
                1..=3 => assert_eq!(ours.pop(), model.pop()),
                4..=6 if !model.is_empty() => {
                    let index = random.below(model.len() as u32) as usize;
                    assert_eq!(ours.remove(index), model.remove(index));
                }
                _ if model.len() == 9 => assert_eq!(ours.push(value), Err(value)),
                _ => (ours.push(value).unwrap(), model.push(value)).0,
            }
            assert_eq!(*ours, *model);
        }
    });
}

#[test]
#[should_panic(expected = "sentinel")]
fn the_sentinel_is_refused() {
    let _ = FixedArray::<u8, 2>::new().push(u8::MAX);
}

#[test]
fn queue_is_a_bounded_deque() {
    for_seeds("queue", |random| {
        let (ours, mut model, alive) = (Queue::new(7), VecDeque::new(), Rc::new(()));
        for value in 0..300 {
            match random.below(30) {
                0 => (ours.clear(), model.clear()).0,
                1..=12 => assert_eq!(ours.pop().map(|(value, _)| value), model.pop_front()),
                _ => {
                    assert_eq!(ours.push((value, alive.clone())).is_ok(), model.len() < 8);
                    model.extend((model.len() < 8).then_some(value));
                }
            }
            assert_eq!((ours.len(), Rc::strong_count(&alive) - 1), (model.len(), model.len()));
        }
        drop(ours);
        assert_eq!(Rc::strong_count(&alive), 1);
    });
}

/// Two threads that each push and pop, on a ring that wraps: every value comes out once.
#[test]
fn queue_loses_and_repeats_nothing_in_any_interleaving() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(|| {
        let queue = loom::sync::Arc::new(modelled::queue::Queue::new(2));
        queue.push(0).unwrap();
        let work =
            |queue: &modelled::queue::Queue<u8>, value| [queue.push(value).err(), queue.pop()];
        let other = queue.clone();
        let thread = loom::thread::spawn(move || work(&other, 1));
        let seen = [work(&queue, 2), thread.join().unwrap(), [queue.pop(), queue.pop()]];
        let mut seen: Vec<_> = seen.into_iter().flatten().flatten().collect();
        seen.sort_unstable();
        assert_eq!(seen, [0, 1, 2]);
    });
}
