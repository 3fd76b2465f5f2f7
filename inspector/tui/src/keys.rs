//! Translates keys and the mouse into commands, and moves a cursor through a list.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use crate::screens::{Screen, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Motion {
    Lines(i64),
    HalfPages(i64),
    First,
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Command {
    Move(Motion),
    Left,
    Right,
    Enter,
    Back,
    Escape,
    Click { column: u16, row: u16 },
    Show(Screen),
    NextScreen(isize),
    ShowView(View),
    NextView(isize),
    ShowValue,
    Follow,
    Jump,
    Filter,
    Find,
    Evaluate,
    Raw,
    Copy,
    Export,
    Draft,
    Refresh,
    Interval,
    MoveBaseline,
    ToggleAnalysis,
    Help,
    Suspend,
    Quit,
}

pub(crate) fn of_key(key: KeyEvent) -> Option<Command> {
    use Command::*;
    use KeyCode::Char;
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        return Some(match key.code {
            Char('c') => Quit,
            Char('z') => Suspend,
            Char('d') => Move(Motion::HalfPages(1)),
            Char('u') => Move(Motion::HalfPages(-1)),
            Char('f') => Move(Motion::HalfPages(2)),
            Char('b') => Move(Motion::HalfPages(-2)),
            Char('h' | 'o') => Back,
            _ => return None,
        });
    }
    Some(match key.code {
        KeyCode::Down | Char('j') => Move(Motion::Lines(1)),
        KeyCode::Up | Char('k') => Move(Motion::Lines(-1)),
        KeyCode::PageDown => Move(Motion::HalfPages(2)),
        KeyCode::PageUp => Move(Motion::HalfPages(-2)),
        KeyCode::Home | Char('g') => Move(Motion::First),
        KeyCode::End | Char('G') => Move(Motion::Last),
        KeyCode::Left | Char('h') => Left,
        KeyCode::Right | Char('l') => Right,
        KeyCode::Enter | Char(' ') => Enter,
        KeyCode::Backspace => Back,
        KeyCode::Esc => Escape,
        KeyCode::Tab => NextScreen(1),
        KeyCode::BackTab => NextScreen(-1),
        Char(digit @ '1'..='4') => Show(Screen::ALL[digit as usize - '1' as usize]),
        Char('b') => NextView(1),
        Char('B') => NextView(-1),
        Char('L') => ShowView(View::Leaks),
        Char('S') => ShowView(View::Slack),
        Char('P') => ShowView(View::Problems),
        Char('D') => ShowView(View::Growth),
        Char('v') => ShowValue,
        Char('f') => Follow,
        Char('[') => Jump,
        Char('/') => Filter,
        Char('F') => Find,
        Char(':' | 'e') => Evaluate,
        Char('r') => Raw,
        Char('y') => Copy,
        Char('x') => Export,
        Char('d') => Draft,
        KeyCode::F(5) | Char('R') => Refresh,
        Char('i') => Interval,
        Char('m') => MoveBaseline,
        Char('c') => ToggleAnalysis,
        KeyCode::F(1) | Char('?') => Help,
        Char('q') => Quit,
        _ => return None,
    })
}

pub(crate) fn of_mouse(mouse: MouseEvent) -> Option<Command> {
    Some(match mouse.kind {
        MouseEventKind::ScrollDown => Command::Move(Motion::Lines(3)),
        MouseEventKind::ScrollUp => Command::Move(Motion::Lines(-3)),
        MouseEventKind::Down(MouseButton::Left) => {
            Command::Click { column: mouse.column, row: mouse.row }
        }
        _ => return None,
    })
}

/// The help screen. An entry without keys is a heading.
pub(crate) const HELP: [&[(&str, &str)]; 2] = [
    &[
        ("", "Everywhere"),
        ("1-4 Tab", "change screen"),
        ("↑↓ j k", "move; or the wheel, a click"),
        ("PgUp PgDn", "by a page"),
        ("g G", "to the first, the last"),
        ("→ l  ← h", "open, close"),
        ("Enter", "open or go to"),
        ("Bksp Esc", "go back; Esc also cancels"),
        (": e", "evaluate; Tab completes"),
        ("c", "stop or start heap analysis"),
        ("q Ctrl-C", "quit; Ctrl-Z suspends"),
        ("", ""),
        ("", "Live"),
        ("R F5", "read the target again"),
        ("i", "do so at an interval"),
        ("m", "make now the baseline"),
    ],
    &[
        ("", "Values"),
        ("f", "follow a pointer, zoom in"),
        ("[", "jump to an index or key"),
        ("/", "filter"),
        ("r", "raw or laid-out"),
        ("y", "copy the expression"),
        ("x", "export as JSON"),
        ("d", "draft a layout for its type"),
        ("", ""),
        ("", "Memory"),
        ("Enter", "the object, what it owns"),
        ("f", "follow the word at the cursor"),
        ("", ""),
        ("", "Heap"),
        ("b B", "next, previous view"),
        ("L S P D", "leaks, slack, problems, growth"),
        ("v", "show the row's value"),
        ("F", "find objects or text"),
    ],
];

/// A selected line of a list, and the first line shown.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    pub(crate) at: u64,
    pub(crate) top: u64,
    pub(crate) height: u64,
}

impl Cursor {
    pub(crate) fn apply(&mut self, motion: Motion, count: u64) {
        let at = match motion {
            Motion::Lines(lines) => self.at.saturating_add_signed(lines),
            Motion::HalfPages(halves) => {
                let lines = halves * self.height as i64 / 2;
                self.top = self.top.saturating_add_signed(lines);
                self.at.saturating_add_signed(lines)
            }
            Motion::First => 0,
            Motion::Last => u64::MAX,
        };
        self.at = at.min(count.saturating_sub(1));
    }

    /// Selects the line shown in `row`. True if it was selected already, which opens it.
    pub(crate) fn click(&mut self, row: Option<u16>, count: u64) -> bool {
        let line = row.map(u64::from).filter(|&row| row < self.height).map(|row| self.top + row);
        line.filter(|&line| line < count)
            .is_some_and(|line| std::mem::replace(&mut self.at, line) == line)
    }

    /// Scrolls so that the selection is among `height` lines.
    pub(crate) fn fit(&mut self, count: u64, height: u16) {
        self.height = height.max(1).into();
        self.at = self.at.min(count.saturating_sub(1));
        self.top = self
            .top
            .min(count.saturating_sub(self.height))
            .clamp(self.at.saturating_sub(self.height - 1), self.at);
    }

    pub(crate) fn shown(&self, count: u64) -> std::ops::Range<u64> {
        self.top..self.top.saturating_add(self.height).min(count)
    }
}
