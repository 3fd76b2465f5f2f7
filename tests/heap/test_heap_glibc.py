"""Each version and mode of glibc gives exact books, and a changed structure no all-clear."""

import struct

import pytest
from glibc_versions import VERSIONS, flags_for
from heap_reports import report, tagged

from harness import PROGRAMS, cxx, rookscope
from harness.cores import PT_LOAD, WRITABLE, offset_of, segments

LAYOUT = ("-l", PROGRAMS / "heap/census/census.layout")
TUNED = "glibc.malloc.hugetlb=2:glibc.malloc.tcache_max=30000:glibc.malloc.tcache_count=3"


def crash_of(version, *arguments, flags=()):
    flags = ["-w", "-O0", "-pthread", "-Wl,-z,now", *flags_for(version), *flags]
    return cxx("heap/glibc/main.c", *flags, compiler="gcc").crash(*arguments)


def check_books(crash, own_blocks=(4,)):
    heap = report("heap", *LAYOUT, crash.core, "--by", "tag")
    assert heap["complete"], heap["reason"]
    found = {row.pop("name"): row for row in heap["rows"]}
    # The C library's own blocks are each thread's table of thread-locals, and more if static.
    assert found.pop("(untagged)")["blocks"] in own_blocks
    assert found == crash.truth
    leaks = report("leaks", *LAYOUT, crash.core, status=1)
    assert leaks["total"] == crash.truth["Lost"]
    assert [row["name"] for row in leaks["rows"]] == ["Lost"]


@pytest.mark.parametrize("mode", ["sbrk", "sbrk blocked", TUNED], ids=["sbrk", "blocked", "tuned"])
@pytest.mark.parametrize("version", ["system", *VERSIONS])
def test_the_books_are_exact(version, mode):
    check_books(crash_of(version, *mode.split()))


@pytest.mark.parametrize(
    ("mode", "flags"),
    [
        ("huge unmapped", []),
        ("glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0", []),
        ("sbrk blocked", ["-m32"]),
        ("sbrk", ["-static"]),
    ],
    ids=["several-mappings", "one-arena-no-cache", "32-bit", "static"],
)
def test_the_books_are_exact_in_other_builds(mode, flags):
    check_books(crash_of("system", *mode.split(), flags=flags), range(4, 12) if flags else (4,))


def test_a_core_needs_no_program_no_libraries_and_no_file_names(tmp_path):
    crash = crash_of("system", "sbrk", "blocked")
    core = bytearray(crash.core.read_bytes().replace(b"ELIFCORE", b"\0\0\0\0CORE", 1))
    # Without their headers and the loader's names for them, the libraries cannot be recognised.
    for segment in segments(core):
        if segment.kind == PT_LOAD and not segment.flags & WRITABLE:
            core[segment.offset : segment.end] = bytes(segment.file_size)
    for name in (b"libc.so", b"ld-linux", bytes(crash.exe.parent)):
        core = core.replace(name, b"x" * len(name))
    (tmp_path / "core").write_bytes(core)
    heap = report("heap", tmp_path / "core", "--by", "size")
    assert heap["complete"]
    assert heap["total"]["blocks"] == 4 + sum(usage["blocks"] for usage in crash.truth.values())
    leaked = report("leaks", tmp_path / "core", status=1)["total"]["blocks"]
    assert leaked == crash.truth["Lost"]["blocks"]


def test_stacks_that_were_dumped_as_zeros_call_nothing_leaked(tmp_path):
    crash = crash_of("system", "sbrk")
    core = bytearray(crash.core.read_bytes())
    # With no guard pages between them, the four threads' stacks are one mapping.
    (stacks,) = (it for it in segments(core) if it.kind == PT_LOAD and it.file_size == 4 << 18)
    core[stacks.offset : stacks.end] = bytes(stacks.file_size)
    (tmp_path / "core").write_bytes(core)
    assert "only zeros" in rookscope("leaks", tmp_path / "core", status=2).stderr


def test_mapped_chunks_of_an_unknown_form_give_no_all_clear(tmp_path):
    crash = crash_of("system", "sbrk")
    core = bytearray(crash.core.read_bytes())
    writable = [it for it in segments(core) if it.kind == PT_LOAD and it.flags & WRITABLE]
    pages = (page for it in writable for page in range(it.address, it.address + it.file_size, 4096))
    changed = 0
    for at in (offset_of(core, page) for page in pages):
        before, size = struct.unpack_from("<QQ", core, at)
        if before == 0 and size & 0xFFF == 2:
            struct.pack_into("<Q", core, at + 8, size - 32)
            changed += 1
    assert changed > crash.truth["Mapped"]["blocks"]
    (tmp_path / "core").write_bytes(core)
    options = (*LAYOUT, tmp_path / "core")
    heap = report("heap", *options)
    assert not heap["complete"] and "large blocks" in heap["reason"]
    assert "Mapped" not in tagged("heap", *options, "--by", "tag")
    assert rookscope("heap", *options, "--budget", "Mapped=1", status=None).returncode != 0
