//! A crash and its memory as one HTML page. Internal to rookscope.
//!
//! The page loads nothing. What comes from the target is embedded as JSON, and the page's script
//! only ever makes text nodes of it.

mod memory;
mod redact;

pub use memory::Memory;
use serde::Serialize;

/// Everything that the page shows.
#[derive(Serialize)]
pub struct Page {
    pub program: String,
    /// What killed the program, and where.
    pub crash: Option<String>,
    pub facts: Vec<(&'static str, String)>,
    pub warnings: Vec<String>,
    /// Whether the page holds contents of the program's memory.
    pub has_values: bool,
    pub threads: Vec<Thread>,
    pub globals: Vec<Variable>,
    pub globals_left_out: usize,
    pub memory: Memory,
}

#[derive(Serialize)]
pub struct Thread {
    pub title: String,
    pub frames: Vec<Frame>,
    /// Says what is missing from `frames`.
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Frame {
    pub number: usize,
    pub address: String,
    pub text: String,
    pub locals: Vec<Variable>,
}

#[derive(Serialize)]
pub struct Variable {
    pub name: String,
    pub type_name: String,
    pub value: String,
}

impl Page {
    pub fn to_html(&self) -> String {
        let json = serde_json::to_string(self).expect("the page has only strings for keys");
        // Nothing in a script element may look like the start of a tag or a comment.
        let json = json.replace('<', "\\u003c");
        format!(
            include_str!("../page/page.html"),
            style = include_str!("../page/page.css"),
            data = json,
            script = concat!(
                include_str!("../page/elements.js"),
                include_str!("../page/treemap.js"),
                include_str!("../page/page.js"),
            ),
        )
    }
}
