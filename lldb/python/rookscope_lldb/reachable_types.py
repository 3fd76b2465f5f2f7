"""Finds a PDB's types by name. LLDB 19 finds none there that is in a namespace or a class."""

from __future__ import annotations

from collections import deque
from itertools import islice
from typing import Any, Iterator

import lldb

# LLDB parses each type that is visited.
MAX_REACHED_TYPES = 20_000
MAX_REACHED_GLOBALS = 2_000
MAX_REACHED_LINES = 100_000


class ReachableTypes:
    """Follows members, bases and methods from the types seen so far, then globals, then locals."""

    def __init__(self, target: Any) -> None:
        self._target = target
        self.is_needed = "windows" in (target.GetTriple() or "")
        self._reached: dict[str, Any] = {}
        self._waiting: deque[Any] = deque()
        self._roots = self._variable_types()

    def add(self, native: Any) -> None:
        if not self.is_needed:
            return
        while native.IsValid():
            native = native.GetCanonicalType().GetUnqualifiedType()
            if native.IsPointerType() or native.IsReferenceType():
                native = native.GetPointeeType()
            elif native.IsArrayType():
                native = native.GetArrayElementType()
            else:
                key = without_spaces(native.GetName() or "")
                if key not in self._reached:
                    self._reached[key] = native
                    self._waiting.append(native)
                return

    def find(self, name: str) -> Any:
        key = without_spaces(name)
        while self.is_needed and key not in self._reached:
            if len(self._reached) > MAX_REACHED_TYPES:
                break
            more = parts_of(self._waiting.popleft()) if self._waiting else next(self._roots, None)
            if more is None:
                break
            for part in more:
                self.add(part)
        return self._reached.get(key)

    def _variable_types(self) -> Iterator[list[Any]]:
        found = self._target.FindGlobalVariables(".", MAX_REACHED_GLOBALS, lldb.eMatchTypeRegex)
        yield [value.GetType() for value in found]
        # The line tables are the only list of functions that there is.
        lines = (line for unit in self._target.GetModuleAtIndex(0).compile_units for line in unit)
        seen = set()
        for line in islice(lines, MAX_REACHED_LINES):
            function = line.GetStartAddress().GetFunction()
            start = function.GetStartAddress().GetFileAddress()
            blocks = [] if start in seen else [function.GetBlock()]
            seen.add(start)
            while blocks:
                block = blocks.pop()
                if block.IsValid():
                    yield [
                        each.GetType()
                        for each in block.GetVariables(self._target, True, True, True)
                    ]
                    blocks += (block.GetFirstChild(), block.GetSibling())


def without_spaces(name: str) -> str:
    return name.replace(" ", "")


def parts_of(native: Any) -> list[Any]:
    parts = [each.GetType() for each in native.get_bases_array() + native.get_fields_array()]
    for index in range(native.GetNumberOfMemberFunctions()):
        method = native.GetMemberFunctionAtIndex(index)
        parts.append(method.GetReturnType())
        parts += map(method.GetArgumentTypeAtIndex, range(method.GetNumberOfArguments()))
    return parts
