"""Finds the type that the debug info gives an object, when the debugger's type is doubtful.

Neither debugger says which entry of the debug info a type came from. So the entry is found through
the variable that the object lies in, or else the value that led to it, or else by its name.
"""

from __future__ import annotations

import contextlib
import itertools
from typing import Iterable, Iterator

from ..debuggee.debug_facts import DebugFacts
from ..debuggee.dwarf import DW_TAG_VARIABLE
from ..debuggee.dwarf_tree import DW_TAG_FUNCTION, DW_TAG_PARAMETER, Die
from ..faults import Ambiguous, Fault
from ..names import abbreviates, base_name, is_unit_local, parse_name, without_functions
from .comparable import comparable
from .doubts import is_doubtful, is_named_uniquely, needs_exact_type, outline_of, set_doubt
from .dwarf_types import LOCAL_SCOPE, DwarfType, DwarfTypes, dwarf_types_of, reading_dwarf
from .identity import EXAMINED_TYPES, distinct, linked_types, preferring
from .model import Program, Step, Type
from .typed_value import TypedValue

FOLLOWED_HOLDERS = 32


def with_exact_type(shown: TypedValue, holders: Iterable[TypedValue] = ()) -> TypedValue:
    """The value with a type that can be relied on. Raises `Ambiguous` if there is none.

    `holders` are the values of which it is a part or that point to it, the nearest first.
    """
    type, program = shown.type, shown.type.program
    if not needs_exact_type(type):
        return shown
    met: dict[str | None, dict[Type, None]] = program.caches["met types"]
    if type not in met.get(base_name(type.parsed), ()):
        for each in itertools.islice(linked_types(type, True), EXAMINED_TYPES):
            met.setdefault(base_name(each.parsed), {})[each] = None
    try:
        with reading_dwarf(type.name):
            exact = exact_type(shown, itertools.islice(holders, FOLLOWED_HOLDERS))
    except Ambiguous:
        if type in program.caches["ambiguous layouts"] or type.may_be_confused():
            raise
        # Only the form of the debug info is in doubt, and there is nothing better to go by.
        set_doubt(type, False)
        program.caches["layouts"].clear()
        program.warn_of_unchecked_types()
        return shown
    return TypedValue(exact, shown.address, shown.value, shown.format, shown.length)


def exact_type(shown: TypedValue, holders: Iterator[TypedValue]) -> Type:
    type, address = shown.type, shown.address and shown.type.program.memory.untagged(shown.address)
    found: list[Type] = []
    if address is not None and not type.program.memory.is_scratch(address):
        found = parts_like(shown, variables_around(type.program, address))
        found = found or parts_like(shown, object_of_holder(holders))
    if not found and type.kind in ("pointer", "reference"):
        return exact_type(TypedValue(type.target, None), iter(())).pointer()
    found = distinct(found or definitions_like(type))
    if len(found) > 1:
        raise Ambiguous(
            type.name,
            f"the program has {len(found)} different types of that name, and no variable shows "
            "which this is",
        )
    if not found:
        raise Ambiguous(type.name, "the debugger may have it wrong, and the script cannot find it")
    return found[0]


def entries_at(program: Program, address: int) -> tuple[DwarfTypes, list[Die]] | None:
    """The functions and static variables that start at an address in the program."""
    place = program.debug_facts_at(address)
    if place is None or not place[0].has_readable_types():
        return None
    types = dwarf_types_of(program, place[0])
    return types, types.index.starting_at(place[1])


def variables_around(program: Program, address: int) -> Iterator[tuple[Type, int]]:
    """The type and the address of the variable in which an address lies."""
    start = program.symbol_start(address)
    local = program.local_variable_at(address) if start is None else None
    found = entries_at(program, local.function if local else start or 0)
    if found is None:
        return
    types, dies = found
    if local:
        word = base_name(parse_name(program.function_name(local.function) or ""))
        dies = dies or (types.index.functions_named(word, local.name) if word else [])
        start, inner = local.address, (each for function in dies for each in function.descendants())
        variables = (each for each in inner if each.tag in (DW_TAG_VARIABLE, DW_TAG_PARAMETER))
        dies = [each for each in variables if types.index.name(each) == local.name]
    for die in dies:
        if die.tag != DW_TAG_FUNCTION:
            yield types.type_of(die, die.tree), start or 0


def object_of_holder(holders: Iterator[TypedValue]) -> Iterator[tuple[Type, int]]:
    holder = next(holders, None)
    if holder is None:
        return
    untagged = holder.type.program.memory.untagged
    with contextlib.suppress(Fault):
        type = holder.type if holder.type.is_exact else exact_type(holder, holders)
        if type.kind in ("pointer", "reference"):
            yield type.target.array(holder.length or 1), untagged(holder.number())
        elif holder.address is not None:
            yield type, untagged(holder.address)


def parts_like(shown: TypedValue, objects: Iterable[tuple[Type, int]]) -> list[Type]:
    """The types that these objects have at the value's address, and that the debugger may mean."""
    address = shown.type.program.memory.untagged(shown.address or 0)
    parts = [part for type, start in objects for part in parts_at(type, start, address)]
    alike = [part for part in parts if resembles(shown.type, part)]
    # A container may keep a smaller instance of its own template at the start of its raw bytes.
    inner = [
        each
        for part in alike
        if part.kind == "class"
        for each in itertools.islice(linked_types(part, False), 1, EXAMINED_TYPES)
        if resembles(shown.type, each)
    ]
    return likeliest(shown.type, alike + inner)


