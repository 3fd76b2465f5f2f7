"""What the runtime needs from a debugger, and what it remembers about one program."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, Callable

from .faults import failed
from .memory import Memory
from .model import Item, Member, Symbol, Type
from .names import Name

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
        self._aliases = fixed_width_aliases(pointer_size)
        self._fundamentals: dict[str, Type] = {}
        self._readers: dict[tuple[int, bool, bool], Callable[[int], Any]] = {}
        self._dynamic: dict[tuple[Type, int], tuple[Type, int]] = {}
        self._virtual_offsets: dict[tuple[Type, str, int], int] = {}

    def fetch(self, address: int, size: int) -> bytes | None:
        raise NotImplementedError

    def native_fundamental(self, type: Type) -> Any:
        raise NotImplementedError

    def native_pointer(self, native: Any) -> Any:
        raise NotImplementedError

    def find_type(self, spelling: str) -> Type | None:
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

    def can_read(self, address: int) -> bool:
        """Whether the debugger itself can read what `fetch` gave from there."""
        return True

    def search_enumerator(self, scopes: list[str], name: str) -> Symbol | None:
        """A costly last resort, for a debugger whose `find_symbol` knows no enumerators."""
        return None

    def respells_rust(self, type: Type) -> bool:
        """Whether this is a Rust type whose name has C's integers and lacks const generics."""
        return False

    def with_constants(self, name: Name) -> Name:
        """Such a name with its const generics, if they can be found."""
        return name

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

    def dynamic(self, type: Type, address: int) -> tuple[Type, int]:
        """The whole object of which a polymorphic class at `address` is a part."""
        key = (type, self.read_pointer(address))
        if key not in self._dynamic:
            if self.memory.is_lodged(address):
                return type, address
            # A zero vtable pointer is normal in a mapped file.
            found = self.find_dynamic_type(type, address) if key[1] else None
            if not found or not any(type.same(base) for base, _ in found[0].ancestry()):
                found = type, address
            self._dynamic[key] = found[0], found[1] - address
        whole, offset = self._dynamic[key]
        return whole, address + offset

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
