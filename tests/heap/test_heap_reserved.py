"""A process may have reserved far more than there is memory."""

import json

import pytest

from harness import cxx, rookscope
from harness.command import capped


@pytest.mark.parametrize("is_live", [True, False], ids=["live", "snapshot"])
def test_only_the_touched_pages_of_a_reservation_are_searched(tmp_path, is_live):
    with cxx("heap/reserved/main.cpp").running(tmp_path) as running:
        target = running.target if is_live else tmp_path / "core"
        if not is_live:
            rookscope("snapshot", running.target, "-o", target)
        done = rookscope("leaks", "--json", "--by", "size", target, status=1, preexec_fn=capped)
    rows = {row["name"]: row["blocks"] for row in json.loads(done.stdout)["rows"]}
    # A stale word on the stack may hide the last of the seven.
    assert list(rows) == ["2 KiB to 4 KiB"]
    assert rows["2 KiB to 4 KiB"] >= 6
