"""What the tests of targets share."""

import json
import resource
from pathlib import Path

import pytest

from harness import cached, cxx, rookscope, run
from harness.cache import stamp


def program(*flags, **options):
    return cxx("targets/main.cpp", "-pthread", *flags, **options)


def allow_cores():
    _, most = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (most, most))


def kernel_core(exe, *arguments, dump_filter="0x33", folder=None):
    """The folder of a crash, and the core that the kernel wrote there."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    if "/" in pattern or not pattern.startswith("core"):
        pytest.skip(f"core_pattern sends the kernel's cores elsewhere: {pattern}")

    def crash(folder):
        command = f'echo {dump_filter} >/proc/self/coredump_filter && exec "$@"'
        run(
            "sh",
            "-c",
            command,
            "sh",
            exe,
            *arguments,
            cwd=folder,
            status=-11,
            preexec_fn=allow_cores,
        )

    if folder:
        crash(folder)
    else:
        folder = cached("kernel-core", [stamp(exe), arguments, dump_filter], crash)
    return folder, next(folder.glob("core*"))


def export(target, expression, *options, status=0):
    return json.loads(rookscope("export", *options, target, expression, status=status).stdout)


def assert_holds(target, truth, *options):
    assert {name: export(target, name, *options) for name in truth} == truth


def truth_in(folder):
    return json.loads((folder / "truth.json").read_text())
