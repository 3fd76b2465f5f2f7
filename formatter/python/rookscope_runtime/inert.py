"""Which types a debugger can show with no help, and so be handed in bulk."""

from __future__ import annotations

from .binder import layout_of
from .model import LEAF_KINDS, Type


def is_inert(type: Type) -> bool:
    """Whether no layout has a part in showing a value of this type, whatever its bytes are."""
    known = type.program.inert
    if type not in known:
        known[type] = type.native is not None and type.size > 0 and has_inert_parts(type)
    return known[type]


def has_inert_parts(type: Type) -> bool:
    if type.kind == "pointer":
        # A core may lack the string that the debugger would show.
        is_text_in_core = type.target.is_character and type.program.core is not None
        return is_unclaimed(type.target) and not is_text_in_core
    if type.kind == "array":
        return is_inert(type.target)
    if type.kind not in ("class", "enum"):
        return type.kind in LEAF_KINDS
    return is_unclaimed(type) and all(
        member.bit_offset is not None and is_inert(member.type) for member in type.members
    )


def is_unclaimed(type: Type) -> bool:
    return not layout_of(type) and not type.is_polymorphic and not type.has_variants
