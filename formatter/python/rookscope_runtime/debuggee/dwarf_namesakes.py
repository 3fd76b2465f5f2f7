"""A quick test for different types of one name, which a debugger may take for one.

Parsing every unit that uses a name would take too long. So definitions are found by their first
bytes, which may by chance also occur elsewhere: a type that passes the test is then looked at
properly.
"""

from __future__ import annotations

import contextlib
import re
from typing import Iterator

from .dwarf import (
    DW_AT_BYTE_SIZE,
    DW_AT_CONST_VALUE,
    DW_AT_MEMBER_LOCATION,
    DW_AT_NAME,
    DW_AT_TYPE,
    DW_FORM_STRING,
    DW_FORM_STRP,
    FORM_SIZES,
    STRING_INDEX_FORMS,
    DwarfFile,
    DwarfUnit,
    read_leb128,
)
from .dwarf_tree import CLASS_TAGS, DW_TAG_ENUM
from .elf import FILE_ERRORS

DW_AT_CALLING_CONVENTION, DW_AT_DECL_LINE, DW_FORM_REF4 = 0x36, 0x3B, 0x13
# By reference and by value. Any other shows that the bytes are no class's entry.
WAYS_TO_PASS = (4, 5)
SEARCHED_FOR_NAMESAKES = 32 << 20
COMPARED_DEFINITIONS = 16


def may_have_namesake(file: DwarfFile, word: str, size: int | None) -> bool:
    """Of this size, or of any. Scopes are not compared. It may raise one of `FILE_ERRORS`."""
    name, left = word.encode(errors="replace") + b"\0", SEARCHED_FOR_NAMESAKES
    lines, contents, count = set(), set(), 0
    for unit, offsets in file.units_and_offsets(name):
        left -= len(unit.data)
        if left < 0:
            break
        in_unit = 0
        for at in entries_by_bytes(unit, name, offsets) if unit.may_use(name, offsets) else ():
            with contextlib.suppress(*FILE_ERRORS):
                attributes = unit.entry_at(at)
                passing = attributes.get(DW_AT_CALLING_CONVENTION, (0, WAYS_TO_PASS[0]))[1]
                if size in (None, attributes[DW_AT_BYTE_SIZE][1]) and passing in WAYS_TO_PASS:
                    if count < COMPARED_DEFINITIONS:
                        contents.add(content_names(unit, at))
                    lines.add(attributes.get(DW_AT_DECL_LINE, (0, 0))[1])
                    in_unit, count = in_unit + 1, count + 1
        # A compiler describes a type once in each unit that uses it.
        if max(in_unit, len(lines), len(contents)) > 1:
            return True
    return False


def entries_by_bytes(unit: DwarfUnit, name: bytes, offsets: list[bytes]) -> Iterator[int]:
    """Where a class or an enum with this name may start. `offsets` are as `may_use` takes them."""
    # By the form of the name and the number of bytes before it: the codes of such entries.
    codes: dict[tuple[int, int], list[bytes]] = {}
    for code, abbreviation in unit.all_abbreviations().items():
        forms, before = dict(abbreviation.attributes), 0
        is_definition = abbreviation.tag in (*CLASS_TAGS, DW_TAG_ENUM) and DW_AT_BYTE_SIZE in forms
        for attribute, form in abbreviation.attributes if is_definition else ():
            if attribute == DW_AT_NAME:
                codes.setdefault((form, before), []).append(encoded_leb128(code))
            if attribute == DW_AT_NAME or form not in FORM_SIZES:
                break
            before += FORM_SIZES[form]
    for (form, before), starts in codes.items():
        for encoded in encoded_names(unit, form, name, offsets):
            for found in re.finditer(re.escape(encoded), unit.data):
                end = max(found.start() - before, 0)
                yield from (end - len(it) for it in starts if unit.data.endswith(it, 0, end))


def encoded_names(unit: DwarfUnit, form: int, name: bytes, offsets: list[bytes]) -> list[bytes]:
    if form not in STRING_INDEX_FORMS:
        return {DW_FORM_STRING: [name], DW_FORM_STRP: offsets}.get(form, [])
    table, size = unit.offsets_table(), FORM_SIZES.get(form)
    places = (it.start() for each in offsets for it in re.finditer(re.escape(each), table))
    indices = [place // 4 for place in places if not place % 4]
    if size is None:
        return list(map(encoded_leb128, indices))
    return [unit.encode(index, size) for index in indices if not index >> 8 * size]


def encoded_leb128(number: int) -> bytes:
    return (
        bytes([number])
        if number < 0x80
        else bytes([number & 0x7F | 0x80]) + encoded_leb128(number >> 7)
    )


def content_names(unit: DwarfUnit, at: int) -> tuple[bytes, ...]:
    """The names of a type's members and of their types, or those of its enumerators."""
    names, depth = [], 0
    while True:
        code, at = read_leb128(unit.data, at)
        depth += unit.abbreviation(code).has_children if code else -1
        attributes, at = unit.attributes_at(unit.abbreviation(code), at) if code else ({}, at)
        is_enumerator = DW_AT_CONST_VALUE in attributes and DW_AT_TYPE not in attributes
        if depth == 1 and (is_enumerator or DW_AT_MEMBER_LOCATION in attributes):
            form, type = attributes.get(DW_AT_TYPE, (0, 0))
            parts = attributes, unit.entry_at(type) if form == DW_FORM_REF4 else {}
            names += [unit.text(each.get(DW_AT_NAME)) for each in parts]
        if depth <= 0:
            return tuple(names)
