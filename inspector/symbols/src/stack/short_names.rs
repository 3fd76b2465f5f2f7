//! Shortens long function names for display.

use super::Frame;

/// A longer name is shown without its template arguments.
const MAX_NAME: usize = 60;

impl Frame {
    /// The function's name; if that is long, with `<…>` for its template arguments.
    pub fn short_name(&self) -> Option<String> {
        self.function.as_deref().map(shorten)
    }
}

fn shorten(name: &str) -> String {
    if name.len() <= MAX_NAME {
        return name.into();
    }
    let (mut short, mut depth) = (String::new(), 0usize);
    for (at, c) in name.char_indices() {
        let is_operator = || {
            name[..at].trim_end_matches(['<', '>']).ends_with("operator")
                || name[..at].ends_with('-')
        };
        match c {
            '<' | '>' if is_operator() => short.extend((depth == 0).then_some(c)),
            '<' => {
                short.push_str(if depth == 0 { "<…>" } else { "" });
                depth += 1;
            }
            '>' if depth > 0 => depth -= 1,
            _ => short.extend((depth == 0).then_some(c)),
        }
    }
    short
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_lose_their_template_arguments() {
        let long = "a".repeat(MAX_NAME);
        assert_eq!(shorten("f<int>"), "f<int>");
        assert_eq!(
            shorten(&format!("A<B<{long}>, fn() -> u8>::operator<< <int>")),
            "A<…>::operator<< <…>"
        );
    }
}
