use crate::testing::{HEAP, Sample};
use crate::{Coverage, Heap, Progress};
use rookscope_memory::Cause;

fn sizes(heap: &Heap) -> Vec<u64> {
    heap.inventory.blocks.iter().map(|block| block.size()).collect()
}

/// Blocks of 24, 104, 200 and 56 bytes, all held by globals, and the addresses of all four.
fn four_blocks(version: u32) -> (Sample, [u64; 4]) {
    let mut sample = Sample::on_glibc(version);
    let blocks = [24, 100, 200, 50].map(|size| sample.malloc(size));
    blocks.iter().for_each(|&block| sample.hold(&format!("g_{block:x}"), block));
    (sample, blocks)
}

#[test]
fn each_form_of_arena_and_of_mapped_chunk_is_read() {
    for (version, usable) in [(17, 8176), (23, 8176), (36, 8176), (43, 8168)] {
        let (mut sample, [_, freed, ..]) = four_blocks(version);
        sample.free(freed);
        let lost = sample.malloc_pages(2);
        let heap = sample.analyse("");
        assert_eq!(heap.coverage(), &Coverage::Complete, "2.{version}");
        assert_eq!(sizes(&heap), [24, 200, 56, usable], "2.{version}");
        assert_eq!(heap.leaked_addresses(), Ok(vec![lost]));
        assert!(heap.is_freed(freed + 50) && !heap.is_freed(freed - 9));
        let kept = HEAP.end - HEAP.start - (32 + 208 + 64);
        assert_eq!(heap.allocators()[0].free_bytes, Some(kept));
    }
}

#[test]
fn each_form_of_thread_cache_is_read() {
    // The last is in a chunk that was too small to split.
    for (size, bins, count_size, room) in
        [(576, 64, 1, None), (640, 64, 2, None), (760, 76, 2, Some(7)), (776, 76, 2, Some(7))]
    {
        let mut sample = Sample::default();
        let [cache, first, kept, second] = [size, 40, 40, 40].map(|size| sample.malloc(size));
        sample.hold("g_kept", kept);
        for bin in 0..bins {
            let length = if bin == 1 { 2 } else { 0 };
            let count = room.map_or(length, |room| room - length);
            sample.program.memory.write_uint(cache + bin * count_size, count_size as usize, count);
        }
        sample.write(cache + bins * count_size + 8, &[first]);
        sample.write(first, &[second ^ first >> 12]);
        sample.write(second, &[second >> 12]);
        let heap = sample.analyse("");
        assert_eq!(sizes(&heap), [40], "{size}");
        assert_eq!(heap.leaked_addresses(), Ok(vec![]));
        assert!(heap.is_freed(second) && !heap.is_freed(cache));
    }
}

#[test]
fn a_changed_structure_gives_no_all_clear() {
    type Change = fn(&mut Sample, [u64; 4]);
    let changes: [(Change, &str); 5] = [
        (|sample, _| sample.miscounts.0 = 4096, "could not be found"),
        (|sample, _| sample.miscounts.1 = 1, "large blocks"),
        // A chunk that its neighbour calls free, and that is in no bin.
        (
            |it, [.., block, after]| {
                [(after - 16, after - block), (after - 8, 64)]
                    .into_iter()
                    .for_each(|(at, word)| it.overwrite(at, word))
            },
            "free chunks",
        ),
        (
            |sample, [_, freed, ..]| {
                sample.free(freed);
                sample.overwrite(freed, 0x4141)
            },
            "damaged",
        ),
        (|sample, [_, block, ..]| sample.overwrite(block - 8, 112 | 1 << 63), "damaged"),
    ];
    assert_eq!(four_blocks(36).0.analyse("").leaked_addresses(), Ok(vec![]));
    for (change, expected) in changes {
        let (mut sample, blocks) = four_blocks(36);
        change(&mut sample, blocks);
        let reason = sample.analyse("").leaked_addresses().unwrap_err();
        assert!(reason.contains(expected), "{reason}");
    }
}

#[test]
fn an_overwritten_header_is_reported_without_the_bytes_that_did_it() {
    let (mut sample, [before, block, after, _]) = four_blocks(36);
    sample.overwrite(block - 8, u64::from_le_bytes(*b"S3CRETPW"));
    let heap = sample.analyse("");
    assert_eq!(sizes(&heap), [24, 104, 200, 56]);
    let [problem] = &heap.audit(&Progress::default()).unwrap().problems[..] else { panic!() };
    assert_eq!(problem.address, Some(block));
    assert!(problem.message.as_str().contains("0x5750544552433353"));
    let public = problem.message.without_data();
    assert!(
        !public.contains("5750")
            && [before, after].iter().all(|it| public.contains(&format!("{it:#x}")))
    );
}

#[test]
fn a_heap_that_is_partly_missing_calls_nothing_leaked() {
    let mut sample = Sample::default();
    let [unreached, _, _] = [100, 8000, 100].map(|size| sample.malloc(size));
    sample.program.memory.omit(HEAP.start + 4096..HEAP.end, Cause::NotDumped);
    let heap = sample.analyse("");
    assert!(heap.leaked_addresses().unwrap_err().contains("not in the dump"));
    let block = heap.block_at(unreached).unwrap();
    assert!(!block.is_leaked && !block.caveats.is_empty());
}
