//! Compiles a walk to the instructions of a [`Machine`](crate::machine::Machine).

use rookscope_schema::plan::{self, Step};
use rookscope_schema::{Expr, Key, Source};

use super::{Binder, Bound, Typed};
use crate::body::{Form, Naming, Output, Show, Walk};
use crate::code::{Id, Op};
use crate::machine::{Instruction, Link};

#[derive(Default)]
struct Assembly {
    walk: Walk,
    /// The slots in scope.
    slots: u16,
    /// The `break`s of the loops that are open.
    breaks: Vec<usize>,
    open_whiles: usize,
}

impl Assembly {
    fn here(&self) -> usize {
        self.walk.program.len()
    }

    fn emit(&mut self, instruction: Instruction) -> usize {
        self.walk.program.push(instruction);
        self.here() - 1
    }

    /// Gives a new slot its first value.
    fn declare(&mut self, value: Id) -> u16 {
        let slot = self.slots;
        self.slots += 1;
        self.walk.locals = self.walk.locals.max(self.slots.into());
        self.emit(Instruction::Set { slot, value });
        slot
    }

    /// Makes an earlier instruction jump to the next one.
    fn land(&mut self, jump: usize) {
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
    pub(super) fn walk(&mut self, plan: &plan::Walk) -> Bound<Walk> {
        let mut assembly = Assembly::default();
        self.block(&plan.steps, &mut assembly)?;
        let mut walk = assembly.walk;
        if let Some(indexed) = plan.as_indexed() {
            let start = self.integer(indexed.start)?;
            walk.range = Some((start, self.integer(indexed.end)?));
            let item = walk.outputs[0].value;
            walk.slope = self.code.code.slope(item.node).filter(|_| item.form == Form::Stored);
            let is_packed = walk.slope.is_some() && walk.slope == self.class(item.ty).size;
            walk.packed_from = is_packed.then(|| self.code.substitute(item.node, start));
        }
        walk.limits = self.each(&plan.limits, Self::integer)?;
        Ok(walk)
    }

    /// The variables that `bind` declares go out of scope after it, whether or not it binds.
    fn scoped(
        &mut self,
        assembly: &mut Assembly,
        bind: impl FnOnce(&mut Self, &mut Assembly) -> Bound<()>,
    ) -> Bound<()> {
        let (variables, slots) = (self.variables.len(), assembly.slots);
        let bound = bind(self, assembly);
        self.variables.truncate(variables);
        assembly.slots = slots;
        bound
    }

    fn block(&mut self, steps: &[Step], assembly: &mut Assembly) -> Bound<()> {
        self.scoped(assembly, |binder, assembly| {
            steps.iter().try_for_each(|step| binder.step(step, assembly))
        })
    }

    fn declare(&mut self, name: &str, first: Typed, assembly: &mut Assembly) -> u16 {
        let slot = assembly.declare(first.node);
        let variable =
            Typed { form: first.form, ..Typed::computed(first.ty, self.code.add(Op::Local(slot))) };
        self.variables.push((name.into(), variable));
        slot
    }

    /// A value for a variable like `variable`. One of a class is an address.
    fn assigned(&mut self, variable: Typed, value: &Expr) -> Bound<Id> {
        self.then(value, |binder, value| Ok(binder.cast(value, variable.ty, true)?.node))
    }

    fn step(&mut self, step: &Step, assembly: &mut Assembly) -> Bound<()> {
        if assembly.slots > u16::MAX - 8 {
            return self.wrong("this walk has too many variables");
        }
        match step {
            Step::Var { name, value } => {
                let first =
                    self.then(value, |binder, value| match binder.class(value.ty).is_record() {
                        true => Ok(value),
                        false => binder.scalar(value),
                    })?;
                self.declare(name, first, assembly);
            }
            Step::Assign { name, value } => {
                let variable = self.variable(name)?;
                let value = self.assigned(variable, value)?;
                if let Op::Local(slot) = self.code.code[variable.node].op {
                    assembly.emit(Instruction::Set { slot, value });
                }
            }
            Step::If { condition, then, otherwise } => {
                let condition = self.condition(condition)?;
                let mut skip = assembly.emit(Instruction::JumpUnless { condition, to: 0 });
                self.block(then, assembly)?;
                if !otherwise.is_empty() {
                    let past = assembly.emit(Instruction::Jump { to: 0 });
                    assembly.land(std::mem::replace(&mut skip, past));
                    self.block(otherwise, assembly)?;
                }
                assembly.land(skip);
            }
            Step::While { condition, body } => {
                let condition = self.condition(condition)?;
                assembly.open_whiles += 1;
                self.repeat(Instruction::JumpUnless { condition, to: 0 }, body, None, assembly)?;
                assembly.open_whiles -= 1;
            }
            Step::For { variable, source, body } => {
                self.scoped(assembly, |binder, assembly| {
                    binder.for_loop(variable, source, body, assembly)
                })?;
            }
            Step::Break => {
                let jump = assembly.emit(Instruction::Jump { to: usize::MAX });
                assembly.breaks.push(jump);
            }
            Step::Yield { key, value } => {
                let key = match key {
                    Some(Key::Value(key)) => Some(Naming::Value(self.shown(key)?)),
                    Some(Key::Label(label)) => Some(Naming::Label(self.template(label)?)),
                    None => None,
                };
                assembly.output(Output { key, value: self.shown(value)?, block_size: None });
            }
            Step::Block { address, size, tag } => {
                let (ty, node) = (self.primitive("uintptr_t"), self.address(address)?);
                let value = Show { ty, node, form: Form::Computed, format: Default::default() };
                let key = tag.as_ref().map(|tag| self.shown(tag)).transpose()?.map(Naming::Value);
                assembly.output(Output { key, value, block_size: Some(self.integer(size)?) });
            }
        }
        Ok(())
    }

    /// `test`, which may leave the loop, then `body`, then `step`, which only a `while` lacks.
    fn repeat(
        &mut self,
        test: Instruction,
        body: &[Step],
        step: Option<Instruction>,
        assembly: &mut Assembly,
    ) -> Bound<()> {
        let (start, outer_breaks) = (assembly.emit(test), assembly.breaks.len());
        self.block(body, assembly)?;
        assembly.walk.program.extend(step);
        assembly.emit(Instruction::Repeat { to: start, is_while: step.is_none() });
        for jump in assembly.breaks.split_off(outer_breaks).into_iter().chain([start]) {
            assembly.land(jump);
        }
        Ok(())
    }

    fn for_loop(
        &mut self,
        name: &str,
        source: &Source,
        body: &[Step],
        assembly: &mut Assembly,
    ) -> Bound<()> {
        let (test, step) = match source {
            Source::Range { start, end } => {
                let ty = self.inspector.symbols.integer(8, true);
                let (start, end) = (self.integer(start)?, self.integer(end)?);
                let slot = self.declare(name, Typed::computed(ty, start), assembly);
                assembly.declare(end);
                (Instruction::InRange { slot, exit: 0 }, Instruction::Increment { slot })
            }
            Source::List { head, next, end } => {
                let (first, node) = self.traversal(name, head, end.as_ref(), assembly)?;
                let value = self.assigned(first, next)?;
                (Instruction::Visit { node, exit: 0 }, Instruction::Set { slot: node.slot, value })
            }
            Source::Tree { root, left, right, nil } => {
                let (first, node) = self.traversal(name, root, nil.as_ref(), assembly)?;
                let slot = assembly.declare(first.node);
                let (left, value) = (self.assigned(first, left)?, self.assigned(first, right)?);
                (Instruction::Descend { node, left, exit: 0 }, Instruction::Set { slot, value })
            }
        };
        self.repeat(test, body, Some(step), assembly)
    }

    fn traversal(
        &mut self,
        name: &str,
        first: &Expr,
        end: Option<&Expr>,
        assembly: &mut Assembly,
    ) -> Bound<(Typed, Link)> {
        let first = self.then(first, Self::scalar)?;
        let end = match end {
            Some(end) => self.assigned(first, end)?,
            None => self.code.constant(0),
        };
        let slot = self.declare(name, first, assembly);
        assembly.declare(end);
        let traversal = assembly.walk.traversals;
        assembly.walk.traversals += 1;
        assembly.emit(Instruction::Forget { traversal });
        Ok((first, Link { slot, traversal, is_pointer: self.pointee(first.ty).is_some() }))
    }
}
