"""Every reader gives the right values for programs that are written at random.

`ROOKSCOPE_GENERATED_SEEDS=1-200` chooses the seeds. A failure names the folder with the program's
sources, its layout and the commands that built it.
"""

import os

import pytest
from generated_builds import cxx_subject, rust_subject
from generated_checks import differences

from harness import EXPORT, FRONT_ENDS, NATVIS
from harness.readers import PRINT, QUICK_GDB, QUICK_LLDB

FIRST, _, LAST = os.environ.get("ROOKSCOPE_GENERATED_SEEDS", "1-5").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
COMPILERS = ["rustc", "g++", "clang++", "g++", "clang++"]

pytestmark = pytest.mark.xfail(reason="the readers still take some types by name", strict=False)


def subject_of(seed):
    compiler = COMPILERS[seed % len(COMPILERS)]
    return rust_subject(seed) if compiler == "rustc" else cxx_subject(seed, compiler)


def check(subject, reader):
    if found := list(differences(subject, reader)):
        places = f"{reader} on {subject.crash.exe} and {subject.crash.core}:"
        pytest.fail("\n".join([places, *found[:30]]), pytrace=False)


@pytest.mark.parametrize("reader", [EXPORT, PRINT, QUICK_GDB, QUICK_LLDB], ids=str)
@pytest.mark.parametrize("seed", SEEDS)
def test_values(seed, reader):
    check(subject_of(seed), reader)


# The other readers cost several times as much, so they take only some of the C++ seeds.
@pytest.mark.parametrize("reader", FRONT_ENDS, ids=str)
@pytest.mark.parametrize("seed", [seed for seed in SEEDS if seed % 20 in (1, 2)])
def test_values_in_an_ide(seed, reader):
    check(subject_of(seed), reader)


@pytest.mark.parametrize("seed", [seed for seed in SEEDS if seed % 20 == 1])
def test_values_through_natvis(seed):
    check(cxx_subject(seed, "clang++", portable=True), NATVIS)
