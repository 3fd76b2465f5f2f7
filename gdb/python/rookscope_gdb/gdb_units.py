"""Looks for a type in each compilation unit by itself.

GDB's own look-up gives the first type of a name, from whichever unit. Its Python interface has no
list of the units, so they are taken from the output of commands.
"""

from __future__ import annotations

import re
from typing import Any

from rookscope_runtime.names import parse_name

import gdb

TYPE_DOMAINS = (gdb.SYMBOL_STRUCT_DOMAIN, getattr(gdb, "SYMBOL_TYPE_DOMAIN", gdb.SYMBOL_VAR_DOMAIN))
SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C")
EXAMINED_UNITS = 512
UNIT_HEADING = re.compile(r"^\s+name (.*)\n\s+dirname (.*)$", re.MULTILINE)
VARIABLE_IN_DUMP = re.compile(r"((?:\(anonymous namespace\)|[\w:])+)(?:\[\d*\])*; static at 0x")


class CompilationUnit:
    def __init__(self, symtab: Any) -> None:
        self.objfile = symtab.objfile
        self.blocks = symtab.global_block(), symtab.static_block()
        self._types: dict[str, list[Any]] | None = None

    def mentions(self, name: str) -> bool:
        for block in self.blocks:
            try:
                return bool(block[name])
            except KeyError:
                pass
        return False

    def types_named(self, spelling: str) -> list[Any]:
        """In any spelling. There are several if functions of the unit each have their own."""
        if self._types is None:
            self._types = {}
            for block in self.blocks:
                for symbol in filter(is_type_symbol, block):
                    self._types.setdefault(last_word(symbol.name), []).append(symbol)
        symbols = self._types.get(last_word(spelling), [])
        exact = [each for each in symbols if each.name == spelling]
        wanted = parse_name(spelling)
        return [each.type for each in exact or symbols if parse_name(each.name) == wanted]


class CompilationUnits:
    def __init__(self) -> None:
        self._by_file: dict[str, list[CompilationUnit]] = {}
        self._by_symtab: dict[tuple[Any, str, int], CompilationUnit] = {}
        self._has_namesakes: dict[str, bool] = {}

    def of_symbol(self, symbol: Any) -> CompilationUnit:
        symtab = symbol.symtab
        key = symtab.objfile, symtab.filename, symtab.static_block().start
        return self._by_symtab.setdefault(key, CompilationUnit(symtab))

    def read_so_far(self, objfile: Any) -> list[CompilationUnit]:
        """The units that GDB has read. A type that GDB has given out comes from one of them."""
        listing = gdb.execute("maintenance info symtabs", to_string=True)
        parts = ("\n" + listing).split("\n{ objfile ")
        own = "".join(part for part in parts if part.startswith(f"{objfile.filename} "))
        headings = UNIT_HEADING.findall(own)[:EXAMINED_UNITS]
        files = (name if name.startswith("/") else f"{folder}/{name}" for name, folder in headings)
        units = []
        for file, (name, _) in dict(zip(files, headings)).items():
            if file not in self._by_file:
                symtabs = (
                    symtabs_with_code(file) or symtabs_with_code(name) or symtabs_of_data(name)
                )
                self._by_file[file] = [CompilationUnit(each) for each in symtabs]
            units += [unit for unit in self._by_file[file] if unit.objfile == objfile]
        return units

    def has_namesakes(self, name: str) -> bool:
        """Whether several files define a type of this name. Asking makes GDB read their units."""
        if name not in self._has_namesakes:
            # GDB's regular expressions differ from Python's in what a backslash does.
            pattern = re.sub(r"[^\w:]", ".", name)
            listing = gdb.execute(f"info types ^{pattern}$", to_string=True)
            self._has_namesakes[name] = len(re.findall(r"^\d+:", listing, re.MULTILINE)) > 1
        return self._has_namesakes[name]


def symtabs_with_code(file: str) -> list[Any]:
    try:
        return [place.symtab for place in gdb.decode_line(f"'{file}':1")[1] or ()]
    except gdb.error:
        return []


def symtabs_of_data(file: str) -> list[Any]:
    """A file with no line of code is reached through one of its variables."""
    try:
        quoted = re.sub(r"""([\s'"\\])""", r"\\\1", file)
        dump = gdb.execute(f"maintenance print symbols -source {quoted}", to_string=True)
    except gdb.error:
        return []
    for name in VARIABLE_IN_DUMP.findall(dump):
        for symbol in (gdb.lookup_global_symbol(name), *gdb.lookup_static_symbols(name)):
            if symbol and symbol.symtab and symbol.symtab.filename.endswith(file):
                return [symbol.symtab]
    return []


def is_type_symbol(symbol: Any) -> bool:
    return symbol.addr_class == gdb.SYMBOL_LOC_TYPEDEF and not is_namespace(symbol.type)


def is_namespace(native: Any) -> bool:
    return bool(native.code == gdb.TYPE_CODE_NAMESPACE)


def last_word(name: str) -> str:
    """A key that is quick to compute, and equal for all spellings of a name."""
    start = name.split("<", 1)[0] if name.endswith(">") else name
    return start.rpartition("::")[2]


def is_in_source_file(symbol: Any) -> bool:
    """Other units can have their own type of its name, which is not so for a type in a header."""
    return bool(symbol.symtab and symbol.symtab.filename.endswith(SOURCE_SUFFIXES))


def type_symbol(objfile: Any, name: str) -> Any:
    """The first symbol of a type of that name. A Rust enum may give way to its own namespace."""
    for domain in TYPE_DOMAINS:
        for look_up in (objfile.lookup_global_symbol, objfile.lookup_static_symbol):
            symbol = look_up(name, domain)
            if symbol and symbol.addr_class == gdb.SYMBOL_LOC_TYPEDEF:
                return symbol
    return None
