"""A Natvis file means what its author meant, and says so where the debug info falls short."""

import json

import pytest

from harness import GDB, LLDB, PROGRAMS, READERS, cxx, rookscope

NATVIS = PROGRAMS / "natvis/meaning/meaning.natvis"
KEEP_UNUSED = "-fno-eliminate-unused-debug-types"
OMITTED = ["g_sparse", "g_paged", "g_masked"]


def crash(compiler="g++"):
    return cxx(NATVIS.with_name("main.cpp"), "-w", compiler=compiler).crash()


@pytest.mark.parametrize("reader", READERS, ids=str)
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_values(compiler, reader):
    reader.check(crash(compiler), [NATVIS, "--std"])


def assert_explains_what_is_omitted(output):
    for what in ("a child is not shown", "an optional part is not shown", "is shown raw"):
        assert any(what in line and KEEP_UNUSED in line for line in output.splitlines()), output


def test_the_inspector_shows_the_rest_and_names_the_flag_that_keeps_what_is_omitted():
    done = rookscope("print", "-l", NATVIS, crash().core, *OMITTED, status=1)
    assert_explains_what_is_omitted(done.stderr)
    assert json.loads(rookscope("export", "-l", NATVIS, crash().core, "g_sparse").stdout) == [
        10,
        20,
    ]


@pytest.mark.parametrize("reader", [GDB, LLDB], ids=str)
def test_a_debugger_shows_the_rest_and_names_the_flag_that_keeps_what_is_omitted(reader):
    (output,) = reader.run(crash(), [NATVIS, "--std"], reader.probe(OMITTED))
    assert_explains_what_is_omitted(output)
    children = dict(reader.parse(output)["g_sparse"].children)
    assert [children[name].summary for name in ("[0]", "[1]")] == ["10", "20"]
    assert children["[policy]"].summary.startswith("<error:")


def test_lint_reports_an_optional_part_that_the_debug_info_lacks():
    done = rookscope("lint", NATVIS, "--exe", crash().exe, "--json", status=None)
    messages = [problem["message"] for problem in json.loads(done.stdout)["problems"]]
    assert any("an optional part is not shown" in each and "kPage" in each for each in messages)


@pytest.mark.parametrize(
    ("element", "warning"),
    [
        ("<DisplayString>{DecodePointer(p)}</DisplayString>", "only Visual Studio's debugger"),
        ('<DisplayString Condition="--n">some</DisplayString>', "`++` and `--`"),
        ('<Expand><Item Name="$T1">p</Item></Expand>', "stays as written"),
    ],
)
def test_what_cannot_be_followed_is_named_by_lint(element, warning, tmp_path):
    natvis = tmp_path / "a.natvis"
    natvis.write_text(f'<AutoVisualizer><Type Name="A&lt;*&gt;">{element}</Type></AutoVisualizer>')
    done = rookscope("lint", natvis, "--json", status=None)
    assert [warning in each["message"] for each in json.loads(done.stdout)["problems"]] == [True]


def test_slack_says_that_it_cannot_measure_what_natvis_describes():
    done = rookscope("slack", "-l", NATVIS, crash().core, status=None)
    assert "Natvis gives no capacities" in done.stderr


def test_verify_says_what_it_left_unchecked_in_json_too():
    done = rookscope("verify", crash().core, "--json", status=None)
    assert json.loads(done.stdout)["containers"] > 0
    assert "no layouts were given" in done.stderr
