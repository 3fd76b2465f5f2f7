"""Runs the benchmarks beside their peers, whole and at a tenth, and prints a Markdown table."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile

import allocators
import backtraces
import export
import formatters
import heap
import index
import live
import scale
import shapes
from measure import Cost, Result

GROUPS = {
    "export": export.results,
    "index": index.results,
    "heap": heap.results,
    "shapes": shapes.results,
    "allocators": allocators.results,
    "live": live.results,
    "formatters": formatters.results,
    "backtraces": backtraces.results,
    "scale": scale.results,
}
# It needs a large machine, so it runs only when it is named.
USUAL_GROUPS = [name for name in GROUPS if name != "scale"]
COLUMNS = ["Work", "rookscope", "Beside", "Speed-up", "Aim", "rookscope on a tenth of the input"]


def cost(of: Cost) -> str:
    if of.seconds < 1:
        time = f"{of.seconds * 1000:.{0 if of.seconds >= 0.01 else 1}f} ms"
    else:
        time = f"{of.seconds:.2f} s"
    return f"{time}, {of.memory / 1e6:,.{0 if of.memory >= 1e7 else 1}f} MB"


def cells(whole: Result, tenth: Result) -> list[str]:
    peer = ratio = ""
    if whole.peer:
        times = whole.peer.seconds / whole.own.seconds
        peer = f"{whole.peer_name}: {cost(whole.peer)}"
        ratio = f"{times:.{0 if times >= 10 else 1 if times >= 1 else 2}f}×"
        if whole.aim and times < whole.aim:
            ratio = f"**{times:.2f}×**"
    aim = f"{round(whole.aim, 2):g}×" if whole.aim else ""
    return [whole.work, cost(whole.own), peer, ratio, aim, cost(tenth.own)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--only", choices=GROUPS, action="append", help="may be repeated")
    parser.add_argument("--runs", type=int, default=5, help="of which the fastest counts")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    remarks = []
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        for name in options.only or USUAL_GROUPS:
            print(f"==> {name}", file=sys.stderr)
            for whole, tenth in zip(*(GROUPS[name](divisor, options.runs) for divisor in (1, 10))):
                print(f"| {' | '.join(cells(whole, tenth))} |", flush=True)
                remarks += [whole.remark] if whole.remark else []
    for remark in remarks:
        print(f"\n{remark}")


if __name__ == "__main__":
    main()
