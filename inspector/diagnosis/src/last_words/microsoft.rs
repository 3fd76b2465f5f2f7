//! The C++ exception in flight under Microsoft's ABI.
//!
//! `throw` raises a Windows exception whose parameters are a marker, the object, a description of
//! the types that can catch it, and on 64-bit systems the module that the description is relative to.

use rookscope_memory::CrashRecord;

use super::{Exception, MAX_STACK, c_string};
use crate::event::Kind;
use crate::scene::Scene;

const CODE: u64 = 0xe06d_7363;
const MARKERS: std::ops::RangeInclusive<u64> = 0x1993_0520..=0x1993_0522;
const MAX_BASES: u64 = 64;

pub(super) fn exception(scene: &Scene) -> Option<Exception> {
    let parameters = match &scene.target.crash()?.record {
        CrashRecord::Exception(parameters) if scene.event.kind == Kind::Thrown => {
            parameters.clone()
        }
        _ => parameters_on_stack(scene)?,
    };
    let &[_, object, description, ..] = &parameters[..] else { return None };
    let (target, word) = (scene.target, scene.word());
    let module = parameters.get(3).copied().filter(|_| word == 8).unwrap_or(0);
    let number = |base: u64, offset: u64| target.read_uint(base.checked_add(offset)?, 4).ok();
    let follow = |base, offset| module.checked_add(number(base, offset)?);

    let list = follow(description, 12).unwrap_or(0);
    let count = number(list, 0).unwrap_or(0).min(MAX_BASES);
    let classes: Vec<_> = (0..count)
        .map_while(|position| {
            let entry = follow(list, 4 + 4 * position)?;
            let descriptor = follow(entry, 4)?;
            // A descriptor is writable data, which a small dump lacks, but its symbol has the name too.
            let by_symbol = || Some(described_type(&scene.symbols.symbol_at(descriptor)?.name));
            let name = c_string(target, descriptor.checked_add(2 * word)?).map(|it| type_name(&it));
            Some((name.or_else(by_symbol)?, object.checked_add(number(entry, 8)?)?))
        })
        .collect();
    let text = classes.iter().find_map(|(name, address)| match name.as_str() {
        "std::exception" => address.checked_add(word),
        "char*" => Some(*address),
        _ => None,
    });
    let text = text.and_then(|slot| c_string(target, target.read_pointer(slot).ok()?));
    Some(Exception::new(scene, classes.into_iter().map(|(name, _)| name).collect(), object, text))
}

/// When the runtime ends the program for an exception, the exception's record is still on the stack.
fn parameters_on_stack(scene: &Scene) -> Option<Vec<u64>> {
    let (start, word) = (scene.registers()?.sp, scene.word());
    // A record has a code, flags, two pointers, a count and the parameters.
    let first_parameter = 8 + 3 * word;
    let records = (start..start.saturating_add(MAX_STACK)).step_by(word as usize);
    let mut records = records.filter(|&record| scene.target.read_uint(record, 4) == Ok(CODE));
    records.find_map(|record| {
        let first = record.checked_add(first_parameter)?;
        let parameters: Vec<_> = scene.words(first..first.checked_add(4 * word)?).collect();
        MARKERS.contains(parameters.first()?).then_some(parameters)
    })
}

/// A type's name from its descriptor: `std::bad_alloc` from `.?AVbad_alloc@std@@`.
fn type_name(decorated: &str) -> String {
    let symbol = format!("??_R0{}@8", decorated.trim_start_matches('.'));
    described_type(&rookscope_symbols::demangle(&symbol))
}

/// The type in a descriptor's demangled symbol, such as ``int `RTTI Type Descriptor'``.
fn described_type(symbol: &str) -> String {
    // The demangler gives only the names of classes.
    if let Some(code) = symbol.strip_prefix("??_R0").and_then(|rest| rest.strip_suffix("@8")) {
        let name = match code {
            "PAD" | "PEAD" => "char*",
            "H" => "int",
            "I" => "unsigned int",
            "J" => "long",
            "K" => "unsigned long",
            "N" => "double",
            other => other,
        };
        return name.into();
    }
    let name = symbol.split("`RTTI").next().unwrap_or_default();
    name.trim_end_matches([':', ' ']).replace(" *", "*")
}

#[cfg(test)]
mod tests {
    use super::type_name;

    #[test]
    fn descriptors_give_the_names_of_classes_and_of_plain_types() {
        assert_eq!(type_name(".?AVbad_alloc@std@@"), "std::bad_alloc");
        assert_eq!(type_name(".?AU?$Error@H@game@@"), "game::Error<int>");
        assert_eq!(type_name(".H"), "int");
        assert_eq!(type_name(".PEAD"), "char*");
    }
}
