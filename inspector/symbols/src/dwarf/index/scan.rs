//! Builds the index: units are scanned side by side, and what they repeat is entered once.

use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::HashMap;
use gimli::{Abbreviation, AttributeValue, DwTag, Operation};

use super::drafts::{Draft, Drafts, Node, ROOT, serialize};
use super::{RUST, SIMPLE, TRANSPARENT, sort};
use crate::dwarf::die::{Cursor, Die, DieRef, constant_bits, is_record};
use crate::dwarf::scopes::{MAX_NESTING, Scopes, anonymous_name};
use crate::dwarf::units::{Unit, Units};
use crate::dwarf::{Reader, is_simple_name};
use crate::types::fingerprint;
use crate::{Language, names};

/// The index's bytes, and how many units were damaged.
pub(in crate::dwarf) fn build(units: &Units) -> (Vec<u8>, usize) {
    let next = AtomicU32::new(0);
    let work = || {
        let mut drafts = Drafts::default();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if index >= units.count() {
                return drafts;
            }
            let scanned =
                units.get(index).and_then(|unit| Scan::new(units, unit, &mut drafts).run());
            drafts.damaged += usize::from(scanned.is_none());
        }
    };
    // More threads would spend longer merging than they save.
    let helpers = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(8)
        .min(units.count() as usize);
    let drafts = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..helpers).filter_map(spawn).collect();
        let mut drafts = work();
        for helper in helpers {
            drafts.merge(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        drafts
    });
    (serialize(&drafts), drafts.damaged)
}

/// An entry whose children are being scanned.
#[derive(Clone, Copy)]
struct Open {
    /// The scope that its children are in, and that scope's node once one is needed.
    scope: u32,
    node: Option<Node>,
    is_scope: bool,
    in_function: bool,
    in_record: bool,
}

/// The attributes that matter to the index.
#[derive(Default)]
struct Facts {
    name: Option<AttributeValue<Reader>>,
    /// It completes another entry, which has its name and scope.
    is_linked: bool,
    is_declaration: bool,
    is_inline: bool,
    is_scoped: bool,
    size: u64,
    line: u64,
    location: Option<AttributeValue<Reader>>,
    constant: Option<AttributeValue<Reader>>,
}

struct Scan<'a, 'b> {
    units: &'a Units,
    unit: &'a Unit,
    drafts: &'b mut Drafts<'a>,
    scopes: Scopes,
    /// The offset up to which `scopes` is known.
    reached: u32,
    open: Vec<Open>,
    nodes: HashMap<DieRef, Node>,
    flags: u32,
}

impl<'a, 'b> Scan<'a, 'b> {
    fn new(units: &'a Units, unit: &'a Unit, drafts: &'b mut Drafts<'a>) -> Self {
        let flags = if unit.language == Some(Language::Rust) { RUST } else { 0 };
        Scan {
            units,
            unit,
            drafts,
            scopes: Scopes::default(),
            reached: 0,
            open: Vec::new(),
            nodes: HashMap::default(),
            flags,
        }
    }

    fn run(mut self) -> Option<()> {
        let mut cursor = Cursor::new(self.unit, self.unit.raw.header.root_offset().0)?;
        let root = cursor.raw.read_abbreviation().ok()??;
        cursor.raw.skip_attributes(root.attributes()).ok()?;
        if root.has_children() {
            self.open.push(Open {
                scope: 0,
                node: Some(ROOT),
                is_scope: false,
                in_function: false,
                in_record: false,
            });
        }
        while let Some(&around) = self.open.last().filter(|_| !cursor.raw.is_empty()) {
            let offset = cursor.offset();
            match cursor.raw.read_abbreviation().ok()? {
                Some(_) if self.open.len() > 16 * MAX_NESTING => return None,
                Some(abbreviation) => self.visit(&mut cursor, abbreviation, offset, around)?,
                None => {
                    self.open.pop();
                    if around.is_scope {
                        self.scopes.close(cursor.offset());
                    }
                }
            }
        }
        Some(())
    }

