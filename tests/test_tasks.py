"""Work that is on no thread. Each program writes down the lines at which its tasks stop."""

import json
import re

import pytest

from harness import BUILDS, PROGRAMS, Build, crates, cxx, rookscope, rustc

FIBER_LAYOUT = ("-l", PROGRAMS / "tasks/fibers.layout")


class Tasks:
    """The answer of `threads --tasks`, by the functions of the program's own file in each task."""

    def __init__(self, crash, *options):
        self.crash, self.options = crash, options
        done = rookscope("threads", crash.core, "--tasks", "--json", *options)
        self.all = json.loads(done.stdout)["tasks"]
        written = (crash.folder / "lines.txt").read_text().splitlines()
        self.lines = {line.split()[0]: int(line.split()[1]) for line in written}
        self.frames = {name(frame): frame for task in self.all for frame in own_frames(task)}

    def chains(self):
        return sorted(" < ".join(map(name, own_frames(task))) for task in self.all)

    def of(self, function):
        return next(it for it in self.all if function in map(name, own_frames(it)))

    def check_lines(self):
        assert {function: self.frames[function]["line"] for function in self.lines} == self.lines

    def locals(self, function):
        found = self.frames[function]["locals"]
        return {it["name"]: it["value"] for it in found if not it["name"].startswith("__")}

    def largest_owner(self):
        done = rookscope("heap", self.crash.core, "--by", "owner", "--top", "1", *self.options)
        return done.stdout.splitlines()[1]


def name(frame):
    return re.sub(r"^(futures|tokio_tasks|async_tasks)::|<.*", "", frame["function"])


def own_frames(task):
    def is_own(frame):
        file = frame["file"]
        return "tests/programs/" in file if file else ".so" not in frame["module"]

    return [frame for frame in task["frames"] if frame["function"] and is_own(frame)]


@pytest.mark.parametrize("build", [BUILDS[0], BUILDS[-1]], ids=str)
def test_fibers(build):
    tasks = Tasks(build.cxx("tasks/fibers.cpp").crash(), *FIBER_LAYOUT)
    # Neither the fiber that ended, nor the context that the running thread last saved.
    assert tasks.chains() == ["park < decode < load", "park < hidden", "render", "unstarted"]
    tasks.check_lines()
    assert not any(task["cut_short"] for task in tasks.all)
    assert tasks.locals("decode")["file"].startswith("size=5000000")
    assert tasks.locals("render") == {"pass": '"cascade"'}
    assert tasks.of("decode")["name"] == "g_fibers[0]->context"
    assert (tasks.of("render")["id"], tasks.of("unstarted")["started"]) == ('"shadows"', False)
    assert "decode: file" in tasks.largest_owner()


def test_a_thread_on_a_fiber_has_parked_its_own_stack():
    tasks = Tasks(BUILDS[0].cxx("tasks/fibers.cpp").crash("inside"), *FIBER_LAYOUT)
    assert "resume < main < _start" in tasks.chains()
    assert "crashes" not in tasks.frames
    tasks.check_lines()


def test_fibers_of_32_bits():
    tasks = Tasks(cxx("tasks/fibers.cpp", "-m32").crash())
    assert "park < decode < load" in tasks.chains() and "ends" not in tasks.frames
    assert tasks.locals("decode")["level"] == "3"


def test_a_fiber_layout_that_does_not_bind_is_reported(tmp_path):
    layout = tmp_path / "wrong.layout"
    layout.write_text("only(fiber) layout eng::Job { field pc = tip[6]; field sp = top; }")
    core = BUILDS[0].cxx("tasks/fibers.cpp").crash().core
    warnings = rookscope("threads", core, "--tasks", "-l", layout).stderr
    assert "fibers of type 'eng::Job' are not listed" in warnings and "tip" in warnings


