//! Chooses among the readings that fit, and says why the choice may be wrong.

use crate::reading::{Candidate, STRONG, counted};
use crate::sample::Sample;
use crate::{array, linked, table};

/// The reading that won.
pub(crate) struct Choice<'a> {
    pub(crate) candidate: Candidate<'a>,
    /// The doubts that come from the members that it leaves out, and from the other readings.
    pub(crate) doubts: Vec<String>,
}

/// The error says why there is none.
pub(crate) fn best<'a>(sample: &'a Sample) -> Result<Choice<'a>, String> {
    if let Some(link) = linked::link_to_own_type(sample) {
        // A table may also point at another table, such as its parent.
        return Err(table::recognise(sample).unwrap_or_else(|| {
            format!(
                "{} points at its own type, so it is probably a node. Name what holds the nodes",
                sample.slots[link].quoted()
            )
        }));
    }
    let mut all = linked::candidates(sample)?;
    // A table whose nodes form one counted list is read as that list.
    if !all.iter().any(|it| it.evidence.proof > 2 * STRONG)
        && let Some(reason) = table::recognise(sample)
    {
        return Err(reason);
    }
    all.extend(array::candidates(sample));
    all.sort_by_key(|it| std::cmp::Reverse((it.evidence, it.preference)));
    let (mut fitting, nearly): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|it| it.misfits.certain.is_empty());

    // A corrupt instance refutes the right reading, and may leave one that explains less.
    if let Some(near) = nearly.first().filter(|it| it.is_credible && it.evidence.proof >= STRONG)
        && fitting.first().is_none_or(|it| {
            near.evidence > it.evidence && near.explained.len() > it.explained.len()
        })
        && sample.unexplained(&near.explained).is_empty()
    {
        let (instance, how) = near.misfits.certain[0];
        return Err(format!(
            "no reading fits every instance. The nearest is {}. It fits {} of {}, but in the one at \
             {:#x} {how}",
            near.reading.summary(sample),
            near.fitted.len(),
            near.fitted.len() + near.misfits.certain.len(),
            sample.instances[instance].address,
        ));
    }
    if !fitting.first().is_some_and(|it| it.is_credible) {
        return Err(format!(
            "nothing in its {} shows an array, a ring, a list, a tree or a string with items in it",
            counted(sample.instances.len(), "instance")
        ));
    }
    let candidate = fitting.remove(0);
    let unexplained = sample.unexplained(&candidate.explained);
    check_explains_enough(sample, &candidate, &unexplained)?;

    let mut doubts = Vec::new();
    if !unexplained.is_empty() {
        doubts.push(format!(
            "This gives no role to {}, which may change what the items are.",
            listed(sample, &unexplained)
        ));
    }
    let mut equals = fitting.iter().take_while(|it| it.evidence == candidate.evidence);
    if let Some(rival) = equals.find(|it| it.fingerprint != candidate.fingerprint) {
        let summary = rival.reading.summary(sample);
        doubts.push(format!("Another reading fits as well, and gives other items: {summary}."));
    }
    if candidate.misfits.excused > 0 {
        doubts.push(format!(
            "It does not fit {}, on a stack or behind a raw pointer, that may not be constructed.",
            counted(candidate.misfits.excused, "other instance")
        ));
    }
    Ok(Choice { candidate, doubts })
}

/// Fails for a struct that only has a container in it, and for a shape of which the reading is a fragment.
fn check_explains_enough(
    sample: &Sample,
    candidate: &Candidate,
    unexplained: &[usize],
) -> Result<(), String> {
    let is_whole_container = |slots: &std::ops::Range<usize>| {
        candidate.explained.iter().all(|slot| slots.contains(slot))
            && !unexplained.is_empty()
            && !unexplained.iter().any(|slot| slots.contains(slot))
    };
    if let Some(part) = sample.named().parts.iter().rfind(|it| is_whole_container(&it.slots)) {
        return Err(format!(
            "only its member `{}` has a usual shape, and that leaves out {}",
            part.path.expression(None),
            listed(sample, unexplained)
        ));
    }
    let is_generic = sample.named().template.item_types(sample.symbols).next().is_some();
    let is_fragment = unexplained.len() > candidate.explained.len()
        || is_generic && !candidate.evidence.has_promised_items && !unexplained.is_empty();
    if is_fragment && candidate.evidence.proof <= 2 * STRONG {
        return Err(format!(
            "the best reading is {}, but that leaves out {}",
            candidate.reading.summary(sample),
            listed(sample, unexplained)
        ));
    }
    Ok(())
}

fn listed(sample: &Sample, slots: &[usize]) -> String {
    let mut names: Vec<_> = slots.iter().map(|&slot| sample.slots[slot].quoted()).collect();
    names.dedup();
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
