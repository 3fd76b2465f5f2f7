"""The generated GDB and LLDB scripts beside plain formatters, and beside LLDB's own."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, Iterator

from measure import Cost, Job, Result, least
from workload import BENCH, harness, stl

# The debugger's CPU time, and its anonymous memory in kB.
GAUGE = (
    "print(__import__('time').process_time(),"
    " open('/proc/self/status').read().split('RssAnon:')[1].split()[0])"
)
COMMANDS = {
    "gdb": ("python", "set print elements {}", "print"),
    "lldb": ("script", "settings set target.max-children-count {}", "target variable"),
}
CONTAINERS = {"g_bulk_array": "an array", "g_bulk_map": "a hash map"}


def gauged(before: str, printed: str, after: str) -> Cost:
    """The cost of a command, from what `GAUGE` printed before and after it."""
    seconds, kilobytes = (float(after.split()[at]) - float(before.split()[at]) for at in (-2, -1))
    return Cost(seconds, max(0, int(kilobytes) * 1024), printed)


def listing(debugger: str, crash: Any, scripts: list[Path], name: str, shown: int) -> Job:
    """Prints `shown` elements of a global, once the debugger has read its type."""
    python, limit, show = COMMANDS[debugger]
    warm_up = [limit.format(2), f"{show} {name}", limit.format(shown + 1)]
    commands = [*warm_up, f"{python} {GAUGE}", f"{show} {name}", f"{python} {GAUGE}"]

    def job() -> Cost:
        run = getattr(harness, debugger)
        *_, before, printed, after = run(crash, *commands, scripts=scripts, timeout=900)
        if len(re.findall(r"\[\d+\] = ", printed)) < shown:
            raise SystemExit(f"{debugger} did not list {shown} of {name}:\n{printed[:500]}")
        return gauged(before, printed, after)

    return job


def results(divisor: int, runs: int) -> Iterator[Result]:
    program, scripts = harness.engine("-O2"), harness.generate(harness.ENGINE_LAYOUT)
    listed, huge, entries = (size // divisor for size in (20_000, 1_000_000, 1_000))
    for debugger in COMMANDS:
        ours, by_hand = [getattr(scripts, debugger)], [BENCH / f"by_hand_{debugger}.py"]
        for name, what in CONTAINERS.items():
            crash = program.crash("--bulk", listed)
            jobs = (listing(debugger, crash, each, name, listed) for each in (ours, by_hand))
            own, peer = least(runs, *jobs)
            yield Result(f"{debugger.upper()}: list {what} of {listed:,}", own, "by hand", peer, 1)
        for name, what in CONTAINERS.items():
            crashes = (program.crash("--bulk", size) for size in (huge, 100))
            own, peer = least(runs, *(listing(debugger, each, ours, name, 50) for each in crashes))
            work = f"{debugger.upper()}: the first 50 of {what} of {huge:,}"
            yield Result(work, own, "of 100", peer)
    crash, ours = stl(5 * entries, 16), [harness.generate("--std").lldb]
    # LLDB's own takes most of a minute.
    own, peer = least(1, *(listing("lldb", crash, each, "g_tree", entries) for each in (ours, [])))
    yield Result(f"LLDB: {entries:,} entries of `std::map`", own, "LLDB's own", peer, 20)
