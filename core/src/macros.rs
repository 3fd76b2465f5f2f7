//! The methods and traits that several containers have in the same form.

/// Makes a container's raw storage drop its elements as `$Element`s. Every method that stores an
/// element, or lends one by `&mut`, must do this first: see `destructor.rs`. It is a macro so that a
/// debug build has no code for elements that need no dropping.
macro_rules! store_destructor {
    ($raw:expr, $Element:ty) => {
        if const { std::mem::needs_drop::<$Element>() } {
            $raw.storage.destructor.set($crate::destructor::drop_elements::<$Element>);
        }
    };
}

/// Constructors and reservation, for a type with `new` and, at the given path, `try_reserve`,
/// `shrink_to` and `storage`.
macro_rules! capacity_methods {
    ($($raw:ident).+ $(, $keys:expr)?) => {
        /// An empty container with room for `capacity` elements on the heap.
        pub fn with_capacity(capacity: usize) -> Self {
            Self::with_capacity_in(capacity, &$crate::Allocator::HEAP)
        }

        /// An empty container with room for `capacity` elements in `allocator`, where it also grows.
        pub fn with_capacity_in(capacity: usize, allocator: &$crate::Allocator) -> Self {
            let mut container = Self::new();
            container.reserve_in(capacity, allocator);
            container
        }

        /// An empty container that will grow in `allocator`. Unless that is the heap, it takes a small
        /// block at once, because the block is what remembers the allocator.
        pub fn new_in(allocator: &$crate::Allocator) -> Self {
            Self::with_capacity_in(0, allocator)
        }

        /// Makes room for `additional` more elements.
        ///
        /// # Panics
        /// Past `i32::MAX` elements, or if the allocator has no room; as does all that adds elements.
        #[inline]
        #[track_caller]
        pub fn reserve(&mut self, additional: usize) {
            if let Err(error) = self.try_reserve(additional) {
                error.panic()
            }
        }

        /// Like [`reserve`](Self::reserve), but returns the error and leaves the contents as they were.
        #[inline]
        pub fn try_reserve(&mut self, additional: usize) -> Result<(), $crate::AllocError> {
            self.$($raw).+.try_reserve(additional, None $(, $keys)?)
        }

        /// Makes room for `additional` more elements in `allocator`, and moves the container there if
        /// it is elsewhere. It keeps its tag. Containers inside the elements stay where they are.
        #[track_caller]
        pub fn reserve_in(&mut self, additional: usize, allocator: &$crate::Allocator) {
            if let Err(error) = self.try_reserve_in(additional, allocator) {
                error.panic()
            }
        }

        /// Like [`reserve_in`](Self::reserve_in), but returns the error.
        pub fn try_reserve_in(
            &mut self,
            additional: usize,
            allocator: &$crate::Allocator,
        ) -> Result<(), $crate::AllocError> {
            self.$($raw).+.try_reserve(additional, Some(allocator) $(, $keys)?)
        }

        /// Gives back what unused capacity it can. The container stays in its allocator.
        pub fn shrink_to_fit(&mut self) {
            self.shrink_to(0);
        }

        /// Like [`shrink_to_fit`](Self::shrink_to_fit), but keeps room for `capacity` elements.
        pub fn shrink_to(&mut self, capacity: usize) {
            self.$($raw).+.shrink_to(capacity $(, $keys)?);
        }
    };
}

/// `from_iter_in`, for a type that has `with_capacity_in` and can be extended with these items.
macro_rules! from_iter_in {
    ($Item:ty) => {
        /// Collects `items` into a container in `allocator`, where it also grows.
        pub fn from_iter_in(
            items: impl IntoIterator<Item = $Item>,
            allocator: &$crate::Allocator,
        ) -> Self {
            let items = items.into_iter();
            let mut container = Self::with_capacity_in(items.size_hint().0, allocator);
            container.extend(items);
            container
        }
    };
}

/// Size and emptiness, for a type with `capacity`, `clear` and `storage` at the given path, and
/// elements of the given type.
macro_rules! size_methods {
    ($($raw:ident).+, $Element:ty) => {
        /// The number of elements.
        #[inline]
        pub const fn len(&self) -> usize {
            self.$($raw).+.storage.len()
        }

        /// Whether there are no elements.
        #[inline]
        pub const fn is_empty(&self) -> bool {
            self.$($raw).+.storage.count == 0
        }

        /// How many elements fit without allocating.
        #[inline]
        pub fn capacity(&self) -> usize {
            self.$($raw).+.capacity()
        }

        /// Drops all elements and keeps the capacity.
        pub fn clear(&mut self) {
            // SAFETY: the elements have this type.
            unsafe { self.$($raw).+.clear(const { $crate::destructor::dropper::<$Element>() }) }
        }

        /// The container's block, which tells its allocator, its tag and whether it is in an image.
        pub fn allocation(&self) -> &$crate::Allocation {
            &self.$($raw).+.storage.allocation
        }
    };
}

/// Implements comparison, hashing, formatting and borrowing by passing them on to the `Deref` target.
macro_rules! delegate_to_target {
    ([$($T:ident)?] $Type:ty, $Target:ty) => {
        impl<$($T: std::fmt::Debug)?> std::fmt::Debug for $Type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(&**self, f)
            }
        }

        impl<$($T: Eq)?> Eq for $Type {}

        #[allow(clippy::non_canonical_partial_ord_impl)]
        impl<$($T: PartialOrd)?> PartialOrd for $Type {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                PartialOrd::partial_cmp(&**self, &**other)
            }
        }

        impl<$($T: Ord)?> Ord for $Type {
            fn cmp(&self, other: &Self) -> std::cmp::Ordering {
                Ord::cmp(&**self, &**other)
            }
        }

        impl<$($T: std::hash::Hash)?> std::hash::Hash for $Type {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::hash::Hash::hash(&**self, state);
            }
        }

        impl<$($T: $crate::StableHash)?> $crate::StableHash for $Type {
            #[inline]
            fn stable_hash(&self, hasher: &mut $crate::StableHasher) {
                $crate::StableHash::stable_hash(&**self, hasher);
            }
        }

        impl<$($T)?> AsRef<$Target> for $Type {
            #[inline]
            fn as_ref(&self) -> &$Target {
                self
            }
        }

        impl<$($T)?> std::borrow::Borrow<$Target> for $Type {
            #[inline]
            fn borrow(&self) -> &$Target {
                self
            }
        }
    };
}

