//! What every reading offers: its rank among the others and, if it wins, its layout.

use std::cmp::Reverse;

use crate::sample::{Misfits, Sample};

/// How many items of each instance the finished layout is checked on.
pub(crate) const CHECKED_ITEMS: usize = 256;

/// The [`Evidence::proof`] of one fact that is unlikely to be chance, such as a block of just the size
/// that the capacity needs.
pub(crate) const STRONG: u8 = 2;

/// What memory and types say for a reading. Greater is better, and the fields count in their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Evidence {
    pub(crate) proof: u8,
    /// How many nodes it reaches.
    pub(crate) nodes: u64,
    /// Whether the items have the type that the template's arguments promise.
    pub(crate) has_promised_items: bool,
    pub(crate) unexplained: Reverse<usize>,
    /// How many instances contradict it, of those that may not have been constructed.
    pub(crate) excused: Reverse<usize>,
    /// Whether no item holds a pointer that leads nowhere.
    pub(crate) has_sound_items: bool,
    /// In how many instances its items are exactly the elements that are in use.
    pub(crate) exact: usize,
}

/// What decides between readings with equal evidence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Preference {
    /// How many members have a name that suits their role, less those whose name suits another.
    pub(crate) names: i32,
    /// How many items look unused, and how many unused elements look like items.
    pub(crate) oddities: Reverse<usize>,
    pub(crate) complexity: Reverse<u8>,
}

/// A reading that fits all the instances, or nearly all.
pub(crate) struct Candidate<'a> {
    pub(crate) evidence: Evidence,
    pub(crate) preference: Preference,
    /// Whether there is evidence for it. That no instance contradicts it is not enough.
    pub(crate) is_credible: bool,
    /// Equal for readings that find the same items in every instance.
    pub(crate) fingerprint: u64,
    /// The slots that have a role in it.
    pub(crate) explained: Vec<usize>,
    /// The positions of the instances that it fits.
    pub(crate) fitted: Vec<usize>,
    pub(crate) misfits: Misfits,
    pub(crate) reading: Box<dyn Reading + 'a>,
}

pub(crate) trait Reading {
    /// A noun phrase that names the members and their roles.
    fn summary(&self, sample: &Sample) -> String;
    fn describe(&self, sample: &Sample) -> Description;
    /// What it finds in the instance at this position.
    fn items(&self, sample: &Sample, instance: usize) -> Option<Items>;
}

/// A reading as the text of a layout.
#[derive(Default)]
pub(crate) struct Description {
    pub(crate) statements: Vec<String>,
    /// Sentences.
    pub(crate) evidence: Vec<String>,
    pub(crate) doubts: Vec<String>,
    /// Whether the statements hold an offset that is right only for the named instantiation.
    pub(crate) is_specific: bool,
}

impl Description {
    /// Keeps ownership from following these slots as plain pointers.
    pub(crate) fn ignore(&mut self, sample: &Sample, slots: &[usize]) {
        let slots = slots.iter().map(|&slot| &sample.slots[slot]);
        // Ownership never follows a member of a union.
        for slot in slots.filter(|it| it.pointee().is_some() && it.alternative.is_none()) {
            let names = slot.path.leading_names();
            let statement = format!("ignore {};", names.join("."));
            if !names.is_empty() && !self.statements.contains(&statement) {
                self.statements.push(statement);
            }
        }
    }
}

/// The items of one instance.
pub(crate) struct Items {
    pub(crate) count: u64,
    /// Where the first [`CHECKED_ITEMS`] of them start. For a map, that is where the key starts.
    pub(crate) addresses: Vec<u64>,
}

/// `1 instance`, `2 instances`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// An expression in parentheses, unless it is only a member.
pub(crate) fn grouped(expression: &str) -> String {
    let is_plain = expression.starts_with("base(")
        && !expression.contains(['+', '-', '>', '*', '&'])
        || !expression.contains([' ', '*', '(', '&']);
    if is_plain { expression.into() } else { format!("({expression})") }
}
