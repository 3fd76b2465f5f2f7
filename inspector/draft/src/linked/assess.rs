//! Tries a linked reading on every instance, and weighs what speaks for it.

use std::cmp::Reverse;

use super::payload::Source;
use super::walk::Walked;
use super::{End, Linked, Nodes, are_related};
use crate::hints::Role;
use crate::reading::{Candidate, Evidence, Preference, STRONG};
use crate::sample::{Fits, Sample};
use crate::slots::{Slot, SlotKind, flatten};

/// A linked reading, with what its instances showed.
pub(super) struct Assessed {
    pub(super) linked: Linked,
    /// The slot that always holds the number of nodes.
    pub(super) count: Option<usize>,
    /// The link that always leads to the node before, or to the parent.
    pub(super) back: Option<usize>,
    /// The links that have no role.
    pub(super) other_links: Vec<usize>,
    /// The other pointers, which always lead to one end of the items.
    pub(super) redundant: Vec<usize>,
    /// The most nodes in one instance.
    pub(super) longest: usize,
    pub(super) in_blocks: usize,
    /// Whether a tree's keys are numbers that come out in ascending order.
    pub(super) is_sorted: bool,
    /// How many links have a name that suits their role, less those whose name suits the opposite one.
    pub(super) names: i32,
}

pub(super) fn candidate<'a>(
    sample: &Sample,
    linked: Linked,
    budget: &mut u64,
) -> Option<Candidate<'a>> {
    let (fits, misfits) = sample.try_on_all(|instance| linked.walk(sample, instance, budget))?;
    let nodes = linked.nodes[0].as_ref()?;
    let longest = fits.iter().map(|(_, it)| it.nodes.len()).max().filter(|&it| it > 0)?;
    let is_used = |link: usize| fits.iter().any(|(_, it)| it.is_used[link]);
    let always = |slot: usize, test: &dyn Fn(u64, &Walked) -> bool| {
        fits.iter()
            .all(|(at, it)| sample.instances[*at].value(slot).is_ok_and(|value| test(value, it)))
    };
    let mut counts = sample.slots_where(Slot::is_integer);
    counts.retain(|&slot| always(slot, &|value, it| value == it.nodes.len() as u64));
    let count = counts.into_iter().max_by_key(|&slot| sample.slots[slot].suggests(Role::Count));

    // A reading that skips the first or last node fits any list, so it needs a count to confirm it.
    let skips_header = linked.past_header.is_some() && linked.end != End::Pointer(linked.head);
    let stops_early =
        linked.right.is_none() && matches!(linked.end, End::Pointer(slot) if slot != linked.head);
    let is_always_null = linked.end != End::Null && fits.iter().all(|(_, it)| it.end == 0);
    if is_always_null
        || count.is_none() && (skips_header || stops_early)
        || linked.right.is_some_and(|right| !is_used(right) || !is_used(linked.next))
    {
        return None;
    }
    let mut other_links: Vec<_> = (0..nodes.links.len())
        .filter(|&it| it != linked.next && Some(it) != linked.right)
        .collect();
    let back = other_links
        .iter()
        .copied()
        .find(|&link| longest > 1 && fits.iter().all(|(_, it)| it.leads_back[link]));
    other_links.retain(|&link| Some(link) != back);

    let next_offset = nodes.links[linked.next].offset();
    let marks_an_end = |slot: usize| {
        let always_is = |end: &dyn Fn(&Walked) -> Option<&u64>, offset: u64| {
            always(slot, &|value, it| {
                it.nodes.is_empty() || end(it).is_some_and(|&node| value == node + offset)
            })
        };
        always_is(&|it| it.nodes.first(), 0)
            || always_is(&|it| it.nodes.last(), 0)
            || always_is(&|it| it.nodes.last(), next_offset)
            || always_is(&|it| Some(&it.start), 0)
            || linked.end != End::Null && always_is(&|it| Some(&it.end), 0)
    };
    let mut redundant = sample.slots_where(|slot| slot.pointee().is_some());
    redundant.retain(|&slot| slot != linked.head && marks_an_end(slot));
    let mut explained: Vec<_> =
        redundant.iter().copied().chain(count).chain([linked.head]).collect();
    // A header inside the container has a node's other members, such as a colour.
    for part in sample.named().parts.iter().filter(|it| are_related(sample, it.ty, nodes.ty)) {
        let is_unused = |&slot: &usize| {
            let slot = &sample.slots[slot];
            slot.pointee().is_none()
                && slot.offset() < part.offset + nodes.payload.end.max(0) as u64
                && (part.ty == nodes.ty || !slot.suggests(Role::Count))
                && !part.path.leading_names().is_empty()
        };
        explained.extend(part.slots.clone().filter(is_unused));
    }

    let is_sorted = linked.right.is_some() && is_sorted(sample, &linked, &fits);
    let names = names(&linked, nodes);
    let (is_long, is_shown) = (longest > 2, longest > 1);
    let proof = if is_long && other_links.is_empty() { STRONG } else { 0 }
        + if count.is_some() { if is_shown { STRONG + 1 } else { 1 } } else { 0 }
        + if back.is_some() { STRONG } else { 0 };
    let unexplained = sample.unexplained(&explained).len();
    let evidence = Evidence {
        proof,
        nodes: fits.iter().map(|(_, it)| it.nodes.len() as u64).sum(),
        has_promised_items: nodes.payload.source != Source::Rest,
        unexplained: Reverse(unexplained + other_links.len()),
        excused: Reverse(misfits.excused),
        has_sound_items: true,
        exact: 0,
    };
    let complexity = u8::from(linked.past_header.is_some()) + u8::from(linked.end != End::Null);
    let preference = Preference {
        names,
        oddities: Reverse(usize::from(!is_sorted)),
        complexity: Reverse(complexity),
    };
    // The order is left out, since every doubly linked list and every tree also fits backwards.
    let all_nodes = fits.iter().flat_map(|(_, it)| &it.nodes);
    let fingerprint = all_nodes.fold(0, |sum: u64, node| sum.wrapping_add(*node));
    let is_credible = proof >= STRONG || unexplained == 0 && names > 0;
    let (fitted, in_blocks) =
        (fits.iter().map(|it| it.0).collect(), fits.iter().map(|it| it.1.in_blocks).sum());
    let reading = Box::new(Assessed {
        linked,
        count,
        back,
        other_links,
        redundant,
        longest,
        in_blocks,
        is_sorted,
        names,
    });
    Some(Candidate {
        evidence,
        preference,
        is_credible,
        fingerprint,
        explained,
        fitted,
        misfits,
        reading,
    })
}

