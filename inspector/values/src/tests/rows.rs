//! The rows and trees of large containers, which are read from an image.

use rookscope_core::{Array, Map, image};
use rookscope_memory::Options;
use rookscope_schema::Schema;

use crate::{Inspector, Limits, Row, Value};

const COUNT: u32 = 3000;

fn open(root: &impl rookscope_core::Reflect) -> (Inspector, Value, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let (path, options) = (folder.path().join("test.img"), Options::default());
    image::write(&path, root).unwrap();
    let target = rookscope_memory::open(&path, &options).unwrap();
    let inspector = Inspector::new(target, &options, Schema::new(Vec::new())).unwrap();
    let value = inspector.evaluate("root", None, None).unwrap().value;
    (inspector, value, folder)
}

#[test]
fn jumping_gives_the_rows_that_stepping_does() {
    let array = open(&(0..COUNT).collect::<Array<u32>>());
    let map = open(&(0..COUNT).map(|key| (key, key * 2)).collect::<Map<u32, u32>>());
    for (inspector, value, _folder) in [array, map] {
        let text = |row: Row| (row.name, inspector.line(&row.value.unwrap()));
        let all: Vec<_> = inspector.rows(&value).map(text).collect();
        assert_eq!(inspector.rows(&value).filter(Row::is_item).count(), COUNT as usize);
        for position in [0, 1, 2, 1500, all.len() - 1, all.len(), usize::MAX] {
            assert_eq!(inspector.rows(&value).nth(position).map(text).as_ref(), all.get(position));
        }
    }
}

#[test]
fn a_large_first_item_hides_no_other() {
    let row = |count| (0..count).collect::<Array<u32>>();
    let (inspector, value, _folder) = open(&(0..100).map(|_| row(COUNT)).collect::<Array<_>>());
    let limits = Limits::default();
    let tree = inspector.tree("root", &value, &limits);
    let text = tree.to_string();
    assert!(text.contains("[99] = size=3000"), "{text}");
    assert!(text.lines().count() < 2 * limits.values);
    assert!(tree.omitted().amount && !tree.has_failure());
}

#[test]
fn values_grow_with_items_up_to_the_limit_and_no_further() {
    const MOST_VALUES: usize = 2_000_000;
    let values = [99_999, 100_000, 100_001].map(|items| Limits::with_items(items).values);
    assert_eq!(values, [MOST_VALUES - 20, MOST_VALUES, MOST_VALUES]);
}
