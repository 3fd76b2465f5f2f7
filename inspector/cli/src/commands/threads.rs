//! `rookscope threads`: each thread's stack and what it waits for, and the work that is on no thread.

use crate::outcome::{Result, Status};
use crate::output::{Output, Style};
use crate::target::{ScopeOptions, TargetArguments};
use crate::{progress_bar, stacks};
use rookscope_session::Error::NoThreads;
use rookscope_session::groups::Listed;
use rookscope_session::tasks::{Locals, TaskStack};
use rookscope_session::threads::{CrashJson, Frames, ThreadStack};
use rookscope_session::waits::Deadlock;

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
    /// List threads, and tasks, with equal stacks once
    #[arg(long)]
    group: bool,
    /// Add the work that is on no thread: parked fibers, suspended coroutines and futures
    #[arg(long)]
    tasks: bool,
}

#[derive(serde::Serialize)]
struct Json {
    crash: Option<CrashJson>,
    threads: Vec<Listed<ThreadStack>>,
    deadlocks: Vec<Deadlock>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tasks: Option<Vec<Listed<TaskStack>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tasks_complete: Option<bool>,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let Arguments { target, scope, json, locals, group, tasks } = arguments;
    // Tasks are found through the heap, which takes long.
    let session = if tasks { target.open()? } else { target.open_in_place(out)? };
    let chosen = session.chosen_threads(scope.thread, scope.frame)?;
    if chosen.is_empty() {
        return Err(NoThreads(session.facts().kind).into());
    }
    let threads = session.thread_groups(chosen, group);
    let find_tasks = || progress_bar::with_progress(|progress| session.tasks(progress));
    let tasks = tasks.then(find_tasks).transpose()?;
    let task_groups = tasks.map(|tasks| tasks.groups(group)).unwrap_or_default();
    let stack = |thread| {
        let frames = match scope.frame {
            Some(frame) => Frames::One(frame),
            None if json => Frames::All,
            None => stacks::ends(&session, thread, SHOWN_FRAMES),
        };
        session.stack_with_wait(thread, frames, locals)
    };
    let task_locals = if locals { Locals::All } else { Locals::Own };
    let deadlocks = session.deadlocks()?;
    if json {
        let listed = tasks.map(|tasks| task_groups.list(|task| tasks.stack(task, task_locals)));
        out.json(&Json {
            crash: session.target().crash().map(CrashJson::from),
            threads: threads.list(stack)?,
            deadlocks,
            tasks: listed.transpose()?,
            tasks_complete: tasks.map(|tasks| tasks.is_complete()),
        })?;
    } else {
        for (position, all) in threads.all.iter().enumerate() {
            if position > 0 {
                out.line("")?;
            }
            stacks::write_group(&session, &stack(all[0])?, all, out)?;
        }
        for (tasks, all) in tasks.iter().flat_map(|it| std::iter::repeat(it).zip(&task_groups.all))
        {
            out.line("")?;
            stacks::write_task(&session, &tasks.stack(all[0], task_locals)?, all, out)?;
        }
        if tasks.is_some_and(|tasks| tasks.is_empty()) {
            out.line("")?;
            out.line("No parked fiber, suspended coroutine or future was found.")?;
        }
        for deadlock in &deadlocks {
            out.line("")?;
            out.write(Style::Error, &deadlock.text)?;
            out.line("")?;
        }
    }
    out.flush()?;
    Ok(Status::Fine)
}
