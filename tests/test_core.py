"""The core and extras crates in every reader, against what their programs say that they hold."""

import json
import struct

import pytest

from harness import EXPORT, GDB, LLDB, READERS, cargo, rookscope, run, tool
from harness.paths import ROOT
from harness.shown import json_differences

PROGRAMS = {"core": "world.img", "extras": "stored.img"}


def crash(name, *arguments):
    return cargo(f"rookscope-{name}", f"{name}_conformance").crash(*arguments)


@pytest.mark.parametrize("reader", READERS, ids=str)
@pytest.mark.parametrize("name", PROGRAMS)
def test_every_container_wherever_it_lives(name, reader):
    # LLDB does not turn to a mapped file for the pages that a core leaves out.
    arguments = ["--dump-mapped-files"] if reader is LLDB else []
    reader.check(crash(name, *arguments), ["--core", "--std"])


def test_enums_as_elements():
    """Only in the inspector: debuggers show a Rust enum in their own way."""
    core = crash("core")
    EXPORT.check(core, [], {"*ENUMS": json.loads((core.folder / "enums.json").read_text())})


@pytest.mark.parametrize("reader", [r for r in READERS if r.reports_damage], ids=str)
def test_damage_is_reported_and_spares_the_neighbours(reader):
    expected = {
        "counted": {"$error": "corrupt|capacity"},
        "freed": {"$error": "freed"},
        "table": {"$error": "another size"},
        "whole": [3],
    }
    reader.check(crash("core", "--corrupt"), ["--core"], {"*DAMAGED": expected})


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_image_is_read_with_no_program(name):
    core = crash(name)
    found = json.loads(rookscope("export", core.folder / PROGRAMS[name], "root").stdout)
    assert not list(json_differences(found, core.truth["*IN_IMAGE"], "root"))


def test_an_enum_with_data_is_read_from_an_image():
    core = crash("core")
    found = json.loads(rookscope("export", core.folder / "orders.img", "root").stdout)
    assert found == json.loads((core.folder / "enums.json").read_text())["orders"]


def test_a_key_is_looked_up_in_an_image():
    image = crash("core").folder / "world.img"
    found = json.loads(rookscope("export", image, 'root.spawns["orc"]').stdout)
    assert sorted(found) == [1, 3]


def test_a_damaged_image_is_refused_or_shown_as_damaged(tmp_path):
    whole, damaged = (crash("core").folder / "world.img").read_bytes(), tmp_path / "damaged.img"

    damaged.write_bytes(whole[:-9])
    assert "truncated" in rookscope("export", damaged, "root", status=2).stderr

    damaged.write_bytes(whole[:-8] + struct.pack("<Q", 16))
    assert "type table" in rookscope("export", damaged, "root", status=2).stderr

    # The count of `root.points`, which comes first.
    damaged.write_bytes(whole[:28] + struct.pack("<i", -1) + whole[32:])
    found = json.loads(rookscope("export", damaged, "root", status=1).stdout)
    assert "negative" in found["points"]["$error"] and found["flags"] == [True, False, True]


def rows(*arguments):
    report = json.loads(rookscope(*arguments, "--json", status=None).stdout)
    return {row.pop("name"): row for row in report["rows"]}


def test_the_tags_in_a_core_equal_the_programs_counters():
    core = crash("core")
    counted, found = (
        json.loads((core.folder / "tags.json").read_text()),
        rows("heap", core.core, "--by", "tag"),
    )
    assert len(counted) == 4 and {tag: found.get(tag) for tag in counted} == counted


@pytest.mark.parametrize("name", PROGRAMS)
def test_what_the_containers_hold_is_neither_leaked_nor_corrupt(name):
    core = crash(name).core
    assert set(rows("leaks", core)) <= {"(untagged)"}
    assert json.loads(rookscope("verify", core, "--json").stdout)["problems"] == []


def test_the_blocks_of_an_image_are_counted():
    image = crash("core").folder / "orders.img"
    # Two orders of 32 bytes, and the three letters of one.
    assert rows("heap", image, "--by", "tag") == {"image": {"blocks": 2, "bytes": 67}}


def test_a_table_shows_each_query():
    shown = GDB.read(crash("extras"), ["--core"], ["*UNITS"])["*UNITS"]
    summaries = [query.summary for _, query in shown["queries"].items]
    assert summaries == ['"by parity": index, 40 uses', '"by value": scan, 1 uses']


def test_the_committed_visualizers_are_current():
    done = rookscope("gen", "--core", "--check", "-o", ROOT / "core/visualizers", status=None)
    assert done.returncode == 0, f"{done.stderr}\nRun: rookscope gen --core -o core/visualizers"


def test_gdb_loads_the_script_that_the_program_carries():
    core = crash("core")
    start = [tool("gdb"), "-nx", "-batch", "-iex", f"add-auto-load-safe-path {core.exe}"]
    shown = run(*start, core.exe, core.core, "-ex", "print (*core_conformance::IN_ARENA).tiles")
    assert "size=40" in shown.stdout and "-19" in shown.stdout
