//! Recognises the object in a block that has no vtable, by its size and contents.
//!
//! Each of the program's records that has the block's size is tried on the bytes. An impossible member
//! rules a record out, and a telling one scores. A record is chosen only if it has enough points and
//! is clearly ahead of every other, so a block of zeros or of small numbers stays unknown.

use crate::Heap;
use crate::allocators::blocks::{Block, Node};
use crate::graph::contents::{Content, Form};
use crate::graph::traversal::fills;
use rookscope_symbols::{Kind, TypeId};
use rookscope_values::{LayoutView, Shape, Value};
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use std::cell::OnceCell;
use std::hash::{Hash, Hasher};

/// How many of a program's records are read. Those with the shortest names are its own, and come first.
const MAX_RECORDS: usize = 20_000;
/// How often in all a record is tried on a block. After that, only earlier finalists are.
const MAX_TRIALS: u64 = 500_000;
/// How many members of one record are judged, and how many words of a block make its signature.
const MAX_MEMBERS: u32 = 256;
/// How many members are judged of a record that it points at.
const POINTEE_MEMBERS: u32 = 16;
/// How far a container's walk may go for its first item. On the wrong bytes it may never find one.
const MAX_STEPS: u32 = 4096;
const SIGNATURE_WORDS: usize = 32;
/// The winner on a block, and its nearest rivals.
const FINALISTS: usize = 3;

const ENOUGH: i32 = 4;
const CLEAR_LEAD: i32 = 2;
/// Numbers of one kind, or texts, score no more than this in all: an array of them would do as well.
const MOST_FOR_DATA: i32 = 2;
/// What a record gains if the program has other blocks of it.
const IS_IN_USE: i32 = 2;

pub(super) struct Recogniser<'h> {
    heap: &'h Heap,
    /// In order of size.
    records: OnceCell<Vec<Candidate>>,
    /// The records that did best on the first block with each signature, if one of them won there.
    /// Only they are tried on the other blocks with it.
    finalists: FxHashMap<u64, Vec<Candidate>>,
    /// The records that are among any finalists.
    proven: FxHashSet<TypeId>,
    trials: u64,
}

/// A record that a block may hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    size: u64,
    /// As the program spells it, since a struct may have no name but that of a typedef.
    ty: TypeId,
    /// What it gains for being in use.
    bonus: i32,
}

#[derive(Default)]
struct Score {
    pointers: i32,
    integers: i32,
    floats: i32,
    texts: i32,
    members: u32,
    /// Whether this is for what the record points at. Pointers are followed no farther from there.
    is_pointee: bool,
}

impl<'h> Recogniser<'h> {
    pub(super) fn new(heap: &'h Heap) -> Self {
        let (records, finalists, proven) = Default::default();
        Self { heap, records, finalists, proven, trials: 0 }
    }

    /// The record that a block most likely holds.
    pub(super) fn record_in(&mut self, index: Node) -> Option<TypeId> {
        let block = self.heap.inventory.blocks[index as usize];
        let signature = self.signature(block)?;
        if let Some(finalists) = self.finalists.get(&signature) {
            let winner = self.winner(&self.ranking(finalists, block));
            return winner.filter(|&ty| ty == finalists[0].ty);
        }
        // A header gives the exact size. A size 8 past a multiple of 16 is glibc's, which adds least.
        let smallest = match block.size() {
            size if block.tag() != 0 => size,
            ..=24 => 1,
            size if size % 16 == 8 => size - 15,
            size => size - (size / 5).max(15),
        };
        let records = self.records.get_or_init(|| self.read_records());
        let fitting = records[records.partition_point(|it| it.size < smallest)..].iter();
        let fitting = fitting.take_while(|it| it.size <= block.size()).copied();
        let tried: Vec<_> =
            fitting.filter(|it| self.trials < MAX_TRIALS || self.proven.contains(&it.ty)).collect();
        self.trials += tried.len() as u64;
        let ranking = self.ranking(&tried, block);
        let winner = self.winner(&ranking);
        let finalists = ranking.iter().take(if winner.is_some() { FINALISTS } else { 0 });
        self.proven.extend(finalists.clone().map(|it| it.1.ty));
        self.finalists.insert(signature, finalists.map(|it| it.1).collect());
        winner
    }

