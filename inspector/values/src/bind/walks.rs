//! Compiles a walk's steps to instructions.

use rookscope_schema::plan::{self, Step};
use rookscope_schema::{Expr, Key, Source};

use super::{BindResult, Binder, TypedExpr};
use crate::bound::{BoundExpr, BoundKey, Form, Instruction, Link, NodeId, Op, Output, Walk};

/// A walk while it is being compiled.
#[derive(Default)]
struct WalkBuilder {
    walk: Walk,
    /// How many slots the variables in scope take.
    slots: u16,
    /// The `break`s of the loops that are open.
    breaks: Vec<usize>,
    open_whiles: usize,
}

impl WalkBuilder {
    fn here(&self) -> usize {
        self.walk.program.len()
    }

    fn emit(&mut self, instruction: Instruction) -> usize {
        self.walk.program.push(instruction);
        self.here() - 1
    }

    /// Takes a new slot, and emits the instruction that gives it its first value.
    fn declare(&mut self, value: NodeId) -> u16 {
        let slot = self.slots;
        self.slots += 1;
        self.walk.locals = self.walk.locals.max(self.slots.into());
        self.emit(Instruction::Set { slot, value });
        slot
    }

    /// Makes an earlier instruction jump to the next one.
    fn patch_jump(&mut self, jump: usize) {
        let here = self.here();
        if let Instruction::Jump { to }
        | Instruction::JumpUnless { to, .. }
        | Instruction::InRange { exit: to, .. }
        | Instruction::Visit { exit: to, .. }
        | Instruction::Descend { exit: to, .. } = &mut self.walk.program[jump]
        {
            *to = here;
        }
    }

    fn output(&mut self, output: Output) {
        let watched = (self.open_whiles > 0).then_some(self.slots);
        self.emit(Instruction::Yield { output: self.walk.outputs.len(), watched });
        self.walk.outputs.push(output);
    }
}

