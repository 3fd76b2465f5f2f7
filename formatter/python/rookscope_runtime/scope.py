"""Finds the types, globals and enumerators that a layout names, as a member function would."""

from __future__ import annotations

import itertools
from typing import Any, Callable, Iterator

from .faults import BindError
from .model import Symbol, Type
from .names import Name, scopes_of, spellings
from .patterns import Captures, comparable

NEARBY_TYPES = 200


class Scope:
    """Debuggers find a type by name only in the compiler's exact spelling, and some types have
    no name to find. So the types that `this` mentions are searched too."""

    def __init__(self, this: Type, captures: Captures) -> None:
        self.this = this
        self.program = this.program
        self.captures = captures
        self._respelled = self.program.respells_rust(this)
        self._types: dict[Name, Type | None] = {}
        self._nearby: dict[bool, dict[Name, Type]] = {}

    def capture(self, name: str) -> Name:
        found: Name | None = self.captures.get(name)
        if found is None:
            raise BindError(f"the debugger does not give the argument ${name} of {self.this.name}")
        return found

    def expand(self, name: Any, type_of: Callable[[Any], Type]) -> Any:
        """As `substitute`, but keeps track of the type itself where its name could mislead: Rust's
        `char` as an argument is not C's in a cast."""
        if name and name[0] in ("const", "ref", "ptr", "array"):
            return (name[0], self.expand(name[1], type_of), *self.substitute(name[2:], type_of))
        substituted = self.substitute(name, type_of)
        if name and name[0] == "decltype":
            return ("known", type_of(name[1]), substituted)
        argument = self._near(substituted, False) if name and name[0] == "capture" else None
        if argument:
            return (
                "known",
                argument.target if argument.kind == "reference" else argument,
                substituted,
            )
        return substituted

    def substitute(self, name: Any, type_of: Callable[[Any], Type]) -> Any:
        """Replaces the captures and `decltype`s in a type name."""
        if not isinstance(name, (list, tuple)):
            return name
        if name and name[0] == "capture":
            return self.capture(name[1])
        if name and name[0] == "decltype":
            type = type_of(name[1])
            if type.kind == "class":
                self._types[type.parsed] = type
            return type.parsed
        return tuple(self.substitute(part, type_of) for part in name)

    def type(self, name: Name) -> Type:
        found = self.find_type(name)
        if found is None:
            raise BindError(
                f"no type '{next(spellings(name))}' in the debug info; if the program never "
                "uses it, compile with -fno-eliminate-unused-debug-types"
            )
        return found

    def find_type(self, name: Name) -> Type | None:
        if name not in self._types:
            self._types[name] = None
            self._types[name] = self._resolve(name)
        return self._types[name]

    def _resolve(self, name: Name) -> Type | None:
        form = name[0]
        if form in ("const", "ref"):
            return self.find_type(name[1])
        if form == "known":
            known: Type = name[1]
            return known
        if form == "ptr":
            target = self.program.basic("void") if name[1][0] == "fn" else self.find_type(name[1])
            return target and target.pointer()
        if form == "array":
            element = self.find_type(name[1])
            return element and element.array(self.constant(name[2]) if name[2] else 0)
        found = self._named(name) if form == "name" else None
        return found or self._near(name, through_members=True)

    def _named(self, name: Name) -> Type | None:
        _, scope, word, arguments = name
        if arguments is None and scope in (None, ("name", None, "std", None)):
            fundamental = self.program.fundamental(word)
            if fundamental:
                return fundamental
        if scope is None and arguments is None:
            for base, _ in self.this.ancestry():
                if base.parsed[0] == "name" and base.parsed[2] == word:
                    return base
        # A class's own name in the debugger's spelling is the surest way to what is inside it.
        owner = self.this if scope is None else self.find_type(scope) if is_class(scope) else None
        found = owner and self._nested(owner, ("name", None, word, arguments))
        if not found and name in self.captures.values():
            found = self._near(name, False) or self._spelled("", name)
        for prefix in self._namespaces():
            found = found or self._spelled(prefix, name)
        if not found and scope and not owner:
            owner = self.find_type(scope)
            found = owner and self._nested(owner, ("name", None, word, arguments))
        return found or self._by_aliased_arguments(name)

    def _nested(self, owner: Type, name: Name) -> Type | None:
        for base, _ in owner.ancestry():
            found = base.nested_type(name[2]) if name[3] is None else None
            found = found or self._spelled(f"{base.name}::", name)
            if found:
                return found
        return None

    def _spelled(self, prefix: str, name: Name) -> Type | None:
        for spelling in spellings(name, self._respelled):
            found = self.program.find_type(prefix + spelling)
            if found:
                return found
        return None

    def _by_aliased_arguments(self, name: Name) -> Type | None:
        """`Node<uint32_t>` and `Node<value_type>` are in the debug info without the typedef."""
        if not name[3]:
            return None
        types = [self.find_type(each) if each[0] == "name" else None for each in name[3]]
        arguments = tuple(type.parsed if type else each for type, each in zip(types, name[3]))
        return self.find_type((*name[:3], arguments))

    def _namespaces(self) -> list[str]:
        return [*scopes_of(self.this.name), ""]

    def _near(self, name: Name, through_members: bool) -> Type | None:
        if through_members not in self._nearby:
            nearby = self._nearby[through_members] = {}
            for type in itertools.islice(self._mentioned(through_members), NEARBY_TYPES):
                for written, argument in arguments_of(type):
                    nearby.setdefault(("exactly", written), argument)
                nearby.setdefault(("exactly", type.parsed), type)
                nearby.setdefault(comparable(type.parsed, self._respelled), type)
        nearby = self._nearby[through_members]
        return nearby.get(("exactly", name)) or nearby.get(comparable(name, self._respelled))

    def _mentioned(self, through_members: bool) -> Iterator[Type]:
        queue, seen = [self.this], {self.this}
        for type in queue:
            yield type
            linked = type.argument_types()
            if type.kind in ("pointer", "reference", "array"):
                linked = [type.target]
            elif through_members:
                linked = linked + [member.type for member in type.members]
            queue.extend(each for each in dict.fromkeys(linked) if each not in seen)
            seen.update(linked)

    def constant(self, name: Name) -> int:
        symbol = self.argument_value(name)
        if not isinstance(symbol.constant, int):
            raise BindError(f"'{next(spellings(name))}' is no integer constant")
        return symbol.constant

    def argument_value(self, name: Name) -> Symbol:
        """A template argument that is a value."""
        if name[0] == "bool":
            return Symbol(self.program.basic("bool"), name[1])
        if name[0] == "int":
            size = 4 if -(1 << 31) <= name[1] < 1 << 31 else 8
            return Symbol(self.program.integer(size, name[1] < 1 << 63), name[1])
        found = self.symbol(name[1], name[2]) if name[0] == "name" else None
        if found is None:
            raise BindError(f"'{next(spellings(name))}' is not a value")
        return found

    def symbol(self, scope: Name | None, name: str) -> Symbol | None:
        owner = self.this if scope is None else self.find_type(scope)
        found = self.symbol_in(owner, name) if owner else None
        if scope is None:
            prefixes = self._namespaces()
        else:
            prefixes = [f"{outer}{next(spellings(scope))}::" for outer in self._namespaces()]
        for prefix in prefixes:
            found = found or self.program.find_symbol(prefix, name)
        if found or (scope and owner and owner.kind == "enum"):
            return found
        inside = prefixes + [f"{base.name}::" for base, _ in (owner.ancestry() if owner else ())]
        for type in itertools.islice(self._mentioned(True), NEARBY_TYPES):
            if name in type.enumerators and [*scopes_of(type.name), ""][0] in inside:
                return Symbol(type, type.enumerators[name])
        return self.program.search_enumerator(inside, name)

    def symbol_in(self, owner: Type, name: str) -> Symbol | None:
        """An enumerator of an enum; a static member or enumerator of a class."""
        if owner.kind == "enum":
            return Symbol(owner, owner.enumerators[name]) if name in owner.enumerators else None
        for base, _ in owner.ancestry():
            found = base.static_member(name) or self.program.find_symbol(f"{base.name}::", name)
            if found:
                return found
        return None


def arguments_of(type: Type) -> list[tuple[Name, Type]]:
    """A debugger may name a type differently on its own and as an argument: Rust's arrays, say."""
    written = type.parsed[3] or () if type.parsed[0] == "name" else ()
    types = type.argument_types()
    if len(types) != len(written):
        written = [each for each in written if each[0] not in ("int", "bool")]
    return list(zip(written, types)) if len(types) == len(written) else []


def is_class(scope: Name) -> bool:
    """Whether a scope cannot be a namespace, since it has template arguments."""
    return scope[0] != "name" or scope[3] is not None or (bool(scope[1]) and is_class(scope[1]))
