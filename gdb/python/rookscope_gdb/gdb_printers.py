"""GDB's pretty-printer protocol."""

from __future__ import annotations

import sys
from typing import Any, Iterator

from rookscope_runtime.display.nesting import NestingTracker, Visit
from rookscope_runtime.display.views import ItemsInPage, LineWriter
from rookscope_runtime.typeinfo.model import LEAF_KINDS
from rookscope_runtime.typeinfo.typed_value import PLAIN, TypedValue

import gdb

from .gdb_foreign import NativeChild
from .gdb_program import GdbProgram, encodable

PLACEHOLDER_WORDS = 2


# GDB 14 and later let a printer have attributes of its own only if they start with an underscore.
class LinePrinter:
    """The printer of a value that has no children."""

    def __init__(
        self, program: GdbProgram, tracker: NestingTracker, visit: Visit, prefix: str
    ) -> None:
        self._program, self._trail, self._visit, self._prefix = program, tracker, visit, prefix
        self._has_given_text = False
        visit.is_tracked = False

    def display_hint(self) -> None:
        """Gives no hint, but tells `print`, which calls this first, from GDB/MI, which does not.

        Nesting is tracked only for `print`. GDB/MI expands one level at a time, so it cannot loop,
        and it leaves iterations open, which would make later commands look like parts of this one.
        """
        self._visit.is_tracked |= not self._has_given_text

    def to_string(self) -> str | None:
        self._has_given_text = True
        visit, line = self._visit, LineWriter()
        # `print` puts the children in braces itself.
        shows_children = visit.is_tracked and isinstance(self, TreePrinter)
        text = visit.stop_reason or (
            line.one_line(visit.view) if shows_children else line.of(visit.view)
        )
        if self._prefix:
            text = f"{self._prefix} {text}" if text else self._prefix
        return text and encodable(text)


class TreePrinter(LinePrinter):
    """The printer of a value that has children."""

    def children(self) -> Iterator[tuple[str, Any]]:
        is_for_gdb = sys._getframe().f_back is None
        children = self._children(is_for_gdb)
        return with_mi_names(children) if is_for_gdb and not self._visit.is_tracked else children

    def _children(self, is_for_gdb: bool) -> Iterator[tuple[str, Any]]:
        program, tracker, visit = self._program, self._trail, self._visit
        pass_child, native_value = tracker.pass_child, program.native_value
        pages, copies = program.memory.pages, visit.is_tracked
        try:
            for name, content in visit.view.children(by_page=copies):
                if type(content) is ItemsInPage:
                    yield from children_in_page(program, content, is_for_gdb)
                    continue
                # `print` has no use for a number's address, and a copy spares GDB a read.
                if copies and type(content) is TypedValue and content.format is PLAIN:
                    element, address = content.type, content.address
                    if address and element.kind in LEAF_KINDS and element.native is not None:
                        start = address & 4095
                        data = pages.get(address >> 12, b"")[start : start + element.size]
                        if len(data) == element.size:
                            yield name, gdb.Value(data, element.native)
                            continue
                child = pass_child(visit, content)
                if isinstance(child, TypedValue):
                    yield name, native_value(child)
                elif isinstance(child, NativeChild):
                    yield name, child.value
                else:
                    yield name, placeholder(program, tracker, tracker.add_placeholder(child, visit))
        finally:
            tracker.leave(visit)


def placeholder(program: GdbProgram, tracker: NestingTracker, number: int) -> Any:
    """Makes a value that stands for a view.

    GDB has no value for a group, a fault or a formatted value, so one of an unlikely type is used.
    It holds the tracker's ID, which tells it from a value of the program, and the view's number.
    """
    type = program.void.pointer().pointer().pointer().array(PLACEHOLDER_WORDS - 1)
    words = (program.memory.encode(word, program.pointer_size) for word in (id(tracker), number))
    return gdb.Value(b"".join(words), type)


def children_in_page(
    program: GdbProgram, in_page: ItemsInPage, is_for_gdb: bool
) -> Iterator[tuple[str, Any]]:
    page, size, native = in_page.page, in_page.type.size, in_page.type.native
    if is_for_gdb and prints_as_decimal(in_page):
        # GDB writes text several times as fast as it writes a value.
        integer, signed = program.memory.integer, in_page.type.signed
        for index, start in enumerate(in_page.offsets, in_page.first):
            yield f"[{index}]", str(integer(page[start : start + size], signed))
        return
    if in_page.type.is_scalar:
        for index, start in enumerate(in_page.offsets, in_page.first):
            yield f"[{index}]", gdb.Value(page[start : start + size], native)
        return
    # Another author's printer may need an object's address.
    addresses = [in_page.page_address + start for start in in_page.offsets]
    if in_page.offsets.step == size:
        first = program.native_value(TypedValue(in_page.type, addresses[0])).address
        objects = map(first.__getitem__, range(len(addresses)))
    else:
        objects = map(program.native_value, (TypedValue(in_page.type, each) for each in addresses))
    for index, value in enumerate(objects, in_page.first):
        yield f"[{index}]", value


def prints_as_decimal(in_page: ItemsInPage) -> bool:
    """Whether the command in progress would show these as nothing but decimal integers."""
    type = in_page.type
    if type.native.code != gdb.TYPE_CODE_INT or type.is_character or not 1 < type.size <= 8:
        return False
    if not hasattr(gdb, "print_options") or gdb.print_options().get("format"):
        return False
    if gdb.parameter("output-radix") != 10:
        return False
    return gdb.default_visualizer(gdb.Value(bytes(type.size), type.native)) is None


def with_mi_names(children: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Makes the names of children fit for GDB/MI, which uses each as a handle.

    It refuses two that are alike, and front ends send them back between quotes without escaping
    them.
    """
    uses: dict[str, int] = {}
    for name, value in children:
        name = name.replace('\\"', "'").replace('"', "")
        uses[name] = uses.get(name, 0) + 1
        yield name if uses[name] == 1 else f"{name} #{uses[name]}", value
