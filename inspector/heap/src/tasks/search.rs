//! [`Search`]: looks for objects of some types among all that variables lead to, nearest first.
//!
//! Unlike the heap's graph, it needs no blocks, skips every type that cannot lead to a wanted one,
//! and stops when its budget is spent. That makes it cheap enough for `threads`.

use crate::graph::roots::is_system_library;
use crate::graph::traversal::literal;
use crate::path::{Path, PathStep};
use rookscope_symbols::{Kind, Language, Stack, Symbols, TemplateArgument, TypeId, Variable};
use rookscope_values::{Child, Elements, Inspector, Item, Items, Key, Members, Shape, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::rc::Rc;

/// How many items of a container are met before other values get their turn.
const BATCH: u64 = 256;
/// A longer path starts again from an address, so that a long list gives no endless name.
const MAX_STEPS: u32 = 24;
/// A type that is made of more types than this is taken to lead anywhere.
const MAX_TYPES: usize = 2000;
/// In a runaway recursion, only this many of the innermost frames are searched.
pub(crate) const MAX_FRAMES: usize = 2000;

/// An expression for an object, and where its first variable lives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub path: Path,
    /// Such as `main, thread 1, frame 4`. `None` for a global.
    pub place: Option<String>,
}

impl Name {
    /// The symbol that holds an address, for a variable without debug info.
    pub fn of_symbol(symbols: &Symbols, address: u64) -> Option<Name> {
        Some(Name { path: Path::variable(&symbols.symbol_at(address)?.name), place: None })
    }
}

/// A value that a search has come to.
#[derive(Clone)]
pub struct Met {
    pub value: Value,
    path: Path,
    place: Option<Rc<str>>,
    steps: u32,
}

impl Met {
    pub fn name(&self) -> Name {
        Name { path: self.path.clone(), place: self.place.as_deref().map(Into::into) }
    }
}

enum Pending<'i> {
    Value(Met),
    /// An array, and the position of its next element.
    Elements(Met, Elements, u64),
    Items(Met, Box<Items<'i>>),
}

/// Gives values one by one. The caller says which of them to [enter](Search::enter).
pub struct Search<'i> {
    inspector: &'i Inspector,
    is_wanted: Box<dyn FnMut(TypeId) -> bool + 'i>,
    leads_to_wanted: FxHashMap<TypeId, bool>,
    /// A value that holds one of these addresses is met first, even if its type is not wanted. They are sorted.
    addresses: Vec<u64>,
    queue: VecDeque<Pending<'i>>,
    seen: FxHashSet<(u64, TypeId)>,
    budget: u64,
}

impl<'i> Search<'i> {
    pub fn new(inspector: &'i Inspector, is_wanted: impl FnMut(TypeId) -> bool + 'i) -> Self {
        Search {
            inspector,
            is_wanted: Box::new(is_wanted),
            leads_to_wanted: FxHashMap::default(),
            addresses: Vec::new(),
            queue: VecDeque::new(),
            seen: FxHashSet::default(),
            budget: 0,
        }
    }

    /// Starts afresh, with room for `budget` values. What holds one of `addresses` is wanted too.
    pub fn restart(&mut self, budget: u64, mut addresses: Vec<u64>) {
        addresses.sort_unstable();
        addresses.dedup();
        (self.budget, self.addresses) = (budget, addresses);
        self.queue.clear();
        self.seen.clear();
    }

