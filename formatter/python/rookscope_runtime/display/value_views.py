"""The view of each kind of value."""

from __future__ import annotations

from typing import Any, Iterator

from ..binding.binder import BoundBody, BoundLayout, Rule, first_result, layout_of
from ..escaping import printable
from ..faults import CYCLE, Fault, corrupt, failed
from ..limits import CHECK_PAUSES, CHECKED_ITEMS, COUNTED_ITEMS, NESTING_DEPTH
from ..typeinfo.exact_types import with_exact_type
from ..typeinfo.model import Step, Type
from ..typeinfo.typed_value import TypedValue
from ..typeinfo.vtables import whole_object_at
from .iteration import ALWAYS_POSSIBLE_COUNT, Items, require_room_for, start_iteration
from .listings import Elements, ItemListing, inherit_style
from .member_pointers import member_pointer_text
from .members import members_of
from .text import number_text, require_range, string_text, text_width
from .views import (
    FAILURE_NAME,
    Child,
    ForeignFormatters,
    ItemOwner,
    LineWriter,
    Listing,
    TextView,
    View,
)


def view_of(content: Any, within: TypedValue | None = None) -> View:
    """The view of a child's content. `within` is the object whose layout has that child."""
    if isinstance(content, View):
        return content
    if isinstance(content, Fault):
        return TextView(str(content))
    try:
        return view_of_value(content, within)
    except Fault as fault:
        return TextView(str(fault))


def view_of_value(shown: TypedValue, within: TypedValue | None) -> View:
    holders = [within] if within else []
    shown = with_exact_type(shown, holders)
    type, format, program = shown.type, shown.format, shown.type.program
    if type.kind == "reference":
        return view_of_value(TypedValue(type.target, shown.number(), None, format), within)
    if type.kind in ("pointer", "array"):
        return indirect_view(shown)
    if type.kind == "enum" and not format.style and shown.address is None and layout_of(type):
        shown = TypedValue(
            type, program.memory.to_scratch(program.memory.encode(shown.value, type.size))
        )
    if shown.address is None or (type.is_number and (type.kind != "enum" or format.style)):
        return TextView(number_text(type, shown.number(), format))
    whole = with_exact_type(whole_object(shown, within))
    if not format.raw:
        for each in (whole, shown):
            # Binding may bring to light that the type is doubtful.
            if layout_of(each.type, format.view):
                each = with_exact_type(each, holders)
            layout = layout_of(each.type, format.view)
            if layout:
                return layout_view(each, layout)
    if type.is_number:
        return TextView(number_text(type, shown.number(), format))
    program.memory.require(shown.address, type.size)
    if type.kind == "member_pointer" and (text := member_pointer_text(type, shown.address)):
        return TextView(text)
    if type.kind != "class" and type.native is None:
        raise failed(f"the debugger has no type with which to show {printable(type.name)}")
    if type.is_exact:
        # Raises if the object holds no variant, or if the type has only a name.
        type.members_at(shown.address)
    is_record = type.kind == "class" and not type.has_variants
    if isinstance(program, ForeignFormatters) and not (format.raw and is_record):
        return program.foreign_view(whole) or RecordView(whole)
    return RecordView(whole)


def whole_object(shown: TypedValue, within: TypedValue | None = None) -> TypedValue:
    """An object as its dynamic type.

    A base that is shown as a part of its own whole object keeps its static type, or showing it
    would not end.
    """
    if shown.address is None or shown.format.static or not shown.type.is_polymorphic:
        return shown
    type, address = whole_object_at(shown.type, shown.address)
    if within is not None and within.type is type and within.address == address:
        return shown.formatted(shown.format._replace(static=True))
    return shown if type is shown.type else TypedValue(type, address, None, shown.format)


def indirect_view(shown: TypedValue) -> View:
    type, length = shown.type, shown.length
    address: int = (shown.address or 0) if type.kind == "array" else shown.number()
    width = text_width(shown, is_text=False)
    if width and (address or length is not None):
        return StringView(shown, width)
    if type.kind == "pointer" and length is None:
        return PointerView(shown, address)
    length = type.length if length is None else length
    if length < 0:
        raise corrupt(f"negative length {length}")
    if length and type.target.size:
        require_range(type, address, length * type.target.size, f"an array of {length} elements")
    return ArrayView(Elements(type.target, address, length, shown.format))


