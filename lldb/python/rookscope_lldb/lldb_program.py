"""The program that LLDB has open: its memory and objects."""

from __future__ import annotations

import struct
import sys
from typing import Any

from rookscope_runtime.catalog import Catalog
from rookscope_runtime.limits import MAX_TEXT
from rookscope_runtime.model import Item, Member, Type
from rookscope_runtime.views import Leaf, View

import lldb

from .elf_core import ElfCore
from .lldb_foreign import ForeignValue, lldb_text
from .lldb_types import LldbTypes, address_of
from .microsoft_rtti import microsoft_class

BASIC_TYPES = {
    "void": "Void",
    "bool": "Bool",
    "char": "Char",
    "signed char": "SignedChar",
    "unsigned char": "UnsignedChar",
    "char8_t": "Char8",
    "char16_t": "Char16",
    "char32_t": "Char32",
    "wchar_t": "WChar",
    "short": "Short",
    "unsigned short": "UnsignedShort",
    "int": "Int",
    "unsigned int": "UnsignedInt",
    "long": "Long",
    "unsigned long": "UnsignedLong",
    "long long": "LongLong",
    "unsigned long long": "UnsignedLongLong",
    "__int128": "Int128",
    "unsigned __int128": "UnsignedInt128",
    "float": "Float",
    "double": "Double",
}


class LldbProgram(LldbTypes):
    def __init__(self, target: Any, catalog: Catalog) -> None:
        self.process = target.GetProcess()
        self.order = target.GetByteOrder()
        windows = "windows" in (target.GetTriple() or "")
        little_endian = self.order != lldb.eByteOrderBig
        super().__init__(target, catalog, target.GetAddressByteSize(), little_endian, windows)
        self.core = open_core(self.process)

    def fetch(self, address: int, size: int) -> bytes | None:
        held = self.core.holds(address, size) if self.core else self.process.IsValid() or None
        error, data = lldb.SBError(), None
        if held:
            data = self.process.ReadMemory(address, size, error)
        elif held is None:
            data = self._from_module(address, size)
            if data is None and self.core:
                data = self.core.read_mapped(address, size)
        return data if data is not None and len(data) == size and error.Success() else None

    def _from_module(self, address: int, size: int) -> bytes | None:
        place = self.target.ResolveLoadAddress(address)
        if not place.GetSection().IsValid() and not self.process.IsValid():
            place = self.target.ResolveFileAddress(address)
        section = place.GetSection()
        if not section.IsValid() or place.GetOffset() + size > section.GetByteSize():
            return None
        if section.GetSectionType() == lldb.eSectionTypeZeroFill:
            return None if self.core else bytes(size)
        data = section.GetSectionData(place.GetOffset(), size)
        return bytes(data.ReadRawData(lldb.SBError(), 0, size) or b"") or None

    def can_read(self, address: int) -> bool:
        return bool(self.core.holds(address, 1) if self.core else self.process.IsValid())

    def native_fundamental(self, type: Type) -> Any:
        basic = getattr(lldb, f"eBasicType{BASIC_TYPES[type.name]}", lldb.eBasicTypeInvalid)
        native = self.target.GetBasicType(basic)
        return native if native.IsValid() else None

    def native_pointer(self, native: Any) -> Any:
        return native.GetPointerType()

    def native_value(self, creator: Any, name: str, item: Item) -> Any:
        """`creator` is the value whose child this is, or `anchor`."""
        type, address = item.type, item.address
        if address is None:
            return self.from_bytes(
                creator, name, self.memory.encode(item.value, type.size), type.native
            )
        if self.memory.is_lodged(address):
            return self.from_bytes(creator, name, self.memory.read(address, type.size), type.native)
        return creator.CreateValueFromAddress(name, address, type.native)

    def parent_of_scalars(self, address: int) -> Any:
        """Its children are cheap: LLDB seeks no frame, dynamic type or provider for them."""
        place = self.target.ResolveLoadAddress(address)
        # Not of the children's type: a pointer's children lie where it points.
        value = self.target.CreateValueFromAddress("page", place, self.basic("char").native)
        value.SetPreferDynamicValue(lldb.eNoDynamicValues)
        value.SetPreferSyntheticValue(False)
        return value

    def from_bytes(self, creator: Any, name: str, content: bytes, native: Any) -> Any:
        data = lldb.SBData()
        data.SetDataWithOwnership(lldb.SBError(), content, self.order, self.pointer_size)
        return creator.CreateValueFromData(name, data, native)

    def find_dynamic_type(self, type: Type, address: int) -> tuple[Type, int] | None:
        pointer = self.native_value(self.anchor(), "object", Item(type.pointer(), None, address))
        whole = pointer.GetDynamicValue(lldb.eDynamicDontRunTarget)
        if not whole.IsValid() or not whole.IsDynamic():
            found = microsoft_class(self.memory, address) if self.reachable.is_needed else None
            named = found and self.find_type(found[0])
            return (named, found[1]) if found and named else None
        # The type of a dynamic value mixes the fields of two classes; that of its child does not.
        native = whole.GetNonSyntheticValue().Dereference().GetStaticValue().GetType()
        return self.type(native), whole.GetValueAsUnsigned()

    def find_virtual_base(self, type: Type, base: Member, address: int) -> int | None:
        value = self.native_value(self.anchor(), "object", Item(type, address))
        value = value.GetStaticValue().GetNonSyntheticValue()
        for index in range(len(type.bases)):
            child = value.GetChildAtIndex(index, lldb.eNoDynamicValues, False)
            if child.IsValid() and self.type(child.GetType()).same(base.type):
                return address_of(child)
        # LLDB leaves out a base that has no data, so any address will do.
        return None if any(base.type.member_names()) else address

    def first_parameter(self, code_address: int) -> Type | None:
        function = self.target.ResolveLoadAddress(code_address).GetFunction()
        if not function.IsValid():
            return None
        parameters = function.GetType().GetFunctionArgumentTypes()
        return self.type(parameters.GetTypeAtIndex(0)) if parameters.GetSize() else None

    def foreign_view(self, item: Item) -> View | None:
        if item.type.native is None:
            return None
        value = self.native_value(self.anchor(), "value", item)
        value.SetPreferSyntheticValue(True)
        if value.IsSynthetic() or value.GetSummary() or item.type.has_variants:
            return ForeignValue(value)
        return None if item.type.kind == "class" else Leaf(lldb_text(value))

    def text_limit(self) -> int:
        name = self.target.GetDebugger().GetInstanceName()
        setting = lldb.SBDebugger.GetInternalVariableValue("target.max-string-summary-length", name)
        text = setting.GetStringAtIndex(0) or ""
        return min(int(text), MAX_TEXT) if text.isdigit() else 1024

    def warn(self, message: str) -> None:
        print(f"warning: {message}", file=sys.stderr, flush=True)


def open_core(process: Any) -> ElfCore | None:
    if not hasattr(process, "GetCoreFile") or process.GetPluginName() != "elf-core":
        return None
    try:
        return ElfCore(process.GetCoreFile().fullpath or "")
    except (OSError, ValueError, IndexError, struct.error):
        return None
