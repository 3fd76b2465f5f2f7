"""The programs that are measured, built and crashed by the tests' harness."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
sys.path.insert(0, str(BENCH.parent / "tests"))
harness: Any = importlib.import_module("harness")

ELEMENTS = 1_000_000
BLOCKS = 10_000_000


def stl(elements: int, blocks: int) -> Any:
    return harness.cxx(BENCH / "stl.cpp", "-O1", "-pthread").crash(elements, blocks)


def core(divisor: int) -> Path:
    return Path(stl(ELEMENTS // divisor, BLOCKS // divisor).core)