def layout_view(shown: TypedValue, layout: BoundLayout) -> View:
    this = shown.address or 0
    for step in layout.path:
        this = step.address_from(this)
    node = LayoutView(shown, layout.owner, this, layout.body)
    if layout.path:
        node.inherited_by = layout.path
        node.has_children = True
    return node


class StringView(View):
    def __init__(self, shown: TypedValue, width: int) -> None:
        self.string, self.width = shown, width

    def one_line(self, line: LineWriter) -> str:
        return string_text(self.string, self.width)


class ParentView(View):
    has_children = True

    def view_of(self, content: Any) -> View:
        return view_of(content, self.shown)


class ArrayView(ParentView):
    def __init__(self, elements: Elements) -> None:
        self.elements = elements

    def child_parts(self, expanding: tuple[Any, ...] = ()) -> list[Child | Listing]:
        return [self.elements]


class RecordView(ParentView):
    """A class's raw members."""

    def __init__(self, shown: TypedValue) -> None:
        self.shown: TypedValue = shown

    def child_parts(self, expanding: tuple[Any, ...] = ()) -> list[Child | Listing]:
        return list(members_of(self.shown.type, self.shown.address or 0, self.shown.format))


class PointerView(ParentView):
    def __init__(self, shown: TypedValue, address: int) -> None:
        self.pointer = shown
        self.address = address
        self.has_children = bool(address) and shown.type.target.kind not in ("void", "function")

    def pointee(self) -> View:
        return view_of(
            TypedValue(self.pointer.type.target, self.address, None, self.pointer.format)
        )

    def one_line(self, line: LineWriter) -> str | None:
        if self.has_children and self.pointer.format.no_address:
            return line.one_line(self.pointee())
        return number_text(self.pointer.type, self.address, self.pointer.format)

    def child_parts(self, expanding: tuple[Any, ...] = ()) -> list[Child | Listing]:
        if not self.has_children:
            return []
        pointee = self.pointee()
        return expansion(pointee, expanding) if pointee.has_children else [("*", pointee)]


def expansion(view: View, expanding: tuple[Any, ...]) -> list[Child | Listing]:
    if view.key is not None and view.key in expanding:
        return [("[cycle]", TextView(CYCLE))]
    if len(expanding) > NESTING_DEPTH:
        return [(FAILURE_NAME, failed(f"values nest more than {NESTING_DEPTH} deep"))]
    return view.child_parts(expanding)


