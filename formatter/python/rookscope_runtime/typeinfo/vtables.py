"""Finds the type of an object from its vtable, where a debugger's own answer could be wrong."""

from __future__ import annotations

import re

from ..escaping import printable
from ..faults import Ambiguous, Unreadable, failed
from ..names import is_unit_local, parse_name, without_functions
from .doubts import bare_name, is_doubtful
from .dynamic_types import TYPE_ID_SLOTS, type_from_vtable_symbols
from .exact_types import exact_class_of_method
from .identity import distinct, only_type_named
from .model import Program, Type

EXAMINED_SLOTS = 32
LISTED_TYPES = 4


def whole_object_at(static: Type, address: int) -> tuple[Type, int]:
    """The whole object of which the polymorphic class at `address` is a part, and its address."""
    program = static.program
    vtable = program.read_pointer(address)
    # By static type and vtable: the class of the whole object, and the offset to it.
    known: dict[tuple[Type, int], tuple[Type, int]] = program.caches["dynamic types"]
    if (static, vtable) not in known:
        if program.memory.is_scratch(address):
            return static, address
        # A zero vtable pointer is normal in a mapped file.
        found = dynamic_type(static, address, vtable) if vtable else None
        if not found or not derives_from(found[0], static):
            found = static, address
        known[static, vtable] = found[0], found[1] - address
    whole, offset = known[static, vtable]
    return whole, address + offset


def derives_from(type: Type, base: Type) -> bool:
    return any(base.same(each) for each, _ in type.ancestry())


def dynamic_type(static: Type, address: int, vtable: int) -> tuple[Type, int] | None:
    """Finds the class and the address of the whole object.

    A debugger looks the class up by the name of the vtable's symbol and takes the first of that
    name, so its answer is used only where there can be no other.
    """
    program = static.program
    name = program.class_of_vtable(vtable)
    if name is None:
        return debuggers_answer(static, address)
    try:
        # The Itanium ABI has the offset to the whole object and the RTTI before the functions.
        offset = program.memory.read(vtable - 2 * program.pointer_size, program.pointer_size)
        start = address + program.memory.integer(offset, signed=True)
        has_rtti = program.read_pointer(vtable - program.pointer_size)
        primary = program.read_pointer(start)
    except Unreadable:
        return debuggers_answer(static, address)
    # clang merges equal vtables of a unit's own classes, and keeps the symbol of only one.
    is_unproven = is_unit_local(name) and not class_with_methods(program, name, primary)
    if not has_rtti and (is_unproven or is_merged(program, primary)):
        program.warn(
            f"rookscope: the class of the {printable(static.name)} at {address:#x} is ambiguous: "
            "several classes may share its vtable, so it is shown as its static type"
        )
        return None
    found = None if is_unit_local(name) else debuggers_answer(static, address)
    if found and not (has_name(found[0], name) and derives_from(found[0], static)):
        found = None
    if found and program.is_in_module_of(found[0], vtable) and not is_doubtful(found[0]):
        return found
    whole = class_with_methods(program, name, primary)
    if whole and whole.is_exact:
        return whole, start
    if static.is_exact and static.parsed == parse_name(without_functions(name)):
        return None
    if is_unit_local(name):
        require_own_definition(program, name, primary)
    whole = whole or (found and found[0]) or class_named(static, name)
    return (whole, start) if whole else None


def has_name(type: Type, demangled: str) -> bool:
    """Asked for `Node`, LLDB may give `detail::Node`. Template arguments are spelled in too many
    ways to compare."""
    names = [bare_name(parse_name(each)) for each in (type.name, demangled)]
    return bool(names[0] == names[1]) and not is_unit_local(type.name)


def debuggers_answer(static: Type, address: int) -> tuple[Type, int] | None:
    return None if static.native is None else static.program.find_dynamic_type(static, address)


