//! What each block holds.

use crate::allocators::blocks::{Node, filled};
use rookscope_symbols::TypeId;

/// How a block's type relates to its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    /// It holds an object of the type.
    Object,
    /// It holds the items or text of a container of the type.
    Items,
    /// It holds an unknown number of the type, which is a kind of character.
    Characters,
}

/// What one block holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Content {
    pub(crate) ty: TypeId,
    pub(crate) form: Form,
    /// How far into the payload the object starts, if that is near enough to be recorded.
    pub(crate) offset: Option<u8>,
    /// Whether no typed path reaches the block, so that the type comes from what is in it.
    pub(crate) is_inferred: bool,
    /// Whether the type may describe only a part of the block, so that a better one replaces it.
    pub(crate) is_partial: bool,
}

impl Content {
    #[inline]
    pub(crate) fn of(ty: TypeId, form: Form) -> Self {
        Self { ty, form, offset: Some(0), is_inferred: false, is_partial: false }
    }

    #[inline]
    pub(crate) fn object(ty: TypeId, offset: u64) -> Self {
        let offset = u8::try_from(offset).ok().filter(|&offset| offset != u8::MAX);
        Self { offset, ..Self::of(ty, Form::Object) }
    }
}

const FORM: u8 = 3;
const INFERRED: u8 = 4;
const PARTIAL: u8 = 8;

/// The [`Content`] of every block, in flat arrays. Pages that hold only zeros take no memory.
#[derive(Default)]
pub(crate) struct Contents {
    /// `void` where the type is not known.
    types: Vec<TypeId>,
    flags: Vec<u8>,
    offsets: Vec<u8>,
}

impl Contents {
    pub(crate) fn new(blocks: usize) -> Self {
        Self {
            types: filled(TypeId::VOID, blocks),
            flags: vec![0; blocks],
            offsets: vec![0; blocks],
        }
    }

    #[inline]
    pub(crate) fn get(&self, block: Node) -> Option<Content> {
        let ty = *self.types.get(block as usize).filter(|&&ty| ty != TypeId::VOID)?;
        let flags = self.flags[block as usize];
        Some(Content {
            ty,
            form: [Form::Object, Form::Items, Form::Characters][usize::from(flags & FORM)],
            offset: Some(self.offsets[block as usize]).filter(|&offset| offset != u8::MAX),
            is_inferred: flags & INFERRED != 0,
            is_partial: flags & PARTIAL != 0,
        })
    }

    /// Records what a block holds, unless something as good is known.
    #[inline(always)]
    pub(crate) fn offer(&mut self, block: Node, content: Content) {
        let at = block as usize;
        if self.types[at] != TypeId::VOID && (content.is_partial || self.flags[at] & PARTIAL == 0) {
            return;
        }
        self.types[at] = content.ty;
        self.flags[at] = content.form as u8
            | if content.is_inferred { INFERRED } else { 0 }
            | if content.is_partial { PARTIAL } else { 0 };
        if content.offset != Some(0) {
            self.offsets[at] = content.offset.unwrap_or(u8::MAX);
        }
    }
}
