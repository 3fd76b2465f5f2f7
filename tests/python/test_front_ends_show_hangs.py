"""Waits and tasks in the terminal inspector, the report and Python."""

import json

from browser import browse
from tui.tmux import inspector

from harness import cxx, rookscope, rustc

WAIT = "waits for the mutex g_bank.accounts[2].lock, held by thread"


def deadlocked():
    return cxx("waits/main.cpp", "-O0", "-pthread").crash("cycle", "abort").core


def suspended():
    return rustc("tasks/futures.rs", "-Copt-level=0").crash().core


def test_the_terminal_inspector(tmp_path):
    with inspector(tmp_path, deadlocked(), size=(160, 60)) as terminal:
        assert WAIT in terminal.press("2", "Thread 5")
    (tmp_path / "second").mkdir()
    with inspector(tmp_path / "second", suspended(), size=(160, 90)) as terminal:
        terminal.press("2", "Tasks")
        terminal.press("End Right", r"Task 1 +futures::fetch")
        terminal.press("Down Right", r"#1 futures::session +futures.rs:\d+")
        terminal.press("Down Right", r'url +"/cart"')


def test_the_report(tmp_path):
    rookscope("report", deadlocked(), "-o", tmp_path / "report.html")
    steps = "seen.titles = texts('.thread > summary')"
    titles = browse(tmp_path / "report.html", steps)["titles"]
    assert sum("deadlocked" in title for title in titles) == 4
    assert sum(WAIT in title for title in titles) == 2


def test_python(module):
    def command(core, *options):
        return json.loads(rookscope("threads", core, "--json", *options).stdout)

    dump, answer = module.open(deadlocked()), command(deadlocked(), "--group")
    assert (dump.stacks(group=True), dump.deadlocks()) == (answer["threads"], answer["deadlocks"])
    assert len(dump.deadlocks()) == 1
    tasks = module.open(suspended()).tasks()
    assert tasks == command(suspended(), "--tasks")["tasks"] and len(tasks) == 5
