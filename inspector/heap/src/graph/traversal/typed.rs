//! Following members, arrays and raw pointers.

use super::fast_path::Location;
use super::type_cache::{Contents, TypeTraits};
use super::{EdgeKind, Path, Pending, SCANNED, Step, Traversal, Visitor};
use crate::allocators::blocks::Node;
use crate::allocators::inventory::is_damage;
use rookscope_symbols::{Kind, TypeId};
use rookscope_values::{Elements, Members, Shape, Value};

/// Values this deep go on a list; only those that are part of their parent may go deeper.
pub(super) const RECURSION: u32 = 24;
pub(super) const MAX_NESTING: u32 = 128;
/// A run of more elements than this is remembered, and walked once.
const LONG_RUN: u64 = 32;

/// Where a value is met.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    /// The block or root that it is in.
    pub(super) holder: Node,
    pub(super) depth: u32,
    /// Among the raw members of a container, whose unions and arrays are its layout's business.
    pub(super) in_container: bool,
    /// Below something that was already reported.
    pub(super) is_quiet: bool,
    /// What is left of the `ignore` paths that lead here.
    pub(super) ignored: &'a [&'a [String]],
}

impl Context<'_> {
    pub(super) fn new(holder: Node, depth: u32, is_quiet: bool) -> Self {
        Self { holder, depth, in_container: false, is_quiet, ignored: &[] }
    }

    fn location(self) -> Location {
        Location { holder: self.holder, depth: self.depth as u16, is_quiet: self.is_quiet }
    }
}

