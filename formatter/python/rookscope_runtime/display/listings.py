"""The elements of an array and the items of a walk, as named children."""

from __future__ import annotations

from typing import Any, Iterator

from ..binding.walks import Label
from ..debuggee.memory import PAGE
from ..faults import Fault
from ..typeinfo.model import Type
from ..typeinfo.typed_value import PLAIN, Format, TypedValue
from .iteration import Items
from .plain_types import needs_no_layout
from .text import TEXT_WIDTHS
from .views import Child, ItemOwner, ItemsInPage, LineWriter, Listing

# When a debugger asks for a count, a walk is checked this far. Beyond, its `size` is believed.
VERIFIED_ITEMS = 4096
VERIFY_PAUSES = 16
MOST_COUNTED = 1 << 20
BATCH = 64


def inherit_style(content: Any, outer: Format) -> Any:
    """Gives a child the number style of its parent, such as hexadecimal, unless it has its own."""
    if outer.style is None or outer.style in TEXT_WIDTHS or not isinstance(content, TypedValue):
        return content
    type = content.type
    is_text = type.kind in ("pointer", "array") and type.target.is_character
    if content.format.style or is_text or (type.kind in ("bool", "enum") and outer.style != "enum"):
        return content
    return content.formatted(content.format._replace(style=outer.style))


class Elements(Listing):
    """The elements of a C array."""

    def __init__(self, type: Type, address: int, length: int, format: Format) -> None:
        self.type, self.address, self.length = type, address, length
        self.format = PLAIN if format == PLAIN else format

    def count(self, most: int) -> int:
        return self.length

    def is_empty(self) -> bool:
        return not self.length

    def child(self, index: int) -> Child | None:
        if index >= self.length:
            return None
        return f"[{index}]", TypedValue(
            self.type, self.address + index * self.type.size, None, self.format
        )


class ItemListing(Listing):
    """The items of a layout's walks. Iterating covers one; `count` and `child` cover all."""

    def __init__(self, node: ItemOwner, items: Items, walk: int) -> None:
        self.node, self.items, self.walk = node, items, walk
        self.continues = walk > 0

    def is_empty(self) -> bool:
        return not self.items.find_up_to(1, 1) and self.items.done and not self.items.fault

    def failure(self) -> Fault | None:
        return self.items.fault

    def count(self, most: int) -> int:
        items = self.items
        items.find_up_to(min(most, VERIFIED_ITEMS), VERIFY_PAUSES)
        expected = items.found if items.done else items.expected()
        return items.find_up_to(min(most, MOST_COUNTED)) if expected is None else expected

    def child(self, index: int) -> Child | None:
        if index >= self.items.find_up_to(index + 1):
            return None
        return self._named(index, *self.items.entry(index))

    def __iter__(self) -> Iterator[Child]:
        items, iteration = self.items, self.items.iterations[self.walk]
        first = sum(earlier.found for earlier in items.iterations[: self.walk])
        entry, is_styled = iteration.entry, self.node.shown.format.style is not None
        index = first
        while True:
            # Finding a batch is cheaper than resuming for each item, but stops at the first pause
            # so that a slow walk does not delay the next item.
            items.find_up_to(index + BATCH, 1)
            end = min(items.find_up_to(index + 1), first + iteration.found)
            if index >= end:
                return
            for position in range(index, end):
                key, item = entry(position - first)
                if key is None and not is_styled:
                    yield f"[{position}]", item
                else:
                    yield self._named(position, key, item)
            index = end

    def by_page(self) -> Iterator[Child]:
        items, iteration = self.items, self.items.iterations[self.walk]
        if self.walk or iteration.stride is None:
            yield from self
            return
        index, end = 0, min(items.find_up_to(1), iteration.found)
        while index < end:
            in_page = self.in_page(index, end)
            yield ("", in_page) if in_page else self._named(index, *iteration.entry(index))
            index += len(in_page.offsets) if in_page else 1
        # Looking for one more item reveals a `size` that disagrees with the walk.
        items.find_up_to(end + 1)

    def in_page(self, index: int, end: int) -> ItemsInPage | None:
        """The first walk's items from `index` to `end` that lie in one page, if they need no
        layout.
        """
        iteration = self.items.iterations[0]
        if (
            iteration.stride is None
            or self.node.shown.format.style
            or index >= min(end, iteration.found)
        ):
            return None
        item = iteration.entry(index)[1]
        if not isinstance(item, TypedValue) or not item.address or not needs_no_layout(item.type):
            return None
        type, start, memory = item.type, item.address % PAGE, item.type.program.memory
        page = memory.page(item.address // PAGE)
        offsets = range(start, len(page) - type.size + 1, iteration.stride)[
            : min(end, iteration.found) - index
        ]
        if not offsets or memory.is_scratch(item.address):
            return None
        return ItemsInPage(index, type, memory.untagged(item.address) - start, page, offsets)

    def _named(self, index: int, key: Any, item: Any) -> Child:
        node = self.node
        if key is None:
            name = f"[{index}]"
        elif isinstance(key, Label):
            name = node.template_text(key.pieces, LineWriter())
        else:
            name = f"[{plain_integer(key) or LineWriter().of(node.view_of(key))}]"
        return name, inherit_style(item, node.shown.format)


def plain_integer(key: Any) -> str | None:
    """The text of a key that is a plain integer. This common case is spared the cost of a view."""
    if not isinstance(key, TypedValue) or key.format is not PLAIN:
        return None
    try:
        return str(key.number()) if key.type.kind == "int" and not key.type.is_character else None
    except Fault:
        return None
