//! The types of Rust's standard library. The truth comes from their own iterators.
#![allow(dead_code)]

#[path = "../../support/expect.rs"]
mod expect;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::ffi::{CString, OsString};
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::rc::{self, Rc};
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::{self, Arc, Mutex, RwLock};

use expect::Truth;

trait Shape {
    fn area(&self) -> u32;
}

struct Square {
    side: u32,
}

impl Shape for Square {
    fn area(&self) -> u32 {
        self.side * self.side
    }
}

#[repr(align(64))]
struct Aligned {
    side: u32,
}

impl Shape for Aligned {
    fn area(&self) -> u32 {
        self.side
    }
}

fn debug(value: impl Debug) -> String {
    format!("{value:?}")
}

fn items<T: Debug>(items: impl IntoIterator<Item = T>) -> String {
    debug(Vec::from_iter(items))
}

fn entries<K: Debug, V: Debug>(entries: impl IntoIterator<Item = (K, V)>) -> String {
    let pairs = entries.into_iter().map(|(key, value)| format!("[{key:?}, {value:?}]"));
    format!("[{}]", Vec::from_iter(pairs).join(", "))
}

fn strings(truth: &mut Truth) {
    global!(truth, STRING: String = "Zoë 烏".into(), |s| debug(s));
    global!(truth, EMPTY_STRING: String = String::new(), |s| debug(s));
    global!(truth, STR: &str = &"not all of this"[4..7], |s| debug(s));
    global!(truth, BOXED_STR: Box<str> = "boxed".into(), |s| debug(s));
    global!(truth, SHARED_STR: Arc<str> = "shared".into(), |s| debug(s));
    global!(truth, OS_STRING: OsString = "os".into(), |s| debug(s));
    global!(truth, PATH_BUF: PathBuf = "/a/b".into(), |s| debug(s));
    global!(truth, PATH: &Path = Path::new("/c"), |s| debug(s));
    global!(truth, C_STRING: CString = c"terminated".into(), |s| debug(s));
}

fn sequences(truth: &mut Truth) {
    let mut ring = VecDeque::with_capacity(8);
    ring.extend(0..6);
    ring.drain(..4);
    ring.extend(6..11);
    assert!(!ring.as_slices().1.is_empty());
    global!(truth, VEC: Vec<u32> = vec![1, 2, 3], |v| items(v));
    global!(truth, EMPTY_VEC: Vec<u64> = Vec::new(), |v| items(v));
    global!(truth, BYTES: Vec<u8> = vec![0, 65, 255], |v| items(v));
    global!(truth, NESTED: Vec<Vec<String>> = vec![vec!["a".into()], vec![]], |v| items(v));
    global!(truth, WEIGHTLESS: Vec<[u8; 0]> = vec![[]; 3], |v| items(v));
    global!(truth, SLICE: &[i16] = &[-1, 2], |v| items(*v));
    global!(truth, MUT_SLICE: &mut [i64] = vec![3, 4].leak(), |v| items(&**v));
    global!(truth, BOXED_SLICE: Box<[f64]> = Box::new([0.5, 1.5]), |v| items(v));
    global!(truth, SHARED_SLICE: Rc<[u16]> = Rc::new([5, 6]), |v| items(&**v));
    global!(truth, RING: VecDeque<i32> = ring, |v| items(v));
    global!(truth, EMPTY_RING: VecDeque<i32> = VecDeque::new(), |v| items(v));
    global!(truth, LINKED: LinkedList<u8> = [1, 2, 3].into(), |v| items(v));
    global!(truth, HEAP: BinaryHeap<i32> = [1, 3, 2].into(), |v| items(v));
}

