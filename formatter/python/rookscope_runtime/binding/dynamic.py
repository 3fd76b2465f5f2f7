"""The built-in functions that give an object whose type is known only at run time."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

from ..faults import BindError
from ..typeinfo.dynamic_types import (
    function_argument,
    function_class,
    function_instance,
    type_info_type,
)
from ..typeinfo.model import Type
from ..typeinfo.tails import with_tail
from ..typeinfo.typed_value import Format, TypedValue
from ..typeinfo.vtables import type_behind_trait
from .code_builder import Term

DYNAMIC_FUNCTIONS = (
    *("dynamic", "unsized", "dynamic_class", "dynamic_typeid"),
    *("dynamic_argument", "dynamic_instance"),
)
KEPT_TYPES = 4096
# Gives the type that a vtable, a function pointer, a `type_info` or a length stands for.
TypeFinder = Callable[[int], Type]


def type_finder(name: str, holder: Type, pointer: Term, word: Term, more: Any) -> TypeFinder:
    """`more` is the third argument: a number, or the name of a template."""
    program = holder.program
    # The holder's name tells which trait is meant. If it has none, the pointer's type may.
    if "dyn " not in holder.name and "dyn " in pointer.type.name and pointer.type.kind == "pointer":
        holder = pointer.type.target
    find: TypeFinder = partial(type_behind_trait, holder)
    if name == "dynamic_class":
        find = partial(function_class, program)
    elif name == "dynamic_typeid":
        find = partial(type_info_type, holder)
    elif name == "dynamic_instance":
        find = partial(function_instance, program, more)
    elif name == "dynamic_argument":
        if not isinstance(more, int) or more < 0:
            raise BindError("the number of a template argument must be a constant")
        find = partial(function_argument, program, more)
    elif name == "unsized":
        if pointer.type.kind != "pointer":
            raise BindError(f"'unsized' needs a pointer, not {pointer.type.name}")
        outer = pointer.type.target
        find = (
            partial(with_tail, outer) if word.type.is_integer else partial(with_object, outer, find)
        )
    return partial(remembered_type, find, {})


def with_object(outer: Type, find: TypeFinder, vtable: int) -> Type:
    program = outer.program
    return with_tail(outer, find(vtable), program.read_pointer(vtable + 2 * program.pointer_size))


def remembered_type(find: TypeFinder, known: dict[int, Type], word: int) -> Type:
    if word not in known:
        if len(known) >= KEPT_TYPES:
            known.clear()
        known[word] = find(word)
    return known[word]


def dynamic_object(find: TypeFinder, address: int, word: int, format: Format) -> TypedValue:
    return TypedValue(find(word), address, None, format)


def dynamic_name(find: TypeFinder, address: int, word: int, format: Format) -> TypedValue:
    type = find(word)
    text = type.program.memory.literal(type.name.encode(errors="replace"))
    return TypedValue(type.program.basic("char").pointer(), None, text, format)
