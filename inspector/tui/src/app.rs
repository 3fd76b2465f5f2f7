//! The inspector's state, and what each command does to it.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use crossterm::event::KeyEvent;
use ratatui::layout::Rect;
use rookscope_heap::By;

use crate::keys::{self, Command};
use crate::model::Model;
use crate::prompt::{Outcome, Prompt, Question};
use crate::screens::{HeapScreen, Link, MemoryScreen, OverviewScreen, Screen, ValuesScreen, View};
use crate::task::{Control, Task, finished};
use crate::tree::Item;
use crate::{Start, frame};

/// What only the terminal can do.
pub(crate) enum Request {
    Copy(String),
    Suspend,
    Quit,
}

/// How something that the user asked for has ended.
enum Done {
    Say(String),
    Select(Vec<u64>),
    Copy(String),
    Show(String, crate::session::Scope),
    /// The prompt comes back, with the mistake.
    Retry(Box<Prompt>, String),
}

pub(crate) struct App {
    pub(crate) model: Model,
    pub(crate) screen: Screen,
    /// The screens from which links were followed.
    came_from: Vec<Screen>,
    pub(crate) overview: OverviewScreen,
    pub(crate) values: ValuesScreen,
    pub(crate) memory: MemoryScreen,
    pub(crate) heap: HeapScreen,
    pub(crate) prompt: Option<Prompt>,
    pub(crate) shows_help: bool,
    pub(crate) message: Option<String>,
    errand: Option<Task<Done>>,
    pub(crate) request: Option<Request>,
}

impl App {
    pub(crate) fn new(start: Start) -> App {
        App {
            model: Model::new(start),
            screen: Screen::Overview,
            came_from: Vec::new(),
            overview: OverviewScreen::default(),
            values: ValuesScreen::new(),
            memory: MemoryScreen::default(),
            heap: HeapScreen::new(View::By(By::Tag)),
            prompt: None,
            shows_help: false,
            message: None,
            errand: None,
            request: None,
        }
    }

    pub(crate) fn has_errand(&self) -> bool {
        self.errand.is_some()
    }

    pub(crate) fn press(&mut self, key: KeyEvent) {
        let command = keys::of_key(key);
        let Some(mut prompt) = self.prompt.take_if(|_| command != Some(Command::Suspend)) else {
            return command.into_iter().for_each(|command| self.apply(command));
        };
        self.message = None;
        match prompt.press(key, &self.model.session) {
            Outcome::Typing => self.prompt = Some(prompt),
            Outcome::Answered => self.answer(prompt),
            Outcome::Dismissed => {}
        }
    }

    pub(crate) fn apply(&mut self, command: Command) {
        self.message = None;
        if std::mem::take(&mut self.shows_help) && !matches!(command, Command::Suspend) {
            return;
        }
        let position = Screen::ALL.iter().position(|&screen| screen == self.screen).unwrap_or(0);
        match command {
            Command::Quit => self.request = Some(Request::Quit),
            Command::Suspend => self.request = Some(Request::Suspend),
            Command::Help => self.shows_help = true,
            Command::Show(screen) => self.show(screen),
            Command::NextScreen(step) => {
                self.show(Screen::ALL[(position as isize + step).rem_euclid(4) as usize])
            }
            Command::Click { column, row: 0 } => {
                frame::screen_at(column).into_iter().for_each(|screen| self.show(screen));
            }
            Command::ShowView(view) => {
                self.heap = HeapScreen::new(view);
                self.go(Screen::Heap);
            }
            Command::Escape if self.errand.take().is_some() => {
                self.message = Some("Cancelled".into())
            }
            Command::Escape | Command::Back => self.go_back(),
            Command::Refresh => self.model.refresh(),
            Command::Interval => {
                self.ask(Question::Interval, if self.model.interval.is_some() { "0" } else { "2" })
            }
            Command::Mark => {
                let said = if self.model.mark() {
                    "This is the baseline now. D shows what grows"
                } else {
                    "The heap has not been analysed yet"
                };
                self.message = Some(said.into());
            }
            Command::ToggleAnalysis => self.model.toggle_analysis(),
            Command::Evaluate => {
                let selected = self.values.selection().filter(|_| self.screen == Screen::Values);
                self.ask(
                    Question::Expression(selected.map_or(self.model.scope, |item| item.scope)),
                    "",
                );
            }
            Command::Click { column, row } => self.pass_on(Command::Click { column, row: row - 1 }),
            command => self.pass_on(command),
        }
    }

