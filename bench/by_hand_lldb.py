"""The engine's array and map as one would write their LLDB providers: the benchmark's peer."""

from __future__ import annotations

from typing import Any

import lldb


class ArrayProvider:
    def __init__(self, value: Any, _namespace: Any) -> None:
        self.value = value

    def update(self) -> None:
        data = self.value.GetChildMemberWithName("data_")
        self.address = data.GetChildMemberWithName("address_").GetValueAsSigned()
        if data.GetChildMemberWithName("relative_").GetValueAsUnsigned():
            self.address += data.GetLoadAddress()
        self.count: int = self.value.GetChildMemberWithName("count_").GetValueAsSigned()
        self.element = self.value.GetType().GetCanonicalType().GetTemplateArgumentType(0)
        self.stride = self.element.GetByteSize()

    def num_children(self) -> int:
        return self.count

    def get_child_at_index(self, index: int) -> Any:
        address = self.address + index * self.stride
        return self.value.CreateValueFromAddress(f"[{index}]", address, self.element)


class MapProvider(ArrayProvider):
    def update(self) -> None:
        super().update()
        self.slots = self.value.GetChildMemberWithName("slots_").GetValueAsSigned()
        name = self.value.GetType().GetCanonicalType().GetName()
        self.entry = self.value.GetTarget().FindFirstType(f"{name}::Entry")
        self.stride = self.entry.GetByteSize()
        self.process = self.value.GetProcess()
        self.used: list[int] = []
        self.next_slot = 0

    def get_child_at_index(self, index: int) -> Any:
        error = lldb.SBError()
        while len(self.used) <= index and self.next_slot < self.slots:
            if self.process.ReadUnsignedFromMemory(self.address + 4 * self.next_slot, 4, error) > 1:
                self.used.append(self.next_slot)
            self.next_slot += 1
        address = self.address + 4 * self.slots + self.used[index] * self.stride
        slot = self.value.CreateValueFromAddress("slot", address, self.entry)
        key = slot.GetChildMemberWithName("key").GetValue()
        return slot.GetChildMemberWithName("value").Clone(f"[{key}]")


def __lldb_init_module(debugger: Any, _namespace: Any) -> None:
    for name in ("Array", "Map"):
        pattern = f"-x '^eng::{name}<.+>$'"
        debugger.HandleCommand(f"type synthetic add {pattern} -l {__name__}.{name}Provider")
        debugger.HandleCommand(f"type summary add {pattern} -e -s 'size=${{svar%#}}'")
