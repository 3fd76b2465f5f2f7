"""Matches a layout's pattern against a type's name."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Dict, Sequence

from .names import RUST_INTEGERS, Name, parse_name, plain, spellings

if TYPE_CHECKING:
    from .model import Type

# A capture that the debugger has dropped from a name is None.
Captures = Dict[str, Any]

# The standard libraries' inline namespaces, which count as such whatever the debug info says.
STANDARD_INLINE = ("__1", "__2", "__ndk1", "__Cr", "__cxx11", "_V2", "__fs")
RUST_SIZES = {"usize": "u64", "isize": "i64"}


def is_standard_inline(scope: Name) -> bool:
    return scope[0] == "name" and scope[3] is None and scope[2] in STANDARD_INLINE


def namespace_path(scope: Name | None) -> tuple[str, ...] | None:
    """The words of a scope, outermost first, unless template arguments show it to be a class."""
    if scope is None:
        return ()
    outer = namespace_path(scope[1]) if scope[0] == "name" and scope[3] is None else None
    return None if outer is None else (*outer, scope[2])


def unqualified(name: Name) -> Name:
    while name[0] == "const":
        name = name[1]
    return ("int", name[1]) if name[0] == "bool" else name


def comparable(name: Any, respelled: bool) -> Any:
    """A name without what patterns ignore."""
    if not isinstance(name, tuple):
        return name
    if name and isinstance(name[0], str):
        name = unqualified(name)
        if is_standard_inline(name) and name[1]:
            return comparable(name[1], respelled)
        if respelled and name[0] == "name" and not name[1] and name[3] is None:
            word = RUST_INTEGERS.get(name[2], name[2])
            return plain(RUST_SIZES.get(word, RUST_INTEGERS.get(word, word)))
    return tuple(comparable(part, respelled) for part in name)


def pointee(name: Name) -> Name | None:
    if name[0] == "name" and name[2] in ("ptr_const$", "ptr_mut$") and name[3]:
        return tuple(name[3][0])
    return name[1] if name[0] == "ptr" else None


def match_pattern(pattern: Name, name: Name, type: Type, respelled: bool) -> Captures | None:
    """`respelled` is for LLDB's Rust names, which have C's integers and lack const generics."""
    matcher = Matcher(type, respelled)
    if not matcher.match(pattern[1] if pattern[0] == "ref" else pattern, name):
        return None
    numbered = {f"T{index}": each for index, each in enumerate(matcher.in_order, 1)}
    return {**numbered, **matcher.named}


class Matcher:
    def __init__(self, type: Type, respelled: bool) -> None:
        self.type = type
        self.respelled = respelled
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
        return bool(comparable(left, self.respelled) == comparable(right, self.respelled))

    def _match_named(self, pattern: Name, name: Name) -> bool:
        if pattern[2] != name[2]:
            return self.respelled and self._same(pattern, name)
        if not self._match_scope(pattern[1], name[1]):
            return False
        if pattern[3] is None or name[3] is None:
            return pattern[3] is name[3]
        return self._match_all(pattern[3], name[3])

    def _match_scope(self, pattern: Name | None, scope: Name | None) -> bool:
        """A pattern may leave out an inline namespace. Whether one is inline is costly to find out,
        so that is asked last."""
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
        if any(not self.respelled or each[0] not in ("any", "capture") for each in dropped):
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
            enum = program.find_type(scope) if scope else None
            if enum and written[2] in enum.enumerators:
                return bool(enum.enumerators[written[2]] == name[1])
            symbol = program.find_symbol(scope and f"{scope}::", written[2])
            return bool(symbol and symbol.constant == name[1])
        alias = program.fundamental(written[2]) or program.find_type(next(spellings(written)))
        # As an argument, a type may lack the default arguments that `parsed` has.
        forms = (alias.parsed, parse_name(alias.name)) if alias else ()
        return any(self._same(each, name) for each in forms)