    /// Whether it has met all that there is, and did not run out of its budget.
    pub fn is_complete(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn add_variable(&mut self, variable: &Variable, place: Option<&str>) {
        let value = self.inspector.variable(variable);
        if self.is_worth_meeting(&value) {
            let path = Path::variable(&variable.name.replace("(anonymous namespace)::", ""));
            self.push(Met { value, path, place: place.map(Into::into), steps: 0 });
        }
    }

    /// Adds the global that holds `address`, if its symbol leads to it.
    pub fn add_global_at(&mut self, address: u64) {
        let symbols = self.inspector.symbols();
        let Some(symbol) = symbols.symbol_at(address) else { return };
        let modules = own_modules(symbols).filter(|&module| module == symbol.module);
        for global in symbols.globals_among(&symbol.name, modules) {
            self.add_variable(&symbols.variable(&global, None), None);
        }
    }

    /// Adds the globals and thread-locals of the program and of its own libraries.
    pub fn add_globals(&mut self) {
        let (symbols, threads) = (self.inspector.symbols(), self.inspector.target().threads());
        for global in own_modules(symbols).flat_map(|module| symbols.globals(module)) {
            if !global.is_thread_local() {
                self.add_variable(&symbols.variable(&global, None), None);
                continue;
            }
            for (position, thread) in threads.iter().enumerate() {
                let place = format!("thread {}", position + 1);
                self.add_variable(&symbols.variable(&global, Some(thread)), Some(&place));
            }
        }
    }

    /// Adds the locals of the thread at this position, outermost first: callers own what their
    /// callees only borrow. With `only_own`, the frames of libraries' headers and crates are left out.
    pub fn add_locals(&mut self, thread: usize, stack: &Stack, only_own: bool) {
        let symbols = self.inspector.symbols();
        for number in (0..stack.len().min(MAX_FRAMES)).rev() {
            let Some(frame) = symbols.frame(stack, number) else { continue };
            let is_system =
                frame.module.is_some_and(|it| is_system_library(&symbols.modules()[it]));
            if is_system || only_own && !symbols.is_own_code(&frame) {
                continue;
            }
            let function = frame.short_name().unwrap_or_else(|| "?".into());
            let place = format!("{function}, thread {}, frame {number}", thread + 1);
            for local in symbols.locals(stack, number) {
                self.add_variable(&local.variable, Some(&place));
            }
        }
    }

    /// Adds the members, items or target of a value.
    pub fn enter(&mut self, met: &Met) {
        if self.is_only_declared(met.value.ty) {
            return;
        }
        match self.inspector.shape(&met.value) {
            Shape::Pointer { target: Some(target), .. } => {
                self.child(met, target, || Some(PathStep::Dereference))
            }
            Shape::Array(elements) => self.elements(met, elements),
            Shape::Record(members) => self.members(met, members),
            Shape::Variant { name, fields, .. } => {
                let path = met.path.then(PathStep::Member(name.into()));
                self.members(&Met { path, ..met.clone() }, fields);
            }
            Shape::Inherits { members, base } => {
                self.child(met, base, || None);
                self.members(met, members);
            }
            Shape::Layout(view) => {
                let is_pointer = view.pointer().is_some() && !self.is_rust(view.ty());
                for child in view.fields() {
                    match child {
                        Child::Expand(value) => {
                            self.child(met, value, || is_pointer.then_some(PathStep::Dereference))
                        }
                        Child::Field { name, value } if !name.starts_with('[') => {
                            self.child(met, value, || Some(PathStep::Member(name.into())))
                        }
                        _ => {}
                    }
                }
                if let Some(elements) = view.contiguous() {
                    self.elements(met, elements);
                } else if view.has_items() {
                    self.queue.push_back(Pending::Items(met.clone(), Box::new(view.items())));
                } else if view.keeps_members() || self.holds_address(&met.value) {
                    self.members(met, view.members());
                }
            }
            _ => {}
        }
    }

    /// Whether the debug info lacks this type's definition. The search skips such values, since reading
    /// one would warn of a type that the user has not asked about.
    fn is_only_declared(&self, ty: TypeId) -> bool {
        let symbols = self.inspector.symbols();
        let described = symbols.ty(symbols.strip(ty));
        match described.kind {
            Kind::Reference(target) => symbols.ty(symbols.strip(target)).size.is_none(),
            _ => described.as_record().is_some_and(|record| record.is_declaration),
        }
    }

    fn is_rust(&self, ty: TypeId) -> bool {
        let symbols = self.inspector.symbols();
        symbols.ty(symbols.strip(ty)).language == Language::Rust
    }

    fn members(&mut self, parent: &Met, members: Members<'i>) {
        for (member, value) in members.filter(|(member, _)| !member.in_union) {
            self.child(parent, value, || Some(PathStep::Member(member.name.as_str().into())));
        }
    }

    fn elements(&mut self, parent: &Met, elements: Elements) {
        let stride = Self::size_of(self.inspector.symbols(), elements.element).max(1);
        let offsets = self.addresses.iter().filter_map(|at| at.checked_sub(elements.address()));
        let holding: Vec<_> =
            offsets.map(|offset| offset / stride).filter(|&it| it < elements.len()).collect();
        for index in holding {
            self.child(parent, elements.get(index), || Some(PathStep::Index(index)));
        }
        if self.may_lead_to_wanted(elements.element) {
            self.queue.push_back(Pending::Elements(parent.clone(), elements, 0));
        }
    }

    fn item(&mut self, parent: &Met, Item { index, key, value }: Item<'i>) {
        let inspector = self.inspector;
        let step = || match &key {
            None => PathStep::Index(index),
            Some(Key::Value(key)) if let Some(key) = literal(inspector, key) => {
                PathStep::Key(key.into())
            }
            Some(_) => PathStep::Position(index),
        };
        self.child(parent, value, || Some(step()));
    }

    fn child(&mut self, parent: &Met, value: Value, step: impl FnOnce() -> Option<PathStep>) {
        if !self.is_worth_meeting(&value) {
            return;
        }
        let anew = (parent.steps >= MAX_STEPS).then(|| Path::object(self.inspector, &value));
        self.push(match anew.flatten() {
            Some(path) => Met { value, path, place: None, steps: 0 },
            // Only damaged debug info nests values without addresses so deep.
            None if parent.steps > 2 * MAX_STEPS => return,
            None => {
                let path = step().map_or_else(|| parent.path.clone(), |it| parent.path.then(it));
                Met { value, path, place: parent.place.clone(), steps: parent.steps + 1 }
            }
        });
    }

    fn push(&mut self, mut met: Met) {
        if !self.is_only_declared(met.value.ty) {
            met.value = self.inspector.resolve(&met.value);
        }
        let ty = self.inspector.symbols().strip(met.value.ty);
        let is_new =
            |at| self.inspector.target().bytes_at(at).is_some() && self.seen.insert((at, ty));
        if !met.value.is_group() && !met.value.address().is_none_or(is_new) {
            return;
        }
        match self.holds_address(&met.value) {
            // A variable goes behind the others that hold a wanted address, so that they keep their order.
            true if met.steps == 0 => {
                let is_ahead = |it: &Pending| matches!(it, Pending::Value(other) if self.holds_address(&other.value));
                let position = self.queue.iter().take_while(|it| is_ahead(it)).count();
                self.queue.insert(position, Pending::Value(met));
            }
            true => self.queue.push_front(Pending::Value(met)),
            false => self.queue.push_back(Pending::Value(met)),
        }
    }

    fn is_worth_meeting(&mut self, value: &Value) -> bool {
        self.may_lead_to_wanted(value.ty) || self.holds_address(value)
    }

    /// The size of an object, or 0 if it is not known.
    pub fn size_of(symbols: &Symbols, ty: TypeId) -> u64 {
        let described = symbols.ty(symbols.strip(ty));
        // clang leaves this class to libstdc++'s debug info. It is one `pthread_cond_t`.
        let declared = || (described.name == "std::condition_variable").then_some(48);
        described.size.or_else(declared).unwrap_or(0)
    }

    fn holds_address(&self, value: &Value) -> bool {
        let Some(start) = value.address() else { return false };
        let next = self.addresses.get(self.addresses.partition_point(|&at| at < start));
        next.is_some_and(|next| next - start < Self::size_of(self.inspector.symbols(), value.ty))
    }

    /// Whether an object of a wanted type can be inside one of this type, or behind its pointers.
    fn may_lead_to_wanted(&mut self, ty: TypeId) -> bool {
        if let Some(&known) = self.leads_to_wanted.get(&ty) {
            return known;
        }
        let symbols = self.inspector.symbols();
        let (mut visited, mut next) = (FxHashSet::from_iter([ty]), VecDeque::from([ty]));
        while let Some(part) = next.pop_front() {
            let known = self.leads_to_wanted.get(&part).copied();
            if known == Some(false) {
                continue;
            }
            let mut add = |part| next.extend(visited.insert(part).then_some(part));
            let leads = known == Some(true)
                || (self.is_wanted)(part)
                || !add_parts(symbols, part, &mut add);
            if leads || visited.len() > MAX_TYPES {
                self.leads_to_wanted.extend(leads.then_some((part, true)));
                self.leads_to_wanted.insert(ty, true);
                return true;
            }
        }
        self.leads_to_wanted.extend(visited.into_iter().map(|part| (part, false)));
        false
    }
}

impl Iterator for Search<'_> {
    type Item = Met;

