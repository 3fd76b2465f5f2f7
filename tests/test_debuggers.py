"""The generated scripts as scripts: loading, reloading, and living beside other formatters."""

import ast
import collections
import re
import shutil

import pytest

from harness import (
    ENGINE_LAYOUT,
    GDB,
    LLDB,
    PROGRAMS,
    Shown,
    cxx,
    engine,
    gdb,
    generate,
    rookscope,
    rustc,
)
from harness.shown import FAILURE, differences

LAYOUTS = [PROGRAMS / "debuggers/debuggers.layout"]
debuggers = pytest.mark.parametrize("debugger", [GDB, LLDB], ids=str)


def program(*flags):
    return cxx("debuggers/main.cpp", *(flags or ["-O0"]))


def script(debugger, folder, name, text):
    (folder / f"{name}.layout").write_text(text, encoding="utf-8")
    rookscope("gen", folder / f"{name}.layout", "-o", folder)
    return folder / f"{name}_{debugger}.py"


def python(debugger, code):
    return f"{'python' if debugger is GDB else 'script'} {code}"


@debuggers
def test_a_script_is_python_3_8_with_no_name_defined_twice(debugger):
    source = getattr(generate(ENGINE_LAYOUT), debugger.name).read_text(encoding="ascii")
    tree = ast.parse(source, feature_version=(3, 8))
    runtime = next(node for node in tree.body if isinstance(node, ast.FunctionDef))
    names = [node.name for node in runtime.body if hasattr(node, "name")]
    names += [node.targets[0].id for node in runtime.body if is_simple_assignment(node)]
    assert [name for name, count in collections.Counter(names).items() if count > 1] == []


def is_simple_assignment(node):
    return isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)


def test_a_script_does_not_depend_on_the_folder(tmp_path):
    shutil.copy(ENGINE_LAYOUT, tmp_path)
    rookscope("gen", "engine.layout", "--name", "layouts", "-o", ".", cwd=tmp_path)
    assert (tmp_path / "layouts_gdb.py").read_text() == generate(ENGINE_LAYOUT).gdb.read_text()


@debuggers
@pytest.mark.parametrize("other_version", [False, True])
def test_scripts_load_twice_and_inside_each_other(debugger, other_version, tmp_path):
    outer = script(
        debugger, tmp_path, "outer", 'layout Outer { summary "<{second}>"; expand first; }'
    )
    inner = getattr(generate(*LAYOUTS), debugger.name)
    if other_version:
        outer.write_text(re.sub(r'"runtime": "\w+"', '"runtime": "old"', outer.read_text()))
    scripts = [outer, inner, outer, inner]
    (printed,) = debugger.debugger(program().crash(), "print g_outer", scripts=scripts)
    assert "<size=1>" in printed
    assert printed.count("[2] = 12") == 1
    assert re.search("start = 0x[0-9a-f]+", printed)


@debuggers
def test_reload_takes_the_new_layouts_and_survives_a_bad_file(debugger, tmp_path):
    loaded = script(
        debugger,
        tmp_path,
        "loaded",
        'layout Small { summary "old"; } layout Ring { summary "gone"; }',
    )
    new = script(debugger, tmp_path, "new", 'layout Small { summary "new"; }')
    replace = python(debugger, f"__import__('os').replace({str(new)!r}, {str(loaded)!r})")
    spoil = python(debugger, f"__import__('pathlib').Path({str(loaded)!r}).write_text('(')")
    steps = ["print g_small", replace, "rookscope reload", "print g_small", "print g_ring[0]"]
    steps += [spoil, "rookscope reload", "print g_small"]
    outputs = debugger.debugger(program().crash(), *steps, scripts=[loaded])
    assert "old" in outputs[0]
    assert f"Reloaded {loaded}" in outputs[2]
    assert "new" in outputs[3]
    assert "id = 1" in outputs[4] and "gone" not in outputs[4]
    assert "Cannot reload" in outputs[6]
    assert "new" in outputs[7]


@debuggers
def test_a_stale_layout_warns_once_and_shows_the_raw_value(debugger):
    output = "".join(debugger.run(program().crash(), LAYOUTS, "print g_stale", "print g_stale[1]"))
    warning = r"debuggers.layout:\d+:21: no member 'cont_' in Stale; did you mean 'count_'\?"
    assert len(re.findall(warning, output)) == 1
    assert output.count("count_ = 2") == 2


@debuggers
def test_text_stays_text(debugger, tmp_path):
    text = r"""
        // ''' coding: rot13
        layout Small { summary "'''+str(1/0)+''' \\ \x1b[2J é"; field "\"\n'''" = low; }
        layout Note { text text; }
    """
    scripts = [script(debugger, tmp_path, "hostile", text)]
    small, note = debugger.debugger(
        program().crash(), "print g_small", "print g_note", scripts=scripts
    )
    assert r"'''+str(1/0)+''' \ \x1b[2J é" in small
    assert r""""\n""" + "''' = 1" in small
    assert r'"Zoë \x1b[2J\xff"' in note


