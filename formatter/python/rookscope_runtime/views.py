"""What a debugger asks of a value: one line, and children."""

from __future__ import annotations

import itertools
from typing import Any, Iterator, NamedTuple, Tuple

from .faults import CYCLE, Fault
from .limits import LINE_DEPTH, LINE_VALUES, LISTING_LENGTH
from .model import Item, Type

# A name, and an `Item`, a `View`, a `Fault` or a value of the debugger's own.
Child = Tuple[str, Any]
FAILURE_NAME = "[error]"


class Row(NamedTuple):
    """Children `[first]`, `[first + 1]`... of an inert type, at these offsets in one page."""

    first: int
    type: Type
    page_address: int
    page: bytes
    offsets: range


class Listing:
    """Children that may be too many to hold."""

    # If set, an earlier listing's `count` and `child` cover this one's children too.
    continues = False

    def count(self, most: int) -> int:
        """How many there are. Counting may stop at `most`."""
        raise NotImplementedError

    def child(self, index: int) -> Child | None:
        raise NotImplementedError

    def is_empty(self) -> bool:
        """Whether it is known, at no cost, to have nothing."""
        return False

    def failure(self) -> Fault | None:
        """What ended the listing, as far as is known."""
        return None

    def __iter__(self) -> Iterator[Child]:
        for index in itertools.count():
            child = self.child(index)
            if child is None:
                return
            yield child

    def in_rows(self) -> Iterator[Child]:
        """The same children, except that a nameless `Row` may stand for many."""
        return iter(self)


class Line:
    """Bounds the making of one one-line form, however its values refer to each other."""

    def __init__(self) -> None:
        self.left = LINE_VALUES
        self.open: list[Any] = []

    def headline(self, view: View) -> str | None:
        if view.key is not None and view.key in self.open:
            return CYCLE
        if self.left <= 0 or len(self.open) >= LINE_DEPTH:
            return "..."
        self.left -= 1
        self.open.append(view.key)
        try:
            return view.headline(self)
        except Fault as fault:
            return str(fault)
        finally:
            self.open.pop()

    def of(self, view: View) -> str:
        text = self.headline(view)
        if text is not None:
            return text
        self.open.append(view.key)
        try:
            return self._listed(view)
        finally:
            self.open.pop()

    def _listed(self, view: View) -> str:
        parts: list[str] = []
        for name, thing in view.children():
            if self.left <= 0 or sum(map(len, parts)) > LISTING_LENGTH:
                parts.append("...")
                break
            text = self.of(view.view_of(thing))
            parts.append(text if name == f"[{len(parts)}]" else f"{name} = {text}")
        return "{" + ", ".join(parts) + "}"


class View:
    # Equal for two views of one object that show the same.
    key: Any = None
    has_children = False
    # The object that is shown, if that is a class.
    item: Item | None = None

    def headline(self, line: Line) -> str | None:
        """The one-line form, or None if that is just the children in braces."""
        return None

    def text(self, bare: bool, line: Line) -> str | None:
        """The value as a string, if it is one."""
        return None

    def segments(self, expanding: tuple[Any, ...] = ()) -> list[Child | Listing]:
        """`expanding` has the keys of the views that show these children as their own."""
        return []

    def is_empty(self) -> bool:
        return all(isinstance(each, Listing) and each.is_empty() for each in self.segments())

    def view_of(self, thing: Any) -> View:
        """The view of one of the children."""
        raise NotImplementedError

    def held_pointer(self) -> Any:
        """The `Item` of a smart pointer's address."""
        return None

    def children(self, in_rows: bool = False) -> Iterator[Child]:
        segments = self.segments()
        for segment in segments:
            if isinstance(segment, Listing):
                yield from segment.in_rows() if in_rows else segment
            else:
                yield segment
        yield from failures(segments)


def failures(segments: list[Child | Listing]) -> list[Child]:
    listings = (each for each in segments if isinstance(each, Listing) and not each.continues)
    return [(FAILURE_NAME, fault) for fault in (each.failure() for each in listings) if fault]


class Leaf(View):
    def __init__(self, text: str) -> None:
        self._text = text

    def headline(self, line: Line) -> str:
        return self._text
