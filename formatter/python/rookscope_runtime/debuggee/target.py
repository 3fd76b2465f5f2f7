"""A program's memory and modules, as far as they can be described without types."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..faults import Unreadable
from ..names import last_group
from .debug_facts import DebugFacts
from .dumps import Dump, ElfCore
from .memory import TOP_BYTE, Memory

# The C library's debug info is often installed, and has short names such as `value_type` and
# `node`. A layout never means those, so look-ups skip these modules.
C_LIBRARY = re.compile(r"(.*/)?(libc|libm|libpthread|libgcc_s|ld|ld-linux[\w-]*)(-[\d.]+)?\.so")
LARGEST_COMPARED = 1 << 20
COMPARED_CHARACTERS = 256
LEAST_ADDRESS_BITS = 36
VTABLE_PREFIX = "vtable for "


class LocalVariable(NamedTuple):
    name: str
    address: int
    # Where the code of its function starts.
    function: int


class Target:
    """An adapter implements the methods that raise `NotImplementedError`."""

    def __init__(self, pointer_size: int, little_endian: bool, windows: bool) -> None:
        self.pointer_size = pointer_size
        self.windows = windows
        self.is_arm = False
        self.memory = Memory(self.fetch, pointer_size, little_endian)
        self.core: ElfCore | None = None
        self._facts: dict[str, DebugFacts] = {}
        self._mapped_size = 0

    def read_memory(self, address: int, size: int) -> bytes | None:
        """Reads through the debugger. On a core it may make bytes up; `fetch` does not."""
        raise NotImplementedError

    def read_constants(self, address: int, size: int) -> bytes | None:
        """Bytes from a read-only section of the program or of a library."""
        raise NotImplementedError

    def measure_memory(self) -> int | None:
        """How many bytes a running program has mapped."""
        raise NotImplementedError

    def debug_facts_at(self, address: int) -> tuple[DebugFacts, int] | None:
        """The debug facts of the module loaded at an address, and that address in the module's
        file.
        """
        raise NotImplementedError

    def symbol_name(self, address: int) -> str | None:
        """The demangled name of the linker's symbol that covers an address."""
        raise NotImplementedError

    def symbol_start(self, address: int) -> int | None:
        """Where the linker's symbol that covers an address starts."""
        raise NotImplementedError

    def local_variable_at(self, address: int) -> LocalVariable | None:
        """The variable on the current stack in which an address lies."""
        raise NotImplementedError

    def all_debug_facts(self) -> list[DebugFacts]:
        """Those of every module but the C library."""
        raise NotImplementedError

    def use_dump(self, dump: Dump) -> None:
        self.memory.dump = dump
        self.core = dump if isinstance(dump, ElfCore) else None

    def ignore_pointer_tags(self, signature_mask: int) -> None:
        """For AArch64, after `use_dump`. The mask is the debugger's; a core may have its own."""
        mask = (self.core and self.core.signature_mask) or signature_mask
        # No system has fewer bits of address than these.
        self.memory.tag_mask = TOP_BYTE | mask >> LEAST_ADDRESS_BITS << LEAST_ADDRESS_BITS

    def fetch(self, address: int, size: int) -> bytes | None:
        """Exactly what the program had there, or None."""
        core = self.core
        is_held = core.holds(address, size) if core else True
        if core and is_held is None:
            return self.read_constants(address, size) or core.read_omitted(address, size)
        return self.read_memory(address, size) if is_held else None

    def can_read(self, address: int, size: int) -> bool:
        """Whether the debugger itself would read the right bytes from there."""
        address = self.memory.untagged(address)
        if self.core is None or self.core.holds_all(address, size):
            return True
        # A debugger gets some of what the core leaves out from the mapped files.
        try:
            is_small = size <= LARGEST_COMPARED
            return is_small and self.read_memory(address, size) == self.memory.read(address, size)
        except Unreadable:
            return False

    def can_read_text(self, address: int, width: int) -> bool:
        """False if the debugger might show a string wrongly because the core lacks it."""
        # The debuggers do not remove a signature, and some do not remove a tag.
        if self.memory.untagged(address) != address:
            return False
        if self.core is None or self.core.holds(address, 1) or not self.core.was_mapped(address, 1):
            return True
        try:
            text = self.memory.until_zero(address, width, COMPARED_CHARACTERS)
        except Unreadable:
            return False
        return self.can_read(address, len(text) + width)

    def has_bytes(self, count: int) -> bool:
        """False if the program's memory is known to be smaller than this."""
        if count > self._mapped_size:
            size = self.core.mapped_size() if self.core else self.measure_memory()
            if not size:
                return True
            self._mapped_size = size
        return count <= self._mapped_size

    def read_pointer(self, address: int) -> int:
        """The address to which the pointer at `address` leads."""
        memory = self.memory
        return memory.untagged(memory.integer(memory.read(address, self.pointer_size)))

    def bit_field(self, address: int, bit_offset: int, bit_size: int, signed: bool) -> int:
        skipped = bit_offset % 8
        data = self.memory.read(address + bit_offset // 8, (skipped + bit_size + 7) // 8)
        shift = skipped if self.memory.little_endian else 8 * len(data) - skipped - bit_size
        value = self.memory.integer(data) >> shift & (1 << bit_size) - 1
        return value - (1 << bit_size) if signed and value >> bit_size - 1 else value

    def debug_facts(self, path: str) -> DebugFacts:
        if path not in self._facts:
            self._facts[path] = DebugFacts(path)
        return self._facts[path]

    def class_of_vtable(self, address: int) -> str | None:
        # A class with no virtual function of its own has its address point at the vtable's end.
        name = self.symbol_name(address - 1) or ""
        return name[len(VTABLE_PREFIX) :] if name.startswith(VTABLE_PREFIX) else None

    def function_name(self, address: int) -> str | None:
        """The qualified name of the function at an address, without its parameters."""
        name = re.sub(r"\)[\w &]*$", ")", self.symbol_name(self.memory.untagged(address)) or "")
        return (name[: last_group(name)] if name.endswith(")") else name) or None
