"""Every malloc gives the counts of the program that ran on it."""

import json
import re

import pytest
from malloc_builds import (
    BLOCKS,
    EVERY_VERSION,
    GLIBC,
    MALLOCS,
    OWN,
    PLAIN,
    c_program,
    crash_with,
    rust_program,
)

from harness import ENGINE_LAYOUT, rookscope, run


def report(*arguments, status=0):
    return json.loads(rookscope(*arguments, "--json", status=status).stdout)


def growth(before, after):
    old, new = (report("heap", crash.core) for crash in (before, after))
    assert old["complete"], old["reason"]
    assert new["complete"], new["reason"]
    return {key: new["total"][key] - old["total"][key] for key in ("blocks", "bytes")}


@pytest.mark.parametrize("malloc", MALLOCS, ids=str)
def test_planted_blocks_and_leaks_are_counted_exactly(malloc):
    crash = malloc.planted()
    truth, grown = crash.truth, growth(malloc.planted(0), crash)
    assert grown["blocks"] == truth["blocks"]
    assert report("verify", crash.core)["problems"] == []
    leaks = report("leaks", crash.core, status=1)["total"]
    assert leaks["blocks"] == truth["leaks"]["blocks"]
    if malloc.name != "mimalloc":
        assert (grown["bytes"], leaks["bytes"]) == (truth["bytes"], truth["leaks"]["bytes"])
    elif not malloc.pads_blocks:
        # mimalloc aligns a block within a larger one, and does not record where.
        assert truth["bytes"] <= grown["bytes"] <= truth["bytes"] + truth["alignments"]
        assert leaks["bytes"] == truth["leaks"]["bytes"]


@pytest.mark.parametrize("malloc", PLAIN, ids=str)
def test_a_mallocs_own_variables_own_nothing(malloc):
    listed = rookscope("heap", malloc.planted().core, "--by", "owner", "--top", 100).stdout
    owners = listed.partition("total")[0]
    assert "g_owners" in owners
    assert not re.search(r"malloc|mi_", owners)


def test_leak_sanitizer_finds_the_same_leaks(tmp_path):
    program = c_program("planted", "-fsanitize=leak")
    said = run(program.exe, BLOCKS, "exit", cwd=tmp_path, status=23).stderr
    size, count = map(int, re.search(r"(\d+) byte\(s\) leaked in (\d+) allocation", said).groups())
    # The seed is the same under every malloc, and each is held to this truth above.
    truth = GLIBC.planted().truth
    assert (count, size) == (truth["leaks"]["blocks"], truth["leaks_requested"])


ENGINE_MALLOCS = [it for it in MALLOCS if it.runs_engine] if EVERY_VERSION else PLAIN + OWN


@pytest.mark.parametrize("malloc", ENGINE_MALLOCS, ids=str)
def test_the_sample_engines_tags_equal_its_books(malloc):
    crash = malloc.crash(malloc.cxx("engine/main.cpp", "-O0"))

    def tagged(command, status):
        rows = report(command, "-l", ENGINE_LAYOUT, crash.core, "--by", "tag", status=status)[
            "rows"
        ]
        usages = {row["name"]: {"blocks": row["blocks"], "bytes": row["bytes"]} for row in rows}
        return {name: usage for name, usage in usages.items() if name != "(untagged)"}

    books = {tag: usage for tag, usage in crash.truth["tags"].items() if usage["blocks"]}
    assert tagged("heap", 0) == books
    assert tagged("leaks", 1) == {"Audio": books["Audio"]}


@pytest.mark.parametrize("strip", [False, True], ids=["debug-info", "stripped"])
@pytest.mark.parametrize("crate", ["mimalloc", *["tikv-jemallocator"] * EVERY_VERSION])
def test_a_rust_global_allocator_is_read_beside_glibc(crate, strip):
    none, some = (crash_with(rust_program(crate, strip=strip), [], count) for count in (0, 5000))
    assert growth(none, some) == {"blocks": 5000 + 500, "bytes": 5000 * 96 + 500 * 640}
    assert report("leaks", some.core, status=1)["total"] == {"blocks": 500, "bytes": 500 * 640}
