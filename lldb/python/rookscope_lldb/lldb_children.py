"""A view's children by position, which is how LLDB asks for them."""

from __future__ import annotations

from typing import Any

from rookscope_runtime.debuggee.memory import PAGE
from rookscope_runtime.display.listings import ItemListing
from rookscope_runtime.display.plain_types import needs_no_layout
from rookscope_runtime.display.views import FAILURE_NAME, Child, Listing, View, failures
from rookscope_runtime.faults import corrupt
from rookscope_runtime.typeinfo.typed_value import PLAIN, TypedValue

MOST_CHILDREN = 0x7FFF_0000
SEARCHED_KEYS = 10_000


class NearbyItems:
    """A fast path to the items in the same page as one that was just checked, if they need no
    layout.
    """

    def __init__(self, listing: ItemListing, count: int, index: int, checked: TypedValue) -> None:
        iteration, address = listing.items.iterations[0], checked.address or 0
        # The last item is left out, since a failure may have to take its place.
        self.count, self.entry = min(iteration.found, count - 1), iteration.entry
        self.type, self.is_scalar = checked.type, checked.type.is_scalar
        # A value at `first`. LLDB makes a child of that faster than a value of its own.
        self.page: Any = None
        self.first = address - address % PAGE
        self.last = self.first + PAGE - checked.type.size
        in_page = listing.in_page(index, self.count)
        self.known = dict(enumerate(in_page.offsets, index)) if in_page else {}

    def offset(self, index: int) -> int | None:
        """The offset from `first` of an item that is not in `known`, if it lies in the page."""
        if index >= self.count:
            return None
        key, item = self.entry(index)
        if key is not None or type(item) is not TypedValue or item.type is not self.type:
            return None
        if item.address is None or item.format is not PLAIN:
            return None
        return item.address - self.first if self.first <= item.address <= self.last else None


class IndexedChildren:
    """Gives a view's children numbers.

    Items come before the named children, because LLDB's `x[2]` is the third child whatever its
    name. A walk's failure is the last child.
    """

    def __init__(self, view: View) -> None:
        self.child_parts = view.child_parts()
        self.listings = [
            each for each in self.child_parts if isinstance(each, Listing) and not each.continues
        ]
        self.named = [each for each in self.child_parts if not isinstance(each, Listing)]
        # The counts that LLDB has been given. That of a long walk is taken from its `size`.
        self.counts = [0] * len(self.listings)
        self.counted = 0
        self.tail: list[Child] = []

    def count(self, most: int) -> int:
        most = min(most, MOST_CHILDREN)
        if most > self.counted:
            self.counted = most
            self.counts = [min(each.count(most), MOST_CHILDREN) for each in self.listings]
            self.tail = self.named + failures(self.child_parts)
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
        if failure is None or any(content is failure for _, content in self.tail):
            return child or (FAILURE_NAME, corrupt("fewer items than its size"))
        # The damage came to light after the count was given, so it takes an item's place.
        return child if child and index + 1 < count else (FAILURE_NAME, failure)

    def nearby_items(self, index: int, passed: Any) -> NearbyItems | None:
        """`passed` is the form in which the child at `index` was passed to LLDB."""
        listing = self.listings[0] if self.listings else None
        if not isinstance(listing, ItemListing) or listing.node.shown.format.style:
            return None
        if (
            not isinstance(passed, TypedValue)
            or not passed.address
            or not needs_no_layout(passed.type)
        ):
            return None
        return NearbyItems(listing, self.counts[0], index, passed)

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
