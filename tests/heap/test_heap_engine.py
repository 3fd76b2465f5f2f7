"""The heap commands reproduce the books that the sample engine and the core crate keep."""

import json
import re

import pytest
from heap_reports import in_use, report, rows, tagged

from harness import BUILDS, ENGINE_LAYOUT, cargo, engine, rookscope

LAYOUT = ("-l", ENGINE_LAYOUT)
every_build = pytest.mark.parametrize("build", BUILDS, ids=str)


def crash_of(build, *arguments):
    return build.cxx("engine/main.cpp").crash(*arguments)


@every_build
def test_tags_equal_the_engines_books(build):
    crash = crash_of(build)
    assert tagged("heap", *LAYOUT, crash.core, "--by", "tag") == in_use(crash.truth["tags"])


@every_build
def test_leaks_are_the_audio_blocks_and_no_other_tagged_block(build):
    crash = crash_of(build)
    assert tagged("leaks", *LAYOUT, crash.core, status=1) == {"Audio": crash.truth["tags"]["Audio"]}


@every_build
def test_slack_puts_the_oversized_array_first(build):
    name, usage = next(iter(rows("slack", *LAYOUT, crash_of(build).core).items()))
    assert (name, usage["bytes"]) == ("g_world.oversized", ((1 << 20) - 1) * 4)


@every_build
def test_why_names_the_path(build):
    answer = rookscope("why", *LAYOUT, crash_of(build).core, "&g_world.events[2]").stdout
    assert "g_world.events[2]" in answer
    assert "Script" in answer


@every_build
def test_verify_finds_exactly_the_damaged_containers(build):
    assert report("verify", *LAYOUT, crash_of(build).core)["problems"] == []
    problems = report("verify", *LAYOUT, crash_of(build, "--corrupt").core, status=1)["problems"]
    damaged = [f"g_world.{name}" for name in ("ids", "names", "timers", "visible")]
    assert sorted(problem["path"] for problem in problems) == damaged


@pytest.mark.parametrize("build", [BUILDS[0], BUILDS[-1]], ids=str)
def test_diff_is_the_difference_of_two_runs(build):
    old, new = crash_of(build), crash_of(build, "--seed", 7, "--bulk", 300)
    grown = {
        tag: {key: amount - old.truth["tags"][tag][key] for key, amount in usage.items()}
        for tag, usage in new.truth["tags"].items()
    }
    assert tagged("diff", *LAYOUT, old.core, new.core, "--by", "tag") == in_use(grown)


def test_a_live_process_has_the_same_books(tmp_path):
    with engine().running(tmp_path, "--wait") as running:
        found = tagged("heap", *LAYOUT, running.target, "--by", "tag")
        assert found == in_use(running.truth["tags"])


def test_owners_are_expressions_that_print_accepts():
    core = engine().crash().core
    owners = rows("heap", *LAYOUT, core, "--by", "owner", "--depth", 2)
    assert owners["g_world.oversized"] == {"blocks": 1, "bytes": 4 << 20}
    rookscope("print", *LAYOUT, core, *(name for name in owners if name.startswith("g_world")))


def test_a_budget_fails_one_byte_over():
    crash = engine().crash()
    used = crash.truth["tags"]["Render"]["bytes"]
    rookscope("heap", *LAYOUT, crash.core, "--budget", f"Render={used}")
    over = rookscope("heap", *LAYOUT, crash.core, "--budget", f"Render={used - 1}", status=1)
    assert "Render" in over.stderr + over.stdout


def test_folded_stacks_add_up_to_the_heap():
    core = engine().crash().core
    lines = rookscope("heap", *LAYOUT, core, "--folded").stdout.splitlines()
    amounts = [int(re.fullmatch(r".+ (\d+)", line)[1]) for line in lines]
    assert sum(amounts) == report("heap", *LAYOUT, core)["total"]["bytes"]


def test_tags_equal_the_core_crates_counters():
    crash = cargo("rookscope-core", "core_conformance").crash()
    books = in_use(json.loads((crash.folder / "tags.json").read_text()))
    found = tagged("heap", crash.core, "--by", "tag")
    assert {tag: found.get(tag) for tag in books} == books
