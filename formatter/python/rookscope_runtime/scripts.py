"""The loaded scripts. Those with the same runtime share one session, and so their layouts."""

from __future__ import annotations

import os
import sys
from types import ModuleType
from typing import Any, Callable

from .display.nesting import NestingTracker
from .escaping import printable
from .typeinfo.catalog import Catalog


class Session:
    """The state that the scripts of one version share. An adapter subclasses it.

    A script of another version may call `add` and `remove`, so their signatures must not change.
    """

    def __init__(self) -> None:
        self.catalog = Catalog()
        self.tracker = NestingTracker()

    def add(self, key: str, patterns: str, layouts: list[str]) -> None:
        self.catalog.add_script(key, patterns, layouts)
        self.layouts_changed()

    def remove(self, key: str) -> None:
        self.catalog.remove_script(key)
        self.layouts_changed()

    def layouts_changed(self) -> None:
        raise NotImplementedError


def registry(debugger: str) -> Any:
    """The object through which the scripts in one debugger find each other.

    Its `sessions` maps a version of the runtime to its session, and its `scripts` maps a script's
    path to its session.
    """
    name = f"_rookscope_{debugger}"
    if name not in sys.modules:
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(sessions={}, scripts={})
    return sys.modules[name]


def load_script(debugger: str, script: dict[str, Any], start: Callable[[], Session]) -> None:
    shared = registry(debugger)
    # A script that is embedded in a program has no file.
    is_file = os.path.isfile(script["path"])
    key = os.path.abspath(script["path"]) if is_file else f"<{script['name']}>"
    if script["runtime"] not in shared.sessions:
        shared.sessions[script["runtime"]] = start()
    session = shared.sessions[script["runtime"]]
    if shared.scripts.get(key, session) is not session:
        shared.scripts[key].remove(key)
    shared.scripts[key] = session
    session.add(key, script["patterns"], script["layouts"])


def reload_scripts(debugger: str, finish: Callable[[dict[str, Any]], None]) -> tuple[str, str]:
    """Runs each script's file again. Returns the text about the successes and that about the
    failures.
    """
    report, problems = [], []
    for path in list(registry(debugger).scripts):
        if path.startswith("<"):
            report.append(f"{path[1:-1]} is part of the program; rebuild that to change it")
            continue
        try:
            with open(path, "rb") as file:
                code = compile(file.read(), path, "exec", dont_inherit=True)
            namespace = {"__name__": "rookscope_script"}
            exec(code, namespace)
            finish(namespace)
            report.append(f"Reloaded {path}")
        except Exception as error:
            problems.append(f"Cannot reload {path}, so its old layouts stay: {error}")
    return "\n".join(map(printable, report)), "\n".join(map(printable, problems))
