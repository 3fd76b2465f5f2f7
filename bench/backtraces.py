"""The first backtrace with the generated scripts, beside the debugger without them."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from typing import Any, Callable, Iterator

from formatters import COMMANDS, GAUGE, gauged
from measure import Cost, Job, Result, least
from workload import harness

UNITS, CLASSES = 200, 150
BACKTRACES = {"gdb": "bt full", "lldb": "bt"}
HEADER = "namespace game { template <class T> struct Array { T* data; int count; }; }\n"
LAYOUT = "layout game::Array<*> { size count; for i in 0..count { yield data[i]; } }\n"


def unit_source(unit: int) -> str:
    """Adds two frames to the stack. Their variables are of types that no other unit has."""
    classes = "".join(
        f"struct C{n} {{ int id; game::Array<C{n}> children; }} v{n};\n" for n in range(CLASSES)
    )
    return f"""{HEADER}int step{unit + 1}();
namespace part{unit} {{
{classes}int work(game::Array<C0> all, C1* one) {{
  C2 first{{}};
  C3 second{{}};
  return step{unit + 1}() + 1;
}}
}}
int step{unit}() {{ return part{unit}::work({{&part{unit}::v0, 1}}, &part{unit}::v1); }}
"""


def many_units(count: int) -> Path:
    files = {f"unit{unit}.cpp": unit_source(unit) for unit in range(count)}
    files["main.cpp"] = (
        f"int step0();\nint step{count}() {{ __builtin_trap(); }}\nint main() {{ step0(); }}\n"
    )

    def make(folder: Path) -> None:
        for name, text in (files | {"units.layout": LAYOUT}).items():
            (folder / name).write_text(text)
        harness.run(harness.tool("g++"), "-g", *files, "-o", "units", cwd=folder, timeout=900)

    return Path(harness.cached("many-units", [files, LAYOUT], make))


def typed_in_lldb(crash: Any, *commands: str, scripts: list[Path]) -> list[str]:
    """As `harness.lldb` for a command between two gauges, but not from inside a `script` command.

    LLDB then has to set up its Python session again each time that it calls a formatter.
    """
    setup = [f"command script import {shlex.quote(str(script))}" for script in scripts]
    options = [word for command in (*setup, *commands) for word in ("-o", command)]
    start = [harness.tool("lldb"), "--no-lldbinit", "--batch", "--source-quietly"]
    start += ["-O", "settings set target.preload-symbols false"]
    text = harness.run(*start, *options, crash.exe, "--core", crash.core).stdout
    before, after = re.findall(r"^[\d.]+ \d+$", text, re.MULTILINE)
    return [before, text, after]


def backtrace(
    debugger: str, run: Callable[..., Any], crash: Any, scripts: list[Path], arrays: int
) -> Job:
    """`arrays` is the least number of values that have to be shown through the layout."""
    gauge = f"{COMMANDS[debugger][0]} {GAUGE}"

    def job() -> Cost:
        before, printed, after = run(crash, gauge, BACKTRACES[debugger], gauge, scripts=scripts)
        if printed.count("size=1") < arrays or "main" not in printed:
            raise SystemExit(f"{debugger} did not show the whole stack:\n{printed[:500]}")
        return gauged(before, printed, after)

    return job


def results(divisor: int, runs: int) -> Iterator[Result]:
    count = UNITS // divisor
    folder = many_units(count)
    crash = harness.Program(folder / "units").crash()
    generated = harness.generate(folder / "units.layout", "--std")
    ways = [
        ("gdb", harness.gdb, ""),
        ("lldb", harness.lldb, ", from a script"),
        ("lldb", typed_in_lldb, ", typed"),
    ]
    for debugger, run, how in ways:
        ours = backtrace(debugger, run, crash, [getattr(generated, debugger)], count)
        own, peer = least(runs, ours, backtrace(debugger, run, crash, [], 0))
        work = f"{debugger.upper()}: the first `{BACKTRACES[debugger]}` through {count} units{how}"
        yield Result(work, own, "no script", peer, 1 / 1.5)
