use crate::testing::{Containers, LAYOUTS, Sample};
use crate::{Heap, Leaks, Progress};
use rookscope_symbols::TypeId;

/// A program with a record that has a string and an owning link, and one of plain numbers.
fn sample() -> Sample {
    let mut sample = Sample::default();
    let program = &mut sample.program;
    let (quest, long) = (program.declare("Quest"), program.primitive("long"));
    let members =
        [("id", long), ("title", program.string()), ("next", program.boxed(quest, "Quest"))];
    program.structure("Quest", &members);
    let numbers = program.array(long, 5);
    program.structure("Numbers", &[("all", numbers)]);
    sample
}

fn quest(sample: &mut Sample, at: u64, next: u64) -> u64 {
    let title = sample.malloc(24);
    sample.write(title, &[u64::from_le_bytes(*b"a dragon")]);
    sample.write(at, &[7, title, 8, 24, next]);
    title
}

fn type_at(heap: &Heap, address: u64) -> Option<String> {
    let block = heap.block_at(address).unwrap();
    assert_eq!(block.is_inferred, block.type_name.is_some());
    block.type_name
}

#[test]
fn a_record_is_recognised_by_its_pointers_and_never_by_numbers_alone() {
    let mut sample = sample();
    let [lost, held, numbers, zeros, broken] = [40; 5].map(|size| sample.malloc(size));
    let title = quest(&mut sample, lost, 0);
    quest(&mut sample, held, 0);
    quest(&mut sample, broken, 0xdead_0000_0000);
    sample.write(numbers, &[1, 2, 3, 4, 5]);
    sample.hold("g_opaque", held);
    let heap = sample.analyse(LAYOUTS);
    let types = [lost, held, title, numbers, zeros, broken].map(|at| type_at(&heap, at));
    let expected = [Some("Quest"), Some("Quest"), Some("String"), None, None, None];
    assert_eq!(types, expected.map(|name| name.map(String::from)));
    let rows = heap.report(crate::By::Owner, 2).rows;
    let names: Vec<_> = rows.iter().map(|row| row.name.replace(' ', "")).collect();
    assert_eq!(names, ["g_opaque".into(), format!("(*(Quest*){held:#x}).title")]);
}

#[test]
fn a_leaked_ring_is_a_cycle_and_a_leaked_chain_is_not() {
    let mut sample = sample();
    let [a, b, c, alone, tail, head] = [40; 6].map(|size| sample.malloc(size));
    for (at, next) in [(a, b), (b, c), (c, a), (alone, alone), (head, tail), (tail, 0)] {
        quest(&mut sample, at, next);
    }
    let heap = sample.analyse(LAYOUTS);
    let Leaks::Known(leaks) = heap.find_leaks() else { panic!("the leaks should be known") };
    let [cycles] = &leaks.cycles()[..] else { panic!("there should be one group") };
    assert_eq!(cycles.to_string(), "2 cycles of Quest, closed by Quest::next");
    assert_eq!(cycles.usage.blocks, 8);
    let rows = leaks.report(crate::By::Owner).rows;
    let rows: Vec<_> = rows.iter().map(|row| (row.blocks, row.is_cycle)).collect();
    assert_eq!(rows, [(6, true), (4, false), (2, true)]);
}

#[test]
fn a_link_through_an_inferred_type_is_a_guess_wherever_it_is_listed() {
    let mut sample = sample();
    let held = sample.malloc(40);
    let title = quest(&mut sample, held, 0);
    sample.hold("g_opaque", held);
    let why = sample.analyse(LAYOUTS).why(title, &Progress::default()).unwrap();
    assert!(!why.chain.last().unwrap().is_typed && !why.referrers[0].is_typed);
}

#[test]
fn a_pointer_is_no_evidence_if_its_target_cannot_have_that_type() {
    let inferred = |first_word| {
        let mut sample = Sample::default();
        let program = &mut sample.program;
        let (any, long) = (program.pointer(TypeId::VOID), program.primitive("long"));
        let inner = program.structure("Inner", &[("head", any)]);
        let rest = program.array(long, 4);
        program.structure("Outer", &[("inner", program.pointer(inner)), ("rest", rest)]);
        let [outer, inner] = [40, 24].map(|size| sample.malloc(size));
        sample.write(outer, &[inner]);
        sample.write(inner, &[first_word]);
        type_at(&sample.analyse(LAYOUTS), outer)
    };
    assert_eq!([0, 0x1_0000_0010].map(inferred), [Some("Outer".into()), None]);
}

#[test]
fn a_struct_without_a_name_goes_by_its_typedef() {
    let mut sample = Sample::default();
    let program = &mut sample.program;
    let (long, string) = (program.primitive("long"), program.string());
    let members = [("id", long), ("title", string), ("score", long)];
    let unnamed = program.structure("(anonymous struct)", &members);
    let user = program.typedef("user", unnamed);
    let [known, lost] = [40; 2].map(|size| sample.malloc(size));
    quest(&mut sample, known, 0);
    quest(&mut sample, lost, 0);
    sample.global("g_user", sample.program.pointer(user), &[known]);
    let heap = sample.analyse(LAYOUTS);
    assert_eq!(type_at(&heap, lost).as_deref(), Some("user"));
    let path = heap.why(lost, &Progress::default()).unwrap().path.unwrap().to_string();
    assert_eq!(path.replace(' ', ""), format!("(*(user*){lost:#x})"));
}
