"""glibc's heap: exact counts, damaged headers, and what the standard containers keep alive."""

import re
import struct

import pytest
from heap_reports import report, rows, tagged

from harness import PROGRAMS, ROOT, Build, cxx, rustc
from harness.cores import offset_of, segments

CENSUS = ("-l", PROGRAMS / "heap/census/census.layout")


@pytest.mark.parametrize("flags", ["-O1", "-O1 -m32", "-O1 -static"])
def test_blocks_in_every_bin_and_arena_are_counted_exactly(flags):
    crash = cxx("heap/census/main.cpp", "-pthread", *flags.split()).crash()
    assert tagged("heap", *CENSUS, crash.core, "--by", "tag") == crash.truth


def test_the_census_needs_no_debug_info():
    few, many = (cxx("heap/chain/main.cpp", "-O1", "-s").crash(n).core for n in (10, 1010))
    assert report("diff", few, many, "--by", "size")["total"]["blocks"] == 1000


@pytest.mark.parametrize("header", ["malloc", "allocator"])
def test_an_overwritten_header_is_reported_with_its_neighbours(header):
    crash = cxx("heap/overrun/main.cpp", "-O1").crash(*["own"] * (header == "allocator"))
    (problem,) = report("verify", *CENSUS, crash.core, status=1)["problems"]
    text = " ".join(problem.values())
    named = [int(address, 16) for address in re.findall("0x[0-9a-f]+", text)]
    for block in ("before", "victim", "after"):
        assert any(abs(address - crash.truth[block]) <= 16 for address in named), (block, text)
    found = tagged("heap", *CENSUS, crash.core, "--by", "tag", status=None)
    assert crash.truth["blocks"] - 2 <= found["7"]["blocks"] <= crash.truth["blocks"]


@pytest.mark.parametrize("near", ["first", "top"])
def test_an_arena_whose_top_is_no_chunk_is_reported(near, tmp_path):
    crash = cxx("heap/overrun/main.cpp", "-O1").crash("own")
    core = crash.core.read_bytes()
    (heap,) = (
        it for it in segments(core) if 0 <= crash.truth["victim"] - it.address < it.file_size
    )
    after = heap.address
    while after < heap.address + heap.file_size:
        top = after
        after += struct.unpack_from("<Q", core, offset_of(core, top + 8))[0] & ~7
    wrong = (heap.address if near == "first" else top) + 1
    (tmp_path / "core").write_bytes(core.replace(struct.pack("<Q", top), struct.pack("<Q", wrong)))
    problems = report("verify", tmp_path / "core", status=1)["problems"]
    assert any(f"top chunk is overwritten with {wrong:#x}" in it["message"] for it in problems)


def test_a_list_a_million_long_has_one_owner_and_a_lost_cycle_is_a_leak():
    core = cxx("heap/chain/main.cpp", "-O1").crash(1_000_000).core
    assert rows("heap", core, "--by", "owner")["g_head"]["blocks"] == 1_000_000
    assert report("leaks", core, status=1)["total"]["blocks"] == 3


ELEMENTS, ROUNDS = 5000, 2000


def benchmark(elements=ELEMENTS, rounds=ROUNDS):
    return cxx(ROOT / "bench/stl.cpp", "-O1", "-pthread").crash(elements, rounds * 16).core


def test_the_benchmarks_globals_each_get_their_share():
    owners = rows("heap", benchmark(), "--by", "owner")
    assert owners["g_vector"]["blocks"] == 1
    assert owners["g_hash"]["blocks"] == ELEMENTS + 1
    assert owners["g_tree"]["blocks"] == ELEMENTS // 5 * 2
    assert owners["g_scenes"]["blocks"] == 4 * (1 + ROUNDS * 7 // 8 * 4)
    assert 4 * ELEMENTS <= owners["g_vector"]["bytes"] <= 8 * ELEMENTS


def test_the_benchmarks_block_count_is_exact():
    # The runtime's own blocks are the same in both runs.
    grown = report("diff", benchmark(ELEMENTS // 2, ROUNDS // 2), benchmark())["total"]["blocks"]
    elements, rounds = ELEMENTS // 2, ROUNDS // 2
    assert grown == elements + elements // 5 * 2 + 4 * (rounds * 7 // 8 * 4 + rounds // 25)


def test_the_benchmarks_leaks_are_found_and_none_is_invented():
    planted = 4 * ROUNDS // 25
    total = report("leaks", benchmark(), status=1)["total"]
    assert 0.98 * planted <= total["blocks"] <= planted
    # Only the planted blocks are of this size; malloc may hand out a slightly larger free chunk.
    (size,) = report("leaks", benchmark(), "--by", "size", status=1)["rows"]
    assert size["name"] == "128 B to 256 B"
    assert 200 * total["blocks"] <= total["bytes"] <= 216 * total["blocks"]


@pytest.mark.parametrize(
    "build",
    [
        Build("g++", ("-O1",)),
        Build("clang++", ("-O0",)),
        Build("clang++", ("-O1", "-stdlib=libc++")),
    ],
    ids=str,
)
def test_standard_containers_keep_their_blocks_alive_and_their_unused_capacity_nothing(build):
    crash = build.cxx("std/ownership/main.cpp").crash()
    lost = crash.truth["lost"]
    assert report("leaks", crash.core, status=1)["total"] == {"blocks": lost, "bytes": lost * 1000}
    assert report("verify", crash.core)["problems"] == []


def test_rusts_containers_keep_their_blocks_alive():
    core = rustc("std/rust/main.rs", "-Copt-level=0").crash().core
    assert report("leaks", core)["total"]["blocks"] == 0
    assert report("verify", core)["problems"] == []
