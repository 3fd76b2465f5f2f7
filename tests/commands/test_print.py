"""`print`: its form, its limits, locals, and how it treats a terminal and a pipe."""

import json
import os
import pty
import subprocess

import pytest

from harness import ENGINE_LAYOUT, PROGRAMS, binary, cxx, engine, rookscope
from harness.shown import FAILURE


def show(*arguments, crash=(), status=0):
    core = engine("-O2").crash(*crash).core
    return rookscope("print", "-l", ENGINE_LAYOUT, core, *arguments, status=status)


def test_a_small_container_takes_one_line():
    timers = engine("-O2").crash().truth["g_world"]["timers"]
    items = ", ".join(map(str, timers))
    done = show("g_world.timers")
    assert done.stdout == f"g_world.timers = size={len(timers)} {{{items}}}\n"
    assert done.stderr == ""


def test_the_damaged_world_has_four_marks_and_the_rest():
    printed = show("g_world", crash=["--corrupt"], status=1).stdout
    assert len(FAILURE.findall(printed)) == 4
    assert "a rather high score" in printed


@pytest.mark.parametrize("name", ["g_bulk_array", "g_bulk_map"])
def test_it_says_how_much_it_left_out(name):
    done = show(name, "--limit", 3, crash=["--bulk", 1_000_000])
    assert "... 999997 more" in done.stdout
    assert "--limit" in done.stderr


def test_depth_is_bounded():
    done = show("g_world", "--depth", 1)
    assert "  octree = {...}\n" in done.stdout
    assert "--depth" in done.stderr


def test_a_pointer_that_is_asked_for_is_followed():
    assert "  tiles = size=" in show("g_level").stdout


def test_one_mistake_does_not_hide_the_other_values():
    done = show("g_wrold", "1 + 2", status=2)
    assert done.stdout == "1 + 2 = 3\n"
    assert "g_world" in done.stderr


def test_objects_that_refer_to_each_other_are_a_cycle_and_no_failure():
    folder = PROGRAMS / "language/damage"
    core = cxx(folder / "main.cpp", "-O0").crash().core
    done = rookscope("print", "-l", folder / "damage.layout", core, "g_friends[0]")
    assert "<cycle: " in done.stdout


def test_a_local_comes_with_its_frame():
    core = cxx("stacks/main.cpp", "-O0", "-pthread").crash().core
    value, _, place = rookscope("print", core, "caught").stdout.partition("  // in frame ")
    assert value == "caught = 14"
    assert "on_signal" in place
    frame = int(place.split(",")[0])
    assert rookscope("export", core, "caught", "--frame", frame).stdout == "14\n"
    rookscope("print", core, "caught", "--frame", frame + 1, status=2)
    assert "999" in rookscope("print", core, "caught", "--frame", 999, status=2).stderr
    numbers = {rookscope("export", core, "t_number", "--thread", n).stdout for n in (1, 2, 3)}
    assert numbers == {"1\n", "2\n", "3\n"}
    assert "1 to 3" in rookscope("print", core, "t_number", "--thread", 0, status=2).stderr


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_but_no_control_characters_from_data(no_color, tmp_path):
    layout = tmp_path / "loud.layout"
    layout.write_text('layout game::World { summary "{(char)27 as char bare}[2J"; }')
    command = [binary(), "print", "-l", layout, engine("-O2").crash().core, "g_world", "--depth=0"]
    ours, theirs = pty.openpty()
    env = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(command, stdout=theirs, env=env, check=True)
    seen = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert rb"\x1b[2J" in seen
    assert (b"\x1b" in seen) == (not no_color)


@pytest.mark.parametrize("command", ["print", "export"])
def test_a_closed_pipe_ends_it_quietly(command):
    reader, writer = os.pipe()
    os.close(reader)
    core = engine("-O2").crash("--bulk", 1_000_000).core
    words = [binary(), command, "-l", ENGINE_LAYOUT, core, "g_bulk_strings"]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_misspelt_command_gets_the_near_miss():
    assert "'print'" in rookscope("pirnt", "core", "x", status=2).stderr
    assert "'threads'" in rookscope("thraeds", status=2).stderr


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_pointers_to_members_are_shown_as_members(compiler):
    core = cxx("print/main.cpp", compiler=compiler).crash().core
    members = json.loads(rookscope("export", core, "g_members").stdout)
    assert members == {
        "second": "&Left::second",
        "third": "&Right::third",
        "plain": "&Left::plain",
        "no_function": None,
        "weight": "&Right::weight",
        "y": "&Both::y",
        "no_data": None,
    }
    assert rookscope("print", core, "g_members.no_data").stdout.endswith(" = nullptr\n")


def test_a_count_that_the_target_has_no_room_for_is_corrupt(tmp_path):
    walk = "for i in 0..tail - head { yield slots[(head + i) % capacity]; }"
    (tmp_path / "a.layout").write_text(f"layout Ring {{ {walk} }}")
    core = cxx("print/main.cpp", compiler="g++").crash().core
    done = rookscope("print", "-l", tmp_path / "a.layout", core, "g_ring", status=1)
    assert done.stdout.startswith(f"g_ring = <corrupt: {2**40} items")
