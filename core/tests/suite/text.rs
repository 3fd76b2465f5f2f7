use crate::elements::{Modelled, Random, run};
use rookscope_core::{Array, String};
use std::fmt::Write;

#[derive(Default)]
struct StringModel(String, std::string::String);

impl Modelled for StringModel {
    fn step(&mut self, random: &mut Random) {
        let StringModel(ours, model) = self;
        let character = ['a', 'é', '€', '🦀', '\0'][random.below(5)];
        let text = ["", "rook", "größe", "日本"][random.below(4)];
        let range = random.range(model.len());
        let range = model.floor_char_boundary(range.start)..model.floor_char_boundary(range.end);
        macro_rules! both {
            ($($call:tt)*) => { assert_eq!(ours.$($call)*, model.$($call)*) };
        }
        match random.below(14) {
            0 => both!(pop()),
            1 => both!(insert(range.start, character)),
            2 => both!(insert_str(range.start, text)),
            3 if !range.is_empty() => both!(remove(range.start)),
            4 => both!(replace_range(range.clone(), text)),
            5 => both!(drain(range.clone()).rev().collect::<Vec<_>>()),
            6 => both!(truncate(range.end)),
            7 => both!(retain(|kept| kept != character)),
            8 => both!(split_off(range.end).as_str()),
            9 => both!(write_fmt(format_args!("{range:?}"))),
            10 => ours.reserve_in(range.len(), &random.allocator()),
            11 => both!(push(character)),
            _ => both!(push_str(text)),
        }
    }

    fn resynchronise(&mut self) {}

    fn compare(&self) -> usize {
        assert_eq!(self.0, self.1);
        0
    }
}

#[test]
fn string_behaves_as_std_string() {
    run::<StringModel>();
}

#[test]
#[should_panic(expected = "splits a character")]
fn a_character_cannot_be_cut() {
    String::from("é").truncate(1);
}

#[test]
fn bytes_must_be_utf8() {
    assert!(String::from_utf8(Array::from([0xFF])).is_err());
    assert_eq!(
        format!("{0:>3}|{0:?}", String::from_utf8_lossy(b"a\xFF")),
        " a\u{FFFD}|\"a\u{FFFD}\""
    );
}
