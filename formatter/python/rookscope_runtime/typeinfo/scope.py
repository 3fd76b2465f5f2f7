"""Finds the types, globals and enumerators that a layout names, as a member function would."""

from __future__ import annotations

import itertools
from typing import Any, Callable, Iterator

from ..faults import Ambiguous, BindError
from ..names import Name, base_name, note_spellings, parse_name, scopes_of, spellings, unscoped_name
from .comparable import comparable, namespace_path
from .identity import belongs_with, choose_for, distinct, linked_types
from .model import Symbol, Type
from .patterns import Captures, match_pattern

NEARBY_TYPES = 200
STANDARD_SCOPES = [("name", unscoped_name("std"), word, None) for word in ("__cxx11", "__1")]


class Scope:
    """The names that a layout of `this` can see.

    Debuggers find a type by name only in the compiler's exact spelling, and some types have no name
    to find. So the types that the debug info of `this` refers to are searched too.
    """

    def __init__(self, this: Type, captures: Captures) -> None:
        this.require_unambiguous()
        self.this = this
        self.program = this.program
        self.captures = captures
        self._rust_as_c = this.is_rust_spelled_as_c()
        self._types: dict[Name, Type | None] = {}
        self._nearby: dict[bool, dict[Name, list[Type]]] = {}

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
            try:
                self._types[name] = self._resolve(name)
            except Ambiguous:
                del self._types[name]
                raise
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
        try:
            found = self._named(name) if form == "name" else None
        except Ambiguous:
            # A member may have the type, and so show which is meant.
            found = self._near(name, through_members=True)
            if found is None:
                raise
        found = found or self._near(name, through_members=True)
        return found or (self._in_other_inline_namespace(name) if form == "name" else None)

    def _in_other_inline_namespace(self, name: Name) -> Type | None:
        """A type whose name leaves out an inline namespace that is not in the name of `this`.

        This takes a search of the debug info, which the standard library's layouts never need.
        """
        _, scope, word, arguments = name
        facts = None if self.this.name.startswith("std::") else self.this.debug_facts()
        written = namespace_path(scope)
        if facts is None or written is None:
            return None
        paths = facts.scopes_with(word, arguments is not None)
        # With clang's `-gsimple-template-names`, a template's name has no arguments.
        paths = paths or facts.scopes_with(word, False)
        for prefix in self._namespaces():
            outer = namespace_path(parse_name(prefix[:-2])) if prefix else ()
            for path in paths if outer is not None else ():
                if self._reaches((*(outer or ()), *written), path):
                    found = self._spelled(
                        "".join(f"{each}::" for each in path), unscoped_name(word, arguments)
                    )
                    if found:
                        return found
        return None

    def _reaches(self, written: tuple[str, ...], path: tuple[str, ...]) -> bool:
        """Whether `written` is `path`, with some of its inline namespaces left out."""
        if len(written) >= len(path):
            return written == path
        if written[-1:] == path[-1:] and self._reaches(written[:-1], path[:-1]):
            return True
        return self._reaches(written, path[:-1]) and self.program.is_inline(path, self.this)

    def _named(self, name: Name) -> Type | None:
        _, scope, word, arguments = name
        if arguments is None and scope in (None, ("name", None, "std", None)):
            fundamental = self.program.fundamental(word)
            if fundamental:
                return fundamental
        self.this.require_sure_names()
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
        for whole_scope in self._with_inline_namespaces(scope) if scope and not found else ():
            found = found or self._spelled("", ("name", whole_scope, word, arguments))
        if not found and scope and not owner:
            owner = self.find_type(scope)
            found = owner and self._nested(owner, ("name", None, word, arguments))
        return found or self._by_aliased_arguments(name)

    def _nested(self, owner: Type, name: Name) -> Type | None:
        for base, _ in owner.ancestry():
            found = base.nested_type(name[2]) if name[3] is None else None
            if not found or not belongs_with(found, base):
                found = self._spelled(f"{base.name}::", name, base)
            if found:
                return found
        return None

    def _spelled(self, prefix: str, name: Name, owner: Type | None = None) -> Type | None:
        owner = owner or self.this
        note_spellings(self.this.name)
        for candidates in owner.types_named(prefix, name):
            found = choose_for(owner, candidates)
            if found:
                return found
        return None

    def _with_inline_namespaces(self, scope: Name) -> list[Name]:
        """The scopes that `scope` may stand for, given the namespaces in the name of `this`."""
        if not namespace_path(scope):
            return []
        outer = self._with_inline_namespaces(scope[1]) if scope[1] else []
        found = [scope, *(("name", each, scope[2], None) for each in outer)]
        known = [*scopes_in(self.this.parsed), *STANDARD_SCOPES]
        for each in found:
            inner = (it for it in dict.fromkeys(known) if it[1] == each and it not in found)
            found += [it for it in inner if self.this.is_in_inline(it)]
        return found[1:]

    def _by_aliased_arguments(self, name: Name) -> Type | None:
        """Tries again with typedefs resolved: the debug info has `Node<unsigned>`, not
        `Node<uint32_t>`.
        """
        if not name[3]:
            return None
        types = [self.find_type(each) if each[0] == "name" else None for each in name[3]]
        arguments = tuple(type.parsed if type else each for type, each in zip(types, name[3]))
        return self.find_type((*name[:3], arguments))

    def _namespaces(self) -> list[str]:
        return [*scopes_of(self.this.name), ""]

    def _near(self, name: Name, through_members: bool) -> Type | None:
        """The type of this name that the debug info of `this` refers to."""
        if through_members not in self._nearby:
            self.this.require_sure_names()
            nearby: dict[Name, list[Type]] = {}
            for type in itertools.islice(linked_types(self.this, through_members), NEARBY_TYPES):
                itself = [(each, type) for each in {type.parsed, parse_name(type.name)}]
                for written, argument in arguments_of(type) + itself:
                    nearby.setdefault(("exactly", written), []).append(argument)
                nearby.setdefault(comparable(type.parsed, self._rust_as_c), []).append(type)
                nearby.setdefault(("ending in", base_name(type.parsed)), []).append(type)
            self._nearby[through_members] = nearby
        nearby = self._nearby[through_members]
        own = [type for written, type in arguments_of(self.this) if written == name]
        found = own or nearby.get(("exactly", name))
        found = found or nearby.get(comparable(name, self._rust_as_c))
        if not found and base_name(name):
            namesakes = nearby.get(("ending in", base_name(name)), [])
            found = [
                it for it in namesakes if match_pattern(name, it.parsed, it, False) is not None
            ]
        if not found:
            return None
        # LLDB gives one name to Rust types that differ in their const generics.
        if not self._rust_as_c and found[0].kind in ("class", "enum") and len(distinct(found)) > 1:
            raise Ambiguous(found[0].name, f"{self.this.name} uses several types of that name")
        return found[0]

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
        found = self._member_offset(name)
        if found is None and name[0] == "name":
            found = self.symbol(name[1], name[2])
        if found is None:
            raise BindError(f"'{next(spellings(name))}' is not a value")
        return found

    def _member_offset(self, name: Name) -> Symbol | None:
        """The value of `&Class::member`, a name that is parsed as Rust's reference is."""
        member = name[3][0] if name[0] == "name" and name[2] == "ref$" and name[3] else None
        owner = self.find_type(member[1]) if member and member[0] == "name" and member[1] else None
        path = owner.find_member(member[2]) if owner and member else None
        if not path:
            return None
        bits = sum(step.member.bit_offset or 0 for step in path)
        return Symbol(self.program.integer(self.program.pointer_size, True), bits // 8)

    def symbol(self, scope: Name | None, name: str) -> Symbol | None:
        owner = self.this if scope is None else self.find_type(scope)
        found = self.symbol_in(owner, name) if owner else None
        if scope is None:
            prefixes = self._namespaces()
        else:
            prefixes = [f"{outer}{next(spellings(scope))}::" for outer in self._namespaces()]
        for prefix in prefixes:
            found = found or self.program.find_symbol(prefix, name)
        for whole_scope in self._with_inline_namespaces(scope) if scope and not found else ():
            prefixes.append(f"{next(spellings(whole_scope))}::")
            found = found or self.program.find_symbol(prefixes[-1], name)
        if found or (scope and owner and owner.kind == "enum"):
            return found
        inside = prefixes + [f"{base.name}::" for base, _ in (owner.ancestry() if owner else ())]
        for type in itertools.islice(linked_types(self.this, True), NEARBY_TYPES):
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
    """Pairs each type argument in a template's name with its `Type`.

    A debugger may name a type differently on its own and as an argument, as it does Rust's arrays.
    """
    written = type.parsed[3] or () if type.parsed[0] == "name" else ()
    types = type.argument_types()
    if len(types) != len(written):
        written = [each for each in written if each[0] not in ("int", "bool")]
    return list(zip(written, types)) if len(types) == len(written) else []


def scopes_in(name: Any) -> Iterator[Name]:
    """Every scope in a name and in its template arguments that may be a namespace."""
    if not isinstance(name, tuple):
        return
    if name[:1] == ("name",) and name[1] and namespace_path(name[1]):
        yield name[1]
    for part in name:
        yield from scopes_in(part)


def is_class(scope: Name) -> bool:
    """Whether a scope cannot be a namespace, since it has template arguments."""
    return scope[0] != "name" or scope[3] is not None or (bool(scope[1]) and is_class(scope[1]))
