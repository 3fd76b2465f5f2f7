"""The installed Python module, held to what the sample engine says it held."""

import gc
import json
import os
import pickle
import re
import shutil
import signal
import sys
import threading
from collections.abc import Mapping, Sequence

import pytest

from harness import ENGINE_LAYOUT, ROOT, cxx, engine, generate, rookscope, run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def crash():
    return engine().crash()


@pytest.fixture(scope="module")
def dump(module, crash):
    return module.open(crash.core, layouts=[ENGINE_LAYOUT])


def walk(value, truth):
    """Reaches every part lazily, as a script would."""
    if isinstance(truth, dict):
        assert set(truth) - {"$base"} <= set(dir(value))
        for name in set(truth) - {"$base"}:
            walk(value[name], truth[name])
    elif isinstance(truth, list):
        assert len(value) == len(truth)
        if isinstance(value, Mapping):
            for (key, item), expected in zip(value.items(), truth, strict=True):
                walk(key, expected[0])
                walk(item, expected[1])
                walk(value[expected[0]], expected[1])
        else:
            assert isinstance(value, Sequence)
            for position, (item, expected) in enumerate(zip(value, truth, strict=True)):
                walk(item, expected)
                walk(value[position - len(truth)], expected)
    elif truth is None:
        assert not value
    else:
        assert value == truth or str(value) == truth


def test_find_and_leaked_cycles(module):
    dump = module.open(cxx("heap/owners/main.cpp", "-O0").crash().core)
    found = dump.find("Client", where="ping >= 380")
    assert [dump[row["name"]].ping for row in found] == [390, 380]
    assert dump.find(text="north gate").total["blocks"] == 2
    with pytest.warns(Warning, match="no layouts"):
        assert dump.leak_cycles()[0]["members"] == ["Quest::next"]
    with pytest.raises(ValueError, match="did you mean 'Client'"):
        dump.find("Cleint")


def test_the_world_is_what_the_engine_says(dump, crash):
    exported = rookscope("export", "-l", ENGINE_LAYOUT, crash.core, "g_world").stdout
    assert dump["g_world"].to_python() == crash.truth["g_world"] == json.loads(exported)
    walk(dump["g_world"], crash.truth["g_world"])
    walk(dump["g_level"][0], crash.truth["*g_level"])


def test_values_behave_as_pythons_do(module, dump, crash):
    world, truth = module.open(crash.core, ENGINE_LAYOUT)["g_world"], crash.truth["g_world"]
    gc.collect()
    ids = truth["ids"]
    assert (sum(world.ids), sorted(world.ids)) == (sum(ids), sorted(ids))
    assert (world.ids[2:5], world.timers[::-2]) == (ids[2:5], truth["timers"][::-2])
    assert (1 - world.ids[0], f"{world.ids[0]:x}") == (1 - ids[0], f"{ids[0]:x}")
    assert world.names[1].upper() == truth["names"][1].upper()
    assert "allies" in world.groups and world.groups.get("nobody") is None
    assert world.never_used == [] and not world.never_used
    assert world.ids.count_ == len(ids)
    assert (world.type, world.address) == ("game::World", int(dump["&g_world"]))
    assert str(ids[0]) in repr(world.ids)
    assert dump["g_level"].tiles == crash.truth["*g_level"]["tiles"]
    assert "g_world" in dump._ipython_key_completions_() and "g_nothing" not in dump
    with pytest.raises(IndexError):
        world.ids[len(ids)]
    with pytest.raises(AttributeError, match="game::World has no field 'idz'"):
        _ = world.idz


def test_plain_data_reaches_numpy(dump, crash):
    import numpy

    world, truth = dump["g_world"], crash.truth["g_world"]
    for name, dtype in [("ids", "int32"), ("events", "int64"), ("timers", "int32")]:
        array = numpy.asarray(world[name])
        assert (array.tolist(), array.dtype) == (truth[name], dtype)
    assert numpy.asarray(world.scratch)["y"].tolist() == [it["y"] for it in truth["scratch"]]
    with pytest.raises(TypeError, match="plain data"):
        numpy.asarray(world.names)