def test_boost_fibers():
    built = Build("g++", ("-O2",)).cxx("tasks/boost.cpp", "-lboost_fiber", "-lboost_context")
    tasks = Tasks(built.crash())
    # The one without a function of the program is Boost.Fiber's dispatcher.
    assert tasks.chains() == ["", "count", "locks", "naps", "parse"]
    tasks.check_lines()
    assert (tasks.of("parse")["name"], tasks.locals("count")["number"]) == ("parser", "1")
    assert "parse: text" in tasks.largest_owner()


@pytest.mark.parametrize("build", BUILDS, ids=str)
def test_coroutines(build):
    tasks = Tasks(build.cxx("tasks/coroutines.cpp", "-std=c++20").crash())
    # Not those that have finished, were destroyed or are running.
    chains = ["Server::accept", "caller", "download < session < serve", "steps", "unstarted"]
    assert tasks.chains() == chains
    tasks.check_lines()
    assert tasks.of("serve")["name"] == "g_tasks[0].handle"
    if str(build) == "clang++-O2":
        assert "download: __frame" in tasks.largest_owner()
        return
    # Neither `header`, whose block has ended, nor `later`, which is not declared yet.
    body = "size=3000000 capacity=3000000"
    assert tasks.locals("download") == {"port": "8080", "body": body, "retries": "8080"}
    assert tasks.locals("steps") == {"number": "3", "round": "0"}
    assert list(tasks.locals("Server::accept")) == ["this"]
    assert tasks.locals("Server::accept")["this"].startswith("0x")
    assert (tasks.locals("unstarted"), tasks.of("unstarted")["started"]) == (
        {"ticket": "99"},
        False,
    )
    assert "download: body" in tasks.largest_owner()


@pytest.mark.parametrize("level", ["0", "3"])
def test_futures(level):
    tasks = Tasks(rustc("tasks/futures.rs", f"-Copt-level={level}").crash())
    assert tasks.chains() == ["both", "fetch < session", "half", "half", "unstarted"]
    tasks.check_lines()
    body = "size=3000000 capacity=3000000"
    assert tasks.locals("fetch") == {"url": '"/cart"', "port": "8080", "body": body}
    assert tasks.of("half")["awaited_by"] == tasks.of("both")["number"]
    assert tasks.of("fetch")["awaits"].endswith("Pending<()>")
    assert tasks.of("unstarted")["started"] is False
    assert "fetch: body" in tasks.largest_owner()


def test_tokio():
    tasks = Tasks(crates("tokio_tasks").crash())
    # Neither the task that has finished nor the one that is running.
    assert tasks.chains() == ["locker", "receive < connection", "serve", *["ticker"] * 3]
    tasks.check_lines()
    assert [task["kind"] for task in tasks.all].count("tokio_task") == 5
    assert len({task["id"] for task in tasks.all}) == 6
    assert tasks.locals("connection") == {"peer": '"ada"'}
    assert tasks.of("connection")["awaited_by"] == tasks.of("serve")["number"]
    assert tasks.of("ticker")["awaits"] == "tokio::time::sleep::Sleep"
    assert "receive: backlog" in tasks.largest_owner()


def test_async_task():
    tasks = Tasks(crates("async_tasks").crash())
    assert tasks.chains() == ["queued", "stream"]
    tasks.check_lines()
    assert (tasks.locals("stream"), tasks.of("queued")["started"]) == (
        {"asset": '"terrain"'},
        False,
    )


def test_tasks_with_equal_stacks_are_listed_once():
    tasks = Tasks(rustc("tasks/futures.rs", "-Copt-level=0").crash(), "--group")
    assert tasks.chains() == ["both", "fetch < session", "half", "unstarted"]
    assert len(tasks.of("half")["group"]) == 2


def test_the_report_lists_tasks_and_can_leave_their_values_out(tmp_path):
    core, page = rustc("tasks/futures.rs", "-Copt-level=0").crash().core, tmp_path / "report.html"
    for options, has_values in [((), True), (("--no-values",), False)]:
        rookscope("report", core, "-o", page, *options)
        text = page.read_text()
        assert "futures::fetch at " in text and ("/cart" in text) == has_values
