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

// Writing: `describe` builds the root's type table (`types`, `encoding`), `writer` appends the values,
// and `file` replaces the file.
// Opening in place: `backing` keeps the bytes alive, `format` finds the root and the type table,
// `compare` checks the types and `validator` the values. `edit` then copies values out on demand.
// Converting: `convert` builds an ordinary value from an image whose types differ.
// Each type takes part through `reflect::Reflect`, and reports a bad value as an `invalid::Invalid`.
pub(crate) mod backing;
mod compare;
pub(crate) mod convert;
mod describe;
mod edit;
mod encoding;
mod error;
mod file;
pub(crate) mod format;
pub(crate) mod internals;
mod invalid;
pub(crate) mod reflect;
mod std_types;
pub(crate) mod types;
mod validator;
mod writer;

pub use edit::Edit;
pub use error::{Error, ErrorKind};

use crate::{Allocation, Allocator, Reflect};
use backing::{Backing, BackingReference};
use edit::EditedPlaces;
use format::Outline;
use reflect::{Description, Invalid, Validator, Writer};
use std::alloc::Layout;
use std::path::Path;
use std::{fmt, io, ptr};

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

/// Writes the image of `root` to `out`, and flushes that. The image is built in memory first, so
/// nothing is written for a value that cannot be stored.
pub fn write_to<T: Reflect>(mut out: impl io::Write, root: &T) -> Result<(), Error> {
    out.write_all(&to_bytes(root)?)?;
    Ok(out.flush()?)
}

/// Builds an ordinary value from a file that holds a `T`, or an earlier or later version of one. Any
/// file gives a valid value or an error.
///
/// Fields and variants are matched by name, so they may be reordered, removed or added. A new field
/// needs `#[reflect(default)]`, and `#[reflect(alias = "old")]` follows a rename. Integers and floats
/// may widen. Maps and sets are hashed again. Any other change is an error that names its path, and
/// so are a value of a removed variant and two keys that have become equal.
///
/// ```
/// use rookscope_core::{Reflect, image};
///
/// #[derive(Reflect)]
/// #[repr(C)]
/// struct Old { hp: u8, mana: u8 }
///
/// #[derive(Reflect)]
/// #[repr(C)]
/// struct New {
///     #[reflect(default)]
///     armour: u16,
///     #[reflect(alias = "hp")]
///     health: i32,
/// }
///
/// # let path = std::env::temp_dir().join(format!("save-{}.img", std::process::id()));
/// image::write(&path, &Old { hp: 200, mana: 5 })?;
/// let new: New = image::read(&path)?;
/// assert_eq!((new.health, new.armour), (200, 0));
/// # std::fs::remove_file(&path).unwrap();
/// # Ok::<(), image::Error>(())
/// ```
pub fn read<T: Reflect>(path: impl AsRef<Path>) -> Result<T, Error> {
    let path = path.as_ref();
    let converted = file::read(path, 1).and_then(|backing| {
        let backing = backing.register();
        // SAFETY: the file's bytes fill the backing, and nothing else refers to it.
        from_bytes(unsafe { backing.bytes() })
    });
    converted.map_err(|error| error.in_file(path))
}

/// Like [`read`], from bytes in memory, which need no alignment.
pub fn from_bytes<T: Reflect>(bytes: &[u8]) -> Result<T, Error> {
    convert::read_root(bytes)
}

/// Like `include_bytes!`, with the alignment that [`Image::from_static`] needs for any type.
#[macro_export]
macro_rules! include_image {
    ($path:expr $(,)?) => {{
        static IMAGE: &$crate::__private::PageAligned<[::core::primitive::u8]> =
            &$crate::__private::PageAligned(*::core::include_bytes!($path));
        &IMAGE.0
    }};
}

/// An image in memory, whose root is a `T`.
///
/// If `T` holds a type with a `#[reflect(skip)]` field, the stored bytes are no value of it. Every way
/// to open it then checks the type as strictly as ever, and builds the root on the heap as [`read`] does.
pub struct Image<T> {
    /// The root's address, with exposed provenance.
    root: usize,
    // Dropped before the backing, which it points into.
    edited: EditedPlaces,
    backing: BackingReference,
    /// Whether the backing is static, so that it must be copied before the first edit.
    read_only: bool,
    /// Makes the image invariant in `T`, as `&mut T` is, and makes a PDB describe `T`.
    _root_type: [*mut T; 0],
}

/// How far to go in opening an image.
#[derive(Clone, Copy, PartialEq)]
enum Verify {
    TypeOnly,
    TypeAndValues,
}

// SAFETY: an image owns a `T`, parts of which clones of a `Shared` in it may read.
unsafe impl<T: Send + Sync> Send for Image<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Send + Sync> Sync for Image<T> {}

