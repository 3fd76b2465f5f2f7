//! Tasks of the crate async-task in every state. Each prints the line of its `await`.

use std::future::pending;
use std::hint::black_box;

#[rustfmt::skip]
async fn stream(asset: String) {
    std::fs::write("lines.txt", format!("stream {}", line!())).unwrap(); pending::<()>().await;
    black_box(asset);
}

async fn queued(priority: u8) {
    black_box(priority);
}

async fn cancelled() {
    pending::<()>().await
}

fn crash() {
    std::process::abort()
}

fn main() {
    let (runnable, _streaming) = async_task::spawn(stream("terrain".into()), drop);
    runnable.run();
    let (_runnable, _queued) = async_task::spawn(queued(3), drop);
    let (runnable, _finished) = async_task::spawn(async {}, drop);
    runnable.run();
    let (runnable, task) = async_task::spawn(cancelled(), std::mem::forget);
    runnable.run();
    drop(task);
    let (runnable, _running) = async_task::spawn(async { crash() }, drop);
    runnable.run();
}
