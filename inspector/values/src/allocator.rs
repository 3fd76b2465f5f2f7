//! An `allocator`, bound to a program: where its blocks are, how large, and whose.

use rookscope_schema::Diagnostic;
use rookscope_schema::plan::AllocatorPlan;
use rookscope_symbols::TypeId;

use crate::bind::{Binder, Subject};
use crate::body::{Form, Naming, Output, Show, Walk, When};
use crate::code::{Code, Id};
use crate::eval::{Frame, non_negative};
use crate::machine::Machine;
use crate::{Failure, Format, Inspector, Value};

pub struct Allocator<'i> {
    pub name: &'i str,
    pub header: Option<Header>,
    pub(crate) inspector: &'i Inspector,
    pub(crate) is_per_instance: bool,
    /// In this code `this` is a header or, in a walk, an instance.
    pub(crate) code: Code,
    pub(crate) checks: Vec<When<(Id, String)>>,
    pub(crate) sizes: Vec<When<Id>>,
    pub(crate) tags: Vec<When<Show>>,
    pub(crate) searches: Vec<Search>,
    pub(crate) walks: Vec<When<Walk>>,
}

/// An `in malloc` statement. Its locals are the block's address and size.
pub(crate) struct Search {
    pub(crate) offset: Option<Id>,
    pub(crate) until: Option<Id>,
    pub(crate) condition: Option<Id>,
}

/// The type that precedes each payload.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub ty: TypeId,
    pub size: u64,
    pub align: u64,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub header: Option<u64>,
    /// Of the payload.
    pub address: u64,
    pub size: u64,
    pub tag: Option<Value>,
}

/// A bad header, or why a walk cannot go on.
#[derive(Clone, Debug)]
pub struct Damage {
    pub header: Option<u64>,
    pub failure: Failure,
}

impl Inspector {
    /// Each with whether it is built in.
    fn allocator_plans(&self) -> impl Iterator<Item = (&AllocatorPlan, bool)> {
        let built_in =
            crate::builtin::core_library().plan.allocators.iter().map(|plan| (plan, true));
        self.user.plan.allocators.iter().map(|plan| (plan, false)).chain(built_in)
    }

    /// Each allocator once. One that is `for` a type has no walk here. Built-in ones that the
    /// program does not use are left out.
    pub fn allocators(&self) -> Vec<Result<Allocator<'_>, Diagnostic>> {
        let mut all = Vec::new();
        for (plan, is_built_in) in self.allocator_plans() {
            let subject = Subject { ty: TypeId::VOID, captures: Vec::new(), is_built_in };
            let bound = Binder::allocator(self, plan, subject, plan.instances.is_empty());
            // The header of an allocator for instances may depend on their captures.
            let is_needed = plan.instances.is_empty() || !plan.in_malloc.is_empty();
            if bound.is_ok() || is_needed && !is_built_in {
                all.push(bound);
            }
        }
        all
    }

    /// The allocators that are `for` this type. Each call binds them anew.
    pub fn allocators_for(&self, ty: TypeId) -> Vec<Result<Allocator<'_>, Diagnostic>> {
        let mut names = None;
        let plans = self.allocator_plans().filter(|(plan, _)| !plan.instances.is_empty());
        let bound = plans.filter_map(|(plan, is_built_in)| {
            let mut names = names.get_or_insert_with(|| self.names_of(ty)).iter().rev();
            let captures = names.find_map(|name| {
                plan.instances.iter().find_map(|pattern| self.captures(pattern, name, is_built_in))
            })?;
            let subject = Subject { ty: self.class(ty).bare, captures, is_built_in };
            Some(Binder::allocator(self, plan, subject, true))
        });
        bound.collect()
    }
}

