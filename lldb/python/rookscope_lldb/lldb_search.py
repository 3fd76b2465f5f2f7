"""Finds LLDB's types by name, although its spelling of a name may differ from the compiler's."""

from __future__ import annotations

from typing import Any, Callable, Iterator

from rookscope_runtime.debuggee.debug_facts import DebugFacts
from rookscope_runtime.debuggee.dwarf import Entry
from rookscope_runtime.debuggee.elf import LARGEST_READ
from rookscope_runtime.names import (
    Name,
    abbreviates,
    is_unit_local,
    parse_name,
    split_outside_brackets,
    without_functions,
)
from rookscope_runtime.typeinfo.comparable import comparable

import lldb

from .compiler_spellings import CompilerSpellings
from .lldb_natives import is_c_library
from .lost_arguments import LostArguments, without_constants

MOST_DEFINITIONS = 16


class TypeSearch:
    def __init__(self, target: Any, open_facts: Callable[[str], DebugFacts]) -> None:
        self.target = target
        self._open_facts = open_facts
        self._found: dict[tuple[str, bool], list[Any]] = {}
        self._entries: dict[Any, list[Entry]] = {}
        self._strings: list[tuple[Any, bytes]] | None = None
        self.spellings = CompilerSpellings(self.debug_strings, self._key)
        self.lost_arguments = LostArguments(target, self.spellings)

    def named(self, name: str, is_thorough: bool = False) -> list[Any]:
        """The types of this name, in whichever way the compiler has spelled it.

        Unless `is_thorough`, a template's first definition in each module stands for them all.
        """
        if (name, is_thorough) not in self._found:
            # LLDB finds a type in an anonymous namespace only by the rest of its name.
            parts = visible_parts(name)
            path = "::".join(parts)
            found = self.spelled_exactly(path)
            if path.endswith(">"):
                most = MOST_DEFINITIONS if is_thorough else 1
                others = list(self._by_entry(parts, most, found))
            else:
                spellings = self.spellings.of_path(path) if "<" in path else []
                others = [it for each in spellings for it in self.spelled_exactly(each)]
                # LLDB before version 18 finds what is in an anonymous namespace only in this way.
                others += self._ending_in(path) if is_unit_local(name) else []
            # LLDB's names of Rust types lack const generics.
            key = without_constants if self.lost_arguments.has_rust else self._key
            wanted = key(parse_name(path))
            found += [
                it for it in others if abbreviates(key(parse_name(it.GetName() or "")), wanted)
            ]
            self._found[name, is_thorough] = found
        return self._found[name, is_thorough]

    def spelled_exactly(self, name: str) -> list[Any]:
        return self._ending_in(f"::{name}")

    def _ending_in(self, name: str) -> list[Any]:
        found = self.target.FindTypes(name)
        types = (found.GetTypeAtIndex(index) for index in range(found.GetSize()))
        return [type for type in types if not is_c_library(type.GetModule())]

    def _by_entry(self, parts: list[str], most: int, found: list[Any]) -> Iterator[Any]:
        """LLDB 19 finds an instance of a template by name only if it spells that name as the
        compiler did. But it gives any type for the offset of its entry in the debug info."""
        scopes = tuple(part.split("<")[0] for part in parts[:-1])
        if any("<" in part for part in parts[:-1]):
            most = MOST_DEFINITIONS
        for module, strings in self._modules_with_strings():
            if most == 1 and any(each.GetModule() == module for each in found):
                continue
            facts = self.debug_facts_in(module)
            for spelling in self.spellings.of_part(parts[-1]) if facts else ():
                key = facts, scopes, spelling, most
                if key not in self._entries and facts and spelling.encode() in strings:
                    self._entries[key] = facts.definitions(list(scopes), spelling, most) or []
                types = (module.GetTypeByID(entry_id(each)) for each in self._entries.get(key, ()))
                yield from (each for each in types if each.IsValid())

    def _key(self, name: Name) -> Any:
        return comparable(name, True) if self.lost_arguments.has_rust else name

    def debug_facts_in(self, module: Any) -> DebugFacts | None:
        path = module.GetSymbolFileSpec().fullpath if module.IsValid() else None
        return self._open_facts(path) if path else None

    def debug_strings(self) -> list[bytes]:
        return [strings for _, strings in self._modules_with_strings()]

    def _modules_with_strings(self) -> list[tuple[Any, bytes]]:
        if self._strings is None:
            modules = [each for each in self.target.module_iter() if not is_c_library(each)]
            self._strings = [(module, self._strings_of(module)) for module in modules]
        return self._strings

    def _strings_of(self, module: Any) -> bytes:
        facts = self.debug_facts_in(module)
        return (facts and facts.strings()) or mach_o_strings(module)


def visible_parts(name: str) -> list[str]:
    parts = split_outside_brackets(without_functions(name), "::")
    return [part for part in parts if part != "(anonymous namespace)"] or [name]


def entry_id(entry: Entry) -> int:
    """LLDB's ID for an entry of the debug info. LLDB 17 and later number `.dwo` files so."""
    return entry.offset | (0 if entry.split_index is None else 1 << 62 | entry.split_index << 40)


def mach_o_strings(module: Any) -> bytes:
    section = module.FindSection("__debug_str")
    if not section.IsValid() or not 0 < section.GetFileByteSize() <= LARGEST_READ:
        return b""
    data = section.GetSectionData()
    return bytes(data.ReadRawData(lldb.SBError(), 0, data.GetByteSize()) or b"")
