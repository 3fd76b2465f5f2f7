use super::arena::Arena;
use super::header::{AllocationHeader, AllocatorKind, HEADER_SIZE, MIN_ALIGN};
use super::segment::Segment;
use super::source::{Custom, Source};
use super::tag::Tag;
use super::{heap, lock};
use std::alloc::Layout;
use std::fmt;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::ptr::{NonNull, null_mut};
use std::sync::{Arc, Mutex};

/// A source of memory for [`Allocator::custom`]. Calls are serialised by a lock, so a method must
/// not use a container that lives in the same allocator.
///
/// # Safety
/// A block must fit its layout, overlap no other, and stay valid until it is deallocated or `self`
/// is dropped.
pub unsafe trait Allocate: Send + 'static {
    /// A new block, or `None` if there is no room. The size is never zero.
    fn allocate(&mut self, layout: Layout) -> Option<NonNull<u8>>;

    /// Takes a block back.
    ///
    /// # Safety
    /// `block` came from this allocator and now has this layout.
    unsafe fn deallocate(&mut self, block: NonNull<u8>, layout: Layout);

    /// Changes a block's size where it lies, and says whether it could.
    ///
    /// # Safety
    /// `block` came from this allocator and now has this layout.
    unsafe fn resize_in_place(&mut self, block: NonNull<u8>, layout: Layout, size: usize) -> bool {
        let _ = (block, layout, size);
        false
    }
}

/// Where a container keeps its elements. This is a cheap handle: the memory behind it lives until
/// the last handle and the last block are gone.
///
/// ```
/// use rookscope_core::{Allocator, AllocatorKind, Array};
///
/// let frame = Allocator::arena(64 << 10);
/// let mut visible = Array::new();
/// visible.reserve_in(100, &frame);
/// visible.extend(0..1000);
/// assert_eq!(visible.allocation().allocator().kind(), AllocatorKind::Arena);
/// ```
#[derive(Clone, Default)]
pub struct Allocator(Option<PoolHandle>);

impl Allocator {
    /// The system's allocator.
    pub const HEAP: Allocator = Allocator(None);

    /// A bump arena that takes `chunk_size` bytes from the system at a time. It reuses the newest
    /// block's space at once, and all its space whenever no block is left.
    pub fn arena(chunk_size: usize) -> Allocator {
        Pool::register(AllocatorKind::Arena, Box::new(Arena::new(chunk_size)))
    }

    /// A segment of `size` bytes that never grows, and reuses freed blocks in constant time.
    ///
    /// # Panics
    /// If the system does not have that much.
    pub fn segment(size: usize) -> Allocator {
        Pool::register(AllocatorKind::Segment, Box::new(Segment::new(size)))
    }

    /// Like [`Allocator::segment`], in memory that the caller supplies.
    pub fn segment_in(memory: &'static mut [MaybeUninit<u8>]) -> Allocator {
        Pool::register(AllocatorKind::Segment, Box::new(Segment::over(memory)))
    }

    /// The user's own allocator. Its blocks get headers and tags like any others.
    pub fn custom(source: impl Allocate) -> Allocator {
        Pool::register(AllocatorKind::Custom, Box::new(Custom(source)))
    }

    /// Which of the constructors made this.
    pub fn kind(&self) -> AllocatorKind {
        self.0.as_ref().map_or(AllocatorKind::Heap, |pool| pool.kind)
    }

    /// The bytes that an arena or a segment holds, whether or not blocks use them. It is `None` for
    /// the heap and for a custom allocator, whose sizes this crate does not know.
    pub fn reserved_bytes(&self) -> Option<usize> {
        lock(&self.0.as_ref()?.source).reserved_bytes()
    }

