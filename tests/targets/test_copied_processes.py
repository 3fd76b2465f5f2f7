"""A live process is copied and let go before the work on it starts."""

import fcntl
import os
import re
import resource
import subprocess
from pathlib import Path

import pytest
from target_support import export

from harness import binary, cxx, rookscope

PAUSE = r"the process was paused for \d+ ms"


@pytest.fixture
def running(tmp_path):
    with cxx("targets/copied.cpp", "-pthread").running(tmp_path, 64) as started:
        yield started


def status(running, name):
    text = Path(f"/proc/{running.process.pid}/status").read_text()
    return int(re.search(rf"^{name}:\s*(\d+)", text, re.MULTILINE)[1])


def test_a_snapshot_is_of_one_moment_and_has_every_kind_of_memory(running, tmp_path):
    core, tables = tmp_path / "core", status(running, "VmPTE")
    said = rookscope("snapshot", running.target, "-o", core, timeout=120).stderr
    assert re.search(PAUSE, said)
    assert "data.bin is too large to be copied" in said
    # Reading the 2 GiB of that file through the process would add 4 MiB to its page tables.
    assert status(running, "VmPTE") < tables + 512
    (tmp_path / "data.bin").unlink()
    assert export(core, "*g_first") - export(core, "*g_second") in (0, 1)
    texts = ["g_private", "g_private + 409600", "g_shared", "g_sparse", "g_sparse - 409600"]
    assert [export(core, text) for text in texts] == ["private", "file", "shared", "sparse", ""]
    assert "not in the dump" in export(core, "*g_secret", status=1)["$error"]


@pytest.mark.parametrize(("options", "is_held"), [((), False), (("--keep-stopped",), True)])
def test_the_process_runs_while_the_heap_is_analysed(running, options, is_held):
    # The command cannot end, because its output goes to a pipe that is full.
    unread, output = os.pipe()
    os.write(output, bytes(fcntl.fcntl(output, fcntl.F_GETPIPE_SZ)))
    command = [binary(), "heap", running.target, *options]
    with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE) as reader:
        try:
            # This warning comes from the analysis.
            assert any(b"too large to be searched" in line for line in reader.stderr)
            assert bool(status(running, "TracerPid")) == is_held
        finally:
            reader.kill()
            os.close(unread)
            os.close(output)


def test_a_copy_that_does_not_fit_is_refused_before_the_process_is_stopped(tmp_path):
    def little_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))

    options = {"preexec_fn": little_memory, "cwd": tmp_path}
    with cxx("targets/copied.cpp", "-pthread").running(tmp_path, 256, "plain") as running:
        snapshot = ("snapshot", running.target, "-o", "core")
        switches = status(running, "voluntary_ctxt_switches")
        for command in (("verify", running.target), snapshot, ("heap", running.target)):
            said = rookscope(*command, status=2, **options).stderr
            assert re.search(r"would take 2\d\d MiB.*--keep-stopped", said)
        # The main thread goes to sleep once to wait for input, and again after each stop.
        assert status(running, "voluntary_ctxt_switches") <= switches + 1
        assert re.search(PAUSE, rookscope(*snapshot, "--keep-stopped", **options).stderr)
    assert export(tmp_path / "core", "g_sparse") == "sparse"
