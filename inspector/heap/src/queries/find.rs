//! Finds objects by their type, and strings and buffers by what they hold.
//!
//! The graph knows one type for each block, and not the objects inside others. So a search takes a
//! traversal of its own, without names, which then goes on into the blocks whose type is inferred.

use crate::allocators::blocks::Node;
use crate::graph::contents::Form;
use crate::graph::traversal::{Spot, Trail, Traversal, Visitor};
use crate::ownership::names::{Occasion, Request};
use crate::ownership::retained::Measurer;
use crate::searched::readable_length;
use crate::{Cancelled, Heap, LeftOut, Path, Progress, Report, Row, Usage};
use memchr::memmem::Finder;
use rookscope_memory::ByteOrder;
use rookscope_symbols::{Kind, TypeId};
use rookscope_values::{Shape, Value};
use std::cmp::Reverse;

/// An object that a search found.
#[derive(Clone, Copy)]
pub struct Instance {
    spot: Spot,
    is_inferred: bool,
    /// Whether another of those found follows it in its block, as in a pool. The block is then not its own.
    has_neighbour: bool,
    /// It ends where its type does, so a last member such as `char text[1]` does not run on.
    is_closed: bool,
    /// It stands for bytes of a block that no type describes.
    is_buffer: bool,
}

impl Instance {
    pub fn value(&self) -> Value {
        if self.is_closed { self.spot.value().closed() } else { self.spot.value() }
    }
}

struct Seeker<'a> {
    heap: &'a Heap,
    watches: &'a dyn Fn(TypeId) -> bool,
    accepts: &'a dyn Fn(&Value) -> bool,
    found: Vec<Instance>,
    is_inferred: bool,
}

impl Visitor<'_> for Seeker<'_> {
    const FAST_PATH: bool = true;

    fn watches(&self, ty: TypeId) -> bool {
        (self.watches)(ty)
    }

    fn instance(&mut self, spot: Spot, _: &Trail) {
        let is_repeat = self.found.last().is_some_and(|last| last.spot == spot);
        let (is_inferred, is_closed) = (self.is_inferred, self.heap.is_closed(spot));
        let instance =
            Instance { spot, is_inferred, is_closed, is_buffer: false, has_neighbour: false };
        if !is_repeat && (self.accepts)(&instance.value()) {
            self.found.push(instance);
        }
    }
}

impl Heap {
    /// Whether what follows an object's last member is known to belong to something else.
    fn is_closed(&self, spot: Spot) -> bool {
        let tail = |value: &Value| self.inspector.tail(value)?.address();
        let Some(own) = tail(&spot.value()) else { return false };
        if !self.is_block(spot.holder) {
            return self.variable(spot.holder).is_some();
        }
        let is_inside = |whole: Value| {
            self.bytes_of_value(&whole).is_some_and(|bytes| bytes.contains(&spot.address))
                && tail(&whole) != Some(own)
        };
        self.content(spot.holder).is_some_and(|content| content.form == Form::Items)
            || self.object_in(spot.holder).is_some_and(is_inside)
    }

    /// Where the bytes of a block start that no type describes. They may start inside its object
    /// by up to `overlap`, since what follows a struct often starts in its padding.
    fn start_of_untyped(&self, holder: Node, overlap: u64) -> Option<u64> {
        if self.content(holder).is_none_or(|it| it.form == Form::Characters) {
            return Some(self.inventory.blocks[holder as usize].payload());
        }
        let object = self.object_in(holder)?;
        let bytes = self.bytes_of_value(&object)?;
        match self.inspector.shape(&object) {
            // Its layout says which bytes are in use.
            Shape::Layout(view) if view.has_items() || matches!(view.text(), Ok(Some(_))) => None,
            _ => match self.inspector.tail(&object) {
                Some(tail) => tail.address(),
                None => Some(bytes.end.saturating_sub(overlap).max(bytes.start)),
            },
        }
    }

    fn seek(
        &self,
        watches: &dyn Fn(TypeId) -> bool,
        accepts: &dyn Fn(&Value) -> bool,
        progress: &Progress,
    ) -> Result<Vec<Instance>, Cancelled> {
        let seeker = Seeker { heap: self, watches, accepts, found: Vec::new(), is_inferred: false };
        let mut traversal = Traversal::new(self.inputs(), seeker, progress);
        traversal.visit_variables("Searching")?;
        traversal.visitor.is_inferred = true;
        for block in self.all_blocks() {
            if self.content(block).is_some_and(|content| content.is_inferred)
                && let Some(object) = self.object_in(block)
            {
                traversal.visit(&object, block, &Trail::default());
            }
        }
        let mut found = traversal.finish()?.found;
        // An object is met once for each pointer to it, and again as its base or as what it wraps.
        let size = |it: &Instance| self.bytes_of_value(&it.value()).map(|bytes| bytes.end);
        found.sort_by_cached_key(|it| (it.spot.address, Reverse(size(it))));
        found.dedup_by(|inner, outer| inner.spot.address == outer.spot.address);
        Ok(found)
    }

