"""Times the first answer from a large debug file beside drgn, and prints a Markdown table.

    apt-get download ceph-mds-dbg && dpkg-deb -x ceph-mds-dbg_*.deb ceph && pip install drgn
    ROOKSCOPE=target/release/rookscope python3 bench/index.py ceph/…/LARGEST.debug MDSRank

A figure is the least elapsed time of the whole process over several runs. All must print one size.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time

RUNS = 7
DRGN = """
import drgn, sys
program = drgn.Program()
module = program.extra_module("module", create=True)
module.try_file(sys.argv[1], force=True)
module.address_range = (0, 0)
print(drgn.sizeof(program.type(sys.argv[2])))
"""


def main(file: str, name: str) -> None:
    ours = [os.environ["ROOKSCOPE"], "export", file, f"sizeof({name})"]
    peer = [sys.executable, "-c", DRGN, file, name]
    commands = {"drgn": peer, "rookscope, the first time": ours, "rookscope, from its cache": ours}
    times: dict[str, list[float]] = {label: [] for label in commands}
    sizes = set()
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as cache:
            for label, command in commands.items():
                start = time.perf_counter()
                output = subprocess.check_output(
                    command, env={**os.environ, "XDG_CACHE_HOME": cache}
                )
                times[label].append(time.perf_counter() - start)
                sizes.add(int(output))
    if len(sizes) != 1:
        raise SystemExit(f"the sizes differ: {sizes}")
    print(f"| `sizeof({name})` | Time | Times as fast as drgn |\n|---|---|---|")
    for label, runs in times.items():
        print(f"| {label} | {min(runs):.2f} s | {min(times['drgn']) / min(runs):.1f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
