//! The containers that are corrupt, and those with unused capacity, as the graph's traversal found them.

use crate::graph::builder::GraphBuilder;
use crate::graph::traversal::Traversal;
use crate::ownership::names::{Occasion, Request};
use crate::problem::Problem;
use crate::{Cancelled, Heap, LeftOut, Progress, Report, Row, Usage};
use rustc_hash::{FxHashMap, FxHashSet};

/// What checking the containers found.
pub struct Audit {
    /// The corrupt values, then the damage that the allocators' scans found.
    pub problems: Vec<Problem>,
    /// How many values with a layout were checked, corrupt ones included.
    pub checked: u64,
}

impl Heap {
    /// Names every reachable container that is corrupt.
    pub fn audit(&self, progress: &Progress) -> Result<Audit, Cancelled> {
        let (checks, target) = (&self.graph.checks, self.inspector.target());
        let spots = checks.findings.iter().map(|finding| finding.spot).collect();
        let request = Request { spots, occasion: Occasion::Problem, ..Request::default() };
        let names = self.names(&request, progress)?;
        let damaged: FxHashSet<_> = self.inventory.problems.iter().map(|it| it.address).collect();
        let (mut counts, mut seen, mut problems) =
            (FxHashMap::default(), FxHashSet::default(), vec![]);
        for finding in &checks.findings {
            let nth = counts.entry(finding.spot).and_modify(|nth| *nth += 1).or_insert(0);
            let (kind, path) = (finding.kind, names.spot(finding.spot, *nth));
            let is_known =
                kind == crate::ProblemKind::DamagedHeader && damaged.contains(&finding.address);
            if !is_known && seen.insert(path.clone()) {
                let address = finding.address.filter(|&at| target.region_at(at).is_some());
                problems.push(Problem { kind, address, path, message: finding.message.clone() });
            }
        }
        if let Some(last) = problems.last_mut().filter(|_| checks.has_more_findings) {
            last.message.push("; no more problems are listed");
        }
        problems.extend(self.inventory.problems.iter().cloned());
        Ok(Audit { problems, checked: checks.checked })
    }

    /// The `most` containers with most unused capacity. Here `blocks` counts containers.
    pub fn slack(&self, most: usize, progress: &Progress) -> Result<Report, Cancelled> {
        let (mut checks, again) = (&self.graph.checks, std::cell::OnceCell::new());
        if checks.slack.len() < most.min(checks.slack_count as usize) {
            let builder = GraphBuilder::<true>::new(self.inputs(), &[]).keeping_slack(most);
            let builder =
                Traversal::new(self.inputs(), builder, progress).run("Measuring slack")?;
            checks = again.get_or_init(|| builder.finish().checks);
        }
        let largest = &checks.slack[..most.min(checks.slack.len())];
        let spots = largest.iter().map(|entry| entry.1).collect();
        let names = self.names(&Request { spots, ..Request::default() }, progress)?;
        let rows = largest
            .iter()
            .map(|&(unused, spot)| Row::of(names.spot(spot, 0), Usage::block(unused)));
        let total = Usage { blocks: checks.slack_count as i64, ..Usage::block(checks.slack_bytes) };
        let left_out = LeftOut::exactly(checks.slack_count as usize - largest.len());
        Ok(Report { left_out, ..Report::new(total, rows.collect()) })
    }
}
