//! A value that has a layout.

use rookscope_symbols::TypeId;

use crate::body::{Body, BodyId, Form, Part, Walk, When};
use crate::eval::{Frame, non_negative};
use crate::failure::Result;
use crate::memory::is_scratch;
use crate::wrapper::MAX_WRAPPERS;
use crate::{
    Child, Children, Elements, Failure, FailureKind, Format, Inspector, Items, Members, Message,
    Shape, Text, Value, message,
};

/// An object, and the layout that it is seen through.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    pub(crate) body: BodyId,
    pub(crate) ty: TypeId,
    pub(crate) address: u64,
    pub(crate) format: Format,
}

/// A value whose layout's checks hold.
#[derive(Clone)]
pub struct Laid<'i> {
    pub(crate) frame: Frame<'i>,
    pub(crate) body: &'i Body,
    id: BodyId,
    ty: TypeId,
    pub(crate) size: Option<u64>,
    /// The address and number of the items of a walk, if they are packed into one run of memory.
    packed: Option<(u64, u64)>,
}

/// A part of a summary or a label.
#[derive(Clone, Debug)]
pub enum Piece<'i> {
    Text(&'i str),
    Value(Value),
}

impl<'i> Laid<'i> {
    /// Nothing may be asked of it until [`Self::verify`] has passed. It is too large to return from that.
    #[inline(always)]
    pub(crate) fn unverified(inspector: &'i Inspector, placed: Placed) -> Self {
        let Placed { body: id, ty, address, format } = placed;
        let body = &inspector.bodies[id as usize];
        let frame = Frame::new(inspector, &body.code, address, format);
        Laid { frame, body, id, ty, size: None, packed: None }
    }

    pub(crate) fn verify(&mut self) -> Result<()> {
        let body = self.body;
        self.frame.prepare();
        self.frame.check(&body.checks)?;
        self.size = self.frame.amount(&body.sizes, "size")?;
        // A capacity that cannot be read says nothing against the items.
        match (self.size, self.capacity()) {
            (Some(size), Ok(Some(capacity))) if size > capacity => {
                return Err(Failure::corrupt(message!("size {size} exceeds capacity {capacity}")));
            }
            (_, Err(failure)) if failure.kind() == FailureKind::Corrupt => return Err(failure),
            _ => {}
        }
        for part in &body.parts {
            if matches!(part.item, Part::Walk(Walk { range: Some(_), .. }))
                && let Some(walk) = self.applying_walk(part)
            {
                self.packed = self.check_range(walk)?;
            }
        }
        Ok(())
    }

    /// A walk whose condition fails is left to the children to report.
    #[inline(always)]
    fn applying_walk(&self, part: &'i When<Part>) -> Option<&'i Walk> {
        part.item.as_walk().filter(|_| matches!(self.frame.applies(part), Ok(true)))
    }

    #[inline]
    fn walks(&self) -> impl Iterator<Item = &'i Walk> {
        self.body.parts.iter().filter_map(|part| self.applying_walk(part))
    }

    /// Fails if it cannot be told whether some walk applies, so that [`Self::walks`] may lack it.
    #[inline]
    fn check_conditions(&self) -> Result<()> {
        let mut walks = self.body.parts.iter().filter(|part| part.item.as_walk().is_some());
        walks.try_for_each(|part| self.frame.applies(part).map(drop))
    }

    /// The first index and the number of items of a walk with random access.
    #[inline]
    pub(crate) fn range(&self, walk: &'i Walk) -> Result<Option<(u64, u64)>> {
        let Some((start, end)) = walk.range else { return Ok(None) };
        let (start, end) = (self.frame.eval(start, &[])?, self.frame.eval(end, &[])?);
        let count = if (start as i64) < end as i64 { end.wrapping_sub(start) } else { 0 };
        let limit = self.frame.amount(&walk.limits, "limit")?;
        Ok(Some((start, count.min(limit.unwrap_or(u64::MAX)))))
    }

