//! Gathers the heap's tables, the treemaps, the leaks and the problems.

use crate::privacy::Privacy;
use rookscope_session::heap::{self, Analysis, By, Leaks, Owner, Usage};
use rookscope_session::{Progress, Result};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

const MAX_ROWS: usize = 500;
/// How many owners and how many tags can be zoomed into.
const MAX_OPENED_OWNERS: usize = 100;
const MAX_OPENED_TAGS: usize = 16;
/// How many tiles one level of a treemap has.
const MAX_TILES: usize = 60;

#[derive(Serialize)]
pub(crate) struct Memory {
    /// Why the figures do not cover the whole heap.
    incomplete: Option<String>,
    total: Usage,
    all_memory: Table<Row>,
    allocators: Vec<Allocator>,
    owners: Vec<Tile>,
    /// The blocks that have no owner. With the roots and what they share, these add up to the total.
    unowned: [Row; 1],
    tags: Vec<Tile>,
    by_tag: Table<Row>,
    by_owner: Table<Row>,
    by_type: Table<Row>,
    by_size: Table<Row>,
    /// `None` if no header records a call stack.
    by_site: Option<Table<Row>>,
    leaks: LeaksSection,
    slack: Table<Row>,
    slack_bytes: i64,
    /// Which containers the slack leaves out.
    unmeasured: Vec<String>,
    problems: Table<Problem>,
    /// What to say if there are no problems.
    nothing_found: String,
    /// What the search for problems did not cover.
    unchecked: Vec<String>,
}

#[derive(Serialize)]
struct Table<T> {
    rows: Vec<T>,
    left_out: usize,
}

#[derive(Serialize)]
struct Row {
    name: String,
    #[serde(flatten)]
    usage: Usage,
}

/// A tile of a treemap. The tiles form a flat list, in which a parent comes before its children.
#[derive(Serialize)]
struct Tile {
    #[serde(flatten)]
    row: Row,
    parent: Option<usize>,
}

