//! Checks every container that a root reaches, for unused capacity and for corruption.

use crate::allocators::blocks::Node;
use crate::allocators::described::neighbours;
use crate::graph::traversal::{Trail, Traversal, Visitor};
use crate::problem::{Problem, ProblemKind};
use crate::{Cancelled, Heap, Progress, Report, Row, Usage};
use rookscope_memory::Kind;
use rookscope_values::{LayoutView, Message, message};
use rustc_hash::FxHashSet;

/// More problems than a person or a script can use. The last one says that there are more.
const MAX_PROBLEMS: usize = 10_000;

/// What checking the containers found.
pub struct Audit {
    /// Each container's unused capacity. Here `blocks` counts containers.
    pub slack: Report,
    /// The corrupt values, then the damage that the allocators' scans found.
    pub problems: Vec<Problem>,
    /// How many values with a layout were checked, corrupt ones included.
    pub checked: u64,
}

struct Auditor<'i> {
    heap: &'i Heap,
    /// No capacity can be larger than this many bytes.
    max_capacity: u64,
    slack: Vec<Row>,
    /// The addresses of the containers in `slack`.
    measured: FxHashSet<u64>,
    problems: Vec<Problem>,
    has_more_problems: bool,
    /// The payload addresses of the blocks whose header is already reported as damaged.
    damaged_blocks: FxHashSet<u64>,
    checked: u64,
}

impl Heap {
    /// Checks every reachable container. This takes a traversal of the heap.
    pub fn audit(&self, progress: &Progress) -> Result<Audit, Cancelled> {
        let target = self.inspector.target();
        let auditor = Auditor {
            heap: self,
            max_capacity: match target.kind() {
                Kind::Core | Kind::Process => {
                    target.regions().iter().map(|it| it.range.end - it.range.start).sum()
                }
                // Other targets do not list all the memory that the program had.
                _ => u64::MAX,
            },
            slack: Vec::new(),
            measured: FxHashSet::default(),
            problems: Vec::new(),
            has_more_problems: false,
            damaged_blocks: self.inventory.problems.iter().filter_map(|it| it.address).collect(),
            checked: 0,
        };
        let Auditor { slack, mut problems, has_more_problems, checked, .. } =
            Traversal::new(self.inputs(), auditor, progress).run("Checking containers")?;
        let mut seen = FxHashSet::default();
        problems.retain(|problem| seen.insert(problem.path.clone()));
        if let Some(last) = problems.last_mut().filter(|_| has_more_problems) {
            last.message.push("; no more problems are listed");
        }
        problems.extend(self.inventory.problems.iter().cloned());
        let slack = Report::new(slack.iter().map(Row::usage).sum(), slack);
        Ok(Audit { slack, problems, checked })
    }
}

impl<'i> Visitor<'i> for Auditor<'i> {
    const NAMED: bool = true;
    const HIDDEN_POINTERS: bool = false;

    fn sound(&mut self, view: &LayoutView<'i>, count: u64, trail: &Trail<'i>) {
        self.checked += 1;
        let (Ok(Some(capacity)), Ok(size)) = (view.capacity(), view.size()) else { return };
        let Ok(Some(unused)) = view.bytes_of(capacity.saturating_sub(size.unwrap_or(count))) else {
            return;
        };
        if unused > self.max_capacity {
            let message = || {
                message!("corrupt: its capacity of {capacity} is more than the program's memory")
            };
            self.add(ProblemKind::CorruptValue, Some(view.address()), message, trail);
        } else if unused > 0 && self.measured.insert(view.address()) {
            self.slack.push(Row::of(trail.path(&self.heap.inspector), Usage::block(unused)));
        }
    }

    /// A payload that starts one header's size into an untagged block has lost its header.
    fn owned(&mut self, index: Node, address: u64, trail: &Trail<'i>) {
        let inventory = &self.heap.inventory;
        let block = inventory.blocks[index as usize];
        if block.tag() == 0
            && inventory.header_sizes.contains(&(address - block.start()))
            && self.damaged_blocks.insert(block.payload())
        {
            let message = || {
                message!(
                    "the header of its block, at {}, is overwritten{}",
                    Message::address(block.start()),
                    neighbours(&inventory.blocks, index as usize, &inventory.tags)
                )
            };
            self.add(ProblemKind::DamagedHeader, Some(block.start()), message, trail);
        }
    }

    fn problem(
        &mut self,
        kind: ProblemKind,
        address: Option<u64>,
        message: impl FnOnce() -> Message,
        trail: &Trail<'i>,
    ) {
        self.checked += u64::from(kind == ProblemKind::CorruptValue);
        self.add(kind, address, message, trail);
    }
}

impl<'i> Auditor<'i> {
    fn add(
        &mut self,
        kind: ProblemKind,
        address: Option<u64>,
        message: impl FnOnce() -> Message,
        trail: &Trail<'i>,
    ) {
        self.has_more_problems |= self.problems.len() >= MAX_PROBLEMS;
        if !self.has_more_problems {
            let inspector = &self.heap.inspector;
            let address = address.filter(|&at| inspector.target().region_at(at).is_some());
            let path = trail.path(inspector);
            self.problems.push(Problem { kind, address, path, message: message() });
        }
    }
}
