//! Builds the index: units are scanned side by side, and what they repeat is entered once.

use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::HashMap;
use gimli::{Abbreviation, AttributeValue, DwTag, Operation};

use super::builder::{IndexBuilder, NewEntry, ROOT, ScopeEntry, serialize};
use super::{LACKS_ARGUMENTS, RUST, TRANSPARENT, kind};
use crate::dwarf::die::{Cursor, Die, DieRef, constant_bits, is_record};
use crate::dwarf::scopes::{MAX_NESTING, Scopes, anonymous_name};
use crate::dwarf::units::{Unit, Units};
use crate::dwarf::{Reader, has_no_arguments};
use crate::types::fingerprint;
use crate::{Language, names};

/// The index's bytes, and how many units were damaged. `on_one_core` is called when the other
/// cores are free again.
pub(in crate::dwarf) fn build(units: &Units, on_one_core: impl FnOnce()) -> (Vec<u8>, usize) {
    let next = AtomicU32::new(0);
    let work = || {
        let mut builder = IndexBuilder::default();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if index >= units.count() {
                return builder;
            }
            let scanned =
                units.get(index).and_then(|unit| Scan::new(units, unit, &mut builder).run());
            builder.damaged += usize::from(scanned.is_none());
        }
    };
    // More threads would spend longer merging than they save.
    let helpers = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(8)
        .min(units.count() as usize);
    let builder = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..helpers).filter_map(spawn).collect();
        let mut builder = work();
        on_one_core();
        for helper in helpers {
            builder.merge(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        builder
    });
    (serialize(&builder), builder.damaged)
}

/// An entry whose children are being scanned.
#[derive(Clone, Copy)]
struct OpenScope {
    /// The scope that its children are in, and that scope's node once one is needed.
    scope: u32,
    node: Option<ScopeEntry>,
    is_scope: bool,
    in_function: bool,
    in_record: bool,
}

/// The attributes that matter to the index.
#[derive(Default)]
struct Attributes {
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
    builder: &'b mut IndexBuilder<'a>,
    scopes: Scopes,
    /// The offset up to which `scopes` is known.
    reached: u32,
    open: Vec<OpenScope>,
    nodes: HashMap<DieRef, ScopeEntry>,
    flags: u32,
}

