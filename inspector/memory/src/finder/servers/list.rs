//! Which servers the user has named: among `--symbols`, and with `--download` in the environment.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Protocol, Server, Servers, Shared};
use crate::Options;

impl Options {
    /// Moves the URLs among `symbols` to `servers`. With `from_environment`, it adds the servers of
    /// `DEBUGINFOD_URLS` and `_NT_SYMBOL_PATH`, and the folders of the latter.
    pub fn with_servers(mut self, from_environment: bool) -> Options {
        let mut servers = Vec::new();
        self.symbols.retain(|given| {
            let server = given.to_str().and_then(|text| Server::at(text, Protocol::Either));
            server.map(|server| servers.push(server)).is_none()
        });
        if from_environment {
            let variable = |name| std::env::var(name).unwrap_or_default();
            let urls = variable("DEBUGINFOD_URLS");
            servers.extend(
                urls.split_whitespace().filter_map(|url| Server::at(url, Protocol::Debuginfod)),
            );
            let (stores, folders) = symbol_path(&variable("_NT_SYMBOL_PATH"));
            servers.extend(stores);
            self.symbols.extend(folders);
        }
        self.servers = Servers(Arc::new(Shared { servers, ..Shared::default() }));
        if from_environment && self.servers.is_empty() {
            self.servers.warn("nothing can be downloaded: neither DEBUGINFOD_URLS nor _NT_SYMBOL_PATH names an HTTP or HTTPS server.".into());
        }
        self
    }
}

impl Server {
    /// `None` if `text` is no HTTP or HTTPS URL.
    fn at(text: &str, protocol: Protocol) -> Option<Server> {
        let (scheme, _) = text.split_once("://")?;
        ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)).then(|| Server {
            url: text.trim_end_matches('/').to_owned(),
            protocol,
            ..Server::default()
        })
    }
}

/// The servers and the folders of a path such as `cache*C:\all;srv*C:\these*https://host;D:\pdbs`.
fn symbol_path(path: &str) -> (Vec<Server>, Vec<PathBuf>) {
    let (mut servers, mut folders, mut common_cache) = (Vec::new(), Vec::new(), None);
    for element in path.split(';') {
        let mut parts = element.split('*').map(str::trim);
        let keyword = parts.clone().next().unwrap_or_default().to_ascii_lowercase();
        // `symsrv` is followed by the name of the library that Windows would load.
        match keyword.as_str() {
            "symsrv" => drop(parts.nth(1)),
            "srv" | "cache" => drop(parts.next()),
            _ => {}
        }
        let mut cache = None;
        for part in parts.filter(|part| !part.is_empty()) {
            if let Some(server) = Server::at(part, Protocol::Store) {
                servers.push(Server { cache: cache.clone().or(common_cache.clone()), ..server });
            // On another system, a path with a drive letter would be a strangely named folder here.
            } else if cfg!(windows) || !part.contains('\\') {
                cache.get_or_insert(PathBuf::from(part));
                folders.push(part.into());
            }
        }
        if keyword == "cache" {
            common_cache = cache;
        }
    }
    (servers, folders)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_server_of_a_symbol_path_gets_the_nearest_cache() {
        let path =
            "srv*http://a/;CACHE*all;pdbs;SRV*own*far*https://u:p@b;symsrv*symsrv.dll**http://c";
        let (servers, folders) = symbol_path(path);
        let servers: Vec<_> = servers.iter().map(|it| (it.to_string(), it.cache.clone())).collect();
        let expected = [("http://a", None), ("https://b", Some("own")), ("http://c", Some("all"))];
        assert_eq!(
            servers,
            expected.map(|(url, cache)| (url.to_owned(), cache.map(PathBuf::from)))
        );
        assert_eq!(folders, ["all", "pdbs", "own", "far"].map(PathBuf::from));
    }
}