impl Binder<'_> {
    pub(super) fn walk(&mut self, plan: &plan::Walk) -> BindResult<Walk> {
        let mut builder = WalkBuilder::default();
        self.block(&plan.steps, &mut builder)?;
        let mut walk = builder.walk;
        if let Some(indexed) = plan.as_indexed() {
            let start = self.integer(indexed.start)?;
            walk.range = Some((start, self.integer(indexed.end)?));
            let item = walk.outputs[0].value;
            walk.item_stride =
                self.code.code.item_stride(item.node).filter(|_| item.form == Form::Stored);
            let is_packed =
                walk.item_stride.is_some() && walk.item_stride == self.info(item.ty).size;
            walk.first_packed = is_packed.then(|| self.code.substitute(item.node, start));
        }
        walk.limits = self.each(&plan.limits, Self::integer)?;
        Ok(walk)
    }

    /// The variables that `bind` declares go out of scope after it, whether or not it binds.
    fn scoped(
        &mut self,
        builder: &mut WalkBuilder,
        bind: impl FnOnce(&mut Self, &mut WalkBuilder) -> BindResult<()>,
    ) -> BindResult<()> {
        let (variables, slots) = (self.variables.len(), builder.slots);
        let bound = bind(self, builder);
        self.variables.truncate(variables);
        builder.slots = slots;
        bound
    }

    fn block(&mut self, steps: &[Step], builder: &mut WalkBuilder) -> BindResult<()> {
        self.scoped(builder, |binder, builder| {
            steps.iter().try_for_each(|step| binder.step(step, builder))
        })
    }

    fn declare(&mut self, name: &str, first: TypedExpr, builder: &mut WalkBuilder) -> u16 {
        let slot = builder.declare(first.node);
        let variable = TypedExpr {
            form: first.form,
            ..TypedExpr::computed(first.ty, self.code.add(Op::Local(slot)))
        };
        self.variables.push((name.into(), variable));
        slot
    }

    /// Binds `value` and converts it to the type of `variable`. A variable of a class holds an
    /// address.
    fn assigned(&mut self, variable: TypedExpr, value: &Expr) -> BindResult<NodeId> {
        self.then(value, |binder, value| Ok(binder.cast(value, variable.ty, true)?.node))
    }

    fn step(&mut self, step: &Step, builder: &mut WalkBuilder) -> BindResult<()> {
        if builder.slots > u16::MAX - 8 {
            return self.fail("this walk has too many variables");
        }
        match step {
            Step::Var { name, value } => {
                let first =
                    self.then(value, |binder, value| match binder.info(value.ty).is_record() {
                        true => Ok(value),
                        false => binder.scalar(value),
                    })?;
                self.declare(name, first, builder);
            }
            Step::Assign { name, value } => {
                let variable = self.variable(name)?;
                let value = self.assigned(variable, value)?;
                if let Op::Local(slot) = self.code.code[variable.node].op {
                    builder.emit(Instruction::Set { slot, value });
                }
            }
            Step::If { condition, then, otherwise } => {
                let condition = self.condition(condition)?;
                let mut skip = builder.emit(Instruction::JumpUnless { condition, to: 0 });
                self.block(then, builder)?;
                if !otherwise.is_empty() {
                    let past = builder.emit(Instruction::Jump { to: 0 });
                    builder.patch_jump(std::mem::replace(&mut skip, past));
                    self.block(otherwise, builder)?;
                }
                builder.patch_jump(skip);
            }
            Step::While { condition, body } => {
                let condition = self.condition(condition)?;
                builder.open_whiles += 1;
                self.repeat(Instruction::JumpUnless { condition, to: 0 }, body, None, builder)?;
                builder.open_whiles -= 1;
            }
            Step::For { variable, source, body } => {
                self.scoped(builder, |binder, builder| {
                    binder.for_loop(variable, source, body, builder)
                })?;
            }
            Step::Break => {
                let jump = builder.emit(Instruction::Jump { to: usize::MAX });
                builder.breaks.push(jump);
            }
            Step::Yield { key, value } => {
                let key = match key {
                    Some(Key::Value(key)) => Some(BoundKey::Value(self.item_shown(key)?)),
                    Some(Key::Label(label)) => Some(BoundKey::Label(self.template(label)?)),
                    None => None,
                };
                let value = self.item_shown(value)?;
                builder.output(Output { key, value, block_size: None });
            }
            Step::Block { address, size, tag } => {
                let (ty, node) = (self.primitive("uintptr_t"), self.address(address)?);
                let value =
                    BoundExpr { ty, node, form: Form::Computed, format: Default::default() };
                let key = tag.as_ref().map(|tag| self.shown(tag)).transpose()?.map(BoundKey::Value);
                builder.output(Output { key, value, block_size: Some(self.integer(size)?) });
            }
        }
        Ok(())
    }

    /// Emits a loop: `test`, which may leave it, then `body`, then `step`. A `while` has no step.
    fn repeat(
        &mut self,
        test: Instruction,
        body: &[Step],
        step: Option<Instruction>,
        builder: &mut WalkBuilder,
    ) -> BindResult<()> {
        let (start, outer_breaks) = (builder.emit(test), builder.breaks.len());
        self.block(body, builder)?;
        builder.walk.program.extend(step);
        builder.emit(Instruction::Repeat { to: start, is_while: step.is_none() });
        for jump in builder.breaks.split_off(outer_breaks).into_iter().chain([start]) {
            builder.patch_jump(jump);
        }
        Ok(())
    }

    fn for_loop(
        &mut self,
        name: &str,
        source: &Source,
        body: &[Step],
        builder: &mut WalkBuilder,
    ) -> BindResult<()> {
        let (test, step) = match source {
            Source::Range { start, end } => {
                let ty = self.symbols.integer(8, true);
                let (start, end) = (self.integer(start)?, self.integer(end)?);
                let slot = self.declare(name, TypedExpr::computed(ty, start), builder);
                builder.declare(end);
                (Instruction::InRange { slot, exit: 0 }, Instruction::Increment { slot })
            }
            Source::List { head, next, end } => {
                let (first, node) = self.traversal(name, head, end.as_ref(), builder)?;
                let value = self.assigned(first, next)?;
                (Instruction::Visit { node, exit: 0 }, Instruction::Set { slot: node.slot, value })
            }
            Source::Tree { root, left, right, nil } => {
                let (first, node) = self.traversal(name, root, nil.as_ref(), builder)?;
                let slot = builder.declare(first.node);
                let (left, value) = (self.assigned(first, left)?, self.assigned(first, right)?);
                (Instruction::Descend { node, left, exit: 0 }, Instruction::Set { slot, value })
            }
        };
        self.repeat(test, body, Some(step), builder)
    }

    fn traversal(
        &mut self,
        name: &str,
        first: &Expr,
        end: Option<&Expr>,
        builder: &mut WalkBuilder,
    ) -> BindResult<(TypedExpr, Link)> {
        let first = self.then(first, Self::scalar)?;
        let end = match end {
            Some(end) => self.assigned(first, end)?,
            None => self.code.constant(0),
        };
        let slot = self.declare(name, first, builder);
        builder.declare(end);
        let traversal = builder.walk.traversals;
        builder.walk.traversals += 1;
        builder.emit(Instruction::Forget { traversal });
        Ok((first, Link { slot, traversal, is_pointer: self.pointee(first.ty).is_some() }))
    }
}
