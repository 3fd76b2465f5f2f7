//! Works out what each byte is, for the memory screen.
//!
//! [`of_value`] and [`of_address`] return [`ByteMap`]s: one for an object's own members ([`fields`]), and
//! one for each block that it owns, with that block's header, items and slack.

mod fields;

use std::ops::Range;
use std::sync::Arc;

use rookscope_session::Session;
use rookscope_session::heap::{Analysis, Reachability, human_bytes};
use rookscope_values::{Inspector, Key, Shape, Value};

use crate::text::grouped;

/// The most items whose addresses are looked up one by one. Items in one array need no look-up.
const MAX_PLACED: usize = 200_000;
const MAX_OWNED: usize = 16;
/// How much is shown at an address about which nothing is known.
const UNKNOWN_SIZE: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ByteKind {
    /// Numbered, so that neighbours can differ in colour.
    Field(u64),
    Item(u64),
    Header,
    Padding,
    Slack,
    /// In a block, but neither an item nor known to be slack.
    Other,
}

/// A member of an object or of a header, with its value.
#[derive(Clone)]
pub(crate) struct Part {
    pub(crate) range: Range<u64>,
    pub(crate) kind: ByteKind,
    pub(crate) name: String,
    pub(crate) value: String,
}

/// A range of memory, with what is known about each of its bytes.
pub(crate) struct ByteMap {
    pub(crate) session: Arc<Session>,
    pub(crate) title: String,
    pub(crate) range: Range<u64>,
    /// Where the payload starts, from which offsets are counted.
    pub(crate) origin: u64,
    /// Members, and those of the header, in order of address.
    pub(crate) parts: Vec<Part>,
    items: Items,
    /// The kind of the bytes that belong to no part or item.
    rest: ByteKind,
    pub(crate) notes: Vec<String>,
}

/// Where a container's items are.
#[derive(Clone)]
enum Items {
    Array {
        start: u64,
        stride: u64,
        count: u64,
    },
    /// In order of address, each with its item's number.
    Scattered(Arc<[(Range<u64>, u64)]>),
}

impl Items {
    fn none() -> Items {
        Items::Scattered(Arc::new([]))
    }

    fn at(&self, address: u64) -> Option<u64> {
        match self {
            &Items::Array { start, stride, count } => {
                address.checked_sub(start)?.checked_div(stride).filter(|&n| n < count)
            }
            Items::Scattered(all) => {
                let (range, number) =
                    all[..all.partition_point(|item| item.0.start <= address)].last()?;
                range.contains(&address).then_some(*number)
            }
        }
    }

    /// How many bytes of `range` they take.
    fn within(&self, range: &Range<u64>) -> u64 {
        let overlap = |other: &Range<u64>| {
            other.end.min(range.end).saturating_sub(other.start.max(range.start))
        };
        match self {
            &Items::Array { start, stride, count } => {
                overlap(&(start..start.saturating_add(stride.saturating_mul(count))))
            }
            Items::Scattered(all) => {
                let from = all.partition_point(|item| item.0.end <= range.start);
                all[from..]
                    .iter()
                    .take_while(|item| item.0.start < range.end)
                    .map(|item| overlap(&item.0))
                    .sum()
            }
        }
    }
}

impl ByteMap {
    /// `None` outside the range.
    pub(crate) fn kind_at(&self, address: u64) -> Option<ByteKind> {
        let part =
            self.parts.iter().find(|part| part.range.contains(&address)).map(|part| part.kind);
        let rest = if address < self.origin { ByteKind::Header } else { self.rest };
        self.range
            .contains(&address)
            .then(|| part.or(self.items.at(address).map(ByteKind::Item)).unwrap_or(rest))
    }

    /// How full each of `cells` equal stretches of the payload is. None if it holds no items.
    pub(crate) fn occupancy(&self, cells: u64) -> Option<Vec<f64>> {
        let size = self.range.end - self.origin;
        let edge = |cell: u64| {
            self.origin + (u128::from(size) * u128::from(cell) / u128::from(cells.min(size))) as u64
        };
        let share = |cell| {
            self.items.within(&(edge(cell)..edge(cell + 1))) as f64
                / (edge(cell + 1) - edge(cell)) as f64
        };
        (self.items.within(&self.range) > 0).then(|| (0..cells.min(size)).map(share).collect())
    }
}