class LayoutView(ParentView, ItemOwner):
    """An object, or a group of it, seen through a layout. Making one raises if it is damaged."""

    inherited_by: tuple[Step, ...] = ()

    def __init__(self, shown: TypedValue, owner: Type, this: int, body: BoundBody) -> None:
        self.shown: TypedValue = shown
        self.owner, self.this, self.body = owner, this, body
        self.key = (this, body, shown.format.style)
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
            self.items = Items(
                [start_iteration(rule.action, this) for rule in self.walks], self.size
            )
            if any(not rule.action.walk.is_indexed for rule in self.walks):
                self._require_room(self.items)

    def _require_room(self, items: Items) -> None:
        """Raises if a walk is expected to give more items than the target can hold."""
        expected = items.expected() or 0
        if expected > ALWAYS_POSSIBLE_COUNT and items.find_up_to(1, CHECK_PAUSES):
            first = items.entry(0)[1]
            if isinstance(first, TypedValue) and first.address is not None and first.type.size:
                require_room_for(self.owner.program, expected)

    def _applies(self, rule: Rule) -> bool:
        return rule.applies is None or bool(rule.applies(self.this))

    def _styled(self, content: Any) -> Any:
        return inherit_style(content, self.shown.format)

    def held_pointer(self) -> Any:
        return first_result(self.body.pointers, self.this)

    def one_line(self, line: LineWriter) -> str | None:
        pieces = first_result(self.body.summaries, self.this)
        text = self._own_text(self.shown.format.bare, line) if pieces is None else None
        if pieces is not None:
            text = self.template_text(pieces, line)
        items = self.items
        if items:
            items.find_up_to(CHECKED_ITEMS, CHECK_PAUSES)
        if text is None and (items or self.size is not None):
            text = self._size_text()
        if items and items.fault:
            return f"{text} {items.fault}" if text else str(items.fault)
        if text is not None:
            return text
        expanded = self._first_expansion()
        if expanded:
            return line.one_line(expanded)
        if self.body.has_cases and not self.child_parts():
            return "<no case of its layout applies>"
        return self._size_text() if self.body.walks and not self.child_parts() else None

    def template_text(self, pieces: list[Any], line: LineWriter) -> str:
        return "".join(
            piece if isinstance(piece, str) else line.of(self.view_of(self._styled(piece)))
            for piece in pieces
        )

    def _size_text(self) -> str:
        items = self.items
        text = f"size={self.size or 0}"
        if items and self.size is None:
            if items.expected() is None:
                items.find_up_to(COUNTED_ITEMS + 1, CHECK_PAUSES)
            if items.fault and not items.found:
                return ""
            count = items.found if items.done else items.expected()
            text = f"size>={items.found}" if count is None or items.fault else f"size={count}"
        return text if self.capacity is None else f"{text} capacity={self.capacity}"

    def text(self, bare: bool, line: LineWriter) -> str | None:
        text = self._own_text(bare, line)
        expanded = self._first_expansion() if text is None else None
        return self._text_of(expanded, bare, line) if expanded else text

    def _own_text(self, bare: bool, line: LineWriter) -> str | None:
        shown: TypedValue | None = first_result(self.body.texts, self.this)
        if shown is None:
            return None
        if bare:
            shown = shown.formatted(shown.format._replace(bare=True))
        if shown.type.kind in ("pointer", "array"):
            return string_text(shown, text_width(shown, is_text=True))
        inner = view_of_value(shown, self.shown)
        return self._text_of(inner, shown.format.bare, line) or line.of(inner)

    def _text_of(self, view: View, bare: bool, line: LineWriter) -> str | None:
        # Strings may take their text from each other in a cycle, which this budget ends.
        line.left -= 10
        return view.text(bare, line) if line.left > 0 else None

    def _first_expansion(self) -> View | None:
        for rule in self.body.children:
            if rule.kind == "expand" and self._applies(rule):
                return self._expanded(rule)
        return None

    def _expanded(self, rule: Rule) -> View:
        shown: TypedValue = self._styled(rule.action(self.this))
        if self.shown.format.bare:
            shown = shown.formatted(shown.format._replace(bare=True))
        return view_of_value(shown, self.shown)

    def is_empty(self) -> bool:
        has_field = any(rule.kind == "field" and not rule.applies for rule in self.body.children)
        return not has_field and super().is_empty()

    def child_parts(self, expanding: tuple[Any, ...] = ()) -> list[Child | Listing]:
        format = self.shown.format
        child_parts: list[Child | Listing] = []
        if self.inherited_by:
            child_parts += members_of(
                self.shown.type, self.shown.address or 0, format, self.inherited_by
            )
        if self.body.keeps_members:
            child_parts += members_of(self.owner, self.this, format)
        for rule in self.body.children:
            try:
                child_parts += self._child_parts_of(rule, expanding)
            except Fault as fault:
                child_parts.append((rule.text or FAILURE_NAME, fault))
        return child_parts

    def _child_parts_of(self, rule: Rule, expanding: tuple[Any, ...]) -> Iterator[Child | Listing]:
        if rule.kind == "walk":
            if self.items and rule in self.walks:
                yield ItemListing(self, self.items, self.walks.index(rule))
        elif not self._applies(rule):
            return
        elif rule.kind == "field":
            yield rule.text, self._styled(rule.action(self.this))
        elif rule.kind == "group":
            yield rule.text, LayoutView(self.shown, self.owner, self.this, rule.action)
        else:
            yield from expansion(self._expanded(rule), (*expanding, self.key))
