//! A value that has a layout.

use rookscope_symbols::TypeId;

use crate::body::{Body, BodyId, Form, Naming, Part, Show, Walk};
use crate::eval::Frame;
use crate::failure::Result;
use crate::value::Place;
use crate::{
    Child, Children, Elements, Failure, FailureKind, Format, Inspector, Items, Members, Shape,
    Text, Value,
};

/// How many strings may take their text one from another.
const MAX_TEXT_HOPS: usize = 32;

/// A value whose layout's checks hold.
#[derive(Clone)]
pub struct Laid<'i> {
    pub(crate) frame: Frame<'i>,
    pub(crate) body: &'i Body,
    id: BodyId,
    ty: TypeId,
    pub(crate) size: Option<u64>,
}

/// A part of a summary or a label.
#[derive(Clone, Debug)]
pub enum Piece<'i> {
    Text(&'i str),
    Value(Value),
}

impl<'i> Laid<'i> {
    #[inline]
    pub(crate) fn new(
        inspector: &'i Inspector,
        id: BodyId,
        ty: TypeId,
        address: u64,
        format: Format,
    ) -> Result<Self> {
        let body = &inspector.bodies[id as usize];
        let frame = Frame::new(inspector, &body.code, address, format);
        frame.check(&body.checks)?;
        let size = frame.amount(&body.sizes, "size")?;
        let laid = Laid { frame, body, id, ty, size };
        // A capacity that cannot be read says nothing against the items.
        match (size, laid.capacity()) {
            (Some(size), Ok(Some(capacity))) if size > capacity => {
                return Err(Failure::corrupt(format!("size {size} exceeds capacity {capacity}")));
            }
            (_, Err(failure)) if failure.kind() == FailureKind::Corrupt => return Err(failure),
            _ => {}
        }
        for walk in laid.walks().filter(|walk| walk.range.is_some()) {
            laid.check_range(walk)?;
        }
        Ok(laid)
    }

