"""Several allocators in one program, and a malloc that is not known."""

import pytest
from heap_reports import report, tagged

from harness import PROGRAMS, cxx, rookscope

NESTED = ("-l", PROGRAMS / "heap/nested/nested.layout")


def test_headers_are_found_in_the_blocks_of_any_allocator():
    crash = cxx("heap/nested/main.cpp").crash()
    assert tagged("heap", *NESTED, crash.core, "--by", "tag") == crash.truth


def test_a_block_is_shown_with_its_own_allocators_header_only():
    core = cxx("heap/nested/main.cpp").crash().core
    assert "tag = Audio" in report("why", *NESTED, core, "g_blocks[4]")["block"]["header"]
    assert report("why", *NESTED, core, "g_bare_slot")["block"]["header"] is None


def replaced(*flags):
    return cxx("heap/replaced/main.c", "-w", "-fno-builtin", *flags, compiler="gcc")


@pytest.mark.parametrize("arguments", [[], ["also-glibc"]], ids=["alone", "beside-glibc"])
def test_an_unknown_malloc_gives_no_all_clear(arguments):
    done = rookscope("leaks", replaced().crash(*arguments).core, status=None)
    assert done.returncode in (1, 2)
    assert "has a malloc of its own" in done.stderr


def test_a_malloc_that_forwards_to_glibc_is_read_as_glibcs():
    leaks = report("leaks", replaced("-DFORWARD").crash().core, status=1)
    assert leaks["complete"]
    # A stale word on the stack may hide the last one or two.
    assert 98 <= leaks["total"]["blocks"] <= 100
