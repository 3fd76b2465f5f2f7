//! The statements that only an allocator has.

use super::body::{BlockOutput, Enclosing};
use super::inline::{Inliner, Scope};
use super::{AllocatorPlan, Child, Guard, Guarded, InMalloc, MALLOC_LOCALS};
use crate::{Allocator, Expr, Shown, Statement, StatementKind as Kind};

#[derive(Default)]
pub(super) struct AllocatorParts {
    has_header: bool,
    tags: Vec<Guarded<Shown>>,
    stacks: Vec<Guarded<[Expr; 2]>>,
    in_malloc: Vec<InMalloc>,
}

impl<'a> Inliner<'a> {
    pub(super) fn allocator(&mut self, allocator: &'a Allocator) -> AllocatorPlan {
        let Allocator { name, header, instances, span, .. } = allocator.clone();
        let own = AllocatorParts { has_header: header.is_some(), ..Default::default() };
        let mut parts = BlockOutput { allocator: Some(own), ..Default::default() };
        let place = Enclosing { guard: Guard::default(), is_top: false, in_loop: false };
        let mistakes_before = self.mistakes.len();
        self.block(&allocator.body, &Scope::default(), &place, &mut parts);
        let AllocatorParts { tags, stacks, in_malloc, .. } = parts.allocator.unwrap_or_default();
        let body = parts.body;
        let walk = |child: Guarded<Child>| match child.item {
            Child::Walk(item) => Some(Guarded { guard: child.guard, item }),
            _ => None,
        };
        let walks: Vec<_> = body.children.into_iter().filter_map(walk).collect();
        if self.mistakes.len() == mistakes_before {
            if header.is_some() && body.sizes.is_empty() {
                self.mistake(
                    &span,
                    format!("allocator '{name}' needs a 'size' that reads its header"),
                );
            } else if header.is_none() && !(body.sizes.is_empty() && body.checks.is_empty()) {
                self.mistake(
                    &span,
                    format!("allocator '{name}' has no header for 'size' or 'check' to read"),
                );
            }
            if walks.is_empty() && in_malloc.is_empty() {
                self.mistake(
                    &span,
                    format!("allocator '{name}' finds no blocks: add 'in malloc' or a walk"),
                );
            }
        }
        AllocatorPlan {
            name,
            header,
            instances,
            sizes: body.sizes,
            tags,
            stacks,
            checks: body.checks,
            in_malloc,
            walks,
            span,
        }
    }

    pub(super) fn allocator_statement(
        &mut self,
        statement: &'a Statement,
        names: &Scope<'a>,
        guard: Guard,
        parts: &mut BlockOutput,
    ) {
        let Some(own) = &mut parts.allocator else { return };
        let span = &statement.span;
        match &statement.kind {
            Kind::Tag(tag) => own.tags.push(Guarded { guard, item: self.shown(tag, names) }),
            Kind::Stack { pointer, count } if own.has_header => {
                let item = [pointer, count].map(|it| self.expr(it, names));
                own.stacks.push(Guarded { guard, item });
            }
            Kind::Stack { .. } => {
                self.mistake(span, "'stack' needs a header: write 'allocator name: Header'")
            }
            Kind::InMalloc { offset, until } if own.has_header => {
                let mut names = names.clone();
                for name in MALLOC_LOCALS {
                    self.declare_local(&mut names, name, name.to_owned(), false, span);
                }
                let [offset, until, condition] = [offset, until, &statement.condition]
                    .map(|it| it.as_ref().map(|it| self.expr(it, &names)));
                own.in_malloc.push(InMalloc { offset, until, condition });
            }
            Kind::InMalloc { .. } => {
                self.mistake(span, "'in malloc' needs a header: write 'allocator name: Header'")
            }
            _ => self.mistake(span, "this belongs in a layout, not in an allocator"),
        }
    }

    /// `yield` needs a header in an allocator, and `block` needs an allocator.
    pub(super) fn check_yield(&mut self, statement: &Statement, parts: &BlockOutput) {
        let message = match (&statement.kind, &parts.allocator) {
            (Kind::Block { .. }, None) => {
                "'block' belongs in an allocator; a layout's items come from 'yield'"
            }
            (Kind::Yield { .. }, Some(AllocatorParts { has_header: false, .. })) => {
                "without a header, write 'block address, size, tag;'"
            }
            (Kind::Yield { key: Some(_), .. }, Some(_)) => {
                "an allocator yields headers, without keys"
            }
            _ => return,
        };
        self.mistake(&statement.span, message);
    }
}
