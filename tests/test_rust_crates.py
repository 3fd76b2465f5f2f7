"""The built-in layouts for well-known crates, in the inspector and in the debuggers."""

import pytest

from harness import EXPORT, GDB, LLDB, crates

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
