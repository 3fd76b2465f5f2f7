"""A Natvis file serves wherever a layout does."""

import json
import re

import pytest

from harness import (
    ENGINE_LAYOUT,
    EXPORT,
    GDB,
    LLDB,
    PROGRAMS,
    READERS,
    cxx,
    engine,
    generate,
    rookscope,
)
from harness.natvis import corpus, validate

IMPORTED = PROGRAMS / "natvis/imported/imported.natvis"
STANDARD = PROGRAMS / "natvis/standard/standard.natvis"


def schema(file):
    return json.loads(rookscope("schema", file).stdout)


def assert_round_trip(natvis, folder):
    printed = folder / f"{natvis.stem}.layout"
    printed.write_text(rookscope("import", natvis).stdout, encoding="utf-8")
    assert schema(printed) == schema(natvis), natvis


@pytest.mark.parametrize("reader", READERS, ids=str)
def test_each_element_means_what_it_does_in_visual_studio(reader):
    reader.check(cxx(IMPORTED.with_name("main.cpp")).crash(), [IMPORTED])


@pytest.mark.parametrize("reader", [EXPORT, GDB, LLDB], ids=str)
@pytest.mark.parametrize("library", ["libstdc++", "libc++"])
def test_paths_into_microsofts_library_work_on_others(library, reader):
    flags = (
        ["-stdlib=libc++", "-fstandalone-debug"]
        if library == "libc++"
        else ["-femit-class-debug-always"]
    )
    program = cxx(
        STANDARD.with_name("main.cpp"), *flags, compiler="clang++" if library == "libc++" else "g++"
    )
    reader.check(program.crash(), [STANDARD])


def test_the_generated_natvis_imports_and_shows_the_engine():
    crash = engine().crash()
    shown = rookscope("export", "-l", generate(ENGINE_LAYOUT).natvis, crash.core, "g_world")
    assert shown.stderr == ""
    world = json.loads(shown.stdout)
    for name in ("ids", "names", "visible", "groups", "events", "jobs", "timers", "scores"):
        assert world[name] == crash.truth["g_world"][name]


@pytest.mark.parametrize("natvis", [IMPORTED, STANDARD], ids=lambda path: path.stem)
def test_the_printed_layout_is_the_same_schema(natvis, tmp_path):
    assert_round_trip(natvis, tmp_path)


def test_comments_are_kept():
    printed = rookscope("import", IMPORTED).stdout
    comments = re.findall(r"<!-- (.*?) -->", IMPORTED.read_text(encoding="utf-8"))
    assert len(comments) == 4
    assert [comment for comment in comments if f"// {comment}" not in printed] == []


def test_each_thing_left_out_is_named_with_its_line():
    lines = IMPORTED.read_text(encoding="utf-8").splitlines()
    warned = re.findall(r"imported\.natvis:(\d+):", rookscope("import", IMPORTED).stderr)
    marks = ["current +<", "compute()", "value +*", "describe()", "not XML", "<CustomVisualizer"]
    assert len(warned) == len(marks)
    for number, mark in zip(warned, marks, strict=True):
        assert mark in lines[int(number) - 1]


SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be-without-bom": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: re.sub(r"(?m)^ +", "\t", text).encode(),
    "no-namespace": lambda text: re.sub(r' xmlns="[^"]*"', "", text).encode(),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("suffix", [".natvis", ".layout"])
def test_files_as_people_save_them(suffix, saved_as, tmp_path):
    is_natvis = suffix == ".natvis"
    text = IMPORTED.read_text("utf-8") if is_natvis else rookscope("import", IMPORTED).stdout
    saved = tmp_path / f"saved{suffix}"
    saved.write_bytes(SAVED_AS[saved_as](text))
    assert schema(saved) == schema(IMPORTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid XML"),
        ("<Project/>", "no Natvis file"),
        ("<AutoVisualizer>\n<Type Name='A'>", "sample.natvis:2:"),
        ("<AutoVisualizer>" + "<Loop>" * 100_000, "nested"),
    ],
    ids=["empty", "other-xml", "cut-short", "deep"],
)
def test_a_file_that_is_no_natvis_is_an_error(text, message, tmp_path):
    (tmp_path / "sample.natvis").write_text(text)
    assert message in rookscope("import", tmp_path / "sample.natvis", status=2).stderr


def test_public_files_import_and_come_back(tmp_path):
    files = sorted(corpus().glob("*.natvis"))
    assert files
    entries = kept = 0
    for natvis in files:
        text = re.sub(r"<!--.*?-->", "", natvis.read_text("utf-8", "replace"), flags=re.DOTALL)
        entries += len(re.findall(r"<Type\s", text))
        kept += len(schema(natvis)["files"][0]["layouts"])
        assert_round_trip(natvis, tmp_path)
    assert kept >= 0.98 * entries
    validate(*(generate(natvis).natvis for natvis in files))
