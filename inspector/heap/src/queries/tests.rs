use crate::testing::{Containers, LAYOUTS, Sample};
use crate::{By, Heap, Leaks, Part, ProblemKind, Progress, Report, Row, Usage};

fn caveats(heap: &Heap) -> Vec<String> {
    let Leaks::Known(leaks) = heap.find_leaks() else { panic!("the leaks should be known") };
    leaks.caveats().to_vec()
}

/// A program with one lost block, and a vector of ten `int`s with this length and room.
fn with_vector(length: u64, room: u64) -> (Sample, u64) {
    let mut sample = Sample::default();
    let vector = sample.program.vector(sample.program.primitive("int"), "int");
    let [storage, _lost] = [40, 24].map(|size| sample.malloc(size));
    sample.global("g_numbers", vector, &[storage, length, room]);
    (sample, storage)
}

#[test]
fn leaks_beside_a_corrupt_container_or_an_unbound_layout_carry_a_caveat() {
    assert_eq!(caveats(&with_vector(3, 10).0.analyse(LAYOUTS)), [""; 0]);
    let corrupt = with_vector(11, 10).0.analyse(LAYOUTS);
    assert_eq!(corrupt.corrupt_containers(), 1);
    assert!(caveats(&corrupt)[0].contains("corrupt"));
    let unbound = with_vector(3, 10).0.analyse("layout Vector<$T> { size no_such_member; }");
    assert!(caveats(&unbound)[0].contains("'Vector<int>'"));
}

#[test]
fn an_allocator_whose_layout_does_not_bind_gives_no_all_clear() {
    let heap =
        Sample::default().analyse("allocator tagged: NoSuchHeader { size size; in malloc; }");
    assert!(heap.leaked_addresses().unwrap_err().contains("NoSuchHeader"));
}

#[test]
fn unused_capacity_is_slack_unless_it_is_more_than_the_program_has() {
    let audit = |room| {
        let (heap, progress) = (with_vector(3, room).0.analyse(LAYOUTS), Progress::default());
        (heap.slack(10, &progress).unwrap().total.bytes, heap.audit(&progress).unwrap())
    };
    let (slack, sound) = audit(10);
    assert_eq!((slack, sound.problems.len(), sound.checked), (28, 0, 1));
    let (slack, absurd) = audit(0x5750_5445);
    assert_eq!((slack, absurd.problems[0].kind), (0, ProblemKind::CorruptValue));
    assert!(!absurd.problems[0].message.without_data().contains(&0x5750_5445.to_string()));
}

#[test]
fn a_container_that_owns_freed_memory_is_a_problem() {
    let (mut sample, storage) = with_vector(3, 10);
    sample.free(storage);
    let heap = sample.analyse(LAYOUTS);
    let problem = &heap.audit(&Progress::default()).unwrap().problems[0];
    assert_eq!(
        (problem.kind, &problem.path.to_string()[..]),
        (ProblemKind::OwnsFreedMemory, "g_numbers")
    );
    assert!(heap.why(storage, &Progress::default()).unwrap().region.contains("freed"));
}

#[test]
fn keys_and_numeric_tags_are_known_to_be_data() {
    let mut sample = Sample::default();
    let program = &mut sample.program;
    let long = program.primitive("long");
    program.structure("Header", &[("magic", long), ("tag", long)]);
    let map = program.structure("Map", &[("key", long), ("value", program.pointer(long))]);
    let block = sample.malloc(24);
    sample.write(block, &[0xABCD, 77]);
    sample.global("g_map", map, &[4711, block + 16]);
    let heap = sample.analyse(
        "layout Map { for i in 0..1 { yield key => value; } }
         allocator tagged: Header { size 8; tag tag; in malloc if magic == 0xABCD; }",
    );
    let tag = &heap.report(By::Tag, 0).rows[0];
    assert_eq!((&tag.name[..], tag.is_data), ("77", true));
    let item = heap.report(By::Owner, 1).rows[1].path.clone().unwrap();
    assert_eq!([item.to_string(), item.without_keys()], ["g_map[4711]", "g_map[…]"]);
}

#[test]
fn a_pool_with_an_endless_count_is_reported_as_damaged() {
    let mut sample = Sample::default();
    let program = &mut sample.program;
    let members =
        [("base", program.pointer(program.primitive("char"))), ("used", program.primitive("long"))];
    let (pool, base) = (program.structure("Pool", &members), sample.malloc(64));
    sample.global("g_pool", pool, &[base, 1 << 40]);
    let heap = sample
        .analyse("allocator pools for Pool { for i in 0..used { block base + i * 32, 32; } }");
    assert!(heap.coverage().reason().unwrap().contains("'pools'"));
}

