use super::builder::{GraphBuilder, HeapGraph};
use super::traversal::{Sharing, Traversal};
use crate::testing::{Containers, LAYOUTS, Sample};
use crate::{Heap, Progress};
use rookscope_symbols::TypeId;

fn graph<const FAST_PATH: bool>(heap: &Heap, sharing: Sharing) -> HeapGraph {
    let (builder, progress) =
        (GraphBuilder::<FAST_PATH>::new(heap.inputs(), &[]), Progress::default());
    Traversal::new(heap.inputs(), builder, &progress).shared(sharing).run("").unwrap().finish()
}

/// Writes a random tree of `Node`s, which have a member of each kind that the fast path knows.
struct Tree {
    sample: Sample,
    random: fastrand::Rng,
    blocks: Vec<u64>,
    /// The addresses of the words that were written.
    words: Vec<u64>,
}

impl Tree {
    const NODE_SIZE: u64 = 14 * 8;

    /// Returns the type of a node, and the types in it that have layouts.
    fn define(sample: &mut Sample) -> (TypeId, [TypeId; 4]) {
        let program = &mut sample.program;
        let (node, int) = (program.declare("Node"), program.primitive("int"));
        let laid_out = [
            program.string(),
            program.vector(node, "Node"),
            program.vector(int, "int"),
            program.boxed(node, "Node"),
        ];
        let raw = [program.pointer(node), program.primitive("long"), program.array(int, 4)];
        let names = ["name", "children", "numbers", "first", "friend", "handle", "extra"];
        let members: Vec<_> = names.into_iter().zip(laid_out.into_iter().chain(raw)).collect();
        (program.structure("Node", &members), laid_out)
    }

    fn any_block(&mut self) -> u64 {
        self.random.choice(&self.blocks).filter(|_| self.random.bool()).copied().unwrap_or(0)
    }

    /// A block that starts and ends with the address of some other, as used or stale data.
    fn block(&mut self, size: u64) -> u64 {
        let block = self.sample.malloc(size.max(8));
        for at in [block, block + (size.max(8) - 8)] {
            let other = self.any_block();
            self.sample.write(at, &[other]);
        }
        self.blocks.push(block);
        block
    }

    fn container(&mut self, most: u64, stride: u64) -> [u64; 3] {
        let length = self.random.u64(..=most);
        let room = length + self.random.u64(..=most);
        [if room == 0 { 0 } else { self.block(room * stride) }, length, room]
    }

    fn node(&mut self, at: u64, depth: u64) {
        self.block(24);
        let (name, children, numbers) = (
            self.container(30, 1),
            self.container(depth.min(2), Self::NODE_SIZE),
            self.container(40, 4),
        );
        let first = if depth > 0 && self.random.bool() { self.block(Self::NODE_SIZE) } else { 0 };
        let others = [first, self.any_block(), self.any_block(), self.any_block(), 0];
        self.sample.write(at, &[&name[..], &children, &numbers, &others].concat());
        self.words.extend((at..at + Self::NODE_SIZE).step_by(8));
        let below = (0..children[1]).map(|index| children[0] + index * Self::NODE_SIZE);
        below.chain((first != 0).then_some(first)).for_each(|child| self.node(child, depth - 1));
    }

    fn damage(&mut self) {
        let at = self.random.choice(&self.words).copied().unwrap();
        let words = [0, 1, 1 << 40, u64::MAX, self.any_block(), self.any_block() + 8, at];
        self.sample.overwrite(at, self.random.choice(words).unwrap());
    }
}

fn assert_same(heap: &Heap, one: &HeapGraph, other: &HeapGraph, seed: u64) {
    assert_eq!(one.edges, other.edges, "seed {seed}");
    let contents = |graph: &HeapGraph| {
        let all = heap.all_blocks().map(|block| graph.contents.get(block));
        let all = all.map(|it| it.map(|it| (heap.content_name(it), it.form, it.offset)));
        all.collect::<Vec<_>>()
    };
    assert_eq!(contents(one), contents(other), "seed {seed}");
    let checks = |HeapGraph { checks, corrupt, .. }: &HeapGraph| {
        let slack: Vec<_> = checks.slack.iter().map(|it| (it.0, it.1.address)).collect();
        (corrupt.clone(), checks.corrupt_count, checks.checked, slack)
    };
    assert_eq!(checks(one), checks(other), "seed {seed}");
}

#[test]
fn helpers_build_the_same_graph_as_one_thread() {
    const LENGTH: u64 = 24;
    for seed in 0..24 {
        let mut sample = Sample::default();
        let (_, [_, nodes, ..]) = Tree::define(&mut sample);
        let items = sample.malloc(LENGTH * Tree::NODE_SIZE);
        if seed % 4 == 0 {
            let local = sample.program.local("local", nodes);
            sample.write(local, &[items, LENGTH, LENGTH]);
        } else {
            sample.global("g_nodes", nodes, &[items, LENGTH, LENGTH]);
        }
        let random = fastrand::Rng::with_seed(seed);
        let mut tree = Tree { sample, random, blocks: Vec::new(), words: Vec::new() };
        let places: Vec<_> = (0..LENGTH).map(|index| items + index * Tree::NODE_SIZE).collect();
        places.iter().for_each(|&at| tree.node(at, 2));
        match seed % 3 {
            0 => {}
            1 => (0..4).for_each(|_| tree.damage()),
            // Two slices lead to one object, which only the earlier may visit.
            _ => {
                let shared = tree.block(Tree::NODE_SIZE);
                tree.node(shared, 1);
                for _ in 0..2 {
                    let owner = tree.random.choice(&places).unwrap();
                    tree.sample.write(owner + 9 * 8, &[shared]);
                }
            }
        }
        let heap = tree.sample.analyse(LAYOUTS);
        let sharing = Sharing { helpers: 1 + seed as usize % 5 % 3, slice: 2, min_length: LENGTH };
        assert_same(
            &heap,
            &graph::<true>(&heap, sharing),
            &graph::<true>(&heap, Sharing::NONE),
            seed,
        );
    }
}

