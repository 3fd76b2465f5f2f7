"""A real server on jemalloc: Debian's Redis, which has no symbols."""

import ctypes
import json
import re
import subprocess
import time

from harness import rookscope, run, tool
from harness.programs import PR_SET_PTRACER, PR_SET_PTRACER_ANY

KEYS = 1_000_000


def test_redis_comes_within_a_hundredth_of_its_own_count(tmp_path):
    def ask(*command, status=0):
        return run(tool("redis-cli"), "-s", "socket", *command, cwd=tmp_path, status=status).stdout

    options = ["--port", "0", "--unixsocket", "socket", "--save", ""]
    options += ["--enable-debug-command", "local"]
    prctl = ctypes.CDLL(None).prctl
    # This is the server under another name. Unlike the server's, its package starts no service.
    server = subprocess.Popen(
        ["redis-server", *options],
        executable=tool("redis-check-rdb"),
        cwd=tmp_path,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0),
    )
    try:
        while ask("ping", status=None) != "PONG\n":
            assert server.poll() is None
            time.sleep(0.1)
        ask("debug", "populate", KEYS)
        # Redis refreshes the figure on a timer, and goes on rehashing for a while.
        previous, allocated = None, 0
        while allocated != previous or allocated < 50 * KEYS:
            time.sleep(0.5)
            found = re.search(r"allocator_allocated:(\d+)", ask("info", "memory"))
            previous, allocated = allocated, int(found[1]) // 1000 * 1000
        rookscope("snapshot", f"pid:{server.pid}", "-o", tmp_path / "core")
    finally:
        server.kill()
        server.wait()
    total = json.loads(rookscope("heap", tmp_path / "core", "--by", "size", "--json").stdout)[
        "total"
    ]
    print(f"Redis counts {allocated} bytes, and rookscope {total}")
    assert abs(total["bytes"] - allocated) < allocated / 100
    assert total["blocks"] > 3 * KEYS
