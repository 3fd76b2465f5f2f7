//! Says why a program died or hangs. Internal to rookscope.
#![forbid(unsafe_code)]

mod finding;
mod subject;
pub mod waits;

pub use finding::{Cause, Confidence, Finding, FrameId};
pub use subject::Subject;