fn size_of(inspector: &Inspector, value: &Value) -> Option<u64> {
    inspector.symbols().ty(value.ty).size?.checked_mul(value.length().unwrap_or(1))
}

fn extent(inspector: &Inspector, value: &Value) -> Option<Range<u64>> {
    Some(value.address()?..value.address()?.checked_add(size_of(inspector, value)?)?)
}

/// What a value refers to.
struct Contents {
    items: Items,
    /// Whether every item is in `items`.
    is_whole: bool,
    owned: Vec<u64>,
    /// A single object that it points at or stands for.
    target: Option<Value>,
    /// How full the container is, as a sentence.
    fill: Option<String>,
}

fn contents(inspector: &Inspector, value: &Value) -> Contents {
    let mut found = Contents {
        items: Items::none(),
        is_whole: true,
        owned: Vec::new(),
        target: None,
        fill: None,
    };
    let of_text = |text: rookscope_values::Text| Items::Array {
        start: text.address,
        stride: text.unit_size.into(),
        count: text.units,
    };
    match inspector.shape(value) {
        Shape::Inherits { base, .. } => return contents(inspector, &base),
        Shape::Text(text) => found.items = of_text(text),
        Shape::Pointer { address, target } => {
            (found.target, found.owned) =
                (target, [address].into_iter().filter(|&to| to != 0).collect())
        }
        Shape::Layout(view) => {
            found.owned = view.owns().take(MAX_OWNED).flatten().collect();
            found.target = view.wrapped();
            let first = view
                .contiguous()
                .filter(|all| !all.is_empty())
                .and_then(|all| Some((extent(inspector, &all.get(0))?, all.len())));
            if let Some((first, count)) = first {
                found.items =
                    Items::Array { start: first.start, stride: first.end - first.start, count };
            } else if let Ok(Some(text)) = view.text() {
                found.items = of_text(text);
            } else {
                let mut placed = Vec::new();
                for item in view.items() {
                    found.is_whole = item.as_ref().is_ok_and(|item| item.index < MAX_PLACED as u64);
                    let (true, Ok(item)) = (found.is_whole, item) else { break };
                    let key = if let Some(Key::Value(key)) = &item.key { Some(key) } else { None };
                    placed.extend(
                        key.into_iter()
                            .chain([&item.value])
                            .filter_map(|part| Some((extent(inspector, part)?, item.index))),
                    );
                }
                placed.sort_by_key(|item| item.0.start);
                found.items = Items::Scattered(placed.into());
            }
            if let (Ok(Some(size)), Ok(Some(capacity @ 1..))) = (view.size(), view.capacity()) {
                found.fill = Some(format!(
                    "{} of {} slots used ({:.0}%)",
                    grouped(size),
                    grouped(capacity),
                    100.0 * size as f64 / capacity as f64
                ));
            }
        }
        _ => {}
    }
    let first = match &found.items {
        Items::Array { start, .. } => Some(*start),
        Items::Scattered(all) => all.first().map(|item| item.0.start),
    };
    let own = extent(inspector, value).unwrap_or_default();
    if found.owned.is_empty() {
        found.owned.extend(
            first
                .or(found.target.as_ref().and_then(Value::address))
                .filter(|address| !own.contains(address)),
        );
    }
    found
}

