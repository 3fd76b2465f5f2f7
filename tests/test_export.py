"""`export` at its limits, and on values that could make it endless."""

import json

import pytest

from harness import PROGRAMS, cxx, rookscope


def export(expression, status=0):
    core = cxx("export/main.cpp", "-O0", "-w").crash().core
    layout = PROGRAMS / "export/export.layout"
    return rookscope("export", "-l", layout, core, expression, status=status).stdout


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("g_forward", {"next": None, "value": 5}),
        ("g_no_forward", None),
        ("g_tagged", 7),
        ("g_wide", {"big": -(2**100), "precise": 0.5}),
        ("g_missing", {"found": 3}),
        ("signo * 100 + ret", 4142),
        ("hidden * 100 + ::hidden", 201),
        ("tid", 43),
    ],
)
def test_value(expression, expected):
    assert json.loads(export(expression)) == expected


def test_a_container_of_wild_pointers_is_given_up():
    assert "left out" not in export("g_wild_1000", status=1)
    assert "left out" in json.loads(export("g_wild_1001", status=1))[-1]["$error"]


def test_objects_that_all_refer_to_each_other_are_written_once_each():
    assert export("g_tangle[0]", status=1).count("[") == 40


def test_a_cycle_after_many_rising_addresses_repeats_no_item():
    *items, last = json.loads(export("g_late_cycle", status=1))
    assert items == list(range(100))
    assert "cycle" in last["$error"]
