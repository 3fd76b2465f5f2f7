use rookscope_core::{Array, Map, Set, StableHash, String};
use std::{fmt, mem};

/// Names a row of a [`Table`]. It is never used again once the row is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, StableHash)]
#[repr(C)]
pub struct RowId(u64);

/// Names a query of a [`Table`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueryId(usize);

/// Rows with queries that index themselves. A query starts as a scan. Used often enough between two
/// calls of [`tick`](Self::tick), it builds an index, which follows every change of the rows. Unused
/// between two, it drops the index.
///
/// ```
/// let mut units = rookscope_extras::Table::new();
/// let by_team = units.add_query("by team", |unit: &(u64, &str)| unit.0);
/// units.insert((1, "orc"));
/// units.insert((2, "elf"));
/// assert_eq!(units.select(by_team, 2).map(|(_, unit)| unit.1).collect::<Vec<_>>(), ["elf"]);
/// ```
#[derive(Clone)]
#[repr(C)]
pub struct Table<R> {
    rows: Array<R>,
    /// The id of each row, and the position of each id.
    ids: Array<RowId>,
    positions: Map<RowId, u32>,
    queries: Array<Query<R>>,
    next_id: u64,
}

#[derive(Clone)]
#[repr(C)]
struct Query<R> {
    name: String,
    key: fn(&R) -> u64,
    /// The positions of the rows with each key, if `indexed`.
    index: Map<u64, Set<u32>>,
    /// Since the last tick.
    uses: u32,
    indexed: bool,
}

/// Building an index costs about this many scans.
const USES_TO_INDEX: u32 = 32;

impl<R> Query<R> {
    fn link(&mut self, row: &R, position: usize) {
        if self.indexed {
            self.index.entry((self.key)(row)).or_default().insert(position as u32);
        }
    }

    fn unlink(&mut self, row: &R, position: usize) {
        if self.indexed {
            let key = (self.key)(row);
            if self
                .index
                .get_mut(&key)
                .is_some_and(|rows| rows.remove(&(position as u32)) && rows.is_empty())
            {
                self.index.remove(&key);
            }
        }
    }
}

impl<R> Table<R> {
    /// An empty table. It does not allocate.
    pub const fn new() -> Self {
        Table {
            rows: Array::new(),
            ids: Array::new(),
            positions: Map::new(),
            queries: Array::new(),
            next_id: 0,
        }
    }

    /// Adds a query for the rows with a given `key`. Debuggers show it under `name`.
    pub fn add_query(&mut self, name: &str, key: fn(&R) -> u64) -> QueryId {
        self.queries.push(Query {
            name: name.into(),
            key,
            index: Map::new(),
            uses: 0,
            indexed: false,
        });
        QueryId(self.queries.len() - 1)
    }

    /// Adds a row.
    pub fn insert(&mut self, row: R) -> RowId {
        let (id, position) = (RowId(self.next_id), self.rows.len());
        self.next_id += 1;
        self.queries.iter_mut().for_each(|query| query.link(&row, position));
        self.rows.push(row);
        self.ids.push(id);
        self.positions.insert(id, position as u32);
        id
    }

    /// The row with this id.
    pub fn get(&self, id: RowId) -> Option<&R> {
        Some(&self.rows[*self.positions.get(&id)? as usize])
    }

    /// Changes a row, and says whether it is there.
    pub fn change(&mut self, id: RowId, change: impl FnOnce(&mut R)) -> bool {
        /// Links the row again, even if `change` panics.
        struct Changing<'a, R>(&'a mut Table<R>, usize);

        impl<R> Drop for Changing<'_, R> {
            fn drop(&mut self) {
                let Changing(table, position) = self;
                table
                    .queries
                    .iter_mut()
                    .for_each(|query| query.link(&table.rows[*position], *position));
            }
        }

        let Some(position) = self.positions.get(&id).map(|&position| position as usize) else {
            return false;
        };
        self.queries.iter_mut().for_each(|query| query.unlink(&self.rows[position], position));
        change(&mut Changing(self, position).0.rows[position]);
        true
    }

    /// Removes a row.
    pub fn remove(&mut self, id: RowId) -> Option<R> {
        let (position, last) = (self.positions.remove(&id)? as usize, self.rows.len() - 1);
        self.queries.iter_mut().for_each(|query| query.unlink(&self.rows[position], position));
        if position != last {
            for query in &mut self.queries {
                query.unlink(&self.rows[last], last);
                query.link(&self.rows[last], position);
            }
            self.positions.insert(self.ids[last], position as u32);
        }
        self.ids.swap_remove(position);
        Some(self.rows.swap_remove(position))
    }

    /// The rows for which the query's function gives `key`, in no particular order.
    pub fn select(&mut self, query: QueryId, key: u64) -> impl Iterator<Item = (RowId, &R)> {
        let Table { rows, ids, queries, .. } = self;
        let query = &mut queries[query.0];
        query.uses = query.uses.saturating_add(1);
        if !query.indexed && query.uses >= USES_TO_INDEX {
            query.indexed = true;
            rows.iter().enumerate().for_each(|(position, row)| query.link(row, position));
        }
        let (rows, ids, key_of) = (&**rows, &**ids, query.key);
        let indexed =
            query.index.get(&key).into_iter().flatten().map(|&position| position as usize);
        let scanned = (0..if query.indexed { 0 } else { rows.len() })
            .filter(move |&position| key_of(&rows[position]) == key);
        indexed.chain(scanned).map(|position| (ids[position], &rows[position]))
    }

    /// Whether the query has an index now.
    pub fn is_indexed(&self, query: QueryId) -> bool {
        self.queries[query.0].indexed
    }

    /// Drops the indexes that were not used since the last call, and counts uses anew. Call it at a
    /// steady pace, such as once a second.
    pub fn tick(&mut self) {
        for query in &mut self.queries {
            if mem::take(&mut query.uses) == 0 {
                (query.index, query.indexed) = (Map::new(), false);
            }
        }
    }

    /// All rows, in no particular order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (RowId, &R)> {
        self.ids.iter().copied().zip(&self.rows)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

impl<R> Default for Table<R> {
    fn default() -> Self {
        Self::new()
    }
}

impl<R: fmt::Debug> fmt::Debug for Table<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