fn names(linked: &Linked, nodes: &Nodes) -> i32 {
    let score = |link: usize, role, opposite| {
        i32::from(nodes.links[link].suggests(role))
            - i32::from(nodes.links[link].suggests(opposite))
    };
    match linked.right {
        None => score(linked.next, Role::Next, Role::Previous),
        Some(right) => {
            score(linked.next, Role::Left, Role::Right) + score(right, Role::Right, Role::Left)
        }
    }
}

/// Whether the items start with an integer, and those of every instance ascend.
fn is_sorted(sample: &Sample, linked: &Linked, fits: &Fits<Walked>) -> bool {
    let mut shows_order = false;
    for (at, walked) in fits {
        let instance = &sample.instances[*at];
        let Ok(nodes) = linked.nodes_of(instance) else { continue };
        let key = match sample.type_of(instance).template.item_types(sample.symbols).next() {
            Some((_, ty)) => flatten(sample.context.inspector, ty, &[]).slots.into_iter().next(),
            None => flatten(sample.context.inspector, nodes.ty, &[])
                .slots
                .into_iter()
                .find(|it| it.pointee().is_none()),
        };
        let Some(key @ Slot { kind: SlotKind::Integer { signed }, .. }) = key else { continue };
        let start = if nodes.payload.source == Source::Rest { 0 } else { nodes.payload.start };
        let read = |node: &u64| {
            Some(
                key.read(sample.target, node.wrapping_add_signed(start))? ^ u64::from(signed) << 63,
            )
        };
        let keys: Vec<_> = walked.nodes.iter().map(read).collect();
        if !keys.is_sorted() {
            return false;
        }
        shows_order |= keys.len() > 3 && keys.first() != keys.last();
    }
    shows_order
}
