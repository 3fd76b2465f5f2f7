"""What threads wait for, and deadlocks. Each program writes down its threads' IDs and roles."""

import json
import re
from pathlib import Path

import pytest

from harness import Build, cached, crates, rookscope, run, rustc, tool, windows

PLAIN = Build("g++", ("-O0",))
# For each role: the kind of wait, the name of the object, and the role that it waits for.
MIXED = {
    "joined": ("mutex", "g_recursive", "joiner"),
    "joiner": ("join", None, "joined"),
    "reader": ("mutex", "g_first", "writer"),
    "writer": ("write_lock", "g_table", "reader"),
    "index_writer": ("mutex", "g_second", "index_reader"),
    "index_reader": ("read_lock", "g_index", "index_writer"),
    "itself": ("mutex", "g_queue_lock", "itself"),
    "robust": ("mutex", ..., "stream"),
    "stream": ("mutex", "g_robust", "robust"),
    "abandoned": ("mutex", "abandoned.lock", "gone"),
}
CYCLE = {
    "one": ("mutex", "g_bank.accounts[2].lock", "two"),
    "two": ("mutex", 'g_bank.by_name["ada"]->lock', "three"),
    "three": ("mutex", "g_bank.accounts[1].lock", "one"),
    "behind": ("mutex", "g_bank.accounts[2].lock", "two"),
}
HEALTHY = {
    **{f"consumer{n}": ("condition_variable", "g_not_empty", None) for n in (1, 2, 3)},
    "patient": ("mutex", "g_first", "holder"),
    "writer": ("write_lock", "g_table", "holder"),
    "inheriting": ("mutex", "g_inheriting", "holder"),
    "joiner": ("join", None, "holder"),
    "untimed": ("mutex", "g_second", "timed"),
    "timed": ("mutex", "g_timed", "untimed"),
    "woken": ("mutex", "handed", "waker"),
    "semaphore": ("semaphore", "g_slots", None),
    "barrier": ("barrier", "g_barrier", None),
    "local": ("condition_variable", "tick", None),
}
RUST_CYCLE = {
    "deposit": ("mutex", "JOURNAL", "audit"),
    "audit": ("mutex", "ACCOUNTS", "deposit"),
    "joiner": ("join", None, "deposit"),
    "users": ("mutex", "shared.rooms", "rooms"),
    "rooms": ("mutex", "shared.users", "users"),
    "upgrade": ("write_lock", "TABLE", "upgrade"),
}
RUST_HEALTHY = {
    "consumer": ("condition_variable", "NOT_EMPTY", None),
    "again": ("mutex", "ACCOUNTS", None),
    "moves_on": ("mutex", "ORDERS", "order"),
    # That guard was dropped, and the real one is a temporary.
    "order": ("mutex", "STOCK", "moves_on"),
    "patient": ("mutex", "JOURNAL", "holder"),
    "receiver": ("channel", None, None),
}


class Scene:
    """The answer of `threads --json`, in terms of the roles."""

    def __init__(self, started):
        lines = (started.folder / "waits.txt").read_text().splitlines()
        by_id = {int(line.split()[1]): line.split()[0] for line in lines}
        target = getattr(started, "core", None) or started.target
        done = rookscope("threads", target, "--json")
        assert "only declares" not in done.stderr
        answer = json.loads(done.stdout)
        threads = answer["threads"]
        self.roles = {thread["number"]: by_id.get(thread["id"]) for thread in threads}
        self.waits = {self.roles[it["number"]]: it["wait"] for it in threads if it["wait"]}
        self.deadlocks = {
            frozenset(self.roles[number] for number in it["threads"]): it["confidence"]
            for it in answer["deadlocks"]
        }

    def check(self, expected, *, is_stuck):
        assert self.waits.keys() == expected.keys()
        for role, (kind, name, holder) in expected.items():
            wait = self.waits[role]
            holders = [self.roles.get(it["thread"], "gone") for it in wait["holders"]]
            found = wait["name"] and wait["name"].split("::")[-1]
            assert (wait["kind"], found if name is not ... else ...) == (kind, name), role
            assert (holders, wait["deadlocked"]) == ([holder] if holder else [], is_stuck), role
        assert bool(self.deadlocks) == is_stuck


def program(build=PLAIN, *flags):
    return build.cxx("waits/main.cpp", "-pthread", *flags)


def without_debug_info_for_libc():
    """A flag that links against a copy of the C library to which no debug file belongs."""
    libc = Path(run(tool("g++"), "-print-file-name=libc.so.6").stdout.strip())

    def disguise(folder):
        build_id = re.search(r"Build ID: (\w+)", run(tool("readelf"), "-n", libc).stdout)[1]
        copy = libc.read_bytes().replace(bytes.fromhex(build_id), bytes.fromhex(build_id)[::-1])
        (folder / libc.name).write_bytes(copy.replace(b".debug\0", b".gone_\0"))

    return f"-Wl,--disable-new-dtags,-rpath,{cached('bare-libc', [libc], disguise)}"


