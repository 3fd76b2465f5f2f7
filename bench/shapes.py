"""`heap --depth 2` and `report` beside `heap --by owner`, on heaps whose shape makes them hard."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Iterator

from measure import Result, least, process, processor_time
from workload import BENCH, harness

COUNT = 1_000_000
SHAPES = {
    "shared": "{count:,} clients that share one configuration",
    "graph": "{count:,} nodes with eight shared pointers each",
    "deep": "a tree of {count:,} levels",
    "strings": "a vector of {count:,} strings",
}
MOST_TIME = 3
MOST_MEMORY = 1.5


def results(divisor: int, runs: int) -> Iterator[Result]:
    program, count = harness.cxx(BENCH / "shapes.cpp", "-O1"), COUNT // divisor
    with tempfile.TemporaryDirectory() as folder:
        commands = {
            "heap --by owner": ["heap", "--by", "owner"],
            "heap --depth 2": ["heap", "--depth", "2"],
            "report": ["report", "-o", str(Path(folder) / "report.html")],
        }
        for shape, text in SHAPES.items():
            dump, what = program.crash(shape, count).core, text.format(count=count)
            jobs = [
                process(harness.binary(), *words, dump, clock=processor_time)
                for words in commands.values()
            ]
            (base_name, base), *others = zip(commands, least(runs, *jobs))
            for name, own in others:
                work, times = f"`{name}` on {what}", own.memory / max(base.memory, 1)
                remark = f"{work} takes {times:.2f} times the memory; the aim is {MOST_MEMORY}."
                remark = remark if times > MOST_MEMORY else ""
                yield Result(work, own, f"`{base_name}`", base, 1 / MOST_TIME, remark)
