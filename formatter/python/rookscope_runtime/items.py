"""A value's items: found as they are asked for, and held to its `size`."""

from __future__ import annotations

from typing import Any, Iterator

from .binder import LimitedWalk, first_result
from .faults import Fault, Unreadable, corrupt, failed
from .limits import PAUSES_PER_ITEM, STEPS_PER_PAUSE
from .model import Item
from .program import Program

NULL_PAGES = 1 << 16
# Up to this count, the size of the target is not looked at.
ALWAYS_POSSIBLE_COUNT = 8 << 20


class Run:
    """One walk over one object. `found` items are known; if `done`, there are no more."""

    found = 0
    done = False
    fault: Fault | None = None
    limit: int | None = None
    stride: int | None = None

    def reach(self, count: int, pauses: int | None) -> None:
        """Looks for `count` items. With `pauses`, gives up after so many, and can go on later."""

    def entry(self, index: int) -> Any:
        raise NotImplementedError


class IndexedRun(Run):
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
        """A wild pointer shows in the first item, a wild count in the last."""
        last = self._missing(self.found - 1) if self.found else None
        if last is None:
            return
        if first := self._missing(0):
            raise first
        if not self._is_only_missing_from_dump(last):
            raise corrupt(f"{self.found} items run out of the program's memory")

    def _is_only_missing_from_dump(self, last: Unreadable) -> bool:
        """A wild count may also end in memory that the dump lacks, but passes a gap on the way."""
        first = self.entry(0)[1]
        if last.cause and self.stride and isinstance(first, Item) and first.address is not None:
            dump = first.type.program.memory.dump
            return dump.was_mapped(first.address, last.address + 1 - first.address)
        return bool(last.cause)

    def require_room(self) -> None:
        """Catches a wild count whose items all can be read, as those of a ring buffer can."""
        item = self.entry(0)[1] if self.found > ALWAYS_POSSIBLE_COUNT else None
        if not isinstance(item, Item) or not item.type.size:
            return
        # Items that are computed from their index alone take no memory.
        if item.address is not None or self.is_indirect:
            require_room_for(item.type.program, self.found)

    def _missing(self, index: int) -> Unreadable | None:
        item = self.entry(index)[1]
        if isinstance(item, Unreadable):
            return None if self.is_indirect and item.address < NULL_PAGES and index else item
        if isinstance(item, Item) and item.address is not None and not self.is_indirect:
            try:
                item.type.program.memory.require(item.address, item.type.size)
            except Unreadable as fault:
                return fault
        return None


class SequentialRun(Run):
    def __init__(self, walk: LimitedWalk, this: int, limit: int | None) -> None:
        self.steps: Iterator[Any] = walk.walk.start(this)
        self.limit = limit
        self.done = limit == 0
        self.entries: list[Any] = []
        self.idle = 0

    def entry(self, index: int) -> Any:
        return self.entries[index]

    def reach(self, count: int, pauses: int | None) -> None:
        entries = self.entries
        if self.done or len(entries) >= count:
            return
        count = count if self.limit is None else min(count, self.limit)
        try:
            for entry in self.steps:
                if entry is not None:
                    entries.append(entry)
                    self.idle = 0
                    if len(entries) >= count:
                        self.done = count == self.limit
                        break
                    continue
                self.idle += 1
                if self.idle > PAUSES_PER_ITEM:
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


def start_run(walk: LimitedWalk, this: int) -> Run:
    limit = first_result(walk.limits, this)
    if limit is not None and limit < 0:
        raise corrupt(f"negative size {limit}")
    if not walk.walk.is_indexed:
        return SequentialRun(walk, this, limit)
    run = IndexedRun(walk, this, limit)
    run.require_memory()
    run.require_room()
    return run


def require_room_for(program: Program, count: int) -> None:
    # An item takes at least one bit.
    if count > ALWAYS_POSSIBLE_COUNT and not program.has_bytes(count // 8):
        raise corrupt(f"{count} items are more than the target has room for")


class Items:
    """The runs of one body, end to end. Once `done`, `fault` says how they ended."""

    def __init__(self, runs: list[Run], size: int | None) -> None:
        self.runs = runs
        self.size = size
        self.found = 0
        self.done = False
        self.fault: Fault | None = None

    def reach(self, count: int, pauses: int | None = None) -> int:
        """Looks for `count` items, and gives the number that are known."""
        if self.done or self.found >= count:
            return self.found
        size = self.size
        # One more than `size` shows that there are too many.
        wanted = size + 1 if size is not None and count >= size else count
        total, fault, done = 0, None, True
        for run in self.runs:
            run.reach(wanted - total, pauses)
            total += run.found
            if not run.done or run.fault:
                fault, done = run.fault, run.done
                break
        if size is not None and total > size:
            total, fault, done = size, corrupt(f"more items than its size of {size}"), True
        elif size is not None and done and not fault and total < size:
            fault = corrupt(f"{total} items, but its size is {size}")
        self.found, self.fault, self.done = total, fault, done
        return total

    def entry(self, index: int) -> Any:
        for run in self.runs:
            if index < run.found:
                return run.entry(index)
            index -= run.found
        raise IndexError(index)

    def claimed(self) -> int | None:
        """How many there should be, going by `size` or the limits."""
        if self.size is not None:
            return self.size
        counts = [run.found if run.done else run.limit for run in self.runs]
        return None if None in counts else sum(count or 0 for count in counts)
