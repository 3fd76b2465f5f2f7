//! A value seen through its layout.

use rookscope_symbols::TypeId;

use crate::base::{
    Elements, Failure, FailureKind, Format, LayoutId, Message, Piece, Result, Text, Value,
    is_scratch,
};
use crate::bound::{BoundChild, BoundLayout, Conditional, Form, NodeId, Walk};
use crate::eval::{Evaluator, non_negative};
use crate::message;
use crate::value::{Child, Children, Items, MAX_WRAPPERS, Members, Reader, Shape};

/// An object, and the layout that it is seen through.
#[derive(Clone, Copy)]
pub(crate) struct ObjectWithLayout {
    pub(crate) layout: LayoutId,
    pub(crate) ty: TypeId,
    pub(crate) address: u64,
    pub(crate) format: Format,
}

/// A value seen through its layout: its size, summary, text and children. Its checks are known to
/// hold.
#[derive(Clone)]
pub struct LayoutView<'i> {
    reader: &'i Reader,
    pub(crate) evaluator: Evaluator<'i>,
    pub(crate) layout: &'i BoundLayout,
    id: LayoutId,
    ty: TypeId,
    pub(crate) size: Option<u64>,
    /// The address and number of the items of a walk, if they are packed into one run of memory.
    packed: Option<(u64, u64)>,
}

impl<'i> LayoutView<'i> {
    /// Call [`Self::verify`] before anything else. The two are separate since a view is too large
    /// to return cheaply in a `Result`.
    #[inline(always)]
    pub(crate) fn unverified(reader: &'i Reader, object: ObjectWithLayout) -> Self {
        let ObjectWithLayout { layout: id, ty, address, format } = object;
        let layout = reader.layouts.catalog.bound(id);
        let evaluator =
            Evaluator::new(&reader.types, &reader.memory, &layout.code, address, format);
        LayoutView { reader, evaluator, layout, id, ty, size: None, packed: None }
    }

    /// Runs the layout's checks, and compares its size with its capacity and with the target's
    /// memory.
    pub(crate) fn verify(&mut self) -> Result<()> {
        let layout = self.layout;
        self.evaluator.prepare();
        self.evaluator.check(&layout.checks)?;
        self.size = self.evaluator.amount(&layout.sizes, "size")?;
        // The items may be sound even if the capacity cannot be read.
        match (self.size, self.capacity()) {
            (Some(size), Ok(Some(capacity))) if size > capacity => {
                return Err(Failure::corrupt(message!("size {size} exceeds capacity {capacity}")));
            }
            (_, Err(failure)) if failure.kind() == FailureKind::Corrupt => return Err(failure),
            _ => {}
        }
        for part in &layout.children {
            if matches!(part.item, BoundChild::Walk(Walk { range: Some(_), .. }))
                && let Some(walk) = self.applying_walk(part)
            {
                self.packed = self.check_range(walk)?;
            }
        }
        Ok(())
    }

    /// The statement's walk, if it is one and applies. If its condition fails, the children report
    /// that.
    #[inline(always)]
    fn applying_walk(&self, part: &'i Conditional<BoundChild>) -> Option<&'i Walk> {
        part.item.as_walk().filter(|_| matches!(self.evaluator.applies(part), Ok(true)))
    }

    #[inline]
    fn walks(&self) -> impl Iterator<Item = &'i Walk> {
        self.layout.children.iter().filter_map(|part| self.applying_walk(part))
    }

    /// Fails if it cannot be told whether some walk applies, so that [`Self::walks`] may lack it.
    #[inline]
    fn check_conditions(&self) -> Result<()> {
        let mut walks = self.layout.children.iter().filter(|part| part.item.as_walk().is_some());
        walks.try_for_each(|part| self.evaluator.applies(part).map(drop))
    }

