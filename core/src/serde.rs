//! Each container has the same serde form as its `std` counterpart.

use crate::{Array, Buffer, Deque, Map, Optional, Set, Shared, StableHash, String, Unique};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};
use std::fmt;
use std::marker::PhantomData;

/// Builds a `C` one element at a time, so that no length in the input sizes a block.
struct Collect<C>(PhantomData<C>);

macro_rules! sequences {
    ($($Name:ident [$($bounds:tt)*] $add:ident),*) => {$(
        impl<T: Serialize> Serialize for $Name<T> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq(self)
            }
        }

        impl<'de, T: Deserialize<'de> $($bounds)*> Visitor<'de> for Collect<$Name<T>> {
            type Value = $Name<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a sequence")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<$Name<T>, A::Error> {
                let mut values = $Name::new();
                while let Some(value) = input.next_element()? {
                    values.try_reserve(1).map_err(A::Error::custom)?;
                    values.$add(value);
                }
                Ok(values)
            }
        }

        impl<'de, T: Deserialize<'de> $($bounds)*> Deserialize<'de> for $Name<T> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_seq(Collect::<Self>(PhantomData))
            }
        }
    )*};
}

sequences!(Array [] push, Deque [] push_back, Set [+ StableHash + Eq] insert);

impl<K: Serialize, V: Serialize> Serialize for Map<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self)
    }
}

impl<'de, K: Deserialize<'de> + StableHash + Eq, V: Deserialize<'de>> Visitor<'de>
    for Collect<Map<K, V>>
{
    type Value = Map<K, V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Map<K, V>, A::Error> {
        let mut map = Map::new();
        while let Some((key, value)) = input.next_entry()? {
            map.try_reserve(1).map_err(A::Error::custom)?;
            map.insert(key, value);
        }
        Ok(map)
    }
}

impl<'de, K: Deserialize<'de> + StableHash + Eq, V: Deserialize<'de>> Deserialize<'de>
    for Map<K, V>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Collect::<Self>(PhantomData))
    }
}

macro_rules! as_contents {
    ($([$($T:ident)?] $Type:ty, $Contents:ty;)*) => {$(
        impl<$($T: Serialize)?> Serialize for $Type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                (**self).serialize(serializer)
            }
        }

        impl<'de, $($T: Deserialize<'de>)?> Deserialize<'de> for $Type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <$Contents>::deserialize(deserializer).map(Self::from)
            }
        }
    )*};
}

as_contents! {
    [] String, std::string::String;
    [T] Buffer<T>, Array<T>;
    [T] Unique<T>, T;
    [T] Shared<T>, T;
}

impl<T: Serialize> Serialize for Optional<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_ref().serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Optional<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Option::deserialize(deserializer).map(Self::from)
    }
}
