"""Times `rookscope export` beside drgn, and prints a Markdown table.

    cargo build --release && pip install drgn
    ROOKSCOPE=target/release/rookscope python3 bench/export.py [--scale 0.1] [--runs 5]

A figure is the least CPU time of the whole process over several runs. Both must agree.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

BENCH = Path(__file__).resolve().parent
sys.path.insert(0, str(BENCH.parent / "tests"))

from harness import binary, cxx  # type: ignore  # noqa: E402


def seconds(command: list[str], output: Path) -> float:
    with output.open("w") as file:
        process = subprocess.Popen(command, stdout=file)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"this failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies each size")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    elements, blocks = (int(size * options.scale) for size in (1_000_000, 10_000_000))
    core = str(cxx(BENCH / "stl.cpp", "-O1", "-pthread").crash(elements, blocks).core)
    drgn = [sys.executable, "-m", "drgn", "-q", "-c", core, str(BENCH / "by_hand_drgn.py")]
    work = {
        "g_vector": f"`std::vector` of {elements:,}",
        "g_hash": f"`std::unordered_map` of {elements:,}",
        "g_tree": f"`std::map` of {elements // 5:,} strings",
    }
    print("| Work | rookscope | Peer | Its time | Speed-up |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder) / "own.json", Path(folder) / "peer.json"]
        for name, what in work.items():
            commands = [[str(binary()), "export", core, name], [*drgn, name]]
            times = [list(map(seconds, commands, outputs)) for _ in range(options.runs)]
            if json.loads(outputs[0].read_text()) != json.loads(outputs[1].read_text()):
                raise SystemExit(f"rookscope and drgn disagree about {name}")
            own, peer = (min(column) for column in zip(*times))
            row = f"| `export` a {what} | {own:.3f} s | drgn | {peer:.3f} s | {peer / own:.1f}× |"
            print(row, flush=True)


if __name__ == "__main__":
    main()
