"""Every heap command, once, on 100 million blocks. It needs 10 GB of disk and 20 GB of memory."""

from __future__ import annotations

import tempfile
from typing import Iterator

from measure import Result, once
from workload import BLOCKS, ELEMENTS, harness, stl

SCALE = 10
# CORE and OUTPUT stand for files.
COMMANDS = {
    "leaks": "leaks CORE",
    "verify": "verify CORE",
    "slack": "slack CORE",
    "heap": "heap CORE",
    "heap --by type": "heap CORE --by type",
    "heap --by owner": "heap CORE --by owner",
    "heap --depth 2": "heap CORE --depth 2",
    "heap --folded": "heap CORE --folded",
    "why": "why CORE g_scenes[3][99]->child",
    "find --type": "find CORE --type Label",
    "diff": "diff CORE CORE",
    "report": "report CORE -o OUTPUT",
}


def results(divisor: int, runs: int) -> Iterator[Result]:
    elements, blocks = (count * SCALE // divisor for count in (ELEMENTS, BLOCKS))
    core = stl(elements, blocks).core
    with tempfile.TemporaryDirectory() as folder:
        files = {"CORE": core, "OUTPUT": f"{folder}/report.html"}
        # This brings the core into the page cache.
        once(harness.binary(), "verify", core)
        for name, command in COMMANDS.items():
            cost = once(harness.binary(), *(files.get(word, word) for word in command.split()))
            yield Result(f"`{name}` among {blocks:,} blocks", cost)
