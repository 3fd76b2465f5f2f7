"""The units and attributes of DWARF, and a search for the entries that have a given name.

Python is far too slow to parse a program's debug info. So a unit is parsed only if a search of its
bytes shows that it may use the name, and only its namespaces and classes are entered.
"""

from __future__ import annotations

import functools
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
DW_FORM_SDATA, DW_FORM_IMPLICIT_CONST = 0x0D, 0x21
DW_AT_CONST_VALUE, DW_AT_MEMBER_LOCATION, DW_AT_TYPE = 0x1C, 0x38, 0x49
DW_AT_ADDR_BASES = (0x73, 0x2133)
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
# Units are kept in memory until they amount to this.
KEPT_BYTES = 64 << 20
# DW_AT_GNU_odr_signature and its form. GCC gives one to each type unit of C++.
ENCODED_ODR_SIGNATURE = b"\x8f\x42\x07"
# DW_AT_signature and its form, with which clang refers to a type unit.
ENCODED_SIGNATURE = b"\x69\x20"


class Abbreviation(NamedTuple):
    tag: int
    has_children: bool
    # Pairs of an attribute and its form.
    attributes: list[tuple[int, int]]
    # The size of all the values, if that is constant.
    size: int | None
    # The values that are in the table, not in the entries.
    constants: dict[int, int]


class AbbreviationTable:
    """Is parsed only as far as is needed. Type units share that of their compile unit."""

    def __init__(self, data: bytes, at: int, address_size: int) -> None:
        self._data, self._at = data, at
        self.sizes = {**FORM_SIZES, DW_FORM_ADDR: address_size}
        self.by_code: dict[int, Abbreviation] = {}

    def read_next(self) -> bool:
        """False at the end of the table."""
        table = self._data
        code, at = read_leb128(table, self._at)
        if not code:
            return False
        tag, at = read_leb128(table, at)
        has_children, at, attributes, constants = bool(table[at]), at + 1, [], {}
        while True:
            attribute, at = read_leb128(table, at)
            form, at = read_leb128(table, at)
            if form == DW_FORM_IMPLICIT_CONST:
                constants[attribute], at = read_signed_leb128(table, at)
            if not attribute:
                break
            attributes.append((attribute, form))
        is_constant = all(form in self.sizes for _, form in attributes)
        size = sum(self.sizes[form] for _, form in attributes) if is_constant else None
        self.by_code[code] = Abbreviation(tag, has_children, attributes, size, constants)
        self._at = at
        return True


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
        self._tables: dict[tuple[int, int], AbbreviationTable] = {}
        # By a unit's section and offset: its size, and the units that stand for it.
        self._kept: dict[tuple[str, int], tuple[int, list[DwarfUnit]]] = {}
        self._kept_bytes = 0

    @functools.cached_property
    def has_signatures(self) -> bool:
        """Whether it may have type units."""
        table = self.content("abbrev")
        return ENCODED_ODR_SIGNATURE in table or ENCODED_SIGNATURE in table

    def abbreviations(self, at: int, address_size: int) -> AbbreviationTable:
        if (at, address_size) not in self._tables:
            table = AbbreviationTable(self.content("abbrev"), at, address_size)
            self._tables[at, address_size] = table
        return self._tables[at, address_size]

    def content(self, name: str) -> bytes:
        """All of `.debug_NAME`."""
        if name not in self._contents:
            section = self.sections.get(f".debug_{name}{self.suffix}")
            self._contents[name] = self.elf.read(section) if section else b""
        return self._contents[name]

    def units(self, name: str = "info") -> Iterator[DwarfUnit]:
        """The units of `.debug_NAME`. Those in `.dwo` files stand in for the ones that point to
        them."""
        if name != "info" and f".debug_{name}{self.suffix}" not in self.sections:
            return
        at = 0
        for index in itertools.count():
            size, units = self._kept.get((name, at)) or self._read_unit(name, at, index)
            if not size:
                return
            yield from units
            at += size

    def _read_unit(self, name: str, at: int, index: int) -> tuple[int, list[DwarfUnit]]:
        section = self.sections[f".debug_{name}{self.suffix}"]
        header = self.elf.read(section, at, 4)
        if not header:
            return 0, []
        size = 4 + self.elf.unpack("I", header, 0)[0]
        unit = DwarfUnit(self, self.elf.read(section, at, size), at, name)
        split = unit.split_file() if size <= LARGEST_SKELETON and not self.suffix else None
        units = list(DwarfFile(split, ".dwo").units()) if split else [unit]
        for each in units if split else ():
            each.split_index, each.skeleton = index, unit
        if self._kept_bytes < KEPT_BYTES:
            self._kept[name, at] = size, units
            self._kept_bytes += sum(len(each.data) for each in units)
        return size, units

    def entries_named(self, name: bytes) -> Iterator[Entry]:
        """The namespaces, classes and enums of that name, except for those inside functions."""
        for unit in self.units_with(name + b"\0"):
            yield from (entry for entry in unit.entries() if entry.name == name)

    def units_with(self, start: bytes) -> Iterator[DwarfUnit]:
        """The units that may use a name which starts with these bytes."""
        units = self.units_and_offsets(start)
        return (unit for unit, offsets in units if unit.may_use(start, offsets))

    def units_and_offsets(self, start: bytes) -> Iterator[tuple[DwarfUnit, list[bytes]]]:
        """Every unit, with the places of these bytes in its `.debug_str`, encoded."""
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
            yield unit, offsets


