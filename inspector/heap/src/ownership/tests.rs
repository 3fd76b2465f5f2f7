use crate::testing::{Containers, LAYOUTS, Sample};
use crate::{By, Progress, Usage};
use rookscope_symbols::TypeId;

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
    assert_eq!(rows, [("g_list", 3, 120), ("g_list[0]", 2, 96)]);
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