    /// The candidates that are possible in a block, each after its points, best first.
    fn ranking(&self, candidates: &[Candidate], block: Block) -> Vec<(i32, Candidate)> {
        let scored =
            candidates.iter().filter_map(|&it| Some((self.score(it.ty, block)? + it.bonus, it)));
        let mut ranking: Vec<_> = scored.collect();
        ranking.sort_by_key(|it| -it.0);
        ranking
    }

    /// The first of a ranking, if it is clearly ahead and has a name that an expression can use.
    fn winner(&self, ranking: &[(i32, Candidate)]) -> Option<TypeId> {
        let (&(points, best), second) = (ranking.first()?, ranking.get(1).map_or(0, |it| it.0));
        let is_clear = points >= ENOUGH && points >= second + CLEAR_LEAD;
        (is_clear && !is_unnamed(self.heap.inspector.symbols().type_name(best.ty)))
            .then_some(best.ty)
    }

    /// The content of a block that is mostly text.
    pub(super) fn text_in(&self, index: Node) -> Option<Content> {
        let block = self.heap.inventory.blocks[index as usize];
        let bytes = self.start_of(block, 4096);
        let length = bytes.iter().take_while(|&&byte| is_text(byte)).count();
        // Six bytes of a pointer can look like text.
        let is_mostly =
            length > 6 && length >= (bytes.len() / 2).min(bytes.len().saturating_sub(17));
        let ty = is_mostly.then(|| self.heap.inspector.symbols().primitive("char"))??;
        Some(Content::of(ty, Form::Characters))
    }

