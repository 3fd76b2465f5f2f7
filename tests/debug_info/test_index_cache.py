"""The index of a large debug file is kept, and never trusted when it should not be."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import cached, rookscope, run, tool
from harness.command import disk_with_room_for


def large_library(count):
    """Enough debug info to be cached, with a type whose size is `count`."""
    members = " ".join(f"int m{n};" for n in range(40))
    source = "".join(f"struct Filler{n} {{ {members} }};\n" for n in range(4500))
    source += f"struct Probe {{ char bytes[{count}]; }};\n"
    flags = ["-g", "-gz", "-fno-eliminate-unused-debug-types", "-shared", "-o", "large.so"]

    def make(folder):
        run(tool("g++"), "-x", "c", "-", *flags, input=source, cwd=folder)

    return cached("large", [source, flags], make) / "large.so"


@pytest.fixture
def measure(tmp_path):
    shutil.copy(large_library(7), tmp_path)

    def measure(**options):
        cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        done = rookscope("export", tmp_path / "large.so", "sizeof(Probe)", env=cache, **options)
        assert done.stderr == ""
        return int(done.stdout)

    return measure


def only_entry(tmp_path):
    (entry,) = (tmp_path / "cache/rookscope").iterdir()
    return entry


def test_processes_share_one_entry(tmp_path, measure):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: measure(), range(3))) == [7, 7, 7]
    written = only_entry(tmp_path).stat().st_ino
    assert measure() == 7
    assert only_entry(tmp_path).stat().st_ino == written


def test_a_rebuilt_file_replaces_its_entry(tmp_path, measure):
    assert measure() == 7
    before = only_entry(tmp_path).read_bytes()
    shutil.copy(large_library(9), tmp_path)
    assert measure() == 9
    assert only_entry(tmp_path).read_bytes() != before


def test_a_damaged_entry_is_rebuilt(tmp_path, measure):
    measure()
    entry = only_entry(tmp_path)
    whole = entry.read_bytes()
    for damaged in (whole[: len(whole) // 2], whole.replace(b"Probe", b"Qrobe")):
        entry.write_bytes(damaged)
        assert measure() == 7
        assert entry.read_bytes() == whole


def test_a_full_disk_leaves_the_old_entry_and_no_other(tmp_path, measure):
    measure()
    old = only_entry(tmp_path).read_bytes()
    shutil.copy(large_library(9), tmp_path)
    for room in (1000, len(old) - 100):
        assert measure(preexec_fn=disk_with_room_for(room)) == 9
        assert only_entry(tmp_path).read_bytes() == old


def test_the_cache_keeps_to_its_limit_and_drops_what_a_dead_process_left(tmp_path, measure):
    folder = tmp_path / "cache/rookscope"
    folder.mkdir(parents=True)
    for hours, name in enumerate([".tmpBusy", "newer.index", "older.index", ".tmpDead"]):
        (folder / name).touch()
        os.truncate(folder / name, 1 << 30)
        os.utime(folder / name, (time.time() - 3600 * hours,) * 2)
    assert measure() == 7
    (own,) = folder.glob("large*")
    assert {file.name for file in folder.iterdir()} == {own.name, "newer.index", ".tmpBusy"}


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path, measure):
    (tmp_path / "cache").write_text("not a folder")
    assert measure() == 7
