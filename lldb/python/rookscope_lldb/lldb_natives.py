"""Questions about LLDB's own types, values and modules, before they enter the runtime's model."""

from __future__ import annotations

import re
from typing import Any

from rookscope_runtime.debuggee.target import C_LIBRARY
from rookscope_runtime.typeinfo.fundamentals import CHARACTER_NAMES

import lldb

KINDS = {
    lldb.eTypeClassArray: "array",
    lldb.eTypeClassVector: "array",
    lldb.eTypeClassClass: "class",
    lldb.eTypeClassStruct: "class",
    lldb.eTypeClassUnion: "class",
    lldb.eTypeClassEnumeration: "enum",
    lldb.eTypeClassFunction: "function",
    lldb.eTypeClassMemberPointer: "member_pointer",
    lldb.eTypeClassPointer: "pointer",
    lldb.eTypeClassReference: "reference",
}


def kind_of(native: Any) -> str:
    type_class = native.GetTypeClass()
    if type_class != lldb.eTypeClassBuiltin:
        return KINDS.get(type_class, "other")
    basic, flags = native.GetBasicType(), native.GetTypeFlags()
    if basic in (lldb.eBasicTypeVoid, lldb.eBasicTypeBool):
        return "void" if basic == lldb.eBasicTypeVoid else "bool"
    if flags & lldb.eTypeIsFloat:
        return "float"
    return "int" if flags & lldb.eTypeIsInteger or native.GetName() in CHARACTER_NAMES else "other"


def may_be_declared(native: Any) -> bool:
    """In an expression's result, a class that is only declared passes for an empty one."""
    has_parts = native.GetNumberOfFields() or native.GetNumberOfDirectBaseClasses()
    return not native.IsTypeComplete() or (not has_parts and native.GetByteSize() <= 1)


def is_c_library(module: Any) -> bool:
    return bool(C_LIBRARY.match(module.GetFileSpec().GetFilename() or ""))


def module_key(source: Any) -> Any:
    """Equal for a module and its types. LLDB forgets the module of a type that it derives from
    another, but each module has its own `int`."""
    return source.GetBasicType(lldb.eBasicTypeInt)


def in_module_of(native: Any, others: list[Any]) -> list[Any]:
    """Those of `others` that are in the module of `native`, or all if none is."""
    if len(others) < 2:
        return others
    key = module_key(native)
    return [each for each in others if module_key(each) == key] or others


def address_of(value: Any) -> int | None:
    address = value.GetLoadAddress()
    if address == lldb.LLDB_INVALID_ADDRESS and not value.GetProcess().IsValid():
        address = value.GetAddress().GetFileAddress()
    return None if address == lldb.LLDB_INVALID_ADDRESS else int(address)


def variable_address(value: Any) -> int | None:
    """As `address_of`. Where a core leaves a variable out, such as a constant that is in the
    program's file, LLDB gives the address only in its error."""
    failed_read = re.match(r"read memory from (0x\w+) failed", value.GetError().GetCString() or "")
    return int(failed_read[1], 16) if failed_read else address_of(value)


def bytes_of(value: Any) -> bytes:
    data = value.GetData()
    size = data.GetByteSize()
    return bytes(data.ReadRawData(lldb.SBError(), 0, size) or b"") if size else b""


def variant_tags(native: Any) -> tuple[int, list[int | None]]:
    """The size of a Rust enum's tag, and its value for each variant. The variant that
    takes all other values has None."""
    size, numbers = 0, []
    for variant in native.GetFieldAtIndex(0).GetType().get_fields_array():
        digits = variant.GetName()[len("$variant$") :]
        numbers.append(int(digits) if digits.isdigit() else None)
        for field in variant.GetType().get_fields_array():
            if field.GetName() == "$discr$":
                size = field.GetType().GetByteSize()
    return size, numbers