    /// The blocks that are alive in this allocator, oldest first. It is `None` for the heap, which
    /// keeps no list. An arena starts over only when it has no block, so any that are left at the end
    /// of a frame are the ones that make it grow.
    ///
    /// ```
    /// use rookscope_core::{Allocator, String, Tag};
    ///
    /// let frame = Allocator::arena(64 << 10);
    /// let kept = Tag::new("Hud").scope(|| String::from_iter_in(['x'], &frame));
    ///
    /// let blocks = frame.live_blocks().unwrap();
    /// assert_eq!((blocks[0].address, blocks[0].tag.name()), (kept.as_ptr().addr(), "Hud"));
    /// ```
    pub fn live_blocks(&self) -> Option<Vec<LiveBlock>> {
        let pool = self.0.as_ref()?;
        let _source = lock(&pool.source);
        let mut blocks = Vec::new();
        // SAFETY: the pool's lock guards its list, and the headers of the blocks on it.
        unsafe {
            let mut links = (*pool.record).blocks;
            while !links.is_null() {
                let header = &*links.add(1).cast::<AllocationHeader>();
                let address = links.addr() + PREFIX_SIZE;
                blocks.push(LiveBlock { address, size: header.size(), tag: header.tag() });
                links = (*links).next;
            }
        }
        blocks.reverse();
        Some(blocks)
    }

    /// Returns the payload of a new block, or null.
    pub(crate) fn allocate(&self, payload: Layout, tag: Tag) -> *mut u8 {
        match &self.0 {
            None => heap::allocate(payload, tag, false),
            Some(pool) => Pool::allocate(pool, payload, tag).unwrap_or(null_mut()),
        }
    }

    /// # Safety
    /// `payload` is that of a live block in a pool.
    pub(crate) unsafe fn of_pooled(payload: *mut u8) -> Allocator {
        // SAFETY: the block holds a count of its pool, which is only borrowed here.
        let pool =
            ManuallyDrop::new(unsafe { PoolHandle::from_raw((*Links::before(payload)).pool) });
        Allocator(Some(PoolHandle::clone(&pool)))
    }
}

/// One block in an [`Allocator`]. See [`Allocator::live_blocks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LiveBlock {
    /// The payload's address, as [`Allocation::as_ptr`](crate::Allocation::as_ptr) gives it.
    pub address: usize,
    /// The payload's size in bytes.
    pub size: usize,
    /// The tag that the block is counted under.
    pub tag: Tag,
}

impl PartialEq for Allocator {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_deref().map(Arc::as_ptr) == other.0.as_deref().map(Arc::as_ptr)
    }
}

impl Eq for Allocator {}

impl fmt::Debug for Allocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Allocator").field(&self.kind()).finish()
    }
}

/// What precedes the header of a block that is not on the heap. The list lets the inspector find
/// the live blocks of any allocator, the user's too, without knowing how it works.
#[repr(C, align(8))]
struct Links {
    next: *mut Links,
    previous: *mut Links,
    pool: *const Pool,
}

const PREFIX_SIZE: usize = size_of::<Links>() + HEADER_SIZE;

impl Links {
    fn before(payload: *mut u8) -> *mut Links {
        payload.wrapping_sub(PREFIX_SIZE).cast()
    }
}

/// The part of a pool that the inspector walks, from `POOLS`.
#[repr(C)]
struct PoolRecord {
    next: *mut PoolRecord,
    previous: *mut PoolRecord,
    /// Guarded by the pool's lock; the other two by `POOLS_LOCK`.
    blocks: *mut Links,
}

#[used]
static mut POOLS: *mut PoolRecord = null_mut();
static POOLS_LOCK: Mutex<()> = Mutex::new(());

/// An arena, a segment or a custom allocator, with its lock and the list of its live blocks.
pub(super) struct Pool {
    kind: AllocatorKind,
    record: *mut PoolRecord,
    source: Mutex<Box<dyn Source>>,
    /// Drops a reference in the library that made the pool. The last one must free the pool with that
    /// library's global allocator, and unlink it from that library's `POOLS`.
    drop_reference: fn(Arc<Pool>),
}

/// A counted reference to a pool, which any library may drop.
#[derive(Clone)]
struct PoolHandle(ManuallyDrop<Arc<Pool>>);

impl PoolHandle {
    /// # Safety
    /// As for `Arc::from_raw`.
    unsafe fn from_raw(pool: *const Pool) -> PoolHandle {
        // SAFETY: the caller's promise.
        PoolHandle(ManuallyDrop::new(unsafe { Arc::from_raw(pool) }))
    }
}

impl Deref for PoolHandle {
    type Target = Arc<Pool>;

    fn deref(&self) -> &Arc<Pool> {
        &self.0
    }
}

impl Drop for PoolHandle {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again.
        (self.drop_reference)(unsafe { ManuallyDrop::take(&mut self.0) });
    }
}

