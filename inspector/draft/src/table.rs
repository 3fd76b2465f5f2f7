//! Recognises hash tables. Their members are those of an array: a pointer, a count and a capacity. Only
//! their contents show that the items are scattered over the buckets, whereas an array has them at its start.

use foldhash::HashMap;
use rookscope_symbols::TypeId;

use crate::sample::{Instance, Sample};
use crate::slots::{Slot, SlotKind, flatten};
use crate::types::TypeQuestions;

/// How many instances are examined.
const MAX_INSTANCES: usize = 8;
/// A table with more buckets is judged by this many, evenly spaced.
const MAX_BUCKETS: u64 = 4096;
/// How many of a bucket's members are tried as the one that marks it as vacant.
const MAX_COLUMNS: usize = 12;

/// Where the number of buckets comes from.
#[derive(Clone, Copy, PartialEq)]
enum Buckets {
    Count(usize),
    /// The slot holds the number of buckets less one.
    Mask(usize),
    RestOfBlock,
}

/// What is read from each bucket.
enum Column {
    Member(Slot),
    /// The length of the chain of nodes, with this link, that the bucket points at.
    Chain(Slot),
}

/// How a column says that a bucket is in use.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// It is the number of items.
    Length,
    /// It is a byte whose top bit is clear.
    ControlByte,
    /// It differs from the most common value.
    Uncommon,
    /// It is a state, and has this value.
    State(u64),
    /// It is a key. The values that occur more than once mark vacant and erased buckets.
    Unique,
}

/// A column of one instance.
struct Survey<'a> {
    instance: &'a Instance,
    buckets: u64,
    /// Whether `buckets` may be a few too many, which splits a ring's run in two.
    is_rounded_up: bool,
    /// At most [`MAX_BUCKETS`].
    values: Vec<u64>,
    uses: HashMap<u64, u64>,
}

/// If the type is a hash table, a clause that says so.
pub(crate) fn recognise(sample: &Sample) -> Option<String> {
    let integers = sample.slots_where(Slot::is_integer);
    let stored = integers.iter().flat_map(|&slot| [Buckets::Count(slot), Buckets::Mask(slot)]);
    let capacities: Vec<_> = stored.chain([Buckets::RestOfBlock]).collect();
    // A pointer to the type itself or to its base leads to another such object, and not to buckets.
    let is_bucket = |ty| !sample.symbols.starts_with(sample.named().ty, ty);
    let pointers = sample.slots_where(|slot| slot.pointee().is_some_and(is_bucket));
    for pointer in pointers.into_iter().filter(|_| !integers.is_empty()) {
        for column in columns(sample, sample.slots[pointer].pointee()?) {
            for &capacity in &capacities {
                let instances = sample.instances.iter().filter(|it| it.instantiation == 0);
                let surveys =
                    instances.filter_map(|it| survey(sample, it, pointer, capacity, &column));
                let surveys: Vec<_> = surveys.take(MAX_INSTANCES).collect();
                let counts_items = |&count: &usize| {
                    capacity != Buckets::Count(count)
                        && column.rules().into_iter().any(|rule| shows_table(&surveys, rule, count))
                };
                if let Some(count) = integers.iter().copied().find(counts_items) {
                    return Some(format!(
                        "it is a hash table or another sparse array: {} counts items that are \
                         scattered over the buckets at {}. Such a layout has to be written by hand",
                        sample.slots[count].quoted(),
                        sample.slots[pointer].quoted(),
                    ));
                }
            }
        }
    }
    None
}

fn columns(sample: &Sample, bucket: TypeId) -> Vec<Column> {
    let (inspector, symbols) = (sample.context.inspector, sample.symbols);
    let mut members = flatten(inspector, bucket, &[]).slots;
    members.retain(|it| !matches!(it.kind, SlotKind::Storage(_) | SlotKind::Other));
    let mut columns = Vec::new();
    if let [only] = &members[..]
        && let Some(node) = only.pointee()
    {
        let mut links = flatten(inspector, node, &[]).slots;
        links.retain(|it| it.pointee().is_some_and(|target| symbols.starts_with(node, target)));
        columns.extend(links.into_iter().take(MAX_COLUMNS).map(Column::Chain));
    }
    // A bucket's state is most often its first member or its last.
    let last = members.pop();
    columns.extend(members.into_iter().take(MAX_COLUMNS).chain(last).map(Column::Member));
    columns
}

impl Column {
    fn rules(&self) -> Vec<Rule> {
        let Column::Member(slot) = self else { return vec![Rule::Length] };
        let general = [Rule::Uncommon, Rule::Unique].into_iter().chain((0..4).map(Rule::State));
        general.chain((slot.size() == 1).then_some(Rule::ControlByte)).collect()
    }
}

