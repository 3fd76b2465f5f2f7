"""Finds the template arguments that are missing from LLDB's name for a type.

LLDB rebuilds a name from the template parameters, so it loses those that the debug info does not
list: Rust's const generics, and some of GCC's packs. The debug strings still have them.
"""

from __future__ import annotations

from typing import Any, Iterator

from rookscope_runtime.names import Name, parse_name
from rookscope_runtime.typeinfo.comparable import comparable, pointee
from rookscope_runtime.typeinfo.model import Type

from .compiler_spellings import CompilerSpellings

RUST_SYMBOLS = ("rust_eh_personality", "rust_begin_unwind", "__rust_no_alloc_shim_is_unstable")
WIDE_POINTER_DEPTH = 2


class LostArguments:
    def __init__(self, target: Any, spellings: CompilerSpellings) -> None:
        self.has_rust = any(target.FindSymbols(name).GetSize() for name in RUST_SYMBOLS)
        self._spellings = spellings
        self._instances: dict[str, set[Name]] = {}

    def restored(self, name: Name) -> Name:
        """The whole name, if the program has just one type that `name` could stand for."""
        if name[0] != "name" or name[3] is None:
            return name
        known = without_constants(name[3])
        instances = (each[3] for each in self._named(name[2]))
        fitting = {each for each in instances if not known or without_constants(each) == known}
        return (*name[:3], *fitting) if len(fitting) == 1 else name

    def with_unsized(self, name: Name, type: Type) -> Name:
        """`Rc<str>` arrives as `Rc<unsigned char>`, but the wide pointer in it keeps its name."""
        if name[0] != "name" or not name[3]:
            return name
        for pointer in wide_pointers(type, WIDE_POINTER_DEPTH):
            inner = pointee(parse_name(pointer.name)) or ()
            for unsized in (inner, *((inner[3] or ()) if inner[:1] == ("name",) else ())):
                is_unsized = unsized[2:3] in (("str$",), ("slice2$",))
                if is_unsized and any(each[3][:1] == (unsized,) for each in self._named(name[2])):
                    return (*name[:3], (unsized, *name[3][1:]))
        return name

    def _named(self, word: str) -> set[Name]:
        if word not in self._instances:
            names = map(parse_name, self._spellings.instances(word))
            self._instances[word] = {each for each in names if each[:3] == ("name", None, word)}
        return self._instances[word]


def wide_pointers(type: Type, depth: int) -> Iterator[Type]:
    for member in type.members if depth else ():
        if member.type.kind == "class" and member.type.name.startswith("*"):
            yield member.type
        yield from wide_pointers(member.type, depth - 1)


def without_constants(arguments: Any) -> Any:
    if not isinstance(arguments, tuple):
        return arguments
    if arguments and isinstance(arguments[0], str):
        return comparable(tuple(map(without_constants, arguments)), True)
    return tuple(without_constants(each) for each in arguments if each[0] not in ("int", "bool"))