// SAFETY: the record is touched only under the locks that its fields name.
unsafe impl Send for Pool {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pool {}

/// The source's block for a payload, and the payload's offset in it.
fn outer_layout(size: usize, align: usize) -> Option<(Layout, usize)> {
    let align = align.max(MIN_ALIGN);
    let offset = PREFIX_SIZE.next_multiple_of(align);
    Some((Layout::from_size_align(size.checked_add(offset)?, align).ok()?, offset))
}

impl Pool {
    fn register(kind: AllocatorKind, source: Box<dyn Source>) -> Allocator {
        let record = PoolRecord { next: null_mut(), previous: null_mut(), blocks: null_mut() };
        let record = Box::into_raw(Box::new(record));
        let _pools = lock(&POOLS_LOCK);
        // SAFETY: the lock is held, and the list has only live records.
        unsafe {
            (*record).next = POOLS;
            if !POOLS.is_null() {
                (*POOLS).previous = record;
            }
            POOLS = record;
        }
        let pool = Pool { kind, record, source: Mutex::new(source), drop_reference: drop };
        Allocator(Some(PoolHandle(ManuallyDrop::new(Arc::new(pool)))))
    }

    fn allocate(pool: &Arc<Pool>, payload: Layout, tag: Tag) -> Option<*mut u8> {
        let (layout, offset) = outer_layout(payload.size(), payload.align())?;
        let mut source = lock(&pool.source);
        let block = source.memory().allocate(layout)?;
        tag.count_allocation(payload.size());
        // SAFETY: the prefix lies in the new block, and the pool's lock guards its list.
        unsafe {
            let start = block.as_ptr().add(offset);
            AllocationHeader::before(start).write(AllocationHeader::new(payload, pool.kind, tag));
            let (links, next) = (Links::before(start), (*pool.record).blocks);
            links.write(Links { next, previous: null_mut(), pool: Arc::into_raw(pool.clone()) });
            if !next.is_null() {
                (*next).previous = links;
            }
            (*pool.record).blocks = links;
            Some(start)
        }
    }

    /// # Safety
    /// `payload` is that of a live block in a pool.
    pub(super) unsafe fn resize_in_place(payload: *mut u8, size: usize) -> bool {
        // SAFETY: the block keeps its pool alive, and its header gives the layout that it has.
        unsafe {
            let header = AllocationHeader::before(payload).read();
            let (layout, offset) = outer_layout(header.size(), header.align()).unwrap_unchecked();
            let Some((wanted, _)) = outer_layout(size, header.align()) else { return false };
            let mut source = lock(&(*(*Links::before(payload)).pool).source);
            let block = NonNull::new_unchecked(payload.sub(offset));
            let resized = source.memory().resize_in_place(block, layout, wanted.size());
            if resized {
                AllocationHeader::before(payload).write(header.count_resize(size));
            }
            resized
        }
    }

    /// # Safety
    /// `payload` is that of a live block in a pool, which is not used again.
    pub(super) unsafe fn free(payload: *mut u8) {
        // SAFETY: the block's count of its pool is taken over here, and dropped after the lock that
        // guards the list. The header gives the layout that the block has.
        unsafe {
            let pool = PoolHandle::from_raw((*Links::before(payload)).pool);
            let mut source = lock(&pool.source);
            let Links { next, previous, .. } = Links::before(payload).read();
            if !next.is_null() {
                (*next).previous = previous;
            }
            if previous.is_null() {
                (*pool.record).blocks = next;
            } else {
                (*previous).next = next;
            }
            let header = AllocationHeader::before(payload).read();
            AllocationHeader::unmark(AllocationHeader::before(payload));
            header.count_free();
            let (layout, offset) = outer_layout(header.size(), header.align()).unwrap_unchecked();
            source.memory().deallocate(NonNull::new_unchecked(payload.sub(offset)), layout);
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let _pools = lock(&POOLS_LOCK);
        // SAFETY: the lock is held, the list has only live records, and this one came from a `Box`.
        unsafe {
            let PoolRecord { next, previous, .. } = *Box::from_raw(self.record);
            if !next.is_null() {
                (*next).previous = previous;
            }
            if previous.is_null() {
                POOLS = next;
            } else {
                (*previous).next = next;
            }
        }
    }
}
