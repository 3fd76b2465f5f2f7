//! Takes over the terminal, runs the inspector in it, and gives it back whatever happens.

use std::io::{self, stdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{self, DisableMouseCapture, EnableMouseCapture, Event, KeyEventKind};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::style::Color;

use crate::app::{App, Request};
use crate::{Start, keys, task, window};

/// How long to wait for a key before drawing again, with and without work in the background.
/// Just after a key, its work may come in several short steps, each of which waits for a tick.
const EAGER_TICK: Duration = Duration::from_millis(2);
const EAGER_FOR: Duration = Duration::from_millis(60);
const BUSY_TICK: Duration = Duration::from_millis(20);
const IDLE_TICK: Duration = Duration::from_millis(200);

fn enter() -> io::Result<Terminal<CrosstermBackend<io::BufWriter<io::Stdout>>>> {
    terminal::enable_raw_mode()?;
    execute!(
        stdout(),
        EnterAlternateScreen,
        EnableMouseCapture,
        terminal::Clear(terminal::ClearType::All)
    )?;
    Terminal::new(CrosstermBackend::new(io::BufWriter::with_capacity(1 << 16, stdout())))
}

fn leave() {
    // If the terminal is gone, there is nothing to restore.
    let _ = execute!(stdout(), DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
    let _ = terminal::disable_raw_mode();
}

/// Gives the terminal back before a panic on any thread is reported, and then ends the program.
fn guard_against_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        leave();
        report(panic);
        std::process::exit(2);
    }));
}

/// Runs until the user quits.
pub fn run(start: Start) -> io::Result<()> {
    guard_against_panics();
    let outcome = interact(App::new(start));
    leave();
    outcome
}

fn interact(mut app: App) -> io::Result<()> {
    let (must_end, must_stop) =
        (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
        for (signal, flag) in
            [(SIGINT, &must_end), (SIGQUIT, &must_end), (SIGTERM, &must_end), (SIGTSTP, &must_stop)]
        {
            signal_hook::flag::register(signal, flag.clone())?;
        }
    }
    let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    // With NO_COLOR, crossterm would drop bold and reverse too, so we remove the colours ourselves.
    crossterm::style::force_color_output(true);
    let mut terminal = enter()?;
    let mut pressed = Instant::now();
    while !must_end.load(Relaxed) {
        // This is read before drawing, so that work that ends meanwhile is drawn at the next short tick.
        let was_busy = task::any_running();
        terminal.draw(|frame| {
            app.update(frame.area());
            window::draw(&app, frame);
            if !has_colour {
                frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
            }
        })?;
        let tick = match was_busy || task::any_running() {
            true if pressed.elapsed() < EAGER_FOR => EAGER_TICK,
            true => BUSY_TICK,
            false => IDLE_TICK,
        };
        if app.request.is_none() && event::poll(tick)? {
            pressed = Instant::now();
            match event::read()? {
                Event::Key(key) if key.kind != KeyEventKind::Release => app.press(key),
                Event::Mouse(mouse) if app.prompt.is_none() => {
                    keys::of_mouse(mouse).into_iter().for_each(|command| app.apply(command))
                }
                _ => {}
            }
        }
        match app.request.take().or(must_stop.swap(false, Relaxed).then_some(Request::Suspend)) {
            Some(Request::Quit) => break,
            Some(Request::Copy(text)) => {
                execute!(stdout(), CopyToClipboard::to_clipboard_from(text))?
            }
            #[cfg(unix)]
            Some(Request::Suspend) => {
                drop(terminal);
                leave();
                signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGTSTP)?;
                terminal = enter()?;
            }
            _ => {}
        }
    }
    Ok(())
}
