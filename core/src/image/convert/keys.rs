//! Lets derived code use a type's `StableHash` and `PartialEq` if it has them, without a bound.
//!
//! `<TraitsOf<T>>::HASH` names the inherent constant if its bound is known to hold for `T`, and
//! otherwise the constant of `LacksTrait`.

use crate::{StableHash, StableHasher};
use std::marker::PhantomData;

/// Marks a generic type that derives `StableHash`, whatever its arguments are.
pub trait HashesItsFields {}

/// Says, through its constants, which traits `T` is known to have.
#[derive(Debug)]
pub struct TraitsOf<T>(PhantomData<T>);

#[allow(missing_docs)]
impl<T: StableHash> TraitsOf<T> {
    pub const HASH: Option<fn(&T, &mut StableHasher)> = Some(T::stable_hash);
}

#[allow(missing_docs)]
impl<T: PartialEq> TraitsOf<T> {
    pub const EQUALS: Option<fn(&T, &T) -> bool> = Some(T::eq);
}

#[allow(missing_docs)]
impl<T: HashesItsFields> TraitsOf<T> {
    pub const HASHES_ITS_FIELDS: bool = true;
}

/// The answers for a type that lacks the trait in question.
#[allow(missing_docs)]
pub trait LacksTrait<T> {
    const HASH: Option<fn(&T, &mut StableHasher)> = None;
    const EQUALS: Option<fn(&T, &T) -> bool> = None;
    const HASHES_ITS_FIELDS: bool = false;
}

impl<T> LacksTrait<T> for TraitsOf<T> {}
