//! What the command and the Python module share. Internal to rookscope.
#![forbid(unsafe_code)]

pub mod generate;
pub mod layouts;
pub mod threads;

/// What went wrong and what to do.
#[derive(Debug)]
pub struct Error(pub String);

impl Error {
    fn new(message: impl std::fmt::Display) -> Error {
        Error(message.to_string())
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// Call when the work is done: fails if what was read cannot be trusted.
pub fn confirm() -> Result<()> {
    rookscope_memory::shrunk_file().map_or(Ok(()), |path| {
        Err(Error::new(format_args!(
            "{} shrank while it was being read, so the results may be wrong. Run again",
            path.display()
        )))
    })
}
