"""Every reader gives the right values for programs that are written at random.

`ROOKSCOPE_GENERATED_SEEDS=1-200` chooses the seeds. A failure names the folder with the program's
sources, its layout and the commands that built it.
"""

import os
import re

import pytest
from generated_builds import cxx_subject, rust_subject
from generated_checks import differences

from harness import EXPORT, FRONT_ENDS, NATVIS
from harness.readers import PRINT, QUICK_GDB, QUICK_LLDB

FIRST, _, LAST = os.environ.get("ROOKSCOPE_GENERATED_SEEDS", "1-5").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
COMPILERS = ["rustc", "g++", "clang++", "g++", "clang++"]

# Every reader reads all the values of these.
FULLY_READ_SEEDS = range(1, 6)
# A script's refusal with its reason, or LLDB's for a member that only another module defines.
DECLINED = re.compile(
    r"[^\n]*: shows (<error: the type '.*' is ambiguous: .+>$|'<incomplete type>', not )", re.M
)


def subject_of(seed):
    compiler = COMPILERS[seed % len(COMPILERS)]
    return rust_subject(seed) if compiler == "rustc" else cxx_subject(seed, compiler)


def check(seed, subject, reader):
    """A value that a debugger declines to show is an expected failure and never a pass. Any other
    difference is a wrong value, and fails."""
    found = list(differences(subject, reader))
    may_decline = reader.name.startswith(("gdb", "lldb")) and seed not in FULLY_READ_SEEDS
    if wrong := [each for each in found if not (may_decline and DECLINED.match(each))]:
        places = f"{reader} on {subject.crash.exe} and {subject.crash.core}:"
        pytest.fail("\n".join([places, *wrong[:30]]), pytrace=False)
    if found:
        pytest.xfail(f"{len(found)} declined, such as {found[0]}")


@pytest.mark.parametrize("reader", [EXPORT, PRINT, QUICK_GDB, QUICK_LLDB], ids=str)
@pytest.mark.parametrize("seed", SEEDS)
def test_values(seed, reader):
    check(seed, subject_of(seed), reader)


# The other readers cost several times as much, so they take only some of the C++ seeds.
@pytest.mark.parametrize("reader", FRONT_ENDS, ids=str)
@pytest.mark.parametrize("seed", [seed for seed in SEEDS if seed % 20 in (1, 2)])
def test_values_in_an_ide(seed, reader):
    check(seed, subject_of(seed), reader)


@pytest.mark.parametrize("seed", [seed for seed in SEEDS if seed % 20 == 1])
def test_values_through_natvis(seed):
    check(seed, cxx_subject(seed, "clang++", portable=True), NATVIS)
