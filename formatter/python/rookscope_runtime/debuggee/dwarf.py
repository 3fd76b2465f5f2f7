"""Just enough of a DWARF reader to find the entries that have a given name.

Python is far too slow to parse a program's debug info. So a unit is parsed only if a search of its
bytes shows that it may use the name, and only its namespaces and classes are entered.
"""

from __future__ import annotations

import itertools
import os
import re
from typing import Any, Container, Iterator, NamedTuple

from .elf import ElfFile, text_at

DW_TAG_VARIABLE, DW_TAG_NAMESPACE = 0x34, 0x39
# Classes, enums, structs, unions and namespaces.
SCOPE_TAGS = (0x02, 0x04, 0x13, 0x17, DW_TAG_NAMESPACE)
DW_AT_SIBLING, DW_AT_NAME, DW_AT_COMP_DIR, DW_AT_DECLARATION = 0x01, 0x03, 0x1B, 0x3C
DW_AT_STR_OFFSETS_BASE, DW_AT_EXPORT_SYMBOLS = 0x72, 0x89
DW_AT_LOCATION, DW_AT_BYTE_SIZE, DW_AT_SPECIFICATION = 0x02, 0x0B, 0x47
DW_AT_DWO_NAMES = (0x76, 0x2130)
DW_FORM_ADDR, DW_FORM_STRING, DW_FORM_STRP, DW_FORM_LINE_STRP = 0x01, 0x08, 0x0E, 0x1F
DW_FORM_IMPLICIT_CONST = 0x21
# The sizes of attribute values, by form. Only 32-bit DWARF is read.
FORM_SIZES = {
    form: size
    for size, forms in (
        (0, (0x19, 0x21)),
        (1, (0x0B, 0x0C, 0x11, 0x25, 0x29)),
        (2, (0x05, 0x12, 0x26, 0x2A)),
        (3, (0x27, 0x2B)),
        (4, (0x06, 0x0E, 0x10, 0x13, 0x17, 0x1C, 0x1F, 0x28, 0x2C, 0x1F20)),
        (8, (0x07, 0x14, 0x20, 0x24)),
        (16, (0x1E,)),
    )
    for form in forms
}
LEB128_FORMS = (0x0D, 0x0F, 0x15, 0x1A, 0x1B, 0x22, 0x23, 0x1F01, 0x1F02)
# The size of a block's length, where 0 stands for LEB128.
BLOCK_FORMS = {0x03: 2, 0x04: 4, 0x09: 0, 0x0A: 1, 0x18: 0}
STRING_INDEX_FORMS = (0x1A, 0x25, 0x26, 0x27, 0x28, 0x1F02)
# How much longer than a compile unit's header that of a type unit or a split unit is.
EXTRA_HEADER = {2: 12, 4: 8, 5: 8, 6: 12}
# A unit that only points to a `.dwo` file is no longer than this.
LARGEST_SKELETON = 1 << 10
SEARCHED_NAMES = 64
TYPE_UNIT_KINDS = (2, 6)


class Abbreviation(NamedTuple):
    tag: int
    has_children: bool
    # Pairs of an attribute and its form.
    attributes: list[tuple[int, int]]
    # The size of all the values, if that is constant.
    size: int | None


class Entry(NamedTuple):
    name: bytes
    # The names of the namespaces and classes around it, without the anonymous ones.
    scopes: tuple[bytes, ...]
    tag: int
    # The form and the value of each attribute.
    attributes: dict[int, tuple[int, Any]]
    # In `.debug_info`.
    offset: int
    # If it is in a `.dwo` file, the number of the unit that points to that file.
    split_index: int | None


