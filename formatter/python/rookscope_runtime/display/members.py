"""The raw members of an object."""

from __future__ import annotations

from typing import Iterator

from ..escaping import printable
from ..faults import Fault
from ..typeinfo.model import Step, Type
from ..typeinfo.typed_value import Format, TypedValue
from .listings import inherit_style
from .views import Child


def members_of(
    type: Type, address: int, format: Format, without: tuple[Step, ...] = ()
) -> Iterator[Child]:
    """Yields an object's members, with those of its bases and anonymous members flattened in.

    The base that the path `without` leads to is left out.
    """
    for member in type.members_at(address):
        is_on_path = bool(without) and member is without[0].member
        try:
            if is_on_path and len(without) == 1:
                continue
            if member.bit_size and member.bit_offset is not None:
                bits = member.bit_offset, member.bit_size, member.type.signed
                shown = TypedValue(member.type, None, type.program.bit_field(address, *bits))
            else:
                shown = TypedValue(member.type, Step(type, member).address_from(address))
            if member.is_base or not member.name:
                rest = without[1:] if is_on_path else ()
                yield from members_of(member.type, shown.address or 0, format, rest)
            else:
                yield printable(member.name), inherit_style(shown, format)
        except Fault as fault:
            yield printable(member.name), fault