def test_reports_are_rows(dump, crash):
    import pandas

    tags = pandas.DataFrame(dump.heap(by="tag")).set_index("name").to_dict("index")
    used = {tag: usage for tag, usage in crash.truth["tags"].items() if usage["blocks"]}
    assert used and {tag: tags[tag] for tag in used} == used
    assert {"name": "Audio", **used["Audio"]} in dump.leaks()
    assert dump.verify() == []
    report = json.loads(rookscope("threads", "--json", crash.core).stdout)
    assert report == {"crash": dump.crash, "threads": dump.threads, "deadlocks": dump.deadlocks()}


def test_damage_raises_with_its_address_and_cause(module):
    crash = engine().crash("--corrupt")
    dump = module.open(crash.core, ENGINE_LAYOUT)
    world = dump["g_world"]
    assert "corrupt" in repr(world.ids) and "$error" in world.to_python()["ids"]
    for use in (len, list, bool, lambda ids: ids[0], lambda ids: ids == []):
        with pytest.raises(module.CorruptError) as caught:
            use(world.ids)
        assert caught.value.address == world.ids.address and caught.value.cause
    for name in ("names", "timers", "visible"):
        with pytest.raises(module.ReadError):
            [bool(item) for item in world[name]]
        assert f"g_world.{name}" in [problem["path"] for problem in dump.verify()]
    with pytest.raises(module.UnreadableError) as caught:
        int(dump["*(int*)16"])
    assert pickle.loads(pickle.dumps(caught.value)).address == 16
    assert world.jobs == crash.truth["g_world"]["jobs"]


def test_bad_input_is_named(module, dump, crash, tmp_path):
    (bad := tmp_path / "bad.layout").write_text("layout {")
    with pytest.raises(module.OpenError, match="bad.layout"):
        module.open(bad)
    with pytest.raises(module.LayoutError, match="bad.layout:1"):
        module.open(crash.core, bad)
    with pytest.raises(module.ExpressionError, match="g_wrold"):
        dump["g_wrold"]
    with pytest.raises(ValueError, match="no thread 99"):
        dump.evaluate("g_world", thread=99)


def test_a_live_process_runs_on(module, tmp_path):
    with engine().running(tmp_path, "--wait") as running:
        world = module.open(running.target, ENGINE_LAYOUT)["g_world"]
        module.snapshot(running.process.pid, tmp_path / "snapshot")
        with open(f"/proc/{running.target[4:]}/status") as status:
            assert "TracerPid:\t0\n" in status.read()
    assert world.to_python() == running.truth["g_world"]
    assert module.open(tmp_path / "snapshot", ENGINE_LAYOUT)["g_world"] == world


def test_long_work_frees_the_gil_and_ctrl_c_stops_it(module, tmp_path):
    endless = tmp_path / "endless.layout"
    endless.write_text("layout game::World { for i in 0..1000000000 { yield i => i; } }")
    world = module.open(engine().crash().core, endless)["g_world"]
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread needs the GIL to send the signal.
    timer = threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT])
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            world[-1]
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert world[3] == 3


def test_the_schema_and_the_generators_are_the_commands(module):
    assert module.schema(ENGINE_LAYOUT) == json.loads(rookscope("schema", ENGINE_LAYOUT).stdout)
    files = vars(generate(ENGINE_LAYOUT, "--std")).values()
    expected = {path.name: path.read_bytes().decode() for path in files}
    assert module.generate(ENGINE_LAYOUT, name="layouts", std=True) == expected


def test_the_stubs_match_the_one_wheel(site, tmp_path):
    assert "-abi3-" in next(site.glob("*.dist-info/WHEEL")).read_text()
    env = {"PYTHONPATH": str(site)}
    run(sys.executable, "-m", "mypy.stubtest", "rookscope._native", cwd=tmp_path, env=env)


def test_the_examples_in_the_docs_run(site, crash, tmp_path):
    import duckdb

    def blocks(language):
        page = (ROOT / "docs/python.md").read_text()
        return "\n".join(re.findall(rf"```{language}\n(.*?)```", page, re.S))

    (dumps := tmp_path / "dumps").mkdir()
    for link in (tmp_path / "core", dumps / "good"):
        link.symlink_to(crash.core)
    (dumps / "damaged").symlink_to(engine().crash("--corrupt").core)
    (dumps / "bad").write_text("no dump")
    for file in (ENGINE_LAYOUT, ROOT / "python/examples/triage.py"):
        shutil.copy(file, tmp_path)
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": str(site), "PATH": path}}

    ids = crash.truth["g_world"]["ids"]
    assert run("python", "-c", blocks("python"), **options).stdout.startswith(
        f"{len(ids)} {ids[1]}"
    )
    run("sh", "-ec", blocks("sh"), **options)
    rows = [json.loads(line) for line in (tmp_path / "crashes.jsonl").read_text().splitlines()]
    assert [row["dump"] for row in rows if row["error"]] == ["bad"] and len(rows) == 3
    groups = [json.loads(line) for line in (tmp_path / "groups.jsonl").read_text().splitlines()]
    assert [(it["signature"], len(it["dumps"])) for it in groups] == [
        ("abort | tick | main", 2),
        (None, 1),
    ]
    database = duckdb.connect()
    database.execute(f"SET file_search_path = '{tmp_path}'")
    assert [row[:3] for row in database.sql(blocks("sql")).fetchall()] == [("SIGABRT", 2, 1)]


