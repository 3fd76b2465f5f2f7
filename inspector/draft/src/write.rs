//! Writes the chosen reading as a layout file, with the evidence and the doubts in comments.

use crate::choose::Choice;
use crate::reading::counted;
use crate::sample::Sample;
use crate::{Outcome, verify};

const COLUMNS: usize = 100;

/// With `is_general`, the layout is for every instantiation if it is right for all that were seen.
/// `is_cut_short` says that the search for instances stopped at a limit.
pub(crate) fn layout(
    sample: &Sample,
    choice: &Choice,
    is_general: bool,
    is_cut_short: bool,
) -> Result<Outcome, String> {
    let Choice { candidate, doubts } = choice;
    let (symbols, template) = (sample.symbols, &sample.named().template);
    let mut description = candidate.reading.describe(sample);
    let body: String = description.statements.iter().map(|line| format!("    {line}\n")).collect();
    let is_specific = description.is_specific || !is_general;
    let (pattern, body) = match is_specific {
        true => template.specific(symbols, &body),
        false => (template.general_pattern(symbols, &body), body),
    };
    let code = format!("layout {pattern} {{\n{body}}}\n");
    let summary = candidate.reading.summary(sample);
    let checked = verify::run(sample, candidate, &code)
        .map_err(|why| format!("it looks like {summary}, but the layout for that fails: {why}"))?;

    let of_types = match checked.instantiations {
        1 => String::new(),
        count => format!(" of {count} instantiations"),
    };
    let instances = counted(checked.instances, "instance");
    let mut evidence = vec![format!(
        "It fits {instances}{of_types}, with {} in all.",
        counted(checked.items, "item")
    )];
    if is_cut_short {
        evidence
            .push("The search for instances stopped at its limit, so there may be more.".into());
    }
    evidence.append(&mut description.evidence);
    if is_specific && !template.arguments.is_empty() {
        evidence.push("It holds only for these template arguments.".into());
    } else if let Some(&other) = checked.unbound.first() {
        evidence.push(format!("It does not bind to {}.", symbols.type_name(other)));
    }
    let doubts = [description.doubts, doubts.clone()].concat();

    let mut text = comment("", &format!("A draft of {summary}."));
    text.extend(evidence.iter().map(|sentence| comment("- ", sentence)));
    if !doubts.is_empty() {
        text += "//\n// UNSURE: check this against the type's source.\n";
        text.extend(doubts.iter().map(|sentence| comment("- ", sentence)));
    }
    let layout = text + &code;
    Ok(if doubts.is_empty() {
        Outcome::Sure { layout }
    } else {
        Outcome::Unsure { layout, doubts }
    })
}

/// Names come from the target, so a line break in one must not end the comment.
fn comment(bullet: &str, sentence: &str) -> String {
    let mut lines = vec![format!("// {bullet}")];
    let words = sentence.split(|it: char| it.is_whitespace() || it.is_control());
    for word in words.filter(|word| !word.is_empty()) {
        match lines.last_mut() {
            Some(line) if line.ends_with(' ') => *line += word,
            Some(line) if line.len() + word.len() < COLUMNS => *line += &format!(" {word}"),
            _ => lines.push(format!("// {:1$}{word}", "", bullet.len())),
        }
    }
    lines.join("\n") + "\n"
}