    fn start_of(&self, block: Block, most: usize) -> &'h [u8] {
        let run = self.heap.inspector.target().bytes_at(block.payload()).unwrap_or_default();
        &run[..run.len().min(most).min(block.size() as usize)]
    }

    fn read_records(&self) -> Vec<Candidate> {
        let (heap, symbols) = (self.heap, self.heap.inspector.symbols());
        let objects = heap.all_blocks().filter_map(|block| heap.graph.contents.get(block));
        let objects = objects.filter(|it| it.form == Form::Object);
        let in_use: FxHashSet<_> = objects.map(|content| content.ty).collect();
        let mut spellings = Vec::from_iter(in_use);
        spellings
            .sort_by_cached_key(|&ty| (is_unnamed(&heap.type_name(ty)), symbols.type_name(ty)));
        let in_use: FxHashSet<_> = spellings.iter().map(|&ty| symbols.strip(ty)).collect();
        let mut named = if symbols.modules().is_empty() { Vec::new() } else { symbols.records(0) };
        named.sort_by_key(|record| record.name.len());
        let named = named.iter().take(MAX_RECORDS).map(|it| symbols.strip(symbols.resolve(it)));
        let (mut seen, mut names) = (FxHashSet::default(), FxHashSet::default());
        let mut records = Vec::new();
        for spelling in spellings.into_iter().chain(named) {
            let stripped = symbols.strip(spelling);
            let found = symbols.ty(stripped);
            let ty = if is_unnamed(&found.name) { spelling } else { stripped };
            if let (Some(record), Some(size @ 1..)) = (found.as_record(), found.size)
                && !record.has_vtable
                && !record.is_union
                && seen.insert(stripped)
                && (is_unnamed(&found.name) || names.insert((&found.name, size)))
            {
                let bonus = if in_use.contains(&stripped) { IS_IN_USE } else { 0 };
                records.push(Candidate { size, ty, bonus });
            }
        }
        records.sort_unstable();
        records
    }

    /// A hash of the block's size and of what sort of value each word is. None if all are zero.
    fn signature(&self, block: Block) -> Option<u64> {
        let (heap, arch) = (self.heap, self.heap.inspector.target().arch());
        let word = usize::from(arch.pointer_size);
        let bytes = self.start_of(block, SIGNATURE_WORDS * word);
        bytes.iter().any(|&byte| byte != 0).then_some(())?;
        let mut hasher = FxHasher::default();
        (block.size(), block.tag()).hash(&mut hasher);
        for bytes in bytes.chunks_exact(word) {
            let value = arch.uint(bytes);
            let sort = match heap.inventory.blocks.find(value) {
                _ if value < 2 => value,
                _ if block.holds(value) => 2,
                Some(to) => 8 + heap.graph.contents.get(to).map_or(0, |it| it.ty.index() as u64),
                None if value >> 32 == 0 => 3,
                None if bytes.iter().all(|&byte| byte == 0 || is_text(byte)) => 4,
                None => 5,
            };
            sort.hash(&mut hasher);
        }
        Some(hasher.finish())
    }

    /// The points for a record at the start of a block. None if it cannot be there.
    fn score(&self, ty: TypeId, block: Block) -> Option<i32> {
        let mut score = Score::default();
        self.judge(&Value::exactly(ty, block.payload()), block, &mut score)?;
        let data = [score.integers, score.floats, score.texts].map(|it| it.min(MOST_FOR_DATA));
        Some(score.pointers + data.iter().sum::<i32>())
    }

    fn judge(&self, value: &Value, block: Block, score: &mut Score) -> Option<()> {
        let (inspector, symbols) = (&self.heap.inspector, self.heap.inspector.symbols());
        score.members += 1;
        if score.members > MAX_MEMBERS {
            return Some(());
        }
        let ty = symbols.ty(symbols.strip(value.ty));
        let word = || inspector.target().read_pointer(value.address()?).ok();
        match &ty.kind {
            Kind::Pointer(to) | Kind::Reference(to) => return self.pointer(word()?, *to, score),
            Kind::Bool if value.address().is_some() => {
                let byte = inspector.target().read_uint(value.address()?, 1).ok()?;
                return (byte <= 1).then_some(());
            }
            Kind::Array { count: None | Some(0), .. } => return Some(()),
            _ => {}
        }
        let mut members = |members: rookscope_values::Members| {
            let mut members = members.filter(|(member, _)| !member.in_union);
            members.try_for_each(|(_, part)| self.judge(&part, block, score))
        };
        match inspector.shape(value) {
            Shape::Failed(_) => return None,
            Shape::Record(all) | Shape::Variant { fields: all, .. } => members(all)?,
            Shape::Inherits { members: own, base } => {
                members(own)?;
                self.judge(&base, block, score)?;
            }
            Shape::Layout(view) if view.keeps_members() => members(view.members())?,
            Shape::Layout(view) => self.container(&view, block, score)?,
            Shape::Array(elements) => (0..elements.len().min(4))
                .try_for_each(|index| self.judge(&elements.get(index), block, score))?,
            Shape::Text(text) => score.texts += 2 * i32::from(self.is_readable_text(&text, 3)),
            // Integers seldom hold pointers, and never half of one.
            Shape::Integer(number) if self.starts_pointer(value) => {
                (number.size >= inspector.target().arch().pointer_size).then_some(())?;
                score.pointers -= 3;
            }
            Shape::Integer(number) => {
                let is_small = (1..1 << 20).contains(&(number.bits as i128).unsigned_abs());
                score.integers += i32::from(is_small && number.size > 1);
            }
            Shape::Enum { name: None, .. } => score.pointers -= 2,
            Shape::Enum { number, .. } => score.integers += i32::from(number.bits != 0),
            Shape::Float { value, .. } if value != 0.0 && value.is_finite() => {
                // An integer or a pointer that is read as a float is absurdly small.
                (value.abs() > 1e-30).then_some(())?;
                score.floats += i32::from((1e-6..1e10).contains(&value.abs()));
            }
            _ => {}
        }
        Some(())
    }

    /// Whether the word at a value's address is an address that no ordinary number would be.
    fn starts_pointer(&self, value: &Value) -> bool {
        let target = self.heap.inspector.target();
        let aligned = value.address().filter(|at| at % u64::from(target.arch().pointer_size) == 0);
        let word = aligned.and_then(|at| target.read_pointer(at).ok());
        word.is_some_and(|word| word >> 32 != 0 && target.region_at(word).is_some())
    }

    fn pointer(&self, address: u64, to: TypeId, score: &mut Score) -> Option<()> {
        let (heap, symbols) = (self.heap, self.heap.inspector.symbols());
        let pointee = symbols.ty(symbols.strip(to));
        if address == 0 {
            return Some(());
        }
        let Some(index) = heap.inventory.blocks.find(address) else {
            // It may dangle, but it was in some mapping. An empty Rust slice holds its alignment.
            let is_aligned_null = address == pointee.align;
            let region = heap.inspector.target().region_at(address);
            (is_aligned_null || region.is_some()).then_some(())?;
            score.pointers += match region.is_some_and(|region| region.permissions.execute) {
                true if matches!(pointee.kind, Kind::Function { .. }) => 3,
                false if matches!(pointee.kind, Kind::Function { .. }) => return None,
                _ => i32::from(!is_aligned_null),
            };
            return Some(());
        };
        score.pointers += self.object_at(index, address, to, score)?;
        Some(())
    }

    /// The points for the claim that an object of this type is at `address` in a block.
    fn object_at(&self, index: Node, address: u64, ty: TypeId, outer: &Score) -> Option<i32> {
        let (heap, symbols) = (self.heap, self.heap.inspector.symbols());
        let (block, pointee) =
            (heap.inventory.blocks[index as usize], symbols.ty(symbols.strip(ty)));
        let size = pointee.size.unwrap_or(0);
        let known = heap.graph.contents.get(index).filter(|it| it.form == Form::Object);
        let is_possible = || {
            let mut own = Score {
                members: MAX_MEMBERS - POINTEE_MEMBERS,
                is_pointee: true,
                ..Score::default()
            };
            outer.is_pointee || self.judge(&Value::exactly(ty, address), block, &mut own).is_some()
        };
        Some(match &pointee.kind {
            Kind::Function { .. } => return None,
            _ if address.saturating_add(size) > block.end() => return None,
            _ if known.is_some_and(|it| symbols.strip(it.ty) == symbols.strip(ty)) => 6,
            Kind::Record(record) if record.has_vtable => 4,
            // Many records have the size of a small block, so its bytes have to be possible too.
            Kind::Record(_) if fills(block, address, size) && is_possible() => 4,
            Kind::Integer { character: Some(_), .. } => {
                let start = heap.inspector.target().bytes_at(address).unwrap_or_default();
                if start.iter().take(3).all(|&byte| is_text(byte)) { 3 } else { 1 }
            }
            _ => 1,
        })
    }

    /// Judges a value whose layout's checks hold.
    fn container(&self, view: &LayoutView, block: Block, score: &mut Score) -> Option<()> {
        let blocks = &self.heap.inventory.blocks;
        let storage = view.capacity().ok()?.zip(view.stride().ok()?);
        for address in view.owns() {
            let address = address.ok()?;
            let owned = blocks[blocks.find(address)? as usize];
            let size = storage.map(|(capacity, stride)| capacity.saturating_mul(stride));
            (size.unwrap_or(0) <= owned.size()).then_some(())?;
            score.pointers += if size.is_some_and(|it| fills(owned, address, it)) { 8 } else { 5 };
        }
        if let Some(text) = view.text().ok()? {
            let is_inline = block.holds(text.address);
            score.pointers +=
                2 * i32::from(self.is_readable_text(&text, 1)) + 3 * i32::from(is_inline);
        } else if view.has_items() {
            // Containers of different items look alike, so the first item has to be possible too.
            if let Some(item) = view.items().limit_steps(MAX_STEPS).next().transpose().ok()? {
                let mut own = Score {
                    members: score.members,
                    is_pointee: score.is_pointee,
                    ..Score::default()
                };
                let home = item.value.address().and_then(|address| blocks.find(address));
                self.judge(&item.value, home.map_or(block, |it| blocks[it as usize]), &mut own)?;
                score.members = own.members;
                score.pointers += 2 + (own.pointers + own.floats + own.texts).min(CLEAR_LEAD);
            }
        } else if let Some(inner) = view.wrapped()
            && let Some(address) = inner.address()
        {
            match blocks.find(address) {
                Some(_) if block.holds(address) => self.judge(&inner, block, score)?,
                Some(index) => score.pointers += self.object_at(index, address, inner.ty, score)?,
                None => {}
            }
        }
        Some(())
    }

    fn is_readable_text(&self, text: &rookscope_values::Text, at_least: u64) -> bool {
        let bytes = self.heap.inspector.target().bytes_at(text.address).unwrap_or_default();
        text.units >= at_least
            && bytes.iter().take(text.units.min(64) as usize).all(|&it| is_text(it))
    }
}

fn is_text(byte: u8) -> bool {
    byte.is_ascii_graphic() || byte.is_ascii_whitespace()
}

/// Whether this is what a struct without a name is called, such as `(anonymous struct)`.
fn is_unnamed(name: &str) -> bool {
    name.is_empty() || name.ends_with("(anonymous struct)") || name.ends_with("<unnamed-tag>")
}
