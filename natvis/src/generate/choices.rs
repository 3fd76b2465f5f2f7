//! What depends on types cannot be decided while generating, so each possibility is written out
//! and the debugger takes the one that parses. This steps through the possibilities.

/// A point at which there is more than one thing to write.
struct Point {
    key: String,
    options: usize,
    taken: usize,
    exclusive: bool,
}

/// An odometer whose wheels are found as they are asked for.
#[derive(Default)]
pub(super) struct Choices {
    points: Vec<Point>,
}

impl Choices {
    /// Which of `options` to write this time; the same for the same key. They are `exclusive` if
    /// at most one can parse.
    pub(super) fn take(&mut self, key: String, options: usize, exclusive: bool) -> usize {
        if let Some(point) = self.points.iter().find(|point| point.key == key) {
            return point.taken;
        }
        self.points.push(Point { key, options, taken: 0, exclusive });
        0
    }

    /// The options taken at the points where order matters.
    pub(super) fn preference(&self) -> Vec<usize> {
        self.points.iter().filter(|point| !point.exclusive).map(|point| point.taken).collect()
    }

    /// Moves to the next combination, if there is one.
    pub(super) fn advance(&mut self) -> bool {
        while let Some(last) = self.points.last_mut() {
            if last.taken + 1 < last.options {
                last.taken += 1;
                return true;
            }
            self.points.pop();
        }
        false
    }
}