def test_gdb_escapes_what_its_character_set_lacks():
    _, printed = GDB.run(program().crash(), LAYOUTS, "set charset ASCII", "print g_note")
    assert r'"Zo\xeb ' in printed


@debuggers
def test_cycles_of_pointers_end_each_time_they_are_printed(debugger):
    show = "print" if debugger is GDB else "target variable --ptr-depth 9"
    steps = [f"{show} g_ring[0]", f"{show} g_ring[1]", f"{show} g_ring[0]", "print g_web[0]"]
    *rings, web = debugger.run(program().crash(), LAYOUTS, *steps)
    for printed in rings:
        assert "id = 1" in printed and "id = 2" in printed and "<cycle: " in printed
    assert len(web) < 100_000


@debuggers
def test_a_value_in_a_register(debugger):
    steps = ["b in_register", "run", "print small" if debugger is GDB else "frame variable small"]
    assert "7 to 9" in debugger.run(program("-O2"), LAYOUTS, *steps)[-1]


@debuggers
def test_a_write_to_memory_shows_at_once(debugger):
    write = (
        "set var g_numbers[1] = 77" if debugger is GDB else "memory write -s4 -fd &g_numbers[1] 77"
    )
    show = f"{'print' if debugger is GDB else 'target variable'} g_outer"
    *_, before, _, after = debugger.run(program(), LAYOUTS, "run", show, write, show)
    assert "[1] = 11" in before
    assert "[1] = 77" in after


def printed_in_full(debugger, crash, names):
    settings, show = ["set print elements 9999", "set print array-indexes on"], "print"
    if debugger is LLDB:
        settings, show = ["settings set target.max-children-count 9999"], "target variable"
    layouts = [PROGRAMS / "long_arrays/long_arrays.layout"]
    outputs = debugger.run(crash, layouts, *settings, *(f"{show} {name}" for name in names))
    return outputs[len(settings) :]


@debuggers
def test_items_print_as_the_elements_of_a_c_array_do(debugger):
    kinds = ("colours", "points", "pointers", "words", "holders")
    names = [f"g_{prefix}{name}" for name in kinds for prefix in ("", "span_of_")]
    outputs = printed_in_full(debugger, cxx("long_arrays/main.cpp", "-O1", "-m64").crash(), names)
    items = [printed[printed.index("[0] = ") :] for printed in outputs]
    for kind, array, span in zip(kinds, items[::2], items[1::2], strict=True):
        assert "[599] = " in span
        if kind == "words" and debugger is LLDB:
            # By itself, LLDB shows the constant strings that `gcore` leaves out as empty.
            assert '[0] = "rookscope"' in span
        else:
            assert span.split("[") == array.split("[")


@debuggers
@pytest.mark.parametrize("width", ["-m64", "-m32"])
def test_long_arrays_print_in_full(debugger, width):
    crash = cxx("long_arrays/main.cpp", "-O1", width).crash()
    outputs = printed_in_full(debugger, crash, crash.truth)
    for (name, truth), printed in zip(crash.truth.items(), outputs, strict=True):
        children = re.findall(r"(\[\w+\]) = (<[^>]*>|-?\d+)", printed)
        assert len(children) == len(truth), name
        for index, ((label, text), expected) in enumerate(zip(children, truth, strict=True)):
            assert label in (f"[{index}]", "[error]"), name
            assert list(differences(Shown(text), expected, f"{name}{label}")) == []


INT_PRINTER = (
    "python gdb.pretty_printers.append(lambda value: type('Printer', (), "
    "{'to_string': lambda _: f'#{int(value)}'})() if value.type.name == 'int' else None)"
)


def test_gdb_shows_items_by_the_users_formats_and_printers():
    steps = ["print/x g_outer.first", "set output-radix 8", "print g_outer.first"]
    steps += ["set output-radix 10", INT_PRINTER, "print g_outer.first"]
    hexadecimal, _, octal, _, _, own = GDB.run(program().crash(), LAYOUTS, *steps)
    assert "[1] = 0xb" in hexadecimal
    assert "[1] = 013" in octal
    assert "[1] = #11" in own


def test_lldb_can_edit_an_element():
    find = "lldb.debugger.GetSelectedTarget().FindFirstGlobalVariable('g_outer').GetChildAtIndex(0)"
    edit = f"script first = {find}; [*first]; first.GetChildAtIndex(1).SetValueFromCString('77')"
    *_, printed = LLDB.run(program(), LAYOUTS, "run", edit, "target variable g_numbers")
    assert "[1] = 77" in printed


def test_lldb_paths_go_through_items_fields_and_smart_pointers():
    paths = ["g_outer.first[1]", "g_outer.first.start", "g_handle->high", "*g_handle"]
    steps = [f"frame variable {path}" for path in paths]
    outputs = LLDB.run(program(), LAYOUTS, "b main", "run", *steps)[2:]
    for output, expected in zip(outputs, ["= 11", "= 0x", "= 2", "= 1 to 2"], strict=True):
        assert expected in output


