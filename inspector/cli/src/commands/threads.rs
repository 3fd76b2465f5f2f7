//! `rookscope threads`: each thread's stack.

use crate::outcome::{Result, Status};
use crate::output::Output;
use crate::stacks;
use crate::target::{ScopeOptions, TargetArguments};
use rookscope_session::Error::NoThreads;
use rookscope_session::threads::{CrashJson, Frames, ThreadStack};

/// How many of a deep stack's innermost and outermost frames are shown, unless the output is JSON.
const SHOWN_FRAMES: (usize, usize) = (150, 50);

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    #[command(flatten)]
    scope: ScopeOptions,
    /// Write JSON, with every frame
    #[arg(long)]
    json: bool,
    /// Show each frame's parameters and local variables
    #[arg(long)]
    locals: bool,
}

#[derive(serde::Serialize)]
struct Json {
    crash: Option<CrashJson>,
    threads: Vec<ThreadStack>,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let Arguments { target, scope, json, locals } = arguments;
    let session = target.open()?;
    let chosen = session.chosen_threads(scope.thread, scope.frame)?;
    if chosen.is_empty() {
        return Err(NoThreads(session.facts().kind).into());
    }
    let stack = |thread| {
        let frames = match scope.frame {
            Some(frame) => Frames::One(frame),
            None if json => Frames::All,
            None => stacks::ends(&session, thread, SHOWN_FRAMES),
        };
        session.stack(thread, frames, locals)
    };
    if json {
        let threads = chosen.map(stack).collect::<rookscope_session::Result<_>>()?;
        out.json(&Json { crash: session.target().crash().map(CrashJson::from), threads })?;
    } else {
        for thread in chosen.clone() {
            if thread > chosen.start {
                out.line("")?;
            }
            stacks::write(&session, &stack(thread)?, out)?;
        }
    }
    out.flush()?;
    Ok(Status::Fine)
}
