//! Threads that wait in every way. The argument chooses a scene, and each thread's ID and role go to
//! waits.txt. The crate root chooses the locks, and says how to get at a guard.

use crate::{guard, wait, Condvar, Mutex, RwLock};
use std::hint::black_box;
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{mpsc, Arc};
use std::thread::{sleep, spawn, JoinHandle};
use std::time::Duration;

static ACCOUNTS: Mutex<Vec<i64>> = Mutex::new(Vec::new());
static JOURNAL: Mutex<String> = Mutex::new(String::new());
static STOCK: Mutex<Vec<i8>> = Mutex::new(Vec::new());
static ORDERS: Mutex<u64> = Mutex::new(0);
static TABLE: RwLock<u16> = RwLock::new(0);
static QUEUE: Mutex<u8> = Mutex::new(0);
static NOT_EMPTY: Condvar = Condvar::new();
static GO: AtomicBool = AtomicBool::new(false);
static HELD_BACK: AtomicUsize = AtomicUsize::new(0);

struct Shared {
    users: Mutex<u32>,
    rooms: Mutex<u32>,
}

fn until(done: impl Fn() -> bool) {
    while !done() {
        sleep(Duration::from_millis(1));
    }
}

/// Whether a thread sleeps, and has done so for a while: a lock spins and yields first.
fn sleeps(id: &str) -> bool {
    (0..3).all(|_| {
        sleep(Duration::from_millis(1));
        std::fs::read_to_string(format!("/proc/self/task/{id}/stat")).unwrap().contains(") S ")
    })
}

/// Threads take their second lock only when all have their first.
#[inline(never)]
fn wait_for_all() {
    HELD_BACK.fetch_add(1, SeqCst);
    until(|| GO.load(SeqCst));
    HELD_BACK.fetch_sub(1, SeqCst);
}

#[inline(never)]
fn linger() {
    sleep(black_box(Duration::from_secs(3600)));
}

#[derive(Default)]
struct Scene(Vec<(&'static str, String)>);

impl Scene {
    /// Starts a thread, and returns once it sleeps.
    fn start(
        &mut self,
        role: &'static str,
        work: impl FnOnce() + Send + 'static,
    ) -> JoinHandle<()> {
        let (sender, receiver) = mpsc::channel();
        let thread = spawn(move || {
            let link = std::fs::read_link("/proc/thread-self").unwrap();
            sender.send(link.file_name().unwrap().to_str().unwrap().to_owned()).unwrap();
            work()
        });
        let id = receiver.recv().unwrap();
        until(|| sleeps(&id));
        self.0.push((role, id));
        thread
    }
}

#[inline(never)]
fn deposit() {
    let mut accounts = guard(ACCOUNTS.lock());
    wait_for_all();
    let journal = guard(JOURNAL.lock());
    accounts.push(journal.len() as i64);
}

#[inline(never)]
fn audit() {
    let mut journal = guard(JOURNAL.lock());
    let accounts = guard(ACCOUNTS.lock());
    *journal += &accounts.len().to_string();
}

#[inline(never)]
fn both(first: &Mutex<u32>, second: &Mutex<u32>) {
    let mut held = guard(first.lock());
    wait_for_all();
    *held += *guard(second.lock());
}

#[inline(never)]
fn upgrade() {
    let reading = guard(TABLE.read());
    *guard(TABLE.write()) = *reading + 1;
}

#[inline(never)]
fn consume() {
    let mut queue = guard(QUEUE.lock());
    while *queue == 0 {
        queue = wait(&NOT_EMPTY, queue);
    }
}

/// Its first guard is still listed, although it was dropped.
#[inline(never)]
fn again() {
    let dropped = guard(ACCOUNTS.lock());
    drop(dropped);
    wait_for_all();
    guard(ACCOUNTS.lock()).push(1);
}

/// With `order`, this would be a cycle if its first guard had not been dropped.
#[inline(never)]
fn moves_on() {
    let dropped = guard(STOCK.lock());
    drop(dropped);
    wait_for_all();
    *guard(ORDERS.lock()) += 1;
}

#[inline(never)]
fn order() {
    let mut orders = guard(ORDERS.lock());
    *orders += guard(STOCK.lock()).len() as u64;
}

#[inline(never)]
fn slowly<T: From<i8>>(items: &mut Vec<T>) {
    linger();
    items.push(2.into());
}

pub fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let mut scene = Scene::default();
    let shared = Arc::new(Shared { users: Mutex::new(1), rooms: Mutex::new(2) });
    let (sender, receiver) = mpsc::channel::<u8>();
    if arguments[1] == "cycle" {
        let depositor = scene.start("deposit", deposit);
        scene.start("audit", audit);
        scene.start("joiner", || depositor.join().unwrap());
        let (one, other) = (shared.clone(), shared.clone());
        scene.start("users", move || both(&one.users, &one.rooms));
        scene.start("rooms", move || both(&other.rooms, &other.users));
        scene.start("upgrade", upgrade);
    } else {
        scene.start("consumer", consume);
        scene.start("again", again);
        scene.start("temporary", || slowly(&mut *guard(ACCOUNTS.lock())));
        scene.start("moves_on", moves_on);
        scene.start("stocking", || slowly(&mut *guard(STOCK.lock())));
        scene.start("order", order);
        scene.start("holder", || {
            let mut journal = guard(JOURNAL.lock());
            linger();
            journal.clear();
        });
        scene.start("patient", audit);
        scene.start("receiver", move || _ = receiver.recv());
    }
    GO.store(true, SeqCst);
    until(|| HELD_BACK.load(SeqCst) == 0);
    let mut roles = std::fs::File::create("waits.txt").unwrap();
    for (role, id) in &scene.0 {
        until(|| sleeps(id));
        writeln!(roles, "{role} {id}").unwrap();
    }
    println!("ready");
    if arguments.len() > 2 {
        std::process::abort();
    }
    linger();
    black_box((shared, sender));
}
