//! The four screens.
//!
//! Each has the same three methods. `apply` changes its state for a command, `update` asks for the data
//! that it needs, and `draw` shows what has arrived. A row can lead to another screen through a [`Link`].
//! A new table about the heap needs only a [`View`] in `heap_tables`.

mod draft;
mod heap;
mod heap_tables;
mod memory;
mod overview;
mod values;

pub(crate) use draft::DraftView;
pub(crate) use heap::HeapScreen;
pub(crate) use heap_tables::View;
pub(crate) use memory::MemoryScreen;
pub(crate) use overview::OverviewScreen;
pub(crate) use values::ValuesScreen;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Screen {
    Overview,
    Values,
    Memory,
    Heap,
}

impl Screen {
    pub(crate) const ALL: [Screen; 4] =
        [Screen::Overview, Screen::Values, Screen::Memory, Screen::Heap];

    /// The keys that the bottom line lists for this screen.
    pub(crate) fn hints(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Screen::Overview => &[
                ("Enter", "go to"),
                (":", "evaluate"),
                ("L", "leaks"),
                ("S", "slack"),
                ("P", "problems"),
            ],
            Screen::Values => &[
                ("f", "follow"),
                ("[", "jump"),
                ("/", "filter"),
                (":", "evaluate"),
                ("r", "raw"),
                ("y", "copy"),
                ("x", "export"),
                ("d", "draft"),
            ],
            Screen::Memory => {
                &[("Enter", "object or owned block"), ("f", "follow word"), ("Bksp", "back")]
            }
            Screen::Heap => &[
                ("Enter", "drill down"),
                ("Bksp", "back"),
                ("b", "next view"),
                ("v", "value"),
                ("m", "baseline"),
                ("F", "find"),
            ],
        }
    }
}

/// Where a row of one screen leads on another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    /// A row of the tree of values.
    Row(Vec<u64>),
    Expression(String),
    Address(u64),
    /// A row of the heap by tag, or that whole table.
    Tag(Option<String>),
}