    /// The records whose type is `wanted`, wherever they are, in order of address.
    pub fn instances(
        &self,
        wanted: &dyn Fn(TypeId) -> bool,
        progress: &Progress,
    ) -> Result<Vec<Instance>, Cancelled> {
        let symbols = self.inspector.symbols();
        let is_record = |ty| symbols.ty(symbols.strip(ty)).as_record().is_some();
        let mut found = self.seek(&|ty| is_record(ty) && wanted(ty), &|_| true, progress)?;
        for at in 0..found.len() {
            let holder = found[at].spot.holder;
            let Some(own) = self.bytes_of_value(&found[at].value()) else { continue };
            let next = found[at + 1..].iter().find(|it| it.spot.address >= own.end);
            found[at].has_neighbour = next.is_some_and(|it| it.spot.holder == holder);
        }
        Ok(found)
    }

    /// The blocks that have no type for most of their bytes. [`Self::instances`] finds an object in one
    /// only if a typed pointer leads to it.
    pub fn untyped(&self) -> Usage {
        let is_untyped = |&block: &Node| {
            self.content(block).is_none() || self.small_first_object(block).is_some()
        };
        self.all_blocks().filter(is_untyped).map(|block| self.usage(block)).sum()
    }

    /// The strings, the arrays and containers of bytes, and the bytes of blocks that have no type, that hold `text`.
    pub fn holders_of_text(
        &self,
        text: &str,
        progress: &Progress,
    ) -> Result<Vec<Instance>, Cancelled> {
        let (inspector, symbols) = (&self.inspector, self.inspector.symbols());
        let target = &**inspector.target();
        let encoded = |units: Vec<u32>, size: usize| {
            let bytes = units.into_iter().flat_map(|unit| match target.arch().byte_order {
                ByteOrder::Little => unit.to_le_bytes()[..size].to_vec(),
                ByteOrder::Big => unit.to_be_bytes()[4 - size..].to_vec(),
            });
            Finder::new(&bytes.collect::<Vec<_>>()).into_owned()
        };
        let finders = [
            Finder::new(text).into_owned(),
            encoded(text.encode_utf16().map(u32::from).collect(), 2),
            encoded(text.chars().map(u32::from).collect(), 4),
        ];
        let holds = |start: u64, size: u64, unit_size: u8| {
            let finder = &finders[unit_size.ilog2().min(2) as usize];
            let end = start + readable_length(target, start, size);
            let (mut at, overlap) = (start, finder.needle().len() as u64);
            while let Some(run) = target.bytes_at(at).filter(|run| at < end && !run.is_empty()) {
                let run = &run[..run.len().min((end - at) as usize)];
                at += run.len() as u64;
                // The text may lie across the end of this run.
                let seam =
                    at.saturating_sub(overlap).max(start)..at.saturating_add(overlap).min(end);
                let mut bytes =
                    vec![0; if at < end { (seam.end - seam.start) as usize } else { 0 }];
                if finder.find(run).is_some()
                    || target.read(seam.start, &mut bytes).is_ok() && finder.find(&bytes).is_some()
                {
                    return true;
                }
            }
            false
        };
        let kind = |ty| &symbols.ty(symbols.strip(ty)).kind;
        let is_character = |ty| matches!(kind(ty), Kind::Integer { character: Some(_), .. });
        let is_byte = |ty| {
            symbols.ty(symbols.strip(ty)).size == Some(1)
                && matches!(kind(ty), Kind::Integer { .. } | Kind::Enum(_))
        };
        let watches = |ty| match *kind(ty) {
            Kind::Pointer(to) => is_character(to),
            Kind::Array { element, .. } => is_character(element) || is_byte(element),
            _ => inspector.outline(ty).is_some() || inspector.tail_of(ty).is_some(),
        };
        let accepts = |value: &Value| {
            // An array of bytes may hold text after a zero.
            if matches!(*kind(value.ty), Kind::Array { element, .. } if is_byte(element)) {
                return self
                    .bytes_of_value(value)
                    .is_some_and(|it| holds(it.start, it.end - it.start, 1));
            }
            let found = match inspector.shape(value) {
                Shape::Text(text) => Some(text),
                Shape::Layout(view) => match view.contiguous().filter(|it| is_byte(it.element)) {
                    Some(bytes) => return holds(bytes.address(), bytes.len(), 1),
                    None => view.text().ok().flatten(),
                },
                _ => None,
            };
            let found = found.or_else(|| match inspector.shape(&inspector.tail(value)?) {
                Shape::Text(text) => Some(text),
                _ => None,
            });
            found.is_some_and(|it| {
                holds(it.address, it.units * u64::from(it.unit_size), it.unit_size)
            })
        };
        let mut found = self.seek(&watches, &accepts, progress)?;
        // Blocks that hold the text of a string that was found are not listed again.
        let text_at = |it: &Instance| match inspector.shape(&it.value()) {
            Shape::Text(text) => self.inventory.blocks.find(text.address),
            _ => Some(it.spot.holder)
                .filter(|&holder| self.is_block(holder) && self.object_in(holder).is_some()),
        };
        let listed: rustc_hash::FxHashSet<Node> = found.iter().filter_map(text_at).collect();
        let byte = symbols.primitive("char").unwrap_or(TypeId::UNKNOWN);
        // Only a match that reaches past the object counts, and padding is shorter than a word.
        let overlap = (text.len() as u64).saturating_sub(1).min(7);
        for holder in self.all_blocks() {
            let block = self.inventory.blocks[holder as usize];
            if !listed.contains(&holder)
                && let Some(address) = self.start_of_untyped(holder, overlap)
                && let size = block.end().saturating_sub(address)
                && holds(address, size, 1)
            {
                let spot = Spot { holder, ty: symbols.array_of(byte, size), address };
                found.push(Instance {
                    spot,
                    is_inferred: true,
                    is_closed: true,
                    is_buffer: true,
                    has_neighbour: false,
                });
            }
        }
        progress.check().map(|()| found)
    }

