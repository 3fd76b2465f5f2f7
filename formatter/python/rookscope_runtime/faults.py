"""The failures that are shown in place of a value, and the errors of binding a layout."""

from __future__ import annotations

import difflib
from typing import Iterable

from .escaping import printable


class Fault(Exception):
    """A value could not be read or computed. The exception's text is shown in its place."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"<{kind}{detail}>")
        self.kind = kind


class Unreadable(Fault):
    """With a `cause`, the program had this memory and the dump lacks it."""

    def __init__(self, address: int, cause: str | None = None) -> None:
        self.address = address & 0xFFFF_FFFF_FFFF_FFFF
        self.cause = cause
        super().__init__("unreadable", f" at {self.address:#x}" + (f" ({cause})" if cause else ""))


class Ambiguous(Fault):
    """Several types have a name that a layout needs.

    It is no `BindError`, because neither another alternative of the layout nor the raw value may be
    shown instead: either could be of the wrong type.
    """

    def __init__(self, name: str, reason: str) -> None:
        super().__init__("error", printable(f": the type '{name}' is ambiguous: {reason}"))


def corrupt(message: str) -> Fault:
    return Fault("corrupt", f": {message}")


def failed(message: str) -> Fault:
    return Fault("error", f": {message}")


CYCLE = "<cycle: this object is shown inside itself>"


class BindError(Exception):
    """A layout does not fit a type. `where` is the innermost place known to be at fault."""

    where = ""


class Omitted(BindError):
    """A layout names a type or a qualified constant that the compiler may have left out."""


def most_telling(errors: list[BindError]) -> BindError:
    """The error to report when every alternative fails: one that names a remedy, if any does."""
    return min(errors, key=lambda error: not isinstance(error, Omitted))


def suggestion(word: str, candidates: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(candidates), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""


def require_one_variable(name: str, variables: Iterable[tuple[str, object]]) -> None:
    """Refuses to pick among `static` variables of one name. Each is given as its type's name and
    its address or, for a constant, its value: every file has its own copy of a header's."""
    count = len(set(variables))
    if count > 1:
        raise BindError(f"'{name}' is ambiguous: {count} files each have a variable of that name")
