use crate::{Random, for_seeds};
use rookscope_core::Tag;
use rookscope_extras::{Bounds, Located, Octree, Point, Strip, Track};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Ball(Point, f32);

fn distance(a: Point, b: Point) -> f32 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f32>().sqrt()
}

impl Located for Ball {
    fn location(&self) -> Point {
        self.0
    }

    fn bounds(&self) -> Bounds {
        Bounds::around(self.0, self.1)
    }

    fn contains(&self, point: Point) -> bool {
        distance(self.0, point) <= self.1
    }
}

/// Whole numbers fall on the planes that divide nodes, and some fall outside the tree.
fn point(random: &mut Random) -> Point {
    [(); 3].map(|()| random.below(21) as f32 - 10.0)
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items
}

#[test]
fn octree_answers_as_a_scan() {
    for_seeds("octree", |random| {
        let (mut ours, mut model) = (Octree::new(Bounds::around([0.0; 3], 8.0), 3), Vec::new());
        for _ in 0..250 {
            if random.below(4) == 0 && !model.is_empty() {
                let index = random.below(model.len() as u32) as usize;
                assert_eq!(ours.swap_remove(index), model.swap_remove(index));
            } else {
                model.push(Ball(point(random), random.below(9).saturating_sub(5) as f32));
                assert_eq!(ours.insert(model[model.len() - 1]), model.len() - 1);
            }
            let (centre, radius) = (point(random), random.below(6) as f32);
            let scan = |test: &dyn Fn(&Ball) -> bool| {
                sorted((0..model.len()).filter(|&index| test(&model[index])))
            };
            assert_eq!(
                sorted(ours.at(centre).map(|hit| hit.0)),
                scan(&|ball| ball.contains(centre))
            );
            assert_eq!(
                sorted(ours.within(centre, radius).map(|hit| hit.0)),
                scan(&|ball| distance(ball.0, centre) <= radius)
            );
        }
        let touch = |a: &Ball, b: &Ball| distance(a.0, b.0) <= a.1 + b.1;
        let all = (0..model.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let expected = sorted(all.filter(|&(a, b)| touch(&model[a], &model[b])));
        assert!(!expected.is_empty() && sorted(ours.colliding_pairs(touch)) == expected);
    });
}

#[test]
fn a_crowd_at_one_point_does_not_split_for_ever() {
    let tag = Tag::new("crowd");
    let _scope = tag.enter();
    let mut tree = Octree::new(Bounds::around([0.0; 3], 8.0), 2);
    (0..2000).for_each(|_| _ = tree.insert([1.0, 2.0, 3.0]));
    assert_eq!(tree.at([1.0, 2.0, 3.0]).count(), 2000);
    assert!(tag.usage().bytes < 64 << 10);
}

#[test]
fn strip_is_a_sorted_list() {
    for_seeds("strip", |random| {
        let (mut ours, mut model) = (Strip::new(), Vec::<(f32, bool, u32)>::new());
        for step in 0..250 {
            let (x, index) =
                (random.below(100) as f32 - 50.0, random.below(model.len().max(1) as u32) as usize);
            match random.below(8) {
                0 if !model.is_empty() => assert_eq!(ours.remove(index), model.remove(index).2),
                1 if !model.is_empty() => {
                    model[index].1 ^= true;
                    ours.set_enabled(index, model[index].1);
                }
                2 => {
                    let position = |id: u32| (id * (step % 7) % 97) as f32 - 50.0;
                    model
                        .iter_mut()
                        .filter(|entry| entry.1)
                        .for_each(|entry| entry.0 = position(entry.2));
                    ours.resort(|&mut id| {
                        assert!(
                            model.iter().any(|entry| entry.1 && entry.2 == id),
                            "a disabled object is touched"
                        );
                        position(id)
                    });
                }
                _ => {
                    model.push((x, true, step));
                    ours.insert(x, step);
                }
            }
            model.sort_by(|a, b| a.0.total_cmp(&b.0));
            assert!(
                ours.iter().map(|(x, enabled, &id)| (x, enabled, id)).eq(model.iter().copied())
            );
            let enabled = || model.iter().enumerate().filter(|(_, entry)| entry.1);
            let in_span = enabled().filter(|(_, entry)| (x..x + 20.0).contains(&entry.0));
            assert!(ours.range(x..x + 20.0).eq(in_span.map(|(index, entry)| (index, &entry.2))));
            let segments = ours
                .segments(16.0)
                .flat_map(|(number, objects)| objects.map(move |(index, _)| (number, index)));
            assert!(
                segments
                    .eq(enabled().map(|(index, entry)| ((entry.0 as i64).div_euclid(16), index)))
            );
        }
    });
}

#[test]
fn track_answers_as_a_scan() {
    assert_eq!(size_of::<Track<u8>>(), 64);
    for_seeds("track", |random| {
        for len in [0, 1, 11, 12, 13, random.below(400)] {
            let mut model: Vec<_> =
                (0..len).map(|value| (random.below(100) as f32, value)).collect();
            let ours = Track::new(model.clone());
            model.sort_by(|a, b| a.0.total_cmp(&b.0));
            for time in (-2..202).map(|half| half as f32 / 2.0).chain([f32::INFINITY]) {
                let (before, after) = (
                    model.iter().rfind(|key| key.0 <= time),
                    model.iter().find(|key| key.0 > time),
                );
                assert_eq!(ours.at(time), before.map(|(time, value)| (*time, value)));
                let expected = match (before, after) {
                    (Some(a), Some(b)) => Some((&a.1, &b.1, (time - a.0) / (b.0 - a.0))),
                    _ => before.or(after).map(|key| (&key.1, &key.1, 0.0)),
                };
                assert_eq!(ours.sample(time), expected);
            }
        }
    });
}
