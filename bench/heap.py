"""The heap commands, and `leaks` beside chap if `CHAP` gives its path."""

from __future__ import annotations

import json
import os
import re
from typing import Iterator

from measure import Result, least, process
from workload import BLOCKS, core, harness


def results(divisor: int, runs: int) -> Iterator[Result]:
    dump, blocks = core(divisor), BLOCKS // divisor
    jobs = [process(harness.binary(), "leaks", "--json", dump)]
    if chap := os.environ.get("CHAP"):
        jobs.append(process(chap, dump, typed="count leaked\n"))
    own, *peers = least(runs, *jobs)
    leaked = json.loads(own.output)["total"]["blocks"]
    # stl.cpp leaks one block in a hundred.
    found = f"Of {blocks // 100:,} leaks, rookscope finds {leaked:,}"
    work = f"`leaks` among {blocks:,} blocks"
    if not peers:
        yield Result(work, own, remark=f"{found}. Set `CHAP` to chap's path to run it too.")
    elif counted := re.search(r"(\d+) allocations use", peers[0].output):
        yield Result(work, own, "chap", peers[0], 12, f"{found} and chap {int(counted[1]):,}.")
    else:
        raise SystemExit(f"chap counted no leaks:\n{peers[0].output[:500]}")
    commands = ("heap --by owner", "slack", "verify")
    owners, *others = least(
        runs, *(process(harness.binary(), *it.split(), dump) for it in commands)
    )
    for words, own in zip(commands[1:], others):
        yield Result(f"`{words}`, the same", own, "`heap --by owner`", owners, 1 / 1.3)