#[test]
fn the_fast_path_builds_the_same_graph_as_the_general_one() {
    let (mut edges, mut problems) = (0, 0);
    for seed in 0..24 {
        let mut sample = Sample::default();
        let (node, laid_out) = Tree::define(&mut sample);
        let roots = [sample.global("g_root", node, &[]), sample.program.local("local", node)];
        let mut tree = Tree {
            sample,
            random: fastrand::Rng::with_seed(seed),
            blocks: Vec::new(),
            words: Vec::new(),
        };
        roots.into_iter().for_each(|root| tree.node(root, 3));
        (0..seed % 3 * 4).for_each(|_| tree.damage());
        let heap = tree.sample.analyse(LAYOUTS);
        assert!(
            laid_out.iter().all(|&ty| heap.inspector.fast_reader(ty).is_some()),
            "the fast path must apply"
        );

        let fast = graph::<true>(&heap, Sharing::NONE);
        assert_same(&heap, &fast, &graph::<false>(&heap, Sharing::NONE), seed);
        edges += fast.edges.extra.len();
        problems += fast.checks.corrupt_count;
    }
    assert!(
        edges > 10 && problems > 2,
        "the inputs are too tame: {edges} shared edges, {problems} problems"
    );
}

#[test]
fn a_pointer_at_any_offset_counts_in_the_used_part_of_a_container_only() {
    const USED: u64 = 160;
    for is_text in [true, false] {
        let mut sample = Sample::default();
        let float = sample.program.primitive("float");
        let (ty, unit) = if is_text {
            (sample.program.string(), 1)
        } else {
            (sample.program.vector(float, "float"), 4)
        };
        let mut lost = Vec::new();
        for offset in (0..=USED - 8).chain(USED..USED + 16) {
            let (storage, block) = (sample.malloc(2 * USED), sample.malloc(24));
            sample.program.memory.write_word(storage + offset, block);
            sample.global(&format!("g_{offset}"), ty, &[storage, USED / unit, 2 * USED / unit]);
            lost.extend((offset >= USED).then_some(block));
        }
        assert_eq!(sample.analyse(LAYOUTS).leaked_addresses(), Ok(lost));
    }
}

#[test]
fn packed_pointers_are_followed_from_live_blocks_but_not_from_lost_ones() {
    let mut sample = Sample::default();
    let [last, middle, first, lost, held_by_lost] = [40; 5].map(|size| sample.malloc(size));
    for (at, block) in [(first + 1, middle), (middle + 27, last), (lost + 3, held_by_lost)] {
        sample.program.memory.write_word(at, block);
    }
    let untyped = sample.program.symbol("g_untyped", 16);
    sample.program.memory.write_word(untyped + 5, first);
    let heap = sample.analyse("");
    assert_eq!(heap.leaked_addresses(), Ok(vec![lost, held_by_lost]));
    let chain = heap.why(last, &Progress::default()).unwrap().chain;
    let expected = [untyped + 5, first + 1, middle + 27].map(|at| format!("*(void**){at:#x}"));
    assert_eq!(chain.iter().map(|link| link.from.to_string()).collect::<Vec<_>>(), expected);
}

#[test]
fn memory_that_was_made_read_only_still_holds_its_blocks() {
    let mut sample = Sample::default();
    let block = sample.malloc(24);
    sample.program.memory.map(0x6000_0000..0x6000_1000).permissions.write = false;
    sample.write(0x6000_0010, &[block]);
    assert_eq!(sample.analyse("").leaked_addresses(), Ok(vec![]));
}

#[test]
fn a_pointer_in_a_union_counts_if_the_layout_has_no_case_for_it() {
    let mut sample = Sample::default();
    let program = &mut sample.program;
    let (long, int) = (program.primitive("long"), program.primitive("int"));
    let (item, text) = (program.pointer(int), program.pointer(program.primitive("char")));
    let words = program.array(long, 2);
    let payload = program.record("Payload").union().member("item", item).member("text", text);
    let payload = payload.member("words", words).finish();
    let ty = program.structure("Tagged", &[("kind", long), ("payload", payload)]);
    let [item, stale, text] = [24; 3].map(|size| sample.malloc(size));
    sample.global("g_item", ty, &[1, item, stale]);
    sample.global("g_text", ty, &[2, text]);
    let heap = sample.analyse("layout Tagged { expand *payload.item if kind == 1; }");
    assert_eq!(heap.leaked_addresses(), Ok(vec![stale]));
}
