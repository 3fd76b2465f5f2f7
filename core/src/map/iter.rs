use super::{Map, Pair};
use crate::table::Cursor;

/// The iterator of [`Map::iter`].
pub struct Iter<'a, K, V> {
    map: &'a Map<K, V>,
    cursor: Cursor,
}

/// The iterator of [`Map::iter_mut`].
pub struct IterMut<'a, K, V> {
    map: &'a mut Map<K, V>,
    cursor: Cursor,
}

/// The iterator of [`Map::drain`].
pub struct Drain<'a, K, V> {
    map: &'a mut Map<K, V>,
    cursor: Cursor,
}

/// An iterator that owns a [`Map`]'s entries.
pub struct IntoIter<K, V> {
    map: Map<K, V>,
    cursor: Cursor,
}

/// The iterator of [`Map::keys`].
pub struct Keys<'a, K, V>(Iter<'a, K, V>);
/// The iterator of [`Map::values`].
pub struct Values<'a, K, V>(Iter<'a, K, V>);
/// The iterator of [`Map::values_mut`].
pub struct ValuesMut<'a, K, V>(IterMut<'a, K, V>);
/// The iterator of [`Map::into_keys`].
pub struct IntoKeys<K, V>(IntoIter<K, V>);
/// The iterator of [`Map::into_values`].
pub struct IntoValues<K, V>(IntoIter<K, V>);

impl<K, V> Map<K, V> {
    /// The keys with their values.
    #[inline]
    pub fn iter(&self) -> Iter<'_, K, V> {
        Iter { cursor: self.raw.cursor(), map: self }
    }

    /// The keys with their values, for writing.
    pub fn iter_mut(&mut self) -> IterMut<'_, K, V> {
        store_destructor!(self.raw, Pair<K, V>);
        IterMut { cursor: self.raw.cursor(), map: self }
    }

    /// Removes and yields all entries. Those not taken are dropped with the iterator.
    pub fn drain(&mut self) -> Drain<'_, K, V> {
        Drain { cursor: self.raw.cursor(), map: self }
    }

    /// The keys.
    pub fn keys(&self) -> Keys<'_, K, V> {
        Keys(self.iter())
    }

    /// The values.
    pub fn values(&self) -> Values<'_, K, V> {
        Values(self.iter())
    }

    /// The values, for writing.
    pub fn values_mut(&mut self) -> ValuesMut<'_, K, V> {
        ValuesMut(self.iter_mut())
    }

    /// The keys, by value.
    pub fn into_keys(self) -> IntoKeys<K, V> {
        IntoKeys(self.into_iter())
    }

    /// The values, by value.
    pub fn into_values(self) -> IntoValues<K, V> {
        IntoValues(self.into_iter())
    }
}

impl<K, V> IntoIterator for Map<K, V> {
    type Item = (K, V);
    type IntoIter = IntoIter<K, V>;

    fn into_iter(mut self) -> IntoIter<K, V> {
        store_destructor!(self.raw, Pair<K, V>);
        IntoIter { cursor: self.raw.cursor(), map: self }
    }
}

macro_rules! slot_iterator {
    ([$($generics:tt)*] $Name:ident, $Item:ty, |$map:ident, $slot:ident| $item:expr) => {
        impl<$($generics)*> Iterator for $Name<$($generics)*> {
            type Item = $Item;

            #[inline]
            fn next(&mut self) -> Option<$Item> {
                let $map = &mut self.map;
                // SAFETY: the iterator borrows or owns the map as its items need, and the cursor
                // gives each full slot once.
                unsafe {
                    let $slot = self.cursor.next(&$map.raw)?;
                    Some($item)
                }
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.cursor.remaining, Some(self.cursor.remaining))
            }
        }

        exact_iterator!([$($generics)*] $Name);
    };
}

slot_iterator!(['a, K, V] Iter, (&'a K, &'a V), |map, slot| {
    let pair = &*map.pair(slot);
    (&pair.key, &pair.value)
});
slot_iterator!(['a, K, V] IterMut, (&'a K, &'a mut V), |map, slot| {
    let pair = &mut *map.pair(slot);
    (&pair.key, &mut pair.value)
});
slot_iterator!(['a, K, V] Drain, (K, V), |map, slot| map.take(slot));
slot_iterator!([K, V] IntoIter, (K, V), |map, slot| map.take(slot));

mapped_iterator!(['a, K, V] Keys, &'a K, |(key, _)| key);
mapped_iterator!(['a, K, V] Values, &'a V, |(_, value)| value);
mapped_iterator!(['a, K, V] ValuesMut, &'a mut V, |(_, value)| value);
mapped_iterator!([K, V] IntoKeys, K, |(key, _)| key);
mapped_iterator!([K, V] IntoValues, V, |(_, value)| value);
iterate_by_reference!([K, V] Map<K, V>, Iter<'a, K, V>, IterMut<'a, K, V>);

impl<K, V> Drop for Drain<'_, K, V> {
    fn drop(&mut self) {
        self.map.clear();
    }
}

impl<K, V> Clone for Iter<'_, K, V> {
    fn clone(&self) -> Self {
        Iter { map: self.map, cursor: self.cursor.clone() }
    }
}

impl<K, V> Clone for Keys<'_, K, V> {
    fn clone(&self) -> Self {
        Keys(self.0.clone())
    }
}

impl<K, V> Clone for Values<'_, K, V> {
    fn clone(&self) -> Self {
        Values(self.0.clone())
    }
}