def parts_at(type: Type, start: int, address: int) -> Iterator[Type]:
    if not start <= address < start + max(type.size, 1):
        return
    if start == address:
        yield type
    if type.kind == "array" and type.target.size:
        yield from parts_at(type.target, address - (address - start) % type.target.size, address)
    for member in type.members:
        with contextlib.suppress(Fault):
            yield from parts_at(member.type, Step(type, member).address_from(start), address)


def resembles(doubtful: Type, exact: Type) -> bool:
    if doubtful.kind in ("pointer", "reference", "array"):
        return exact.kind in ("pointer", "reference", "array") and (
            (doubtful.kind == "array") == (exact.kind == "array")
        )
    return exact.kind == doubtful.kind and outline_of(doubtful).fits(exact.parsed)


def likeliest(doubtful: Type, candidates: list[Type]) -> list[Type]:
    if len(candidates) > 1:
        name = comparable(parse_name(without_functions(doubtful.name)), True)
        candidates = preferring(candidates, lambda each: each.size == doubtful.size)
        candidates = preferring(
            candidates, lambda it: abbreviates(name, comparable(it.parsed, True))
        )
    return candidates


def definitions_like(type: Type) -> list[Type]:
    """The definitions that the debugger's type may stand for, in any unit of its module."""
    known: dict[Type, list[Type]] = type.program.caches["definitions"]
    if type not in known:
        found = find_definitions(type, type.possible_modules())
        if not found and not type.is_complete():
            modules = type.program.all_debug_facts()
            found = find_definitions(type, [each for each in modules if each.has_readable_types()])
        known[type] = distinct(found)
    return known[type]


def find_definitions(type: Type, modules: list[DebugFacts]) -> list[Type]:
    is_unique = not is_unit_local(type.name) and is_named_uniquely(type.parsed)
    # An outline may fit several instances of a template.
    is_one_enough = is_unique and "<" not in type.name and not is_doubtful(type)
    found: list[Type] = []
    for facts in modules:
        defined, is_whole = dwarf_types_of(type.program, facts).search(
            outline_of(type), is_one_enough
        )
        if not is_whole and type.may_be_confused():
            raise Ambiguous(type.name, "too many units have a type of that name to search them all")
        found += [each for each in defined if each.size == type.size or not type.is_complete()]
    found = likeliest(type, found)
    if len(found) < 2 or not type.has_own_members():
        return found
    scopes = set(LOCAL_SCOPE.findall(type.name))
    found = preferring(found, lambda each: scopes <= getattr(each, "scopes", set()))
    if modules[0].has_gcc_type_units():
        return found
    return preferring(found, lambda each: is_described_as(each, type))


def has_exact_namesakes(type: Type) -> bool:
    """Whether its module may define different types with its name and size."""
    known: dict[Type, bool] = type.program.caches["namesakes"]
    if type not in known:
        known[type] = any(defines_twice(facts, type) for facts in type.possible_modules())
    return known[type]


def defines_twice(facts: DebugFacts, type: Type) -> bool:
    if not facts.may_define_twice(base_name(type.parsed) or "", type.size):
        return False
    with contextlib.suppress(Ambiguous), reading_dwarf(type.name):
        defined, is_whole = dwarf_types_of(type.program, facts).search(outline_of(type), False)
        alike = (each for each in defined if (each.parsed, each.size) == (type.parsed, type.size))
        return len(distinct(alike)) > 1 or not is_whole
    return True


def is_described_as(exact: Type, doubtful: Type) -> bool:
    """GDB finds the arguments of a pack by their names, so those are no evidence."""
    if isinstance(exact, DwarfType) and exact.has_argument_pack():
        return all(
            a.type.has_definition_of(b.type) for a, b in zip(exact.members, doubtful.members)
        )
    return exact.has_definition_of(doubtful)


def exact_class_of_method(program: Program, code_address: int) -> Type | None:
    """The class to which `this` points in the member function at an address."""
    with contextlib.suppress(Ambiguous), reading_dwarf(""):
        types, functions = entries_at(program, code_address) or (None, [])
        for function in functions:
            for this in function.tagged(DW_TAG_PARAMETER)[:1]:
                if types and types.index.name(this) == "this":
                    return types.type_of(this, this.tree).target
    return None


def exact_alignment(type: Type) -> int:
    """The debuggers overlook `alignas` on a member if clang compiled it."""
    alignment = type.alignment()
    while type.kind == "array":
        type = type.target
    # A class's size is a multiple of its alignment.
    if type.is_exact or type.kind != "class" or type.size % (2 * alignment):
        return alignment
    facts = type.debug_facts()
    if not facts or not facts.has_clang or not facts.has_readable_types():
        return alignment
    with reading_dwarf(type.name):
        first = dwarf_types_of(type.program, facts).search(outline_of(type), True)[0]
        found = [each for each in first if each.has_definition_of(type)] or definitions_like(type)
        return max([alignment, *(each.alignment() for each in found)])
