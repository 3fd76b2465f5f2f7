"""One model of types and values, whichever debugger describes them."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any, Callable, Iterator, NamedTuple

from .faults import Ambiguous, BindError
from .memory import FLOAT_CODES
from .names import Name, parse_name
from .patterns import comparable, is_standard_inline, namespace_path

if TYPE_CHECKING:
    from .program import Program

DEEPEST_ANCESTRY = 64
INTEGER_KINDS = ("int", "bool", "enum")
# No layout describes these, and they lead to no other value.
LEAF_KINDS = ("int", "bool", "float")
INDIRECT_KINDS = ("pointer", "reference", "array")
COMPARED_TYPES = 64


class Member(NamedTuple):
    """A data member or a direct base. A virtual base has no fixed offset."""

    name: str
    type: Type
    bit_offset: int | None
    bit_size: int = 0
    is_base: bool = False


class Type:
    """A type without typedefs or qualifiers. Adapters override what is looked up on demand.

    `kind` is void, bool, int, float, enum, pointer, reference, array, class, function,
    member_pointer or other.
    """

    def __init__(self, program: Program, kind: str, name: str, size: int, native: Any) -> None:
        self.program = program
        self.kind = kind
        self.name = name
        self.size = size
        self.native = native
        self.signed = False
        self.is_character = False
        self.length = 0
        # A Rust enum with data. Its members are the variants, as in a union.
        self.has_variants = False
        self._target: Type | None = None
        self._pointer: Type | None = None
        self._members: list[Member] | None = None
        self._enumerators: dict[str, int] | None = None
        self._polymorphic: bool | None = None
        self._parsed: Name | None = None
        self._compared: dict[Type, bool] = {}

    def load_name(self) -> Name:
        return parse_name(self.name)

    def load_target(self) -> Type:
        raise NotImplementedError

    def load_members(self) -> list[Member]:
        return []

    def load_enumerators(self) -> dict[str, int]:
        return {}

    def declares_vtable(self) -> bool:
        return False

    def is_complete(self) -> bool:
        return True

    def may_lack_members(self) -> bool:
        """Whether it looks empty, but might only be declared."""
        return False

    def is_in_inline(self, namespace: Name) -> bool:
        """Whether a namespace in this type's name is inline."""
        path = namespace_path(namespace)
        return is_standard_inline(namespace) or bool(path and self.program.is_inline(path, self))

    def ambiguity(self) -> Ambiguous | None:
        """Why the debugger may have taken another type of this name for this one."""
        return None

    def declared_alignment(self) -> int | None:
        return None

    def argument_types(self) -> list[Type]:
        """Those template arguments that are types, as far as the debug info lists them."""
        return []

    def nested_type(self, name: str) -> Type | None:
        return None

    def static_member(self, name: str) -> Symbol | None:
        return None

    @property
    def target(self) -> Type:
        """What a pointer or reference leads to; an array's element."""
        if self._target is None:
            self._target = self.load_target()
        return self._target

    @property
    def members(self) -> list[Member]:
        if self._members is None:
            self._members = self.load_members() if self.kind == "class" else []
        return self._members

    @property
    def bases(self) -> list[Member]:
        return [member for member in self.members if member.is_base]

    @property
    def enumerators(self) -> dict[str, int]:
        if self._enumerators is None:
            self._enumerators = self.load_enumerators() if self.kind == "enum" else {}
        return self._enumerators

    @property
    def is_polymorphic(self) -> bool:
        if self._polymorphic is None:
            self._polymorphic = self.kind == "class" and (
                self.declares_vtable() or any(base.type.is_polymorphic for base in self.bases)
            )
        return self._polymorphic

    @property
    def parsed(self) -> Name:
        if self._parsed is None:
            self._parsed = self.load_name()
        return self._parsed

    @property
    def is_integer(self) -> bool:
        return self.kind in INTEGER_KINDS

    @property
    def is_number(self) -> bool:
        return self.is_integer or (self.kind == "float" and self.size in FLOAT_CODES)

    @property
    def is_scalar(self) -> bool:
        return self.is_number or self.kind == "pointer"

    def pointer(self) -> Type:
        if self._pointer is None:
            program = self.program
            native = self.native and program.native_pointer(self.native)
            self._pointer = Type(program, "pointer", f"{self.name} *", program.pointer_size, native)
            self._pointer._target = self
        return self._pointer

    def array(self, length: int) -> Type:
        array = Type(self.program, "array", f"{self.name}[{length}]", self.size * length, None)
        array._target, array.length = self, length
        return array

    def same(self, other: Type) -> bool:
        if self is other:
            return True
        return (self.name, self.size) == (other.name, other.size) and self.has_definition_of(other)

    def is_named(self, name: Name) -> bool:
        """Whether this may be the type that the compiler calls so."""
        if not self.program.respells_rust(self):
            return self.parsed == name
        own = self.program.with_constants(self.parsed)
        return bool(comparable(own, True) == comparable(name, True))

    def has_definition_of(self, other: Type) -> bool:
        """Whether two descriptions, say from two units, agree in all that can be compared."""
        if other not in self._compared:
            pairs, agrees = [(self, other)], True
            for left, right in itertools.islice(pairs, COMPARED_TYPES):
                parts = corresponding_parts(left, right)
                if parts is None:
                    agrees = False
                    break
                pairs += [each for each in parts if each[0] is not each[1] and each not in pairs]
            self._compared[other] = agrees
        return self._compared[other]

    def ancestry(self, path: tuple[Step, ...] = ()) -> Iterator[tuple[Type, tuple[Step, ...]]]:
        """This class, then its bases depth first, each with the way to it."""
        yield self, path
        for base in self.bases if len(path) < DEEPEST_ANCESTRY else ():
            yield from base.type.ancestry((*path, Step(self, base)))

    def find_member(self, name: str) -> tuple[Step, ...] | None:
        self.require_unambiguous()
        for owner, path in self.ancestry():
            for member in owner.members:
                if member.is_base:
                    continue
                if member.name == name:
                    return (*path, Step(owner, member))
                inner = None if member.name else member.type.find_member(name)
                if inner:
                    return (*path, Step(owner, member), *inner)
        return None

    def member_names(self) -> Iterator[str]:
        for member in self.members:
            if member.is_base or not member.name:
                yield from member.type.member_names()
            else:
                yield member.name

    def require_unambiguous(self) -> None:
        for base, _ in self.ancestry():
            if ambiguity := base.ambiguity():
                raise ambiguity

    def require_complete(self, for_members: bool = False) -> None:
        if self.kind != "class":
            return
        if not self.is_complete() or (for_members and self.may_lack_members()):
            raise BindError(
                f"{self.name} is only declared in the debug info; compile with "
                "-fstandalone-debug (clang) or -femit-class-debug-always (g++)"
            )


