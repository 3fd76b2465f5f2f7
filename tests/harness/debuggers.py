"""GDB and LLDB on the command line. A start is costly, so one call takes many commands."""

import re
import shlex
import tempfile

import pytest

from .command import run
from .programs import Crash
from .tools import tool

MARK = "@@next@@"


def gdb_arguments(target):
    """Opens a `Crash`, or a `Program` that is yet to run, with none of the system's formatters."""
    files = [target.exe, target.core] if isinstance(target, Crash) else [target.exe]
    return [tool("gdb"), "-nx", "-q", "-iex", "set auto-load off", *files]


def gdb(target, *commands, scripts=(), timeout=120, system_debug_info=True):
    """What each command printed, errors included, once `scripts` are loaded.

    Without the debug info of the system's libraries, a start takes half the time.
    """
    setup = ["set width 0", "set charset UTF-8", *(f"source {script}" for script in scripts)]
    marked = [step for command in commands for step in (f"echo {MARK}\\n", command)]
    options = [word for command in setup + marked for word in ("-ex", command)]
    if not system_debug_info:
        options += ["-iex", "set debug-file-directory"]
    return _outputs([*gdb_arguments(target), "-batch", *options], len(commands), timeout)


def lldb(target, *commands, scripts=(), timeout=120, system_debug_info=True):
    """As `gdb`. With no `target`, the commands create one."""
    files = [target.exe] if target else []
    files += ["--core", target.core] if isinstance(target, Crash) else []
    setup = [f"command script import {shlex.quote(str(script))}" for script in scripts]
    # Unlike a batch, the interpreter's own entry point goes on after a command that fails.
    steps = [
        f"script print({MARK!r}, flush=True); lldb.debugger.SetAsync(False); "
        "result = lldb.SBCommandReturnObject(); "
        f"_ = lldb.debugger.GetCommandInterpreter().HandleCommand({command!r}, result); "
        "print((result.GetOutput() or '') + (result.GetError() or ''), end='', flush=True)"
        for command in commands
    ]
    early = ["settings set target.disable-aslr false", "settings set target.preload-symbols false"]
    if not system_debug_info:
        early.append("settings set symbols.enable-external-lookup false")
    options = [word for command in early for word in ("-O", command)]
    options += [word for command in setup + steps for word in ("-o", command)]
    command = [tool("lldb"), "--no-lldbinit", "--batch", "--source-quietly", *options, *files]
    return _outputs(command, len(commands), timeout)


def _outputs(command, count, timeout):
    with tempfile.TemporaryDirectory() as folder:
        merged = ["sh", "-c", 'exec "$@" 2>&1', "sh", *command]
        text = run(
            *merged, cwd=folder, status=None, timeout=timeout, env={"LC_ALL": "C.UTF-8"}
        ).stdout
    outputs = re.split(f"{MARK}\n", text)[1:]
    if len(outputs) != count or "Traceback (most recent" in text or "Python Exception" in text:
        pytest.fail(f"{command[0]} failed:\n{text[-6000:]}", pytrace=False)
    return outputs
