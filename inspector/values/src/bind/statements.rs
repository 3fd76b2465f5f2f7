//! The statements of layouts, groups and allocators.

use rookscope_schema::plan::{self, AllocatorPlan, Check, Child, Guarded, MALLOC_LOCALS};
use rookscope_schema::{Diagnostic, Expr, ExprKind, Piece, Shown, Style};
use rookscope_symbols::TypeId;

use super::{BindResult, Binder, TypedExpr, View};
use crate::base::{Failure, Message};
use crate::bound::{
    BoundAllocator, BoundChild, BoundExpr, BoundLayout, Conditional, Form, Header, HeaderSearch,
    NodeId, Op, RecordedStack, Template, TemplatePiece,
};
use crate::catalog::{Catalog, Subject};
use crate::memory::{Memory, Scratch};
use crate::types::Repr;

/// The arguments of the statements that are one call of `function`, and then the other statements.
fn calls_of<'a>(
    function: &str,
    statements: &'a [Guarded<Expr>],
) -> (Vec<Guarded<&'a [Expr]>>, Vec<Guarded<Expr>>) {
    let (mut calls, mut others) = (Vec::new(), Vec::new());
    for statement in statements {
        match &statement.item.kind {
            ExprKind::Call { name, arguments } if name == function => {
                calls.push(Guarded { guard: statement.guard.clone(), item: &arguments[..] });
            }
            _ => others.push(statement.clone()),
        }
    }
    (calls, others)
}

impl<'i> Binder<'i> {
    /// Also gives, as errors, why each `optional` statement that was dropped does not bind and, as
    /// warnings, what the user must know about the result.
    pub(crate) fn layout(
        catalog: &'i Catalog,
        memory: &'i Memory,
        body: &plan::Body,
        subject: Subject,
        view: View<'i>,
    ) -> BindResult<(BoundLayout, Vec<Diagnostic>)> {
        Binder::new(catalog, memory, subject, view).body(body)
    }

    /// As [`Self::layout`], for a type that no layout binds to as a whole. A field, group or
    /// expansion that needs a type which the debug info lacks is shown as an error.
    pub(crate) fn partial_layout(
        catalog: &'i Catalog,
        memory: &'i Memory,
        body: &plan::Body,
        subject: Subject,
        view: View<'i>,
    ) -> BindResult<(BoundLayout, Vec<Diagnostic>)> {
        Binder { is_partial: true, ..Binder::new(catalog, memory, subject, view) }.body(body)
    }

    fn body(self, body: &plan::Body) -> BindResult<(BoundLayout, Vec<Diagnostic>)> {
        let mut binder = self;
        let (owns_each, owns) = calls_of("each", &body.owns);
        let (bit_strides, strides) = calls_of("bits", &body.strides);
        let mut body = BoundLayout {
            checks: binder.each(&body.checks, Self::check)?,
            sizes: binder.each(&body.sizes, Self::integer)?,
            capacities: binder.each(&body.capacities, Self::integer)?,
            texts: binder.each(&body.texts, Self::text)?,
            children: binder.children(&body.children)?,
            summaries: binder.each(&body.summaries, |binder, it| binder.template(it))?,
            strides: binder.each(&strides, Self::integer)?,
            bit_strides: binder.each(&bit_strides, |binder, it| binder.integer(&it[0]))?,
            pointers: binder.each(&body.pointers, |binder, it| {
                let pointer = binder.then(it, Self::scalar)?;
                binder.formatted(pointer, &Default::default())
            })?,
            owns: binder.each(&owns, Self::address)?,
            owns_each: binder.each(&owns_each, |binder, it| {
                Ok([binder.address(&it[0])?, binder.integer(&it[1])?, binder.integer(&it[2])?])
            })?,
            ignores: binder.each(&body.ignores, |binder, it| binder.ignore(it))?,
            code: Default::default(),
            is_built_in: binder.scope.subject.is_built_in,
        };
        body.code = binder.code.finish(&body.common_nodes());
        Ok((body, [binder.dropped, binder.caveats].concat()))
    }

