//! Finds the objects of one template, by following types from the globals and locals.
//!
//! One false instance would refute the right reading. The heap's traversal follows every typed pointer,
//! the end pointer of a container without a layout too, so this search is a more careful one.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use rookscope_schema::TypeName;
use rookscope_symbols::{Kind, Location, TypeId, Variable};
use rookscope_values::{Child, Key, Shape, Value};

use crate::types::TypeQuestions;
use crate::{Context, template};

/// The search ends after this many instances, or this many values.
const MAX_INSTANCES: usize = 1000;
const MAX_VALUES: usize = 300_000;
/// How many items of one container, and how many frames of one thread, are searched.
const MAX_ITEMS: usize = 500;
const MAX_FRAMES: usize = 100;

#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub(crate) ty: TypeId,
    pub(crate) address: u64,
    /// False if it may not have been constructed: a local, or what a raw pointer leads to.
    pub(crate) is_certain: bool,
}

/// The instances of the template that `name` is of, with `named` first. Also returns whether the
/// search stopped at a limit.
pub(crate) fn find(context: Context, named: Found, name: &str) -> (Vec<Found>, bool) {
    let mut search = Search {
        context,
        family: template::family(name),
        is_wanted: [(named.ty, true)].into_iter().collect(),
        seen: [(named.ty, named.address)].into_iter().collect(),
        queue: VecDeque::new(),
        budget: MAX_VALUES,
        found: vec![named],
    };
    let symbols = context.inspector.symbols();
    let home = symbols.module_of_type(named.ty).filter(|&module| module != 0);
    for global in [0].into_iter().chain(home).flat_map(|module| symbols.globals(module)) {
        search.add_variable(&symbols.variable(&global, None), true);
    }
    for thread in context.inspector.target().threads() {
        let stack = symbols.stack(thread);
        for number in 0..stack.len().min(MAX_FRAMES) {
            if symbols.frame(&stack, number).is_some_and(|frame| symbols.is_own_code(&frame)) {
                let locals = symbols.locals(&stack, number);
                locals.iter().for_each(|local| search.add_variable(&local.variable, false));
            }
        }
    }
    while let Some((value, is_certain)) = search.queue.pop_front()
        && search.found.len() < MAX_INSTANCES
        && !(context.is_cancelled)()
    {
        search.visit(&value, is_certain);
    }
    let is_cut_short = search.found.len() >= MAX_INSTANCES || search.budget == 0;
    (search.found, is_cut_short)
}

struct Search<'a> {
    context: Context<'a>,
    family: TypeName,
    is_wanted: HashMap<TypeId, bool>,
    seen: HashSet<(TypeId, u64)>,
    queue: VecDeque<(Value, bool)>,
    budget: usize,
    found: Vec<Found>,
}

impl Search<'_> {
    fn add_variable(&mut self, variable: &Variable, is_certain: bool) {
        if let Location::Address(address) = variable.location {
            self.add(Value::at(variable.ty, address), is_certain);
        }
    }

    /// Returns false if the value can hold no instance, or there is no room for it.
    fn add(&mut self, value: Value, is_certain: bool) -> bool {
        let kind = self.context.inspector.symbols().kind_of(value.ty);
        let may_hold = matches!(
            kind,
            Kind::Record(_) | Kind::Array { .. } | Kind::Pointer(_) | Kind::Reference(_)
        );
        if !may_hold || self.budget == 0 {
            return false;
        }
        self.budget -= 1;
        self.queue.push_back((value, is_certain));
        true
    }

    fn visit(&mut self, value: &Value, is_certain: bool) {
        let inspector = self.context.inspector;
        let (symbols, value) = (inspector.symbols(), inspector.resolve(value));
        let (ty, Some(address)) = (symbols.strip(value.ty), value.address()) else { return };
        if !value.is_group() && !self.seen.insert((ty, address)) {
            return;
        }
        let is_of_family = || {
            symbols.record_of(ty).is_some_and(|record| !record.is_declaration)
                && matches!(&self.family, TypeName::Named { name, .. } if symbols.type_name(ty).contains(name.as_str()))
                && symbols.type_name(ty).contains('<')
                && template::family(symbols.type_name(ty)) == self.family
        };
        if *self.is_wanted.entry(ty).or_insert_with(is_of_family) {
            return self.found.push(Found { ty, address, is_certain });
        }
        // Reading a type that is only declared would warn about something that nobody asked for.
        if symbols.record_of(ty).is_some_and(|record| record.is_declaration) {
            return;
        }
        match inspector.shape(&value) {
            Shape::Pointer { address, target: Some(target) }
                if self.context.blocks.block_at(address).is_some_and(|it| it.start == address) =>
            {
                self.add(target, false);
            }
            Shape::Array(elements) => {
                let mut indices = 0..elements.len().min(MAX_ITEMS as u64);
                indices.all(|index| self.add(elements.get(index), is_certain));
            }
            Shape::Record(members) | Shape::Variant { fields: members, .. } => {
                for (_, value) in members.filter(|(member, _)| !member.in_union) {
                    self.add(value, is_certain);
                }
            }
            Shape::Inherits { members, base } => {
                for value in members.filter(|it| !it.0.in_union).map(|it| it.1).chain([base]) {
                    self.add(value, is_certain);
                }
            }
            Shape::Layout(view) if view.keeps_members() => {
                for (_, value) in view.members().filter(|(member, _)| !member.in_union) {
                    self.add(value, is_certain);
                }
            }
            Shape::Layout(view) => {
                for child in view.children().take(MAX_ITEMS) {
                    match child {
                        Child::Field { value, .. } | Child::Expand(value) => {
                            self.add(value, is_certain);
                        }
                        Child::Item(item) => {
                            let has_key = matches!(item.key, Some(Key::Value(key)) if self.add(key.clone(), is_certain));
                            if !self.add(item.value, is_certain) && !has_key {
                                break;
                            }
                        }
                        Child::Failed(_) => break,
                    }
                }
            }
            _ => {}
        }
    }
}
