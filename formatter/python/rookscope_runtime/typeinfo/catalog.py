"""The layouts of all loaded scripts. A layout's JSON is parsed only when a type matches it."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from ..names import Name, as_name, base_name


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


class Catalog:
    def __init__(self) -> None:
        self._scripts: dict[str, list[Pattern]] = {}
        self._by_base_name: dict[str | None, list[tuple[int, Pattern]]] = {}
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
        self._by_base_name = {}
        for place, pattern in enumerate(everything):
            self._by_base_name.setdefault(base_name(pattern.name), []).append((place, pattern))
        self.warned.clear()

    def names(self) -> list[Name]:
        """The patterns that name a type, as opposed to those that are only a wildcard."""
        return [
            each.name for word, found in self._by_base_name.items() if word for _, each in found
        ]

    def patterns_for(self, name: Name) -> list[Pattern]:
        """The patterns that may match a type of this name, in the order in which they are tried."""
        word = base_name(name)
        candidates = self._by_base_name.get(word, []) if word else []
        return [pattern for _, pattern in sorted(candidates + self._by_base_name.get(None, []))]