    /// Binds the statements of this view, and drops those that are optional and do not bind.
    pub(super) fn each<T, U>(
        &mut self,
        statements: &[Guarded<T>],
        mut bind: impl FnMut(&mut Self, &T) -> BindResult<U>,
    ) -> BindResult<Vec<Conditional<U>>> {
        let mut all = Vec::new();
        for Guarded { guard, item } in statements {
            if matches!(self.view, View::One(view) if !guard.views.admit(view)) {
                continue;
            }
            self.span = guard.span.clone();
            let condition = guard.condition.as_ref().map(|it| self.condition(it)).transpose();
            match condition
                .and_then(|condition| Ok(Conditional { condition, item: bind(self, item)? }))
            {
                Ok(mut bound) => {
                    // A condition that always holds makes no alternative.
                    let constant = bound.condition.and_then(|it| self.code.code.constant(it));
                    bound.condition.take_if(|_| constant.is_some_and(|word| word != 0));
                    all.push(bound);
                }
                Err(mistake) if guard.optional => {
                    if mistake.is_omitted {
                        self.caveat("an optional part is not shown", mistake.diagnostic.clone());
                    }
                    self.dropped.push(mistake.diagnostic);
                }
                Err(mistake) => return Err(mistake),
            }
        }
        Ok(all)
    }

    fn children(
        &mut self,
        children: &[Guarded<Child>],
    ) -> BindResult<Vec<Conditional<BoundChild>>> {
        let mut parts = Vec::new();
        for child in children {
            parts.extend(self.each(std::slice::from_ref(child), |binder, item| {
                let is_replaced = binder.is_partial && !child.guard.optional;
                match (binder.part(item), item) {
                    (Err(mistake), _) if !(is_replaced && mistake.is_omitted) => Err(mistake),
                    (Err(mistake), Child::Field { name, .. } | Child::Group { name, .. }) => {
                        Ok(binder.error_field(name, mistake.diagnostic))
                    }
                    (Err(mistake), Child::Expand(_)) => {
                        Ok(binder.error_field("[error]", mistake.diagnostic))
                    }
                    (other, _) => other,
                }
            })?);
        }
        Ok(parts)
    }

    /// A field whose value is the reason why it has none.
    fn error_field(&mut self, name: &str, cause: Diagnostic) -> BoundChild {
        let failure = Failure::error(Message::own(&cause.message));
        self.caveat("a child is not shown", cause);
        let (bytes, missing) = Default::default();
        let address = self.memory.add_scratch(Scratch { bytes, missing, failure });
        let (ty, node) = (self.primitive("int"), self.code.constant(address));
        BoundChild::Field(
            name.to_owned(),
            BoundExpr { ty, node, form: Form::Stored, format: Default::default() },
        )
    }

    fn check(&mut self, check: &Check) -> BindResult<(NodeId, String)> {
        Ok((self.condition(&check.holds)?, check.message.clone()))
    }

