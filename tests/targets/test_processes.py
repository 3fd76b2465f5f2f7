"""Live processes, and snapshots of them."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from target_support import assert_holds, export, program

from harness import Crash, binary, gdb, lldb, rookscope, run, tool
from harness.command import disk_with_room_for

LARGE = "*(int(*)[1048576])g_large"


def ask(running):
    """How many signals it has taken, and how far it has counted. Only a running process answers."""
    running.process.stdin.write("\n")
    running.process.stdin.flush()
    return [int(word) for word in running.process.stdout.readline().split()]


def state(running):
    return Path(f"/proc/{running.process.pid}/stat").read_text().rpartition(") ")[2][0]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def held(running):
    """An export that has the process stopped, and is stuck on a full pipe."""
    command = [binary(), "export", running.target, LARGE, "--keep-stopped"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        try:
            assert reader.stdout.read(1) == b"["
            assert state(running) == "t"
            yield reader
        finally:
            reader.kill()


@pytest.mark.parametrize(("mode", "flags"), [("busy", ()), ("orphan", ()), ("wait", ("-m32",))])
def test_a_process_and_its_snapshot_hold_the_same_and_it_runs_on(mode, flags, tmp_path):
    with program(*flags).running(tmp_path, mode) as running:
        assert_holds(running.target, running.truth)
        assert "answerer" in rookscope("threads", running.target).stdout
        rookscope("snapshot", running.target, "-o", tmp_path / "core")
        assert ask(running)[0] == 0
    (tmp_path / "data.bin").unlink()
    assert_holds(tmp_path / "core", running.truth)
    assert "not in the dump" in export(tmp_path / "core", "*g_secret", status=1)["$error"]
    assert (tmp_path / "core").stat().st_mode & 0o077 == 0
    for debugger in (gdb, lldb):
        stacks = "thread apply all bt" if debugger is gdb else "bt all"
        value, frames = debugger(Crash(running.program, (), tmp_path), "p g_mapped->value", stacks)
        assert str(running.truth["g_mapped->value"]) in value
        assert "answer" in frames


def test_all_threads_stand_still_while_we_read(tmp_path):
    with program().running(tmp_path, "busy") as running:
        for _ in range(10):
            first, second = export(running.target, "g_counters")
            assert first - second in (0, 1)
        with held(running):
            tasks = Path(f"/proc/{running.process.pid}/task").glob("*/stat")
            assert {task.read_text().rpartition(") ")[2][0] for task in tasks} == {"t"}
        wait_until(lambda: ask(running)[1] > first)


def test_a_process_does_not_wait_for_the_reader_of_the_output(tmp_path):
    with program().running(tmp_path, "wait") as running:
        command = [binary(), "export", running.target, LARGE]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as reader:
            assert reader.stdout.read(1) == b"["
            assert state(running) != "t"
            assert len(json.loads(b"[" + reader.stdout.read())) == 1048576
        assert reader.returncode == 0


def test_no_signal_is_lost_even_if_we_are_killed(tmp_path):
    with program().running(tmp_path, "busy") as running:
        with held(running):
            for _ in range(5):
                running.process.send_signal(signal.SIGRTMIN)
        sent = 5
        for _ in range(10):
            command = [binary(), "export", running.target, "g_changed"]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as reader:
                while reader.poll() is None:
                    running.process.send_signal(signal.SIGRTMIN)
                    sent += 1
                    time.sleep(0.0005)
            assert reader.returncode == 0
        wait_until(lambda: ask(running)[0] == sent)


def test_a_stopped_process_stays_stopped(tmp_path):
    with program().running(tmp_path, "wait") as running:
        running.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: state(running) == "T")
        assert export(running.target, "g_changed") == running.process.pid
        wait_until(lambda: state(running) == "T")
        running.process.send_signal(signal.SIGCONT)
        assert ask(running)[0] == 0


def test_a_process_that_dies_while_we_read_is_an_error(tmp_path):
    with program().running(tmp_path, "wait") as running, held(running) as reader:
        running.process.kill()
        wait_until(lambda: state(running) == "Z")
        _, error = reader.communicate(timeout=60)
    assert reader.returncode == 2
    assert b"has exited" in error


def test_a_program_that_was_replaced_while_it_ran(tmp_path):
    exe = Path(shutil.copy(program().exe, tmp_path / "program"))
    with replace(program(), exe=exe).running(tmp_path, "wait") as running:
        exe.unlink()
        shutil.copy(program("-DVERSION=2").exe, exe)
        assert_holds(running.target, running.truth)


def test_a_refusal_says_why(tmp_path):
    with program().running(tmp_path, "wait") as running:
        with held(running):
            assert "already being traced" in rookscope("threads", running.target, status=2).stderr
        if os.geteuid() == 0:
            # Root without the capability may not attach to a process that has it.
            weak = [tool("setpriv"), "--bounding-set=-sys_ptrace", binary()]
            assert "ptrace_scope" in run(*weak, "threads", running.target, status=2).stderr
    assert "no process" in rookscope("threads", running.target, status=2).stderr
    assert "pid:1234" in rookscope("threads", "pid:x", status=2).stderr


def test_a_snapshot_that_fails_leaves_the_old_file(tmp_path):
    (tmp_path / "out").mkdir()
    old = tmp_path / "out/core"
    old.write_text("old")
    with program().running(tmp_path, "wait") as running:
        options = {"preexec_fn": disk_with_room_for(1 << 20), "status": 2}
        assert (
            "Nothing was written"
            in rookscope("snapshot", running.target, "-o", old, **options).stderr
        )
        assert (
            "mapped"
            in rookscope("snapshot", running.target, "-o", tmp_path / "data.bin", status=2).stderr
        )
        assert "pid:" in rookscope("snapshot", old, "-o", tmp_path / "other", status=2).stderr
        assert ask(running)[0] == 0
    assert [(file.name, file.read_text()) for file in old.parent.iterdir()] == [("core", "old")]


def test_a_snapshot_with_more_segments_than_the_header_can_count(tmp_path):
    if tuple(map(int, os.uname().release.split(".")[:2])) < (6, 13):
        pytest.skip("guard pages came with Linux 6.13")
    with program().running(tmp_path, "holes") as running:
        rookscope("snapshot", running.target, "-o", tmp_path / "core")
        for target in (running.target, tmp_path / "core"):
            assert export(target, "(int)g_holes[69999 * 4096]") == ord("x")
            assert "$error" in export(target, "(int)g_holes[69998 * 4096]", status=1)
    assert "65535 (70" in run(tool("readelf"), "-h", tmp_path / "core").stdout
    assert_holds(tmp_path / "core", running.truth)
