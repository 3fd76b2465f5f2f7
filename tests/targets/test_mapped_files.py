"""The files that a core names: moved, changed, or not files at all."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from target_support import assert_holds, export, kernel_core, program, truth_in

from harness import binary, cxx, rookscope, run, tool
from harness.command import capped

SEARCHED = 256 << 20


def gcore(exe, folder, *before):
    """Crashes `exe` in `folder`, runs GDB's commands `before`, and writes a core there."""
    commands = [word for command in ("run", *before, "gcore core") for word in ("-ex", command)]
    run(tool("gdb"), "-nx", "-batch", "--readnever", *commands, exe, cwd=folder)
    return folder / "core"


@pytest.fixture
def home(tmp_path):
    """A folder with its own copy of the program."""
    (tmp_path / "home").mkdir()
    shutil.copy(program().exe, tmp_path / "home/program")
    return tmp_path / "home"


def build_id(exe):
    return re.search(r"Build ID: (\w+)", run(tool("readelf"), "-n", exe).stdout)[1]


@pytest.mark.parametrize("name", [b"with spaces", b"not \xff UTF-8", b"odd (deleted) name"])
def test_an_odd_path(name, home):
    folder = home.rename(home.with_name(os.fsdecode(name)))
    (folder / "link").symlink_to(folder / "program")
    core = gcore("./link", folder).rename(folder.parent / "core")
    assert_holds(core, truth_in(folder))


def test_a_moved_program(home, tmp_path):
    core, truth = gcore("./program", home), truth_in(home)
    elsewhere = (home / "program").rename(tmp_path / "elsewhere")
    assert "--exe" in rookscope("export", core, "g_changed", status=2).stderr
    assert_holds(core, truth, "--exe", elsewhere)
    # With the core, under any name, it is found by its build ID.
    elsewhere.rename(home / "renamed")
    assert_holds(home.rename(tmp_path / "moved") / "core", truth)


def test_a_program_that_was_reinstalled_while_it_ran(home, tmp_path):
    core = gcore("./program", home, "shell cp program again; mv again program")
    assert b"program (deleted)" in core.read_bytes()
    assert_holds(core.rename(tmp_path / "core"), truth_in(home))


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["id", "no id"])
def test_a_rebuilt_program_is_refused(flags, home):
    old, new = program(*flags).exe, program(*flags, "-DVERSION=2").exe
    shutil.copy(old, home / "program")
    core = gcore("./program", home)
    shutil.copy(new, home / "program")
    error = rookscope("export", core, "g_constant", status=2).stderr
    assert "--exe" in error
    if not flags:
        assert build_id(old) in error
        assert build_id(new) in error
        assert (
            build_id(new) in rookscope("export", "--exe", new, core, "g_constant", status=2).stderr
        )
    assert export(core, "g_constant", "--exe", old) == [1, 20, 30]


def test_a_debug_file_gives_types_but_no_bytes(tmp_path):
    crash, debug = program().crash(), tmp_path / "program.debug"
    run(tool("objcopy"), "--only-keep-debug", crash.exe, debug)
    assert export(crash.core, "g_changed", "--exe", debug) == crash.truth["g_changed"]
    assert "$error" in str(export(crash.core, "g_constant", "--exe", debug, status=1))
    assert export(debug, "sizeof(Node)") == 16
    assert "$error" in export(debug, "g_changed", status=1)


def make_huge(path):
    path.touch()
    os.truncate(path, 1 << 40)


REPLACEMENTS = {
    "rewritten": lambda path: path.write_bytes(b"\1" * 3 * 4096),
    "shorter and older": lambda path: (path.write_bytes(b"\1" * 16), os.utime(path, (0, 0))),
    "huge": make_huge,
    "FIFO": os.mkfifo,
    "device": lambda path: path.symlink_to("/dev/zero"),
    "folder": Path.mkdir,
    "nothing": lambda path: None,
}


