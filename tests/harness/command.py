"""Runs commands, rookscope among them."""

import os
import resource
import shlex
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from .cache import cached, stamp
from .paths import TARGET
from .tools import binary


def environment(**changes):
    """The caller's environment, without colour, the network or the user's own caches."""
    quiet = {"NO_COLOR": "1", "DEBUGINFOD_URLS": ""}
    return {**os.environ, **quiet, "XDG_CACHE_HOME": str(TARGET / "test-home-cache"), **changes}


def run(*command, status=0, timeout=300, env=None, **options):
    """Runs to the end and returns text. Fails unless it exits with `status`; None allows any."""
    __tracebackhide__ = True
    words = [os.fspath(word) if isinstance(word, os.PathLike) else str(word) for word in command]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        words,
        capture_output=True,
        encoding="utf-8",
        errors="backslashreplace",
        timeout=timeout,
        env=environment(**(env or {})),
        **options,
    )
    if status is not None and done.returncode != status:
        pytest.fail(
            f"{shlex.join(words)}\nexited with {done.returncode}, not {status}\n"
            f"{done.stdout[-4000:]}{done.stderr[-4000:]}"
        )
    return done


def rookscope(*arguments, **options):
    """Runs the binary under test, with the options of `run`."""
    __tracebackhide__ = True
    return run(binary(), *arguments, **options)


def capped():
    """For `preexec_fn`: allows 30 s of processor time, and 1 GiB besides mapped files."""
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def disk_with_room_for(size):
    """For `preexec_fn`: a write that would make a file larger than this fails."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def layout_options(layouts):
    """`gen`'s arguments as the inspector takes them: it always has the built-in layouts."""
    return [word for file in layouts if isinstance(file, Path) for word in ("-l", file)]


@dataclass(frozen=True)
class Generated:
    gdb: Path
    lldb: Path
    natvis: Path


def generate(*layouts, name="layouts"):
    """What `rookscope gen` writes for these layout files (`Path`s) and flags such as "--std"."""
    folder = cached(
        "gen",
        [stamp(binary()), name, *map(str, layouts), *layouts],
        lambda folder: rookscope("gen", *layouts, "--name", name, "-o", folder),
    )
    return Generated(*(folder / (name + end) for end in ("_gdb.py", "_lldb.py", ".natvis")))
