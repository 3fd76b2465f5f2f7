//! Arrays of plain data, as NumPy describes them.

use rookscope_memory::ByteOrder;
use rookscope_symbols::{FloatFormat, Kind, TypeId};
use rookscope_values::{Inspector, Shape, Value};
use serde_json::json;

const MAX_NESTING: usize = 16;

/// The argument of `numpy.dtype` for values like `sample`, and their size. `None` if a copy of the
/// bytes would not be the value, as with a layout, a bit field or a union.
pub(crate) fn dtype(
    inspector: &Inspector,
    sample: &Value,
    depth: usize,
) -> Option<(serde_json::Value, u64)> {
    let ty = bare(inspector, sample.ty);
    let size = ty.size.filter(|_| depth < MAX_NESTING)?;
    let order = if inspector.target().arch().byte_order == ByteOrder::Little { '<' } else { '>' };
    let scalar =
        |code: char| matches!(size, 1 | 2 | 4 | 8).then(|| json!(format!("{order}{code}{size}")));
    let description = match (&ty.kind, inspector.shape(sample)) {
        (Kind::Reference(_), _) => None,
        (_, Shape::Bool(_)) if size == 1 => scalar('b'),
        (_, Shape::Integer(number) | Shape::Enum { number, .. }) => {
            scalar(if number.signed { 'i' } else { 'u' })
        }
        (Kind::Float(FloatFormat::Ieee), Shape::Float { .. }) => scalar('f'),
        (Kind::Pointer(_), Shape::Pointer { .. }) => scalar('u'),
        (_, Shape::Array(elements)) => {
            Some(json!([dtype(inspector, &elements.get(0), depth + 1)?.0, elements.len()]))
        }
        (Kind::Array { .. }, Shape::Text(text)) if text.unit_size == 1 => {
            Some(json!(format!("S{size}")))
        }
        (_, shape) => {
            let members = match shape {
                Shape::Record(members) => members,
                Shape::Layout(laid) if laid.keeps_members() => laid.members(),
                _ => return None,
            };
            let (mut names, mut formats, mut offsets) = (Vec::new(), Vec::new(), Vec::new());
            for (member, value) in members {
                offsets.push(member.offset().filter(|_| !member.in_union)?);
                formats.push(dtype(inspector, &value, depth + 1)?.0);
                names.push(&member.name);
            }
            Some(
                json!({ "names": names, "formats": formats, "offsets": offsets, "itemsize": size }),
            )
        }
    };
    description.map(|description| (description, size))
}

fn bare(inspector: &Inspector, ty: TypeId) -> &rookscope_symbols::Type {
    let symbols = inspector.symbols();
    symbols.ty(symbols.strip(ty))
}
