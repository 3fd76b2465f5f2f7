"""One model of types, whichever debugger describes them.

A `Type` belongs to a `Program`, which finds and makes types. The adapters subclass both.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import Any, Callable, Iterable, Iterator, NamedTuple

from ..debuggee.debug_facts import DebugFacts
from ..debuggee.memory import FLOAT_CODES
from ..debuggee.target import Target
from ..faults import Ambiguous, BindError, failed
from ..lazy import lazy
from ..names import Name, abbreviates, parse_name, spellings, without_functions
from .catalog import Catalog
from .comparable import comparable, is_standard_inline, namespace_path
from .fundamentals import CHARACTER_NAMES, FUNDAMENTALS, INTEGER_NAMES, fixed_width_aliases

DEEPEST_ANCESTRY = 64
INTEGER_KINDS = ("int", "bool", "enum")
# No layout describes a type of these kinds, and its values lead to no other value.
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

    # Whether the script read it from the debug info itself. Other types are the debugger's.
    is_exact = False
    lists_all_variants = True
    signed = False
    is_character = False
    length = 0
    # Whether it is a Rust enum with data. Its members are then the variants, as in a union.
    has_variants = False

    def __init__(self, program: Program, kind: str, name: str, size: int, native: Any) -> None:
        self.program = program
        self.kind = kind
        self.name = name
        self.size = size
        self.native = native
        self.is_integer = kind in INTEGER_KINDS
        self.is_number = self.is_integer or (kind == "float" and size in FLOAT_CODES)
        self.is_scalar = self.is_number or kind == "pointer"
        self._pointer: Type | None = None
        self._alignment: int | None = None
        self._compared: dict[Type, bool] = {}

    def load_name(self) -> Name:
        return parse_name(self.name)

    def load_target(self) -> Type:
        raise NotImplementedError

    def load_members(self) -> list[Member]:
        return []

    def load_bases(self) -> list[Member]:
        """The same objects as in `members`."""
        return [member for member in self.members if member.is_base]

    def load_enumerators(self) -> dict[str, int]:
        return {}

    def declares_vtable(self) -> bool:
        return False

    def is_complete(self) -> bool:
        return True

    def may_lack_members(self) -> bool:
        """Whether the class looks empty, but might only be declared."""
        return False

    def is_in_inline(self, namespace: Name) -> bool:
        """Whether a namespace in this type's name is inline."""
        path = namespace_path(namespace)
        return is_standard_inline(namespace) or bool(path and self.program.is_inline(path, self))

    def ambiguity(self) -> Ambiguous | None:
        """Why the debugger may have taken another type of this name for this one."""
        return None

    def may_be_confused(self) -> bool:
        """Whether the debugger may mix this type, or one that belongs with it, up with another."""
        return False

    def require_sure_names(self) -> None:
        """Raises `Ambiguous` if only a look-up by name could go wrong for a layout of this type.
        That is costly to find out, and most layouts name no type."""

    def is_likely_wrong(self) -> bool:
        """Whether the script should show it although it has no layout."""
        return False

    def has_own_members(self) -> bool:
        """Whether its members and arguments are surely its own, and not a namesake's."""
        return True

    def is_shown_wrongly(self) -> bool:
        """Whether the debugger has the right type, but would show a wrong value for a part."""
        return False

    def debug_facts(self) -> DebugFacts | None:
        """Those of the module that describes it."""
        return self._debug_facts

    @lazy
    def _debug_facts(self) -> DebugFacts | None:
        return self.program.debug_facts_of(self)

    def possible_modules(self) -> list[DebugFacts]:
        """The debug facts of each module that it may be from, if the script can read its types."""
        facts = self.debug_facts()
        return [facts] if facts and facts.has_readable_types() else []

    def is_rust_spelled_as_c(self) -> bool:
        return not self.is_exact and self.program.spells_rust_as_c(self)

    def types_named(self, prefix: str, name: Name) -> Iterator[list[Type]]:
        """What each way to look for a name finds, for a member function of this class."""
        return (self.program.find_types(each, self) for each in self.spellings_of(prefix, name))

    def spellings_of(self, prefix: str, name: Name) -> Iterator[str]:
        return (prefix + each for each in spellings(name, self.program.spells_rust_as_c(self)))

    def members_at(self, address: int) -> list[Member]:
        """The members that the object at an address has now."""
        return self.members

    def find_variant(self, address: int) -> str | None:
        """The variant that the Rust enum at an address holds, if the debugger can tell."""
        return None

    def locate_virtual_base(self, base: Member, address: int) -> int | None:
        return self.program.find_virtual_base(self, base, address)

    def alignment(self) -> int:
        if self._alignment is None:
            self._alignment = self._find_alignment()
        return self._alignment

    def _find_alignment(self) -> int:
        declared = self.declared_alignment()
        if self.kind != "class":
            return declared or (self.target.alignment() if self.kind == "array" else self.size or 1)
        # LLDB takes a class for packed if a member lies in the padding of its base.
        placed = [(it.type.alignment(), it.bit_offset) for it in self.members if not it.bit_size]
        least = self.program.pointer_size if self.is_polymorphic else 1
        implied = max([least, *(member.type.alignment() for member in self.members)])
        # The size and the offsets show whether it really is.
        while implied > 1 and (
            self.size % implied or any((at or 0) // 8 % min(own, implied) for own, at in placed)
        ):
            implied //= 2
        return max(declared or 1, implied)

    def declared_alignment(self) -> int | None:
        return None

    def argument_types(self) -> list[Type]:
        """Those template arguments that are types, as far as the debug info lists them."""
        return []

    def nested_type(self, name: str) -> Type | None:
        return None

    def static_member(self, name: str) -> Symbol | None:
        return None

    @lazy
    def target(self) -> Type:
        """What a pointer or reference leads to; an array's element."""
        return self.load_target()

    @lazy
    def members(self) -> list[Member]:
        return self.load_members() if self.kind == "class" else []

    @lazy
    def bases(self) -> list[Member]:
        return self.load_bases() if self.kind == "class" else []

    @lazy
    def enumerators(self) -> dict[str, int]:
        return self.load_enumerators() if self.kind == "enum" else {}

    @lazy
    def is_polymorphic(self) -> bool:
        return self.kind == "class" and (
            self.declares_vtable() or any(base.type.is_polymorphic for base in self.bases)
        )

    @lazy
    def parsed(self) -> Name:
        return self.load_name()

    def pointer(self) -> Type:
        if self._pointer is None:
            program = self.program
            native = self.native and program.native_pointer(self.native)
            self._pointer = Type(program, "pointer", f"{self.name} *", program.pointer_size, native)
            self._pointer.target = self
        return self._pointer

    def array(self, length: int) -> Type:
        array = Type(self.program, "array", f"{self.name}[{length}]", self.size * length, None)
        array.target, array.length = self, length
        return array

    def same(self, other: Type) -> bool:
        """Whether two `Type`s stand for one type, as the copies in two units or modules do."""
        if self is other:
            return True
        is_named_alike = self.name == other.name
        if not is_named_alike and (self.is_exact or other.is_exact):
            names = [parse_name(without_functions(each.name)) for each in (self, other)]
            is_named_alike = abbreviates(*names) or abbreviates(*reversed(names))
        return is_named_alike and self.size == other.size and self.has_definition_of(other)

    def is_named(self, name: Name) -> bool:
        """Whether this may be the type that has this name in the debug info."""
        if not self.is_rust_spelled_as_c():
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

    def ancestry(self) -> Iterable[tuple[Type, tuple[Step, ...]]]:
        """This class, then its bases depth first, each with the steps that lead to it."""
        return self._ancestry(()) if self.bases else ((self, ()),)

    def _ancestry(self, path: tuple[Step, ...]) -> Iterator[tuple[Type, tuple[Step, ...]]]:
        yield self, path
        for base in self.bases if len(path) < DEEPEST_ANCESTRY else ():
            yield from base.type._ancestry((*path, Step(self, base)))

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
    if left.kind in ("void", "function"):
        return []
    if left.kind not in ("class", "enum"):
        return [] if (left.size, left.signed) == (right.size, right.signed) else None
    if left.parsed[0] == right.parsed[0] == "name" and left.parsed[2] != right.parsed[2]:
        return None
    # A declaration has nothing to compare.
    if not left.is_complete() or not right.is_complete():
        return []
    # GDB may list only some variants of a Rust enum.
    if any(each.has_variants and not each.lists_all_variants for each in (left, right)):
        return [] if left.size == right.size else None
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
    """One step of the path from a class to a member or base: `member` of `owner`."""

    owner: Type
    member: Member

    def address_from(self, address: int) -> int:
        """Where the member lies in the `owner` at an address."""
        if self.member.bit_offset is None:
            return self.owner.program.virtual_base(self.owner, self.member, address)
        return address + self.member.bit_offset // 8


class Symbol(NamedTuple):
    """A constant or a global variable. `locate` gives a variable's address in the current run."""

    type: Type
    constant: int | float | None
    locate: Callable[[], int] | None = None


class Program(Target):
    """A target with its types. An adapter implements the methods that raise `NotImplementedError`,
    and makes a new `Program` whenever the types may have changed."""

    def __init__(
        self, catalog: Catalog, pointer_size: int, little_endian: bool, windows: bool
    ) -> None:
        super().__init__(pointer_size, little_endian, windows)
        self.catalog = catalog
        # What other modules have worked out about these types, each under a name of its choice.
        self.caches: defaultdict[str, dict[Any, Any]] = defaultdict(dict)
        self._aliases = fixed_width_aliases(pointer_size)
        self._fundamentals: dict[str, Type] = {}
        self._readers: dict[tuple[int, bool, bool], Callable[[int], Any]] = {}
        self._inline: dict[tuple[tuple[str, ...], DebugFacts | None], bool] = {}
        self._virtual_offsets: dict[tuple[Type, Type, int], int] = {}

    def native_fundamental(self, type: Type) -> Any:
        raise NotImplementedError

    def native_pointer(self, native: Any) -> Any:
        raise NotImplementedError

    def find_types(self, spelling: str, near: Type | None) -> list[Type]:
        """The types of that name in the unit of `near`, or else in its module, or else anywhere."""
        raise NotImplementedError

    def debug_facts_of(self, type: Type) -> DebugFacts | None:
        """The debug facts of the module that describes a type."""
        raise NotImplementedError

    def vtable_of(self, type: Type) -> int | None:
        raise NotImplementedError

    def type_of_this(self, code_address: int) -> Type | None:
        """The class of the member function at an address."""
        raise NotImplementedError

    def find_symbol(self, scope: str, name: str) -> Symbol | None:
        """A global or an enumerator. `scope` is empty or ends in `::`."""
        raise NotImplementedError

    def find_dynamic_type(self, type: Type, address: int) -> tuple[Type, int] | None:
        """The debugger's own answer for the class and address of the whole object."""
        raise NotImplementedError

    def find_virtual_base(self, type: Type, base: Member, address: int) -> int | None:
        raise NotImplementedError

    def first_parameter(self, code_address: int) -> Type | None:
        raise NotImplementedError

    def text_limit(self) -> int:
        raise NotImplementedError

    def warn(self, message: str) -> None:
        raise NotImplementedError

    def warn_of_unchecked_types(self) -> None:
        message = (
            "rookscope: this debugger misreads some types of a program that was built with "
            "-fdebug-types-section or -gsimple-template-names, and the script cannot check them "
            "all here; compare with 'rookscope print'"
        )
        if message not in self.catalog.warned:
            self.catalog.warned.add(message)
            self.warn(message)

    def guess_inline(self, namespace: tuple[str, ...], type: Type) -> bool:
        """Whether a namespace is inline, where the debug info cannot be read."""
        self.warn(
            f"rookscope: cannot tell whether the namespace {'::'.join(namespace)!r} is inline; "
            "if it is, write it out in the layout's pattern"
        )
        return False

    def search_enumerator(self, scopes: list[str], name: str) -> Symbol | None:
        """A costly last resort, for a debugger whose `find_symbol` knows no enumerators."""
        return None

    def spells_rust_as_c(self, type: Type) -> bool:
        """Whether this is a Rust type whose name has C's integers and lacks const generics."""
        return False

    def with_constants(self, name: Name) -> Name:
        """Puts the const generics back into the name of such a Rust type, if they can be found."""
        return name

    def is_in_module_of(self, type: Type, address: int) -> bool:
        place = self.debug_facts_at(address)
        return place is None or type.debug_facts() in (None, place[0])

    def is_inline(self, namespace: tuple[str, ...], type: Type) -> bool:
        """Whether a namespace in the name of `type` is inline."""
        facts = type.debug_facts()
        if (namespace, facts) not in self._inline:
            known = facts.is_inline(namespace) if facts else None
            self._inline[namespace, facts] = (
                self.guess_inline(namespace, type) if known is None else known
            )
        return self._inline[namespace, facts]

    def fundamental(self, name: str) -> Type | None:
        name = {"f32": "float", "f64": "double"}.get(name, name)
        if name in self._aliases and name not in FUNDAMENTALS:
            return self.integer(*self._aliases[name])
        return self.basic(name) if name in FUNDAMENTALS else None

    def basic(self, name: str) -> Type:
        """The fundamental type of this C++ name. `fundamental` also takes aliases, and may fail."""
        if name not in self._fundamentals:
            kind, size, signed = FUNDAMENTALS[name]
            if self.windows and name == "wchar_t":
                size, signed = 2, False
            type = Type(self, kind, name, size or (4 if self.windows else self.pointer_size), None)
            type.signed, type.is_character = signed, name in CHARACTER_NAMES
            type.native = self.native_fundamental(type)
            self._fundamentals[name] = type
        return self._fundamentals[name]

    def integer(self, size: int, signed: bool) -> Type:
        name = "long" if size == 8 == self.basic("long").size else INTEGER_NAMES[size]
        if not signed:
            return self.basic(f"unsigned {name}")
        return self.basic("signed char" if size == 1 else name)

    def reader(self, type: Type) -> Callable[[int], Any]:
        key = (type.size, type.signed, type.kind == "float")
        if key not in self._readers:
            self._readers[key] = self.memory.reader(*key)
        return self._readers[key]

    def virtual_base(self, type: Type, base: Member, address: int) -> int:
        key = (type, base.type, self.read_pointer(address))
        if key not in self._virtual_offsets:
            found = type.locate_virtual_base(base, address)
            if found is None:
                raise failed(f"cannot locate the virtual base {base.type.name}")
            self._virtual_offsets[key] = found - address
        return address + self._virtual_offsets[key]
