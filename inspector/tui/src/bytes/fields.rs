//! Takes an object apart into its innermost members, down to bit fields.

use rookscope_symbols::{BaseOffset, Kind, Member, TypeId};
use rookscope_values::{Inspector, Shape, Value};

use super::{ByteKind, Items, Part};

/// Below this depth, and after this many parts, a member is shown whole.
const MAX_DEPTH: usize = 8;
const MAX_PARTS: usize = 400;

pub(super) fn parts(inspector: &Inspector, value: &Value) -> Vec<Part> {
    let mut splitter = Splitter { inspector, parts: Vec::new() };
    if let Some(address) = value.address().filter(|_| elements(inspector, value).is_none()) {
        splitter.add(value.ty, address, "", 0);
    }
    splitter.parts.sort_by_key(|part| part.range.start);
    splitter
        .parts
        .iter_mut()
        .zip(0..)
        .for_each(|(part, number)| part.kind = ByteKind::Field(number));
    splitter.parts
}

/// Its elements, if it is a C array.
pub(super) fn elements(inspector: &Inspector, value: &Value) -> Option<Items> {
    let Shape::Array(all) = inspector.raw_shape(value) else { return None };
    Some(Items::Array {
        start: value.address()?,
        stride: inspector.symbols().ty(all.element).size?,
        count: all.len(),
    })
}

struct Splitter<'a> {
    inspector: &'a Inspector,
    parts: Vec<Part>,
}

impl Splitter<'_> {
    fn push(&mut self, start: u64, size: u64, name: &str, value: String) {
        let name = if name.is_empty() { "value" } else { name }.into();
        self.parts.push(Part {
            range: start..start.saturating_add(size),
            kind: ByteKind::Other,
            name,
            value,
        });
    }

    fn add(&mut self, ty: TypeId, address: u64, name: &str, depth: usize) {
        let symbols = self.inspector.symbols();
        let whole = symbols.ty(symbols.strip(ty));
        let can_split = depth < MAX_DEPTH && self.parts.len() < MAX_PARTS;
        let Some(record) = whole
            .as_record()
            .filter(|record| can_split && record.variants.is_none() && !record.is_declaration)
        else {
            return self.push(
                address,
                whole.size.unwrap_or(0),
                name,
                self.inspector.line(&Value::at(ty, address)),
            );
        };
        for base in &record.bases {
            let start = match base.offset {
                BaseOffset::Fixed(offset) => Some(address.wrapping_add(offset)),
                BaseOffset::Virtual(how) => symbols.virtual_base(how, address),
            };
            start.into_iter().for_each(|start| self.add(base.ty, start, name, depth + 1));
        }
        for member in &record.members {
            let path = [name, member.name.as_deref().unwrap_or_default()]
                .into_iter()
                .filter(|part| !part.is_empty());
            let (path, start) =
                (path.collect::<Vec<_>>().join("."), address.wrapping_add(member.bit_offset / 8));
            match member.bit_size {
                Some(bits) => self.add_bits(member, start, bits.into(), &path),
                None => self.add(member.ty, start, &path, depth + 1),
            }
        }
    }

    fn add_bits(&mut self, member: &Member, start: u64, bits: u64, path: &str) {
        let (symbols, skip) = (self.inspector.symbols(), member.bit_offset % 8);
        let size = (skip + bits).div_ceil(8);
        let mut bytes = [0; 16];
        let is_read = bits > 0
            && size <= 16
            && self.inspector.target().read(start, &mut bytes[..size as usize]).is_ok();
        let value = is_read.then(|| {
            let top = u128::from_le_bytes(bytes) << (128 - skip - bits);
            let is_signed = matches!(
                symbols.ty(symbols.strip(member.ty)).kind,
                Kind::Integer { signed: true, .. }
            );
            match if is_signed {
                top as i128 >> (128 - bits)
            } else {
                (top >> (128 - bits)) as i128
            } {
                large @ 0x10000.. => format!("{large:#x}"),
                small => small.to_string(),
            }
        });
        let place = if bits == 1 {
            format!("bit {skip}")
        } else {
            format!("bits {skip}-{}", (skip + bits).saturating_sub(1))
        };
        self.push(
            start,
            size,
            path,
            format!("{}  ({place})", value.unwrap_or_else(|| "<unreadable>".into())),
        );
    }
}
