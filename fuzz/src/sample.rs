//! The crashes that `seeds.py` lays out, each in a folder of its own.

use crate::alone::without_libraries;
use crate::{Victim, exercise};
use rookscope_memory::{OpenError, Options};
use rookscope_schema::Schema;
use rookscope_values::Inspector;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Sample {
    /// The one file that is damaged.
    pub victim: Victim,
    /// The offsets in it at which damage is likely to be noticed.
    pub locations: Vec<usize>,
    /// Expressions that have a value while nothing is damaged.
    pub expressions: Vec<String>,
    target: PathBuf,
    options: Options,
    schema: Schema,
}

/// The samples of the running target, in order of name.
pub fn samples() -> Vec<Sample> {
    let home = std::env::var_os("ROOKSCOPE_FUZZ_SAMPLES").expect("start this with fuzz/run");
    let mut folders: Vec<_> = fs::read_dir(home).unwrap().map(|it| it.unwrap().path()).collect();
    folders.sort();
    folders.iter().map(|folder| Sample::load(folder)).collect()
}

/// The one of `all` that a byte of input chooses.
pub fn pick<T>(all: &[T], choice: u8) -> &T {
    &all[usize::from(choice) % all.len()]
}

impl Sample {
    fn load(folder: &Path) -> Sample {
        let present = |name| Some(folder.join(name)).filter(|path| path.exists());
        let text = |name| fs::read_to_string(folder.join(name)).unwrap();
        let layouts = Vec::from_iter(present("layout"));
        let (schema, _) = rookscope_session::layouts::load(&layouts, true).unwrap();
        let width = text("width").parse().unwrap();
        Sample {
            victim: Victim::new(&folder.join("intact"), &folder.join("victim"), width),
            locations: text("locations").lines().map(|line| line.parse().unwrap()).collect(),
            expressions: text("expressions").lines().map(Into::into).collect(),
            target: folder.join("target"),
            options: Options {
                exe: present("exe"),
                symbols: vec![folder.join("symbols")],
                ..Options::default()
            },
            schema,
        }
    }

    /// The files stay mapped, so later damage to their bytes shows through.
    pub fn open(&self) -> Result<Arc<Inspector>, OpenError> {
        self.open_with(true)
    }

    fn open_with(&self, libraries: bool) -> Result<Arc<Inspector>, OpenError> {
        let target = rookscope_memory::open(&self.target, &self.options)?;
        let target = if libraries { target } else { without_libraries(target) };
        Ok(Arc::new(Inspector::new(target, &self.options, self.schema.clone()).unwrap()))
    }

    /// Opens the sample afresh with `changes` made, and runs the command that `choice` picks.
    ///
    /// One input in eight gets the libraries too.
    pub fn reopen_damaged(&self, choice: u8, changes: &[u8]) {
        let libraries = changes.iter().fold(0, |all, byte| all ^ byte) < 32;
        self.victim.damaged(&self.locations, changes, || match self.open_with(libraries) {
            Ok(inspector) => exercise::any(&inspector, &self.expressions, choice),
            Err(error) => drop(error.to_string()),
        });
    }
}
