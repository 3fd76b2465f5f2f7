"""Values that LLDB shows with another formatter, inside a summary or an `expand`."""

from __future__ import annotations

import re
from typing import Any

from rookscope_runtime.display.value_views import view_of
from rookscope_runtime.display.views import Child, LineWriter, Listing, View
from rookscope_runtime.escaping import printable
from rookscope_runtime.typeinfo.catalog import Catalog
from rookscope_runtime.typeinfo.comparable import is_standard_inline, namespace_path

import lldb

# Before version 16, LLDB can choose a formatter only by the name of a type.
HAS_TYPE_CALLBACKS = hasattr(lldb, "eFormatterMatchCallback")


def names_regex(catalog: Catalog) -> str:
    """Matches the name of every type that may have a layout, and few others."""
    alternatives = set()
    for _, scope, word, _ in catalog.names():
        while scope and is_standard_inline(scope):
            scope = scope[1]
        path = namespace_path(scope)
        # An inline namespace may follow the outermost one.
        start = f"([^<]*::)?{re.escape(path[0])}::([^<]*::)?" if path else "([^<]*::|.*>::)?"
        alternatives.add(start + re.escape(word))
    return f"^({'|'.join(sorted(alternatives))})(<.*>)?$"


def lldb_text(value: Any) -> str:
    return printable(value.GetSummary() or value.GetValue() or "")


class ForeignValue(View):
    """The view of a value that another formatter shows. As a child, LLDB gets it back as is."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.has_children = value.MightHaveChildren()

    def one_line(self, line: LineWriter) -> str | None:
        return lldb_text(self.value) or None

    def text(self, bare: bool, line: LineWriter) -> str | None:
        text = lldb_text(self.value)
        start, end = text.find('"'), text.rfind('"')
        if not 0 <= start <= 2 or end <= start:
            return None
        return text[start + 1 : end] + text[end + 1 :] if bare else text[start:]

    def child_parts(self, expanding: tuple[Any, ...] = ()) -> list[Child | Listing]:
        is_string = not self.value.IsSynthetic() and self.text(False, LineWriter())
        return [] if is_string else [ForeignChildren(self.value)]

    def view_of(self, content: Any) -> View:
        return view_of(content)


class ForeignChildren(Listing):
    def __init__(self, value: Any) -> None:
        self.value = value

    def count(self, most: int) -> int:
        return int(self.value.GetNumChildren(min(most, 0xFFFF_FFFF)))

    def child(self, index: int) -> Child | None:
        if index >= self.count(index + 1):
            return None
        child = self.value.GetChildAtIndex(index)
        return printable(child.GetName() or ""), ForeignValue(child)
