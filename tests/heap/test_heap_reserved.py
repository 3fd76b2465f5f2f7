"""A live process may have reserved far more than there is memory."""

import json

from harness import cxx, rookscope
from harness.command import capped


def test_only_the_touched_pages_of_a_reservation_are_searched(tmp_path):
    with cxx("heap/reserved/main.cpp").running(tmp_path) as running:
        done = rookscope(
            "leaks", "--json", "--by", "size", running.target, status=1, preexec_fn=capped
        )
    rows = {row["name"]: row["blocks"] for row in json.loads(done.stdout)["rows"]}
    # A stale word on the stack may hide the last of the seven.
    assert list(rows) == ["2 KiB to 4 KiB"]
    assert rows["2 KiB to 4 KiB"] >= 6
