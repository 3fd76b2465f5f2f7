"""The one place that looks for the programs that tests need."""

import os
import re
import shutil
from pathlib import Path

import pytest

from .paths import TARGET

# Debian installs LLVM's tools under versioned names only.
LLVM_TOOL = re.compile(r"clang|lld|llvm-|ld\.lld|ld64\.lld|dsymutil")
LLVM_VERSION = 19


def missing(reason):
    """Skips the test on a user's machine. In CI nothing may be missing, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def tool(name):
    """The path of `name`: `ROOKSCOPE_NAME` if that is set (`ROOKSCOPE_LLDB_DAP`), else on PATH."""
    variable = "ROOKSCOPE_" + re.sub(r"\W", "_", name.upper().replace("+", "X"))
    if chosen := os.environ.get(variable):
        return shutil.which(chosen) or pytest.fail(f"{variable}={chosen} is not a program")
    candidates = [f"{name}-{LLVM_VERSION}", name] if LLVM_TOOL.match(name) else [name]
    for candidate in candidates:
        if path := shutil.which(candidate):
            return path
    return missing(f"{name} is not installed: run scripts/test, or set {variable}")


def binary():
    """The rookscope under test."""
    path = Path(os.environ.get("ROOKSCOPE", TARGET / "checked/rookscope")).resolve()
    if not path.is_file():
        pytest.fail(f"{path} is not there: run scripts/test, or set ROOKSCOPE", pytrace=False)
    return path