    /// Fails at once for a wild pointer or count, which would otherwise fail item by item.
    /// Gives [`Self::packed`].
    #[inline]
    fn check_range(&self, walk: &'i Walk) -> Result<Option<(u64, u64)>> {
        let Some((start, count @ 1..)) = self.range(walk)? else { return Ok(None) };
        let outside =
            || Failure::corrupt(message!("{count} items reach beyond the program's memory"));
        let (inspector, item) = (self.frame.inspector, &walk.outputs[0].value);
        if let (Some(first), Some(size)) = (walk.packed_from, walk.slope) {
            let first = self.frame.eval(first, &[])?;
            let bytes = size.checked_mul(count).ok_or_else(outside)?;
            if self.frame.run_at(first).is_ok_and(|run| run.len() as u64 >= bytes) {
                return Ok(Some((first, count)).filter(|_| !is_scratch(first)));
            }
            return match inspector.check_extent(first, bytes, "the items reach") {
                // The dump has the first of them.
                Err(gap)
                    if gap.kind() != FailureKind::Corrupt && inspector.run_at(first).is_ok() =>
                {
                    Ok(None)
                }
                other => other.map(|()| None),
            };
        }
        self.frame.check_stated_count(walk, count)?;
        // An item behind a pointer of its own is unreadable alone.
        let is_direct = item.form == Form::Stored
            && inspector.class(item.ty).size != Some(0)
            && !self.frame.code.chases(item.node);
        let probe = |index| {
            let word = self.frame.eval(item.node, &[index])?;
            if is_direct { inspector.run_at(word).map(drop) } else { Ok(()) }
        };
        match (probe(start), probe(start.wrapping_add(count - 1))) {
            (Ok(()), Err(last)) if last.is_unmapped() => Err(outside()),
            (Err(first), Err(_)) if matches!(first.kind(), FailureKind::Unreadable(_)) => {
                Err(first)
            }
            _ => Ok(None),
        }
    }

    /// Met twice on one path, it means that objects refer to each other.
    pub fn identity(&self) -> (u64, u32) {
        (self.frame.this, self.id)
    }

    pub fn address(&self) -> u64 {
        self.frame.this
    }

    pub fn ty(&self) -> TypeId {
        self.ty
    }

