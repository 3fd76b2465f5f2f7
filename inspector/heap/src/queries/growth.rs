//! Finds the deepest owner that explains most of the growth between two heaps.
//!
//! It goes down from the roots for as long as one owner accounts for over half of the growth. Owners
//! are matched by their keys, which hold no addresses. Where no one item of a container stands out,
//! all its items are taken together, so that it can end at `clients[*].history`.

use crate::ownership::owners::Opener;
use crate::{Cancelled, Heap, Owner, Path, Progress, Row, Usage};
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_LEVELS: usize = 32;
/// How many owners of one level are compared.
const MAX_OWNERS: usize = 100_000;

/// The owners with one key, in the earlier heap and in the later.
type Pair<'a> = [Vec<&'a Owner>; 2];

fn change([old, new]: &Pair) -> Usage {
    let sum = |owners: &[&Owner]| owners.iter().map(|owner| owner.retained).sum::<Usage>();
    sum(new) - sum(old)
}

/// The group that grew most, of those into which `key` sorts the owners.
fn fastest<'a>(
    sides: [impl Iterator<Item = &'a Owner>; 2],
    key: fn(&Path) -> String,
) -> Option<Pair<'a>> {
    let mut groups = FxHashMap::<String, Pair>::default();
    for (side, owners) in sides.into_iter().enumerate() {
        owners.for_each(|owner| groups.entry(key(&owner.path)).or_default()[side].push(owner));
    }
    groups.into_values().max_by_key(|pair| change(pair).bytes)
}

/// The row of owners with one key or, unless `is_one_key`, of all the items of a container.
/// There must be some in the later heap.
fn row_of(pair: &Pair, is_one_key: bool) -> Row {
    let (first, new) = (pair[1][0], &pair[1]);
    let path = new.iter().fold(first.path.clone(), |path, it| path.merged(&it.path));
    let name = path.to_string();
    let names_all = match is_one_key {
        true => pair.iter().all(|owners| owners.len() <= 1),
        false => new.iter().all(|it| it.path.merged(&path).to_string() == name),
    };
    if names_all {
        return Row { place: first.place.clone(), ..Row::of(path, change(pair)) };
    }
    let rows = pair.each_ref().map(|all| Vec::from_iter(all.iter().map(|it| Row::of_owner(it))));
    let [old, new] = rows.each_ref().map(Vec::from_iter);
    Row::of_several([&old, &new], change(pair))
}

impl Heap {
    /// The deepest owner that holds over half of what this heap has gained since `earlier`, with its gain.
    pub fn explain_growth(
        &self,
        earlier: &Heap,
        progress: &Progress,
    ) -> Result<Option<Row>, Cancelled> {
        let half = (self.total() - earlier.total()).bytes / 2;
        if half <= 0 {
            return Ok(None);
        }
        progress.begin("Comparing owners", 0)?;
        let leaked = self.unowned().1 - earlier.unowned().1;
        if leaked.bytes > half {
            let is_known = !self.has_gaps() && !earlier.has_gaps();
            return Ok(is_known.then(|| Row::new("leaked blocks", leaked)));
        }
        let (mut found, mut above) = (None, None::<[Vec<Owner>; 2]>);
        for _ in 0..MAX_LEVELS {
            let side = |at: usize| above.as_ref().map(|both| &both[at][..]);
            let (old, is_old_cut) = earlier.all_below(side(0), progress)?;
            let (new, is_new_cut) = self.all_below(side(1), progress)?;
            // An owner that was too small to be listed may have held as much as the smallest that is.
            let unlisted = old.iter().map(|it| it.retained.bytes).min().filter(|_| is_old_cut);
            let explains = |pair: &Pair| {
                change(pair).bytes - unlisted.filter(|_| pair[0].is_empty()).unwrap_or(0) > half
            };
            let one = fastest([old.iter(), new.iter()], Path::key).filter(explains);
            let known: FxHashSet<_> = old.iter().map(|owner| owner.path.key()).collect();
            // New items are their container's growth, unless they are shared, and so not the container's.
            let counts = |it: &&Owner| !it.shared_by.is_empty() || known.contains(&it.path.key());
            let all_items = || {
                let sides = [old.iter().collect(), new.iter().filter(counts).collect::<Vec<_>>()];
                let pair = fastest(sides.map(Vec::into_iter), Path::key_of_all_items);
                pair.filter(|pair| !is_old_cut && !is_new_cut && explains(pair))
            };
            let is_one = one.is_some();
            let Some(pair) = one.or_else(all_items).filter(|pair| !pair[1].is_empty()) else {
                break;
            };
            let first = pair[1][0];
            // Each link of a list, typed or not, explains as much as its head.
            let type_of = |owner: &Owner| owner.value.as_ref().map(|it| self.type_name(it.ty));
            if side(1).is_some_and(|it| first.value.is_none() || type_of(first) == type_of(&it[0]))
            {
                break;
            }
            let is_shared = !first.shared_by.is_empty();
            let was_many = side(1).is_some_and(|owners| owners.len() > 1);
            if is_one || is_shared || was_many {
                found = Some(row_of(&pair, is_one));
            }
            // If there are many more of them, it is their number that grew, and not one of their members.
            if !is_one && pair[1].len() > pair[0].len() + pair[0].len() / 4 {
                break;
            }
            above = Some(pair.map(|owners| owners.into_iter().cloned().collect()));
        }
        Ok(found)
    }

    /// The owners directly below all of `above`, or the roots, and whether some were left out.
    fn all_below(
        &self,
        above: Option<&[Owner]>,
        progress: &Progress,
    ) -> Result<(Vec<Owner>, bool), Cancelled> {
        let parents: Vec<_> = above.map_or(vec![None], |owners| owners.iter().map(Some).collect());
        let (mut opener, mut drafts, mut count) = (Opener::new(self, progress), Vec::new(), 0);
        let most = (MAX_OWNERS / parents.len().max(1)).max(4);
        for parent in parents {
            progress.check()?;
            let (found, all) = opener.open(parent, most);
            drafts.extend(found);
            count += all;
        }
        let is_cut = count > drafts.len();
        Ok((opener.finish(drafts)?, is_cut))
    }
}
