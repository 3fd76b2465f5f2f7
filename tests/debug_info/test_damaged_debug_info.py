"""Damaged debug info gives an answer or an error, never a crash or a hang."""

import random
import re

import pytest

from harness import cxx, rookscope, run, tool

SOURCES = [f"debug_info/{name}.cpp" for name in ("main", "other", "library")]
SECTION = re.compile(r"\] (\.debug_\w+|\.eh_frame\w*|\.symtab) +\w+ +\w+ (\w+) (\w+)")


@pytest.mark.parametrize(
    ("compiler", "flag"), [("g++", "-gdwarf-4"), ("clang++", "-gsimple-template-names")]
)
def test_random_damage(tmp_path, compiler, flag):
    crash = cxx(SOURCES, "-O2", flag, compiler=compiler).crash()
    whole, exe = crash.exe.read_bytes(), tmp_path / "app"
    sections = SECTION.findall(run(tool("readelf"), "-SW", crash.exe).stdout)
    weights = [8 if name == ".debug_info" else 1 for name, *_ in sections]
    outputs = set()
    for seed in range(12):
        dice, damaged = random.Random(seed), bytearray(whole)
        for _, start, size in dice.choices(sections, weights, k=dice.choice([3, 10, 40])):
            damaged[int(start, 16) + dice.randrange(int(size, 16))] = dice.randrange(256)
        exe.write_bytes(damaged)
        for command, *rest in (("print", *crash.truth), ("threads", "--locals")):
            done = rookscope(command, "--exe", exe, crash.core, *rest, status=None, timeout=60)
            assert done.returncode in (0, 1, 2), f"seed {seed}: {done.stderr}"
            outputs.add(done.stdout + done.stderr)
    assert len(outputs) > 2, "the damage changed nothing"
