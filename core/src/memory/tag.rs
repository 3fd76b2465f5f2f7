use super::lock;
use super::scope::{self, TagScope};
use std::cell::UnsafeCell;
use std::ffi::CStr;
use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// How many bits a header has for a tag's index.
pub(super) const TAG_BITS: u32 = 10;
const MAX_TAGS: usize = 1 << TAG_BITS;
const NAME_CAPACITY: usize = 104;

/// A tag's name and counters. The name is inline, so that a core that holds the table holds the name.
#[repr(C, align(64))]
struct TagRecord {
    name: UnsafeCell<[u8; NAME_CAPACITY]>,
    bytes: AtomicUsize,
    blocks: AtomicUsize,
    peak: AtomicUsize,
}

// SAFETY: a name is written once, under `NAMING`, before `TAG_COUNT` publishes it.
unsafe impl Sync for TagRecord {}

#[used]
static TAGS: [TagRecord; MAX_TAGS] = [const {
    TagRecord {
        name: UnsafeCell::new([0; NAME_CAPACITY]),
        bytes: AtomicUsize::new(0),
        blocks: AtomicUsize::new(0),
        peak: AtomicUsize::new(0),
    }
}; MAX_TAGS];
/// The name of tag 0, for the inspector. It is not in `TAGS`, so that the table starts as zeros and takes
/// no room in the executable. It is mutable because cores leave out read-only pages.
#[used]
static mut UNTAGGED_NAME: [u8; 11] = *b"(untagged)\0";
/// What the inspector shows as the tag of a block that another library counts.
#[used]
static mut FOREIGN_NAME: [u8; 18] = *b"(another library)\0";
static TAG_COUNT: AtomicUsize = AtomicUsize::new(1);
static NAMING: Mutex<()> = Mutex::new(());

/// A name under which blocks are counted. A block gets its thread's current tag when it is made,
/// and keeps it when it grows or moves.
///
/// ```
/// use rookscope_core::{Array, Tag};
///
/// let render = Tag::new("Render");
/// let pixels = render.scope(|| Array::<u32>::with_capacity(100));
/// assert_eq!(render.usage().bytes, 400);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tag(pub(crate) u16);

/// What a [`Tag`] holds. Bytes are those of payloads, without headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TagUsage {
    /// Bytes in live blocks.
    pub bytes: usize,
    /// The number of live blocks.
    pub blocks: usize,
    /// The most that `bytes` has been.
    pub peak: usize,
}

impl Tag {
    /// The tag of blocks made outside any scope. Its name is `(untagged)`.
    pub const UNTAGGED: Tag = Tag(0);

    /// The tag with this name, made on first use.
    ///
    /// # Panics
    /// If the name is empty, holds a NUL or is longer than 103 bytes, or past 1,023 names.
    #[track_caller]
    pub fn new(name: &str) -> Tag {
        assert!(
            (1..NAME_CAPACITY).contains(&name.len()) && !name.contains('\0'),
            "tag name {name:?} must have 1 to {} bytes and no NUL",
            NAME_CAPACITY - 1
        );
        let _naming = lock(&NAMING);
        if let Some(tag) = Tag::all().find(|tag| tag.name() == name) {
            return tag;
        }
        let index = TAG_COUNT.load(Relaxed);
        assert!(index < MAX_TAGS, "no room for tag {name:?}: the limit is {} names", MAX_TAGS - 1);
        // SAFETY: the record is not published yet, and `NAMING` keeps other writers out.
        let stored = unsafe { &mut *TAGS[index].name.get() };
        stored[..name.len()].copy_from_slice(name.as_bytes());
        TAG_COUNT.store(index + 1, Release);
        Tag(index as u16)
    }

    /// Every tag so far, [`Tag::UNTAGGED`] first.
    pub fn all() -> impl Iterator<Item = Tag> {
        (0..TAG_COUNT.load(Acquire) as u16).map(Tag)
    }

    /// The tag that this thread's new blocks get.
    #[inline]
    pub fn current() -> Tag {
        scope::current_tag()
    }

    /// The name given to [`Tag::new`].
    pub fn name(self) -> &'static str {
        // A tag that was passed in from another library may have no record here.
        if self == Tag::UNTAGGED || usize::from(self.0) >= TAG_COUNT.load(Acquire) {
            return "(untagged)";
        }
        // SAFETY: `TAG_COUNT` has published the name, which never changes again.
        let stored = unsafe { &*self.record().name.get() };
        CStr::from_bytes_until_nul(stored).ok().and_then(|name| name.to_str().ok()).unwrap_or("")
    }

    /// The tag's counters, over all threads and allocators.
    pub fn usage(self) -> TagUsage {
        let record = self.record();
        TagUsage {
            bytes: record.bytes.load(Relaxed),
            blocks: record.blocks.load(Relaxed),
            peak: record.peak.load(Relaxed),
        }
    }

    /// Makes this the thread's current tag until the result is dropped. Scopes may end in any order:
    /// the current tag is that of the newest one that is still open.
    pub fn enter(self) -> TagScope {
        TagScope::enter(self)
    }

    /// Runs `work` with this as the thread's current tag.
    pub fn scope<R>(self, work: impl FnOnce() -> R) -> R {
        let _scope = self.enter();
        work()
    }

    #[inline]
    fn record(self) -> &'static TagRecord {
        &TAGS[usize::from(self.0) % MAX_TAGS]
    }

    #[inline]
    pub(crate) fn count_allocation(self, size: usize) {
        self.record().blocks.fetch_add(1, Relaxed);
        self.count_resize(0, size);
    }

    #[inline]
    pub(crate) fn count_resize(self, old_size: usize, new_size: usize) {
        let record = self.record();
        let change = new_size.wrapping_sub(old_size);
        let bytes = record.bytes.fetch_add(change, Relaxed).wrapping_add(change);
        if bytes > record.peak.load(Relaxed) {
            record.peak.fetch_max(bytes, Relaxed);
        }
    }

    #[inline]
    pub(crate) fn count_free(self, size: usize) {
        let record = self.record();
        record.blocks.fetch_sub(1, Relaxed);
        record.bytes.fetch_sub(size, Relaxed);
    }
}

impl fmt::Debug for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tag").field(&self.name()).finish()
    }
}
