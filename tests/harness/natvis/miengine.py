"""Reads values through the generated Natvis as VS Code does on Linux, by a model of its engine."""

from ..command import generate
from ..debuggers import gdb
from ..readers import PROBES, Debugger, TreeReader

# The view of the entries that are meant for MIEngine alone.
VIEW = "MIEngine"


class MiEngine(TreeReader):
    name = "miengine"
    reports_damage = False

    def read(self, crash, layouts, expressions, limit=1000):
        natvis = str(generate(*layouts).natvis)
        command = f"python show_through_natvis({natvis!r}, {list(expressions)!r})"
        # MIEngine needs a C++ frame, and a crash ends in the C library.
        outputs = gdb(crash, "frame function main", command, scripts=[PROBES / "miengine_probe.py"])
        return Debugger.parse(outputs[1])


MIENGINE = MiEngine()
