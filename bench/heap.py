"""Times the heap commands on ten million blocks, and prints a Markdown table.

    cargo build --release
    ROOKSCOPE=target/release/rookscope python3 bench/heap.py [--scale 0.1]

Own memory is the peak of anonymous memory, so it leaves out the mapped core.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

BENCH = Path(__file__).resolve().parent
sys.path.insert(0, str(BENCH.parent / "tests"))

from harness import binary, cxx  # type: ignore  # noqa: E402


def measure(command: list[str]) -> tuple[float, int]:
    """CPU seconds, and bytes of own memory."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    peak = 0
    while True:
        found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = max(peak, int(found[1]) * 1024 if found else 0)
        ended, status, usage = os.wait4(process.pid, os.WNOHANG)
        if ended:
            break
        time.sleep(0.01)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        raise SystemExit(f"this failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies each size")
    scale = parser.parse_args().scale
    elements, blocks = (int(size * scale) for size in (1_000_000, 10_000_000))
    core = str(cxx(BENCH / "stl.cpp", "-O1", "-pthread").crash(elements, blocks).core)
    print("| Command | CPU time | Own memory | For each block |\n|---|---|---|---|")
    for words in ("leaks", "heap --by owner", "verify"):
        seconds, peak = measure([str(binary()), *words.split(), core])
        print(
            f"| `{words}` | {seconds:.1f} s | {peak / 1e6:.0f} MB | {peak / blocks:.0f} bytes |",
            flush=True,
        )


if __name__ == "__main__":
    main()
