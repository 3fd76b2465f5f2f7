"""The program that LLDB has open: its memory and objects."""

from __future__ import annotations

import re
import sys
from typing import Any

from rookscope_runtime.debuggee.debug_facts import DebugFacts
from rookscope_runtime.debuggee.dumps import Dump, PartialDump, open_core
from rookscope_runtime.debuggee.target import VTABLE_PREFIX, LocalVariable
from rookscope_runtime.display.views import ForeignFormatters, TextView, View
from rookscope_runtime.limits import MAX_TEXT
from rookscope_runtime.typeinfo.catalog import Catalog
from rookscope_runtime.typeinfo.identity import only_type_named
from rookscope_runtime.typeinfo.model import Member, Type
from rookscope_runtime.typeinfo.typed_value import TypedValue

import lldb

from .lldb_foreign import HAS_TYPE_CALLBACKS, ForeignValue, lldb_text, names_regex
from .lldb_natives import address_of, is_c_library
from .lldb_types import LldbTypes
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


class LldbProgram(LldbTypes, ForeignFormatters):
    def __init__(self, target: Any, catalog: Catalog) -> None:
        self.process = target.GetProcess()
        # Making one costs more than a read does.
        self._error = lldb.SBError()
        self.order = target.GetByteOrder()
        windows = "windows" in (target.GetTriple() or "")
        little_endian = self.order != lldb.eByteOrderBig
        super().__init__(target, catalog, target.GetAddressByteSize(), little_endian, windows)
        # The values that LLDB is being asked to show, and whether it has asked this script back.
        self._asked_back: dict[tuple[str, int | None], bool] = {}
        # The frame of the value that is being shown.
        self.frame = lldb.SBFrame()
        self.is_arm = (target.GetTriple() or "").startswith(("arm", "aarch64", "thumb"))
        self.use_dump(dump_of(self.process))
        if self.is_arm and self.pointer_size == 8:
            self.ignore_pointer_tags(signature_mask(self.process))

    def read_memory(self, address: int, size: int) -> bytes | None:
        if not self.process.IsValid():
            return self._read_section(self._place_in_module(address), size)
        data = self.process.ReadMemory(address, size, self._error)
        if data is not None and len(data) == size and self._error.Success():
            return bytes(data)
        self._error = lldb.SBError()
        return None

    def read_constants(self, address: int, size: int) -> bytes | None:
        place = self._place_in_module(address)
        is_writable = place.GetSection().GetPermissions() & lldb.ePermissionsWritable
        return None if is_writable else self._read_section(place, size)

    def _place_in_module(self, address: int) -> Any:
        place = self.target.ResolveLoadAddress(address)
        if not place.GetSection().IsValid() and not self.process.IsValid():
            return self.target.ResolveFileAddress(address)
        return place

    def _read_section(self, place: Any, size: int) -> bytes | None:
        section = place.GetSection()
        if not section.IsValid() or place.GetOffset() + size > section.GetByteSize():
            return None
        if section.GetSectionType() == lldb.eSectionTypeZeroFill:
            return bytes(size)
        data = section.GetSectionData(place.GetOffset(), size)
        content = bytes(data.ReadRawData(lldb.SBError(), 0, size) or b"")
        return content if len(content) == size else None

    def can_read(self, address: int, size: int) -> bool:
        return self.process.IsValid() and super().can_read(address, size)

    def measure_memory(self) -> int | None:
        if self.process.GetPluginName() != "gdb-remote":
            return None
        regions, region, size = self.process.GetMemoryRegions(), lldb.SBMemoryRegionInfo(), 0
        for index in range(regions.GetSize()):
            if regions.GetMemoryRegionAtIndex(index, region) and region.IsReadable():
                size += region.GetRegionEnd() - region.GetRegionBase()
        return size

    def debug_facts_at(self, address: int) -> tuple[DebugFacts, int] | None:
        place = self._place_in_module(address)
        facts = self.search.debug_facts_in(place.GetModule())
        return (facts, place.GetFileAddress()) if facts else None

    def symbol_name(self, address: int) -> str | None:
        name: str | None = self._place_in_module(address).GetSymbol().GetName()
        return name

    def symbol_start(self, address: int) -> int | None:
        symbol = self._place_in_module(address).GetSymbol()
        return self._address_of(symbol.GetStartAddress()) if symbol.IsValid() else None

    def _address_of(self, place: Any) -> int:
        is_loaded = self.process.IsValid()
        return int(place.GetLoadAddress(self.target) if is_loaded else place.GetFileAddress())

    def local_variable_at(self, address: int) -> LocalVariable | None:
        for value in self.frame.GetVariables(True, True, False, True, lldb.eNoDynamicValues):
            start = address_of(value)
            if start is not None and 0 <= address - start < value.GetByteSize():
                function = self._address_of(self.frame.GetFunction().GetStartAddress())
                return LocalVariable(value.GetName(), start, function)
        return None

    def all_debug_facts(self) -> list[DebugFacts]:
        modules = (each for each in self.target.module_iter() if not is_c_library(each))
        return list(filter(None, map(self.search.debug_facts_in, modules)))

    def vtable_of(self, type: Type) -> int | None:
        for found in self.target.FindSymbols(VTABLE_PREFIX + type.name):
            address = found.GetSymbol().GetStartAddress().GetLoadAddress(self.target)
            if address != lldb.LLDB_INVALID_ADDRESS:
                return int(address)
        return None

    def type_of_this(self, code_address: int) -> Type | None:
        block = self._place_in_module(code_address).GetFunction().GetBlock()
        for parameter in block.GetVariables(self.target, True, False, False):
            if parameter.GetName() == "this":
                return self.type(parameter.GetType().GetPointeeType())
        return None

    def native_fundamental(self, type: Type) -> Any:
        basic = getattr(lldb, f"eBasicType{BASIC_TYPES[type.name]}", lldb.eBasicTypeInvalid)
        native = self.target.GetBasicType(basic)
        return native if native.IsValid() else None

    def native_pointer(self, native: Any) -> Any:
        return native.GetPointerType()

    def native_value(self, creator: Any, name: str, shown: TypedValue) -> Any:
        """`creator` is the value whose child this is, or `root_value`."""
        type, address = shown.type, shown.address
        if address is None:
            return self.from_bytes(
                creator, name, self.memory.encode(shown.value, type.size), type.native
            )
        if self.memory.is_scratch(address):
            return self.from_bytes(creator, name, self.memory.read(address, type.size), type.native)
        return creator.CreateValueFromAddress(name, self.memory.untagged(address), type.native)

    def parent_of_scalars(self, address: int) -> Any:
        """A value whose children are cheap to make: LLDB seeks no frame or formatter for them."""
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
        pointer = self.native_value(
            self.root_value(), "object", TypedValue(type.pointer(), None, address)
        )
        whole = pointer.GetDynamicValue(lldb.eDynamicDontRunTarget)
        if not whole.IsValid() or not whole.IsDynamic():
            found = microsoft_class(self.memory, address) if self.reachable.is_needed else None
            named = found and only_type_named(self, found[0])
            return (named, found[1]) if found and named else None
        # The type of a dynamic value mixes the fields of two classes; that of its child does not.
        native = whole.GetNonSyntheticValue().Dereference().GetStaticValue().GetType()
        return self.type(native), whole.GetValueAsUnsigned()

    def find_virtual_base(self, type: Type, base: Member, address: int) -> int | None:
        value = self.native_value(self.root_value(), "object", TypedValue(type, address))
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

    def foreign_view(self, shown: TypedValue) -> View | None:
        if shown.type.native is None:
            return None
        # LLDB would only ask this script again.
        if not HAS_TYPE_CALLBACKS and re.match(names_regex(self.catalog), shown.type.name):
            return None
        # LLDB remembers a formatter by the name of a type. So it may ask this script about a type
        # that has no layout, if another type of that name has one.
        key = (shown.type.name, shown.address)
        if key in self._asked_back:
            self._asked_back[key] = True
            return None
        self._asked_back[key] = False
        try:
            view = self._native_view(shown)
        finally:
            is_ours = self._asked_back.pop(key)
        return None if is_ours else view

    def _native_view(self, shown: TypedValue) -> View | None:
        value = self.native_value(self.root_value(), "value", shown)
        value.SetPreferSyntheticValue(True)
        if value.IsSynthetic() or value.GetSummary() or shown.type.has_variants:
            return ForeignValue(value)
        return None if shown.type.kind == "class" else TextView(lldb_text(value))

    def text_limit(self) -> int:
        name = self.target.GetDebugger().GetInstanceName()
        setting = lldb.SBDebugger.GetInternalVariableValue("target.max-string-summary-length", name)
        text = setting.GetStringAtIndex(0) or ""
        return min(int(text), MAX_TEXT) if text.isdigit() else 1024

    def warn(self, message: str) -> None:
        print(f"warning: {message}", file=sys.stderr, flush=True)


def signature_mask(process: Any) -> int:
    """LLDB 19 and later know which bits of an AArch64 pointer are not part of the address."""
    if not process.IsValid() or not hasattr(process, "GetAddressMask"):
        return 0
    mask = process.GetAddressMask(lldb.eAddressMaskTypeAny)
    return 0 if mask == lldb.LLDB_INVALID_ADDRESS else int(mask)


def dump_of(process: Any) -> Dump:
    kind = process.GetPluginName() if process.IsValid() else None
    if kind != "elf-core":
        return PartialDump() if kind == "minidump" else Dump()
    if hasattr(process, "GetCoreFile"):
        return open_core(process.GetCoreFile().fullpath or "") or Dump()
    # LLDB before version 18 does not name the core, but it maps the file into its own memory.
    try:
        with open("/proc/self/maps", errors="surrogateescape") as maps:
            paths = {line[line.index("/") :].rstrip("\n") for line in maps if "/" in line}
    except OSError:
        return Dump()
    cores = [core for core in map(open_core, paths) if core]
    return cores[0] if len(cores) == 1 else Dump()