    #[inline]
    fn visit(
        &mut self,
        cursor: &mut Cursor<'a>,
        abbreviation: &Abbreviation,
        offset: usize,
        around: Open,
    ) -> Option<()> {
        let (tag, specs) = (abbreviation.tag(), abbreviation.attributes());
        let has = |name| specs.iter().any(|spec| spec.name() == name);
        let at = DieRef { unit: self.unit.index, offset: offset.try_into().ok()? };
        self.reached = at.offset;
        let mut inner = Open {
            scope: at.offset,
            node: None,
            is_scope: true,
            in_record: around.in_record || is_record(tag),
            ..around
        };
        match tag {
            gimli::DW_TAG_subprogram | gimli::DW_TAG_lexical_block
                if abbreviation.has_children() =>
            {
                if has(gimli::DW_AT_declaration) {
                    return cursor.skip(abbreviation);
                }
                cursor.raw.skip_attributes(specs).ok()?;
                let is_block = tag == gimli::DW_TAG_lexical_block;
                inner = if is_block {
                    Open { is_scope: false, ..around }
                } else {
                    Open { in_function: true, ..inner }
                };
            }
            gimli::DW_TAG_member if !has(gimli::DW_AT_declaration) => {
                return cursor.skip(abbreviation);
            }
            gimli::DW_TAG_typedef | gimli::DW_TAG_enumerator if around.in_function => {
                return cursor.skip(abbreviation);
            }
            gimli::DW_TAG_variable
            | gimli::DW_TAG_member
            | gimli::DW_TAG_enumerator
            | gimli::DW_TAG_constant => {
                let may_be_static = |spec: &gimli::AttributeSpecification| {
                    spec.name() == gimli::DW_AT_location
                        && matches!(spec.form(), gimli::DW_FORM_exprloc | gimli::DW_FORM_block1)
                };
                if around.in_function && !specs.iter().any(may_be_static) {
                    return cursor.skip(abbreviation);
                }
                let facts = read_facts(cursor, specs)?;
                if let Some((sort, variety)) = self.storage(&facts, around.in_function) {
                    let node = self.enter(at, tag, &facts, sort, variety);
                    // Each of several classes with one name has its own constants.
                    if around.in_record && sort == sort::CONSTANT {
                        self.drafts.copies.extend(node.map(|node| (node.position, at)));
                    }
                }
                return if abbreviation.has_children() { cursor.skip_children() } else { Some(()) };
            }
            gimli::DW_TAG_namespace
            | gimli::DW_TAG_structure_type
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_enumeration_type
            | gimli::DW_TAG_typedef
            | gimli::DW_TAG_base_type => {
                let facts = read_facts(cursor, specs)?;
                let is_named = facts.name.is_some() || facts.is_linked;
                let is_definition = !facts.is_declaration && !has(gimli::DW_AT_signature);
                let sort = match tag {
                    gimli::DW_TAG_namespace => Some(sort::NAMESPACE),
                    _ if is_record(tag) => (is_named && is_definition).then_some(sort::RECORD),
                    _ => is_definition.then_some(sort::OTHER_TYPE),
                };
                // Types with one name get entries of their own if their sizes or lines differ. The
                // rest are told apart when they are looked up, by comparing their copies.
                let is_tagged = is_record(tag) || tag == gimli::DW_TAG_enumeration_type;
                let variety = facts.size ^ if is_tagged { facts.line << 32 } else { 0 };
                inner.node = sort.and_then(|sort| self.enter(at, tag, &facts, sort, variety));
                if is_tagged || tag == gimli::DW_TAG_typedef {
                    self.drafts.copies.extend(inner.node.map(|node| (node.position, at)));
                }
            }
            _ => return cursor.skip(abbreviation),
        }
        if abbreviation.has_children() {
            if inner.is_scope {
                self.scopes.open(offset);
            }
            self.open.push(inner);
        }
        Some(())
    }

