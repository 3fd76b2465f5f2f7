"""LLDB's protocol for synthetic children."""

from __future__ import annotations

from typing import Any

from rookscope_runtime.display.members import members_of
from rookscope_runtime.display.views import Child, TextView
from rookscope_runtime.faults import Fault
from rookscope_runtime.typeinfo.typed_value import PLAIN, TypedValue

from .lldb_children import MOST_CHILDREN, IndexedChildren, NearbyItems
from .lldb_values import LldbValues


class Provider:
    """The synthetic children of one value. LLDB calls the public methods by name."""

    def __init__(self, values: LldbValues, value: Any) -> None:
        self.values = values
        self.value = value
        self.children: IndexedChildren | None = None
        self.nearby_items: NearbyItems | None = None
        self.unlisted: list[Child] = []

    def update(self) -> bool:
        self.children = self.nearby_items = None
        self.unlisted = []
        return False

    def _current(self) -> IndexedChildren:
        if self.children is None:
            self.program = self.values.program(self.value.GetTarget())
            self.visit = self.values.visit(self.program, self.value)
            self.children = IndexedChildren(
                TextView("") if self.visit.stop_reason else self.visit.view
            )
        return self.children

    def num_children(self, most: int) -> int:
        return min(self._current().count(most), most)

    def has_children(self) -> bool:
        return bool(self._current().child_parts)

    def get_child_index(self, name: str) -> int | None:
        index = self._current().index_of(name)
        child = None if index is not None else self._unlisted_child(name)
        if child is None:
            return index
        self.unlisted.append(child)
        return MOST_CHILDREN + len(self.unlisted)

    def get_child_at_index(self, index: int) -> Any:
        near = self.nearby_items
        offset = (near.known.get(index) or near.offset(index)) if near else None
        if near and offset is not None:
            native = near.type.native
            if not near.is_scalar:
                # Another author's formatter may need an object's frame.
                return self.value.CreateValueFromAddress(f"[{index}]", near.first + offset, native)
            if near.page is None:
                near.page = self.program.parent_of_scalars(near.first)
            return near.page.CreateChildAtOffset(f"[{index}]", offset, native)
        children = self._current()
        is_unlisted = 0 < index - MOST_CHILDREN <= len(self.unlisted)
        child = self.unlisted[index - MOST_CHILDREN - 1] if is_unlisted else children.child(index)
        if child is None:
            return None
        passed = self.values.tracker.pass_child(self.visit, child[1])
        is_numbered = child[0] == f"[{index}]"
        self.nearby_items = children.nearby_items(index, passed) if is_numbered else None
        return self.values.native_child(self.program, self.value, self.visit, (child[0], passed))

    def _unlisted_child(self, name: str) -> Child | None:
        """A smart pointer's object or a raw member, for paths and for other formatters."""
        if name == "$$dereference$$":
            return self._pointee()
        shown = self.visit.view.shown
        members = members_of(shown.type, shown.address or 0, PLAIN) if shown else ()
        return next((member for member in members if member[0] == name), None)

    def _pointee(self) -> Child | None:
        try:
            pointer = self.visit.view.held_pointer()
        except Fault:
            return None
        if pointer is None or pointer.type.kind != "pointer" or not pointer.value:
            return None
        return f"*{self.value.GetName()}", TypedValue(pointer.type.target, pointer.value)
