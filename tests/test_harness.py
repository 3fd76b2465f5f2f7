"""The harness itself: a comparison that could not fail would make every other test worthless."""

import pytest

from harness import Shown, engine, gdb, lldb
from harness.shown import differences, json_differences


def items(*pairs, summary=""):
    return Shown(summary, [(label, Shown(text)) for label, text in pairs])


@pytest.mark.parametrize(
    ("shown", "right", "wrong"),
    [
        (Shown("7"), 7, 8),
        (Shown("0x1a"), 26, 1),
        (Shown("0.100000001"), 0.1, 0.1001),
        (Shown("true"), True, 1),
        (Shown('"a\\n\\033\\"b"'), 'a\n\x1b"b', "a"),
        (Shown("<corrupt: why>"), {"$error": "why"}, []),
        (Shown("size=0"), [], {"$error": ""}),
        (items(("[0]", "1"), ("[1]", "2")), [1, 2], [1]),
        (items(("[0]", "1"), ("[1]", "2")), [1, 2], [2, 1]),
        (items(('["a"]', "1")), [["a", 1]], [["b", 1]]),
        (items(("[5]", "1")), [[5, 1]], [1]),
        (items(("x", "1"), ("y", "2")), {"x": 1, "y": 2}, {"x": 1}),
    ],
)
def test_shown_values_are_told_apart(shown, right, wrong):
    assert list(differences(shown, right, "x")) == []
    assert list(differences(shown, wrong, "x")) != []


@pytest.mark.parametrize(
    ("found", "right", "wrong"),
    [
        (1, 1, True),
        (0.1, 0.100000001, 0.10000000001),
        (2**53 + 1, 2**53 + 1, 2**53),
        ([1], [1], [1, 2]),
        ({"a": 1}, {"a": 1}, {"a": 1, "b": 2}),
        ({"$error": "a cycle"}, {"$error": "cycle"}, {"$error": "unreadable"}),
    ],
)
def test_json_values_are_told_apart(found, right, wrong):
    assert list(json_differences(found, right, "x")) == []
    assert list(json_differences(found, wrong, "x")) != []


@pytest.mark.parametrize("debugger", [gdb, lldb])
def test_a_debugger_answers_each_command_on_a_core(debugger):
    crash = engine().crash()
    error, count = debugger(crash, "print no_such_name", "print g_world.ids.count_")
    assert "no_such_name" in error
    assert count.split()[-1] == str(len(crash.truth["g_world"]["ids"]))


def test_a_running_program_has_written_its_truth(tmp_path):
    with engine().running(tmp_path, "--wait") as running:
        assert running.truth == engine().crash().truth
