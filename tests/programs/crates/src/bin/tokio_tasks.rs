//! Tasks of tokio in every state. Each prints the line of its `await`.

use std::hint::black_box;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, Mutex};
use tokio::time::{sleep, timeout};

const HOUR: Duration = Duration::from_secs(3600);

macro_rules! at {
    ($name:literal) => {
        let file = std::fs::File::options().create(true).append(true).open("lines.txt");
        file.unwrap().write_all(format!("{} {}\n", $name, line!()).as_bytes()).unwrap();
    };
}

#[rustfmt::skip]
async fn receive(mut inbox: mpsc::Receiver<u8>) {
    let backlog = vec![1u8; 3_000_000];
    { at!("receive"); } inbox.recv().await;
    black_box(backlog);
}

#[rustfmt::skip]
async fn connection(peer: String, inbox: mpsc::Receiver<u8>) {
    { at!("connection"); } let _ = timeout(HOUR, receive(inbox)).await;
    black_box(peer);
}

#[rustfmt::skip]
async fn locker(lock: Arc<Mutex<u32>>) {
    { at!("locker"); } *lock.lock().await += 1;
}

#[rustfmt::skip]
async fn ticker() {
    { at!("ticker"); } sleep(HOUR).await;
}

async fn crasher() {
    let is_written =
        || std::fs::read_to_string("lines.txt").is_ok_and(|it| it.lines().count() == 7);
    while !is_written() {
        sleep(Duration::from_millis(5)).await;
    }
    sleep(Duration::from_millis(50)).await;
    std::process::abort()
}

#[rustfmt::skip]
async fn serve() {
    let (_sender, inbox) = mpsc::channel(1);
    let lock = Arc::new(Mutex::new(0));
    let _held = lock.lock().await;
    let _finished = tokio::spawn(async {});
    let ada = tokio::spawn(connection("ada".into(), inbox));
    tokio::spawn(locker(lock.clone()));
    (0..3).for_each(|_| drop(tokio::spawn(ticker())));
    tokio::spawn(crasher());
    { at!("serve"); } ada.await.unwrap();
}

fn main() {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(1).enable_time().build().unwrap().block_on(serve());
}
