"""A full disk is an error, and leaves what was there."""

import pytest

from harness import ENGINE_LAYOUT, PROGRAMS, binary, cargo, cxx, rookscope, run, tool
from harness.command import disk_with_room_for


def crash():
    return cxx("heap/chain/main.cpp", "-O1").crash(10)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def assert_fails_cleanly(folder, room, *command, **options):
    before = contents(folder)
    done = rookscope(*command, preexec_fn=disk_with_room_for(room), status=2, **options)
    assert "File too large" in done.stderr
    assert done.stdout == "" and ".rookscope" not in done.stderr
    assert contents(folder) == before
    return done.stderr


@pytest.mark.parametrize("has_old", [False, True], ids=["new", "old"])
def test_gen_writes_all_its_files_or_none(has_old, tmp_path):
    layout, out = tmp_path / "a.layout", tmp_path / "out"
    out.mkdir()
    if has_old:
        layout.write_text("layout A { size old; }")
        rookscope("gen", layout, "-o", out)
    layout.write_text("layout A { size count; }")
    # There is room for the first file, the Natvis.
    assert "a_gdb.py" in assert_fails_cleanly(out, 5000, "gen", layout, "-o", out)


@pytest.mark.parametrize("has_old", [False, True], ids=["new", "old"])
def test_report(has_old, tmp_path):
    page = tmp_path / "page.html"
    if has_old:
        page.write_text("old")
    assert page.name in assert_fails_cleanly(tmp_path, 5000, "report", crash().core, "-o", page)


def test_unpacking_a_core(tmp_path):
    run(tool("zstd"), crash().core, "-o", tmp_path / "packed")
    command, temporary = ("export", tmp_path / "packed", "g_head"), {"TMPDIR": str(tmp_path)}
    assert "TMPDIR" in assert_fails_cleanly(tmp_path, 5000, *command, env=temporary)


def test_writing_an_image(tmp_path):
    exe = cargo("rookscope-core", "core_conformance").exe
    (tmp_path / "world.img").write_text("old")
    done = run(exe, cwd=tmp_path, preexec_fn=disk_with_room_for(100), status=101)
    assert "File too large" in done.stderr
    assert contents(tmp_path) == {"world.img": b"old"}


@pytest.mark.parametrize(
    "command",
    [
        "CORE",
        "print CORE g_head",
        "export CORE g_head",
        "threads CORE",
        "threads CORE --json",
        "heap CORE",
        "heap CORE --folded",
        "slack CORE",
        "leaks CORE",
        "why CORE g_head",
        "verify CORE --json",
        "diff CORE CORE",
        "report CORE -o /dev/stdout",
        "import NATVIS",
        "schema LAYOUT",
        "lint LAYOUT --json",
        "completions bash",
        "man",
    ],
)
def test_standard_output(command):
    files = {
        "CORE": crash().core,
        "LAYOUT": ENGINE_LAYOUT,
        "NATVIS": PROGRAMS / "natvis/standard/standard.natvis",
    }
    words = [files.get(word, word) for word in command.split()]
    done = run("sh", "-c", 'exec "$@" >/dev/full', "sh", binary(), *words, status=2)
    assert "No space left" in done.stderr