    pub fn summary(&self) -> Result<Option<Vec<Piece<'i>>>> {
        let template = self.frame.first(&self.body.summaries)?;
        Ok(template.map(|template| self.frame.pieces(template, &[])))
    }

    #[inline(always)]
    pub fn text(&self) -> Result<Option<Text>> {
        let Some(show) = self.frame.first(&self.body.texts)? else { return Ok(None) };
        let (Form::Run(count), Some(unit_size)) = (show.form, show.format.unit_size()) else {
            return self.text_of(self.frame.show(show, &[])).map(Some);
        };
        let address = self.frame.eval(show.node, &[])?;
        let units = non_negative(self.frame.eval(count, &[])?, "length")?;
        if unit_size == 1 && self.frame.run_at(address).is_ok_and(|run| run.len() as u64 >= units) {
            return Ok(Some(Text { address, units, unit_size }));
        }
        self.frame.inspector.counted_text(address, units, unit_size).map(Some)
    }

    fn text_of(&self, mut value: Value) -> Result<Text> {
        for _ in 0..=MAX_WRAPPERS {
            value = match self.frame.inspector.shape(&value) {
                Shape::Text(text) => return Ok(text),
                Shape::Failed(failure) => return Err(failure),
                Shape::Pointer { address: 0, .. } => {
                    return Err(Failure::corrupt("the text is null"));
                }
                Shape::Laid(other) if let Some(show) = other.frame.first(&other.body.texts)? => {
                    other.frame.show(show, &[])
                }
                shape if let Some(inner) = shape.wrapped() => inner,
                _ => break,
            };
        }
        let name = self.frame.inspector.symbols.type_name(value.ty);
        Err(Failure::error(message!("'{}' has no text", Message::own(name))))
    }

    /// What the `size` statement gives.
    pub fn size(&self) -> Result<Option<u64>> {
        Ok(self.size)
    }

    #[inline]
    pub fn capacity(&self) -> Result<Option<u64>> {
        self.frame.amount(&self.body.capacities, "capacity")
    }

    /// Bytes to each unit of capacity: by default those of an item with its key, or a code unit.
    #[inline]
    pub fn stride(&self) -> Result<Option<u64>> {
        Ok(self
            .frame
            .amount(&self.body.strides, "stride")?
            .or_else(|| self.body.default_stride(self.frame.inspector)))
    }

    /// Whether a walk applies.
    #[inline]
    pub fn has_items(&self) -> bool {
        let mut walks = self.body.parts.iter().filter(|part| part.item.as_walk().is_some());
        walks.any(|part| !matches!(self.frame.applies(part), Ok(false)))
    }

    /// The `size`, or else the number of items, counted no further than `at_most` unless that is free.
    pub fn count(&self, at_most: u64) -> Result<u64> {
        if let Some(size) = self.size {
            return Ok(size);
        }
        if self.body.walks().all(|walk| walk.range.is_some()) {
            self.check_conditions()?;
            let add =
                |sum: u64, walk| Ok(sum.saturating_add(self.range(walk)?.map_or(0, |it| it.1)));
            return self.walks().try_fold(0, add);
        }
        let mut items = self.items().take(at_most.try_into().unwrap_or(usize::MAX));
        items.try_fold(0, |count, item| item.map(|_| count + 1))
    }

    /// Whether no statement gives text or children, so that its children are its raw members.
    #[inline]
    pub fn keeps_members(&self) -> bool {
        self.body.texts.is_empty() && self.body.parts.is_empty()
    }

    pub fn members(&self) -> Members<'i> {
        let inspector = self.frame.inspector;
        inspector.members_at(inspector.members_of(self.ty), self.frame.this, self.frame.format)
    }

    /// Fields, groups, expansions and items, in the order of their statements.
    pub fn children(&self) -> Children<'i> {
        Children::new(self.clone(), true)
    }

    pub fn items(&self) -> Items<'i> {
        Items(Children::new(self.clone(), false))
    }

    /// The value of the first `expand` that applies.
    pub fn expansion(&self) -> Option<Value> {
        self.fields().find_map(|child| match child {
            Child::Expand(value) => Some(value),
            _ => None,
        })
    }

    /// The items, if they have no keys and lie in memory as one readable C array.
    #[inline]
    pub fn contiguous(&self) -> Option<Elements> {
        let mut walks = self.walks();
        let walk =
            walks.next().filter(|walk| walk.packed_from.is_some() && walks.next().is_none())?;
        let output = walk.outputs.first().filter(|output| output.key.is_none())?;
        let stride = walk.slope.filter(|&size| size > 0)?;
        let (address, count) = self.packed.or_else(|| self.across_runs(walk, stride))?;
        let (element, format) = (output.value.ty, self.frame.format_of(&output.value));
        let is_all = match self.size {
            Some(size) => size == count,
            None => self.check_conditions().is_ok(),
        };
        is_all.then_some(Elements { element, address, count, stride, format })
    }

    fn across_runs(&self, walk: &'i Walk, stride: u64) -> Option<(u64, u64)> {
        let (_, count) = self.range(walk).ok()??;
        let address = self.frame.eval(walk.packed_from?, &[]).ok()?;
        let target = &self.frame.inspector.target;
        target.is_readable(address, stride.checked_mul(count)?).then_some((address, count))
    }

    /// What the `pointer` statement gives.
    pub fn pointer(&self) -> Option<Value> {
        let show = self.frame.first(&self.body.pointers).transpose()?;
        Some(show.map_or_else(Value::failed, |show| self.frame.show(show, &[])))
    }

    /// The addresses that `owns` statements give.
    #[inline]
    pub fn owns(&self) -> impl Iterator<Item = Result<u64>> {
        self.body.owns.iter().filter_map(|owns| match self.frame.applies(owns) {
            Ok(applies) => applies.then(|| self.frame.eval(owns.item, &[])),
            Err(failure) => Some(Err(failure)),
        })
    }

    /// The same for two values only if their layout, their type and [`Self::ignored`] are: a small
    /// number, and some bits.
    #[inline]
    pub fn ignored_key(&self) -> Option<(usize, u64)> {
        let ignores = Some(&self.body.ignores).filter(|all| all.len() <= 64)?;
        let applies = |it| u64::from(matches!(self.frame.applies(it), Ok(true)));
        Some((self.id as usize, ignores.iter().fold(0, |bits, it| bits << 1 | applies(it))))
    }

    /// The paths of the raw members that ownership does not follow.
    pub fn ignored(&self) -> impl Iterator<Item = &'i [String]> {
        let ignores = self.body.ignores.iter();
        ignores.filter(|it| self.frame.applies(it) == Ok(true)).map(|it| it.item.as_slice())
    }
}
