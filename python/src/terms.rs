//! Respells the command line's options and commands, which messages name as remedies, for Python.

const TERMS: [(&str, &str); 10] = [
    ("--exe PROGRAM", "exe="),
    ("--exe", "exe="),
    ("--frame", "frame="),
    ("--keep-stopped", "keep_stopped=True"),
    ("--layout", "layouts="),
    ("--raw", "raw=True"),
    ("--symbols", "symbols="),
    ("--sysroot", "sysroot="),
    ("--thread", "thread="),
    ("`rookscope threads`", "`dump.threads`"),
];

/// Only whole words are replaced, so a file name that contains one stays as it is.
pub(crate) fn in_python_terms(message: impl ToString) -> String {
    let mut message = message.to_string();
    for (term, python) in TERMS {
        let is_whole_word = |&at: &usize| {
            let (before, after) = (&message[..at], &message[at + term.len()..]);
            let after = after.strip_prefix(['.', ',', ';', ':', ')']).unwrap_or(after);
            (before.is_empty() || before.ends_with([' ', '(']))
                && (after.is_empty() || after.starts_with(char::is_whitespace))
        };
        let places: Vec<_> =
            message.match_indices(term).map(|it| it.0).filter(is_whole_word).collect();
        for at in places.into_iter().rev() {
            message.replace_range(at..at + term.len(), python);
        }
    }
    message
}