fn survey<'a>(
    sample: &Sample,
    instance: &'a Instance,
    pointer: usize,
    capacity: Buckets,
    column: &Column,
) -> Option<Survey<'a>> {
    let (target, data) = (sample.target, instance.value(pointer).ok()?);
    let (template, bucket) = (&sample.named().template, sample.slots[pointer].pointee()?);
    let stride = sample.symbols.size_of(bucket)?;
    let room = sample.context.blocks.block_at(data).map(|block| (block.end - data) / stride);
    let buckets = match capacity {
        Buckets::Count(slot) => instance.value(slot).ok()?,
        Buckets::Mask(slot) => {
            instance.value(slot).ok()?.checked_add(1).filter(|it| it.is_power_of_two())?
        }
        // Any other pointer may be to a header, which items of another type follow.
        Buckets::RestOfBlock if template.arguments.is_empty() => room?,
        Buckets::RestOfBlock => room.filter(|_| template.promises(sample.symbols, bucket))?,
    };
    if !(4..=room.unwrap_or(u64::MAX)).contains(&buckets) || (sample.context.is_cancelled)() {
        return None;
    }
    let mut budget = 16 * MAX_BUCKETS;
    let read = |index: u64| {
        let bucket =
            data.wrapping_add((index * buckets.div_ceil(MAX_BUCKETS)).wrapping_mul(stride));
        let link = match column {
            Column::Member(slot) => return slot.read(target, bucket),
            Column::Chain(link) => link,
        };
        let (mut node, before) = (target.read_pointer(bucket).ok()?, budget);
        while node != 0 {
            (node, budget) = (link.read(target, node)?, budget.checked_sub(1)?);
        }
        Some(before - budget)
    };
    let values: Vec<u64> =
        (0..buckets / buckets.div_ceil(MAX_BUCKETS)).map(read).collect::<Option<_>>()?;
    let mut uses = HashMap::default();
    values.iter().for_each(|&value| *uses.entry(value).or_default() += 1);
    Some(Survey {
        instance,
        buckets,
        is_rounded_up: capacity == Buckets::RestOfBlock,
        values,
        uses,
    })
}

/// Whether the slot `count` is always the number of items that `rule` finds, and those are scattered.
fn shows_table(surveys: &[Survey], rule: Rule, count: usize) -> bool {
    let mut is_scattered = false;
    for survey in surveys {
        let Ok(count @ 1..) = survey.instance.value(count) else { continue };
        let Some(used) = survey.occupancy(rule) else { return false };
        let found = used.iter().sum::<u64>();
        // The items of an array or a ring form one run, which may wrap around the end.
        let neighbours = used.iter().zip(used.iter().cycle().skip(1));
        let runs = neighbours.filter(|&(&before, &after)| before == 0 && after > 0).count();
        let is_right = if survey.buckets > MAX_BUCKETS {
            let expected = count as f64 / survey.buckets as f64 * used.len() as f64;
            (found as f64 - expected).abs() < 3.0 * expected.sqrt() && runs as u64 > found / 16
        } else {
            // A single erased bucket looks like one with a key.
            found == count || rule == Rule::Unique && runs > 3 && found.wrapping_sub(1) == count
        };
        if !is_right {
            return false;
        }
        let has_early_gap = used.iter().take(count as usize).any(|&items| items == 0);
        let has_many_runs = runs > 1 + usize::from(survey.is_rounded_up);
        // Among the many columns and rules, one finds two or three items by chance.
        is_scattered |=
            has_many_runs && has_early_gap && count > 3 || used.iter().any(|&items| items > 1);
    }
    is_scattered
}

impl Survey<'_> {
    /// How many items each bucket holds. None if the values cannot be what the rule takes them for.
    fn occupancy(&self, rule: Rule) -> Option<Vec<u64>> {
        let uses = &self.uses;
        let (&common, _) = uses.iter().max_by_key(|&(value, count)| (count, value))?;
        let is_possible = match rule {
            Rule::ControlByte => uses.keys().filter(|&&byte| byte & 0x80 != 0).count() <= 3,
            Rule::State(_) => uses.len() <= 4,
            Rule::Unique => uses.values().filter(|&&count| count > 1).count() <= 2,
            Rule::Length | Rule::Uncommon => true,
        };
        let items = |&value: &u64| match rule {
            Rule::Length => value,
            Rule::ControlByte => (value & 0x80 == 0).into(),
            Rule::Uncommon => (value != common).into(),
            Rule::State(state) => (value == state).into(),
            Rule::Unique => (uses[&value] == 1).into(),
        };
        is_possible.then(|| self.values.iter().map(items).collect())
    }
}
