"""The protocols through which IDEs use the debuggers: GDB/MI and lldb-dap."""

import ast
import json
import re
import subprocess
import tempfile
import threading
from contextlib import contextmanager

from .command import environment, generate
from .debuggers import gdb_arguments
from .readers import TreeReader
from .shown import Shown, unquote
from .tools import tool

MAX_DEPTH = 12
MI_STRING = r'"(?:[^"\\]|\\.)*"'


@contextmanager
def _conversation(command, seconds=120):
    """A debugger on pipes. One that hangs is killed, which ends the test at its next read."""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env=environment(LC_ALL="C.UTF-8"),
        ) as process,
    ):
        watchdog = threading.Timer(seconds, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def _send(process, data):
    process.stdin.write(data)
    process.stdin.flush()


def _line(process):
    line = process.stdout.readline()
    assert line, "the debugger hung or died"
    return line.decode(errors="replace")


def _stem(type_name):
    return type_name.partition("<")[0].rpartition("::")[2]


class GdbMi(TreeReader):
    name = "gdb-mi"

    def read(self, crash, layouts, expressions, limit=1000):
        script = generate(*layouts).gdb
        options = ["--interpreter=mi", "-ex", "set charset UTF-8", "-ex", f"source {script}"]
        with _conversation([*gdb_arguments(crash), *options]) as process:
            self._ask(process, "-enable-pretty-printing")
            roots = {text: self._ask(process, f'-var-create - * "{text}"') for text in expressions}
            trees = {text: self._tree(process, root, limit, 0) for text, (root,) in roots.items()}
            for text, (root,) in roots.items():
                # GDB 13 gives a printer's one-line form only where it has no children, or on hover.
                if "dynamic" in root and root["value"] == "{...}":
                    (hover,) = self._ask(process, f'-data-evaluate-expression "{text}"')
                    trees[text].summary = hover["value"].split(" = {")[0]
            return trees

    @staticmethod
    def _ask(process, command):
        """The answer's own results, then those of each child that it lists."""
        _send(process, f"7{command}\n".encode())
        while not (line := _line(process)).startswith("7^"):
            assert "Python Exception" not in line, line
        assert line.startswith("7^done"), f"{command}: {line}"
        records = [{}]
        for name, text in re.findall(rf"([\w-]+)=({MI_STRING}|\{{)", line):
            if text == "{":
                records.append({})
            else:
                records[-1][name] = ast.literal_eval(text).encode("latin-1").decode()
        return records

    def _tree(self, process, variable, limit, depth):
        shown = Shown(variable.get("value", ""))
        is_pointer = variable.get("type", "").endswith("*") and "dynamic" not in variable
        if is_pointer or depth == MAX_DEPTH:
            return shown
        if variable["numchild"] == "0" and "dynamic" not in variable:
            return shown
        request = f'-var-list-children --all-values "{variable["name"]}" 0 {limit}'
        for child in self._ask(process, request)[1:]:
            if child["exp"].startswith("_vptr"):
                continue
            tree = self._tree(process, child, limit, depth + ("type" in child))
            # Base classes, and the nodes "public" and "private", stand between a class and members.
            if child["exp"] == child.get("type", child["exp"]).removeprefix("struct "):
                shown.children += tree.children
            else:
                is_element = child["exp"].isdigit()
                shown.children.append((f"[{child['exp']}]" if is_element else child["exp"], tree))
        return shown


class LldbDap(TreeReader):
    name = "lldb-dap"

    def read(self, crash, layouts, expressions, limit=1000):
        with _conversation([tool("lldb-dap")]) as process:
            client = {"adapterID": "lldb-dap", "pathFormat": "path", "supportsVariablePaging": True}
            self._ask(process, "initialize", **client)
            self._ask(
                process,
                "attach",
                program=str(crash.exe),
                coreFile=str(crash.core),
                initCommands=[f'command script import "{generate(*layouts).lldb}"'],
            )
            thread = self._ask(process, "threads")["threads"][0]["id"]
            frames = self._ask(process, "stackTrace", threadId=thread)["stackFrames"]
            frame = next(frame["id"] for frame in frames if frame["name"].startswith("main"))
            trees = {}
            for text in expressions:
                root = self._ask(
                    process, "evaluate", expression=text, frameId=frame, context="watch"
                )
                trees[text] = self._tree(process, {**root, "value": root["result"]}, limit, 0)
            return trees

    @staticmethod
    def _ask(process, command, **arguments):
        request = {"seq": 1, "type": "request", "command": command, "arguments": arguments}
        body = json.dumps(request).encode()
        _send(process, b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        while True:
            length = int(_line(process).split(":")[1])
            _line(process)
            message = json.loads(process.stdout.read(length))
            assert "Traceback" not in message.get("body", {}).get("output", ""), message
            if message["type"] == "response":
                assert message["success"], message
                return message.get("body")

    def _tree(self, process, variable, limit, depth):
        shown = Shown(variable["value"])
        if variable.get("type") in ("signed char", "unsigned char") and shown.summary[0] == "'":
            byte = unquote(f'"{shown.summary[1:-1]}"').encode("latin-1")
            shown.summary = str(int.from_bytes(byte, "little", signed=variable["type"][0] == "s"))
        reference = variable["variablesReference"]
        if not reference or variable.get("type", "").endswith("*") or depth == MAX_DEPTH:
            return shown
        page = self._ask(process, "variables", variablesReference=reference, start=0, count=limit)
        for child in page["variables"]:
            # lldb-dap adds "[raw]" of its own accord.
            if child["name"] == "[raw]":
                continue
            tree = self._tree(process, child, limit, depth + 1)
            # An anonymous union has no name, and a base class that of its type.
            if not child["name"] or _stem(child["name"]) == _stem(child.get("type", "")):
                shown.children += tree.children
            else:
                shown.children.append((child["name"], tree))
        return shown


GDB_MI = GdbMi()
LLDB_DAP = LldbDap()
FRONT_ENDS = [GDB_MI, LLDB_DAP]