    fn pass_on(&mut self, command: Command) {
        let mut link = None;
        match self.screen {
            Screen::Overview => link = self.overview.apply(command),
            Screen::Values => self.apply_to_values(command),
            Screen::Memory => self.memory.apply(command),
            Screen::Heap => link = self.heap.apply(command),
        }
        match link {
            Some(Link::Row(path)) => {
                self.values.reveal(path);
                self.go(Screen::Values);
            }
            Some(Link::Expression(text)) => {
                self.evaluate(Prompt::new(Question::Expression(self.model.scope), text))
            }
            Some(Link::Address(address)) => {
                self.memory.show_address(address);
                self.go(Screen::Memory);
            }
            Some(Link::Tag(tag)) => {
                self.heap = HeapScreen::new(View::By(By::Tag));
                tag.into_iter().for_each(|tag| self.heap.drill(tag));
                self.go(Screen::Heap);
            }
            None => {}
        }
    }

    fn apply_to_values(&mut self, command: Command) {
        let value = self.values.selection().filter(|item| item.value().is_some()).cloned();
        match (command, self.values.container(), value) {
            (Command::Jump, Some((path, item)), _) => self.ask(Question::Jump(path, item), ""),
            (Command::Filter, Some((path, _)), _) => self.ask(Question::Filter(path), ""),
            (Command::Export, _, Some(item)) => {
                let words: Vec<_> = item
                    .expression
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .filter(|word| !word.is_empty())
                    .collect();
                let name = format!("{}.json", words.join("."));
                self.ask(Question::Export(item), &name);
            }
            (Command::Copy, _, Some(item)) => {
                let copy = move |_: &Control| {
                    item.checked_expression()
                        .map_or(Done::Say("No expression gives this value".into()), Done::Copy)
                };
                self.errand = Some(Task::start(copy));
            }
            (Command::Export | Command::Copy, _, None) => {
                self.message = Some("Select a value first".into())
            }
            _ => self.values.apply(command),
        }
    }

    fn show(&mut self, screen: Screen) {
        self.memory.show_selection();
        (self.screen, self.came_from) = (screen, Vec::new());
    }

    fn go(&mut self, screen: Screen) {
        self.came_from.extend((screen != self.screen).then_some(self.screen));
        self.screen = screen;
    }

    fn go_back(&mut self) {
        let has_stayed = match self.screen {
            Screen::Overview => false,
            Screen::Values => self.values.go_back(),
            Screen::Memory => self.memory.go_back(!self.came_from.is_empty()),
            Screen::Heap => self.heap.go_back(),
        };
        if !has_stayed {
            self.screen = self.came_from.pop().unwrap_or(if self.screen == Screen::Memory {
                Screen::Values
            } else {
                self.screen
            });
        }
    }

    fn ask(&mut self, question: Question, suggestion: &str) {
        self.prompt = Some(Prompt::new(question, suggestion.into()));
    }

    fn evaluate(&mut self, prompt: Prompt) {
        let Question::Expression(scope) = prompt.question else { return };
        let (session, text) = (
            self.model.session.clone(),
            format!("{}{}", prompt.before, prompt.after).trim().to_owned(),
        );
        self.errand = Some(Task::start(move |_| match session.evaluate(&text, scope) {
            Ok(_) => Done::Show(text, scope),
            Err(mistake) => Done::Retry(Box::new(prompt), mistake),
        }));
    }

