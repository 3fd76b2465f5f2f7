"""What the runtime needs from a debugger, and what it remembers about one program."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, Callable

from .debug_facts import DebugFacts
from .dumps import Dump, ElfCore
from .faults import Unreadable, failed
from .identity import distinct
from .memory import Memory
from .model import Item, Member, Symbol, Type
from .names import Name, last_group

if TYPE_CHECKING:
    from .binder import BoundLayout
    from .catalog import Catalog
    from .views import View

# name: (kind, size, signed). A size of 0 is the pointer's.
FUNDAMENTALS = {
    "void": ("void", 1, False),
    "bool": ("bool", 1, False),
    "char": ("int", 1, True),
    "signed char": ("int", 1, True),
    "unsigned char": ("int", 1, False),
    "char8_t": ("int", 1, False),
    "char16_t": ("int", 2, False),
    "char32_t": ("int", 4, False),
    "wchar_t": ("int", 4, True),
    "short": ("int", 2, True),
    "unsigned short": ("int", 2, False),
    "int": ("int", 4, True),
    "unsigned int": ("int", 4, False),
    "long": ("int", 0, True),
    "unsigned long": ("int", 0, False),
    "long long": ("int", 8, True),
    "unsigned long long": ("int", 8, False),
    "__int128": ("int", 16, True),
    "unsigned __int128": ("int", 16, False),
    "float": ("float", 4, True),
    "double": ("float", 8, True),
}
# Its debug info is often installed, and has short names such as `value_type` and `node`. A layout
# never means those.
C_LIBRARY = re.compile(r"(.*/)?(libc|libm|libpthread|libgcc_s|ld|ld-linux[\w-]*)(-[\d.]+)?\.so")
LARGEST_COMPARED = 1 << 20
COMPARED_CHARACTERS = 256
VTABLE_PREFIX = "vtable for "
CHARACTER_NAMES = ("char", "char8_t", "char16_t", "char32_t", "wchar_t")
INTEGER_NAMES = {1: "char", 2: "short", 4: "int", 8: "long long", 16: "__int128"}


def fixed_width_aliases(pointer_size: int) -> dict[str, tuple[int, bool]]:
    """The size and signedness of the integers of <stdint.h> and Rust."""
    aliases = dict.fromkeys(("size_t", "uintptr_t", "usize"), (pointer_size, False))
    aliases.update(dict.fromkeys(("ssize_t", "ptrdiff_t", "intptr_t"), (pointer_size, True)))
    aliases.update(isize=(pointer_size, True), intmax_t=(8, True), uintmax_t=(8, False))
    for size in INTEGER_NAMES:
        bits = 8 * size
        aliases.update(dict.fromkeys((f"int{bits}_t", f"i{bits}", f"__int{bits}"), (size, True)))
        aliases.update(dict.fromkeys((f"uint{bits}_t", f"u{bits}"), (size, False)))
    return aliases


class Program:
    """An adapter overrides the first group of methods. It makes a new one when types may change."""

    def __init__(
        self, catalog: Catalog, pointer_size: int, little_endian: bool, windows: bool
    ) -> None:
        self.catalog = catalog
        self.pointer_size = pointer_size
        self.windows = windows
        self.memory = Memory(self.fetch, pointer_size, little_endian)
        self.layouts: dict[tuple[Type, str | None], BoundLayout | None] = {}
        self.inert: dict[Type, bool] = {}
        # By static type and vtable: the class of the whole object, and the offset to it.
        self.dynamic_types: dict[tuple[Type, int], tuple[Type, int]] = {}
        # By the type of a Rust trait object and its vtable: the names of its possible types.
        self.trait_types: dict[tuple[Type, int], list[str]] = {}
        self.core: ElfCore | None = None
        self.is_arm = False
        self._aliases = fixed_width_aliases(pointer_size)
        self._fundamentals: dict[str, Type] = {}
        self._readers: dict[tuple[int, bool, bool], Callable[[int], Any]] = {}
        self._facts: dict[str, DebugFacts] = {}
        self._inline: dict[tuple[tuple[str, ...], DebugFacts | None], bool] = {}
        self._mapped_size = 0
        self._virtual_offsets: dict[tuple[Type, str, int], int] = {}

    def read_memory(self, address: int, size: int) -> bytes | None:
        """What the debugger has there. On a core, it may make bytes up."""
        raise NotImplementedError

    def read_constants(self, address: int, size: int) -> bytes | None:
        """Bytes from a read-only section of the program or of a library."""
        raise NotImplementedError

    def measure_memory(self) -> int | None:
        """How many bytes a running program has mapped."""
        raise NotImplementedError

    def native_fundamental(self, type: Type) -> Any:
        raise NotImplementedError

    def native_pointer(self, native: Any) -> Any:
        raise NotImplementedError

    def find_types(self, spelling: str, near: Type | None) -> list[Type]:
        """The types of that name in the unit of `near`, or else in its module, or else anywhere."""
        raise NotImplementedError

    def debug_facts_of(self, type: Type) -> DebugFacts | None:
        """Those of the module that describes a type."""
        raise NotImplementedError

    def debug_facts_at(self, address: int) -> tuple[DebugFacts, int] | None:
        """Those of the module that is loaded at an address, and that address in its file."""
        raise NotImplementedError

    def symbol_name(self, address: int) -> str | None:
        """The demangled name of the linker's symbol that covers an address."""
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
        raise NotImplementedError

    def find_virtual_base(self, type: Type, base: Member, address: int) -> int | None:
        raise NotImplementedError

    def first_parameter(self, code_address: int) -> Type | None:
        raise NotImplementedError

    def foreign_view(self, item: Item) -> View | None:
        """What the debugger's own formatter makes of a value, if it has one."""
        raise NotImplementedError

    def text_limit(self) -> int:
        raise NotImplementedError

    def warn(self, message: str) -> None:
        raise NotImplementedError

    def can_read(self, address: int, size: int) -> bool:
        """Whether the debugger itself would read the right bytes from there."""
        if self.core is None or self.core.holds_all(address, size):
            return True
        # A debugger gets some of what the core leaves out from the mapped files.
        try:
            is_small = size <= LARGEST_COMPARED
            return is_small and self.read_memory(address, size) == self.memory.read(address, size)
        except Unreadable:
            return False

    def can_read_text(self, address: int, width: int) -> bool:
        """False if the debugger might show a string wrongly because the core lacks it."""
        if self.core is None or self.core.holds(address, 1) or not self.core.was_mapped(address, 1):
            return True
        try:
            text = self.memory.until_zero(address, width, COMPARED_CHARACTERS)
        except Unreadable:
            return False
        return self.can_read(address, len(text) + width)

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

    def respells_rust(self, type: Type) -> bool:
        """Whether this is a Rust type whose name has C's integers and lacks const generics."""
        return False

    def with_constants(self, name: Name) -> Name:
        """Such a name with its const generics, if they can be found."""
        return name

    def use_dump(self, dump: Dump) -> None:
        self.memory.dump = dump
        self.core = dump if isinstance(dump, ElfCore) else None

    def fetch(self, address: int, size: int) -> bytes | None:
        """Exactly what the program had there, or None."""
        core = self.core
        is_held = core.holds(address, size) if core else True
        if core and is_held is None:
            return self.read_constants(address, size) or core.read_omitted(address, size)
        return self.read_memory(address, size) if is_held else None

    def has_bytes(self, count: int) -> bool:
        """False if the program's memory is known to be smaller than this."""
        if count > self._mapped_size:
            size = self.core.mapped_size() if self.core else self.measure_memory()
            if not size:
                return True
            self._mapped_size = size
        return count <= self._mapped_size

    def find_type(self, spelling: str) -> Type | None:
        """The type of that name, if there is just one."""
        found = distinct(self.find_types(spelling, None))
        return found[0] if len(found) == 1 else None

    def debug_facts(self, path: str) -> DebugFacts:
        if path not in self._facts:
            self._facts[path] = DebugFacts(path)
        return self._facts[path]

    def is_in_module_of(self, type: Type, address: int) -> bool:
        place = self.debug_facts_at(address)
        return place is None or self.debug_facts_of(type) in (None, place[0])

    def is_inline(self, namespace: tuple[str, ...], type: Type) -> bool:
        """Whether a namespace in the name of `type` is inline."""
        facts = self.debug_facts_of(type)
        if (namespace, facts) not in self._inline:
            known = facts.is_inline(namespace) if facts else None
            self._inline[namespace, facts] = (
                self.guess_inline(namespace, type) if known is None else known
            )
        return self._inline[namespace, facts]

    def class_of_vtable(self, address: int) -> str | None:
        # A class with no virtual function of its own has its address point at the vtable's end.
        name = self.symbol_name(address - 1) or ""
        return name[len(VTABLE_PREFIX) :] if name.startswith(VTABLE_PREFIX) else None

    def function_name(self, address: int) -> str | None:
        """Without its parameters."""
        name = re.sub(r"\)[\w &]*$", ")", self.symbol_name(address) or "")
        return (name[: last_group(name)] if name.endswith(")") else name) or None

    def fundamental(self, name: str) -> Type | None:
        name = {"f32": "float", "f64": "double"}.get(name, name)
        if name in self._aliases and name not in FUNDAMENTALS:
            return self.integer(*self._aliases[name])
        return self.basic(name) if name in FUNDAMENTALS else None

    def basic(self, name: str) -> Type:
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

    def read_pointer(self, address: int) -> int:
        return self.memory.integer(self.memory.read(address, self.pointer_size))

    def virtual_base(self, type: Type, base: Member, address: int) -> int:
        key = (type, base.name, self.read_pointer(address))
        if key not in self._virtual_offsets:
            found = self.find_virtual_base(type, base, address)
            if found is None:
                raise failed(f"cannot locate the virtual base {base.type.name}")
            self._virtual_offsets[key] = found - address
        return address + self._virtual_offsets[key]

    def bit_field(self, address: int, bit_offset: int, bit_size: int, signed: bool) -> int:
        skipped = bit_offset % 8
        data = self.memory.read(address + bit_offset // 8, (skipped + bit_size + 7) // 8)
        shift = skipped if self.memory.little_endian else 8 * len(data) - skipped - bit_size
        value = self.memory.integer(data) >> shift & (1 << bit_size) - 1
        return value - (1 << bit_size) if signed and value >> bit_size - 1 else value
