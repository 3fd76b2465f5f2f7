"""What can go wrong."""

from __future__ import annotations

import difflib
from typing import Iterable


class Fault(Exception):
    """A value that could not be had. Its text stands where the value would."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"<{kind}{detail}>")
        self.kind = kind


class Unreadable(Fault):
    def __init__(self, address: int) -> None:
        self.address = address & 0xFFFF_FFFF_FFFF_FFFF
        super().__init__("unreadable", f" at {self.address:#x}")


def corrupt(message: str) -> Fault:
    return Fault("corrupt", f": {message}")


def failed(message: str) -> Fault:
    return Fault("error", f": {message}")


CYCLE = "<error: cycle: this object is shown inside itself>"


class BindError(Exception):
    """A layout does not fit a type. `where` is the innermost place known to be at fault."""

    where = ""


def suggestion(word: str, candidates: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(candidates), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""