    pub(super) fn template(&mut self, pieces: &[Piece]) -> BindResult<Template> {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => Ok(TemplatePiece::Text(text.clone())),
            Piece::Value(shown) => self.shown(shown).map(TemplatePiece::Value),
        };
        pieces.iter().map(piece).collect()
    }

    /// A pointer or array gets the encoding of its width. Anything else is another string.
    fn text(&mut self, shown: &Shown) -> BindResult<BoundExpr> {
        self.then(&shown.value, |binder, typed| {
            let mut format = shown.format.clone();
            if binder.info(typed.ty).is_record() && format.length.is_none() {
                return binder.formatted(typed, &Default::default());
            }
            let (_, unit) = binder.pointer(typed)?;
            if !matches!(
                format.style,
                Some(Style::Ansi | Style::Utf8 | Style::Utf16 | Style::Utf32)
            ) {
                format.style = Some(match binder.info(unit) {
                    info if info.repr == Repr::Void || info.size == Some(1) => Style::Utf8,
                    info if info.size == Some(2) => Style::Utf16,
                    info if info.size == Some(4) => Style::Utf32,
                    _ => {
                        return binder.fail(format!("'{}' is no character", binder.name_of(unit)));
                    }
                });
            }
            binder.formatted(typed, &format)
        })
    }

    fn ignore(&mut self, path: &[String]) -> BindResult<Vec<String>> {
        let mut ty = self.scope.subject.ty;
        for name in path {
            let mut members = self.types.members_of(ty).iter();
            match members.rfind(|member| member.own_name.as_ref() == Some(name)) {
                Some(member) => ty = member.ty,
                None => return self.no_member(ty, name, &[]),
            }
        }
        Ok(path.to_vec())
    }

    fn part(&mut self, child: &Child) -> BindResult<BoundChild> {
        Ok(match child {
            Child::Field { name, value } => BoundChild::Field(name.clone(), self.shown(value)?),
            Child::Expand(value) => BoundChild::Expand(self.shown(value)?),
            Child::Walk(walk) => BoundChild::Walk(self.walk(walk)?),
            Child::Group { name, body } => {
                let subject = self.scope.subject.clone();
                let group = Binder::new(self.catalog, self.memory, subject, self.view);
                let (body, notes) = Binder { is_partial: self.is_partial, ..group }.body(body)?;
                self.dropped.extend(notes);
                BoundChild::Group(name.clone(), self.catalog.keep(body))
            }
        })
    }

    pub(crate) fn allocator(
        catalog: &'i Catalog,
        memory: &'i Memory,
        plan: &'i AllocatorPlan,
        subject: Subject,
        with_walks: bool,
    ) -> Result<BoundAllocator, Diagnostic> {
        let mut binder = Binder::new(catalog, memory, subject, View::One(None));
        binder.span = plan.span.clone();
        binder.bind_allocator(plan, with_walks).map_err(|mistake| mistake.diagnostic)
    }

    fn bind_allocator(
        mut self,
        plan: &'i AllocatorPlan,
        with_walks: bool,
    ) -> BindResult<BoundAllocator> {
        let header = plan.header.as_ref().map(|name| self.header(name)).transpose()?;
        let walks = self.each(if with_walks { &plan.walks } else { &[] }, Self::walk)?;
        for output in
            walks.iter().flat_map(|walk| &walk.item.outputs).filter(|it| it.block_size.is_none())
        {
            let BoundExpr { ty, form, .. } = output.value;
            let is_header = |header: Header| {
                self.types.route_to(ty, header.ty).is_some_and(|it| it == Default::default())
            };
            if form != Form::Stored || !header.is_some_and(is_header) {
                return self
                    .fail(format!("an allocator yields its headers, not '{}'", self.name_of(ty)));
            }
        }
        let header_type = header.map_or(TypeId::VOID, |header| header.ty);
        self.set_this(header_type);
        let checks = self.each(&plan.checks, Self::check)?;
        let sizes = self.each(&plan.sizes, Self::integer)?;
        let tags = self.each(&plan.tags, Self::shown)?;
        let stacks = self.each(&plan.stacks, Self::recorded_stack)?;
        let types = [self.symbols.pointer_to(self.primitive("char")), self.primitive("size_t")];
        for (slot, (name, ty)) in (0..).zip(MALLOC_LOCALS.into_iter().zip(types)) {
            let local = TypedExpr::computed(ty, self.code.add(Op::Local(slot)));
            self.variables.push((name.into(), local));
        }
        let mut searches = Vec::new();
        for search in &plan.in_malloc {
            self.set_this(TypeId::VOID);
            let offset = search.offset.as_ref().map(|it| self.integer(it)).transpose()?;
            let until = search.until.as_ref().map(|it| self.integer(it)).transpose()?;
            self.set_this(header_type);
            let condition = search.condition.as_ref().map(|it| self.condition(it)).transpose()?;
            searches.push(HeaderSearch { offset, until, condition });
        }
        Ok(BoundAllocator {
            header,
            code: self.code.finish(&[]),
            checks,
            sizes,
            tags,
            stacks,
            searches,
            walks,
        })
    }

    fn recorded_stack(&mut self, [pointer, count]: &[Expr; 2]) -> BindResult<RecordedStack> {
        let (first, width) = self.then(pointer, |binder, typed| {
            let (first, element) = binder.pointer(typed)?;
            let is_address = binder.is_integer(element) || binder.pointee(element).is_some();
            match binder.info(element).size {
                Some(width @ (4 | 8)) if is_address => Ok((first, width as u8)),
                _ => binder.fail(format!(
                    "a stack is made of pointers, or of integers of 4 or 8 bytes, not of '{}'",
                    binder.name_of(element)
                )),
            }
        })?;
        Ok(RecordedStack { first, count: self.integer(count)?, width })
    }

    fn header(&mut self, name: &rookscope_schema::TypeName) -> BindResult<Header> {
        let ty = self.type_named(name)?;
        let (size, ty) = (self.size_of(ty)?, self.info(ty).stripped);
        Ok(Header { ty, size, align: self.symbols.ty(ty).align })
    }
}
