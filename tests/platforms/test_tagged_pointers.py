"""Every reader follows AArch64's pointers, whose upper bits hold a tag and a signature."""

import struct

import pytest

from harness import EXPORT, GDB, LLDB, PROGRAMS, cached, run, tool
from harness.cores import SEGMENT, segments
from harness.programs import Crash, Program

FOLDER = PROGRAMS / "tagged_pointers"
PT_NOTE, NT_ARM_PAC_MASK = 4, 0x406
# The mask of a kernel with 39 bits of address, and a signature within it.
MASK, SIGNATURE = 0x007F_FF80_0000_0000, 0x0055_A580_0000_0000
TRUTH = {
    "g_ring": [41, 42],
    "g_pointer": [41, 42],
    "g_span": [3, 5, 8],
    "g_label": {"text": "rook"},
    "g_owner": {"held": {"side": 4}},
}


def with_mask(core, mask):
    """Adds the note that Linux writes and QEMU does not, by moving the notes to the end.
    LLDB also needs it to know that the core is from Linux."""
    index, notes = next(each for each in enumerate(segments(core)) if each[1].kind == PT_NOTE)
    moved = core[notes.offset : notes.end]
    moved += struct.pack("<III8sQQ", 6, 16, NT_ARM_PAC_MASK, b"LINUX", mask, mask)
    changed = bytearray(core + moved)
    header = struct.unpack_from("<Q", core, 32)[0] + index * SEGMENT.size
    SEGMENT.pack_into(changed, header, PT_NOTE, 0, len(core), 0, 0, len(moved), 0, 4)
    return changed


def crash_with(mark, mask):
    def make(folder):
        tool("ld.lld")
        target = ["--target=aarch64-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-static", "-fno-rtti"]
        command = [
            tool("clang++"),
            *target,
            "-g",
            "-fstandalone-debug",
            f"-DMARK={mark}ul",
            FOLDER / "main.cpp",
        ]
        run(*command, "-o", folder / "program")
        qemu = ["sh", "-c", 'ulimit -c 100000; exec "$0" ./program', tool("qemu-aarch64")]
        run(*qemu, cwd=folder, status=-11)
        (written,) = folder.glob("qemu_*.core")
        core = written.read_bytes()
        written.unlink()
        (folder / "core").write_bytes(with_mask(core, mask))

    folder = cached("tagged-pointers", [FOLDER / "main.cpp", mark, mask], make)
    return Crash(Program(folder / "program"), (), folder)


@pytest.fixture(params=[GDB, LLDB], ids=str)
def debugger(request, monkeypatch):
    if request.param is GDB:
        monkeypatch.setenv("ROOKSCOPE_GDB", tool("gdb-multiarch"))
    return request.param


@pytest.mark.parametrize("mark", [0, SIGNATURE], ids=["tags", "signatures"])
def test_the_bits_above_an_address_are_ignored(debugger, mark):
    debugger.check(crash_with(mark, mark and MASK), [FOLDER / "tagged.layout"], TRUTH)


@pytest.mark.parametrize("mark", [0, SIGNATURE], ids=["tags", "signatures"])
def test_the_inspector_ignores_them_too(mark):
    truth = {name.replace("g_pointer", "*g_pointer"): value for name, value in TRUTH.items()}
    EXPORT.check(crash_with(mark, mark and MASK), [FOLDER / "tagged.layout"], truth)


def test_other_bits_are_damage_where_nothing_signs_pointers(debugger):
    crash = crash_with(SIGNATURE, mask=0)
    shown = debugger.read(crash, [FOLDER / "tagged.layout"], ["g_span"])
    assert shown["g_span"].summary.startswith("<unreadable at 0xb455a58")
