//! Symbol servers: debuginfod for ELF files, and Microsoft-style stores for Windows's.
//!
//! Nothing is downloaded unless the user names a server. A server is asked only for what no local
//! place has. What it sends is checked like any candidate before it enters the cache, and a failure
//! is only a warning. `list` reads which servers there are, `wanted` says where a server and a cache
//! keep a file, and `http` fetches it.

mod http;
mod list;
mod wanted;

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fmt, fs};

use http::{Client, Failure, Reply};
pub use wanted::Wanted;

use super::{Candidate, FileFinder, Origin, Search, existing, first_match, folder_of};
use crate::{AtomicFile, MappedFile};

/// The symbol servers that may be asked for a target's files. There are none by default.
///
/// Clones share what has been learnt about them.
#[derive(Clone, Default)]
pub struct Servers(Arc<Shared>);

/// How far a download has come.
#[derive(Clone, Copy, Debug)]
pub struct Download<'a> {
    /// What is being downloaded and from where, such as `game.pdb from https://host/symbols`.
    pub title: &'a str,
    /// The bytes so far. It is 0 only in the first report.
    pub received: u64,
    /// The whole size, if the server has given it.
    pub total: Option<u64>,
    /// Whether this is the last report, be the file whole or not.
    pub has_ended: bool,
}

/// What is told of each download as it proceeds.
type Watcher = Arc<dyn Fn(Download) + Send + Sync>;

#[derive(Default)]
struct Shared {
    servers: Vec<Server>,
    client: OnceLock<Client>,
    watcher: Mutex<Option<Watcher>>,
    warnings: Mutex<Vec<String>>,
    /// The URLs that have been requested, none of which is requested twice.
    requested: Mutex<HashSet<String>>,
}

/// Which files a server is asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Protocol {
    #[default]
    Either,
    Debuginfod,
    Store,
}

#[derive(Debug, Default)]
struct Server {
    /// Without a slash at the end.
    url: String,
    protocol: Protocol,
    /// The local store that `_NT_SYMBOL_PATH` names for its files.
    cache: Option<PathBuf>,
    has_two_tiers: OnceLock<bool>,
    /// It could not be reached or has stalled, and would cost that wait again for each file.
    is_down: AtomicBool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Servers {
    /// Whether there are none, so that nothing will be downloaded.
    pub fn is_empty(&self) -> bool {
        self.0.servers.is_empty()
    }

    /// Has each download's progress shown to `watcher`, or from now on to nobody.
    pub fn watch(&self, watcher: Option<Watcher>) {
        *lock(&self.0.watcher) = watcher;
    }

    /// The failures that the user has not been told of yet.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.0.warnings))
    }

    fn warn(&self, warning: String) {
        lock(&self.0.warnings).push(warning);
    }

    /// `None` if the server does not have it, or has failed.
    fn request(&self, server: &Server, path: &str) -> Option<Reply> {
        let url = format!("{}/{path}", server.url);
        if server.is_down.load(Relaxed) || !lock(&self.0.requested).insert(url.clone()) {
            return None;
        }
        let reply = self.0.client.get_or_init(Client::new).get(url);
        reply.map_err(|failure| self.report(server, &failure)).ok()?
    }

    fn report(&self, server: &Server, failure: &Failure) {
        // One file may be what the server fails on, and it answers at once.
        let is_down = !matches!(failure, Failure::Status(_));
        server.is_down.fetch_or(is_down, Relaxed);
        let outcome = if is_down { ", and is not asked again" } else { "" };
        self.warn(format!("the symbol server {server} failed{outcome}: {failure}."));
    }

