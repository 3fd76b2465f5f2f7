"""Times the generated GDB and LLDB scripts beside their peers, and prints a Markdown table.

    cargo build && python3 bench/formatters.py [--scale 0.1] [--runs 5]

A figure is the least CPU time that the debugger took for one command, over several sessions.
"""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path
from typing import Any, Callable

BENCH = Path(__file__).resolve().parent
sys.path.insert(0, str(BENCH.parent / "tests"))

from harness import ENGINE_LAYOUT, cxx, engine, gdb, generate, lldb  # type: ignore  # noqa: E402

CLOCK = "print('cpu', __import__('time').process_time())"
DEBUGGERS: dict[str, tuple[Callable[..., list[str]], str, str, str]] = {
    "gdb": (gdb, "python", "set print elements {}", "print"),
    "lldb": (lldb, "script", "settings set target.max-children-count {}", "target variable"),
}


def seconds(debugger: str, crash: Any, scripts: list[Path], name: str, shown: int) -> float:
    """The time to print `shown` elements of a global, once the debugger has read its type."""
    run, python, limit, show = DEBUGGERS[debugger]
    warm_up = [limit.format(2), f"{show} {name}", limit.format(shown + 1)]
    clock = f"{python} {CLOCK}"
    *_, before, printed, after = run(
        crash, *warm_up, clock, f"{show} {name}", clock, scripts=scripts, timeout=900
    )
    if len(re.findall(r"\[\d+\] = ", printed)) < shown:
        raise SystemExit(f"{debugger} did not list {shown} elements of {name}:\n{printed[:500]}")
    return float(after.split()[-1]) - float(before.split()[-1])


def row(work: str, peer: str, runs: int, ours: tuple[Any, ...], theirs: tuple[Any, ...]) -> None:
    times = [(seconds(*ours), seconds(*theirs)) for _ in range(runs)]
    own, other = (min(column) for column in zip(*times))
    print(f"| {work} | {own:.3f} s | {peer} | {other:.3f} s | {other / own:.2f}× |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies each size")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", choices=["listing", "screen", "map"])
    options = parser.parse_args()
    runs, program, scripts = options.runs, engine("-O2"), generate(ENGINE_LAYOUT)
    listed, huge, entries = (int(size * options.scale) for size in (20_000, 1_000_000, 1_000))
    print("| Work | Generated | Peer | Its time | Speed-up |\n|---|---|---|---|---|")
    for debugger in DEBUGGERS:
        ours, by_hand = [getattr(scripts, debugger)], [BENCH / f"by_hand_{debugger}.py"]
        for name in ("g_bulk_array", "g_bulk_map"):
            if options.only in (None, "listing"):
                crash = program.crash("--bulk", listed)
                both = [(debugger, crash, each, name, listed) for each in (ours, by_hand)]
                row(f"{debugger}: list {listed:,} of `{name}`", "written by hand", runs, *both)
            if options.only in (None, "screen"):
                crashes = [program.crash("--bulk", size) for size in (huge, 100)]
                both = [(debugger, crash, ours, name, 50) for crash in crashes]
                row(f"{debugger}: 50 of {huge:,} in `{name}`", "50 of 100", runs, *both)
    if options.only in (None, "map"):
        crash = cxx(BENCH / "stl.cpp", "-O1", "-pthread").crash(5 * entries, 16)
        both = [("lldb", crash, each, "g_tree", entries) for each in ([generate("--std").lldb], [])]
        row(f"lldb: {entries:,} entries of `std::map`", "LLDB's own", 1, *both)


if __name__ == "__main__":
    main()