class DwarfFile:
    """Every method may raise one of `FILE_ERRORS`, also for a form of DWARF that is not read."""

    def __init__(self, path: str | bytes, suffix: str = "") -> None:
        self.elf, self.suffix = ElfFile(path), suffix
        self.sections = self.elf.sections()
        self._contents: dict[str, bytes] = {}

    def content(self, name: str) -> bytes:
        """All of `.debug_NAME`."""
        if name not in self._contents:
            section = self.sections.get(f".debug_{name}{self.suffix}")
            self._contents[name] = self.elf.read(section) if section else b""
        return self._contents[name]

    def units(self) -> Iterator[DwarfUnit]:
        """Those in `.dwo` files stand in for the units that point to them."""
        section, at = self.sections[f".debug_info{self.suffix}"], 0
        for index in itertools.count():
            header = self.elf.read(section, at, 4)
            if not header:
                return
            size = 4 + self.elf.unpack("I", header, 0)[0]
            unit = DwarfUnit(self, self.elf.read(section, at, size), at)
            split = unit.split_file() if size <= LARGEST_SKELETON and not self.suffix else None
            for each in DwarfFile(split, ".dwo").units() if split else [unit]:
                each.split_index = index if split else None
                yield each
            at += size

    def entries_named(self, name: bytes) -> Iterator[Entry]:
        """The namespaces, classes and enums of that name, except for those inside functions."""
        for unit in self.units_with(name + b"\0"):
            yield from (entry for entry in unit.entries() if entry.name == name)

    def units_with(self, start: bytes) -> Iterator[DwarfUnit]:
        """The units that may use a name which starts with these bytes."""
        if ".gnu_debugaltlink" in self.sections:
            raise ValueError("the names are in a file that dwz made")
        file, offsets = None, []
        for unit in self.units():
            if unit.file is not file:
                file = unit.file
                # The linker may have merged the name with the end of a longer one.
                places = re.finditer(re.escape(start), file.content("str"))
                most = None if start.endswith(b"\0") else SEARCHED_NAMES
                offsets = [unit.encode(each.start()) for each in itertools.islice(places, most)]
            if unit.may_use(start, offsets):
                yield unit