impl<'i, V: Visitor<'i>> Traversal<'i, V> {
    #[inline]
    pub(super) fn traits(&mut self, ty: TypeId) -> TypeTraits {
        self.types.of(ty, self.inputs.inspector, &|ty| self.visitor.watches(ty))
    }

    pub(super) fn object(&mut self, value: &Value, holder: Node, is_quiet: bool, path: &Path<'i>) {
        self.visitor.object(value, path);
        self.value(value, Context::new(holder, 0, is_quiet), path);
    }

    /// Does the work that was put off, and all that it leads to.
    pub(super) fn drain(&mut self) {
        while self.step() {
            if let Some(Pending { what, holder, is_quiet, path }) = self.deep.pop() {
                self.value(&what, Context::new(holder, 0, is_quiet), &path);
            } else if let Some(pointer) = self.pointers.pop_front() {
                self.follow(pointer);
            } else {
                return;
            }
        }
    }

    /// Whether this is the first visit to what starts at `address`.
    #[inline]
    pub(super) fn claim(&mut self, address: u64) -> bool {
        // A first member shares its word with the laid-out value that is being walked.
        self.covered.insert(address) || self.active.last().is_some_and(|outer| outer.0 == address)
    }

    #[inline(always)]
    pub(super) fn value(&mut self, value: &Value, at: Context, path: &Path<'i>) {
        let is_done = V::FAST_PATH
            && !at.in_container
            && at.ignored.is_empty()
            && value
                .plain_address()
                .is_some_and(|address| self.fast_path(value.ty, address, at.location()));
        if !is_done {
            self.any_value(value, at, path);
        }
    }

    pub(super) fn any_value(&mut self, value: &Value, at: Context, path: &Path<'i>) {
        let inspector = self.inputs.inspector;
        let traits = self.traits(value.ty);
        let at = Context { depth: at.depth + 1, ..at };
        if let (true, Some(address)) = (traits.is_watched, value.address()) {
            self.visitor.instance(value.ty, address);
        }
        match traits.contents {
            _ if at.depth > MAX_NESTING => {}
            _ if value.length().is_some() => self.shaped(&inspector.shape(value), value, at, path),
            Contents::NoPointers => {}
            _ if at.in_container && traits.is_array => {}
            Contents::Opaque => self.opaque(value, traits.size, at, path),
            Contents::Pointer(target) => self.pointer(value, target, at, path),
            Contents::Compound => self.shaped(&inspector.raw_shape(value), value, at, path),
            Contents::HasLayout => self.laid_out(value, traits, at, path),
        }
    }

    pub(super) fn shaped(
        &mut self,
        shape: &Shape<'i>,
        value: &Value,
        at: Context,
        path: &Path<'i>,
    ) {
        match shape {
            Shape::Record(members) => self.members(members.clone(), at, path),
            Shape::Variant { name, fields, .. } => {
                self.members(fields.clone(), at, &path.then::<V>(|| Step::Member(name)));
                // What is left of another variant holds nothing alive.
                let size = self.traits(value.ty).size;
                value
                    .address()
                    .into_iter()
                    .for_each(|start| self.covered.insert_all(start..start.saturating_add(size)));
            }
            Shape::Array(elements) => self.elements(elements, at, path),
            Shape::Failed(failure)
                if is_damage(failure) && !at.is_quiet && value.length().is_some() =>
            {
                self.visitor.problem(|| failure.to_string(), path);
            }
            _ => {}
        }
    }

    pub(super) fn members(&mut self, members: Members<'i>, at: Context, path: &Path<'i>) {
        for (member, value) in members {
            let traits = self.traits(member.ty);
            if traits.contents == Contents::NoPointers {
                continue;
            }
            let named = at.ignored.iter().filter(|ignored| ignored.first() == Some(&member.name));
            if named.clone().any(|ignored| ignored.len() == 1) {
                value.address().into_iter().for_each(|start| {
                    self.covered.insert_all(start..start.saturating_add(traits.size))
                });
                continue;
            }
            let path = path.then::<V>(|| Step::Member(&member.name));
            if member.in_union {
                self.opaque(&value, traits.size, at, &path);
            } else if at.ignored.is_empty() {
                self.value(&value, at, &path);
            } else {
                let ignored: Vec<_> = named.map(|ignored| &ignored[1..]).collect();
                self.value(&value, Context { ignored: &ignored, ..at }, &path);
            }
        }
    }

    pub(super) fn elements(&mut self, elements: &Elements, at: Context, path: &Path<'i>) {
        let (count, traits) = (elements.len(), self.traits(elements.element));
        let start = if count > 0 { elements.get(0).address() } else { return };
        self.visitor.elements(elements, path);
        if !traits.may_point() {
            return;
        }
        if let Some(start) = start {
            let size = count.saturating_mul(traits.size);
            if count > LONG_RUN && !self.runs.insert((start, count, elements.element)) {
                return;
            } else if matches!(traits.contents, Contents::NoPointers | Contents::Opaque) {
                return self.guess_in(
                    start..start.saturating_add(size),
                    at.holder,
                    &Path::default(),
                );
            } else if !self.inputs.inspector.target().is_readable(start, size.min(1 << 20)) {
                return;
            }
        }
        let at = Context::new(at.holder, at.depth, at.is_quiet);
        for index in 0..count {
            if !self.step() {
                return;
            }
            self.value(&elements.get(index), at, &path.then::<V>(|| Step::Index(index)));
        }
    }

    fn opaque(&mut self, value: &Value, size: u64, at: Context, path: &Path<'i>) {
        if let (false, Some(start)) = (at.in_container, value.address())
            && (size < LONG_RUN * self.word || self.runs.insert((start, 0, value.ty)))
        {
            self.guess_in(start..start.saturating_add(size), at.holder, path);
        }
    }

    fn pointer(&mut self, value: &Value, target: TypeId, at: Context, path: &Path<'i>) {
        let inspector = self.inputs.inspector;
        let address = match value.address() {
            Some(slot) if self.claim(slot) && !self.is_bookkeeping(slot) => {
                inspector.target().read_pointer(slot).unwrap_or(0)
            }
            Some(_) => 0,
            None => match inspector.raw_shape(value) {
                Shape::Pointer { address, .. } => address,
                Shape::Text(text) => text.address,
                _ => 0,
            },
        };
        if address != 0 {
            let symbols = inspector.symbols();
            let is_reference =
                V::NAMED && matches!(symbols.ty(symbols.strip(value.ty)).kind, Kind::Reference(_));
            let path =
                if is_reference { path.clone() } else { path.then::<V>(|| Step::Dereference) };
            self.pointers.push_back(Pending {
                what: (address, target),
                holder: at.holder,
                is_quiet: at.is_quiet,
                path,
            });
        }
    }

    /// A pool's own pointers into its slots, such as its base or its free list, hold nothing alive.
    fn is_bookkeeping(&self, slot: u64) -> bool {
        let inventory = self.inputs.inventory;
        let leads_to_slots =
            |address| inventory.arenas.contains(address) || !inventory.managed.contains(address);
        !inventory.pool_pointers.is_empty()
            && inventory.pool_pointers.contains(&slot)
            && self.inputs.inspector.target().read_pointer(slot).is_ok_and(leads_to_slots)
    }

    /// A vtable gives an object's exact size, so the few bytes that malloc added are only stale.
    #[inline]
    pub(super) fn cover_rounding(
        &mut self,
        holder: Node,
        traits: TypeTraits,
        address: Option<u64>,
    ) {
        if traits.has_vtable
            && let Some(block) = self.inputs.inventory.blocks.get(holder as usize)
            && address == Some(block.start())
            && block
                .size()
                .checked_sub(traits.size)
                .is_some_and(|added| added < traits.size.min(32))
        {
            self.covered.insert_all(block.start() + traits.size..block.end());
        }
    }

    fn follow(
        &mut self,
        Pending { what: (address, ty), mut holder, is_quiet, path }: Pending<'i, (u64, TypeId)>,
    ) {
        let inventory = self.inputs.inventory;
        let block = self.block_at(address);
        if let Some(block) = block {
            self.link(holder, block, EdgeKind::Pointer, false, &path.pointer());
            holder = block;
        }
        if self.is_shallow {
            return;
        }
        let is_dead = match block {
            Some(block) => self.state[block as usize] & SCANNED != 0,
            None => {
                inventory.managed.contains(address) && !inventory.arenas.contains(address)
                    || self.inputs.roots.below_stacks.contains(address)
            }
        };
        if is_dead {
            return;
        }
        let object = self.inputs.inspector.resolve(&Value::at(ty, address));
        let traits = self.traits(object.ty);
        let (start, size) = (object.address().unwrap_or(address), traits.size);
        match block {
            // A pointer that has outlived its object may point at something of another type.
            Some(block) if start.saturating_add(size) > inventory.blocks[block as usize].end() => {
                return;
            }
            Some(block) if size > 1 && start == inventory.blocks[block as usize].payload() => {
                self.visitor.typed(block, object.ty)
            }
            Some(_) => {}
            None if !self.inputs.inspector.target().is_readable(start, size.max(1)) => return,
            None => self.visitor.unlisted(start, size, false),
        }
        self.cover_rounding(holder, traits, object.address());
        let path = path.bounded(&object);
        self.object(&object, holder, is_quiet, &path);
    }
}
