//! Checks the type names in a Natvis file's expressions against a PDB, by Visual Studio's rules.
//!
//! It looks a name up as written: with one space between closing brackets, none elsewhere in the
//! punctuation, and no leading `::`. Our own readers forgive all of these.

use crate::generate::MIENGINE_VIEW;
use rookscope_schema::{Diagnostic, SourceFile, Span};
use roxmltree::{Document, Node};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// Longer than any name that is written by hand.
const MAX_NAME: usize = 1024;

/// A place, the name as it is written there, and as the PDB has it.
type Fault<'a> = (Range<usize>, String, &'a str);

/// An error for each name that makes Visual Studio drop every entry for some type, with those types.
/// `recorded` are the names of the program's classes, as its PDB has them.
pub fn misspelled_types(
    name: &str,
    xml: &str,
    recorded: &[String],
) -> Vec<(Diagnostic, Vec<String>)> {
    let Ok(document) = Document::parse(xml) else { return Vec::new() };
    let by_key: HashMap<String, &str> =
        recorded.iter().map(|name| (key(name), name.as_str())).collect();
    let mut by_stem: HashMap<&str, Vec<&str>> = HashMap::new();
    recorded.iter().for_each(|name| by_stem.entry(stem(name)).or_default().push(name));

    // For each class: the first fault of the first entry, or None once an entry has none.
    let mut faults: BTreeMap<&str, Option<Fault>> = BTreeMap::new();
    let is_for_visual_studio = |node: &Node| {
        node.has_tag_name("Type") && node.attribute("IncludeView") != Some(MIENGINE_VIEW)
    };
    for entry in document.root_element().children().filter(is_for_visual_studio) {
        let alternatives = entry.children().filter(|node| node.has_tag_name("AlternativeType"));
        let written = written_names(entry);
        for pattern in
            [entry].into_iter().chain(alternatives).filter_map(|node| node.attribute("Name"))
        {
            for class in by_stem.get(stem(pattern)).into_iter().flatten() {
                let Some(arguments) = captures(pattern, class) else { continue };
                let fault = written.iter().find_map(|(place, text)| {
                    let numbered = arguments.iter().enumerate().rev();
                    let filled = numbered.fold(text.to_string(), |text, (n, it)| {
                        text.replace(&format!("$T{}", n + 1), it)
                    });
                    let right = by_key.get(&key(&filled)).filter(|right| **right != filled)?;
                    Some((place.clone(), filled, *right))
                });
                let known = faults.entry(class).or_insert(fault.clone());
                known.take_if(|_| fault.is_none());
            }
        }
    }

    let (file, mut found) = (SourceFile::new(name, xml), BTreeMap::new());
    for (class, (place, written, right)) in
        faults.into_iter().filter_map(|(class, fault)| Some((class, fault?)))
    {
        let (_, classes) = found.entry(place.start).or_insert_with(|| {
            let message = format!("Visual Studio does not find '{written}': the PDB spells it '{right}'");
            let help = "where that depends on a template argument, add a second entry with the other spelling";
            (Diagnostic::error(Span::new(&file, place), message).with_help(help), Vec::new())
        });
        classes.push(class.to_owned());
    }
    found.into_values().collect()
}

fn key(name: &str) -> String {
    name.trim_start_matches("::").replace(char::is_whitespace, "")
}

fn stem(name: &str) -> &str {
    name.split('<').next().unwrap_or(name).trim()
}

/// What the wildcards of `pattern` stand for in `name`. One that ends a list takes all the rest.
fn captures<'a>(pattern: &str, mut name: &'a str) -> Option<Vec<&'a str>> {
    let (pattern, mut found) = (key(pattern), Vec::new());
    for (at, wanted) in pattern.char_indices() {
        name = name.trim_start();
        if wanted != '*' || !pattern[..at].ends_with(['<', ',']) {
            name = name.strip_prefix(wanted)?;
            continue;
        }
        loop {
            let (argument, rest) = name.split_at(end_of_argument(name, ",>")?);
            found.push(argument.trim());
            name = rest;
            match rest.strip_prefix(',').filter(|_| pattern[at + 1..].starts_with('>')) {
                Some(more) => name = more,
                None => break,
            }
        }
    }
    name.trim().is_empty().then_some(found)
}

/// The position of the first of `ends` that is outside all brackets.
fn end_of_argument(text: &str, ends: &str) -> Option<usize> {
    let mut depth = 0usize;
    for (at, character) in text.char_indices().take(MAX_NAME * 64) {
        match character {
            _ if depth == 0 && ends.contains(character) => return Some(at),
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

/// What may be a type's name in the expressions that `entry` cannot do without, with their places.
fn written_names<'a>(entry: Node<'a, '_>) -> Vec<(Range<usize>, &'a str)> {
    let is_optional = |node: Node| matches!(node.attribute("Optional"), Some("true" | "1"));
    let mut texts = Vec::new();
    for node in entry.descendants().filter(|node| !node.ancestors().any(is_optional)) {
        let expressions = node
            .attributes()
            .filter(|it| matches!(it.name(), "Condition" | "InitialValue" | "Expression"));
        texts.extend(expressions.map(|attribute| (attribute.range_value(), attribute.value())));
        let Some(text) = node.text().filter(|_| node.is_text()) else { continue };
        if node.parent().is_some_and(|parent| parent.has_tag_name("DisplayString")) {
            let inside = text.split('{').skip(1).filter_map(|part| Some(part.split_once('}')?.0));
            texts.extend(inside.map(|expression| (node.range(), expression)));
        } else {
            texts.push((node.range(), text));
        }
    }
    texts
        .into_iter()
        .flat_map(|(place, text)| paths(text).map(move |path| (place.clone(), path)))
        .collect()
}

/// The qualified names in an expression. A comparison may pass for one, but then no class has that name.
fn paths(mut text: &str) -> impl Iterator<Item = &str> {
    let is_part = |c: char| c.is_alphanumeric() || "_$:".contains(c);
    std::iter::from_fn(move || {
        text = &text[text.find(is_part)?..];
        let mut end = 0;
        loop {
            end += text[end..].find(|c| !is_part(c)).unwrap_or(text.len() - end);
            let arguments = text[end..].trim_start().strip_prefix('<');
            let near = arguments.map(|rest| &rest[..rest.floor_char_boundary(MAX_NAME)]);
            match arguments.zip(near.and_then(|near| end_of_argument(near, ">"))) {
                Some((rest, length)) => end = text.len() - rest.len() + length + 1,
                None => break,
            }
        }
        let path;
        (path, text) = text.split_at(end);
        // The colon of `a ? b :c`.
        Some(if path.starts_with("::") { path } else { path.trim_start_matches(':') })
    })
}
