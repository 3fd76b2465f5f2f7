"""What `print` and the one-line form show, at each limit and one past it."""

import re

import pytest
from limits.subjects import both_printed, layout, printed, probes, program

from harness import rookscope


def counting(count):
    return f"layout Probe {{ for i in 0..{count} + excess {{ yield i; }} }}"


def test_items_of_a_container():
    most = 100
    for count, options in (most, []), (3, ["--limit", 3]):
        at, past = both_printed(counting(count), *options)
        assert f"{count - 1}" in at and "..." not in at
        assert re.search(rf"\b{count - 1},?\s+\.\.\. 1 more", past)


@pytest.mark.parametrize("items", [1, 100, 101])
def test_values_of_one_expression(items):
    factor, least = 20, 2000
    budget = max(factor * items, least)
    # The probe, its fields and `last` are the values that come before the members of `last`.
    fields = "".join(f"field f{n} = 0;" for n in range(budget - 3))
    at, past = both_printed(
        f"layout Probe {{ {fields} field more = 0 if excess; field last = g_cells[0]; }}",
        *("--limit", items),
    )
    assert "last = {byte = " in at
    assert "last = {...}" in past


@pytest.mark.parametrize(
    ("items", "is_inside"), [(1, False), (101, False), (100, True), (100_001, True)]
)
def test_characters_of_a_string(items, is_inside):
    factor, least, most = 100, 10_000, 10_000_000
    length = min(max(factor * items, least), most) // (10 if is_inside else 1)
    text = f"text g_letters, {length} + excess;"
    if is_inside:
        text = f"group inner {{ {text} }}"
    at, past = both_printed(f"layout Probe {{ {text} }}", "--limit", items)
    quoted = f'"{"a" * length}"'
    assert at.count(quoted) == 1 and "..." not in at
    assert past.count(f"{quoted}... (length {length + 1})") == 1


def test_levels():
    usual, most = 12, 500
    text = "layout Doll { field inner = *inner if inner; field end = true if !inner; }"
    for depth, options in (usual, []), (3, ["--depth", 3]), (most, ["--depth", most + 1]):
        at, past = (printed(text, f"g_dolls[{n}]", *options) for n in (depth - 1, depth))
        assert "end = true" in at and "..." not in at
        assert "inner = {...}" in past and "end" not in past


def test_children_share_a_line_that_fits():
    columns = 100
    room = columns - len('g_at = {a = ""}')

    def lines(length):
        text = f"layout Probe {{ field a = g_letters as [{length}]; }}"
        options = ["-l", layout(text), probes().core, "g_at"]
        return rookscope("print", *options, env={"COLUMNS": ""}).stdout.splitlines()

    assert [len(line) for line in lines(room)] == [columns]
    assert len(lines(room + 1)) == 3


def test_values_in_a_one_line_form():
    values = 256
    # The probe itself is the first.
    pieces = "{1}" * (values - 1)
    at, past = both_printed(
        f'layout Probe {{ summary "{pieces}{{2}}" if excess; summary "{pieces}"; }}', "--depth", 0
    )
    assert at == "1" * (values - 1) + " {...}"
    assert past == "1" * (values - 1) + "... {...}"


def test_depth_of_a_one_line_form():
    depth = 16
    text = 'layout Doll { summary "({*inner})" if inner; summary "end"; }'
    at, past = (printed(text, f"g_dolls[{n}]", "--depth", 0) for n in (depth - 1, depth))
    assert at.startswith("(" * (depth - 1) + "end)")
    assert past.startswith("(" * depth + "...)")


def test_a_list_in_a_one_line_form():
    length = 32
    summary = f"{{(bool*)g_cells as [{length} + excess]}}"
    at, past = both_printed(f'layout Probe {{ summary "{summary}"; }}', "--depth", 0)
    elements = ", ".join(["false"] * length)
    assert at.startswith(f"{{{elements}}}")
    assert past.startswith(f"{{{elements}, ...}}")


def test_a_string_in_a_one_line_form():
    length = 4096
    source = f'char g_at[] = "{"a" * length}", g_past[] = "{"a" * (length + 1)}"; int main() {{}}'
    overview = rookscope(program(source).exe).stdout
    assert f'g_at = "{"a" * length}"\n' in overview
    assert f'g_past = "{"a" * length}"... (length {length + 1})\n' in overview


def test_items_that_a_one_line_form_counts():
    counted = 100_000
    text = f"layout Probe {{ for i in 0..{counted} + excess {{ yield i if i >= 0; }} }}"
    at, past = both_printed(text, "--depth", 0)
    assert at.startswith(f"size={counted} ")
    assert past.startswith(f"size>{counted} ")


def test_items_that_a_one_line_form_checks():
    checked = 128
    walk = f"for i in 0..{checked - 1} + excess {{ yield i if i >= 0; }}"
    text = f"layout Probe {{ size 1000; {walk} }}"
    at, past = both_printed(text, "--depth", 0)
    assert at.startswith("size=1000 <corrupt: ")
    assert past == "size=1000 {...}"
    assert "<corrupt: " in printed(text, "g_past", "--limit", 1000)
