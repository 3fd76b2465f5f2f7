//! Lists the expressions inside shown values, templates, keys and loop sources, to rewrite them.

use rookscope_schema::{Expr, Key, Piece, Shown, Source};

pub(crate) fn in_shown(shown: &mut Shown) -> Vec<&mut Expr> {
    [&mut shown.value].into_iter().chain(shown.format.length.as_deref_mut()).collect()
}

pub(crate) fn in_template(template: &mut [Piece]) -> Vec<&mut Expr> {
    let values = template.iter_mut().filter_map(|piece| match piece {
        Piece::Value(shown) => Some(shown),
        Piece::Text(_) => None,
    });
    values.flat_map(in_shown).collect()
}

pub(crate) fn in_item<'a>(key: &'a mut Option<Key>, value: &'a mut Shown) -> Vec<&'a mut Expr> {
    let key = match key {
        Some(Key::Value(key)) => in_shown(key),
        Some(Key::Label(label)) => in_template(label),
        None => Vec::new(),
    };
    key.into_iter().chain(in_shown(value)).collect()
}

pub(crate) fn in_source(source: &mut Source) -> Vec<&mut Expr> {
    match source {
        Source::Range { start, end } => vec![start, end],
        Source::List { head, next, end } => [head, next].into_iter().chain(end).collect(),
        Source::Tree { root, left, right, nil } => {
            [root, left, right].into_iter().chain(nil).collect()
        }
    }
}
