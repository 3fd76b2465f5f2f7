"""What a job costs, beside what its peer does."""

from __future__ import annotations

import os
import re
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: int
    output: str


@dataclass(frozen=True)
class Result:
    work: str
    own: Cost
    peer_name: str = ""
    peer: Cost | None = None
    aim: float | None = None
    remark: str = ""


Job = Callable[[], Cost]
# Gives samples of a process's memory.
Watch = Callable[[int], Iterable[int]]


def least(runs: int, *jobs: Job) -> list[Cost]:
    """The fastest run of each job. They take turns, so that other work slows all alike."""
    rounds = [[job() for job in jobs] for _ in range(runs)]
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds)]


def processor_time() -> float:
    """What the children that have ended used, on all their threads and in the kernel."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def process(
    *command: object,
    typed: str = "",
    prepare: Callable[[], None] = lambda: None,
    clock: Callable[[], float] = time.perf_counter,
) -> Job:
    """Time by `clock`, and the peak of anonymous memory, which leaves out mapped files.

    Watching memory takes a core, so it has a run of its own, which also warms the page cache.
    """

    def run(watch: Watch) -> Cost:
        prepare()
        return measured(command, watch, typed, clock)

    peak = run(anonymous_memory).memory

    def timed() -> Cost:
        cost = run(lambda _: ())
        return Cost(cost.seconds, peak, cost.output)

    return timed


def once(*command: object) -> Cost:
    """As `process`, in one run. It is for work so long that few samples of its memory suffice."""
    return measured(command, lambda pid: anonymous_memory(pid, 0.02), "", time.perf_counter)


def measured(
    command: Iterable[object], watch: Watch, typed: str, clock: Callable[[], float]
) -> Cost:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as output:
        given.write(typed)
        given.seek(0)
        start = clock()
        child = subprocess.Popen(words, stdin=given, stdout=output, stderr=subprocess.DEVNULL)
        peak = max(watch(child.pid), default=0)
        status = child.wait()
        seconds = clock() - start
        # With 1, `leaks` says that it found some.
        if status not in (0, 1):
            raise SystemExit(f"this ended with status {status}: {' '.join(words)}")
        output.seek(0)
        return Cost(seconds, peak, output.read())


def anonymous_memory(pid: int, interval: float = 0.0005) -> Iterable[int]:
    """Samples in bytes, until the process has ended."""
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        yield int(found[1]) * 1024 if found else 0
        time.sleep(interval)
