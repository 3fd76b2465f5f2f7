"""Memory that a core lacks is neither shown as data nor blamed on the program."""

import os
import re
import struct
from dataclasses import astuple

import pytest

from harness import GDB, LLDB, PROGRAMS, Crash, cxx, gdb
from harness.cores import PT_LOAD, SEGMENT, segments

LAYOUTS = [PROGRAMS / "debugger_dumps/dumps.layout"]
KEPT_BYTES = 8192


@pytest.fixture(scope="module")
def crash(tmp_path_factory):
    """A core with one mapping left out, one cut in half, and two left to their files.

    The kernel writes such cores, but where it writes them depends on the machine.
    """
    folder = tmp_path_factory.mktemp("dumps")
    program = cxx("debugger_dumps/main.cpp")
    names = ["g_omitted", "g_cut", "g_mapped", "g_changed"]
    steps = [f"set cwd {folder}", "run", f"gcore {folder}/core"]
    outputs = gdb(program, *steps, *(f"print/x {name}.items" for name in names))[len(steps) :]
    omitted, cut, *mapped = (int(output.split()[-1], 16) for output in outputs)
    core = bytearray((folder / "core").read_bytes())
    (table,) = struct.unpack_from("<Q", core, 32)
    for index, segment in enumerate(segments(core)):
        if segment.kind == PT_LOAD and segment.address in (omitted, *mapped):
            segment.file_size = 0
        elif segment.kind == PT_LOAD and segment.address == cut:
            start, segment.offset = segment.offset, len(core)
            core += core[start : start + KEPT_BYTES]
        SEGMENT.pack_into(core, table + SEGMENT.size * index, *astuple(segment))
    (folder / "core").write_bytes(core)
    later = (folder / "core").stat().st_mtime + 60
    os.utime(folder / "change.bin", (later, later))
    return Crash(program, (), folder)


@pytest.mark.parametrize("debugger", [GDB, LLDB], ids=str)
def test_what_the_core_lacks_is_named(debugger, crash):
    names = ["g_omitted", "g_named", "g_cut", "g_cut_text", "g_wild", "g_mapped", "g_changed"]
    shown = debugger.read(crash, LAYOUTS, [*names, "g_endless"], limit=4100)

    def is_unreadable(value, cause):
        return re.fullmatch(rf"<unreadable at 0x[0-9a-f]+ \({cause}\)>", value.summary)

    assert is_unreadable(shown["g_omitted"], "not in the dump")
    assert is_unreadable(shown["g_named"]["name"], "not in the dump")
    assert is_unreadable(shown["g_changed"], "the mapped file has changed")
    assert [child.summary for _, child in shown["g_mapped"].children] == ["21", "22", "23", "23"]

    cut, kept = shown["g_cut"], KEPT_BYTES // 4
    assert cut.summary == "size=4096"
    assert cut[f"[{kept - 1}]"].summary == str(kept)
    for name in (f"[{kept}]", "[4095]", "last"):
        assert is_unreadable(cut[name], "the dump is truncated")
    assert shown["g_cut_text"].summary.startswith('"xxx')

    assert "<corrupt: 16777216 items run out of" in shown["g_wild"].summary
    assert "items are more than the target has room for>" in shown["g_endless"].summary
