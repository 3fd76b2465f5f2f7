"""Where things are in a checkout."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
SUPPORT = PROGRAMS / "support"
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
CACHE = Path(os.environ.get("ROOKSCOPE_TEST_CACHE", TARGET / "test-cache")).resolve()
