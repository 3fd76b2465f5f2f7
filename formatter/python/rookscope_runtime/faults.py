"""What can go wrong, and the limits that keep damage from becoming a hang."""

from __future__ import annotations

import difflib
from typing import Iterable

# A walk hands control back after this many steps, so that its caller can give up.
STEPS_PER_PAUSE = 1 << 12
PAUSES_PER_ITEM = 1 << 10
# The one-line form walks this far to find damage, and this far to count a walk with no `size`.
PROBED_ITEMS = 128
COUNTED_ITEMS = 10_000
PROBE_PAUSES = 8
# Values inside one one-line form: how deep, and how many in all.
LINE_DEPTH = 24
LINE_VALUES = 400
LISTING_LENGTH = 200
NESTING_DEPTH = 100
POINTERS_FOLLOWED = 200
METHOD_DEPTH = 32
MAX_TEXT = 1 << 20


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
