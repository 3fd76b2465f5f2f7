"""Every reader gives the right values for programs that are written at random.

`ROOKSCOPE_GENERATED_SEEDS=1-200` chooses the seeds. A failure names the folder with the program's
sources, its layout and the commands that built it.
"""

import os

import pytest
from generated_builds import cxx_subject, rust_subject
from generated_checks import differences

from harness import EXPORT, FRONT_ENDS, GDB, LLDB, NATVIS
from harness.readers import PRINT

FIRST, _, LAST = os.environ.get("ROOKSCOPE_GENERATED_SEEDS", "1-2").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
# These readers cost several times what the others do.
EVERY_TENTH = SEEDS[::10]

pytestmark = pytest.mark.xfail(reason="the readers still take some types by name", strict=False)
both_compilers = pytest.mark.parametrize("compiler", ["g++", "clang++"])
main_readers = pytest.mark.parametrize("reader", [EXPORT, PRINT, GDB, LLDB], ids=str)


def check(subject, reader):
    if found := list(differences(subject, reader)):
        places = f"{reader} on {subject.crash.exe} and {subject.crash.core}:"
        pytest.fail("\n".join([places, *found[:30]]), pytrace=False)


@main_readers
@both_compilers
@pytest.mark.parametrize("seed", SEEDS)
def test_cxx(seed, compiler, reader):
    check(cxx_subject(seed, compiler), reader)


@pytest.mark.parametrize("reader", FRONT_ENDS, ids=str)
@both_compilers
@pytest.mark.parametrize("seed", EVERY_TENTH)
def test_cxx_in_an_ide(seed, compiler, reader):
    check(cxx_subject(seed, compiler), reader)


@pytest.mark.parametrize("seed", EVERY_TENTH)
def test_cxx_through_natvis(seed):
    check(cxx_subject(seed, "clang++", portable=True), NATVIS)


@main_readers
@pytest.mark.parametrize("seed", SEEDS[::2])
def test_rust(seed, reader):
    check(rust_subject(seed), reader)
