//! Fetches one URL, and gives up on a server that stalls.
//!
//! A file may take an hour, so what is limited is the time for each further 100 KiB, as in
//! debuginfod's own client. The HTTP library has no such limit, so it runs on a thread of its own.

use std::fmt;
use std::io::Read;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);
const MIN_PROGRESS: usize = 100 << 10;
const MAX_TIME: Duration = Duration::from_secs(3600);
const MAX_SIZE: u64 = 16 << 30;
/// What servers answer for a file that they lack. Amazon's S3 says that it is forbidden.
const ABSENT: [u16; 3] = [403, 404, 410];

pub(super) struct Client {
    agent: Agent,
    patience: Duration,
}

pub(super) enum Failure {
    Status(u16),
    Stalled(Duration),
    Other(String),
}

/// What the thread that talks to the server passes on. It hangs up after `End` or a failure.
enum Event {
    Absent,
    Found { length: Option<u64> },
    Bytes(Vec<u8>),
    End,
}

/// A file that a server has started to send. Dropping it ends the download.
pub(super) struct Reply {
    pub(super) length: Option<u64>,
    events: Receiver<Result<Event, Failure>>,
    patience: Duration,
    deadline: Instant,
    /// The bytes since the deadline was set.
    progress: usize,
}

#[cfg(not(windows))]
#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds far faster than AWS-LC"
)]
fn tls() -> TlsConfig {
    let provider = rustls::crypto::ring::default_provider();
    let builder = TlsConfig::builder().unversioned_rustls_crypto_provider(provider.into());
    builder.root_certs(RootCerts::PlatformVerifier).build()
}

#[cfg(windows)]
fn tls() -> TlsConfig {
    let builder = TlsConfig::builder().provider(ureq::tls::TlsProvider::NativeTls);
    builder.root_certs(RootCerts::PlatformVerifier).build()
}

impl Client {
    pub(super) fn new() -> Client {
        let seconds = std::env::var("DEBUGINFOD_TIMEOUT").ok().and_then(|text| text.parse().ok());
        let patience =
            seconds.filter(|&seconds| seconds > 0).map_or(DEFAULT_PATIENCE, Duration::from_secs);
        let config = Agent::config_builder()
            .user_agent(concat!("rookscope/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(MAX_TIME))
            .tls_config(tls());
        Client { agent: config.build().into(), patience: patience.min(MAX_TIME) }
    }

    /// `None` if the server does not have the file.
    pub(super) fn get(&self, url: String) -> Result<Option<Reply>, Failure> {
        let (agent, (sender, events)) = (self.agent.clone(), sync_channel(4));
        let run = move || drop(sender.send(transfer(&agent, &url, &sender)));
        std::thread::Builder::new()
            .spawn(run)
            .map_err(|error| Failure::Other(error.to_string()))?;
        let (patience, deadline) = (self.patience, Instant::now() + self.patience);
        let reply = Reply { length: None, events, patience, deadline, progress: 0 };
        Ok(match reply.next_event()? {
            Event::Found { length } => {
                Some(Reply { length, deadline: Instant::now() + patience, ..reply })
            }
            _ => None,
        })
    }
}

/// Sends every event but the last, which it returns.
fn transfer(
    agent: &Agent,
    url: &str,
    events: &SyncSender<Result<Event, Failure>>,
) -> Result<Event, Failure> {
    let body = match agent.get(url).call() {
        Ok(response) => response.into_body(),
        Err(ureq::Error::StatusCode(status)) if ABSENT.contains(&status) => {
            return Ok(Event::Absent);
        }
        Err(ureq::Error::StatusCode(status)) => return Err(Failure::Status(status)),
        Err(ureq::Error::Io(error)) => return Err(Failure::Other(error.to_string())),
        // The library's message would repeat the URL, with any password in it.
        Err(ureq::Error::BadUri(_)) => {
            return Err(Failure::Other("that is not a valid URL".into()));
        }
        Err(error) => return Err(Failure::Other(error.to_string())),
    };
    let mut event = Event::Found { length: body.content_length() };
    let mut reader = body.into_reader().take(MAX_SIZE);
    while events.send(Ok(event)).is_ok() {
        let mut bytes = vec![0; 64 << 10];
        let count = reader.read(&mut bytes).map_err(|error| Failure::Other(error.to_string()))?;
        if reader.limit() == 0 {
            return Err(Failure::Other(format!("it has more than {} GiB", MAX_SIZE >> 30)));
        } else if count == 0 {
            break;
        }
        bytes.truncate(count);
        event = Event::Bytes(bytes);
    }
    Ok(Event::End)
}

impl Reply {
    fn next_event(&self) -> Result<Event, Failure> {
        let left = self
            .deadline
            .checked_duration_since(Instant::now())
            .ok_or(Failure::Stalled(self.patience))?;
        self.events.recv_timeout(left).map_err(|error| match error {
            RecvTimeoutError::Timeout => Failure::Stalled(self.patience),
            RecvTimeoutError::Disconnected => Failure::Other("the connection was lost".into()),
        })?
    }

    /// `None` at the end of the file.
    pub(super) fn next_bytes(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        let Event::Bytes(bytes) = self.next_event()? else { return Ok(None) };
        self.progress += bytes.len();
        if self.progress >= MIN_PROGRESS {
            (self.progress, self.deadline) = (0, Instant::now() + self.patience);
        }
        Ok(Some(bytes))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Status(status) => write!(f, "it answered with HTTP status {status}"),
            Failure::Stalled(time) => {
                write!(f, "it stalled for {} s, which DEBUGINFOD_TIMEOUT can raise", time.as_secs())
            }
            Failure::Other(text) => f.write_str(text),
        }
    }
}