#[test]
fn a_field_inside_a_block_gives_it_no_type_and_a_union_is_one_referrer() {
    let mut sample = Sample::default();
    let program = &mut sample.program;
    let (int, long) = (program.primitive("int"), program.primitive("long"));
    let control = program.structure("Control", &[("object", long), ("uses", int)]);
    let (pointer, bytes) = (program.pointer(control), program.array(program.primitive("char"), 16));
    let shared = program.structure("Shared", &[("control", pointer)]);
    let either = program.record("Either").union().member("a", bytes).member("b", bytes).finish();
    let holder = program.record("Holder").base(either).member("other", pointer).finish();
    let block = sample.malloc(16);
    sample.global("g_shared", shared, &[block]);
    sample.global("g_holder", holder, &[block]);
    let heap = sample.analyse("layout Shared { field \"use count\" = control->uses; }");
    let why = heap.why(block, &Progress::default()).unwrap();
    assert_eq!(why.block.unwrap().type_name.as_deref(), Some("Control"));
    assert_eq!(why.chain[0].from.to_string(), "g_shared.control");
    assert_eq!(why.referrers.iter().filter(|link| !link.is_typed).count(), 1);
}

/// A table of untyped words, each of which leads to a block of its own.
fn with_table(entries: usize) -> Heap {
    let mut sample = Sample::default();
    let table = sample.malloc(800);
    let blocks: Vec<_> = (0..entries).map(|_| sample.malloc(40)).collect();
    sample.write(table, &blocks);
    sample.hold("g_table", table);
    sample.analyse(LAYOUTS)
}

#[test]
fn owners_that_differ_only_in_their_addresses_are_not_blamed_on_one_of_them() {
    let (old, new) = (with_table(2), with_table(50));
    let rows = Report::diff(&old.report(By::Owner, 1), &new.report(By::Owner, 1)).rows;
    let found: Vec<_> = rows.iter().map(|row| (&row.name[..], row.blocks)).collect();
    assert_eq!(found, [("g_table", 48), ("*(void**)0x…", 48)]);
    let place = rows[1].place.as_ref().unwrap();
    assert!(place.starts_with("50 such owners, 2 before") && place.contains("behind g_table"));
    assert!(rows[1].path.is_none());
    assert_eq!(new.explain_growth(&old, &Progress::default()).unwrap().unwrap().name, "g_table");
}

#[test]
fn an_object_in_a_pool_is_not_taken_for_the_first_of_its_block() {
    let mut sample = Sample::default();
    let program = &mut sample.program;
    let long = program.primitive("long");
    let body = program.structure("Body", &[("id", long), ("mass", long)]);
    let bodies = program.array(program.pointer(body), 3);
    let pool = sample.malloc(160);
    sample.write(pool, &[1, 0, 2, 0, 3, 0]);
    sample.global("g_bodies", bodies, &[pool, pool + 16, pool + 32]);
    let (heap, progress) = (sample.analyse(LAYOUTS), Progress::default());

    let why = heap.why(pool + 32, &progress).unwrap();
    assert_eq!(why.object.unwrap().address(), Some(pool + 32));
    assert_eq!(why.part, Some(Part::Other { type_name: "Body".into(), size: 16 }));
    let links = why.chain.iter().chain(&why.referrers).map(|link| link.from.to_string());
    assert_eq!(Vec::from_iter(links), ["g_bodies[2]"; 2]);
    assert_eq!(heap.why(pool, &progress).unwrap().part, Some(Part::First { size: 16 }));
    let beyond = heap.why(pool + 100, &progress).unwrap();
    assert!(beyond.object.is_none() && beyond.part == Some(Part::Untyped));

    let found = heap.instances(&|ty| ty == body, &progress).unwrap();
    let rows = heap.table_of(&found, 10, &progress).unwrap().rows;
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.bytes)), [0; 3]);
    assert_eq!(heap.untyped().blocks, 1);
}

