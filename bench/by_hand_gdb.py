"""The sample engine's array and map as one would write their GDB printers: the benchmark's peer."""

from __future__ import annotations

from typing import Any, Iterator

import gdb


def storage(value: Any, element: Any) -> Any:
    data = value["data_"]
    address = int(data["address_"]) + (int(data.address) if data["relative_"] else 0)
    return gdb.Value(address).cast(element.pointer())


class ArrayPrinter:
    def __init__(self, value: Any) -> None:
        self.value = value

    def to_string(self) -> str:
        return f"size={int(self.value['count_'])}"

    def children(self) -> Iterator[tuple[str, Any]]:
        data = storage(self.value, self.value.type.strip_typedefs().template_argument(0))
        for index in range(int(self.value["count_"])):
            yield f"[{index}]", data[index]


class MapPrinter(ArrayPrinter):
    def children(self) -> Iterator[tuple[str, Any]]:
        count = int(self.value["slots_"])
        marks = storage(self.value, gdb.lookup_type("unsigned int"))
        entry = gdb.lookup_type(f"{self.value.type.strip_typedefs().tag}::Entry")
        slots = (marks + count).cast(entry.pointer())
        for index in range(count):
            if int(marks[index]) > 1:
                slot = slots[index]
                yield f"[{slot['key']}]", slot["value"]


def look_up(value: Any) -> ArrayPrinter | None:
    tag = value.type.strip_typedefs().tag or ""
    if tag.startswith("eng::Array<"):
        return ArrayPrinter(value)
    return MapPrinter(value) if tag.startswith("eng::Map<") and tag.endswith(">") else None


gdb.pretty_printers.append(look_up)
