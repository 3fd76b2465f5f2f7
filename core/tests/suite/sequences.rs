use crate::elements::{Element, Modelled, Nothing, Random, Tracked, burning, owned, run, values};
use rookscope_core::{Array, Buffer, Deque};
use std::collections::VecDeque;

/// The steps that `Array` and `Deque` have in common, and those given.
macro_rules! sequence_model {
    ($Name:ident, $Ours:ident, $Model:ident, |$ours:ident, $model:ident, $random:ident, $value:ident| {
        $($case:pat => $step:expr,)*
    }) => {
        struct $Name<E>($Ours<E>, $Model<u32>);

        impl<E> Default for $Name<E> {
            fn default() -> Self {
                $Name($Ours::new(), $Model::new())
            }
        }

        impl<E: Element> Modelled for $Name<E> {
            fn step(&mut self, $random: &mut Random) {
                let $Name($ours, $model) = self;
                let ($value, len) = (E::pick($random), $model.len());
                let (index, count) = ($random.below(len + 1), $random.below(20));
                match $random.below(32) {
                    0 | 1 => {
                        $model.insert(index, $value);
                        $ours.insert(index, E::new($value));
                    }
                    2..=4 => {
                        let added: Vec<_> = (0..count).map(|_| E::pick($random)).collect();
                        $model.extend(&added);
                        // The chain's size hint covers only its first half.
                        let (known, unknown) = added.split_at(count / 2);
                        let added = known.iter().chain(unknown.iter().filter(|_| true));
                        $ours.extend(added.map(|&value| E::new(burning(value))));
                    }
                    5 => {
                        $model.truncate(len.saturating_sub(count));
                        $ours.truncate(len.saturating_sub(count));
                    }
                    6 => {
                        $model.retain(|&kept| kept % 9 != $value % 10);
                        $ours.retain(|kept| kept.clone().value() % 9 != $value % 10);
                    }
                    7 | 8 => {
                        let range = $random.range(len);
                        let (mut ours, mut model) = ($ours.drain(range.clone()), $model.drain(range));
                        assert_eq!(ours.next().map(owned), model.next());
                        assert_eq!(ours.next_back().map(owned), model.next_back());
                        assert_eq!(ours.len(), model.len());
                    }
                    9 => {
                        let mut tail = $ours.split_off(index);
                        assert_eq!(values(&tail), values($model.iter().skip(index)));
                        $ours.append(&mut tail);
                        assert!(tail.is_empty());
                    }
                    10 => {
                        $model.resize(index + count, $value);
                        $ours.resize(index + count, E::new($value));
                    }
                    11 => {
                        let clone = $ours.clone();
                        assert!(clone == *$ours);
                        let mut owner = clone.into_iter();
                        assert_eq!(owner.next_back().map(owned), $model.iter().next_back().copied());
                        assert_eq!(owner.take(count).map(owned).collect::<Vec<_>>(), values($model.iter().take(count.min(len.saturating_sub(1)))));
                    }
                    12 => {
                        let allocator = $random.allocator();
                        $ours.reserve_in(count, &allocator);
                        assert!($ours.capacity() >= len + count);
                        assert_eq!($ours.allocation().allocator(), allocator);
                    }
                    13 => {
                        let (allocator, capacity) = ($ours.allocation().allocator(), $ours.capacity());
                        $ours.shrink_to(index);
                        assert!($ours.capacity() <= capacity);
                        assert_eq!($ours.allocation().allocator(), allocator);
                    }
                    14 if index < len => {
                        $model[index] = $value;
                        *$ours.iter_mut().nth(index).unwrap() = E::new($value);
                    }
                    15 if count == 0 => {
                        $model.clear();
                        $ours.clear();
                    }
                    16 => {
                        $model.rotate_left(index);
                        $ours.rotate_left(index);
                    }
                    $($case => $step,)*
                }
            }

            fn resynchronise(&mut self) {
                self.1 = values(&self.0).into();
            }

            fn compare(&self) -> usize {
                assert_eq!(self.1, values(&self.0));
                assert!(self.0.len() == self.1.len() && self.0.len() <= self.0.capacity());
                self.0.len() * usize::from(E::COUNTED)
            }
        }
    };
}

