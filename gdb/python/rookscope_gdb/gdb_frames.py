"""Finds the local variable in which an address lies. GDB does not say where a value came from."""

from __future__ import annotations

import contextlib
from collections import deque
from typing import Any

from rookscope_runtime.debuggee.target import LocalVariable

import gdb

SEARCHED_FRAMES = 10_000
# A function's parameters may lie in its caller's frame, and inlined functions share one.
NEARBY_FRAMES = 8


class StackSearch:
    def __init__(self) -> None:
        # A backtrace asks about one frame after the other, so a search goes on from the last.
        self._start: Any = None

    def variable_at(self, address: int) -> LocalVariable | None:
        with contextlib.suppress(RuntimeError, ValueError):
            for frame in reversed(self._frames_near(address)):
                with contextlib.suppress(RuntimeError):
                    if found := variable_in(frame, address):
                        return found
        return None

    def _frames_near(self, address: int) -> deque[Any]:
        start = self._start
        if start is None or not start.is_valid() or stack_pointer(start) >= address:
            start = gdb.newest_frame()
        frames = deque([start], maxlen=NEARBY_FRAMES)
        for _ in range(SEARCHED_FRAMES):
            older = frames[-1].older()
            if older is None or stack_pointer(older) > max(address, stack_pointer(start)):
                break
            frames.append(older)
        self._start = frames[0]
        return frames


def stack_pointer(frame: Any) -> int:
    return int(frame.read_register("sp"))


def variable_in(frame: Any, address: int) -> LocalVariable | None:
    blocks = [frame.block()]
    while blocks[-1].superblock and not blocks[-1].superblock.is_static:
        blocks.append(blocks[-1].superblock)
    for symbol in (each for block in blocks for each in block):
        is_reference = symbol.type and symbol.type.strip_typedefs().code == gdb.TYPE_CODE_REF
        if (symbol.is_variable or symbol.is_argument) and not is_reference:
            start = symbol.value(frame).address
            if start is not None and 0 <= address - int(start) < symbol.type.sizeof:
                return LocalVariable(symbol.name, int(start), blocks[-1].start)
    return None
