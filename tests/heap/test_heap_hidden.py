"""A pointer keeps its block alive anywhere in live memory, and nowhere in dead memory."""

import pytest
from heap_reports import report

from harness import Build, cxx

FLAGS = ("-O0", "-pthread", "-Wl,-z,now")


@pytest.mark.parametrize(
    "build", [Build("g++"), Build("g++", ("-no-pie",)), Build("g++", ("-m32",))], ids=str
)
def test_exactly_the_lost_blocks_are_leaked(build):
    crash = build.cxx("heap/hidden/main.cpp", *FLAGS).crash()
    leaks = report("leaks", crash.core, "--by", "size", status=1)
    found = {row["name"]: row["blocks"] for row in leaks["rows"]}
    assert found == {"2 KiB to 4 KiB": crash.truth["lost"]}


def test_why_says_that_a_dangling_pointer_leads_to_freed_memory():
    core = cxx("heap/hidden/main.cpp", *FLAGS).crash().core
    why = report("why", core, "g_dangling", status=None)
    assert why["block"] is None and "freed" in why["region"]
