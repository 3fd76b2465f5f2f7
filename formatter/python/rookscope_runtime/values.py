"""The view of each kind of value."""

from __future__ import annotations

from typing import Any, Iterator

from .binder import BoundBody, BoundLayout, Rule, first_result, layout_of
from .faults import CYCLE, Fault, corrupt, failed
from .items import ALWAYS_POSSIBLE_COUNT, Items, require_room_for, start_run
from .limits import COUNTED_ITEMS, NESTING_DEPTH, PROBE_PAUSES, PROBED_ITEMS
from .listings import Elements, ItemListing, inherit_style
from .member_pointers import member_pointer_text
from .members import members_of, step_to
from .model import Item, Step, Type
from .text import number_text, require_range, string_text, text_width
from .views import FAILURE_NAME, Child, Leaf, Line, Listing, View
from .vtables import whole_object_at


def view_of(thing: Any, within: Item | None = None) -> View:
    """`within` is the object whose layout shows `thing`."""
    if isinstance(thing, View):
        return thing
    if isinstance(thing, Fault):
        return Leaf(str(thing))
    try:
        return item_view(thing, within)
    except Fault as fault:
        return Leaf(str(fault))


def item_view(item: Item, within: Item | None) -> View:
    type, format, program = item.type, item.format, item.type.program
    if type.kind == "reference":
        return item_view(Item(type.target, item.number(), None, format), within)
    if type.kind in ("pointer", "array"):
        return indirect_view(item)
    if type.kind == "enum" and not format.style and item.address is None and layout_of(type):
        item = Item(type, program.memory.lodge(program.memory.encode(item.value, type.size)))
    if item.address is None or (type.is_number and (type.kind != "enum" or format.style)):
        return Leaf(number_text(type, item.number(), format))
    whole = whole_object(item, within)
    if not format.raw:
        for each in (whole, item):
            layout = layout_of(each.type, format.view)
            if layout:
                return layout_view(each, layout)
    if type.is_number:
        return Leaf(number_text(type, item.number(), format))
    program.memory.require(item.address, type.size)
    if type.kind == "member_pointer" and (text := member_pointer_text(type, item.address)):
        return Leaf(text)
    is_record = type.kind == "class" and not type.has_variants
    foreign = None if format.raw and is_record else program.foreign_view(whole)
    return foreign or Record(whole)


def whole_object(item: Item, within: Item | None = None) -> Item:
    """An object as its dynamic type, unless that is the object which shows it as its part."""
    if item.address is None or item.format.static or not item.type.is_polymorphic:
        return item
    type, address = whole_object_at(item.type, item.address)
    if within is not None and within.type is type and within.address == address:
        return item.formatted(item.format._replace(static=True))
    return item if type is item.type else Item(type, address, None, item.format)


def indirect_view(item: Item) -> View:
    type, length = item.type, item.length
    address: int = (item.address or 0) if type.kind == "array" else item.number()
    width = text_width(item, is_text=False)
    if width and (address or length is not None):
        return String(item, width)
    if type.kind == "pointer" and length is None:
        return Pointer(item, address)
    length = type.length if length is None else length
    if length < 0:
        raise corrupt(f"negative length {length}")
    if length and type.target.size:
        require_range(type, address, length * type.target.size, f"an array of {length} elements")
    return Array(Elements(type.target, address, length, item.format))


def layout_view(item: Item, layout: BoundLayout) -> View:
    this = item.address or 0
    for step in layout.path:
        this = step_to(step, this)
    node = Node(item, layout.owner, this, layout.body)
    if layout.path:
        node.inherited_by = layout.path
        node.has_children = True
    return node


class String(View):
    def __init__(self, item: Item, width: int) -> None:
        self.string, self.width = item, width

    def headline(self, line: Line) -> str:
        return string_text(self.string, self.width)


class Parent(View):
    has_children = True

    def view_of(self, thing: Any) -> View:
        return view_of(thing, self.item)


class Array(Parent):
    def __init__(self, elements: Elements) -> None:
        self.elements = elements

    def segments(self, expanding: tuple[Any, ...] = ()) -> list[Child | Listing]:
        return [self.elements]


class Record(Parent):
    """A class's raw members."""

    def __init__(self, item: Item) -> None:
        self.item: Item = item

    def segments(self, expanding: tuple[Any, ...] = ()) -> list[Child | Listing]:
        return list(members_of(self.item.type, self.item.address or 0, self.item.format))


class Pointer(Parent):
    def __init__(self, item: Item, address: int) -> None:
        self.pointer = item
        self.address = address
        self.has_children = bool(address) and item.type.target.kind not in ("void", "function")

    def pointee(self) -> View:
        return view_of(Item(self.pointer.type.target, self.address, None, self.pointer.format))

    def headline(self, line: Line) -> str | None:
        if self.has_children and self.pointer.format.no_address:
            return line.headline(self.pointee())
        return number_text(self.pointer.type, self.address, self.pointer.format)

    def segments(self, expanding: tuple[Any, ...] = ()) -> list[Child | Listing]:
        if not self.has_children:
            return []
        pointee = self.pointee()
        return expansion(pointee, expanding) if pointee.has_children else [("*", pointee)]


def expansion(view: View, expanding: tuple[Any, ...]) -> list[Child | Listing]:
    if view.key is not None and view.key in expanding:
        return [("[cycle]", Leaf(CYCLE))]
    if len(expanding) > NESTING_DEPTH:
        return [(FAILURE_NAME, failed(f"values nest more than {NESTING_DEPTH} deep"))]
    return view.segments(expanding)


