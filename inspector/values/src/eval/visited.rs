//! Records the nodes that a `list` or `tree` loop has visited, so that a cycle is detected.

use foldhash::HashMap;

const FEW: usize = 16;
const PAGE_WORDS: usize = 64;
const PAGE_BITS: u64 = PAGE_WORDS as u64 * 64;

/// An exact set of addresses, at one bit for each word of the pages that hold any.
#[derive(Clone, Default)]
pub(crate) struct Visited {
    /// The first addresses. Most lists are short, and then need no allocation.
    few: [u64; FEW],
    count: usize,
    pages: Vec<[u64; PAGE_WORDS]>,
    positions: HashMap<u64, usize>,
    latest: Option<(u64, usize)>,
}

impl Visited {
    /// Adds an address, and returns whether it is new.
    #[inline]
    pub(crate) fn insert(&mut self, address: u64) -> bool {
        if self.count < FEW {
            let is_new = !self.few[..self.count].contains(&address);
            self.few[self.count] = address;
            self.count += usize::from(is_new);
            return is_new;
        }
        if self.pages.is_empty() {
            self.few.into_iter().for_each(|early| _ = self.mark(early));
        }
        self.mark(address)
    }

    #[inline(always)]
    fn mark(&mut self, address: u64) -> bool {
        // The low three bits move to the top, so that unaligned addresses get pages of their own.
        let bit = address.rotate_right(3);
        let page = bit / PAGE_BITS;
        let position = match self.latest {
            Some((latest, position)) if latest == page => position,
            _ => *self.positions.entry(page).or_insert_with(|| {
                self.pages.push([0; PAGE_WORDS]);
                self.pages.len() - 1
            }),
        };
        self.latest = Some((page, position));
        let (word, mask) =
            (&mut self.pages[position][(bit % PAGE_BITS / 64) as usize], 1 << (bit % 64));
        let is_new = *word & mask == 0;
        *word |= mask;
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_plain_set() {
        let (mut visited, mut plain) = (Visited::default(), std::collections::HashSet::new());
        for step in 0..50_000u64 {
            let address = (step * step % 9973 * 13).wrapping_sub(step % 3 * 70_000);
            assert_eq!(visited.insert(address), plain.insert(address), "{address:#x}");
        }
    }
}
