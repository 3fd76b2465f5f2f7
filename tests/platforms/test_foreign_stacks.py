"""Stacks of Windows's and Apple's programs, stopped in bodies, prologues and epilogues."""

import os
import struct
from dataclasses import replace

import pytest
from platforms.foreign_dumps import SYSTEM_DLL, minidump, user_dump, wow64_minidump
from platforms.foreign_programs import APPLE_SILICON, ARM64, CHAIN, PROGRAMS_BUILT, X64, X86
from platforms.platform_support import exported, frames, functions, in_leaf

# The program is stopped at every so many instructions.
STRIDE = int(os.environ.get("ROOKSCOPE_STACK_STRIDE", "17"))


@pytest.mark.parametrize("program", PROGRAMS_BUILT, ids=str)
def test_the_callers_are_found_from_any_instruction(program, tmp_path):
    places = [(name, at) for name in CHAIN[:-1] for at in program.instructions[name]]
    wrong, tried = [], 0
    for name, address in places[::STRIDE]:
        if stop := program.stop_at(address):
            (tmp_path / "dump").write_bytes(minidump(program, stop))
            expected = [(it, False) for it in CHAIN[CHAIN.index(name) :]]
            found = frames(tmp_path / "dump", "--symbols", program.exe.parent)[: len(expected)]
            if [(it["function"], it["guessed"]) for it in found] != expected:
                wrong.append(f"{name}+{address - program.instructions[name][0]:#x}")
            tried += 1
    assert tried > 3
    assert not wrong


@pytest.mark.parametrize("program", PROGRAMS_BUILT, ids=str)
def test_callers_have_their_locals(program, tmp_path):
    (tmp_path / "dump").write_bytes(minidump(program, in_leaf(program)))
    options = ("--symbols", program.exe.parent)
    for expression, value in {"kept": 120, "b": 41, "e": 44, "cells[0]": 1234}.items():
        frame = ("--frame", CHAIN.index("large")) * (value == 1234)
        assert exported(tmp_path / "dump", expression, *frame, *options) == value, expression


@pytest.mark.parametrize("is_in_system_call", [False, True])
def test_a_64_bit_dump_of_a_32_bit_program(is_in_system_call, tmp_path):
    dump, options = tmp_path / "dump", ("--symbols", X86.exe.parent)
    dump.write_bytes(wow64_minidump(X86, in_leaf(X86), is_in_system_call=is_in_system_call))
    assert functions(dump, *options)[: len(CHAIN)] == CHAIN
    assert exported(dump, "sizeof(void*)", *options) == 4


def test_the_older_format_of_full_dump(tmp_path):
    (tmp_path / "dump").write_bytes(user_dump(X64, in_leaf(X64)))
    assert functions(tmp_path / "dump", "--symbols", X64.exe.parent)[: len(CHAIN)] == CHAIN


def test_a_stack_is_scanned_past_a_library_that_is_missing(tmp_path):
    stop = X64.stop_at(X64.instructions["scratch"][0])
    # Under the program's frames lies one of the library's, with a stale return address, a
    # pointer to a function, and the real return address, which is that of a direct call.
    (real,) = struct.unpack_from("<Q", stop.stack, 128)
    words = struct.pack("<4Q", X64.instructions["large"][0], real, SYSTEM_DLL + 0x2345, 0)
    stack = stop.stack[:96] + words + stop.stack[128:]
    # The call goes through a stub, as that of an imported function does.
    at = X64.instructions["scratch"][0] - X64.base
    image = stop.image[:at] + b"\xff\x25" + stop.image[at + 2 :]
    registers = stop.registers | {"pc": SYSTEM_DLL + 0x1009, "sp": stop.registers["sp"] - 32}
    stop = replace(stop, stack=stack, image=image, registers=registers)
    (tmp_path / "dump").write_bytes(minidump(X64, stop, libraries=[("ntdll.dll", SYSTEM_DLL)]))
    found = frames(tmp_path / "dump", "--symbols", X64.exe.parent)
    assert [it["function"] for it in found[:5]] == [None, None, "crowded", "large", "growing"]
    assert [it["guessed"] for it in found[:5]] == [False, True, True, True, True]


@pytest.mark.parametrize("program", [ARM64, APPLE_SILICON], ids=str)
def test_a_signed_return_address_leads_to_its_caller(program, tmp_path):
    stop = in_leaf(program)
    signed = stop.registers | {"x30": stop.registers["x30"] | 0x2A55 << 48}
    (tmp_path / "dump").write_bytes(minidump(program, replace(stop, registers=signed)))
    assert functions(tmp_path / "dump", "--symbols", program.exe.parent)[: len(CHAIN)] == CHAIN
