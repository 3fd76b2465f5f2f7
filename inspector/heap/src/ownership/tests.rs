use crate::testing::{Containers, LAYOUTS, Sample};
use crate::{By, Heap, Progress, Row, Usage};
use rookscope_symbols::TypeId;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[test]
fn an_owner_retains_what_only_it_reaches() {
    let mut sample = Sample::default();
    let pointer = sample.program.pointer(TypeId::VOID);
    let list = sample.program.vector(pointer, "void*");
    let [storage, own, below_own, shared, _lost] =
        [24, 40, 56, 72, 88].map(|size| sample.malloc(size));
    sample.write(storage, &[own, shared]);
    sample.write(own, &[below_own]);
    sample.global("g_list", list, &[storage, 2, 3]);
    sample.hold("g_other", shared);
    let heap = sample.analyse(LAYOUTS);
    let rows = heap.report(By::Owner, 1).rows;
    let rows: Vec<_> = rows.iter().map(|row| (&row.name[..], row.blocks, row.bytes)).collect();
    assert_eq!(rows, [("g_list", 3, 120), ("g_list[0]", 2, 96), ("g_other", 1, 72)]);
    assert_eq!(heap.unowned(), (Usage::block(72), Usage::block(88)));
}

/// If any loop went by these counts, the test would not end.
#[test]
fn counts_larger_than_the_target_end_in_a_problem() {
    let mut sample = Sample::default();
    let program = &mut sample.program;
    let (pointer, count) = (program.pointer(TypeId::VOID), program.primitive("unsigned long"));
    let members = [("slots", program.pointer(pointer)), ("length", count)];
    let (ring, view) = (program.structure("Ring", &members), program.structure("View", &members));
    let layouts = "layout Ring { owns slots; for i in 0..length { yield slots[i % 3]; } }
                   layout View { field all = slots as [length]; }";
    for (name, ty) in [("g_ring", ring), ("g_view", view)] {
        let (slots, item) = (sample.malloc(24), sample.malloc(40));
        sample.write(slots, &[item]);
        sample.global(name, ty, &[slots, 1 << 40]);
    }
    let heap = sample.analyse(layouts);
    assert_eq!(heap.report(By::Owner, 3).total.blocks, 4);
    assert_eq!(heap.leaked_addresses(), Ok(vec![]));
    let problems = heap.audit(&Progress::default()).unwrap().problems;
    assert!(problems.iter().any(|problem| problem.path.to_string() == "g_ring"));
}

/// A random graph of `Node`s, each with two links and a vector of more, and the words that were written.
struct RandomHeap {
    heap: Heap,
    globals: Vec<Range<u64>>,
    /// The address of each pointer, and its value.
    pointers: BTreeMap<u64, u64>,
}

impl RandomHeap {
    /// Its links are all raw pointers or all owning ones, so that none is a borrow.
    fn new(seed: u64) -> Self {
        let (mut sample, mut random) = (Sample::default(), fastrand::Rng::with_seed(seed));
        let program = &mut sample.program;
        let node = program.declare("Node");
        let link = if random.bool() { program.pointer(node) } else { program.boxed(node, "Node") };
        let list = program.vector(link, "Link");
        let node = program.structure("Node", &[("left", link), ("right", link), ("list", list)]);
        let blocks: Vec<_> = (0..random.u64(1..80)).map(|_| sample.malloc(40)).collect();
        let names = ["g_a", "g_b", "g_c"].into_iter().take(random.usize(1..=3));
        let globals: Vec<_> = names.map(|name| sample.global(name, node, &[])).collect();
        let (density, mut pointers) = (random.u8(2..8), BTreeMap::new());
        for &at in globals.iter().chain(&blocks) {
            let mut slots = vec![at, at + 8];
            if random.u8(..3) == 0 {
                let length = random.u64(1..6);
                let storage = sample.malloc(8 * length);
                sample.write(at + 24, &[length, length]);
                pointers.insert(at + 16, storage);
                slots.extend((0..length).map(|index| storage + 8 * index));
            }
            for slot in slots {
                if random.u8(..10) < density {
                    pointers.insert(slot, blocks[random.usize(..blocks.len())]);
                }
            }
        }
        pointers.iter().for_each(|(&at, &to)| sample.write(at, &[to]));
        let globals = globals.into_iter().map(|at| at..at + 40).collect();
        Self { heap: sample.analyse(LAYOUTS), globals, pointers }
    }