    /// What sort of global a variable is, if it is one, and what tells it from its namesakes.
    fn storage(&self, facts: &Facts, in_function: bool) -> Option<(u32, u64)> {
        if let Some(expression) = facts.location.and_then(|location| location.exprloc_value()) {
            let bytes = expression.0.slice();
            let mut operations =
                expression.operations(self.unit.raw.encoding()).map_while(Result::ok);
            let address = match operations.next() {
                Some(Operation::Address { address }) => Some(address),
                Some(Operation::AddressIndex { index }) => {
                    self.unit.address(AttributeValue::DebugAddrIndex(index))
                }
                Some(Operation::UnsignedConstant { .. } | Operation::ConstantIndex { .. }) => None,
                _ if in_function => return None,
                _ => None,
            };
            return match (address, operations.last()) {
                (_, Some(Operation::TLS)) => Some((sort::THREAD_LOCAL, fingerprint(bytes))),
                (Some(address), None | Some(Operation::PlusConstant { .. }))
                    if !self.unit.is_discarded(address) =>
                {
                    Some((sort::STATIC, address))
                }
                _ if in_function => None,
                (Some(address), _) if self.unit.is_discarded(address) => Some((sort::DECLARED, 0)),
                _ => Some((sort::CONSTANT, fingerprint(bytes))),
            };
        }
        (!in_function).then(|| match facts.constant {
            Some(value) => (sort::CONSTANT, constant_bits(value).map_or(0, |bits| bits as u64)),
            None => (sort::DECLARED, 0),
        })
    }

    /// Enters the entry that the cursor has just read.
    #[inline]
    fn enter(
        &mut self,
        at: DieRef,
        tag: DwTag,
        facts: &Facts,
        sort: u32,
        variety: u64,
    ) -> Option<Node> {
        let stored = facts.name.filter(|_| !facts.is_linked && tag != gimli::DW_TAG_namespace);
        let Some(stored) = stored.and_then(|name| self.unit.pooled(name)) else {
            return self.enter_new(at, tag, facts, sort, variety);
        };
        let key =
            fingerprint((self.innermost_node().path, stored.as_ptr(), sort | self.flags, variety));
        if let Some(&known) = self.drafts.repeats.get(&key) {
            return Some(known);
        }
        let node = self.enter_new(at, tag, facts, sort, variety)?;
        if self.drafts.all[node.position as usize].flags & SIMPLE == 0 {
            self.drafts.repeats.insert(key, node);
        }
        Some(node)
    }

    fn enter_new(
        &mut self,
        at: DieRef,
        tag: DwTag,
        facts: &Facts,
        sort: u32,
        variety: u64,
    ) -> Option<Node> {
        let (parent, name) = if facts.is_linked {
            let declaration = self.units.die(at)?.declaration();
            (self.node_around(declaration.at(), 0), declaration.string(gimli::DW_AT_name))
        } else {
            (self.innermost_node(), facts.name.and_then(|name| self.unit.string(name)))
        };
        let is_transparent = match tag {
            gimli::DW_TAG_namespace => {
                facts.is_inline || name.is_none_or(|name| self.is_standard_inline(parent, name))
            }
            gimli::DW_TAG_enumeration_type => !facts.is_scoped,
            _ => name.map(|_| false)?,
        };
        Some(self.add(
            parent,
            at,
            tag,
            name,
            sort | if is_transparent { TRANSPARENT } else { 0 },
            variety,
        ))
    }

    /// Whether a namespace is one of the inline ones in `std`, which strict DWARF 4 does not mark.
    fn is_standard_inline(&self, parent: Node, name: &[u8]) -> bool {
        let draft = |position: u32| self.drafts.all.get(position as usize);
        let outermost =
            || std::iter::successors(draft(parent.position), |it| draft(it.parent)).last();
        names::STANDARD_INLINE_NAMESPACES.iter().any(|known| known.as_bytes() == name)
            && outermost().is_some_and(|it| it.name == b"std")
    }