class DwarfUnit:
    def __init__(self, file: DwarfFile, data: bytes, offset: int) -> None:
        self.file, self.data, self.offset = file, data, offset
        self.split_index: int | None = None
        self._order: Any = "little" if file.elf.order == "<" else "big"
        (self._version,) = file.elf.unpack("H", data, 4)
        self.is_type_unit = False
        if self._version == 5:
            kind, self.address_size, self._table_at = file.elf.unpack("BBI", data, 6)
            self._root_at = 12 + EXTRA_HEADER.get(kind, 0)
            self.is_type_unit = kind in TYPE_UNIT_KINDS
        elif self._version in (3, 4):
            self._table_at, self.address_size = file.elf.unpack("IB", data, 6)
            self._root_at = 11
        else:
            raise ValueError("this version of DWARF is not read")
        self._sizes = {**FORM_SIZES, DW_FORM_ADDR: self.address_size}
        self._abbreviations: dict[int, Abbreviation] = {}
        self._string_offsets: bytes | None = None

    def encode(self, number: int, size: int = 4) -> bytes:
        return number.to_bytes(size, self._order)

    def decode(self, data: bytes) -> int:
        return int.from_bytes(data, self._order)

    def split_file(self) -> bytes | None:
        root = self._root()
        name = next((root[each] for each in DW_AT_DWO_NAMES if each in root), None)
        return name and os.path.join(self._text(root.get(DW_AT_COMP_DIR)), self._text(name))

    def may_use(self, start: bytes, offsets: list[bytes]) -> bool:
        """`offsets` are the places of `start` in `.debug_str`, encoded."""
        where = self._offsets_table() or self.data
        return start in self.data or any(offset in where for offset in offsets)

    def entries(self) -> Iterator[Entry]:
        """The named namespaces, classes and enums, except for those inside functions."""
        # The name of each open scope, which may be empty. None stands for any other open entry.
        scopes: list[bytes | None] = []
        at = self._root_at
        while at < len(self.data):
            start = at
            code, at = read_leb128(self.data, at)
            if not code:
                del scopes[-1:]
                continue
            tag, has_children, _, size = abbreviation = self._abbreviation(code)
            own = None if scopes else b""
            if tag in SCOPE_TAGS and None not in scopes:
                attributes, at = self._attributes(abbreviation, at)
                own = self._text(attributes.get(DW_AT_NAME))
                if own:
                    path = tuple(filter(None, scopes))
                    yield Entry(own, path, tag, attributes, self.offset + start, self.split_index)
            elif size is not None and not has_children:
                at += size
            else:
                attributes, at = self._attributes(abbreviation, at)
                sibling = attributes.get(DW_AT_SIBLING, (0, 0))[1]
                if scopes and sibling >= at:
                    at = sibling
                    continue
            if has_children:
                scopes.append(own)

    def variables_named(self, offsets: Container[int]) -> Iterator[dict[int, tuple[int, Any]]]:
        """The attributes of the variables whose names lie at these offsets in `.debug_str`.

        The entries are found by their first bytes, since a Rust unit is too large to walk.
        """
        while self._read_abbreviation():
            pass
        for code, abbreviation in self._abbreviations.items():
            starts_with_name = abbreviation.attributes[:1] == [(DW_AT_NAME, DW_FORM_STRP)]
            if abbreviation.tag == DW_TAG_VARIABLE and starts_with_name:
                encoded = bytes([code] if code < 0x80 else [code & 0x7F | 0x80, code >> 7])
                for found in re.finditer(re.escape(encoded), self.data):
                    if self.decode(self.data[found.end() : found.end() + 4]) in offsets:
                        yield self._attributes(abbreviation, found.end())[0]

    def _root(self) -> dict[int, tuple[int, Any]]:
        code, at = read_leb128(self.data, self._root_at)
        return self._attributes(self._abbreviation(code), at)[0]

    def _abbreviation(self, code: int) -> Abbreviation:
        """The table is parsed only as far as is needed."""
        while code not in self._abbreviations:
            if not self._read_abbreviation():
                raise ValueError("an abbreviation is missing")
        return self._abbreviations[code]

    def _read_abbreviation(self) -> bool:
        """False at the end of the table."""
        table = self.file.content("abbrev")
        code, at = read_leb128(table, self._table_at)
        if not code:
            return False
        tag, at = read_leb128(table, at)
        has_children, at, attributes = bool(table[at]), at + 1, []
        while True:
            attribute, at = read_leb128(table, at)
            form, at = read_leb128(table, at)
            if form == DW_FORM_IMPLICIT_CONST:
                at = read_leb128(table, at)[1]
            if not attribute:
                break
            attributes.append((attribute, form))
        is_constant = all(form in self._sizes for _, form in attributes)
        size = sum(self._sizes[form] for _, form in attributes) if is_constant else None
        self._abbreviations[code] = Abbreviation(tag, has_children, attributes, size)
        self._table_at = at
        return True

    def _attributes(self, abbreviation: Abbreviation, at: int) -> tuple[dict[int, Any], int]:
        data, attributes = self.data, {}
        for attribute, form in abbreviation.attributes:
            value: Any
            if form in self._sizes:
                value, at = self.decode(data[at : at + self._sizes[form]]), at + self._sizes[form]
            elif form in LEB128_FORMS:
                value, at = read_leb128(data, at)
            elif form == DW_FORM_STRING:
                value = text_at(data, at)
                at += len(value) + 1
            else:
                end = at + BLOCK_FORMS[form]
                size, at = (self.decode(data[at:end]), end) if end > at else read_leb128(data, at)
                value, at = data[at : at + size], at + size
            attributes[attribute] = form, value
        return attributes, at

    def _offsets_table(self) -> bytes:
        """The unit's part of `.debug_str_offsets`."""
        if self._string_offsets is None:
            table = self.file.content("str_offsets")
            if self.file.suffix:
                table = table[8 if self._version == 5 else 0 :]
            elif table:
                start = self._root().get(DW_AT_STR_OFFSETS_BASE, (0, 0))[1]
                size = self.decode(table[start - 8 : start - 4]) - 4 if start else 0
                table = table[start : start + size]
            self._string_offsets = table
        return self._string_offsets

    def _text(self, attribute: tuple[int, Any] | None) -> bytes:
        if attribute is None:
            return b""
        form, value = attribute
        if form in STRING_INDEX_FORMS:
            form = DW_FORM_STRP
            value = self.decode(self._offsets_table()[4 * value : 4 * value + 4])
        if form in (DW_FORM_STRP, DW_FORM_LINE_STRP):
            return text_at(self.file.content("str" if form == DW_FORM_STRP else "line_str"), value)
        return value if isinstance(value, bytes) else b""


def read_leb128(data: bytes, at: int) -> tuple[int, int]:
    """The unsigned number at `at`, and where it ends."""
    number = 0
    for shift in range(0, 140, 7):
        byte = data[at]
        number, at = number | (byte & 0x7F) << shift, at + 1
        if byte < 0x80:
            return number, at
    raise ValueError("a number is too long")