    /// What the globals reach if the pointers for which `is_cut` holds are null.
    fn reached(&self, is_cut: impl Fn(u64, u64) -> bool) -> Usage {
        let (mut waiting, mut seen, mut usage) =
            (self.globals.clone(), BTreeSet::new(), Usage::default());
        while let Some(bytes) = waiting.pop() {
            for (&at, &to) in self.pointers.range(bytes) {
                if !is_cut(at, to) && seen.insert(to) {
                    let size = self.heap.inventory.blocks
                        [self.heap.inventory.blocks.find(to).unwrap() as usize]
                        .size();
                    usage += Usage::block(size);
                    waiting.push(to..to + size);
                }
            }
        }
        usage
    }

    fn dies_without(&self, is_cut: impl Fn(u64, u64) -> bool) -> Usage {
        self.reached(|_, _| false) - self.reached(is_cut)
    }
}

#[test]
fn every_owner_retains_what_would_die_without_it() {
    let (progress, mut counts) = (Progress::default(), [0; 2]);
    for seed in 0..60 {
        let random = RandomHeap::new(seed);
        let heap = &random.heap;
        let roots = heap.owners();
        let reached: Usage = roots.iter().map(|owner| owner.retained).sum();
        assert_eq!(reached, random.reached(|_, _| false), "seed {seed}");
        assert_eq!(heap.total() - reached, heap.unowned().1, "seed {seed}");
        let mut waiting = roots;
        while let Some(owner) = waiting.pop() {
            let context = format!("seed {seed}, {}", owner.name);
            let value = heap.inspector.evaluate(&owner.name, None, None).expect(&context).value;
            let bytes = heap.bytes_of_value(&value).expect(&context);
            let is_shared = !owner.shared_by.is_empty();
            let expected = match is_shared {
                true => random.dies_without(|_, to| to == bytes.start),
                false => random.dies_without(|at, _| bytes.contains(&at)),
            };
            assert_eq!(owner.retained, expected, "{context}");
            assert_eq!(heap.retained_by(&value), expected, "{context}");
            if is_shared {
                assert!(owner.shared_by.len() > 1, "{context}");
                assert_eq!(heap.block_at(bytes.start).unwrap().retained, expected, "{context}");
            }
            counts[usize::from(is_shared)] += 1;

            // What the rows leave over is the one block that holds them, if that is not a global.
            let below = heap.level(Some(&owner), usize::MAX, &progress).unwrap().owners;
            let rest = owner.retained - below.iter().map(|it| it.retained).sum();
            assert_eq!(rest.blocks, i64::from(!random.globals.contains(&bytes)), "{context}");
            waiting.extend(below);
        }
    }
    assert!(counts.iter().all(|&count| count > 200), "the inputs are too tame: {counts:?}");
}

#[test]
fn the_largest_rows_are_those_of_the_whole_table() {
    let progress = Progress::default();
    for seed in 0..10 {
        let heap = RandomHeap::new(seed).heap;
        let whole = heap.owner_table(4, usize::MAX, &progress).unwrap().rows;
        let top = heap.owner_table(4, 5, &progress).unwrap();
        let sizes = |rows: &[Row]| rows.iter().take(5).map(Row::usage).collect::<Vec<_>>();
        assert_eq!(sizes(&top.rows), sizes(&whole), "seed {seed}");
        let (listed, is_exact) = (top.rows.len() + top.left_out.rows, !top.left_out.may_be_more);
        assert!(listed == whole.len() || listed < whole.len() && !is_exact, "seed {seed}");
        let folded: i64 = heap.folded(4, &progress).unwrap().iter().map(|line| line.1).sum();
        assert_eq!(folded, heap.total().bytes, "seed {seed}");
    }
}

#[test]
fn a_raw_pointer_only_borrows_what_a_layout_owns() {
    let mut sample = Sample::default();
    let long = sample.program.primitive("long");
    let pair = sample.program.structure("Pair", &[("a", long), ("b", long)]);
    let (boxed, block) = (sample.program.boxed(pair, "Pair"), sample.malloc(24));
    sample.global("g_borrower", sample.program.pointer(pair), &[block]);
    // The owner is further from the roots, and the traversal meets it later.
    let holder = sample.malloc(8);
    sample.write(holder, &[block]);
    sample.global("g_owner", sample.program.pointer(boxed), &[holder]);
    let heap = sample.analyse(LAYOUTS);
    let owners: Vec<_> =
        heap.owners().into_iter().map(|it| (it.name, it.retained.blocks)).collect();
    assert_eq!(owners, [("g_owner".into(), 2)]);
    let why = heap.why(block, &Progress::default()).unwrap();
    let referrers: Vec<_> = why.referrers.iter().map(|link| link.from.to_string()).collect();
    assert_eq!(referrers, ["*g_owner", "g_borrower"]);
}
