//! Shows how far long work has come.

use indicatif::{ProgressBar, ProgressStyle};
use rookscope_session::Progress;
use std::sync::mpsc;
use std::time::Duration;

/// Runs `work`, with a progress bar if standard error is a terminal and it takes a while.
pub(crate) fn with_progress<T>(work: impl FnOnce(&Progress) -> T) -> T {
    const STEPS: u64 = 1000;
    let progress = &Progress::default();
    let (finished, wait) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{msg:20} [{bar:40}] {elapsed}");
            let bar = ProgressBar::new(STEPS).with_style(
                style.map_or(ProgressStyle::default_bar(), |it| it.progress_chars("=> ")),
            );
            while wait.recv_timeout(Duration::from_millis(150))
                == Err(mpsc::RecvTimeoutError::Timeout)
            {
                bar.set_message(progress.stage());
                bar.set_position((progress.fraction() * STEPS as f64) as u64);
            }
            bar.finish_and_clear();
        });
        // Dropping the sender, also in a panic, ends the thread that draws the bar.
        let _running = finished;
        work(progress)
    })
}