    /// The first index and the number of items of a walk with random access.
    #[inline]
    pub(crate) fn range(&self, walk: &'i Walk) -> Result<Option<(u64, u64)>> {
        let Some((start, end)) = walk.range else { return Ok(None) };
        let (start, end) = (self.evaluator.eval(start, &[])?, self.evaluator.eval(end, &[])?);
        let count = if (start as i64) < end as i64 { end.wrapping_sub(start) } else { 0 };
        let limit = self.evaluator.amount(&walk.limits, "size")?;
        Ok(Some((start, count.min(limit.unwrap_or(u64::MAX)))))
    }

    /// Fails at once for a wild pointer or count, which would otherwise fail item by item. Returns
    /// the address and number of the items if they lie in one run of memory.
    #[inline]
    fn check_range(&self, walk: &'i Walk) -> Result<Option<(u64, u64)>> {
        let Some((start, count @ 1..)) = self.range(walk)? else { return Ok(None) };
        let outside =
            || Failure::corrupt(message!("{count} items reach beyond the program's memory"));
        let (reader, item) = (self.reader, &walk.outputs[0].value);
        if let (Some(first), Some(size)) = (walk.first_packed, walk.item_stride) {
            let first = self.evaluator.eval(first, &[])?;
            let bytes = size.checked_mul(count).ok_or_else(outside)?;
            if self.evaluator.run_at(first).is_ok_and(|run| run.len() as u64 >= bytes) {
                return Ok(Some((first, count)).filter(|_| !is_scratch(first)));
            }
            return match reader.memory.check_extent(first, bytes, "the items reach") {
                // The dump has the first items, so each of the rest fails by itself.
                Err(gap)
                    if gap.kind() != FailureKind::Corrupt
                        && reader.memory.run_at(first).is_ok() =>
                {
                    Ok(None)
                }
                other => other.map(|()| None),
            };
        }
        self.evaluator.check_stated_count(walk, count)?;
        // Probe the first and last items, unless each lies behind a pointer of its own.
        let is_direct = item.form == Form::Stored
            && reader.types.info(item.ty).size != Some(0)
            && !self.evaluator.code.loads_per_item(item.node);
        let probe = |index| {
            let word = self.evaluator.eval(item.node, &[index])?;
            if is_direct { reader.memory.run_at(word).map(drop) } else { Ok(()) }
        };
        match (probe(start), probe(start.wrapping_add(count - 1))) {
            (Ok(()), Err(last)) if last.is_unmapped() => Err(outside()),
            (Err(first), Err(_)) if matches!(first.kind(), FailureKind::Unreadable(_)) => {
                Err(first)
            }
            _ => Ok(None),
        }
    }

    /// The object's address and its layout. If a path has the same identity twice, it has a cycle.
    pub fn identity(&self) -> (u64, u32) {
        (self.evaluator.this, self.id)
    }

    pub fn address(&self) -> u64 {
        self.evaluator.this
    }

    pub fn ty(&self) -> TypeId {
        self.ty
    }