fn maps(truth: &mut Truth) {
    let mut hashed: HashMap<u8, u64> = (0..100).map(|i| (i, u64::from(i) << 40)).collect();
    hashed.retain(|key, _| key % 7 != 0);
    // Enough entries for three levels of nodes.
    let mut sorted: BTreeMap<u32, i16> = (0..400).map(|i| (i * 37 % 401, i as i16)).collect();
    sorted.retain(|key, _| key % 7 != 0);
    let mut emptied = BTreeMap::from([(1, 2)]);
    emptied.remove(&1);
    let named = || [("one".to_string(), vec![1]), ("none".to_string(), vec![])];
    global!(truth, HASH_MAP: HashMap<u8, u64> = hashed, |m| entries(m));
    global!(truth, EMPTY_HASH_MAP: HashMap<u8, u64> = HashMap::new(), |m| entries(m));
    global!(truth, NAMED_HASH_MAP: HashMap<String, Vec<i32>> = named().into(), |m| entries(m));
    global!(truth, HASH_SET: HashSet<i32> = (0..20).collect(), |s| items(s));
    global!(truth, TREE_MAP: BTreeMap<u32, i16> = sorted, |m| entries(m));
    global!(truth, EMPTY_TREE_MAP: BTreeMap<u32, i16> = BTreeMap::new(), |m| entries(m));
    global!(truth, EMPTIED_TREE_MAP: BTreeMap<u32, i16> = emptied, |m| entries(m));
    global!(truth, NAMED_TREE_MAP: BTreeMap<String, Vec<i32>> = named().into(), |m| entries(m));
    global!(truth, TREE_SET: BTreeSet<u64> = (0..30).collect(), |s| items(s));
}

fn weak(strong: usize, pointer: *const i32) -> String {
    let pointer = if strong > 0 { format!("\"{pointer:p}\"") } else { "null".into() };
    format!(r#"{{"strong": {strong}, "pointer": {pointer}}}"#)
}

fn pointers(truth: &mut Truth) {
    let (counted, shared) = (Rc::new(5), Arc::new(6));
    global!(truth, BOX: Box<Square> = Box::new(Square { side: 2 }), |_| r#"{"side": 2}"#);
    global!(truth, RC: Rc<i32> = counted.clone(), |p| debug(p));
    global!(truth, ARC: Arc<Vec<u8>> = Arc::new(vec![1]), |p| debug(p));
    global!(truth, RC_WEAK: rc::Weak<i32> = Rc::downgrade(&counted), |w| weak(w.strong_count(), w.as_ptr()));
    global!(truth, ARC_WEAK: sync::Weak<i32> = Arc::downgrade(&shared), |w| weak(w.strong_count(), w.as_ptr()));
    global!(truth, EXPIRED: rc::Weak<i32> = Rc::downgrade(&Rc::new(1)), |w| weak(0, w.as_ptr()));
    global!(truth, DANGLING: sync::Weak<i32> = sync::Weak::new(), |w| weak(0, w.as_ptr()));
    global!(truth, BOXED_SHAPE: Box<dyn Shape> = Box::new(Square { side: 3 }), |_| r#"{"side": 3}"#);
    global!(truth, SHAPE: &dyn Shape = &Square { side: 4 }, |_| r#"{"side": 4}"#);
    global!(truth, RC_SHAPE: Rc<dyn Shape> = Rc::new(Square { side: 5 }), |_| r#"{"side": 5}"#);
    global!(truth, ARC_SHAPE: Arc<dyn Shape + Send> = Arc::new(Aligned { side: 6 }), |_| r#"{"side": 6}"#);
    std::mem::forget((counted, shared));
}

fn cells(truth: &mut Truth) {
    global!(truth, CELL: Cell<i32> = Cell::new(-1), |c| c.get());
    global!(truth, REF_CELL: RefCell<Vec<u32>> = RefCell::new(vec![1, 2]), |c| debug(c.borrow()));
    global!(truth, ONCE_CELL: OnceCell<u8> = OnceCell::from(3), |c| c.get().unwrap());
    global!(truth, MUTEX: Mutex<String> = Mutex::new("guarded".into()), |m| debug(m.lock().unwrap()));
    global!(truth, RW_LOCK: RwLock<u64> = RwLock::new(4), |l| debug(l.read().unwrap()));
    global!(truth, ATOMIC: AtomicI32 = AtomicI32::new(-5), |a| debug(a));
    global!(truth, ATOMIC_BOOL: AtomicBool = AtomicBool::new(true), |a| debug(a));
}

fn main() {
    let mut truth = Truth::default();
    for fill in [strings, sequences, maps, pointers, cells] {
        fill(&mut truth);
    }
    truth.crash()
}
