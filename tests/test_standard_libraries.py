"""The built-in layouts, in the inspector and, through `gen --std`, in the debuggers."""

import json

import pytest

from harness import (
    EXPORT,
    GDB,
    LLDB,
    PROGRAMS,
    ROOT,
    Build,
    cached,
    cxx,
    rookscope,
    run,
    rustc,
    tool,
)

STD = ["--std"]
LIBCXX = "-stdlib=libc++"
GCC = Build("g++", ("-O1", "-std=c++20"))
CLANG_LIBCXX = Build("clang++", ("-O2", "-std=c++20", LIBCXX))
LIBRARIES = [
    GCC,
    Build("g++", ("-O2", "-m32")),
    # Before C++20 the library instantiates std::string, and Clang only declares it.
    Build("clang++", ("-O0",)),
    CLANG_LIBCXX,
]

every_reader = pytest.mark.parametrize("reader", [EXPORT, GDB, LLDB], ids=str)


@every_reader
@pytest.mark.parametrize("build", LIBRARIES, ids=str)
def test_cxx(build, reader):
    reader.check(build.cxx("std/cxx/main.cpp").crash(), STD)


@every_reader
@pytest.mark.parametrize("build", [GCC, CLANG_LIBCXX], ids=str)
def test_overwritten_cxx_objects_are_marked(build, reader):
    reader.check(build.cxx("std/cxx/main.cpp").crash("damage"), STD)


UTILITIES = [
    Build("g++", ("-O2", "-std=c++23")),
    Build("clang++", ("-O1", "-std=c++23", LIBCXX)),
    Build("clang++", ("-O0", "-D_GLIBCXX_DEBUG")),
]


@every_reader
@pytest.mark.parametrize("build", UTILITIES, ids=str)
def test_cxx_utilities(build, reader):
    reader.check(build.cxx("std/utilities/main.cpp").crash(), STD)


@pytest.mark.parametrize("build", UTILITIES, ids=str)
def test_cxx_utilities_in_the_heap(build):
    crash = build.cxx("std/utilities/main.cpp").crash()

    def report(*arguments):
        return json.loads(rookscope(*arguments, crash.core, "--json").stdout)

    expected = json.loads((crash.folder / "slack.json").read_text())
    slack = {row["name"]: row["bytes"] for row in report("slack")["rows"]}
    assert {name: slack.get(name) for name in expected} == expected
    assert report("leaks")["total"]["blocks"] == 0
    assert report("verify")["problems"] == []
    shown = rookscope("print", crash.core, "*g_iterators.list", "g_iterators.map->second").stdout
    assert [line.split(" = ")[1] for line in shown.splitlines()] == ["2", "20"]


def test_a_callable_of_unknown_type_keeps_its_blocks_alive():
    program = PROGRAMS / "std/undescribed"
    source = program / "library.cpp"
    folder = cached("undescribed", [source], lambda at: run(tool("g++"), "-c", source, cwd=at))
    core = cxx(program / "main.cpp", str(folder / "library.o")).crash().core
    assert "has no debug info" in rookscope("export", core, "g_large", status=1).stdout
    assert json.loads(rookscope("leaks", core, "--json").stdout)["total"]["blocks"] == 0


@every_reader
def test_libstdcxxs_debug_mode(reader):
    reader.check(cxx("std/cxx/main.cpp", "-D_GLIBCXX_DEBUG").crash(), STD)


# LLDB makes no value of a type that is only declared.
@pytest.mark.parametrize("reader", [EXPORT, GDB], ids=str)
def test_a_string_that_is_only_declared(reader):
    crash = cxx("std/declared/main.cpp", "-std=c++17", compiler="clang++").crash()
    reader.check(crash, STD, {"*g_name": "ada"})


def test_a_declared_string_of_the_old_abi_is_not_misread():
    flag = "-D_GLIBCXX_USE_CXX11_ABI=0"
    crash = cxx("std/declared/main.cpp", "-std=c++17", flag, compiler="clang++").crash()
    done = rookscope("export", crash.core, "*g_name", status=1)
    assert "only declares" in json.loads(done.stdout)["$error"]


def test_values_in_registers():
    EXPORT.check(GCC.cxx("std/locals/main.cpp").crash(), STD)


@every_reader
@pytest.mark.parametrize("level", ["0", "2"])
def test_rust(level, reader):
    crash = rustc("std/rust/main.rs", f"-Copt-level={level}").crash()
    # Debuggers see a Box of a sized value as a plain pointer, and show enums in their own way.
    # They do not know a thread-local by the name that the program gives it.
    native = ("*BOX", "*ONCE_CELL", "*FUTURE", "SCRATCH", "EAGER", "UNTOUCHED")
    native = () if reader is EXPORT else native
    reader.check(
        crash, STD, {name: crash.truth[name] for name in crash.truth if name not in native}
    )


def stl_benchmark():
    return Build("g++", ("-O1", "-pthread")).cxx(ROOT / "bench/stl.cpp").crash(500, 256)


@every_reader
def test_the_benchmark_reads_without_node_types(reader):
    mesh = {"child": {"child": None, "text": "x" * 40}, "vertices": [1.0] * 24}
    truth = {
        "g_vector": [i * 7 for i in range(500)],
        "g_tree": [[i, f"a value too long to be inline {i}"] for i in range(100)],
        "g_scenes": [[None if i % 8 == 0 else mesh for i in range(16)]] * 4,
        "g_leaked": 4,
    }
    crash = stl_benchmark()
    truth["g_hash"] = json.loads(rookscope("export", crash.core, "g_hash").stdout)
    assert sorted(truth["g_hash"]) == [[i * 3, -i] for i in range(500)]
    reader.check(crash, STD, truth)
