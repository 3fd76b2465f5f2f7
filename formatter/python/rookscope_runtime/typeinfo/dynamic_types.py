"""The types that a function pointer, a `type_info` or a Rust vtable's symbols give away."""

from __future__ import annotations

import re

from ..debuggee.dwarf_tree import CLASS_TAGS, DW_TAG_FUNCTION, DW_TAG_TYPE_ARGUMENT, Die
from ..escaping import printable
from ..faults import Fault, failed
from ..names import last_group, parse_name, split_outside_brackets
from .dwarf_types import DwarfTypes, reading_dwarf
from .exact_types import entries_at
from .identity import distinct
from .model import Member, Program, Type

TYPE_INFO_PREFIX = "typeinfo for "
# A Rust vtable starts with the destructor, the size and the alignment. The methods follow.
TYPE_ID_SLOTS = {"core::any::Any": 3, "core::error::Error": 7}
TYPE_ID_FUNCTION = re.compile(r"<(.*) as [\w:]+>::type_id")
CRATE_HASH = re.compile(r"\[[0-9a-f]{8,16}\]")


class UndescribedType(Type):
    """A class of which only the name is known. A layout can still apply to it."""

    is_exact = True

    def __init__(self, program: Program, name: str, holder: Type) -> None:
        super().__init__(program, "class", name, 0, None)
        self.debug_facts = holder.debug_facts  # type: ignore[method-assign]

    def is_complete(self) -> bool:
        return False

    def members_at(self, address: int) -> list[Member]:
        raise failed(f"the debug info only declares '{printable(self.name)}'")


def untold(word: int, reason: str) -> Fault:
    return failed(f"{word:#x} does not tell the type: {printable(reason)}")


def only_function_at(program: Program, address: int) -> tuple[DwarfTypes, Die] | None:
    """None if the script cannot read the debug info of that module."""
    place = program.debug_facts_at(address)
    if place and place[0].count_functions_at(place[1]) > 1:
        raise untold(address, "identical functions were merged")
    found = entries_at(program, address)
    if found is None:
        return None
    for die in found[1]:
        if die.tag == DW_TAG_FUNCTION:
            return found[0], die
    raise untold(address, "no function with debug info starts there")


def function_name(program: Program, address: int) -> list[str]:
    """The parts of the name that the debugger gives a function, without its parameters."""
    name = program.symbol_name(address)
    if name is None:
        raise untold(address, "no function starts there")
    name = name[: -len(" const")] if name.endswith(") const") else name
    return split_outside_brackets(name[: last_group(name)] if name.endswith(")") else name, "::")


def only_one(found: list[Type], name: str, word: int) -> Type:
    found = distinct(found)
    if len(found) != 1:
        raise untold(word, f"the debugger has {len(found) or 'no'} types called '{name}'")
    return found[0]


def declaring_class(types: DwarfTypes, function: Die, address: int) -> Die:
    owner = types.names.stripped(types.index.chain(function)[-1].parent)[0]
    if owner is None or owner.tag not in CLASS_TAGS:
        raise untold(address, f"'{types.index.name(function)}' is in no class")
    return owner


def function_class(program: Program, address: int) -> Type:
    with reading_dwarf("a function's class"):
        found = only_function_at(program, address)
        if found:
            return found[0].type(declaring_class(*found, address), found[1].tree)
    name = "::".join(function_name(program, address)[:-1])
    return only_one(program.find_types(name, None), name, address)


def function_argument(program: Program, position: int, address: int) -> Type:
    with reading_dwarf("a function's template argument"):
        found = only_function_at(program, address)
        if found is None:
            raise untold(address, "the script cannot read the function's debug info")
        types, function = found
        lists = (each.template_arguments() for each in types.index.chain(function))
        arguments = next(filter(None, lists), None)
        arguments = arguments or declaring_class(types, function, address).template_arguments()
        if position >= len(arguments) or arguments[position].tag != DW_TAG_TYPE_ARGUMENT:
            raise untold(address, f"the function has no type as template argument {position}")
        return types.type_of(arguments[position], function.tree)


def function_instance(program: Program, template: str, address: int) -> Type:
    with reading_dwarf(template):
        found = only_function_at(program, address)
        own = found[0].index.name(found[1]) if found else function_name(program, address)[-1]
        if not own.endswith(">"):
            raise untold(address, f"'{own}' has no template arguments")
        name = template + own[own.index("<") :]
        near = found and found[0].near(parse_name(name), found[1].tree, program.basic("void"))
    return only_one(near or program.find_types(name, None), name, address)


def type_info_type(holder: Type, address: int) -> Type:
    program, symbol = holder.program, holder.program.symbol_name(address) or ""
    # LLDB does not demangle a name with a version, which the program's copy of a type_info has.
    symbol = re.sub(r"^_ZTISt\d+(\w+)@", TYPE_INFO_PREFIX + r"std::\1@", symbol)
    if not symbol.startswith(TYPE_INFO_PREFIX):
        raise untold(address, "it is no type_info")
    name = symbol[len(TYPE_INFO_PREFIX) :].split("@")[0]
    bare = re.sub(r"( const)?\*+$", "", name)
    type = program.fundamental(bare) or described_or_not(holder, bare, address)
    for _ in range(name[len(bare) :].count("*")):
        type = type.pointer()
    return type


def described_or_not(holder: Type, name: str, word: int) -> Type:
    found = [each for each in holder.program.find_types(name, None) if each.is_complete()]
    return only_one(found, name, word) if found else UndescribedType(holder.program, name, holder)


def type_from_vtable_symbols(holder: Type, vtable: int) -> Type | None:
    """For a `dyn Any` or `dyn Error` from Rust's precompiled library, which describes no vtables.

    Each has a function that gives the type's ID, so no two are merged.
    """
    program, trait = holder.program, re.search(r"dyn ([\w:]+)", holder.name)
    if not trait or trait[1] not in TYPE_ID_SLOTS:
        return None
    function = program.read_pointer(vtable + TYPE_ID_SLOTS[trait[1]] * program.pointer_size)
    named = TYPE_ID_FUNCTION.fullmatch(CRATE_HASH.sub("", program.symbol_name(function) or ""))
    if not named or named[1] == "T":
        return None
    # A type inside a method is called `<Self as Trait>::method::Name`, which no pattern matches.
    parts = split_outside_brackets(named[1], "::")
    type = described_or_not(holder, "::".join(parts[parts[0].startswith("<") :]), vtable)
    size = program.read_pointer(vtable + program.pointer_size)
    return type if type.size == size or not type.is_complete() else None
