"""Builds a program for Windows or Apple's systems, and runs its real code under qemu on Linux.

The program's image is wrapped in an ELF file, with a trap in place of one instruction. qemu's core
then has the registers and the stack that the program had at that instruction.
"""

import re
import resource
import struct
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness import PROGRAMS, cached, run, tool
from harness.cache import stamp
from harness.cores import PT_LOAD, segments

SOURCE = PROGRAMS / "platforms/main.cpp"
# The program's functions, innermost first.
CHAIN = ["leaf", "scratch", "crowded", "large", "growing", "outer", "start"]
ELF_MACHINES = {"i386": 3, "x86_64": 62, "aarch64": 183}
# The order of the registers in a Linux core.
REGISTERS = {
    "i386": "ebx ecx edx esi edi ebp eax ds es fs gs orig pc cs flags sp",
    "x86_64": "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig pc cs flags sp",
    "aarch64": " ".join(f"x{number}" for number in range(31)) + " sp pc",
}
STACK_SIZE = 1 << 15


@dataclass(frozen=True)
class Stop:
    """The state of the program at one instruction."""

    registers: dict[str, int]
    image: bytes
    stack_address: int
    stack: bytes


@dataclass(frozen=True)
class Foreign:
    system: str
    machine: str
    flags: tuple[str, ...] = ()

    def __str__(self):
        return " ".join([self.system, self.machine, *self.flags])

    @cached_property
    def exe(self):
        name = "game.exe" if self.system == "windows" else "game"
        inputs = [self, SOURCE, stamp(tool("clang++"))]
        return cached("foreign", inputs, lambda folder: self._build(folder, name)) / name

    def _build(self, folder, name):
        common = ["-std=c++17", "-g", "-w", "-fno-rtti", "-fno-stack-protector", *self.flags]
        compile_ = [tool("clang++"), *common, "-c", SOURCE, "-o", "main.o"]
        if self.system == "windows":
            target = f"--target={self.machine.replace('i386', 'i686')}-pc-windows-msvc"
            run(*compile_, target, "-gcodeview", "-mno-stack-arg-probe", cwd=folder)
            link = ["/debug", "/nodefaultlib", "/entry:start", "/subsystem:console"]
            run(tool("lld-link"), "main.o", *link, "/pdbaltpath:%_PDB%", f"/out:{name}", cwd=folder)
            return
        arch = self.machine.replace("aarch64", "arm64")
        run(*compile_, f"--target={arch}-apple-macos12", "-fno-stack-check", cwd=folder)
        link = [tool("ld64.lld"), "-arch", arch, "-platform_version", "macos", "12.0", "12.0"]
        # Chained fixups need the loader, so the program that is run has none.
        run(*link, "-e", "_start", "main.o", "-no_fixup_chains", "-o", name, cwd=folder)
        run(*link, "-e", "_start", "main.o", "-fixup_chains", "-o", "chained", cwd=folder)
        for program in (name, "chained"):
            run(tool("dsymutil"), program, cwd=folder)

    @cached_property
    def base(self):
        if self.system == "apple":
            return 1 << 32
        return 0x400000 if self.machine == "i386" else 0x140000000

    @cached_property
    def image(self):
        """The program as it lies in memory."""
        file = self.exe.read_bytes()
        if self.system == "apple":
            return file
        (header,) = struct.unpack_from("<I", file, 0x3C)
        count, optional_size = struct.unpack_from("<H12xH", file, header + 6)
        image = bytearray(file[:0x400].ljust(struct.unpack_from("<I", file, header + 80)[0], b"\0"))
        for section in range(count):
            at = header + 24 + optional_size + 40 * section
            address, size, offset = struct.unpack_from("<III", file, at + 12)
            image[address : address + size] = file[offset : offset + size]
        return bytes(image)

    @cached_property
    def instructions(self):
        """The addresses of each function's instructions, from the compiler's object file."""
        listing = run(
            tool("llvm-objdump"), "-d", "--section", self._text, "main.o", cwd=self.exe.parent
        )
        found, start = {}, self.base + self._text_offset
        for name, body in re.findall(r"<_?(\w+)(?:@\d+)?>:\n((?: +\w+:.*\n)+)", listing.stdout):
            addresses = [start + int(at, 16) for at in re.findall(r"^ +(\w+):", body, re.M)]
            found.setdefault("leaf" if name == "ltmp0" else name, addresses)
        return {name: found[name] for name in CHAIN}

    @property
    def _text(self):
        return ".text" if self.system == "windows" else "__text"

    @property
    def _text_offset(self):
        headers = run(tool("llvm-objdump"), "-h", self.exe).stdout
        return int(re.search(rf"{self._text} +\w+ (\w+)", headers)[1], 16) - self.base

    def stop_at(self, address):
        """The state before the instruction at `address`, or None if it is never reached."""
        trap = bytes(4) if self.machine == "aarch64" else b"\xf4"
        at = address - self.base
        patched = self.image[:at] + trap + self.image[at + len(trap) :]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "wrapped").write_bytes(self._elf(patched))
            (folder / "wrapped").chmod(0o755)
            qemu = [tool(f"qemu-{self.machine}"), "-s", STACK_SIZE]
            run(*qemu, "wrapped", cwd=folder, status=None, preexec_fn=_allow_a_small_core)
            core = next(folder.glob("qemu_*.core")).read_bytes()
        notes = segments(core)[0].offset + 20
        word, start = ("I", 72) if self.machine == "i386" else ("Q", 112)
        names = REGISTERS[self.machine].split()
        values = struct.unpack_from(f"<{len(names)}{word}", core, notes + start)
        registers = dict(zip(names, values, strict=True))

        def memory_from(address):
            """The bytes up to the next gap."""
            data = b""
            for load in (it for it in segments(core) if it.kind == PT_LOAD):
                if 0 <= (skipped := address + len(data) - load.address) < load.file_size:
                    data += core[load.offset + skipped : load.end]
            return data

        if registers["pc"] != address:
            return None
        image = bytearray(memory_from(self.base)[: len(self.image)])
        image[at : at + len(trap)] = self.image[at : at + len(trap)]
        # Apple's ABI lets a function use 128 bytes below the stack pointer.
        low = registers["sp"] - 128
        return Stop(registers, bytes(image), low, memory_from(low)[:STACK_SIZE])

    def _elf(self, image):
        entry, size, machine = self.instructions["start"][0], len(image), ELF_MACHINES[self.machine]
        if self.machine == "i386":
            header = struct.pack("<HH5I3H6x", 2, machine, 1, entry, 52, 0, 0, 52, 32, 1)
            header += struct.pack("<8I", PT_LOAD, 0x4000, self.base, 0, size, size, 7, 0x4000)
        else:
            header = struct.pack("<HHI3QI3H6x", 2, machine, 1, entry, 64, 0, 0, 64, 56, 1)
            header += struct.pack("<II6Q", PT_LOAD, 7, 0x4000, self.base, 0, size, size, 0x4000)
        identity = b"\x7fELF" + bytes([1 if self.machine == "i386" else 2, 1, 1]) + bytes(9)
        return (identity + header).ljust(0x4000, b"\0") + image


def _allow_a_small_core():
    """Enough for the program's core. The kernel's core of qemu itself is cut off there."""
    resource.setrlimit(resource.RLIMIT_CORE, (1 << 20, 1 << 20))


X86 = Foreign("windows", "i386", ("-O2", "-msse2"))
X64 = Foreign("windows", "x86_64", ("-O2",))
ARM64 = Foreign("windows", "aarch64", ("-O2",))
MAC = Foreign("apple", "x86_64", ("-O2",))
APPLE_SILICON = Foreign("apple", "aarch64", ("-O2",))
PROGRAMS_BUILT = [
    X86,
    Foreign("windows", "i386", ("-O0",)),
    X64,
    ARM64,
    Foreign("windows", "aarch64", ("-O0", "-mbranch-protection=pac-ret")),
    MAC,
    Foreign("apple", "x86_64", ("-O2", "-fomit-frame-pointer")),
    APPLE_SILICON,
]
