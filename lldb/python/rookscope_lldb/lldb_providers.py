"""LLDB's protocol for synthetic children."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rookscope_runtime.faults import Fault
from rookscope_runtime.members import members_of
from rookscope_runtime.model import PLAIN, Item
from rookscope_runtime.views import Child, Leaf

from .lldb_children import MOST_CHILDREN, Neighbours, Positions

if TYPE_CHECKING:
    from .lldb_session import LldbSession


class Provider:
    def __init__(self, session: LldbSession, value: Any) -> None:
        self.session = session
        self.value = value
        self.positions: Positions | None = None
        self.neighbours: Neighbours | None = None
        self.unlisted: list[Child] = []

    def update(self) -> bool:
        self.positions = self.neighbours = None
        self.unlisted = []
        return False

    def _current(self) -> Positions:
        if self.positions is None:
            self.program = self.session.program(self.value.GetTarget())
            self.visit = self.session.visit(self.program, self.value)
            self.positions = Positions(Leaf("") if self.visit.stop else self.visit.view)
        return self.positions

    def num_children(self, most: int) -> int:
        return min(self._current().count(most), most)

    def has_children(self) -> bool:
        return bool(self._current().segments)

    def get_child_index(self, name: str) -> int | None:
        index = self._current().index_of(name)
        child = None if index is not None else self._unlisted_child(name)
        if child is None:
            return index
        self.unlisted.append(child)
        return MOST_CHILDREN + len(self.unlisted)

    def get_child_at_index(self, index: int) -> Any:
        near = self.neighbours
        offset = (near.known.get(index) or near.offset(index)) if near else None
        if near and offset is not None:
            native = near.type.native
            if not near.is_scalar:
                # Another author's formatter may need an object's frame.
                return self.value.CreateValueFromAddress(f"[{index}]", near.first + offset, native)
            if near.page is None:
                near.page = self.program.parent_of_scalars(near.first)
            return near.page.CreateChildAtOffset(f"[{index}]", offset, native)
        positions = self._current()
        is_unlisted = 0 < index - MOST_CHILDREN <= len(self.unlisted)
        child = self.unlisted[index - MOST_CHILDREN - 1] if is_unlisted else positions.child(index)
        if child is None:
            return None
        handed = self.session.trail.hand_out(self.visit, child[1])
        is_numbered = child[0] == f"[{index}]"
        self.neighbours = positions.neighbours(index, handed) if is_numbered else None
        return self.session.native_child(self.program, self.value, self.visit, (child[0], handed))

    def _unlisted_child(self, name: str) -> Child | None:
        """Paths, and other formatters, still reach a smart pointer's object and the raw members."""
        if name == "$$dereference$$":
            return self._pointee()
        item = self.visit.view.item
        members = members_of(item.type, item.address or 0, PLAIN) if item else ()
        return next((member for member in members if member[0] == name), None)

    def _pointee(self) -> Child | None:
        try:
            pointer = self.visit.view.held_pointer()
        except Fault:
            return None
        if pointer is None or pointer.type.kind != "pointer" or not pointer.value:
            return None
        return f"*{self.value.GetName()}", Item(pointer.type.target, pointer.value)
