//! Iterates over a layout's children. Each is evaluated only when it is reached.

use crate::base::{Failure, Message, Piece, Place, Result, Value};
use crate::bound::{BoundChild, BoundKey, Conditional, Output, Walk};
use crate::eval::{Evaluator, WalkRunner};
use crate::message;
use crate::value::LayoutView;

/// The most items of a walk that the size of memory does not bound.
pub(crate) const MAX_ITEMS: u64 = 1 << 28;

/// One of the children that a layout gives.
#[derive(Clone, Debug)]
pub enum Child<'i> {
    /// A field or a group.
    Field {
        name: &'i str,
        value: Value,
    },
    /// A value whose children count as the layout's own.
    Expand(Value),
    Item(Item<'i>),
    /// Why there are no more items. Fields may follow.
    Failed(Failure),
}

/// What a `yield` gives. `index` counts from 0, across all the walks of the layout.
#[derive(Clone, Debug)]
pub struct Item<'i> {
    pub index: u64,
    pub key: Option<Key<'i>>,
    pub value: Value,
}

/// What names an item.
#[derive(Clone, Debug)]
pub enum Key<'i> {
    Value(Value),
    Label(Vec<Piece<'i>>),
}

/// The statement that gives a child.
pub(crate) enum NextChild<'i> {
    Output(&'i Output),
    BoundChild(&'i Conditional<BoundChild>),
}

/// The walk that is giving items.
#[derive(Clone)]
struct RunningWalk<'i> {
    walk: &'i Walk,
    /// How many more items it may give.
    left: u64,
    /// The index of its first item, plus the items that were jumped over, which cost nothing.
    counted_from: u64,
    /// The first index at which it may be past a limit.
    check_at: u64,
    /// With random access, the loop variable of the latest item.
    at: u64,
    runner: Option<WalkRunner<'i>>,
}

impl RunningWalk<'_> {
    /// Fails if the item at `index` is one too many. Otherwise moves `check_at` on.
    #[cold]
    fn check_limits(&mut self, evaluator: &Evaluator, index: u64) -> Result<()> {
        let advances_in_memory = self.walk.item_stride.is_some_and(|stride| stride != 0);
        let end = if advances_in_memory { u64::MAX } else { MAX_ITEMS };
        if index >= end {
            return Err(Failure::error(message!("a walk stops after {} items", Message::own(end))));
        }
        let most = evaluator.check_given_count(self.walk, index - self.counted_from)?;
        self.check_at = self.counted_from.saturating_add(most).min(end);
        Ok(())
    }
}

/// See [`LayoutView::children`].
#[derive(Clone)]
pub struct Children<'i> {
    view: LayoutView<'i>,
    next_part: usize,
    with_fields: bool,
    with_items: bool,
    has_walked: bool,
    running: Option<RunningWalk<'i>>,
    index: u64,
    /// Items before this index are skipped.
    first_wanted: u64,
    /// See [`Items::limit_steps`].
    max_turns: u32,
}

impl<'i> Children<'i> {
    pub(crate) fn new(view: LayoutView<'i>, with_fields: bool) -> Self {
        Children {
            view,
            next_part: 0,
            with_fields,
            with_items: true,
            has_walked: false,
            running: None,
            index: 0,
            first_wanted: 0,
            max_turns: u32::MAX,
        }
    }

    /// Drops the remaining items. Fields go on.
    pub fn skip_items(&mut self) {
        (self.with_items, self.running) = (false, None);
    }

    fn start(&mut self, walk: &'i Walk) -> Result<()> {
        self.has_walked = true;
        let (at, left, runner) = match self.view.range(walk)? {
            Some((at, left)) => (at.wrapping_sub(1), left, None),
            None => {
                let left = self.view.evaluator.amount(&walk.limits, "size")?.unwrap_or(u64::MAX);
                (0, left, Some(WalkRunner::new(walk)))
            }
        };
        let (counted_from, check_at) =
            (self.index, self.view.evaluator.memory.size.bytes.min(MAX_ITEMS));
        self.running = Some(RunningWalk { walk, left, counted_from, check_at, at, runner });
        Ok(())
    }

