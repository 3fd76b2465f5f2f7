"""Debug info and its cache, at each limit and one past it."""

import json
import os
import struct

import pytest
from limits.subjects import program, report_of

from harness import rookscope, run, tool


def test_types_nested_by_value():
    deepest = 256

    def innermost(depth):
        # The `int` is a level too.
        levels = "".join(f"struct S{n + 1} {{ S{n} m; }};" for n in range(depth - 1))
        exe = program(f"#define S0 int\n{levels} S{depth - 1} g; int main() {{}}").exe
        return rookscope("export", exe, "g", status=None).stdout.rpartition('"m":')[2]

    assert innermost(deepest).startswith("0}")
    assert "does not say what this is" in innermost(deepest + 1)


def test_types_nested_in_a_name(tmp_path):
    deepest = 256

    def name(depth):
        exe = program(f"int {'*' * (depth - 1)} g; int main() {{}}").exe
        return report_of(tmp_path, exe)["globals"][0]["type_name"]

    assert name(deepest).replace(" ", "") == "int" + "*" * (deepest - 1)
    assert "<damaged type>" in name(deepest + 1)


def test_scopes_around_a_name():
    most = 64
    scopes = "::".join(f"n{n}" for n in range(most))
    source = f"""namespace {scopes} {{ struct At {{}}; }}
        namespace outer::{scopes} {{ struct Past {{}}; }}
        {scopes}::At g_at;
        outer::{scopes}::Past g_past;
        int main() {{}}"""
    for name, expected in ("g_at", f"{scopes}::At"), ("g_past", f"{scopes}::Past"):
        refusal = rookscope("print", program(source).exe, f"{name}.absent", status=2).stderr
        assert expected in refusal and "outer" not in refusal


def test_a_local_gathered_from_pieces():
    most = 1 << 20

    def first_member(size):
        source = f"""struct Large {{ char first, rest[{size - 1}]; }};
            volatile char g_seven = 7;
            int main() {{
              Large large;
              large.first = g_seven;
              *(volatile char*)8 = large.first;
              return large.first;
            }}"""
        core = program(source, "-O2", compiler="clang++").crash().core
        return json.loads(rookscope("export", core, "(int)large.first", status=None).stdout)

    assert first_member(most) == 7
    assert "optimized out" in first_member(most + 1)["$error"]


@pytest.fixture
def index(tmp_path):
    """Looks up a name in a program with this much `.debug_info`, and gives the cache's files."""
    small, section = program("int g; int main() {}").exe, tmp_path / "section"
    run(tool("objcopy"), f"--dump-section=.debug_info={section}", small, tmp_path / "padded")
    unit = section.read_bytes()[4:]

    def index(size):
        # The only unit grows by null entries.
        section.write_bytes((struct.pack("<I", size - 4) + unit).ljust(size, b"\0"))
        run(tool("objcopy"), f"--update-section=.debug_info={section}", small, tmp_path / "padded")
        cache = {"XDG_CACHE_HOME": str(tmp_path)}
        assert rookscope("export", tmp_path / "padded", "g", env=cache).stdout == "0\n"
        return set(tmp_path.glob("rookscope/*"))

    return index


SMALLEST_CACHED = 2 << 20


def test_debug_info_that_is_worth_caching(index):
    assert index(SMALLEST_CACHED - 1) == set()
    assert len(index(SMALLEST_CACHED)) == 1


def test_size_of_the_cache(index):
    most = 2 << 30
    (entry,) = index(SMALLEST_CACHED)
    room, old = most - entry.stat().st_size, entry.with_stem("old")
    for size, kept in (room, {entry, old}), (room + 1, {entry}):
        entry.unlink()
        old.touch()
        os.truncate(old, size)
        assert index(SMALLEST_CACHED) == kept


def test_length_of_a_types_name(tmp_path):
    longest = 65_536
    at, past = ("T" * (length - len(" *")) for length in (longest, longest + 1))
    exe = program(f"struct {at}* g_at; struct {past}* g_past; int main() {{}}").exe
    names = [each["type_name"] for each in report_of(tmp_path, exe)["globals"]]
    assert names == [f"{at} *", f"{past} …"]


def test_members_of_a_class():
    most = 65_536
    # Compilers are slow over one large class.
    bases = {f"B{n}": ", ".join(f"m{n}_{k}" for k in range(256)) for n in range(most // 256)}
    source = "".join(f"struct {name} {{ char {members}; }};" for name, members in bases.items())
    source += f"struct At : {', '.join(bases)} {{}} g_at; struct Past : At {{ char more; }} g_past;"
    exe = program(source + "int main() {}").exe
    for name in "g_at", "g_past":
        assert len(json.loads(rookscope("export", exe, name).stdout)) == most