def test_it_answers_what_the_command_does(module, dump, crash, tmp_path):
    def printed(*words, status=0):
        return rookscope(words[0], "-l", ENGINE_LAYOUT, *words[1:], status=status).stdout

    def answer(*words, status=0):
        return json.loads(printed(*words, "--json", status=status))

    core, item = crash.core, dump["g_world"].ids[2]
    why = answer("why", core, "&g_world.ids[2]")
    assert why["path"] == "g_world.ids[2]"
    for what in ("&g_world.ids[2]", item, item.address, dump["&g_world.ids[2]"]):
        assert dump.why(what) == why

    larger = engine().crash("--bulk", 20000)
    grown = module.open(larger.core, ENGINE_LAYOUT).diff(dump)
    expected = answer("diff", core, larger.core)
    assert grown and (grown, grown.total, grown.complete) == (
        expected["rows"],
        expected["total"],
        True,
    )

    assert dump.folded() == printed("heap", core, "--folded").splitlines()
    assert dump.allocators() == answer("heap", core)["allocators"]
    assert {"name": "heap blocks in use", **dump.heap().total} in dump.all_memory()
    assert (
        dump.stacks(thread=1, locals=True)
        == answer("threads", core, "--thread", 1, "--locals")["threads"]
    )
    shown = printed("print", core, "g_world.entries", "--limit", 2).partition(" = ")[2]
    assert dump["g_world.entries"].show(limit=2).strip() == "value = " + shown.strip()
    assert sum(row["blocks"] for row in dump.leak_samples()) == dump.leaks().total["blocks"]
    assert dump.facts["program"] == str(crash.exe)

    used = crash.truth["tags"]["Render"]["bytes"]
    assert dump.over_budget({"Render": used, "Audio": "1GiB"}) == []
    assert dump.over_budget({"Render": used - 1}) == [
        {"name": "Render", "bytes": used, "budget": used - 1}
    ]

    dump.report(tmp_path / "python.html", values=False)
    assert '"has_values":false' in (tmp_path / "python.html").read_text()
    with pytest.raises(ValueError, match="overwrite"):
        dump.report(crash.core)

    linted = rookscope("lint", ENGINE_LAYOUT, "--exe", crash.exe, "--json").stdout
    assert module.lint(ENGINE_LAYOUT, exe=crash.exe) == json.loads(linted)
    natvis = generate(ENGINE_LAYOUT).natvis
    assert module.import_natvis(natvis) == rookscope("import", natvis).stdout


def test_messages_name_pythons_arguments(module, dump, tmp_path):
    (tmp_path / "--raw.bin").write_text("no dump")
    with pytest.raises(module.OpenError, match="/--raw.bin: .* pass raw=True and exe=$"):
        module.open(tmp_path / "--raw.bin")
    with pytest.raises(ValueError, match="`dump.threads` lists them"):
        dump.stacks(thread=99)


def test_a_file_that_shrinks_is_noticed(module, crash, tmp_path):
    def read_after_shrinking():
        core = shutil.copy(crash.core, tmp_path)
        dump = module.open(core, ENGINE_LAYOUT)
        # No read fails, since the file loses less than a page.
        os.truncate(core, os.path.getsize(core) - 1)
        try:
            dump["g_world"]
        except module.Error as error:
            return str(error)

    assert "shrank" in read_after_shrinking()
    gc.collect()


def test_a_draft_is_the_commands(dump, crash):
    done = rookscope("draft", "-l", ENGINE_LAYOUT, crash.core, "g_world.ids", "--json", status=None)
    assert dump.draft("g_world.ids") == json.loads(done.stdout)
