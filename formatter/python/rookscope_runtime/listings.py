"""The elements of an array and the items of a walk, as named children."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterator

from .faults import Fault
from .inert import is_inert
from .items import Items
from .memory import PAGE
from .model import PLAIN, Format, Item, Type
from .text import TEXT_WIDTHS
from .views import Child, Line, Listing, Row
from .walks import Label

if TYPE_CHECKING:
    from .values import Node

# Asked for a count, a walk is checked this far, and beyond that its `size` is believed.
VERIFIED_ITEMS = 4096
VERIFY_PAUSES = 16
MOST_COUNTED = 1 << 20
BATCH = 64


def inherit_style(thing: Any, outer: Format) -> Any:
    """Number styles pass down to children."""
    if outer.style is None or outer.style in TEXT_WIDTHS or not isinstance(thing, Item):
        return thing
    type = thing.type
    is_text = type.kind in ("pointer", "array") and type.target.is_character
    if thing.format.style or is_text or (type.kind in ("bool", "enum") and outer.style != "enum"):
        return thing
    return thing.formatted(thing.format._replace(style=outer.style))


class Elements(Listing):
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
        return f"[{index}]", Item(
            self.type, self.address + index * self.type.size, None, self.format
        )


class ItemListing(Listing):
    """Iterating gives the items of one of a node's walks; `count` and `child` cover them all."""

    def __init__(self, node: Node, items: Items, walk: int) -> None:
        self.node, self.items, self.walk = node, items, walk
        self.continues = walk > 0

    def is_empty(self) -> bool:
        return not self.items.reach(1, 1) and self.items.done and not self.items.fault

    def failure(self) -> Fault | None:
        return self.items.fault

    def count(self, most: int) -> int:
        items = self.items
        items.reach(min(most, VERIFIED_ITEMS), VERIFY_PAUSES)
        claimed = items.found if items.done else items.claimed()
        return items.reach(min(most, MOST_COUNTED)) if claimed is None else claimed

    def child(self, index: int) -> Child | None:
        if index >= self.items.reach(index + 1):
            return None
        return self._named(index, *self.items.entry(index))

    def __iter__(self) -> Iterator[Child]:
        items, run = self.items, self.items.runs[self.walk]
        first = sum(earlier.found for earlier in items.runs[: self.walk])
        entry, is_styled = run.entry, self.node.item.format.style is not None
        index = first
        while True:
            # Looking ahead is cheaper than resuming for each item, but must not be waited for.
            items.reach(index + BATCH, 1)
            end = min(items.reach(index + 1), first + run.found)
            if index >= end:
                return
            for position in range(index, end):
                key, item = entry(position - first)
                if key is None and not is_styled:
                    yield f"[{position}]", item
                else:
                    yield self._named(position, key, item)
            index = end

    def in_rows(self) -> Iterator[Child]:
        items, run = self.items, self.items.runs[self.walk]
        if self.walk or run.stride is None:
            yield from self
            return
        index, end = 0, min(items.reach(1), run.found)
        while index < end:
            row = self.row(index, end)
            yield ("", row) if row else self._named(index, *run.entry(index))
            index += len(row.offsets) if row else 1
        # As iterating does, this brings a `size` that disagrees to light.
        items.reach(end + 1)

    def row(self, index: int, end: int) -> Row | None:
        """As many of the first walk's items from `index` to `end` as make a row, if any do."""
        run = self.items.runs[0]
        if run.stride is None or self.node.item.format.style or index >= min(end, run.found):
            return None
        item = run.entry(index)[1]
        if not isinstance(item, Item) or not item.address or not is_inert(item.type):
            return None
        type, start, memory = item.type, item.address % PAGE, item.type.program.memory
        page = memory.page(item.address // PAGE)
        offsets = range(start, len(page) - type.size + 1, run.stride)[: min(end, run.found) - index]
        if not offsets or memory.is_lodged(item.address):
            return None
        return Row(index, type, item.address - start, page, offsets)

    def _named(self, index: int, key: Any, item: Any) -> Child:
        node = self.node
        if key is None:
            name = f"[{index}]"
        elif isinstance(key, Label):
            name = node.template_text(key.pieces, Line())
        else:
            name = f"[{plain_integer(key) or Line().of(node.view_of(key))}]"
        return name, inherit_style(item, node.item.format)


def plain_integer(key: Any) -> str | None:
    """The commonest key, without the cost of a view."""
    if not isinstance(key, Item) or key.format is not PLAIN:
        return None
    try:
        return str(key.number()) if key.type.kind == "int" and not key.type.is_character else None
    except Fault:
        return None
