//! Finds the item in a node. The links often point at a base class, which knows nothing of the item.

use rookscope_schema::TypeName;
use rookscope_symbols::{Kind, Symbols, TypeId};
use rookscope_values::Member;

use crate::hints::Role;
use crate::sample::{Instantiation, Sample};
use crate::slots::{Slot, flatten};
use crate::template::type_arguments;
use crate::types::{MAX_DEPTH, TypeQuestions};

/// How many of a module's records are read in the search for a node's class.
const MAX_READ: usize = 2000;

/// Where a node's item is.
pub(super) struct Payload {
    /// The item, or a key and a value with `=>` between them.
    pub(super) expression: String,
    /// If the item is a pair of a key and a value, the names of those members.
    pub(super) pair: Option<(String, String)>,
    /// From where the links point to the start of the item, and to its end.
    pub(super) start: i64,
    pub(super) end: i64,
    pub(super) source: Source,
}

/// How the item's place is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// The node's class has one member of the type that the template's arguments name, or is that type.
    Promised,
    /// It has several such members, and the names chose.
    OneOfSeveral,
    /// The item's own class contains the links, at an offset that holds only for it.
    Intrusive,
    /// The container is no template, and the item is all that the node holds beside its links.
    Rest,
    /// The debug info lacks the node's class.
    Assumed,
}

/// `header` is the type that the links point at.
pub(super) fn find(
    sample: &Sample,
    of: &Instantiation,
    header: TypeId,
    links: &[Slot],
) -> Option<Payload> {
    let (symbols, node) = (sample.symbols, sample.free_name("node"));
    let Some(item) = of.template.pair.or_else(|| Some(of.template.item_types(symbols).next()?.1))
    else {
        return rest(sample, header, links, &node);
    };
    let finder = Finder { sample, symbols, of, header, item };
    let size = symbols.size_of(item)? as i64;
    if symbols.is_same(header, item) {
        return Some(Payload {
            expression: format!("*{node}"),
            pair: None,
            start: 0,
            end: size,
            source: Source::Promised,
        });
    }
    // A header that is the same for all items may have a member of the item's type by chance.
    let is_specialised = of.template.spell(symbols, header).contains('$');
    let own = is_specialised.then(|| finder.member_of(header, &node)).flatten();
    own.or_else(|| finder.around_links(&node)).or_else(|| finder.in_derived_class(&node)).or_else(|| {
        let spelled = of.template.spell(symbols, item);
        let offset = format!("(sizeof(*{node}) + alignof({spelled}) - 1) / alignof({spelled}) * alignof({spelled})");
        let expression = format!("*({spelled}*)((char*){node} + {offset})");
        let start = symbols.size_of(header)?.checked_next_multiple_of(symbols.align_of(item))? as i64;
        Some(Payload { expression, pair: finder.pair(), start, end: start.saturating_add(size), source: Source::Assumed })
    })
}

/// The only member beside the links, or else the whole node.
fn rest(sample: &Sample, ty: TypeId, links: &[Slot], node: &str) -> Option<Payload> {
    let members = sample.context.inspector.members_of(ty).iter();
    let is_link = |member: &Member| {
        let size = sample.symbols.size_of(member.ty).unwrap_or(0);
        let within = |start| {
            links
                .iter()
                .filter(move |it| (start..size.saturating_add(start)).contains(&it.offset()))
        };
        member.offset().is_some_and(|start| within(start).map(Slot::size).sum::<u64>() == size)
    };
    let (expression, start) = match members.filter(|it| !is_link(it)).collect::<Vec<_>>()[..] {
        [] => return None,
        [only] if let Some(offset) = only.offset() => {
            (format!("{node}->{}", only.name), offset as i64)
        }
        _ => (format!("*{node}"), 0),
    };
    Some(Payload {
        expression,
        pair: None,
        start,
        end: sample.symbols.size_of(ty)? as i64,
        source: Source::Rest,
    })
}

struct Finder<'a> {
    sample: &'a Sample<'a>,
    symbols: &'a Symbols,
    of: &'a Instantiation,
    header: TypeId,
    item: TypeId,
}

