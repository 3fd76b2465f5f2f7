"""A malloc that is damaged, or that differs from every known version, gives no all-clear."""

import json
import mmap
import re
import shutil
import struct

import pytest
from malloc_builds import (
    JEMALLOC,
    MALLOCS,
    MIMALLOC,
    MUSL,
    TCMALLOC,
    Malloc,
    crate_source,
    mimalloc_object,
    without_symbols,
)

from harness import cached, rookscope
from harness.cores import PT_LOAD, offset_of, segments


def assert_incomplete(core, name):
    assert rookscope("leaks", core, status=None).returncode in (1, 2)
    budget = rookscope("heap", core, "--budget", "(untagged)=1GiB", "--json", status=1)
    report = json.loads(budget.stdout)
    assert not report["complete"]
    assert re.search(f"{name}.*(damaged|known)", report["reason"])


@pytest.mark.parametrize(
    ("malloc", "how", "said"),
    [
        (JEMALLOC, "free-twice", "lists this block as free twice"),
        (MIMALLOC, "free-twice", "lists this block as free twice"),
        (MIMALLOC, "free-only-block-twice", "lists this block as free twice"),
        (MIMALLOC, "write-after-free", "link to a free block of mimalloc is overwritten"),
        (TCMALLOC, "free-twice", "lists this block as free twice"),
        (TCMALLOC, "write-after-free", "link to a free block of tcmalloc is overwritten"),
        (MUSL, "overrun", "marks after this block are overwritten"),
    ],
    ids=str,
)
def test_a_misused_block_is_named(malloc, how, said):
    crash = malloc.misused(how)
    (problem,) = json.loads(rookscope("verify", crash.core, "--json", status=1).stdout)["problems"]
    assert said in problem["message"]
    assert f"{crash.truth['victim']:#x}" in problem["path"]


class Core:
    """A copy of a core, to be changed by address."""

    def __init__(self, file):
        self.bytes = mmap.mmap(file.fileno(), 0)
        self.loads = [it for it in segments(self.bytes) if it.kind == PT_LOAD]

    def has(self, address):
        return any(0 <= address - it.address < it.file_size for it in self.loads)

    def __getitem__(self, address):
        return struct.unpack_from("<Q", self.bytes, offset_of(self.bytes, address))[0]

    def __setitem__(self, address, word):
        struct.pack_into("<Q", self.bytes, offset_of(self.bytes, address), word % 2**64)

    def swap(self, first, second):
        self[first], self[second] = self[second], self[first]

    def find(self, word):
        for load in self.loads:
            at = load.offset - 1
            while (at := self.bytes.find(struct.pack("<Q", word), at + 1, load.end)) >= 0:
                yield load.address + at - load.offset


def jemalloc_record(core, block):
    """A slab's record has its address and its size after a word of bit fields."""
    pages = range(block & -4096, block - 8 * 4096, -4096)
    found = (at - 8 for page in pages for at in core.find(page) if at % 128 == 8)
    return next(at for at in found if core[at + 16] & -4096 == 5 * 4096)


def jemalloc_gains_a_flag(core, block):
    record = jemalloc_record(core, block)
    for at in range(record - 20 * 128, record + 20 * 128, 128):
        if core.has(core[at + 8]):
            core[at] = core[at] & 0xFFFF | core[at] >> 16 << 17


def jemalloc_loses_a_slab(core, block):
    record = jemalloc_record(core, block)
    # A leaf's entry has the class above the pointer, and a flag for a slab below.
    for flags in (1, 3):
        for at in list(core.find((core[record] >> 20 & 0xFF) << 48 | record | flags)):
            core[at] = 0


def mimalloc_descriptors(block):
    return range((block & -(32 << 20)) + 264, (block & -(32 << 20)) + 264 + 512 * 80, 80)


def mimalloc_moves_a_list(core, block):
    for at in mimalloc_descriptors(block):
        core.swap(at + 16, at + 72)


