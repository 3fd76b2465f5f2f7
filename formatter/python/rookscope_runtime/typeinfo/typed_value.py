"""A value to show, and the format to show it in."""

from __future__ import annotations

from typing import Any, NamedTuple

from .model import Type


class Format(NamedTuple):
    style: str | None = None
    view: str | None = None
    bare: bool = False
    no_address: bool = False
    static: bool = False
    raw: bool = False


PLAIN = Format()


class TypedValue:
    """A value to show: an object at `address`, or else the number `value`."""

    __slots__ = ("address", "format", "length", "type", "value")

    def __init__(
        self,
        type: Type,
        address: int | None,
        value: Any = None,
        format: Format = PLAIN,
        length: int | None = None,
    ) -> None:
        self.type = type
        self.address = address
        self.value = value
        self.format = format
        self.length = length

    def formatted(self, format: Format) -> TypedValue:
        return TypedValue(self.type, self.address, self.value, format, self.length)

    def is_plain(self) -> bool:
        """Whether the debugger can show it as a value of its own."""
        if self.type.native is None or self.type.kind == "member_pointer":
            return False
        if self.type.is_shown_wrongly():
            return False
        return self.format is PLAIN and self.length is None

    def number(self) -> Any:
        if self.address is None:
            return self.value
        return self.type.program.reader(self.type)(self.address)
