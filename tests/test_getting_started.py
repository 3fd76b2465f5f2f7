"""The tutorial's files and commands do what it shows. Only its code blocks are read."""

import os
import re

from harness import ROOT, binary, run, tool

BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.M | re.S)


def test_the_tutorial(tmp_path):
    folder, programs = tmp_path / "work", tmp_path / "bin"
    folder.mkdir()
    programs.mkdir()
    (programs / "rookscope").symlink_to(binary())
    for name in ("g++", "gdb", "lldb"):
        (programs / name).write_text(f'#!/bin/sh\nexec {tool(name)} "$@"\n')
        (programs / name).chmod(0o755)
    env = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}

    commands = 0
    page = (ROOT / "docs/getting-started.md").read_text(encoding="utf-8")
    for language, file, text in BLOCK.findall(page):
        if language != "console":
            (folder / file).write_text(text)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
            output = run("sh", "-c", f"exec 2>&1; {command}", cwd=folder, env=env).stdout
            # `...` stands for any text, and on a line of its own for any lines.
            parts = re.split(r"^\.\.\.\n|\.\.\.", shown, flags=re.M)
            pattern = ".*".join(map(re.escape, parts))
            assert re.search(pattern, output, re.S), f"$ {command}\n{output}"
            commands += 1
    assert commands and (folder / "crash.html").exists()
