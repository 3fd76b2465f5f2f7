//! Functions, and the calls that were inlined into them.

use std::ops::Range;

use super::cursor::{Cursor, RawRecord};
use super::info::{Handle, PdbInfo};
use super::lines::inline_rows;
use super::spelling::source_name;
use super::symbol::{self, Function, SectionOffset};
use crate::Language;
use crate::types::MAX_DEPTH;

/// A function or an inlined call.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) unit: usize,
    pub(super) record: RawRecord<'a>,
}

/// An inlined call.
pub(super) struct InlineSite<'a> {
    /// The function, among the ID records.
    pub(super) callee: u32,
    /// Its code and lines, compressed.
    pub(super) annotations: Cursor<'a>,
}

impl<'a> Scope<'a> {
    pub(super) fn handle(self) -> Handle {
        Handle::InUnit(self.unit as u16, self.record.offset)
    }

    pub(super) fn site(self) -> Option<InlineSite<'a>> {
        let mut body = self.record.body;
        let counts = [symbol::INLINE_SITE, symbol::COUNTED_INLINE_SITE]
            .iter()
            .position(|&kind| kind == self.record.kind)?;
        Some(InlineSite { callee: body.skip(8)?.u32()?, annotations: *body.skip(4 * counts)? })
    }
}

impl PdbInfo {
    pub(super) fn scope(&self, handle: Handle) -> Option<Scope<'_>> {
        let Handle::InUnit(unit, offset) = handle else { return None };
        Some(Scope {
            unit: unit.into(),
            record: self.pdb.unit_symbols(unit.into(), offset).next()?,
        })
    }

    /// The records from `offset` to the end of their scope, without what lies inside each.
    fn siblings(&self, unit: usize, mut offset: u32) -> impl Iterator<Item = RawRecord<'_>> {
        std::iter::from_fn(move || {
            let record = self
                .pdb
                .unit_symbols(unit, offset)
                .next()
                .filter(|it| !symbol::closes_scope(it.kind))?;
            let mut last = record;
            if symbol::opens_scope(record.kind) {
                let end = Cursor::at(record.body.0, 4).u32().filter(|&end| end > offset)?;
                last = self.pdb.unit_symbols(unit, end).next()?;
            }
            offset = last.end();
            Some(record)
        })
    }

    /// What a scope holds directly, and in those of its blocks that lie around `rva`.
    pub(super) fn contents(&self, scope: Scope, rva: u32) -> Vec<RawRecord<'_>> {
        let (mut found, mut next) = (Vec::new(), Some(scope.record.end()));
        while let Some(offset) = next.take() {
            for record in self.siblings(scope.unit, offset) {
                if record.kind == symbol::BLOCK
                    && self.block_range(record).is_some_and(|range| range.contains(&rva))
                {
                    next = Some(record.end());
                }
                found.push(record);
            }
        }
        found
    }

    fn block_range(&self, RawRecord { mut body, .. }: RawRecord) -> Option<Range<u32>> {
        let size = body.skip(8)?.u32()?;
        let start = self.pdb.rva(SectionOffset::read(&mut body)?)?;
        Some(start..start.checked_add(size)?)
    }

    /// For code that the optimiser moved out of a function: its range, and where that function starts.
    fn separated(&self, RawRecord { kind, mut body, .. }: RawRecord) -> Option<(Range<u32>, u32)> {
        let size = body.skip(8).filter(|_| kind == symbol::SEPARATED_CODE)?.u32()?;
        let (offset, owner_offset) = (body.skip(4)?.u32()?, body.u32()?);
        let start = self.pdb.rva(SectionOffset { offset, section: body.u16()? })?;
        Some((
            start..start.checked_add(size)?,
            self.pdb.rva(SectionOffset { offset: owner_offset, section: body.u16()? })?,
        ))
    }

    fn range(&self, function: &Function) -> Option<Range<u32>> {
        let start = self.pdb.rva(function.place)?;
        Some(start..start.checked_add(function.size)?)
    }

    fn function_at(&self, rva: u32) -> Option<Scope<'_>> {
        let unit = self.pdb.unit_at(rva)?;
        let around = |rva| {
            let holds = |record: &RawRecord| {
                symbol::function(*record)
                    .and_then(|it| self.range(&it))
                    .is_some_and(|it| it.contains(&rva))
            };
            self.siblings(unit, 4).find(holds)
        };
        let moved = || {
            self.pdb
                .unit_symbols(unit, 4)
                .find_map(|it| self.separated(it).filter(|it| it.0.contains(&rva)))
        };
        Some(Scope { unit, record: around(rva).or_else(|| around(moved()?.1))? })
    }

    pub(super) fn function_around(&self, rva: u32) -> Option<(String, Range<u32>)> {
        let scope = self.function_at(rva)?;
        Some((self.scope_name(scope)?, self.range(&symbol::function(scope.record)?)?))
    }

    /// The size of the locals and saved registers of the function around `rva`, once past its prologue.
    pub(super) fn frame_size(&self, rva: u32) -> Option<u64> {
        let scope = self.function_at(rva)?;
        let prologue = symbol::function(scope.record)?.body.0;
        let mut layout =
            self.contents(scope, 0).into_iter().find(|it| it.kind == symbol::FRAME)?.body;
        let (locals, saved) = (layout.u32()?, layout.skip(8)?.u32()?);
        (rva.wrapping_sub(self.start_of(scope)?) > prologue)
            .then_some(u64::from(locals) + u64::from(saved))
    }

    /// The inlined calls at `rva`, innermost first, and then the function.
    pub(super) fn scopes_at(&self, rva: u32) -> Option<Vec<Scope<'_>>> {
        let mut scope = self.function_at(rva)?;
        let offset = rva.wrapping_sub(self.start_of(scope)?);
        let mut scopes = vec![scope];
        let covers = |inner: &Scope| {
            inner.site().is_some_and(|site| {
                inline_rows(site.annotations).iter().any(|row| row.code.contains(&offset))
            })
        };
        while let Some(inner) = self
            .contents(scope, rva)
            .into_iter()
            .map(|record| Scope { record, ..scope })
            .find(covers)
            && scopes.len() < MAX_DEPTH
        {
            scopes.push(inner);
            scope = inner;
        }
        scopes.reverse();
        Some(scopes)
    }

    /// The function or inlined call around an inlined call.
    pub(super) fn parent(&self, scope: Scope) -> Option<Scope<'_>> {
        let mut inner = scope.record;
        loop {
            let offset =
                Cursor(inner.body.0).u32().filter(|&parent| 0 < parent && parent < inner.offset)?;
            let record = self.pdb.unit_symbols(scope.unit, offset).next()?;
            if record.kind != symbol::BLOCK {
                return Some(Scope { unit: scope.unit, record });
            }
            inner = record;
        }
    }

    /// The function whose code holds this scope.
    pub(super) fn outermost<'a>(&'a self, mut scope: Scope<'a>) -> Option<Scope<'a>> {
        while scope.site().is_some() {
            scope = self.parent(scope)?;
        }
        Some(scope)
    }

    /// Where that function starts.
    pub(super) fn start_of(&self, scope: Scope) -> Option<u32> {
        self.pdb.rva(symbol::function(self.outermost(scope)?.record)?.place)
    }

    pub(super) fn scope_name(&self, scope: Scope) -> Option<String> {
        let name = match scope.site() {
            Some(site) => self.callee_name(site.callee)?,
            None => symbol::function(scope.record)?.name.into(),
        };
        Some(
            source_name(&name, self.pdb.language_at(self.start_of(scope)?) == Language::Rust)
                .into(),
        )
    }

    fn callee_name(&self, id: u32) -> Option<String> {
        const METHOD_ID: u16 = 0x1602;
        let RawRecord { kind, mut body, .. } = self.pdb.ids().get(id)?;
        let (owner, name) = (body.u32()?, body.skip(4)?.text()?);
        let owner = match kind {
            METHOD_ID => self.pdb.types().tag(owner).map(|class| class.name),
            _ => self.pdb.ids().get(owner).and_then(|mut namespace| namespace.body.skip(4)?.text()),
        };
        Some(owner.map_or_else(|| name.to_string(), |owner| format!("{owner}::{name}")))
    }
}