class Node(Parent):
    """An object, or a group of it, seen through a layout. Making one raises if it is damaged."""

    inherited_by: tuple[Step, ...] = ()

    def __init__(self, item: Item, owner: Type, this: int, body: BoundBody) -> None:
        self.item: Item = item
        self.owner, self.this, self.body = owner, this, body
        self.key = (this, body, item.format.style)
        self.has_children = body.has_children
        for rule in body.checks:
            if self._applies(rule) and not rule.action(this):
                raise corrupt(rule.text)
        self.size: int | None = first_result(body.sizes, this)
        self.capacity: int | None = first_result(body.capacities, this)
        if self.size is not None and self.size < 0:
            raise corrupt(f"negative size {self.size}")
        if self.capacity is not None and (self.size or 0) > self.capacity:
            raise corrupt(f"size {self.size or 0} exceeds capacity {self.capacity}")
        self.walks = [rule for rule in body.walks if self._applies(rule)]
        self.items = None
        if self.walks:
            self.items = Items([start_run(rule.action, this) for rule in self.walks], self.size)
            if any(not rule.action.walk.is_indexed for rule in self.walks):
                self._require_room(self.items)

    def _require_room(self, items: Items) -> None:
        """A walk that only counts its way to a wild size or limit would never seem to end."""
        claimed = items.claimed() or 0
        if claimed > ALWAYS_POSSIBLE_COUNT and items.reach(1, PROBE_PAUSES):
            first = items.entry(0)[1]
            if isinstance(first, Item) and first.address is not None and first.type.size:
                require_room_for(self.owner.program, claimed)

    def _applies(self, rule: Rule) -> bool:
        return rule.applies is None or bool(rule.applies(self.this))

    def _styled(self, thing: Any) -> Any:
        return inherit_style(thing, self.item.format)

    def held_pointer(self) -> Any:
        return first_result(self.body.pointers, self.this)

    def headline(self, line: Line) -> str | None:
        pieces = first_result(self.body.summaries, self.this)
        text = self._own_text(self.item.format.bare, line) if pieces is None else None
        if pieces is not None:
            text = self.template_text(pieces, line)
        items = self.items
        if items:
            items.reach(PROBED_ITEMS, PROBE_PAUSES)
        if text is None and (items or self.size is not None):
            text = self._size_text()
        if items and items.fault:
            return f"{text} {items.fault}" if text else str(items.fault)
        if text is not None:
            return text
        expanded = self._first_expansion()
        if expanded:
            return line.headline(expanded)
        return self._size_text() if self.body.walks and not self.segments() else None

    def template_text(self, pieces: list[Any], line: Line) -> str:
        return "".join(
            piece if isinstance(piece, str) else line.of(self.view_of(self._styled(piece)))
            for piece in pieces
        )

    def _size_text(self) -> str:
        items = self.items
        text = f"size={self.size or 0}"
        if items and self.size is None:
            if items.claimed() is None:
                items.reach(COUNTED_ITEMS + 1, PROBE_PAUSES)
            if items.fault and not items.found:
                return ""
            count = items.found if items.done else items.claimed()
            text = f"size>={items.found}" if count is None or items.fault else f"size={count}"
        return text if self.capacity is None else f"{text} capacity={self.capacity}"

    def text(self, bare: bool, line: Line) -> str | None:
        text = self._own_text(bare, line)
        expanded = self._first_expansion() if text is None else None
        return self._text_of(expanded, bare, line) if expanded else text

    def _own_text(self, bare: bool, line: Line) -> str | None:
        item: Item | None = first_result(self.body.texts, self.this)
        if item is None:
            return None
        if bare:
            item = item.formatted(item.format._replace(bare=True))
        if item.type.kind in ("pointer", "array"):
            return string_text(item, text_width(item, is_text=True))
        inner = item_view(item, self.item)
        return self._text_of(inner, item.format.bare, line) or line.of(inner)

    def _text_of(self, view: View, bare: bool, line: Line) -> str | None:
        # Strings that take their text from each other use up the line's values.
        line.left -= 10
        return view.text(bare, line) if line.left > 0 else None

    def _first_expansion(self) -> View | None:
        for rule in self.body.children:
            if rule.kind == "expand" and self._applies(rule):
                return self._expanded(rule)
        return None

    def _expanded(self, rule: Rule) -> View:
        item: Item = self._styled(rule.action(self.this))
        if self.item.format.bare:
            item = item.formatted(item.format._replace(bare=True))
        return item_view(item, self.item)

    def is_empty(self) -> bool:
        has_field = any(rule.kind == "field" and not rule.applies for rule in self.body.children)
        return not has_field and super().is_empty()

    def segments(self, expanding: tuple[Any, ...] = ()) -> list[Child | Listing]:
        format = self.item.format
        segments: list[Child | Listing] = []
        if self.inherited_by:
            segments += members_of(
                self.item.type, self.item.address or 0, format, self.inherited_by
            )
        if self.body.keeps_members:
            segments += members_of(self.owner, self.this, format)
        for rule in self.body.children:
            try:
                segments += self._segments_of(rule, expanding)
            except Fault as fault:
                segments.append((rule.text or FAILURE_NAME, fault))
        return segments

    def _segments_of(self, rule: Rule, expanding: tuple[Any, ...]) -> Iterator[Child | Listing]:
        if rule.kind == "walk":
            if self.items and rule in self.walks:
                yield ItemListing(self, self.items, self.walks.index(rule))
        elif not self._applies(rule):
            return
        elif rule.kind == "field":
            yield rule.text, self._styled(rule.action(self.this))
        elif rule.kind == "group":
            yield rule.text, Node(self.item, self.owner, self.this, rule.action)
        else:
            yield from expansion(self._expanded(rule), (*expanding, self.key))
