//! Runs each fast path and the general path on the same objects, sound and damaged.

use rookscope_memory::{Arch, ByteOrder, Cause, Window};

use super::*;
use crate::{Elements, Failure, FastContent, Key, Shape};

const LAYOUTS: &str = r#"
    layout Vector<*> {
        size count; capacity room; check count != 13, "unlucky"; owns data if data;
        for i in 0..count { yield data[i]; }
    }
    layout Slice { limit count; for i in 0..count { yield data[i]; } }
    layout String { size count; capacity room if room > 3; owns data if room > 3; text data, count; }
    layout Owner { owns data if count; expand *data if count; }
    layout Pairs { size count; for i in 0..count { yield (short)i => data[i]; } }
    layout Strings { for i in 0..count % 4 { yield this->data[i]; } }
"#;
/// Each type, and the type of its elements.
const TYPES: [(&str, &str); 11] = [
    ("Vector<signed char>", "signed char"),
    ("Vector<unsigned short>", "unsigned short"),
    ("Vector<int>", "int"),
    ("Vector<unsigned long>", "unsigned long"),
    ("Vector<float>", "float"),
    ("Vector<double>", "double"),
    ("Slice", "long"),
    ("Pairs", "int"),
    ("String", "char"),
    ("Owner", "String"),
    ("Strings", "String"),
];
/// More than two pages of them, since the strings are also the elements of other types.
const OBJECTS: u64 = 350;

/// The same objects in either byte order. The fast paths serve only little-endian targets.
///
/// Each type's elements fill a page, beyond which memory is missing from the dump or was not
/// mapped.
fn objects(byte_order: ByteOrder) -> (Inspector, Vec<Value>) {
    let mut program = Program::new(Arch { byte_order, ..Arch::X86_64 });
    let (mut random, mut values) = (fastrand::Rng::with_seed(7), Vec::new());
    let (long, mut strings) = (program.primitive("long"), None);
    for (number, (name, element)) in (0..).zip(TYPES) {
        let (element, page) = match strings.filter(|_| element == "String") {
            Some(strings) => strings,
            None => {
                let (ty, page) = (program.primitive(element), DATA + number * 4 * PAGE);
                let size = program.size_of(ty);
                program.memory.map(page..page + 2 * PAGE);
                program
                    .memory
                    .omit(page + PAGE..page + PAGE + number % 2 * PAGE / 2, Cause::NotDumped);
                for at in (page..page + PAGE).step_by(size as usize) {
                    let is_letter = element == "char" && random.u8(..20) > 0;
                    let word = random.u64(..) >> random.u32(..64);
                    let word = if is_letter { random.u64(32..127) } else { word };
                    program.memory.write_uint(at, size as usize, word);
                }
                (ty, page)
            }
        };
        let members = [("data", program.pointer(element)), ("count", long), ("room", long)];
        let ty = program.structure(name, &members);
        let first = program.global(&format!("g_{number}"), program.array(ty, OBJECTS));
        let size = program.size_of(element);
        for address in (0..OBJECTS).map(|index| first + 24 * index) {
            let count = random.u64(..20);
            let mut words =
                [page + size * random.u64(..PAGE / size), count, count + random.u64(..4)];
            if random.u8(..3) == 0 {
                let last_in = |pages| page + (pages * PAGE / size - 1) * size;
                let odd = [0, 3, 300, u64::MAX, 1 << 62, last_in(1), last_in(2)];
                words[random.usize(..3)] = odd[random.usize(..odd.len())];
            }
            program.memory.write_words(address, &words);
            values.push(Value::at(ty, address));
        }
        strings = strings.or((name == "String").then_some((ty, first)));
    }
    (inspect(program, LAYOUTS), values)
}

#[test]
fn the_fast_reader_agrees_with_the_layout_view() {
    let (inspector, values) = objects(ByteOrder::Little);
    let (window, mut served) = (Window::new(&**inspector.target()), [0; 4]);
    for value in &values {
        let fast = inspector.fast_reader(value.ty);
        let Some(fast) = fast.and_then(|it| it.read(value.address().unwrap(), &window)) else {
            continue;
        };
        let Shape::Layout(view) = inspector.shape(value) else {
            panic!("only the fast path accepts {}", inspector.line(value));
        };
        assert_eq!(fast.owns, view.owns().next().map(Result::unwrap));
        let storage = view.capacity().unwrap().zip(view.stride().unwrap());
        assert_eq!(fast.storage, storage.map(|(units, stride)| units.saturating_mul(stride)));
        let place = |value: Value| (value.ty, value.address());
        let all = |it: Elements| (0..it.len()).map(move |index| place(it.get(index)));
        let kind = match fast.content {
            FastContent::Nothing => view.expansion().is_none().then_some(0),
            FastContent::Text(text) => (view.text() == Ok(Some(text))).then_some(1),
            FastContent::Items(items) => {
                view.items().map(|item| place(item.unwrap().value)).eq(all(items)).then_some(2)
            }
            FastContent::Object { ty, address, .. } => {
                (view.expansion().map(place) == Some((ty, Some(address)))).then_some(3)
            }
        };
        served[kind.unwrap_or_else(|| panic!("they differ on {value:?}"))] += 1;
    }
    assert!(served.iter().all(|&count| count > 10), "{served:?}");
}

/// A value's JSON, made from shapes and items alone. None if any part fails.
fn plain_json(inspector: &Inspector, value: &Value) -> Option<serde_json::Value> {
    let item = |item: Result<crate::Item, Failure>| {
        let item = item.ok()?;
        let value = plain_json(inspector, &item.value)?;
        Some(match item.key {
            Some(Key::Value(key)) => vec![plain_json(inspector, &key)?, value].into(),
            _ => value,
        })
    };
    Some(match inspector.content(value).ok()? {
        Shape::Integer(number) => serde_json::from_str(&number.to_string()).unwrap(),
        Shape::Float { value, .. } if value.is_nan() => "NaN".into(),
        Shape::Float { value, single: true } => {
            serde_json::to_string(&(value as f32)).unwrap().parse().unwrap()
        }
        Shape::Float { value, .. } => serde_json::to_string(&value).unwrap().parse().unwrap(),
        Shape::Text(text) => inspector.read_text(&text, u64::MAX).ok()?.into(),
        Shape::Layout(view) if view.has_items() => view.items().map(item).collect::<Option<_>>()?,
        _ => serde_json::Value::Null,
    })
}

#[test]
fn export_writes_the_same_with_and_without_its_fast_paths() {
    let ((fast, values), (general, _)) = (objects(ByteOrder::Little), objects(ByteOrder::Big));
    let mut failed = 0;
    for value in &values {
        let written = json(&fast, value);
        assert_eq!(written, json(&general, value));
        assert_eq!(fast.line(value), general.line(value));
        match plain_json(&general, value) {
            Some(expected) => assert_eq!(written.parse::<serde_json::Value>().unwrap(), expected),
            None => {
                assert!(written.contains("$error"), "{written}");
                failed += 1;
            }
        }
    }
    assert!((values.len() / 20..values.len() / 2).contains(&failed), "{failed}");
}
