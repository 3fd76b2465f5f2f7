//! Values stored in files that are read in place.
//!
//! ```
//! use rookscope_core::{Array, Image, Reflect, image};
//!
//! #[derive(Reflect)]
//! #[repr(C)]
//! struct Level { tiles: Array<i32> }
//!
//! # let path = std::env::temp_dir().join(format!("level-{}.img", std::process::id()));
//! image::write(&path, &Level { tiles: Array::from([1, 2]) })?;
//! let mut image = Image::<Level>::load(&path)?;
//! image.edit().field(|level| &level.tiles).make_mut().push(3);
//! assert_eq!(image.root().tiles, [1, 2, 3]);
//! # std::fs::remove_file(&path).unwrap();
//! # Ok::<(), image::Error>(())
//! ```

pub(crate) mod backing;
mod compare;
mod edit;
mod encoding;
mod error;
mod file;
pub(crate) mod format;
pub(crate) mod parts;
pub(crate) mod reflect;
pub(crate) mod types;
mod validator;
mod writer;

pub use edit::Edit;
pub use error::{Error, ErrorKind};

use crate::Reflect;
use backing::Backing;
use edit::EditedPlaces;
use format::Outline;
use reflect::{Validator, Writer};
use std::marker::PhantomData;
use std::path::Path;
use std::{fmt, ptr};
use types::TypeTable;

/// The image of `root`. Values with equal histories give equal bytes.
pub fn to_bytes<T: Reflect>(root: &T) -> Result<Vec<u8>, Error> {
    Writer::image_of(root)
}

/// Writes the image of `root` to a file. The file is replaced whole or not at all, and an image that
/// is mapped from the old one stays as it is.
pub fn write<T: Reflect>(path: impl AsRef<Path>, root: &T) -> Result<(), Error> {
    let path = path.as_ref();
    to_bytes(root)
        .and_then(|bytes| Ok(file::replace(path, &bytes)?))
        .map_err(|error| error.in_file(path))
}

/// An image in memory, whose root is a `T`.
pub struct Image<T> {
    /// The root's address, with exposed provenance.
    root: usize,
    // Dropped before the backing, which it points into.
    edited: EditedPlaces,
    _backing: backing::Hold,
    /// Invariant, as `&mut T` is.
    root_type: PhantomData<*mut T>,
}

// SAFETY: an image owns a `T`, parts of which clones of a `Shared` in it may read.
unsafe impl<T: Send + Sync> Send for Image<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Send + Sync> Sync for Image<T> {}

impl<T: Reflect> Image<T> {
    /// Copies a file to the heap and validates it. Any file gives a valid value or an error.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (path, types) = (path.as_ref(), TypeTable::of::<T>());
        file::read(path, types.align())
            .and_then(|backing| Self::open(backing, types, true))
            .map_err(|error| error.in_file(path))
    }

    /// Like [`load`](Self::load), from bytes in memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let types = TypeTable::of::<T>();
        Self::open(Backing::copy_of(bytes, types.align())?, types, true)
    }

    /// Maps a file and validates it, without copying.
    ///
    /// # Safety
    /// Nothing changes or truncates the file while the image, or a clone of a
    /// [`Shared`](crate::Shared) in it, lives. To replace it with [`write()`] is safe.
    pub unsafe fn map(path: impl AsRef<Path>) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        unsafe { Self::map_file(path.as_ref(), true) }
    }

    /// Maps a file in constant time. It checks the file's size and type, but not its values.
    ///
    /// # Safety
    /// As for [`map`](Self::map), and that would accept the file.
    pub unsafe fn map_unchecked(path: impl AsRef<Path>) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        unsafe { Self::map_file(path.as_ref(), false) }
    }

    /// # Safety
    /// As for `map`, or without `validate`, for `map_unchecked`.
    unsafe fn map_file(path: &Path, validate: bool) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        unsafe { file::map(path) }
            .and_then(|backing| Self::open(backing, TypeTable::of::<T>(), validate))
            .map_err(|error| error.in_file(path))
    }

    fn open(mut backing: Backing, types: TypeTable, validate: bool) -> Result<Self, Error> {
        let (start, len) = backing.expose();
        // SAFETY: the backing has `len` initialised bytes, which nothing writes to meanwhile.
        let outline = Outline::read_as(unsafe { std::slice::from_raw_parts(start, len) }, types)?;
        let root = start.wrapping_add(outline.root);
        if validate {
            // SAFETY: the type is the table's, so the outline has found a `T` to fit at the root and
            // the backing is aligned for all that it holds.
            unsafe {
                let mut validator =
                    Validator::new(start, outline.root + size_of::<T>()..outline.blocks_end);
                T::validate(root.cast(), &mut validator)?;
            }
        }
        Ok(Image {
            root: root.addr(),
            edited: EditedPlaces::within(start.addr()..start.addr() + len),
            _backing: backing.register(),
            root_type: PhantomData,
        })
    }

    /// The root: the very type that was written, with the edits so far.
    #[inline]
    pub fn root(&self) -> &T {
        // SAFETY: the root is valid, and lives as long as the backing.
        unsafe { &*ptr::with_exposed_provenance(self.root) }
    }

    /// A handle for changing the value in memory. The file is never changed.
    pub fn edit(&mut self) -> Edit<'_, T> {
        // SAFETY: the root is valid, and borrowed exclusively with the image.
        unsafe { Edit::new(self.root, &mut self.edited) }
    }
}

impl<T: Reflect + fmt::Debug> fmt::Debug for Image<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Image").field(self.root()).finish()
    }
}
