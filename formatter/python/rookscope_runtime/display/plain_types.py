"""Finds the types that a debugger can show by itself, whose values can be passed to it in bulk."""

from __future__ import annotations

from ..binding.binder import layout_of
from ..typeinfo.model import LEAF_KINDS, Type


def needs_no_layout(type: Type) -> bool:
    """Whether no layout has a part in showing a value of this type, whatever its bytes are."""
    known: dict[Type, bool] = type.program.caches["needs no layout"]
    if type not in known:
        known[type] = type.native is not None and type.size > 0 and parts_need_no_layout(type)
    return known[type]


def parts_need_no_layout(type: Type) -> bool:
    if type.kind == "pointer":
        # A core may lack the string that the debugger would show, or a tag may hide it.
        may_be_lost = type.program.core is not None or type.program.memory.tag_mask
        return is_left_to_debugger(type.target) and not (type.target.is_character and may_be_lost)
    if type.kind == "array":
        return needs_no_layout(type.target)
    if type.kind not in ("class", "enum"):
        return type.kind in LEAF_KINDS
    return is_left_to_debugger(type) and all(
        member.bit_offset is not None and needs_no_layout(member.type) for member in type.members
    )


def is_left_to_debugger(type: Type) -> bool:
    is_special = type.is_polymorphic or type.has_variants or type.is_shown_wrongly()
    return not layout_of(type) and not is_special
