//! A failed assertion.

use rookscope_values::{Message, message};

use super::quoted;
use crate::code::Site;
use crate::functions::last_segment;
use crate::last_words::{abort_message, c_string, wide_string};
use crate::scene::{Scene, SceneFrame};
use crate::{Cause, Confidence, Finding};

/// The functions that report one, each with the position of the argument that is the condition.
const REPORTERS: [(&str, usize); 9] = [
    ("assert_fail", 0),
    ("assert_perror_fail", usize::MAX),
    ("assert", 0),
    ("wassert", 0),
    ("assert_rtn", 3),
    ("assert2", 3),
    ("std::__glibcxx_assert_fail", 3),
    ("std::__replacement_assert", 3),
    ("std::__1::__libcpp_verbose_abort", 1),
];

pub(super) fn assertion(scene: &Scene) -> Option<Finding> {
    scene.gave_up().then_some(())?;
    let reporter = scene
        .runtime_frames()
        .filter_map(|frame| Some((frame, REPORTERS.iter().find(|it| it.0 == frame.name)?)))
        .last();
    let printed = abort_message(scene);
    // glibc prints: program: file:line: function: Assertion `condition' failed.
    let quoted_condition = printed
        .as_deref()
        .and_then(|text| text.split_once("Assertion `")?.1.rsplit_once("' failed"));
    let quoted_condition = quoted_condition.map(|(condition, _)| condition.to_owned());
    if reporter.is_none() && quoted_condition.is_none() {
        return None;
    }
    let passed = || {
        let &(name, position) = reporter?.1;
        let address = scene.calls_of(&[name]).first()?.argument(position)?.value?;
        if name == "wassert" {
            wide_string(scene.target, address)
        } else {
            c_string(scene.target, address)
        }
    };
    let condition = quoted_condition.or_else(passed);
    let summary = match condition.as_ref().or(printed.as_ref()) {
        Some(text) => message!("Assertion failed: {}", quoted(text)),
        None => "Assertion failed. The dump does not hold its text.".into(),
    };
    let at = reporter.map_or(Some(scene.event.at), |(frame, _)| scene.at(frame.number));
    Some(Finding {
        at,
        message: printed.or(condition),
        ..scene.finding(Cause::Assertion, Confidence::Certain, summary)
    })
}

/// An assertion of the program's own, which is known only by the name of the function that reports it.
pub(super) fn own_assertion(scene: &Scene) -> Option<Finding> {
    scene.gave_up().then_some(())?;
    let is_reporter = |name: &str| last_segment(name).to_lowercase().contains("assert");
    let mut reports = scene.calls().into_iter().filter(|it| is_reporter(&it.2));
    reports.find_map(|(caller, site, reporter)| reported_by(scene, caller, &site, &reporter))
}

fn reported_by(scene: &Scene, caller: &SceneFrame, site: &Site, reporter: &str) -> Option<Finding> {
    // Such a function is given the condition, and the name of the file that it is in.
    let texts: Vec<_> =
        (0..4).filter_map(|nth| c_string(scene.target, site.argument(nth)?.value?)).collect();
    let is_file = |text: &&String| {
        let extension = text.rsplit_once('.').map(|it| it.1).filter(|_| !text.contains(' '));
        extension.is_some_and(|it| ["c", "cc", "cpp", "cxx", "h", "hpp", "inl"].contains(&it))
    };
    texts.iter().find(is_file)?;
    let is_function = |text: &&String| last_segment(&caller.name) == **text;
    let condition = texts.iter().find(|text| !is_file(text) && !is_function(text))?;
    let mut finding = scene.finding(
        Cause::Assertion,
        Confidence::Likely,
        message!("Assertion failed: {}", quoted(condition)),
    );
    finding.evidence.push(message!(
        "That text was passed to {}, which stopped the program.",
        Message::own(reporter)
    ));
    let at = scene.at(scene.innermost_with(caller.number));
    Some(Finding { at, message: Some(condition.clone()), ..finding })
}
