//! tcmalloc's lists of free blocks outside their spans: those of each thread, and the batches on
//! their way between threads.

use super::Instance;
use super::pools::Pool;
use crate::allocators::MallocHeap;
use crate::allocators::common::Slots;
use std::collections::BTreeSet;

/// A transfer cache has room for this many batches.
const MAX_BATCHES: u64 = 64;

pub(super) fn strike_transfer_caches(
    instance: &Instance,
    heap: &mut MallocHeap,
    slots: &mut Slots,
) {
    let central = instance.layout.central;
    for (number, class) in instance.classes.iter() {
        let list = instance.central_list(number);
        let Some(count) =
            instance.memory.u32(list, central.batch_count).filter(|&it| it <= MAX_BATCHES)
        else {
            heap.add_broken(list, "this transfer cache of tcmalloc is overwritten");
            continue;
        };
        for index in 0..count {
            strike(instance, list + central.batches + 16 * index, Some(class.batch), heap, slots);
        }
    }
}

pub(super) fn strike_thread_caches(instance: &Instance, heap: &mut MallocHeap, slots: &mut Slots) {
    let (memory, layout) = (instance.memory, &instance.layout.thread);
    // The longest chain from any variable is the whole list.
    let heads =
        memory.variables(instance.module).filter(|&(_, word)| is_thread_cache(instance, word));
    let chains = heads
        .take(16)
        .flat_map(|(_, head)| layout.next.iter().map(move |&next| chain(instance, head, next)));
    let mut chains: Vec<_> = chains.collect();
    let pools = Pool::candidates(instance, layout.size);
    let pool = pools.iter().find(|pool| is_thread_cache(instance, pool.newest));
    if let Some(pool) = pool {
        // The cache of a thread that has exited is empty, but still has its links.
        let freed = pool.freed_records(instance);
        chains.retain(|chain| !chain.iter().any(|cache| freed.contains(cache)));
    }
    let caches = chains.into_iter().max_by_key(BTreeSet::len).unwrap_or_default();
    heap.check_counter("thread caches", caches.len() as u64, pool.map(|pool| pool.in_use));
    for cache in caches {
        heap.managed.push(cache..cache + layout.size);
        for (number, _) in instance.classes.iter() {
            let list = cache + layout.lists + number * layout.list_size;
            strike(
                instance,
                list + layout.list_head,
                memory.u32(list, layout.list_length),
                heap,
                slots,
            );
        }
    }
}

/// Each list of a thread cache has the block size of its class.
fn is_thread_cache(instance: &Instance, address: u64) -> bool {
    let layout = &instance.layout.thread;
    let mut classes = instance.classes.iter().take(8);
    classes.all(|(number, class)| {
        let at = layout.lists + number * layout.list_size + layout.list_block_size;
        instance.memory.u32(address, at) == Some(class.size)
    })
}

fn chain(instance: &Instance, mut cache: u64, next: u64) -> BTreeSet<u64> {
    let mut caches = BTreeSet::new();
    while is_thread_cache(instance, cache) && caches.insert(cache) {
        cache = instance.memory.word(cache, next).unwrap_or(0);
    }
    caches
}

/// Strikes out the list whose head is at `link`, which tcmalloc holds to have `length` blocks.
fn strike(
    instance: &Instance,
    link: u64,
    length: Option<u64>,
    heap: &mut MallocHeap,
    slots: &mut Slots,
) {
    let memory = instance.memory;
    let head = (link, memory.word(link, 0).unwrap_or(0));
    let found = slots.strike_list(heap, None, head, |block| memory.word(block, 0));
    if found.is_some() && found != length {
        heap.add_broken(
            link,
            "this list of free blocks of tcmalloc disagrees with its count of them",
        );
    }
}