    /// The walks that apply. One whose condition fails is left to the children to report.
    fn walks(&self) -> impl Iterator<Item = &'i Walk> {
        let all = self.body.parts.iter().filter_map(|part| Some((part, part.item.as_walk()?)));
        all.filter(|(part, _)| self.frame.applies(part) == Ok(true)).map(|(_, walk)| walk)
    }

    /// The first index and the number of items of a walk with random access.
    pub(crate) fn range(&self, walk: &'i Walk) -> Result<Option<(u64, u64)>> {
        let Some((start, end)) = walk.range else { return Ok(None) };
        let (start, end) = (self.frame.eval(start, &[])?, self.frame.eval(end, &[])?);
        let count = if (start as i64) < end as i64 { end.wrapping_sub(start) } else { 0 };
        let limit = self.frame.amount(&walk.limits, "limit")?;
        Ok(Some((start, count.min(limit.unwrap_or(u64::MAX)))))
    }

    /// Fails at once for a wild pointer or count, which would otherwise fail item by item.
    fn check_range(&self, walk: &'i Walk) -> Result<()> {
        let Some((start, count @ 1..)) = self.range(walk)? else { return Ok(()) };
        let (inspector, item) = (self.frame.inspector, &walk.outputs[0].value);
        let size = if item.form == Form::Stored { inspector.class(item.ty).size } else { Some(0) };
        let size = size.unwrap_or(1);
        let outside =
            || Failure::corrupt(format!("{count} items reach beyond the program's memory"));
        if walk.slope.is_some_and(|slope| slope == size) {
            let first = self.frame.eval(item.node, &[start])?;
            let bytes = size.checked_mul(count).ok_or_else(outside)?;
            return match inspector.check_extent(first, bytes, "the items reach") {
                // The dump has the first of them.
                Err(gap)
                    if gap.kind() != FailureKind::Corrupt && inspector.run_at(first).is_ok() =>
                {
                    Ok(())
                }
                other => other,
            };
        }
        // An item behind a pointer of its own is unreadable alone.
        let is_direct = size > 0 && !self.frame.code.chases(item.node);
        let probe = |index| {
            let word = self.frame.eval(item.node, &[index])?;
            if is_direct { inspector.run_at(word).map(drop) } else { Ok(()) }
        };
        match (probe(start), probe(start.wrapping_add(count - 1))) {
            (Ok(()), Err(last)) if last.is_unmapped() => Err(outside()),
            (Err(first), Err(_)) if matches!(first.kind(), FailureKind::Unreadable(_)) => {
                Err(first)
            }
            _ => Ok(()),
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

    #[inline]
    pub fn text(&self) -> Result<Option<Text>> {
        let Some(show) = self.frame.first(&self.body.texts)? else { return Ok(None) };
        let value = self.frame.show(show, &[]);
        match (&value.place, show.format.unit_size()) {
            (&Place::Run { address, count }, Some(1))
                if self.frame.run_at(address).is_ok_and(|run| run.len() as u64 >= count) =>
            {
                Ok(Some(Text { address, units: count, unit_size: 1 }))
            }
            (&Place::Run { address, count }, Some(unit_size)) => {
                self.frame.inspector.counted_text(address, count, unit_size).map(Some)
            }
            _ => self.text_of(value).map(Some),
        }
    }

    fn text_of(&self, mut value: Value) -> Result<Text> {
        for _ in 0..=MAX_TEXT_HOPS {
            value = match self.frame.inspector.shape(&value) {
                Shape::Text(text) => return Ok(text),
                Shape::Failed(failure) => return Err(failure),
                Shape::Pointer { address: 0, .. } => {
                    return Err(Failure::corrupt("the text is null"));
                }
                Shape::Inherits { base, .. } => base,
                Shape::Laid(other) => match other.frame.first(&other.body.texts)? {
                    Some(show) => other.frame.show(show, &[]),
                    None if let Some(expansion) = other.expansion() => expansion,
                    None => break,
                },
                _ => break,
            };
        }
        let name = self.frame.inspector.symbols.type_name(value.ty);
        Err(Failure::error(format!("'{name}' has no text")))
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
    pub fn stride(&self) -> Result<Option<u64>> {
        let size = |show: &Show| self.frame.inspector.class(show.ty).size;
        let of_item = || {
            let output = self.body.walks().find_map(|walk| walk.outputs.first())?;
            match &output.key {
                Some(Naming::Value(key)) => size(&output.value)?.checked_add(size(key)?),
                _ => size(&output.value),
            }
        };
        let of_text = || self.body.texts.first()?.item.format.unit_size().map(u64::from);
        Ok(self.frame.amount(&self.body.strides, "stride")?.or_else(of_item).or_else(of_text))
    }

    /// Whether a walk applies.
    pub fn has_items(&self) -> bool {
        let is_walk = |part: &&crate::body::When<Part>| part.item.as_walk().is_some();
        self.body.parts.iter().filter(is_walk).any(|part| self.frame.applies(part) != Ok(false))
    }

    /// The `size`, or else the number of items, counted no further than `at_most` unless that is free.
    pub fn count(&self, at_most: u64) -> Result<u64> {
        if let Some(size) = self.size {
            return Ok(size);
        }
        if self.body.walks().all(|walk| walk.range.is_some()) {
            let add =
                |sum: u64, walk| Ok(sum.saturating_add(self.range(walk)?.map_or(0, |it| it.1)));
            return self.walks().try_fold(0, add);
        }
        let mut items = self.items().take(at_most.try_into().unwrap_or(usize::MAX));
        items.try_fold(0, |count, item| item.map(|_| count + 1))
    }

    /// Whether no statement gives text or children, so that its children are its raw members.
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

    /// The children that are no items.
    pub fn fields(&self) -> Children<'i> {
        let mut children = self.children();
        children.skip_items();
        children
    }

    pub fn items(&self) -> Items<'i> {
        Items(Children::new(self.clone(), false))
    }

    /// The value of the first `expand` that applies.
    pub fn expansion(&self) -> Option<Value> {
        self.named_children().find_map(|child| match child {
            Child::Expand(value) => Some(value),
            _ => None,
        })
    }

    /// The items, if they have no keys and lie in memory as one readable C array.
    pub fn contiguous(&self) -> Option<Elements> {
        let mut walks = self.walks();
        let walk = walks.next().filter(|_| walks.next().is_none())?;
        let output = walk.outputs.first().filter(|output| output.key.is_none())?;
        let stride = self.frame.inspector.class(output.value.ty).size.filter(|&size| size > 0)?;
        let (start, count) = self.range(walk).ok()??;
        if walk.slope != Some(stride) || self.size.is_some_and(|size| size != count) {
            return None;
        }
        let first = self.frame.show(&output.value, &[start]);
        let Place::Memory(address) = first.place else { return None };
        let is_readable =
            self.frame.inspector.target.is_readable(address, stride.checked_mul(count)?);
        is_readable.then_some(Elements {
            element: first.ty,
            address,
            count,
            stride,
            format: first.format,
        })
    }

    /// What the `pointer` statement gives.
    pub fn pointer(&self) -> Option<Value> {
        let show = self.frame.first(&self.body.pointers).transpose()?;
        Some(show.map_or_else(Value::failed, |show| self.frame.show(show, &[])))
    }

    /// The addresses that `owns` statements give.
    pub fn owns(&self) -> impl Iterator<Item = Result<u64>> {
        self.body.owns.iter().filter_map(|owns| match self.frame.applies(owns) {
            Ok(applies) => applies.then(|| self.frame.eval(owns.item, &[])),
            Err(failure) => Some(Err(failure)),
        })
    }

    /// The paths of the raw members that ownership does not follow.
    pub fn ignored(&self) -> impl Iterator<Item = &'i [String]> {
        let ignores = self.body.ignores.iter();
        ignores.filter(|it| self.frame.applies(it) == Ok(true)).map(|it| it.item.as_slice())
    }
}
