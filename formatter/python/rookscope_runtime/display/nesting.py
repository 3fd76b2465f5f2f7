"""Tracks which value a debugger is showing inside which, so that showing a cycle ends.

A debugger does not say on whose behalf it asks about a value. But a value that lies inside a child
that was just passed to the debugger is being shown as a part of that child.
"""

from __future__ import annotations

import itertools
from collections import deque
from typing import Any, Iterator

from ..faults import CYCLE, Fault, failed
from ..limits import NESTING_DEPTH, POINTERS_FOLLOWED
from ..typeinfo.model import LEAF_KINDS, Type
from ..typeinfo.typed_value import TypedValue
from .value_views import whole_object
from .views import TextView, View

REMEMBERED_CHILDREN = 256
REMEMBERED_PLACEHOLDERS = 1 << 16


class Visit:
    """One occasion on which a view is shown. `stop_reason` says why its children are not to be."""

    def __init__(self, view: View, parent: Visit | None, by_pointer: bool) -> None:
        self.view = view
        self.parent = parent
        self.root: Visit = parent.root if parent else self
        self.depth: int = parent.depth + 1 if parent else 0
        self.pointers: int = (parent.pointers if parent else 0) + by_pointer
        self.followed = 0
        self.is_tracked = True
        self.passed: deque[tuple[int, int, Type]] | None = None
        self.stop_reason = (
            self._reason_to_stop(by_pointer) if parent and view.has_children else None
        )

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
    """Whether `outer` has a part of type `inner` at this offset. None stands for any pointer.

    The type is needed because an object and its first member have one address.
    """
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


class NestingTracker:
    """The visits in progress, outermost first, and the views that placeholders stand for."""

    def __init__(self) -> None:
        self.visits: list[Visit] = []
        self._placeholders: dict[int, tuple[View, Visit]] = {}
        self._numbers = itertools.count(1)

    def parent_of(self, address: int | None, type: Type | None) -> Visit | None:
        """The visit whose child contains this value.

        For a pointer, `type` is None, and `address` is where it is stored or else its value.
        """
        if address is not None:
            for visit in reversed(self.visits):
                for start, end, child in visit.passed or ():
                    if start <= address < end and lies_in(child, address - start, type):
                        return visit
        return None

    def holders_of(self, address: int | None) -> Iterator[TypedValue]:
        """The child that was last passed to the debugger and has this address in it, if any."""
        for visit in reversed(self.visits if address is not None else []):
            for start, end, child in visit.passed or ():
                if child.kind == "class" and start <= (address or 0) < end:
                    yield TypedValue(child, start)
                    return

    def leave(self, visit: Visit) -> None:
        if visit in self.visits:
            del self.visits[self.visits.index(visit) :]

    def pass_child(self, visit: Visit, content: Any) -> TypedValue | View:
        """Prepares a child for the debugger.

        Returns a `TypedValue` if the debugger can show it by itself, or else a view that needs a
        placeholder.
        """
        if not isinstance(content, TypedValue) or not content.is_plain():
            return visit.view.view_of(content)
        return self._pass_value(visit, content)

    def _pass_value(self, visit: Visit, content: TypedValue) -> TypedValue | View:
        type, address = content.type, content.address
        memory = type.program.memory
        if memory.tag_mask and address:
            address = memory.untagged(address)
            content = TypedValue(type, address)
        try:
            if type.kind == "reference" and type.target.native is not None:
                return self._pass_value(visit, TypedValue(type.target, content.number()))
            if address is not None:
                memory.require(address, type.size)
                # A debugger shows nothing of a class that is only declared, but its layout may.
                is_readable = type.size and type.program.can_read(address, type.size)
                if memory.is_scratch(address) or not is_readable:
                    if not type.is_scalar:
                        return visit.view.view_of(content)
                    content, address = TypedValue(type, None, content.number()), None
            if type.kind in LEAF_KINDS:
                return content
            if address is None and memory.is_scratch(content.value):
                return visit.view.view_of(content)
            is_text = type.kind == "pointer" and type.target.is_character
            if is_text and not type.program.can_read_text(content.number(), type.target.size):
                return visit.view.view_of(content)
            content = whole_object(content, visit.view.shown)
        except Fault as fault:
            return TextView(str(fault))
        if not content.is_plain():
            return visit.view.view_of(content)
        start = content.value if content.address is None else content.address
        if visit.is_tracked:
            self._note(visit, start, content.type)
        return content

    def _note(self, visit: Visit, start: int, type: Type) -> None:
        if visit.passed is None:
            visit.passed = deque(maxlen=REMEMBERED_CHILDREN)
        visit.passed.appendleft((start, start + max(type.size, 1), type))
        if not self.visits or self.visits[-1] is not visit:
            self.visits = [*(each for each in self.visits if each.depth < visit.depth), visit]

    def add_placeholder(self, view: View, parent: Visit) -> int:
        """Returns a number for a view. The adapter puts it into a placeholder, a made-up value."""
        number = next(self._numbers)
        self._placeholders[number] = view, parent
        self._placeholders.pop(number - REMEMBERED_PLACEHOLDERS, None)
        return number

    def visit_placeholder(self, number: int) -> Visit | None:
        if number not in self._placeholders:
            return None
        view, parent = self._placeholders[number]
        return Visit(view, parent, False)
