//! The table by owner, to any depth, and its flame graph.

use crate::ownership::owners::Opener;
use crate::{Cancelled, Heap, LeftOut, Owner, Progress, Report, Row, Usage};
use std::cmp::Reverse;

/// A flame graph has the largest this many owners. Any other is far narrower than a pixel.
const MAX_FOLDED: usize = 100_000;

/// An owner in a list in which each comes after the one above it.
struct Listed {
    owner: Owner,
    above: Option<usize>,
    depth: usize,
}

impl Heap {
    /// The `most` largest of the roots and of what lies up to `depth` levels below them.
    pub fn owner_table(
        &self,
        depth: usize,
        most: usize,
        progress: &Progress,
    ) -> Result<Report, Cancelled> {
        let (listed, mut left_out) = self.list_owners(depth, most, progress)?;
        let row = |it: &Listed| Row {
            parent: it.above.map(|above| listed[above].owner.path.clone()),
            depth: Some(it.depth),
            ..Row::of_owner(&it.owner)
        };
        let mut table = Report::new(self.total(), listed.iter().map(row).collect());
        left_out.rows += table.rows.len().saturating_sub(most);
        table.rows.truncate(most);
        Ok(Report { left_out, ..table })
    }

    /// Opens one level after another. Nothing below an owner is larger than it, so one that is not
    /// among the `most` largest is not opened.
    fn list_owners(
        &self,
        depth: usize,
        most: usize,
        progress: &Progress,
    ) -> Result<(Vec<Listed>, LeftOut), Cancelled> {
        progress.begin("Finding owners", 0)?;
        let (mut listed, mut left_out) = (Vec::<Listed>::new(), LeftOut::default());
        let (mut opener, mut frontier) = (Opener::new(self, progress), vec![None]);
        let size = |usage: Usage| Reverse((usage.bytes, usage.blocks));
        for level in 0..=depth {
            let (mut drafts, mut count) = (Vec::new(), 0);
            progress.begin("Finding owners", frontier.len())?;
            for (done, &above) in frontier.iter().enumerate() {
                progress.reach(done)?;
                let (found, all) = opener.open(above.map(|at: usize| &listed[at].owner), most);
                drafts.extend(found.into_iter().map(|draft| (above, draft)));
                count += all;
                if drafts.len() / 2 > most {
                    drafts.sort_by_key(|(_, draft)| size(draft.retained));
                    drafts.truncate(most + 1);
                }
            }
            if listed.len().saturating_add(drafts.len()) > most {
                let mut sizes: Vec<_> = listed.iter().map(|it| size(it.owner.retained)).collect();
                sizes.sort_unstable();
                drafts.sort_by_key(|(_, draft)| size(draft.retained));
                let rank =
                    |at: usize| at + sizes.partition_point(|&it| it <= size(drafts[at].1.retained));
                drafts.truncate((0..drafts.len()).take_while(|&at| rank(at) < most).count());
            }
            left_out.rows += count - drafts.len();
            left_out.may_be_more |= count > drafts.len() && level < depth;
            let (above, drafts): (Vec<_>, Vec<_>) = drafts.into_iter().unzip();
            frontier = (listed.len()..listed.len() + drafts.len()).map(Some).collect();
            let owners = opener.finish(drafts)?.into_iter().zip(above);
            listed.extend(owners.map(|(owner, above)| Listed { owner, above, depth: level }));
            if frontier.is_empty() {
                break;
            }
        }
        Ok((listed, left_out))
    }

    /// The lines of a flame graph: each owner below its root, with the bytes that are its alone.
    pub fn folded(
        &self,
        depth: usize,
        progress: &Progress,
    ) -> Result<Vec<(Vec<String>, i64)>, Cancelled> {
        self.folded_within(depth, MAX_FOLDED, progress)
    }

    /// The bytes of an owner that is not among the `most` largest stay with the one above it.
    pub(crate) fn folded_within(
        &self,
        depth: usize,
        most: usize,
        progress: &Progress,
    ) -> Result<Vec<(Vec<String>, i64)>, Cancelled> {
        let mut lines = Vec::<(Vec<String>, i64)>::new();
        let listed = self.list_owners(depth, most, progress)?.0;
        for Listed { owner, above, .. } in &listed {
            let (mut frames, mut name) = (Vec::new(), owner.name.as_str());
            if let Some(above) = *above {
                lines[above].1 -= owner.retained.bytes;
                frames.clone_from(&lines[above].0);
                let start = listed[above].owner.name.trim_start_matches('*');
                name = name.strip_prefix(start).filter(|it| !it.is_empty()).unwrap_or(name);
            }
            frames.extend((!owner.shared_by.is_empty()).then(|| "(shared)".into()));
            frames.push(name.into());
            lines.push((frames, owner.retained.bytes));
        }
        let unreached = if self.has_gaps() { "(not reached)" } else { "(leaked)" };
        lines.push((vec![unreached.into()], self.unowned().1.bytes));
        lines.push((vec!["(shared)".into()], self.without_owner().bytes));
        if listed.len() >= most {
            let counted: i64 = lines.iter().map(|line| line.1).sum();
            lines.push((vec!["(smaller roots)".into()], self.total().bytes - counted));
        }
        lines.retain(|line| line.1 > 0);
        lines.sort();
        Ok(lines)
    }

    /// What several roots share, and what none reaches. The table by owner has rows for the former.
    pub fn unowned(&self) -> (Usage, Usage) {
        let tree = self.tree();
        let shared = tree.highest.iter().filter(|&&place| self.is_block(tree.node(place)));
        let shared = shared.map(|&place| self.retained_at(place)).chain([self.without_owner()]);
        (shared.sum(), self.unreached().map(|block| self.usage(block)).sum())
    }

    /// The blocks that no root is seen to reach and that are no leaks, such as a runtime's own tables.
    fn without_owner(&self) -> Usage {
        let is_apart =
            |&block: &u32| self.tree().place(block).is_none() && !self.is_unreached(block);
        self.all_blocks().filter(is_apart).map(|block| self.usage(block)).sum()
    }
}
