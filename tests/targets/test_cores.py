"""Cores from every writer and machine, whole, packed and cut."""

import struct
from dataclasses import astuple
from pathlib import Path

import pytest
from target_support import allow_cores, assert_holds, export, kernel_core, program, truth_in

from harness import cached, missing, rookscope, run, tool
from harness.cache import stamp
from harness.cores import PT_LOAD, SEGMENT, offset_of, segments

AARCH64_ROOT = Path("/usr/aarch64-linux-gnu")


def assert_is_the_crash(core, truth, *options):
    assert_holds(core, truth, *options)
    assert export(core, "local", *options) == truth["g_changed"] + 1
    assert "SIGSEGV" in rookscope(*options, core).stdout


@pytest.mark.parametrize(
    "flags", [(), ("-m32",), ("-static",), ("-no-pie", "-Wl,--build-id=none")], ids=" ".join
)
def test_gcore_and_the_kernel_give_the_same_values(flags):
    built = program(*flags)
    assert_is_the_crash(built.crash().core, built.crash().truth)
    folder, core = kernel_core(built.exe)
    assert_is_the_crash(core, truth_in(folder))
    assert "at 0x10" in rookscope(core).stdout
    assert export(core, "g_untouched[500000]") in (0, "")


def test_memory_that_the_filter_left_out_is_not_taken_from_the_program_file():
    _, core = kernel_core(program().exe, dump_filter="0x10")
    assert "not in the dump" in export(core, "g_changed", status=1)["$error"]
    assert export(core, "g_constant") == [1, 20, 30]


def test_memory_that_the_program_kept_out_of_the_core_is_unreadable():
    _, core = kernel_core(program().exe)
    assert "not in the dump" in export(core, "*g_secret", status=1)["$error"]


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=" ".join)
def test_aarch64_from_qemu(flags):
    if not (AARCH64_ROOT / "include/c++").is_dir():
        missing("libstdc++-12-dev-arm64-cross is not installed: run scripts/test")
    tool("ld.lld")
    exe = program("--target=aarch64-linux-gnu", "-fuse-ld=lld", *flags, compiler="clang++").exe

    def crash(folder):
        qemu = [tool("qemu-aarch64"), "-L", AARCH64_ROOT]
        run(*qemu, exe, cwd=folder, status=-11, preexec_fn=allow_cores)

    folder = cached("qemu-core", [stamp(exe)], crash)
    core, sysroot = next(folder.glob("qemu_*.core")), ("--sysroot", AARCH64_ROOT)
    assert_is_the_crash(core, truth_in(folder), *sysroot)
    stacks = rookscope("threads", *sysroot, core).stdout
    assert "strike" in stacks
    assert "main" in stacks
    wrong = rookscope("export", "--exe", program().exe, core, "g_changed", status=2)
    assert "AArch64" in wrong.stderr


@pytest.mark.parametrize("packer", ["zstd", "lz4"])
def test_a_compressed_core(packer, tmp_path):
    crash, packed = program().crash(), tmp_path / "packed"
    (tmp_path / "temporary").mkdir()
    run("sh", "-c", '"$0" -c <"$1" >"$2"', tool(packer), crash.core, packed)
    assert_holds(packed, crash.truth)
    rookscope("export", packed, "g_changed", env={"TMPDIR": str(tmp_path / "temporary")})
    assert list((tmp_path / "temporary").iterdir()) == []
    nowhere = {"TMPDIR": str(tmp_path / "absent")}
    assert "TMPDIR" in rookscope("export", packed, "g_changed", env=nowhere, status=2).stderr

    whole = packed.read_bytes()
    packed.write_bytes(whole[: len(whole) // 2])
    cut = rookscope("export", "--exe", crash.exe, packed, "g_changed", status=None)
    assert "truncated" in cut.stderr
    packed.write_bytes(whole[:-9000] + bytes(100) + whole[-8900:])
    assert "Copy it again" in rookscope("export", packed, "g_changed", status=2).stderr


@pytest.mark.parametrize("writer", ["kernel", "gcore"])
def test_a_truncated_core_keeps_what_it_has(writer, tmp_path):
    crash = program().crash()
    folder, core = kernel_core(crash.exe) if writer == "kernel" else (crash.folder, crash.core)
    truth, whole = truth_in(folder), core.read_bytes()
    length = offset_of(whole, int(export(core, "g_large"), 16)) + 4 * 1000
    cut = tmp_path / "cut"
    cut.write_bytes(whole[:length])
    # `gcore` writes the names of the files last.
    options = ("--exe", crash.exe) if writer == "gcore" else ()

    done = rookscope("export", *options, cut, "g_large[999]")
    assert int(done.stdout) == truth["g_changed"] + 999
    end = max(segment.end for segment in segments(whole))
    assert f"truncated: {end - length} of {end} bytes" in done.stderr
    assert "truncated" in export(cut, "g_large[1000]", *options, status=1)["$error"]
    assert export(cut, "g_constant", *options) == truth["g_constant"]

    cut.write_bytes(whole[:200])
    assert "ulimit -c" in rookscope("export", cut, "g_changed", status=2).stderr


def test_more_segments_than_the_header_can_count(tmp_path):
    # By default Linux allows fewer mappings than this, so the segments are added to a real core.
    crash = program().crash()
    core = bytearray(crash.core.read_bytes())
    table = [
        SEGMENT.pack(PT_LOAD, 4, 0, 0x10_0000 + n * 0x2000, 0, 0, 0x1000, 1) for n in range(70_000)
    ]
    table += [SEGMENT.pack(*astuple(segment)) for segment in segments(core)]
    struct.pack_into("<QQ", core, 32, len(core) + 64, len(core))
    struct.pack_into("<HHHH", core, 56, 0xFFFF, 64, 1, 0)
    core += struct.pack("<IIQQQQIIQQ", 0, 0, 0, 0, 0, 1, 0, len(table), 0, 0) + b"".join(table)
    (tmp_path / "core").write_bytes(core)
    assert f"({len(table)})" in run(tool("readelf"), "-h", tmp_path / "core").stdout
    assert_holds(tmp_path / "core", crash.truth)
