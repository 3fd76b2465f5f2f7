"""What a debugger asks of a value: its one-line form and its children."""

from __future__ import annotations

import itertools
from typing import Any, Iterator, NamedTuple, Tuple

from ..faults import CYCLE, Fault
from ..limits import LINE_DEPTH, LINE_VALUES, LISTING_LENGTH
from ..typeinfo.model import Type
from ..typeinfo.typed_value import TypedValue

# A child's name and its content, which is a `TypedValue`, a `View` or a `Fault`.
Child = Tuple[str, Any]
FAILURE_NAME = "[error]"


class ItemsInPage(NamedTuple):
    """Children `[first]`, `[first + 1]`... at these offsets in one page. They need no layout."""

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
        """Whether it is known to have no children, without the cost of a search."""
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

    def by_page(self) -> Iterator[Child]:
        """The same children, except that a nameless `ItemsInPage` may stand for many."""
        return iter(self)


class LineWriter:
    """Writes one one-line form, and bounds the work however its values refer to each other."""

    def __init__(self) -> None:
        self.left = LINE_VALUES
        self.open: list[Any] = []

    def one_line(self, view: View) -> str | None:
        if view.key is not None and view.key in self.open:
            return CYCLE
        if self.left <= 0 or len(self.open) >= LINE_DEPTH:
            return "..."
        self.left -= 1
        self.open.append(view.key)
        try:
            return view.one_line(self)
        except Fault as fault:
            return str(fault)
        finally:
            self.open.pop()

    def of(self, view: View) -> str:
        text = self.one_line(view)
        if text is not None:
            return text
        self.open.append(view.key)
        try:
            return self._listed(view)
        finally:
            self.open.pop()

    def _listed(self, view: View) -> str:
        parts: list[str] = []
        for name, content in view.children():
            if self.left <= 0 or sum(map(len, parts)) > LISTING_LENGTH:
                parts.append("...")
                break
            text = self.of(view.view_of(content))
            parts.append(text if name == f"[{len(parts)}]" else f"{name} = {text}")
        return "{" + ", ".join(parts) + "}"


class View:
    """A value as it is shown. There is a subclass for each kind of value."""

    # Two views with equal keys show the same object in the same way. That is how a cycle is
    # noticed.
    key: Any = None
    has_children = False
    # The object that is shown, if that is a class.
    shown: TypedValue | None = None

    def one_line(self, line: LineWriter) -> str | None:
        """The one-line form, or None if that is just the children in braces."""
        return None

    def text(self, bare: bool, line: LineWriter) -> str | None:
        """The value as a string, if it is one."""
        return None

    def child_parts(self, expanding: tuple[Any, ...] = ()) -> list[Child | Listing]:
        """The children, as single ones and as listings.

        `expanding` has the keys of the views that show these children as their own.
        """
        return []

    def is_empty(self) -> bool:
        return all(isinstance(each, Listing) and each.is_empty() for each in self.child_parts())

    def view_of(self, content: Any) -> View:
        """The view of one of the children."""
        raise NotImplementedError

    def held_pointer(self) -> Any:
        """The `TypedValue` of a smart pointer's address."""
        return None

    def children(self, by_page: bool = False) -> Iterator[Child]:
        child_parts = self.child_parts()
        for part in child_parts:
            if isinstance(part, Listing):
                yield from part.by_page() if by_page else part
            else:
                yield part
        yield from failures(child_parts)


class ItemOwner(View):
    """A view whose layout has walks. Their listings need its format and its way to fill in text."""

    shown: TypedValue

    def template_text(self, pieces: list[Any], line: LineWriter) -> str:
        """The text of a summary or of an item's name."""
        raise NotImplementedError


class ForeignFormatters:
    """An adapter's `Program` also derives from this, to offer the debugger's other formatters."""

    def foreign_view(self, shown: TypedValue) -> View | None:
        """What the debugger's own formatter makes of a value, if it has one."""
        raise NotImplementedError


def failures(child_parts: list[Child | Listing]) -> list[Child]:
    listings = (each for each in child_parts if isinstance(each, Listing) and not each.continues)
    return [(FAILURE_NAME, fault) for fault in (each.failure() for each in listings) if fault]


class TextView(View):
    """A value that is only a line of text."""

    def __init__(self, text: str) -> None:
        self._text = text

    def one_line(self, line: LineWriter) -> str:
        return self._text
