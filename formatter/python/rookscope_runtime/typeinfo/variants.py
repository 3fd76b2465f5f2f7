"""Finds which variant a Rust enum holds."""

from __future__ import annotations

from ..escaping import printable
from ..faults import failed
from .dwarf_types import reading_dwarf
from .exact_types import definitions_like
from .model import Type


def variant_at(type: Type, address: int) -> str:
    """The debugger's answer where it has one, and else that of the debug info."""
    name = type.find_variant(address)
    if name is not None:
        return name
    with reading_dwarf(type.name):
        definitions = [type] if type.is_exact else definitions_like(type)
        names = {each.members_at(address)[0].name for each in definitions}
    if len(names) != 1:
        raise failed(f"the debugger does not give the variants of {printable(type.name)}")
    return names.pop()


def holds_variant(type: Type, name: str, address: int) -> bool:
    return variant_at(type, address) == name
