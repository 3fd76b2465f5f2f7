"""The ways in which formatters fail in the field. Patterns' pitfalls are in test_language.py."""

import json

import pytest

from harness import (
    EXPORT,
    FRONT_ENDS,
    GDB,
    LLDB,
    PROGRAMS,
    READERS,
    TreeReader,
    cxx,
    rookscope,
)
from harness.shown import FAILURE, differences

LANGUAGE = PROGRAMS / "language"
DAMAGE = [LANGUAGE / "damage/damage.layout"]
UNITS = [LANGUAGE / "units/units.layout"]
CHANGING = [LANGUAGE / "changing/changing.layout"]

DAMAGE_READERS = [reader for reader in READERS + FRONT_ENDS if reader.reports_damage]
SCREENS = [reader for reader in DAMAGE_READERS if isinstance(reader, TreeReader)]
debuggers = pytest.mark.parametrize("debugger", [GDB, LLDB], ids=str)


def damaged():
    return cxx(LANGUAGE / "damage/main.cpp", "-O0").crash()


@pytest.mark.parametrize("reader", DAMAGE_READERS, ids=str)
def test_damage_never_looks_like_data(reader):
    reader.check(damaged(), DAMAGE)


@pytest.mark.parametrize("reader", SCREENS, ids=str)
def test_a_walk_that_cannot_go_on_ends_in_a_failure(reader):
    for shown in reader.read(damaged(), DAMAGE, ["g_torn_list", "g_bottomless_tree"]).values():
        assert FAILURE.match(shown.children[-1][1].summary), shown


@debuggers
def test_printing_objects_that_refer_to_each_other_ends(debugger):
    printed, after = debugger.run(damaged(), DAMAGE, "print g_friends[0]", "print g_numbers[1]")
    assert "<cycle: " in printed
    assert after.split()[-1] == "11"


def test_exporting_objects_that_refer_to_each_other_ends():
    done = rookscope("export", "-l", *DAMAGE, damaged().core, "g_friends[0]", status=1)
    assert "$error" in json.loads(done.stdout)


@pytest.mark.parametrize("reader", SCREENS, ids=str)
def test_the_first_screen_of_millions_of_elements(reader):
    crash = cxx(LANGUAGE / "changing/main.cpp", "-O1").crash(3_000_000)
    for shown in reader.read(crash, CHANGING, ["g_span", "g_list"], limit=10).values():
        assert shown.summary == "size=3000000"
        assert [int(item.summary) for _, item in shown.items[:10]] == list(range(0, 30, 3))


@debuggers
def test_a_running_program_shows_its_new_contents(debugger):
    program = cxx(LANGUAGE / "changing/main.cpp", "-O1")
    look = [debugger.probe(["g_span", "g_list"]), "print g_span"]
    steps = ["b checkpoint", "run", *look, "continue", *look, "continue", *look]
    outputs = debugger.run(program, CHANGING, *steps)
    for at, expected in ((2, [1]), (5, [1, 2, 3]), (8, [1, 20, 3])):
        shown = debugger.parse(outputs[at])
        assert list(differences(shown["g_span"], expected, "g_span")) == []
        assert list(differences(shown["g_list"], expected[::-1], "g_list")) == []
        assert f"size={len(expected)}" in outputs[at + 1]
    assert "20" in outputs[9]


def with_library(compiler, *library_flags):
    source = LANGUAGE / "units/library.cpp"
    library = cxx(source, "-shared", "-fPIC", *library_flags, compiler=compiler)
    return cxx(
        LANGUAGE / "units/main.cpp", "-Wl,--no-as-needed", str(library.exe), compiler=compiler
    )


@pytest.mark.parametrize("reader", [EXPORT, GDB, LLDB], ids=str)
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("place", ["unit", "library"])
def test_a_type_that_is_only_declared_is_found_elsewhere(place, compiler, reader):
    sources = [LANGUAGE / "units/main.cpp", LANGUAGE / "units/library.cpp"]
    program = cxx(sources, compiler=compiler) if place == "unit" else with_library(compiler)
    reader.check(program.crash(), UNITS)


@pytest.mark.parametrize("reader", [EXPORT, GDB, LLDB], ids=str)
@pytest.mark.parametrize(
    ("compiler", "flag"), [("g++", "-femit-class-debug-always"), ("clang++", "-fstandalone-debug")]
)
def test_a_type_that_is_nowhere_gets_a_warning_with_the_flag(compiler, flag, reader):
    crash = with_library(compiler, "-g0").crash()
    if reader is EXPORT:
        output = rookscope("export", "-l", *UNITS, crash.core, "g_numbers", status=None).stderr
    else:
        (output,) = reader.run(crash, UNITS, "print g_numbers")
    assert "Storage" in output
    assert flag in output
    assert "size=0" not in output
