//! Every iteration ends within the size of the target.

use rookscope_memory::Cause;

use super::*;
use crate::{Failure, FailureKind, Shape};

/// A `Ring` with 8 slots that claims `count` items, in a program of a little more than 1 MiB.
fn ring(count: u64) -> Program {
    let mut program = Program::default();
    let (long, empty) = (program.primitive("long"), program.array(program.primitive("int"), 0));
    let members = [("slots", program.pointer(long)), ("count", long), ("nothing", empty)];
    let ring = program.structure("Ring", &members);
    let address = program.global("g_ring", ring);
    program.memory.map(DATA..DATA + PAGE);
    program.set(address, ring, &[("slots", DATA), ("count", count)]);
    program
}

fn walk(statements: &str) -> String {
    format!("layout Ring {{ for i in 0..count {{ {statements} }} }}")
}

/// How many items come before the failure that ends them.
fn end_of(inspector: &Inspector) -> (u64, Failure) {
    let Shape::Layout(ring) = inspector.shape(&value(inspector, "g_ring")) else { panic!() };
    (0..).zip(ring.items()).find_map(|(index, item)| Some((index, item.err()?))).unwrap()
}

#[test]
fn a_stated_count_is_corrupt_only_if_its_items_would_not_fit() {
    let bytes = inspect(ring(0), "").reader.memory.size.bytes;
    for (item, most) in [
        ("slots[i % 8]", Some(bytes)),
        ("(slots[i / 64 % 8] >> i % 64 & 1) != 0", Some(8 * bytes)),
        ("slots[slots[i / 64 % 8] >> i % 64 & 1]", Some(8 * bytes)),
        ("i", None),
        ("slots[0]", None),
        ("(&nothing)[i % 8]", None),
    ] {
        let shown = |count| line(&inspect(ring(count), &walk(&format!("yield {item};"))), "g_ring");
        let sound = most.unwrap_or(1 << 40);
        assert_eq!(shown(sound), format!("size={sound}"), "{item}");
        if let Some(count) = most.map(|most| most + 1) {
            let corrupt = format!("<corrupt: {count} items are more than the target has room for>");
            assert_eq!(shown(count), corrupt, "{item}");
        }
    }
}

#[test]
fn a_walk_that_states_no_count_is_stopped() {
    let mut inspector = inspect(ring(1 << 40), &walk("yield slots[i % 8] if i % 8;"));
    shrink(&mut inspector, 1000);
    let (items, failure) = end_of(&inspector);
    assert_eq!((items, failure.kind()), (8000, FailureKind::Corrupt));
}

#[test]
fn items_that_take_no_room_are_stopped_without_blame() {
    let mut inspector = inspect(ring(1 << 40), &walk("yield i;"));
    shrink(&mut inspector, 1000);
    let (items, failure) = end_of(&inspector);
    assert_eq!((items, failure.kind()), (8000, FailureKind::Error));
    assert_eq!(line(&inspector, "g_ring[9000]"), "9000");
}

#[test]
fn a_dump_that_does_not_list_all_mappings_proves_no_count_wrong() {
    let mut program = ring(1 << 40);
    let gap = program.memory.build().regions()[1].range.end;
    program.memory.omit(gap..DATA, Cause::NotDumped);
    let mut inspector = inspect(program, &walk("yield slots[i % 8];"));
    shrink(&mut inspector, 1000);
    let (items, failure) = end_of(&inspector);
    assert_eq!((items, failure.kind()), (1000, FailureKind::Error));
}

#[test]
fn an_allocator_gives_no_more_blocks_than_the_target_has_bytes() {
    let allocator = "allocator ring for Ring { for i in 0..count { block slots + i % 8, 8; } }";
    let mut inspector = inspect(ring(1 << 40), allocator);
    shrink(&mut inspector, 1000);
    let ring = value(&inspector, "g_ring");
    let allocator = inspector.allocators_for(ring.ty).remove(0).unwrap();
    let blocks: Vec<_> = allocator.blocks(ring.address().unwrap()).collect();
    assert_eq!(blocks.len(), 1001);
    assert_eq!(blocks[1000].as_ref().unwrap_err().failure.kind(), FailureKind::Corrupt);
}
