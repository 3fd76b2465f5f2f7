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
    /// A different size or offset mostly follows from a field that differs, which is named instead.
    consequence: Option<String>,
}

pub(super) fn same_type(expected: &TypeTable, found: &TypeTable) -> Result<(), Error> {
    let (pending, seen) = Default::default();
    Comparison { expected, found, pending, seen, consequence: None }.run().map_err(|problem| {
        Error::new(ErrorKind::WrongType, format!("the image holds another type: {problem}"))
    })
}

/// The name of a type that is not the user's.
fn fixed_name(ty: &Type) -> Option<&str> {
    let users = matches!(ty.kind, Kind::Struct(_) | Kind::Enum { .. })
        && !ty.name.starts_with("rookscope_core::");
    (!users).then_some(&ty.name)
}

impl Comparison<'_> {
    fn run(mut self) -> Result<(), String> {
        self.queue("root".into(), self.expected.root, self.found.root);
        while let Some((path, expected, found)) = self.pending.pop_front() {
            if self.seen.len() > 16 * self.expected.types.len() + 1024 {
                return Err("its types unfold without end".into());
            }
            self.compare(&path, expected, found)?;
        }
        self.consequence.map_or(Ok(()), Err)
    }

    fn queue(&mut self, path: String, expected: TypeIndex, found: TypeIndex) {
        if self.seen.insert((expected, found)) {
            self.pending.push_back((path, expected, found));
        }
    }

    fn compare(&mut self, path: &str, expected: TypeIndex, found: TypeIndex) -> Result<(), String> {
        let (ours, theirs) = (self.expected, self.found);
        let differs = || {
            format!(
                "`{path}` is `{}` there, and `{}` here",
                theirs.name(found),
                ours.name(expected)
            )
        };
        let (here, there) = (&ours[expected], &theirs[found]);
        if fixed_name(here) != fixed_name(there) {
            return Err(differs());
        }
        // The root and every block are aligned to 8 anyway.
        if (here.size, here.align.max(8)) != (there.size, there.align.max(8)) {
            self.consequence.get_or_insert_with(|| {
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
                self.consequence.get_or_insert_with(moved);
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
