//! Damaged images give an error or a valid value. AddressSanitizer watches the valid ones being used.

use crate::images::{Level, level};
use rookscope_core::image::{self, ErrorKind};
use rookscope_core::{Array, Image, Reflect, Set, Shared, String};
use std::fmt::Debug;

#[test]
fn every_truncation_is_refused() {
    let bytes = image::to_bytes(&level()).unwrap();
    for len in 0..bytes.len() {
        let kind = Image::<Level>::from_bytes(&bytes[..len]).unwrap_err().kind();
        assert_eq!(kind, if len < 6 { ErrorKind::NotAnImage } else { ErrorKind::Corrupt });
    }
}

#[test]
fn every_flipped_bit_gives_an_error_or_a_usable_value() {
    let mut bytes = image::to_bytes(&level()).unwrap();
    let type_table = u64::from_ne_bytes(*bytes.last_chunk().unwrap()) as usize;
    let (mut accepted, mut refused) = (0, 0);
    // The type table is large, so it is sampled; in an unoptimised build the values are too.
    let (in_values, in_types) = if cfg!(debug_assertions) { (15, 397) } else { (1, 13) };
    let chosen =
        |bit: &usize| bit.is_multiple_of(if bit / 8 < type_table { in_values } else { in_types });
    for bit in (0..8 * bytes.len()).filter(chosen) {
        bytes[bit / 8] ^= 1 << (bit % 8);
        match Image::<Level>::from_bytes(&bytes) {
            Ok(mut image) => {
                accepted += 1;
                assert!(str::from_utf8(format!("{image:?}").as_bytes()).is_ok());
                for set in image.edit().make_mut().spawns.values_mut() {
                    set.extend(1000..1020);
                    assert!(set.contains(&1000) && !set.contains(&5000));
                }
                Image::<Level>::from_bytes(&image::to_bytes(image.root()).unwrap()).unwrap();
            }
            Err(_) => refused += 1,
        }
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
    assert!(accepted > 100 && refused > 100, "{accepted} accepted, {refused} refused");
}

#[track_caller]
fn refused<T: Reflect + Debug>(value: &T, offset: usize, patch: &[u8], expected: &str) {
    let mut bytes = image::to_bytes(value).unwrap();
    bytes[offset..][..patch.len()].copy_from_slice(patch);
    let error = Image::<T>::from_bytes(&bytes).unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

/// A relative allocation at `owner` that points to `payload`.
fn link(owner: i64, payload: i64) -> [u8; 8] {
    ((payload - owner) | 1).to_ne_bytes()
}

#[test]
fn each_kind_of_damage_is_named() {
    // The root is at 16, its allocation at 32, its block's header at 40 and the payload at 56.
    let numbers = Array::from([1u32, 2]);
    refused(&numbers, 6, &2u16.to_ne_bytes(), "format version 2");
    refused(&numbers, 16, &[1], "element type is not its own");
    refused(&numbers, 28, &(-1i32).to_ne_bytes(), "negative");
    refused(&numbers, 28, &1i32.to_ne_bytes(), "header does not match");
    refused(&numbers, 28, &i32::MAX.to_ne_bytes(), "past the end");
    refused(&numbers, 32, &0x7000_0000u64.to_ne_bytes(), "absolute");
    refused(&numbers, 32, &link(32, 1 << 40), "outside the image");
    refused(&numbers, 32, &link(32, 16), "overlaps");
    refused(&Array::from([1u128, 2]), 32, &link(32, 72), "misaligned");
    refused(&String::from("ab"), 57, &[0xFF], "not UTF-8");
    refused(&Array::from([true, false]), 57, &[2], "at `root[1]` (offset 57): not a `bool`");
    refused(&'a', 16, &0xD800u32.to_ne_bytes(), "not a `char`");
    refused(&crate::images::Shape::Point, 16, &[1], "no such variant");
}

#[test]
fn a_table_whose_probe_would_not_end_is_refused() {
    let set: Set<u8> = (0..14).collect();
    // The control bytes are at 64. The last two are the empty ones.
    refused(&set, 78, &[0x80, 0x80], "probes to end");
    refused(&set, 78, &[1, 1], "count differs");
}

#[test]
fn cycles_are_refused() {
    #[derive(Reflect, Debug)]
    #[repr(u64)]
    enum List {
        End,
        More(Shared<List>),
    }
    let list = List::More(Shared::new(List::More(Shared::new(List::End))));
    // The first shared node is at 48, and its link at 56.
    refused(&list, 56, &link(56, 48), "cycle");
}

#[test]
fn a_block_is_not_shared_as_two_types() {
    #[derive(Reflect, Debug)]
    #[repr(C)]
    struct Both(Shared<u8>, Shared<bool>);
    refused(&Both(Shared::new(9), Shared::new(true)), 24, &link(24, 48), "two types");
}

#[test]
fn a_user_check_is_applied() {
    #[derive(Reflect, Debug)]
    #[repr(C)]
    #[reflect(check = |even| even.0 % 2 == 0)]
    struct Even(u8);
    refused(&Array::from([Even(2)]), 56, &[3], "`Even` fails its check");
}
