//! How a container drops its elements when it is itself dropped.
//!
//! `Array<T>` cannot implement `Drop`: on stable Rust, an `Array<&T>` would then hold its borrow to the
//! end of the scope, which `Vec` does not. The untyped storage implements it, and calls a stored
//! function. Two rules make that sound.
//!
//! - Containers are covariant, so one may be coerced to a supertype with another destructor. Every
//!   method through which a value can enter therefore first stores the function for its own `T`, with
//!   `store_destructor!`. Until one is called, the elements are still all of the old type.
//! - The function's library may be unloaded. A container therefore points to a record on the heap, which
//!   is never freed, and which the library clears as it goes. The elements are then leaked.
//!
//! Methods such as `clear`, which know `T`, pass a `Dropper` and use nothing that is stored.

use std::alloc::{GlobalAlloc, Layout, System, handle_alloc_error};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{iter, mem, ptr};

/// Drops a run of elements: all of them, even if one panics.
pub(crate) type DropElements = unsafe fn(first: *mut u8, count: usize);

/// `None` if the elements need no dropping.
pub(crate) type Dropper = Option<DropElements>;

pub(crate) const fn dropper<T>() -> Dropper {
    if mem::needs_drop::<T>() { Some(drop_elements::<T>) } else { None }
}

/// # Safety
/// `first` points to `count` values of `T`, which are not used again.
pub(crate) unsafe fn drop_elements<T>(first: *mut u8, count: usize) {
    // SAFETY: the caller's promise.
    unsafe { ptr::slice_from_raw_parts_mut(first.cast::<T>(), count).drop_in_place() }
}

/// One function of one library.
#[repr(C)]
struct Record {
    /// A `DropElements`, or null once its library is unloaded.
    function: AtomicPtr<()>,
    /// The next record in the same bucket of `RECORDS`.
    next: *const Record,
}

// SAFETY: `next` does not change once the record is published.
unsafe impl Sync for Record {}

/// This library's records, in a hash table that only grows, and so needs no lock.
static RECORDS: [AtomicPtr<Record>; 256] = [const { AtomicPtr::new(ptr::null_mut()) }; 256];

fn records_in(bucket: &AtomicPtr<Record>) -> impl Iterator<Item = &'static Record> {
    // SAFETY: a published record is initialised, and is never freed.
    unsafe { iter::successors(bucket.load(Acquire).as_ref(), |record| record.next.as_ref()) }
}

/// Finds or adds the record of `function`. Two threads may each add one, which does no harm.
fn record_of(function: *mut ()) -> &'static Record {
    let bucket = &RECORDS[function.addr() / 16 % RECORDS.len()];
    if let Some(known) = records_in(bucket).find(|known| known.function.load(Relaxed) == function) {
        return known;
    }
    clear_records_on_unload();
    // SAFETY: the record is written before it is published. It comes from the system's allocator, so
    // that no tag counts it.
    unsafe {
        let record = System.alloc(Layout::new::<Record>()).cast::<Record>();
        if record.is_null() {
            handle_alloc_error(Layout::new::<Record>());
        }
        bucket.update(Release, Acquire, |next| {
            record.write(Record { function: function.into(), next });
            record
        });
        &*record
    }
}

/// Whether this copy of the crate is known to be in the program itself, which is never unloaded.
#[cfg(any(unix, windows))]
fn is_in_main_program() -> bool {
    #[cfg(all(any(target_os = "linux", target_os = "android"), not(miri)))]
    {
        unsafe extern "C" {
            /// The linker defines it at the ELF header of the file that this code is in.
            static __ehdr_start: u8;
        }
        // SAFETY: `getauxval` has no preconditions.
        let program_headers = unsafe { libc::getauxval(libc::AT_PHDR) } as usize;
        // The main program's program headers follow its ELF header, in the same page.
        program_headers.wrapping_sub((&raw const __ehdr_start).addr()) < 4096
    }
    #[cfg(all(windows, not(miri)))]
    {
        unsafe extern "C" {
            /// The linker defines it at the start of the module that this code is in.
            static __ImageBase: u8;
        }
        #[link(name = "kernel32")]
        unsafe extern "system" {
            fn GetModuleHandleW(name: *const u16) -> *const u8;
        }
        // SAFETY: a null name asks for the main program.
        unsafe { GetModuleHandleW(ptr::null()) == &raw const __ImageBase }
    }
    #[cfg(any(miri, not(any(target_os = "linux", target_os = "android", windows))))]
    false
}

/// In a dynamic library, what `atexit` registers runs when that library is unloaded. In the main
/// program it would only keep later exit handlers from dropping elements.
fn clear_records_on_unload() {
    #[cfg(any(unix, windows))]
    {
        unsafe extern "C" {
            safe fn atexit(function: extern "C" fn()) -> std::ffi::c_int;
        }
        extern "C" fn clear_records() {
            let records = RECORDS.iter().flat_map(records_in);
            records.for_each(|record| record.function.store(ptr::null_mut(), Relaxed));
        }
        static REGISTERED: std::sync::Once = std::sync::Once::new();
        REGISTERED.call_once(|| {
            assert!(is_in_main_program() || atexit(clear_records) == 0, "`atexit` has no room");
        });
    }
}

/// The stored destructor of a container's elements. It takes eight bytes on every target, which are
/// zero in an image and until the container is given a value that needs dropping.
#[repr(C, align(8))]
pub(crate) struct Destructor(Option<&'static Record>);

impl Destructor {
    pub(crate) const NONE: Destructor = Destructor(None);

    #[cfg_attr(not(debug_assertions), inline)]
    pub(crate) fn set(&mut self, function: DropElements) {
        if self.0.is_none_or(|record| record.function.load(Relaxed) != function as *mut ()) {
            self.0 = Some(record_of(function as *mut ()));
        }
    }

    #[inline]
    pub(crate) fn get(&self) -> Dropper {
        // SAFETY: a record holds a `DropElements` or null.
        unsafe { mem::transmute::<*mut (), Dropper>(self.0?.function.load(Relaxed)) }
    }
}
