"""The raw members of an object."""

from __future__ import annotations

from typing import Iterator

from .faults import Fault
from .listings import inherit_style
from .model import Format, Item, Step, Type
from .text import printable
from .views import Child


def step_to(step: Step, address: int) -> int:
    owner, member = step
    if member.bit_offset is None:
        return owner.program.virtual_base(owner, member, address)
    return address + member.bit_offset // 8


def members_of(
    type: Type, address: int, format: Format, without: tuple[Step, ...] = ()
) -> Iterator[Child]:
    """Bases and anonymous members are flattened, but for the base that `without` leads to."""
    for member in type.members:
        on_the_way = bool(without) and member is without[0].member
        try:
            if on_the_way and len(without) == 1:
                continue
            if member.bit_size and member.bit_offset is not None:
                bits = member.bit_offset, member.bit_size, member.type.signed
                item = Item(member.type, None, type.program.bit_field(address, *bits))
            else:
                item = Item(member.type, step_to(Step(type, member), address))
            if member.is_base or not member.name:
                rest = without[1:] if on_the_way else ()
                yield from members_of(member.type, item.address or 0, format, rest)
            else:
                yield printable(member.name), inherit_style(item, format)
        except Fault as fault:
            yield printable(member.name), fault
