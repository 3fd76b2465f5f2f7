"""Types that the script reads from the DWARF itself, where the debugger's may be wrong.

Such a type is an entry of the debug info, so no namesake can be taken for it. It has a `native`
only if the debugger has a type that is the same in every part; any other is shown by the script.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import re
from typing import Any, Iterator

from ..debuggee.debug_facts import DebugFacts
from ..debuggee.dwarf import (
    DW_AT_BYTE_SIZE,
    DW_AT_CONST_VALUE,
    DW_AT_MEMBER_LOCATION,
    DW_AT_TYPE,
    DW_TAG_VARIABLE,
    read_leb128,
)
from ..debuggee.dwarf_tree import (
    CLASS_TAGS,
    DW_TAG_ARGUMENT_PACK,
    DW_TAG_ARRAY,
    DW_TAG_BASE_TYPE,
    DW_TAG_ENUM,
    DW_TAG_ENUMERATOR,
    DW_TAG_INHERITANCE,
    DW_TAG_MEMBER,
    DW_TAG_TEMPLATE_ARGUMENT,
    DW_TAG_VALUE_ARGUMENT,
    DW_TAG_VARIANT,
    DW_TAG_VARIANT_PART,
    NAMED_TYPE_TAGS,
    Die,
    UnitTree,
)
from ..debuggee.elf import FILE_ERRORS
from ..faults import Ambiguous, corrupt
from ..names import (
    Name,
    base_name,
    class_words,
    is_unit_local,
    name_within,
    parse_name,
    without_functions,
)
from .doubts import Outline, can_stand_for, is_named_uniquely, outline_of
from .dwarf_names import (
    DW_AT_ENCODING,
    DW_ATE_BOOLEAN,
    DW_ATE_FLOAT,
    DW_TAG_FUNCTION_TYPE,
    DW_TAG_MEMBER_POINTER,
    DW_TAG_POINTER,
    DwarfNames,
    array_lengths,
    wrapped_to,
)
from .fundamentals import CHARACTER_NAMES, FUNDAMENTALS, INTEGER_NAMES
from .identity import belongs_with, distinct, plain_classes, preferring
from .model import Member, Program, Symbol, Type

DW_AT_BIT_OFFSET, DW_AT_BIT_SIZE, DW_AT_DISCR, DW_AT_DISCR_VALUE = 0x0C, 0x0D, 0x15, 0x16
DW_AT_ARTIFICIAL, DW_AT_VIRTUALITY = 0x34, 0x4C
DW_AT_DATA_BIT_OFFSET, DW_AT_ALIGNMENT = 0x6B, 0x88
DW_OP_CONSTU, DW_OP_LIT0 = 0x10, 0x30
DWARF_KINDS = {
    **dict.fromkeys(CLASS_TAGS, "class"),
    **dict.fromkeys((0x10, 0x42), "reference"),
    # The second is `nullptr_t`.
    **dict.fromkeys((DW_TAG_POINTER, 0x3B), "pointer"),
    DW_TAG_ENUM: "enum",
    DW_TAG_FUNCTION_TYPE: "function",
    DW_TAG_MEMBER_POINTER: "member_pointer",
}
ENCODING_KINDS = {
    DW_ATE_BOOLEAN: "bool",
    DW_ATE_FLOAT: "float",
    **dict.fromkeys((0x05, 0x06, 0x07, 0x08, 0x10), "int"),
}
# Reads the vtable pointer, subtracts a constant, and adds what is stored there to the address.
VIRTUAL_BASE_LOCATION = re.compile(b"\x12\x06(.+)\x1c\x06\x22", re.DOTALL)
LOCAL_SCOPE = re.compile(r"\(anonymous namespace\)|\w+(?=\([^()]*\)(?: const)?::)")
SEARCHED_BYTES_OF_TYPES = 16 << 20


@contextlib.contextmanager
def reading_dwarf(name: str) -> Iterator[None]:
    """Turns a failure to read the debug info into the fault that is shown for the value."""
    try:
        yield
    except (*FILE_ERRORS, RecursionError, TypeError) as error:
        raise Ambiguous(name, f"the script cannot read its debug info ({error})") from None


def dwarf_types_of(program: Program, facts: DebugFacts) -> DwarfTypes:
    known: dict[DebugFacts, DwarfTypes] = program.caches["DWARF types"]
    if facts not in known:
        known[facts] = DwarfTypes(program, facts)
    return known[facts]


class DwarfTypes:
    """The types of one module. Its methods are called inside `reading_dwarf`.

    A type has a home, which is the compile unit from which it was reached. A type unit is shared
    by all of them, and what it only declares may be another type in each.
    """

    def __init__(self, program: Program, facts: DebugFacts) -> None:
        self.program, self.facts, self.index = program, facts, facts.index()
        self.names = DwarfNames(self.index)
        self._types: dict[tuple[Die, UnitTree], Type] = {}
        self._searches: dict[tuple[Outline, bool], tuple[list[Type], bool]] = {}

    def type_of(self, die: Die, home: UnitTree) -> Type:
        """The type of a member, variable or pointer."""
        return self.type(self.index.inherited(die, DW_AT_TYPE), home)

    def type(self, entry: Die | None, home: UnitTree) -> Type:
        die, alias = self.names.stripped(entry)
        if die is None:
            return self.program.basic("void")
        key = die, home if die.tree.unit.is_type_unit else die.tree
        if key in self._types:
            return self._types[key]
        if die.tag == DW_TAG_ARRAY:
            array = self.type_of(die, home)
            for length in reversed(array_lengths(die)):
                array = array.array(length)
            self._types[key] = array
            return array
        is_nameless = die.tag in NAMED_TYPE_TAGS and not self.index.name(die)
        name = self.names.written(alias if is_nameless and alias else die)
        type = self._types[key] = DwarfType(self, die, key[1], name)
        if die.is_declaration and not type.size:
            found = distinct(self._definitions(type))
            if len(found) > 1:
                reason = f"the program has {len(found)} different definitions of it"
                type.known_ambiguity = Ambiguous(type.name, reason)
            elif found:
                self._types[key] = found[0]
        return self._types[key]

    def _definitions(self, declared: DwarfType) -> list[Type]:
        name = parse_name(declared.name)
        found = [
            each
            for each in self.near(name, declared.home, declared)
            if each.is_complete() and getattr(each, "scopes", None) == declared.scopes
        ]
        if found or declared.scopes:
            return found
        modules = sorted(self.program.all_debug_facts(), key=lambda each: each is not self.facts)
        for facts in (each for each in modules if each.confuses_debuggers()):
            types = dwarf_types_of(self.program, facts)
            # Where names have no arguments, the first that fits may be another instance.
            defined = types.search(
                outline_of(declared), "<" not in declared.name and is_named_uniquely(name)
            )[0]
            found = [
                it for it in defined if it.parsed == declared.parsed and not is_unit_local(it.name)
            ]
            if found:
                return found
        found = self.elsewhere(declared.name)
        return [each for each in found if each.is_complete() and not is_unit_local(each.name)]

    def near(self, name: Name, home: UnitTree, asker: Type) -> list[Type]:
        """The types of this name that a compile unit has."""
        word = base_name(name) or ""
        own, shared = home.types_named(word), self.index.in_type_units(word)
        used = [die for die in shared if self.index.is_used_by(home, die)]
        for dies in (own + used, shared):
            # Completing a declaration is what may have led here.
            is_wanted = (asker.is_complete() or not die.is_declaration for die in dies)
            named = [die for die in itertools.compress(dies, is_wanted) if self._has(die, name)]
            if named:
                return [self.type(die, home) for die in named]
        return []

    def _has(self, die: Die, name: Name) -> bool:
        written = parse_name(without_functions(self.names.qualified(die)))
        return name in (written, with_exact_integers(self.names, die, written))

    def elsewhere(self, spelling: str) -> list[Type]:
        """What the debugger finds, in this module if possible. It has an index of all units."""
        found = self.program.find_types(spelling, None)
        return preferring(found, lambda each: each.debug_facts() is self.facts)

    def search(self, outline: Outline, is_one_enough: bool) -> tuple[list[Type], bool]:
        """The definitions in any unit that have such a name, and whether those are all."""
        if (outline, is_one_enough) not in self._searches:
            self._searches[outline, is_one_enough] = self._search(outline, is_one_enough)
        return self._searches[outline, is_one_enough]

    def _search(self, outline: Outline, is_one_enough: bool) -> tuple[list[Type], bool]:
        word, in_arguments = outline.word, outline.in_arguments
        shared = self.index.in_type_units(word)
        # A unit need not have the name of a type that it takes from a type unit.
        units = self.index.file.units() if shared else self.index.units_naming(word, in_arguments)
        found: list[Type] = []
        left = SEARCHED_BYTES_OF_TYPES
        for unit in (each for each in units if not each.is_type_unit):
            left -= len(unit.data)
            if left < 0:
                return found, False
            home = self.index.tree(unit)
            used = (
                shared if is_one_enough else [d for d in shared if self.index.is_used_by(home, d)]
            )
            for die in home.types_named(word) + used:
                # A typedef counts only as the name of a class that has none of its own.
                name = "" if die.is_declaration else without_functions(self.names.written(die))
                if outline.fits(parse_name(name)):
                    found.append(self.type(die, home))
            if found and is_one_enough:
                break
        return found, True


def with_exact_integers(names: DwarfNames, die: Die, name: Name) -> Name:
    """A name does not show whether a character among its arguments is signed."""
    arguments = die.template_arguments()
    if name[0] != "name" or not name[3] or len(arguments) != len(name[3]):
        return name
    values = (
        names.integer(each) if it[0] == "int" else None for each, it in zip(arguments, name[3])
    )
    return (*name[:3], tuple(it if v is None else ("int", v) for v, it in zip(values, name[3])))


class DwarfType(Type):
    is_exact = True

    def __init__(self, types: DwarfTypes, die: Die, home: UnitTree, name: str) -> None:
        kind, size = DWARF_KINDS.get(die.tag, "other"), die.get(DW_AT_BYTE_SIZE, 0)
        if die.tag == DW_TAG_BASE_TYPE:
            # Rust's `()` is a base type of no size.
            kind = ENCODING_KINDS.get(die.get(DW_AT_ENCODING), "other") if size else "class"
            name = base_name(parse_name(name)) or name if size else name
        elif kind in ("pointer", "reference", "member_pointer") and not size:
            target = types.names.stripped(types.index.target(die, DW_AT_TYPE))[0]
            is_method = kind == "member_pointer" and target and target.tag == DW_TAG_FUNCTION_TYPE
            size = types.program.pointer_size * (2 if is_method else 1)
        super().__init__(types.program, kind, without_functions(name), size, None)
        # From here on, the property of that name gives it.
        del self.native
        self.types, self.die, self.home = types, die, home
        # The functions and anonymous namespaces in its name.
        self.scopes = frozenset(LOCAL_SCOPE.findall(name))
        self.signed = kind in ("int", "enum") and types.names.is_signed(die)
        self.is_character = kind == "int" and name in CHARACTER_NAMES
        self.has_variants = bool(die.tagged(DW_TAG_VARIANT_PART))
        self.known_ambiguity: Ambiguous | None = None
        self._arguments: list[Type] | None = None

    @functools.cached_property
    def native(self) -> Any:
        program = self.program
        if self.kind == "pointer":
            target = program.basic("void") if self.target.kind == "function" else self.target
            return target.pointer().native
        basic = program.basic(self.name) if self.name in FUNDAMENTALS else None
        if basic and (basic.size, basic.signed) == (self.size, self.signed or self.kind == "float"):
            return basic.native
        if self.kind == "int" and self.size in INTEGER_NAMES:
            is_wide = self.is_character and self.size == 4
            integer = program.integer(self.size, self.signed)
            return (program.basic("char32_t") if is_wide else integer).native
        if self.kind == "float" and self.size in (4, 8):
            return program.basic("float" if self.size == 4 else "double").native
        if self.kind == "reference" or self.has_variants or not self.is_complete():
            return None
        with contextlib.suppress(Ambiguous):
            met = program.caches["met types"].get(base_name(self.parsed), {})
            named = (each for name in [self.name] for each in program.find_types(name, None))
            candidates = itertools.chain(list(met), named)
            return next((each.native for each in candidates if can_stand_for(each, self)), None)
        return None

    def load_name(self) -> Name:
        with reading_dwarf(self.name):
            return with_exact_integers(self.types.names, self.die, parse_name(self.name))

    def load_target(self) -> Type:
        with reading_dwarf(self.name):
            return self.types.type_of(self.die, self.home)

    def load_members(self) -> list[Member]:
        dies = self.die.tagged(DW_TAG_INHERITANCE) + self.die.tagged(DW_TAG_MEMBER)
        with reading_dwarf(self.name):
            dies += [member for each in self._variants() for member in each.tagged(DW_TAG_MEMBER)]
            return [
                self._member(die)
                for die in dies
                if not die.is_declaration and DW_AT_ARTIFICIAL not in die.attributes
            ]

    def _member(self, die: Die) -> Member:
        type, bits = self.types.type_of(die, self.home), die.get(DW_AT_BIT_SIZE, 0)
        if type is self:
            raise ValueError("a class contains itself")
        if die.get(DW_AT_VIRTUALITY):
            return Member(type.name, type, None, 0, True)
        location = die.get(DW_AT_MEMBER_LOCATION, 0)
        # Before DWARF 4 it is an expression that adds the offset.
        offset = 8 * (read_leb128(location, 1)[0] if isinstance(location, bytes) else location)
        offset += die.get(DW_AT_DATA_BIT_OFFSET, 0)
        if DW_AT_BIT_OFFSET in die.attributes:
            # This one counts from the most significant bit.
            skipped = wrapped_to(die.get(DW_AT_BIT_OFFSET), 8, True)
            width = 8 * die.get(DW_AT_BYTE_SIZE, type.size)
            offset += width - skipped - bits if self.program.memory.little_endian else skipped
        is_base = die.tag == DW_TAG_INHERITANCE
        return Member(type.name if is_base else die.own_name, type, offset, bits, is_base)

    def _variants(self) -> list[Die]:
        parts = self.die.tagged(DW_TAG_VARIANT_PART)
        return [variant for part in parts for variant in part.tagged(DW_TAG_VARIANT)]

    def members_at(self, address: int) -> list[Member]:
        if not self.has_variants:
            return self.members
        with reading_dwarf(self.name):
            die = self.types.index.target(self.die.tagged(DW_TAG_VARIANT_PART)[0], DW_AT_DISCR)
            tag = self._member(die) if die else None
            start, size = ((tag.bit_offset or 0) // 8, tag.type.size) if tag else (0, 0)
            value = self.program.memory.integer(self.program.memory.read(address + start, size))
            by_value = {}
            for variant in self._variants():
                own = variant.get(DW_AT_DISCR_VALUE)
                own = self.program.memory.integer(own) if isinstance(own, bytes) else own
                by_value[None if own is None else own % (1 << 8 * size)] = variant
            live = by_value.get(value) or by_value.get(None)
            if live is None:
                raise corrupt(f"{value} stands for no variant")
            return [self._member(each) for each in live.tagged(DW_TAG_MEMBER)]

    def load_enumerators(self) -> dict[str, int]:
        with reading_dwarf(self.name):
            return enumerators_of(self.die, self.size, self.signed)

    def locate_virtual_base(self, base: Member, address: int) -> int | None:
        index = next(index for index, each in enumerate(self.members) if each is base)
        location = self.die.tagged(DW_TAG_INHERITANCE)[index].get(DW_AT_MEMBER_LOCATION)
        form = VIRTUAL_BASE_LOCATION.fullmatch(location) if isinstance(location, bytes) else None
        if form is None:
            return None
        operation, operand = form[1][0], form[1][1:]
        with reading_dwarf(self.name):
            distance = self.home.unit.decode(operand) if operand else operation - DW_OP_LIT0
            distance = read_leb128(operand, 0)[0] if operation == DW_OP_CONSTU else distance
        memory, slot = self.program.memory, self.program.read_pointer(address) - distance
        return address + memory.integer(memory.read(slot, self.program.pointer_size), signed=True)

    def declares_vtable(self) -> bool:
        with reading_dwarf(self.name):
            return any(each.own_name.startswith("_vptr") for each in self.die.tagged(DW_TAG_MEMBER))

    def is_complete(self) -> bool:
        return bool(self.size) or not self.die.is_declaration

    def ambiguity(self) -> Ambiguous | None:
        return self.known_ambiguity

    def debug_facts(self) -> DebugFacts:
        return self.types.facts

    def declared_alignment(self) -> int | None:
        """clang gives a class no alignment for that of a member."""
        with reading_dwarf(self.name):
            stored = [each for each in self.die.tagged(DW_TAG_MEMBER) if not each.is_declaration]
            own = self.die.get(DW_AT_ALIGNMENT, 0)
            return int(own or max((each.get(DW_AT_ALIGNMENT, 0) for each in stored), default=0))

    def has_argument_pack(self) -> bool:
        return bool(self.die.tagged(DW_TAG_ARGUMENT_PACK))

    def argument_types(self) -> list[Type]:
        if self._arguments is None:
            with reading_dwarf(self.name):
                self._arguments = [
                    self.types.type_of(each, self.home)
                    for each in self.die.template_arguments()
                    if each.tag != DW_TAG_TEMPLATE_ARGUMENT
                ]
        return self._arguments

    def constant_arguments(self) -> set[tuple[int | None, str]]:
        """The value of each, and the name of its type."""
        return {
            (self.types.names.integer(each), self.types.type_of(each, self.home).name)
            for each in self.die.template_arguments()
            if each.tag == DW_TAG_VALUE_ARGUMENT
        }

    def nested_type(self, name: str) -> Type | None:
        with reading_dwarf(self.name):
            for each in self.die.tagged(*NAMED_TYPE_TAGS):
                if each.own_name == name and not each.template_arguments():
                    return self.types.type(each, self.home)
        return None

    def static_member(self, name: str) -> Symbol | None:
        with reading_dwarf(self.name):
            for each in self.die.tagged(DW_TAG_MEMBER, DW_TAG_VARIABLE):
                value = self.types.names.integer(each) if each.own_name == name else None
                if value is not None and (type := self.types.type_of(each, self.home)).is_integer:
                    return Symbol(type, value)
            for each in self.die.tagged(DW_TAG_ENUM):
                if name in (enum := self.types.type(each, self.home)).enumerators:
                    return Symbol(enum, enum.enumerators[name])
        return None

    def types_named(self, prefix: str, name: Name) -> Iterator[list[Type]]:
        with reading_dwarf(self.name):
            wanted = name_within(prefix, name)
            found = self.types.near(wanted, self.home, self) if wanted[0] == "name" else []
            if found and self._may_mean_any_units(wanted, found[0]):
                defined = self.types.search(outline_of(found[0]), False)[0]
                found += [each for each in defined if each.parsed == wanted]
            if len(found) > 1:
                found = preferring(found, lambda each: belongs_with(each, self))
                found = preferring(found, lambda each: self.scopes == getattr(each, "scopes", 0))
                # GCC gives `Slot<3>` and `Slot<3ul>` one name.
                found = preferring(found, self._has_constants_of)
        yield found
        if not self.types.facts.confuses_debuggers() or not name[3:] or name[3] is None:
            yield from map(self.types.elsewhere, self.spellings_of(prefix, name))

    def _may_mean_any_units(self, name: Name, at_home: Type) -> bool:
        """An object of a class that all units share may point to another unit's `Impl`."""
        own = plain_classes(self, False)
        if any(getattr(each, "scopes", None) for each in (self, *own)):
            return False
        is_foreign = not class_words(name) <= class_words(self.parsed)
        return is_foreign and (is_unit_local(at_home.name) or not is_named_uniquely(name))

    def _has_constants_of(self, other: Type) -> bool:
        return isinstance(other, DwarfType) and (
            other.constant_arguments() <= self.constant_arguments()
        )


def enumerators_of(enum: Die, size: int, signed: bool) -> dict[str, int]:
    found = {}
    for each in enum.tagged(DW_TAG_ENUMERATOR):
        value = each.get(DW_AT_CONST_VALUE)
        value = each.tree.unit.decode(value) if isinstance(value, bytes) else value
        found[each.own_name] = wrapped_to(value, size, signed)
    return found
