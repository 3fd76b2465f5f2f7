"""Every reader follows the layout language: the programs under programs/language say how."""

import pytest

from harness import EXPORT, GDB, LLDB, PROGRAMS, READERS, Build, rookscope, rustc

LANGUAGE = PROGRAMS / "language"

every_reader = pytest.mark.parametrize("reader", READERS, ids=str)
# The compilers describe types differently; the optimiser matters little to globals.
both_compilers = pytest.mark.parametrize(
    "build", [Build("g++", ("-O0",)), Build("clang++", ("-O1",))], ids=str
)


def crash_of(case, build):
    return build.cxx(LANGUAGE / case / "main.cpp", "-w").crash()


def layouts_of(case):
    return [LANGUAGE / case / f"{case}.layout"]


@every_reader
@both_compilers
@pytest.mark.parametrize("case", ["statements", "formats", "patterns"])
def test_case(case, build, reader):
    reader.check(crash_of(case, build), layouts_of(case))


@pytest.mark.parametrize("debugger", [GDB, LLDB], ids=str)
def test_a_union_with_no_case_says_so(debugger, tmp_path):
    layout = tmp_path / "cases.layout"
    layout.write_text('layout Fields { summary "none" if a == 0; expand b if a == 2; }')
    crash = crash_of("statements", Build("g++", ("-O0",)))
    (output,) = debugger.run(crash, [layout], "print g_fields")
    assert "<no case of its layout applies>" in output


@every_reader
@both_compilers
def test_expressions_mean_what_they_do_in_cxx(build, reader):
    crash = crash_of("expressions", build)
    reader.check(crash, [crash.folder / "written.layout"])


@pytest.mark.parametrize("reader", [EXPORT, GDB, LLDB], ids=str)
def test_expressions_follow_the_targets_widths(reader):
    crash = crash_of("expressions", Build("g++", ("-m32", "-msse2", "-mfpmath=sse")))
    reader.check(crash, [crash.folder / "written.layout"])


@pytest.mark.parametrize("reader", [EXPORT, GDB, LLDB], ids=str)
def test_layouts_serve_rust_types(reader):
    reader.check(rustc(LANGUAGE / "rust/main.rs").crash(), layouts_of("rust"))


@both_compilers
def test_json_of_each_kind_of_value(build):
    EXPORT.check(crash_of("json", build), layouts_of("json"))


def test_json_of_rust_enums():
    EXPORT.check(rustc(LANGUAGE / "rust/main.rs").crash("enums"), [])


def test_json_has_the_fewest_digits_that_read_back():
    core = crash_of("json", Build("g++", ("-O0",))).core
    assert rookscope("export", core, "g_float").stdout.strip() == "0.1"
    assert rookscope("export", core, "g_double").stdout.strip() == repr(0.1 + 0.2)


def test_invalid_text_gets_a_warning():
    core = crash_of("json", Build("g++", ("-O0",))).core
    done = rookscope("export", "-l", *layouts_of("json"), core, "g_invalid_text")
    assert "warning" in done.stderr
