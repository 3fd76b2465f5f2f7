//! Lets a Rust test program say what it holds, in truth.json.

#![allow(dead_code, reason = "each program uses a part")]

use std::fmt::{Debug, Display};

#[derive(Default)]
pub struct Truth(Vec<String>);

impl Truth {
    /// `json` is often the value's `Debug` form, which for numbers, plain text and lists is JSON.
    pub fn holds(&mut self, expression: &str, json: impl Display) {
        self.0.push(format!("{expression:?}: {json}"));
    }

    pub fn crash(self) -> ! {
        std::fs::write("truth.json", format!("{{{}}}", self.0.join(",\n"))).unwrap();
        // On Windows, `abort` bypasses the filter that writes the dump.
        #[cfg(windows)]
        // SAFETY: none. This is the crash.
        unsafe {
            std::ptr::without_provenance_mut::<u8>(0x10).write_volatile(1);
        }
        std::process::abort()
    }
}

pub fn debug(value: impl Debug) -> String {
    format!("{value:?}")
}

pub fn items<T: Debug>(items: impl IntoIterator<Item = T>) -> String {
    debug(Vec::from_iter(items))
}

pub fn entries<K: Debug, V: Debug>(entries: impl IntoIterator<Item = (K, V)>) -> String {
    let pairs = entries.into_iter().map(|(key, value)| format!("[{key:?}, {value:?}]"));
    format!("[{}]", Vec::from_iter(pairs).join(", "))
}

/// The two ends of a channel, after `sent` messages went in and the first `taken` came out.
#[macro_export]
macro_rules! queued {
    ($ends:expr, $send:ident, $sent:expr, $taken:expr) => {{
        #[allow(unused_mut)]
        let (sender, mut receiver) = $ends;
        for number in 0..$sent {
            sender.$send(format!("message {number}")).unwrap();
            if number < $taken {
                receiver.try_recv().unwrap();
            }
        }
        (sender, receiver)
    }};
}

/// Puts a value in a global that every debugger finds by its plain name, and says what it holds.
#[macro_export]
macro_rules! global {
    ($truth:ident, $name:ident: $type:ty = $value:expr, |$held:pat_param| $json:expr) => {{
        #[unsafe(no_mangle)]
        static mut $name: *const $type = std::ptr::null();
        let value: &'static $type = Box::leak(Box::<$type>::new($value));
        // SAFETY: test programs fill their globals from one thread.
        unsafe { (&raw mut $name).write_volatile(value) };
        let $held = value;
        $truth.holds(concat!("*", stringify!($name)), $json);
    }};
}
