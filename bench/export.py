"""`rookscope export` beside drgn. Both must give the same data."""

from __future__ import annotations

import json
import sys
from typing import Iterator

from measure import Result, least, process
from workload import BENCH, ELEMENTS, core, harness

CONTAINERS = [
    ("vector", "a `std::vector` of {:,}", ELEMENTS, 20),
    ("hash", "a `std::unordered_map` of {:,}", ELEMENTS, 20),
    ("tree", "a `std::map` of {:,} strings", ELEMENTS // 5, 20),
]


def results(divisor: int, runs: int) -> Iterator[Result]:
    dump = core(divisor)
    for name, work, size, aim in CONTAINERS:
        own, peer = least(
            runs,
            process(harness.binary(), "export", dump, f"g_{name}"),
            process(sys.executable, "-m", "drgn", "-q", "-c", dump, BENCH / "stl_drgn.py", name),
        )
        if json.loads(own.output) != json.loads(peer.output):
            raise SystemExit(f"rookscope and drgn disagree about g_{name}")
        yield Result(f"`export` {work.format(size // divisor)}", own, "drgn", peer, aim)