sequence_model!(ArrayModel, Array, Vec, |ours, model, random, value| {
    17 | 18 => assert_eq!(ours.pop().map(owned), model.pop()),
    19 | 20 => if !model.is_empty() {
        let index = random.below(model.len());
        if value % 2 == 0 {
            assert_eq!(owned(ours.remove(index)), model.remove(index));
        } else {
            assert_eq!(owned(ours.swap_remove(index)), model.swap_remove(index));
        }
    },
    21 => {
        model.dedup();
        ours.dedup();
    },
    22 => {
        let range = random.range(model.len());
        model.extend_from_within(range.clone());
        ours.extend_from_within(range);
    },
    23 => {
        let (range, count) = (random.range(model.len()), random.below(9));
        let removed: Vec<_> = model.splice(range.clone(), vec![value; count]).collect();
        let replacement = (0..count).map(|_| E::new(value));
        assert_eq!(ours.splice(range, replacement).map(owned).collect::<Vec<_>>(), removed);
    },
    _ => {
        model.push(value);
        ours.push(E::new(value));
    },
});

sequence_model!(DequeModel, Deque, VecDeque, |ours, model, random, value| {
    17 => assert_eq!(ours.pop_back().map(owned), model.pop_back()),
    18 => assert_eq!(ours.pop_front().map(owned), model.pop_front()),
    19 => {
        let index = random.below(model.len() + 1);
        assert_eq!(ours.remove(index).map(owned), model.remove(index));
        assert_eq!(ours.swap_remove_back(index).map(owned), model.swap_remove_back(index));
        assert_eq!(ours.swap_remove_front(index).map(owned), model.swap_remove_front(index));
    },
    20 => {
        let mut other = Deque::with_block_size(1 + random.below(9));
        other.append(ours);
        *ours = other;
    },
    21..=26 => {
        model.push_front(value);
        ours.push_front(E::new(value));
    },
    _ => {
        model.push_back(value);
        ours.push_back(E::new(value));
    },
});

#[test]
fn array_behaves_as_vec() {
    run::<ArrayModel<u32>>();
    run::<ArrayModel<Tracked>>();
    run::<ArrayModel<Nothing>>();
}

#[test]
fn deque_behaves_as_vec_deque() {
    run::<DequeModel<u32>>();
    run::<DequeModel<Tracked>>();
    run::<DequeModel<Nothing>>();
}

#[test]
fn deque_searches_across_the_wrap() {
    let mut deque = Deque::with_block_size(4);
    (0..20).for_each(|value| deque.push_front(38 - 2 * value));
    assert_eq!((deque.binary_search(&10), deque.binary_search(&11)), (Ok(5), Err(6)));
    assert_eq!((deque.binary_search(&-1), deque.binary_search(&99)), (Err(0), Err(20)));
}

#[test]
fn buffer_is_exactly_as_long_as_its_elements() {
    let mut array = Array::with_capacity(50);
    array.extend((0..7).map(Tracked::new));
    let buffer = Buffer::from(array);
    assert_eq!(values(&buffer.clone()), [0, 1, 2, 3, 4, 5, 6]);
    assert_eq!(buffer.allocation().size(), 7 * 64);
}

#[test]
fn an_array_may_be_declared_before_what_it_borrows() {
    let mut names = Array::new();
    let name = "rook".to_owned();
    names.push(&name);
    assert_eq!(names, [&name]);
}

#[test]
#[should_panic(expected = "index 2 is out of bounds for length 1")]
fn inserting_past_the_end_panics() {
    Array::from([1]).insert(2, 0);
}

#[test]
#[should_panic(expected = "capacity overflow")]
fn the_count_of_zero_sized_elements_does_not_wrap() {
    let mut array = Array::new();
    // SAFETY: `()` needs no memory and no initialising.
    unsafe { array.set_len(i32::MAX as usize) };
    array.push(());
}
