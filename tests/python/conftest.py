"""Installs the command and the module as users do, outside the checkout."""

import fcntl
import importlib.util
import os
import sys
import sysconfig

import pytest

from harness import ROOT, missing, run, tool
from harness.paths import TARGET


def cargo_environment(folder):
    """Reuses what the checkout has compiled, without replacing the binary that other tests run."""
    return {"CARGO_BUILD_BUILD_DIR": str(TARGET), "CARGO_TARGET_DIR": str(folder / "target")}


def install_command(folder):
    command = ["install", "--locked", "--profile=checked", "--path", ROOT / "inspector/cli"]
    env = {**cargo_environment(folder), "PYO3_PYTHON": "/there/is/no/python"}
    run(tool("cargo"), *command, "--root", folder, cwd=folder, env=env, timeout=900)


def install_module(folder):
    env = {
        **cargo_environment(folder),
        "MATURIN_PEP517_ARGS": "--profile dev",
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
    }
    command = ["install", "--no-build-isolation", "--no-index", "--target", folder / "site", ROOT]
    run(sys.executable, "-m", "pip", *command, cwd=folder, env=env, timeout=900)


def once(tmp_path_factory, request, install, result):
    """Installs once in a run, however many workers ask."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if hasattr(request.config, "workerinput") else base) / install.__name__
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / result).exists():
            install(folder)
    return folder / result


@pytest.fixture(scope="session")
def site(tmp_path_factory, request):
    for name in ("maturin", "numpy", "pandas", "duckdb", "mypy"):
        if not importlib.util.find_spec(name):
            missing(f"{name} is not installed: run scripts/test")
    return once(tmp_path_factory, request, install_module, "site")


@pytest.fixture(scope="session")
def module(site):
    sys.path.insert(0, str(site))
    return importlib.import_module("rookscope")


@pytest.fixture(scope="session")
def command(tmp_path_factory, request):
    return once(tmp_path_factory, request, install_command, "bin/rookscope")
