//! Whether an image holds the type that the program asks for. Fields, variants and containers must
//! agree. The names of the user's own types need not, so that a type can be renamed or moved.

use super::error::{Error, ErrorKind};
use super::types::{Argument, Field, Kind, Type, TypeIndex, TypeTable};
use std::collections::{HashSet, VecDeque};

struct Comparison<'a> {
    expected: &'a TypeTable,
    found: &'a TypeTable,
    pending: VecDeque<(String, TypeIndex, TypeIndex)>,
    seen: HashSet<(TypeIndex, TypeIndex)>,
    /// The first difference in size or offset. A changed field is usually its cause and makes a better
    /// message, so this is reported only if nothing else differs.
    size_mismatch: Option<String>,
}

/// Refuses an image whose root is not of the expected type.
pub(super) fn same_root_type(expected: &TypeTable, found: &TypeTable) -> Result<(), Error> {
    same_types("root", expected, expected.root, found, found.root).map_err(|problem| {
        let advice = "`image::read` converts an image whose types have changed";
        Error::new(
            ErrorKind::WrongType,
            format!("the image holds another type: {problem}; {advice}"),
        )
    })
}

/// Compares one of the program's types with one of an image's. `path` names them in the message.
pub(super) fn same_types(
    path: &str,
    expected: &TypeTable,
    ours: TypeIndex,
    found: &TypeTable,
    theirs: TypeIndex,
) -> Result<(), String> {
    let (pending, seen) = Default::default();
    let mut comparison = Comparison { expected, found, pending, seen, size_mismatch: None };
    comparison.queue(path.into(), ours, theirs);
    comparison.run()
}

/// The message for two types that do not match.
pub(super) fn differs(
    path: &str,
    expected: &TypeTable,
    ours: TypeIndex,
    found: &TypeTable,
    theirs: TypeIndex,
) -> String {
    format!("`{path}` is `{}` there, and `{}` here", found.name(theirs), expected.name(ours))
}

/// The name of a scalar or of one of this crate's types, which must match. The user's may be renamed.
fn fixed_name(ty: &Type) -> Option<&str> {
    let users = matches!(ty.kind, Kind::Struct(_) | Kind::Enum { .. })
        && !ty.name.starts_with("rookscope_core::");
    (!users).then_some(&ty.name)
}

impl Comparison<'_> {
    fn run(mut self) -> Result<(), String> {
        while let Some((path, expected, found)) = self.pending.pop_front() {
            if self.seen.len() > self.expected.pair_limit() {
                return Err("its types unfold without end".into());
            }
            self.compare(&path, expected, found)?;
        }
        self.size_mismatch.map_or(Ok(()), Err)
    }

    fn queue(&mut self, path: String, expected: TypeIndex, found: TypeIndex) {
        if self.seen.insert((expected, found)) {
            self.pending.push_back((path, expected, found));
        }
    }

    fn compare(&mut self, path: &str, expected: TypeIndex, found: TypeIndex) -> Result<(), String> {
        let (ours, theirs) = (self.expected, self.found);
        let differs = || differs(path, ours, expected, theirs, found);
        let (here, there) = (&ours[expected], &theirs[found]);
        if fixed_name(here) != fixed_name(there) {
            return Err(differs());
        }
        // The root and every block are aligned to 8 anyway.
        if (here.size, here.align.max(8)) != (there.size, there.align.max(8)) {
            self.size_mismatch.get_or_insert_with(|| {
                format!(
                    "`{path}` has size {} and alignment {} there, and {} and {} here",
                    there.size, there.align, here.size, here.align
                )
            });
        }
        if fixed_name(here).is_some() {
            if here.arguments.len() != there.arguments.len() {
                return Err(differs());
            }
            let steps: &[&str] =
                if here.name.ends_with("::Map") { &["[key]", "[value]"] } else { &["[]", ""] };
            for ((&ours, &theirs), step) in here.arguments.iter().zip(&there.arguments).zip(steps) {
                match (ours, theirs) {
                    (Argument::Type(ours), Argument::Type(theirs)) => {
                        self.queue(format!("{path}{step}"), ours, theirs)
                    }
                    _ if ours == theirs => {}
                    _ => return Err(differs()),
                }
            }
        }
        match (&here.kind, &there.kind) {
            (Kind::Struct(ours), Kind::Struct(theirs)) => self.compare_fields(path, ours, theirs),
            (
                Kind::Enum { tag, variants: ours },
                Kind::Enum { tag: their_tag, variants: theirs },
            ) => {
                self.queue(format!("{path} (its tag)"), *tag, *their_tag);
                same_names(
                    path,
                    "variant",
                    ours.iter().map(|v| &v.name),
                    theirs.iter().map(|v| &v.name),
                )?;
                ours.iter().zip(theirs).try_for_each(|(ours, theirs)| {
                    let path = format!("{path}.{}", ours.name);
                    if ours.discriminant != theirs.discriminant {
                        return Err(format!(
                            "`{path}` is {} there, and {} here",
                            theirs.discriminant, ours.discriminant
                        ));
                    }
                    self.compare_fields(&path, &ours.fields, &theirs.fields)
                })
            }
            (ours, theirs) if ours == theirs => Ok(()),
            _ => Err(differs()),
        }
    }

    fn compare_fields(
        &mut self,
        path: &str,
        ours: &[Field],
        theirs: &[Field],
    ) -> Result<(), String> {
        same_names(path, "field", ours.iter().map(|f| &f.name), theirs.iter().map(|f| &f.name))?;
        for (ours, theirs) in ours.iter().zip(theirs) {
            let path = format!("{path}.{}", ours.name);
            if ours.offset != theirs.offset {
                let moved = || {
                    format!(
                        "`{path}` is at offset {} there, and {} here",
                        theirs.offset, ours.offset
                    )
                };
                self.size_mismatch.get_or_insert_with(moved);
            }
            self.queue(path, ours.ty, theirs.ty);
        }
        Ok(())
    }
}

fn same_names<'a>(
    path: &str,
    what: &str,
    mut ours: impl Iterator<Item = &'a String>,
    mut theirs: impl Iterator<Item = &'a String>,
) -> Result<(), String> {
    loop {
        return Err(match (ours.next(), theirs.next()) {
            (None, None) => return Ok(()),
            (Some(ours), Some(theirs)) if ours == theirs => continue,
            (Some(ours), Some(theirs)) => {
                format!("it has {what} `{path}.{theirs}` in place of `{path}.{ours}`")
            }
            (Some(ours), None) => format!("it lacks {what} `{path}.{ours}`"),
            (None, Some(theirs)) => format!("it has one more {what}, `{path}.{theirs}`"),
        });
    }
}