    /// The pieces of the first `summary` that applies.
    pub fn summary(&self) -> Result<Option<Vec<Piece<'i>>>> {
        let template = self.evaluator.first(&self.layout.summaries)?;
        Ok(template.map(|template| self.evaluator.pieces(template, &[])))
    }

    /// The string that the first `text` statement to apply gives.
    #[inline(always)]
    pub fn text(&self) -> Result<Option<Text>> {
        let Some(expr) = self.evaluator.first(&self.layout.texts)? else { return Ok(None) };
        let (Form::Run(count), Some(unit_size)) = (expr.form, expr.format.unit_size()) else {
            return self.text_of(self.evaluator.value(expr, &[])).map(Some);
        };
        let address = self.evaluator.eval(expr.node, &[])?;
        let units = non_negative(self.evaluator.eval(count, &[])?, "length")?;
        if unit_size == 1
            && self.evaluator.run_at(address).is_ok_and(|run| run.len() as u64 >= units)
        {
            return Ok(Some(Text { address, units, unit_size }));
        }
        self.reader.memory.counted_text(address, units, unit_size).map(Some)
    }

    fn text_of(&self, mut value: Value) -> Result<Text> {
        for _ in 0..=MAX_WRAPPERS {
            value = match self.reader.shape(&value) {
                Shape::Text(text) => return Ok(text),
                Shape::Failed(failure) => return Err(failure),
                Shape::Pointer { address: 0, .. } => {
                    return Err(Failure::corrupt("the text is null"));
                }
                Shape::Layout(other)
                    if let Some(expr) = other.evaluator.first(&other.layout.texts)? =>
                {
                    other.evaluator.value(expr, &[])
                }
                shape if let Some(inner) = shape.wrapped() => inner,
                _ => break,
            };
        }
        let name = self.reader.symbols.type_name(value.ty);
        Err(Failure::error(message!("'{}' has no text", Message::own(name))))
    }

    /// What the `size` statement gives.
    pub fn size(&self) -> Result<Option<u64>> {
        Ok(self.size)
    }

    #[inline]
    pub fn capacity(&self) -> Result<Option<u64>> {
        self.evaluator.amount(&self.layout.capacities, "capacity")
    }

    /// The bytes for each unit of capacity: by default those of an item with its key, or of a code
    /// unit. None if the stride is given in bits.
    #[inline]
    pub fn stride(&self) -> Result<Option<u64>> {
        if self.evaluator.first(&self.layout.bit_strides)?.is_some() {
            return Ok(None);
        }
        Ok(self
            .evaluator
            .amount(&self.layout.strides, "stride")?
            .or_else(|| self.layout.default_stride(&self.reader.types)))
    }

    /// The whole bytes that this many units of capacity take.
    #[inline]
    pub fn bytes_of(&self, units: u64) -> Result<Option<u64>> {
        Ok(match self.evaluator.amount(&self.layout.bit_strides, "stride")? {
            Some(bits) => Some(units.saturating_mul(bits) / 8),
            None => self.stride()?.map(|stride| units.saturating_mul(stride)),
        })
    }

    /// Whether a walk applies.
    #[inline]
    pub fn has_items(&self) -> bool {
        let mut walks = self.layout.children.iter().filter(|part| part.item.as_walk().is_some());
        walks.any(|part| !matches!(self.evaluator.applies(part), Ok(false)))
    }

    /// The `size`, or else the number of items. Where counting takes a walk, it stops at `at_most`.
    pub fn count(&self, at_most: u64) -> Result<u64> {
        if let Some(size) = self.size {
            return Ok(size);
        }
        if self.layout.walks().all(|walk| walk.range.is_some()) {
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
        self.layout.texts.is_empty() && self.layout.children.is_empty()
    }

    /// Whether the layout comes with rookscope, and so has a case for every state of its type.
    #[inline]
    pub fn is_built_in(&self) -> bool {
        self.layout.is_built_in
    }

    /// The raw members, as if there were no layout.
    pub fn members(&self) -> Members<'i> {
        let reader = self.reader;
        reader.members_at(
            reader.types.members_of(self.ty),
            self.evaluator.this,
            self.evaluator.format,
        )
    }

    /// Fields, groups, expansions and items, in the order of their statements.
    pub fn children(&self) -> Children<'i> {
        Children::new(self.clone(), true)
    }

    /// The items alone, without fields, groups and expansions.
    pub fn items(&self) -> Items<'i> {
        Items(Children::new(self.clone(), false))
    }

    /// The values of the `expand` statements that apply.
    pub(crate) fn expansions(&self) -> impl Iterator<Item = Value> {
        self.fields().filter_map(|child| match child {
            Child::Expand(value) => Some(value),
            _ => None,
        })
    }

    /// The value that it expands to. Of several, the first that is a container, or else the first:
    /// a hash table may expand its hash function before its entries.
    pub fn expansion(&self) -> Option<Value> {
        let mut all = self.expansions();
        let first = all.next()?;
        let Some(second) = all.next() else { return Some(first) };
        let mut all = [first.clone(), second].into_iter().chain(all);
        Some(all.find(|value| self.reader.may_be_container(value)).unwrap_or(first))
    }

    /// The items, if they have no keys and lie in memory as one readable C array.
    #[inline]
    pub fn contiguous(&self) -> Option<Elements> {
        let mut walks = self.walks();
        let walk =
            walks.next().filter(|walk| walk.first_packed.is_some() && walks.next().is_none())?;
        let output = walk.outputs.first().filter(|output| output.key.is_none())?;
        let stride = walk.item_stride.filter(|&size| size > 0)?;
        let (address, count) = self.packed.or_else(|| self.across_runs(walk, stride))?;
        let (element, format) = (output.value.ty, self.evaluator.format_of(&output.value));
        let is_all = match self.size {
            Some(size) => size == count,
            None => self.check_conditions().is_ok(),
        };
        is_all.then_some(Elements { element, address, count, stride, format })
    }

    /// The address and number of packed items that are readable, but not as one run.
    fn across_runs(&self, walk: &'i Walk, stride: u64) -> Option<(u64, u64)> {
        let (_, count) = self.range(walk).ok()??;
        let address = self.evaluator.eval(walk.first_packed?, &[]).ok()?;
        let target = &self.reader.memory.target;
        target.is_readable(address, stride.checked_mul(count)?).then_some((address, count))
    }

    /// What the `pointer` statement gives.
    pub fn pointer(&self) -> Option<Value> {
        let expr = self.evaluator.first(&self.layout.pointers).transpose()?;
        Some(expr.map_or_else(Value::failed, |expr| self.evaluator.value(expr, &[])))
    }

    /// The addresses that `owns` statements give.
    #[inline]
    pub fn owns(&self) -> impl Iterator<Item = Result<u64>> {
        let single =
            self.layout.owns.iter().filter_map(|owns| match self.evaluator.applies(owns) {
                Ok(applies) => applies.then(|| self.evaluator.eval(owns.item, &[])),
                Err(failure) => Some(Err(failure)),
            });
        single.chain(self.layout.owns_each.iter().flat_map(|owns| self.owned_pointers(owns)))
    }

    /// The pointers of one `owns each(…)` that are not null.
    fn owned_pointers(&self, owns: &Conditional<[NodeId; 3]>) -> impl Iterator<Item = Result<u64>> {
        let memory = &self.reader.memory;
        let table = || -> Result<[u64; 3]> {
            if !self.evaluator.applies(owns)? {
                return Ok([0; 3]);
            }
            let [first, count, stride] = owns.item.map(|node| self.evaluator.eval(node, &[]));
            let (first, count, stride) = (first?, count?, stride?.max(1));
            // A damaged count must not make a long loop.
            if count > 0 {
                let length = (count - 1).saturating_mul(stride).saturating_add(1);
                memory.check_extent(first, length, "the owned pointers reach")?;
            }
            Ok([first, count, stride])
        };
        let ([first, count, stride], failure) =
            table().map_or_else(|failure| ([0; 3], Some(Err(failure))), |table| (table, None));
        let read = move |at: u64| {
            memory
                .read_word(first + at * stride, memory.arch.pointer_size)
                .map(|it| it & memory.address_mask)
        };
        (0..count).map(read).filter(|pointer| !matches!(pointer, Ok(0))).chain(failure)
    }

    /// A key under which to cache what follows from [`Self::ignored`]: the layout's number, and a
    /// bit for each `ignore` that applies. None if there are too many of those.
    #[inline]
    pub fn ignored_key(&self) -> Option<(usize, u64)> {
        let ignores = Some(&self.layout.ignores).filter(|all| all.len() <= 64)?;
        let applies = |it| u64::from(matches!(self.evaluator.applies(it), Ok(true)));
        Some((self.id as usize, ignores.iter().fold(0, |bits, it| bits << 1 | applies(it))))
    }

    /// The paths of the raw members that ownership does not follow.
    pub fn ignored(&self) -> impl Iterator<Item = &'i [String]> {
        let ignores = self.layout.ignores.iter();
        ignores.filter(|it| self.evaluator.applies(it) == Ok(true)).map(|it| it.item.as_slice())
    }
}
