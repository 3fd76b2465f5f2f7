"""Live processes and their snapshots, at each limit and past it."""

import mmap
import time

import pytest

from harness import cxx, rookscope


@pytest.mark.parametrize("excess", [0, mmap.PAGESIZE])
def test_mappings_that_a_snapshot_copies(excess, tmp_path):
    size, core = (256 << 20) + excess, tmp_path / "core"
    with cxx("limits/mappings.cpp").running(tmp_path, size) as running:
        rookscope("snapshot", running.target, "-o", core)
    assert rookscope("print", core, "*g_file").stdout == "*g_file = 'x'\n"
    (tmp_path / "mapped").unlink()
    shown = rookscope("print", core, "*g_file", "*g_untouched", status=int(excess > 0)).stdout
    assert shown.count("<unreadable") == (2 if excess else 0)
    core.unlink()


def test_waiting_for_a_thread_to_stop(tmp_path):
    """A busy machine blurs time, so the sides are wide apart. The clock is a lower bound."""
    seconds = 2
    slow = cxx("limits/slow_to_stop.cpp")
    with slow.running(tmp_path, 500 * seconds) as running:
        done = rookscope("threads", running.target)
        assert " main at " in done.stdout and done.stderr == ""
    with slow.running(tmp_path, 1500 * seconds) as running:
        start = time.monotonic()
        done = rookscope("threads", running.target)
        assert time.monotonic() - start >= seconds
        assert " main at " not in done.stdout and "warning" in done.stderr
