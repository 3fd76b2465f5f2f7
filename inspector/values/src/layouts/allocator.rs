//! Binds the `allocator`s of the layout files, and lists the address, size and tag of their blocks.

use rookscope_schema::Diagnostic;
use rookscope_schema::plan::AllocatorPlan;
use rookscope_symbols::TypeId;

use crate::base::{Failure, Format, Value};
use crate::bind::Binder;
use crate::bound::{BoundAllocator, BoundKey, Conditional, Form, Header, Output, Walk};
use crate::catalog::Subject;
use crate::catalog::builtin;
use crate::eval::{Evaluator, WalkRunner, non_negative};
use crate::layouts::Layouts;

/// A header that counts more return addresses than this is damaged.
const MAX_STACK_DEPTH: u64 = 1024;

/// Names an allocator of one inspector, so that it can be bound again later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AllocatorId {
    /// Its position among the plans.
    plan: usize,
    /// The type that it was bound `for`, if any.
    instance: Option<TypeId>,
}

/// An `allocator` of a layout file, ready to list its blocks or to read a header.
pub struct Allocator<'i> {
    pub name: &'i str,
    pub header: Option<Header>,
    pub id: AllocatorId,
    layouts: &'i Layouts,
    is_per_instance: bool,
    bound: BoundAllocator,
}

/// A block that an allocator has handed out.
#[derive(Clone, Debug)]
pub struct AllocatorBlock {
    pub header: Option<u64>,
    /// The address of the payload.
    pub address: u64,
    pub size: u64,
    pub tag: Option<Value>,
}

/// A header that is corrupt or, with no `header`, why a walk cannot go on.
#[derive(Clone, Debug)]
pub struct BlockDamage {
    pub header: Option<u64>,
    pub failure: Failure,
}

impl Layouts {
    fn bind_allocator<'i>(
        &'i self,
        (id, plan): (AllocatorId, &'i AllocatorPlan),
        subject: Subject,
        with_walks: bool,
    ) -> Result<Allocator<'i>, Diagnostic> {
        let bound = Binder::allocator(&self.catalog, &self.memory, plan, subject, with_walks)?;
        let (name, is_per_instance) = (&plan.name, !plan.instances.is_empty());
        Ok(Allocator { name, header: bound.header, id, layouts: self, is_per_instance, bound })
    }

    /// The user's allocators and then the built-in ones, each with whether it is built in.
    fn allocator_plans(&self) -> impl Iterator<Item = (&AllocatorPlan, bool)> {
        let built_in = builtin::core_allocators().iter().map(|plan| (plan, true));
        self.catalog.user.plan.allocators.iter().map(|plan| (plan, false)).chain(built_in)
    }

    /// Each allocator once. One that is `for` a type has no walk here. Built-in ones that the
    /// program does not use are left out.
    pub(crate) fn allocators(&self) -> Vec<Result<Allocator<'_>, Diagnostic>> {
        let mut all = Vec::new();
        for (position, (plan, is_built_in)) in self.allocator_plans().enumerate() {
            let subject = Subject { ty: TypeId::VOID, captures: Vec::new(), is_built_in };
            let id = AllocatorId { plan: position, instance: None };
            let bound = self.bind_allocator((id, plan), subject, plan.instances.is_empty());
            // The header of an allocator for instances may depend on their captures.
            let is_needed = plan.instances.is_empty() || !plan.in_malloc.is_empty();
            if bound.is_ok() || is_needed && !is_built_in {
                all.push(bound);
            }
        }
        all
    }

    /// The allocators that are `for` this type. Each call binds them anew.
    pub(crate) fn allocators_for(&self, ty: TypeId) -> Vec<Result<Allocator<'_>, Diagnostic>> {
        let mut names = None;
        let plans =
            self.allocator_plans().enumerate().filter(|(_, (plan, _))| !plan.instances.is_empty());
        let bound = plans.filter_map(|(position, (plan, is_built_in))| {
            let mut names = names.get_or_insert_with(|| self.catalog.names_of(ty)).iter().rev();
            let captures = names.find_map(|name| {
                plan.instances
                    .iter()
                    .find_map(|pattern| self.catalog.captures(pattern, name, is_built_in))
            })?;
            let subject = Subject { ty: self.types.info(ty).stripped, captures, is_built_in };
            let id = AllocatorId { plan: position, instance: Some(ty) };
            Some(self.bind_allocator((id, plan), subject, true))
        });
        bound.collect()
    }

    pub(crate) fn allocator(&self, id: AllocatorId) -> Option<Allocator<'_>> {
        let all = id.instance.map_or_else(|| self.allocators(), |ty| self.allocators_for(ty));
        all.into_iter().flatten().find(|allocator| allocator.id == id)
    }
}

