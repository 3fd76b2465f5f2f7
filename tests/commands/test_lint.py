"""`lint` finds layouts that have rotted, and is silent about those that have not."""

import json

import pytest

from harness import BUILDS, ENGINE_LAYOUT, cxx, rookscope, windows

PROGRAM = "lint/main.cpp"
ARENA = "allocator a: lib::Header for lib::Arena { size bytes; yield *(lib::Header*)base; }"


@pytest.fixture
def lint(tmp_path):
    def problems(text, *options, status=0, exe=None):
        (tmp_path / "a.layout").write_text(text)
        command = ["lint", tmp_path / "a.layout", "--exe", exe or cxx(PROGRAM).exe, "--json"]
        return json.loads(rookscope(*command, *options, status=status).stdout)["problems"]

    return problems


@pytest.mark.parametrize("build", BUILDS, ids=str)
def test_the_engines_layouts_are_clean(build):
    done = rookscope("lint", ENGINE_LAYOUT, "--exe", build.cxx("engine/main.cpp").exe, "--strict")
    assert done.stdout + done.stderr == ""


@pytest.mark.parametrize("kind", ["elf", "pe", "pdb"])
def test_a_stale_member_is_one_error_for_all_instantiations(lint, kind):
    program = cxx(PROGRAM) if kind == "elf" else windows.cxx(PROGRAM)
    exe = program.pdb if kind == "pdb" else program.exe
    (found,) = lint("layout lib::Vector<*> {\n  size cuont;\n}", status=1, exe=exe)
    assert (found["severity"], found["kind"], found["line"]) == ("error", "does_not_bind", 2)
    assert found["types"] == ["lib::Vector<float>", "lib::Vector<int>"]
    assert "count" in found["message"]


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("layout lib::Vector<$T> { field n = *(lib::Node<$T>*)data; }", "Node"),
        ("layout lib::Box<*> { expand value; }", "Box<bool>"),
        ("layout lib::Vector<int> { size gone; } layout lib::Vector<*> { size count; }", "gone"),
        ("layout lib::Header { only(debug) field a = gone; }", "gone"),
        ("only(v) layout lib::Header { size gone; } layout lib::Header { size bytes; }", "gone"),
        ('layout lib::Mode { summary "{gone}"; }', "gone"),
        (ARENA.replace("bytes", "gone"), "gone"),
        (ARENA.replace("base", "gone"), "gone"),
    ],
)
def test_what_does_not_bind_is_an_error(lint, text, word):
    (found,) = lint(text, status=1)
    assert found["kind"] == "does_not_bind"
    assert word in json.dumps(found)


@pytest.mark.parametrize(
    "text",
    [
        "layout lib::Vector<*> { size old_count; } layout lib::Vector<*> { size count; }",
        "layout lib::Vector<*> { size either(old_count, count); optional capacity room; }",
        "layout lib::Box<*> { expand value; } layout lib::Box<bool> { expand bits; }",
        ARENA,
    ],
)
def test_intended_fallbacks_are_no_noise(lint, text):
    assert lint(text, "--strict") == []


def test_each_stale_statement_is_reported_at_once(lint):
    lines = ["layout lib::Vector<*> {", "size a;", "optional capacity b;", "field c = c;", "}"]
    assert [found["line"] for found in lint("\n".join(lines), status=1)] == [2, 4]


def test_a_layout_that_matches_nothing_is_a_warning(lint):
    text = "layout lib::Vectro<*> { size count; }"
    (found,) = lint(text)
    assert (found["severity"], found["kind"]) == ("warning", "matches_nothing")
    assert "lib::Vector<" in found["message"]
    assert lint(text, "--strict", status=1) == [found]


def test_a_syntax_error_is_a_finding(tmp_path):
    (tmp_path / "a.layout").write_text("layout A {\n  size +;\n}")
    assert "a.layout:2:" in rookscope("lint", tmp_path, status=1).stdout


def test_a_program_without_debug_info_does_not_pass():
    done = rookscope("lint", ENGINE_LAYOUT, "--exe", cxx(PROGRAM, "-g0").exe, status=2)
    assert "-g" in done.stderr


def test_a_layout_that_is_never_chosen_is_a_warning(lint):
    (found,) = lint("layout lib::Vector<*> { size count; }\nlayout lib::Vector<*> { size 0; }")
    assert (found["severity"], found["kind"], found["line"]) == ("warning", "shadowed", 2)
    assert "a.layout:1:" in found["message"]
    assert found["types"] == ["lib::Vector<float>", "lib::Vector<int>"]