def require_own_definition(program: Program, name: str, vtable: int) -> None:
    """With type units, a unit only declares its own class, and a debugger completes it by name."""
    place = program.debug_facts_at(vtable - 2 * program.pointer_size)
    count = place[0].count_vtables_named_as(place[1]) if place else 0
    if place and count > 1 and place[0].has_type_units():
        raise Ambiguous(name, f"the program has {count} different types of that name")


def is_merged(program: Program, vtable: int) -> bool:
    place = program.debug_facts_at(vtable - 2 * program.pointer_size)
    return bool(place and len(place[0].vtable_symbols_at(place[1])) > 1)


def class_with_methods(program: Program, name: str, vtable: int) -> Type | None:
    """The type of `this` in one of the class's own virtual functions is certainly the class."""
    wanted = parse_name(without_functions(name))
    try:
        for slot in range(EXAMINED_SLOTS):
            function = program.read_pointer(vtable + slot * program.pointer_size)
            if not function:
                # The offset to the whole object, with which the next class's vtable starts.
                break
            this = program.type_of_this(function)
            if this and (is_doubtful(this) or not this.members):
                this = exact_class_of_method(program, function) or this
            if this and parse_name(without_functions(this.name)) == wanted:
                return this
    except Unreadable:
        pass
    return None


def class_named(static: Type, name: str) -> Type | None:
    named = static.program.find_types(name, None)
    derived = distinct(each for each in named if derives_from(each, static))
    if len(derived) > 1:
        raise Ambiguous(name, f"the program has {len(derived)} different types of that name")
    return derived[0] if derived else None


def type_behind_trait(holder: Type, vtable: int) -> Type:
    """The type for which a Rust vtable was made. `holder` is the `&dyn Trait` or the like."""
    program = holder.program
    vtable = program.memory.untagged(vtable)
    # A vtable holds the destructor, the size and the alignment, and then the methods.
    slots = [vtable + index * program.pointer_size for index in range(4)]
    size = program.read_pointer(slots[1])
    known: dict[tuple[Type, int], list[str]] = program.caches["types of trait objects"]
    if (holder, vtable) not in known:
        known[holder, vtable] = types_with_vtable(holder, vtable, size)
    names = known[holder, vtable]
    if len(names) > 1:
        listed = printable(" and ".join(names[:LISTED_TYPES]))
        raise failed(
            f"the type is ambiguous: the optimiser may have merged the vtables of {listed}"
        )
    by_symbols = None if names else type_from_vtable_symbols(holder, vtable)
    if by_symbols:
        return by_symbols
    receivers = (program.first_parameter(program.read_pointer(slots[index])) for index in (0, 3))
    for receiver in receivers:
        if not receiver or receiver.kind not in ("pointer", "reference"):
            continue
        # The optimiser also merges functions, so the receiver may be another type.
        type = receiver.target
        if type.size == size and (not names or type.is_named(parse_name(names[0]))):
            return type
    named = rust_type(program, names[0]) if names else None
    if named is None or named.size != size:
        raise failed(f"the debug info has no type for the vtable at {vtable:#x}")
    return named


def types_with_vtable(holder: Type, vtable: int, size: int) -> list[str]:
    """The names of the types whose vtable this may be, as far as the debug info says."""
    place = holder.program.debug_facts_at(vtable)
    vtables = place[0].rust_vtables() if place else []
    names = {each.type for each in vtables if place and each.address == place[1]}
    # A vtable with a function that gives the type's ID is like no other.
    traits = [it for it in re.findall(r"[\w:]+", holder.name) if it not in TYPE_ID_SLOTS]
    for each in vtables if names else ():
        if each.address is None and each.trait.split("<")[0] in traits:
            type = rust_type(holder.program, each.type)
            if type is None or type.size == size:
                names.add(each.type)
    return sorted(names)


def rust_type(program: Program, name: str) -> Type | None:
    # Rust's `char` is not C's.
    return program.fundamental("char32_t" if name == "char" else name) or only_type_named(
        program, name
    )
