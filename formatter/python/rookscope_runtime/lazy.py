"""Attributes that are worked out at their first use."""

from __future__ import annotations

from typing import Any, Callable, Generic, TypeVar

Kept = TypeVar("Kept")


class lazy(Generic[Kept]):
    """As `functools.cached_property`, which before Python 3.12 holds a lock while it calls the
    debugger. Another of LLDB's threads could wait for that lock while it holds one of LLDB's."""

    def __init__(self, load: Callable[[Any], Kept]) -> None:
        self._load, self._name = load, load.__name__

    def __get__(self, instance: Any, owner: Any = None) -> Kept:
        value = self._load(instance)
        setattr(instance, self._name, value)
        return value
