"""A type is its identity, not its name. Where the debug info cannot decide, the answer says so."""

import json

import pytest

from harness import PROGRAMS, Program, cached, cxx, rookscope, run, rustc, tool, windows

FOLDER = PROGRAMS / "identity"
SOURCES = ["identity/main.cpp", "identity/second.cpp"]
LAYOUT = FOLDER / "identity.layout"


def for_windows(*flags, link=()):
    """The harness builds one source, so the other is linked in as an object file."""

    def make(folder):
        command = [tool("clang++"), f"--target={windows.TRIPLE}", "-g", "-gcodeview", *flags]
        run(*command, "-c", FOLDER / "second.cpp", "-o", folder / "second.obj")

    other = cached("identity-object", [flags, *sorted(FOLDER.iterdir())], make) / "second.obj"
    return windows.cxx(SOURCES[0], *flags, link=[str(other), *link]).exe


# Every variable is initialised statically, so the program's file will do for a target.
BUILDS = {
    "gcc": lambda: cxx(SOURCES).exe,
    "clang": lambda: cxx(SOURCES, compiler="clang++").exe,
    "clang-simple-names": lambda: cxx(SOURCES, "-gsimple-template-names", compiler="clang++").exe,
    "pdb": lambda: for_windows(),
}
each_build = pytest.mark.parametrize("build", BUILDS)


def export(target, expression):
    return json.loads(rookscope("export", "-l", LAYOUT, target, expression).stdout)


def said(*arguments):
    done = rookscope(*arguments, status=None)
    return done.stdout + done.stderr


@each_build
def test_a_layout_reaches_the_types_of_its_own_object(build):
    exe = BUILDS[build]()
    for name, item, size in [
        ("first", {"a": 1, "b": 2}, 8),
        ("second", {"d": 1.5}, 8),
        ("one::local", {"i": 8}, 4),
        ("two::local", {"i": 2.5}, 4),
    ]:
        ways = ["argument", "cell", "qualified", "node", "alias"]
        assert export(exe, f"{name}_box") == dict.fromkeys(ways, item) | {"size": size}, name
        assert export(exe, f"{name}_cursor") == item, name
    assert export(exe, "first_pimpl") == {"mine": 7}
    assert export(exe, "second_pimpl") == {"theirs": 0.25}
    assert export(exe, "*first_poly")["whole"] == 3
    assert export(exe, "*second_poly")["part"] == 1.5


@each_build
def test_a_name_that_nothing_decides_is_ambiguous(build):
    exe = BUILDS[build]()
    for expression in [
        "sizeof(Item)",
        "*(Impl*)first_handle.impl",
        "first_handle",
        "second_handle",
    ]:
        answer = said("print", "-l", LAYOUT, exe, expression)
        assert "is ambiguous: the program has 2 different types" in answer, expression
        assert "mine" not in answer and "theirs" not in answer, expression
    assert export(exe, "sizeof(decltype(second_item))") == 8


@pytest.mark.parametrize("build", ["gcc", "clang"])
def test_only_an_inline_namespace_may_be_left_out(build):
    exe = BUILDS[build]()
    assert export(exe, "g_inline") == {"inline_only": 5}
    assert export(exe, "g_ordinary") == {"only": 6}
    assert export(exe, "g_outer") == {"outer": 1}
    assert export(exe, "g_inner") == {"n": 2}


@each_build
def test_the_overview_lists_no_global_of_the_compiler(build):
    overview = rookscope(BUILDS[build]()).stdout
    assert "first_handle" in overview
    for mark in ["__func__", "__PRETTY_FUNCTION__", "_ZGV", "vtable$", "vftable"]:
        assert mark not in overview


@pytest.mark.parametrize(
    "build",
    [
        lambda: cxx(SOURCES, "-O2", "-fno-rtti").exe,
        lambda: cxx(SOURCES, "-O2", "-fno-rtti", compiler="clang++").exe,
        lambda: for_windows("-fno-rtti", link=["/opt:icf"]),
    ],
    ids=["gcc", "clang", "pdb"],
)
def test_merged_cxx_vtables_give_no_wrong_class(build):
    for expression, own, other in [
        ("*g_square", "side = 4", "radius"),
        ("*g_circle", "radius = 0.5", "side"),
    ]:
        answer = said("print", build(), expression)
        assert own in answer or "ambiguous" in answer
        assert f"{other} =" not in answer