    fn next(&mut self) -> Option<Met> {
        while self.budget > 0 {
            match self.queue.pop_front()? {
                Pending::Value(met) => {
                    self.budget -= 1;
                    return Some(met);
                }
                Pending::Elements(parent, elements, first) => {
                    let end = elements.len().min(first + BATCH);
                    for index in first..end {
                        self.child(&parent, elements.get(index), || Some(PathStep::Index(index)));
                    }
                    self.budget = self.budget.saturating_sub(end - first + 1);
                    if end < elements.len() {
                        self.queue.push_back(Pending::Elements(parent, elements, end));
                    }
                }
                Pending::Items(parent, mut items) => {
                    let mut count = 0;
                    while count < BATCH
                        && let Some(Ok(item)) = items.next()
                    {
                        self.item(&parent, item);
                        count += 1;
                    }
                    self.budget = self.budget.saturating_sub(count + 1);
                    if count == BATCH {
                        self.queue.push_back(Pending::Items(parent, items));
                    }
                }
            }
        }
        None
    }
}

/// The positions of the program and of the libraries that are not the system's.
pub(crate) fn own_modules(symbols: &Symbols) -> impl Iterator<Item = usize> {
    (0..symbols.modules().len()).filter(|&module| !is_system_library(&symbols.modules()[module]))
}

/// Gives `add` the types that this one is made of or points to. Returns false if those are not all,
/// because its objects choose a type at run time.
fn add_parts(symbols: &Symbols, ty: TypeId, add: &mut impl FnMut(TypeId)) -> bool {
    let described = symbols.ty(ty);
    match &described.kind {
        &Kind::Pointer(target) | &Kind::Reference(target) => {
            add(target);
            return symbols.strip(target) != TypeId::VOID;
        }
        &Kind::Typedef(part)
        | &Kind::Qualified { target: part, .. }
        | &Kind::Array { element: part, .. } => add(part),
        Kind::Record(record) if record.is_declaration => add(symbols.strip(ty)),
        Kind::Record(record) if record.has_vtable || described.name.contains("dyn ") => {
            return false;
        }
        Kind::Record(record) => {
            record.bases.iter().for_each(|base| add(base.ty));
            record.members.iter().for_each(|member| add(member.ty));
            record.variants.iter().flat_map(|it| &it.variants).for_each(|variant| add(variant.ty));
            // A container may keep its items behind pointers to bytes.
            for argument in &record.template_arguments {
                if let &TemplateArgument::Type(part) = argument {
                    add(part);
                }
            }
        }
        _ => {}
    }
    true
}
