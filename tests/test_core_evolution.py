"""`image::read` on random pairs of types, against a model of what each value must become.

The seeds are fixed. `ROOKSCOPE_EVOLUTION_SEEDS=20` tries twenty programs in place of one.
"""

import os

import pytest
from core_library import compile_with_core
from core_type_pairs import Maker

from harness import run

PAIRS_IN_A_PROGRAM = 48

PRELUDE = """
#![allow(unused)]
use rookscope_core::*;
use std::{num::NonZero, fmt::Debug, time::Duration};

fn report<Old: Reflect, New: Reflect + PartialEq + Debug>(old: Old, expected: Option<New>) {
    match image::from_bytes::<New>(&image::to_bytes(&old).unwrap()) {
        // Both directions, since each looks keys up in the other's tables.
        Ok(new) if expected.is_some_and(|it| it == new && new == it) => println!("right"),
        Ok(new) => println!("wrong: {new:?}"),
        Err(error) => println!("{error}"),
    }
}
"""


def case(seed):
    """A block of Rust that prints one line, and the texts of which that line must hold one."""
    maker = Maker(seed, broken=seed % 3 == 0)
    root = maker.struct("root", 3)
    old, new = root.value()
    answers = {f"`{maker.broken_path}`"} if maker.broken_path else maker.value_errors
    expected = "None" if answers else f"Some({new})"
    lines = [*maker.definitions, f"report::<{root.old}, {root.new}>({old}, {expected});"]
    return "\n".join(lines), answers or {"right"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROOKSCOPE_EVOLUTION_SEEDS", "1"))))
def test_random_pairs_of_types(seed, tmp_path):
    cases = [case(seed * PAIRS_IN_A_PROGRAM + number) for number in range(PAIRS_IN_A_PROGRAM)]
    assert 10 <= sum(answers == {"right"} for _, answers in cases) <= len(cases) - 5
    functions = [f"fn case{number}() {{\n{code}\n}}" for number, (code, _) in enumerate(cases)]
    calls = "".join(f"case{number}();" for number in range(len(cases)))
    (tmp_path / "pairs.rs").write_text("\n".join([PRELUDE, *functions, f"fn main() {{ {calls} }}"]))
    compile_with_core(tmp_path / "pairs.rs")
    lines = run(tmp_path / "pairs").stdout.splitlines()
    for (code, answers), line in zip(cases, lines, strict=True):
        assert any(answer in line for answer in answers), f"{code}\n{line}"
