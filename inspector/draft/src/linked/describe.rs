//! Writes a linked reading as statements, evidence and doubts.

use super::assess::Assessed;
use super::payload::Source;
use super::walk::MAX_STEPS;
use super::{End, Nodes};
use crate::reading::{CHECKED_ITEMS, Description, Items, Reading, counted};
use crate::sample::Sample;
use crate::slots::Slot;

impl Reading for Assessed {
    fn summary(&self, sample: &Sample) -> String {
        let link = |link: usize| self.nodes().links[link].quoted();
        let (head, next) = (sample.slots[self.linked.head].quoted(), link(self.linked.next));
        let shape = match (self.linked.right, self.back) {
            (Some(right), _) => {
                format!("a binary tree at {head}, with links {next} and {}", link(right))
            }
            (None, Some(_)) => format!("a doubly linked list at {head}, with link {next}"),
            (None, None) => format!("a singly linked list at {head}, with link {next}"),
        };
        let size = self.count.map(|slot| format!(", size {}", sample.slots[slot].quoted()));
        shape + size.as_deref().unwrap_or("")
    }

    fn describe(&self, sample: &Sample) -> Description {
        let (linked, nodes) = (&self.linked, self.nodes());
        let mut description = Description {
            statements: Vec::new(),
            evidence: self.evidence(sample),
            doubts: self.doubts(),
            is_specific: nodes.payload.source == Source::Intrusive,
        };
        let node = sample.free_name("node");
        // A pointer in a Rust enum has no type of its own.
        let spelled = sample.named().template.spell(sample.symbols, nodes.ty);
        let typed = |slot: &Slot, from: Option<&str>| match slot.pointee() {
            Some(ty) if ty == nodes.ty && slot.offset_in_enum.is_none() => slot.expression(from),
            _ if from == Some(&node) => format!("(decltype({node})){}", slot.expression(from)),
            _ => format!("({spelled}*){}", slot.expression(from)),
        };
        let link = |link: usize, from: &str| typed(&nodes.links[link], Some(from));
        let mut start = typed(&sample.slots[linked.head], None);
        description.statements.extend(
            self.count.map(|slot| format!("size {};", sample.slots[slot].expression(None))),
        );
        if linked.end != End::Null && start.contains(['.', '(']) {
            let head = sample.free_name("head");
            description.statements.insert(0, format!("let {head} = {start};"));
            start = head;
        }
        description.ignore(sample, &[&[linked.head], &self.redundant[..]].concat());

        let lines = &mut description.statements;
        let end = match &linked.end {
            End::Null => String::new(),
            End::First => format!(", {start}"),
            End::Pointer(slot) => format!(", {}", typed(&sample.slots[*slot], None)),
            End::Part(path) => match path.expression(None).as_str() {
                "*this" => format!(", (decltype({start}))this"),
                part => format!(", (decltype({start}))&{part}"),
            },
        };
        if let Some(first) = linked.past_header {
            lines.push(format!("owns {start} if {start};"));
            start = format!("{start} ? {} : {start}", link(first, &start));
        }
        let (next, mut item) = (link(linked.next, &node), nodes.payload.expression.clone());
        if let Some((key, value)) = &nodes.payload.pair {
            let entry = sample.free_name("entry");
            lines.push(format!("fn {entry}({node}) = {item};"));
            item = format!("{entry}({node}).{key} => {entry}({node}).{value}");
        }
        let source = match linked.right {
            Some(right) => format!("tree({start}, {next}, {}{end})", link(right, &node)),
            // A circular list ends where it starts, so giving that node as the end would yield nothing.
            None if linked.end == End::First => {
                format!("list({start}, {next} == {start} ? (decltype({node}))0 : {next})")
            }
            None => format!("list({start}, {next}{end})"),
        };
        lines.extend([
            format!("for {node} in {source} {{"),
            format!("    yield {item};"),
            "}".into(),
        ]);
        description
    }

    fn items(&self, sample: &Sample, instance: usize) -> Option<Items> {
        let instance = &sample.instances[instance];
        let walked = self.linked.walk(sample, instance, &mut { MAX_STEPS }).ok()?;
        let start = self.linked.nodes_of(instance).ok()?.payload.start;
        let addresses =
            walked.nodes.iter().take(CHECKED_ITEMS).map(|node| node.wrapping_add_signed(start));
        Some(Items { count: walked.nodes.len() as u64, addresses: addresses.collect() })
    }
}

impl Assessed {
    fn nodes(&self) -> &Nodes {
        self.linked.nodes[0].as_ref().expect("a reading is made from the named type's nodes")
    }

    /// Whether the same nodes can be walked in the opposite order.
    fn is_reversible(&self) -> bool {
        self.linked.right.is_some() || self.back.is_some()
    }

    fn evidence(&self, sample: &Sample) -> Vec<String> {
        let mut sentences = Vec::new();
        if let Some(slot) = self.count {
            sentences
                .push(format!("{} is always the number of nodes.", sample.slots[slot].quoted()));
        }
        if let Some(link) = self.back {
            let target = if self.linked.right.is_some() { "parent" } else { "node before" };
            sentences.push(format!(
                "{} always leads back to the {target}.",
                self.nodes().links[link].quoted()
            ));
        }
        if self.in_blocks > 0 {
            sentences.push(format!(
                "The heap has a block of just a node's size for {}.",
                counted(self.in_blocks, "node")
            ));
        }
        if self.is_sorted {
            sentences.push("The keys come out in ascending order.".into());
        } else if self.is_reversible() && self.names > 0 {
            sentences.push(
                "The same items fit backwards too. The links' names gave the direction.".into(),
            );
        }
        sentences
    }

    fn doubts(&self) -> Vec<String> {
        let (linked, nodes) = (&self.linked, self.nodes());
        let is_circle = linked.end == End::First
            || linked.end == End::Pointer(linked.head) && linked.right.is_none();
        let doubts = [
            (self.longest < 3, "No instance has more than two nodes."),
            (
                self.is_reversible() && !self.is_sorted && self.names <= 0,
                "Nothing shows which end is the front, so the items may be backwards.",
            ),
            (
                is_circle && self.count.is_none(),
                "The nodes form a circle, and nothing shows whether one of them is a header without an item.",
            ),
            (
                nodes.payload.source == Source::OneOfSeveral,
                "A node has several members of the item's type.",
            ),
            (
                nodes.payload.source == Source::Assumed,
                "The debug info lacks the node's class, so the item is assumed to follow the links.",
            ),
        ];
        let mut doubts: Vec<String> =
            doubts.into_iter().filter(|it| it.0).map(|it| it.1.into()).collect();
        for &link in &self.other_links {
            doubts.push(format!(
                "A node's link {} has no role, and may lead to more items.",
                nodes.links[link].quoted()
            ));
        }
        doubts
    }
}
