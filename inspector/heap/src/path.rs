//! The name of a value, kept as steps until it is printed.

use rookscope_values::{Inspector, Value};
use std::fmt;
use std::sync::Arc;

/// The way to a value. It displays as an expression that `print` accepts, such as `users["ada"].cart`.
///
/// Paths share their beginnings, so the names of a million items cost one step each.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Path(Arc<(Option<Path>, PathStep, Label)>);

/// A name with more characters than this is hard to read in a table.
pub(crate) const LONG_NAME: usize = 80;

/// What stands for a path in [`Path::key`], if its own text has an address in it.
type Label = Option<Box<str>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PathStep {
    /// Starts at a variable.
    Variable(Box<str>),
    /// Starts at an object: `(*(T*)0x10)`. An address that is not mapped may be any bytes of the program.
    Object {
        pointer_type: Box<str>,
        address: u64,
        is_mapped: bool,
    },
    /// Starts at an address: `(T*)0x10`.
    Pointer {
        target_type: Box<str>,
        address: u64,
    },
    Member(Box<str>),
    Index(u64),
    /// An item of a map, by its position: `[#3]`.
    Position(u64),
    /// An item of a map, by its key as a literal. This is data of the program.
    Key(Box<str>),
    /// Every item: `[*]`. A path with this step is not an expression.
    AllItems,
    Dereference,
}

impl Path {
    pub(crate) fn variable(name: &str) -> Self {
        Self(Arc::new((None, PathStep::Variable(name.into()), None)))
    }

    /// A pointer to `target_type` with the value `address`.
    pub(crate) fn pointer(target_type: &str, address: u64) -> Self {
        Self(Arc::new((None, PathStep::Pointer { target_type: target_type.into(), address }, None)))
    }

    /// The word at `address`, read as a pointer.
    pub(crate) fn word(address: u64) -> Self {
        Self::pointer("void*", address).then(PathStep::Dereference)
    }

    /// Whether this is a [`Self::word`].
    pub(crate) fn is_word(&self) -> bool {
        matches!(&*self.0, (Some(before), PathStep::Dereference, _) if matches!(before.0.1, PathStep::Pointer { .. }))
    }

    /// Names a value by its type and address, if it has an address.
    pub(crate) fn object(inspector: &Inspector, value: &Value) -> Option<Self> {
        let (symbols, address) = (inspector.symbols(), value.address()?);
        let pointer = symbols.type_name(symbols.pointer_to(value.ty));
        // A cast is written as in C++, for Rust's types too.
        let pointer_type = match pointer.starts_with('*') {
            true => format!("{}*", symbols.type_name(value.ty)).into(),
            false => pointer.into(),
        };
        let is_mapped = inspector.target().region_at(address).is_some();
        Some(Self(Arc::new((None, PathStep::Object { pointer_type, address, is_mapped }, None))))
    }

    pub(crate) fn then(&self, step: PathStep) -> Self {
        Self(Arc::new((Some(self.clone()), step, None)))
    }

    /// The same path, which `label` stands for in every run of the program.
    pub(crate) fn labelled(&self, label: String) -> Self {
        Self(Arc::new((self.0.0.clone(), self.0.1.clone(), Some(label.into()))))
    }

    pub(crate) fn label(&self) -> Option<&str> {
        self.0.2.as_deref()
    }

    fn ancestry(&self) -> impl Iterator<Item = &(Option<Path>, PathStep, Label)> {
        std::iter::successors(Some(&*self.0), |last| last.0.as_ref().map(|before| &*before.0))
    }

    pub(crate) fn steps(&self) -> usize {
        self.ancestry().count()
    }

    /// A text without addresses, by which the same owner is found in another dump.
    pub(crate) fn key(&self) -> String {
        self.key_with(|item| item)
    }

    /// As [`Self::key`], but the same for all the items of a container.
    pub(crate) fn key_of_all_items(&self) -> String {
        self.key_with(|_| "[*]".into())
    }

    fn key_with(&self, item: impl Fn(String) -> String) -> String {
        let mut pieces = Vec::new();
        for (_, step, label) in self.ancestry() {
            pieces.push(match (label, step) {
                (Some(label), _) => label.to_string(),
                (_, PathStep::Variable(name)) => name.to_string(),
                (_, PathStep::Object { pointer_type: name, .. })
                | (_, PathStep::Pointer { target_type: name, .. }) => format!("({name})"),
                (_, PathStep::Member(name)) => format!(".{name}"),
                (_, PathStep::Index(at) | PathStep::Position(at)) => item(format!("[#{at}]")),
                (_, PathStep::Key(key)) => item(format!("[{key}]")),
                (_, PathStep::AllItems) => "[*]".into(),
                // Whether an object is named by its pointer depends on whether it is shared.
                (_, PathStep::Dereference) => continue,
            });
            if label.is_some() {
                break;
            }
        }
        pieces.into_iter().rev().collect()
    }