class DwarfUnit:
    def __init__(self, file: DwarfFile, data: bytes, offset: int, section: str = "info") -> None:
        self.file, self.data, self.offset = file, data, offset
        self.key = file.elf.path, section, offset
        # For a unit in a `.dwo` file: the unit that points to that file, and its number.
        self.skeleton: DwarfUnit | None = None
        self.split_index: int | None = None
        self._order: Any = "little" if file.elf.order == "<" else "big"
        (self._version,) = file.elf.unpack("H", data, 4)
        if self._version == 5:
            kind, self.address_size, table_at = file.elf.unpack("BBI", data, 6)
            self.root_at = 12 + EXTRA_HEADER.get(kind, 0)
            self.is_type_unit = kind in TYPE_UNIT_KINDS
        elif self._version in (3, 4):
            table_at, self.address_size = file.elf.unpack("IB", data, 6)
            self.is_type_unit = section == "types"
            self.root_at = 11 + 12 * self.is_type_unit
        else:
            raise ValueError("this version of DWARF is not read")
        # Those of a type unit, whose header ends with them.
        self.signature, self.type_at = (
            file.elf.unpack("QI", data, self.root_at - 12) if self.is_type_unit else (0, 0)
        )
        self._table = file.abbreviations(table_at, self.address_size)
        self._string_offsets: bytes | None = None

    def encode(self, number: int, size: int = 4) -> bytes:
        return number.to_bytes(size, self._order)

    def decode(self, data: bytes) -> int:
        return int.from_bytes(data, self._order)

    def split_file(self) -> bytes | None:
        root = self.root()
        name = next((root[each] for each in DW_AT_DWO_NAMES if each in root), None)
        return name and os.path.join(self.text(root.get(DW_AT_COMP_DIR)), self.text(name))

    def may_use(self, start: bytes, offsets: list[bytes]) -> bool:
        """`offsets` are the places of `start` in `.debug_str`, encoded."""
        where = self.offsets_table() or self.data
        return start in self.data or any(offset in where for offset in offsets)

    def may_have_address(self, address: int) -> bool:
        encoded = self.encode(address, self.address_size)
        return encoded in (self._addresses or self.data)

    def indexed_address(self, index: int) -> int | None:
        data = self._addresses[index * self.address_size : (index + 1) * self.address_size]
        return self.decode(data) if data else None

    @functools.cached_property
    def _addresses(self) -> bytes:
        """The unit's part of `.debug_addr`. Before DWARF 5, its end is not known."""
        unit = self.skeleton or self
        root = unit.root()
        start = next((root[each][1] for each in DW_AT_ADDR_BASES if each in root), None)
        if start is None:
            return b""
        table = unit.file.content("addr")
        size = self.decode(table[start - 8 : start - 4]) - 4 if self._version == 5 else 1 << 16
        return table[start : start + size]

    def entries(self) -> Iterator[Entry]:
        """The named namespaces, classes and enums, except for those inside functions."""
        # The name of each open scope, which may be empty. None stands for any other open entry.
        scopes: list[bytes | None] = []
        at = self.root_at
        while at < len(self.data):
            start = at
            code, at = read_leb128(self.data, at)
            if not code:
                del scopes[-1:]
                continue
            tag, has_children, _, size, _ = abbreviation = self.abbreviation(code)
            own = None if scopes else b""
            if tag in SCOPE_TAGS and None not in scopes:
                attributes, at = self.attributes_at(abbreviation, at)
                own = self.text(attributes.get(DW_AT_NAME))
                if own:
                    path = tuple(filter(None, scopes))
                    yield Entry(own, path, tag, attributes, self.offset + start, self.split_index)
            elif size is not None and not has_children:
                at += size
            else:
                attributes, at = self.attributes_at(abbreviation, at)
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
        for code, abbreviation in self.all_abbreviations().items():
            starts_with_name = abbreviation.attributes[:1] == [(DW_AT_NAME, DW_FORM_STRP)]
            if abbreviation.tag == DW_TAG_VARIABLE and starts_with_name:
                encoded = bytes([code] if code < 0x80 else [code & 0x7F | 0x80, code >> 7])
                for found in re.finditer(re.escape(encoded), self.data):
                    if self.decode(self.data[found.end() : found.end() + 4]) in offsets:
                        yield self.attributes_at(abbreviation, found.end())[0]

    def all_abbreviations(self) -> dict[int, Abbreviation]:
        while self._table.read_next():
            pass
        return self._table.by_code

    def root(self) -> dict[int, tuple[int, Any]]:
        return self.entry_at(self.root_at)

    def entry_at(self, at: int) -> dict[int, tuple[int, Any]]:
        code, at = read_leb128(self.data, at)
        return self.attributes_at(self.abbreviation(code), at)[0]

    def abbreviation(self, code: int) -> Abbreviation:
        while code not in self._table.by_code:
            if not self._table.read_next():
                raise ValueError("an abbreviation is missing")
        return self._table.by_code[code]

    def attributes_at(self, abbreviation: Abbreviation, at: int) -> tuple[dict[int, Any], int]:
        """The form and value of each attribute, and where they end."""
        data, sizes, attributes = self.data, self._table.sizes, {}
        for attribute, form in abbreviation.attributes:
            value: Any
            if form == DW_FORM_IMPLICIT_CONST:
                value = abbreviation.constants[attribute]
            elif form in sizes:
                value, at = (
                    int.from_bytes(data[at : at + sizes[form]], self._order),
                    at + sizes[form],
                )
            elif form in LEB128_FORMS:
                value, at = (read_signed_leb128 if form == DW_FORM_SDATA else read_leb128)(data, at)
            elif form == DW_FORM_STRING:
                value = text_at(data, at)
                at += len(value) + 1
            else:
                end = at + BLOCK_FORMS[form]
                size, at = (self.decode(data[at:end]), end) if end > at else read_leb128(data, at)
                value, at = data[at : at + size], at + size
            attributes[attribute] = form, value
        return attributes, at

    def offsets_table(self) -> bytes:
        """The unit's part of `.debug_str_offsets`."""
        if self._string_offsets is None:
            table = self.file.content("str_offsets")
            if self.file.suffix:
                table = table[8 if self._version == 5 else 0 :]
            elif table:
                start = self.root().get(DW_AT_STR_OFFSETS_BASE, (0, 0))[1]
                size = self.decode(table[start - 8 : start - 4]) - 4 if start else 0
                table = table[start : start + size]
            self._string_offsets = table
        return self._string_offsets

    def text(self, attribute: tuple[int, Any] | None) -> bytes:
        if attribute is None:
            return b""
        form, value = attribute
        if form in STRING_INDEX_FORMS:
            form = DW_FORM_STRP
            value = self.decode(self.offsets_table()[4 * value : 4 * value + 4])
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


def read_signed_leb128(data: bytes, at: int) -> tuple[int, int]:
    number, end = read_leb128(data, at)
    return number - (1 << 7 * (end - at) if data[end - 1] & 0x40 else 0), end