    /// The `most` instances that retain most. The total counts instances, and each of their bytes once.
    pub fn table_of(
        &self,
        instances: &[Instance],
        most: usize,
        progress: &Progress,
    ) -> Result<Report, Cancelled> {
        progress.begin("Measuring", instances.len())?;
        let (tree, mut measurer) = (self.tree(), Measurer::new(self, progress));
        let (mut sized, mut tops, mut unreached) = (Vec::new(), Vec::new(), Usage::default());
        for (done, instance) in instances.iter().enumerate() {
            progress.reach(done)?;
            let (value, holder) = (instance.value(), instance.spot.holder);
            let is_whole = !instance.has_neighbour && self.is_whole_block(&value, holder);
            let usage = if is_whole && tree.place(holder).is_none() {
                unreached += self.usage(holder);
                self.usage(holder)
            } else {
                let start = tops.len();
                match is_whole {
                    true => tops.extend(tree.place(holder)),
                    false => tops.extend(measurer.subtrees_below(&value, holder)),
                }
                tops[start..].iter().map(|&top| self.retained_at(top)).sum()
            };
            sized.push((usage, instance));
        }
        tops.sort_unstable();
        tops.dedup_by(|inner, outer| tree.range(*outer).contains(inner));
        let all: Usage = tops.iter().map(|&top| self.retained_at(top)).chain([unreached]).sum();
        sized.sort_by_key(|(usage, _)| Reverse((usage.bytes, usage.blocks)));
        sized.truncate(most);

        let spots = sized.iter().map(|(_, instance)| instance.spot).collect();
        let request = Request { spots, occasion: Occasion::Instance, ..Request::default() };
        let names = self.names(&request, progress)?;
        let row =
            |&(usage, &Instance { spot, is_inferred, is_buffer, .. }): &(Usage, &Instance)| {
                let path = if is_buffer {
                    Path::pointer("char", spot.address)
                } else {
                    names.spot(spot, 0).or_shorter(&self.inspector, &spot.value())
                };
                let is_leaked = self.is_block(spot.holder) && self.is_unreached(spot.holder);
                Row {
                    type_name: Some(self.type_name(spot.ty)),
                    address: Some(spot.address),
                    is_inferred,
                    is_leaked: is_leaked && !self.has_gaps(),
                    ..Row::of(path, usage)
                }
            };
        let total = Usage { blocks: instances.len() as i64, bytes: all.bytes };
        let (rows, left_out) = (sized.iter().map(row), instances.len() - sized.len());
        Ok(Report { total, rows: rows.collect(), left_out: LeftOut::exactly(left_out) })
    }
}
