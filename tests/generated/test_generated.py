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

# The faults that the default seeds show and that are not mended, by seed, reader and variable.
KNOWN_FAILURES = {
    (1, "lldb-dap", "g_other0"): "LLDB's expressions confuse enums of one name from two units",
    (1, "lldb-dap", "g_other2"): "LLDB drops the sign of a bit-field of signed char",
    (4, "export", "g_main4"): "a template's instance for a local class is taken as ambiguous",
    (4, "lldb", "g_other4"): "LLDB gives `void` for a template argument that is a local class",
}


def subject_of(seed):
    compiler = COMPILERS[seed % len(COMPILERS)]
    return rust_subject(seed) if compiler == "rustc" else cxx_subject(seed, compiler)


def known_cause(seed, reader, difference):
    if reader.name.startswith("lldb") and " is ambiguous" in difference:
        return "LLDB merges a template's instances that have the same name and size"
    return KNOWN_FAILURES.get((seed, reader.name, re.match(r"\*?(\w*)", difference)[1]))


def check(seed, subject, reader):
    """A known fault is an expected failure and never a pass. Any other difference fails."""
    causes = {found: known_cause(seed, reader, found) for found in differences(subject, reader)}
    if new := [found for found, cause in causes.items() if not cause]:
        places = f"{reader} on {subject.crash.exe} and {subject.crash.core}:"
        pytest.fail("\n".join([places, *new[:30]]), pytrace=False)
    if causes:
        pytest.xfail("; ".join(sorted(set(causes.values()))))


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
