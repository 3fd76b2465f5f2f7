//! The types of Rust's standard library. The truth comes from their own iterators.
#![allow(dead_code)]

#[path = "../../support/expect.rs"]
mod expect;

use std::borrow::Cow;
use std::cell::{Cell, LazyCell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::ffi::{CString, OsString};
use std::io::{Error, ErrorKind};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::net::{IpAddr, SocketAddr};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::rc::{self, Rc};
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::{self, mpsc, Arc, LazyLock, Mutex, OnceLock, RwLock};
use std::task::{Context, Waker};
use std::time::Duration;

use expect::{debug, entries, items, Truth};

trait Shape {
    fn area(&self) -> u32;
}

#[derive(Debug)]
struct Square {
    side: u32,
}

impl Shape for Square {
    fn area(&self) -> u32 {
        self.side * self.side
    }
}

impl std::fmt::Display for Square {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}", self.side)
    }
}

impl std::error::Error for Square {}

impl Shape for i64 {
    fn area(&self) -> u32 {
        *self as u32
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

fn strings(truth: &mut Truth) {
    global!(truth, STRING: String = "Zoë 烏".into(), |s| debug(s));
    global!(truth, EMPTY_STRING: String = String::new(), |s| debug(s));
    global!(truth, STR: &str = &"not all of this"[4..7], |s| debug(s));
    global!(truth, BOXED_STR: Box<str> = "boxed".into(), |s| debug(s));
    global!(truth, SHARED_STR: Arc<str> = "shared".into(), |s| debug(s));
    global!(truth, SHARED_PATH: Arc<Path> = Path::new("/d").into(), |s| debug(s));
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
    global!(truth, SHARED_ROWS: Arc<[Vec<u16>]> = Arc::new([vec![1], vec![2, 3]]), |v| items(&**v));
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

struct Packet<T: ?Sized> {
    head: u8,
    tail: T,
}

fn unsized_tails(truth: &mut Truth) {
    let aligned = Mutex::new(Aligned { side: 7 });
    global!(truth, LOCKED_SHAPE: Arc<Mutex<dyn Shape>> = Arc::new(aligned), |_| r#"{"side": 7}"#);
    global!(truth, CELL_OF_SHAPE: Rc<RefCell<dyn Shape>> = Rc::new(RefCell::new(77i64)), |c| c.borrow().area());
    global!(truth, LOCKED_SLICE: Arc<Mutex<[u32]>> = Arc::new(Mutex::new([1, 2, 3])), |m| debug(m.lock().unwrap()));
    let packet = |head, tail| format!(r#"{{"head": {head}, "tail": {tail}}}"#);
    global!(truth, PACKET: Box<Packet<[u16]>> = Box::new(Packet { head: 1, tail: [5, 6, 7] }), |p| packet(p.head, debug(&p.tail)));
    global!(truth, SHAPE_PACKET: Box<Packet<dyn Shape>> = Box::new(Packet { head: 2, tail: 3i64 }), |p| packet(p.head, debug(p.tail.area())));
    global!(truth, LENT_PACKET: &Packet<[u64]> = &Packet { head: 3, tail: [8, 9] }, |p| packet(p.head, debug(&p.tail)));
}

thread_local! {
    static SCRATCH: RefCell<Vec<u32>> = RefCell::new(vec![1]);
    static EAGER: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
    static UNTOUCHED: Cell<u32> = Cell::new(5);
}

fn lazy_values(truth: &mut Truth) {
    global!(truth, FORCED: LazyLock<Vec<u32>> = LazyLock::new(|| vec![1]), |l| debug(&**l));
    global!(truth, UNFORCED: LazyLock<Vec<u32>> = LazyLock::new(|| vec![1]), |_| "null");
    global!(truth, SET: OnceLock<u64> = OnceLock::from(0), |o| o.get().unwrap());
    global!(truth, UNSET: OnceLock<u64> = OnceLock::new(), |_| "null");
    global!(truth, FORCED_CELL: LazyCell<String> = LazyCell::new(|| "x".into()), |l| debug(&**l));
    global!(truth, UNFORCED_CELL: LazyCell<String> = LazyCell::new(String::new), |_| "null");
    for (name, key) in [("SCRATCH", &SCRATCH), ("EAGER", &EAGER)] {
        key.with_borrow_mut(|numbers| numbers.push(2));
        truth.holds(name, key.with_borrow(|numbers| debug(numbers)));
    }
    if std::hint::black_box(false) {
        UNTOUCHED.set(std::hint::black_box(UNTOUCHED.get()));
    }
    truth.holds("UNTOUCHED", "null");
}

fn small_values(truth: &mut Truth) {
    global!(truth, PINNED: Pin<Rc<i32>> = Rc::pin(4), |p| debug(p));
    global!(truth, MANUAL: ManuallyDrop<String> = ManuallyDrop::new("kept".into()), |m| debug(&**m));
    global!(truth, MAYBE: MaybeUninit<i32> = MaybeUninit::new(-6), |_| -6);
    global!(truth, NON_ZERO: NonZero<i16> = NonZero::new(-7).unwrap(), |n| debug(n));
    // A String's capacity doubles as the tag, so these must not be taken for each other.
    global!(truth, BORROWED: Cow<str> = "lent".into(), |c| debug(c));
    global!(truth, OWNED: Cow<str> = String::new().into(), |c| debug(c));
    global!(truth, OWNED_SLICE: Cow<[i32]> = vec![1, 2].into(), |c| debug(c));
    global!(truth, DURATION: Duration = Duration::from_millis(1250), |d| format!(r#"{{"secs": {}, "nanos": {}}}"#, d.as_secs(), d.subsec_nanos()));
    global!(truth, IP: IpAddr = [192, 0, 2, 255].into(), |a| debug(a.to_string()));
    global!(truth, LONG_IP: IpAddr = [0x2001, 0xdb8, 1, 2, 3, 4, 5, 0xffff].into(), |a| debug(a.to_string()));
    global!(truth, SOCKET: SocketAddr = "127.0.0.1:8080".parse().unwrap(), |a| debug(a.to_string()));
    global!(truth, SOCKET_6: SocketAddr = "[::1]:443".parse().unwrap(), |a| debug(a.to_string()));
    let kind = |error: &Error, more: &str| format!(r#"{{"kind": "{:?}"{more}}}"#, error.kind());
    let short_read = std::io::Read::read_exact(&mut &[][..], &mut [0]).unwrap_err();
    global!(truth, OS_ERROR: Error = Error::from_raw_os_error(2), |e| format!(r#"{{"code": {}}}"#, e.raw_os_error().unwrap()));
    global!(truth, KIND_ERROR: Error = ErrorKind::TimedOut.into(), |e| kind(e, ""));
    global!(truth, FIXED_ERROR: Error = short_read, |e| kind(e, &format!(r#", "message": "{e}""#)));
    // The precompiled library makes the vtables of these two, and describes neither.
    global!(truth, TEXT_ERROR: Box<dyn std::error::Error> = "db down".into(), |e| debug(e.to_string()));
    if cfg!(unix) {
        let payload =
            std::panic::catch_unwind(|| panic!("lost {}", std::hint::black_box(3))).unwrap_err();
        global!(truth, PAYLOAD: Box<dyn std::any::Any + Send> = payload, |p| debug(p.downcast_ref::<String>().unwrap()));
    }
    global!(truth, CUSTOM_ERROR: Error = Error::other(Square { side: 8 }), |e| kind(e, r#", "error": {"side": 8}"#));
}

async fn job(row: String, spent: String) {
    drop(spent);
    std::future::pending::<()>().await;
    drop(row)
}

fn callables(truth: &mut Truth) {
    let (count, name) = (5usize, String::from("caught"));
    let captures = format!(r#"{{"count": {count}, "name": {name:?}}}"#);
    global!(truth, CLOSURE: Box<dyn Fn() -> usize> = Box::new(move || count + name.len()), |_| captures);
    let mut task = Box::pin(job("row".into(), "spent".into()));
    assert!(task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    global!(truth, FUTURE: Pin<Box<dyn Future<Output = ()>>> = task, |_| r#"{"Suspend0": {"row": "row", "__awaitee": {"_data": {}}}}"#);
}

/// The truth comes from a twin that is filled in the same way and then drained.
fn channels(truth: &mut Truth) {
    let unlimited = || queued!(mpsc::channel(), send, 100, 31);
    let ring = || queued!(mpsc::sync_channel(5), send, 11, 8);
    global!(truth, RECEIVER: mpsc::Receiver<String> = unlimited().1, |_| items(unlimited().1.try_iter()));
    global!(truth, RING_RECEIVER: mpsc::Receiver<String> = ring().1, |_| items(ring().1.try_iter()));
    global!(truth, UNUSED_RECEIVER: mpsc::Receiver<String> = mpsc::channel().1, |r| items(r.try_iter()));
    global!(truth, RENDEZVOUS: mpsc::Receiver<String> = mpsc::sync_channel(0).1, |r| items(r.try_iter()));
    global!(truth, DISCONNECTED: mpsc::SyncSender<String> = ring().0, |_| "null");
}

fn main() {
    let mut truth = Truth::default();
    for fill in [strings, sequences, maps, pointers, cells] {
        fill(&mut truth);
    }
    for fill in [unsized_tails, lazy_values, small_values, callables, channels] {
        fill(&mut truth);
    }
    truth.crash()
}
