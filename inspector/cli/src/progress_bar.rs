//! Shows how far long work has come.

use indicatif::{ProgressBar, ProgressStyle};
use rookscope_memory::Download;
use rookscope_session::Progress;
use std::sync::{Mutex, mpsc};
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
                bar.set_message(
                    Some(progress.stage()).filter(|it| !it.is_empty()).unwrap_or("Working"),
                );
                bar.set_position((progress.fraction() * STEPS as f64) as u64);
            }
            bar.finish_and_clear();
        });
        // Dropping the sender, also in a panic, ends the thread that draws the bar.
        let _running = finished;
        work(progress)
    })
}

/// Notes each download as it starts, and shows its progress if standard error is a terminal.
pub(crate) fn download_bar() -> impl Fn(Download) + Send + Sync {
    let shown = Mutex::new(None::<ProgressBar>);
    move |Download { title, received, total, has_ended }| {
        let Ok(mut shown) = shown.lock() else { return };
        if has_ended {
            shown.take().inspect(ProgressBar::finish_and_clear);
        } else if received == 0 {
            crate::output::note(format_args!("downloading {title}"));
            let template =
                if total.is_some() { "[{bar:40}] {bytes} of {total_bytes}" } else { "{bytes}" };
            let style = ProgressStyle::with_template(template).map(|it| it.progress_chars("=> "));
            let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
            *shown = Some(ProgressBar::new(total.unwrap_or(0)).with_style(style));
        } else if let Some(bar) = &*shown {
            bar.set_position(received);
        }
    }
}