#[derive(Serialize)]
struct Allocator {
    name: String,
    #[serde(flatten)]
    in_use: Usage,
    free_bytes: Option<u64>,
    incomplete: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum LeaksSection {
    Known {
        total: Usage,
        caveats: Vec<String>,
        cycles: Table<Row>,
        #[serde(flatten)]
        groups: Table<Leak>,
    },
    Unknowable {
        unknowable: String,
    },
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

/// The first [`MAX_ROWS`] of `all`, converted.
fn table<A, T>(all: &[A], convert: impl FnMut(&A) -> T) -> Table<T> {
    let rows: Vec<_> = all.iter().take(MAX_ROWS).map(convert).collect();
    Table { left_out: all.len() - rows.len(), rows }
}

fn row(row: &heap::Row, privacy: &Privacy) -> Row {
    let name = match &row.path {
        Some(path) => privacy.path(path),
        None => privacy.tag(&row.name, row.is_data),
    };
    Row { name: placed(name, row.remark(|path| privacy.path(path))), usage: row.usage() }
}

/// A name with its remark, such as where an owner lives.
fn placed(name: String, place: Option<String>) -> String {
    match place {
        Some(place) => format!("{name} ({place})"),
        None => name,
    }
}

fn sentences(all: Vec<String>, privacy: &Privacy) -> Vec<String> {
    all.iter().map(|text| privacy.sentence(text)).collect()
}

impl Memory {
    pub(crate) fn gather(heap: &Analysis, privacy: &Privacy, progress: &Progress) -> Result<Self> {
        let rows = |found: &heap::Table| {
            let listed = table(&found.rows, |it| row(it, privacy));
            Table { left_out: listed.left_out + found.left_out.rows, ..listed }
        };
        let (by_tag, slack) = (heap.usage(By::Tag, 0)?, heap.slack(MAX_ROWS, progress)?);
        let (verification, leaks) = (heap.verify(progress)?, leaks(heap, privacy)?);
        let allocators = heap.allocators().into_iter().map(|allocator| Allocator {
            incomplete: allocator.completeness.reason().map(|why| privacy.sentence(why)),
            name: allocator.name,
            in_use: allocator.in_use,
            free_bytes: allocator.free_bytes,
        });
        let unowned = heap.unowned();
        let unreached = match &leaks {
            LeaksSection::Known { caveats, .. } if !caveats.is_empty() => "possibly leaked",
            _ => unowned.unreached_name,
        };
        Ok(Self {
            incomplete: by_tag.completeness.reason().map(|why| privacy.sentence(why)),
            total: by_tag.total,
            all_memory: rows(&heap.all_memory()?),
            allocators: allocators.collect(),
            owners: owner_tiles(heap, privacy, progress)?,
            unowned: [Row { name: format!("({unreached})"), usage: unowned.unreached }],
            tags: tag_tiles(heap, &by_tag.rows, privacy)?,
            by_tag: rows(&by_tag),
            by_owner: rows(&heap.largest(By::Owner, 0, MAX_ROWS, progress)?),
            by_type: rows(&heap.usage(By::Type, 0)?),
            by_size: rows(&heap.usage(By::Size, 0)?),
            by_site: if heap.has_sites() { Some(rows(&heap.usage(By::Site, 0)?)) } else { None },
            leaks,
            slack: rows(&slack),
            slack_bytes: slack.total.bytes,
            unmeasured: sentences(slack.caveats, privacy),
            problems: table(verification.problems, |problem| Problem {
                path: privacy.path(&problem.path),
                message: privacy.message(&problem.message),
            }),
            nothing_found: verification.nothing_found(),
            unchecked: sentences(verification.caveats, privacy),
        })
    }
}

fn leaks(heap: &Analysis, privacy: &Privacy) -> Result<LeaksSection> {
    Ok(match heap.leaks()? {
        Leaks::Unknowable(why) => LeaksSection::Unknowable { unknowable: privacy.sentence(&why) },
        Leaks::Known(leaks) => LeaksSection::Known {
            total: leaks.total(),
            caveats: sentences(leaks.caveats(), privacy),
            cycles: table(&leaks.cycles()?, |it| Row { name: it.to_string(), usage: it.usage }),
            groups: table(&leaks.groups()?, |group| Leak {
                tag: privacy.tag(&group.tag, group.tag_is_data),
                type_name: group.type_name.clone(),
                sizes: group.sizes,
                usage: group.usage,
                address: format!("{:#x}", group.address),
                sample: privacy.data(group.sample.clone()),
            }),
        },
    })
}

/// The roots, and what lies below the owners that retain most.
fn owner_tiles(heap: &Analysis, privacy: &Privacy, progress: &Progress) -> Result<Vec<Tile>> {
    let (mut tiles, mut owners) = (Vec::new(), Vec::<Owner>::new());
    let mut unopened = BinaryHeap::new();
    let mut parent = None;
    for _ in 0..=MAX_OPENED_OWNERS {
        progress.check()?;
        for owner in heap.owners(parent.map(|at: usize| &owners[at]), MAX_TILES, progress)?.owners {
            // Of owners of equal size, the one nearest to the roots is opened first.
            unopened.push((owner.retained.bytes, Reverse(tiles.len())));
            tiles.push(Tile { row: row(&heap::Row::of_owner(&owner), privacy), parent });
            owners.push(owner);
        }
        let Some((_, Reverse(largest))) = unopened.pop() else { break };
        parent = Some(largest);
    }
    Ok(tiles)
}

/// The tags, and the types within each.
fn tag_tiles(heap: &Analysis, tags: &[heap::Row], privacy: &Privacy) -> Result<Vec<Tile>> {
    let tile = |found: &heap::Row, parent| Tile { row: row(found, privacy), parent };
    let mut tiles: Vec<_> = tags.iter().take(MAX_TILES).map(|tag| tile(tag, None)).collect();
    for (at, tag) in tags.iter().take(MAX_OPENED_TAGS).enumerate() {
        let types = heap.usage_within(By::Tag, &tag.name, By::Type)?.rows;
        tiles.extend(types.iter().take(MAX_TILES).map(|row| tile(row, Some(at))));
    }
    Ok(tiles)
}
