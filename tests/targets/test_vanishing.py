"""Every command fails, and says why, if its process exits or a file shrinks while it reads."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from target_support import program

from harness import ENGINE_LAYOUT, binary, engine
from harness.command import environment

# Each may lose the race with the command, which then ends in the ordinary way.
ATTEMPTS = 20
COMMANDS = [
    "TARGET",
    "print TARGET POINTER",
    "export TARGET POINTER",
    "threads TARGET --locals",
    "heap TARGET",
    "slack TARGET",
    "leaks TARGET",
    "why TARGET POINTER",
    "verify TARGET",
    "diff TARGET TARGET",
    "report TARGET -o written",
]


def interrupt(command, folder, names, is_reading, pull_away):
    """Calls `pull_away` as soon as `is_reading` holds of the command's folder under /proc."""
    words = [binary(), *(names.get(word, word) for word in command.split())]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    (folder / "written").unlink(missing_ok=True)
    with subprocess.Popen(words, cwd=folder, env=environment(), **pipes) as reader:
        with suppress(ProcessLookupError):
            while reader.poll() is None:
                with suppress(FileNotFoundError):
                    if is_reading(Path(f"/proc/{reader.pid}")):
                        break
        reader.send_signal(signal.SIGSTOP)
        pull_away()
        reader.send_signal(signal.SIGCONT)
        _, error = reader.communicate(timeout=60)
    assert reader.returncode in (0, 1, 2), error
    assert reader.returncode != 2 or not (folder / "written").exists()
    return error if reader.returncode == 2 else ""


@pytest.mark.parametrize("command", [*COMMANDS, "snapshot TARGET -o written"])
def test_a_process_that_exits(command, tmp_path):
    def has_memory_open(reader):
        return any(link.readlink().name == "mem" for link in (reader / "fd").iterdir())

    def attempt():
        with program().running(tmp_path, "wait") as running:
            names = {"TARGET": running.target, "POINTER": "g_heap->name"}
            return interrupt(command, tmp_path, names, has_memory_open, running.process.kill)

    assert any("exited" in attempt() for _ in range(ATTEMPTS))


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        *((f"{command} --exe exe", victim) for command in COMMANDS for victim in ("core", "exe")),
        ("lint LAYOUT --exe exe", "exe"),
    ],
)
def test_a_file_that_shrinks(command, victim, tmp_path):
    crash, path = engine().crash(), tmp_path / victim
    names = {"TARGET": "core", "POINTER": "g_level", "LAYOUT": ENGINE_LAYOUT}

    def is_mapped(reader):
        return f"{path}\n" in (reader / "maps").read_text()

    def attempt():
        shutil.copyfile(crash.exe, tmp_path / "exe")
        shutil.copyfile(crash.core, tmp_path / "core")
        return interrupt(command, tmp_path, names, is_mapped, lambda: os.truncate(path, 5000))

    assert any("shrank while it was being read" in attempt() for _ in range(ATTEMPTS))
