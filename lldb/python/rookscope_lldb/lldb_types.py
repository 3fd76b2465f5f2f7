"""LLDB's types and symbols in the runtime's model."""

from __future__ import annotations

from typing import Any, Iterator

from rookscope_runtime.faults import failed
from rookscope_runtime.model import Member, Symbol, Type
from rookscope_runtime.names import Name, scopes_of
from rookscope_runtime.program import C_LIBRARY, CHARACTER_NAMES, Program

import lldb

from .lost_arguments import LostArguments
from .reachable_types import ReachableTypes

KINDS = {
    lldb.eTypeClassArray: "array",
    lldb.eTypeClassVector: "array",
    lldb.eTypeClassClass: "class",
    lldb.eTypeClassStruct: "class",
    lldb.eTypeClassUnion: "class",
    lldb.eTypeClassEnumeration: "enum",
    lldb.eTypeClassFunction: "function",
    lldb.eTypeClassPointer: "pointer",
    lldb.eTypeClassReference: "reference",
}
# Listing a unit's enums parses all its types, which for a whole large program takes minutes.
SEARCHED_UNITS = 64


class LldbTypes(Program):
    """Gives each LLDB type one `Type`."""

    def __init__(self, target: Any, *arguments: Any) -> None:
        self.target = target
        self.reachable = ReachableTypes(target)
        super().__init__(*arguments)
        self._named: dict[str, list[tuple[Any, Type]]] = {}
        self._enums: list[Type] | None = None
        self.lost_arguments = LostArguments(target)

    def anchor(self) -> Any:
        """Pointers in what the target itself creates from bytes would not lead into the process."""
        start = lldb.SBAddress(0, self.target)
        return self.target.CreateValueFromAddress("anchor", start, self.basic("char").native)

    def type(self, native: Any) -> Type:
        native = native.GetCanonicalType().GetUnqualifiedType()
        name = native.GetName() or ""
        held = self._named_as(name[len("_Atomic(") : -1]) if name.startswith("_Atomic(") else None
        if held and held.size == native.GetByteSize():
            return held
        # LLDB's names leave out some template arguments, so a name alone does not tell types apart.
        known = self._named.setdefault(name, [])
        for other, type in known:
            if other == native:
                return type
        self.reachable.add(native)
        whole = native
        if kind_of(native) == "class" and may_be_declared(native):
            defined = (each for each in self._all(name) if not may_be_declared(each))
            whole = next((each for each in defined if each.GetName() == name), native)
        type = LldbType(self, whole)
        known.append((native, type))
        return type

    def _named_as(self, name: str) -> Type | None:
        """LLDB gives the type inside an `_Atomic` only as text."""
        if name.endswith("*"):
            target = self._named_as(name[:-1].strip())
            return target and target.pointer()
        name = name[len("const ") :] if name.startswith("const ") else name
        return self.fundamental(name) or self.find_type(name)

    def _all(self, name: str) -> Iterator[Any]:
        """LLDB also finds the types of which `name` is only the end."""
        found = self.target.FindTypes(f"::{name}" if "(" not in name else name)
        types = (found.GetTypeAtIndex(index) for index in range(found.GetSize()))
        return (type for type in types if not is_c_library(type.GetModule()))

    def find_type(self, spelling: str) -> Type | None:
        native = next(self._all(spelling), None) or self.reachable.find(spelling)
        return None if native is None else self.type(native)

    def find_symbol(self, scope: str, name: str) -> Symbol | None:
        def look_up() -> Any:
            wanted = (scope + name, f"::{scope}{name}")
            found = self.target.FindGlobalVariables(scope + name, 64)
            values = (found.GetValueAtIndex(index) for index in range(found.GetSize()))
            named = (each for each in values if without_anonymous(each.GetName() or "") in wanted)
            return next(
                (each for each in named if not is_c_library(each.GetAddress().module)), None
            )

        def locate() -> int:
            value = look_up()
            address = None if value is None else address_of(value)
            if address is None:
                raise failed("a global variable has no address now")
            return address

        value = look_up()
        if value is None:
            return None
        if address_of(value) is None:
            return self.constant(value)
        return Symbol(self.type(value.GetType()), None, locate)

    def constant(self, value: Any) -> Symbol | None:
        if not value.IsValid() or value.GetError().Fail():
            return None
        type = self.type(value.GetType())
        if not type.is_scalar:
            return None
        return Symbol(type, self.reader(type)(self.memory.lodge(bytes_of(value))))

    def search_enumerator(self, scopes: list[str], name: str) -> Symbol | None:
        if self._enums is None:
            self._enums = [self.type(native) for native in self._native_enums()]
        for scope in scopes:
            for type in self._enums:
                if name in type.enumerators and [*scopes_of(type.name), ""][0] == scope:
                    return Symbol(type, type.enumerators[name])
        return None

    def _native_enums(self) -> Iterator[Any]:
        frame = self.target.GetProcess().GetSelectedThread().GetSelectedFrame()
        modules = [self.target.GetModuleAtIndex(0), frame.GetModule()]
        sources = [each for each in modules if each.GetNumCompileUnits() <= SEARCHED_UNITS]
        for source in sources if is_c_library(modules[1]) else (*sources, frame.GetCompileUnit()):
            found = source.GetTypes(lldb.eTypeClassEnumeration)
            yield from (found.GetTypeAtIndex(index) for index in range(found.GetSize()))

    def respells_rust(self, type: Type) -> bool:
        return self.lost_arguments.has_rust

    def with_constants(self, name: Name) -> Name:
        return self.lost_arguments.restored(name)


def is_c_library(module: Any) -> bool:
    return bool(C_LIBRARY.match(module.GetFileSpec().GetFilename() or ""))


