//! Gathers the heap's reports, cut to a size that a browser and a bug tracker can take.

use crate::redact::without_keys;
use rookscope_heap::{By, Cancelled, Heap, Owner, Progress, Row, Usage};
use serde::Serialize;
use std::collections::BinaryHeap;

const MAX_ROWS: usize = 500;
/// How many tiles of the treemap can be zoomed into, and how many each of them shows.
const MAX_OPENED: usize = 100;
const MAX_OPENED_TAGS: usize = 16;
const MAX_TILES: usize = 60;

#[derive(Serialize)]
pub struct Memory {
    notes: Vec<String>,
    total: Usage,
    overview: Table<Row>,
    owners: Vec<Tile>,
    tags: Vec<Tile>,
    by_tag: Table<Row>,
    by_owner: Table<Row>,
    by_type: Table<Row>,
    by_size: Table<Row>,
    /// None if memory is missing from the dump, since it may hold the pointers.
    leaks: Option<Total<Leak>>,
    all_blocks_known: bool,
    slack: Total<Row>,
    problems: Table<Problem>,
}

#[derive(Serialize)]
struct Table<T> {
    rows: Vec<T>,
    left_out: usize,
}

#[derive(Serialize)]
struct Total<T> {
    total: Usage,
    #[serde(flatten)]
    table: Table<T>,
}

/// One of a flat list, in which a parent comes before its children.
#[derive(Serialize)]
struct Tile {
    name: String,
    #[serde(flatten)]
    usage: Usage,
    parent: Option<usize>,
}

#[derive(Serialize)]
struct Leak {
    tag: String,
    type_name: Option<String>,
    sizes: (u64, u64),
    #[serde(flatten)]
    usage: Usage,
    address: String,
    sample: Option<String>,
}

#[derive(Serialize)]
struct Problem {
    path: String,
    message: String,
}

fn table<T>(rows: impl IntoIterator<Item = T>) -> Table<T> {
    let mut all = rows.into_iter();
    Table { rows: all.by_ref().take(MAX_ROWS).collect(), left_out: all.count() }
}

fn placed(name: String, place: &Option<String>) -> String {
    match place {
        Some(place) => format!("{name} ({place})"),
        None => name,
    }
}

impl Memory {
    /// Without `values`, leaves out samples of leaked blocks, and the keys in paths.
    pub fn gather(heap: &Heap, values: bool, progress: &Progress) -> Result<Self, Cancelled> {
        let path = |path: &str| if values { path.to_owned() } else { without_keys(path) };
        let paths = |rows: Vec<Row>| {
            table(
                rows.into_iter()
                    .map(|row| Row { name: placed(path(&row.name), &row.place), ..row }),
            )
        };
        let survey = heap.survey(progress)?;
        let by_tag = heap.report(By::Tag, 0);
        let leaks = (!heap.has_gaps()).then(|| {
            let groups = heap.leak_groups();
            let total = groups.iter().map(|group| group.usage).sum();
            let leaks = groups.into_iter().map(|group| Leak {
                tag: group.tag,
                type_name: group.type_name,
                sizes: group.sizes,
                usage: group.usage,
                address: format!("{:#x}", group.address),
                sample: values.then_some(group.sample),
            });
            Total { total, table: table(leaks) }
        });
        let problems = survey.problems.into_iter();
        Ok(Self {
            notes: heap.notes().to_vec(),
            total: by_tag.total,
            overview: table(heap.overview()),
            owners: owner_tiles(heap, &path),
            tags: tag_tiles(heap, &by_tag.rows),
            by_tag: table(by_tag.rows),
            by_owner: paths(heap.report(By::Owner, 0).rows),
            by_type: table(heap.report(By::Type, 0).rows),
            by_size: table(heap.report(By::Size, 0).rows),
            leaks,
            all_blocks_known: heap.is_complete(),
            slack: Total { total: survey.slack.total, table: paths(survey.slack.rows) },
            problems: table(
                problems.map(|it| Problem { path: path(&it.path), message: it.message }),
            ),
        })
    }
}

/// The roots, and what lies below the owners that retain most.
fn owner_tiles(heap: &Heap, path: &dyn Fn(&str) -> String) -> Vec<Tile> {
    let (mut tiles, mut owners) = (Vec::new(), Vec::<Owner>::new());
    let mut largest = BinaryHeap::new();
    let mut parent = None;
    for _ in 0..=MAX_OPENED {
        let below = parent.map_or_else(|| heap.owners(), |at: usize| heap.below(&owners[at]));
        for owner in below.into_iter().take(MAX_TILES) {
            // Of equals, the shallowest is opened first.
            largest.push((owner.retained.bytes, std::cmp::Reverse(tiles.len())));
            tiles.push(Tile {
                name: placed(path(&owner.name), &owner.place),
                usage: owner.retained,
                parent,
            });
            owners.push(owner);
        }
        let Some((_, next)) = largest.pop() else { break };
        parent = Some(next.0);
    }
    tiles
}

/// The tags, and the types within each.
fn tag_tiles(heap: &Heap, tags: &[Row]) -> Vec<Tile> {
    let tile = |row: &Row, parent| Tile { name: row.name.clone(), usage: row.usage(), parent };
    let mut tiles: Vec<_> = tags.iter().take(MAX_TILES).map(|tag| tile(tag, None)).collect();
    for (at, tag) in tags.iter().take(MAX_OPENED_TAGS).enumerate() {
        let types = heap.within(By::Tag, &tag.name, By::Type).rows;
        tiles.extend(types.iter().take(MAX_TILES).map(|row| tile(row, Some(at))));
    }
    tiles
}
