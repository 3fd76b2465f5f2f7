"""Programs that the core crate must not let compile, and the reason that the compiler gives."""

import pytest
from core_library import compile_with_core

PRELUDE = """
#![allow(unused)]
use rookscope_core::*;
use std::mem;
#[derive(Reflect, Clone, Default)]
#[repr(C)]
struct Level { tiles: Array<i32> }
fn open() -> Image<Level> { Image::from_bytes(&[]).unwrap() }
"""

TILES = "image.edit().field(|level| &level.tiles)"

REJECTED = {
    "move out of an image": ("let tiles = image.root().tiles;", "E0507"),
    "take from an image": ("mem::take(&mut image.root().tiles);", "E0596"),
    "swap through a handle": (f"mem::swap(&mut *{TILES}, &mut Array::new());", "E0596"),
    "move out of a handle": (f"let tiles = *{TILES};", "E0507"),
    "push through a handle": (f"{TILES}.push(1);", "E0596"),
    "read during an edit": (f"let a = image.root(); {TILES}.make_mut(); a.tiles.len();", "E0502"),
    "outlive the image": ("let a = image.root(); drop(image); a.tiles.len();", "E0505"),
    "map in safe code": ('Image::<Level>::map("level.img");', "E0133"),
    "oversized element": ("Array::<[u8; 65536]>::new();", "at most 65,535 bytes"),
    "oversized entry": ("Map::<u8, [u8; 65535]>::new();", "at most 65,535 bytes"),
    "no repr": ("#[derive(Reflect)] struct A(u8);", "add `#[repr(C)]`"),
    "packed": ("#[derive(Reflect)] #[repr(C, packed)] struct A(u8);", "`repr(packed)`"),
    "pointer in an image": ("image::to_bytes(&Array::<&u8>::new());", "cannot be stored"),
    "usize in an image": ("image::to_bytes(&0usize);", "cannot be stored"),
    "cell in an image": ("image::to_bytes(&std::cell::Cell::new(0u8));", "cannot be stored"),
    "option in an image": ("image::to_bytes(&Some(0u8));", "`Optional`"),
    "unsafe call in a check": (
        "#[derive(Reflect)] #[repr(C)] #[reflect(check = |a| *a.0.get_unchecked(9) == 0)]"
        "struct A(Array<u8>);",
        "E0133",
    ),
    "unsafe call in a default": (
        "#[derive(Reflect)] #[repr(C)] struct A(#[reflect(default = || mem::zeroed())] String);",
        "E0133",
    ),
    "two checks": (
        "#[derive(Reflect)] #[repr(C)] #[reflect(check = |_| false, check = |_| true)] struct A;",
        "one `check`",
    ),
    "alias of another field": (
        '#[derive(Reflect)] #[repr(C)] struct A { a: u8, #[reflect(alias = "a")] b: u8 }',
        "already a name",
    ),
    "misspelt attribute": (
        "#[derive(Reflect)] #[repr(C)] struct A(#[reflect(defualt)] u8);",
        "expected `alias",
    ),
    "send an Rc": (
        "let a = Array::from([std::rc::Rc::new(1)]); std::thread::spawn(|| drop(a));",
        "E0277",
    ),
    "share a Cell": (
        "let a = Shared::new(std::cell::Cell::new(1)); std::thread::spawn(|| drop(a));",
        "E0277",
    ),
    "drop after the borrow ends": (
        "struct D<'a>(&'a u8); impl Drop for D<'_> { fn drop(&mut self) {} }"
        "let mut a = Map::new(); let x = 1; a.insert(0u8, D(&x));",
        "E0597",
    ),
}


def compile_body(folder, body):
    source = folder / "case.rs"
    source.write_text(f"{PRELUDE}fn main() {{ let mut image = open(); {body} }}")
    return compile_with_core(source, "--emit=obj", status=None)


def test_an_edit_through_make_mut_compiles(tmp_path):
    done = compile_body(tmp_path, f"mem::swap({TILES}.make_mut(), &mut Array::new());")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("case", REJECTED)
def test_rejected(tmp_path, case):
    body, reason = REJECTED[case]
    done = compile_body(tmp_path, body)
    assert done.returncode == 1 and reason in done.stderr, done.stderr
