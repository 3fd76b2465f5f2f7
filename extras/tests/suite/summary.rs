use crate::for_seeds;
use rookscope_extras::{Best, Bloom};

#[test]
fn best_is_the_top_of_a_sorted_set_and_seldom_rescans() {
    for_seeds("best", |random| {
        let (mut ours, mut model, mut rescans, mut top_removals) =
            (Best::new(4, 6), Vec::new(), 0, 0);
        for step in 0..600 {
            if step > 100 && random.below(2) == 0 && !model.is_empty() {
                let index = random.below(model.len().min(12) as u32) as usize;
                top_removals += u32::from(index < 4);
                ours.remove(&model.remove(index));
            } else {
                model.push(random.below(200));
                ours.insert(model[model.len() - 1]);
            }
            model.sort_unstable_by(|a, b| b.cmp(a));
            let best = ours.get(|| {
                rescans += 1;
                model.iter().rev().copied()
            });
            assert_eq!(best, &model[..model.len().min(4)]);
        }
        assert!(rescans > 0 && rescans * 4 < top_removals, "{rescans} of {top_removals}");
    });
}

#[test]
fn bloom_never_forgets_and_errs_as_often_as_it_says() {
    for_seeds("bloom", |random| {
        let (rate, first, step) = (
            [0.25, 0.05, 0.01][random.below(3) as usize],
            random.below(1 << 20),
            1 + random.below(64),
        );
        let value = |n: u32| first + n * step;
        let mut ours = Bloom::new(2000, rate);
        (0..2000).for_each(|n| ours.insert(&value(n)));
        assert!((0..2000).all(|n| ours.may_contain(&value(n))));
        let measured =
            (2000..42_000).filter(|&n| ours.may_contain(&value(n))).count() as f64 / 40_000.0;
        assert!(
            measured < rate * 1.1 && (measured / ours.estimated_rate() - 1.0).abs() < 0.2,
            "{measured} {ours:?}"
        );
        ours.clear();
        assert!(!ours.may_contain(&first) && ours.fill() == 0.0);
    });
}
