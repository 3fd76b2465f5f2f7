//! What is known about one address: its block, who points at it, and the path from a root.

use super::{Analysis, Completeness, Link, Path, Usage};
use crate::{Progress, Result};
use rookscope_heap::{BlockInfo, Part};
use rookscope_symbols::Kind;
use rookscope_values::{Shape, Value};
use serde_json::json;

/// The answer of `why`.
pub struct Why {
    pub address: u64,
    /// An expression for the value at the address, if a type reaches it.
    pub path: Option<Path>,
    /// What sort of memory the address is in, such as `the heap`.
    pub region: String,
    pub block: Option<Block>,
    /// The one-line form of the object in the block or, if that holds several, of the one at the address.
    pub value: Option<String>,
    /// If that object is only a part of the block: which facts are not its own, as a clause in lower
    /// case. A front end must show it.
    pub caveat: Option<String>,
    /// The address is in memory that its allocator has taken back.
    pub is_freed: bool,
    /// The address is in no mapping of the program.
    pub is_unmapped: bool,
    /// The links from a root to the block.
    pub chain: Vec<Link>,
    /// How many links are left out of the middle of `chain`.
    pub skipped_links: u64,
    pub referrers: Vec<Link>,
    pub more_referrers: u64,
    pub completeness: Completeness,
}

/// A block that is in use.
pub struct Block {
    /// The address and size of its payload.
    pub address: u64,
    pub size: u64,
    /// The header that a layout's allocator put before it, and that header's one-line form.
    pub header: Option<(Value, String)>,
    pub tag: String,
    /// The type of the object in it, or of the container whose items it holds.
    pub type_name: Option<String>,
    /// Whether that type comes from the block's contents, since no typed path reaches it.
    pub is_inferred: bool,
    /// The object in it.
    pub object: Option<Value>,
    pub reachability: Reachability,
    /// The block itself, and all that is reached only through it.
    pub retained: Usage,
}

/// Whether a root leads to a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reachability {
    /// With `is_guessed`, some link on the way is only a word that looks like a pointer.
    Reached { is_guessed: bool },
    /// Each caveat is a reason why the block may be in use all the same.
    Leaked { caveats: Vec<String> },
    /// No root was seen to reach it, but the memory that the dump lacks may.
    Unknown,
}

impl Analysis {
    pub fn why(&self, address: u64, progress: &Progress) -> Result<Why> {
        let (found, target) = (self.heap().why(address, progress)?, self.session.target());
        let line = |object| self.session.inspector().named_line("value", object);
        self.session.checked(Ok(Why {
            address,
            path: found.path,
            region: found.region,
            value: found.object.as_ref().map(line),
            caveat: found.part.map(caveat_for),
            block: found.block.map(|block| self.block(block)),
            is_freed: self.heap().is_freed(address),
            is_unmapped: target.region_at(address).is_none() && target.bytes_at(address).is_none(),
            chain: found.chain,
            skipped_links: found.skipped_links,
            referrers: found.referrers,
            more_referrers: found.more_referrers,
            completeness: self.completeness(),
        }))
    }

    /// The block that holds `address`, in its payload or in its header.
    pub fn block_at(&self, address: u64) -> Option<Block> {
        Some(self.block(self.heap().block_at(address)?))
    }

    /// Whether `address` is in memory that its allocator has taken back.
    pub fn is_freed(&self, address: u64) -> bool {
        self.heap().is_freed(address)
    }

    /// Whether a pointer, reference, string or smart pointer refers to freed memory.
    pub fn is_dangling(&self, value: &Value) -> bool {
        let (inspector, symbols) = (self.session.inspector(), self.session.symbols());
        let is_reference = matches!(symbols.ty(symbols.strip(value.ty)).kind, Kind::Reference(_));
        let referred = match inspector.shape(value) {
            _ if is_reference => inspector.resolve(value).address(),
            Shape::Pointer { address, .. } => Some(address),
            Shape::Text(text) => Some(text.address),
            shape => shape.wrapped().and_then(|inner| inner.address()),
        };
        referred.is_some_and(|address| self.is_freed(address))
    }

    fn block(&self, found: BlockInfo) -> Block {
        let with_line = |header| {
            let line = self.session.inspector().line(&header);
            (header, line)
        };
        Block {
            address: found.address,
            size: found.size,
            header: found.header.map(with_line),
            tag: found.tag,
            type_name: found.type_name,
            is_inferred: found.is_inferred,
            object: found.object,
            reachability: match found.is_leaked {
                true => Reachability::Leaked { caveats: self.leak_caveats(found.caveats) },
                // Only a block that no root was seen to reach has caveats.
                false if !found.caveats.is_empty() => Reachability::Unknown,
                false => Reachability::Reached { is_guessed: found.is_guessed },
            },
            retained: found.retained,
        }
    }
}

fn caveat_for(part: Part) -> String {
    match part {
        Part::First { size } => format!(
            "the value is only the block's first {size} bytes. What is retained, and the links, are the whole block's"
        ),
        Part::Other { type_name, size } => format!(
            "the value is the {type_name} of {size} bytes at this address, and the pointers listed are \
             to it. The type is that of the block's first object. What is retained, and the way from a root, are the whole block's"
        ),
        Part::Untyped => {
            "the type is that of the block's first object, which ends before this address. \
            What is retained, and the links, are the whole block's"
                .into()
        }
    }
}

impl Why {
    /// Whether the address is in no mapping, or in a block that no root was seen to reach.
    pub fn is_unreachable(&self) -> bool {
        let is_unreached =
            |block: &Block| !matches!(block.reachability, Reachability::Reached { .. });
        self.is_unmapped || self.block.as_ref().is_some_and(is_unreached)
    }

    /// The result of `why --json`.
    pub fn to_json(&self) -> serde_json::Value {
        let block = self.block.as_ref().map(|block| {
            let leaked = match block.reachability {
                Reachability::Reached { .. } => Some(false),
                Reachability::Leaked { .. } => Some(true),
                Reachability::Unknown => None,
            };
            json!({
                "address": format!("{:#x}", block.address), "bytes": block.size, "tag": block.tag,
                "header": block.header.as_ref().map(|(_, line)| line), "type": block.type_name,
                "inferred": block.is_inferred, "leaked": leaked, "retained": block.retained,
                "guessed": block.reachability == Reachability::Reached { is_guessed: true },
            })
        });
        let mut json = json!(self.completeness);
        for (key, value) in [
            ("address", json!(format!("{:#x}", self.address))),
            ("path", json!(self.path)),
            ("region", json!(self.region)),
            ("block", json!(block)),
            ("value", json!(self.value)),
            ("freed", json!(self.is_freed)),
            ("chain", json!(self.chain)),
            ("skipped_links", json!(self.skipped_links)),
            ("referrers", json!(self.referrers)),
            ("more_referrers", json!(self.more_referrers)),
        ] {
            json[key] = value;
        }
        if let Some(caveat) = &self.caveat {
            json["caveat"] = json!(caveat);
        }
        json
    }
}
