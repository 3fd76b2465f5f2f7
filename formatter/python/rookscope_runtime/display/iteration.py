"""Finds a value's items as they are asked for, and checks their number against its `size`."""

from __future__ import annotations

from typing import Any, Iterator

from ..binding.binder import LimitedWalk, first_result
from ..faults import Fault, Unreadable, corrupt, failed
from ..limits import PAUSES_PER_ITEM, STEPS_PER_PAUSE
from ..typeinfo.model import Program
from ..typeinfo.typed_value import TypedValue

NULL_PAGES = 1 << 16
# Up to this count, the size of the target is not looked at.
ALWAYS_POSSIBLE_COUNT = 8 << 20


class Iteration:
    """One walk over one object. `found` items are known; if `done`, there are no more."""

    found = 0
    done = False
    fault: Fault | None = None
    limit: int | None = None
    stride: int | None = None

    def find_up_to(self, count: int, pauses: int | None) -> None:
        """Looks for `count` items. It stops after `pauses` pauses, and can be called again."""

    def entry(self, index: int) -> Any:
        raise NotImplementedError


class IndexedIteration(Iteration):
    """An iteration whose items can be computed in any order, so that all count as found at once."""

    def __init__(self, walk: LimitedWalk, this: int, limit: int | None) -> None:
        self.start, end, self.at = walk.walk.start(this)
        self.found = max(end - self.start, 0)
        if limit is not None:
            self.found = min(self.found, limit)
        self.done = True
        self.is_indirect, self.stride = walk.walk.is_indirect, walk.walk.stride

    def entry(self, index: int) -> Any:
        return self.at(self.start + index)

    def require_memory(self) -> None:
        """Raises if the items are not all in memory.

        A wild pointer makes the first item unreadable, and a wild count the last.
        """
        last = self._missing(self.found - 1) if self.found else None
        if last is None:
            return
        if first := self._missing(0):
            raise first
        if not self._is_only_missing_from_dump(last):
            raise corrupt(f"{self.found} items run out of the program's memory")

    def _is_only_missing_from_dump(self, last: Unreadable) -> bool:
        """Whether the program had the memory of all the items.

        A wild count may also end in memory that the dump lacks, but passes unmapped memory on the
        way.
        """
        first = self.entry(0)[1]
        if (
            last.cause
            and self.stride
            and isinstance(first, TypedValue)
            and first.address is not None
        ):
            memory = first.type.program.memory
            return memory.was_mapped(first.address, last.address + 1 - first.address)
        return bool(last.cause)

    def require_room(self) -> None:
        """Catches a wild count whose items all can be read, as those of a ring buffer can."""
        item = self.entry(0)[1] if self.found > ALWAYS_POSSIBLE_COUNT else None
        if not isinstance(item, TypedValue) or not item.type.size:
            return
        # Items that are computed from their index alone take no memory.
        if item.address is not None or self.is_indirect:
            require_room_for(item.type.program, self.found)

    def _missing(self, index: int) -> Unreadable | None:
        item = self.entry(index)[1]
        if isinstance(item, Unreadable):
            return None if self.is_indirect and item.address < NULL_PAGES and index else item
        if isinstance(item, TypedValue) and item.address is not None and not self.is_indirect:
            try:
                item.type.program.memory.require(item.address, item.type.size)
            except Unreadable as fault:
                return fault
        return None


class SequentialIteration(Iteration):
    """An iteration that has to find its items in order, and keeps them."""

    def __init__(self, walk: LimitedWalk, this: int, limit: int | None) -> None:
        self.steps: Iterator[Any] = walk.walk.start(this)
        self.limit = limit
        self.done = limit == 0
        self.entries: list[Any] = []
        self.pauses_without_item = 0

    def entry(self, index: int) -> Any:
        return self.entries[index]

    def find_up_to(self, count: int, pauses: int | None) -> None:
        entries = self.entries
        if self.done or len(entries) >= count:
            return
        count = count if self.limit is None else min(count, self.limit)
        try:
            for entry in self.steps:
                if entry is not None:
                    entries.append(entry)
                    self.pauses_without_item = 0
                    if len(entries) >= count:
                        self.done = count == self.limit
                        break
                    continue
                self.pauses_without_item += 1
                if self.pauses_without_item > PAUSES_PER_ITEM:
                    raise failed(f"no item after {PAUSES_PER_ITEM * STEPS_PER_PAUSE} steps")
                if pauses is not None:
                    pauses -= 1
                    if pauses <= 0:
                        break
            else:
                self.done = True
        except Fault as fault:
            self.fault, self.done = fault, True
        self.found = len(entries)


def start_iteration(walk: LimitedWalk, this: int) -> Iteration:
    limit = first_result(walk.limits, this)
    if limit is not None and limit < 0:
        raise corrupt(f"negative size {limit}")
    if not walk.walk.is_indexed:
        return SequentialIteration(walk, this, limit)
    iteration = IndexedIteration(walk, this, limit)
    iteration.require_memory()
    iteration.require_room()
    return iteration


def require_room_for(program: Program, count: int) -> None:
    # An item takes at least one bit.
    if count > ALWAYS_POSSIBLE_COUNT and not program.has_bytes(count // 8):
        raise corrupt(f"{count} items are more than the target has room for")


class Items:
    """The items of all the walks of a body, in order. Once `done`, `fault` says how they ended."""

    def __init__(self, iterations: list[Iteration], size: int | None) -> None:
        self.iterations = iterations
        self.size = size
        self.found = 0
        self.done = False
        self.fault: Fault | None = None

    def find_up_to(self, count: int, pauses: int | None = None) -> int:
        """Looks for `count` items, and gives the number that are known."""
        if self.done or self.found >= count:
            return self.found
        size = self.size
        # One more than `size` shows that there are too many.
        wanted = size + 1 if size is not None and count >= size else count
        total, fault, done = 0, None, True
        for iteration in self.iterations:
            iteration.find_up_to(wanted - total, pauses)
            total += iteration.found
            if not iteration.done or iteration.fault:
                fault, done = iteration.fault, iteration.done
                break
        if size is not None and total > size:
            total, fault, done = size, corrupt(f"more items than its size of {size}"), True
        elif size is not None and done and not fault and total < size:
            fault = corrupt(f"{total} items, but its size is {size}")
        self.found, self.fault, self.done = total, fault, done
        return total

    def entry(self, index: int) -> Any:
        for iteration in self.iterations:
            if index < iteration.found:
                return iteration.entry(index)
            index -= iteration.found
        raise IndexError(index)

    def expected(self) -> int | None:
        """How many there should be, going by `size` or the limits."""
        if self.size is not None:
            return self.size
        counts = [
            iteration.found if iteration.done else iteration.limit for iteration in self.iterations
        ]
        return None if None in counts else sum(count or 0 for count in counts)
