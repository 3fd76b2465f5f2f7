//! The inspector's state, and what each command does to it.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use crossterm::event::KeyEvent;
use ratatui::layout::Rect;
use rookscope_memory::AtomicFile;
use rookscope_session::draft::Draft;
use rookscope_session::heap::By;
use rookscope_session::tree::Node;
use rookscope_session::{Progress, Scope};

use crate::keys::{self, Command};
use crate::model::Model;
use crate::prompt::{Outcome, Prompt, Question};
use crate::screens::{
    DraftView, HeapScreen, Link, MemoryScreen, OverviewScreen, Screen, ValuesScreen, View,
};
use crate::task::{Task, finished};
use crate::{Start, window};

/// Something that the main loop must do, because it has the terminal.
pub(crate) enum Request {
    Copy(String),
    Suspend,
    Quit,
}

/// What to do when an action has finished.
enum Finished {
    Message(String),
    Select(Vec<u64>),
    Copy(String),
    Show(String, Scope),
    Draft(Draft),
    /// Show the prompt again, with this message about the mistake in it.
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
    pub(crate) draft: Option<DraftView>,
    pub(crate) message: Option<String>,
    /// What the user last asked for, while it is running: an evaluation, a jump, a copy or an export.
    action: Option<Task<Finished>>,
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
            draft: None,
            message: None,
            action: None,
            request: None,
        }
    }

    pub(crate) fn is_working(&self) -> bool {
        self.action.is_some()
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
            _ if self.draft.is_some() => self.apply_to_draft(command),
            Command::Show(screen) => self.show(screen),
            Command::NextScreen(step) => {
                self.show(Screen::ALL[(position as isize + step).rem_euclid(4) as usize])
            }
            Command::Click { column, row: 0 } => {
                window::screen_at(column).into_iter().for_each(|screen| self.show(screen));
            }
            Command::ShowView(view) => {
                self.heap = HeapScreen::new(view);
                self.go(Screen::Heap);
            }
            Command::Escape if self.action.take().is_some() => {
                self.message = Some("Cancelled".into())
            }
            Command::Escape | Command::Back => self.go_back(),
            Command::Refresh => self.model.refresh(),
            Command::Interval => {
                self.ask(Question::Interval, if self.model.interval.is_some() { "0" } else { "2" })
            }
            Command::MoveBaseline => {
                let said = if self.model.move_baseline() {
                    "This is the baseline now. D shows what grows"
                } else {
                    "The heap has not been analysed yet"
                };
                self.message = Some(said.into());
            }
            Command::Find => self.ask(Question::Find, ""),
            Command::ToggleAnalysis => self.model.toggle_analysis(),
            Command::Evaluate => {
                let selected = self.values.selection().filter(|_| self.screen == Screen::Values);
                self.ask(
                    Question::Expression(selected.map_or(self.model.scope, |node| node.scope)),
                    "",
                );
            }
            Command::Click { column, row } => {
                self.apply_to_screen(Command::Click { column, row: row - 1 })
            }
            command => self.apply_to_screen(command),
        }
    }

    fn apply_to_screen(&mut self, command: Command) {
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

    fn apply_to_draft(&mut self, command: Command) {
        let Some(view) = &mut self.draft else { return };
        match (command, view.draft.layout().map(String::from)) {
            (Command::Move(motion), _) => view.scroll(motion),
            (Command::Export, Some(layout)) => {
                self.ask(Question::SaveDraft(layout), "draft.layout")
            }
            (Command::Copy, Some(layout)) => {
                self.message = Some("Copied the layout".into());
                self.request = Some(Request::Copy(layout));
            }
            (Command::Escape | Command::Back | Command::Draft, _) => self.draft = None,
            (Command::Show(_) | Command::NextScreen(_), _) => {
                self.draft = None;
                self.apply(command);
            }
            _ => {}
        }
    }

    fn apply_to_values(&mut self, command: Command) {
        let value = self.values.selection().filter(|node| node.value().is_some()).cloned();
        match (command, self.values.container(), value) {
            (Command::Jump, Some((path, node)), _) => self.ask(Question::Jump(path, node), ""),
            (Command::Filter, Some((path, _)), _) => self.ask(Question::Filter(path), ""),
            (Command::Export, _, Some(node)) => {
                let words: Vec<_> = node
                    .expression
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .filter(|word| !word.is_empty())
                    .collect();
                let name = format!("{}.json", words.join("."));
                self.ask(Question::Export(node), &name);
            }
            (Command::Copy, _, Some(node)) => {
                let copy = move |_: &Progress| {
                    node.checked_expression().map_or(
                        Finished::Message("No expression gives this value".into()),
                        Finished::Copy,
                    )
                };
                self.action = Some(Task::start(copy));
            }
            (Command::Draft, _, Some(node)) => {
                let draft = move |progress: &Progress| match node
                    .value()
                    .map(|value| node.session.draft(value, progress))
                {
                    Some(Ok(draft)) => Finished::Draft(draft),
                    Some(Err(error)) => Finished::Message(error.one_line()),
                    None => Finished::Message("Select a value first".into()),
                };
                self.action = Some(Task::start(draft));
            }
            (Command::Export | Command::Copy | Command::Draft, _, None) => {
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
        self.action = Some(Task::start(move |_| match session.evaluate(&text, scope) {
            Ok(_) => Finished::Show(text, scope),
            Err(mistake) => Finished::Retry(Box::new(prompt), mistake.one_line()),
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
            Question::Find => {
                self.heap = HeapScreen::new(View::Find);
                self.heap.drill(text);
                self.go(Screen::Heap);
            }
            Question::Jump(path, node) => {
                self.action = Some(Task::start(move |progress| {
                    match node.find(text.trim_matches(['[', ']']), progress) {
                        Some(position) => Finished::Select([path, vec![position]].concat()),
                        None => Finished::Message(format!("{} has no [{text}]", node.name)),
                    }
                }));
            }
            Question::Export(node) => {
                self.action = Some(Task::start(move |progress| {
                    Finished::Message(match export(&node, Path::new(&text), progress) {
                        Ok(false) => format!("Wrote {text}"),
                        Ok(true) => {
                            format!("Wrote {text}. Parts that cannot be read are marked \"$error\"")
                        }
                        Err(error) => cannot_write(&text, &error),
                    })
                }));
            }
            Question::SaveDraft(layout) => {
                self.message = Some(match save(&layout, Path::new(&text)) {
                    Ok(()) => format!("Wrote {text}. Give it with --layout"),
                    Err(error) => cannot_write(&text, &error),
                });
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
        match finished(&mut self.action) {
            Some(Finished::Message(message)) => self.message = Some(message),
            Some(Finished::Select(path)) => {
                self.values.filter(&path[..path.len() - 1], None);
                self.values.select(path);
            }
            Some(Finished::Copy(text)) => {
                (self.message, self.request) =
                    (Some(format!("Copied {text}")), Some(Request::Copy(text)))
            }
            Some(Finished::Show(text, scope)) => {
                self.values.add_expression(text, scope);
                self.go(Screen::Values);
            }
            Some(Finished::Draft(draft)) => self.draft = Some(DraftView::new(draft)),
            Some(Finished::Retry(prompt, mistake)) => {
                (self.prompt, self.message) = (Some(*prompt), Some(mistake))
            }
            None => {}
        }
        self.prompt.iter_mut().for_each(Prompt::update);
        let area = window::body(self, size);
        self.draft.iter_mut().for_each(|draft| draft.update(area));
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

fn cannot_write(name: &str, error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::AlreadyExists => format!("{name} exists. Choose another name"),
        _ => format!("Cannot write {name}: {error}"),
    }
}

/// Writes text to a new file, whole or not at all.
fn save(text: &str, path: &Path) -> io::Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(text.as_bytes())?;
    file.commit_new()
}

/// Writes a new file, whole or not at all. Returns whether some of the value could not be read.
fn export(node: &Node, path: &Path, progress: &Progress) -> io::Result<bool> {
    let value = node.value().ok_or(io::ErrorKind::InvalidInput)?;
    let mut file = AtomicFile::create_private(path)?;
    let has_errors = node
        .session
        .export(&node.expression, value, &mut file, progress)
        .map_err(io::Error::other)?;
    file.write_all(b"\n")?;
    file.sync()?;
    file.commit_new().map(|()| has_errors)
}
