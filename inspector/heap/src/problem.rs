//! Something in the target that is corrupt.

use crate::Path;
use rookscope_values::Message;
use serde::ser::{Serialize, SerializeStruct, Serializer};

/// What sort of thing is corrupt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// A value contradicts its layout.
    CorruptValue,
    /// A value owns memory that was freed.
    OwnsFreedMemory,
    /// The header that a layout's allocator keeps before a block is damaged.
    DamagedHeader,
    /// One of malloc's own structures is damaged.
    DamagedMalloc,
}

/// One corrupt value, header or structure of malloc.
#[derive(Clone, Debug)]
pub struct Problem {
    pub kind: ProblemKind,
    /// Where it is. `None` if it is in a register, or behind a pointer that leads nowhere.
    pub address: Option<u64>,
    pub path: Path,
    pub message: Message,
}

impl Problem {
    /// A problem in memory that has no name but its address.
    pub(crate) fn at(kind: ProblemKind, address: u64, message: Message) -> Self {
        Self { kind, address: Some(address), path: Path::pointer("void", address), message }
    }
}

impl Serialize for Problem {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Problem", 4)?;
        fields.serialize_field("path", &self.path)?;
        fields.serialize_field("message", self.message.as_str())?;
        fields.serialize_field("kind", &self.kind)?;
        fields.serialize_field("address", &self.address.map(|address| format!("{address:#x}")))?;
        fields.end()
    }
}
