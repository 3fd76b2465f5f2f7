"""Objects whose type comes from a function pointer or a `type_info`."""

import pytest

from harness import EXPORT, GDB, LLDB, PROGRAMS, Build, rookscope
from harness.readers import PRINT

LAYOUTS = [PROGRAMS / "language/dynamic/dynamic.layout"]
SOURCE = "language/dynamic/main.cpp"


@pytest.mark.parametrize("reader", [EXPORT, PRINT, GDB, LLDB], ids=str)
@pytest.mark.parametrize("build", [Build("g++", ("-O0",)), Build("clang++", ("-O2",))], ids=str)
def test_each_function_gives_the_objects_own_type(build, reader):
    reader.check(build.cxx(SOURCE).crash(), LAYOUTS)


@pytest.mark.parametrize("reader", [EXPORT, GDB, LLDB], ids=str)
def test_a_function_that_the_linker_merged_tells_no_type(reader):
    flags = ("-O1", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all")
    merged = {"$error": "identical functions were merged"}
    crash = Build("clang++", flags).cxx(SOURCE).crash()
    reader.check(crash, LAYOUTS, {"g_class": merged, "g_twin": merged})


def test_the_natvis_generator_says_what_it_leaves_out(tmp_path):
    warnings = rookscope("gen", *LAYOUTS, "-o", tmp_path).stderr
    for function in ("class", "argument", "instance", "typeid"):
        assert f"Natvis has nothing like `dynamic_{function}()`" in warnings
