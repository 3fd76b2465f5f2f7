"""Matches a layout's pattern against a type's name."""

from __future__ import annotations

from typing import Any, Dict, Iterator, NamedTuple, Sequence

from ..faults import BindError
from ..names import Name, parse_name, spellings
from .catalog import Layout
from .comparable import comparable, is_standard_inline, namespace_path, pointee, unqualified
from .identity import only_type_named
from .model import Type

# What each capture and wildcard matched. It is None if the debugger's name lacks that argument.
Captures = Dict[str, Any]


class Match(NamedTuple):
    layout: Layout
    captures: Captures


def matching_layouts(type: Type, inherited: bool) -> Iterator[Match]:
    """The layouts whose pattern fits this very type, in the order in which they are tried."""
    program, name = type.program, type.parsed
    for pattern in program.catalog.patterns_for(name):
        if inherited and pattern.exact:
            continue
        captures = match_pattern(pattern.name, name, type, False)
        if captures is None and type.is_rust_spelled_as_c():
            captures = match_pattern(pattern.name, program.with_constants(name), type, True)
        if captures is not None:
            yield Match(pattern.layout, captures)


def match_pattern(pattern: Name, name: Name, type: Type, rust_as_c: bool) -> Captures | None:
    """The captures if `name`, the name of `type`, fits the pattern, or else None.

    `rust_as_c` allows for LLDB's names of Rust types, which have C's integers and lack const
    generics.
    """
    matcher = Matcher(type, rust_as_c)
    if not matcher.match(pattern[1] if pattern[0] == "ref" else pattern, name):
        return None
    numbered = {f"T{index}": each for index, each in enumerate(matcher.in_order, 1)}
    return {**numbered, **matcher.named}


class Matcher:
    def __init__(self, type: Type, rust_as_c: bool) -> None:
        self.type = type
        self.rust_as_c = rust_as_c
        self.named: Captures = {}
        self.in_order: list[Name | None] = []

    def match(self, pattern: Name | None, name: Name | None) -> bool:
        if pattern is None or name is None:
            return pattern is name
        pattern = unqualified(pattern)
        form = pattern[0]
        if form in ("any", "capture"):
            self.in_order.append(name)
            earlier = name if form == "any" else self.named.setdefault(pattern[1], name)
            return earlier is name or self._same(earlier, name)
        name = unqualified(name)
        if pointee(pattern) and pointee(name):
            return self.match(pointee(pattern), pointee(name))
        if form != name[0]:
            return False
        if form == "name":
            return self._match_named(pattern, name)
        if form == "fn":
            return self.match(pattern[1], name[1]) and self._match_all(pattern[2], name[2])
        if form in ("ref", "array"):
            return all(map(self.match, pattern[1:], name[1:]))
        # Microsoft's compiler writes an unsigned argument as if it were signed.
        if form == "int" and pattern[1] < 0:
            return name[1] - pattern[1] in (0, 1 << 32, 1 << 64)
        return pattern == name

    def _same(self, left: Name, right: Name) -> bool:
        return bool(comparable(left, self.rust_as_c) == comparable(right, self.rust_as_c))

    def _match_named(self, pattern: Name, name: Name) -> bool:
        if pattern[2] != name[2]:
            return self.rust_as_c and self._same(pattern, name)
        if not self._match_scope(pattern[1], name[1]):
            return False
        if pattern[3] is None or name[3] is None:
            return pattern[3] is name[3]
        return self._match_all(pattern[3], name[3])

    def _match_scope(self, pattern: Name | None, scope: Name | None) -> bool:
        """A pattern may leave out an inline namespace. Whether one is inline is costly to find out,
        so that is asked last."""
        if pattern == scope:
            return True
        # Written out, one library's namespace stands for any. `__cxx11` also marks an ABI.
        if pattern and is_standard_inline(pattern) and pattern[2] != "__cxx11":
            pattern = pattern[1]
        named, count = dict(self.named), len(self.in_order)
        if self.match(pattern, scope):
            return True
        self.named, self.in_order = named, self.in_order[:count]
        if scope is None or not namespace_path(scope):
            return False
        return self._match_scope(pattern, scope[1]) and self.type.is_in_inline(scope)

    def _match_all(self, patterns: Sequence[Name], names: Sequence[Name]) -> bool:
        takes_rest = bool(patterns) and patterns[-1] == ("any",)
        if len(names) > len(patterns) and not takes_rest:
            return False
        dropped = () if takes_rest and len(patterns) == 1 else patterns[len(names) :]
        if any(not self.rust_as_c or each[0] not in ("any", "capture") for each in dropped):
            return False
        for pattern, name in zip(patterns, names):
            if not self.match(pattern, name) and not self._is_alias(pattern, name):
                return False
        self.in_order += [*names[len(patterns) :], *(None for _ in dropped)]
        return True

    def _is_alias(self, written: Name, name: Name) -> bool:
        """Whether an argument is a typedef of `name`, or an enumerator with its value."""
        written, name, program = unqualified(written), unqualified(name), self.type.program
        if written[0] == "int" and name[0] == "name":
            written, name = name, written
        if written[0] != "name" or written[3] is not None:
            return False
        if name[0] == "int":
            outer, own = written[1], self.type.parsed
            # A debugger knows an enumerator only with the inline namespaces around it.
            if own[0] == "name" and Matcher(self.type, False)._match_scope(outer, own[1]):
                outer = own[1]
            scope = next(spellings(outer)) if outer else ""
            enum = only_type_named(program, scope) if scope else None
            if enum and written[2] in enum.enumerators:
                return bool(enum.enumerators[written[2]] == name[1])
            try:
                symbol = program.find_symbol(scope and f"{scope}::", written[2])
            except BindError:
                return False
            return bool(symbol and symbol.constant == name[1])
        alias = program.fundamental(written[2]) or only_type_named(
            program, next(spellings(written))
        )
        # As an argument, a type may lack the default arguments that `parsed` has.
        forms = (alias.parsed, parse_name(alias.name)) if alias else ()
        return any(self._same(each, name) for each in forms)
