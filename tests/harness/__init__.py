"""Builds real programs, crashes them, and holds every reader to what they say they held."""

from .cache import cached
from .command import generate, rookscope, run
from .debuggers import gdb, lldb
from .frontends import FRONT_ENDS
from .natvis import NATVIS
from .paths import PROGRAMS, ROOT
from .programs import BUILDS, Build, Crash, Program, cargo, crates, cxx, engine, rustc
from .readers import EXPORT, GDB, LLDB, READERS, Reader, TreeReader
from .shown import Shown
from .tools import binary, missing, tool

ENGINE_LAYOUT = PROGRAMS / "engine/engine.layout"
READERS.append(NATVIS)

__all__ = [
    "BUILDS",
    "ENGINE_LAYOUT",
    "EXPORT",
    "FRONT_ENDS",
    "GDB",
    "LLDB",
    "NATVIS",
    "PROGRAMS",
    "READERS",
    "ROOT",
    "Build",
    "Crash",
    "Program",
    "Reader",
    "Shown",
    "TreeReader",
    "binary",
    "cached",
    "cargo",
    "crates",
    "cxx",
    "engine",
    "gdb",
    "generate",
    "lldb",
    "missing",
    "rookscope",
    "run",
    "rustc",
    "tool",
]
