"""Walks, `export` and look-ups, at each limit and one past it."""

import pytest
from limits.subjects import both_printed, exported, layout, printed, probes, program

from harness import rookscope


def test_turns_for_one_item():
    turns, ratio = 4 << 20, 32
    walk = "layout Probe {{ var n = 0; while n < {} {{ n += 1; }} for i in 0..{} {{ }} yield n; }}"
    whiles = walk.format(f"{turns} + excess", 0)
    # Both kinds draw on one budget, so the last turn of `while` buys this many of `for`.
    fors = walk.format(turns - 1, f"{ratio} + excess")
    for text, reached in (whiles, turns), (fors, turns - 1):
        assert exported(text, "g_at") == [reached]
        assert "used up its steps" in exported(text, "g_past", status=1)["$error"]


def test_items_of_a_walk():
    most = 256 << 20
    text = f"layout Probe {{ for i in 0..{2 * most} {{ yield i; }} }}"
    assert printed(text, f"g_at[{most - 1}]") == str(most - 1)
    assert printed(text, f"g_at[{most}]") == f"<error: a walk stops after {most} items>"


def test_nesting_in_export():
    deepest = 500
    text = "layout Doll { yield *inner if inner; }"
    levels = exported(text, f"g_dolls[{deepest - 1}]")
    assert levels.strip() == "[" * deepest + "]" * deepest
    levels = exported(text, f"g_dolls[{deepest}]", status=1)
    assert levels.startswith("[" * deepest + '{"$error":"')
    assert f"more than {deepest} deep" in levels


def test_unreadable_items_in_a_row():
    most = 1000
    text = f"""layout Probe {{
        for i in 0..{most} + excess {{ yield *(i < {most} - 1 + excess ? (long*)8 : &excess); }}
    }}"""
    *unreadable, last = exported(text, "g_at", status=1)
    assert (len(unreadable), last) == (most - 1, 0)
    *unreadable, last = exported(text, "g_past", status=1)
    assert len(unreadable) == most
    assert "the rest is left out" in last["$error"]


@pytest.mark.parametrize(
    ("core", "look_up", "found", "absent"),
    [
        ("g_core", ".member", "7", "no member"),
        ("g_core.items", "[1]", "9", "has no items"),
    ],
)
def test_wrappers_around_a_child(core, look_up, found, absent):
    most = 32
    text = f"layout Doll {{ expand *inner if inner; expand {core} if !inner; }}"
    assert printed(text, f"g_dolls[{most - 1}]{look_up}") == found
    assert absent in printed(text, f"g_dolls[{most}]{look_up}")


def test_wrappers_around_a_text():
    most = 32
    at, past = both_printed(f"""
        layout Doll {{ expand *inner if inner; expand g_core.text if !inner; }}
        layout Probe {{ text g_dolls[{most - 1} + excess]; }}""")
    assert at == '"end"'
    assert "has no text" in past


def test_the_width_of_arithmetic():
    widest = 64
    source = "unsigned long g_narrow = -2; unsigned __int128 g_wide = -2; int main() {}"
    exe = program(source).exe
    assert int(rookscope("export", exe, "g_narrow + 1").stdout) == 2**widest - 1
    assert int(rookscope("export", exe, "g_wide").stdout) == 2**128 - 2
    assert int(rookscope("export", exe, "(unsigned char)g_wide").stdout) == 254
    assert f"{widest} bits" in rookscope("export", exe, "g_wide + 1", status=2).stderr


def test_member_functions_written_out():
    deepest = 200
    core = probes().core

    def warnings(depth):
        # Each file's own limit on nesting is lower, so two types share the depth.
        inner = depth // 2
        text = f"""layout Cell {{ fn value() = {"~" * inner}byte; }}
            layout Probe {{ field value = {"~" * (depth - inner - 2)}g_cells->value(); }}"""
        return rookscope("print", "-l", layout(text), core, "g_at").stderr

    assert warnings(deepest) == ""
    assert "grows too large" in warnings(deepest + 1)
