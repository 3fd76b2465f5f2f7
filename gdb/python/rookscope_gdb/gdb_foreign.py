"""Values that GDB shows by itself or with another printer, inside a summary or an `expand`."""

from __future__ import annotations

from typing import Any, Iterator

from rookscope_runtime.display.value_views import view_of
from rookscope_runtime.display.views import Child, LineWriter, Listing, TextView, View
from rookscope_runtime.escaping import printable, quoted
from rookscope_runtime.faults import Fault, failed

import gdb

FOREIGN_ELEMENTS = 200


def foreign_view_of(value: Any, always: bool) -> View | None:
    printer = gdb.default_visualizer(value)
    if printer is not None:
        return ForeignPrinter(printer)
    return TextView(gdb_text(value)) if always else None


def gdb_text(value: Any) -> str:
    if isinstance(value, gdb.Value):
        value = value.format_string(
            pretty_structs=False, max_elements=FOREIGN_ELEMENTS, max_depth=3
        )
    return printable(str(value))


class ForeignPrinter(View):
    """The view of a value that another author's pretty-printer shows."""

    def __init__(self, printer: Any) -> None:
        self.printer = printer
        self.has_children = hasattr(printer, "children")
        self.hint = printer.display_hint() if hasattr(printer, "display_hint") else None

    def one_line(self, line: LineWriter) -> str | None:
        return self._shown(False)

    def text(self, bare: bool, line: LineWriter) -> str | None:
        return self._shown(bare) if self.hint == "string" else None

    def _shown(self, bare: bool) -> str | None:
        try:
            shown = self.printer.to_string() if hasattr(self.printer, "to_string") else None
            if type(shown).__name__ == "LazyString":
                shown = lazy_text(shown)
            elif self.hint != "string" or not isinstance(shown, str):
                return None if shown is None else gdb_text(shown)
            return printable(shown) if bare else quoted(shown)
        except Exception as error:  # Another author's printer may raise anything.
            raise failed(printable(str(error))) from error

    def child_parts(self, expanding: tuple[Any, ...] = ()) -> list[Child | Listing]:
        return [ForeignChildren(self)] if self.has_children else []

    def view_of(self, content: Any) -> View:
        return view_of(content)


def lazy_text(string: Any) -> str:
    most = gdb.parameter("print elements") or 1 << 20
    element = string.type.strip_typedefs().target()
    encoding = string.encoding or {2: "utf-16", 4: "utf-32"}.get(element.sizeof, "utf-8")
    start = gdb.Value(string.address).cast(element.pointer())
    text = str(start.string(encoding, "replace", min(string.length, most))) if string.length else ""
    return text + "..." if string.length > most else text


class NativeChild(View):
    """A child of another printer. It goes back to GDB as it came."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def one_line(self, line: LineWriter) -> str:
        try:
            return gdb_text(self.value)
        except gdb.error as error:
            raise failed(printable(str(error))) from error


class ForeignChildren(Listing):
    def __init__(self, view: ForeignPrinter) -> None:
        self.view = view
        self.fault: Fault | None = None

    def failure(self) -> Fault | None:
        return self.fault

    def __iter__(self) -> Iterator[Child]:
        try:
            children = iter(self.view.printer.children())
            for index, (name, value) in enumerate(children):
                if self.view.hint == "map":
                    name, value = f"[{gdb_text(value)}]", next(children)[1]
                yield f"[{index}]" if self.view.hint == "array" else name, NativeChild(value)
        except Exception as error:  # Another author's printer may raise anything.
            self.fault = failed(printable(str(error)))