/// The object itself, and then each block that it owns or points at.
pub(crate) fn of_value(
    session: &Arc<Session>,
    analysis: Option<&Analysis>,
    name: &str,
    value: &Value,
) -> Vec<ByteMap> {
    let inspector = session.inspector();
    let value = inspector.resolve(value);
    let found = contents(inspector, &value);
    let mut maps = Vec::new();
    if let Some(range) = extent(inspector, &value) {
        let describe_target = |&address: &u64| match address.wrapping_sub(range.start) as i64 {
            distance @ 0..0x10_0000 => {
                format!("Leads to {address:#x}, {distance} bytes after its own start")
            }
            distance @ -0x10_0000..0 => {
                format!("Leads to {address:#x}, {} bytes before its own start", -distance)
            }
            _ => format!("Leads to {address:#x}"),
        };
        maps.push(ByteMap {
            session: session.clone(),
            title: format!("{name}: {}", human_bytes((range.end - range.start) as i64)),
            origin: range.start,
            parts: fields::parts(inspector, &value),
            items: fields::elements(inspector, &value).unwrap_or_else(Items::none),
            rest: ByteKind::Padding,
            notes: found
                .owned
                .iter()
                .take(2)
                .map(describe_target)
                .chain(found.fill.clone())
                .collect(),
            range,
        });
    }
    for &address in &found.owned {
        let mut map = of_address(session, analysis, address);
        map.title = format!("{name} → {}", map.title);
        let target = found.target.as_ref().map(|target| inspector.resolve(target));
        let object = target
            .as_ref()
            .and_then(|target| extent(inspector, target))
            .filter(|object| map.range.contains(&object.start));
        let used = match (&found.items, object.clone()) {
            (_, Some(object)) => object,
            (&Items::Array { start, stride, count }, None) => {
                start..start.saturating_add(stride.saturating_mul(count))
            }
            _ => address..address,
        };
        if map.range.contains(&used.start) && map.notes.is_empty() {
            map.range.end = map.range.end.max(used.end);
        } else if found.is_whole
            && object.is_none()
            && (found.fill.is_some() || found.items.within(&map.range) > 0)
        {
            map.rest = ByteKind::Slack;
        }
        map.parts.extend(
            target
                .filter(|_| object.is_some())
                .map(|target| fields::parts(inspector, &target))
                .unwrap_or_default(),
        );
        map.items = found.items.clone();
        map.notes.extend(found.fill.clone());
        maps.push(map);
    }
    maps
}

/// The block around an address, if it is in one.
pub(crate) fn of_address(
    session: &Arc<Session>,
    analysis: Option<&Analysis>,
    address: u64,
) -> ByteMap {
    let inspector = session.inspector();
    let mut map = ByteMap {
        session: session.clone(),
        title: format!("{address:#x}"),
        range: address..address.saturating_add(UNKNOWN_SIZE),
        origin: address,
        parts: Vec::new(),
        items: Items::none(),
        rest: ByteKind::Other,
        notes: Vec::new(),
    };
    let known = analysis.and_then(|analysis| analysis.block_at(address)).map(|block| {
        let state = match block.reachability {
            Reachability::Reached { .. } => {
                format!("retains {}", human_bytes(block.retained.bytes))
            }
            Reachability::Leaked { caveats } if caveats.is_empty() => "leaked".into(),
            Reachability::Leaked { .. } => "possibly leaked".into(),
            Reachability::Unknown => "owner unknown, since the dump lacks some memory".into(),
        };
        let header = block.header.map(|(header, _)| header);
        (block.address, block.size, header, format!("Tag {}, {state}", block.tag))
    });
    if analysis.is_some_and(|analysis| analysis.is_freed(address)) {
        map.title = format!("freed memory at {address:#x}");
        return map;
    }
    // A block in a mapped file is not part of any heap, but it may still have a header.
    let by_header = || {
        inspector
            .allocators()
            .into_iter()
            .flatten()
            .filter(|allocator| allocator.is_in_malloc())
            .find_map(|allocator| {
                let header = allocator.header?;
                let start = address.checked_sub(header.size)?;
                let block = allocator.block_at(start).ok()?;
                (allocator.header_in(start, block.size.checked_add(header.size)?)? == start)
                    .then_some(())?;
                Some((
                    block.address,
                    block.size,
                    Some(Value::at(header.ty, start)),
                    format!("Has the header of allocator {}", allocator.name),
                ))
            })
    };
    if let Some((origin, size, header, note)) = known.or_else(by_header) {
        let start = header.as_ref().and_then(Value::address).unwrap_or(origin).min(origin);
        (map.origin, map.range) = (origin, start..origin.saturating_add(size));
        map.title = format!("block of {} at {origin:#x}", human_bytes(size as i64));
        map.parts = header.map(|header| fields::parts(inspector, &header)).unwrap_or_default();
        map.parts.iter_mut().for_each(|part| part.kind = ByteKind::Header);
        map.notes.push(note);
    }
    map
}