impl Allocator<'_> {
    /// Whether it is `for` a type, so that each object of that type has blocks of its own.
    pub fn is_per_instance(&self) -> bool {
        self.is_per_instance
    }

    /// Whether its headers lie inside malloc's blocks: see [`Self::header_in`].
    pub fn is_in_malloc(&self) -> bool {
        !self.bound.searches.is_empty()
    }

    /// Whether [`Self::blocks`] can list its blocks.
    pub fn has_walk(&self) -> bool {
        !self.bound.walks.is_empty()
    }

    /// Whether its headers record a call stack: see [`Self::stack`].
    pub fn has_stack(&self) -> bool {
        !self.bound.stacks.is_empty()
    }

    fn evaluator(&self, this: u64) -> Evaluator<'_> {
        Evaluator::new(
            &self.layouts.types,
            &self.layouts.memory,
            &self.bound.code,
            this,
            Format::default(),
        )
    }

    /// The address of this allocator's header in a malloc block, if the block has one.
    pub fn header_in(&self, block: u64, block_size: u64) -> Option<u64> {
        let (header, locals) = (self.header?, [block, block_size]);
        let last = block_size.checked_sub(header.size)?;
        self.bound.searches.iter().find_map(|search| {
            let eval = |id, this| self.evaluator(this).eval(id, &locals).ok();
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
    pub fn block_at(&self, header: u64) -> Result<AllocatorBlock, Failure> {
        let evaluator = self.evaluator(header);
        evaluator.check(&self.bound.checks)?;
        let size = evaluator.amount(&self.bound.sizes, "size")?;
        Ok(AllocatorBlock {
            header: Some(header),
            address: header.wrapping_add(self.header.map_or(0, |header| header.size)),
            size: size.ok_or_else(|| Failure::error("no 'size' statement applies"))?,
            tag: evaluator.first(&self.bound.tags)?.map(|tag| evaluator.value(tag, &[])),
        })
    }

    /// Fills `addresses` with the return addresses that the header at this address records,
    /// innermost first. A zero ends them early.
    pub fn stack(&self, header: u64, addresses: &mut Vec<u64>) -> Result<(), Failure> {
        addresses.clear();
        let evaluator = self.evaluator(header);
        let Some(stack) = evaluator.first(&self.bound.stacks)? else { return Ok(()) };
        let (first, count) = (evaluator.eval(stack.first, &[])?, evaluator.eval(stack.count, &[])?);
        if first == 0 {
            return Ok(());
        }
        if count > MAX_STACK_DEPTH {
            return Err(Failure::error("the count of return addresses is too large"));
        }
        for index in 0..count {
            let at = first.wrapping_add(index * u64::from(stack.width));
            match evaluator.read_integer(at, stack.width, false)? {
                0 => break,
                address => addresses.push(address),
            }
        }
        Ok(())
    }

    /// The blocks that its walks give, for the instance at this address if it is `for` a type.
    pub fn blocks(&self, instance: u64) -> AllocatorBlocks<'_> {
        AllocatorBlocks {
            allocator: self,
            evaluator: self.evaluator(instance),
            walks: self.bound.walks.iter(),
            running: None,
            given: 0,
        }
    }
}

/// See [`Allocator::blocks`]. It goes on after a bad header.
pub struct AllocatorBlocks<'a> {
    allocator: &'a Allocator<'a>,
    evaluator: Evaluator<'a>,
    walks: std::slice::Iter<'a, Conditional<Walk>>,
    /// The walk in progress, and how many more blocks its `limit` allows.
    running: Option<(WalkRunner<'a>, u64)>,
    /// How many blocks the running walk has given.
    given: u64,
}

impl<'a> AllocatorBlocks<'a> {
    fn next_output(&mut self) -> Result<Option<&'a Output>, Failure> {
        loop {
            if let Some((runner, left @ 1..)) = &mut self.running
                && let Some(output) = runner.advance(&self.evaluator)?
            {
                // Each block takes at least a byte.
                if self.given == self.evaluator.memory.size.bytes {
                    return Err(self.evaluator.memory.size.too_many_blocks());
                }
                (*left, self.given) = (*left - 1, self.given + 1);
                return Ok(Some(output));
            }
            self.running = None;
            let Some(walk) = self.walks.next() else { return Ok(None) };
            if self.evaluator.applies(walk)? {
                let limit = self.evaluator.amount(&walk.item.limits, "limit")?;
                self.running = Some((WalkRunner::new(&walk.item), limit.unwrap_or(u64::MAX)));
                self.given = 0;
            }
        }
    }

    fn try_next(&mut self) -> Result<Option<Result<AllocatorBlock, BlockDamage>>, Failure> {
        let (Some(output), Some((runner, _))) = (self.next_output()?, &self.running) else {
            return Ok(None);
        };
        let (evaluator, locals) = (&self.evaluator, &runner.locals);
        let address = evaluator.eval(output.value.node, locals)?;
        let Some(size) = output.block_size else {
            // After a header that is not even there, the rest would fail one by one.
            if output.value.form == Form::Stored {
                evaluator.memory.run_at(address)?;
            }
            let damage = |failure| BlockDamage { header: Some(address), failure };
            return Ok(Some(self.allocator.block_at(address).map_err(damage)));
        };
        let size = non_negative(evaluator.eval(size, locals)?, "size")?;
        let tag = match &output.key {
            Some(BoundKey::Value(tag)) => Some(evaluator.value(tag, locals)),
            _ => None,
        };
        Ok(Some(Ok(AllocatorBlock { header: None, address, size, tag })))
    }
}

impl Iterator for AllocatorBlocks<'_> {
    type Item = Result<AllocatorBlock, BlockDamage>;

    fn next(&mut self) -> Option<Self::Item> {
        self.try_next().unwrap_or_else(|failure| {
            self.running = None;
            Some(Err(BlockDamage { header: None, failure }))
        })
    }
}
