//! The four screens. Each takes commands, brings itself up to date, and draws.

mod heap;
mod heap_tables;
mod memory;
mod overview;
mod values;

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

    /// The keys that matter most here.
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
