"""Dynamic types under Microsoft's x64 ABI, which LLDB does not know."""

from __future__ import annotations

import re
import struct

from rookscope_runtime.debuggee.memory import Memory
from rookscope_runtime.faults import Fault

MAX_MANGLED_NAME = 1024
# Scopes, innermost first. Templates have a grammar of their own, and are left as their static type.
PLAIN_CLASS = re.compile(rb"\.\?A[UV]((?:[A-Za-z_]\w*@)+)@")


def microsoft_class(memory: Memory, address: int) -> tuple[str, int] | None:
    """The name of the class of the object that has a vtable pointer at `address`, and its start."""
    try:
        vtable = memory.integer(memory.read(address, 8))
        locator = memory.integer(memory.read(vtable - 8, 8))
        signature, offset, _, descriptor, _, own = struct.unpack("<6I", memory.read(locator, 24))
        if signature != 1:
            return None
        name, start = b"", locator - own + descriptor + 16
        while not name.endswith(b"\0") and len(name) < MAX_MANGLED_NAME:
            name += memory.read(start + len(name), 1)
    except Fault:
        return None
    match = PLAIN_CLASS.fullmatch(name[:-1])
    if match is None:
        return None
    return "::".join(reversed(match[1].decode().split("@")[:-1])), address - offset
