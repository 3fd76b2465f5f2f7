"""Reads values through the generated Natvis, without Visual Studio and without our evaluator.

The XML's expressions and loops are pasted into C++, which is compiled into the test program and
runs when that aborts. What does not compile is what Visual Studio could not parse: it costs its
entry, or its element if that is optional. Faults are trapped, as a debugger's failed reads are.
"""

import json
import os
import re
import tempfile
from pathlib import Path

import pytest

from ..cache import cached
from ..command import generate, run
from ..paths import SUPPORT
from ..programs import cxx
from ..readers import TreeReader
from ..shown import Shown
from ..tools import missing, tool
from .limits import unexcused
from .translate import Translation

HERE = Path(__file__).parent
FLAGS = (
    *("-std=c++17", "-w", "-fno-access-control", "-fno-strict-aliasing", "-fwrapv"),
    # An entry becomes a class derived from the type that it shows.
    *("-Dfinal=", f"-I{SUPPORT}", f"-I{HERE}"),
)


def corpus():
    """The folder with Microsoft's schema and public Natvis files, which the project cannot hold."""
    if folder := os.environ.get("ROOKSCOPE_NATVIS_DIR"):
        return Path(folder)
    return missing("ROOKSCOPE_NATVIS_DIR does not name a folder with natvis.xsd")


def validate(*files):
    run(tool("xmllint"), "--noout", "--nonet", "--schema", corpus() / "natvis.xsd", *files)


def _classes(source):
    """The classes that a program declares, as GDB lists them."""
    exe = cxx(source, "-O0", "-w", "-fstandalone-debug", compiler="clang++").exe
    script = ["-x", HERE / "list_classes.py", "-ex", f"python list_classes({str(source.parent)!r})"]
    output = run(tool("gdb"), "-nx", "-batch", "-iex", "set auto-load off", *script, exe).stdout
    return json.loads(output.partition("@@json@@")[2])


def _translate(source, natvis, expressions):
    """The C++, once clang has nothing more to reject."""

    def make(folder):
        translation = Translation(natvis, _classes(source), expressions)
        file = folder / "natvis.cpp"
        while True:
            file.write_text(translation.source(source))
            options = ["-fsyntax-only", "-ferror-limit=0", "-fno-caret-diagnostics"]
            done = run(tool("clang++"), *FLAGS, *options, file, status=None)
            if done.returncode == 0:
                return
            with open(folder / "rejected.txt", "a") as log:
                log.write(done.stderr)
            lines = re.findall(r"natvis\.cpp:(\d+):\d+: (?:error|note: in inst)", done.stderr)
            assert translation.reject(map(int, lines)), done.stderr[-6000:]

    files = [file for place in (HERE, SUPPORT, source.parent) for file in sorted(place.glob("*.*"))]
    return cached("natvis", [str(source), natvis, expressions, *files], make) / "natvis.cpp"


def _build(code, compiler):
    """With the program's own compiler, on whose order of evaluation the truth may depend."""

    def make(folder):
        run(tool(compiler), *FLAGS, code, "-o", folder / "natvis")

    return cached("natvis-program", [str(code), compiler], make) / "natvis"


class Natvis(TreeReader):
    """For C++ programs of one source file, and expressions that name globals."""

    name = "natvis"
    reports_damage = False

    def read(self, crash, layouts, expressions, limit=1000):
        program = crash.program
        if len(program.sources) != 1 or "++" not in program.compiler or "--std" in layouts:
            pytest.skip("the Natvis check takes a C++ program of one file, with its own types")
        code = _translate(program.sources[0], generate(*layouts).natvis, list(expressions))
        exe = _build(code, program.compiler)
        with tempfile.TemporaryDirectory() as folder:
            run(exe, *crash.arguments, cwd=folder, env={"NATVIS_LIMIT": str(limit)}, timeout=120)
            trees = json.loads(Path(folder, "natvis.json").read_text("utf-8", "replace"))
        return dict(zip(expressions, map(Shown.from_json, trees), strict=True))

    def differences(self, crash, layouts, truth, looks):
        found = super().differences(crash, layouts, truth, looks)
        return (
            unexcused(crash.program.sources[0].parent.name, found)
            if crash.program.sources
            else found
        )


NATVIS = Natvis()
