"""Pointers to members, shown as the source would write them. Only the Itanium ABI is known."""

from __future__ import annotations

import re
from typing import Iterator

from ..escaping import printable
from ..faults import Unreadable
from ..names import name_before
from ..typeinfo.identity import only_type_named
from ..typeinfo.model import Type

DEEPEST_BASE = 64
LONGEST_VTABLE = 4096


def member_pointer_text(type: Type, address: int) -> str | None:
    program = type.program
    word = program.pointer_size
    marker = re.search(r"::\*(?: const)?(?:\)|$)", type.name)
    if program.windows or marker is None or type.size not in (word, 2 * word):
        return None
    class_name = name_before(type.name, marker.start())
    owner = only_type_named(program, class_name)
    words = (program.memory.read(address + start, word) for start in range(0, type.size, word))
    first, *rest = (program.memory.integer(each, signed=True) for each in words)
    if rest:
        return printable(method_text(type, owner, first, rest[0]))
    if first == -1:
        return "nullptr"
    names = sorted(set(members_at(owner, first, DEEPEST_BASE))) if owner else []
    # The members of a union have one offset.
    return printable(" or ".join(names) or f"<the member at offset {first} of {class_name}>")


def members_at(owner: Type, offset: int, depth: int, name: str = "") -> Iterator[str]:
    for member in owner.members if depth else ():
        if member.bit_offset is None or member.bit_size:
            continue
        inside = offset - member.bit_offset // 8
        if member.is_base or not member.name:
            outer = "" if member.is_base else name or owner.name
            yield from members_at(member.type, inside, depth - 1, outer)
        elif not inside:
            yield f"&{name or owner.name}::{member.name}"


def method_text(type: Type, owner: Type | None, function: int, adjustment: int) -> str:
    program = type.program
    # On ARM an odd address is Thumb code, so the adjustment has the bit that marks a virtual one.
    if program.is_arm:
        is_virtual, adjustment = adjustment & 1, adjustment >> 1
    else:
        is_virtual, function = function & 1, function & ~1
    if not is_virtual:
        function &= (1 << 8 * program.pointer_size) - 1
        name = program.function_name(function) if function else None
        return f"&{name}" if name else f"{function:#x}" if function else "nullptr"
    slot = function // program.pointer_size
    name = virtual_function(owner, adjustment, slot) if owner else None
    return f"&{name}" if name else f"<the virtual function in slot {slot} at offset {adjustment}>"


def virtual_function(owner: Type, offset: int, slot: int) -> str | None:
    """The name of a function in the vtable of the base that lies at `offset` in `owner`."""
    program, word = owner.program, owner.program.pointer_size
    # With virtual bases, more than two words come before the functions.
    if any(step.member.bit_offset is None for _, path in owner.ancestry() for step in path):
        return None
    start = program.vtable_of(owner)
    if start is None:
        return None
    try:
        # A class's vtables follow each other. Each starts with its negated offset and the RTTI.
        header = program.memory.encode(-offset, word) + program.memory.read(start + word, word)
        places = range(start, start + LONGEST_VTABLE * word, word)
        vtable = next((at for at in places if program.memory.read(at, 2 * word) == header), None)
        name = vtable and program.function_name(program.read_pointer(vtable + (2 + slot) * word))
    except Unreadable:
        return None
    # A pure virtual function has no name of its own.
    return name.split("thunk to ")[-1] if name and "::" in name else None
