"""The first answer from a large debug file, beside drgn. Both must print the same size."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Iterator

from measure import Result, least, process
from workload import harness

# By divisor: Debian's package, and a type in it. The second has a tenth of the first's DWARF.
PACKAGES = {
    1: ("ceph-mds-dbg", "MDSRank"),
    10: ("cephfs-mirror-dbg", "cephfs::mirror::FSMirror"),
}
DRGN = """
import drgn, sys
program = drgn.Program()
module = program.extra_module("module", create=True)
module.try_file(sys.argv[1], force=True)
module.address_range = (0, 0)
print(drgn.sizeof(program.type(sys.argv[2])))
"""


def largest_debug_file(package: str) -> Path:
    def unpack(folder: Path) -> None:
        print(f"==> Downloading {package} with apt-get, into {folder}", file=sys.stderr)
        subprocess.run(["apt-get", "-qq", "download", package], cwd=folder, check=True)
        [archive] = folder.glob("*.deb")
        subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
        archive.unlink()

    folder = Path(harness.cached(package, [], unpack))
    return max(folder.rglob("*.debug"), key=lambda file: file.stat().st_size)


def forget() -> None:
    """Empties the cache, which table.py has put in a temporary folder."""
    shutil.rmtree(Path(os.environ["XDG_CACHE_HOME"]) / "rookscope", ignore_errors=True)


def results(divisor: int, runs: int) -> Iterator[Result]:
    package, name = PACKAGES[divisor]
    try:
        file = largest_debug_file(package)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"==> Left out, since Debian's {package} cannot be had: {error}", file=sys.stderr)
        return
    ours = [harness.binary(), "export", file, f"sizeof({name})"]
    first, again, peer = least(
        runs,
        process(*ours, prepare=forget),
        process(*ours),
        process(sys.executable, "-c", DRGN, file, name),
    )
    if not int(first.output) == int(again.output) == int(peer.output):
        raise SystemExit(f"rookscope and drgn disagree about sizeof({name})")
    yield Result(f"`sizeof({name})`, the first time", first, "drgn", peer, 1.5)
    yield Result(f"`sizeof({name})`, from the cache", again, "drgn", peer, 10)
