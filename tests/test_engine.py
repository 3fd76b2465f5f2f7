"""The sample engine, with its layout file as it is, through every reader."""

import json
import os
import re
import subprocess

import pytest

from harness import (
    BUILDS,
    ENGINE_LAYOUT,
    EXPORT,
    FRONT_ENDS,
    GDB,
    LLDB,
    READERS,
    TreeReader,
    binary,
    engine,
    rookscope,
)
from harness.shown import FAILURE, differences

LAYOUTS = [ENGINE_LAYOUT]
DAMAGE_READERS = [reader for reader in READERS + FRONT_ENDS if reader.reports_damage]
SCREENS = [reader for reader in DAMAGE_READERS if isinstance(reader, TreeReader)]
BULK = 1_000_000


def world(run):
    return {"g_world": run.truth["g_world"]}


@pytest.mark.parametrize("reader", READERS, ids=str)
@pytest.mark.parametrize("build", BUILDS, ids=str)
def test_the_world_is_what_the_engine_says(build, reader):
    crash = build.cxx("engine/main.cpp").crash()
    reader.check(crash, LAYOUTS, world(crash))


@pytest.mark.parametrize("build", BUILDS, ids=str)
def test_the_level_is_read_from_the_file_that_the_core_omits(build):
    crash = build.cxx("engine/main.cpp").crash()
    EXPORT.check(crash, LAYOUTS, {"*g_level": crash.truth["*g_level"]})


@pytest.mark.parametrize("reader", FRONT_ENDS, ids=str)
def test_an_ide_shows_the_world(reader):
    crash = engine().crash("--seed", 7)
    reader.check(crash, LAYOUTS, world(crash))


@pytest.mark.parametrize("debugger", [GDB, LLDB], ids=str)
def test_a_debugger_shows_the_running_engine(debugger):
    steps = ["run", debugger.probe(["g_world"]), "print g_world.ids"]
    _, probed, printed = debugger.run(engine(), LAYOUTS, *steps)
    truth = engine().crash().truth["g_world"]
    assert list(differences(debugger.parse(probed)["g_world"], truth, "g_world")) == []
    assert f"size={len(truth['ids'])} capacity=8" in printed
    assert f"[1] = {truth['ids'][1]}" in printed


@pytest.mark.parametrize("reader", DAMAGE_READERS, ids=str)
def test_the_four_damaged_containers_are_marked_and_the_rest_is_shown(reader):
    crash = engine().crash("--corrupt")
    truth = crash.truth["g_world"]
    failure = {"$error": ""}
    damaged = {
        "ids": {"$error": "count exceeds capacity"},
        "names": failure,
        "timers": [*truth["timers"][:3], failure],
        "visible": [*truth["visible"], failure],
    }
    reader.check(crash, LAYOUTS, {"g_world": truth | damaged})


@pytest.mark.parametrize("debugger", [GDB, LLDB], ids=str)
def test_printing_the_damaged_world_marks_four_containers(debugger):
    (printed,) = debugger.run(engine().crash("--corrupt"), LAYOUTS, "print g_world")
    marked = re.findall(r"(\w+) = (?:size=\d+ (?:capacity=\d+ )?)?<(?:corrupt|unreadable)", printed)
    assert marked == ["ids", "names", "visible", "timers"]
    assert "a rather high score" in printed


@pytest.mark.parametrize("reader", SCREENS, ids=str)
def test_the_first_screen_of_a_million_elements(reader):
    names = ["g_bulk_array", "g_bulk_map"]
    for shown in reader.read(engine("-O2").crash("--bulk", BULK), LAYOUTS, names, 20).values():
        assert shown.summary.startswith(f"size={BULK} ")
        assert len(shown.children) >= 20
        assert not any(FAILURE.search(child.summary) for _, child in shown.children)


def test_export_streams_in_constant_memory(tmp_path):
    # The limit is on the heap alone: the mapped core does not count. The output is far larger.
    crash = engine("-O2").crash("--bulk", BULK)
    limited = ["sh", "-c", 'ulimit -d 32768 && exec "$@"', "sh", binary()]
    output = tmp_path / "strings.json"
    with output.open("w") as file:
        command = [*limited, "export", "-l", ENGINE_LAYOUT, crash.core, "g_bulk_strings"]
        subprocess.run(
            command, stdout=file, check=True, env={**os.environ, "RAYON_NUM_THREADS": "2"}
        )
    assert output.stat().st_size > 32768 * 1024
    strings = json.loads(output.read_text())
    assert [int(text[len("assets/meshes/") : -len(".mesh")]) for text in strings] == [*range(BULK)]


def test_a_missing_file_is_named(tmp_path):
    error = rookscope("print", tmp_path / "absent.core", "g_world", status=2).stderr
    assert "absent.core" in error


def test_a_file_that_is_no_core_gets_advice():
    error = rookscope("print", ENGINE_LAYOUT, "g_world", status=2).stderr
    assert "engine.layout" in error
    assert "--raw" in error


@pytest.mark.parametrize(("typo", "meant"), [("g_wrold", "g_world"), ("g_world.nmaes", "names")])
def test_an_unknown_name_gets_the_near_miss(typo, meant):
    assert meant in rookscope("print", engine().crash().core, typo, status=2).stderr


def test_a_syntax_error_shows_its_place(tmp_path):
    layout = tmp_path / "broken.layout"
    layout.write_text("layout eng::List<*> {\n    size count_ +;\n}\n")
    error = rookscope("print", "-l", layout, engine().crash().core, "g_world", status=2).stderr
    assert "broken.layout:2:" in error
    assert "size count_ +;" in error
