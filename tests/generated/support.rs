//! What a generated Rust program fills its variables with, how it writes down what they hold, and
//! the containers that `support.layout` describes.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, LinkedList, VecDeque};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

static RANDOM: Mutex<u64> = Mutex::new(0);
static TRUTH: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// A layout gives this every variable as a field, so that one `export` reads them all.
pub struct Everything(pub u8);

pub fn begin(seed: u64) {
    *RANDOM.lock().unwrap() = seed;
}

pub fn holds(variable: &str, json: String) {
    TRUTH.lock().unwrap().push(format!("\"*{variable}\": {json}"));
}

pub fn crash() {
    std::fs::write("truth.json", format!("{{{}}}", TRUTH.lock().unwrap().join(","))).unwrap();
    std::process::abort()
}

fn bits() -> u64 {
    let mut state = RANDOM.lock().unwrap();
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    *state ^ *state >> 29
}

pub fn below(end: u64) -> u64 {
    (bits() >> 20) % end
}

/// Mostly not zero, since an empty container says nothing about its element type.
fn count() -> u64 {
    if below(8) == 0 {
        0
    } else {
        1 + below(3)
    }
}

pub fn list(items: &[String]) -> String {
    format!("[{}]", items.join(","))
}

pub fn object(members: &[(&str, String)]) -> String {
    let members: Vec<_> = members.iter().map(|(name, json)| format!("{name:?}: {json}")).collect();
    format!("{{{}}}", members.join(","))
}

/// Marks a value that has no layout, and that each debugger shows in its own way.
pub fn native(json: String) -> String {
    object(&[("$native", json)])
}

pub trait Sample {
    fn make() -> Self;
    /// What `export` has to give.
    fn json(&self) -> String;
}

macro_rules! sample {
    ($(<$element:ident>)? for $type:ty: $make:expr, |$value:ident| $json:expr) => {
        impl$(<$element: Sample>)? Sample for $type {
            fn make() -> Self {
                $make
            }
            fn json(&self) -> String {
                let $value = self;
                $json
            }
        }
    };
}

macro_rules! integers {
    ($($type:ty)*) => { $(sample!(for $type: bits() as $type, |n| n.to_string());)* };
}

macro_rules! sequences {
    ($($type:ty),*) => { $(sample!(<T> for $type: items::<T>().into_iter().collect(), |s| {
        let mut items = Vec::new();
        for item in s.iter() {
            items.push(item.json());
        }
        list(&items)
    });)* };
}

macro_rules! maps {
    ($($type:ty),*) => { $(sample!(<T> for $type: {
        let mut map = Self::new();
        for _ in 0..count() {
            map.insert(10 + below(900) as u32, T::make());
        }
        map
    }, |map| {
        let mut entries = Vec::new();
        for (key, value) in map {
            entries.push(list(&[key.json(), value.json()]));
        }
        list(&entries)
    });)* };
}

fn items<T: Sample>() -> Vec<T> {
    let mut items = Vec::new();
    for _ in 0..count() {
        items.push(T::make());
    }
    items
}

integers!(i16 u16 i32 u32 i64 u64 isize usize);
sequences!(Vec<T>, VecDeque<T>, LinkedList<T>, Box<[T]>);
maps!(BTreeMap<u32, T>, HashMap<u32, T>);
sample!(for bool: below(2) == 0, |b| b.to_string());
sample!(for f64: (below(4000) as f64 - 2000.0) / 8.0, |f| format!("{f:?}"));
sample!(for String: "some text"[below(10) as usize..].into(), |s| format!("{s:?}"));
sample!(<T> for [T; 2]: [T::make(), T::make()], |a| list(&[a[0].json(), a[1].json()]));
sample!(<T> for Rc<T>: Rc::new(T::make()), |p| T::json(p));
sample!(<T> for Arc<T>: Arc::new(T::make()), |p| T::json(p));
sample!(<T> for RefCell<T>: RefCell::new(T::make()), |c| c.borrow().json());
sample!(<T> for Box<T>: Box::new(T::make()), |p| native(T::json(p)));
sample!(<T> for (u16, T): (u16::make(), T::make()), |t| native(list(&[t.0.json(), t.1.json()])));
sample!(<T> for Result<T, u32>: if count() > 0 { Ok(T::make()) } else { Err(7) }, |r| native(
    match r {
        Ok(value) => object(&[("Ok", value.json())]),
        Err(code) => object(&[("Err", code.json())]),
    }
));

/// Its layout casts to the template argument.
pub struct Pool<T> {
    data: *const u8,
    used: usize,
    element: PhantomData<T>,
}

sample!(<T> for Pool<T>: {
    let items = items::<T>().leak();
    Pool { data: items.as_ptr().cast(), used: items.len(), element: PhantomData }
}, |pool| {
    // SAFETY: `make` leaked this many elements.
    let items: &[T] = unsafe { std::slice::from_raw_parts(pool.data.cast(), pool.used) };
    list(&items.iter().map(T::json).collect::<Vec<_>>())
});

struct Link<T> {
    gap: u8,
    value: T,
}

/// Its layout builds the name of another generic type's instance.
pub struct Holder<T> {
    link: *const u8,
    element: PhantomData<T>,
}

sample!(<T> for Holder<T>: {
    let link = Box::into_raw(Box::new(Link { gap: 0, value: T::make() }));
    Holder { link: link.cast(), element: PhantomData }
}, |holder| {
    // SAFETY: `make` leaked a `Link<T>`.
    let link: &Link<T> = unsafe { &*holder.link.cast() };
    object(&[("held", link.value.json())])
});
