"""The scripts tell types apart by identity, not by name, or say that they cannot."""

import re

import pytest

from harness import GDB, LLDB, PROGRAMS, Program, cached, cxx, generate, run, rustc, tool

FOLDER = PROGRAMS / "debugger_types"
debuggers = pytest.mark.parametrize("debugger", [GDB, LLDB], ids=str)

SUMMARIES = {
    "g_box_main": "{a = 1, b = 2}",
    "g_box_other": "{d = 1.5, e = 6}",
    "g_handle_main": "{a = 1, b = 2}",
    "g_handle_other": "{d = 1.5, e = 6}",
    "g_view_data": "{s = 11}",
    "g_only_here": "{own = 9}",
    "g_local_counted": "{count = 4}",
    "g_local_weighed": "{weight = 2.5}",
    "g_config_main": "{width = 640}",
    "g_config_library": "{scale = 0.25}",
    "g_owner_main": "{radius = 3}",
    "g_owner_other": "{area = 1.5}",
    "g_store": "holds 14",
    "g_spelled": "{first = 5, second = 6}",
    "g_inline": "7 of 2, tag 7",
    "g_tag": "laid out 4",
    "g_plain": "laid out 1",
    "g_ordinary": "",
    "g_looks_standard": "",
    "g_tagged": "12 at 200",
    "g_same_word": "",
    "g_members": "nullptr, &Right::y, nullptr, &Left::first, &Right::second, &Right::plain, 8",
}
UNDECIDABLE = ["g_opaque_main", "g_opaque_other"]


def program(compiler, flags):
    def build(folder):
        common = [tool(compiler), "-std=c++17", "-g", "-w", *flags]
        library = ["-fPIC", "-shared", "-fvisibility=hidden", "-o", "libshared.so"]
        run(*common, FOLDER / "library.cpp", *library, cwd=folder)
        sources = [FOLDER / f"{name}.cpp" for name in ("main", "other", "data")]
        run(*common, *sources, "-L.", "-lshared", "-Wl,-rpath,$ORIGIN", "-o", "types", cwd=folder)

    inputs = [compiler, flags, *sorted(FOLDER.glob("*pp"))]
    return Program(cached("debugger-types", inputs, build) / "types")


@debuggers
@pytest.mark.parametrize(
    "build",
    [
        "g++",
        "clang++",
        "g++ -gdwarf-4 -gz",
        "clang++ -gsimple-template-names",
        "g++ -fdebug-types-section",
    ],
)
def test_each_value_is_read_as_its_own_type(debugger, build):
    compiler, *flags = build.split()
    crash = program(compiler, flags).crash()
    shown = debugger.read(crash, [FOLDER / "types.layout"], [*SUMMARIES, *UNDECIDABLE])
    # A pointer is shown with its address first.
    shown["g_store"].summary = shown["g_store"].summary.partition(" ")[2]
    summaries = {
        name: "ambiguous" if re.match("<error: .* is ambiguous: ", each.summary) else each.summary
        for name, each in shown.items()
    }
    assert summaries == SUMMARIES | dict.fromkeys(UNDECIDABLE, "ambiguous")
    assert shown["g_members"]["data"].summary == "&Right::y"


def test_gdb_finds_inline_namespaces_in_split_debug_info():
    crash = program("g++", ["-gsplit-dwarf"]).crash()
    names = ["g_inline", "g_ordinary"]
    shown = GDB.read(crash, [FOLDER / "types.layout"], names)
    assert [shown[name].summary for name in names] == [SUMMARIES[name] for name in names]


def show_static(debugger, name):
    return f"print 'main::{name}'" if debugger is GDB else f"target variable {name}"


def rust_crash():
    flags = ["-O", "-Awarnings", "-Cprefer-dynamic", "-Crpath"]
    return rustc("debugger_types/main.rs", *flags).crash()


@debuggers
def test_merged_rust_vtables_are_ambiguous(debugger):
    commands = [show_static(debugger, name) for name in ("DAMAGE", "KICK", "MOVE", "SERVER")]
    damage, kick, move, server = debugger.run(rust_crash(), ["--std"], *commands)
    for printed in (damage, kick):
        assert re.search("ambiguous.* main::Damage and main::Kick", printed)
    assert "distance = 12" in move
    assert "error" not in server and "[0] = 7" in server


@debuggers
def test_a_users_layout_wins_over_a_more_specific_built_in_one(debugger, tmp_path):
    (tmp_path / "own.layout").write_text('layout ref$<*> { summary "the user\'s own"; }')
    scripts = [
        getattr(generate(each), debugger.name) for each in (tmp_path / "own.layout", "--std")
    ]
    show = show_static(debugger, "MOVE")
    assert "the user's own" in debugger.debugger(rust_crash(), show, scripts=scripts)[0]


@debuggers
def test_a_layout_does_not_pick_among_static_variables_of_one_name(debugger):
    crash = program("g++", []).crash()
    probe = debugger.probe(["g_scaled", "g_shifted"])
    (output,) = debugger.run(crash, [FOLDER / "types.layout"], probe)
    assert "'s_offset' is ambiguous" in output
    shown = debugger.parse(output)
    assert (shown["g_scaled"].summary, shown["g_shifted"].summary) == ("6", "")


@debuggers
@pytest.mark.parametrize(
    "build", ["g++", "g++ -fdebug-types-section", "clang++", "clang++ -gsplit-dwarf"]
)
def test_a_local_variable_has_its_own_functions_types(debugger, build):
    compiler, *flags = build.split()
    crash = cxx("namesakes/main.cpp", *flags, compiler=compiler).crash()
    probe = debugger.probe(["list", "outer.box", "heap->box", "g_aligned"])
    layouts = [PROGRAMS / "namesakes/namesakes.layout"]
    second, _, first = debugger.run(crash, layouts, probe, "up", probe)
    for output, item in ((second, "{weight = 2.5}"), (first, "{count = 4}")):
        summaries = [each.summary for each in debugger.parse(output).values()]
        assert summaries == [item, item, item, "aligned to 16"]


@debuggers
def test_each_argument_in_a_backtrace_gets_its_own_layout_or_none(debugger):
    crash = cxx("arguments/main.cpp").crash()
    commands = ["bt", "print mixed"] if debugger is GDB else ["bt", "frame variable mixed"]
    commands[:0] = ["set print frame-arguments all" if debugger is GDB else "frame select 0"]
    _, frames, mixed = debugger.run(crash, [PROGRAMS / "arguments/arguments.layout"], *commands)
    counts = dict(re.findall(r"(\w+)=[^=,]*count (\d)", frames))
    assert counts == {"pointer": "1", "reference": "2", "derived": "3", "alias": "4", "handle": "5"}
    assert "tag=a tag" in frames
    assert re.search(r"\[0\] = 7\b.*\[1\] = 0\.5", mixed, re.DOTALL)