def test_merged_rust_vtables_give_no_wrong_type():
    core = rustc("identity/vtables.rs", "-O").crash().core
    for name in ["boxes", "EVENTS"]:
        damage, kick, move = json.loads(rookscope("export", core, name, status=None).stdout)
        for shown, value in [(damage, 12.5), (kick, 7)]:
            assert shown == {"__0": value} or "ambiguous" in str(shown), name
        assert move == {"__0": 9}, name


@pytest.mark.parametrize(("program", "library"), [("g++", "clang++"), ("clang++", "g++")])
def test_types_of_libraries(tmp_path, program, library):
    """The compilers spell `Store<unsigned long>` differently. Two libraries define `Hidden`."""
    header = """
        template <class T> struct Store { virtual ~Store(); T held; };
        extern template struct Store<unsigned long>;
        struct Hidden;
    """
    sources = {
        "store": """template <class T> Store<T>::~Store() {}
            template struct Store<unsigned long>;
            Store<unsigned long> *make() {
                auto *it = new Store<unsigned long>; it->held = 14; return it;
            }
            struct Hidden { int a; } in_store{1};""",
        "other": "struct Hidden { float b; } in_other{2};",
        "main": """Store<unsigned long> *make(), *store = make();
            extern Hidden in_other; Hidden *hidden = &in_other;
            int main() { __builtin_abort(); }""",
    }
    for name, source in sources.items():
        (tmp_path / f"{name}.cpp").write_text(header + source)
    libraries = [tmp_path / f"lib{name}.so" for name in ("store", "other")]
    for name, output in zip(("store", "other"), libraries, strict=True):
        run(tool(library), "-g", "-fPIC", "-shared", tmp_path / f"{name}.cpp", "-o", output)
    run(tool(program), "-g", tmp_path / "main.cpp", *libraries, "-o", tmp_path / "main")
    core = Program(tmp_path / "main").crash().core
    assert export(core, "store->held") == 14
    assert export(core, "in_other") == {"b": 2}
    assert "ambiguous" in said("print", core, "*hidden")


OPAQUE_SOURCES = {
    "table.h": """typedef struct entry entry;
        struct table { struct entry *first; };""",
    "table.c": """#include "table.h"
        struct entry { int key; } one = {7};
        struct table spare = {&one};""",
    "other.c": """// Both definitions have the same size and line.
        struct entry { float weight; } two = {2.5};
        struct table { int used; } unrelated;""",
    "blind.c": """extern struct entry two;
        struct entry *unknown = &two;""",
    "main.c": """#include "sub/../table.h"
        extern entry one;
        struct table table = {&one};
        entry *loose = &one;
        int main(void) { return 0; }""",
}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_opaque_c_struct_is_the_one_that_its_header_leads_to(compiler, tmp_path):
    (tmp_path / "sub").mkdir()
    for name, source in OPAQUE_SOURCES.items():
        (tmp_path / name).write_text(source)
    exe, layout = tmp_path / "main", tmp_path / "table.layout"
    run(tool(compiler), "-g", "-no-pie", *sorted(tmp_path.glob("*.c")), "-o", exe)
    assert export(exe, "*table.first") == export(exe, "*loose") == {"key": 7}
    answer = said("print", exe, "*unknown")
    assert "is ambiguous" in answer and "decltype" in answer
    assert export(exe, "*(decltype(two)*)unknown") == {"weight": 2.5}

    layout.write_text("layout table { field key = first->key; }")
    [problem] = json.loads(rookscope("lint", layout, "--exe", exe, "--json").stdout)["problems"]
    assert problem["kind"] == "caveat" and "other.c:3" in problem["message"]
    layout.write_text("layout table { field key = missing; }")
    assert "(for the 'table' of " in rookscope("lint", layout, "--exe", exe, status=1).stdout
