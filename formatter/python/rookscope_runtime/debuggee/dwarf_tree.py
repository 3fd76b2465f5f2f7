"""The entries of one unit as a tree, for reading a type exactly as the compiler described it."""

from __future__ import annotations

from typing import Any, Iterator

from .dwarf import (
    DW_AT_DECLARATION,
    DW_AT_LOCATION,
    DW_AT_NAME,
    DW_FORM_ADDR,
    DW_TAG_NAMESPACE,
    DW_TAG_VARIABLE,
    Abbreviation,
    DwarfUnit,
    read_leb128,
)

DW_TAG_ARRAY, DW_TAG_ENUM, DW_TAG_PARAMETER, DW_TAG_MEMBER = 0x01, 0x04, 0x05, 0x0D
DW_TAG_TYPEDEF, DW_TAG_VARIANT, DW_TAG_INHERITANCE, DW_TAG_SUBRANGE = 0x16, 0x19, 0x1C, 0x21
DW_TAG_BASE_TYPE, DW_TAG_CONST, DW_TAG_ENUMERATOR, DW_TAG_FUNCTION = 0x24, 0x26, 0x28, 0x2E
DW_TAG_TYPE_ARGUMENT, DW_TAG_VALUE_ARGUMENT, DW_TAG_VARIANT_PART = 0x2F, 0x30, 0x33
DW_TAG_TEMPLATE_ARGUMENT, DW_TAG_ARGUMENT_PACK = 0x4106, 0x4107
CLASS_TAGS = (0x02, 0x13, 0x17)
NAMED_TYPE_TAGS = (*CLASS_TAGS, DW_TAG_ENUM, DW_TAG_TYPEDEF)
ARGUMENT_TAGS = (DW_TAG_TYPE_ARGUMENT, DW_TAG_VALUE_ARGUMENT, DW_TAG_TEMPLATE_ARGUMENT)
DW_AT_LOW_PC, DW_AT_LANGUAGE = 0x11, 0x13
DW_FORM_SIGNATURE, DW_LANG_RUST = 0x20, 0x1C
DW_OP_ADDR, ADDRESS_INDEX_OPERATIONS = b"\x03", (b"\xa1", b"\xfb")


class Die:
    """An entry of the debug info. Its attributes are parsed when they are first needed."""

    __slots__ = ("_abbreviation", "_at", "_attributes", "children", "parent", "tag", "tree")

    def __init__(
        self, tree: UnitTree, abbreviation: Abbreviation, at: int, parent: Die | None
    ) -> None:
        self.tree, self.parent, self.tag = tree, parent, abbreviation.tag
        self.children: list[Die] = []
        self._abbreviation, self._at = abbreviation, at
        self._attributes: dict[int, tuple[int, Any]] | None = None

    @property
    def attributes(self) -> dict[int, tuple[int, Any]]:
        if self._attributes is None:
            self._attributes = self.tree.unit.attributes_at(self._abbreviation, self._at)[0]
        return self._attributes

    def get(self, attribute: int, default: Any = None) -> Any:
        return self.attributes.get(attribute, (0, default))[1]

    @property
    def own_name(self) -> str:
        return self.tree.unit.text(self.attributes.get(DW_AT_NAME)).decode(errors="replace")

    @property
    def is_declaration(self) -> bool:
        return DW_AT_DECLARATION in self.attributes

    def tagged(self, *tags: int) -> list[Die]:
        return [child for child in self.children if child.tag in tags]

    def template_arguments(self) -> list[Die]:
        """With the arguments of a pack in its place."""
        listed = self.tagged(*ARGUMENT_TAGS, DW_TAG_ARGUMENT_PACK)
        return [
            argument
            for each in listed
            for argument in (each.children if each.tag == DW_TAG_ARGUMENT_PACK else [each])
        ]

    def descendants(self) -> list[Die]:
        found = list(self.children)
        for each in found:
            found += each.children
        return found

    def address(self) -> int | None:
        """Where a function or a static variable starts in the file."""
        unit = self.tree.unit
        if self.tag == DW_TAG_FUNCTION:
            form, value = self.attributes.get(DW_AT_LOW_PC, (DW_FORM_ADDR, None))
            return value if form == DW_FORM_ADDR else unit.indexed_address(value)
        location = self.get(DW_AT_LOCATION)
        if not isinstance(location, bytes):
            return None
        if location[:1] in ADDRESS_INDEX_OPERATIONS:
            index, end = read_leb128(location, 1)
            return unit.indexed_address(index) if end == len(location) else None
        is_address = location[:1] == DW_OP_ADDR and len(location) == 1 + unit.address_size
        return unit.decode(location[1:]) if is_address else None


class UnitTree:
    """Is empty until `parse` has run. Every method may raise one of `FILE_ERRORS`."""

    def __init__(self, unit: DwarfUnit) -> None:
        self.unit = unit
        self.is_rust = unit.root().get(DW_AT_LANGUAGE, (0, 0))[1] == DW_LANG_RUST
        self.by_offset: dict[int, Die] = {}
        # Those of the type units that it refers to.
        self.signatures: set[int] = set()
        self._by_word: dict[str, list[Die]] | None = None
        self._by_address: dict[int | None, list[Die]] | None = None

    def parse(self) -> Iterator[Die]:
        """Builds the tree, and yields each entry that has children once they are all read."""
        unit, parent = self.unit, None
        data, at = unit.data, unit.root_at
        while at < len(data):
            start, code, at = at, data[at], at + 1
            if code > 0x7F:
                code, at = read_leb128(data, start)
            if not code:
                if parent:
                    yield parent
                    parent = parent.parent
                continue
            abbreviation = unit.abbreviation(code)
            die = self.by_offset[start] = Die(self, abbreviation, at, parent)
            if abbreviation.size is not None and not unit.file.has_signatures:
                at += abbreviation.size
            else:
                attributes, at = unit.attributes_at(abbreviation, at)
                self.signatures.update(
                    value for form, value in attributes.values() if form == DW_FORM_SIGNATURE
                )
            if parent:
                parent.children.append(die)
            if abbreviation.has_children:
                parent = die

    def types_named(self, word: str) -> list[Die]:
        """The classes, enums and typedefs whose name without scope and arguments is `word`."""
        if self._by_word is None:
            by_word: dict[str, list[Die]] = {}
            for die in self.by_offset.values():
                if die.tag in NAMED_TYPE_TAGS:
                    by_word.setdefault(die.own_name.split("<")[0], []).append(die)
            self._by_word = by_word
        return self._by_word.get(word, [])

    def starting_at(self, address: int) -> list[Die]:
        """The functions and static variables that start at this address in the file."""
        if self._by_address is None:
            by_address: dict[int | None, list[Die]] = {}
            for die in self.by_offset.values():
                if die.tag in (DW_TAG_FUNCTION, DW_TAG_VARIABLE):
                    by_address.setdefault(die.address(), []).append(die)
            self._by_address = by_address
        return self._by_address.get(address, [])


def is_named_scope(die: Die) -> bool:
    return die.tag in (*CLASS_TAGS, DW_TAG_ENUM, DW_TAG_NAMESPACE, DW_TAG_FUNCTION)
