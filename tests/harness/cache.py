"""Keeps what is costly to make, by a hash of its inputs, between tests, workers and runs."""

import fcntl
import hashlib
import shutil
from pathlib import Path

from .paths import CACHE


def stamp(path):
    """Stands for a file that is too large to hash, such as a compiler."""
    status = Path(path).stat()
    return f"{path} {status.st_size} {status.st_mtime_ns}"


def cached(name, inputs, make):
    """The folder that `make(folder)` filled for these inputs: `Path`s by content, the rest by text.

    It is filled in place, since cores and debug info record paths. Tests must not change it.
    """
    digest = hashlib.sha256()
    for item in inputs:
        data = item.read_bytes() if isinstance(item, Path) else repr(item).encode()
        digest.update(hashlib.sha256(data).digest())
    folder = CACHE / f"{name}-{digest.hexdigest()[:16]}"
    complete = folder / ".complete"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            complete.touch()
    return folder
