"""Minidumps that other projects wrote on real machines, held to what LLDB reads in them."""

import json
import os
import re
from pathlib import Path

import pytest

from harness import lldb, missing, rookscope

# The frames that rust-minidump's own tests record, as return addresses.
RECORDED = {"test.dmp": [0x40429E, 0x404200, 0x4053EC, 0x7C816FD7]}
FAULTS = {"test.dmp": "0x45", "linux-mini.dmp": "0x45"}


def dumps():
    if folder := os.environ.get("ROOKSCOPE_MINIDUMPS_DIR"):
        return sorted(Path(folder).glob("*.dmp"))
    return [None]


@pytest.mark.parametrize("dump", dumps(), ids=lambda dump: dump and dump.name)
def test_each_thread_is_where_lldb_says(dump):
    if dump is None:
        missing("ROOKSCOPE_MINIDUMPS_DIR does not name a folder of minidumps")
    threads = json.loads(rookscope("threads", "--json", dump).stdout)["threads"]
    _, said = lldb(None, f"target create --core {dump}", "thread list")
    listed = re.findall(r"tid = (\w+), (0x\w+)", said)
    assert listed
    stacks = {it["id"]: [int(frame["address"], 16) for frame in it["frames"]] for it in threads}
    for thread, address in listed:
        # LLDB gives 0 for a thread whose context it cannot read.
        assert int(address, 16) in (0, stacks[int(thread, 0)][0])
    first = stacks[threads[0]["id"]]
    assert len(first) > 1
    assert first == RECORDED.get(dump.name, first)
    assert FAULTS.get(dump.name, "") in rookscope(dump).stdout
    assert rookscope("leaks", dump, status=2).stderr
