//! The C++ exception in flight under libstdc++ and libc++, which follow the Itanium ABI.
//!
//! A thrown object follows a header of 32 bytes, which starts with a marker. Before that header lie
//! the object's type and the number of handlers that are running, `std::terminate` among them.

use rookscope_values::Value;

use super::{Exception, c_string, thread_words};
use crate::code::constant_result;
use crate::scene::Scene;

/// Their last byte is 1 for an exception that `std::rethrow_exception` threw.
const GNU: u64 = u64::from_be_bytes(*b"GNUCC++\0");
const LLVM: u64 = u64::from_be_bytes(*b"CLNGC++\0");
const HEADER_SIZE: u64 = 32;
/// How much of a thread's local storage is searched for its list of exceptions.
const MAX_THREAD_STORAGE: u64 = 16 << 10;
const MAX_BASES: usize = 64;
/// The standard classes whose first member, after the vtable pointer, points at their text.
const WITH_TEXT: [&str; 2] = ["std::runtime_error", "std::logic_error"];

pub(super) fn exception(scene: &Scene) -> Option<Exception> {
    let (target, word) = (scene.target, scene.word());
    let (type_offset, _) = offsets(scene);
    // The thread's list points at the start of the record, which is longer in libc++.
    let storage = scene.stack.thread().thread_pointer.into_iter().flat_map(|pointer| {
        let distances = (word..MAX_THREAD_STORAGE).step_by(word as usize);
        let is_above = target.arch().machine == rookscope_memory::Machine::Aarch64;
        distances.map(
            move |it| if is_above { pointer.wrapping_add(it) } else { pointer.wrapping_sub(it) },
        )
    });
    let listed = storage.map_while(|address| target.read_pointer(address).ok());
    let distances = [type_offset, type_offset + 2 * word, 0, HEADER_SIZE.wrapping_neg()];
    let mut headers = listed
        .chain(thread_words(scene))
        .flat_map(|it| distances.map(|distance| it.wrapping_add(distance)));
    let object = headers.find_map(|header| thrown_object(scene, header))?;

    let type_info = target.read_pointer(object.checked_sub(HEADER_SIZE + type_offset)?).ok()?;
    let classes = classes(scene, type_info);
    let base = |wanted: &[&str]| {
        let (_, offset) = classes.iter().find(|(name, _)| wanted.contains(&name.as_str()))?;
        object.checked_add(*offset)
    };
    let follow = |address: u64| target.read_pointer(address).ok();
    // `what` is the third entry of the vtable. An override often returns a literal.
    let literal = || {
        constant_result(target, follow(follow(base(&["std::exception"])?)?.checked_add(2 * word)?)?)
    };
    let held = || follow(base(&WITH_TEXT)?.checked_add(word)?);
    let thrown_text = || follow(base(&["char const*", "char*"])?);
    let text = literal().or_else(held).or_else(thrown_text).and_then(|text| c_string(target, text));
    Some(Exception::new(scene, classes.into_iter().map(|(name, _)| name).collect(), object, text))
}

/// How far before the header the type and the number of handlers are.
fn offsets(scene: &Scene) -> (u64, u64) {
    if scene.word() == 8 { (80, 40) } else { (48, 28) }
}

/// The object of the exception with this header, if it is one that is being handled.
fn thrown_object(scene: &Scene, header: u64) -> Option<u64> {
    let (target, (type_offset, handlers_offset)) = (scene.target, offsets(scene));
    let marker = target.read_uint(header, 8).ok().filter(|it| [GNU, LLVM].contains(&(it & !1)))?;
    // An exception that has been caught and freed keeps its marker, but has no handler.
    let handlers = target.read_uint(header.checked_sub(handlers_offset)?, 4).ok()?;
    (1..0x1_0000).contains(&handlers).then_some(())?;
    let to_original = match (marker & !1, scene.word()) {
        _ if marker & 1 == 0 => return header.checked_add(HEADER_SIZE),
        (GNU, _) => type_offset,
        (_, 8) => type_offset + 8,
        _ => 4,
    };
    target.read_pointer(header.checked_sub(to_original)?).ok()
}

/// The type that a `std::type_info` describes and then its bases, each with its offset.
fn classes(scene: &Scene, type_info: u64) -> Vec<(String, u64)> {
    let (target, word) = (scene.target, scene.word());
    let field = |base: u64, offset: u64| target.read_pointer(base.wrapping_add(offset)).ok();
    let mangled = |info| c_string(target, field(info, word)?);
    let (mut found, mut pending) = (Vec::new(), vec![(type_info, 0u64)]);
    while let Some((info, offset)) = pending.pop().filter(|_| found.len() < MAX_BASES) {
        let Some(name) = mangled(info) else { continue };
        let symbol = rookscope_symbols::demangle(&format!("_ZTS{}", name.trim_start_matches('*')));
        found.push((symbol.trim_start_matches("typeinfo name for ").to_owned(), offset));
        // The class of the `type_info` object itself says how it lists its bases.
        let kind = field(info, 0)
            .and_then(|vtable| mangled(field(vtable, word.wrapping_neg())?))
            .unwrap_or_default();
        if kind.contains("__si_class_type_info") {
            pending.extend(field(info, 2 * word).map(|base| (base, offset)));
        } else if kind.contains("__vmi_class_type_info") {
            let count = target.read_uint(info.wrapping_add(2 * word + 4), 4).unwrap_or(0);
            let bases = (0..count.min(MAX_BASES as u64)).rev().filter_map(|position| {
                let entry = 2 * word + 8 + 2 * word * position;
                // The lowest bit marks a virtual base, which has no fixed offset.
                let flags = field(info, entry + word).filter(|flags| flags & 1 == 0)?;
                Some((field(info, entry)?, offset.wrapping_add(flags >> 8)))
            });
            pending.extend(bases);
        }
    }
    found
}

/// The text of a member that is a `std::runtime_error`, which some libraries use to hold theirs.
pub(super) fn text_of_standard_error(scene: &Scene, value: &Value) -> Option<String> {
    let name = scene.symbols.type_name(scene.symbols.strip(value.ty));
    let address = value.address().filter(|_| WITH_TEXT.contains(&name))?;
    c_string(scene.target, scene.target.read_pointer(address.checked_add(scene.word())?).ok()?)
}
