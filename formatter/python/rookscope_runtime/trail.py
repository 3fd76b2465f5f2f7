"""Which value a debugger is showing inside which, so that a cycle ends.

Debuggers do not say who asked for a value. But one that lies inside a child that was just handed
out is being shown as a part of that child.
"""

from __future__ import annotations

import itertools
from collections import deque
from typing import Any

from .faults import CYCLE, Fault, failed
from .limits import NESTING_DEPTH, POINTERS_FOLLOWED
from .model import LEAF_KINDS, Item, Type
from .values import whole_object
from .views import Leaf, View

REMEMBERED_CHILDREN = 256
CARRIED_VIEWS = 1 << 16


class Visit:
    """One showing of a view. `stop` says why its children are not to be shown."""

    def __init__(self, view: View, parent: Visit | None, by_pointer: bool) -> None:
        self.view = view
        self.parent = parent
        self.root: Visit = parent.root if parent else self
        self.depth: int = parent.depth + 1 if parent else 0
        self.pointers: int = (parent.pointers if parent else 0) + by_pointer
        self.followed = 0
        self.is_tracked = True
        self.handed: deque[tuple[int, int, Type]] | None = None
        self.stop = self._reason_to_stop(by_pointer) if parent and view.has_children else None

    def _reason_to_stop(self, by_pointer: bool) -> str | None:
        above = self.parent if self.view.key is not None else None
        while above:
            if above.view.key == self.view.key:
                return CYCLE
            above = above.parent
        if self.depth > NESTING_DEPTH:
            return str(failed(f"values nest more than {NESTING_DEPTH} deep"))
        # Printing one object of a graph must not print all the paths through it.
        if by_pointer and self.pointers > 1:
            self.root.followed += 1
            if self.root.followed > POINTERS_FOLLOWED:
                return "{...}"
        return None


def lies_in(outer: Type, offset: int, inner: Type | None) -> bool:
    """An address alone does not tell an object from its first member."""
    if not offset and (outer.same(inner) if inner else outer.kind in ("pointer", "reference")):
        return True
    if outer.kind == "array":
        return lies_in(outer.target, offset % max(outer.target.size, 1), inner)
    return any(
        member.bit_offset is None
        or (
            0 <= offset - member.bit_offset // 8 < member.type.size
            and lies_in(member.type, offset - member.bit_offset // 8, inner)
        )
        for member in outer.members
    )


class Trail:
    def __init__(self) -> None:
        self.visits: list[Visit] = []
        self._carried: dict[int, tuple[View, Visit]] = {}
        self._numbers = itertools.count(1)

    def parent_of(self, address: int | None, type: Type | None) -> Visit | None:
        """For a pointer, `type` is None, and `address` is its own or else its value."""
        if address is not None:
            for visit in reversed(self.visits):
                for start, end, child in visit.handed or ():
                    if start <= address < end and lies_in(child, address - start, type):
                        return visit
        return None

    def leave(self, visit: Visit) -> None:
        if visit in self.visits:
            del self.visits[self.visits.index(visit) :]

    def hand_out(self, visit: Visit, thing: Any) -> Item | View:
        """A child as an `Item` that the debugger can show by itself, or else as a view to carry."""
        if not isinstance(thing, Item) or not thing.is_plain():
            return visit.view.view_of(thing)
        return self._hand_out_item(visit, thing)

    def _hand_out_item(self, visit: Visit, thing: Item) -> Item | View:
        type, address = thing.type, thing.address
        memory = type.program.memory
        try:
            if type.kind == "reference" and type.target.native is not None:
                return self._hand_out_item(visit, Item(type.target, thing.number()))
            if address is not None:
                memory.require(address, type.size)
                # A debugger shows nothing of a class that is only declared, but its layout may.
                is_readable = type.size and type.program.can_read(address, type.size)
                if memory.is_lodged(address) or not is_readable:
                    if not type.is_scalar:
                        return visit.view.view_of(thing)
                    thing, address = Item(type, None, thing.number()), None
            if type.kind in LEAF_KINDS:
                return thing
            if address is None and memory.is_lodged(thing.value):
                return visit.view.view_of(thing)
            is_text = type.kind == "pointer" and type.target.is_character
            if is_text and not type.program.can_read_text(thing.number(), type.target.size):
                return visit.view.view_of(thing)
            thing = whole_object(thing, visit.view.item)
        except Fault as fault:
            return Leaf(str(fault))
        if not thing.is_plain():
            return visit.view.view_of(thing)
        start = thing.value if thing.address is None else thing.address
        if visit.is_tracked:
            self._note(visit, start, thing.type)
        return thing

    def _note(self, visit: Visit, start: int, type: Type) -> None:
        if visit.handed is None:
            visit.handed = deque(maxlen=REMEMBERED_CHILDREN)
        visit.handed.appendleft((start, start + max(type.size, 1), type))
        if not self.visits or self.visits[-1] is not visit:
            self.visits = [*(each for each in self.visits if each.depth < visit.depth), visit]

    def carry(self, view: View, parent: Visit) -> int:
        """A number that stands for a view in a value of the debugger's."""
        number = next(self._numbers)
        self._carried[number] = view, parent
        self._carried.pop(number - CARRIED_VIEWS, None)
        return number

    def carried(self, number: int) -> Visit | None:
        if number not in self._carried:
            return None
        view, parent = self._carried[number]
        return Visit(view, parent, False)
