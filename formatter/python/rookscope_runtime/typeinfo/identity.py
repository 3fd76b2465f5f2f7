"""Chooses among types that share a name.

Two source files, functions or libraries may each have their own `Item`, and then also their own
`Node<Item>`. A layout means the one that belongs to the object being shown.
"""

from __future__ import annotations

import itertools
from typing import Callable, Iterable, Iterator

from ..faults import Ambiguous
from .model import INDIRECT_KINDS, Program, Type

EXAMINED_TYPES = 64


def linked_types(start: Type, through_members: bool) -> Iterator[Type]:
    """`start`, then the types that its template arguments and members lead to, nearest first."""
    queue, seen = [start], {start}
    for type in queue:
        yield type
        linked = type.argument_types()
        if type.kind in INDIRECT_KINDS:
            linked = [type.target]
        elif through_members:
            linked = linked + [member.type for member in type.members]
        queue.extend(each for each in dict.fromkeys(linked) if each not in seen)
        seen.update(linked)


def plain_classes(start: Type, through_members: bool) -> list[Type]:
    """Those linked types that are classes or enums with a name, and are not templates."""
    linked = itertools.islice(linked_types(start, through_members), EXAMINED_TYPES)
    return [
        type
        for type in linked
        if type.kind in ("class", "enum") and type.parsed[0] == "name" and "<" not in type.name
    ]


def belongs_with(candidate: Type, owner: Type) -> bool:
    """Whether `candidate` uses the same types as `owner` wherever the two use one name."""
    own = plain_classes(owner, False)
    if not own:
        return True
    # A template's arguments settle the matter, and cost less to look at than its members.
    for through_members in (False, True):
        # The nearest of each name counts, since a class may have its namesake as a member or base.
        nearest = {
            used.parsed: used for used in reversed(plain_classes(candidate, through_members))
        }
        verdicts = [
            any(used.same(each) for each in own if each.parsed == name)
            for name, used in nearest.items()
            if any(each.parsed == name for each in own)
        ]
        if verdicts:
            return all(verdicts)
    return True


def distinct(types: Iterable[Type]) -> list[Type]:
    """One type for each different definition. Declarations count only if there is no definition."""
    given = list(dict.fromkeys(types))
    if len(given) < 2:
        return given
    found: list[Type] = []
    for type in [each for each in given if each.is_complete()] or given:
        if not any(type.has_definition_of(each) for each in found):
            found.append(type)
    return found


def preferring(types: list[Type], test: Callable[[Type], bool]) -> list[Type]:
    """Those that pass the test, or all if none does."""
    return [each for each in types if test(each)] or types


def choose_for(owner: Type, candidates: list[Type]) -> Type | None:
    """The one candidate that a member function of `owner` can mean."""
    fitting = distinct(each for each in candidates if belongs_with(each, owner))
    if len(fitting) > 1:
        raise Ambiguous(
            fitting[0].name, f"the program has {len(fitting)} different types of that name"
        )
    if candidates and not fitting:
        raise Ambiguous(
            candidates[0].name, "the debugger gives only one that belongs to another unit"
        )
    return fitting[0] if fitting else None


def only_type_named(program: Program, spelling: str) -> Type | None:
    """None if there is no such type, or if there are several different ones."""
    found = distinct(program.find_types(spelling, None))
    return found[0] if len(found) == 1 else None
