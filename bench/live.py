"""How long a live process stands still, by its own clock, beside how long `gcore` stops it."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Iterator

from measure import Cost, Job, Result, least, process
from workload import BENCH, harness

# Each takes 240 bytes.
STRINGS = 4_200_000


def pause(running: Any, core: Path, *command: object) -> Job:
    def longest() -> float:
        running.process.stdin.write("\n")
        running.process.stdin.flush()
        return float(running.process.stdout.readline())

    def prepare() -> None:
        core.unlink(missing_ok=True)
        longest()

    job = process(*command, prepare=prepare)

    def timed() -> Cost:
        cost = job()
        return replace(cost, seconds=longest())

    return timed


def results(divisor: int, runs: int) -> Iterator[Result]:
    program, strings = harness.cxx(BENCH / "live.cpp", "-O1"), STRINGS // divisor
    with tempfile.TemporaryDirectory() as folder, program.running(folder, strings) as running:
        core, pid = Path(folder, "core"), running.process.pid
        commands = {
            "heap": ("heap", running.target),
            "verify": ("verify", running.target),
            "snapshot": ("snapshot", running.target, "-o", core),
        }
        gdb = (harness.tool("gdb"), "-nx", "-batch", "--readnever")
        gcore, *costs = least(
            runs,
            pause(running, core, *gdb, "-p", pid, "-ex", f"gcore {core}"),
            *(pause(running, core, harness.binary(), *words) for words in commands.values()),
        )
    for name, own in zip(commands, costs):
        work = f"The pause of a live process of {strings * 240 / 1e9:.1f} GB, for `{name}`"
        yield Result(work, own, "gcore", gcore, 5)
