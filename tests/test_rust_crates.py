"""The built-in layouts for well-known crates, in the inspector and in the debuggers."""

import json
import re

import pytest

from harness import EXPORT, GDB, LLDB, crates, rookscope

CRATES = (
    "arrayvec,bumpalo,bytes,crossbeam,dashmap,hashbrown,indexmap,parking_lot,serde_json,slab,"
    "slotmap,smallvec,tokio"
)
LABELLED = ("*SLOT_MAP", "*DENSE", "*HOP", "*SECONDARY", "*SPARSE")


@pytest.mark.parametrize("reader", [EXPORT, GDB, LLDB], ids=str)
def test_the_containers_hold_what_their_iterators_give(reader):
    crash = crates().crash()
    truth = dict(crash.truth)
    if reader is not EXPORT:
        # On screen these have labels, which read as the names of fields.
        truth |= {name: dict(truth[name]) for name in LABELLED}
    reader.check(crash, [f"--library={CRATES}"], truth)


@pytest.mark.parametrize("reader", [EXPORT, GDB], ids=str)
def test_overwritten_containers_are_marked(reader):
    reader.check(crates().crash("damage"), [f"--library={CRATES}"])


def test_the_containers_own_their_memory():
    core = crates().crash().core
    rookscope("verify", core)
    assert json.loads(rookscope("leaks", core, "--json").stdout)["total"]["blocks"] == 0
    # Of the 32 slots of a String and a version, 15 are in use and the first never is.
    assert re.search(r"512 B .*SLOT_MAP", rookscope("slack", core, "--top", 100).stdout)