def check_scenes(built):
    cycle = Scene(built.crash("cycle", "abort"))
    cycle.check(CYCLE, is_stuck=True)
    assert cycle.deadlocks == {frozenset({"one", "two", "three"}): "certain"}

    mixed = Scene(built.crash("mixed", "abort"))
    mixed.check(MIXED, is_stuck=True)
    assert mixed.deadlocks == {
        frozenset({"joined", "joiner"}): "certain",
        frozenset({"reader", "writer"}): "likely",
        frozenset({"index_writer", "index_reader"}): "certain",
        frozenset({"itself"}): "certain",
        frozenset({"robust", "stream"}): "certain",
        frozenset({"abandoned"}): "likely",
    }

    healthy = Scene(built.crash("healthy", "abort"))
    healthy.check(HEALTHY, is_stuck=False)
    assert {role for role, wait in healthy.waits.items() if wait["timeout"]} == {"timed", "local"}


@pytest.mark.parametrize("build", [PLAIN, Build("g++", ("-O2", "-m32"))], ids=str)
def test_cxx_waits(build):
    check_scenes(program(build))


def test_optimised_waits_need_no_debug_info_for_the_c_library():
    built = program(Build("clang++", ("-O2",)), without_debug_info_for_libc())
    assert (
        "pthread_mutex_lock.c"
        not in rookscope("threads", built.crash("cycle", "abort").core).stdout
    )
    check_scenes(built)


def check_rust_scenes(built):
    cycle = Scene(built.crash("cycle", "abort"))
    cycle.check(RUST_CYCLE, is_stuck=True)
    cycles = [{"deposit", "audit"}, {"users", "rooms"}, {"upgrade"}]
    assert cycle.deadlocks == {frozenset(roles): "likely" for roles in cycles}
    assert cycle.waits["audit"]["holders"][0]["guard"] == "accounts"
    Scene(built.crash("healthy", "abort")).check(RUST_HEALTHY, is_stuck=False)


@pytest.mark.parametrize("level", ["0", "3"])
def test_rust_locks_are_traced_by_their_guards(level):
    check_rust_scenes(rustc("waits/main.rs", f"-Copt-level={level}"))


def test_parking_lots_locks():
    check_rust_scenes(crates("parking_lot_waits", "waits/locks.rs"))


@pytest.mark.parametrize(("scene", "waits"), [("cycle", CYCLE), ("healthy", HEALTHY)])
def test_a_live_process(scene, waits, tmp_path):
    with program().running(tmp_path, scene) as running:
        Scene(running).check(waits, is_stuck=scene == "cycle")


def test_threads_with_equal_stacks_are_listed_once():
    crash = program().crash("healthy", "abort")
    roles = Scene(crash).roles
    threads = json.loads(rookscope("threads", crash.core, "--group", "--json").stdout)["threads"]
    groups = [
        sorted(roles[it] for it in thread["group"]) for thread in threads if thread["group"][1:]
    ]
    assert groups == [["consumer1", "consumer2", "consumer3"]]
    assert sorted(number for thread in threads for number in thread["group"]) == sorted(roles)
    text = rookscope("threads", crash.core, "--group").stdout
    assert "3 threads: 2-4\n  Each waits on the condition variable g_not_empty\n" in text


def test_a_report_without_values_names_a_lock_without_its_key(tmp_path):
    core, page = program().crash("cycle", "abort").core, tmp_path / "report.html"
    rookscope("report", core, "-o", page, "--no-values")
    text = page.read_text()
    assert "waits for the mutex g_bank.by_name[…]" in text and '\\"ada\\"' not in text


def test_windows_critical_sections():
    core = windows.cxx("waits/windows/main.cpp", "-O2").crash().core
    ids = json.loads(rookscope("export", core, "g_ids").stdout)
    answer = json.loads(rookscope("threads", core, "--json").stdout)
    waits = {thread["id"]: thread["wait"] for thread in answer["threads"] if thread["wait"]}
    assert {id: (wait["name"], wait["holders"][0]["id"]) for id, wait in waits.items()} == {
        ids[0]: ("g_output.lock", ids[1]),
        ids[1]: ("g_input.lock", ids[0]),
        ids[2]: ("g_input.lock", ids[0]),
    }
    assert [(it["confidence"], len(it["threads"])) for it in answer["deadlocks"]] == [
        ("certain", 2)
    ]


def test_explain_names_a_deadlock_and_no_healthy_wait():
    def explain(built, scene):
        return json.loads(rookscope("explain", built.crash(scene, "abort").core, "--json").stdout)

    rust = rustc("waits/main.rs", "-Copt-level=0")
    cycle = explain(program(), "cycle")
    assert (cycle["cause"], cycle["confidence"]) == ("deadlock", "certain")
    assert (cycle["place"]["function"], cycle["signature"]) == ("transfer", "deadlock | transfer")
    assert "g_bank.accounts[2].lock" in cycle["summary"]
    assert (explain(rust, "cycle")["cause"], explain(rust, "cycle")["confidence"]) == (
        "deadlock",
        "likely",
    )
    assert [explain(built, "healthy")["cause"] for built in (program(), rust)] == ["abort", "abort"]
