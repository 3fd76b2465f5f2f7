"""Writes the state of a foreign program in the formats of its own system."""

import re
import struct
import uuid

from harness import run, tool

THREAD = 77
X64_ORDER = [
    "rax",
    "rcx",
    "rdx",
    "rbx",
    "sp",
    "rbp",
    "rsi",
    "rdi",
    "r8",
    "r9",
    "r10",
    "r11",
    "r12",
    "r13",
    "r14",
    "r15",
    "pc",
]
SYSTEM_DLL = 0x7000_0000


def context(machine, registers):
    """The registers as Windows's `CONTEXT`, which minidumps use on every system."""
    if machine == "i386":
        values = [
            registers[it]
            for it in ["edi", "esi", "ebx", "edx", "ecx", "eax", "ebp", "pc", "cs", "flags", "sp"]
        ]
        return struct.pack("<I152x11I516x", 0x10007, *values)
    if machine == "x86_64":
        values = [registers.get(name, 0) for name in X64_ORDER]
        return struct.pack("<48xI4xH62x17Q976x", 0x100003, registers["cs"], *values)
    return struct.pack("<I4x33Q640x", 0x400007, *registers.values())


def minidump(program, stop, *, machine=None, registers=None, libraries=(), memory=(), teb=0):
    """A minidump with one thread, its stack and the program's image.

    `libraries` has the name and base of further modules, and `memory` further addresses and bytes.
    """
    file = bytearray(32)

    def add(data):
        file.extend(bytes(-len(file) % 8) + data)
        return struct.pack("<II", len(data), len(file) - len(data))

    def module(name, base, size, stamp=0, record=bytes(8)):
        text = add(struct.pack("<I", 2 * len(name)) + name.encode("utf-16-le") + bytes(2))
        return struct.pack("<QI4xI4s52x8s24x", base, size, stamp, text[4:], record)

    machine, is_apple = machine or program.machine, program.system == "apple"
    if is_apple:
        said = run(tool("llvm-dwarfdump"), "--uuid", program.exe).stdout
        identity = uuid.UUID(re.search(r"UUID: (\S+)", said)[1]).bytes_le
        record = add(b"RSDS" + identity + bytes(4) + b"game\0")
        first = module("/Applications/game", program.base, 0x1000, record=record)
    else:
        (stamp,) = struct.unpack_from("<I", stop.image, stop.image.index(b"PE\0\0") + 8)
        first = module(r"C:\Games\game.exe", program.base, len(stop.image), stamp)
    modules = [first, *(module(name, base, 0x10000) for name, base in libraries)]
    ranges = [(stop.stack_address, stop.stack), (program.base, stop.image), *memory]
    ranges = [struct.pack("<Q", address) + add(data) for address, data in ranges]
    saved = add(context(machine, registers or stop.registers))
    cpu = {"i386": 0, "x86_64": 9, "aarch64": 12}[machine]
    streams = {
        3: struct.pack("<II12xQ", 1, THREAD, teb) + ranges[0] + saved,
        4: struct.pack("<I", len(modules)) + b"".join(modules),
        5: struct.pack("<I", len(ranges)) + b"".join(ranges),
        7: struct.pack("<H18xI4s28x", cpu, 0x8101 if is_apple else 2, add(bytes(6))[4:]),
    }
    directory = add(b"".join(struct.pack("<I", kind) + add(it) for kind, it in streams.items()))
    file[:16] = struct.pack("<4sII4s", b"MDMP", 0xA793, len(streams), directory[4:])
    return bytes(file)


def wow64_minidump(program, stop, *, is_in_system_call):
    """A 32-bit program as a 64-bit tool dumps it."""
    teb, saved = 0x2000_0000, 0x2001_0000
    wide = {name.replace("e", "r", 1): value for name, value in stop.registers.items()} | {
        "cs": 0x23
    }
    memory = [(teb, struct.pack("<Q5248xQ", teb + 0x2000, saved))]
    if is_in_system_call:
        wide = {"pc": SYSTEM_DLL + 0x1009, "sp": 0x3000_0000, "cs": 0x33}
        memory.append((saved, bytes(4) + context("i386", stop.registers)))
    layer = [(r"C:\Windows\System32\wow64.dll", SYSTEM_DLL)]
    options = {"registers": wide, "libraries": layer, "memory": memory, "teb": teb}
    return minidump(program, stop, machine="x86_64", **options)


def user_dump(program, stop):
    """An x64 program in the format of WinDbg's `.dump /f`."""
    name, ranges = b"game.exe\0", [(program.base, stop.image), (stop.stack_address, stop.stack)]
    parts = [
        context("x86_64", stop.registers),
        struct.pack("<QII", program.base, len(stop.image), len(name)) + name,
        b"".join(data for _, data in ranges),
        b"".join(struct.pack("<Q16xQ4xI8x", address, len(data), 0x40) for address, data in ranges),
        struct.pack("<III4xI156x", 1, 5, THREAD, 0x80000003),
        struct.pack("<I76x", THREAD),
    ]
    offsets = [0x60 + sum(map(len, parts[:count])) for count in range(len(parts))]
    return struct.pack("<8s8x4I6Q16x", b"USERDU64", 0x8664, 1, 1, 2, *offsets) + b"".join(parts)
