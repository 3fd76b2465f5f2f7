//! Futures in every state, under an executor of the program's own. Each prints the line of its `await`.

use std::future::{pending, poll_fn, ready, Future};
use std::hint::black_box;
use std::io::Write;
use std::pin::{pin, Pin};
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

macro_rules! at {
    ($name:literal) => {
        let file = std::fs::File::options().create(true).append(true).open("lines.txt");
        writeln!(file.unwrap(), "{} {}", $name, line!()).unwrap();
    };
}

type Job = Pin<Box<dyn Future<Output = ()> + Send>>;
static JOBS: Mutex<Vec<Job>> = Mutex::new(Vec::new());

#[rustfmt::skip]
async fn fetch(url: String, dropped: String, port: u16) {
    drop(dropped);
    ready(()).await;
    let body = vec![1u8; 3_000_000];
    { at!("fetch"); } pending::<()>().await;
    let later = vec![2u8; 5];
    pending::<()>().await;
    black_box((url, body, later, port));
}

#[rustfmt::skip]
async fn session(user: u32) {
    let cart = vec![user, 2, 3];
    { at!("session"); } Box::pin(fetch("/cart".into(), "gone".into(), 8080)).await;
    black_box(cart);
}

#[rustfmt::skip]
async fn half<T>(side: T) {
    { at!("half"); } pending::<()>().await;
    black_box(side);
}

#[rustfmt::skip]
async fn both() {
    let (mut left, mut right) = (pin!(half(1u8)), pin!(half(2u8)));
    let joined = poll_fn(|context| {
        let _ = (left.as_mut().poll(context), right.as_mut().poll(context));
        Poll::<()>::Pending
    });
    { at!("both"); } joined.await
}

async fn unstarted(ticket: u64) {
    black_box(ticket);
}

async fn running(note: String) {
    let mut is_first = true;
    poll_fn(|_| if std::mem::take(&mut is_first) { Poll::Pending } else { Poll::Ready(()) }).await;
    if black_box(&note).len() > 1 {
        std::process::abort()
    }
}

#[inline(never)]
fn poll(job: &mut Job) {
    let _ = black_box(job).as_mut().poll(&mut Context::from_waker(Waker::noop()));
}

fn main() {
    let mut jobs = JOBS.lock().unwrap();
    jobs.push(Box::pin(session(7)));
    jobs.push(Box::pin(both()));
    jobs.push(Box::pin(async {}));
    jobs.push(Box::pin(running("now".into())));
    jobs.iter_mut().for_each(poll);
    jobs.push(Box::pin(unstarted(99)));
    poll(&mut jobs[3]);
}
