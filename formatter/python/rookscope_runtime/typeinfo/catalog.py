"""The layouts of all loaded scripts. A layout's JSON is parsed only when a type matches it."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from ..lazy import lazy
from ..names import Name, as_name, base_name


class Layout:
    def __init__(self, source: str) -> None:
        self._source = source

    @lazy
    def parsed(self) -> dict[str, Any]:
        parsed: dict[str, Any] = json.loads(self._source)
        share_equal_lists(parsed, {})
        return parsed


def share_equal_lists(tree: Any, known: dict[tuple[Any, ...], list[Any]]) -> None:
    """Inlining repeats a function's body and its arguments. As one object, each is bound once."""
    for place, part in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if isinstance(part, (dict, list)):
            share_equal_lists(part, known)
        if isinstance(part, list):
            key = tuple([id(it) if isinstance(it, (dict, list)) else repr(it) for it in part])
            tree[place] = known.setdefault(key, part)


class Pattern(NamedTuple):
    rank: list[int]
    name: Any
    exact: bool
    layout: Layout


class Catalog:
    def __init__(self) -> None:
        self._scripts: dict[str, list[Pattern]] = {}
        self._by_base_name: dict[str | None, list[Pattern]] = {}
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
        words = [base_name(pattern.name) for pattern in everything]
        self._by_base_name = {word: [] for word in (None, *words)}
        for word, pattern in zip(words, everything):
            # A wildcard is tried for every name.
            for found in [self._by_base_name[word]] if word else self._by_base_name.values():
                found.append(pattern)
        self.warned.clear()

    def names(self) -> list[Name]:
        """The patterns that name a type, as opposed to those that are only a wildcard."""
        names = (each.name for script in self._scripts.values() for each in script)
        return [name for name in names if base_name(name)]

    def patterns_for(self, name: Name) -> list[Pattern]:
        """The patterns that may match a type of this name, in the order in which they are tried."""
        return self._by_base_name.get(base_name(name)) or self._by_base_name.get(None, [])
