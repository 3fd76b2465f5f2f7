//! The blocks that nothing reaches, grouped so that their cause can be guessed.

use crate::queries::cycles::{Cycles, Structure};
use crate::queries::groups::Key;
use crate::{By, Heap, Path, Report, Row, Usage};
use rookscope_symbols::TypeId;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

const SAMPLE_BYTES: u64 = 48;

/// The answer to "what is leaked?".
pub enum Leaks<'h> {
    /// If this has no blocks, every block is known and none is leaked.
    Known(KnownLeaks<'h>),
    /// Part of the heap is missing from the dump, or no leak was seen but not every block is known.
    /// The text tells the user why.
    Unknowable(String),
}

/// The blocks that no root reaches. There may be more, unless [`Heap::coverage`] is complete.
pub struct KnownLeaks<'h>(&'h Heap);

impl<'h> KnownLeaks<'h> {
    pub fn total(&self) -> Usage {
        self.0.unreached().map(|block| self.0.usage(block)).sum()
    }

    /// By owner, each row is the block at the head of a leaked structure, with all that it leads to.
    pub fn report(&self, by: By) -> Report {
        self.0.leak_report(by)
    }

    /// The blocks grouped by tag, type and size, largest group first.
    pub fn groups(&self) -> Vec<LeakGroup> {
        self.0.group_leaks()
    }

    /// The structures whose blocks keep each other alive, largest group first.
    pub fn cycles(&self) -> Vec<Cycles> {
        self.0.leaked_cycles()
    }

    /// The reasons why some of these blocks may be in use all the same, or free. Show them with the blocks.
    pub fn caveats(&self) -> &'h [String] {
        if self.0.unreached().next().is_some() { self.0.leak_caveats() } else { &[] }
    }
}

/// Leaked blocks of one tag and type, and of like size.
#[derive(Clone, Debug)]
pub struct LeakGroup {
    pub tag: String,
    /// Whether `tag` is data of the program, such as a number read from a header.
    pub tag_is_data: bool,
    /// What the blocks are inferred to hold.
    pub type_name: Option<String>,
    /// The sizes of the smallest block and the largest.
    pub sizes: (u64, u64),
    pub usage: Usage,
    /// The address of the first block.
    pub address: u64,
    /// An expression for the object in that block, if it holds one.
    pub object: Option<Path>,
    /// That object's one-line form, or else how the block starts. This is data of the program.
    pub sample: String,
}

impl Heap {
    /// The blocks that no root reaches, or why that cannot be told.
    pub fn find_leaks(&self) -> Leaks<'_> {
        match self.coverage().reason() {
            Some(reason) if self.has_gaps() || self.unreached().next().is_none() => {
                Leaks::Unknowable(reason.into())
            }
            _ => Leaks::Known(KnownLeaks(self)),
        }
    }

    /// The reasons why a block that no root reaches may not be a leak.
    pub(crate) fn leak_caveats(&self) -> &[String] {
        self.leak_caveats.get_or_init(|| {
            let mut caveats = Vec::from_iter(self.coverage().reason().map(String::from));
            caveats.extend(crate::searched::notes(&**self.inspector.target()));
            caveats.extend(match self.graph.checks.corrupt_count {
                0 => None,
                1 => Some("a container is corrupt, and may have held these blocks".into()),
                count => {
                    Some(format!("{count} containers are corrupt, and may have held these blocks"))
                }
            });
            caveats.extend(self.unbound_layouts());
            // Such a stack is still searched, so only a pointer that needs a layout can be missed.
            let has_layouts = !self.inspector.plan().layouts.is_empty();
            caveats.extend(self.roots.cut_stacks.first().filter(|_| has_layouts).map(|thread| {
                format!("the stack of thread {thread} is cut short, and a container in its lost frames may hold these blocks")
            }));
            caveats
        })
    }

    /// A caveat, if the traversal met types that layouts match but that none of them binds to.
    fn unbound_layouts(&self) -> Option<String> {
        let has_unbound_layout = |ty: &TypeId| {
            let outcomes = self.inspector.lint(*ty);
            !outcomes.is_empty() && outcomes.iter().all(|outcome| outcome.result.is_err())
        };
        let types = self.graph.records_without_layout.iter().copied().filter(has_unbound_layout);
        let names: BTreeSet<_> = types.map(|ty| self.type_name(ty)).collect();
        let others = match names.len() {
            0 | 1 => String::new(),
            count => format!(" and {} more", count - 1),
        };
        let first = names.first()?;
        Some(format!("no layout binds to '{first}'{others}, which may hold these blocks"))
    }

    pub(crate) fn leak_report(&self, by: By) -> Report {
        if by != By::Owner {
            return self.grouped(self.unreached(), by);
        }
        let row = |Structure { head, usage, cycle }| Row {
            is_cycle: !cycle.is_empty(),
            is_inferred: self.content(head).is_some(),
            ..Row::of(self.pointer_to(head), usage)
        };
        let rows: Vec<_> = self.leaked_structures().into_iter().map(row).collect();
        Report::new(rows.iter().map(Row::usage).sum(), rows)
    }

    pub(crate) fn group_leaks(&self) -> Vec<LeakGroup> {
        let mut groups = FxHashMap::<[Key; 3], LeakGroup>::default();
        for index in self.unreached() {
            let block = self.inventory.blocks[index as usize];
            // Two paths may give one type in different spellings.
            let key = |by| match self.key(index, by) {
                Key::Type(Some((ty, form, _))) => {
                    Key::Type(Some((self.inspector.symbols().strip(ty), form, true)))
                }
                key => key,
            };
            let group =
                groups.entry([By::Tag, By::Type, By::Size].map(key)).or_insert_with(|| LeakGroup {
                    tag: self.inventory.tags.get(block.tag()).name,
                    tag_is_data: self.inventory.tags.get(block.tag()).is_data,
                    type_name: self.content(index).map(|content| self.content_name(content)),
                    sizes: (u64::MAX, 0),
                    usage: Usage::default(),
                    address: block.payload(),
                    object: self.object_in(index).map(|_| self.expression_for(index)),
                    sample: match self.object_in(index) {
                        Some(object) => self.inspector.line(&object),
                        None => self.sample(block.payload(), block.size()),
                    },
                });
            group.sizes = (group.sizes.0.min(block.size()), group.sizes.1.max(block.size()));
            group.usage += self.usage(index);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| (-group.usage.bytes, group.address));
        groups
    }

    /// How a block starts: its text in quotes, or else its first words.
    fn sample(&self, address: u64, size: u64) -> String {
        let target = self.inspector.target();
        let mut bytes = vec![0; size.min(SAMPLE_BYTES) as usize];
        if let Err(fault) = target.read(address, &mut bytes) {
            return format!("<{fault}>");
        }
        let text = bytes
            .iter()
            .take_while(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
            .count();
        if text >= 7 || text >= 3 && bytes[text..].iter().all(|&byte| byte == 0) && text != 6 {
            return format!("{:?}", String::from_utf8_lossy(&bytes[..text]));
        }
        if bytes.iter().all(|&byte| byte == 0) {
            return "zeros".into();
        }
        let words = bytes.chunks(target.arch().pointer_size.into()).take(3);
        words.map(|word| format!("{:#x}", target.arch().uint(word))).collect::<Vec<_>>().join(" ")
    }
}
