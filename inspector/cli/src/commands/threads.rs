//! `rookscope threads`.

use crate::outcome::{Error, Result, Status};
use crate::output::Output;
use crate::stacks::Listing;
use crate::target::{TargetArguments, Viewpoint};
use rookscope_front::threads::{CrashJson, ThreadJson};

/// How many of a deep stack's innermost and outermost frames people are shown.
const SHOWN: (usize, usize) = (150, 50);

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    #[command(flatten)]
    viewpoint: Viewpoint,
    /// Write JSON, with every frame
    #[arg(long)]
    json: bool,
    /// Show each frame's parameters and local variables
    #[arg(long)]
    locals: bool,
}

#[derive(serde::Serialize)]
struct Report {
    crash: Option<CrashJson>,
    threads: Vec<ThreadJson>,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let opened = arguments.target.open()?.seen_from(arguments.viewpoint)?;
    let (symbols, threads) = (&*opened.symbols, opened.target.threads());
    if threads.is_empty() {
        return Err(Error::new(format_args!(
            "this {} has no threads. Name a core, a minidump or pid:N",
            opened.target.kind()
        )));
    }
    let frame = arguments.viewpoint.frame;
    let listing = Listing { symbols, frame, locals: arguments.locals.then_some(&opened.inspector) };
    // A frame's number means something only within one thread.
    let chosen = opened.thread.or(frame.map(|_| 0)).map_or(0..threads.len(), |one| one..one + 1);
    let mut listed = Vec::new();
    for position in chosen.clone() {
        let stack = symbols.stack(&threads[position]);
        if let Some(frame) = frame.filter(|&frame| frame >= stack.len()) {
            return Err(Error::new(format_args!(
                "there is no frame {frame}: thread {} has {}, numbered from 0",
                position + 1,
                stack.len()
            )));
        }
        if arguments.json {
            listed.push(listing.json(position + 1, &stack));
            continue;
        }
        if position > chosen.start {
            out.line("")?;
        }
        listing.write(out, position + 1, &stack, SHOWN)?;
    }
    if arguments.json {
        out.json(&Report { crash: opened.target.crash().map(CrashJson::from), threads: listed })?;
    }
    out.flush()?;
    opened.confirm().map(|()| Status::Fine)
}
