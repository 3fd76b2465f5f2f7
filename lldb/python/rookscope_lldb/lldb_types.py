"""LLDB's types and symbols in the runtime's model."""

from __future__ import annotations

from typing import Any, Iterator

from rookscope_runtime.debug_facts import DebugFacts
from rookscope_runtime.dwarf import DW_AT_BYTE_SIZE, Entry
from rookscope_runtime.elf import LARGEST_READ
from rookscope_runtime.faults import Ambiguous, failed
from rookscope_runtime.identity import distinct, plain_classes
from rookscope_runtime.model import Member, Symbol, Type
from rookscope_runtime.names import (
    Name,
    is_private,
    parse_name,
    scopes_of,
    split_outside_brackets,
    without_functions,
)
from rookscope_runtime.patterns import comparable
from rookscope_runtime.program import C_LIBRARY, CHARACTER_NAMES, Program

import lldb

from .compiler_spellings import CompilerSpellings, abbreviates
from .lost_arguments import LostArguments, without_constants
from .reachable_types import ReachableTypes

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
# Listing a unit's enums parses all its types, which for a whole large program takes minutes.
SEARCHED_UNITS = 64
MOST_DEFINITIONS = 16
MOST_STATIC_MEMBERS = 4096


class LldbTypes(Program):
    """Gives each LLDB type one `Type`."""

    def __init__(self, target: Any, *arguments: Any) -> None:
        self.target = target
        self.reachable = ReachableTypes(target)
        super().__init__(*arguments)
        self._named: dict[str, list[tuple[Any, Type]]] = {}
        self._enums: list[Type] | None = None
        self._found: dict[tuple[str, bool], list[Any]] = {}
        self._entries: dict[Any, list[Entry]] = {}
        self._clashes: dict[Type, list[Type]] = {}
        self._strings: list[tuple[Any, bytes]] | None = None
        self.spellings = CompilerSpellings(self.debug_strings, self._key)
        self.lost_arguments = LostArguments(target, self.spellings)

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
        type = LldbType(self, native)
        if type.kind == "class" and may_be_declared(native) and not is_private(name):
            # Most of these are empty classes, for which the costly search is not worth while.
            search = self._spelled_exactly if native.IsTypeComplete() else self._all
            defined = [each for each in search(name) if not may_be_declared(each)]
            named = [each for each in defined if each.GetName() == name]
            found = distinct(map(self.type, in_module_of(native, named)))
            if len(found) > 1:
                reason = f"the program has {len(found)} different definitions of it"
                type.known_ambiguity = Ambiguous(name, reason)
            elif found:
                known.append((native, found[0]))
                return found[0]
        known.append((native, type))
        return type

    def _named_as(self, name: str) -> Type | None:
        """LLDB gives the type inside an `_Atomic` only as text."""
        if name.endswith("*"):
            target = self._named_as(name[:-1].strip())
            return target and target.pointer()
        name = name[len("const ") :] if name.startswith("const ") else name
        return self.fundamental(name) or self.find_type(name)

    def _all(self, name: str, is_thorough: bool = False) -> list[Any]:
        """The types of this name, in whichever way the compiler has spelled it.

        Unless `is_thorough`, a template's first definition in each module stands for them all.
        """
        if (name, is_thorough) not in self._found:
            # LLDB finds a type in an anonymous namespace only by the rest of its name.
            parts = visible_parts(name)
            path = "::".join(parts)
            found = self._spelled_exactly(path)
            if path.endswith(">"):
                most = MOST_DEFINITIONS if is_thorough else 1
                others = list(self._by_entry(parts, most, found))
            else:
                spellings = self.spellings.of_path(path) if "<" in path else []
                others = [it for each in spellings for it in self._spelled_exactly(each)]
                # LLDB before version 18 finds what is in an anonymous namespace only in this way.
                others += self._ending_in(path) if is_private(name) else []
            # LLDB's names of Rust types lack const generics.
            key = without_constants if self.lost_arguments.has_rust else self._key
            wanted = key(parse_name(path))
            found += [
                it for it in others if abbreviates(key(parse_name(it.GetName() or "")), wanted)
            ]
            self._found[name, is_thorough] = found
        return self._found[name, is_thorough]

    def _spelled_exactly(self, name: str) -> list[Any]:
        return self._ending_in(f"::{name}")

    def _ending_in(self, name: str) -> list[Any]:
        found = self.target.FindTypes(name)
        types = (found.GetTypeAtIndex(index) for index in range(found.GetSize()))
        return [type for type in types if not is_c_library(type.GetModule())]

    def _by_entry(self, parts: list[str], most: int, found: list[Any]) -> Iterator[Any]:
        """LLDB 19 finds an instance of a template by name only if it spells that name as the
        compiler did. But it gives any type for the offset of its entry in the debug info."""
        scopes = tuple(part.split("<")[0] for part in parts[:-1])
        if any("<" in part for part in parts[:-1]):
            most = MOST_DEFINITIONS
        for module, strings in self._modules_with_strings():
            if most == 1 and any(each.GetModule() == module for each in found):
                continue
            facts = self.debug_facts_in(module)
            for spelling in self.spellings.of_part(parts[-1]) if facts else ():
                key = facts, scopes, spelling, most
                if key not in self._entries and facts and spelling.encode() in strings:
                    self._entries[key] = facts.definitions(list(scopes), spelling, most) or []
                types = (module.GetTypeByID(entry_id(each)) for each in self._entries.get(key, ()))
                yield from (each for each in types if each.IsValid())

    def _key(self, name: Name) -> Any:
        return with_rust_numbers(name) if self.lost_arguments.has_rust else name

    def find_types(self, spelling: str, near: Type | None) -> list[Type]:
        natives = self._all(spelling, is_private(spelling) or bool(near and self._clash_in(near)))
        if not natives:
            reached = self.reachable.find(spelling)
            return [] if reached is None else [self.type(reached)]
        if near and near.native is not None:
            natives = in_module_of(near.native, natives)
        # A name with no anonymous namespace in it means such a type only inside that type's unit.
        if not is_private(spelling) and not (near and is_private(near.name)):
            natives = [each for each in natives if not is_private(each.GetName())] or natives
        return [self.type(native) for native in natives]

    def debug_facts_in(self, module: Any) -> DebugFacts | None:
        path = module.GetSymbolFileSpec().fullpath if module.IsValid() else None
        return self.debug_facts(path) if path else None

    def debug_facts_of(self, type: Type) -> DebugFacts | None:
        if type.native is None:
            return None
        key = module_key(type.native)
        modules = (each for each in self.target.module_iter() if not is_c_library(each))
        module = next((each for each in modules if module_key(each) == key), None)
        if module is None:
            # The type of an expression's result is a copy that belongs to no module.
            originals = self._all(type.name)
            module = originals[0].GetModule() if originals else lldb.SBModule()
        return self.debug_facts_in(module)

    def debug_strings(self) -> list[bytes]:
        return [strings for _, strings in self._modules_with_strings()]

    def _modules_with_strings(self) -> list[tuple[Any, bytes]]:
        if self._strings is None:
            modules = [each for each in self.target.module_iter() if not is_c_library(each)]
            self._strings = [(module, self._strings_of(module)) for module in modules]
        return self._strings

    def _strings_of(self, module: Any) -> bytes:
        facts = self.debug_facts_in(module)
        return (facts and facts.strings()) or mach_o_strings(module)

    def guess_inline(self, namespace: tuple[str, ...], type: Type) -> bool:
        # The name for display leaves inline namespaces out.
        shown, word = type.native.GetDisplayTypeName() or type.name, f"{namespace[-1]}::"
        return word not in shown and "<" not in type.name.split(word)[0]

    def find_merged(self, type: Type) -> Ambiguous | None:
        """LLDB takes the instances of a template in one module to be one type if their names and
        sizes are equal, although each unit or function may have given it its own `Item`."""
        namesakes = self._clash_in(type) if "<" in type.name else []
        if not namesakes or not self._has_lost_definitions(type):
            return None
        return Ambiguous(
            type.name,
            f"the program has {len(namesakes)} different types named "
            f"'{namesakes[0].parsed[2]}', and LLDB does not keep their templates apart",
        )

    def _clash_in(self, type: Type) -> list[Type]:
        """The different types in its module that share a name with it or one of its arguments."""
        if type not in self._clashes:
            self._clashes[type] = []
            for each in () if self.lost_arguments.has_rust else plain_classes(type, False):
                if "::" not in each.name or is_private(each.name):
                    natives = [it for it in self._all(each.name) if it.GetName() == each.name]
                    namesakes = distinct(map(self.type, in_module_of(type.native, natives)))
                    if len(namesakes) > 1:
                        self._clashes[type] = namesakes
        return self._clashes[type]

    def _has_lost_definitions(self, type: Type) -> bool:
        """Whether the debug info may define this template twice with one name and size."""
        facts, parts = self.debug_facts_of(type), visible_parts(type.name)
        scopes = [part.split("<")[0] for part in parts[:-1]]
        # With clang's `-gsimple-template-names`, all instances have the template's bare name.
        spellings = self.spellings.of_part(parts[-1]) or [parts[-1].split("<")[0]]
        count = 0
        for spelling in spellings:
            entries = (
                None if facts is None else facts.definitions(scopes, spelling, MOST_DEFINITIONS)
            )
            if entries is None:
                return True
            sizes = [each.attributes.get(DW_AT_BYTE_SIZE, (0, 0))[1] for each in entries]
            # A size that is kept in the abbreviation reads as 0.
            if sizes.count(type.size) + sizes.count(0) > 1:
                return True
            count += len(entries)
        return not count

    def find_symbol(self, scope: str, name: str) -> Symbol | None:
        def look_up() -> Any:
            # The name of a variable has the demangler's spelling of the template arguments.
            is_in_template = "<" in scope
            wanted = parse_name(scope + name)
            query, most = (name, MOST_STATIC_MEMBERS) if is_in_template else (scope + name, 64)
            found = self.target.FindGlobalVariables(query, most)
            values = [found.GetValueAtIndex(index) for index in range(found.GetSize())]
            named = [
                (own, value)
                for value in values
                if abbreviates(wanted, own := parse_name(value.GetName() or ""))
                and not is_c_library(value.GetAddress().module)
            ]
            exact = [value for own, value in named if own == wanted]
            if exact or len({own for own, _ in named}) != 1:
                return next(iter(exact), None)
            return named[0][1]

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


