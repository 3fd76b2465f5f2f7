//! A crash and its memory as one HTML page. Internal to rookscope.
//!
//! [`write`] asks a session for everything that the page shows, cut to a size that a browser and a bug
//! tracker can take: [`stacks`] has the threads and variables, and [`memory`] the heap. The result is
//! embedded in the page as JSON, and the scripts in the folder `page` draw it.
//!
//! The page is safe to pass on. It loads nothing, and its scripts put text from the target only into
//! text nodes. Whatever may hold the program's data goes through [`privacy`], which drops it on request.

mod cause;
mod memory;
mod privacy;
mod stacks;

use memory::Memory;
use privacy::Privacy;
use rookscope_session::tree::Excerpt;
use rookscope_session::{Progress, Result, Session, WarningKind, files, layouts};
use serde::Serialize;
use std::path::Path;
use std::sync::Arc;

/// What goes into a report.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether the page may hold the program's data.
    pub with_values: bool,
    /// The thread to show first, by its number or ID. The default is the crashed or main one.
    pub thread: Option<u64>,
}

/// Writes the report to a file, which must not be one of the session's inputs.
pub fn write(
    session: &Arc<Session>,
    path: &Path,
    options: Options,
    progress: &Progress,
) -> Result<()> {
    session.check_is_no_input(path)?;
    files::write(&[(path.to_owned(), html(session, options, progress)?)]).map(drop)
}

/// The text of the report.
pub fn html(session: &Arc<Session>, options: Options, progress: &Progress) -> Result<String> {
    let page = Page::gather(session, options, progress)?;
    session.check_unchanged()?;
    let json = serde_json::to_string(&page).expect("the page has only strings for keys");
    // Nothing in a script element may look like the start of a tag or a comment.
    let json = json.replace('<', "\\u003c");
    Ok(format!(
        include_str!("../page/page.html"),
        style = include_str!("../page/page.css"),
        data = json,
        script = concat!(
            include_str!("../page/elements.js"),
            include_str!("../page/variables.js"),
            include_str!("../page/treemap.js"),
            include_str!("../page/page.js"),
        ),
    ))
}

/// Everything that the page shows.
#[derive(Serialize)]
struct Page {
    program: String,
    /// What killed the program, and where.
    crash: Option<String>,
    cause: Option<cause::Cause>,
    facts: Vec<(&'static str, String)>,
    warnings: Vec<String>,
    has_values: bool,
    threads: Vec<stacks::Thread>,
    globals: Vec<Excerpt>,
    globals_left_out: usize,
    memory: Memory,
    layout_files: Vec<String>,
    layouts_used: Vec<UsedLayout>,
}

/// A layout through which at least one of the program's types was read.
#[derive(Serialize)]
struct UsedLayout {
    pattern: String,
    /// `None` if it is built in.
    file: Option<String>,
    types: usize,
}

impl Page {
    fn gather(session: &Arc<Session>, options: Options, progress: &Progress) -> Result<Page> {
        let scope = session.scope(options.thread, None)?;
        let privacy = Privacy::new(session, options.with_values);
        let memory = Memory::gather(&session.heap(progress)?, &privacy, progress)?;
        let cause = cause::Cause::gather(session, &privacy, progress)?;
        let threads = stacks::threads(session, scope.thread, &privacy, progress)?;
        let (globals, globals_left_out) = stacks::globals(session, scope, &privacy, progress)?;

        // These come last, because the work above is what uses layouts and gives rise to warnings.
        let layouts_used = session.inspector().layouts_used().into_iter().map(|used| UsedLayout {
            pattern: used.pattern,
            file: (!used.is_built_in).then_some(used.file),
            types: used.types,
        });
        let warnings = session.warnings().into_iter().filter(|warning| match warning.kind {
            WarningKind::Target | WarningKind::Binding | WarningKind::Heap => true,
            // A value shows its own faults, and a layout file's are for its author.
            WarningKind::Value | WarningKind::LayoutFile => false,
        });
        let layout_files = layouts::expand(&session.inputs().layouts)?;
        Ok(Page {
            program: session.program_name(),
            crash: crash(session, &privacy),
            cause,
            facts: facts(session, &privacy),
            warnings: warnings.map(|warning| privacy.sentence(&warning.text)).collect(),
            has_values: privacy.shows_values(),
            threads,
            globals,
            globals_left_out,
            memory,
            layout_files: layout_files.iter().map(|file| file.display().to_string()).collect(),
            layouts_used: layouts_used.collect(),
        })
    }
}

fn crash(session: &Session, privacy: &Privacy) -> Option<String> {
    let crash = privacy.sentence(&session.target().crash()?.to_string());
    let thread = (0..session.facts().threads.len()).find(|&at| session.crash_in(at).is_some());
    Some(match thread.and_then(|thread| session.own_frame(thread)) {
        Some(frame) => format!("{crash} in {}", frame.describe()),
        None => crash,
    })
}

fn facts(session: &Session, privacy: &Privacy) -> Vec<(&'static str, String)> {
    let facts = session.facts();
    let known = [
        ("Program", facts.modules.first().map(|program| program.path.display().to_string())),
        ("Command", privacy.data(facts.command_line.clone()).flatten()),
        ("Target", Some(format!("{}, {}", facts.kind, facts.arch))),
        ("Process", facts.pid.map(|pid| pid.to_string())),
        ("Written by", Some(format!("rookscope {}", env!("CARGO_PKG_VERSION")))),
    ];
    known.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect()
}
