"""Mach-O programs, their debug files and their cores."""

import json
import shutil

import pytest
from platforms.foreign_programs import APPLE_SILICON, CHAIN, MAC
from platforms.platform_support import STATIC_DATA, exported, functions, mach_o_core, plain_minidump

from harness import rookscope, run, tool

BOTH = pytest.mark.parametrize("program", [MAC, APPLE_SILICON], ids=str)


@BOTH
@pytest.mark.parametrize("name", ["game", "chained"])
def test_a_program_gives_its_static_data(program, name):
    for expression, value in STATIC_DATA.items():
        assert exported(program.exe.with_name(name), expression) == value


def test_a_layout_is_checked_against_a_bundle(tmp_path):
    layout, bundle = tmp_path / "a.layout", MAC.exe.with_suffix(".dSYM")
    layout.write_text("layout Numbers { size count; }")
    rookscope("lint", layout, "--exe", bundle)
    layout.write_text("layout Numbers { size cuont; }")
    done = rookscope("lint", layout, "--exe", bundle, status=1)
    assert "'count'" in done.stdout + done.stderr


@BOTH
def test_a_dump_finds_its_part_of_a_universal_application(program, tmp_path):
    inside = {"Game.app/Contents/MacOS": "", "Game.app.dSYM/Contents/Resources/DWARF": ".dSYM"}
    for folder, suffix in inside.items():
        (tmp_path / folder).mkdir(parents=True)
        within = "Contents/Resources/DWARF/game" if suffix else ""
        parts = [it.exe.with_suffix(suffix) / within for it in (MAC, APPLE_SILICON)]
        run(tool("llvm-lipo"), "-create", *parts, "-output", tmp_path / folder / "Game")
    assert functions(plain_minidump(program), "--exe", tmp_path / "Game.app")[: len(CHAIN)] == CHAIN
    done = rookscope("export", tmp_path / "Game.app", "g_name")
    assert json.loads(done.stdout) == "north gate"
    assert "universal" in done.stderr


def test_a_program_or_bundle_of_another_build_is_not_used(tmp_path):
    other = MAC.exe.with_name("chained")
    assert "UUID" in rookscope("threads", plain_minidump(MAC), "--exe", other, status=2).stderr
    shutil.copy(MAC.exe, tmp_path)
    shutil.copytree(other.with_suffix(".dSYM"), tmp_path / "game.dSYM")
    assert "dsymutil" in rookscope("export", tmp_path / "game", "g_name", status=2).stderr


@BOTH
def test_a_core_gives_stacks_and_values_and_says_that_its_heap_is_unknown(program):
    core, options = mach_o_core(program), ("--exe", program.exe)
    assert functions(core, *options)[: len(CHAIN)] == CHAIN
    assert exported(core, "kept", *options) == 120
    assert "Apple's malloc is not walked" in rookscope("leaks", core, *options, status=2).stderr
