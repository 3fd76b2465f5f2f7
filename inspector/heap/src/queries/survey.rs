//! Unused capacity and corruption, each under the name of its container.

use crate::allocators::blocks::Node;
use crate::allocators::inventory::neighbours;
use crate::graph::traversal::{Path, Traversal, Visitor};
use crate::{Cancelled, Heap, Problem, Progress, Report, Row, Usage};
use rookscope_values::Laid;
use rustc_hash::FxHashSet;

/// More than a person or a script can use; the last says that there are more.
const MAX_PROBLEMS: usize = 10_000;

pub struct Survey {
    /// `blocks` counts containers.
    pub slack: Report,
    pub problems: Vec<Problem>,
}

struct Surveyor<'i> {
    heap: &'i Heap,
    slack: Vec<Row>,
    measured: FxHashSet<u64>,
    problems: Vec<Problem>,
    headless: FxHashSet<Node>,
}

impl Heap {
    pub fn survey(&self, progress: &Progress) -> Result<Survey, Cancelled> {
        let surveyor = Surveyor {
            heap: self,
            slack: Vec::new(),
            measured: FxHashSet::default(),
            problems: Vec::new(),
            headless: FxHashSet::default(),
        };
        let Surveyor { slack, mut problems, .. } =
            Traversal::new(self.inputs(), surveyor, progress).run("Checking containers")?;
        let mut seen = FxHashSet::default();
        problems.retain(|problem| seen.insert(problem.path.clone()));
        problems.extend(self.inventory.problems.iter().cloned());
        Ok(Survey { slack: Report::new(slack.iter().map(Row::usage).sum(), slack), problems })
    }
}

impl<'i> Visitor<'i> for Surveyor<'i> {
    const NAMED: bool = true;

    fn sound(&mut self, laid: &Laid<'i>, count: u64, path: &Path<'i>) {
        let (Ok(Some(capacity)), Ok(Some(stride)), Ok(size)) =
            (laid.capacity(), laid.stride(), laid.size())
        else {
            return;
        };
        let unused = capacity.saturating_sub(size.unwrap_or(count)).saturating_mul(stride);
        if unused > 0 && self.measured.insert(laid.address()) {
            self.slack.push(Row::new(path.spell(&self.heap.inspector), Usage::block(unused)));
        }
    }

    /// A payload that lies one header into a malloc block that has none has lost its header.
    fn owned(&mut self, index: Node, address: u64, path: &Path<'i>) {
        let inventory = &self.heap.inventory;
        let block = inventory.blocks[index as usize];
        let is_reported = || {
            inventory
                .problems
                .iter()
                .any(|problem| problem.path == Problem::at(block.payload(), String::new()).path)
        };
        if block.tag() == 0
            && inventory.header_sizes.contains(&(address - block.start()))
            && self.headless.insert(index)
            && !is_reported()
        {
            let beside = || neighbours(&inventory.blocks, index as usize, &inventory.tags);
            self.problem(
                || {
                    format!(
                        "the header of its block, at {:#x}, is overwritten{}",
                        block.start(),
                        beside()
                    )
                },
                path,
            );
        }
    }

    fn problem(&mut self, message: impl FnOnce() -> String, path: &Path<'i>) {
        const MORE: &str = "; no more problems are listed";
        match self.problems.get_mut(MAX_PROBLEMS - 1) {
            Some(last) if last.message.ends_with(MORE) => {}
            Some(last) => last.message += MORE,
            None => self
                .problems
                .push(Problem { path: path.spell(&self.heap.inspector), message: message() }),
        }
    }
}
