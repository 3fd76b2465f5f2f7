//! Takes the program's data out of a path such as `users["ada"].cart`.

/// The path with `[…]` for each key. A position, `[#3]`, is no data and stays.
pub(crate) fn without_keys(path: &str) -> String {
    let mut kept = String::new();
    let (mut depth, mut start, mut quote, mut escaped) = (0usize, 0, None, false);
    for (at, character) in path.char_indices() {
        match (quote, character) {
            (Some(_), _) if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (Some(open), _) => quote = (character != open).then_some(open),
            (None, '[') => {
                start = if depth == 0 { at } else { start };
                depth += 1;
            }
            (None, _) if depth == 0 => kept.push(character),
            (None, '"' | '\'') => quote = Some(character),
            (None, ']') => {
                depth -= 1;
                if depth == 0 {
                    let index = &path[start..=at];
                    kept.push_str(if index.starts_with("[#") { index } else { "[…]" });
                }
            }
            (None, _) => {}
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::without_keys;

    #[test]
    fn keys_go_and_positions_stay() {
        assert_eq!(without_keys(r#"a["x]\"y"].b[#3][42][']'].c"#), "a[…].b[#3][…][…].c");
        assert_eq!(without_keys(r#"a["cut short"#), "a");
    }
}
