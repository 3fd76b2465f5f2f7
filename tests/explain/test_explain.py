"""`explain` beyond the zoo's table: signatures, source lines, small dumps, and the report."""

import json
import os
from pathlib import Path

import pytest
from zoo import MISSING_ASSET, ZooBuild

from harness import PROGRAMS, Program, cxx, missing, rookscope, run, tool
from harness.cores import PT_LOAD, segments

PLAIN, OPTIMISED = ZooBuild("g++", "O0"), ZooBuild("clang++", "O2", "mimalloc")


def explain(*arguments):
    done = rookscope("explain", "--json", *arguments)
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize("case", ["null_chain", "recursion", "runtime_error"])
def test_a_signature_is_the_same_in_another_build(case, tmp_path):
    signatures = {build.explain(case, tmp_path)["signature"] for build in (PLAIN, OPTIMISED)}
    assert len(signatures) == 1
    assert signatures != {PLAIN.explain("null_this", tmp_path)["signature"]}


def test_the_overview_opens_with_the_answer_from_a_debuggers_core():
    core = PLAIN.program().crash("null_chain").core
    answer, overview = rookscope("explain", core).stdout, rookscope(core).stdout
    opening = overview.partition("\n\n")[0]
    assert answer.startswith(opening) and "squad.rig->skin is null" in opening
    (line,) = [line for line in opening.splitlines() if line.startswith("  > ")]
    number, text = line[4:].split(" | ", 1)
    assert (PROGRAMS / "zoo/faults.hpp").read_text().splitlines()[int(number) - 1] == text
    assert "squad.rig->skin->bones" in text


def test_a_method_that_runs_on_a_freed_object_is_the_cause_of_a_wild_pointer():
    answer, _ = explain(PLAIN.program().crash("freed_caller").core)
    assert (answer["cause"], answer["confidence"]) == ("use_after_free", "likely")
    assert "Stage::play" in answer["summary"] and "pixels" in answer["evidence"][0]


def test_the_expression_is_one_that_print_takes():
    core = PLAIN.program().crash("null_in_vector").core
    answer, _ = explain(core)
    assert rookscope("export", core, answer["expression"]).stdout == "null\n"


def test_no_values_leaves_the_message_out_of_the_report(tmp_path):
    core, page = PLAIN.program().crash("runtime_error").core, tmp_path / "report.html"
    rookscope("report", core, "-o", page)
    assert f"std::runtime_error: {MISSING_ASSET}" in page.read_text()
    rookscope("report", core, "-o", page, "--no-values")
    assert "std::runtime_error: …" in page.read_text() and "hero.mesh" not in page.read_text()


@pytest.mark.parametrize(("compiler", "doubt"), [("g++", "newer"), ("clang++", "checksum")])
def test_source_that_has_moved_or_changed(compiler, doubt, tmp_path):
    (tmp_path / "old/game").mkdir(parents=True)
    source = tmp_path / "old/game/main.cpp"
    source.write_text("int main(int, char** arguments) {\n  return *arguments[1];\n}\n")
    crash = cxx(source, compiler=compiler).crash()
    (tmp_path / "old").rename(tmp_path / "new")
    assert explain(crash.core)[0]["source"] is None

    options = ("--source", tmp_path / "absent", "--source", tmp_path / "new")
    answer, warnings = explain(crash.core, *options)
    assert answer["source"]["lines"][1] == {
        "number": 2,
        "text": "  return *arguments[1];",
        "current": True,
    }
    assert warnings == ""

    moved = tmp_path / "new/game/main.cpp"
    moved.write_text("// A new first line.\n" + moved.read_text())
    os.utime(moved, (crash.exe.stat().st_mtime + 5,) * 2)
    answer, warnings = explain(crash.core, *options)
    assert doubt in warnings and doubt in answer["source"]["warning"]


def test_a_stripped_program_still_gives_its_last_words(tmp_path):
    stripped = tmp_path / "stripped"
    run(tool("strip"), "-o", stripped, PLAIN.program().exe)
    for case, cause in [("runtime_error", "uncaught_exception"), ("assertion", "assertion")]:
        answer, _ = explain(Program(stripped).crash(case).core)
        assert answer["cause"] == cause and answer["message"]
        assert "stripped+0x" in answer["signature"]


def test_without_the_heap_it_says_less_and_nothing_wrong(tmp_path):
    for case, causes in [
        ("null_chain", {"null_dereference"}),
        ("runtime_error", {"uncaught_exception"}),
        ("freed_node", {"use_after_free", "wild_pointer"}),
    ]:
        crash = PLAIN.program().crash(case)
        data = bytearray(crash.core.read_bytes())
        # The heap is the mapping of 132 KiB that the program's break has grown to.
        heap = next(it for it in segments(data) if it.kind == PT_LOAD and it.file_size == 0x21000)
        data[heap.offset : heap.end] = bytes(heap.file_size)
        (tmp_path / "core").write_bytes(data)
        answer, _ = explain(tmp_path / "core", "--exe", crash.exe)
        assert answer["message"] is None
        assert answer["cause"] in causes
        assert answer["cause"] != "wild_pointer" or answer["confidence"] == "likely"


def test_a_healthy_process_and_a_program_file_have_no_cause(tmp_path):
    with cxx("growing/main.cpp").running(tmp_path) as running:
        answer, _ = explain(running.target)
    assert (answer["cause"], answer["signature"]) == ("none", "none")
    assert explain(PLAIN.program().exe)[0]["cause"] == "none"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("test.dmp", "null_dereference"),
        ("linux-mini.dmp", "null_dereference"),
        ("tiny-exe-fastfail.dmp", "abort"),
        ("invalid-parameter.dmp", "abort"),
        ("tiny-exe-with-cet-xsave-x86.dmp", "none"),
    ],
)
def test_other_projects_minidumps(name, cause):
    folder = os.environ.get("ROOKSCOPE_MINIDUMPS_DIR") or missing(
        "ROOKSCOPE_MINIDUMPS_DIR is not set"
    )
    assert explain(Path(folder, name))[0]["cause"] == cause
