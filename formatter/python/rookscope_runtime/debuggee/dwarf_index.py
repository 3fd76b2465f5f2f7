"""Finds the units of a module that are worth parsing, and follows references between them."""

from __future__ import annotations

import itertools
import re
from collections import deque
from typing import Any, Iterator

from .dwarf import DW_AT_NAME, DW_AT_SPECIFICATION, DwarfFile, DwarfUnit
from .dwarf_tree import CLASS_TAGS, DW_FORM_SIGNATURE, DW_TAG_FUNCTION, Die, UnitTree

DW_AT_ABSTRACT_ORIGIN, DW_AT_RANGES, DW_AT_SIGNATURE = 0x31, 0x55, 0x69
DW_FORM_REF_ADDR = 0x10
UNIT_REFERENCE_FORMS = range(0x11, 0x16)
# Parsing takes about a second for 4 MB.
LARGEST_PARSED = 48 << 20
SEARCHED_FOR_FUNCTIONS = 16 << 20
LONGEST_CHAIN = 8
SAMPLED_BYTES, SAMPLED_TEMPLATES = 1 << 18, 8
MOST_INSTANCES = 256


class DwarfIndex:
    """Every method may raise one of `FILE_ERRORS`."""

    def __init__(self, file: DwarfFile) -> None:
        self.file = file
        self._trees: dict[Any, UnitTree] = {}
        self._parsed_bytes = 0
        self._type_units: dict[int, DwarfUnit] | None = None
        self._type_units_by_word: dict[bytes, list[DwarfUnit]] = {}
        self._reached: dict[UnitTree, set[int]] = {}

    def tree(self, unit: DwarfUnit) -> UnitTree:
        if unit.key not in self._trees:
            if self._parsed_bytes + len(unit.data) > LARGEST_PARSED:
                raise ValueError("there is too much of it for a script")
            self._parsed_bytes += len(unit.data)
            tree = UnitTree(unit)
            deque(tree.parse(), maxlen=0)
            self._trees[unit.key] = tree
        return self._trees[unit.key]

    def starting_at(self, address: int) -> list[Die]:
        """The functions and static variables at an address in the file, in the first unit that
        has any."""
        for unit in self.file.units():
            if not unit.is_type_unit and unit.may_have_address(address):
                found = self.tree(unit).starting_at(address)
                if found:
                    return found
        return []

    def functions_named(self, word: str, variable: str) -> list[Die]:
        """The functions whose code is a list of ranges, so that `starting_at` misses them.

        Only units that may have this variable are searched, and none if they are too many.
        """
        named = {unit.key for unit in self.units_naming(word, frozenset())}
        units, left = [], SEARCHED_FOR_FUNCTIONS
        for unit in self.file.units_with(variable.encode(errors="replace") + b"\0"):
            if unit.key in named:
                units.append(unit)
                left -= len(unit.data)
            if left < 0:
                return []
        return [
            die
            for unit in units
            for die in self.tree(unit).by_offset.values()
            if die.tag == DW_TAG_FUNCTION
            and DW_AT_RANGES in die.attributes
            and self.name(die).split("<")[0] == word
        ]

    def units_naming(self, word: str, others: frozenset[str]) -> Iterator[DwarfUnit]:
        """The compile units that may have a type called `word`, with `others` in its arguments."""
        start, parts = word.encode(errors="replace"), [each.encode() for each in others]
        instance = re.compile(re.escape(start) + rb"(<[^\0]*)?\0")
        file, offsets = None, []
        for unit in self.file.units():
            if unit.file is not file:
                file = unit.file
                places = (
                    each.start()
                    for each in instance.finditer(file.content("str"))
                    if not each[1] or all(part in each[1] for part in parts)
                )
                offsets = list(map(unit.encode, itertools.islice(places, MOST_INSTANCES)))
            is_unknown = len(offsets) == MOST_INSTANCES
            if not unit.is_type_unit and (is_unknown or unit.may_use(start, offsets)):
                yield unit

    def type_units(self) -> dict[int, DwarfUnit]:
        if self._type_units is None:
            found = {}
            units = itertools.chain(self.file.units(), self.file.units("types"))
            for unit in units if self.file.has_signatures else ():
                if unit.is_type_unit:
                    found[unit.signature] = unit
                    name = unit.text(unit.entry_at(unit.type_at).get(DW_AT_NAME))
                    self._type_units_by_word.setdefault(name.split(b"<")[0], []).append(unit)
            self._type_units = found
        return self._type_units

    def in_type_units(self, word: str) -> list[Die]:
        self.type_units()
        units = self._type_units_by_word.get(word.encode(errors="replace"), [])
        return [self.tree(unit).by_offset[unit.type_at] for unit in units]

    def is_used_by(self, home: UnitTree, die: Die) -> bool:
        """Whether an entry is in a compile unit, or in a type unit to which that leads."""
        if not die.tree.unit.is_type_unit:
            return die.tree is home
        if home not in self._reached:
            queue, seen = list(home.signatures), set(home.signatures)
            for signature in queue:
                more = self.tree(self.type_units()[signature]).signatures - seen
                queue += more
                seen |= more
            self._reached[home] = seen
        return die.tree.unit.signature in self._reached[home]

    def target(self, die: Die, attribute: int) -> Die | None:
        """The entry to which an attribute refers."""
        if attribute not in die.attributes:
            return None
        form, value = die.attributes[attribute]
        if form in UNIT_REFERENCE_FORMS:
            return die.tree.by_offset[value]
        if form == DW_FORM_SIGNATURE:
            unit = self.type_units()[value]
            return self.tree(unit).by_offset[unit.type_at]
        for unit in die.tree.unit.file.units() if form == DW_FORM_REF_ADDR else ():
            if value < unit.offset + len(unit.data):
                return self.tree(unit).by_offset[value - unit.offset]
        raise ValueError("a reference leads out of the file")

    def chain(self, die: Die) -> list[Die]:
        """An entry, then those that it completes: its abstract origin and its declaration."""
        found = [die]
        for each in itertools.islice(found, LONGEST_CHAIN):
            earlier = self.target(each, DW_AT_ABSTRACT_ORIGIN)
            earlier = earlier or self.target(each, DW_AT_SPECIFICATION)
            found += [earlier] if earlier else []
        return found

    def inherited(self, die: Die, attribute: int) -> Die | None:
        """As `target`, for an attribute that may be in any entry of the chain."""
        return next(filter(None, (self.target(each, attribute) for each in self.chain(die))), None)

    def name(self, die: Die) -> str:
        return next(filter(None, (each.own_name for each in self.chain(die))), "")

    def has_simple_names(self) -> bool:
        """Whether the first templates have no arguments in their names, as clang's
        `-gsimple-template-names` has it. It keeps the arguments of a few."""
        names = itertools.islice(self._first_template_names(), SAMPLED_TEMPLATES)
        return any("<" not in name for name in names)

    def _first_template_names(self) -> Iterator[str]:
        left = SAMPLED_BYTES
        for unit in self.file.units():
            tree = UnitTree(unit)
            for die in () if tree.is_rust else tree.parse():
                if die.tag in CLASS_TAGS and die.template_arguments() and die.own_name:
                    yield die.own_name
                # An entry takes about 8 bytes.
                if 8 * len(tree.by_offset) > left:
                    return
            left -= len(unit.data)
            if left < 0:
                return
