"""`leaks` on the same program under each malloc, beside glibc's."""

from __future__ import annotations

import importlib
import json
from typing import Any, Iterator

from measure import Result, least, process, processor_time
from workload import BENCH, BLOCKS, ELEMENTS, core, harness

builds: Any = importlib.import_module("mallocs.malloc_builds")

MALLOCS = {
    "jemalloc 5.3": builds.JEMALLOC,
    "mimalloc 2.0": builds.MIMALLOC,
    "mimalloc 3.7": builds.MIMALLOC_3,
    "tcmalloc 2.10": builds.TCMALLOC,
    "musl 1.2": builds.MUSL,
}
# Each may take one and a half times as long as glibc's.
AIM = 1 / 1.5


def results(divisor: int, runs: int) -> Iterator[Result]:
    blocks, dumps = BLOCKS // divisor, [core(divisor)]
    for malloc in MALLOCS.values():
        program = malloc.cxx(BENCH / "stl.cpp", "-O1", "-pthread")
        dumps.append(malloc.crash(program, ELEMENTS // divisor, blocks).core)
    commands = ((harness.binary(), "leaks", "--json", dump) for dump in dumps)
    glibc, *others = least(runs, *(process(*words, clock=processor_time) for words in commands))
    for name, own in zip(MALLOCS, others):
        # stl.cpp leaks one block in a hundred.
        leaked = json.loads(own.output)["total"]["blocks"]
        remark = f"Of {blocks // 100:,} leaks under {name}, rookscope finds {leaked:,}."
        work = f"`leaks` among {blocks:,} blocks of {name}, in processor time"
        yield Result(work, own, "glibc", glibc, AIM, remark)
