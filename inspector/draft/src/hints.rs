//! What a member's name suggests. This only ranks readings that fit; it never makes one fit.

/// What a member may be for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Count,
    Capacity,
    Front,
    Back,
    Next,
    Previous,
    Left,
    Right,
    Value,
    Text,
}

impl Role {
    fn words(self) -> &'static [&'static str] {
        match self {
            Role::Count => &["size", "count", "len", "length", "num", "used", "n", "cnt", "sz"],
            Role::Capacity => &[
                "cap",
                "capacity",
                "alloc",
                "allocated",
                "max",
                "reserved",
                "res",
                "room",
                "mask",
                "limit",
                "storage",
            ],
            Role::Front => &["head", "first", "front", "begin", "start", "read", "rd", "out"],
            Role::Back => &["tail", "last", "back", "end", "finish", "write", "wr", "in"],
            Role::Next => &["next", "nxt", "flink", "succ", "forward"],
            Role::Previous => &["prev", "previous", "prv", "blink", "pred", "backward"],
            Role::Left => &["left", "l", "lo", "less"],
            Role::Right => &["right", "r", "hi", "greater"],
            Role::Value => &["value", "val", "data", "item", "element", "key", "payload"],
            Role::Text => &["str", "string", "text", "path", "name"],
        }
    }

    /// Whether one of the name's words is usual for this role.
    pub(crate) fn is_suggested_by(self, name: &str) -> bool {
        let has = |role: Role| words(name).iter().any(|word| role.words().contains(&word.as_str()));
        // `max_size` is a capacity.
        has(self) && !(self == Role::Count && has(Role::Capacity))
    }
}

/// Splits `_M_end_of_storage`, `mpBegin` and `_Mysize` into words in lower case.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut is_after_lower = false;
    for letter in name.strip_prefix("_My").unwrap_or(name).chars() {
        if !letter.is_alphabetic() || letter.is_uppercase() && is_after_lower {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphabetic()) {
            word.extend(letter.to_lowercase());
        }
        is_after_lower = letter.is_lowercase();
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_split_in_every_style() {
        for name in ["_M_node_count", "mnSize", "_Mysize", "NumItems", "len"] {
            assert!(Role::Count.is_suggested_by(name), "{name}");
        }
        for name in ["max_size", "account", "lens"] {
            assert!(!Role::Count.is_suggested_by(name), "{name}");
        }
    }
}
