"""Times the inspector's keys in ten million elements, and prints a Markdown table.

    ROOKSCOPE=target/release/rookscope target/venv/bin/python bench/keys.py

A time runs from starting tmux to send the key until tmux shows the right row, so it includes tmux.
"""

from __future__ import annotations

import random
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "tui")]

from tmux import inspector  # type: ignore  # noqa: E402

from harness import cxx  # type: ignore  # noqa: E402

COUNT = 10_000_000
SOURCE = f"""
#include <cstdlib>
#include <deque>
#include <list>
#include <vector>
std::vector<int> g_vector({COUNT}, 7);
std::deque<int> g_deque({COUNT}, 7);
std::list<int> g_list({COUNT}, 7);
int main() {{ abort(); }}
"""


def main(folder: Path) -> None:
    (folder / "large.cpp").write_text(SOURCE)
    core = cxx(folder / "large.cpp", "-O1").crash().core
    start = time.perf_counter()
    with inspector(folder, core, settle=False) as terminal:
        print(f"First frame after {time.perf_counter() - start:.2f} s", end="")
        terminal.wait("untagged")
        print(f", heap after {time.perf_counter() - start:.2f} s.\n")

        def press(key: str, name: str, index: int) -> float:
            start = time.perf_counter()
            screen = terminal.tmux("send-keys", key, ";", "capture-pane", "-p")
            while not re.search(rf"^ {name}\[{index}\]  7", screen, re.M):
                screen = terminal.screen()
            return 1000 * (time.perf_counter() - start)

        print("| Container | Key | Median | Slowest |\n|---|---|---|---|")
        for name in ("g_vector", "g_deque", "g_list"):
            terminal.answer(":", name, rf"▾ {name}[\s\S]*\[5\]")
            jumps, at = [], 0
            for at in random.Random(1).sample(range(COUNT - 2000), 15):
                terminal.press(f"[ {' '.join(str(at))}", f": {at}")
                jumps.append(press("Enter", name, at))
            lines = [press("j", name, at + step) for step in range(1, 151)]
            pages = [press("NPage", name, at + 150 + 18 * step) for step in range(1, 41)]
            for key, times in (("jump", jumps), ("line", lines), ("page", pages)):
                figures = f"{statistics.median(times):.0f} ms | {max(times):.0f} ms"
                print(f"| `std::{name[2:]}` | {key} | {figures} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