def test_a_mapped_file_that_is_not_the_same_is_not_read(home, tmp_path):
    core, truth, data = gcore("./program", home), truth_in(home), home / "data.bin"
    (tmp_path / "sysroot").mkdir()
    shutil.copy(data, tmp_path / "sysroot")
    for name, replace in REPLACEMENTS.items():
        run("rm", "-rf", data)
        replace(data)
        done = rookscope("export", core, "g_mapped->value", status=1, timeout=60)
        assert "mapped file" in done.stdout, name
        assert "data.bin" in done.stderr, name
    assert_holds(core, truth, "--sysroot", tmp_path / "sysroot")


@pytest.mark.parametrize("name", ["program", "libextra.so", ".debug/program"])
def test_nor_is_a_program_a_library_or_a_debug_file(name, home):
    run(tool("g++"), "-shared", "-x", "c", "/dev/null", "-o", home / "libextra.so")
    (home / ".debug").mkdir()
    run(tool("objcopy"), "--only-keep-debug", "program", ".debug/program", cwd=home)
    run(tool("objcopy"), "-g", "--add-gnu-debuglink=.debug/program", "program", cwd=home)
    core = gcore("./program", home, "set environment LD_PRELOAD=./libextra.so", "run")
    for kind in ("huge", "FIFO", "device"):
        (home / name).unlink()
        REPLACEMENTS[kind](home / name)
        done = rookscope(core, status=None, timeout=60, preexec_fn=capped)
        assert done.returncode in (0, 2), kind
        assert Path(name).name in done.stderr, kind


@pytest.fixture
def scratch(tmp_path):
    """Removed afterwards, since a sparse terabyte would trouble whatever copies it."""
    yield tmp_path
    shutil.rmtree(tmp_path)


def leaked_from_a_mapped_file(target):
    done = rookscope("leaks", target, "--json", status=None, preexec_fn=capped)
    return json.loads(done.stdout)["total"]["blocks"], "too large to be searched" in done.stderr


@pytest.mark.parametrize("size", [SEARCHED, SEARCHED + 4096, 1 << 40])
def test_a_huge_mapped_file_is_read_but_not_searched(size, scratch):
    _, core = kernel_core(cxx("targets/huge/main.cpp").exe, size, folder=scratch)
    assert export(core, "g_last") == "last"
    leaked, warns = leaked_from_a_mapped_file(core)
    assert (leaked > 90 and warns) if size > SEARCHED else (leaked, warns) == (0, False)


def test_nor_is_one_in_a_live_process(scratch):
    with cxx("targets/huge/main.cpp").running(scratch, 1 << 40, "wait") as running:
        assert export(running.target, "g_last") == "last"
        leaked, warns = leaked_from_a_mapped_file(running.target)
    assert leaked > 90 and warns


def test_a_core_that_shrinks_while_it_is_read_is_an_error(tmp_path):
    core = shutil.copy(program().crash().core, tmp_path / "core")
    command = [binary(), "export", core, "*(int(*)[1048576])g_large"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        # The pipe is far smaller than the output, so the reader is still near the start.
        assert reader.stdout.read(1) == b"["
        os.truncate(core, 4096)
        _, error = reader.communicate(timeout=60)
    assert reader.returncode == 2
    assert b"shrank" in error


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_program_alone_has_its_static_data(linker):
    exe = program(f"-fuse-ld={linker}", compiler="clang++").exe
    assert_holds(
        exe, {"g_changed": 1, "*g_pointer": {"value": -5, "name": "initial"}, "g_heap": None}
    )
    assert "$error" in str(export(exe, "*g_heap", status=1))


def test_a_raw_file_is_memory_at_zero():
    crash = program().crash()
    data, options = crash.folder / "data.bin", ("--raw", "--exe", crash.exe)
    expected = {"value": crash.truth["g_mapped->value"], "name": None}
    assert export(data, "*(Node*)0", *options) == expected
    assert "$error" in export(data, "((Node*)0x3000)->value", *options, status=1)


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (Path.touch, "ulimit -c"),
        (os.mkfifo, "pipe"),
        (Path.mkdir, "folder"),
        (lambda path: path.write_bytes(b"\x1f\x8b"), "gunzip"),
    ],
)
def test_what_is_no_target_gets_advice(make, advice, tmp_path):
    make(tmp_path / "target")
    assert advice in rookscope("export", tmp_path / "target", "x", status=2, timeout=60).stderr