def may_be_declared(native: Any) -> bool:
    """In an expression's result, a class that is only declared passes for an empty one."""
    has_parts = native.GetNumberOfFields() or native.GetNumberOfDirectBaseClasses()
    return not native.IsTypeComplete() or (not has_parts and native.GetByteSize() <= 1)


def without_anonymous(name: str) -> str:
    return name.replace("(anonymous namespace)::", "")


def address_of(value: Any) -> int | None:
    address = value.GetLoadAddress()
    if address == lldb.LLDB_INVALID_ADDRESS and not value.GetProcess().IsValid():
        address = value.GetAddress().GetFileAddress()
    return None if address == lldb.LLDB_INVALID_ADDRESS else int(address)


def bytes_of(value: Any) -> bytes:
    data = value.GetData()
    size = data.GetByteSize()
    return bytes(data.ReadRawData(lldb.SBError(), 0, size) or b"") if size else b""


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


class LldbType(Type):
    program: LldbTypes

    def __init__(self, program: LldbTypes, native: Any) -> None:
        kind = kind_of(native)
        size = native.GetByteSize()
        super().__init__(program, kind, native.GetName() or "", size, native)
        if kind in ("int", "enum"):
            integer = native.GetEnumerationIntegerType() if kind == "enum" else native
            self.signed = bool(integer.GetCanonicalType().GetTypeFlags() & lldb.eTypeIsSigned)
            self.is_character = self.name in CHARACTER_NAMES
        elif kind == "array":
            self.size = 0 if self.name.endswith("[]") else size
            self.length = self.size // max(self.target.size, 1)
        elif kind == "class":
            self.has_variants = native.GetFieldAtIndex(0).GetName() == "$variants$"
            # LLDB gives Rust's empty structs the one byte that they would have in C++.
            if size == 1 and program.respells_rust(self) and not self.has_variants:
                self.size = int(any(member.type.size for member in self.members))

    def load_name(self) -> Name:
        name = super().load_name()
        lost = self.program.lost_arguments
        if self.name.endswith("<>"):
            return lost.restored(name)
        return lost.with_unsized(name, self) if lost.has_rust else name

    def load_target(self) -> Type:
        native = self.native
        if self.kind == "array":
            is_vector = native.IsVectorType()
            target = native.GetVectorElementType() if is_vector else native.GetArrayElementType()
        else:
            target = (
                native.GetPointeeType() if self.kind == "pointer" else native.GetDereferencedType()
            )
        return self.program.type(target)

    def load_members(self) -> list[Member]:
        native, type_of = self.native, self.program.type
        if self.has_variants:
            return self._variants()
        virtual = {base.GetName() for base in native.get_vbases_array()}
        members = []
        for base in native.get_bases_array():
            offset = None if base.GetName() in virtual else base.GetOffsetInBits()
            members.append(Member(base.GetName(), type_of(base.GetType()), offset, 0, True))
        for field in native.get_fields_array():
            name, bits = field.GetName() or "", field.GetBitfieldSizeInBits()
            # A nameless bit-field is padding.
            if not name.startswith("_vptr") and (name or not field.IsBitfield()):
                members.append(
                    Member(name, type_of(field.GetType()), field.GetOffsetInBits(), bits)
                )
        return members

    def _variants(self) -> list[Member]:
        members = []
        for variant in self.native.GetFieldAtIndex(0).GetType().get_fields_array():
            for field in variant.GetType().get_fields_array():
                if field.GetName() == "value":
                    type = self.program.type(field.GetType())
                    name = type.name[len([*scopes_of(type.name), ""][0]) :].split("<")[0]
                    members.append(Member(name, type, field.GetOffsetInBits()))
        return members

    def load_enumerators(self) -> dict[str, int]:
        bits, half = 8 * self.size, self.signed << 8 * self.size - 1
        return {
            member.GetName(): (member.GetValueAsSigned() + half) % (1 << bits) - half
            for member in self.native.get_enum_members_array()
        }

    def declares_vtable(self) -> bool:
        return bool(self.native.IsPolymorphicClass())

    def is_complete(self) -> bool:
        if self.kind == "array":
            return not self.name.endswith("[]") or self.program.respells_rust(self)
        return bool(self.native.IsTypeComplete())

    def may_lack_members(self) -> bool:
        return may_be_declared(self.native) and self.program.find_type(self.name) is None

    def is_in_inline(self, namespace: Name) -> bool:
        # The name for display leaves inline namespaces out.
        shown = self.native.GetDisplayTypeName() or self.name
        is_left_out = (
            f"{namespace[2]}::" not in shown and "<" not in self.name.split(f"{namespace[2]}::")[0]
        )
        return is_left_out or super().is_in_inline(namespace)

    def declared_alignment(self) -> int | None:
        return int(self.native.GetByteAlign()) if hasattr(self.native, "GetByteAlign") else None

    def argument_types(self) -> list[Type]:
        count = self.native.GetNumberOfTemplateArguments() if self.kind == "class" else 0
        arguments = (self.native.GetTemplateArgumentType(index) for index in range(count))
        return [self.program.type(argument) for argument in arguments if argument.IsValid()]

    def nested_type(self, name: str) -> Type | None:
        if self.kind != "class" or not hasattr(self.native, "FindDirectNestedType"):
            return None
        native = self.native.FindDirectNestedType(name)
        return self.program.type(native) if native.IsValid() else None

    def static_member(self, name: str) -> Symbol | None:
        if self.kind != "class" or not hasattr(self.native, "GetStaticFieldWithName"):
            return None
        field = self.native.GetStaticFieldWithName(name)
        if not field.IsValid():
            return None
        return self.program.constant(field.GetConstantValue(self.program.target))