#[test]
fn a_key_that_wraps_a_text_names_its_item() {
    let mut sample = Sample::default();
    let program = &mut sample.program;
    let (string, long) = (program.string(), program.primitive("long"));
    let key = program.boxed(string, "String");
    let map = program.structure("Map", &[("key", key), ("value", program.pointer(long))]);
    let [name, text, value] = [24; 3].map(|size| sample.malloc(size));
    sample.write(name, &[text, 3, 24]);
    sample.write(text, &[u64::from_le_bytes(*b"big\0\0\0\0\0")]);
    sample.global("g_map", map, &[name, value]);
    let heap = sample
        .analyse(&format!("{LAYOUTS} layout Map {{ for i in 0..1 {{ yield key => value; }} }}"));
    assert_eq!(heap.report(By::Owner, 1).rows[1].name, "g_map[\"big\"]");
}

#[test]
fn an_object_far_down_a_list_goes_by_its_address() {
    let mut sample = Sample::default();
    let link = sample.program.pointer(sample.program.declare("Node"));
    sample.program.structure("Node", &[("the_next_node", link)]);
    let nodes = [8; 9].map(|size| sample.malloc(size));
    nodes.windows(2).for_each(|pair| sample.write(pair[0], &pair[1..]));
    sample.global("g_list", link, &nodes[..1]);
    let (heap, progress) = (sample.analyse(LAYOUTS), Progress::default());
    let found = heap.instances(&|_| true, &progress).unwrap();
    let rows = heap.table_of(&found, 10, &progress).unwrap().rows;
    assert_eq!(rows[1].name, "*g_list->the_next_node");
    assert_eq!(rows[8].name.replace(' ', ""), format!("(*(Node*){:#x})", nodes[8]));
}

#[test]
fn sites_are_merged_by_their_innermost_frames() {
    let rows =
        ["a ← b ← main", "a ← c ← main", "d ← main"].map(|name| Row::new(name, Usage::block(8)));
    let rows = Report::new(Usage::default(), rows.into()).by_innermost(1).rows;
    assert_eq!(
        Vec::from_iter(rows.iter().map(|it| (&it.name[..], it.bytes))),
        [("a", 16), ("d", 8)]
    );
}

#[test]
fn pages_that_malloc_has_not_written_are_not_called_headers() {
    let mut sample = Sample::default();
    let block = sample.malloc_pages(1024);
    sample.write(block + (1 << 20), &[1]);
    let mut heap = sample.analyse(LAYOUTS);
    // Without its block, the mapping is memory that malloc has only reserved.
    heap.inventory.blocks = Default::default();
    let rows = heap.overview();
    let bytes =
        |start| rows.iter().find(|row| row.name.starts_with(start)).map_or(0, |it| it.bytes);
    assert!(bytes("reserved") > 4_000_000 && (4096..65536).contains(&bytes("headers")), "{rows:?}");
}

#[test]
fn text_is_found_past_the_end_of_a_type_but_not_across_elements() {
    let mut sample = Sample::default();
    let program = &mut sample.program;
    let (byte, long) = (program.primitive("char"), program.primitive("long"));
    let tail = program.structure("Tail", &[("kind", byte), ("text", program.array(byte, 1))]);
    let header = program.structure("Header", &[("length", long)]);
    let types = [tail, header, program.array(tail, 8)].map(|ty| program.pointer(ty));
    let blocks = [24, 24, 24].map(|size| sample.malloc(size));
    sample.program.memory.write(blocks[0], b"Anorth gate");
    sample.program.memory.write(blocks[1] + 8, b"south gate");
    sample.program.memory.write(blocks[2], b"Aeast gate");
    for ((name, ty), block) in ["g_tail", "g_header", "g_all"].into_iter().zip(types).zip(blocks) {
        sample.global(name, ty, &[block]);
    }
    let heap = sample.analyse("");
    let found = |text| -> Vec<_> {
        let holders = heap.holders_of_text(text, &Progress::default()).unwrap();
        holders
            .iter()
            .map(|it| it.value())
            .map(|it| (it.ty == tail, it.address().unwrap()))
            .collect()
    };
    assert_eq!(found("north gate"), [(true, blocks[0])]);
    assert_eq!(found("south gate"), [(false, blocks[1] + 1)]);
    assert!(found("east gate").iter().all(|&(is_tail, _)| !is_tail));
}

#[test]
fn a_flame_graph_leaves_the_smallest_owners_with_the_one_above() {
    let heap = with_table(50);
    let lines = heap.folded_within(3, 4, &Progress::default()).unwrap();
    assert_eq!(lines.len(), 4);
    assert_eq!(lines.iter().map(|line| line.1).sum::<i64>(), heap.total().bytes);
    assert!(lines.iter().all(|line| line.0[0] == "g_table"));
}
