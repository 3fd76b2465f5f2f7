"""GDB's pretty-printer protocol."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Iterator

from rookscope_runtime.model import LEAF_KINDS, PLAIN, Item
from rookscope_runtime.trail import Visit
from rookscope_runtime.views import Line, Row

import gdb

from .gdb_foreign import NativeChild
from .gdb_program import GdbProgram, encodable

if TYPE_CHECKING:
    from .gdb_session import GdbSession


# GDB 14 and later let a printer have attributes of its own only if they start with an underscore.
class LinePrinter:
    def __init__(self, session: GdbSession, visit: Visit, prefix: str) -> None:
        self._session, self._visit, self._prefix = session, visit, prefix
        self._has_spoken = False
        visit.is_tracked = False

    def display_hint(self) -> None:
        """Only `print` asks this first. GDB/MI expands one level at a time, so it cannot loop, and
        it leaves iterations open, which would make later commands look like parts of this one."""
        self._visit.is_tracked |= not self._has_spoken

    def to_string(self) -> str | None:
        self._has_spoken = True
        visit, line = self._visit, Line()
        # `print` puts the children in braces itself.
        shows_children = visit.is_tracked and isinstance(self, TreePrinter)
        text = visit.stop or (line.headline(visit.view) if shows_children else line.of(visit.view))
        if self._prefix:
            text = f"{self._prefix} {text}" if text else self._prefix
        return text and encodable(text)


class TreePrinter(LinePrinter):
    def children(self) -> Iterator[tuple[str, Any]]:
        is_for_gdb = sys._getframe().f_back is None
        children = self._children(is_for_gdb)
        return with_mi_names(children) if is_for_gdb and not self._visit.is_tracked else children

    def _children(self, is_for_gdb: bool) -> Iterator[tuple[str, Any]]:
        session, visit = self._session, self._visit
        trail, program = session.trail, session.program()
        hand_out, native_value = trail.hand_out, program.native_value
        pages, copies = program.memory.pages, visit.is_tracked
        try:
            for name, thing in visit.view.children(in_rows=copies):
                if type(thing) is Row:
                    yield from children_of_row(program, thing, is_for_gdb)
                    continue
                # `print` has no use for a number's address, and a copy spares GDB a read.
                if copies and type(thing) is Item and thing.format is PLAIN:
                    element, address = thing.type, thing.address
                    if address and element.kind in LEAF_KINDS and element.native is not None:
                        start = address & 4095
                        data = pages.get(address >> 12, b"")[start : start + element.size]
                        if len(data) == element.size:
                            yield name, gdb.Value(data, element.native)
                            continue
                child = hand_out(visit, thing)
                if isinstance(child, Item):
                    yield name, native_value(child)
                elif isinstance(child, NativeChild):
                    yield name, child.value
                else:
                    yield name, session.carrier(trail.carry(child, visit))
        finally:
            trail.leave(visit)


def children_of_row(program: GdbProgram, row: Row, is_for_gdb: bool) -> Iterator[tuple[str, Any]]:
    page, size, native = row.page, row.type.size, row.type.native
    if is_for_gdb and prints_as_decimal(row):
        # GDB writes text several times as fast as it writes a value.
        integer, signed = program.memory.integer, row.type.signed
        for index, start in enumerate(row.offsets, row.first):
            yield f"[{index}]", str(integer(page[start : start + size], signed))
        return
    if row.type.is_scalar:
        for index, start in enumerate(row.offsets, row.first):
            yield f"[{index}]", gdb.Value(page[start : start + size], native)
        return
    # Another author's printer may need an object's address.
    addresses = [row.page_address + start for start in row.offsets]
    if row.offsets.step == size:
        first = program.native_value(Item(row.type, addresses[0])).address
        objects = map(first.__getitem__, range(len(addresses)))
    else:
        objects = map(program.native_value, (Item(row.type, each) for each in addresses))
    for index, value in enumerate(objects, row.first):
        yield f"[{index}]", value


def prints_as_decimal(row: Row) -> bool:
    """Whether the command in progress would show these as nothing but decimal integers."""
    type = row.type
    if type.native.code != gdb.TYPE_CODE_INT or type.is_character or not 1 < type.size <= 8:
        return False
    if not hasattr(gdb, "print_options") or gdb.print_options().get("format"):
        return False
    if gdb.parameter("output-radix") != 10:
        return False
    return gdb.default_visualizer(gdb.Value(bytes(type.size), type.native)) is None


def with_mi_names(children: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """GDB/MI makes a handle of each name. It refuses two that are alike, and front ends send them
    back between quotes without escaping them."""
    uses: dict[str, int] = {}
    for name, value in children:
        name = name.replace('\\"', "'").replace('"', "")
        uses[name] = uses.get(name, 0) + 1
        yield name if uses[name] == 1 else f"{name} #{uses[name]}", value
