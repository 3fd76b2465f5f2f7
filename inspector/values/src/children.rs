//! Goes through a layout's children, and can be resumed at any time.

use crate::body::{Naming, Output, Part, Walk, When};
use crate::eval::Frame;
use crate::failure::Result;
use crate::machine::Machine;
use crate::value::Place;
use crate::{Failure, Laid, Message, Piece, Value, message};

/// The most items of a walk that the size of memory does not bound.
pub(crate) const MAX_ITEMS: u64 = 1 << 28;

#[derive(Clone, Debug)]
pub enum Child<'i> {
    /// A field or a group.
    Field {
        name: &'i str,
        value: Value,
    },
    Expand(Value),
    Item(Item<'i>),
    /// Why there are no more items. Fields may follow.
    Failed(Failure),
}

#[derive(Clone, Debug)]
pub struct Item<'i> {
    pub index: u64,
    pub key: Option<Key<'i>>,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Key<'i> {
    Value(Value),
    Label(Vec<Piece<'i>>),
}

/// The statement that gives a child.
pub(crate) enum Source<'i> {
    Output(&'i Output),
    Part(&'i When<Part>),
}

#[derive(Clone)]
struct Running<'i> {
    walk: &'i Walk,
    /// How many more items it may give.
    left: u64,
    /// How many it has given, and at what number to compare that with the size of the target.
    given: u64,
    check_at: u64,
    /// With random access, the variable: at first, one before its start.
    at: u64,
    machine: Option<Machine<'i>>,
}

/// See [`Laid::children`].
#[derive(Clone)]
pub struct Children<'i> {
    laid: Laid<'i>,
    next_part: usize,
    with_fields: bool,
    with_items: bool,
    has_walked: bool,
    running: Option<Running<'i>>,
    index: u64,
    /// Items before this one are not given.
    first_wanted: u64,
}

impl<'i> Children<'i> {
    pub(crate) fn new(laid: Laid<'i>, with_fields: bool) -> Self {
        Children {
            laid,
            next_part: 0,
            with_fields,
            with_items: true,
            has_walked: false,
            running: None,
            index: 0,
            first_wanted: 0,
        }
    }

    /// Drops the remaining items. Fields go on.
    pub fn skip_items(&mut self) {
        (self.with_items, self.running) = (false, None);
    }

    fn start(&mut self, walk: &'i Walk) -> Result<()> {
        self.has_walked = true;
        let (at, left, machine) = match self.laid.range(walk)? {
            Some((at, left)) => (at.wrapping_sub(1), left, None),
            None => {
                let left = self.laid.frame.amount(&walk.limits, "limit")?.unwrap_or(u64::MAX);
                (0, left, Some(Machine::new(walk)))
            }
        };
        let check_at = self.laid.frame.inspector.room.bytes;
        self.running = Some(Running { walk, left, given: 0, check_at, at, machine });
        Ok(())
    }

