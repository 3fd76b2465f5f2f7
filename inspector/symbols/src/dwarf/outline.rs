//! Summarises a type entry so that it can be compared with others: see `types::identity`.
//!
//! An outline leaves out what GCC and clang describe differently: typedefs, qualifiers, the names
//! of base types, vtable pointers and the offsets of bit fields.

use super::die::{Die, constant_bits, is_record, is_template_parameter};
use super::records::fixed_offset;
use super::types::element_count;
use crate::format::{Outline, Pointee, Token};
use crate::names;
use crate::types::{MAX_DEPTH, fingerprint};

/// A type, followed through typedefs, pointers and arrays to where it ends.
struct Followed<'a> {
    /// The hash of the pointers and arrays on the way, and of the base type if it ends in one.
    path: u64,
    /// The record or enum that it ends in.
    end: Option<Die<'a>>,
    /// Whether the type itself is a pointer.
    is_pointer: bool,
}

fn follow(mut next: Option<Die<'_>>) -> Followed<'_> {
    let (mut path, mut is_pointer) = (0, false);
    for _ in 0..MAX_DEPTH {
        let Some(die) = next else { break };
        next = die.follow(gimli::DW_AT_signature);
        match die.tag() {
            _ if next.is_some() => continue,
            tag if is_record(tag) || tag == gimli::DW_TAG_enumeration_type => {
                return Followed {
                    path: fingerprint((path, "record")),
                    end: Some(die),
                    is_pointer,
                };
            }
            gimli::DW_TAG_base_type => {
                let encoding = die.number(gimli::DW_AT_encoding).map(|it| gimli::DwAte(it as u8));
                let encoding = encoding
                    .map(|it| if it == gimli::DW_ATE_UTF { gimli::DW_ATE_unsigned } else { it });
                path = fingerprint((path, encoding, die.number(gimli::DW_AT_byte_size)));
            }
            gimli::DW_TAG_array_type => {
                let ranges = die.children(|tag| tag == gimli::DW_TAG_subrange_type);
                path = ranges
                    .fold(path, |path, it| fingerprint((path, element_count(&it).unwrap_or(0))));
            }
            gimli::DW_TAG_subroutine_type => {
                return Followed { path: fingerprint((path, "function")), end: None, is_pointer };
            }
            tag @ (gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type
            | gimli::DW_TAG_ptr_to_member_type) => {
                is_pointer |= path == 0;
                path = fingerprint((path, tag));
            }
            _ => {}
        }
        next = die.follow(gimli::DW_AT_type);
    }
    Followed { path, end: None, is_pointer }
}

/// The record or enum in which the type of a member or a typedef ends.
pub(super) fn end_of<'a>(die: &Die<'a>) -> Option<Die<'a>> {
    follow(die.follow(gimli::DW_AT_type)).end
}

fn token(die: Die<'_>) -> Token {
    die.at().into()
}

/// None if the entry is damaged.
pub(super) fn outline(die: Die<'_>) -> Option<Outline> {
    let die = match follow(Some(die)) {
        Followed { path, end: Some(end), .. } if path == fingerprint((0u64, "record")) => end,
        Followed { path, end, .. } => {
            let parts = end.map(token).into_iter().collect();
            return Some(Outline { shape: Some(path), parts, ..Outline::default() });
        }
    };
    let name = die.first_with(gimli::DW_AT_name).and_then(|it| it.string(gimli::DW_AT_name));
    let name = fingerprint(name.map(|name| &name[..names::stem_length(name)]));
    let mut outline = Outline { name, ..Outline::default() };
    if !die.flag(gimli::DW_AT_declaration) {
        let size = fingerprint(die.number(gimli::DW_AT_byte_size));
        outline.shape = Some(add_children(&die, size, &mut outline, 0)?);
    }
    Some(outline)
}

/// Adds the types of an entry's children to `outline`. Returns `shape` with the children hashed into it.
fn add_children(die: &Die<'_>, mut shape: u64, outline: &mut Outline, depth: usize) -> Option<u64> {
    // A Rust enum's fields lie in a variant, in a variant part.
    const MAX_NESTING: usize = 2;
    let mut children = die.children(|tag| {
        is_template_parameter(tag)
            || matches!(
                tag,
                gimli::DW_TAG_member
                    | gimli::DW_TAG_inheritance
                    | gimli::DW_TAG_enumerator
                    | gimli::DW_TAG_variant_part
                    | gimli::DW_TAG_variant
            )
    });
    for child in &mut children {
        let name = child.string(gimli::DW_AT_name);
        let bits = |attribute| child.entry.attr_value_raw(attribute).and_then(constant_bits);
        let ty = || follow(child.follow(gimli::DW_AT_type));
        match child.tag() {
            gimli::DW_TAG_template_type_parameter => outline.arguments.extend(ty().end.map(token)),
            gimli::DW_TAG_enumerator => {
                // Compilers differ in whether they extend the sign of a narrow value.
                let size = die.number(gimli::DW_AT_byte_size).unwrap_or(16).clamp(1, 16);
                shape = fingerprint((
                    shape,
                    name,
                    bits(gimli::DW_AT_const_value).map(|it| it << (128 - 8 * size)),
                ));
            }
            gimli::DW_TAG_member | gimli::DW_TAG_inheritance => {
                let is_vtable_pointer = name.is_some_and(|name| name.starts_with(b"_vptr"));
                if is_vtable_pointer || child.has(gimli::DW_AT_declaration) {
                    continue;
                }
                let (Followed { path, end, is_pointer }, bit_size) =
                    (ty(), child.number(gimli::DW_AT_bit_size));
                let offset = bit_size.is_none().then(|| fixed_offset(&child));
                shape = fingerprint((shape, child.tag(), name, offset, bit_size, is_pointer));
                if is_pointer {
                    let is_void = path == fingerprint((0u64, gimli::DW_TAG_pointer_type));
                    outline
                        .pointees
                        .push((!is_void).then(|| Pointee { path, end: end.map(token) }));
                } else {
                    shape = fingerprint((shape, path));
                    outline.parts.extend(end.map(token));
                }
            }
            gimli::DW_TAG_GNU_template_parameter_pack if depth < MAX_NESTING => {
                add_children(&child, 0, outline, MAX_NESTING)?;
            }
            gimli::DW_TAG_variant_part | gimli::DW_TAG_variant if depth < MAX_NESTING => {
                let tagged = fingerprint((shape, bits(gimli::DW_AT_discr_value)));
                shape = add_children(&child, tagged, outline, depth + 1)?;
            }
            _ => {}
        }
    }
    (!children.is_damaged).then_some(shape)
}
