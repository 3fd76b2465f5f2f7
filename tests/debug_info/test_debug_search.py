"""Debug info is found wherever tools put it, and is never taken from another build."""

import re
import shutil

import pytest

from harness import Program, cached, cxx, rookscope, run, tool

SOURCES = [f"debug_info/{name}.cpp" for name in ("main", "other", "library")]


def build_id(file):
    return re.search(r"Build ID: (\w+)", run(tool("readelf"), "-n", file).stdout)[1]


def take_debug_info(exe, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    run(tool("objcopy"), "--only-keep-debug", exe, file)


def stripped(*flags):
    """The program with its debug info, and the crash of a copy without."""
    full = cxx(SOURCES, *flags).exe
    strip = [tool("objcopy"), "--strip-debug", full]
    folder = cached("stripped", [full], lambda folder: run(*strip, folder / "app"))
    return full, Program(folder / "app").crash()


def hidden(crash, *options, **keywords):
    return rookscope("export", *options, crash.core, "hidden", **keywords)


@pytest.mark.parametrize("place", ["app.symbols", ".debug/app.symbols"])
@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["build-id", "checksum"])
def test_debug_link(tmp_path, place, flags):
    (full, crash), exe = stripped(*flags), tmp_path / "app"
    take_debug_info(full, tmp_path / place)
    run(tool("objcopy"), f"--add-gnu-debuglink={tmp_path / place}", crash.exe, exe)
    assert hidden(crash, "--exe", exe).stdout == "12\n"

    take_debug_info(cxx(SOURCES, *flags, "-O1").exe, tmp_path / place)
    assert "app.symbols is not used" in hidden(crash, "--exe", exe, status=2).stderr


@pytest.mark.parametrize(
    ("how", "place"),
    [
        ("--symbols", ".build-id/{head}/{tail}.debug"),
        ("--symbols", "usr/lib/debug/.build-id/{head}/{tail}.debug"),
        ("--symbols", "any name"),
        ("--sysroot", "usr/lib/debug/.build-id/{head}/{tail}.debug"),
        ("DEBUGINFOD_CACHE_PATH", "{head}{tail}/debuginfo"),
        ("XDG_CACHE_HOME", "debuginfod_client/{head}{tail}/debuginfo"),
    ],
)
def test_debug_file_by_build_id(tmp_path, how, place):
    full, crash = stripped()
    digits = build_id(full)
    take_debug_info(full, tmp_path / place.format(head=digits[:2], tail=digits[2:]))
    if how.startswith("--"):
        assert hidden(crash, how, tmp_path).stdout == "12\n"
    else:
        assert hidden(crash, env={how: str(tmp_path)}).stdout == "12\n"


def test_debug_file_of_another_build_is_refused_with_both_ids(tmp_path):
    (full, crash), other = stripped(), cxx(SOURCES, "-O1").exe
    take_debug_info(other, tmp_path / "app.debug")
    refusal = hidden(crash, "--symbols", tmp_path, status=2).stderr
    assert f"its build ID is {build_id(other)}, not {build_id(full)}" in refusal


def test_without_debug_info_it_says_so_and_stacks_work():
    _, crash = stripped()
    refusal = hidden(crash, status=2).stderr
    assert all(words in refusal for words in ("has no debug info", "-g", "--symbols"))
    stack = rookscope("threads", crash.core)
    assert re.search(r"\babort\b.*\n.*\bfail\b.*\n.*\bmain\b", stack.stdout)
    assert "has no debug info" in stack.stderr


@pytest.mark.parametrize("form", ["split", "dwz"])
def test_moved_parts_are_named_and_found_by_symbols(tmp_path, form):
    sources, built, moved = cxx(SOURCES).sources, tmp_path / "built", tmp_path / "moved"
    built.mkdir()
    moved.mkdir()
    flags = ["-gsplit-dwarf"] if form == "split" else []
    run(tool("g++"), "-g", *flags, *sources, "-o", "app", cwd=built)
    if form == "dwz":
        shutil.copy(built / "app", built / "twin")
        run(tool("dwz"), "-m", "common.dwz", "app", "twin", cwd=built)
    for part in built.glob("*.dw[oz]"):
        shutil.move(part, moved)
    refusal = rookscope("export", built / "app", "hidden", status=2).stderr
    assert re.search(r"\.dw[oz].*--symbols", refusal)
    assert rookscope("export", "--symbols", moved, built / "app", "hidden").stdout == "12\n"
