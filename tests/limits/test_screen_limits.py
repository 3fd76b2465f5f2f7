"""The terminal inspector, at each limit and one past it."""

import re

import pytest
from limits.subjects import layout, program
from tui.tmux import inspector

MATCHES = 10_000
PLACED = 200_000
MEMBERS, DEPTH = 400, 8
OWNED = 16

SOURCE = f"""
struct Rows {{ long count; }} g_rows_at{{{MATCHES}}}, g_rows_past{{{MATCHES + 1}}};
struct Sparse {{ long count; char* bytes = new char[2 * count]; }};
Sparse g_sparse_at{{{PLACED}}}, g_sparse_past{{{PLACED + 1}}};
struct Owner {{ long is_past; }} g_owner_at{{0}}, g_owner_past{{1}};
long* g_blocks[] = {{{"new long, " * (OWNED + 1)}}};

struct Pair {{ char first, second; }};
struct Most {{ char {", ".join(f"m{n}" for n in range(MEMBERS - 1))}; }};
struct : Most {{ Pair last; }} g_wide_at;
struct : Most {{ char more; Pair last; }} g_wide_past;

template <int N> struct Nest {{ Nest<N - 1> m; }};
template <> struct Nest<1> {{ char end; }};
Nest<{DEPTH}> g_deep_at;
Nest<{DEPTH + 1}> g_deep_past;

int main() {{ __builtin_trap(); }}
"""
LAYOUTS = f"""
layout Rows {{ for i in 0..count {{ yield i; }} }}
layout Sparse {{ size count; owns bytes; for i in 0..count {{ yield bytes[2 * i + 1]; }} }}
layout Owner {{
    {"".join(f"owns g_blocks[{n}];" for n in range(OWNED))}
    owns g_blocks[{OWNED}] if is_past;
}}
"""


@pytest.fixture(scope="module")
def terminal(tmp_path_factory):
    arguments = "-l", layout(LAYOUTS), program(SOURCE).crash().core
    with inspector(tmp_path_factory.mktemp("screen"), *arguments, size=(120, 30)) as terminal:
        terminal.wait("untagged")
        yield terminal


def memory_of(terminal, name):
    terminal.answer(":", name, f"▾ {name}")
    return terminal.press("3", rf"^ {name}: ")


def test_rows_that_a_filter_finds(terminal):
    for name, count in ("g_rows_at", f"{MATCHES}"), ("g_rows_past", f"{MATCHES}+"):
        terminal.answer(":", name, f"▾ {name}")
        terminal.answer("/", "[", rf"{name} +\({re.escape(count)} with")


def test_items_that_are_placed(terminal):
    for name, is_whole in ("g_sparse_at", True), ("g_sparse_past", False):
        memory_of(terminal, name)
        assert ("no item here: slack" in terminal.press("Enter", "2 of 2")) == is_whole
        terminal.press("l", r"offset 1 +item 0")


def test_members_that_an_object_is_split_into(terminal):
    memory_of(terminal, "g_wide_at")
    assert "last.second" in terminal.press("End", r"offset \d+ +last")
    memory_of(terminal, "g_wide_past")
    assert "last.second" not in terminal.press("End", r"offset \d+ +last")


def test_depth_to_which_an_object_is_split(terminal):
    path = ".".join("m" * (DEPTH - 1))
    assert f"offset 0  {path}.end\n" in memory_of(terminal, "g_deep_at")
    assert f"offset 0  {path}.m\n" in memory_of(terminal, "g_deep_past")


def test_blocks_of_one_value(terminal):
    for name in "g_owner_at", "g_owner_past":
        assert f"1 of {1 + OWNED}\n" in memory_of(terminal, name)


def test_sizes_of_the_terminal(tmp_path):
    columns, lines = 80, 24
    with_addresses = 110

    def resize(width, height):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        return terminal.wait(rf"^(?=─).{{{width - 2}}}──$")

    with inspector(tmp_path, program(SOURCE).crash().core, size=(columns, lines)) as terminal:
        terminal.answer(":", "g_deep_at", "▾ g_deep_at")
        assert "g_deep_at" in resize(columns - 1, lines - 1)
        assert "ADDRESS" in resize(with_addresses, lines)
        assert "ADDRESS" not in resize(with_addresses - 1, lines)