    /// Runs the current walk to its next item, whose expressions then see [`Self::locals`].
    #[inline]
    fn next_of_walk(&mut self) -> Result<Option<&'i Output>> {
        let Some(running) = &mut self.running else { return Ok(None) };
        let (evaluator, size) = (&self.view.evaluator, self.view.size);
        if running.runner.is_none() && self.index < self.first_wanted {
            let wanted = self.first_wanted.min(size.unwrap_or(u64::MAX));
            let skipped = (wanted - self.index).min(running.left);
            (running.at, running.left) = (running.at.wrapping_add(skipped), running.left - skipped);
            self.index += skipped;
            running.counted_from += skipped;
        }
        while running.left > 0 {
            let output = match &mut running.runner {
                None => &running.walk.outputs[0],
                Some(runner) => {
                    runner.max_turns = runner.max_turns.min(self.max_turns);
                    let Some(output) = runner.advance(evaluator)? else { break };
                    output
                }
            };
            let index = self.index;
            if Some(index) == size {
                return Err(Failure::corrupt(message!("it has more items than its size, {index}")));
            }
            if index >= running.check_at {
                running.check_limits(evaluator, index)?;
            }
            (running.at, running.left) = (running.at.wrapping_add(1), running.left - 1);
            self.index += 1;
            if index >= self.first_wanted {
                return Ok(Some(output));
            }
        }
        self.running = None;
        Ok(None)
    }

    /// The index of the item that was given last.
    pub(crate) fn latest_index(&self) -> u64 {
        self.index - 1
    }

    /// What the latest item's expressions are evaluated with.
    #[inline]
    pub(crate) fn locals(&self) -> (&Evaluator<'i>, &[u64]) {
        let locals = self.running.as_ref().map_or(&[][..], |running| match &running.runner {
            Some(runner) => &runner.locals,
            None => std::slice::from_ref(&running.at),
        });
        (&self.view.evaluator, locals)
    }

    /// The statement that gives the next child. Nothing of the child is evaluated yet.
    #[inline]
    pub(crate) fn advance(&mut self) -> Result<Option<NextChild<'i>>> {
        loop {
            if let Some(output) = self.next_of_walk()? {
                return Ok(Some(NextChild::Output(output)));
            }
            let Some(part) = self.view.layout.children.get(self.next_part) else {
                return self.check_count().map(|()| None);
            };
            self.next_part += 1;
            match part.item.as_walk() {
                Some(walk) if self.with_items && self.view.evaluator.applies(part)? => {
                    self.start(walk)?
                }
                None if self.with_fields && self.view.evaluator.applies(part) != Ok(false) => {
                    return Ok(Some(NextChild::BoundChild(part)));
                }
                _ => {}
            }
        }
    }

    #[inline]
    fn item(&self, output: &'i Output) -> Item<'i> {
        let (evaluator, locals) = self.locals();
        let key = output.key.as_ref().map(|key| match key {
            BoundKey::Value(expr) => Key::Value(evaluator.value(expr, locals)),
            BoundKey::Label(label) => Key::Label(evaluator.pieces(label, locals)),
        });
        Item { index: self.latest_index(), key, value: evaluator.value(&output.value, locals) }
    }

    /// Fails if the walks gave another number of items than the `size` statement.
    fn check_count(&self) -> Result<()> {
        let layout = self.view.layout;
        let is_counted =
            || self.has_walked || layout.walks().next().is_some() && !layout.has_alternatives();
        match self.view.size {
            Some(size) if self.with_items && size != self.index && is_counted() => {
                Err(Failure::corrupt(message!(
                    "it has {} items, but its size is {size}",
                    Message::own(self.index)
                )))
            }
            _ => Ok(()),
        }
    }
}

impl<'i> Iterator for Children<'i> {
    type Item = Child<'i>;

    #[inline]
    fn next(&mut self) -> Option<Child<'i>> {
        match self.advance().transpose()? {
            Ok(NextChild::Output(output)) => Some(Child::Item(self.item(output))),
            Ok(NextChild::BoundChild(part)) => self.view.field(part),
            Err(failure) => {
                self.skip_items();
                Some(Child::Failed(failure))
            }
        }
    }
}

/// See [`LayoutView::items`]. It ends after a failure.
#[derive(Clone)]
pub struct Items<'i>(pub(crate) Children<'i>);

impl Items<'_> {
    /// Makes a walk fail once its loops have turned this often for one item. That is for trying a
    /// layout on bytes that may be anything.
    pub fn limit_steps(mut self, turns: u32) -> Self {
        self.0.max_turns = turns;
        self
    }

    /// Makes the item with this index the next one, unless it has been passed. With random access
    /// that takes constant time.
    pub fn skip_to(&mut self, index: u64) {
        self.0.first_wanted = index;
    }
}

impl<'i> Iterator for Items<'i> {
    type Item = Result<Item<'i>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self.0.next()? {
            Child::Item(item) => Some(Ok(item)),
            Child::Failed(failure) => Some(Err(failure)),
            Child::Field { .. } | Child::Expand(_) => None,
        }
    }
}

impl<'i> LayoutView<'i> {
    /// The children other than items: fields, groups and expansions.
    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = Child<'i>> {
        let named = self.layout.children.iter().filter(|part| part.item.as_walk().is_none());
        named.filter_map(|part| self.field(part))
    }

    /// None if the statement does not apply.
    #[inline]
    fn field(&self, part: &'i Conditional<BoundChild>) -> Option<Child<'i>> {
        let evaluator = &self.evaluator;
        let failure = match evaluator.applies(part) {
            Ok(false) => return None,
            applies => applies.err(),
        };
        let unless_failed = |value| failure.map_or(value, Value::failed);
        Some(match &part.item {
            BoundChild::Field(name, expr) => {
                Child::Field { name, value: unless_failed(evaluator.value(expr, &[])) }
            }
            &BoundChild::Group(ref name, layout) => {
                let place = Place::Layout { address: evaluator.this, layout, is_group: true };
                let group = Value::new(self.ty(), evaluator.format.of_part(), Ok(place));
                Child::Field { name, value: unless_failed(group) }
            }
            BoundChild::Expand(expr) => Child::Expand(unless_failed(evaluator.value(expr, &[]))),
            BoundChild::Walk(_) => return None,
        })
    }
}
