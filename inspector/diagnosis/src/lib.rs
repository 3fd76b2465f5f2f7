//! Says why a program died or hangs. Internal to rookscope.
//!
//! People act on this answer first, so it keeps three promises:
//!
//! - A cause is [`Confidence::Certain`] only if the target records it. `unknown` is a right answer.
//! - It needs no debug info for the system's libraries, and says less when the dump holds less.
//! - The program's code is read and never run. The heap is analysed only if a rule needs it.
//!
//! [`diagnose`] finds the first fault, past any crash handler (`event`), and shows it to each rule
//! in turn (`rules`). The first to recognise its cause returns a [`Finding`], which then gets a
//! place and a signature (`diagnosis`). The rules draw on four folders:
//!
//! | Folder | Tells |
//! |---|---|
//! | `code` | What an instruction did, and where its operands came from |
//! | `naming` | Which source expression held such a value |
//! | `last_words` | What the program left behind: an exception, a panic's text, glibc's message |
//! | [`waits`] | What each thread waits for |
//!
//! To add a cause, add it to [`Cause`], write its rule, list that in `rules::RULES`, and give it a
//! case in `tests/programs/zoo`.
#![forbid(unsafe_code)]

mod code;
mod diagnosis;
mod event;
mod finding;
mod functions;
mod last_words;
mod naming;
mod rules;
mod scene;
mod subject;
pub mod waits;

pub use diagnosis::{Diagnosis, Place, diagnose};
pub use finding::{Cause, Confidence, Finding, FrameId};
pub use subject::Subject;
