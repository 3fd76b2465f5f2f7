//! The text of a Rust panic.
//!
//! The standard library has no debug info for its variables, and the layout of its structures may
//! change. So the text is found by its form: a pointer and a length that describe UTF-8.

use memchr::memmem;

use super::{MAX_TEXT, as_text, thread_words};
use crate::scene::Scene;

/// What starts the record of a panic that unwinds. Older versions store it backwards.
const MARKERS: [&[u8; 8]; 2] = [b"MOZ\0RUST", b"TSUR\0ZOM"];
/// How much memory is searched for that record.
const MAX_SEARCHED: u64 = 256 << 20;
/// The function that holds the message is small, so a larger frame is not its own.
const MAX_FRAME: u64 = 512;
const MAX_LENGTH: u64 = 1 << 24;

/// The text of the panic that the frame with this number started.
///
/// That frame holds the message while the hook prints it: a `&str` for a literal, or else a `String`.
pub(crate) fn panic_text(scene: &Scene, frame: usize) -> Option<String> {
    let extent = scene.extent(frame).filter(|it| it.end.wrapping_sub(it.start) <= MAX_FRAME)?;
    let words: Vec<_> = scene.words(extent).collect();
    // Stale words in the frame may describe other texts. So a `String` counts only if its bytes are
    // allocated, and a literal only if they are not.
    let string =
        words.windows(3).find_map(|it| string(scene, it).filter(|_| is_allocated(scene, it[1])));
    string.or_else(|| {
        words
            .windows(2)
            .find_map(|it| slice(scene, it[0], it[1]).filter(|_| !is_allocated(scene, it[0])))
    })
}

fn is_allocated(scene: &Scene, address: u64) -> bool {
    scene.symbols.module_at(address).is_none()
}

/// The text of a panic that was unwinding the stack. Its frames are gone, but its record is in the
/// heap until it is caught.
pub(crate) fn unwinding_panic_text(scene: &Scene) -> Option<String> {
    let target = scene.target;
    let is_record = |&address: &u64| {
        let mut marker = [0; 8];
        target.read(address, &mut marker).is_ok() && MARKERS.contains(&&marker)
    };
    let in_heap = || {
        let regions =
            target.regions().iter().filter(|it| it.permissions.write && it.file.is_none());
        let mut left = MAX_SEARCHED as usize;
        let mut texts = Vec::new();
        for region in regions {
            let bytes = target.bytes_at(region.range.start).unwrap_or_default();
            let length =
                usize::try_from(region.range.end - region.range.start).ok()?.min(bytes.len());
            left = left.checked_sub(length)?;
            let found = MARKERS
                .iter()
                .flat_map(|marker| memmem::find_iter(&bytes[..length], *marker))
                .take(64);
            texts.extend(
                found.filter_map(|offset| payload(scene, region.range.start + offset as u64)),
            );
        }
        // If there are several texts, any may be another thread's, so none is given.
        texts.dedup();
        texts.pop().filter(|_| texts.is_empty())
    };
    thread_words(scene).filter(is_record).find_map(|record| payload(scene, record)).or_else(in_heap)
}

/// The text in a record's `Box<dyn Any>`, which follows a header whose size depends on the machine.
fn payload(scene: &Scene, record: u64) -> Option<String> {
    let word = scene.word();
    let words: Vec<_> = scene.words(record..record.checked_add(12 * word)?).collect();
    words.windows(2).skip(3).find_map(|pair| {
        // A vtable gives its type's size and alignment, after the destructor.
        let vtable: Vec<_> = scene.words(pair[1]..pair[1].checked_add(3 * word)?).collect();
        let &[_, size, align] = &vtable[..] else { return None };
        (align == word && [2 * word, 3 * word].contains(&size) && !is_allocated(scene, pair[1]))
            .then_some(())?;
        match scene.words(pair[0]..pair[0].checked_add(size)?).collect::<Vec<_>>()[..] {
            [pointer, length] => slice(scene, pointer, length),
            ref fields => string(scene, fields),
        }
    })
}

/// The text of a `String`, which is a capacity, a pointer and a length.
fn string(scene: &Scene, fields: &[u64]) -> Option<String> {
    let &[capacity, pointer, length] = fields else { return None };
    (length..MAX_LENGTH).contains(&capacity).then(|| slice(scene, pointer, length))?
}

fn slice(scene: &Scene, pointer: u64, length: u64) -> Option<String> {
    (length < MAX_LENGTH && scene.target.is_readable(pointer, length)).then_some(())?;
    let mut bytes = vec![0; MAX_TEXT.min(length as usize)];
    scene.target.read(pointer, &mut bytes).ok()?;
    let valid = bytes.utf8_chunks().next()?.valid();
    // Cutting a long text may split its last character.
    let may_lose = if bytes.len() < MAX_TEXT { 0 } else { 3 };
    (valid.len() + may_lose >= bytes.len() && !valid.contains('\0')).then(|| as_text(valid))?
}