impl<T: Reflect> Image<T> {
    /// Copies a file to the heap and validates it. Any file gives a valid value or an error.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (path, description) = (path.as_ref(), Description::of::<T>());
        file::read(path, description.types.align())
            .and_then(|backing| Self::open(backing.register(), description, Verify::TypeAndValues))
            .map_err(|error| error.in_file(path))
    }

    /// Like [`load`](Self::load), from bytes in memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let description = Description::of::<T>();
        let backing = Backing::copy_of(bytes, description.types.align())?;
        Self::open(backing.register(), description, Verify::TypeAndValues)
    }

    /// Validates bytes that live for ever, and reads them in place. The first [`edit`](Self::edit)
    /// copies them.
    ///
    /// They must be aligned to 16, and as strictly as any type in the image; otherwise this is an
    /// error. [`include_image!`](crate::include_image) sees to that, and `include_bytes!` does not.
    pub fn from_static(bytes: &'static [u8]) -> Result<Self, Error> {
        let description = Description::of::<T>();
        let align = description.types.align();
        if !bytes.as_ptr().addr().is_multiple_of(align) {
            let message = format!(
                "the bytes are not aligned to {align}: use `include_image!`, or copy them with `Image::from_bytes`"
            );
            return Err(Error::new(ErrorKind::Misaligned, message));
        }
        let backing = BackingReference::to_static(bytes);
        let mut image = Self::open(backing, description, Verify::TypeAndValues)?;
        image.read_only = image.backing.start.cast_const() == bytes.as_ptr();
        Ok(image)
    }

    /// Maps a file and validates it, without copying.
    ///
    /// # Safety
    /// Nothing changes or truncates the file while the image, or a clone of a
    /// [`Shared`](crate::Shared) in it, lives. To replace it with [`write()`] is safe.
    pub unsafe fn map(path: impl AsRef<Path>) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        unsafe { Self::map_file(path.as_ref(), Verify::TypeAndValues) }
    }

    /// Maps a file in constant time. It checks the file's size and type, but not its values.
    ///
    /// # Safety
    /// As for [`map`](Self::map), and that would accept the file.
    pub unsafe fn map_unchecked(path: impl AsRef<Path>) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        unsafe { Self::map_file(path.as_ref(), Verify::TypeOnly) }
    }

    /// # Safety
    /// As for `map`, or with `TypeOnly`, for `map_unchecked`.
    unsafe fn map_file(path: &Path, verify: Verify) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        unsafe { file::map(path) }
            .and_then(|backing| Self::open(backing.register(), Description::of::<T>(), verify))
            .map_err(|error| error.in_file(path))
    }

    /// The backing is registered already, because a `#[reflect(check)]` may clone a `Shared` in it.
    fn open(
        backing: BackingReference,
        description: Description,
        verify: Verify,
    ) -> Result<Self, Error> {
        // SAFETY: the image's bytes fill the backing, and nothing writes to them meanwhile.
        let (bytes, skips_a_field) = (unsafe { backing.bytes() }, description.skips_a_field());
        let outline = Outline::read_as(bytes, description.types)?;
        if skips_a_field {
            return Self::converted(bytes);
        }
        if verify == Verify::TypeAndValues {
            let blocks = outline.root + size_of::<T>()..outline.blocks_end;
            // SAFETY: the type is the table's, so the outline has found a `T` to fit at the root and
            // the backing is aligned for all that it holds.
            unsafe {
                let mut validator = Validator::new(backing.start, blocks);
                T::validate(backing.start.add(outline.root).cast(), &mut validator)?;
            }
        }
        Ok(Self::in_place(backing, outline.root))
    }

    /// An image whose root is the valid `T` at offset `root`.
    fn in_place(backing: BackingReference, root: usize) -> Self {
        let start = backing.start.addr();
        let edited = EditedPlaces::within(start..start + backing.len);
        Image { root: start + root, edited, backing, read_only: false, _root_type: [] }
    }

    /// An image whose root is an ordinary value. It is not inlined, so that only this case has a `T`
    /// on the stack.
    #[inline(never)]
    fn converted(bytes: &[u8]) -> Result<Self, Error> {
        let value: T = from_bytes(bytes)?;
        let block = Allocation::try_new_in(Layout::new::<T>(), &Allocator::HEAP);
        let backing = Backing::Copied(block.map_err(Invalid::from)?).register();
        let root = backing.start.addr();
        // SAFETY: the block was made for a `T`, and the image drops the places before the block.
        let edited = unsafe {
            backing.start.cast::<T>().write(value);
            EditedPlaces::owning::<T>(root)
        };
        Ok(Image { root, edited, backing, read_only: false, _root_type: [] })
    }

    /// The root: the very type that was written, with the edits so far.
    #[inline]
    pub fn root(&self) -> &T {
        // SAFETY: the root is valid, and lives as long as the backing.
        unsafe { &*ptr::with_exposed_provenance(self.root) }
    }

    /// A handle for changing the value in memory. The file is never changed.
    pub fn edit(&mut self) -> Edit<'_, T> {
        if self.read_only {
            // SAFETY: static bytes never change.
            let copy = Backing::copy_of(
                unsafe { self.backing.bytes() },
                Description::of::<T>().types.align(),
            );
            let root = self.root - self.backing.start.addr();
            *self =
                Self::in_place(copy.expect("no memory to copy a static image").register(), root);
        }
        // SAFETY: the root is valid, writable, and borrowed exclusively with the image.
        unsafe { Edit::new(self.root, &mut self.edited) }
    }
}

impl<T: Reflect + fmt::Debug> fmt::Debug for Image<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Image").field(self.root()).finish()
    }
}
