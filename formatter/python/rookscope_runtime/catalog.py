"""The layouts of all loaded scripts. One is not parsed until a type matches it."""

from __future__ import annotations

import json
from typing import Any, Iterator, NamedTuple

from .model import Type
from .names import Name, as_name, head_of
from .patterns import Captures, match_pattern


class Layout:
    def __init__(self, source: str) -> None:
        self._source = source
        self._parsed: dict[str, Any] | None = None

    @property
    def parsed(self) -> dict[str, Any]:
        if self._parsed is None:
            self._parsed = json.loads(self._source)
        return self._parsed


class Pattern(NamedTuple):
    rank: list[int]
    name: Any
    exact: bool
    layout: Layout


class Match(NamedTuple):
    layout: Layout
    captures: Captures


class Catalog:
    def __init__(self) -> None:
        self._scripts: dict[str, list[Pattern]] = {}
        self._by_head: dict[str | None, list[tuple[int, Pattern]]] = {}
        self.warned: set[str] = set()

    def add_script(self, key: str, patterns: str, layouts: list[str]) -> None:
        """Replaces the script of the same key. A later script wins ties."""
        parsed = [Layout(source) for source in layouts]
        self._scripts.pop(key, None)
        self._scripts[key] = [
            Pattern(
                entry["rank"], as_name(entry["name"]), "exact" in entry, parsed[entry["layout"]]
            )
            for entry in json.loads(patterns)
        ]
        self._index()

    def remove_script(self, key: str) -> None:
        self._scripts.pop(key, None)
        self._index()

    def _index(self) -> None:
        everything = [each for script in reversed(self._scripts.values()) for each in script]
        everything.sort(key=lambda pattern: pattern.rank, reverse=True)
        self._by_head = {}
        for place, pattern in enumerate(everything):
            self._by_head.setdefault(head_of(pattern.name), []).append((place, pattern))
        self.warned.clear()

    def names(self) -> list[Name]:
        """The patterns that name a type, as opposed to those that are only a wildcard."""
        return [each.name for head, found in self._by_head.items() if head for _, each in found]

    def matches(self, type: Type, inherited: bool) -> Iterator[Match]:
        """The layouts whose pattern fits this very type, in the order in which they are tried."""
        name: Name = type.parsed
        head = head_of(name)
        candidates = self._by_head.get(head, []) if head else []
        for _, pattern in sorted(candidates + self._by_head.get(None, [])):
            if inherited and pattern.exact:
                continue
            captures = match_pattern(pattern.name, name, type, False)
            if captures is None and type.program.respells_rust(type):
                captures = match_pattern(
                    pattern.name, type.program.with_constants(name), type, True
                )
            if captures is not None:
                yield Match(pattern.layout, captures)