    /// Puts a reply into the cache as `path`, unless `check` says how it differs from what is wanted.
    fn store(
        &self,
        (server, mut reply): (&Server, Reply),
        (title, path): (&str, &Path),
        check: impl FnOnce(Candidate) -> Result<(), String>,
    ) -> Result<(), String> {
        let unwritable =
            |error: io::Error| format!("{} cannot be written: {error}", path.display());
        fs::create_dir_all(folder_of(path)).map_err(unwritable)?;
        let mut file = AtomicFile::create(path).map_err(unwritable)?;
        let (watcher, total) = (lock(&self.0.watcher).clone(), reply.length);
        let show = |received, has_ended| {
            watcher.iter().for_each(|it| it(Download { title, received, total, has_ended }))
        };
        let mut received = 0;
        show(0, false);
        let copied = loop {
            match reply.next_bytes() {
                Ok(None) => break Ok(()),
                Ok(Some(bytes)) => {
                    if let Err(error) = file.write_all(&bytes) {
                        break Err(unwritable(error));
                    }
                    received += bytes.len() as u64;
                    show(received, false);
                }
                Err(failure) => {
                    server.is_down.fetch_or(matches!(failure, Failure::Stalled(_)), Relaxed);
                    break Err(format!("the download ended after {received} bytes: {failure}"));
                }
            }
        };
        show(received, true);
        copied?;
        let mapped = MappedFile::new(file.as_file_mut(), path).map_err(unwritable)?;
        check(Candidate { path: path.to_owned(), file: mapped, origin: Origin::Beside })?;
        file.sync().and_then(|()| file.commit()).map_err(unwritable)
    }
}

impl FileFinder<'_> {
    /// The result of a `local` search or, if that found nothing, the file from an earlier download.
    pub(crate) fn or_downloaded_before<T>(
        &self,
        local: Search<T>,
        wanted: Wanted,
        mut check: impl FnMut(Candidate) -> Option<Result<T, String>>,
    ) -> Search<T> {
        if matches!(local, Search::Found(_)) || !wanted.is_valid() {
            return local;
        }
        let caches = self.options.servers.0.servers.iter().filter_map(|it| it.cache.as_deref());
        let paths = caches
            .map(Some)
            .chain([None])
            .flat_map(|cache| [false, true].map(|is_packed| wanted.in_cache(cache, is_packed)));
        match first_match(existing(paths.flatten().collect()), |it| {
            check(it.unpacked(wanted.name())?)
        }) {
            found @ Search::Found(_) => found,
            _ => local,
        }
    }

    /// The result of a `local` search or, if that found nothing, the file from an earlier or a new
    /// download. `check` is as for [`first_match`], and has to compare the file's ID.
    pub fn or_download<T>(
        &self,
        local: Search<T>,
        wanted: Wanted,
        mut check: impl FnMut(Candidate) -> Option<Result<T, String>>,
    ) -> Search<T> {
        let local = self.or_downloaded_before(local, wanted, &mut check);
        if matches!(local, Search::Found(_)) || !wanted.is_valid() {
            return local;
        }
        let servers = &self.options.servers;
        let mut check = |candidate: Candidate| check(candidate.unpacked(wanted.name())?);
        for server in servers.0.servers.iter().filter(|it| wanted.is_served_by(it.protocol)) {
            let has_two_tiers = || {
                *server
                    .has_two_tiers
                    .get_or_init(|| servers.request(server, "index2.txt").is_some())
            };
            for (request, is_packed) in wanted.requests(has_two_tiers) {
                let Some(reply) = servers.request(server, &request) else { continue };
                let title = format!("{wanted} from {server}");
                let is_right = |candidate| {
                    check(candidate)
                        .unwrap_or(Err("it is damaged, or not such a file".into()))
                        .map(drop)
                };
                let path = wanted.in_cache(server.cache.as_deref(), is_packed);
                let stored = match &path {
                    Some(path) => servers.store((server, reply), (&title, path), is_right),
                    None => Err("there is no folder to keep it in. Set XDG_CACHE_HOME".into()),
                };
                match stored
                    .map(|()| first_match(existing(Vec::from_iter(path.clone())), &mut check))
                {
                    Ok(found @ Search::Found(_)) => return found,
                    Ok(_) => {}
                    Err(problem) => servers.warn(format!("{title} is not used: {problem}.")),
                }
                // This removes the folder only if it is empty.
                let _ = path.map(|path| fs::remove_dir(folder_of(&path)));
                break;
            }
        }
        local
    }
}

/// Its URL, without any name and password.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, rest) = self.url.split_once("://").unwrap_or(("", &self.url));
        let host_starts = rest.rfind('@').map_or(0, |at| at + 1);
        write!(f, "{scheme}://{}", &rest[host_starts..])
    }
}

impl fmt::Debug for Servers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.servers.iter().map(Server::to_string)).finish()
    }
}