    /// Runs the current walk to its next item, whose expressions then see [`Self::locals`].
    #[inline]
    fn next_of_walk(&mut self) -> Result<Option<&'i Output>> {
        let Some(running) = &mut self.running else { return Ok(None) };
        let (frame, size) = (&self.laid.frame, self.laid.size);
        if running.machine.is_none() && self.index < self.first_wanted {
            let wanted = self.first_wanted.min(size.unwrap_or(u64::MAX));
            let skipped = (wanted - self.index).min(running.left);
            (running.at, running.left) = (running.at.wrapping_add(skipped), running.left - skipped);
            self.index += skipped;
        }
        while running.left > 0 {
            let output = match &mut running.machine {
                None => &running.walk.outputs[0],
                Some(machine) => match machine.advance(frame)? {
                    Some(output) => output,
                    None => break,
                },
            };
            let index = self.index;
            if Some(index) == size {
                return Err(Failure::corrupt(message!("it has more items than its size, {index}")));
            }
            if index >= MAX_ITEMS && running.walk.slope.is_none_or(|slope| slope == 0) {
                return Err(Failure::error(message!(
                    "a walk stops after {} items",
                    Message::own(MAX_ITEMS)
                )));
            }
            if running.given == running.check_at {
                running.check_at = frame.check_given_count(running.walk, running.given)?;
            }
            running.given += 1;
            (running.at, running.left) = (running.at.wrapping_add(1), running.left - 1);
            self.index += 1;
            if index >= self.first_wanted {
                return Ok(Some(output));
            }
        }
        self.running = None;
        Ok(None)
    }

    /// What the latest item's expressions are evaluated with.
    #[inline]
    pub(crate) fn locals(&self) -> (&Frame<'i>, &[u64]) {
        let locals = self.running.as_ref().map_or(&[][..], |running| match &running.machine {
            Some(machine) => &machine.locals,
            None => std::slice::from_ref(&running.at),
        });
        (&self.laid.frame, locals)
    }

    /// The statement that gives the next child. Nothing of the child is evaluated yet.
    #[inline]
    pub(crate) fn advance(&mut self) -> Result<Option<Source<'i>>> {
        loop {
            if let Some(output) = self.next_of_walk()? {
                return Ok(Some(Source::Output(output)));
            }
            let Some(part) = self.laid.body.parts.get(self.next_part) else {
                return self.check_count().map(|()| None);
            };
            self.next_part += 1;
            match part.item.as_walk() {
                Some(walk) if self.with_items && self.laid.frame.applies(part)? => {
                    self.start(walk)?
                }
                None if self.with_fields && self.laid.frame.applies(part) != Ok(false) => {
                    return Ok(Some(Source::Part(part)));
                }
                _ => {}
            }
        }
    }

    #[inline]
    fn item(&self, output: &'i Output) -> Item<'i> {
        let (frame, locals) = self.locals();
        let key = output.key.as_ref().map(|key| match key {
            Naming::Value(show) => Key::Value(frame.show(show, locals)),
            Naming::Label(label) => Key::Label(frame.pieces(label, locals)),
        });
        Item { index: self.index - 1, key, value: frame.show(&output.value, locals) }
    }

    fn check_count(&self) -> Result<()> {
        let body = self.laid.body;
        let is_counted =
            || self.has_walked || body.walks().next().is_some() && !body.has_alternatives();
        match self.laid.size {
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
            Ok(Source::Output(output)) => Some(Child::Item(self.item(output))),
            Ok(Source::Part(part)) => self.laid.field(part),
            Err(failure) => {
                self.skip_items();
                Some(Child::Failed(failure))
            }
        }
    }
}

/// See [`Laid::items`]. It ends after a failure.
#[derive(Clone)]
pub struct Items<'i>(pub(crate) Children<'i>);

impl Items<'_> {
    /// Makes the item with this index the next, unless it is past. Free with random access.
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

impl<'i> Laid<'i> {
    /// The children that are no items: fields, groups and expansions.
    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = Child<'i>> {
        let named = self.body.parts.iter().filter(|part| part.item.as_walk().is_none());
        named.filter_map(|part| self.field(part))
    }

    /// None if the statement does not apply.
    #[inline]
    fn field(&self, part: &'i When<Part>) -> Option<Child<'i>> {
        let frame = &self.frame;
        let failure = match frame.applies(part) {
            Ok(false) => return None,
            applies => applies.err(),
        };
        let unless_failed = |value| failure.map_or(value, Value::failed);
        Some(match &part.item {
            Part::Field(name, show) => {
                Child::Field { name, value: unless_failed(frame.show(show, &[])) }
            }
            &Part::Group(ref name, body) => {
                let place = Place::Body { address: frame.this, body, is_group: true };
                let group = Value::new(self.ty(), frame.format.of_part(), Ok(place));
                Child::Field { name, value: unless_failed(group) }
            }
            Part::Expand(show) => Child::Expand(unless_failed(frame.show(show, &[]))),
            Part::Walk(_) => return None,
        })
    }
}
