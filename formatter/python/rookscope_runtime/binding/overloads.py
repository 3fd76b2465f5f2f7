"""Chooses among the overloads of a function by the types of the arguments, as C++ does."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

from ..faults import BindError, most_telling
from ..typeinfo.model import Type
from .code_builder import Term
from .operators import path_to_base

# The cost of passing an argument. The overload with the least sum wins. A parameter with no type
# has the highest cost, so it takes only what the others do not.
EXACT, PROMOTION, CONVERSION, UNTYPED = range(4)


class OverloadCandidate(NamedTuple):
    """An overload that accepts the arguments, as far as the debug info can tell."""

    cost: int
    types: list[Type]
    # Why the type of a parameter was not found. That parameter is taken to fit exactly.
    unknown: BindError | None
    optional: bool
    body: Any


def behave_alike(a: Type, b: Type) -> bool:
    """Whether two types are the same, with `long` and `long long` of one size counted as one."""
    if a.kind != b.kind:
        return False
    if a.kind == "pointer":
        return behave_alike(a.target, b.target)
    if a.kind == "int":
        return (a.size, a.signed, a.is_character) == (b.size, b.signed, b.is_character)
    return a.same(b) if a.kind in ("class", "enum", "array") else a.size == b.size


def cost_of_passing(value: Term, to: Type) -> int | None:
    """None if C++ has no implicit conversion."""
    source = value.type.target.pointer() if value.type.kind == "array" else value.type
    if behave_alike(source, to):
        return EXACT
    if to.kind == "pointer":
        converts = value.constant == 0 or (
            source.kind == "pointer"
            and (to.target.kind == "void" or path_to_base(source.target, to.target) is not None)
        )
    elif to.kind == "class":
        converts = path_to_base(source, to) is not None
    elif source.kind == to.kind == "float" and source.size < to.size == 8:
        return PROMOTION
    elif source.is_integer and (to.kind, to.size, to.signed) == ("int", 4, True):
        return PROMOTION if source.size < 4 or source.kind == "enum" else CONVERSION
    else:
        converts = source.is_scalar if to.kind == "bool" else source.is_number and to.kind != "enum"
    return CONVERSION if converts else None


def overload_candidate(
    overload: list[Any], arguments: list[Term], type_of: Callable[[Any], Type]
) -> OverloadCandidate | None:
    names, optional, body = overload
    cost, types, unknown = 0, [], None
    for name, argument in zip(names, arguments):
        if name is None:
            cost += UNTYPED
            continue
        try:
            types.append(type_of(name))
        except BindError as error:
            unknown = error
            continue
        more = cost_of_passing(argument, types[-1])
        if more is None:
            return None
        cost += more
    return OverloadCandidate(cost, types, unknown, optional, body)


def call_overloaded(
    overloads: list[list[Any]],
    arguments: list[Term],
    type_of: Callable[[Any], Type],
    bind: Callable[[Any], Term],
) -> Term:
    found = (overload_candidate(overload, arguments, type_of) for overload in overloads)
    candidates = sorted(filter(None, found), key=lambda each: (each.cost, bool(each.unknown)))
    errors = []
    for position, best in enumerate(candidates):
        try:
            result = bind(best.body)
        except BindError as error:
            if not (best.optional or best.unknown):
                raise
            errors.append(error)
            continue
        if any(is_rival(other, best, result, bind) for other in candidates[position + 1 :]):
            raise best.unknown or BindError("this call is ambiguous: two overloads fit as well")
        return result
    names = ", ".join(argument.type.name for argument in arguments)
    raise most_telling([*errors, BindError(f"no overload takes {names}")])


def is_rival(
    other: OverloadCandidate, best: OverloadCandidate, result: Term, bind: Callable[[Any], Term]
) -> bool:
    """Whether another overload than the best might be meant, and gives something else."""
    differs = not all(map(behave_alike, other.types, best.types))
    if not (best.unknown or (other.cost == best.cost and not other.unknown and differs)):
        return False
    try:
        rival = bind(other.body)
    except BindError:
        return False
    return rival.code != result.code or not behave_alike(rival.type, result.type)
