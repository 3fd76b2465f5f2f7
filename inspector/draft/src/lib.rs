//! Writes a container's layout from its debug info and its instances. Internal to rookscope.
//!
//! A *reading* gives some of a type's members a role: this pointer leads to the items, that integer
//! counts them. [`draft`] lists the readings that the members' types allow, tries each on every
//! instance in the target, and writes the best of those that fit as a layout.
//!
//! - **Memory decides.** Names only rank readings that memory cannot tell apart, and then the draft
//!   says that it is unsure.
//! - **Every member must be accounted for.** One that a reading leaves out may be what makes it wrong,
//!   such as the front of a ring that has not moved yet. So it is a doubt.
//! - **What is printed has been run.** The text is parsed and bound as the user's file would be, and
//!   must give the items that the reading found.
//!
//! | Module | Its job |
//! |---|---|
//! | `instances` | Finds the objects of the type, and of its template's other instantiations |
//! | `slots`, `template` | Flatten a type into its scalar members; generalise its name |
//! | `sample` | Holds each instance's values, and tries a reading on them all |
//! | `array`, `linked` | The readings: items side by side, and items in nodes |
//! | `table` | Recognises hash tables, which would otherwise pass for arrays |
//! | `reading`, `choose` | What all readings have in common; which one wins, and with what doubts |
//! | `write`, `verify` | Write the layout's text; run it |
//!
//! To add a shape, write a module that gives `Candidate`s, and call it from `choose`.
#![forbid(unsafe_code)]

mod array;
mod choose;
mod hints;
mod instances;
mod linked;
mod reading;
mod sample;
mod slots;
mod table;
mod template;
mod types;
mod verify;
mod write;

use std::ops::Range;

use rookscope_symbols::Kind;
use rookscope_values::{Inspector, Value};
use serde::Serialize;

use crate::instances::Found;
use crate::sample::Sample;

/// What drafting needs to know about the heap. Where the allocator is unknown, there are no blocks.
pub trait Blocks {
    /// The usable bytes of the block in use that holds `address`.
    fn block_at(&self, address: u64) -> Option<Range<u64>>;
    fn is_freed(&self, address: u64) -> bool;
}

/// A layout for one type, or the reason why there is none.
#[derive(Clone, Debug, Serialize)]
pub struct Draft {
    #[serde(rename = "type")]
    pub type_name: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// In JSON, the key `confidence` is `sure`, `unsure` or `none`.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "confidence", rename_all = "lowercase")]
pub enum Outcome {
    /// One reading fits every instance, accounts for every member, and has no equal.
    Sure { layout: String },
    /// The layout fits every instance, but may be wrong. Its comments repeat the doubts.
    Unsure { layout: String, doubts: Vec<String> },
    /// `reason` is a clause in lower case.
    #[serde(rename = "none")]
    Declined { reason: String },
}

impl Draft {
    /// The text of a layout file, with the evidence in comments.
    pub fn layout(&self) -> Option<&str> {
        match &self.outcome {
            Outcome::Sure { layout } | Outcome::Unsure { layout, .. } => Some(layout),
            Outcome::Declined { .. } => None,
        }
    }
}

/// The target, as every module needs it.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) inspector: &'a Inspector,
    pub(crate) blocks: &'a dyn Blocks,
    pub(crate) is_cancelled: &'a dyn Fn() -> bool,
}

/// Drafts a layout for the type of `value`, or of what it points at. Any layout that the type has
/// already plays no part. Once `is_cancelled` says so, the work ends early and the result means nothing.
pub fn draft(
    inspector: &Inspector,
    value: &Value,
    blocks: &dyn Blocks,
    is_cancelled: &dyn Fn() -> bool,
) -> Draft {
    let context = Context { inspector, blocks, is_cancelled };
    let symbols = inspector.symbols();
    let mut value = inspector.resolve(value);
    if let Kind::Pointer(_) = symbols.ty(symbols.strip(value.ty)).kind
        && let rookscope_values::Shape::Pointer { target: Some(target), .. } =
            inspector.raw_shape(&value)
    {
        value = inspector.resolve(&target);
    }
    let type_name = template::name_of(symbols, value.ty).to_owned();
    let outcome = outcome(context, &value).unwrap_or_else(|reason| Outcome::Declined { reason });
    Draft { type_name, outcome }
}

fn outcome(context: Context, value: &Value) -> Result<Outcome, String> {
    let symbols = context.inspector.symbols();
    match symbols.ty(symbols.strip(value.ty)).as_record() {
        Some(record) if record.is_declaration => Err("the debug info only declares it")?,
        Some(_) if value.length().is_none() => {}
        _ => Err("it is not a struct or a class")?,
    }
    let address = value.address().ok_or("this value is not in memory")?;
    let named = Found { ty: symbols.strip(value.ty), address, is_certain: true };
    let name = template::name_of(symbols, value.ty);
    let (mut found, is_cut_short) = instances::find(context, named, name);

    let attempt = |found: &[Found], is_general: bool| {
        let sample = Sample::new(context, value.ty, found)?;
        write::layout(&sample, &choose::best(&sample)?, is_general, is_cut_short)
    };
    attempt(&found, true).or_else(|reason| {
        // Another instantiation may be a specialisation that gives the same members other roles.
        let count = found.len();
        found.retain(|it| it.ty == named.ty);
        if found.len() < count { attempt(&found, false) } else { Err(reason) }
    })
}
