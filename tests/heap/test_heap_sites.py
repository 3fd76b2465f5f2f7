"""Blocks are grouped by the call stack that their headers record."""

import re

import pytest
from heap_reports import rows

from harness import PROGRAMS, cxx, rookscope

LAYOUT = PROGRAMS / "heap/sites/sites.layout"
BY_SITE = ("-l", LAYOUT, "--by", "site")
CALLERS = {
    "load_texture": ("load_level", "main"),
    "load_mesh": ("load_level", "main"),
    "play_sound": ("main",),
}


def crash(rounds, compiler="g++"):
    return cxx("heap/sites/main.cpp", "-O2", compiler=compiler).crash(rounds)


def by_functions(found):
    """The rows that have a stack, by the names of its functions."""
    stacks = {name: usage for name, usage in found.items() if not name.startswith("(")}
    named = {tuple(re.findall(r"(\w+) \(main\.cpp:\d+\)", it)): stacks[it] for it in stacks}
    assert len(named) == len(stacks)
    return named


def expected(truth, functions=CALLERS):
    return {
        (name, *CALLERS[name]): {key: truth[name][key] for key in ("blocks", "bytes")}
        for name in functions
    }


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_each_site_has_its_functions_lines_and_blocks(compiler):
    done = crash(5, compiler)
    found = rows("heap", done.core, *BY_SITE)
    assert by_functions(found) == expected(done.truth)
    for function, books in done.truth.items():
        assert any(it.startswith(f"{function} (main.cpp:{books['line']}) ← ") for it in found)
    assert found["(unreadable call stack)"] == {"blocks": 1, "bytes": 8}


def test_leaks_are_grouped_by_site():
    done = crash(5)
    found = rows("leaks", done.core, *BY_SITE, status=1)
    assert by_functions(found) == expected(done.truth, ["play_sound"])


def test_a_depth_keeps_the_innermost_frames():
    done = crash(5)
    for command, status in (("heap", 0), ("leaks", 1)):
        found = rows(command, done.core, *BY_SITE, "--depth", 1, status=status)
        assert by_functions(found)[("play_sound",)]["bytes"] == done.truth["play_sound"]["bytes"]


def test_sites_match_between_runs_at_other_addresses():
    found = rows("diff", crash(5).core, crash(10).core, *BY_SITE)
    assert by_functions(found) == expected(crash(5).truth)


def test_a_flame_graph_starts_at_the_outermost_function():
    lines = rookscope("heap", crash(5).core, *BY_SITE, "--folded").stdout
    assert re.search(r"^main [^;]*;load_level [^;]*;load_texture .* 20480$", lines, re.MULTILINE)


def test_without_a_stack_statement_the_user_is_told_of_it():
    assert "stack POINTER, COUNT" in rookscope("heap", crash(5).core, "--by", "site").stderr


def test_a_stack_of_anything_but_addresses_is_refused(tmp_path):
    layout = tmp_path / "wrong.layout"
    layout.write_text(LAYOUT.read_text().replace("frames + 1", "(char*)frames"))
    said = rookscope("heap", crash(5).core, "-l", layout, status=None).stderr
    assert "a stack is made of pointers" in said
