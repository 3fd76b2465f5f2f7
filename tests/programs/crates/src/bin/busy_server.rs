//! A server that keeps its memory in closures, trait objects, channels, tasks and other people's containers.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::future::Future;
use std::pin::Pin;
use std::sync::{Arc, Mutex};

trait Handler: Send + Sync {}

#[allow(dead_code)]
struct Page(String);

impl Handler for Page {}

#[allow(dead_code)]
struct Session {
    cart: smallvec::SmallVec<[String; 2]>,
    profile: serde_json::Value,
    extension: Box<dyn Any + Send + Sync>,
}

#[derive(Default)]
struct State {
    sessions: dashmap::DashMap<u64, Arc<Session>>,
    cache: parking_lot::RwLock<indexmap::IndexMap<String, bytes::Bytes>>,
    routes: Mutex<HashMap<String, Arc<dyn Handler>>>,
    hooks: Mutex<slab::Slab<Box<dyn Fn() -> usize + Send>>>,
    retries: Mutex<BTreeMap<u64, Pin<Box<dyn Future<Output = usize> + Send>>>>,
}

fn main() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let state = Arc::new(State::default());
    let (log, _log_reader) = crossbeam_channel::unbounded::<String>();
    let (outbox, _outbox_reader) = tokio::sync::mpsc::unbounded_channel::<Vec<u8>>();
    for id in 0..500 {
        let session = Session {
            cart: (0..5).map(|_| "item ".repeat(20)).collect(),
            profile: serde_json::json!({"bio": "b".repeat(500), "scores": [1, 2, 3]}),
            extension: Box::new(vec![id; 100]),
        };
        state.sessions.insert(id, Arc::new(session));
        state.cache.write().insert(format!("/asset/{id}"), vec![0; 2000].into());
        state.routes.lock().unwrap().insert(format!("/{id}"), Arc::new(Page("p".repeat(1000))));
        let (table, body) = (vec![0u32; 300], vec![0u8; 1000]);
        state.hooks.lock().unwrap().insert(Box::new(move || table.len()));
        state.retries.lock().unwrap().insert(id, Box::pin(async move { body.len() }));
        log.send("l".repeat(1000)).unwrap();
        outbox.send(vec![1; 1000]).unwrap();
        let shared = state.clone();
        runtime.spawn(async move {
            let buffer = vec![0u8; 2000];
            std::future::pending::<()>().await;
            buffer.len() + shared.sessions.len()
        });
    }
    runtime.block_on(async {
        for _ in 0..20 {
            tokio::task::yield_now().await;
        }
    });
    std::process::abort()
}