def visible_parts(name: str) -> list[str]:
    parts = split_outside_brackets(without_functions(name), "::")
    return [part for part in parts if part != "(anonymous namespace)"] or [name]


def entry_id(entry: Entry) -> int:
    """LLDB's ID for an entry of the debug info. LLDB 17 and later number `.dwo` files so."""
    return entry.offset | (0 if entry.split_index is None else 1 << 62 | entry.split_index << 40)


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


def with_rust_numbers(name: Name) -> Any:
    return comparable(name, True)


def mach_o_strings(module: Any) -> bytes:
    section = module.FindSection("__debug_str")
    if not section.IsValid() or not 0 < section.GetFileByteSize() <= LARGEST_READ:
        return b""
    data = section.GetSectionData()
    return bytes(data.ReadRawData(lldb.SBError(), 0, data.GetByteSize()) or b"")


def may_be_declared(native: Any) -> bool:
    """In an expression's result, a class that is only declared passes for an empty one."""
    has_parts = native.GetNumberOfFields() or native.GetNumberOfDirectBaseClasses()
    return not native.IsTypeComplete() or (not has_parts and native.GetByteSize() <= 1)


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
        self.known_ambiguity: Ambiguous | None = None
        self._may_be_merged = kind == "class"
        self._arguments: list[Type] | None = None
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
        is_template = self.kind == "class" and name[0] == "name" and name[3] is not None
        if is_template and self.native.GetNumberOfTemplateArguments() > len(name[3]):
            return self._with_default_arguments(name)
        if self.name.endswith("<>"):
            return lost.restored(name)
        return lost.with_unsized(name, self) if lost.has_rust else name

    def _with_default_arguments(self, name: Name) -> Name:
        """LLDB's names leave out the arguments that the debug info marks as defaults."""
        native, known = self.native, list(name[3])
        for index in range(len(known), native.GetNumberOfTemplateArguments()):
            is_type = native.GetTemplateArgumentKind(index) == lldb.eTemplateArgumentKindType
            argument = native.GetTemplateArgumentType(index).GetCanonicalType()
            known.append(parse_name(argument.GetName() or "") if is_type else None)
        if None in known:
            # Only the compiler's name has the value of an argument that is no type.
            spellings = self.program.spellings.of_part(visible_parts(self.name)[-1])
            instances = {parse_name(without_functions(each))[3:] for each in spellings}
            fitting = [
                each[0]
                for each in instances
                if each
                and len(each[0]) == len(known)
                and all(own is None or abbreviates(own, it) for own, it in zip(known, each[0]))
            ]
            if len(fitting) != 1:
                return name
            known = [own or other for own, other in zip(known, fitting[0])]
        return (*name[:3], tuple(known))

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
        return may_be_declared(self.native) and not self.program.find_types(self.name, None)

    def ambiguity(self) -> Ambiguous | None:
        if self._may_be_merged:
            self._may_be_merged = False
            self.known_ambiguity = self.known_ambiguity or self.program.find_merged(self)
        return self.known_ambiguity

    def declared_alignment(self) -> int | None:
        return int(self.native.GetByteAlign()) if hasattr(self.native, "GetByteAlign") else None

    def argument_types(self) -> list[Type]:
        if self._arguments is None:
            count = self.native.GetNumberOfTemplateArguments() if self.kind == "class" else 0
            arguments = (self.native.GetTemplateArgumentType(index) for index in range(count))
            self._arguments = [self.program.type(each) for each in arguments if each.IsValid()]
        return self._arguments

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
