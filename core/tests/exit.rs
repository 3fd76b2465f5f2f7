//! A container that an exit handler drops still drops its elements. The check runs as the process
//! exits, so it has a test program to itself.
#![cfg(target_os = "linux")]

use rookscope_core::Array;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

static DROPPED: AtomicBool = AtomicBool::new(false);
static KEPT: Mutex<Option<Array<Element>>> = Mutex::new(None);

struct Element(#[allow(dead_code)] u8);

impl Drop for Element {
    fn drop(&mut self) {
        DROPPED.store(true, Ordering::Relaxed);
    }
}

extern "C" fn drop_what_is_kept() {
    drop(KEPT.lock().unwrap().take());
    assert!(DROPPED.load(Ordering::Relaxed), "the element was leaked");
}

#[test]
fn an_exit_handler_older_than_the_container_drops_its_elements() {
    // SAFETY: the handler uses only statics.
    assert_eq!(unsafe { libc::atexit(drop_what_is_kept) }, 0);
    let mut array = Array::new();
    array.push(Element(1));
    *KEPT.lock().unwrap() = Some(array);
}