    fn answer(&mut self, prompt: Prompt) {
        let text = format!("{}{}", prompt.before, prompt.after).trim().to_owned();
        match prompt.question {
            Question::Filter(path) => {
                self.values.filter(&path, Some(text).filter(|words| !words.is_empty()))
            }
            _ if text.is_empty() => {}
            Question::Expression(_) => self.evaluate(prompt),
            Question::Jump(path, item) => {
                self.errand = Some(Task::start(move |control| {
                    match item.find(text.trim_matches(['[', ']']), control) {
                        Some(position) => Done::Select([path, vec![position]].concat()),
                        None => Done::Say(format!("{} has no [{text}]", item.name)),
                    }
                }));
            }
            Question::Export(item) => {
                self.errand = Some(Task::start(move |control| {
                    Done::Say(match export(&item, Path::new(&text), control) {
                        Ok(false) => format!("Wrote {text}"),
                        Ok(true) => {
                            format!("Wrote {text}. Parts that cannot be read are marked \"$error\"")
                        }
                        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                            format!("{text} exists. Choose another name")
                        }
                        Err(error) => format!("Cannot write {text}: {error}"),
                    })
                }));
            }
            Question::Interval => match text
                .parse()
                .ok()
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            {
                Some(interval) => {
                    self.model.interval = Some(interval).filter(|interval| !interval.is_zero())
                }
                None => self.message = Some(format!("{text} is no number of seconds")),
            },
        }
    }

    /// Brings everything that is shown up to date, for a terminal of this size.
    pub(crate) fn update(&mut self, size: Rect) {
        self.model.update();
        match finished(&mut self.errand) {
            Some(Done::Say(message)) => self.message = Some(message),
            Some(Done::Select(path)) => {
                self.values.filter(&path[..path.len() - 1], None);
                self.values.select(path);
            }
            Some(Done::Copy(text)) => {
                (self.message, self.request) =
                    (Some(format!("Copied {text}")), Some(Request::Copy(text)))
            }
            Some(Done::Show(text, scope)) => {
                self.values.add_expression(text, scope);
                self.go(Screen::Values);
            }
            Some(Done::Retry(prompt, mistake)) => {
                (self.prompt, self.message) = (Some(*prompt), Some(mistake))
            }
            None => {}
        }
        self.prompt.iter_mut().for_each(Prompt::update);
        let area = frame::body(self, size);
        match self.screen {
            Screen::Overview => self.overview.update(&self.model, area),
            Screen::Values => self.values.update(&self.model, area),
            Screen::Memory => {
                self.values.update(&self.model, area);
                self.memory.update(&self.model, self.values.selection(), area);
            }
            Screen::Heap => self.heap.update(&self.model, area),
        }
    }
}

/// Writes a new file, whole or not at all. Returns whether some of the value could not be read.
fn export(item: &Item, path: &Path, control: &Control) -> io::Result<bool> {
    struct Cancellable<'a>(&'a std::fs::File, &'a Control);
    impl Write for Cancellable<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            if self.1.is_cancelled() {
                Err(io::Error::other("cancelled"))
            } else {
                self.0.write(bytes)
            }
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }
    let value = item.value().ok_or(io::ErrorKind::InvalidInput)?;
    let file = tempfile::NamedTempFile::new_in(
        Path::new(".").join(path).parent().unwrap_or(Path::new(".")),
    )?;
    let mut out = Cancellable(file.as_file(), control);
    let has_errors = item.session.inspector.export(value, &mut out)?;
    out.write_all(b"\n")?;
    file.as_file().sync_data()?;
    rookscope_memory::measure_files();
    if let Some(shrunk) = rookscope_memory::shrunk_file() {
        return Err(io::Error::other(format!("{} shrank", shrunk.display())));
    }
    file.persist_noclobber(path).map(|_| has_errors).map_err(|failure| failure.error)
}
