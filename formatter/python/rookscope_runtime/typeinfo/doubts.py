"""Which of the debugger's types cannot be relied on."""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple

from ..faults import Ambiguous
from ..names import Name, base_name, class_words, parse_name, unscoped_words, without_functions
from .identity import plain_classes
from .model import Type
from .patterns import match_pattern


class Outline(NamedTuple):
    """What the compiler's name for a type surely has of the debugger's. A debugger may lose
    arguments, make them `void`, or write a number as an enumerator."""

    word: str
    in_scopes: frozenset[str]
    in_arguments: frozenset[str]

    def fits(self, name: Name) -> bool:
        is_named = base_name(name) == self.word
        return is_named and self.in_scopes | self.in_arguments <= class_words(name)


def outline_of(type: Type) -> Outline:
    name = parse_name(without_functions(type.name))
    enums = [
        each for each in plain_classes(type, False) if each.kind == "enum" and each is not type
    ]
    unsure = {word for each in enums for word in (*each.enumerators, *class_words(each.parsed))}
    in_scopes, in_arguments = (class_words(part) - unsure for part in (name[1:2], name[3:]))
    return Outline(base_name(name) or "", in_scopes, in_arguments)


def is_doubtful(type: Type) -> bool:
    """Whether the debugger may have this type wrong, and the script can read the right one."""
    known: dict[Type, bool] = type.program.caches["doubtful"]
    if type not in known:
        known[type] = False
        if not type.is_exact and type.native is not None and type.kind in ("class", "enum"):
            modules = type.possible_modules()
            is_misread = any(facts.confuses_debuggers() for facts in modules)
            known[type] = is_misread or bool(modules and type.may_be_confused())
    return known[type]


def needs_exact_type(type: Type) -> bool:
    """Whether the script shows values of this type, and must first find out what it really is."""
    known: dict[Type, bool] = type.program.caches["needs exact type"]
    if type not in known:
        is_shown = not type.is_exact and (
            may_have_layout(type) or type.is_likely_wrong() or has_lost_parts(type)
        )
        known[type] = is_shown and is_doubtful(type)
    return known[type]


def set_doubt(type: Type, is_in_doubt: bool) -> None:
    """Overrules the first judgement of a type."""
    for cache in ("doubtful", "needs exact type"):
        type.program.caches[cache][type] = is_in_doubt


def has_lost_parts(type: Type) -> bool:
    """With GCC's type units, a debugger may lack the definition of a member, and so its size."""
    facts = type.debug_facts() if type.kind == "class" and type.is_complete() else None
    if not facts or not facts.has_gcc_type_units():
        return False
    parts = stored_parts(type, with_targets=False)
    return any(not it.is_complete() or it.native is None or may_be_emptied(it) for it in parts)


def may_be_emptied(type: Type) -> bool:
    """GDB may lose the members of a local class, whose name has no scope."""
    return type.kind == "class" and not type.members and "::" not in type.name


def may_have_layout(type: Type) -> bool:
    """Template arguments are not compared, since they may be what the debugger has wrong."""
    for base, _ in type.ancestry() if type.kind in ("class", "enum") else ():
        for pattern in type.program.catalog.patterns_for(base.parsed):
            wanted, own = bare_name(pattern.name), bare_name(base.parsed)
            if wanted == own or match_pattern(wanted, own, base, False) is not None:
                return True
    return False


def bare_name(name: Any) -> Any:
    return ("name", bare_name(name[1]), name[2], None) if name and name[0] == "name" else name


def is_named_uniquely(name: Name) -> bool:
    """Whether all its classes are in namespaces, where C++ allows one type of each name."""
    return not unscoped_words(name)


def stored_parts(type: Type, with_targets: bool) -> Iterator[Type]:
    """The type, its bases, members and elements at any depth, and what its pointers lead to."""
    queue, seen = [type], {type}
    for part in queue:
        yield part
        if with_targets and part.kind in ("pointer", "reference"):
            yield part.target
        inner = [part.target] if part.kind == "array" else [each.type for each in part.members]
        queue += [each for each in dict.fromkeys(inner) if each not in seen]
        seen.update(inner)


def can_stand_for(native: Type, exact: Type) -> bool:
    """Whether the debugger, given a value of its own type, would show just what `exact` has."""
    if native.native is None or native.size != exact.size or not native.has_definition_of(exact):
        return False
    if native.is_shown_wrongly() or not has_parts_of(native, exact):
        return False
    # The debugger would hand such a part back to the script without saying where it came from.
    return not any(map(may_need_exact_type, stored_parts(native, with_targets=True)))


def may_need_exact_type(type: Type) -> bool:
    """As `needs_exact_type`, and also if binding its layout may yet raise a doubt."""
    try:
        if may_have_layout(type):
            type.require_unambiguous()
            for base, _ in type.ancestry():
                base.require_sure_names()
    except Ambiguous:
        return True
    return needs_exact_type(type)


def has_parts_of(native: Type, exact: Type) -> bool:
    """Stricter than `has_definition_of`, to which a class without members is like any other."""
    if native.kind == exact.kind == "array":
        return has_parts_of(native.target, exact.target)
    shapes = [
        (each.kind, each.size, each.signed, each.enumerators, [m[2:] for m in each.members])
        for each in (native, exact)
    ]
    pairs = zip(native.members, exact.members)
    return shapes[0] == shapes[1] and all(has_parts_of(a.type, b.type) for a, b in pairs)
