"""A view's children by position, which is how LLDB asks for them."""

from __future__ import annotations

from typing import Any

from rookscope_runtime.faults import corrupt
from rookscope_runtime.inert import is_inert
from rookscope_runtime.listings import ItemListing
from rookscope_runtime.memory import PAGE
from rookscope_runtime.model import PLAIN, Item
from rookscope_runtime.views import FAILURE_NAME, Child, Listing, View, failures

MOST_CHILDREN = 0x7FFF_0000
SEARCHED_KEYS = 10_000


class Neighbours:
    """The short way to inert items that are next to one that was just checked."""

    def __init__(self, listing: ItemListing, count: int, index: int, checked: Item) -> None:
        run, address = listing.items.runs[0], checked.address or 0
        # The last item may have to give way to a failure.
        self.count, self.entry = min(run.found, count - 1), run.entry
        self.type, self.is_scalar = checked.type, checked.type.is_scalar
        # A value at `first`. LLDB makes a child of that faster than a value of its own.
        self.page: Any = None
        self.first = address - address % PAGE
        self.last = self.first + PAGE - checked.type.size
        row = listing.row(index, self.count)
        self.known = dict(enumerate(row.offsets, index)) if row else {}

    def offset(self, index: int) -> int | None:
        """From `first`, for an item that is not `known`."""
        if index >= self.count:
            return None
        key, item = self.entry(index)
        if key is not None or type(item) is not Item or item.type is not self.type:
            return None
        if item.address is None or item.format is not PLAIN:
            return None
        return item.address - self.first if self.first <= item.address <= self.last else None


class Positions:
    """Items come before the named children, because LLDB's `x[2]` is the third child whatever
    its name. A walk's failure is the last child."""

    def __init__(self, view: View) -> None:
        self.segments = view.segments()
        self.listings = [
            each for each in self.segments if isinstance(each, Listing) and not each.continues
        ]
        self.named = [each for each in self.segments if not isinstance(each, Listing)]
        # What LLDB has been told. A long walk's count rests on its `size`.
        self.counts = [0] * len(self.listings)
        self.counted = 0
        self.tail: list[Child] = []

    def count(self, most: int) -> int:
        most = min(most, MOST_CHILDREN)
        if most > self.counted:
            self.counted = most
            self.counts = [min(each.count(most), MOST_CHILDREN) for each in self.listings]
            self.tail = self.named + failures(self.segments)
        return min(sum(self.counts) + len(self.tail), MOST_CHILDREN)

    def child(self, index: int) -> Child | None:
        if index >= self.counted:
            self.count(index + 1)
        for listing, count in zip(self.listings, self.counts):
            if index < count:
                return self._listed(listing, index, count)
            index -= count
        return self.tail[index] if index < len(self.tail) else None

    def _listed(self, listing: Listing, index: int, count: int) -> Child | None:
        child = listing.child(index)
        failure = listing.failure()
        if failure is None or any(thing is failure for _, thing in self.tail):
            return child or (FAILURE_NAME, corrupt("fewer items than its size"))
        # The damage came to light after the count was given, so it takes an item's place.
        return child if child and index + 1 < count else (FAILURE_NAME, failure)

    def neighbours(self, index: int, handed: Any) -> Neighbours | None:
        """`handed` is what the child at `index` was given to LLDB as."""
        listing = self.listings[0] if self.listings else None
        if not isinstance(listing, ItemListing) or listing.node.item.format.style:
            return None
        if not isinstance(handed, Item) or not handed.address or not is_inert(handed.type):
            return None
        return Neighbours(listing, self.counts[0], index, handed)

    def index_of(self, name: str) -> int | None:
        for index, (own, _) in enumerate(self.named):
            if own == name:
                self.count(MOST_CHILDREN)
                return sum(self.counts) + index
        if not name.startswith("["):
            return None
        guess = [int(name[1:-1])] if name[1:-1].isdecimal() else []
        for index in (*guess, *range(min(self.count(SEARCHED_KEYS), SEARCHED_KEYS))):
            child = self.child(index)
            if child and child[0] == name:
                return index
        return None