    /// This path with `[*]` for each step to an item in which it differs from `other`.
    pub(crate) fn merged(&self, other: &Path) -> Path {
        let ((before, step, label), (others, other_step, _)) = (&*self.0, &*other.0);
        let before = before.as_ref().map(|it| others.as_ref().map_or(it.clone(), |o| it.merged(o)));
        let is_item = matches!(step, PathStep::Index(_) | PathStep::Position(_) | PathStep::Key(_));
        let step = if is_item && step != other_step { PathStep::AllItems } else { step.clone() };
        Self(Arc::new((before, step, label.clone())))
    }

    /// The path with `…` in place of each key, so that it holds no data of the program.
    pub fn without_keys(&self) -> String {
        Printed { path: self, has_keys: false, has_addresses: true }.to_string()
    }

    /// The path with `0x…` in place of its address, to name all the paths that differ only in that.
    pub(crate) fn without_addresses(&self) -> String {
        Printed { path: self, has_keys: true, has_addresses: false }.to_string()
    }

    /// This path, or the type and address of `value` if the path is too long to read. The key stays.
    pub(crate) fn or_shorter(self, inspector: &Inspector, value: &Value) -> Self {
        let length = self.to_string().len();
        let short = (length > LONG_NAME).then(|| Self::object(inspector, value)).flatten();
        match short.filter(|short| 2 * short.to_string().len() < length) {
            Some(short) => short.labelled(self.key()),
            None => self,
        }
    }
}

#[derive(Clone, Copy)]
struct Printed<'a> {
    path: &'a Path,
    has_keys: bool,
    has_addresses: bool,
}

impl fmt::Display for Printed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let printed = |path| Printed { path, ..*self };
        // Writes the left side of `.`, `->` or `[]`, all of which bind tighter than `*` and a cast.
        let operand = |path: Option<&Path>, f: &mut fmt::Formatter| {
            let Some(path) = path else { return Ok(()) };
            let text = Printed { path, ..*self };
            match path.0.1 {
                PathStep::Dereference | PathStep::Pointer { .. } => write!(f, "({text})"),
                _ => text.fmt(f),
            }
        };
        let (before, step) = (self.path.0.0.as_ref(), &self.path.0.1);
        match step {
            PathStep::Variable(name) => f.write_str(name),
            PathStep::Object { pointer_type, .. } if !self.has_addresses => {
                write!(f, "(*({pointer_type})0x…)")
            }
            PathStep::Pointer { target_type, .. } if !self.has_addresses => {
                write!(f, "({target_type}*)0x…")
            }
            PathStep::Object { pointer_type, is_mapped: false, .. } if !self.has_keys => {
                write!(f, "(*({pointer_type})…)")
            }
            PathStep::Object { pointer_type, address, .. } => {
                write!(f, "(*({pointer_type}){address:#x})")
            }
            PathStep::Pointer { target_type, address } => write!(f, "({target_type}*){address:#x}"),
            PathStep::Dereference => before.map_or(Ok(()), |it| write!(f, "*{}", printed(it))),
            PathStep::Member(name) => match before.map(|path| &*path.0) {
                Some((pointer, PathStep::Dereference, _)) => {
                    operand(pointer.as_ref(), f).and_then(|()| write!(f, "->{name}"))
                }
                _ => operand(before, f).and_then(|()| write!(f, ".{name}")),
            },
            PathStep::Index(index) => operand(before, f).and_then(|()| write!(f, "[{index}]")),
            PathStep::Position(at) => operand(before, f).and_then(|()| write!(f, "[#{at}]")),
            PathStep::AllItems => operand(before, f).and_then(|()| f.write_str("[*]")),
            PathStep::Key(key) => {
                operand(before, f)?;
                write!(f, "[{}]", if self.has_keys { key } else { "…" })
            }
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Printed { path: self, has_keys: true, has_addresses: true }.fmt(f)
    }
}

impl serde::Serialize for Path {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::PathStep::*;
    use super::*;

    fn path(start: Path, steps: impl IntoIterator<Item = PathStep>) -> Path {
        steps.into_iter().fold(start, |path, step| path.then(step))
    }

    #[test]
    fn keys_go_and_indexes_and_positions_stay() {
        let steps = [Key("\"a]b\"".into()), Member("cart".into()), Index(2), Position(3)];
        let path = path(Path::variable("users"), steps).then(Key("42".into()));
        assert_eq!(path.to_string(), "users[\"a]b\"].cart[2][#3][42]");
        assert_eq!(path.without_keys(), "users[…].cart[2][#3][…]");
    }

    #[test]
    fn a_dereference_binds_as_in_cpp() {
        let text = |steps: &[PathStep]| path(Path::variable("p"), steps.to_vec()).to_string();
        assert_eq!(text(&[Dereference, Member("x".into())]), "p->x");
        assert_eq!(text(&[Dereference, Dereference, Member("x".into())]), "(*p)->x");
        assert_eq!(text(&[Dereference, Index(1), Dereference]), "*(*p)[1]");
        assert_eq!(Path::word(16).to_string(), "*(void**)0x10");
    }
}
