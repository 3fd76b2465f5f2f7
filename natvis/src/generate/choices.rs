//! What depends on types cannot be decided while generating, so each possibility is written out
//! and the debugger takes the one that parses. This steps through the possibilities.

/// A place in an entry where there is more than one thing to write.
struct Decision {
    key: String,
    options: usize,
    taken: usize,
    exclusive: bool,
}

/// Enumerates all combinations of options. The decisions are not known beforehand: each is recorded
/// when the writer first asks for it, and the one recorded last changes fastest.
#[derive(Default)]
pub(super) struct Choices {
    decisions: Vec<Decision>,
}

impl Choices {
    /// Which of `options` to write this time; the same for the same key. They are `exclusive` if
    /// at most one can parse.
    pub(super) fn take(&mut self, key: String, options: usize, exclusive: bool) -> usize {
        if let Some(decision) = self.decisions.iter().find(|decision| decision.key == key) {
            return decision.taken;
        }
        self.decisions.push(Decision { key, options, taken: 0, exclusive });
        0
    }

    /// The options taken at the decisions that are not exclusive. Lower is better.
    pub(super) fn preference(&self) -> Vec<usize> {
        self.decisions
            .iter()
            .filter(|decision| !decision.exclusive)
            .map(|decision| decision.taken)
            .collect()
    }

    /// Moves to the next combination, if there is one.
    pub(super) fn advance(&mut self) -> bool {
        while let Some(last) = self.decisions.last_mut() {
            if last.taken + 1 < last.options {
                last.taken += 1;
                return true;
            }
            self.decisions.pop();
        }
        false
    }
}
