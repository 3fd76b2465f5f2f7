//! Which tag is current on a thread.
//!
//! The open scopes form a linked list: each `TagScope` remembers the scope that was current before
//! it. One that ends while a newer one is open cannot reach that one's link, so it is noted in
//! `ENDED_EARLY`, and skipped when its turn comes. Scopes that end in order allocate nothing.

use super::tag::Tag;
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

#[derive(Clone, Copy, Debug)]
struct Scope {
    /// Unique on its thread. Zero stands for no scope.
    id: u64,
    tag: Tag,
}

// None of these has a destructor, which would keep a dynamic library from being unloaded.
thread_local! {
    static CURRENT: Cell<Scope> = const { Cell::new(Scope { id: 0, tag: Tag::UNTAGGED }) };
    static LAST_ID: Cell<u64> = const { Cell::new(0) };
    /// The id of each scope that ended out of order, with the scope before it.
    static ENDED_EARLY: RefCell<ManuallyDrop<Vec<(u64, Scope)>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

#[inline]
pub(super) fn current_tag() -> Tag {
    CURRENT.get().tag
}

/// Keeps a tag current on this thread until it is dropped. See [`Tag::enter`].
#[derive(Debug)]
#[must_use = "the tag is current only until this is dropped"]
pub struct TagScope {
    id: u64,
    previous: Scope,
    not_send: PhantomData<*const ()>,
}

impl TagScope {
    #[inline]
    pub(super) fn enter(tag: Tag) -> TagScope {
        let id = LAST_ID.get() + 1;
        LAST_ID.set(id);
        TagScope { id, previous: CURRENT.replace(Scope { id, tag }), not_send: PhantomData }
    }

    /// Ends this scope when it, or another that is still noted in `ended`, ends out of order.
    #[cold]
    fn end_out_of_order(&self, ended: &mut Vec<(u64, Scope)>) {
        let (current, mut previous) = (CURRENT.get(), self.previous);
        while let Some(position) = ended.iter().rposition(|&(id, _)| id == previous.id) {
            previous = ended.remove(position).1;
        }
        if current.id == self.id {
            CURRENT.set(previous);
        } else {
            // The list's own memory must not count under the user's tag.
            CURRENT.set(Scope { tag: Tag::UNTAGGED, ..current });
            ended.push((self.id, previous));
            CURRENT.set(current);
        }
        if ended.is_empty() {
            ended.shrink_to_fit();
        }
    }
}

impl Drop for TagScope {
    #[inline]
    fn drop(&mut self) {
        if CURRENT.get().id == self.id && ENDED_EARLY.with_borrow(|ended| ended.is_empty()) {
            CURRENT.set(self.previous);
        } else {
            ENDED_EARLY.with_borrow_mut(|ended| self.end_out_of_order(ended));
        }
    }
}
