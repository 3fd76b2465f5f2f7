//! Who points at a block, or into any range of addresses.
//!
//! The graph leaves out the edges that have no share in a block, such as stale copies on a stack. So
//! memory is searched for the words, and the graph says which of them are alive and what they are called.

use crate::allocators::blocks::Node;
use crate::graph::edges::{EdgeKind, NONE};
use crate::graph::stacks::register_words;
use crate::graph::traversal::for_each_candidate;
use crate::graph::untyped_roots::Word;
use crate::ownership::names::Request;
use crate::{Cancelled, Heap, Link, Path, Progress};
use rayon::prelude::*;
use rookscope_symbols::Kind;
use rookscope_values::Value;
use rustc_hash::FxHashSet;
use std::ops::Range;

const MAX_REFERRERS: usize = 50;
const BLOCKS_PER_TASK: usize = 1 << 14;

/// The first [`MAX_REFERRERS`] distinct links, and how many more there are.
#[derive(Default)]
struct Referrers {
    listed: Vec<Link>,
    last: Option<Path>,
    more: u64,
}

impl Referrers {
    fn add(&mut self, link: Link) {
        let is_same = |it: &Link| (&it.from, &it.place) == (&link.from, &link.place);
        if self.listed.iter().any(is_same) || self.last.as_ref() == Some(&link.from) {
        } else if self.listed.len() < MAX_REFERRERS {
            self.listed.push(link);
        } else {
            (self.last, self.more) = (Some(link.from), self.more + 1);
        }
    }
}

impl Heap {
    /// The words that point into `range`, each with its block or variable, or else [`NONE`].
    fn words_into(&self, range: Range<u64>) -> Vec<(Node, Word)> {
        let (target, blocks) = (&**self.inspector.target(), &self.inventory.blocks);
        let span = range.start..=range.end.saturating_sub(1).max(range.start);
        let in_blocks = blocks.par_chunks(BLOCKS_PER_TASK).flat_map_iter(|blocks| {
            let mut found = Vec::new();
            for near in blocks.chunk_by(|a, b| b.start().wrapping_sub(a.end()) < 256) {
                let bytes = near[0].payload()..near[near.len() - 1].end();
                for_each_candidate(target, span.clone(), bytes, |at, _| found.push(at));
            }
            found
        });
        let mut words: Vec<_> =
            in_blocks.filter_map(|at| Some((blocks.find(at)?, Word::At(at)))).collect();
        for bytes in self.roots.untyped(target, &self.inventory) {
            for_each_candidate(target, span.clone(), bytes, |at, _| {
                words.push((self.holder_at(at).unwrap_or(NONE), Word::At(at)));
            });
        }
        for (thread, state) in target.threads().iter().enumerate() {
            let values = register_words(target, state).into_iter().filter(|it| span.contains(it));
            words.extend(values.map(|value| (NONE, Word::Register { thread, value })));
        }
        words
    }

    fn is_alive(&self, holder: Node) -> bool {
        !self.is_block(holder) || !self.is_unreached(holder)
    }

    /// What points at a block, and how many more do so than are listed.
    pub(super) fn referrers(
        &self,
        block: Node,
        progress: &Progress,
    ) -> Result<(Vec<Link>, u64), Cancelled> {
        let (found, mut referrers) = (self.inventory.blocks[block as usize], Referrers::default());
        let mut words = self.words_into(found.start()..found.end());
        words.retain(|&(holder, _)| holder != block);
        if self.is_unreached(block) {
            words.retain(|&(holder, _)| !self.is_alive(holder));
            words.dedup_by_key(|it| it.0);
            for (holder, _) in words {
                let from = self.pointer_to(holder);
                let place = Some("a block that is leaked too".into());
                referrers.add(Link { from, place, is_typed: false });
            }
            return Ok((referrers.listed, referrers.more));
        }
        words.retain(|&(holder, _)| self.is_alive(holder));
        let mut seen = FxHashSet::from_iter([NONE]);
        let sources = [self.best_edge_to(block).0].into_iter();
        let sources = sources.chain(self.graph.edges.predecessors(block));
        let mut holders: Vec<_> = sources.filter(|&it| seen.insert(it)).collect();
        referrers.more = holders.len().saturating_sub(MAX_REFERRERS) as u64;
        holders.extend(words.iter().map(|it| it.0).filter(|&it| seen.insert(it)));
        holders.truncate(MAX_REFERRERS);

        let request = Request { edges_to: Some((block, holders.clone())), ..Request::default() };
        let names = self.names(&request, progress)?;
        let mut edges: Vec<_> = names.edges().iter().collect();
        edges.sort_by_cached_key(|edge| holders.iter().position(|&holder| holder == edge.0));
        for same in edges.chunk_by(|a, b| a.0 == b.0) {
            // A smart pointer also reports on its block, and a weak one does so several times.
            let only = same.iter().all(|edge| edge.1 == EdgeKind::Observer).then_some(&same[0]);
            for (holder, kind, trail) in
                same.iter().filter(|it| it.1 != EdgeKind::Observer).chain(only)
            {
                referrers.add(self.link(*holder, *kind, trail));
            }
        }
        for (holder, word) in words {
            let is_visited = holder == NONE || holders.contains(&holder);
            if is_visited && !matches!(word, Word::At(at) if names.accounts_for(holder, at)) {
                referrers.add(self.link_from_word(holder, word));
            }
        }
        // A hidden pointer is in no aligned word.
        if referrers.listed.is_empty() {
            let request = Request { blocks: vec![block], ..Request::default() };
            let names = self.names(&request, progress)?.blocks(&request.blocks);
            referrers.listed.extend(names.into_values().map(|name| name.link));
        }
        Ok((referrers.listed, referrers.more))
    }

    /// What is alive and points into a range, such as one that was freed, typed pointers first. Also
    /// returns how many more there are than are listed.
    pub fn pointers_to(
        &self,
        range: Range<u64>,
        progress: &Progress,
    ) -> Result<(Vec<Link>, u64), Cancelled> {
        let mut words = self.words_into(range.clone());
        words.retain(|&(holder, word)| {
            self.is_alive(holder) && !matches!(word, Word::At(at) if range.contains(&at))
        });
        let address =
            |&(_, word): &(Node, Word)| if let Word::At(at) = word { Some(at) } else { None };
        let request =
            Request { addresses: words.iter().filter_map(address).collect(), ..Request::default() };
        let names = self.names(&request, progress)?;
        let symbols = self.inspector.symbols();
        let is_pointer = |value: &Value| {
            matches!(
                symbols.ty(symbols.strip(value.ty)).kind,
                Kind::Pointer(_) | Kind::Reference(_)
            ) || self.inspector.outline(value.ty).is_some()
        };
        let link = |entry: &(Node, Word)| {
            let found = address(entry)
                .and_then(|at| Some(self.part_at(names.value_at(at)?, at, is_pointer)));
            match found {
                Some((value, trail)) if is_pointer(&value) => {
                    Some(self.link(entry.0, EdgeKind::Pointer, &trail))
                }
                None if names.is_storage(entry.0) => None,
                _ => Some(self.link_from_word(entry.0, entry.1)),
            }
        };
        let (mut links, mut referrers): (Vec<_>, _) =
            (words.iter().filter_map(link).collect(), Referrers::default());
        links.sort_by_key(|link| !link.is_typed);
        links.into_iter().for_each(|link| referrers.add(link));
        Ok((referrers.listed, referrers.more))
    }
}