    #[inline]
    fn add(
        &mut self,
        parent: Node,
        at: DieRef,
        tag: DwTag,
        name: Option<&'a [u8]>,
        mut flags: u32,
        variety: u64,
    ) -> Node {
        let mut path = fingerprint((parent.path, name));
        if name.is_none() && tag == gimli::DW_TAG_namespace {
            path = fingerprint((path, at.unit));
        } else if (is_record(tag) || tag == gimli::DW_TAG_subprogram)
            && name.is_some_and(is_simple_name)
            && self.flags & RUST == 0
            && self.units.starts_with_template_parameter(at)
        {
            (path, flags) = (fingerprint((path, at)), flags | SIMPLE);
        }
        let identity = fingerprint((path, flags & 0xff, variety));
        let name = name.unwrap_or_else(|| anonymous_name(tag).as_bytes());
        let position = self.drafts.add(Draft {
            identity,
            die: at,
            parent: parent.position,
            name,
            flags: flags | self.flags,
        });
        Node { position, path }
    }

    fn innermost_node(&mut self) -> Node {
        let Some(&Open { scope, node, .. }) = self.open.last() else { return ROOT };
        node.unwrap_or_else(|| {
            let node = self.node_of(DieRef { unit: self.unit.index, offset: scope }, 0);
            self.open.last_mut().into_iter().for_each(|open| open.node = Some(node));
            node
        })
    }

    /// The node of the scope around any entry, which may be in another unit or not yet scanned.
    fn node_around(&mut self, at: DieRef, depth: usize) -> Node {
        let is_scanned = at.unit == self.unit.index && at.offset <= self.reached;
        let scope = match is_scanned {
            true => self.scopes.around(at.offset).map(|offset| DieRef { offset, ..at }),
            false => self.units.parent(at).as_ref().map(Die::at),
        };
        scope.filter(|_| depth < MAX_NESTING).map_or(ROOT, |scope| self.node_of(scope, depth + 1))
    }

    fn node_of(&mut self, scope: DieRef, depth: usize) -> Node {
        if let Some(&known) = self.nodes.get(&scope) {
            return known;
        }
        let Some(die) = self.units.die(scope) else { return ROOT };
        let declaration = die.declaration();
        let (tag, name) = (die.tag(), declaration.string(gimli::DW_AT_name));
        let parent = self.node_around(declaration.at(), depth);
        let flags = match tag {
            gimli::DW_TAG_namespace if name.is_none() || die.flag(gimli::DW_AT_export_symbols) => {
                sort::NAMESPACE | TRANSPARENT
            }
            gimli::DW_TAG_namespace => sort::NAMESPACE,
            _ => sort::SCOPE,
        };
        let node = self.add(parent, declaration.at(), tag, name, flags, 0);
        self.nodes.insert(scope, node);
        node
    }
}

#[inline]
fn read_facts(cursor: &mut Cursor<'_>, specs: &[gimli::AttributeSpecification]) -> Option<Facts> {
    let mut facts = Facts::default();
    let mut unread = 0;
    for (position, spec) in specs.iter().enumerate() {
        let mut read = || {
            cursor.raw.skip_attributes(&specs[unread..position]).ok()?;
            unread = position + 1;
            Some(cursor.raw.read_attribute_inline(*spec).ok()?.raw_value())
        };
        match spec.name() {
            gimli::DW_AT_name => facts.name = Some(read()?),
            gimli::DW_AT_byte_size => facts.size = read()?.udata_value().unwrap_or(0),
            gimli::DW_AT_decl_line => facts.line = read()?.udata_value().unwrap_or(0),
            gimli::DW_AT_location => facts.location = Some(read()?),
            gimli::DW_AT_const_value => facts.constant = Some(read()?),
            gimli::DW_AT_specification | gimli::DW_AT_abstract_origin => facts.is_linked = true,
            gimli::DW_AT_declaration => facts.is_declaration = true,
            gimli::DW_AT_export_symbols => facts.is_inline = true,
            gimli::DW_AT_enum_class => facts.is_scoped = true,
            _ => {}
        }
    }
    cursor.raw.skip_attributes(&specs[unread..]).ok()?;
    Some(facts)
}