def with_system_printers(debugger, layouts, *commands):
    """GDB loads the printers of libstdc++ with the library, after ours."""
    if debugger is LLDB:
        return LLDB.run(program().crash(), layouts, *commands)
    folder = "/usr/share/gdb/auto-load"
    start = [f"add-auto-load-{setting} {folder}" for setting in ("scripts-directory", "safe-path")]
    start += ["set auto-load python-scripts on", "run"]
    return GDB.run(program(), layouts, *start, *commands)[len(start) :]


@debuggers
def test_a_value_without_a_layout_keeps_the_debuggers_formatter(debugger):
    (printed,) = with_system_printers(debugger, LAYOUTS, "print g_wrapper")
    assert '"rook"!' in printed
    assert "[1] = 5" in printed


@debuggers
def test_a_layout_wins_over_the_debuggers_formatter(debugger):
    (printed,) = with_system_printers(debugger, ["--std"], "print g_wrapper.numbers")
    assert "size=2 capacity=2" in printed


def test_a_rust_program_carries_its_gdb_script(tmp_path):
    text = "layout main::Few { for i in 0..len { yield items[i]; } }"
    source = tmp_path / "main.rs"
    source.write_text(
        f'#![debugger_visualizer(gdb_script_file = "{script(GDB, tmp_path, "few", text)}")]\n'
        "struct Few { items: [Option<u32>; 3], len: usize }\n"
        "#[unsafe(no_mangle)] fn stop(few: &Few) { std::hint::black_box(few); }\n"
        "fn main() { stop(&Few { items: [Some(7), None, Some(9)], len: 2 }) }\n"
    )
    built = rustc(source, "-Awarnings")
    allow = ["set auto-load python-scripts on", f"add-auto-load-safe-path {built.exe.parent}"]
    steps = [*allow, f"file {built.exe}", "break stop", "run", "print *few", "rookscope reload"]
    *_, printed, reloaded = gdb(built, *steps)
    assert re.search(r"size=2 = \{\[0\] = \S*Some\(7\), \[1\] = \S*None\}", printed)
    assert "few is part of the program" in reloaded


@debuggers
def test_a_mapped_file_that_the_core_leaves_out_is_read(debugger, tmp_path):
    crash = engine().crash()
    (tmp_path / "level.layout").write_text("layout game::Level { expand rows; }")
    rows = debugger.read(crash, [ENGINE_LAYOUT, tmp_path / "level.layout"], ["g_level"])["g_level"]
    assert list(differences(rows, crash.truth["*g_level"]["rows"], "rows")) == []


SCRIBBLE = """
import random
def scribble(seed):
    chance, inferior = random.Random(seed), gdb.selected_inferior()
    world = gdb.parse_and_eval("g_world")
    start, size = int(world.address), world.type.sizeof
    sound = bytes(inferior.read_memory(start, size))
    for _ in range(40):
        at = chance.randrange(0, size - 8, 4)
        other = chance.randrange(0, size - 8, 8)
        damage = [chance.randbytes(4), chance.randbytes(1), sound[other : other + 8]]
        inferior.write_memory(start + at, chance.choice(damage))
    print(gdb.parse_and_eval("g_world").format_string(max_elements=20))
    inferior.write_memory(start, sound)
"""


def test_random_damage_raises_nothing(tmp_path):
    (tmp_path / "scribble.py").write_text(SCRIBBLE)
    steps = [f"python scribble({seed})" for seed in range(20)]
    _, _, *outputs = GDB.run(
        engine(), [ENGINE_LAYOUT], f"source {tmp_path}/scribble.py", "run", *steps
    )
    for printed in outputs:
        assert "octree = " in printed and FAILURE.search(printed)
        assert "error reading variable" not in printed


@debuggers
def test_a_nameless_struct_goes_by_its_typedef(debugger):
    assert "number 5" in debugger.run(program().crash(), LAYOUTS, "print g_nameless")[0]


def test_each_limit_from_both_sides():
    names = ["g_probed", "g_not_probed", "g_counted", "g_not_counted"]
    names += ["g_within_budget", "g_past_budget", "g_dolls[3]", "g_dolls[0]"]
    shown = GDB.read(program().crash(), LAYOUTS, names, limit=2)
    assert shown["g_probed"].summary == "size=200 <corrupt: 127 items, but its size is 200>"
    assert shown["g_not_probed"].summary == "size=200"
    assert shown["g_counted"].summary == "size=10000"
    assert shown["g_not_counted"].summary == "size>=10001"
    assert shown["g_within_budget"]["[0]"].summary == "4190000"
    assert "no item after 4194304 steps" in shown["g_past_budget"]["[error]"].summary
    assert shown["g_dolls[3]"]["last"].summary == "true"
    assert "nest more than 100 deep" in shown["g_dolls[0]"]["[error]"].summary