impl<'a, 'b> Scan<'a, 'b> {
    fn new(units: &'a Units, unit: &'a Unit, builder: &'b mut IndexBuilder<'a>) -> Self {
        let flags = if unit.language == Some(Language::Rust) { RUST } else { 0 };
        Scan {
            units,
            unit,
            builder,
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
            self.open.push(OpenScope {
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
        around: OpenScope,
    ) -> Option<()> {
        let (tag, specs) = (abbreviation.tag(), abbreviation.attributes());
        let has = |name| specs.iter().any(|spec| spec.name() == name);
        let at = DieRef { unit: self.unit.index, offset: offset.try_into().ok()? };
        self.reached = at.offset;
        let mut inner = OpenScope {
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
                    OpenScope { is_scope: false, ..around }
                } else {
                    OpenScope { in_function: true, ..inner }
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
                let attributes = read_attributes(cursor, specs)?;
                if let Some((kind, distinction)) = self.storage(&attributes, around.in_function) {
                    let node = self.enter(at, tag, &attributes, kind, distinction);
                    // Each of several classes with one name has its own constants.
                    if around.in_record && kind == kind::CONSTANT {
                        self.builder.copies.extend(node.map(|node| (node.position, at)));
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
                let attributes = read_attributes(cursor, specs)?;
                let is_named = attributes.name.is_some() || attributes.is_linked;
                let is_definition = !attributes.is_declaration && !has(gimli::DW_AT_signature);
                let kind = match tag {
                    gimli::DW_TAG_namespace => Some(kind::NAMESPACE),
                    _ if is_record(tag) => (is_named && is_definition).then_some(kind::RECORD),
                    _ => is_definition.then_some(kind::OTHER_TYPE),
                };
                // Types with one name get entries of their own if their sizes or lines differ. The
                // rest are told apart when they are looked up, by comparing their copies.
                let is_tagged = is_record(tag) || tag == gimli::DW_TAG_enumeration_type;
                let distinction =
                    attributes.size ^ if is_tagged { attributes.line << 32 } else { 0 };
                inner.node =
                    kind.and_then(|kind| self.enter(at, tag, &attributes, kind, distinction));
                if is_tagged || tag == gimli::DW_TAG_typedef {
                    self.builder.copies.extend(inner.node.map(|node| (node.position, at)));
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

    /// If a variable is a global: its kind, and a number that distinguishes it from other globals
    /// of the same name.
    fn storage(&self, attributes: &Attributes, in_function: bool) -> Option<(u32, u64)> {
        if let Some(expression) = attributes.location.and_then(|location| location.exprloc_value())
        {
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
                (_, Some(Operation::TLS)) => Some((kind::THREAD_LOCAL, fingerprint(bytes))),
                (Some(address), None | Some(Operation::PlusConstant { .. }))
                    if !self.unit.is_discarded(address) =>
                {
                    Some((kind::STATIC, address))
                }
                _ if in_function => None,
                (Some(address), _) if self.unit.is_discarded(address) => Some((kind::DECLARED, 0)),
                _ => Some((kind::CONSTANT, fingerprint(bytes))),
            };
        }
        (!in_function).then(|| match attributes.constant {
            Some(value) => (kind::CONSTANT, constant_bits(value).map_or(0, |bits| bits as u64)),
            None => (kind::DECLARED, 0),
        })
    }

    /// Adds the entry that the cursor has just read to the index.
    #[inline]
    fn enter(
        &mut self,
        at: DieRef,
        tag: DwTag,
        attributes: &Attributes,
        kind: u32,
        distinction: u64,
    ) -> Option<ScopeEntry> {
        let stored =
            attributes.name.filter(|_| !attributes.is_linked && tag != gimli::DW_TAG_namespace);
        let Some(stored) = stored.and_then(|name| self.unit.pooled(name)) else {
            return self.enter_new(at, tag, attributes, kind, distinction);
        };
        let key = fingerprint((
            self.innermost_node().path,
            stored.as_ptr(),
            kind | self.flags,
            distinction,
        ));
        if let Some(&known) = self.builder.repeats.get(&key) {
            return Some(known);
        }
        let node = self.enter_new(at, tag, attributes, kind, distinction)?;
        if self.builder.all[node.position as usize].flags & LACKS_ARGUMENTS == 0 {
            self.builder.repeats.insert(key, node);
        }
        Some(node)
    }

    fn enter_new(
        &mut self,
        at: DieRef,
        tag: DwTag,
        attributes: &Attributes,
        kind: u32,
        distinction: u64,
    ) -> Option<ScopeEntry> {
        let (parent, name) = if attributes.is_linked {
            let declaration = self.units.die(at)?.declaration();
            (self.node_around(declaration.at(), 0), declaration.string(gimli::DW_AT_name))
        } else {
            (self.innermost_node(), attributes.name.and_then(|name| self.unit.string(name)))
        };
        let is_transparent = match tag {
            gimli::DW_TAG_namespace => {
                attributes.is_inline
                    || name.is_none_or(|name| self.is_standard_inline(parent, name))
            }
            gimli::DW_TAG_enumeration_type => !attributes.is_scoped,
            _ => name.map(|_| false)?,
        };
        Some(self.add(
            parent,
            at,
            tag,
            name,
            kind | if is_transparent { TRANSPARENT } else { 0 },
            distinction,
        ))
    }

    /// Whether a namespace is one of the inline ones in `std`, which strict DWARF 4 does not mark.
    fn is_standard_inline(&self, parent: ScopeEntry, name: &[u8]) -> bool {
        let entry = |position: u32| self.builder.all.get(position as usize);
        let outermost =
            || std::iter::successors(entry(parent.position), |it| entry(it.parent)).last();
        names::STANDARD_INLINE_NAMESPACES.iter().any(|known| known.as_bytes() == name)
            && outermost().is_some_and(|it| it.name == b"std")
    }

    #[inline]
    fn add(
        &mut self,
        parent: ScopeEntry,
        at: DieRef,
        tag: DwTag,
        name: Option<&'a [u8]>,
        mut flags: u32,
        distinction: u64,
    ) -> ScopeEntry {
        let mut path = fingerprint((parent.path, name));
        if name.is_none() && tag == gimli::DW_TAG_namespace {
            path = fingerprint((path, at.unit));
        } else if (is_record(tag) || tag == gimli::DW_TAG_subprogram)
            && name.is_some_and(has_no_arguments)
            && self.flags & RUST == 0
            && self.units.starts_with_template_parameter(at)
        {
            (path, flags) = (fingerprint((path, at)), flags | LACKS_ARGUMENTS);
        }
        let identity = fingerprint((path, flags & 0xff, distinction));
        let name = name.unwrap_or_else(|| anonymous_name(tag).as_bytes());
        let position = self.builder.add(NewEntry {
            identity,
            die: at,
            parent: parent.position,
            name,
            flags: flags | self.flags,
        });
        ScopeEntry { position, path }
    }

    fn innermost_node(&mut self) -> ScopeEntry {
        let Some(&OpenScope { scope, node, .. }) = self.open.last() else { return ROOT };
        node.unwrap_or_else(|| {
            let node = self.node_of(DieRef { unit: self.unit.index, offset: scope }, 0);
            self.open.last_mut().into_iter().for_each(|open| open.node = Some(node));
            node
        })
    }

    /// The node of the scope around any entry, which may be in another unit or not yet scanned.
    fn node_around(&mut self, at: DieRef, depth: usize) -> ScopeEntry {
        let is_scanned = at.unit == self.unit.index && at.offset <= self.reached;
        let scope = match is_scanned {
            true => self.scopes.around(at.offset).map(|offset| DieRef { offset, ..at }),
            false => self.units.parent(at).as_ref().map(Die::at),
        };
        scope.filter(|_| depth < MAX_NESTING).map_or(ROOT, |scope| self.node_of(scope, depth + 1))
    }

    fn node_of(&mut self, scope: DieRef, depth: usize) -> ScopeEntry {
        if let Some(&known) = self.nodes.get(&scope) {
            return known;
        }
        let Some(die) = self.units.die(scope) else { return ROOT };
        let declaration = die.declaration();
        let (tag, name) = (die.tag(), declaration.string(gimli::DW_AT_name));
        let parent = self.node_around(declaration.at(), depth);
        let flags = match tag {
            gimli::DW_TAG_namespace if name.is_none() || die.flag(gimli::DW_AT_export_symbols) => {
                kind::NAMESPACE | TRANSPARENT
            }
            gimli::DW_TAG_namespace => kind::NAMESPACE,
            _ => kind::SCOPE,
        };
        let node = self.add(parent, declaration.at(), tag, name, flags, 0);
        self.nodes.insert(scope, node);
        node
    }
}

#[inline]
fn read_attributes(
    cursor: &mut Cursor<'_>,
    specs: &[gimli::AttributeSpecification],
) -> Option<Attributes> {
    let mut attributes = Attributes::default();
    let mut unread = 0;
    for (position, spec) in specs.iter().enumerate() {
        let mut read = || {
            cursor.raw.skip_attributes(&specs[unread..position]).ok()?;
            unread = position + 1;
            Some(cursor.raw.read_attribute_inline(*spec).ok()?.raw_value())
        };
        match spec.name() {
            gimli::DW_AT_name => attributes.name = Some(read()?),
            gimli::DW_AT_byte_size => attributes.size = read()?.udata_value().unwrap_or(0),
            gimli::DW_AT_decl_line => attributes.line = read()?.udata_value().unwrap_or(0),
            gimli::DW_AT_location => attributes.location = Some(read()?),
            gimli::DW_AT_const_value => attributes.constant = Some(read()?),
            gimli::DW_AT_specification | gimli::DW_AT_abstract_origin => {
                attributes.is_linked = true
            }
            gimli::DW_AT_declaration => attributes.is_declaration = true,
            gimli::DW_AT_export_symbols => attributes.is_inline = true,
            gimli::DW_AT_enum_class => attributes.is_scoped = true,
            _ => {}
        }
    }
    cursor.raw.skip_attributes(&specs[unread..]).ok()?;
    Some(attributes)
}