def corresponding_parts(left: Type, right: Type) -> list[tuple[Type, Type]] | None:
    """The types that must agree for these two to agree, or None if the two differ themselves."""
    if left.kind != right.kind:
        return None
    if left.kind in INDIRECT_KINDS:
        return [(left.target, right.target)] if left.length == right.length else None
    if left.kind not in ("class", "enum"):
        return [] if (left.size, left.signed) == (right.size, right.signed) else None
    if left.parsed[0] == right.parsed[0] == "name" and left.parsed[2] != right.parsed[2]:
        return None
    # A declaration has nothing to compare, and GDB may list only some variants of a Rust enum.
    if any(each.has_variants or not each.is_complete() for each in (left, right)):
        return []
    if left.kind == "class" and any(each.size <= 1 and not each.members for each in (left, right)):
        return []
    shapes = [
        (each.size, each.enumerators, [(m.is_base or m.name, *m[2:]) for m in each.members])
        for each in (left, right)
    ]
    if shapes[0] != shapes[1]:
        return None
    arguments = left.argument_types(), right.argument_types()
    parts = list(zip(*arguments)) if len(arguments[0]) == len(arguments[1]) else []
    return parts + [(a.type, b.type) for a, b in zip(left.members, right.members)]


class Step(NamedTuple):
    owner: Type
    member: Member


class Symbol(NamedTuple):
    """A constant, or a variable, whose address changes from run to run."""

    type: Type
    constant: int | float | None
    locate: Callable[[], int] | None = None


class Format(NamedTuple):
    style: str | None = None
    view: str | None = None
    bare: bool = False
    no_address: bool = False
    static: bool = False
    raw: bool = False


PLAIN = Format()


class Item:
    """A value to show: an object at `address`, or else the number `value`."""

    __slots__ = ("address", "format", "length", "type", "value")

    def __init__(
        self,
        type: Type,
        address: int | None,
        value: Any = None,
        format: Format = PLAIN,
        length: int | None = None,
    ) -> None:
        self.type = type
        self.address = address
        self.value = value
        self.format = format
        self.length = length

    def formatted(self, format: Format) -> Item:
        return Item(self.type, self.address, self.value, format, self.length)

    def is_plain(self) -> bool:
        """Whether the debugger can show it as a value of its own."""
        if self.type.native is None or self.type.kind == "member_pointer":
            return False
        return self.format is PLAIN and self.length is None

    def number(self) -> Any:
        if self.address is None:
            return self.value
        return self.type.program.reader(self.type)(self.address)