def mimalloc_loses_a_page(core, block):
    at = mimalloc_descriptors(block)[block % (32 << 20) >> 16]
    core[at + 24] &= 0xFFFFFFFF


def tcmalloc_record(core, block):
    return next(at for at in core.find(block >> 13) if core[at + 8] == 1)


def tcmalloc_moves_a_list(core, block):
    record = tcmalloc_record(core, block)
    for at in range(record - 20 * 48, record + 20 * 48, 48):
        if core.has(at) and core.has(core[at] << 13):
            core.swap(at + 24, at + 32)


def tcmalloc_loses_a_span(core, block):
    for at in list(core.find(tcmalloc_record(core, block))):
        core[at] = 0


def musl_record(core, block):
    return core[block - 16 * (core[block - 8] >> 48) - 16]


def musl_moves_its_masks(core, block):
    area = musl_record(core, block) & -4096
    for at in range(area + 24, area + 4096 - 40, 40):
        core.swap(at + 24, at + 32)


def musl_loses_a_group(core, block):
    at = musl_record(core, block)
    core[at], core[at + 8], core[at + 16] = at, at, 0


@pytest.mark.parametrize(
    ("malloc", "change"),
    [
        (JEMALLOC, jemalloc_gains_a_flag),
        (JEMALLOC, jemalloc_loses_a_slab),
        (MIMALLOC, mimalloc_moves_a_list),
        (MIMALLOC, mimalloc_loses_a_page),
        (TCMALLOC, tcmalloc_moves_a_list),
        (TCMALLOC, tcmalloc_loses_a_span),
        (MUSL, musl_moves_its_masks),
        (MUSL, musl_loses_a_group),
    ],
    ids=lambda it: getattr(it, "__name__", ""),
)
def test_a_changed_structure_makes_the_result_incomplete(malloc, change, tmp_path):
    crash = malloc.misused("nothing")
    rookscope("leaks", crash.core)
    with open(shutil.copy(crash.core, tmp_path), "r+b") as file:
        change(Core(file), crash.truth["victim"])
    assert_incomplete(tmp_path / "core", malloc.name)


VERSION_2 = [MIMALLOC, *(it for it in MALLOCS if re.search(r"mimalloc-v?2\.", it.label))]


@pytest.mark.parametrize("malloc", VERSION_2, ids=str)
def test_an_overwritten_segment_of_an_exited_thread_is_named(malloc, tmp_path):
    crash = malloc.planted()
    segment = crash.truth["of_exited_thread"] & -(32 << 20)
    with open(shutil.copy(crash.core, tmp_path), "r+b") as file:
        core = Core(file)
        for at in range(segment, segment + 4096, 8):
            core[at] = 0
    done = rookscope("verify", tmp_path / "core", status=1)
    assert "not all of the heap was checked" in done.stderr
    said = done.stdout
    assert f"{segment:#x}: the header of this segment of mimalloc is overwritten" in said


def test_a_future_mimalloc_is_read_through_its_debug_info_and_is_refused_without():
    def move_member(folder):
        shutil.copytree(crate_source("libmimalloc-sys", "3.7.3") / "mimalloc", folder / "source")
        header = folder / "source/include/mimalloc/types.h"
        # Both members start as null, so the initialisers of the structure still fit it.
        text, changes = re.subn(
            r"^( *mi_block_t\* +local_free;.*\n)((?:.*\n)*?)( *mi_heap_t\* +heap;.*\n)",
            r"\3\2\1",
            header.read_text(),
            count=1,
            flags=re.MULTILINE,
        )
        assert changes == 1
        header.write_text(text)

    source = cached("future-mimalloc", ["3.7.3"], move_member) / "source"
    future = Malloc("future", "mimalloc", lambda: [mimalloc_object(source, "-DNDEBUG")])
    crash = future.planted()
    leaks = json.loads(rookscope("leaks", crash.core, "--json", status=1).stdout)
    assert leaks["total"] == crash.truth["leaks"]
    assert leaks["complete"]
    assert_incomplete(without_symbols(future).planted().core, "mimalloc")
