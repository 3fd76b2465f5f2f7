"""Facts that are in a module's DWARF, but that GDB or LLDB does not pass on to a script."""

from __future__ import annotations

import contextlib
import itertools
import re
import struct
from typing import Iterator, NamedTuple

from ..lazy import lazy
from .dwarf import (
    DW_AT_DECLARATION,
    DW_AT_EXPORT_SYMBOLS,
    DW_AT_LOCATION,
    DW_AT_NAME,
    DW_AT_SPECIFICATION,
    DW_TAG_NAMESPACE,
    ENCODED_ODR_SIGNATURE,
    DwarfFile,
    Entry,
)
from .dwarf_index import DwarfIndex
from .dwarf_namesakes import may_have_namesake
from .elf import FILE_ERRORS, LARGEST_READ, text_at

DW_AT_PRODUCER = 0x25
SEARCHED_BYTES_OF_UNITS = 1 << 20
ENCODED_EXPORT_SYMBOLS = b"\x89\x01"


class RustVtable(NamedTuple):
    type: str
    trait: str
    # In the file. None if the optimiser removed the vtable, or merged it into an equal one.
    address: int | None


class DebugFacts:
    """An answer is None if the file cannot be read: it may be no ELF file, or dwz may have made it.

    Answers take a search of the file, so callers keep them.
    """

    def __init__(self, path: str) -> None:
        self._strings: bytes | None = None
        self._vtables: set[tuple[bytes, int]] | None = None
        self._scopes: dict[bytes, list[tuple[str, ...]]] = {}
        self._rust_vtables: list[RustVtable] | None = None
        self._confuses_debuggers: bool | None = None
        self._has_readable_types: bool | None = None
        self._has_gcc_type_units: bool | None = None
        self._defined_twice: dict[tuple[str, int | None], bool] = {}
        self._in_several_units: dict[str, bool] = {}
        try:
            self._file: DwarfFile | None = DwarfFile(path)
        except FILE_ERRORS:
            self._file = None

    def _readable(self) -> DwarfFile:
        if self._file is None:
            raise ValueError("the file cannot be read")
        return self._file

    def _is_split(self) -> bool:
        return b".dwo\0" in self._readable().content("str")

    def _section(self, name: str) -> bytes:
        try:
            file = self._readable()
            return file.elf.read(file.sections[name])
        except FILE_ERRORS:
            return b""

    def has_rust(self) -> bool:
        return b"rustc" in self._section(".comment")

    def rustc_version(self) -> int | None:
        """The minor version: 95 for 1.95."""
        found = re.search(rb"\(rustc version 1\.(\d{1,4})\.", self.strings() or b"")
        return int(found[1]) if found else None

    @lazy
    def has_clang(self) -> bool:
        """A separate debug file has no `.comment`, so the first unit is asked too."""
        with contextlib.suppress(*FILE_ERRORS):
            if b"clang" in self._section(".comment"):
                return True
            unit = next(self._readable().units(), None)
            return bool(unit and b"clang" in unit.text(unit.root().get(DW_AT_PRODUCER)))
        return False

    def index(self) -> DwarfIndex:
        return DwarfIndex(self._readable())

    def has_readable_types(self) -> bool:
        if self._has_readable_types is None:
            self._has_readable_types = False
            with contextlib.suppress(*FILE_ERRORS):
                file = self._readable()
                has_units = next(file.units(), None) is not None
                self._has_readable_types = has_units and ".gnu_debugaltlink" not in file.sections
        return self._has_readable_types

    def confuses_debuggers(self) -> bool:
        """Both debuggers misread GCC's type units, and clang's names without template arguments."""
        if self._confuses_debuggers is None:
            self._confuses_debuggers = self.has_gcc_type_units()
            with contextlib.suppress(*FILE_ERRORS):
                self._confuses_debuggers |= self.has_clang and self.index().has_simple_names()
        return self._confuses_debuggers

    def has_gcc_type_units(self) -> bool:
        if self._has_gcc_type_units is None:
            self._has_gcc_type_units = False
            with contextlib.suppress(*FILE_ERRORS):
                table = self._readable().content("abbrev")
                self._has_gcc_type_units = ENCODED_ODR_SIGNATURE in table
        return self._has_gcc_type_units

    def may_be_in_several_units(self, word: str) -> bool:
        if word not in self._in_several_units:
            self._in_several_units[word] = True
            with contextlib.suppress(*FILE_ERRORS):
                units = self._readable().units_with(word.encode(errors="replace") + b"\0")
                count = len(list(itertools.islice(units, 2)))
                self._in_several_units[word] = count > 1 or self._readable().has_signatures
        return self._in_several_units[word]

    def may_define_twice(self, word: str, size: int | None) -> bool:
        if (word, size) not in self._defined_twice:
            self._defined_twice[word, size] = False
            with contextlib.suppress(*FILE_ERRORS):
                self._defined_twice[word, size] = may_have_namesake(self._readable(), word, size)
        return self._defined_twice[word, size]

    def _may_have_inline_namespaces(self) -> bool:
        """A quick test that spares the search of programs in C and Rust."""
        return ENCODED_EXPORT_SYMBOLS in self._readable().content("abbrev") or self._is_split()

    def scopes_with(self, word: str, is_template: bool) -> list[tuple[str, ...]]:
        """Scopes that have a type or template of this name, if some namespace may be inline.

        Only the first units that use the name are searched.
        """
        start = word.encode(errors="replace") + (b"<" if is_template else b"\0")
        if start not in self._scopes:
            found: dict[tuple[bytes, ...], None] = {}
            with contextlib.suppress(*FILE_ERRORS):
                left = SEARCHED_BYTES_OF_UNITS if self._may_have_inline_namespaces() else 0
                for unit in self._readable().units_with(start) if left else ():
                    named = (it for it in unit.entries() if (it.name + b"\0").startswith(start))
                    found.update(dict.fromkeys(entry.scopes for entry in named))
                    left -= len(unit.data)
                    if left <= 0:
                        break
            self._scopes[start] = [
                tuple(part.decode(errors="replace") for part in path) for path in found
            ]
        return self._scopes[start]

    def is_inline(self, namespace: tuple[str, ...]) -> bool | None:
        """`namespace` is its whole path, without the anonymous namespaces."""
        path = tuple(part.encode(errors="replace") for part in namespace)
        try:
            file = self._readable()
            if not self._may_have_inline_namespaces():
                return False if file.content("abbrev") else None
            for entry in file.entries_named(path[-1]):
                # A type unit only declares its namespaces, without saying which are inline.
                is_defined = DW_AT_DECLARATION not in entry.attributes
                if entry.tag == DW_TAG_NAMESPACE and entry.scopes == path[:-1] and is_defined:
                    return DW_AT_EXPORT_SYMBOLS in entry.attributes
        except FILE_ERRORS:
            return None
        return False

    def definitions(self, scopes: list[str], name: str, most: int) -> list[Entry] | None:
        """The first `most` definitions of a type. `scopes` are without template arguments."""
        wanted = [each.encode(errors="replace") for each in scopes]
        try:
            entries = self._readable().entries_named(name.encode(errors="replace"))
            defined = (each for each in entries if DW_AT_DECLARATION not in each.attributes)
            # In GCC's type units, a definition lies outside its scope and refers back to it.
            inside = (
                entry
                for entry in defined
                if DW_AT_SPECIFICATION in entry.attributes
                or [each.split(b"<")[0] for each in entry.scopes] == wanted
            )
            return list(itertools.islice(inside, most))
        except FILE_ERRORS:
            return None

    def strings(self) -> bytes | None:
        """Bytes in which every name of the debug info stands, followed by a zero."""
        if self._strings is None:
            try:
                parts, size = [], 0
                for part in self._string_tables():
                    parts.append(part)
                    size += len(part)
                    if size >= LARGEST_READ:
                        break
                self._strings = parts[0] if len(parts) == 1 else b"\0".join(parts)
            except FILE_ERRORS:
                return None
        return self._strings

    def _string_tables(self) -> Iterator[bytes]:
        file = self._readable()
        yield file.content("str")
        for unit in file.units() if self._is_split() else ():
            if unit.file is not file:
                # GCC writes a name that is used once into the unit itself.
                yield from (unit.file.content("str"), unit.data)

    def section_address(self, name: str) -> int | None:
        section = self._file.sections.get(name) if self._file else None
        return section.address if section else None

    def vtable_symbols_at(self, address: int) -> set[bytes]:
        """The mangled names of the C++ vtables that start at this address in the file."""
        return {name for name, start in self._vtable_symbols() if start == address}

    def count_vtables_named_as(self, address: int) -> int:
        """How many vtables have the name of the one that starts at this address in the file."""
        names = self.vtable_symbols_at(address)
        return sum(name in names for name, _ in self._vtable_symbols())

    def count_functions_at(self, address: int) -> int:
        """How many symbols start at this address in the file. An alias such as `f.localalias`
        does not count."""
        symbols, names = self._section(".symtab"), self._section(".strtab")
        found: set[bytes] = set()
        with contextlib.suppress(*FILE_ERRORS):
            elf = self._readable().elf
            size, place, code = (24, 8, "Q") if elf.word_size == 8 else (16, 4, "I")
            for each in re.finditer(re.escape(struct.pack(elf.order + code, address)), symbols):
                if each.start() % size == place:
                    found.add(text_at(names, elf.unpack("I", symbols, each.start() - place)[0]))
        named = [name for name in found if name and not name.startswith(b"$")]
        return sum(not any(name.startswith(plain + b".") for plain in named) for name in named)

    def _vtable_symbols(self) -> set[tuple[bytes, int]]:
        if self._vtables is None:
            self._vtables = set()
            symbols, names = self._section(".symtab"), self._section(".strtab")
            with contextlib.suppress(*FILE_ERRORS):
                elf = self._readable().elf
                form = elf.order + ("I4xQ8x" if elf.word_size == 8 else "II8x")
                for offset, address in struct.iter_unpack(form, symbols):
                    if names.startswith(b"_ZTV", offset):
                        self._vtables.add((text_at(names, offset), address))
        return self._vtables

    def has_type_units(self) -> bool:
        try:
            file = self._readable()
            return ".debug_types" in file.sections or any(it.is_type_unit for it in file.units())
        except FILE_ERRORS:
            return False

    def rust_vtables(self) -> list[RustVtable]:
        if self._rust_vtables is None:
            try:
                self._rust_vtables = list(dict.fromkeys(self._find_rust_vtables()))
            except FILE_ERRORS:
                self._rust_vtables = []
        return self._rust_vtables

    def _find_rust_vtables(self) -> Iterator[RustVtable]:
        """rustc describes each vtable as a variable."""
        file = self._readable()
        strings, names = file.content("str"), {}
        for end in re.finditer(re.escape(b">::{vtable}\0"), strings):
            start = strings.rfind(b"\0", 0, end.start()) + 1
            text = strings[start + 1 : end.start()].decode(errors="replace")
            names[start] = text.partition(" as ")[::2]
        for unit in file.units() if names else ():
            for attributes in unit.variables_named(names):
                location = attributes.get(DW_AT_LOCATION, (0, b""))[1]
                address = unit.decode(location[1:]) if location else None
                yield RustVtable(*names[attributes[DW_AT_NAME][1]], address)
