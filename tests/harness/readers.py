"""Everything that can show a value, behind one question: does it agree with the truth?"""

import json
import re
from functools import partial
from pathlib import Path

import pytest

from .command import generate, layout_options, rookscope
from .debuggers import gdb, lldb
from .shown import Shown, differences, json_differences, look_differences

PROBES = Path(__file__).parent / "probes"


class Reader:
    """`layouts` are the arguments of `gen`: layout files as `Path`s, and flags such as "--std"."""

    name = ""
    # Natvis can neither see a cycle nor say why it failed.
    reports_damage = True

    def __str__(self):
        return self.name

    def differences(self, crash, layouts, truth, looks):
        raise NotImplementedError

    def check(self, crash, layouts, truth=None):
        """Fails with every difference from the program's truth, or from the one given."""
        truth, looks = (crash.truth, crash.looks) if truth is None else (truth, {})
        assert truth, "nothing to compare"
        if found := list(self.differences(crash, layouts, truth, looks)):
            pytest.fail("\n".join([f"{self} on {crash.folder}:", *found[:60]]), pytrace=False)


class Export(Reader):
    name = "export"

    def differences(self, crash, layouts, truth, looks):
        for expression, expected in truth.items():
            options = layout_options(layouts)
            done = rookscope("export", *options, crash.core, "--", expression, status=None)
            if done.returncode != int('"$error"' in json.dumps(expected)):
                yield f"{expression}: exit status {done.returncode} {done.stderr}"
            if done.stdout:
                yield from json_differences(json.loads(done.stdout), expected, expression)


class TreeReader(Reader):
    """A reader that shows values to people."""

    def read(self, crash, layouts, expressions, limit=1000):
        """A `Shown` for each expression, with at most `limit` children to a value."""
        raise NotImplementedError

    def differences(self, crash, layouts, truth, looks):
        shown = self.read(crash, layouts, list(truth | looks))
        for expression, look in looks.items():
            # LLDB's `x[2]` is the third child, so there items come before fields.
            items_first = self.name.startswith("lldb")
            yield from look_differences(
                shown[expression], expression, *look, items_first=items_first
            )
        for expression, expected in truth.items():
            yield from differences(shown[expression], expected, expression)


class Print(TreeReader):
    """`rookscope print`, in a terminal so narrow that each value has its own line."""

    name = "print"

    def read(self, crash, layouts, expressions, limit=1000):
        options = [*layout_options(layouts), "--limit", limit, "--depth", 50, crash.core, "--"]
        done = rookscope("print", *options, *expressions, status=None, env={"COLUMNS": "1"})
        assert done.returncode in (0, 1), done.stderr
        path, names = [Shown()], iter(expressions)
        for line in done.stdout.split("\n")[:-1]:
            text = line.lstrip(" ")
            if text == "}":
                closed = path.pop()
                parts = (f"{name} = {child.summary}" for name, child in closed.children)
                closed.summary = closed.summary or "{" + ", ".join(parts) + "}"
            elif not text.startswith("..."):
                name = next(names) if len(path) == 1 else self.name_in(text)
                text = text.removeprefix(f"{name} = ").removesuffix(" {...}")
                opens = text == "{" or text.endswith(" {")
                child = Shown(text[:-2] if opens else text)
                path[-1].children.append((name, child))
                path += [child] * opens
        return dict(path[0].children)

    @staticmethod
    def name_in(line):
        named = re.match(r"(\[.*?\]|[^<].*?) = ", line)
        return named[1] if named else "[error]"


class Debugger(TreeReader):
    """Expands values as a front end does, by a probe inside the debugger."""

    def __init__(self, debugger, python, **options):
        self.name = debugger.__name__
        self.debugger = partial(debugger, **options)
        self.python = python

    def run(self, target, layouts, *commands):
        """What each command prints, with the formatters for `layouts` loaded."""
        scripts = [getattr(generate(*layouts), self.name), PROBES / f"{self.name}_probe.py"]
        return self.debugger(target, *commands, scripts=scripts)

    def probe(self, expressions, limit=1000):
        """A command for `run`, whose output `parse` takes."""
        return f"{self.python}show_as_json({list(expressions)!r}, {limit})"

    @staticmethod
    def parse(output):
        _, found, text = output.partition("@@json@@")
        assert found, output
        trees, _ = json.JSONDecoder().raw_decode(text)
        return {expression: Shown.from_json(tree) for expression, tree in trees.items()}

    def read(self, crash, layouts, expressions, limit=1000):
        return self.parse(*self.run(crash, layouts, self.probe(expressions, limit)))


EXPORT = Export()
PRINT = Print()
GDB = Debugger(gdb, "python ")
LLDB = Debugger(lldb, "script lldb_probe.")
# For tests with many programs: the same without the debug info of the system's libraries.
QUICK_GDB = Debugger(gdb, GDB.python, system_debug_info=False)
QUICK_LLDB = Debugger(lldb, LLDB.python, system_debug_info=False)
READERS = [EXPORT, PRINT, GDB, LLDB]