impl Finder<'_> {
    fn pair(&self) -> Option<(String, String)> {
        let (key, value) = self.of.template.pair_members(self.symbols, self.item)?;
        Some((key.into(), value.into()))
    }

    /// Whether a member of `class` is the item in a wrapper, or raw storage for it.
    fn stores_item(&self, class: TypeId, member: TypeId) -> bool {
        let symbols = self.symbols;
        let inner = |&ty: &TypeId| {
            let members = self.sample.context.inspector.members_of(ty).iter();
            members.map(|it| it.ty).rfind(|&it| symbols.size_of(it) == symbols.size_of(ty))
        };
        let is_item = |ty| symbols.is_same(ty, self.item);
        let is_for_item = |ty| type_arguments(symbols, ty).any(is_item);
        let wrapped: Vec<_> = std::iter::successors(Some(member), inner).take(MAX_DEPTH).collect();
        let is_raw = wrapped.iter().any(|&ty| match symbols.kind_of(ty) {
            Kind::Array { element, .. } => symbols.is_byte(*element),
            Kind::Record(record) => record.is_union,
            _ => false,
        });
        symbols.size_of(member) == symbols.size_of(self.item)
            && (wrapped.iter().any(|&ty| is_item(ty))
                || is_raw && (is_for_item(class) || is_for_item(member) || class == self.header))
    }

    /// The item among the members of a node's class. `pointer` is an expression of that type.
    fn member_of(&self, class: TypeId, pointer: &str) -> Option<Payload> {
        let (symbols, inspector) = (self.symbols, self.sample.context.inspector);
        let inherited = if class == self.header { &[] } else { inspector.members_of(self.header) };
        let mut members: Vec<(&Member, i64)> = Vec::new();
        for member in inspector.members_of(class) {
            if let Some(offset) = member
                .offset()
                .filter(|&it| !inherited.iter().any(|other| other.offset() == Some(it)))
            {
                members.push((member, offset as i64));
            }
        }
        if let Some(payload) = self.key_and_value(&members, pointer, class) {
            return Some(payload);
        }
        members
            .retain(|(it, _)| symbols.is_same(it.ty, self.item) || self.stores_item(class, it.ty));
        members.dedup_by_key(|(_, offset)| *offset);
        let &(member, start) =
            members.iter().max_by_key(|(it, _)| Role::Value.is_suggested_by(&it.name))?;
        let mut item = format!("{pointer}->{}", member.name);
        if !symbols.is_same(member.ty, self.item) {
            item = format!("*({}*)&{item}", self.of.template.spell(symbols, self.item));
        }
        let source = if members.len() > 1 { Source::OneOfSeveral } else { Source::Promised };
        Some(Payload {
            expression: item,
            pair: self.pair(),
            start,
            end: symbols.size_of(class)? as i64,
            source,
        })
    }

    /// A map's node may have a member for each of the first two arguments.
    fn key_and_value(
        &self,
        members: &[(&Member, i64)],
        pointer: &str,
        class: TypeId,
    ) -> Option<Payload> {
        let mut types = self.of.template.item_types(self.symbols).map(|(_, ty)| ty);
        let (key, value) = (types.next()?, types.next()?);
        let of_type = |ty| members.iter().filter(move |(it, _)| self.symbols.is_same(it.ty, ty));
        let matching = of_type(key).count() + if key == value { 0 } else { of_type(value).count() };
        let (key, key_offset) = of_type(key).next()?;
        let (value, value_offset) = of_type(value).find(|(_, offset)| offset != key_offset)?;
        Some(Payload {
            expression: format!("{pointer}->{} => {pointer}->{}", key.name, value.name),
            pair: None,
            start: *key_offset.min(value_offset),
            end: self.symbols.size_of(class)? as i64,
            source: if matching > 2 { Source::OneOfSeveral } else { Source::Promised },
        })
    }

    /// The item, if the links are a part of it.
    fn around_links(&self, node: &str) -> Option<Payload> {
        let symbols = self.symbols;
        let parts = flatten(self.sample.context.inspector, self.item, &[]).parts;
        let hooks = parts.iter().filter(|part| symbols.starts_with(part.ty, self.header));
        let mut offsets: Vec<_> = hooks.map(|part| part.offset as i64).collect();
        offsets.dedup();
        // A container of containers also has the links' type inside its items.
        let is_container = crate::template::family(symbols.type_name(self.item))
            == crate::template::family(symbols.type_name(self.of.ty));
        let &[offset] = &offsets[..] else { return None };
        if is_container || self.in_derived_class(node).is_some() {
            return None;
        }
        let spelled = self.of.template.spell(symbols, self.item);
        let expression = match offset {
            0 => format!("*({spelled}*){node}"),
            _ => format!("*({spelled}*)((char*){node} - {offset})"),
        };
        let end = symbols.size_of(self.item)? as i64 - offset;
        Some(Payload { expression, pair: None, start: -offset, end, source: Source::Intrusive })
    }

    /// The item in a class that derives from the header, and whose name mentions the first argument.
    fn in_derived_class(&self, node: &str) -> Option<Payload> {
        let symbols = self.symbols;
        let argument = symbols.type_name(self.of.template.item_types(symbols).next()?.1);
        // Compilers spell a type differently inside another's name, but they keep its last word.
        let word = match rookscope_schema::pattern::stem(&TypeName::from_debug_name(argument)) {
            Some(stem) => stem.rsplit(' ').next().unwrap_or_default().to_owned(),
            None => String::new(),
        };
        let namespace = symbols.type_name(self.header).split_once("::").map_or("", |it| it.0);
        let namespace = if namespace.contains('<') { "" } else { namespace };
        let mut records = symbols.records(symbols.module_of_type(self.of.ty)?);
        records.retain(|it| it.name.starts_with(namespace) && it.name.contains(&word));
        records.sort_by_key(|it| (!it.name.contains("ode"), it.name.len()));
        records.iter().take(MAX_READ).find_map(|record| {
            let class = symbols.strip(symbols.resolve(record));
            let is_node = class != self.header && symbols.starts_with(class, self.header);
            let spelled = is_node.then(|| self.of.template.spell(symbols, class))?;
            // A node of a container of another kind may also have a member of the item's type.
            let is_for_item = type_arguments(symbols, class).next().is_none_or(|first| {
                symbols.is_same(first, self.item)
                    || self.stores_item(class, first)
                    || self
                        .of
                        .template
                        .item_types(symbols)
                        .any(|(_, ty)| symbols.is_same(ty, first))
            });
            (is_for_item && spelled.contains('$'))
                .then(|| self.member_of(class, &format!("(({spelled}*){node})")))?
        })
    }
}