impl Allocator<'_> {
    pub fn is_per_instance(&self) -> bool {
        self.is_per_instance
    }

    pub fn is_in_malloc(&self) -> bool {
        !self.searches.is_empty()
    }

    pub fn has_walk(&self) -> bool {
        !self.walks.is_empty()
    }

    fn frame(&self, this: u64) -> Frame<'_> {
        Frame::new(self.inspector, &self.code, this, Format::default())
    }

    /// The address of this allocator's header in a malloc block, if the block has one.
    pub fn header_in(&self, block: u64, block_size: u64) -> Option<u64> {
        let (header, locals) = (self.header?, [block, block_size]);
        let last = block_size.checked_sub(header.size)?;
        self.searches.iter().find_map(|search| {
            let eval = |id, this| self.frame(this).eval(id, &locals).ok();
            let first = search.offset.map_or(Some(0), |id| eval(id, 0))?;
            let end = search.until.map_or(first.checked_add(1), |id| eval(id, 0))?;
            let offsets = (first..end.min(last.saturating_add(1))).step_by(header.align as usize);
            let holds = |&at: &u64| {
                search.condition.is_none_or(|id| eval(id, at).is_some_and(|it| it != 0))
            };
            offsets.map(|offset| block.wrapping_add(offset)).find(holds)
        })
    }

    /// The block that the header at this address describes.
    pub fn block_at(&self, header: u64) -> Result<Block, Failure> {
        let frame = self.frame(header);
        frame.check(&self.checks)?;
        let size = frame.amount(&self.sizes, "size")?;
        Ok(Block {
            header: Some(header),
            address: header.wrapping_add(self.header.map_or(0, |header| header.size)),
            size: size.ok_or_else(|| Failure::error("no 'size' statement applies"))?,
            tag: frame.first(&self.tags)?.map(|tag| frame.show(tag, &[])),
        })
    }

    /// The blocks that its walks give, for the instance at this address if it is `for` a type.
    pub fn blocks(&self, instance: u64) -> Blocks<'_> {
        Blocks {
            allocator: self,
            frame: self.frame(instance),
            walks: self.walks.iter(),
            running: None,
            given: 0,
        }
    }
}

/// See [`Allocator::blocks`]. It goes on after a bad header.
pub struct Blocks<'a> {
    allocator: &'a Allocator<'a>,
    frame: Frame<'a>,
    walks: std::slice::Iter<'a, When<Walk>>,
    /// With how many more blocks it may give.
    running: Option<(Machine<'a>, u64)>,
    /// How many blocks the running walk has given.
    given: u64,
}

impl<'a> Blocks<'a> {
    fn next_output(&mut self) -> Result<Option<&'a Output>, Failure> {
        loop {
            if let Some((machine, left @ 1..)) = &mut self.running
                && let Some(output) = machine.advance(&self.frame)?
            {
                // Each block takes at least a byte.
                if self.given == self.frame.inspector.room.bytes {
                    return Err(self.frame.inspector.room.too_many_blocks());
                }
                (*left, self.given) = (*left - 1, self.given + 1);
                return Ok(Some(output));
            }
            self.running = None;
            let Some(walk) = self.walks.next() else { return Ok(None) };
            if self.frame.applies(walk)? {
                let limit = self.frame.amount(&walk.item.limits, "limit")?;
                self.running = Some((Machine::new(&walk.item), limit.unwrap_or(u64::MAX)));
                self.given = 0;
            }
        }
    }

    fn try_next(&mut self) -> Result<Option<Result<Block, Damage>>, Failure> {
        let (Some(output), Some((machine, _))) = (self.next_output()?, &self.running) else {
            return Ok(None);
        };
        let (frame, locals) = (&self.frame, &machine.locals);
        let address = frame.eval(output.value.node, locals)?;
        let Some(size) = output.block_size else {
            // After a header that is not even there, the rest would fail one by one.
            if output.value.form == Form::Stored {
                frame.inspector.run_at(address)?;
            }
            let damage = |failure| Damage { header: Some(address), failure };
            return Ok(Some(self.allocator.block_at(address).map_err(damage)));
        };
        let size = non_negative(frame.eval(size, locals)?, "size")?;
        let tag = match &output.key {
            Some(Naming::Value(tag)) => Some(frame.show(tag, locals)),
            _ => None,
        };
        Ok(Some(Ok(Block { header: None, address, size, tag })))
    }
}

impl Iterator for Blocks<'_> {
    type Item = Result<Block, Damage>;

    fn next(&mut self) -> Option<Self::Item> {
        self.try_next().unwrap_or_else(|failure| {
            self.running = None;
            Some(Err(Damage { header: None, failure }))
        })
    }
}
