//! All the layouts that there are, and which of them match a type.
//!
//! The [`Catalog`] holds the user's layouts, and loads a [`builtin`] library when a type first
//! needs it. For a type it lists each [`MatchingLayout`], in the order in which to try them. It
//! also stores the layouts once they are bound, so that a [`Value`](crate::Value) can name one by
//! number.

pub mod builtin;
mod libraries;
mod matching;
mod superseded;

pub(crate) use matching::{LayoutSet, MatchingLayout, Origin, Subject};
pub use superseded::Superseded;

use std::sync::{Arc, Mutex};

use rookscope_schema::plan::Plan;

use crate::base::{LayoutId, lock};
use crate::bound::BoundLayout;
use crate::types::Types;

/// The layouts, before and after they are bound.
pub(crate) struct Catalog {
    pub(crate) types: Arc<Types>,
    pub(crate) user: LayoutSet,
    pub(crate) superseded: Superseded,
    /// For each built-in library, whether its layouts are used.
    is_on: Vec<bool>,
    bound: boxcar::Vec<BoundLayout>,
    /// The names of the views. A format holds a position here, plus one.
    views: Mutex<Vec<String>>,
}

impl Catalog {
    pub(crate) fn new(types: Arc<Types>, user: Plan, is_on: Vec<bool>) -> Self {
        let superseded = Superseded::among(user.layouts.iter().flat_map(|it| &it.patterns));
        let user = LayoutSet::new(user, false);
        Catalog {
            types,
            user,
            superseded,
            is_on,
            bound: boxcar::Vec::new(),
            views: Mutex::default(),
        }
    }

    /// Keeps a bound layout for as long as the catalog lives.
    pub(crate) fn keep(&self, layout: BoundLayout) -> LayoutId {
        self.bound.push(layout) as LayoutId
    }

    #[inline]
    pub(crate) fn bound(&self, id: LayoutId) -> &BoundLayout {
        &self.bound[id as usize]
    }

    /// The number by which a [`Format`](crate::Format) names a view.
    pub(crate) fn view_number(&self, name: &str) -> u16 {
        let mut views = lock(&self.views);
        let position = views.iter().position(|known| known == name).unwrap_or_else(|| {
            views.push(name.to_owned());
            views.len() - 1
        });
        u16::try_from(position + 1).unwrap_or(0)
    }

    /// The name of any view but the default one.
    pub(crate) fn view_name(&self, number: u16) -> String {
        lock(&self.views)[usize::from(number) - 1].clone()
    }
}
