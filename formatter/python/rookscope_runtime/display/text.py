"""Numbers and strings as text that is safe on a terminal."""

from __future__ import annotations

import math
import struct
from typing import Any

from ..escaping import printable, quoted
from ..faults import Unreadable, corrupt
from ..typeinfo.model import Type
from ..typeinfo.typed_value import Format, TypedValue

TEXT_WIDTHS = {"ansi": 1, "utf8": 1, "utf16": 2, "utf32": 4}
# style: (prefix, Python's format)
RADIXES = {"oct": ("0", "o"), "hex": ("0x", "x"), "upper_hex": ("0x", "X"), "bin": ("0b", "b")}


def text_width(shown: TypedValue, is_text: bool) -> int:
    """The size of a character if a pointer or array is to be shown as a string, else 0."""
    if shown.format.style in TEXT_WIDTHS:
        return TEXT_WIDTHS[shown.format.style]
    element = shown.type.target
    if is_text:
        return element.size if element.size in (2, 4) else 1
    return element.size if element.is_character and not shown.format.style else 0


def string_text(shown: TypedValue, width: int) -> str:
    program = shown.type.program
    memory, most = program.memory, program.text_limit()
    is_array = shown.type.kind == "array"
    address = shown.address if is_array and shown.address is not None else shown.number()
    length = shown.length
    if length is None:
        bound = shown.type.size // width if is_array and shown.type.size else most + 1
        data = memory.until_zero(address, width, min(bound, most + 1))
    else:
        if length < 0:
            raise corrupt(f"negative length {length}")
        if length:
            require_range(shown.type, address, length * width, f"a text of {length} characters")
        data = memory.read(address, min(length, most + 1) * width)
    order = "le" if memory.little_endian else "be"
    if width == 1:
        text = data[:most].decode("utf-8", "surrogateescape")
    else:
        text = data[: most * width].decode(f"utf-{8 * width}-{order}", "replace")
    text = printable(text) if shown.format.bare else quoted(text)
    return text + "..." if len(data) > most * width else text


def require_range(type: Type, address: int, size: int, what: str) -> None:
    """Raises if a range is not all in memory.

    An unreadable start means a wild pointer. An unreadable end means a wild length, unless it is
    only the dump that lacks it.
    """
    memory = type.program.memory
    memory.require(address, 1)
    try:
        memory.require(address + size - 1, 1)
    except Unreadable:
        if not memory.was_mapped(address, size):
            raise corrupt(f"{what} runs out of the program's memory") from None


def number_text(type: Type, value: Any, format: Format) -> str:
    style = format.style
    if type.kind == "float":
        return float_text(value, type.size, style)
    if type.kind == "pointer" and style not in (*RADIXES, "dec"):
        style = "hex"
    bits = value & (1 << 8 * type.size) - 1
    if style in RADIXES:
        prefix, code = RADIXES[style]
        return ("" if format.bare or (style == "oct" and not bits) else prefix) + f"{bits:{code}}"
    if style == "char" or (type.is_character and style != "dec"):
        return character_text(bits, type.size, format.bare)
    if type.kind == "bool" and style != "dec":
        return "true" if value else "false"
    if type.kind == "enum" and style != "dec":
        for name, number in type.enumerators.items():
            if number == value:
                return printable(name)
    return str(int(value))


def character_text(code: int, size: int, bare: bool) -> str:
    if code > 0x10FFFF:
        return str(code)
    character = chr(0xDC00 + code if size == 1 and code >= 0x80 else code)
    return printable(character) if bare else quoted(character, "'")


def float_text(value: float, size: int, style: str | None) -> str:
    if style == "scientific":
        return f"{value:e}"
    if style == "general" or not math.isfinite(value):
        return f"{value:g}"
    if size == 4:
        # The fewest digits that read back as the same `float`.
        for digits in range(1, 10):
            shorter = float(f"{value:.{digits}g}")
            if abs(shorter) < 3.4028235e38 and struct.pack("f", shorter) == struct.pack("f", value):
                value = shorter
                break
    text = repr(value)
    return text[:-2] if text.endswith(".0") else text