/// Implements `AsMut` and `BorrowMut` for the `Deref` target.
macro_rules! delegate_mut_to_target {
    ([$($T:ident)?] $Type:ty, $Target:ty) => {
        impl<$($T)?> AsMut<$Target> for $Type {
            fn as_mut(&mut self) -> &mut $Target {
                self
            }
        }

        impl<$($T)?> std::borrow::BorrowMut<$Target> for $Type {
            fn borrow_mut(&mut self) -> &mut $Target {
                self
            }
        }
    };
}

/// `IntoIterator` for `&Type` and `&mut Type`, by `iter` and `iter_mut`.
macro_rules! iterate_by_reference {
    ([$($T:ident),+] $Type:ty, $Iter:ty $(, $IterMut:ty)?) => {
        iterate_by_reference!(@one [$($T),+] &'a $Type, $Iter, iter);
        iterate_by_reference!(@one [$($T),+] &'a mut $Type $(, $IterMut, iter_mut)?);
    };
    (@one [$($T:ident),+] $Reference:ty) => {};
    (@one [$($T:ident),+] $Reference:ty, $Iter:ty, $method:ident) => {
        impl<'a, $($T),+> IntoIterator for $Reference {
            type Item = <$Iter as Iterator>::Item;
            type IntoIter = $Iter;

            #[inline]
            fn into_iter(self) -> $Iter {
                self.$method()
            }
        }
    };
}

/// The marker traits and `Debug` of an iterator that knows its length.
macro_rules! exact_iterator {
    ([$($generics:tt)*] $Name:ident) => {
        impl<$($generics)*> ExactSizeIterator for $Name<$($generics)*> {}
        impl<$($generics)*> std::iter::FusedIterator for $Name<$($generics)*> {}

        impl<$($generics)*> std::fmt::Debug for $Name<$($generics)*> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($Name)).field("remaining", &self.len()).finish()
            }
        }
    };
}

/// An iterator that maps the items of its field `0`.
macro_rules! mapped_iterator {
    ([$($generics:tt)*] $Name:ident, $Item:ty, |$inner:pat_param| $item:expr) => {
        impl<$($generics)*> Iterator for $Name<$($generics)*> {
            type Item = $Item;

            #[inline]
            fn next(&mut self) -> Option<$Item> {
                let $inner = self.0.next()?;
                Some($item)
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.0.size_hint()
            }
        }

        exact_iterator!([$($generics)*] $Name);
    };
}

/// Describes a field for an image's type table. It takes the name, offset and type from the struct
/// itself, so that the table cannot disagree with it.
macro_rules! field {
    ($types:expr, $Type:ty, $name:ident) => {
        $crate::image::internals::field(
            $types,
            stringify!($name),
            std::mem::offset_of!($Type, $name),
            |owner: &$Type| &owner.$name,
        )
    };
}

/// Implements the traits that `Unique` and `Shared` both have, beyond `delegate_to_target`.
macro_rules! pointer_traits {
    ($Name:ident) => {
        impl<T: PartialEq> PartialEq for $Name<T> {
            fn eq(&self, other: &Self) -> bool {
                **self == **other
            }
        }

        impl<T: Default> Default for $Name<T> {
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T> From<T> for $Name<T> {
            fn from(value: T) -> Self {
                Self::new(value)
            }
        }

        impl<T: fmt::Display> fmt::Display for $Name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                T::fmt(self, f)
            }
        }

        impl<T> fmt::Pointer for $Name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Pointer::fmt(&self.allocation.as_ptr(), f)
            }
        }
    };
}

/// The items of `Reflect` for a key, from the type's `StableHash` and `PartialEq`.
macro_rules! key_by_own_traits {
    () => {
        #[inline]
        fn reflect_hash(key: &Self, hasher: &mut $crate::StableHasher) -> Option<()> {
            $crate::StableHash::stable_hash(key, hasher);
            Some(())
        }

        #[inline]
        fn reflect_hash_slice(keys: &[Self], hasher: &mut $crate::StableHasher) -> Option<()> {
            <Self as $crate::StableHash>::stable_hash_slice(keys, hasher);
            Some(())
        }

        #[inline]
        fn reflect_eq(left: &Self, right: &Self) -> bool {
            left == right
        }
    };
}

/// The items of `Reflect` for a key that hashes and compares as a slice of `T`.
macro_rules! key_as_slice {
    () => {
        fn reflect_hash(key: &Self, hasher: &mut $crate::StableHasher) -> Option<()> {
            T::reflect_hash_slice(key, hasher)
        }

        fn reflect_eq(left: &Self, right: &Self) -> bool {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| T::reflect_eq(a, b))
        }
    };
}

/// The items of `Reflect` for a key that hashes and compares as the `T` that it points to.
macro_rules! key_as_target {
    () => {
        fn reflect_hash(key: &Self, hasher: &mut $crate::StableHasher) -> Option<()> {
            T::reflect_hash(key, hasher)
        }

        fn reflect_eq(left: &Self, right: &Self) -> bool {
            T::reflect_eq(left, right)
        }
    };
}
